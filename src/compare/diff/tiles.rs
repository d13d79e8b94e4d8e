//! Sums of the difference over tiles, and their standard errors.

use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{CHANNELS, Measurement};
use crate::film::Window;
use crate::stats::{normal, student_95};

/// The side of the cells that tiles are made of. Nearly all of a pixel filter's correlation stays inside one.
const CELL: u32 = 4;
/// Makes up for the correlation between neighbouring cells under a Gaussian filter of half a pixel.
const CORRELATION: f64 = 1.3;

/// One test: the weighted sum of B − A over a region, in one channel.
#[derive(Clone, Copy, Debug)]
pub struct Tile {
    pub region: Window,
    pub channel: &'static str,
    pub change: f64,
    /// Half the 95% interval of `change`.
    pub margin: f64,
    /// The same sum over A alone, or over B where A is black.
    pub level: f64,
    /// The evidence, as the normal deviate that is as unlikely.
    pub z: f64,
}

/// A grid of tiles, channel by channel and row by row.
#[derive(Clone, Debug)]
pub struct Tiling {
    pub grid: [u32; 2],
    pub tiles: Vec<Tile>,
}

/// Weights that keep lamps and highlights, with their noisy edges, from drowning the rest of the image.
///
/// A pixel's weight depends on its neighbours alone, and on the darker image there, so that its own noise and either
/// image's fireflies leave the weighted difference unbiased.
pub(super) fn weights(a: &Measurement, b: &Measurement) -> Vec<f32> {
    let level = |at: usize| a.brightest_neighbour(0, at).min(b.brightest_neighbour(0, at));
    let levels: Vec<f32> = (0..a.color.len()).into_par_iter().map(level).collect();
    let mut lit: Vec<f32> = levels.iter().copied().filter(|&level| level > 0.0).collect();
    let rank = lit.len() * 9 / 10;
    let cap = if lit.is_empty() { 1.0 } else { *lit.select_nth_unstable_by(rank, f32::total_cmp).1 };
    levels.into_iter().map(|level| cap / level.max(cap)).collect()
}

/// Weighted sums over some pixels.
#[derive(Clone, Copy, Default)]
struct Sums {
    a: f64,
    b: f64,
    /// Of `b - a`, from the variance layers.
    variance: f64,
    rounding: f64,
    /// The number of cells, and the sum of their squared differences.
    cells: f64,
    squares: f64,
}

/// One channel of two images, summed over cells.
pub(super) struct Cells {
    channel: usize,
    size: [u32; 2],
    side: u32,
    sums: Vec<Sums>,
    has_variance: bool,
    /// The size of one rare bright sample in A and in B.
    spikes: [f64; 2],
}

impl Cells {
    pub fn new(a: &Measurement, b: &Measurement, channel: usize, weights: &[f32]) -> Self {
        let [width, height] = a.size;
        let side = (width.min(height) / 8).clamp(1, CELL);
        let columns = width.div_ceil(side);
        let mut sums = vec![Sums { cells: 1.0, ..Sums::default() }; columns as usize * height.div_ceil(side) as usize];
        let variances = a.variance[channel].as_ref().zip(b.variance[channel].as_ref());
        let spikes = [spike(a, b, channel, weights), spike(b, a, channel, weights)];
        // How many times the light it stands for one rare sample of each image is, judged by the other's mean.
        let mean = |image: &Measurement| {
            (0..weights.len()).map(|at| f64::from(weights[at] * image.value(channel, at))).sum::<f64>()
                / weights.len() as f64
        };
        let rarities = [(spikes[0], mean(b)), (spikes[1], mean(a))]
            .map(|(spike, mean)| if mean > 0.0 { (spike / mean).max(1.0) } else { 1.0 });
        for (at, &weight) in weights.iter().enumerate() {
            let cell = &mut sums[(at as u32 / width / side * columns + at as u32 % width / side) as usize];
            let (weight, first, second) = (f64::from(weight), a.value(channel, at), b.value(channel, at));
            cell.a += weight * f64::from(first);
            cell.b += weight * f64::from(second);
            let rounding = |image: &Measurement| image.rounding * image.color[at].abs().max_element();
            cell.rounding += weight * f64::from(rounding(a).max(rounding(b)));
            if let Some((of_a, of_b)) = variances {
                // Where a layer is only a lower bound, the squared difference estimates the variance without bias.
                let least = if a.too_few[at] || b.too_few[at] { f64::from(second - first).powi(2) } else { 0.0 };
                // Where an image has found nothing, what it missed may be as rare as what it found elsewhere.
                let is_blank = [a.too_few[at] && first == 0.0, b.too_few[at] && second == 0.0];
                let least = least * is_blank.iter().position(|&is| is).map_or(1.0, |side| rarities[side]);
                cell.variance += weight * weight * f64::from(of_a[at] + of_b[at]).max(least);
            }
        }
        sums.iter_mut().for_each(|cell| cell.squares = (cell.b - cell.a).powi(2));
        Self { channel, size: a.size, side, sums, has_variance: variances.is_some(), spikes }
    }

