use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

/// The most samples a pixel that may be asked for.
pub const MAX_SAMPLES: u32 = 1 << 26;

/// The clock and the flag are read after this many rays.
const RAYS_BETWEEN_CHECKS: u32 = 4096;

/// When to stop: at the first limit that is reached. Whatever the deadline, every pixel gets one sample.
#[derive(Clone, Copy, Default)]
pub struct Budget<'a> {
    /// The mean number of samples in a pixel, counting those of earlier runs.
    pub samples: Option<u32>,
    pub deadline: Option<Instant>,
    /// Ends the run within milliseconds once it is set.
    pub stop: Option<&'a AtomicBool>,
    /// Is told, from any thread, how many samples have just been added.
    pub progress: Option<&'a (dyn Fn(u64) + Sync)>,
}

impl<'a> Budget<'a> {
    pub fn samples(samples: u32) -> Self {
        Self { samples: Some(samples), ..Self::default() }
    }

    pub fn until(deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..Self::default() }
    }

    /// Whether the deadline has passed or the flag is set.
    pub fn is_over(&self) -> bool {
        self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed))
            || self.deadline.is_some_and(|end| Instant::now() >= end)
    }

    pub(super) fn meter(&self, has_deadline: bool) -> Meter<'a> {
        Meter {
            budget: Self { deadline: self.deadline.filter(|_| has_deadline), ..*self },
            rays: RAYS_BETWEEN_CHECKS,
            samples: 0,
        }
    }
}

/// One thread's account with a budget.
pub(super) struct Meter<'a> {
    budget: Budget<'a>,
    /// Since the last check.
    rays: u32,
    samples: u64,
}

impl Meter<'_> {
    /// Takes a sample, which returns its number of rays, unless the budget is over.
    #[inline]
    pub fn spend(&mut self, sample: impl FnOnce() -> u32) -> bool {
        if self.rays >= RAYS_BETWEEN_CHECKS {
            self.report();
            if self.budget.is_over() {
                return false;
            }
            self.rays = 0;
        }
        self.rays += sample().max(1);
        self.samples += 1;
        true
    }

    fn report(&mut self) {
        if let (Some(progress), 1..) = (self.budget.progress, self.samples) {
            progress(std::mem::take(&mut self.samples));
        }
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        self.report();
    }
}
