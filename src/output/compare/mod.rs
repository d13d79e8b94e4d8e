//! The files of `compare`.

mod page;
mod saved;
mod scores;
mod sheet;
mod viewer;
mod why;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use serde_json::Value;

pub use saved::Saved;
pub(super) use saved::work_in;

use super::bands::Bands;
use super::bias::removed_map;
use super::draw::{Figure, Font, Panel};
use super::maps::{self, MapSet};
use super::render::{write_channels, write_pictures};
use super::{EssKind, Style, Summary, Table, VarianceKind, write_json};
use crate::compare::{Basis, Comparison, Lattice, consensus};
use crate::film::Layers;
use crate::film::Window;
use scores::Score;

/// The maps that explain a comparison have at most this many pixels.
const OVERVIEW_PIXELS: usize = 420_000;

/// The names of the error curves' files.
const PLOTS: [&str; 2] = ["error-samples", "error-time"];

/// The user's choices for the figure.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub title: Option<String>,
    /// `None` picks them.
    pub insets: Option<Vec<Window>>,
}

/// Where a contender's render came from.
#[derive(Clone, Debug)]
pub struct Origin {
    pub summary: Summary,
    /// Its folder, if it has been saved already.
    pub folder: Option<PathBuf>,
}

/// What all the files are made from.
struct Report<'a> {
    comparison: &'a Comparison,
    title: &'a str,
    /// With the kinds of map decided.
    style: Style,
    font: Font,
    /// The name of each contender's folder.
    folders: Vec<String>,
    scores: Vec<Score>,
    images: Vec<Panel>,
    variance: MapSet,
    ess: MapSet,
    /// The renders at the pixels of `lattice`.
    overview: Vec<Layers>,
    lattice: Lattice,
    warnings: Vec<String>,
}

/// Writes the figures, the page, the numbers and a folder for each contender. Gives the summary and the table of
/// results. Renders that are saved already get new pictures only.
pub fn write_comparison(
    folder: &Path,
    comparison: &Comparison,
    origins: &[Origin],
    layout: &Layout,
    style: &Style,
) -> Result<(Value, Table)> {
    let folders = saved::folder_names(folder, comparison, origins);
    // The numbers come first, so that a figure that fails can be redrawn.
    comparison.contenders.par_iter().zip(origins).zip(&folders).try_for_each(|((contender, origin), name)| {
        let (summary, extras) = saved::stored_with(contender, &origin.summary);
        if origin.folder.is_some() {
            return Ok(());
        }
        write_channels(&folder.join(name), &Bands::of(&contender.layers), &summary, &extras, |_| (), drop)?;
        write_json(&folder.join(name).join("summary.json"), &summary)
    })?;
    if let Some(theory) = &comparison.theory {
        saved::write_theory(&folder.join(saved::THEORY_FILE), theory)?;
    }
    let report = Report::new(comparison, origins, layout, style, folders)?;
    let summary = report.summary(folder, origins);
    write_json(&folder.join("summary.json"), &summary)?;

    let (sheet, why) =
        rayon::join(|| report.write_sheet(folder, origins, layout), || report.write_explanations(folder));
    sheet.and(why)?;
    Ok((summary, report.table()))
}

