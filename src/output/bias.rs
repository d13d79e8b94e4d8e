//! Labels a render that was clamped or smoothed, and maps the light that it lost.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::Summary;
use super::draw::{Cell, ColorScale, Figure, Font, Map, Palette, Panel, Scale, percent};
use super::maps::map_of;
use crate::film::{Layers, PixelStats};
use crate::math::luminance;
use crate::path::Bias;

pub(super) const MAP_FILE: &str = "removed.png";

impl Summary {
    /// Notes a bias, if there is one.
    pub(super) fn note_bias(&mut self, bias: Bias) {
        self.details.extend(bias.any().then(|| ("bias".into(), json!(bias.to_string()))));
    }

    /// Notes the share of the light that the bias has cost, if there is one.
    pub(super) fn note_removed(&mut self, share: f64) {
        let Some(bias) = self.bias() else { return };
        self.warnings.push(format!(
            "this image is biased: {bias} removed {} of its light, which its variance and relMSE do not show; see {MAP_FILE}",
            percent(share)
        ));
        self.details.insert("removed_share".into(), json!(share));
    }

    /// What biased the render, if anything did.
    pub fn bias(&self) -> Option<&str> {
        self.details.get("bias")?.as_str()
    }
}

/// The percentage of each pixel's light that was removed.
pub(super) fn removed_map(layers: &Layers) -> Map {
    let whole = |pixel: &PixelStats| (pixel.removed + luminance(pixel.color.into())).max(f32::MIN_POSITIVE);
    map_of(layers, |pixel| Cell::Value(100.0 * pixel.removed / whole(pixel)))
}

/// Writes and returns the map of a biased render. For any other it removes the map of an earlier one.
pub(super) fn write_map(folder: &Path, map: Option<Map>, summary: &Summary, font: &Font) -> Result<Option<Panel>> {
    let Some((bias, map)) = summary.bias().zip(map) else {
        _ = std::fs::remove_file(folder.join(MAP_FILE));
        return Ok(None);
    };
    let share = summary.details.get("removed_share").and_then(Value::as_f64).unwrap_or(f64::NAN);
    let colors = ColorScale::new("% of the pixel's light", Scale::linear(0.0, 100.0), Palette::Magma);
    let panel = Panel::map("Light removed", &map, &colors)
        .caption(format!("Biased: {bias} removed {} in all.", percent(share)));
    panel.drawing(font).save(&folder.join(MAP_FILE))?;
    Ok(Some(panel))
}
