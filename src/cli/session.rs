//! One run of a render: it pauses to check the error and to save, until it is done or interrupted.

use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::console::{Console, Progress, time_left};
use super::folder;
use crate::aov::{self, Aov};
use crate::job::{ErrorCheck, Target, next_check};
use crate::output::draw::{number, percent};
use crate::output::{self, Checkpoint, Contents, Folder, Owner, Record, Style, Summary};
use crate::render::{Budget, MAX_SAMPLES, Render};

/// The memory that a render takes for each pixel beside its film, most of it while the outputs are written.
pub const OUTPUT_BYTES: usize = 56;

/// Rendering this much again is no loss.
const BRIEF_SECONDS: f64 = 5.0;

/// After an interrupt the outputs are left out if saving would take longer than this.
const GRACE: Duration = Duration::from_millis(1700);

/// Where and how a render is saved.
pub struct Saving<'a> {
    pub folder: Folder,
    pub style: &'a Style,
    pub every: Option<Duration>,
    /// Whether what the folder holds may be replaced, however long it took.
    pub replaces: bool,
    pub draws_learned: bool,
}

pub struct Session<'a> {
    render: Render<'a>,
    record: Record,
    saving: Saving<'a>,
    console: &'a Console,
    aovs: Vec<Aov>,
    /// What earlier runs took.
    earlier_seconds: f64,
    earlier_work: u64,
    is_resumed: bool,
    checkpoints: Chore,
    outputs: Chore,
}

/// Something that is done at intervals, and may take one two-hundredth of the time.
struct Chore {
    shortest_interval: Duration,
    /// A guess until it has been done once.
    cost: Duration,
    last: Instant,
}

impl Chore {
    /// Intervals also grow with the run's age, up to five minutes, to spare disks.
    fn due(&self, started: Instant, every: Option<Duration>) -> Instant {
        let by_age = ((self.last - started) / 10).clamp(self.shortest_interval, Duration::from_secs(300));
        self.last + every.map_or(by_age.max(200 * self.cost), |every| every.max(self.cost))
    }

    fn note(&mut self, began: Instant) {
        self.last = Instant::now();
        self.cost = self.last - began;
    }
}

impl<'a> Session<'a> {
    pub fn new(render: Render<'a>, record: Record, saving: Saving<'a>, console: &'a Console) -> Self {
        let (pixels, threads) = (render.film.window.area() as f64, rayon::current_num_threads().min(4) as f64);
        let chore = |interval, cost| Chore {
            shortest_interval: Duration::from_secs(interval),
            cost: Duration::from_secs_f64(cost),
            last: console.started,
        };
        let (checkpoints, outputs) = (chore(2, 1e-3 + 1.2e-7 * pixels), chore(10, 0.02 + 5e-7 * pixels / threads));
        let earlier_seconds = record.seconds;
        Self {
            render,
            record,
            saving,
            console,
            aovs: Vec::new(),
            earlier_seconds,
            earlier_work: 0,
            is_resumed: false,
            checkpoints,
            outputs,
        }
    }

    /// Continues from an earlier run, whose samples are taken again if its film was not stored.
    pub fn take_up(&mut self, earlier: &Record) {
        self.console.remark(format_args!("resuming from {}", samples_a_pixel(earlier.spp())));
        self.is_resumed = true;
        if let Some(spp) = earlier.target.spp.filter(|_| self.render.film.sample_count() < earlier.samples) {
            self.render.run(&Budget { stop: Some(self.console.catch_interrupts()), ..Budget::samples(spp) });
        }
        self.earlier_work = earlier.count("work").saturating_sub(self.render.work());
    }

    /// Renders and saves, so that all is over at `end`.
    pub fn run(mut self, end: Option<Instant>) -> Result<()> {
        if self.record.has_aovs {
            let deadline = end.map(|end| Instant::now() + end.saturating_duration_since(Instant::now()) / 10);
            let (samples, stop) = (self.record.target.spp, Some(self.console.catch_interrupts()));
            let budget = Budget { samples, deadline, stop, progress: None };
            self.aovs = aov::render(self.render.tracer().scene, self.render.settings(), &budget);
        }
        self.record.is_finished = self.work(end);
        self.finish()
    }

    /// Returns whether the target was reached.
    fn work(&mut self, end: Option<Instant>) -> bool {
        let (Target { spp, error, .. }, console) = (self.record.target, self.console);
        let (pixels, before) = (self.render.film.window.area() as u64, self.render.film.sample_count());
        let limit = spp.unwrap_or(MAX_SAMPLES);
        let to_do = |samples: u64| samples.min(u64::from(limit) * pixels).saturating_sub(before);
        let progress = console.progress(&self.record.summary.scene, Some(to_do(u64::MAX)), end);
        let mut note = String::new();
        let mut goal = if error.is_some() { next_check((before / pixels) as u32).min(limit) } else { limit };
        loop {
            let deadline = end.map(|end| end.checked_sub(self.time_to_save()).unwrap_or(console.started));
            let is_paused = self.advance(goal, deadline, &progress);
            if console.is_interrupted() {
                return false;
            } else if self.render.film.sample_count() < u64::from(goal) * pixels {
                if !is_paused {
                    return true;
                }
                self.save_on_the_way(&progress, &note);
            } else if let Some(error) = error.filter(|_| goal < limit) {
                let check =
                    ErrorCheck::new(&self.render.film, self.render.settings().strategy.has_independent_samples());
                if check.meets(error) {
                    return true;
                }
                note = format!("error {}", percent(check.error));
                progress.revise(to_do(check.samples_for(error)), note.clone());
                goal = next_check(goal + 1).min(limit);
            } else {
                return true;
            }
        }
    }

