//! The path tracer: one loop, of which every strategy is a setting.
//!
//! A path is a tree. Each vertex takes a random number of light samples and of direction samples, and divides by the
//! expected number: Russian roulette and splitting are the same step. `auto` may add paths from the lights, in `photon.rs`.
//!
//! Many samples go through each step of the loop together, as a wave. No sample depends on its company.

mod arrival;
mod bias;
mod bounce;
mod direct;
mod fog;
mod informed;
mod odds;
mod photon;
mod plan;
mod recorder;
mod roulette;
mod sample;
mod strategy;
mod vertex;

pub use bias::Bias;
pub use bounce::{DirectionSample, Proposal};
pub use informed::Learning;
pub use photon::Splat;
pub use recorder::{Contribution, LightOutcome, Recorder, Technique};
pub use sample::{Path, RAY_WORK, Sample, Shares};
pub use strategy::{BSDF, Estimator, Fog, LIGHT, Methods, Strategy};
pub use vertex::{Plan, Vertex};

use self::direct::Candidates;
use self::sample::Account;
use crate::bsdf::Bsdf;
use crate::camera::Camera;
use crate::description::Film;
use crate::learn::{Emission, Learned, Search};
use crate::math::{Ray, WAVE, Wave, with_best_instructions};
use crate::sampling::table::Table;
use crate::sampling::{BLOCK_SIZE, Batch, Numbers};
use crate::scene::{Scene, Surface};
use crate::stats::mis::Heuristic;

/// No path has more segments. Roulette ends all but one in 10^7 of even the brightest paths before this.
pub const DEPTH_LIMIT: u32 = 2048;

/// New samples join a wave while it has fewer paths.
const FULL_WAVE: usize = 96;

/// Traces the samples of any pixel.
#[derive(Clone)]
pub struct Tracer<'a> {
    pub scene: &'a Scene,
    pub camera: Camera,
    pub strategy: Strategy,
    heuristic: Heuristic,
    max_depth: u32,
    /// Whether any light sample can have a weight.
    samples_lights: bool,
    /// The choice among the groups of lights, where none has been learned.
    light_groups: Table<'a>,
    /// What `auto` has learned, for pixels within the window that it was learned for.
    pub learned: Option<&'a Learned>,
    /// How light paths start, if there are any. Camera paths then cede a share of their light to them.
    pub emission: Option<&'a Emission>,
}

impl<'a> Tracer<'a> {
    pub fn new(scene: &'a Scene, film: &Film, strategy: Strategy, max_depth: Option<u32>) -> Self {
        let prefers_bsdf = strategy.heuristic() == Heuristic::Only(BSDF);
        Self {
            scene,
            camera: Camera::new(&scene.camera, film),
            strategy,
            heuristic: strategy.heuristic(),
            max_depth: max_depth.unwrap_or(DEPTH_LIMIT).min(DEPTH_LIMIT),
            learned: None,
            emission: None,
            samples_lights: scene.lights.group_count() > 0 && (!prefers_bsdf || scene.lights.has_delta()),
            light_groups: if strategy.estimator == Estimator::Auto {
                scene.lights.compensated()
            } else {
                scene.lights.by_power()
            },
        }
    }

    /// One sample of a pixel: a pure function of the numbers.
    pub fn trace(&self, pixel: [u32; 2], numbers: Numbers, recorder: &mut dyn Recorder) -> Sample {
        self.trace_all(&[(pixel, numbers)], recorder)[0]
    }

    /// [`Self::trace`] for many samples with numbers of one kind. From a hundred on, this takes a third of the time.
    pub fn trace_all(&self, orders: &[([u32; 2], Numbers)], recorder: &mut dyn Recorder) -> Vec<Sample> {
        let recorder = recorder.listens().then_some(recorder);
        let mut walk = Walk { tracer: self, recorder, accounts: Vec::with_capacity(orders.len()), paths: 0 };
        let (mut room, mut paths, mut next) = (Room::default(), Vec::new(), Vec::new());
        let breadth = self.strategy.lights.max(self.strategy.bsdfs).max(2) as usize;
        with_best_instructions(
            #[inline(always)]
            || {
                while walk.accounts.len() < orders.len() || !paths.is_empty() {
                    let (waiting, space) = (&orders[walk.accounts.len()..], FULL_WAVE.saturating_sub(paths.len()));
                    walk.start(&waiting[..space.div_ceil(breadth).min(waiting.len())], &mut room.numbers, &mut paths);
                    walk.step(&mut paths, &mut next, &mut room);
                    paths.clear();
                    std::mem::swap(&mut paths, &mut next);
                }
            },
        );
        walk.accounts.iter().map(Account::close).collect()
    }

    /// Which of a pixel's [`Numbers::Stored`] the vertex at a depth starts at.
    ///
    /// The camera has the first eight: two for the place in the pixel, two for the lens, and four unused. A vertex has
    /// eight: two for the point on the light, the choice of light, the number of light samples, two for the
    /// direction, the choice of lobe, and the number of directions. With media, eight for the distance follow them.
    /// Where `auto` has learned, the first number of each half also makes its choices.
    #[inline]
    pub fn first_number(&self, depth: u32) -> usize {
        BLOCK_SIZE * (1 + (depth as usize - 1) * if self.scene.media.is_empty() { 1 } else { 2 })
    }
}

/// Samples in the making.
struct Walk<'a, 'r> {
    tracer: &'a Tracer<'a>,
    recorder: Option<&'r mut dyn Recorder>,
    accounts: Vec<Account<'a>>,
    /// How many rays they have had.
    paths: u32,
}

/// Lists that each wave uses anew.
#[derive(Default)]
struct Room<'a> {
    rays: Vec<Ray>,
    surfaces: Vec<Wave<Option<Surface<'a>>>>,
    bsdfs: Vec<Bsdf<'a>>,
    searches: Vec<Search>,
    numbers: Batch,
    candidates: Candidates,
    directions: Vec<DirectionSample>,
}

impl<'a> Walk<'a, '_> {
    /// The path loop: takes a wave of paths one bounce further, and lists the `next` ones.
    #[inline(always)]
    fn step(&mut self, paths: &mut [Path<'a>], next: &mut Vec<Path<'a>>, room: &mut Room<'a>) {
        // Follow each ray to a surface. Add the light that is emitted there, with the MIS weight of a direction sample.
        let mut in_fog = Vec::new();
        self.follow(paths, &mut room.rays, &mut room.surfaces);
        self.add_emitted(paths, &mut room.surfaces, &mut in_fog);

        // Make a vertex wherever a path scatters, and decide how many samples of each kind it takes.
        let mut vertices = self.shade(paths, &room.surfaces, &mut room.bsdfs);
        self.plan(&mut vertices, &in_fog, &mut room.searches);

        // Add the light that light samples find, with their MIS weight.
        for draws in self.draw(&vertices, LIGHT, &mut room.numbers).chunks(WAVE) {
            self.sample_lights(draws, &mut room.candidates);
        }

        // Draw the directions in which the paths go on.
        for draws in self.draw(&vertices, BSDF, &mut room.numbers).chunks(WAVE) {
            self.bounce(draws, &mut room.directions, next);
        }
    }
}

#[cfg(test)]
mod tests;