impl<'a> Report<'a> {
    fn new(
        comparison: &'a Comparison,
        origins: &[Origin],
        layout: &'a Layout,
        style: &Style,
        folders: Vec<String>,
    ) -> Result<Self> {
        // Where sample counts differ, the maps default to what does not depend on the count or is paid for equally.
        let (variance, ess) = match comparison.basis {
            Basis::EqualSamples => (VarianceKind::Absolute, EssKind::Count),
            Basis::EqualTime => (VarianceKind::Absolute, EssKind::Share),
            Basis::Unequal => (VarianceKind::PerSample, EssKind::Share),
        };
        let style =
            Style { variance: style.variance.or(Some(variance)), ess: style.ess.or(Some(ess)), ..style.clone() };
        let renders: Vec<&Layers> = comparison.contenders.iter().map(|contender| &contender.layers).collect();
        let lattice = Lattice::within(comparison.size(), OVERVIEW_PIXELS);
        let consensus = consensus(&comparison.contenders, Lattice { stride: 1, ..lattice });
        let most_samples = |layers: &Layers| layers.pixels.iter().map(|pixel| pixel.samples).max().unwrap_or(1);
        let ceiling = renders.par_iter().map(|layers| maps::ess_ceiling(most_samples(layers), layers.spp())).max();
        let mut warnings = Vec::new();
        for (origin, contender) in origins.iter().zip(&comparison.contenders) {
            for warning in &origin.summary.warnings {
                let shared = origins.iter().all(|origin| origin.summary.warnings.contains(warning));
                let warning = if shared { warning.clone() } else { format!("{}: {warning}", contender.label) };
                if !warnings.contains(&warning) {
                    warnings.push(warning);
                }
            }
        }
        Ok(Self {
            comparison,
            title: layout.title.as_deref().unwrap_or(&comparison.scene),
            font: style.load_font()?,
            folders,
            scores: comparison
                .contenders
                .par_iter()
                .zip(origins)
                .map(|(contender, origin)| Score::of(contender, &origin.summary, comparison, &consensus))
                .collect(),
            images: renders.iter().map(|layers| Panel::new("Image", maps::picture(layers, &style))).collect(),
            variance: MapSet::variance(
                renders.iter().map(|layers| maps::variance_map(layers, &style)).collect(),
                &style,
            ),
            ess: MapSet::ess(
                renders.iter().map(|layers| maps::ess_map(layers, &style)).collect(),
                ceiling.unwrap_or(1),
                &style,
            ),
            overview: renders.par_iter().map(|layers| lattice.layers(layers)).collect(),
            lattice,
            warnings,
            style,
        })
    }

    fn labels(&self) -> Vec<String> {
        self.comparison.contenders.iter().map(|contender| contender.label.clone()).collect()
    }

    /// The sheet, and each of its panels in its contender's folder.
    fn write_sheet(&self, folder: &Path, origins: &[Origin], layout: &Layout) -> Result<()> {
        let (variance, ess) = (self.variance.panels(), self.ess.panels());
        let insets = self.insets(layout);
        let sheet = self.sheet(&insets, &variance, &ess);
        sheet.drawing(&self.font).save(&folder.join("sheet.png"))?;
        sheet.shrunk(1024).drawing(&self.font).save(&folder.join("sheet.svg"))?;
        self.folders.par_iter().enumerate().try_for_each(|(index, name)| {
            let (folder, panels) = (folder.join(name), [&self.images[index], &variance[index], &ess[index]]);
            let (layers, summary) = (&self.comparison.contenders[index].layers, &origins[index].summary);
            write_pictures(&folder, panels, summary.bias().map(|_| removed_map(layers)), summary, &self.font)?;
            let inset_file = |number: usize| folder.join(format!("inset-{number}.png"));
            let _ = (insets.len() + 1..).try_for_each(|stale| fs::remove_file(inset_file(stale)));
            insets.iter().zip(1..).try_for_each(|(&inset, number)| {
                let panel = Panel::new("", self.images[index].picture.crop(inset));
                let enlarged =
                    panel.draw_picture(inset.width as f32, &self.font).sharp(512.0 / inset.width as f32, 512.0);
                enlarged.save(&inset_file(number))
            })
        })
    }

    /// The maps of why one wins, the plots and the page.
    fn write_explanations(&self, folder: &Path) -> Result<()> {
        let (topics, plots) = (self.topics(), self.error_plots());
        topics.par_iter().try_for_each(|topic| {
            topic.sheet.drawing(&self.font).sharp(1400.0 / topic.sheet.width(), 4.0).save(&folder.join(topic.file))
        })?;
        // Figures of an earlier run in this folder would pass for this one's.
        for file in why::FILES.into_iter().filter(|&file| topics.iter().all(|topic| topic.file != file)) {
            let _ = fs::remove_file(folder.join(file));
        }
        for (name, plot) in &plots {
            plot.drawing(&self.font).save(&folder.join(format!("{name}.svg")))?;
            plot.table().save(&folder.join(format!("{name}.csv")))?;
        }
        self.numbers().save(&folder.join("results.csv"))?;
        self.page(&topics, &plots)?.save(&folder.join("report.html"))
    }
}
