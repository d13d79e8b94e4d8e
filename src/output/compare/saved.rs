//! What a comparison stores besides its renders, and how it is read back to be redrawn.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use glam::vec3;
use rayon::prelude::*;
use serde::Deserialize;

use super::{Origin, why};
use crate::compare::{Basis, Bound, Comparison, Contender, Lattice, Prediction, Techniques, Theory};
use crate::output::owner::SHARED_FILES;
use crate::output::summary::{SUMMARY_FILE, read_json};
use crate::output::{Channel, ExrFile, Extras, Folder, Owner, Source, Summary, write_exr};

pub(super) const THEORY_FILE: &str = "theory.exr";
/// The entry of a render's summary that holds its error as it went on.
const CURVE: &str = "convergence";
/// Stands in `theory.exr` for a variance that too few samples measured.
const UNKNOWN: f32 = -1.0;

/// A comparison that was read from folders.
pub struct Saved {
    pub comparison: Comparison,
    pub origins: Vec<Origin>,
}

/// What is read of a comparison's `summary.json`.
#[derive(Deserialize)]
struct Index {
    basis: Basis,
    strategies: Vec<Entry>,
    theory: Option<TheoryEntry>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    label: String,
    folder: PathBuf,
    seconds: f64,
}

#[derive(Deserialize)]
struct TheoryEntry {
    stride: std::num::NonZeroU32,
    samples: u32,
}

impl Saved {
    /// Reads the folders of renders, or of comparisons, which stand for all their renders. There must be one at least.
    pub fn read(folders: &[PathBuf]) -> Result<Self> {
        let (mut entries, mut indices) = (Vec::new(), Vec::new());
        for folder in folders {
            // A folder may hold both. Alone it is no use as a render; among others, the later of the two is meant.
            let summary =
                if folders.len() == 1 { Owner::Compare.summary_in(folder) } else { folder.join(SUMMARY_FILE) };
            match read_index(&summary)? {
                Some(index) => {
                    entries.extend(index.strategies.iter().map(|entry| {
                        (folder.join(&entry.folder), Some([&entry.name, &entry.label].map(String::clone)))
                    }));
                    indices.push((folder, index));
                }
                None => entries.push((folder.clone(), None)),
            }
        }
        let read: Result<Vec<_>> =
            entries.into_par_iter().map(|(folder, names)| read_contender(folder, names)).collect();
        let (mut contenders, origins): (Vec<Contender>, Vec<Origin>) = read?.into_iter().unzip();
        ensure!(!contenders.is_empty(), "the folders hold no render");
        let size = |origin: &Origin| {
            format!("{} is {}x{}", origin.path().display(), origin.summary.width, origin.summary.height)
        };
        let first = [contenders[0].layers.width, contenders[0].layers.height];
        for (contender, origin) in contenders.iter().zip(&origins) {
            let same = [contender.layers.width, contender.layers.height] == first;
            ensure!(same, "the renders must be of one size, but {} and {}", size(&origins[0]), size(origin));
        }
        let labels: Vec<String> = contenders.iter().map(|contender| contender.label.clone()).collect();
        for (contender, origin) in contenders.iter_mut().zip(&origins) {
            if labels.iter().filter(|&label| *label == contender.label).count() > 1 {
                contender.label += &format!(" ({})", origin.path().file_name().unwrap_or_default().display());
            }
        }
        let mut scenes: Vec<&str> = origins.iter().map(|origin| origin.summary.scene.as_str()).collect();
        scenes.dedup();
        let basis = Basis::of(&contenders, indices.first().map_or(Basis::EqualSamples, |(_, index)| index.basis));
        let mut comparison = Comparison { scene: scenes.join(", "), basis, contenders, theory: None, reference: None };
        if let ([(folder, Index { theory: Some(entry), .. })], 1) = (&indices[..], folders.len()) {
            let path = folder.join(THEORY_FILE);
            comparison.theory =
                Some(read_theory(&path, entry, &comparison).with_context(|| path.display().to_string())?);
        }
        Ok(Self { comparison, origins })
    }

