//! Traces the paths that `auto` learns from.
//!
//! They have random numbers of their own and are left out of the image. So no sample of the image has any say in how
//! many samples are taken, where they go or what they weigh, and the image is unbiased under any sampler.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::notebook::{Notebook, tame};
use super::schedule::scattered_order;
use super::{Budget, Settings};
use crate::film::Window;
use crate::learn::{Cache, Emission, Harvest, Learned, Picture, Survey};
use crate::math::hash;
use crate::path::{Splat, Tracer};
use crate::sampling::Numbers;
use crate::scene::Scene;

/// The paths between two updates of the state: half as many as so far, within these bounds.
const SMALLEST_BATCH: u64 = 1 << 11;
const LARGEST_BATCH: u64 = 1 << 15;

/// The [`Picture::difficulty`] of a typical interior.
const HARD: f64 = 20.0;

/// After this many paths, more training brings little.
const WELL_TRAINED: f32 = 1e5;

/// The pairs of paths that one thread takes at a time.
const VISITS_PER_JOB: u64 = 128;

/// The light paths that are tried before their share is decided: one for every 16 pilot paths, within these bounds.
const FEWEST_TRIED: u64 = 1 << 8;
const MOST_TRIED: u64 = 1 << 14;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pilot {
    pub learned: Learned,
    /// The camera paths so far, and at the last planning of the picture and of the light paths.
    pub paths: u64,
    planned_at: u64,
    aimed_at: u64,
    survey: Survey,
    /// What all pilot paths have cost, in the units of [`crate::path::Sample::work`].
    pub work: u64,
}

impl Pilot {
    pub fn new(scene: &Scene, window: Window) -> Self {
        let learned = Learned {
            cache: Cache::new(scene.lights.group_count()),
            picture: Picture::new([window.x, window.y], [window.width, window.height]),
            emission: Emission::default(),
        };
        Self { learned, paths: 0, planned_at: 0, aimed_at: 0, survey: Survey::default(), work: 0 }
    }

    /// The pilot paths that an image with this many samples in all deserves: a share that shrinks as it grows, and
    /// that is smaller for an easy scene. For six million samples of a hard one it is a twelfth.
    fn paths_for(&self, samples: u64) -> u64 {
        let samples = samples as f64;
        let need = (f64::from(self.learned.picture.difficulty()) / HARD).cbrt().clamp(0.6, 1.0);
        (need * 0.5e6 * (samples / 6e6).powf(0.6)).min(0.5 * samples) as u64
    }

    /// The weight of the image's samples that are drawn with the present state. Those of a poorly trained one count
    /// for less.
    pub fn sample_weight(&self) -> f32 {
        (self.paths as f32 / WELL_TRAINED).sqrt().clamp(0.1, 1.0)
    }

    /// Trains as much as an image with this many samples deserves, and says whether the budget allowed that.
    pub fn train(&mut self, samples: u64, scene: &Scene, settings: &Settings, budget: &Budget) -> bool {
        let missing = |pilot: &Self| pilot.paths_for(samples).checked_sub(pilot.paths).filter(|&n| n >= SMALLEST_BATCH);
        while let Some(paths) = missing(self) {
            let end = self.paths + (self.paths / 2).clamp(SMALLEST_BATCH, LARGEST_BATCH).min(paths) / 2 * 2;
            let Some(notebooks) = self.explore(self.paths / 2..end / 2, scene, settings, budget) else { return false };
            self.paths = end;
            self.study(notebooks, scene, settings);
            // Light paths that are in use are planned anew for the state that goes into a pass.
            let is_due =
                self.paths >= 3 * self.aimed_at || (missing(self).is_none() && self.learned.emission.share > 0.0);
            if has_light_paths(scene, settings) && is_due {
                self.plan_light_paths(scene, settings);
            }
        }
        true
    }

    fn tracer<'a>(&'a self, scene: &'a Scene, settings: &Settings) -> Tracer<'a> {
        let mut tracer = settings.tracer(scene, Some(&self.learned));
        tracer.emission = has_light_paths(scene, settings).then_some(&self.learned.emission);
        tracer
    }

    /// Visits every pixel once before any twice, in an order that soon covers the whole window.
    fn explore(
        &self,
        visits: Range<u64>,
        scene: &Scene,
        settings: &Settings,
        budget: &Budget,
    ) -> Option<Vec<Notebook>> {
        let (tracer, window, seed) = (self.tracer(scene, settings), settings.window(), hash(settings.seed, u64::MAX));
        let (order, width) = (scattered_order(window.area() as u64), u64::from(window.width));
        let job = |job: u64| {
            let first = visits.start + job * VISITS_PER_JOB;
            let pair = |number: u64| {
                let pixel = [window.x + (order(number) % width) as u32, window.y + (order(number) / width) as u32];
                [0, 1].map(|path| (pixel, Numbers::Independent { seed: hash(seed, 2 * number + path) }))
            };
            let orders: Vec<_> = (first..visits.end.min(first + VISITS_PER_JOB)).flat_map(pair).collect();
            Notebook::of(&tracer, &self.learned.picture, &orders)
        };
        let jobs = (0..(visits.end - visits.start).div_ceil(VISITS_PER_JOB)).into_par_iter();
        jobs.map(|number| (!budget.is_over()).then(|| job(number))).collect()
    }

    fn study(&mut self, notebooks: Vec<Notebook>, scene: &Scene, settings: &Settings) {
        let Learned { cache, picture, .. } = &mut self.learned;
        let records: Vec<_> = notebooks.iter().map(|notebook| notebook.records.as_slice()).collect();
        let plan = || {
            self.survey.add(notebooks.iter().map(|notebook| &notebook.survey));
            for visit in notebooks.iter().flat_map(|notebook| &notebook.visits) {
                self.work += u64::from(visit.work);
                picture.add(visit);
            }
            if self.paths > self.planned_at + self.planned_at / 3 {
                self.planned_at = self.paths;
                picture.plan(settings.strategy.methods.adaptive);
            }
        };
        rayon::join(|| cache.learn(&records, scene.lights.compensated()), plan);
    }

    /// Aims the lights, tries some light paths, and decides how many there should be.
    fn plan_light_paths(&mut self, scene: &Scene, settings: &Settings) {
        self.aimed_at = self.paths;
        self.learned.emission.aim(&self.survey, scene.lights.group_count(), scene.lights.first_far_group());
        let (tracer, picture) = (self.tracer(scene, settings), &self.learned.picture);
        let (count, seed) = ((self.paths / 16).clamp(FEWEST_TRIED, MOST_TRIED), hash(!settings.seed, self.paths));
        let trace = |paths: &[Numbers]| {
            let mut splats = Vec::new();
            let note = |_, Splat { pixel, value, odds }| {
                splats.push([(tame(value / picture.pixel_count()) * picture.scale(pixel)).length(), odds]);
            };
            let work = tracer.trace_from_lights(paths, |_| 1.0, note);
            (splats, work)
        };
        let paths: Vec<_> = (0..count).map(|path| Numbers::Independent { seed: hash(seed, path) }).collect();
        let (splats, works): (Vec<_>, Vec<_>) = paths.par_chunks(FEWEST_TRIED as usize).map(trace).unzip();
        let work: u64 = works.iter().sum();
        self.work += work;
        let harvest = Harvest { splats: splats.concat(), paths: count as f32, work: work as f32 };
        self.learned.emission.decide(&self.survey, &harvest);
    }
}

fn has_light_paths(scene: &Scene, settings: &Settings) -> bool {
    settings.strategy.methods.light_paths && scene.is_airless()
}
