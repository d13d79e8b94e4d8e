//! The files of one render.

use std::path::Path;

use anyhow::{Context, Result};
use glam::Vec3;
use rayon::prelude::*;

use super::bands::{Bands, Census};
use super::bias::removed_map;
use super::draw::{Figure, Font, Map, Panel, Picture, Sheet, number};
use super::maps::{self, MapSet};
use super::openexr::{self, Channel, Crop, ExrFile, Rows, Source};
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
    write_developed(folder, Bands::of(layers), summary.clone(), style, extras, |summary, _| summary).map(drop)
}

/// Writes all the files from one pass over the pixels. `complete` gives the summary its figures after that pass.
pub(super) fn write_developed(
    folder: &Path,
    bands: Bands,
    summary: Summary,
    style: &Style,
    extras: &Extras,
    complete: impl FnOnce(Summary, &Census) -> Summary,
) -> Result<Summary> {
    let [width, height] = bands.size;
    let area = width as usize * height as usize;
    let empty_map = || Map { width, height, cells: Vec::with_capacity(area) };
    let (mut census, mut image) = (Census::default(), Picture { width, height, pixels: Vec::with_capacity(area) });
    let (mut variance, mut ess, mut removed) = (empty_map(), empty_map(), summary.bias().map(|_| empty_map()));
    let look = |band: &Layers| {
        let maps = [maps::variance_map(band, style), maps::ess_map(band, style)];
        (Census::of(band), maps::picture(band, style), maps, summary.bias().map(|_| removed_map(band)))
    };
    write_channels(folder, &bands, &summary, extras, look, |(sums, picture, [its_variance, its_ess], its_removed)| {
        census = census + sums;
        image.pixels.extend(picture.pixels);
        variance.cells.extend(its_variance.cells);
        ess.cells.extend(its_ess.cells);
        removed.iter_mut().zip(its_removed).for_each(|(whole, part)| whole.cells.extend(part.cells));
    })?;
    drop(bands);

    // The numbers are saved even if the pictures fail.
    let summary = complete(summary, &census);
    write_json(&folder.join("summary.json"), &summary)?;
    let ceiling = maps::ess_ceiling(census.most_samples, census.samples / census.pixels);
    let (variance, ess) = rayon::join(
        || MapSet::variance(vec![variance], style).panels().remove(0),
        || MapSet::ess(vec![ess], ceiling, style).panels().remove(0),
    );
    write_pictures(folder, [&Panel::new("Image", image), &variance, &ess], removed, &summary, &style.load_font()?)?;
    Ok(summary)
}

/// Writes `render.exr`. On the way, `look` sees each band, and `keep` gets its results in order.
pub(super) fn write_channels<T: Send>(
    folder: &Path,
    bands: &Bands,
    summary: &Summary,
    extras: &Extras,
    look: impl Fn(&Layers) -> T + Sync,
    keep: impl FnMut(T) + Send,
) -> Result<()> {
    let source = Source { strategy: summary.strategy.clone(), sampler: summary.sampler.clone(), seed: summary.seed };
    let own = channels(&[], 0, summary);
    let header =
        openexr::header(bands.size, extras.crop, &source, &Vec::from_iter(own.iter().chain(&extras.channels)))?;
    let band = |pixels: std::ops::Range<usize>| {
        let layers = bands.layers(pixels.clone());
        let own = channels(&layers.pixels, pixels.start, summary);
        (Rows::new(own.iter().chain(&extras.channels).collect(), pixels, layers.width as usize), look(&layers))
    };
    openexr::write_bands(&folder.join("render.exr"), header, band, keep)
}

/// The channels of some pixels, the first of which has this index in the picture.
fn channels<'a>(pixels: &'a [PixelStats], first: usize, summary: &Summary) -> Vec<Channel<'a>> {
    let pixel = move |at: usize| &pixels[at - first];
    let mut channels = vec![
        Channel::new("variance.Y", move |at| pixel(at).variance),
        Channel::new("ess.Y", move |at| pixel(at).ess),
        Channel::new("samples.Y", move |at| pixel(at).samples as f32),
        Channel::new("hits.Y", move |at| pixel(at).hit_rate),
        Channel::new("khat.Y", move |at| pixel(at).khat),
        Channel::new("status.Y", move |at| f32::from(pixel(at).status as u8)),
    ];
    for (axis, name) in ["R", "G", "B"].into_iter().enumerate() {
        channels.push(Channel::new(name, move |at| pixel(at).color[axis]));
        channels.push(Channel::new(format!("variance.{name}"), move |at| pixel(at).color_variance[axis]));
    }
    channels.extend(summary.bias().map(|_| Channel::new("removed.Y", move |at| pixel(at).removed)));
    channels
}

/// Writes the image, the maps and their sheet.
pub(super) fn write_pictures(
    folder: &Path,
    [image, variance, ess]: [&Panel; 3],
    removed: Option<Map>,
    summary: &Summary,
    font: &Font,
) -> Result<()> {
    let facts = format!(
        "{} strategy, {} sampler, {} samples per pixel, {} s, relMSE {}{}",
        summary.strategy,
        summary.sampler,
        number(summary.spp),
        number(summary.seconds),
        if summary.is_lower_bound() { "≥ " } else { "" },
        number(summary.rel_mse)
    );
    let sheet = Sheet::new(&summary.scene).subtitle(facts).with(image.clone()).with(variance.clone()).with(ess.clone());
    let sheet = super::bias::write_map(folder, removed, summary, font)?.into_iter().fold(sheet, Sheet::with);
    let jobs: [&(dyn Fn() -> Result<()> + Sync); 4] = [
        &|| sheet.drawing(font).save(&folder.join("sheet.png")),
        &|| image.picture.save(&folder.join("image.png")),
        &|| variance.drawing(font).save(&folder.join("variance.png")),
        &|| ess.drawing(font).save(&folder.join("ess.png")),
    ];
    // Large canvases take turns, which keeps the peak of memory down.
    let together = if image.picture.pixels.len() > 1 << 22 { 2 } else { 1 };
    jobs.par_iter().with_min_len(together).try_for_each(|job| job())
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
