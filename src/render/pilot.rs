//! Traces the paths that `auto` learns from.
//!
//! They have random numbers of their own and are left out of the image. So no sample of the image has any say in how
//! many samples are taken, where they go or what they weigh, and the image is unbiased under any sampler.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::schedule::scattered_order;
use super::{Budget, Settings};
use crate::film::Window;
use crate::learn::{Cache, DirectionRecord, LARGEST_ERROR, Learned, LightRecord, Picture, Record, Sampled};
use crate::math::{Rgb, hash};
use crate::path::{DirectionOutcome, LightOutcome, Recorder, Tracer, Vertex};
use crate::sampling::Numbers;
use crate::scene::Scene;

/// The paths between two updates of the state: half as many as so far, within these bounds.
const SMALLEST_BATCH: u64 = 1 << 11;
const LARGEST_BATCH: u64 = 1 << 15;

/// The [`Picture::difficulty`] of a typical interior.
const HARD: f64 = 20.0;

/// After this many paths, more training brings little.
const WELL_TRAINED: f32 = 1e5;

/// Paths through one pixel that are traced together, to measure its variance.
const PATHS_PER_VISIT: u64 = 2;

/// The visits that one thread takes at a time, and the most records that it keeps of them.
const VISITS_PER_JOB: u64 = 128;
const RECORDS_PER_JOB: usize = 8192;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pilot {
    pub learned: Learned,
    /// The paths so far, and at the last planning of the picture.
    pub paths: u64,
    planned_at: u64,
    /// What they have cost, in the units of [`crate::path::Sample::work`].
    pub work: u64,
}

impl Pilot {
    pub fn new(scene: &Scene, window: Window) -> Self {
        let (cache, picture) =
            (Cache::new(scene.lights.group_count()), Picture::new([window.x, window.y], [window.width, window.height]));
        Self { learned: Learned { cache, picture }, paths: 0, planned_at: 0, work: 0 }
    }

    /// The pilot paths that an image with this many samples in all deserves: a share that shrinks as it grows, and
    /// that is smaller for an easy scene. For six million samples of a hard one it is an eighth.
    fn paths_for(&self, samples: u64) -> u64 {
        let samples = samples as f64;
        let need = (f64::from(self.learned.picture.difficulty()) / HARD).cbrt().clamp(0.5, 1.0);
        (need * 0.75e6 * (samples / 6e6).powf(0.6)).min(0.5 * samples) as u64
    }

    /// The weight of the image's samples that are drawn with the present state. Those of a poorly trained one count
    /// for less.
    pub fn sample_weight(&self) -> f32 {
        (self.paths as f32 / WELL_TRAINED).sqrt().clamp(0.25, 1.0)
    }

    /// Trains as much as an image with this many samples deserves, and says whether the budget allowed that.
    pub fn train(&mut self, samples: u64, scene: &Scene, settings: &Settings, budget: &Budget) -> bool {
        while let paths = self.paths_for(samples)
            && self.paths + SMALLEST_BATCH <= paths
        {
            let batch = (self.paths / 2).clamp(SMALLEST_BATCH, LARGEST_BATCH).min(paths - self.paths);
            let visits = self.paths / PATHS_PER_VISIT..(self.paths + batch) / PATHS_PER_VISIT;
            let tracer = settings.tracer(scene, Some(&self.learned));
            let job = |job: u64| {
                let first = visits.start + job * VISITS_PER_JOB;
                (!budget.is_over()).then(|| explore(&tracer, settings, first..visits.end.min(first + VISITS_PER_JOB)))
            };
            let jobs = (visits.end - visits.start).div_ceil(VISITS_PER_JOB);
            let Some((records, outcomes)) = (0..jobs).into_par_iter().map(job).collect::<Option<(Vec<_>, Vec<_>)>>()
            else {
                return false;
            };

            self.paths = visits.end * PATHS_PER_VISIT;
            self.work += outcomes.iter().flatten().map(|visit| u64::from(visit.work)).sum::<u64>();
            let Learned { cache, picture } = &mut self.learned;
            let plans = self.paths > self.planned_at + self.planned_at / 3;
            let plan = || {
                outcomes
                    .iter()
                    .flatten()
                    .for_each(|visit| picture.add(visit.pixel, visit.radiances, visit.work as f32));
                if plans {
                    picture.plan(settings.strategy.methods.adaptive);
                }
            };
            rayon::join(|| cache.learn(&records, scene.lights.compensated()), plan);
            self.planned_at = if plans { self.paths } else { self.planned_at };
        }
        true
    }
}

