//! Fills a film in passes, on all threads, until a budget is spent.
//!
//! The `n`th sample of a pixel depends only on the settings, and each pixel takes its samples in order. So the same
//! seed and sample count give the same bits on any number of threads, however often the work was stopped on the way.

mod budget;

use rayon::prelude::*;

pub use self::budget::{Budget, MAX_SAMPLES};
use crate::description;
use crate::film::{Extras, Film, Layers, Tally, Tile, Window};
use crate::math::hash;
use crate::path::{Estimator, Recorder, Sample, Strategy, Tracer};
use crate::sampling::{Numbers, Sampler};
use crate::scene::Scene;

/// The stack that a thread needs for the longest path.
pub const STACK_SIZE: usize = 32 << 20;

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
    /// The passes that are complete.
    pass: u32,
}

impl<'a> Render<'a> {
    pub fn new(scene: &'a Scene, settings: Settings) -> Self {
        let optimal = settings.strategy.estimator == Estimator::Optimal && scene.is_clear();
        let film = Film::new(settings.window(), Extras { shares: settings.keeps_shares, optimal });
        Self { scene, settings, film, pass: 0 }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The tracer that draws this render's next samples.
    pub fn tracer(&self) -> Tracer<'_> {
        Tracer::new(self.scene, &self.settings.film, self.settings.strategy, self.settings.max_depth)
    }

    /// Traces the `index`th sample of a pixel again, or ahead of its turn, without touching the film.
    pub fn replay(&self, pixel: [u32; 2], index: u32, recorder: &mut impl Recorder) -> Sample {
        self.tracer().trace(pixel, self.settings.numbers(pixel, index), recorder)
    }

    /// Renders until the budget is spent. It may be called again with a larger one.
    pub fn run(&mut self, budget: &Budget) {
        let tracer = Tracer::new(self.scene, &self.settings.film, self.settings.strategy, self.settings.max_depth);
        let limit = budget.samples.unwrap_or(MAX_SAMPLES).min(MAX_SAMPLES);
        loop {
            let target = samples_after(self.pass);
            let work = Work { tracer: &tracer, settings: &self.settings, budget, may_stop: self.pass > 0 };
            let is_whole = self.film.tiles.par_iter_mut().all(|tile| work.fill(tile, |_| target.min(limit)));
            if !is_whole || target > limit {
                return;
            }
            self.pass += 1;
            if target == limit {
                return;
            }
        }
    }

    /// The image and its statistics as they stand.
    pub fn layers(&self) -> Layers {
        self.film.develop(self.settings.strategy.sampler == Sampler::Independent)
    }
}

/// The samples in a pixel at the end of a pass: 1 to 16 one at a time, and from there eight passes to each doubling.
fn samples_after(pass: u32) -> u32 {
    match pass + 1 {
        count @ ..16 => count,
        step => (8 + step % 8) << (step / 8 - 1),
    }
}

/// One pass's work on any tile.
struct Work<'a> {
    tracer: &'a Tracer<'a>,
    settings: &'a Settings,
    budget: &'a Budget<'a>,
    may_stop: bool,
}

impl Work<'_> {
    /// Brings each pixel up to its target, unless the budget runs out first.
    fn fill(&self, tile: &mut Tile, target: impl Fn([u32; 2]) -> u32) -> bool {
        let mut meter = self.budget.meter(self.may_stop);
        tile.window.positions().enumerate().all(|(place, pixel)| {
            (tile.pixels[place].samples()..target(pixel)).all(|index| {
                meter.spend(|| {
                    let mut tally = Tally::default();
                    let sample = self.tracer.trace(pixel, self.settings.numbers(pixel, index), &mut tally);
                    tile.add(place, sample.radiance, 1.0, &tally);
                    sample.rays
                })
            })
        })
    }
}
