//! Are two renders the same image, up to noise?
//!
//! The difference is summed over the whole image and over ever finer tiles, in luminance and in each colour, and each
//! sum is set against its standard error. The images *differ* if one of these tests rejects after Bonferroni's
//! correction. They *agree* if none does and the 95% intervals of the whole image and of its 4×4 tiles lie within a
//! tolerance. Otherwise there is too much noise to tell.

mod measurement;
mod tiles;

use rayon::prelude::*;
use serde::Serialize;

pub use measurement::{CHANNELS, Measurement};
pub use tiles::{Tile, Tiling};

use crate::film::Window;
use crate::stats::normal;

/// The chance of "differ" for two renders of the same image is at most about this.
pub const FALSE_ALARMS: f64 = 0.004;
/// Each of the 4×4 tiles gets this many times the whole image's tolerance.
pub const TILE_TOLERANCE: f64 = 5.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Verdict {
    #[serde(rename = "agree")]
    Agree,
    #[serde(rename = "differ")]
    Differ,
    #[serde(rename = "cannot tell")]
    CannotTell,
}

#[derive(Debug, thiserror::Error)]
#[error("the images are of different sizes, {}x{} and {}x{}", .0[0], .0[1], .1[0], .1[1])]
pub struct SizesDiffer([u32; 2], [u32; 2]);

/// How image B differs from image A.
#[derive(Clone, Debug)]
pub struct Difference {
    pub verdict: Verdict,
    /// The whole image's luminance.
    pub whole: Tile,
    /// The test that came nearest to rejecting, or went furthest beyond.
    pub strongest: Tile,
    /// The z-score at which that test rejects.
    pub threshold: f64,
    pub tests: usize,
    /// The least tolerance that the intervals lie within.
    pub tolerance_met: f64,
    /// From the whole image to the finest tiles.
    pub tilings: Vec<Tiling>,
}

/// Tests two images; `tolerance` is the share of the brightness within which they must be shown to agree.
pub fn diff(a: &Measurement, b: &Measurement, tolerance: f64) -> Result<Difference, SizesDiffer> {
    if a.size != b.size {
        return Err(SizesDiffer(a.size, b.size));
    }
    let weights = tiles::weights(a, b);
    let cells: Vec<_> = (0..CHANNELS.len()).into_par_iter().map(|c| tiles::Cells::new(a, b, c, &weights)).collect();
    let mut tilings: Vec<Tiling> = [1, 4, 16, 64].into_par_iter().map(|grid| Tiling::new(&cells, grid)).collect();
    tilings.dedup_by_key(|tiling| tiling.grid);

    // Each tiling gets an equal share of the false alarms, and shares it among its tests.
    let scored = tilings.iter().flat_map(|tiling| {
        let threshold = normal::exceeded_with(FALSE_ALARMS / (2 * tilings.len() * tiling.tiles.len()) as f64);
        tiling.tiles.iter().map(move |tile| (*tile, threshold))
    });
    let beyond = |(tile, threshold): &(Tile, f64)| tile.z.abs() - threshold;
    let whole = tilings[0].tiles[0];
    let strongest = scored.reduce(|best, next| if beyond(&next) > beyond(&best) { next } else { best });
    let (strongest, threshold) = strongest.expect("the whole image is a tile");

    let needs = |(tiling, factor): (&Tiling, f64)| {
        // Dark tiles and dim colours are held to the image's mean luminance, not to their own.
        let floor = |tile: &Tile| whole.level * area(tile.region) / area(whole.region);
        let needed = |tile: &Tile| (tile.change.abs() + tile.margin) / tile.level.max(floor(tile));
        tiling.tiles.iter().map(needed).fold(0.0, f64::max) / factor
    };
    let tolerance_met = tilings.iter().zip([1.0, TILE_TOLERANCE]).map(needs).fold(0.0, f64::max);
    let found_no_light = whole.level == 0.0 && a.too_few.iter().chain(&b.too_few).any(|&few| few);
    let verdict = match () {
        () if strongest.z.abs() > threshold => Verdict::Differ,
        () if tolerance_met <= tolerance && !found_no_light => Verdict::Agree,
        () => Verdict::CannotTell,
    };
    let tests = tilings.iter().map(|tiling| tiling.tiles.len()).sum();
    Ok(Difference { verdict, whole, strongest, threshold, tests, tolerance_met, tilings })
}

fn area(region: Window) -> f64 {
    f64::from(region.width) * f64::from(region.height)
}

