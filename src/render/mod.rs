//! Fills a film in passes, on all threads, until a budget is spent.
//!
//! The `n`th sample of a pixel depends only on the settings, and each pixel takes its samples in order. So the same
//! seed and sample count give the same bits on any number of threads, however often the work was stopped on the way.

mod budget;
mod exposure;
mod notebook;
mod pilot;
mod schedule;
mod splats;

use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use self::budget::{Budget, MAX_SAMPLES};
use self::exposure::Exposure;
use self::pilot::Pilot;
use self::schedule::Pass;
use self::splats::Splats;
use crate::description;
use crate::film::{Extras, Film, Layers, Window};
use crate::learn::Learned;
use crate::math::hash;
use crate::path::{Estimator, Recorder, Sample, Strategy, Tracer};
use crate::sampling::Numbers;
use crate::scene::Scene;

/// What, apart from the scene and the budget, decides a render's bits.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub strategy: Strategy,
    pub seed: u64,
    pub film: description::Film,
    pub max_depth: Option<u32>,
    /// The part of the picture to render, if not all of it.
    pub crop: Option<Window>,
    /// Whether to keep what each technique contributes, for [`Film::shares`].
    pub keeps_shares: bool,
}

impl Settings {
    /// `auto`, with the size, filter and depth that the scene asks for.
    pub fn of(scene: &Scene) -> Self {
        let (film, max_depth) = (scene.film, scene.max_depth);
        Self { strategy: Strategy::default(), seed: 0, film, max_depth, crop: None, keeps_shares: false }
    }

    pub fn window(&self) -> Window {
        self.crop.unwrap_or(Window { x: 0, y: 0, width: self.film.width, height: self.film.height })
    }

    fn tracer<'a>(&self, scene: &'a Scene, learned: Option<&'a Learned>) -> Tracer<'a> {
        let mut tracer = Tracer::new(scene, &self.film, self.strategy, self.max_depth);
        tracer.learned = learned;
        tracer
    }

    /// The random numbers of the `index`th sample of a pixel.
    #[inline]
    pub fn numbers(&self, [x, y]: [u32; 2], index: u32) -> Numbers<'static> {
        Numbers::new(self.strategy.sampler, hash(self.seed, u64::from(y) << 32 | u64::from(x)), index)
    }
}

/// A render in progress.
pub struct Render<'a> {
    scene: &'a Scene,
    settings: Settings,
    pub film: Film,
    progress: Progress,
    /// The light paths of the pass that is under way.
    splats: Option<Splats>,
    work: AtomicU64,
}

#[derive(Serialize, Deserialize)]
struct Progress {
    /// The mean samples in a pixel that the complete passes stand for.
    mean: u32,
    /// Under `auto`, what they have brought each pixel to.
    counts: Vec<u32>,
    pilot: Option<Pilot>,
}

/// Marks saved progress. Change it with anything that [`Progress`] holds or that decides what it holds.
const PROGRESS_VERSION: u64 = 5;

impl<'a> Render<'a> {
    pub fn new(scene: &'a Scene, settings: Settings) -> Self {
        let optimal = settings.strategy.estimator == Estimator::Optimal && scene.is_clear();
        let film = Film::new(
            settings.window(),
            Extras { shares: settings.keeps_shares, optimal, bias: settings.strategy.bias },
        );
        Self::resume(scene, settings, film, &[])
    }

    /// Carries on with a film that these settings have filled so far. If `progress` is not what this version's
    /// [`Self::progress`] gave, it is worked out again, which takes as long as the pilot paths did.
    pub fn resume(scene: &'a Scene, settings: Settings, film: Film, progress: &[u8]) -> Self {
        let saved = progress
            .split_last_chunk()
            .filter(|(bytes, sum)| xxh3_64_with_seed(bytes, PROGRESS_VERSION) == u64::from_le_bytes(**sum))
            .and_then(|(bytes, _)| postcard::from_bytes(bytes).ok());
        let progress = saved.unwrap_or_else(|| {
            let pilot = settings.strategy.methods.any().then(|| Pilot::new(scene, film.window));
            Progress { mean: 0, counts: vec![0; pilot.as_ref().map_or(0, |_| film.window.area())], pilot }
        });
        Self { scene, settings, film, progress, splats: None, work: AtomicU64::new(0) }
    }

