//! `mistrace compare`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use glam::Vec3;

use super::arguments::{SamplingArguments, SceneArguments, check_memory, check_window, parse_window};
use super::console::Console;
use super::folder::{make_way, output_folder};
use crate::compare::{Basis, Comparison, Race, affordable_samples, spend, study};
use crate::description::Film;
use crate::film::Window;
use crate::output::{self, Folder, Layout, Origin, Owner, Saved, Style, Summary, Table};
use crate::path::Strategy;
use crate::render::{Budget, Render, Settings};

/// With no budget given, loading and all renders together take about this long at most.
const DEFAULT_TIME: Duration = Duration::from_secs(19);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mistrace compare veach-mis
  mistrace compare room.xml --strategies power,ris,auto --time 10s
  mistrace compare cornell-box --strategies power,power:sampler=sobol,power:lights=4 --spp 64
  mistrace compare --from renders/veach-mis --labels BSDF,Licht,Balance,Potenz --inset 300,200,48")]
#[command(mut_arg("scene", |scene| scene.required(false).required_unless_present("from")))]
#[command(mut_arg("spp", |spp| spp.help("Equal samples: this many a pixel [default: what fits in 20 s, on a smaller picture if need be]")))]
#[command(mut_arg("time", |time| time.help("Equal time: this long for each strategy, such as 500ms, 10s or 5m")))]
pub struct Arguments {
    /// Where the files go [default: renders/NAME, or the comparison that is redrawn]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// Replace the comparison in the output folder, even a long one that would otherwise be set aside
    #[arg(long)]
    overwrite: bool,

    /// Any of uniform, cosine, bsdf, light, balance, power, cutoff, maximum, one-sample, optimal, ris and auto, each
    /// with any settings as in power:exponent=3:lights=2:sampler=sobol
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', default_value = "bsdf,light,balance,power")]
    #[arg(value_parser = parse_strategy)]
    strategies: Vec<(String, Strategy)>,

    /// Render nothing, and draw the figures from a saved comparison or from the folders of renders
    #[arg(long, value_name = "DIR", num_args = 1..)]
    #[arg(conflicts_with_all = ["SceneArguments", "SamplingArguments", "strategies", "theory_stride"])]
    from: Vec<PathBuf>,

    /// A converged EXR, PFM or HDR image, to show true error beside predicted error
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,

    /// Predict the variance of every Nth pixel each way, or with 0 of none [default: what adds 10% to the time]
    #[arg(long, value_name = "N")]
    theory_stride: Option<u32>,

    /// The figure's title [default: the scene's name]
    #[arg(long, value_name = "TEXT", help_heading = "Figure")]
    title: Option<String>,

    /// A heading for each column [default: the strategies]
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', help_heading = "Figure")]
    labels: Vec<String>,

    /// Enlarge these pixels, counted from the top left; repeat it for more [default: where the strategies differ most]
    #[arg(long, value_name = "X,Y,SIDE|X,Y,WxH", value_parser = parse_window, help_heading = "Figure")]
    inset: Vec<Window>,

    /// Leave out the row of enlarged details
    #[arg(long, conflicts_with = "inset", help_heading = "Figure")]
    no_insets: bool,

    #[command(flatten)]
    scene: Option<SceneArguments>,

    #[command(flatten)]
    sampling: SamplingArguments,

    #[command(flatten)]
    style: Style,
}

fn parse_strategy(text: &str) -> Result<(String, Strategy), String> {
    Ok((text.trim().to_lowercase(), text.parse()?))
}

pub fn run(arguments: Arguments, console: &Console) -> Result<ExitCode> {
    let font = arguments.style.load_font()?;
    let (mut comparison, origins, folder) = match &arguments.scene {
        Some(scene) => arguments.render(scene, console)?,
        None => arguments.read_saved()?,
    };
    for (contender, label) in comparison.contenders.iter_mut().zip(&arguments.labels) {
        contender.label = label.trim().to_owned();
    }
    for (contender, origin) in comparison.contenders.iter_mut().zip(&origins) {
        if origin.summary.bias().is_some() && !contender.label.contains("biased") {
            contender.label += " (biased)";
        }
    }
    let title = arguments.title.as_ref().unwrap_or(&comparison.scene);
    let texts = comparison.contenders.iter().map(|contender| &contender.label).chain([title]);
    console.warn(&texts.filter_map(|text| Some(format!("`{text}`: {}", font.trouble_with(text)?))).collect::<Vec<_>>());

    // A comparison whose renders are being redrawn stays where it is.
    let is_redrawn =
        origins.iter().flat_map(|origin| &origin.folder).any(|source| is_same(&source.join(".."), &folder.path));
    let rendered = origins.iter().filter(|origin| origin.folder.is_none()).map(|origin| origin.summary.seconds);
    make_way(&folder, Owner::Compare, (!arguments.overwrite && !is_redrawn).then(|| rendered.sum()), console)?;
    let folder = &folder.path;
    let insets = (arguments.no_insets || !arguments.inset.is_empty()).then(|| arguments.inset.clone());
    let layout = Layout { title: arguments.title.clone(), insets };
    let (summary, table) = output::write_comparison(folder, &comparison, &origins, &layout, &arguments.style)?;
    if !console.json {
        console.print(aligned(&table));
    }
    console.remark(format_args!("{} and {}", folder.join("sheet.png").display(), folder.join("report.html").display()));
    console.summary(&summary)?;
    Ok(console.exit_code())
}