    /// Renders up to `spp` or the deadline, or until a save is due, in which case it returns true.
    fn advance(&mut self, spp: u32, deadline: Option<Instant>, progress: &Progress) -> bool {
        let due = self.checkpoints.due(self.console.started, self.saving.every);
        // A save just before the end would only take time from the render.
        let saves = deadline.is_none_or(|deadline| due.max(Instant::now()) + 2 * self.time_to_save() < deadline);
        let pause = self.console.pause_flag();
        // The pause is asked for when samples arrive, since one in the middle of learning would waste a batch of it.
        let add = |samples| {
            progress.add(samples);
            if saves && Instant::now() >= due {
                pause.store(true, Ordering::Relaxed);
            }
        };
        self.render.run(&Budget { samples: Some(spp), deadline, stop: Some(pause), progress: Some(&add) });
        pause.load(Ordering::Relaxed)
    }

    fn time_to_save(&self) -> Duration {
        self.outputs.cost + self.checkpoints.cost / rayon::current_num_threads().min(2) as u32
    }

    fn update_record(&mut self) {
        self.record.summary.details = Summary::begin("", &self.render, &[]).details;
        self.record.summary.details.insert("work".to_owned(), (self.earlier_work + self.render.work()).into());
        self.record.samples = self.render.film.sample_count();
        self.record.seconds = self.earlier_seconds + self.console.started.elapsed().as_secs_f64();
    }

    fn make_way(&mut self, seconds_left: f64) -> Result<()> {
        let seconds = (!self.saving.replaces).then_some(self.record.seconds + seconds_left);
        folder::make_way(&self.saving.folder, Owner::Render, seconds, self.console)?;
        output::remove_learned(&self.saving.folder.path);
        self.saving.replaces = true;
        Ok(())
    }

    fn write_checkpoint(&self, has_film: bool) -> Result<()> {
        let progress = if has_film { self.render.progress() } else { Vec::new() };
        let contents = Contents { film: has_film.then_some(&self.render.film), progress: &progress };
        Checkpoint::write(&self.saving.folder.path, &self.record, contents)
    }

    fn write_outputs(&self) -> Result<Summary> {
        self.record.write_outputs(&self.saving.folder.path, &self.render.film, &self.aovs, self.saving.style)
    }

    /// A failure here, such as a full disk, is no reason to give up the work in memory.
    fn save_on_the_way(&mut self, progress: &Progress, note: &str) {
        let (console, began) = (self.console, Instant::now());
        let refreshes = began >= self.outputs.due(console.started, self.saving.every);
        self.update_record();
        let mut outcome = progress.suspend(|| self.make_way(progress.seconds_left()));
        outcome = outcome.and_then(|()| self.write_checkpoint(true));
        self.checkpoints.note(began);
        if refreshes && outcome.is_ok() && !console.is_interrupted() {
            outcome = self.write_outputs().map(drop);
            self.outputs.note(self.checkpoints.last);
            self.checkpoints.last = self.outputs.last;
            if progress.is_hidden() {
                let spp = samples_a_pixel(self.record.spp());
                let facts = [&spp, note, &time_left(progress.seconds_left())];
                console.remark(facts.into_iter().filter(|fact| !fact.is_empty()).collect::<Vec<_>>().join(", "));
            }
        }
        if let Err(error) = outcome {
            progress.suspend(|| console.warn(&[format!("{error:#}; the render goes on and will try again")]));
        }
    }

    /// Whether the film is so large, and was so quickly made, that whoever needs it had better make it again.
    fn is_cheaper_to_redo(&self) -> bool {
        let Record { target, is_finished, seconds, parts, .. } = &self.record;
        let repeats = *is_finished && !self.is_resumed && target.seconds.or(target.error).is_none();
        let is_dear = self.checkpoints.cost.as_secs_f64() > (seconds / 100.0).max(0.02);
        repeats && is_dear && *seconds < BRIEF_SECONDS && parts[0].shard.is_none()
    }

    fn finish(mut self) -> Result<()> {
        let (console, is_hurried) = (self.console, !self.record.is_finished);
        self.update_record();
        self.make_way(0.0)?;
        let folder = &self.saving.folder.path;
        if is_hurried && self.time_to_save() > GRACE {
            self.write_checkpoint(true)?;
        } else {
            let has_film = !self.is_cheaper_to_redo();
            let (checkpoint, summary) = rayon::join(|| self.write_checkpoint(has_film), || self.write_outputs());
            let summary = summary?;
            checkpoint?;
            if self.saving.draws_learned && !is_hurried {
                output::write_learned(folder, &self.render, self.saving.style)?;
            }
            console.warn(&summary.warnings[self.record.summary.warnings.len()..]);
            report(&summary, folder, console)?;
        }
        if is_hurried {
            console.remark("interrupted and saved; the same command with --resume continues");
        }
        Ok(())
    }
}

fn samples_a_pixel(spp: f64) -> String {
    format!("{} sample{} a pixel", number(spp), if spp == 1.0 { "" } else { "s" })
}

/// Tells the user what has been written.
pub fn report(summary: &Summary, folder: &Path, console: &Console) -> Result<()> {
    let error = match (summary.is_lower_bound(), percent(summary.rel_mse.sqrt())) {
        (true, _) if summary.rel_mse == 0.0 => "unknown".to_owned(),
        (true, error) => format!("at least {error}"),
        (false, error) => format!("{error} (relMSE {})", number(summary.rel_mse)),
    };
    console.remark(format_args!(
        "{} in {:.1} s, error {error}: {}",
        samples_a_pixel(summary.spp),
        summary.seconds,
        folder.join("sheet.png").display()
    ));
    console.summary(summary)
}
