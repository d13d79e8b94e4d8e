//! `mistrace diff`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};

use super::arguments::parse_share;
use super::console::Console;
use super::folder::{make_way, output_folder};
use crate::compare::diff::{Measurement, Verdict, diff};
use crate::description::Texels;
use crate::import;
use crate::output::draw::percent;
use crate::output::{DiffReport, ExrFile, Folder, Owner, Source, Style};

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 agree, 1 differ, 2 trouble, 3 cannot tell.

Examples:
  mistrace diff renders/cornell-box/render.exr my-renderer.pfm
  mistrace diff renders/power renders/auto --tolerance 0.2%")]
pub struct Arguments {
    /// An EXR, PFM or HDR image, or the folder of a render
    a: PathBuf,

    /// The image to hold against it
    b: PathBuf,

    /// Where the z-score map and the sheet go [default: renders/diff]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// "Agree" needs the brightness to be shown equal within this, and within five times this in each of 4x4 tiles
    #[arg(long, value_name = "PERCENT", default_value = "1%", value_parser = parse_share)]
    tolerance: f64,

    /// Brighten the pictures on the sheet by this many stops
    #[arg(long, value_name = "STOPS", default_value_t = 0.0, allow_negative_numbers = true)]
    #[arg(value_parser = Style::parse_exposure)]
    exposure: f32,
}

/// Exits as cmp(1) does, so trouble is reported here.
pub fn run(arguments: Arguments, console: &Console) -> ExitCode {
    match judge(&arguments, console) {
        Ok(Verdict::Agree) => ExitCode::SUCCESS,
        Ok(Verdict::Differ) => ExitCode::from(1),
        Ok(Verdict::CannotTell) => ExitCode::from(3),
        Err(error) => {
            console.error(&error);
            ExitCode::from(2)
        }
    }
}

fn judge(arguments: &Arguments, console: &Console) -> Result<Verdict> {
    let (a, b) = rayon::join(|| read(&arguments.a), || read(&arguments.b));
    let ((a, source_a), (b, source_b)) = (a?, b?);
    let difference = diff(&a, &b, arguments.tolerance)?;

    let mut assumptions = Vec::new();
    for (name, image) in [("A", &a), ("B", &b)].into_iter().filter(|(_, image)| image.variance[0].is_none()) {
        assumptions.push(format!(
            "{name} has no variance layer, so the noise is estimated from the differences. This assumes linear RGB, \
             the same view and pixel filter, noise that is independent beyond a pixel or two (so no denoiser), and \
             values rounded by at most {}.",
            percent(image.rounding.into())
        ));
    }
    if let Some((first, second)) = source_a.zip(source_b).filter(|(a, b)| a.seed == b.seed) {
        let likeness = if first == second { "the same" } else { "related" };
        assumptions.push(format!(
            "Both have seed {}, so their noise is {likeness} and the intervals are too wide. Another --seed for one \
             gives an independent check.",
            first.seed
        ));
    }
    let names = [&arguments.a, &arguments.b].map(|path| path.display().to_string());
    let report = DiffReport { names, images: [&a, &b], difference, tolerance: arguments.tolerance, assumptions };
    if !console.json {
        console.print(format_args!("{}\n{}", report.verdict(), report.findings().join("\n")));
        report.assumptions.iter().for_each(|assumption| console.print(assumption));
    }
    // Checks that run side by side take turns in the default folder, as only their verdicts are wanted.
    let claim = if arguments.output.is_some() { Folder::claim } else { Folder::await_turn };
    let folder = claim(&output_folder(arguments.output.as_ref(), "diff"))?;
    make_way(&folder, Owner::Diff, None, console)?;
    report.write(&folder.path, &Style { exposure: arguments.exposure, ..Style::default() })?;
    console.remark(format_args!("z-score map: {}", folder.path.join("z.png").display()));
    console.summary(&report.summary())?;
    Ok(report.difference.verdict)
}

/// Reads a render's folder or any image of linear floats, with its variances and source if it has them.
pub fn read(path: &Path) -> Result<(Measurement, Option<Source>)> {
    let path = if path.is_dir() { &path.join("render.exr") } else { path };
    let is_exr = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("exr"));
    if let Some(file) = is_exr.then(|| ExrFile::read(path)).transpose()?
        && let Some(image) = file.measurement()
    {
        let is_sound = |at: usize| {
            image.color[at].is_finite() && image.variance.iter().flatten().all(|v| v[at].is_finite() && v[at] >= 0.0)
        };
        if let Some(at) = (0..image.color.len()).find(|&at| !is_sound(at)) {
            let (x, y) = (at % file.width as usize, at / file.width as usize);
            bail!("{}: the pixel at {x},{y} is not finite or has a negative variance", path.display());
        }
        return Ok((image, file.source));
    }
    let image = import::read_image(path)?;
    let Texels::Floats(texels) = &image.texels else {
        bail!("{} is clipped and rounded for display; give the linear image, as EXR, PFM or HDR", path.display());
    };
    let colors = texels.iter().map(|texel| glam::Vec3::from_slice(texel)).collect();
    Ok((Measurement::of_colors([image.width, image.height], colors), None))
}
