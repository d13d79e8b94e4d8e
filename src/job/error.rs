//! Decides whether a render has reached a target error.
//!
//! The decision is one for the whole picture, so no pixel's samples have a noticeable say in their own number.

use glam::DVec4;
use rayon::prelude::*;

use crate::film::{Film, Pixel, PixelStats, Status};
use crate::stats::error_scale;

/// No error is believed from fewer samples than these, in a pixel and in the whole picture.
const LEAST_SPP: u32 = 16;
const LEAST_SAMPLES: u64 = 1 << 16;

/// The same where most of what the camera sees has hardly found light: it may be black, or lit by rare paths.
const LEAST_SPP_IN_THE_DARK: u64 = 256;
const LEAST_SAMPLES_IN_THE_DARK: u64 = 1 << 25;

/// The first sample count from `spp` on at which the error is checked. There are eight to each doubling.
pub fn next_check(spp: u32) -> u32 {
    let spp = spp.max(LEAST_SPP);
    spp.next_multiple_of(1 << (spp.ilog2() - 3))
}

/// What a film says of its own error.
#[derive(Clone, Copy, Debug)]
pub struct ErrorCheck {
    /// The square root of the estimated relMSE.
    pub error: f64,
    /// The same with one standard deviation of the relMSE added. A pixel's squared error has the mean `e` and the variance
    /// `2 e²`, so the margin is slight unless a few pixels hold much of the error.
    bound: f64,
    /// The samples in all pixels together: those so far, and the fewest from which the estimate is believed.
    samples: u64,
    least_samples: u64,
}

impl ErrorCheck {
    /// `is_independent` is as for [`Film::develop`].
    pub fn new(film: &Film, is_independent: bool) -> Self {
        let (develop, width) = (film.developer(is_independent), film.window.width as usize);
        let row = |y: usize| {
            let terms = (y * width..(y + 1) * width).map(|index| {
                let (stats, pixel) = (&develop(index), film.pixel(index));
                let is_dark = pixel.has_scattered() && stats.status == Status::TooFewSamples;
                let expected = squared_error(stats, pixel);
                DVec4::new(expected, 2.0 * expected * expected, is_dark.into(), pixel.has_scattered().into())
            });
            terms.sum::<DVec4>()
        };
        let rows: Vec<_> = (0..film.window.height as usize).into_par_iter().map(row).collect();
        let [expected, variance, dark, scattering] = rows.iter().sum::<DVec4>().into();
        let pixels = film.window.area() as u64;
        let least_samples = match 2.0 * dark > scattering {
            true => LEAST_SAMPLES_IN_THE_DARK.max(LEAST_SPP_IN_THE_DARK * pixels),
            false => LEAST_SAMPLES,
        };
        let [error, bound] = [expected, expected + variance.sqrt()].map(|sum| (sum / pixels as f64).sqrt());
        Self { error, bound, samples: film.sample_count(), least_samples }
    }

    pub fn meets(&self, target: f64) -> bool {
        self.bound <= target && self.samples >= self.least_samples
    }

    /// The samples in all pixels together that the target will take, if the error falls as `1 / √N`.
    pub fn samples_for(&self, target: f64) -> u64 {
        ((self.samples as f64 * (self.bound / target).powi(2)) as u64).max(self.least_samples)
    }
}

/// `V / (mean² + 0.01)`, with the brightest sample lowered to the second brightest in the mean. Left as it is, a lone
/// firefly would raise the mean as much as the deviation, and so hide its own error.
fn squared_error(stats: &PixelStats, pixel: &Pixel) -> f64 {
    let (total, [brightest, second, ..]) = (pixel.mean().w * pixel.weight(), pixel.tail());
    let rest = if total > 0.0 { (1.0 - (brightest - second) / total).max(0.0) } else { 1.0 };
    let color = stats.color * rest as f32;
    (stats.color_variance.as_dvec3() / error_scale(color).as_dvec3()).element_sum() / 3.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::film::{Extras, Window};
    use crate::math::{Rgb, hash, unit_float};

    /// 64 by 64 pixels of 64 samples, each a function of one uniform number, and their true error.
    fn check(truth: f64, sample: impl Fn(f32) -> f32) -> (ErrorCheck, f64) {
        let mut film = Film::new(Window { x: 0, y: 0, width: 64, height: 64 }, Extras::default());
        for (pixel, seed) in film.tiles.iter_mut().flat_map(|tile| &mut tile.pixels).zip(0..) {
            (0..64).for_each(|i| pixel.add(Rgb::splat(sample(unit_float(hash(seed, i) as u32))), 1.0, true));
        }
        let squares: f64 = (0..4096).map(|index| (film.pixel(index).mean().x - truth).powi(2)).sum();
        (ErrorCheck::new(&film, true), (squares / 4096.0 / (truth * truth + 0.01)).sqrt())
    }

    #[test]
    fn the_estimate_follows_the_true_error_with_and_without_fireflies() {
        for (check, error) in [check(0.5, |u| u), check(0.6, |u| if u < 1e-4 { 1000.0 } else { u })] {
            assert!((0.97..1.25).contains(&(check.error / error)), "{} {error}", check.error);
            assert!(check.meets(1.5 * error) && !check.meets(0.9 * error));
        }
    }

    /// As on the rim of a lamp, each pixel has a few equally bright samples.
    #[test]
    fn several_bright_samples_are_no_firefly() {
        let (check, error) = check(0.5, |u| if u < 0.125 { 4.0 } else { 0.0 });
        assert!((0.97..1.2).contains(&(check.error / error)), "{} {error}", check.error);
    }

    /// Four pixels hold all the error. Stopping when its mean meets the target would miss in four runs of ten.
    #[test]
    fn the_true_error_seldom_exceeds_a_target_that_few_pixels_decide() {
        let misses = |seed: &u64| {
            let mut film = Film::new(Window { x: 0, y: 0, width: 2, height: 2 }, Extras::default());
            for (pixel, place) in film.tiles[0].pixels.iter_mut().zip(0..) {
                (0..256).for_each(|i| pixel.add(Rgb::splat(unit_float(hash(hash(*seed, place), i) as u32)), 1.0, true));
            }
            let squares: f64 = (0..4).map(|index| (film.pixel(index).mean().x - 0.5).powi(2)).sum();
            (squares / 4.0 / 0.26).sqrt() > ErrorCheck::new(&film, true).bound
        };
        // A χ² with four degrees of freedom exceeds 4 + √8 with a chance of 0.145: 145 ± 11 times.
        assert!((100..190).contains(&(0..1000).filter(misses).count()));
    }

    #[test]
    fn a_picture_that_has_found_no_light_is_not_believed_at_once() {
        let (check, _) = check(0.0, |_| 0.0);
        assert_eq!((check.error, check.meets(0.02), check.samples_for(0.02)), (0.0, false, 1 << 25));
    }

    #[test]
    fn checks_fall_on_round_counts() {
        assert_eq!([0, 16, 17, 31, 33, 1000, 1025].map(next_check), [16, 16, 18, 32, 36, 1024, 1152]);
    }
}
