//! Finds the noisiest pixel.

use rayon::prelude::*;

use super::finite;
use crate::film::{Layers, PixelStats};
use crate::math::{hash, luminance, unit_float};
use crate::path::Tracer;
use crate::render::Settings;
use crate::stats::{Moments, error_scale, pareto};

/// The pixels in each round of the search.
const ROUNDS: [usize; 5] = [4096, 1024, 256, 32, 4];

/// The film's pixel in the middle of one of the picture's, which may be larger.
fn position(settings: &Settings, picture: &Layers, index: usize) -> [u32; 2] {
    let middle = |at: u32, few: u32, many: u32| (2 * at + 1) * many / (2 * few);
    let (x, y) = (index as u32 % picture.width, index as u32 / picture.width);
    [middle(x, picture.width, settings.film.width), middle(y, picture.height, settings.film.height)]
}

/// The pixel that adds most to relMSE, by successive elimination (Karnin, Koren and Somekh 2013) among those that look
/// worst in `picture`: each round spends equally many of the `paths` on fewer pixels.
///
/// Lamps seen directly are left out, or the rim of one would always win.
pub fn noisiest(tracer: &Tracer, settings: &Settings, picture: &Layers, paths: usize) -> [u32; 2] {
    let relative = |variance: f64, mean: f64| variance / f64::from(error_scale(mean as f32));
    let first_look = |(pixel, at): (&PixelStats, u64)| match pixel.samples {
        // A short time limit leaves no variances. Lit pixels are then tried at random.
        ..2 => f64::from(pixel.hit_rate * unit_float(hash(0, at) as u32)),
        _ => relative(pixel.variance.into(), luminance(pixel.color.into()).into()),
    };
    let scores: Vec<f64> = picture.pixels.iter().zip(0..).map(first_look).collect();
    let mut field: Vec<_> = pareto::rank(&scores, ROUNDS[0]).into_iter().map(|at| (at, Scores::default())).collect();
    for size in ROUNDS {
        field.truncate(size);
        let count = (paths / ROUNDS.len() / field.len()).clamp(2, 1 << 16);
        field.par_iter_mut().for_each(|(at, scores)| {
            let pixel = position(settings, picture, *at);
            let indices = (scores.whole.count as u32..).take(count);
            let orders: Vec<_> = indices.map(|index| (pixel, settings.numbers(pixel, index))).collect();
            for sample in tracer.trace_all(&orders, &mut ()) {
                scores.whole.add(finite(luminance(sample.radiance).into()));
                scores.scattered.add(finite(luminance(sample.shares.light + sample.shares.bsdf).into()));
            }
        });
        let score = |scores: &Scores| relative(scores.scattered.variance(), scores.whole.mean);
        field.sort_by(|a, b| score(&b.1).total_cmp(&score(&a.1)));
    }
    position(settings, picture, field[0].0)
}

#[derive(Default)]
struct Scores {
    whole: Moments,
    /// Without what the camera sees directly.
    scattered: Moments,
}
