//! `mistrace render`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;

use super::arguments::{SamplingArguments, SceneArguments, output_folder};
use super::console::Console;
use crate::output::draw::number;
use crate::output::{self, Style, Summary};
use crate::path::Strategy;
use crate::render::{Budget, Render};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mistrace render veach-mis
  mistrace render room.xml --time 30s --size 1920x1080
  mistrace render cornell-box --strategy power:exponent=3 --spp 256")]
pub struct Arguments {
    /// Where the files go [default: renders/NAME]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// uniform, cosine, bsdf, light, balance, power, cutoff, maximum, one-sample, optimal, ris or auto, with any
    /// settings as in power:exponent=3:lights=2
    #[arg(long, value_name = "NAME", default_value_t)]
    strategy: Strategy,

    #[command(flatten)]
    scene: SceneArguments,

    #[command(flatten)]
    sampling: SamplingArguments,

    #[command(flatten)]
    style: Style,
}

pub fn run(arguments: Arguments, console: &Console) -> Result<ExitCode> {
    arguments.style.load_font()?;
    let (description, scene) = arguments.scene.load(console)?;
    let folder = output_folder(arguments.output.as_ref(), &description.name);
    output::check_writable(&folder)?;

    let mut render = Render::new(&scene, arguments.sampling.settings(&scene, arguments.strategy));
    let pixels = render.film.window.area();
    let samples = arguments.sampling.samples(&description);
    let deadline = arguments.sampling.time.map(|time| console.started + time.saturating_sub(time_to_write(pixels)));
    let progress = console.progress(&description.name, samples.map(|spp| u64::from(spp) * pixels as u64), deadline);
    let stop = Some(console.catch_interrupts());
    render.run(&Budget { samples, deadline, stop, progress: Some(&|samples| progress.add(samples)) });
    drop(progress);

    let layers = render.layers();
    let seconds = console.started.elapsed().as_secs_f64();
    let summary = Summary::of(&description.name, &render, &layers, seconds, &description.warnings);
    console.warn(&summary.warnings[description.warnings.len()..]);
    output::write_render(&folder, &layers, &summary, &arguments.style)?;
    console.remark(format_args!(
        "{} samples a pixel in {seconds:.1} s, relMSE {}: {}",
        number(summary.spp),
        number(summary.rel_mse),
        folder.join("sheet.png").display()
    ));
    console.summary(&summary)?;
    Ok(console.exit_code())
}

/// About how long developing and writing a render takes.
fn time_to_write(pixels: usize) -> Duration {
    Duration::from_secs_f64(0.02 + 5e-7 * pixels as f64 / rayon::current_num_threads().min(4) as f64)
}
