//! How many samples each pass brings each pixel to. The schedule is the same whatever the budget.

use std::ops::Range;

use rayon::prelude::*;

use crate::film::{Tile, Window};
use crate::learn::Picture;
use crate::math::{hash, unit_float};

/// Every pixel gets this many samples before any gets more.
const EVEN_SAMPLES: u32 = 4;

/// Enough for a variance. A pixel gets at least this many, or else three quarters of the mean.
const FEWEST_SAMPLES: u32 = 16;

/// With light paths, a pass adds two samples to each pixel, or this many in all if that is more.
const SHORT_PASS: usize = 1 << 15;

/// One round in which pixels take samples.
pub struct Pass<'a> {
    /// The mean samples in a pixel that it starts from and stands for.
    pub means: Range<u32>,
    window: Window,
    /// What earlier passes have brought each pixel to; empty if that is the mean.
    counts: &'a [u32],
    /// If samples are spread unevenly.
    rates: Option<&'a Picture>,
    has_light_paths: bool,
}

impl<'a> Pass<'a> {
    pub fn new(
        mean: u32,
        window: Window,
        counts: &'a [u32],
        rates: Option<&'a Picture>,
        has_light_paths: bool,
    ) -> Self {
        let means = mean..samples_after(mean, window.area(), has_light_paths);
        Self { rates: rates.filter(|_| means.end > EVEN_SAMPLES), means, window, counts, has_light_paths }
    }

    /// The numbers of a pixel's samples in this pass.
    #[inline]
    pub fn samples(&self, pixel: [u32; 2]) -> Range<u32> {
        let start = self.counts.get(self.window.index(pixel)).map_or(self.means.start, |&count| count);
        start..match self.rates.map(|picture| picture.rate(pixel)) {
            None => self.means.end,
            Some(rate) if self.has_light_paths => start + increase(&self.means, rate, pixel),
            Some(rate) => share_of(self.means.end, rate, pixel).max(start),
        }
    }

    /// Where the pass is cut off for every pixel, if the mean may not exceed `limit`.
    pub fn ceiling(&self, limit: u32) -> Option<u32> {
        (self.rates.is_none() && self.means.end > limit).then_some(limit)
    }

    /// The counts that the next pass starts from.
    pub fn final_counts(&self) -> Vec<u32> {
        self.window.positions().take(self.counts.len()).map(|pixel| self.samples(pixel).end).collect()
    }
}

/// The mean samples in a pixel after the pass that starts at `mean`: up to 16 one at a time, and from there eight passes
/// to each doubling. Light paths keep passes short, as a pass that is cut off wastes them.
fn samples_after(mean: u32, area: usize, has_light_paths: bool) -> u32 {
    let longest = if has_light_paths { (SHORT_PASS / area).max(2).ilog2() } else { u32::MAX };
    let step = 1 << mean.max(8).ilog2().saturating_sub(3).min(longest);
    (mean + 1).next_multiple_of(step)
}

/// The samples per pixel that the state is trained for in the pass that starts at `mean`. It changes twice in each
/// doubling, as each change disturbs the strata. The first pass is untrained, so that a picture appears at once.
pub fn samples_trained_for(mean: u32) -> u32 {
    match mean {
        0 => 0,
        1..8 => (mean + 1).next_power_of_two(),
        _ => (mean + 1).next_multiple_of(1 << (mean.ilog2() - 1)),
    }
}

/// The samples that a pixel adds at `rate` times the mean's growth. It takes at least one, to carry its light paths.
fn increase(means: &Range<u32>, rate: f32, [x, y]: [u32; 2]) -> u32 {
    let dither = unit_float((hash(x.into(), y.into()) as u32).wrapping_add(means.start.wrapping_mul(0x9e37_79b9)));
    ((means.len() as f32 * rate + dither) as u32).max(1)
}

/// The samples that a pixel is due at `rate` times the mean. The count has two binary digits, because Sobol points are
/// most even in runs of a power of two; each pixel rounds up or down by a habit of its own.
fn share_of(mean: u32, rate: f32, [x, y]: [u32; 2]) -> u32 {
    let due = (mean as f32 * rate).max((mean - mean / 4).clamp(2, FEWEST_SAMPLES) as f32);
    let step = (1 << (due as u32).ilog2().saturating_sub(1)).max(2);
    (due / step as f32 + unit_float(hash(x.into(), y.into()) as u32)) as u32 * step
}

/// The samples that each tile may add on its way to the targets, and whether the allowance covers them all. If it
/// does not, tiles are served in a scattered order that never changes.
pub fn quotas(tiles: &[Tile], target: impl Fn([u32; 2]) -> u32 + Sync, mut allowance: u64) -> (Vec<u64>, bool) {
    let missing = |tile: &Tile| {
        let pixels = tile.window.positions().zip(&tile.pixels);
        pixels.map(|(position, pixel)| u64::from(target(position).saturating_sub(pixel.samples()))).sum()
    };
    let mut quotas: Vec<u64> = tiles.par_iter().with_min_len(64).map(missing).collect();
    let is_affordable = quotas.iter().sum::<u64>() <= allowance;
    for tile in (0..tiles.len() as u64).map(scattered_order(tiles.len() as u64)) {
        let quota = &mut quotas[tile as usize];
        *quota = allowance.min(*quota);
        allowance -= *quota;
    }
    (quotas, is_affordable)
}

/// A cycle through the numbers below `count` in golden-ratio steps, so that any stretch of it is well spread.
pub fn scattered_order(count: u64) -> impl Fn(u64) -> u64 {
    let is_coprime = |&stride: &u64| {
        std::iter::successors(Some((count, stride)), |&(a, b)| (b > 0).then(|| (b, a % b))).last() == Some((1, 0))
    };
    let stride = ((count as f64 * 0.618_034) as u64..).find(is_coprime).unwrap_or(1);
    move |number| number % count * stride % count
}
