//! One number for each pixel, and its false colours.

use rayon::prelude::*;

use super::picture::PIXELS_A_TASK;
use super::{Color, Palette, Picture, Scale, Swatch};

/// One pixel of a map: a number, or the reason why it has none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Value(f32),
    /// Too few samples carried light to give a number.
    TooFew,
    /// No sample carried light.
    NoHits,
    /// The pixel has no error.
    Exact,
    /// The number does not apply here.
    Blank,
}

impl From<f32> for Cell {
    fn from(value: f32) -> Self {
        if value.is_nan() { Self::Blank } else { Self::Value(value) }
    }
}

pub(super) const BLANK: Color = Color::rgb(72, 76, 84);

pub(crate) const MARKS: [(Cell, Color, &str); 4] = [
    (Cell::TooFew, Color::GREY, "too few samples"),
    (Cell::NoHits, Color::GREY, "too few samples: none found light"),
    (Cell::Exact, Color::BLACK, "exact"),
    (Cell::Blank, BLANK, "does not apply"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Map {
    pub width: u32,
    pub height: u32,
    pub cells: Vec<Cell>,
}

/// What a map's colours mean.
#[derive(Clone, Debug, PartialEq)]
pub struct ColorScale {
    pub label: String,
    pub scale: Scale,
    pub palette: Palette,
}

impl ColorScale {
    pub fn new(label: impl Into<String>, scale: Scale, palette: Palette) -> Self {
        Self { label: label.into(), scale, palette }
    }
}

impl Map {
    /// Asks for each [`Cell`] or `f32` by pixel index, top row first.
    pub fn from_fn<C: Into<Cell>>(width: u32, height: u32, cell: impl Fn(usize) -> C + Sync) -> Self {
        let indices = (0..width as usize * height as usize).into_par_iter().with_min_len(PIXELS_A_TASK);
        Self { width, height, cells: indices.map(|at| cell(at).into()).collect() }
    }

    /// A logarithmic scale of at most eight whole decades that holds nearly all positive values of these maps.
    pub fn log_scale(maps: &[Self]) -> Scale {
        let [low, median, high] = quantiles(maps, |value| value > 0.0, [0.04, 0.5, 0.99]).unwrap_or([1e-4, 1e-2, 1.0]);
        // A smooth sky's tiny variance must not take the colours from everything else.
        let low = low.max(median / 300.0);
        let top = high.log10().ceil();
        Scale::log(10f64.powf(low.log10().floor().clamp(top - 8.0, top - 1.0)), 10f64.powf(top))
    }

    /// A linear scale that holds 0 and nearly all values of these maps.
    pub fn linear_scale(maps: &[Self]) -> Scale {
        let [low, high] = quantiles(maps, |_| true, [0.005, 0.995]).unwrap_or_default();
        Scale::linear(low.min(0.0), if high > low.min(0.0) { high.max(0.0) } else { 1.0 })
    }

    /// Values beyond the scale get the colour of its end.
    pub fn picture(&self, colors: &ColorScale) -> Picture {
        let table: [Color; 256] = std::array::from_fn(|step| colors.palette.at(step as f64 / 255.0));
        let warp = |value: f32| if colors.scale.log { value.max(f32::MIN_POSITIVE).log2() } else { value };
        let (low, high) = (warp(colors.scale.low as f32), warp(colors.scale.high as f32));
        let steps = 256.0 / (high - low);
        Picture::from_fn(self.width, self.height, |at| match self.cells[at] {
            Cell::Value(value) => table[usize::from(((warp(value) - low) * steps) as u8)],
            mark => MARKS.iter().find(|entry| entry.0 == mark).map_or(Color::GREY, |entry| entry.1),
        })
    }

    /// The legend of the marks that occur in it.
    pub fn legend(&self) -> Vec<(Swatch, String)> {
        let present = MARKS.iter().filter(|(mark, ..)| self.cells.contains(mark));
        present.map(|&(_, color, name)| (Swatch::Area(color), name.to_owned())).collect()
    }
}

/// Quantiles of the finite values that are wanted, from an even sample of some thousand cells of each map.
fn quantiles<const N: usize>(maps: &[Map], wanted: impl Fn(f32) -> bool, shares: [f64; N]) -> Option<[f64; N]> {
    let value = |cell: &Cell| match *cell {
        Cell::Value(value) if value.is_finite() && wanted(value) => Some(value),
        _ => None,
    };
    let sample = |sparse: bool| -> Vec<f32> {
        let stride = |map: &Map| if sparse { (map.cells.len() / 8192) | 1 } else { 1 };
        maps.iter().flat_map(|map| map.cells.iter().step_by(stride(map))).filter_map(value).collect()
    };
    let mut values = Some(sample(true)).filter(|values| values.len() >= 200).unwrap_or_else(|| sample(false));
    let last = values.len().checked_sub(1)? as f64;
    Some(shares.map(|share| (*values.select_nth_unstable_by((share * last).round() as usize, f32::total_cmp).1).into()))
}
