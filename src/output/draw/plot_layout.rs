//! Draws a plot.

use glam::{DVec2, Vec2, dvec2, vec2};

use super::drawing::Shape;
use super::key::fitting_ticks;
use super::plot::{Datum, Kind, Series};
use super::{Align, Axis, Color, Drawing, Figure, Font, Key, Pen, Plot, Scale, Swatch, TextStyle};

const HEIGHT: f32 = 230.0;
const LABEL: TextStyle = TextStyle { align: Align::Center, ..TextStyle::BODY };

impl Figure for Plot {
    fn draw(&self, width: f32, font: &Font) -> Drawing {
        let mut drawing = Drawing::new(width, font);
        drawing.paragraph(&self.title, TextStyle::HEADING);
        let data = || self.series.iter().flat_map(|series| &series.data);
        let x = self.x.fit(data().flat_map(|datum| datum.x));
        let y = self.y.fit(data().flat_map(|datum| datum.y));

        let y_ticks = self.y.named_ticks().unwrap_or_else(|| y.ticks(7));
        let y_label = font.wrap(&self.y.label, LABEL, HEIGHT + 20.0);
        let widest = y_ticks.iter().map(|(_, label)| font.width(label, TextStyle::SMALL)).fold(0.0, f32::max);
        let left = y_label.len() as f32 * LABEL.line_height() + widest + 10.0;
        let area = Area { corner: vec2(left, drawing.size.y + 10.0), size: vec2(width - left - 6.0, HEIGHT), x, y };
        for (index, line) in y_label.into_iter().enumerate() {
            let at = vec2(12.0 + index as f32 * LABEL.line_height(), area.corner.y + HEIGHT / 2.0);
            drawing.text(at, line, TextStyle { upright: true, ..LABEL });
        }
        for (value, label) in y_ticks {
            let at = area.place(vec2(0.0, y.position(value) as f32));
            drawing.rectangle(at - vec2(0.0, 0.5), area.size.with_y(1.0), Color::FAINT);
            drawing.text(at + vec2(-6.0, 4.5), label, TextStyle::SMALL.aligned(Align::Right));
        }
        area.draw_x_axis(&self.x, &mut drawing);

        let (areas, marks): (Vec<_>, Vec<_>) =
            self.series.iter().partition(|s| matches!(s.kind, Kind::Band | Kind::Bars));
        let backdrop = drawing.shapes.len();
        areas.iter().chain(&marks).for_each(|series| area.draw_series(series, &mut drawing));
        marks.iter().for_each(|series| area.label_rule(series, backdrop, &mut drawing));

        let mut legend: Vec<_> = areas.iter().chain(&marks).filter_map(|series| series.legend_entry()).collect();
        legend.sort_by_key(|(_, name)| self.series.iter().position(|series| series.name == *name));
        legend.dedup();
        drawing.append(6.0, Key { bar: None, legend }.draw(width, font));
        let mut caption = Drawing::new(width, font);
        caption.paragraph(&self.caption, TextStyle::BODY);
        drawing.append(6.0, caption);
        drawing
    }

    fn width(&self) -> f32 {
        480.0
    }

    fn drawing(&self, font: &Font) -> Drawing {
        Drawing { resolution: 2.5, ..self.draw(self.width(), font).padded(16.0) }
    }
}

impl Axis {
    /// The scale that holds these values with a little room, but for the ends that are fixed.
    fn fit(&self, values: impl Iterator<Item = f64>) -> Scale {
        let usable = |value: &f64| value.abs() < 1e300 && (!self.log || *value > 1e-300);
        let [fixed_low, fixed_high] = self.ends.map(|end| end.filter(usable));
        let values = values.filter(usable).chain(fixed_low).chain(fixed_high);
        let (low, high) = values.map(|v| (v, v)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((1.0, 1.0));
        let (low, high) = (fixed_low.unwrap_or(low), fixed_high.unwrap_or(high));
        if high - low <= 1e-12 * high.abs() {
            let room = if low == 0.0 { 1.0 } else { 0.5 * low.abs() };
            return Scale { low: fixed_low.unwrap_or(low - room), high: low + room, log: self.log };
        }
        let tight = Scale { low, high, log: self.log };
        let padded_low = if low == 0.0 { 0.0 } else { tight.value(-0.04) };
        Scale { low: fixed_low.unwrap_or(padded_low), high: fixed_high.unwrap_or(tight.value(1.04)), ..tight }
    }

    fn named_ticks(&self) -> Option<Vec<(f64, String)>> {
        (!self.names.is_empty()).then(|| (0..).map(f64::from).zip(self.names.iter().cloned()).collect())
    }
}

impl Series {
    fn pen(&self) -> Pen {
        let width = if self.thin || self.kind.is_rule() { 1.0 } else { 2.0 };
        Pen { color: self.color, width, dashed: self.kind == Kind::Dashed || self.kind.is_rule() }
    }

    fn fill(&self) -> Color {
        self.color.opacity(if self.kind == Kind::Band { 0.2 } else { 0.7 })
    }

