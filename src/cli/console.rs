//! Messages, progress and interruptions. A closed pipe is never an error.

use std::io::Write;
use std::process::ExitCode;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressState, ProgressStyle};
use serde::Serialize;

pub struct Console {
    /// When the program began, which is where time budgets start.
    pub started: Instant,
    pub json: bool,
    pub quiet: bool,
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static PAUSED: AtomicBool = AtomicBool::new(false);

impl Console {
    /// Prints a command's result on standard output.
    pub fn print(&self, text: impl std::fmt::Display) {
        let _ = writeln!(std::io::stdout(), "{text}");
    }

    /// Prints a summary on standard output if `--json` asks for it.
    pub fn summary(&self, summary: &impl Serialize) -> anyhow::Result<()> {
        if self.json {
            self.print(serde_json::to_string_pretty(summary)?);
        }
        Ok(())
    }

    pub fn remark(&self, text: impl std::fmt::Display) {
        if !self.quiet {
            let _ = writeln!(std::io::stderr(), "{text}");
        }
    }

    pub fn warn(&self, warnings: &[String]) {
        for warning in warnings {
            let _ = writeln!(std::io::stderr(), "warning: {warning}");
        }
    }

    pub fn error(&self, error: &anyhow::Error) {
        let text = format!("{error:#}");
        let _ = writeln!(std::io::stderr(), "error: {}", text.strip_prefix("error: ").unwrap_or(&text));
    }

    /// From now on, Ctrl-C and SIGTERM set the returned flag instead of ending the program.
    pub fn catch_interrupts(&self) -> &'static AtomicBool {
        static ONCE: Once = Once::new();
        // Without a handler an interrupt just ends the program, which is no reason not to start.
        let handler = || [&INTERRUPTED, &PAUSED].into_iter().for_each(|flag| flag.store(true, Ordering::SeqCst));
        ONCE.call_once(|| drop(ctrlc::set_handler(handler)));
        &INTERRUPTED
    }

    /// A flag that an interrupt sets, and that the caller may set too. Each call clears what the caller has set.
    pub fn pause_flag(&self) -> &'static AtomicBool {
        let interrupted = self.catch_interrupts();
        PAUSED.store(false, Ordering::SeqCst);
        PAUSED.fetch_or(interrupted.load(Ordering::SeqCst), Ordering::SeqCst);
        &PAUSED
    }

    pub fn is_interrupted(&self) -> bool {
        INTERRUPTED.load(Ordering::Relaxed)
    }

    /// Success, or 130 after an interrupt.
    pub fn exit_code(&self) -> ExitCode {
        if self.is_interrupted() { ExitCode::from(130) } else { ExitCode::SUCCESS }
    }

    /// A bar that is full after `samples` samples in all, or at the deadline. It shows only on a terminal.
    pub fn progress(&self, label: &str, samples: Option<u64>, deadline: Option<Instant>) -> Progress {
        let bar = if self.quiet { ProgressBar::hidden() } else { ProgressBar::new(Progress::STEPS) };
        // The bar's own estimate of the time left goes wrong when the goal is revised.
        let left = |state: &ProgressState, text: &mut dyn std::fmt::Write| {
            let seconds = state.elapsed().as_secs_f64() * (1.0 / f64::from(state.fraction()) - 1.0);
            _ = text.write_str(&time_left(seconds));
        };
        if let Ok(style) = ProgressStyle::with_template("{prefix:.bold} {wide_bar} {percent:>3}%  {left}  {msg}") {
            bar.set_style(style.with_key("left", left));
        }
        bar.set_prefix(label.to_owned());
        let goal = AtomicU64::new(samples.unwrap_or(u64::MAX));
        Progress { bar, started: Instant::now(), goal, deadline, done: AtomicU64::new(0) }
    }
}

/// Such as `3 minutes left`, or nothing if it is not known yet.
pub fn time_left(seconds: f64) -> String {
    let left = Duration::try_from_secs_f64(seconds).ok().filter(|_| seconds < 1e9);
    left.map_or_else(String::new, |left| format!("{} left", HumanDuration(left)))
}

pub struct Progress {
    bar: ProgressBar,
    started: Instant,
    goal: AtomicU64,
    deadline: Option<Instant>,
    done: AtomicU64,
}

impl Progress {
    const STEPS: u64 = 10_000;

    /// For [`crate::render::Budget::progress`].
    pub fn add(&self, samples: u64) {
        let done = self.done.fetch_add(samples, Ordering::Relaxed) + samples;
        if done >> 14 == (done - samples) >> 14 {
            return;
        }
        self.bar.set_position((self.fraction() * Self::STEPS as f64) as u64);
    }

    /// How much of the work is done, from 0 to 1.
    pub fn fraction(&self) -> f64 {
        let by_samples = self.done.load(Ordering::Relaxed) as f64 / self.goal.load(Ordering::Relaxed) as f64;
        let by_time = self.deadline.map_or(0.0, |end| self.started.elapsed().div_duration_f64(end - self.started));
        by_samples.max(by_time).min(1.0)
    }

    /// At the pace so far.
    pub fn seconds_left(&self) -> f64 {
        self.started.elapsed().as_secs_f64() * (1.0 / self.fraction().max(1e-9) - 1.0)
    }

    /// Revises the number of samples at which the bar is full, and shows a note beside it.
    pub fn revise(&self, samples: u64, note: String) {
        self.goal.store(samples, Ordering::Relaxed);
        self.bar.set_message(note);
    }

    /// Whether the bar is not shown, as in a log file.
    pub fn is_hidden(&self) -> bool {
        self.bar.is_hidden()
    }

    /// Prints without garbling the bar.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
