//! Turns a film's sums into each pixel's estimate, variance and status.
//!
//! Under Sobol, `s² / N` overstates the variance, often many times over. The difference between a pixel's two
//! independent halves does not, but it is noisy. So the ratio of the two is averaged over nearby pixels that are alike,
//! and scales the pixel's own `s² / N`.

use rayon::prelude::*;

use super::{Film, Layers, Pixel, PixelStats, Status};
use crate::stats::pareto::{self, Tail};

/// With fewer samples that carried light, a variance is not to be trusted.
const ENOUGH_HITS: u32 = 10;

/// Ratios are pooled up to this many pixels away, where `s² / (N mean²)` is within a factor of [`ALIKE`].
const REACH: usize = 3;
const ALIKE: f32 = 2.0;

impl Film {
    /// `is_independent` says that the samples were independent and equally weighted, so that `s² / N` is right.
    pub fn develop(&self, is_independent: bool) -> Layers {
        let ratios = (!is_independent).then(|| Ratios::new(self));
        let stats = |index| stats(self.pixel(index), ratios.as_ref().map_or(1.0, |ratios| ratios.pooled(index)));
        let pixels =
            (0..self.window.area()).into_par_iter().with_min_len(1024).map(|at| self.biased(at, stats(at))).collect();
        Layers { width: self.window.width, height: self.window.height, pixels }
    }
}

fn stats(pixel: &Pixel, ratio: f32) -> PixelStats {
    // Halves that happen to agree do not prove that no sample could have gone the other way.
    let ratio = ratio.max(1.0 / (pixel.samples() as f32).powi(2).max(1.0));
    let variance = (pixel.independent_variance() * f64::from(ratio)).as_vec4().min(glam::Vec4::MAX);
    let (khat, tail) = pareto::diagnose(&pixel.tail(), pixel.samples().into(), pixel.hits().into());
    let status = match tail {
        _ if pixel.samples() > 0 && !pixel.has_scattered() && pixel.hits() == 0 => Status::Exact,
        _ if pixel.hits() < ENOUGH_HITS => Status::TooFewSamples,
        _ if !pixel.has_scattered() && pixel.independent_variance() == glam::DVec4::ZERO => Status::Exact,
        Tail::TooFew => Status::TailUnknown,
        Tail::Heavy => Status::HeavyTail,
        Tail::Moderate => Status::ModerateTail,
        Tail::Bounded | Tail::Light => Status::Trustworthy,
    };
    PixelStats {
        color: pixel.mean().truncate().as_vec3(),
        variance: variance.w,
        color_variance: variance.truncate(),
        ess: pixel.ess() as f32,
        samples: pixel.samples(),
        hit_rate: pixel.hits() as f32 / pixel.samples().max(1) as f32,
        khat: khat.unwrap_or(0.0) as f32,
        status,
        removed: 0.0,
    }
}

/// For each pixel, its relative variance and its own ratio, with a border of pixels that have no variance.
struct Ratios {
    width: usize,
    noises: Vec<f32>,
    ratios: Vec<f32>,
}

impl Ratios {
    fn new(film: &Film) -> Self {
        let (width, height) = (film.window.width as usize, film.window.height as usize);
        let stride = width + 2 * REACH;
        let entry = |padded: usize| {
            let (x, y) = ((padded % stride).wrapping_sub(REACH), (padded / stride).wrapping_sub(REACH));
            let pixel = (x < width && y < height).then(|| film.pixel(y * width + x))?;
            let variance = Some(pixel.independent_variance().w).filter(|&variance| variance > 0.0)?;
            Some((
                (variance / pixel.mean().w.powi(2)).min(1e9) as f32,
                (pixel.variance_between_halves() / variance) as f32,
            ))
        };
        let padded = (0..stride * (height + 2 * REACH)).into_par_iter().with_min_len(1024);
        let (noises, ratios) = padded.map(|index| entry(index).unwrap_or_default()).unzip();
        Self { width, noises, ratios }
    }

    fn pooled(&self, index: usize) -> f32 {
        const SIDE: usize = 2 * REACH + 1;
        let stride = self.width + 2 * REACH;
        let corner = index / self.width * stride + index % self.width;
        let noise = self.noises[corner + REACH * stride + REACH];
        let (mut sums, mut counts) = ([0.0; SIDE], [0.0; SIDE]);
        for row in (0..SIDE).map(|row| corner + row * stride) {
            let (noises, ratios) = (&self.noises[row..row + SIDE], &self.ratios[row..row + SIDE]);
            for column in 0..SIDE {
                let is_alike = f32::from((noises[column] * ALIKE > noise) & (noises[column] < noise * ALIKE));
                sums[column] += is_alike * ratios[column];
                counts[column] += is_alike;
            }
        }
        // A pixel whose luminance never varies may still vary in colour.
        if noise > 0.0 { sums.iter().sum::<f32>() / counts.iter().sum::<f32>() } else { 1.0 }
    }
}
