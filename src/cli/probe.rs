//! `mistrace probe`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;

use super::arguments::{SceneArguments, check_memory, parse_duration, parse_list, parse_sampler};
use super::console::Console;
use super::folder::{make_way, output_folder};
use crate::output::{Folder, Owner, Style, probe as report};
use crate::path::{Estimator, Strategy};
use crate::probe::{MAX_SAMPLES, Options, Probe, picture_size};
use crate::render::Settings;
use crate::sampling::Sampler;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mistrace probe cornell-box
  mistrace probe veach-mis --pixel 533,179 --strategy light
  mistrace probe room.xml --pixel 400,300 --exceeds 1000")]
pub struct Arguments {
    /// The pixel, counted from 0,0 at the top left [default: the noisiest]
    #[arg(long, value_name = "X,Y", value_parser = parse_pixel, allow_hyphen_values = true)]
    pixel: Option<[u32; 2]>,

    /// Estimate the chance that one sample's luminance is above this, however rare that is
    #[arg(long, value_name = "T", value_parser = parse_threshold, allow_negative_numbers = true)]
    exceeds: Option<f64>,

    /// Any strategy of `render`; auto learns from a quick render first, and then stays as it is
    #[arg(long, value_name = "NAME", default_value = "power")]
    strategy: Strategy,

    /// Where the files go [default: renders/NAME/probe]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// The samples in the pixel [default: a few seconds' worth, up to 1048576]
    #[arg(long, value_name = "N", help_heading = "Sampling")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_SAMPLES)))]
    spp: Option<u32>,

    /// Fit the work to about this long, such as 3s or 1m
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = "Sampling")]
    time: Option<Duration>,

    /// Where the random numbers come from [default: independent]
    #[arg(long, value_name = "independent|sobol", value_parser = parse_sampler, help_heading = "Sampling")]
    sampler: Option<Sampler>,

    /// The pixel gets the samples that a render with this seed gives it
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Sampling")]
    seed: u64,

    #[command(flatten)]
    scene: SceneArguments,

    #[command(flatten)]
    style: Style,
}

pub fn run(arguments: Arguments, console: &Console) -> Result<ExitCode> {
    let Arguments { pixel, exceeds, mut strategy, spp, time, sampler, seed, ref style, .. } = arguments;
    style.load_font()?;
    let (description, scene) = arguments.scene.load(console)?;
    let usual = if strategy.estimator == Estimator::Auto { Sampler::Independent } else { strategy.sampler };
    strategy.sampler = sampler.unwrap_or(usual);
    let settings = Settings { strategy, seed, ..Settings::of(&scene) };
    check_memory(picture_size(&settings), 80)?;
    let folder = arguments.output.unwrap_or_else(|| output_folder(None, &description.name).join("probe"));
    let folder = Folder::claim(&folder)?;

    let time = time.map(|time| time.saturating_sub(console.started.elapsed()));
    let options = Options { pixel, samples: spp, threshold: exceeds, time };
    console.remark(format_args!("probing {}...", description.name));
    let probe = Probe::run(&scene, settings, &options)?;

    let warnings = report::warnings(&probe);
    console.warn(&warnings);
    let seconds = console.started.elapsed().as_secs_f64();
    let summary = report::summary(&description.name, &probe, seconds, &[description.warnings, warnings].concat());
    make_way(&folder, Owner::Probe, None, console)?;
    report::write_probe(&folder.path, &description.name, &probe, &summary, style)?;
    if !console.json {
        console.print(report::findings(&probe));
    }
    console.remark(folder.path.join("report.html").display());
    console.summary(&summary)?;
    Ok(ExitCode::SUCCESS)
}

fn parse_pixel(text: &str) -> Result<[u32; 2], String> {
    Ok(parse_list(text, &[',']).ok_or("write a pixel as two whole numbers from 0 up, as in 320,240")?)
}

fn parse_threshold(text: &str) -> Result<f64, String> {
    let threshold = text.trim().parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0);
    Ok(threshold.ok_or("write a luminance from 0 up, as in 100 or 1e4")?)
}
