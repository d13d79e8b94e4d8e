//! The pictures and maps of a render's layers. Those that take several renders give them one scale.

use super::draw::{Cell, ColorScale, Map, Palette, Panel, Picture, Scale};
use super::{EssKind, Range, Style, VarianceKind};
use crate::film::{Layers, PixelStats, Status};
use crate::math::luminance;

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
pub fn variance_map(layers: &Layers, kind: VarianceKind) -> Map {
    map_of(layers, |pixel| match (pixel.status, kind) {
        (Status::Exact, _) => Cell::Exact,
        (Status::TooFewSamples, _) => Cell::TooFew,
        (_, VarianceKind::Absolute) => Cell::Value(pixel.variance),
        (_, VarianceKind::Relative) => Cell::Value(pixel.variance / (luminance(pixel.color.into()).powi(2) + 0.01)),
        (_, VarianceKind::PerSample) => Cell::Value(pixel.variance * pixel.samples as f32),
    })
}

pub fn variance_panels(renders: &[&Layers], style: &Style) -> Vec<Panel> {
    let kind = style.variance.unwrap_or_default();
    let maps: Vec<Map> = renders.iter().map(|layers| variance_map(layers, kind)).collect();
    let scale = style.variance_range.map_or_else(|| Map::log_scale(&maps), |Range(low, high)| Scale::log(low, high));
    let (title, label) = match kind {
        VarianceKind::Absolute => ("Variance", "V, the variance of the pixel's luminance"),
        VarianceKind::Relative => ("Relative variance", "V / (luminance² + 0.01)"),
        VarianceKind::PerSample => ("Variance per sample", "N × V, for N samples"),
    };
    let colors = ColorScale::new(label, scale, Palette::Magma);
    maps.iter().map(|map| Panel::map(title, map, &colors)).collect()
}

/// The effective sample size. A few hits are enough to give one, so only pixels without any are marked.
pub fn ess_panels(renders: &[&Layers], style: &Style) -> Vec<Panel> {
    let kind = style.ess.unwrap_or_default();
    let most_samples = || renders.iter().flat_map(|layers| &layers.pixels).map(|pixel| pixel.samples).max();
    let (label, top) = match kind {
        EssKind::Count => ("ESS = (ΣY)² / ΣY²", most_samples().unwrap_or(1).max(1)),
        EssKind::Share => ("ESS / N, for N samples", 1),
    };
    let Range(low, high) = style.ess_range.unwrap_or(Range(0.0, f64::from(top)));
    let colors = ColorScale::new(label, Scale::linear(low, high), Palette::Viridis);
    let cell = |pixel: &PixelStats| match kind {
        _ if pixel.status == Status::Exact => Cell::Exact,
        _ if pixel.ess == 0.0 => Cell::NoHits,
        EssKind::Count => Cell::Value(pixel.ess),
        EssKind::Share => Cell::Value(pixel.ess / pixel.samples as f32),
    };
    renders.iter().map(|layers| Panel::map("Effective sample size", &map_of(layers, cell), &colors)).collect()
}
