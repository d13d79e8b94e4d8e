//! Learns how bright, noisy and costly each part of the picture is, and from that how many samples it should get.
//!
//! The relative error of the whole picture is least, for a given amount of work, with samples in proportion to
//! `√(variance / work)`.

use glam::{IVec2, Vec2, Vec3, Vec4};
use serde::{Deserialize, Serialize};

use super::LARGEST_ERROR;
use super::mass::Mass;
use crate::math::Rgb;

/// Pixels are gathered into square blocks so that there are at most about this many.
const MAX_BLOCKS: usize = 300_000;

/// The constant in the denominator of relMSE.
const DARK: f32 = 0.01;

/// The range of a pixel's number of samples, relative to the mean.
const LOWEST_RATE: f32 = 1.0 / 8.0;
const HIGHEST_RATE: f32 = 32.0;

/// The share of the evidence that outlives a planning, as the paths improve.
const KEEP: f32 = 0.85;

/// A block's surroundings count as at most this many visits of its own.
const SURROUNDINGS: f32 = 3.0;

/// The samples that the more deserving technique takes at a typical first vertex, which share the camera ray's cost.
pub(super) const FIRST_SAMPLES: f32 = 4.5;

/// Two independent pilot paths through a pixel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Visit {
    pub pixel: [u32; 2],
    /// Each one's radiance, and what it left to light paths.
    pub kept: [Rgb; 2],
    pub ceded: [Rgb; 2],
    pub work: u32,
    /// The [`Picture::price`] at which their first vertex would take one sample, or 0 if that is unknown.
    pub price: f32,
}

/// Sums over the pairs of pilot paths through a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Visits {
    /// Of their mean radiance and work.
    means: Vec4,
    /// Of half their squared difference: by channel, and in all.
    variances: Vec3,
    variance: Mass,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    /// The top left pixel.
    corner: [u32; 2],
    pixels: [u32; 2],
    /// The side of a block in pixels, as a power of two.
    shift: u32,
    size: [usize; 2],
    visits: Vec<Visits>,
    /// For each block, its [`Self::scale`] and [`Self::rate`].
    plans: Vec<(Vec3, f32)>,
    difficulty: f32,
    /// The visits whose two paths disagreed on the brightness, and those whose paths agreed.
    agreements: [f32; 2],
    /// [`Self::price`] at the mean rate, and for the next one a sum of logarithms and their number.
    price: f32,
    log_prices: Vec2,
}

impl Picture {
    pub fn new(corner: [u32; 2], pixels: [u32; 2]) -> Self {
        let size = |shift: u32| pixels.map(|side| side.div_ceil(1 << shift) as usize);
        let shift = (0..).find(|&shift| size(shift).iter().product::<usize>() <= MAX_BLOCKS).unwrap_or(0);
        let count = size(shift).iter().product();
        Self {
            corner,
            pixels,
            shift,
            size: size(shift),
            visits: vec![Visits::default(); count],
            plans: vec![(Vec3::ONE, 1.0); count],
            difficulty: f32::INFINITY,
            agreements: [1.0; 2],
            price: 0.0,
            log_prices: Vec2::ZERO,
        }
    }

    #[inline]
    fn block(&self, [x, y]: [u32; 2]) -> usize {
        ((y - self.corner[1]) >> self.shift) as usize * self.size[0] + ((x - self.corner[0]) >> self.shift) as usize
    }

    #[inline]
    pub fn pixel_count(&self) -> f32 {
        self.pixels[0] as f32 * self.pixels[1] as f32
    }

    /// The pixel, if it is one of the picture's.
    #[inline]
    pub fn holds(&self, pixel: IVec2) -> Option<[u32; 2]> {
        let pixel = pixel.as_uvec2();
        pixel.wrapping_sub(self.corner.into()).cmplt(self.pixels.into()).all().then_some(pixel.into())
    }

    /// The pixel's number of samples, relative to the mean.
    #[inline]
    pub fn rate(&self, pixel: [u32; 2]) -> f32 {
        self.plans[self.block(pixel)].1
    }

    /// The rate as other decisions reckon with it: a low one is often raised, so that each pass has a sample.
    #[inline]
    pub fn effort(&self, pixel: [u32; 2]) -> f32 {
        self.rate(pixel).max(0.6)
    }

    /// What a vertex's worth is multiplied by for [`super::Cell::counts`], or 0 while that is unknown. A pixel with more
    /// samples needs fewer branches in each.
    #[inline]
    pub fn price(&self, pixel: [u32; 2]) -> f32 {
        self.price / self.effort(pixel)
    }

    /// Turns radiance into a vector whose length is the error, relative to the pixel, that it would make.
    #[inline]
    pub fn scale(&self, pixel: [u32; 2]) -> Rgb {
        self.plans[self.block(pixel)].0.into()
    }

    /// The picture's relative variance times its work, for one sample a pixel at the best rates.
    pub fn difficulty(&self) -> f32 {
        self.difficulty
    }

    pub fn add(&mut self, &Visit { pixel, kept: [first, second], ceded, work, price }: &Visit) {
        if price.is_normal() {
            self.log_prices += Vec2::new((price * self.effort(pixel)).ln(), 1.0);
        }
        let (block, difference) = (self.block(pixel), first - second);
        let excess = (difference * Rgb::from(self.plans[block].0)).length() / LARGEST_ERROR;
        // Stratification removes much of the variance of small, common differences, and none of that of rare ones.
        let variances = 0.5 * difference * difference * if excess < 1.0 { excess.cbrt() } else { excess.powi(-2) };
        let visits = &mut self.visits[block];
        // A firefly must not pass for a bright pixel, which would make its own error look small.
        let (first, second) = (first + ceded[0], second + ceded[1]);
        let [a, b] = [first, second].map(|radiance| radiance.element_sum() + DARK);
        self.agreements[usize::from(a < 2.0 * b && b < 2.0 * a)] += 1.0;
        let credible = 3.0 * first.min(second) + 2.0 / Rgb::from(self.plans[block].0);
        visits.means += (0.5 * (first + second)).min(credible).extend(0.5 * work as f32);
        visits.variances += Vec3::from(variances);
        visits.variance.add(variances.element_sum(), 1.0);
    }

