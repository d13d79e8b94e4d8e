//! The files of one render.

use std::path::Path;

use anyhow::{Context, Result};
use glam::Vec3;
use rayon::prelude::*;

use super::draw::{Figure, Font, Panel, Sheet, number};
use super::maps::{self, ess_panels, variance_panels};
use super::openexr::{Channel, Crop, ExrFile, Source, write_exr};
use super::{Style, Summary, write_json};
use crate::film::{Layers, PixelStats, Status};

/// What `render.exr` holds besides the [`Layers`].
#[derive(Default)]
pub struct Extras<'a> {
    pub channels: Vec<Channel<'a>>,
    pub crop: Option<Crop>,
}

/// Writes `render.exr`, `summary.json`, `image.png`, `variance.png`, `ess.png` and `sheet.png`.
pub fn write_render(folder: &Path, layers: &Layers, summary: &Summary, style: &Style) -> Result<()> {
    write_render_with(folder, layers, summary, style, &Extras::default())
}

/// [`write_render`] with more channels or a crop window.
pub fn write_render_with(
    folder: &Path,
    layers: &Layers,
    summary: &Summary,
    style: &Style,
    extras: &Extras,
) -> Result<()> {
    // The numbers are saved even if the pictures fail.
    let (numbers, pictures) = rayon::join(
        || write_numbers(folder, layers, summary, extras),
        || {
            let image = Panel::new("Image", maps::picture(layers, style));
            let [variance, ess] = [variance_panels, ess_panels].map(|panels| panels(&[layers], style).remove(0));
            write_pictures(folder, [&image, &variance, &ess], layers, summary, &style.load_font()?)
        },
    );
    numbers.and(pictures)
}

/// Writes `render.exr` and `summary.json`.
pub(super) fn write_numbers(folder: &Path, layers: &Layers, summary: &Summary, extras: &Extras) -> Result<()> {
    let pixels = &layers.pixels;
    let mut channels = vec![
        Channel::new("variance.Y", |at| pixels[at].variance),
        Channel::new("ess.Y", |at| pixels[at].ess),
        Channel::new("samples.Y", |at| pixels[at].samples as f32),
        Channel::new("hits.Y", |at| pixels[at].hit_rate),
        Channel::new("khat.Y", |at| pixels[at].khat),
        Channel::new("status.Y", |at| f32::from(pixels[at].status as u8)),
    ];
    for (axis, name) in ["R", "G", "B"].into_iter().enumerate() {
        channels.push(Channel::new(name, move |at| pixels[at].color[axis]));
        channels.push(Channel::new(format!("variance.{name}"), move |at| pixels[at].color_variance[axis]));
    }
    channels.extend(summary.bias().map(|_| Channel::new("removed.Y", |at| pixels[at].removed)));
    let source = Source { strategy: summary.strategy.clone(), sampler: summary.sampler.clone(), seed: summary.seed };
    let channels = channels.iter().chain(&extras.channels).collect();
    write_exr(&folder.join("render.exr"), [layers.width, layers.height], extras.crop, &source, channels)?;
    write_json(&folder.join("summary.json"), summary)
}

/// Writes the image, the two maps and their sheet.
pub(super) fn write_pictures(
    folder: &Path,
    [image, variance, ess]: [&Panel; 3],
    layers: &Layers,
    summary: &Summary,
    font: &Font,
) -> Result<()> {
    let facts = format!(
        "{} strategy, {} sampler, {} samples per pixel, {} s, {}",
        summary.strategy,
        summary.sampler,
        number(summary.spp),
        number(summary.seconds),
        rel_mse_label(layers, summary.rel_mse)
    );
    let sheet = Sheet::new(&summary.scene).subtitle(facts).with(image.clone()).with(variance.clone()).with(ess.clone());
    let sheet = super::bias::write_map(folder, layers, summary, font)?.into_iter().fold(sheet, Sheet::with);
    let jobs: [&(dyn Fn() -> Result<()> + Sync); 4] = [
        &|| sheet.drawing(font).save(&folder.join("sheet.png")),
        &|| image.picture.save(&folder.join("image.png")),
        &|| variance.drawing(font).save(&folder.join("variance.png")),
        &|| ess.drawing(font).save(&folder.join("ess.png")),
    ];
    // Large canvases take turns, which keeps the peak of memory down.
    let together = if layers.pixels.len() > 1 << 22 { jobs.len() } else { 1 };
    jobs.par_iter().with_min_len(together).try_for_each(|job| job())
}

/// Whether so many pixels have too few hits or a heavy tail that the estimated error is probably too low.
pub fn error_is_lower_bound(layers: &Layers) -> bool {
    layers.share(Status::TooFewSamples) + layers.share(Status::HeavyTail) > 0.2
}

fn rel_mse_label(layers: &Layers, rel_mse: f64) -> String {
    format!("relMSE {}{}", if error_is_lower_bound(layers) { "≥ " } else { "" }, number(rel_mse))
}

/// Reads back the layers of a render, given its folder or its `render.exr`.
pub fn read_render(path: &Path) -> Result<Layers> {
    let path = if path.is_dir() { &path.join("render.exr") } else { path };
    ExrFile::read(path)?.layers().with_context(|| format!("{} is not a render by mistrace", path.display()))
}

impl ExrFile {
    /// The channels that [`write_render`] stores.
    pub fn layers(&self) -> Result<Layers> {
        let color = self.three_channels(["R", "G", "B"])?;
        let [variance, ess, samples] = self.three_channels(["variance.Y", "ess.Y", "samples.Y"])?;
        let [hit_rate, khat, status] = self.three_channels(["hits.Y", "khat.Y", "status.Y"])?;
        let color_variance = self.three_channels(["variance.R", "variance.G", "variance.B"])?;
        let removed = self.channel("removed.Y").ok();
        let pixels = (0..variance.len()).into_par_iter().map(|at| PixelStats {
            color: Vec3::from(color.map(|channel| channel[at])),
            variance: variance[at],
            color_variance: Vec3::from(color_variance.map(|channel| channel[at])),
            ess: ess[at],
            samples: samples[at] as u32,
            hit_rate: hit_rate[at],
            khat: khat[at],
            status: status_of(status[at]),
            removed: removed.map_or(0.0, |removed| removed[at]),
        });
        Ok(Layers { width: self.width, height: self.height, pixels: pixels.collect() })
    }
}

/// A code that this release does not know is not trusted.
fn status_of(code: f32) -> Status {
    use Status::*;
    let known = [Trustworthy, Exact, HeavyTail, ModerateTail, TailUnknown];
    known.into_iter().find(|&status| f32::from(status as u8) == code).unwrap_or(TooFewSamples)
}
