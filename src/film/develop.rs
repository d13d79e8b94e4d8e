//! Turns a film's sums into each pixel's estimate, variance and status.
//!
//! Under Sobol, `s² / N` overstates the variance, often many times over. The difference between a pixel's two
//! independent halves does not, but it is noisy. So the ratio of the two is averaged over nearby pixels that are alike,
//! and scales the pixel's own `s² / N`.

use glam::Vec4;
use rayon::prelude::*;

use super::{Film, Layers, Pixel, PixelStats, Status};
use crate::stats::pareto::{self, Tail};

/// Ratios are pooled up to this many pixels away, where `s² / (N mean²)` is within a factor of [`ALIKE`].
const REACH: usize = 3;
const ALIKE: f32 = 2.0;

impl Film {
    /// `is_independent` says that the samples were independent and equally weighted, so that `s² / N` is right.
    pub fn develop(&self, is_independent: bool) -> Layers {
        let pixels =
            (0..self.window.area()).into_par_iter().with_min_len(1024).map(self.developer(is_independent)).collect();
        Layers { width: self.window.width, height: self.window.height, pixels }
    }

    /// The function that gives one pixel of [`Self::develop`], by its index.
    pub fn developer(&self, is_independent: bool) -> impl Fn(usize) -> PixelStats + Send + Sync {
        let ratios = (!is_independent).then(|| Ratios::new(self));
        move |at| self.biased(at, stats(self.pixel(at), ratios.as_ref().map_or(1.0, |ratios| ratios.pooled(at))))
    }
}

#[inline]
fn stats(pixel: &Pixel, ratio: f32) -> PixelStats {
    // Halves that happen to agree do not prove that no sample could have gone the other way.
    let ratio = ratio.max(1.0 / (pixel.samples() as f32).powi(2).max(1.0));
    let independent = pixel.independent_variance();
    let variance = (independent * f64::from(ratio)).as_vec4().min(Vec4::MAX);
    let (khat, tail) = match pixel.samples().into() {
        ..pareto::MIN_SAMPLES => (None, Tail::TooFew),
        count => pareto::diagnose(&pixel.tail(), count, pixel.hits().into()),
    };
    let status = match tail {
        _ if pixel.samples() > 0 && !pixel.has_scattered() && pixel.hits() == 0 => Status::Exact,
        _ if u64::from(pixel.hits()) < pareto::MIN_HITS => Status::TooFewSamples,
        _ if !pixel.has_scattered() && independent == glam::DVec4::ZERO => Status::Exact,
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
        const _: () = assert!(SIDE == 7);
        let stride = self.width + 2 * REACH;
        let corner = index / self.width * stride + index % self.width;
        let noise = self.noises[corner + REACH * stride + REACH];
        // A pixel whose luminance never varies may still vary in colour.
        if noise == 0.0 {
            return 1.0;
        }
        // A row is its first four columns and its last four, which overlap in one.
        let (mut sums, mut counts) = ([Vec4::ZERO; 2], [Vec4::ZERO; 2]);
        for row in (0..SIDE).map(|row| corner + row * stride) {
            let (noises, ratios) = (&self.noises[row..row + SIDE], &self.ratios[row..row + SIDE]);
            for (half, first) in [0, SIDE - 4].into_iter().enumerate() {
                let others = Vec4::from_slice(&noises[first..]);
                let is_alike = (others * ALIKE).cmpgt(Vec4::splat(noise)) & others.cmplt(Vec4::splat(noise * ALIKE));
                sums[half] += Vec4::select(is_alike, Vec4::from_slice(&ratios[first..]), Vec4::ZERO);
                counts[half] += Vec4::select(is_alike, Vec4::ONE, Vec4::ZERO);
            }
        }
        let total = |[left, right]: [Vec4; 2]| left.x + left.y + left.z + left.w + right.y + right.z + right.w;
        total(sums) / total(counts)
    }
}