    /// Works out the rates, which stay 1 unless `adapts`, the scales and the price.
    pub fn plan(&mut self, adapts: bool) {
        // Where single paths tell the brightness well, a lamp or a highlight must not brighten its neighbours.
        let surroundings = (2.0 * (self.agreements[0] / self.agreements[1]).powi(2)).clamp(0.02, SURROUNDINGS);
        self.agreements = self.agreements.map(|count| count * KEEP + 1.0);
        let sums = self.visits.iter().map(|visits| (visits.means, visits.variance.count)).collect();
        let means = smooth_means(sums, self.size, surroundings);
        let scales: Vec<Vec3> =
            means.iter().map(|mean| (3.0 * (mean.truncate() * mean.truncate() + DARK)).recip()).collect();
        let relative = |(visits, scale): (&Visits, &Vec3)| {
            visits.variance.scaled(visits.variances.dot(*scale) / visits.variance.sum.max(1e-30))
        };
        let variances = spread_outliers(self.visits.iter().zip(&scales).map(relative).collect(), self.size);
        let noises: Vec<Vec2> =
            variances.iter().zip(&means).map(|(&variance, mean)| Vec2::new(variance, mean.w)).collect();

        let needs: Vec<f32> = noises.iter().map(|noise| (noise.x / noise.y.max(1e-9)).sqrt()).collect();
        let mut rates = vec![1.0; needs.len()];
        let mut scale = 1.0 / mean(needs.iter().copied());
        for _ in 0..if adapts && scale.is_finite() { 4 } else { 0 } {
            rates
                .iter_mut()
                .zip(&needs)
                .for_each(|(rate, need)| *rate = (need * scale).clamp(LOWEST_RATE, HIGHEST_RATE));
            scale /= mean(rates.iter().copied());
        }

        if let Vec2 { x: sum, y: count @ 1.0.. } = std::mem::take(&mut self.log_prices) {
            self.price = FIRST_SAMPLES * (sum / count).exp();
        }
        self.difficulty = mean(noises.iter().map(|noise| (noise.x * noise.y).sqrt())).powi(2);
        self.plans = scales.iter().zip(rates).map(|(scale, rate)| (scale.map(f32::sqrt), rate)).collect();

        for visits in &mut self.visits {
            *visits = Visits {
                means: visits.means * KEEP,
                variances: visits.variances * KEEP,
                variance: visits.variance.faded(KEEP),
            };
        }
    }
}

fn mean(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = values.len() as f64;
    (values.map(f64::from).sum::<f64>() / count) as f32
}

/// Turns sums and their counts into means, each drawn towards the mean of its surroundings.
fn smooth_means(sums: Vec<(Vec4, f32)>, size: [usize; 2], surroundings: f32) -> Vec<Vec4> {
    if let [(sum, count)] = sums[..] {
        return vec![sum / count.max(1e-9)];
    }
    let halved = halve(&sums, size, |total, sum| *total = (total.0 + sum.0, total.1 + sum.1));
    let around = double(&smooth_means(halved, size.map(|side| side.div_ceil(2)), surroundings), size);
    sums.iter()
        .zip(around)
        .map(|(&(sum, count), around)| (sum + surroundings * around) / (count + surroundings))
        .collect()
}

/// Each block's mean, with its outliers shared among more and more of its neighbours.
fn spread_outliers(masses: Vec<Mass>, size: [usize; 2]) -> Vec<f32> {
    if let [mass] = masses[..] {
        return vec![mass.mean()];
    }
    let (kept, handed_up): (Vec<f32>, Vec<Mass>) = masses.into_iter().map(Mass::divide).unzip();
    let shared = spread_outliers(halve(&handed_up, size, Mass::join), size.map(|side| side.div_ceil(2)));
    kept.iter().zip(double(&shared, size)).map(|(kept, shared)| kept + shared).collect()
}

/// Adds a grid up in squares of four.
fn halve<T: Copy + Default>(grid: &[T], [width, height]: [usize; 2], add: impl Fn(&mut T, T)) -> Vec<T> {
    let mut halved = vec![T::default(); width.div_ceil(2) * height.div_ceil(2)];
    for (y, row) in grid.chunks(width).enumerate() {
        row.iter().enumerate().for_each(|(x, &value)| add(&mut halved[y / 2 * width.div_ceil(2) + x / 2], value));
    }
    halved
}

/// Interpolates a halved grid back to its size.
fn double<T>(halved: &[T], [width, height]: [usize; 2]) -> Vec<T>
where
    T: Copy + std::ops::Add<Output = T> + std::ops::Mul<f32, Output = T>,
{
    let neighbours = |i: usize, count: usize| [i / 2, (i / 2 + i % 2 * 2).saturating_sub(1).min((count - 1) / 2)];
    let mix = |[near, far]: [T; 2]| near * 0.75 + far * 0.25;
    let mut grid = Vec::with_capacity(width * height);
    for y in 0..height {
        let [near, far] = neighbours(y, height).map(|y| &halved[y * width.div_ceil(2)..]);
        grid.extend((0..width).map(|x| mix(neighbours(x, width).map(|x| mix([near[x], far[x]])))));
    }
    grid
}
