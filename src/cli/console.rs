//! Messages, progress and interruptions. A closed pipe is never an error.

use std::io::Write;
use std::process::ExitCode;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

pub struct Console {
    /// When the program began, which is where time budgets start.
    pub started: Instant,
    pub json: bool,
    pub quiet: bool,
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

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
        ONCE.call_once(|| drop(ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed))));
        &INTERRUPTED
    }

    /// Success, or 130 after an interrupt.
    pub fn exit_code(&self) -> ExitCode {
        if INTERRUPTED.load(Ordering::Relaxed) { ExitCode::from(130) } else { ExitCode::SUCCESS }
    }

    /// A bar that is full after `samples` samples in all, or at the deadline. It shows only on a terminal.
    pub fn progress(&self, label: &str, samples: Option<u64>, deadline: Option<Instant>) -> Progress {
        let bar = if self.quiet { ProgressBar::hidden() } else { ProgressBar::new(Progress::STEPS) };
        if let Ok(style) = ProgressStyle::with_template("{prefix:.bold} {wide_bar} {percent:>3}%  {eta} left  {msg}") {
            bar.set_style(style);
        }
        bar.set_prefix(label.to_owned());
        Progress { bar, started: Instant::now(), samples, deadline, done: AtomicU64::new(0) }
    }
}

pub struct Progress {
    bar: ProgressBar,
    started: Instant,
    samples: Option<u64>,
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
        let by_samples = self.samples.map_or(0.0, |all| done as f64 / all as f64);
        let by_time = self.deadline.map_or(0.0, |end| self.started.elapsed().div_duration_f64(end - self.started));
        self.bar.set_position((by_samples.max(by_time).min(1.0) * Self::STEPS as f64) as u64);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