    fn legend_entry(&self) -> Option<(Swatch, String)> {
        let swatch = match self.kind {
            Kind::Line | Kind::Dashed | Kind::Intervals => Swatch::Line(self.pen()),
            Kind::Points => Swatch::Marker(self.marker, self.color),
            Kind::Band | Kind::Bars => Swatch::Area(self.fill()),
            Kind::HorizontalRule | Kind::VerticalRule => return None,
        };
        (!self.name.is_empty()).then(|| (swatch, self.name.clone()))
    }
}

/// The rectangle between a plot's axes.
struct Area {
    corner: Vec2,
    size: Vec2,
    x: Scale,
    y: Scale,
}

impl Area {
    /// From positions on the two scales to the drawing.
    fn place(&self, position: Vec2) -> Vec2 {
        self.corner + self.size * vec2(position.x, 1.0 - position.y)
    }

    fn draw_x_axis(&self, axis: &Axis, drawing: &mut Drawing) {
        let (origin, font) = (self.place(Vec2::ZERO), drawing.font.clone());
        let style = TextStyle::SMALL.aligned(Align::Center);
        let pitch = self.size.x / axis.names.len() as f32;
        let words = axis.names.iter().flat_map(|name| name.split(' '));
        let room = (pitch - 3.0) / words.map(|word| font.width(word, style)).fold(1.0, f32::max);
        for (index, name) in axis.names.iter().enumerate() {
            let mut label = Drawing::new(pitch - 2.0, &font);
            label.paragraph(name, TextStyle { size: style.size * room.clamp(0.7, 1.0), ..style });
            drawing.place(origin + vec2(index as f32 * pitch + 1.0, 4.0), label);
        }
        for (x, label) in fitting_ticks(self.x, self.size.x, &font).into_iter().filter(|_| axis.names.is_empty()) {
            drawing.rectangle(self.corner + vec2(x - 0.5, 0.0), self.size.with_x(1.0), Color::FAINT);
            let rightmost = drawing.size.x - font.width(&label, style) / 2.0;
            drawing.text(vec2((origin.x + x).min(rightmost), origin.y + 17.0), label, style);
        }
        drawing.rectangle(origin - 0.5, self.size.with_y(1.0), Color::MUTED);
        drawing.rectangle(self.corner - vec2(0.5, 0.0), self.size.with_x(1.0), Color::MUTED);
        let mut label = Drawing::new(self.size.x, &font);
        label.paragraph(&axis.label, LABEL);
        drawing.place(vec2(origin.x, drawing.size.y.max(origin.y + 22.0)), label);
    }

    fn draw_series(&self, series: &Series, drawing: &mut Drawing) {
        let ends =
            |datum: &Datum| [0, 1].map(|end| dvec2(self.x.position(datum.x[end]), self.y.position(datum.y[end])));
        let data: Vec<[DVec2; 2]> = series.data.iter().map(ends).collect();
        let inside = |position: f64| (-1e-9..=1.0 + 1e-9).contains(&position);
        let clamped = |position: DVec2| self.place(position.as_vec2().max(Vec2::ZERO).min(Vec2::ONE));
        let known = |ends: &&[DVec2; 2]| !ends[0].is_nan() && !ends[1].is_nan();
        match series.kind {
            Kind::Line | Kind::Dashed => {
                for run in clip(data.iter().map(|ends| ends[0])) {
                    drawing.line(run.into_iter().map(|point| self.place(point)).collect::<Vec<_>>(), series.pen());
                }
            }
            Kind::Points => {
                for [at, _] in data.iter().filter(|[at, _]| inside(at.x) && inside(at.y)) {
                    drawing.marker(clamped(*at), if series.thin { 1.4 } else { 3.3 }, series.marker, series.color);
                }
            }
            Kind::Band => {
                let edge = |end: usize| data.iter().filter(known).map(move |ends| clamped(ends[end]));
                drawing.polygon(edge(0).chain(edge(1).rev()).collect::<Vec<_>>(), series.fill());
            }
            Kind::Intervals => {
                for ends in data.iter().filter(known).filter(|ends| inside(ends[0].x)) {
                    drawing.line(ends.map(clamped), Pen::new(series.color, 1.3));
                }
            }
            Kind::Bars => {
                for [a, b] in data.iter().filter(known).map(|ends| ends.map(clamped)) {
                    if (a - b).abs().min_element() > 0.0 {
                        drawing.rectangle(a.min(b), (a - b).abs(), series.fill());
                    }
                }
            }
            Kind::HorizontalRule | Kind::VerticalRule => {
                self.rule(series).into_iter().for_each(|ends| drawing.line(ends, series.pen()));
            }
        }
    }

