//! How many samples each pass brings each pixel to. The schedule is the same whatever the budget.

use rayon::prelude::*;

use crate::film::Tile;
use crate::math::{hash, unit_float};

/// Every pixel gets this many samples before any gets more.
pub const EVEN_SAMPLES: u32 = 4;

/// Enough for a variance. A pixel gets at least this many, or else three quarters of the mean.
const FEWEST_SAMPLES: u32 = 16;

/// The mean samples in a pixel after a pass: 1 to 16 one at a time, and from there eight passes to each doubling.
pub fn samples_after(pass: u32) -> u32 {
    match pass + 1 {
        count @ ..16 => count,
        step => (8 + step % 8) << (step / 8 - 1),
    }
}

/// The samples per pixel that the learned state of a pass is trained for. It changes twice in each doubling, as each
/// change disturbs the strata. The first pass is untrained, so that a picture appears at once.
pub fn samples_trained_for(pass: u32) -> u32 {
    match pass {
        0 => 0,
        1..8 => (pass + 1).next_power_of_two(),
        _ => samples_after((pass + 1).next_multiple_of(4) - 1),
    }
}

/// The samples that a pixel is due at `rate` times the mean. The count has two binary digits, because Sobol points are
/// most even in runs of a power of two; each pixel rounds up or down by a habit of its own.
pub fn share_of(mean: u32, rate: f32, [x, y]: [u32; 2]) -> u32 {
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
