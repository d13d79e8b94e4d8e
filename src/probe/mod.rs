//! One pixel under the microscope: how its samples are distributed, which paths make it noisy, and how likely a
//! firefly is that it has not met yet.
//!
//! Work is counted in rays, so without a time limit the same seed gives the same findings on any machine.

mod cause;
mod directions;
mod exceed;
mod replay;
mod samples;
mod survey;

use std::time::{Duration, Instant};

pub use cause::{Cause, Diagnosis, Kind, Verdict};
pub use directions::Directions;
pub use exceed::{Attempt, Exceedance, Hidden, Method, Refusal};
use rayon::prelude::*;
pub use replay::{Route, Step};
pub use samples::{Estimator, Moment, Samples};

use crate::camera::Camera;
use crate::description::Film;
use crate::film::Layers;
use crate::math::{hash, luminance};
use crate::path::{Recorder, Tracer};
use crate::render::{Budget, Render, Settings};
use crate::sampling::Numbers;
use crate::scene::Scene;

/// The rays for each of the three large stages: the picture, the search for the worst pixel, and that pixel's samples.
const STAGE_RAYS: f64 = 8e6;
/// The share of a time limit that one stage gets.
const STAGE_TIME: f64 = 0.18;
/// The picture is shrunk to this many pixels at most, unless the strategy learns from it pixel by pixel.
const PICTURE_PIXELS: f64 = 600e3;
/// A pixel gets no more samples than this unless they are asked for.
const USUAL_SAMPLES: u32 = 1 << 20;
/// The most samples that may be asked for. Each is kept.
pub const MAX_SAMPLES: u32 = 1 << 24;
/// How many samples are traced together.
const BATCH: usize = 256;
/// How many paths are shown.
const SHOWN: usize = 3;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Without one, the noisiest is looked for.
    pub pixel: Option<[u32; 2]>,
    pub samples: Option<u32>,
    /// The luminance whose chance of being exceeded is wanted.
    pub threshold: Option<f64>,
    /// About how long to take.
    pub time: Option<Duration>,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("there is no pixel {},{}: the picture runs from 0,0 at the top left to {},{}", pixel[0], pixel[1], last[0], last[1])]
pub struct NoSuchPixel {
    pixel: [u32; 2],
    last: [u32; 2],
}

/// All that was found out about a pixel.
pub struct Probe {
    pub settings: Settings,
    pub pixel: [u32; 2],
    /// Whether the pixel was picked as the noisiest.
    pub is_worst: bool,
    /// A quick render of the whole picture at [`picture_size`], and the camera that took it.
    pub picture: Layers,
    pub camera: Camera,
    pub samples: Samples,
    pub estimators: [Estimator; 3],
    pub diagnosis: Diagnosis,
    /// The brightest samples, each with its number.
    pub brightest: Vec<(usize, Route)>,
    /// The first sample that was not finite.
    pub fault: Option<(usize, Route)>,
    /// `None` if the pixel's centre sees no surface, or only a mirror.
    pub directions: Option<Directions>,
    pub exceedance: Option<Exceedance>,
}