    /// All that [`Self::resume`] needs beside the film: the pass, and what has been learned.
    pub fn progress(&self) -> Vec<u8> {
        let mut bytes = postcard::to_stdvec(&self.progress).unwrap_or_default();
        bytes.extend(xxh3_64_with_seed(&bytes, PROGRESS_VERSION).to_le_bytes());
        bytes
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The paths that have been traced only to learn from.
    pub fn pilot_paths(&self) -> u64 {
        self.progress.pilot.as_ref().map_or(0, |pilot| pilot.paths)
    }

    /// The [`Sample::work`] of the pilot paths, and of the samples since this value was made.
    pub fn work(&self) -> u64 {
        self.work.load(Ordering::Relaxed) + self.progress.pilot.as_ref().map_or(0, |pilot| pilot.work)
    }

    /// The tracer that draws this render's next samples, but with nothing ceded to light paths: its mean is the pixel's.
    pub fn tracer(&self) -> Tracer<'_> {
        self.settings.tracer(self.scene, self.progress.pilot.as_ref().map(|pilot| &pilot.learned))
    }

    /// Traces the `index`th sample of a pixel with what has been learned by now, without touching the film.
    pub fn replay(&self, pixel: [u32; 2], index: u32, recorder: &mut dyn Recorder) -> Sample {
        self.tracer().trace(pixel, self.settings.numbers(pixel, index), recorder)
    }

    /// Renders until the budget is spent. It may be called again with a larger one. Returns whether the number of
    /// samples was reached.
    pub fn run(&mut self, budget: &Budget) -> bool {
        let limit = budget.samples.unwrap_or(MAX_SAMPLES).min(MAX_SAMPLES);
        let area = self.film.window.area() as u64;
        while let Some(allowance @ 1..) = (u64::from(limit) * area).checked_sub(self.film.sample_count()) {
            let samples = u64::from(schedule::samples_trained_for(self.progress.mean)) * area;
            let is_trained = self
                .progress
                .pilot
                .as_mut()
                .is_none_or(|pilot| pilot.train(samples, self.scene, &self.settings, budget));
            if !(is_trained && self.run_pass(limit, allowance, budget)) {
                break;
            }
        }
        self.film.sample_count() >= u64::from(limit) * area
    }

    /// Works on the current pass, adding at most `allowance` samples, and says whether it is complete.
    fn run_pass(&mut self, limit: u32, allowance: u64, budget: &Budget) -> bool {
        let Self { scene, settings, film, progress: Progress { mean, counts, pilot }, splats, work } = self;
        let mut tracer = settings.tracer(scene, pilot.as_ref().map(|pilot| &pilot.learned));
        tracer.emission = tracer.learned.map(|learned| &learned.emission).filter(|emission| emission.share > 0.0);
        let rates = tracer.learned.filter(|_| settings.strategy.methods.adaptive).map(|learned| &learned.picture);
        let pass = Pass::new(*mean, film.window, counts, rates, tracer.emission.is_some());
        let (ceiling, weight) = (pass.ceiling(limit), pilot.as_ref().map_or(1.0, Pilot::sample_weight));
        let target = |pixel| ceiling.unwrap_or_else(|| pass.samples(pixel).end);
        let (quotas, is_affordable) = schedule::quotas(&film.tiles, target, allowance);

        if let Some(emission) = tracer.emission.filter(|_| quotas.iter().any(|&quota| quota > 0)) {
            let splats = splats.get_or_insert_with(|| Splats::new(settings, emission, pass.means.clone()));
            work.fetch_add(splats.trace(&tracer, budget), Ordering::Relaxed);
            if !splats.is_complete() {
                return false;
            }
        }

        let exposure =
            Exposure { tracer: &tracer, settings, pass: &pass, ceiling, weight, splats: splats.as_ref(), work };
        let is_in_time = exposure.fill(&mut film.tiles, &quotas, budget);
        let is_complete = is_in_time && is_affordable && ceiling.is_none();
        if is_complete {
            (*mean, *counts, *splats) = (pass.means.end, pass.final_counts(), None);
        }
        is_complete
    }

    /// The image and its statistics as they stand.
    pub fn layers(&self) -> Layers {
        self.film.develop(self.settings.strategy.has_independent_samples())
    }
}
