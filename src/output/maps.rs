//! The pictures and maps of a render's layers.

use super::draw::{Cell, Color, ColorScale, Map, Palette, Panel, Picture, Scale};
use super::{EssKind, Range, Style, VarianceKind};
use crate::film::{Layers, PixelStats, Status};
use crate::math::luminance;
use crate::stats::error_scale;

/// The image as it is shown.
pub fn picture(layers: &Layers, style: &Style) -> Picture {
    let develop = style.develop();
    Picture::from_fn(layers.width, layers.height, |at| develop(layers.pixels[at].color))
}

/// A map of any function of a pixel.
pub fn map_of(layers: &Layers, cell: impl Fn(&PixelStats) -> Cell + Sync) -> Map {
    Map::from_fn(layers.width, layers.height, |at| cell(&layers.pixels[at]))
}

/// The variance, with the pixels marked where it is unknown or exactly 0.
pub fn variance_map(layers: &Layers, style: &Style) -> Map {
    let kind = style.variance.unwrap_or_default();
    map_of(layers, |pixel| match (pixel.status, kind) {
        (Status::Exact, _) => Cell::Exact,
        (Status::TooFewSamples, _) => Cell::TooFew,
        (_, VarianceKind::Absolute) => Cell::Value(pixel.variance),
        (_, VarianceKind::Relative) => Cell::Value(pixel.variance / error_scale(luminance(pixel.color.into()))),
        (_, VarianceKind::PerSample) => Cell::Value(pixel.variance * pixel.samples as f32),
    })
}

/// The effective sample size. A few hits are enough to give one, so only pixels without any are marked.
pub fn ess_map(layers: &Layers, style: &Style) -> Map {
    map_of(layers, |pixel| match style.ess.unwrap_or_default() {
        _ if pixel.status == Status::Exact => Cell::Exact,
        _ if pixel.ess == 0.0 => Cell::NoHits,
        EssKind::Count => Cell::Value(pixel.ess),
        EssKind::Share => Cell::Value(pixel.ess / pixel.samples as f32),
    })
}

/// The samples at which an ESS scale ends. A few pixels with very many must not leave the rest in the dark.
pub fn ess_ceiling(most_samples: u32, mean_samples: f64) -> u32 {
    most_samples.min((3.0 * mean_samples).ceil() as u32)
}

/// One map for each of several renders, on one scale.
#[derive(Clone, Debug)]
pub struct MapSet {
    pub title: String,
    pub maps: Vec<Map>,
    pub colors: ColorScale,
}

impl MapSet {
    /// From what [`variance_map`] gave for this style.
    pub fn variance(maps: Vec<Map>, style: &Style) -> Self {
        let scale =
            style.variance_range.map_or_else(|| Map::log_scale(&maps), |Range(low, high)| Scale::log(low, high));
        let (title, label) = match style.variance.unwrap_or_default() {
            VarianceKind::Absolute => ("Variance", "V, the variance of the pixel's luminance"),
            VarianceKind::Relative => ("Relative variance", "V / (luminance² + 0.01)"),
            VarianceKind::PerSample => ("Variance per sample", "N × V, for N samples"),
        };
        Self { title: title.into(), maps, colors: ColorScale::new(label, scale, Palette::Magma) }
    }

    /// From what [`ess_map`] gave for this style, and their [`ess_ceiling`].
    pub fn ess(maps: Vec<Map>, ceiling: u32, style: &Style) -> Self {
        let (title, label, top) = match style.ess.unwrap_or_default() {
            EssKind::Count => ("Effective sample size", "ESS = (ΣY)² / ΣY²", ceiling.max(1)),
            EssKind::Share => ("Effective share", "ESS / N, for N samples", 1),
        };
        let Range(low, high) = style.ess_range.unwrap_or(Range(0.0, f64::from(top)));
        Self { title: title.into(), maps, colors: ColorScale::new(label, Scale::linear(low, high), Palette::Viridis) }
    }

    pub fn panels(&self) -> Vec<Panel> {
        self.maps.iter().map(|map| Panel::map(&self.title, map, &self.colors)).collect()
    }
}

pub fn hit_rate_panel(layers: &Layers) -> Panel {
    let map = map_of(layers, |pixel| match pixel.status {
        Status::Exact => Cell::Exact,
        _ if pixel.hit_rate == 0.0 => Cell::NoHits,
        _ => Cell::Value(pixel.hit_rate),
    });
    let colors = ColorScale::new("share of samples that carry light", Scale::log(1e-3, 1.0), Palette::Viridis);
    Panel::map("Hit rate", &map, &colors)
}

pub fn tail_index_panel(layers: &Layers) -> Panel {
    let map = map_of(layers, |pixel| match pixel.status {
        Status::Exact => Cell::Exact,
        Status::TooFewSamples | Status::TailUnknown => Cell::TooFew,
        _ => Cell::Value(pixel.khat),
    });
    Panel::map("Tail index", &map, &ColorScale::new("Pareto k̂", Scale::linear(0.0, 1.0), Palette::Magma))
}

/// The classes of a pixel's tail, from the most trustworthy, and then the pixels that have none.
pub const TAIL_CLASSES: [(Color, &str); 7] = [
    (Color::BLUE, "bounded"),
    (Color::SKY, "light tail"),
    (Color::YELLOW, "moderate tail"),
    (Color::RED, "heavy tail"),
    (Color::FAINT, "tail not fitted"),
    (Color::GREY, "too few samples"),
    (Color::BLACK, "exact"),
];

/// An index into [`TAIL_CLASSES`].
pub fn tail_class(pixel: &PixelStats) -> usize {
    match pixel.status {
        Status::Trustworthy => usize::from(pixel.khat > 0.0 && pixel.khat <= 0.5),
        Status::ModerateTail => 2,
        Status::HeavyTail => 3,
        Status::TailUnknown => 4,
        Status::TooFewSamples => 5,
        Status::Exact => 6,
    }
}

pub fn tail_class_panel(layers: &Layers) -> Panel {
    let picture = Picture::from_fn(layers.width, layers.height, |at| TAIL_CLASSES[tail_class(&layers.pixels[at])].0);
    let present = TAIL_CLASSES.iter().filter(|(color, _)| picture.pixels.contains(&color.rgb));
    let present: Vec<_> = present.collect();
    present.into_iter().fold(Panel::new("Tail class", picture), |panel, &(color, name)| panel.legend(color, name))
}
