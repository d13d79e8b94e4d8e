//! Labels a render that was clamped or smoothed, and maps the light that it lost.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::Summary;
use super::draw::{Cell, ColorScale, Figure, Font, Palette, Panel, Scale, percent};
use super::maps::map_of;
use crate::film::{Layers, PixelStats};
use crate::math::luminance;
use crate::path::Bias;

pub(super) const MAP_FILE: &str = "removed.png";

impl Summary {
    /// Notes a bias, if there is one, and what it has cost.
    pub(super) fn note_bias(&mut self, bias: Bias, layers: &Layers) {
        if bias.any() {
            let share = layers.removed_share();
            self.details.extend([("bias".into(), json!(bias.to_string())), ("removed_share".into(), json!(share))]);
            self.warnings.push(format!(
                "this image is biased: {bias} removed {} of its light, which its variance and relMSE do not show; see {MAP_FILE}",
                percent(share)
            ));
        }
    }

    /// What biased the render, if anything did.
    pub fn bias(&self) -> Option<&str> {
        self.details.get("bias")?.as_str()
    }
}

/// Writes and returns the map of a biased render. For any other it removes the map of an earlier one.
pub(super) fn write_map(folder: &Path, layers: &Layers, summary: &Summary, font: &Font) -> Result<Option<Panel>> {
    let Some(bias) = summary.bias() else {
        _ = std::fs::remove_file(folder.join(MAP_FILE));
        return Ok(None);
    };
    let share =
        |pixel: &PixelStats| pixel.removed / (pixel.removed + luminance(pixel.color.into())).max(f32::MIN_POSITIVE);
    let colors = ColorScale::new("% of the pixel's light", Scale::linear(0.0, 100.0), Palette::Magma);
    let panel = Panel::map("Light removed", &map_of(layers, |pixel| Cell::Value(100.0 * share(pixel))), &colors)
        .caption(format!("Biased: {bias} removed {} in all.", percent(layers.removed_share())));
    panel.drawing(font).save(&folder.join(MAP_FILE))?;
    Ok(Some(panel))
}