struct Visit {
    pixel: [u32; 2],
    radiances: [Rgb; PATHS_PER_VISIT as usize],
    work: u32,
}

/// Makes some visits, and returns the records of their paths with them.
fn explore(tracer: &Tracer, settings: &Settings, visits: std::ops::Range<u64>) -> (Vec<Record>, Vec<Visit>) {
    let (window, seed) = (settings.window(), hash(settings.seed, u64::MAX));
    let mut notebook = Notebook(Vec::with_capacity(RECORDS_PER_JOB / 4));
    let scattered = scattered_pixels(window);
    let visit = |number: u64| {
        let pixel = scattered(number);
        let mut trace = |path| {
            let numbers = Numbers::Independent { seed: hash(seed, number * PATHS_PER_VISIT + path) };
            let sample = tracer.trace(pixel, numbers, &mut notebook);
            (tame(sample.radiance), sample.work)
        };
        let (first, second) = (trace(0), trace(1));
        Visit { pixel, radiances: [first.0, second.0], work: first.1 + second.1 }
    };
    let outcomes = visits.map(visit).collect();
    (notebook.0, outcomes)
}

/// Visits every pixel once before any twice, in an order that soon covers the whole window.
fn scattered_pixels(window: Window) -> impl Fn(u64) -> [u32; 2] {
    let (order, width) = (scattered_order(window.area() as u64), u64::from(window.width));
    move |number| [window.x + (order(number) % width) as u32, window.y + (order(number) / width) as u32]
}

/// Keeps squares of what is learned within single precision.
fn tame(radiance: Rgb) -> Rgb {
    if radiance.is_finite() { radiance.clamp(Rgb::splat(-1e12), Rgb::splat(1e12)) } else { Rgb::ZERO }
}

/// An estimate as a [`Record`] holds it.
#[inline]
fn value(vertex: &Vertex, estimate: Rgb) -> f32 {
    vertex
        .learning
        .map_or(0.0, |learning| (tame(estimate) * learning.hue).length().min(1e12).min(LARGEST_ERROR / learning.worth))
}

struct Notebook(Vec<Record>);

impl Notebook {
    #[inline]
    fn note(&mut self, vertex: &Vertex, estimate: Rgb, work: u32, sampled: Sampled) {
        if let Some(learning) = vertex.learning
            && self.0.len() < RECORDS_PER_JOB
        {
            let value = value(vertex, estimate);
            let albedo = vertex.bsdf().map_or(Rgb::ONE, |bsdf| bsdf.albedo().max(Rgb::splat(0.01)));
            let color = tame(estimate) / albedo * (value / (tame(estimate) * learning.hue).length().max(1e-18));
            let (cell, position, value) =
                (learning.cell, vertex.point.position.into(), value.copysign(color.element_sum()));
            self.0.push(Record { cell, position, value, color: color.into(), work: work as f32, sampled });
        }
    }
}

impl Recorder for Notebook {
    #[inline]
    fn light_sample(&mut self, vertex: &Vertex, outcome: &LightOutcome) {
        let (group, probability) = (outcome.group as u32, vertex.light_groups.probability(outcome.group));
        let light = LightRecord { group, probability, unshadowed: value(vertex, outcome.unshadowed) };
        self.note(vertex, outcome.estimate, outcome.work, Sampled::Light(light));
    }

    #[inline]
    fn direction_sample(&mut self, vertex: &Vertex, outcome: &DirectionOutcome) {
        let guidable = vertex.learning.map_or(0.0, |learning| learning.guidable);
        let direction = outcome.sample.map_or(DirectionRecord::default(), |sample| match sample.pdf.is_finite() {
            true => DirectionRecord {
                direction: sample.direction.into(),
                pdf: sample.pdf,
                bsdf_pdf: sample.bsdf_pdf,
                distance: outcome.distance,
                guidable,
            },
            false => {
                DirectionRecord { pdf: 1.0 - vertex.guide_chance(), bsdf_pdf: 1.0, guidable, ..Default::default() }
            }
        });
        self.note(vertex, outcome.estimate, outcome.work, Sampled::Direction(direction));
    }
}