    /// The two ends of a reference line that lies within the area, the right or the upper first.
    fn rule(&self, series: &Series) -> Option<[Vec2; 2]> {
        let Datum { x: [x, _], y: [y, _] } = *series.data.first().filter(|_| series.kind.is_rule())?;
        let is_upright = series.kind == Kind::VerticalRule;
        let position = if is_upright { self.x.position(x) } else { self.y.position(y) } as f32;
        let end = |along| self.place(if is_upright { vec2(position, along) } else { vec2(along, position) });
        (0.0..=1.0).contains(&position).then(|| [1.0, 0.0].map(end))
    }

    /// Labels a reference line where the shapes after the first `backdrop` leave most room.
    fn label_rule(&self, series: &Series, backdrop: usize, drawing: &mut Drawing) {
        let Some([start, end]) = self.rule(series).filter(|_| !series.name.is_empty()) else { return };
        let upright = series.kind == Kind::VerticalRule;
        let style = TextStyle { color: series.color, upright, ..TextStyle::SMALL.aligned(Align::Center) };
        let length = drawing.font.width(&series.name, style) + 6.0;
        let (along, across) = if upright { (Vec2::Y, Vec2::X) } else { (-Vec2::X, Vec2::Y) };
        let half = along.abs() * length / 2.0 + across * 7.5;
        let (first, last) = (start + along * length / 2.0, end - along * length / 2.0);
        let places = [0.0, 1.0, 0.25, 0.75, 0.5].map(|share| first.lerp(last, share));
        let middles = places.into_iter().flat_map(|place| [place - 9.5 * across, place + 9.5 * across]);
        let fits = |middle: &Vec2| (5.0..self.size.dot(across) - 5.0).contains(&(*middle - self.corner).dot(across));
        let crowd = |middle: Vec2| {
            drawing.shapes[backdrop..].iter().filter(|shape| meets(shape, middle - half, 2.0 * half)).count()
        };
        let Some(middle) = middles.filter(fits).min_by_key(|&middle| crowd(middle)) else { return };
        let is_crowded = crowd(middle) > 0;
        drawing.rectangle(middle - half, 2.0 * half, Color::WHITE.opacity(if is_crowded { 0.8 } else { 0.0 }));
        drawing.text(middle + 4.5 * across, &series.name, style);
    }
}

/// Whether a shape would make text in a rectangle hard to read. A pale band would not.
fn meets((origin, shape): &(Vec2, Shape), corner: Vec2, size: Vec2) -> bool {
    match shape {
        Shape::Polygon(_, color) if color.alpha < 128 => false,
        Shape::Line(points, _) | Shape::Polygon(points, _) => {
            !clip(points.iter().map(|&point| ((point - corner) / size).as_dvec2())).is_empty()
        }
        Shape::Rectangle(extent, _) => origin.cmplt(corner + size).all() && corner.cmplt(*origin + *extent).all(),
        _ => false,
    }
}

/// The parts of a line that lie in the unit square (Liang and Barsky). A point that is not finite breaks it.
pub(super) fn clip(points: impl Iterator<Item = DVec2>) -> Vec<Vec<Vec2>> {
    let points: Vec<DVec2> = points.collect();
    let mut runs: Vec<Vec<Vec2>> = Vec::new();
    let mut joined = false;
    for pair in points.windows(2) {
        let (from, step) = (pair[0], pair[1] - pair[0]);
        let (a, b) = ((-1e-6 - from) / step, (1.0 + 1e-6 - from) / step);
        let (enter, leave) = (a.min(b).max_element().max(0.0), a.max(b).min_element().min(1.0));
        if !step.is_finite() || enter > leave {
            joined = false;
            continue;
        }
        let [start, end] = [enter, leave].map(|t| (from + t * step).as_vec2().clamp(Vec2::ZERO, Vec2::ONE));
        match runs.last_mut() {
            Some(run) if joined => run.push(end),
            _ => runs.push(vec![start, end]),
        }
        joined = leave == 1.0;
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_cut_at_the_edge_and_broken_at_gaps() {
        let points = [(-1.0, 0.5), (0.5, 0.5), (0.5, 2.0), (0.7, f64::NAN), (0.0, 0.0), (1.0, 0.0)];
        let runs = clip(points.into_iter().map(DVec2::from));
        assert_eq!(runs, [vec![vec2(0.0, 0.5), vec2(0.5, 0.5), vec2(0.5, 1.0)], vec![Vec2::ZERO, Vec2::X]]);
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config::with_cases(64))]

        #[test]
        fn any_numbers_give_a_finite_drawing(data in proptest::collection::vec(proptest::num::f64::ANY, 0..6), log: bool) {
            let pairs = || data.iter().copied().zip(data.iter().copied().rev());
            let triples = || pairs().map(|(x, y)| (x, y, x));
            let axis = Axis { log, ..Axis::default() };
            let plot = Plot::new("").x(axis.clone()).y(axis).line("a", pairs()).points("b", pairs());
            let drawing = plot.band("c", triples()).bars("d", triples()).draw(300.0, &Font::default());
            assert!(!drawing.svg().contains("NaN") && !drawing.svg().contains("inf"));
            assert!(drawing.png().is_ok());
        }
    }
}
