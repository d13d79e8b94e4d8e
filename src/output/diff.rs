//! The words, numbers and pictures of `diff`.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::draw::{Axis, Cell, Color, ColorScale, Figure, Map, Palette, Panel, Picture, Plot, Scale, Sheet};
use super::draw::{number, percent};
use super::{ExrFile, Style, write_json};
use crate::compare::diff::{Difference, Measurement, TILE_TOLERANCE, Tile, Verdict, z_scores};
use crate::stats::normal;

/// A finished `diff` of two named images.
pub struct DiffReport<'a> {
    pub names: [String; 2],
    pub images: [&'a Measurement; 2],
    pub difference: Difference,
    pub tolerance: f64,
    /// What had to be taken on trust.
    pub assumptions: Vec<String>,
}

impl ExrFile {
    /// The image with its variances, if the file has `R`, `G`, `B` and `variance.Y`.
    pub fn measurement(&self) -> Option<Measurement> {
        if let Ok(layers) = self.layers() {
            return Some(Measurement::of_layers(&layers));
        }
        let [red, green, blue, variance] = ["R", "G", "B", "variance.Y"].map(|name| self.channels.get(name));
        let color = red?.iter().zip(green?).zip(blue?).map(|((&r, &g), &b)| glam::vec3(r, g, b)).collect();
        let mut measurement = Measurement::of_colors([self.width, self.height], color);
        measurement.too_few = variance?.iter().map(|&variance| variance == 0.0).collect();
        measurement.variance[0] = variance.cloned();
        Some(measurement)
    }
}

fn describe(tile: &Tile) -> String {
    if tile.change == 0.0 && tile.margin == 0.0 {
        return format!("has the same {} as A", tile.channel);
    }
    let direction = if tile.change < 0.0 { "less" } else { "more" };
    let (change, margin) = (percent(tile.change.abs() / tile.level), percent(tile.margin / tile.level));
    format!("has {change} ± {margin} {direction} {} than A", tile.channel)
}