impl Arguments {
    fn render(&self, source: &SceneArguments, console: &Console) -> Result<(Comparison, Vec<Origin>, Folder)> {
        let (description, scene) = source.load(console)?;
        let reference = self.check([scene.film.width, scene.film.height], self.strategies.len())?;
        let folder = Folder::claim(&output_folder(self.output.as_ref(), &description.name))?;

        let settings = |(text, strategy): &(String, Strategy)| {
            let shared = self.sampling.settings(&scene, *strategy);
            let sampler = if text.contains("sampler") { strategy.sampler } else { shared.strategy.sampler };
            Settings { strategy: Strategy { sampler, ..shared.strategy }, keeps_shares: true, ..shared }
        };
        let mut settings: Vec<Settings> = self.strategies.iter().map(settings).collect();
        let (mut size, mut samples, time) =
            ([scene.film.width, scene.film.height], self.sampling.spp, self.sampling.time);
        if samples.is_none() && time.is_none() {
            let left = DEFAULT_TIME.saturating_sub(console.started.elapsed()).max(DEFAULT_TIME / 4);
            let may_shrink = source.size.is_none() && reference.is_none() && self.inset.is_empty();
            let (chosen @ [width, height], spp) = spend(affordable_samples(&scene, &settings, left), size, may_shrink);
            console.remark(format_args!("--size {width}x{height} --spp {spp} fits in the default time"));
            settings.iter_mut().for_each(|settings| settings.film = Film { width, height, ..settings.film });
            (size, samples) = (chosen, Some(spp));
        }
        check_memory(size, 72 + 100 * settings.len())?;

        let budget = Budget { samples, stop: Some(console.catch_interrupts()), ..Budget::default() };
        let (mut race, mut origins) = (Race::new(size, time, reference.as_deref()), Vec::new());
        for ((name, _), settings) in self.strategies.iter().zip(&settings) {
            if budget.is_over() && !origins.is_empty() {
                break;
            }
            let mut render = Render::new(&scene, settings.clone());
            let all_samples = samples.map(|spp| u64::from(spp) * render.film.window.area() as u64);
            let label = format!("{name} ({} of {})", origins.len() + 1, self.strategies.len());
            let progress = console.progress(&label, all_samples, time.map(|time| Instant::now() + time));
            let done =
                race.run(name, &mut render, &Budget { progress: Some(&|samples| progress.add(samples)), ..budget });
            drop(progress);
            let summary = Summary::of(&description.name, &render, &done.layers, done.seconds, &description.warnings);
            let own = summary.warnings.iter().skip(description.warnings.len());
            console.warn(&own.map(|warning| format!("{name}: {warning}")).collect::<Vec<_>>());
            origins.push(Origin { summary, folder: None });
        }
        let contenders = race.finish();
        let wants_theory = self.theory_stride != Some(0) && !budget.is_over();
        let theory = wants_theory.then(|| study(&scene, &settings, &contenders, self.theory_stride)).flatten();
        let basis = Basis::of(&contenders, if time.is_some() { Basis::EqualTime } else { Basis::EqualSamples });
        Ok((Comparison { scene: description.name.clone(), basis, contenders, theory, reference }, origins, folder))
    }

    fn read_saved(&self) -> Result<(Comparison, Vec<Origin>, Folder)> {
        let Saved { mut comparison, origins } = Saved::read(&self.from)?;
        comparison.reference = self.check(comparison.size(), origins.len())?;
        let folder = match (&self.output, &self.from[..]) {
            (None, [only]) if Saved::is_comparison(only) => only.clone(),
            (chosen, _) => output_folder(chosen.as_ref(), "comparison"),
        };
        let replaces_source = origins.iter().flat_map(|origin| &origin.folder).any(|source| is_same(source, &folder));
        ensure!(!replaces_source, "{} holds one of the renders; choose another folder with -o", folder.display());
        Ok((comparison, origins, Folder::claim(&folder)?))
    }

    /// Checks what depends on the renders' size and number before any work is done, and reads the reference.
    fn check(&self, [width, height]: [u32; 2], count: usize) -> Result<Option<Vec<Vec3>>> {
        let labels = self.labels.len();
        ensure!(labels == 0 || labels == count, "--labels has {labels} for {count} strategies");
        self.inset.iter().try_for_each(|&inset| check_window("--inset", inset, [width, height]))?;
        let Some(path) = &self.reference else { return Ok(None) };
        let (reference, _) = super::diff::read(path)?;
        let [found_width, found_height] = reference.size;
        let is_sized = reference.size == [width, height];
        ensure!(is_sized, "{} is {found_width}x{found_height}, but the renders are {width}x{height}", path.display());
        Ok(Some(reference.color))
    }
}

fn is_same(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// A table in columns of plain text.
fn aligned(table: &Table) -> String {
    let rows = || std::iter::once(&table.header).chain(&table.rows);
    let width = |column: usize| rows().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &Vec<String>| -> String {
        row.iter().enumerate().map(|(column, cell)| format!("{cell:<0$}  ", width(column))).collect()
    };
    rows().map(|row| line(row).trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}
