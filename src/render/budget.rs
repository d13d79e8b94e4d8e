use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

/// The most samples a pixel that may be asked for.
pub const MAX_SAMPLES: u32 = 1 << 26;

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

impl Budget<'_> {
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
}
