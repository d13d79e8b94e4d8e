//! What a plot holds. `plot_layout` draws it.

use super::Color;
use crate::output::Table;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Axis {
    pub(super) label: String,
    pub(super) log: bool,
    pub(super) ends: [Option<f64>; 2],
    pub(super) names: Vec<String>,
}

impl Axis {
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    /// Leaves out values of 0 and less; bars and bands reach down to the axis.
    pub fn log(label: impl Into<String>) -> Self {
        Self { log: true, ..Self::linear(label) }
    }

    /// Named places at 0, 1, 2 and so on.
    pub fn categories(names: impl IntoIterator<Item: ToString>) -> Self {
        let names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
        Self { ends: [Some(-0.5), Some(names.len() as f64 - 0.5)], names, ..Self::default() }
    }

    /// Fixes both ends, which otherwise fit the data. What lies beyond them is cut off.
    pub fn range(self, low: f64, high: f64) -> Self {
        Self { ends: [Some(low), Some(high)], ..self }
    }

    /// Fixes the lower end alone.
    pub fn starting_at(self, low: f64) -> Self {
        Self { ends: [Some(low), self.ends[1]], ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Line,
    Dashed,
    Points,
    Band,
    Intervals,
    Bars,
    HorizontalRule,
    VerticalRule,
}

/// The two ends of a datum along each axis, which are the same for a point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Datum {
    pub x: [f64; 2],
    pub y: [f64; 2],
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Series {
    pub name: String,
    pub kind: Kind,
    pub color: Color,
    pub marker: usize,
    pub thin: bool,
    pub data: Vec<Datum>,
}

/// Series over two axes. Series of one name share a colour and an entry in the legend; an empty name has no entry.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plot {
    pub(super) title: String,
    pub(super) caption: String,
    pub(super) x: Axis,
    pub(super) y: Axis,
    pub(super) series: Vec<Series>,
}

impl Plot {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub fn x(self, x: Axis) -> Self {
        Self { x, ..self }
    }

    pub fn y(self, y: Axis) -> Self {
        Self { y, ..self }
    }

    /// Text under the legend.
    pub fn caption(self, caption: impl Into<String>) -> Self {
        Self { caption: caption.into(), ..self }
    }

    /// A line, broken where a value is not finite.
    pub fn line(self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.add(name, Kind::Line, points.into_iter().map(point))
    }

    pub fn dashed(self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.add(name, Kind::Dashed, points.into_iter().map(point))
    }

    pub fn points(self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.add(name, Kind::Points, points.into_iter().map(point))
    }

    /// A shaded band, from `(x, low, high)`.
    pub fn band(self, name: &str, spans: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        self.add(name, Kind::Band, spans.into_iter().map(span))
    }

    /// Error bars, from `(x, low, high)`.
    pub fn intervals(self, name: &str, spans: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        self.add(name, Kind::Intervals, spans.into_iter().map(span))
    }

    /// Bars or a histogram's bins, from `(left, right, height)`.
    pub fn bars(self, name: &str, bars: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        self.add(name, Kind::Bars, bars.into_iter().map(|(left, right, top)| Datum { x: [left, right], y: [0.0, top] }))
    }

    /// A labelled reference line across the plot.
    pub fn horizontal(self, label: &str, y: f64) -> Self {
        self.add(label, Kind::HorizontalRule, [point((f64::NAN, y))])
    }

    /// A labelled reference line up the plot.
    pub fn vertical(self, label: &str, x: f64) -> Self {
        self.add(label, Kind::VerticalRule, [point((x, f64::NAN))])
    }

    /// Gives the last series this colour, and the error bars of that name just before it.
    pub fn color(mut self, color: Color) -> Self {
        if let Some((last, earlier)) = self.series.split_last_mut() {
            let bars = earlier.last_mut().filter(|bars| bars.kind == Kind::Intervals && bars.name == last.name);
            bars.into_iter().chain([last]).for_each(|series| series.color = color);
        }
        self
    }

    /// Draws the last series finely, as suits one run among many or a cloud of points.
    pub fn thin(mut self) -> Self {
        self.series.last_mut().into_iter().for_each(|series| series.thin = true);
        self
    }

    fn add(mut self, name: &str, kind: Kind, data: impl IntoIterator<Item = Datum>) -> Self {
        let others = || self.series.iter().filter(|series| !series.kind.is_rule());
        let (color, marker) = match others().rfind(|series| series.name == name) {
            _ if kind.is_rule() => (Color::MUTED, 0),
            Some(namesake) => (namesake.color, namesake.marker),
            None => {
                let next = others().map(|series| series.marker + 1).max().unwrap_or(0);
                (Color::series(next), next)
            }
        };
        self.series.push(Series {
            name: name.into(),
            kind,
            color,
            marker,
            thin: false,
            data: data.into_iter().collect(),
        });
        self
    }

    /// The plotted numbers, one row for each. Bars, bands and intervals give their far ends in the last two columns.
    pub fn table(&self) -> Table {
        let [x, y] =
            [(&self.x, "x"), (&self.y, "y")].map(|(axis, or)| if axis.label.is_empty() { or } else { &axis.label });
        let mut table = Table::new(["series", "kind", x, y, &format!("{x} (to)"), &format!("{y} (to)")]);
        let cell = |value: f64| if value.is_nan() { String::new() } else { format!("{value:?}") };
        for series in &self.series {
            for &Datum { x, y } in &series.data {
                let (kind, values) = match series.kind {
                    Kind::Line | Kind::Dashed => ("line", [x[0], y[0], f64::NAN, f64::NAN]),
                    Kind::Points => ("point", [x[0], y[0], f64::NAN, f64::NAN]),
                    Kind::Band | Kind::Intervals => ("interval", [x[0], y[0], f64::NAN, y[1]]),
                    Kind::Bars => ("bar", [x[0], y[1], x[1], f64::NAN]),
                    Kind::HorizontalRule | Kind::VerticalRule => ("reference", [x[0], y[0], f64::NAN, f64::NAN]),
                };
                table.push([series.name.clone(), kind.into()].into_iter().chain(values.map(cell)));
            }
        }
        table
    }
}

impl Kind {
    pub fn is_rule(self) -> bool {
        matches!(self, Self::HorizontalRule | Self::VerticalRule)
    }
}

fn point((x, y): (f64, f64)) -> Datum {
    span((x, y, y))
}

fn span((x, low, high): (f64, f64, f64)) -> Datum {
    Datum { x: [x, x], y: [low, high] }
}
