//! The renderer as a whole, on small scenes. `EFFORT=50 cargo test renderer` takes that many times the samples.

mod agreement;
mod closed_forms;
mod errors;
mod learning;
mod light_paths;
mod random;
mod rooms;
mod stage;

use std::sync::LazyLock;

use glam::DVec3;
use mistrace::description::Description;
use mistrace::film::{Layers, PixelStats};
use mistrace::path::Strategy;
use mistrace::render::{Budget, Render, Settings};
use mistrace::scene::Scene;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Ten thousand normal errors all stay within this many deviations with a chance of 99%.
const LIMIT: f64 = 5.0;

/// The relative error allowed to single precision.
const ROUNDING: f64 = 5e-5;

static EFFORT: LazyLock<u32> = LazyLock::new(|| std::env::var("EFFORT").map_or(1, |text| text.parse().unwrap()));
static POOL: LazyLock<ThreadPool> = LazyLock::new(|| pool(0));

fn pool(threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

fn strategy_names() -> [&'static str; 12] {
    Strategy::all().map(|strategy| strategy.name())
}

fn start<'a>(scene: &'a Scene, strategy: &str, seed: u64) -> Render<'a> {
    Render::new(scene, Settings { strategy: strategy.parse().unwrap(), seed, ..Settings::of(scene) })
}

/// Renders, and checks that every sample and every layer is finite.
#[track_caller]
fn render_exactly(description: &Description, strategy: &str, samples: u32, seed: u64) -> Layers {
    let scene = Scene::new(description).unwrap();
    let mut render = start(&scene, strategy, seed);
    POOL.install(|| render.run(&Budget::samples(samples)));
    let layers = render.layers();
    for (index, PixelStats { color, variance, ess, khat, .. }) in layers.pixels.iter().enumerate() {
        let is_sound =
            render.film.pixel(index).faults() == 0 && color.is_finite() && (variance + ess + khat).is_finite();
        assert!(is_sound, "{} under {strategy}: pixel {index} is not finite", description.name);
    }
    layers
}

#[track_caller]
fn render(description: &Description, strategy: &str, samples: u32, seed: u64) -> Layers {
    render_exactly(description, strategy, samples * *EFFORT, seed)
}

/// The mean colour of some pixels, and its variance.
#[derive(Clone, Copy, Debug)]
struct Mean {
    color: DVec3,
    variance: DVec3,
}

impl Mean {
    fn exactly(color: DVec3) -> Self {
        Self { color, variance: DVec3::ZERO }
    }

    fn of<'a>(pixels: impl IntoIterator<Item = &'a PixelStats>) -> Self {
        let (mut color, mut variance, mut count) = (DVec3::ZERO, DVec3::ZERO, 0.0);
        for pixel in pixels {
            color += pixel.color.as_dvec3();
            variance += pixel.color_variance.as_dvec3();
            count += 1.0;
        }
        Self { color: color / count, variance: variance / (count * count) }
    }

    /// The largest difference in any channel, in standard errors.
    fn distance(self, other: Self) -> f64 {
        let variance = self.variance + other.variance + (ROUNDING * self.color).powf(2.0) + f64::MIN_POSITIVE;
        ((self.color - other.color).abs() / variance.map(f64::sqrt)).max_element()
    }
}

/// The largest [`Mean::distance`] between two independent renders, over the whole picture and each quarter.
fn distance(a: &Layers, b: &Layers) -> f64 {
    let quarter = |i: u32| 2 * (i % a.width) / a.width + 2 * (2 * (i / a.width) / a.height);
    let between = |part: Option<u32>| {
        let is_within = |i| part.is_none_or(|part| quarter(i) == part);
        let mean = |of: &Layers| Mean::of(of.pixels.iter().zip(0..).filter(|p| is_within(p.1)).map(|p| p.0));
        mean(a).distance(mean(b))
    };
    [None, Some(0), Some(1), Some(2), Some(3)].map(between).into_iter().fold(0.0, f64::max)
}

/// Gathers failures, so that one run shows them all.
#[derive(Default)]
struct Failures(Vec<String>);

impl Failures {
    fn compare(&mut self, what: &str, layers: &Layers, reference: &Layers) {
        let distance = distance(layers, reference);
        if distance >= LIMIT {
            self.0.push(format!("{what}: {:.4} for {:.4}, {distance:.1} errors", layers.mean(), reference.mean()));
        }
    }

    #[track_caller]
    fn assert_none(self) {
        assert!(self.0.is_empty(), "\n{}", self.0.join("\n"));
    }
}
