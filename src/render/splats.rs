//! Traces one pass's light paths, whose light the pass's camera samples then carry into the film.

use std::ops::Range;

use glam::Vec3;
use rayon::prelude::*;

use super::{Budget, Settings};
use crate::film::Window;
use crate::learn::{Emission, Learned};
use crate::math::{Rgb, hash};
use crate::path::{Splat, Tracer};
use crate::sampling::Numbers;

/// The paths that one thread takes at a time, and the jobs between two additions to the sums.
const PATHS_PER_JOB: u64 = 512;
const JOBS_PER_BATCH: u64 = 256;

/// A splat that adds less than this share of the pixel to a sample gets its shadow ray only by roulette.
const SLIGHT: f32 = 0.05;

pub struct Splats {
    window: Window,
    seed: u64,
    /// The paths still to trace. Their number in all is even.
    remaining: Range<u64>,
    /// For each pixel, the mean of the even and of the odd paths, which are independent.
    means: Vec<[Vec3; 2]>,
}

impl Splats {
    /// For the pass that brings the mean samples in a pixel from `samples.start` to `samples.end`.
    pub fn new(settings: &Settings, emission: &Emission, samples: Range<u32>) -> Self {
        let window = settings.window();
        let paths = f64::from(emission.share) * window.area() as f64 * samples.len() as f64;
        let seed = hash(settings.seed, u64::MAX - u64::from(samples.end));
        let remaining = 0..(paths.ceil() as u64).next_multiple_of(2);
        Self { window, seed, remaining, means: vec![[Vec3::ZERO; 2]; window.area()] }
    }

    /// Traces paths until all are done or the budget is over. Returns their work.
    pub fn trace(&mut self, tracer: &Tracer, budget: &Budget) -> u64 {
        let mut work = 0;
        while !self.is_complete() {
            let Range { start, end } = self.remaining;
            let end = end.min(start + JOBS_PER_BATCH * PATHS_PER_JOB);
            let job = |job: u64| {
                let first = start + job * PATHS_PER_JOB;
                (!budget.is_over()).then(|| self.job(tracer, first..end.min(first + PATHS_PER_JOB)))
            };
            let jobs = (0..(end - start).div_ceil(PATHS_PER_JOB)).into_par_iter().map(job);
            let Some(jobs) = jobs.collect::<Option<Vec<_>>>() else { break };
            // In the order of the paths, so that the sums do not depend on the threads.
            for (splats, spent) in jobs {
                splats.into_iter().for_each(|(slot, value)| self.means.as_flattened_mut()[slot as usize] += value);
                work += spent;
            }
            self.remaining.start = end;
        }
        work
    }

    pub fn is_complete(&self) -> bool {
        self.remaining.is_empty()
    }

    fn job(&self, tracer: &Tracer, paths: Range<u64>) -> (Vec<(u32, Vec3)>, u64) {
        let mut splats = Vec::new();
        let Some(Learned { emission, picture, .. }) = tracer.learned else { return (splats, 0) };
        let weighted = |splat: &Splat| splat.value * emission.weight(splat.odds);
        let slight = SLIGHT * emission.share * self.window.area() as f32;
        let chance = |splat: &Splat| (weighted(splat) * picture.scale(splat.pixel)).length() / slight;
        let numbers = |path: u64| Numbers::new(tracer.strategy.sampler, hash(self.seed, path >> 32), path as u32);
        let work = tracer.trace_from_lights(&paths.clone().map(numbers).collect::<Vec<_>>(), chance, |place, splat| {
            let (value, half) =
                (weighted(&splat) / (self.remaining.end / 2) as f32, (paths.start as usize + place) % 2);
            splats.push(((2 * self.window.index(splat.pixel) + half) as u32, value.into()));
        });
        (splats, work)
    }

    /// What the `index`th sample of a pixel carries, if the pixel takes `count` samples in this pass. Even and odd
    /// samples stay independent, as the estimate of the variance needs.
    #[inline]
    pub fn carried(&self, pixel: [u32; 2], index: u32, count: usize) -> Rgb {
        let halves = self.means[self.window.index(pixel)].map(Rgb::from);
        if count > 1 { halves[index as usize % 2] } else { 0.5 * (halves[0] + halves[1]) }
    }
}