    fn test(&self, columns: [u32; 2], rows: [u32; 2]) -> Tile {
        let stride = self.size[0].div_ceil(self.side);
        let cells =
            (rows[0]..rows[1]).flat_map(|row| (columns[0]..columns[1]).map(move |column| row * stride + column));
        let sum = cells.map(|at| self.sums[at as usize]).fold(Sums::default(), |sum, cell| Sums {
            a: sum.a + cell.a,
            b: sum.b + cell.b,
            variance: sum.variance + cell.variance,
            rounding: sum.rounding + cell.rounding,
            cells: sum.cells + cell.cells,
            squares: sum.squares + cell.squares,
        });
        let change = sum.b - sum.a;
        let (variance, freedom) = match () {
            () if self.has_variance => (sum.variance, 1e6),
            () if sum.cells > 1.0 => {
                let spread = (sum.cells * sum.squares - change * change).max(0.0) / (sum.cells - 1.0);
                (CORRELATION * spread, sum.cells - 1.0)
            }
            () => (change * change, 1.0),
        };
        // The darker image may have missed rare samples here, and their variance with them: a Poisson count of spikes
        // that sums to `change` has the variance `change × spike`.
        let missed = change.abs() * self.spikes[usize::from(change < 0.0)];
        let excess = change.abs() - sum.rounding;
        let t = if excess > 0.0 { excess / (variance + missed).sqrt() } else { 0.0 };
        let chance = StudentsT::new(0.0, 1.0, freedom).map_or(0.5, |student| student.sf(t));
        let z = if self.has_variance { t } else { normal::exceeded_with(chance.max(1e-300)) };
        let [x, right] = columns.map(|column| (column * self.side).min(self.size[0]));
        let [y, bottom] = rows.map(|row| (row * self.side).min(self.size[1]));
        Tile {
            region: Window { x, y, width: right - x, height: bottom - y },
            channel: CHANNELS[self.channel],
            change,
            margin: variance.sqrt() * if self.has_variance { 1.96 } else { student_95(freedom) },
            level: if sum.a == 0.0 { sum.b } else { sum.a }.abs(),
            z: z.min(1e6).copysign(change),
        }
    }
}

/// The size of the spikes that carry an image's variance: Σs³ / Σs², where s is how far a pixel stands above both its
/// neighbours and the other image.
fn spike(image: &Measurement, other: &Measurement, channel: usize, weights: &[f32]) -> f64 {
    let (mut cubes, mut squares) = (0.0, f64::MIN_POSITIVE);
    for (at, weight) in weights.iter().enumerate() {
        let (value, ground) = (image.value(channel, at), other.value(channel, at));
        if value > ground {
            let height = f64::from(weight * (value - image.brightest_neighbour(channel, at).max(ground)).max(0.0));
            cubes += height.powi(3);
            squares += height.powi(2);
        }
    }
    cubes / squares
}

impl Tiling {
    /// At most `grid` tiles each way, of at least two cells each way.
    pub(super) fn new(channels: &[Cells], grid: u32) -> Self {
        let cells = channels[0].size.map(|pixels| pixels.div_ceil(channels[0].side));
        let grid = cells.map(|cells| grid.min(cells / 2).max(1));
        let span = |axis: usize, tile: u32| [tile, tile + 1].map(|edge| edge * cells[axis] / grid[axis]);
        let places = || (0..grid[1]).flat_map(|row| (0..grid[0]).map(move |column| (column, row)));
        let tests = channels.iter().flat_map(|cells| places().map(move |(x, y)| cells.test(span(0, x), span(1, y))));
        Self { grid, tiles: tests.collect() }
    }

    /// The tiles of luminance.
    pub fn luminance(&self) -> &[Tile] {
        &self.tiles[..self.tiles.len() / CHANNELS.len()]
    }
}