impl Probe {
    /// Examines a pixel. Its samples are those that a render with these settings takes, unless the strategy learns: then
    /// it learns from the quick render, and stays as it is from there on.
    pub fn run(scene: &Scene, settings: Settings, options: &Options) -> Result<Self, NoSuchPixel> {
        let last = [settings.film.width - 1, settings.film.height - 1];
        if let Some(pixel) = options.pixel.filter(|pixel| pixel[0] > last[0] || pixel[1] > last[1]) {
            return Err(NoSuchPixel { pixel, last });
        }
        // Other seeds choose the pixel and train the tracer, so that no sample is picked for its own luck.
        let reseeded = |stream| Settings { seed: hash(settings.seed, stream), ..settings.clone() };
        let [width, height] = picture_size(&settings);
        let mut render = Render::new(scene, Settings { film: Film { width, height, ..settings.film }, ..reseeded(1) });
        let area = render.film.window.area();
        let place = |index: u32| [hash(0, index.into()) as u32 % width, hash(1, index.into()) as u32 % height];
        let order = |index| (place(index), render.settings().numbers(place(index), index));
        let paths = affordable(options.time, &render.tracer(), order);
        let deadline = options.time.map(|time| Instant::now() + time.mul_f64(1.5 * STAGE_TIME));
        let to_learn = if settings.strategy.methods.any() { 2 } else { 1 };
        render.run(&Budget { deadline, ..Budget::samples((to_learn * paths / area).clamp(2, 256) as u32) });

        let (picture, mut tracer) = (render.layers(), render.tracer());
        let camera = std::mem::replace(&mut tracer.camera, Camera::new(&scene.camera, &settings.film));
        let pixel = options.pixel.unwrap_or_else(|| survey::noisiest(&tracer, &reseeded(2), &picture, paths));
        // A chain can steer only the trunk of a path, and all methods must measure the same thing.
        tracer.strategy.methods.splitting &= options.threshold.is_none();
        let subject = Subject { tracer: &tracer, settings: &settings, pixel };
        let paths = affordable(options.time, &tracer, |index| (pixel, subject.numbers(index as usize)));
        let usual = (1 << paths.max(1024).ilog2()).min(USUAL_SAMPLES as usize);
        let samples =
            Samples::draw(&subject, options.samples.map_or(usual, |count| count.clamp(2, MAX_SAMPLES) as usize));
        let replay = |index| Some((index, subject.replay(subject.numbers(index)).brightest()?));
        Ok(Self {
            pixel,
            is_worst: options.pixel.is_none(),
            camera,
            estimators: samples.estimators(),
            diagnosis: Diagnosis::new(&subject, &samples, usual / 64),
            brightest: samples.brightest(SHOWN).into_iter().filter_map(replay).collect(),
            fault: samples.faults.first().copied().and_then(replay),
            directions: Directions::new(&subject, (usual / 4).max(1 << 13)),
            exceedance: options.threshold.map(|threshold| Exceedance::new(&subject, &samples, threshold, usual)),
            samples,
            picture,
            settings: settings.clone(),
        })
    }
}

/// The size of the quick render that a probe begins with.
pub fn picture_size(settings: &Settings) -> [u32; 2] {
    let Film { width, height, .. } = settings.film;
    let factor = (f64::from(width) * f64::from(height) / PICTURE_PIXELS).sqrt().ceil() as u32;
    [width, height].map(|side| if settings.strategy.methods.any() { side } else { side.div_ceil(factor) })
}

/// How many paths a stage can trace, to judge by a few. `order` gives each one's pixel and numbers.
fn affordable(time: Option<Duration>, tracer: &Tracer, order: impl Fn(u32) -> ([u32; 2], Numbers<'static>)) -> usize {
    const TRIALS: u32 = 2048;
    let (orders, started) = (Vec::from_iter((0..TRIALS).map(order)), Instant::now());
    let samples = orders.par_chunks(BATCH).flat_map_iter(|orders| tracer.trace_all(orders, &mut ()));
    let rays: f64 = samples.map(|sample| f64::from(sample.rays.max(1))).sum();
    let repeats = time.map_or(STAGE_RAYS / rays, |time| STAGE_TIME * time.div_duration_f64(started.elapsed()));
    (repeats * f64::from(TRIALS)).min(1e9) as usize
}

/// A pixel, and what traces its samples.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub tracer: &'a Tracer<'a>,
    /// They decide its random numbers.
    pub settings: &'a Settings,
    pub pixel: [u32; 2],
}

impl<'a> Subject<'a> {
    fn numbers(&self, index: usize) -> Numbers<'static> {
        self.settings.numbers(self.pixel, index as u32)
    }

    /// A seed that no sample of the pixel has, for each `purpose`.
    fn seed(&self, purpose: &str) -> u64 {
        purpose.bytes().map(u64::from).chain(self.pixel.map(u64::from)).fold(self.settings.seed, hash)
    }

    fn luminance(&self, numbers: Numbers, recorder: &mut impl Recorder) -> f64 {
        luminance(self.tracer.trace(self.pixel, numbers, recorder).radiance).into()
    }

    fn replay(&self, numbers: Numbers) -> replay::Replay<'a> {
        let mut replay = replay::Replay::new(self.tracer.scene);
        replay.value = self.luminance(numbers, &mut replay);
        replay
    }
}

/// A sample that is not finite counts as 0, as it does in a render.
fn finite(value: f64) -> f64 {
    if value.is_finite() { value } else { 0.0 }
}