    /// Whether a folder holds a comparison and not a single render.
    pub fn is_comparison(folder: &Path) -> bool {
        matches!(read_index(&Owner::Compare.summary_in(folder)), Ok(Some(_)))
    }
}

impl Origin {
    fn path(&self) -> &Path {
        self.folder.as_deref().unwrap_or(Path::new(""))
    }
}

fn read_index(path: &Path) -> Result<Option<Index>> {
    let summary: serde_json::Value = read_json(path)?;
    let index = summary.get("strategies").map(|_| Index::deserialize(&summary)).transpose();
    index.with_context(|| format!("cannot read the comparison in {}", path.display()))
}

/// The time that the comparison in a folder spent on renders that lie within it, and the names of all that it wrote.
pub fn work_in(folder: &Path) -> (f64, Vec<String>) {
    let entries = read_index(&folder.join(SUMMARY_FILE)).ok().flatten().map_or_else(Vec::new, |index| index.strategies);
    let own = |entry: Entry| {
        let path = folder.join(entry.folder);
        Some((entry.seconds, name_within(folder, &path).filter(|_| !Folder::was_claimed(&path))?))
    };
    let (seconds, mut names): (Vec<f64>, Vec<String>) = entries.into_iter().filter_map(own).unzip();
    let others = [THEORY_FILE, "sheet.svg", "results.csv"];
    names.extend(SHARED_FILES.into_iter().chain(why::FILES).chain(others).map(String::from));
    names.extend(super::PLOTS.iter().flat_map(|name| [format!("{name}.svg"), format!("{name}.csv")]));
    (seconds.iter().sum(), names)
}

fn read_contender(folder: PathBuf, names: Option<[String; 2]>) -> Result<(Contender, Origin)> {
    let (summary, file) = (Summary::read(&folder)?, ExrFile::read(&folder.join("render.exr"))?);
    let colors = |layer: &str| {
        let [r, g, b] = ["R", "G", "B"].map(|color| file.channels.get(&format!("{layer}.{color}")));
        Some(r?.iter().zip(g?).zip(b?).map(|((&r, &g), &b)| vec3(r, g, b)).collect())
    };
    let with_settings = summary.details.get("settings").and_then(|text| text.as_str()).unwrap_or(&summary.strategy);
    let [name, label] = names.unwrap_or_else(|| [with_settings; 2].map(str::to_owned));
    let contender = Contender {
        name,
        spp: summary.spp,
        label,
        layers: file.layers().with_context(|| format!("{} holds no render by mistrace", folder.display()))?,
        seconds: summary.seconds,
        curve: summary.details.get(CURVE).and_then(|curve| Vec::deserialize(curve).ok()).unwrap_or_default(),
        techniques: colors("light").zip(colors("bsdf")).map(|(light, bsdf)| Techniques { light, bsdf }),
    };
    Ok((contender, Origin { summary, folder: Some(folder) }))
}

/// A contender's summary and further channels, from which [`read_contender`] gets it back.
pub(super) fn stored_with<'a>(contender: &'a Contender, summary: &Summary) -> (Summary, Extras<'a>) {
    let (mut summary, mut extras) = (summary.clone(), Extras::default());
    summary.details.insert(CURVE.into(), serde_json::json!(contender.curve));
    for (layer, colors) in
        contender.techniques.iter().flat_map(|parts| [("light", &parts.light), ("bsdf", &parts.bsdf)])
    {
        for (axis, color) in ["R", "G", "B"].into_iter().enumerate() {
            extras.channels.push(Channel::new(format!("{layer}.{color}"), move |at| colors[at][axis]));
        }
    }
    (summary, extras)
}

/// The name of a folder that lies directly in `parent`.
fn name_within(parent: &Path, folder: &Path) -> Option<String> {
    let (parent, folder) = (fs::canonicalize(parent).ok()?, fs::canonicalize(folder).ok()?);
    (folder.parent() == Some(&parent)).then(|| folder.file_name()?.to_str().map(str::to_owned))?
}