impl DiffReport<'_> {
    pub fn verdict(&self) -> &'static str {
        match self.difference.verdict {
            Verdict::Agree => "agree",
            Verdict::Differ => "differ",
            Verdict::CannotTell => "cannot tell",
        }
    }

    /// The size of the difference and the reason for the verdict, a sentence each.
    pub fn findings(&self) -> [String; 2] {
        let Difference { verdict, whole, strongest, threshold, tests, tolerance_met, .. } = &self.difference;
        let (region, tolerance) = (strongest.region, percent(self.tolerance));
        let reason = match verdict {
            Verdict::Differ => {
                let (z, threshold) = (number(strongest.z.abs()), number(*threshold));
                let place = match region == whole.region {
                    true => "over the whole image".to_owned(),
                    false => format!("in the {}x{} pixels from {},{}", region.width, region.height, region.x, region.y),
                };
                format!(
                    "The clearest sign is {place}: B {} (z = {z}, where noise stays under {threshold}).",
                    describe(strongest)
                )
            }
            Verdict::Agree => format!(
                "All {tests} tests are within noise, and the images match within {tolerance} overall and {} in each of \
                 4x4 tiles.",
                percent(TILE_TOLERANCE * self.tolerance)
            ),
            Verdict::CannotTell if whole.level == 0.0 => "No sample in either image found light.".to_owned(),
            Verdict::CannotTell => format!(
                "All {tests} tests are within noise, but that noise could hide a difference of {}. To show a match \
                 within {tolerance}, take about {} times the samples.",
                percent(*tolerance_met),
                number((2.0 * (tolerance_met / self.tolerance).powi(2)).ceil())
            ),
        };
        [format!("Overall, B {} (95% interval).", describe(whole)), reason]
    }

    pub fn summary(&self) -> Value {
        let share = |amount: f64, tile: &Tile| if amount == 0.0 { 0.0 } else { amount / tile.level };
        let test = |tile: &Tile| {
            let (change, margin) = (share(tile.change, tile), share(tile.margin, tile));
            json!({ "channel": tile.channel, "region": tile.region, "change": change, "margin": margin, "z": tile.z })
        };
        let [a, b] = self.images.map(|image| &image.color);
        let [mean_a, mean_b] =
            [a, b].map(|colors| colors.iter().map(|c| c.as_dvec3()).sum::<glam::DVec3>() / a.len() as f64);
        json!({
            "verdict": self.difference.verdict,
            "a": { "file": self.names[0], "mean": mean_a },
            "b": { "file": self.names[1], "mean": mean_b },
            "whole": test(&self.difference.whole),
            "strongest": test(&self.difference.strongest),
            "threshold": self.difference.threshold,
            "tests": self.difference.tests,
            "tolerance": self.tolerance,
            "tolerance_met": self.difference.tolerance_met,
            "assumptions": self.assumptions,
        })
    }

    /// Writes `z.png`, `sheet.png` and `summary.json`.
    pub fn write(&self, folder: &Path, style: &Style) -> Result<()> {
        let ([a, b], font, develop) = (self.images, style.load_font()?, style.develop());
        let [width, height] = a.size;
        let picture = |label: &str, side: usize| {
            let picture = Picture::from_fn(width, height, |at| develop(self.images[side].color[at]));
            Panel::new(label, picture).caption(&self.names[side])
        };
        let diverging = |label: &str, end: f64| ColorScale::new(label, Scale::linear(-end, end), Palette::Diverging);
        let relative =
            Map::from_fn(width, height, |at| 100.0 * (b.value(0, at) - a.value(0, at)) / (a.value(0, at).abs() + 0.01));
        let spread = Map::linear_scale(std::slice::from_ref(&relative));
        let relative =
            Panel::map("Difference", &relative, &diverging("(B − A) / (A + 0.01), in %", spread.high.max(-spread.low)));

        let z = z_scores(a, b);
        let z_colors = diverging("z = (B − A) / standard error", 5.0);
        let z_map = Map::from_fn(width, height, |at| if z[at].is_nan() { Cell::TooFew } else { Cell::Value(z[at]) });
        let pixels = Panel::map("z-score of each pixel", &z_map, &z_colors);
        let mut tiles = Panel::map("z-score of each tile", &self.tile_map(), &z_colors);
        if self.difference.verdict == Verdict::Differ
            && self.difference.strongest.region != self.difference.whole.region
        {
            tiles =
                tiles.frame(self.difference.strongest.region, Color::GREEN).legend(Color::GREEN, "the clearest sign");
        }
        let sheet = Sheet::new(format!("A and B: {}", self.verdict()))
            .subtitle(self.findings().join("\n"))
            .row([picture("A", 0), picture("B", 1), relative])
            .row([pixels.clone(), tiles])
            .with(histogram(&z))
            .footer(self.assumptions.join("\n"));
        let (sheet, map) = rayon::join(
            || sheet.drawing(&font).save(&folder.join("sheet.png")),
            || pixels.drawing(&font).save(&folder.join("z.png")),
        );
        sheet.and(map).and(write_json(&folder.join("summary.json"), &self.summary()))
    }

    fn tile_map(&self) -> Map {
        let ([width, height], tilings) = (self.images[0].size, &self.difference.tilings);
        let mut map = Map::from_fn(width, height, |_| 0.0);
        for Tile { region, z, .. } in tilings[2.min(tilings.len() - 1)].luminance() {
            for y in region.y..region.y + region.height {
                map.cells[(y * width + region.x) as usize..][..region.width as usize].fill(Cell::Value(*z as f32));
            }
        }
        map
    }
}

fn histogram(z: &[f32]) -> Plot {
    const BIN: f64 = 0.25;
    let mut counts = [0.0; 40];
    for &z in z.iter().filter(|z| z.abs() > 0.0) {
        counts[((f64::from(z) / BIN + 20.0) as usize).min(39)] += 1.0;
    }
    let total = counts.iter().sum::<f64>().max(1.0);
    let bars =
        (-20..).map(f64::from).zip(counts).map(|(bin, count)| (bin * BIN, (bin + 1.0) * BIN, count / total / BIN));
    Plot::new("Spread of the pixels' z-scores")
        .x(Axis::linear("z").range(-5.0, 5.0))
        .y(Axis::linear("density"))
        .bars("measured", bars)
        .line("normal noise alone", (-100..=100).map(|step| 0.05 * f64::from(step)).map(|z| (z, normal::pdf(z))))
        .color(Color::INK)
}
