//! `mistrace merge`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};

use super::arguments::check_memory;
use super::console::Console;
use super::folder::{make_way, output_folder};
use super::{session, stored};
use crate::film::{Extras, Film};
use crate::job::{Target, check_independent, missing_shards};
use crate::output::draw::number;
use crate::output::{Checkpoint, Contents, ExrFile, Folder, Owner, Record, Style};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mistrace merge renders/room/shards-4/*
  mistrace merge seed-1 seed-2 -o pooled")]
pub struct Arguments {
    /// The output folders of shards, or of renders that differ only in their seed and sample count
    #[arg(value_name = "DIR", required = true)]
    pub folders: Vec<PathBuf>,

    /// Where the files go [default: renders/NAME]
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,

    /// Fail, instead of warning, if a shard is missing or unfinished
    #[arg(long)]
    pub complete: bool,

    /// Replace the render in the output folder, even a long one that would otherwise be set aside
    #[arg(long)]
    pub overwrite: bool,

    #[command(flatten)]
    pub style: Style,
}

pub fn run(arguments: Arguments, console: &Console) -> Result<ExitCode> {
    arguments.style.load_font()?;
    let inputs = arguments.folders.iter().map(|folder| Ok((folder.as_path(), open(folder)?.record().clone())));
    let mut inputs = inputs.collect::<Result<Vec<_>>>()?;
    // Sums then do not depend on the order of the arguments.
    inputs.sort_by_key(|(_, record)| record.parts[0]);
    check_alike(&inputs)?;
    let gaps = gaps(&inputs);
    ensure!(gaps.is_empty() || !arguments.complete, "{}", gaps.join("; "));
    console.warn(&gaps);
    let first = &inputs[0].1;
    let window = first.recipe.window();
    check_memory([window.width, window.height], session::OUTPUT_BYTES)?;
    let folder = Folder::claim(&output_folder(arguments.output.as_ref(), &first.summary.scene))?;

    // These layers are the same in every render of a recipe.
    let mut with_aovs = inputs.iter().filter(|(_, record)| record.has_aovs);
    let aovs =
        with_aovs.find_map(|(folder, _)| ExrFile::read(&folder.join("render.exr")).and_then(|exr| exr.aovs()).ok());
    let aovs = aovs.filter(|aovs| aovs.len() == window.area()).unwrap_or_default();

    let mut film = Film::new(window, Extras { bias: first.recipe.bias(), ..Extras::default() });
    for (folder, record) in &inputs {
        add(folder, record, &mut film)?;
    }
    let mut record = Record {
        parts: inputs.iter().flat_map(|(_, record)| record.parts.iter().copied()).collect(),
        target: Target::default(),
        is_finished: gaps.is_empty(),
        has_aovs: !aovs.is_empty(),
        samples: film.sample_count(),
        seconds: inputs.iter().map(|(_, record)| record.seconds).sum(),
        command: stored::command(),
        ..first.clone()
    };
    for name in ["pilot_paths", "work"] {
        let total = inputs.iter().map(|(_, record)| record.count(name)).fold(0, u64::saturating_add);
        record.summary.details.insert(name.to_owned(), total.into());
    }
    make_way(&folder, Owner::Render, (!arguments.overwrite).then_some(record.seconds), console)?;
    crate::output::remove_learned(&folder.path);
    // The checkpoint comes last, so that it shows the merge to be complete. It keeps no word of gaps, which a later
    // merge may fill.
    let warnings = record.summary.warnings.clone();
    record.summary.warnings.extend(gaps);
    let summary = record.write_outputs(&folder.path, &film, &aovs, &arguments.style)?;
    console.warn(&summary.warnings[record.summary.warnings.len()..]);
    record.summary.warnings = warnings;
    Checkpoint::write(&folder.path, &record, Contents { film: Some(&film), progress: &[] })?;
    session::report(&summary, &folder.path, console)?;
    Ok(ExitCode::SUCCESS)
}

fn open(folder: &Path) -> Result<Checkpoint> {
    let name = folder.display();
    ensure!(folder.is_dir(), "{name} is not a folder; name the output folders of the renders");
    Checkpoint::open(folder)?.with_context(|| format!("{name} has no checkpoint.bin, which `mistrace render` writes"))
}

/// Refuses renders of different things, and renders from the same random numbers.
fn check_alike(inputs: &[(&Path, Record)]) -> Result<()> {
    let (first_folder, first) = &inputs[0];
    for (folder, record) in inputs {
        let (differences, name) = (record.recipe.differences(&first.recipe), folder.display());
        ensure!(
            differences.is_empty(),
            "cannot merge {name} with {}: {}",
            first_folder.display(),
            differences.join("; ")
        );
    }
    let parts = inputs.iter().flat_map(|(folder, record)| record.parts.iter().map(|&part| (part, folder.display())));
    check_independent(parts).map_err(|message| anyhow!(message))
}

/// What is missing or unfinished.
fn gaps(inputs: &[(&Path, Record)]) -> Vec<String> {
    let parts: Vec<_> = inputs.iter().flat_map(|(_, record)| record.parts.iter().copied()).collect();
    let unfinished = inputs.iter().filter(|(_, record)| !record.is_finished && record.parts.len() == 1);
    let unfinished = unfinished.map(|(folder, record)| {
        format!(
            "{} in {} is unfinished, at {} samples a pixel",
            record.parts[0],
            folder.display(),
            number(record.spp())
        )
    });
    missing_shards(&parts).into_iter().chain(unfinished).collect()
}

fn add(folder: &Path, record: &Record, film: &mut Film) -> Result<()> {
    let (checkpoint, name) = (open(folder)?, folder.display());
    let is_same = (&checkpoint.record().recipe, &checkpoint.record().parts) == (&record.recipe, &record.parts);
    ensure!(is_same, "the render in {name} was replaced during the merge");
    if checkpoint.has_film() {
        return checkpoint.add_to(film);
    }
    let again = stored::render_again(record).with_context(|| {
        format!("{name} was too quick a render for its samples to be stored, and cannot be repeated")
    })?;
    for (tile, other) in film.tiles.iter_mut().zip(&again.tiles) {
        tile.pixels.iter_mut().zip(&other.pixels).for_each(|(pixel, other)| pixel.merge(other));
        tile.add_removed(&other.removed);
    }
    Ok(())
}