/// A folder for each contender: its own if it was saved in `parent`, or else a new one that every system can name.
pub(super) fn folder_names(parent: &Path, comparison: &Comparison, origins: &[Origin]) -> Vec<String> {
    let mut names: Vec<Option<String>> =
        origins.iter().map(|origin| name_within(parent, origin.folder.as_ref()?)).collect();
    for (index, (contender, origin)) in comparison.contenders.iter().zip(origins).enumerate() {
        let plain =
            |character: char| if character.is_ascii_alphanumeric() { character.to_ascii_lowercase() } else { '-' };
        let stem: String = contender.name.chars().map(plain).take(80).collect();
        // Another command's output stays, and a redrawn render's pictures do not go beside some other render.
        let taken = |name: &String| {
            names.contains(&Some(name.clone()))
                || Folder::was_claimed(&parent.join(name))
                || origin.folder.is_some() && parent.join(name).join("render.exr").exists()
        };
        let numbered = (2..).map(|number| format!("{stem}_{number}"));
        let free = std::iter::once(stem.clone()).chain(numbered).find(|name| !name.is_empty() && !taken(name));
        names[index] = names[index].take().or(free);
    }
    names.into_iter().flatten().collect()
}

/// Where a contender's `render.exr` lies, as seen from the comparison's folder.
pub(super) fn path_from(parent: &Path, origin: &Origin, name: &str) -> String {
    match &origin.folder {
        Some(folder) if name_within(parent, folder).is_none() => {
            std::path::absolute(folder).as_ref().unwrap_or(folder).to_string_lossy().into_owned()
        }
        _ => name.to_owned(),
    }
}

pub(super) fn write_theory(path: &Path, theory: &Theory) -> Result<()> {
    let Bound { balance, best, slack, single } = &theory.bound;
    let plain = [("mean.Y", &theory.mean), ("bound.best", best), ("bound.slack", slack), ("bound.single", single)];
    let mut channels: Vec<Channel> =
        plain.into_iter().map(|(name, values)| Channel::new(name, |at| values[at])).collect();
    let numbered =
        theory.predictions.iter().enumerate().filter_map(|(index, p)| Some((index.to_string(), p.as_ref()?)));
    for (layer, prediction) in numbered.chain([("bound".into(), balance)]) {
        channels.push(Channel::new(format!("{layer}.predicted"), |at| prediction.predicted[at]));
        channels.push(Channel::new(format!("{layer}.telling"), |at| prediction.telling[at]));
        channels.push(Channel::new(format!("{layer}.measured"), |at| prediction.measured[at].unwrap_or(UNKNOWN)));
    }
    write_exr(path, theory.lattice.size(), None, &Source::default(), channels.iter().collect())
}

fn read_theory(path: &Path, entry: &TheoryEntry, comparison: &Comparison) -> Result<Theory> {
    let (file, lattice) = (ExrFile::read(path)?, Lattice { image: comparison.size(), stride: entry.stride.get() });
    ensure!([file.width, file.height] == lattice.size(), "it belongs to renders of another size");
    let plain = |name: &str| file.channel(name).map(<[f32]>::to_vec);
    let prediction = |layer: &str| {
        let measured =
            file.channel(&format!("{layer}.measured"))?.iter().map(|&v| (v != UNKNOWN).then_some(v)).collect();
        anyhow::Ok(Prediction {
            predicted: plain(&format!("{layer}.predicted"))?,
            telling: plain(&format!("{layer}.telling"))?,
            measured,
        })
    };
    let (best, slack, single) = (plain("bound.best")?, plain("bound.slack")?, plain("bound.single")?);
    Ok(Theory {
        lattice,
        samples: entry.samples,
        mean: plain("mean.Y")?,
        predictions: (0..comparison.contenders.len()).map(|index| prediction(&index.to_string()).ok()).collect(),
        bound: Bound { balance: prediction("bound")?, best, slack, single },
    })
}
