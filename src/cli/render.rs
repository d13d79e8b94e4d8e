//! `mistrace render`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::arguments::{
    SamplingArguments, SceneArguments, check_memory, check_window, parse_duration, parse_share, parse_window,
};
use super::console::Console;
use super::folder::output_folder;
use super::session::{OUTPUT_BYTES, Saving, Session};
use super::{slurm, stored};
use crate::description::Description;
use crate::film::Window;
use crate::job::{Part, Recipe, Shard, Target};
use crate::output::{Folder, Record, Style, Summary};
use crate::path::Strategy;
use crate::render::Render;
use crate::scene::Scene;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mistrace render veach-mis
  mistrace render room.xml --time 30s --size 1920x1080
  mistrace render cornell-box --strategy power:exponent=3 --spp 256
  mistrace render room.xml --error 1% --resume
  mistrace render room.xml --spp 65536 --slurm 16 --wait -- --partition=cpu --cpus-per-task=32")]
pub struct Arguments {
    /// Where the files go [default: renders/NAME]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// uniform, cosine, bsdf, light, balance, power, cutoff, maximum, one-sample, optimal, ris or auto, with any
    /// settings as in power:exponent=3:lights=2
    #[arg(long, value_name = "NAME", default_value_t)]
    strategy: Strategy,

    /// Render only this rectangle of the picture: its top left pixel and its size
    #[arg(long, value_name = "X,Y,WxH", value_parser = parse_window)]
    crop: Option<Window>,

    /// Add albedo, normal and depth layers to render.exr, for denoisers and compositing
    #[arg(long)]
    aovs: bool,

    /// Also draw what auto has learned, in learned.png
    #[arg(long)]
    learned: bool,

    #[command(flatten)]
    scene: SceneArguments,

    #[command(flatten)]
    sampling: SamplingArguments,

    /// Render until the estimated relative RMS error is this low, such as 2%
    #[arg(long, value_name = "PERCENT", value_parser = parse_share, help_heading = "Sampling")]
    error: Option<f64>,

    /// Continue the render in the output folder, or start it if there is none
    #[arg(long, help_heading = "Long renders")]
    resume: bool,

    /// Replace the render in the output folder, even a long one that would otherwise be set aside
    #[arg(long, conflicts_with = "resume", help_heading = "Long renders")]
    pub overwrite: bool,

    /// How often to save the checkpoint and the outputs [default: as often as 1% of the time allows]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = "Long renders")]
    save_every: Option<Duration>,

    /// Render one share of the samples, for `mistrace merge`; I counts from 0
    #[arg(long, value_name = "I/N", conflicts_with = "slurm", help_heading = "Long renders")]
    shard: Option<Shard>,

    #[command(flatten)]
    pub slurm: slurm::Arguments,

    #[command(flatten)]
    pub style: Style,
}

/// The render that the arguments ask for.
pub struct Request<'a> {
    pub arguments: &'a Arguments,
    description: Description,
    pub recipe: Recipe,
    /// Of the whole render, before it is shared out.
    pub target: Target,
    pub folder: PathBuf,
}

pub fn run(arguments: Arguments, console: &Console) -> Result<ExitCode> {
    arguments.style.load_font()?;
    let request = Request::new(&arguments)?;
    console.warn(&request.description.warnings);
    if let Some(count) = arguments.slurm.slurm {
        return slurm::run(request, count, console);
    }
    let folder = match arguments.shard {
        Some(shard) if arguments.output.is_none() => request.folder_of(shard),
        _ => request.folder.clone(),
    };
    request.render(Folder::claim(&folder)?, arguments.shard, arguments.resume, console)
}

impl<'a> Request<'a> {
    fn new(arguments: &'a Arguments) -> Result<Self> {
        let Arguments { scene, sampling, strategy, crop, error, .. } = arguments;
        let description = scene.describe()?;
        let recipe = stored::recipe(scene, &description, sampling.strategy(*strategy), *crop);
        check_window("--crop", recipe.window(), recipe.size)?;
        let spp = if error.is_some() { sampling.spp } else { sampling.samples(&description) };
        let target = Target { spp, seconds: sampling.time.map(|time| time.as_secs_f64()), error: *error };
        let folder = output_folder(arguments.output.as_ref(), &description.name);
        Ok(Self { arguments, description, recipe, target, folder })
    }

    /// The folder that holds those of `count` shards.
    pub fn shards_folder(&self, count: u32) -> PathBuf {
        self.folder.join(format!("shards-{count}"))
    }

    pub fn folder_of(&self, shard: Shard) -> PathBuf {
        self.shards_folder(shard.count).join(shard.index.to_string())
    }

    pub fn part(&self, shard: Option<Shard>) -> Part {
        Part { seed: self.arguments.sampling.seed, shard }
    }

    pub fn target_of(&self, shard: Option<Shard>) -> Result<Target> {
        shard.map_or(Ok(self.target), |shard| shard.share(self.target).map_err(|message| anyhow!(message)))
    }

    /// Renders the whole, or one shard of it, in this process.
    pub fn render(self, folder: Folder, shard: Option<Shard>, resumes: bool, console: &Console) -> Result<ExitCode> {
        let (arguments, part) = (self.arguments, self.part(shard));
        let checkpoint = if resumes { stored::open_to_resume(&folder.path, &self.recipe, part)? } else { None };
        let earlier = checkpoint.as_ref().map(|checkpoint| checkpoint.record().clone());
        // Slurm's tasks must aim at the target that their submission will look for.
        let names_target = arguments.sampling.spp.or(arguments.slurm.slurm).is_some()
            || self.target.seconds.or(self.target.error).is_some();
        let target = match &earlier {
            Some(earlier) if !names_target => earlier.target,
            _ => self.target_of(shard)?,
        };
        let scene = Scene::new(&self.description)?;
        check_memory([self.recipe.window().width, self.recipe.window().height], OUTPUT_BYTES)?;
        let settings = stored::settings(&scene, &self.recipe, part)?;
        let mut record = Record {
            parts: vec![part],
            target,
            has_aovs: arguments.aovs || earlier.as_ref().is_some_and(|earlier| earlier.has_aovs),
            command: stored::command(),
            scene_path: stored::lasting_path(&arguments.scene.scene),
            environment_path: arguments.scene.environment.as_deref().map(stored::lasting_path),
            recipe: self.recipe,
            ..Record::default()
        };
        let render = match checkpoint {
            Some(checkpoint) if checkpoint.has_film() => {
                record.seconds = checkpoint.record().seconds;
                let (film, progress) = checkpoint.load()?;
                Render::resume(&scene, settings, film, &progress)
            }
            _ => Render::new(&scene, settings),
        };
        record.summary = Summary::begin(&self.description.name, &render, &self.description.warnings);
        console.warn(&record.summary.warnings[self.description.warnings.len()..]);
        drop(self.description);

        // A shard that is requeued, or a render that keeps its target, has only the rest of its time.
        let spent = if shard.is_some() || !names_target { record.seconds } else { 0.0 };
        let end = target.seconds.map(|time| console.started + Duration::from_secs_f64((time - spent).clamp(0.0, 1e9)));
        let replaces = earlier.is_some() || arguments.overwrite;
        let saving = Saving {
            folder,
            style: &arguments.style,
            every: arguments.save_every,
            replaces,
            draws_learned: arguments.learned,
        };
        let mut session = Session::new(render, record, saving, console);
        match earlier {
            Some(earlier) => session.take_up(&earlier),
            None if resumes => console.remark("there is nothing to resume, so the render starts from the beginning"),
            None => {}
        }
        session.run(end)?;
        Ok(console.exit_code())
    }
}