/// Each pixel's difference in luminance, B − A, over its standard error; NaN where the variance is unknown.
///
/// Without variance layers the error is the spread of the differences in the 5×5 pixels around. Where
/// there is nothing but rounding, the score is 0.
pub fn z_scores(a: &Measurement, b: &Measurement) -> Vec<f32> {
    let change = |at: usize| b.value(0, at) - a.value(0, at);
    let z = |at: usize| {
        let variance = match (&a.variance[0], &b.variance[0]) {
            (Some(_), Some(_)) if a.too_few[at] || b.too_few[at] => f32::NAN,
            (Some(first), Some(second)) => first[at] + second[at],
            _ => {
                let around = || super::around(at, a.size, 2).map(change);
                let count = around().count() as f32;
                let mean = around().sum::<f32>() / count;
                around().map(|change| (change - mean).powi(2)).sum::<f32>() / (count - 1.0)
            }
        };
        let rounding = (a.rounding + b.rounding) * a.color[at].abs().max_element();
        let is_rounded = change(at).abs() <= rounding && variance <= rounding * rounding;
        if is_rounded { 0.0 } else { change(at) / variance.sqrt() }
    };
    (0..a.color.len()).into_par_iter().map(z).collect()
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::*;
    use crate::film::{Layers, PixelStats, Status};
    use crate::math::{hash, unit_float};
    use crate::stats::Moments;

    #[test]
    fn rounding_scores_nothing_but_a_real_change_of_an_exact_pixel_does() {
        let exact = |value: f32| Measurement::of_colors([3, 3], vec![Vec3::splat(value); 9]);
        assert_eq!(z_scores(&exact(4.575), &exact(4.575005))[4], 0.0);
        assert!(z_scores(&exact(4.575), &exact(4.6))[4] > 100.0);
    }

    /// A ramp with a lamp in it, of whose 64 samples in a pixel this share carries light.
    fn render(seed: u64, hit_rate: f32, gain: impl Fn(u64, u64) -> f32) -> Measurement {
        let pixel = |at: u64| {
            let (x, y) = (at % 64, at / 64);
            let truth = gain(x, y) * if x / 8 == 3 && y < 4 { 50.0 } else { 0.1 + y as f32 / 64.0 };
            let hit = |sample: u64| unit_float(hash(hash(seed, at), sample) as u32) < hit_rate;
            let samples =
                Moments::from_iter((0..64).map(|sample| f64::from(f32::from(hit(sample)) * truth / hit_rate)));
            let variance = samples.variance() as f32 / 64.0;
            PixelStats {
                color: Vec3::splat(samples.mean as f32),
                variance,
                color_variance: Vec3::splat(variance),
                status: if samples.ess() < 10.0 { Status::TooFewSamples } else { Status::Trustworthy },
                ..PixelStats::default()
            }
        };
        Measurement::of_layers(&Layers { width: 64, height: 64, pixels: (0..64 * 64).map(pixel).collect() })
    }

    fn foreign(image: Measurement) -> Measurement {
        Measurement::of_colors(image.size, image.color)
    }

    fn verdict(a: &Measurement, b: &Measurement) -> Verdict {
        diff(a, b, 0.01).unwrap().verdict
    }

    #[test]
    fn seeds_agree_and_two_percent_differs_with_or_without_variances() {
        for (seed, read) in (0..20).zip([std::convert::identity, foreign].into_iter().cycle()) {
            let [a, b, brighter] =
                [(0, 1.0), (100, 1.0), (200, 1.02)].map(|(more, gain)| render(seed + more, 0.7, |_, _| gain));
            assert_eq!(verdict(&a, &read(b)), Verdict::Agree, "{seed}");
            let found = diff(&a, &read(brighter), 0.01).unwrap();
            assert_eq!(found.verdict, Verdict::Differ);
            assert!((found.whole.change - 0.02 * found.whole.level).abs() < 2.0 * found.whole.margin);
        }
    }

    #[test]
    fn a_small_patch_is_found() {
        let patch = render(2, 0.7, |x, y| if x / 8 == 5 && y / 8 == 2 { 0.7 } else { 1.0 });
        let found = diff(&render(1, 0.7, |_, _| 1.0), &patch, 0.01).unwrap();
        assert_eq!(
            (found.verdict, found.strongest.region),
            (Verdict::Differ, Window { x: 40, y: 16, width: 8, height: 8 })
        );
    }

    #[test]
    fn rare_hits_are_no_difference() {
        let smooth = render(0, 0.95, |_, _| 1.0);
        for (seed, read) in (1..=20).zip([std::convert::identity, foreign].into_iter().cycle()) {
            assert_eq!(verdict(&smooth, &read(render(seed, 0.0005, |_, _| 1.0))), Verdict::CannotTell, "{seed}");
        }
    }

    #[test]
    fn rounding_is_no_difference() {
        let exact = render(0, 1.0, |_, _| 1.0);
        let eight_bits = exact.color.iter().map(|color| color.map(|value| f32::from_bits(value.to_bits() & !0xffff)));
        assert_eq!(verdict(&exact, &Measurement::of_colors(exact.size, eight_bits.collect())), Verdict::Agree);
        assert_eq!(verdict(&exact, &render(0, 1.0, |_, _| 1.001)), Verdict::Differ);
    }
}
