//! Applies a [`Bias`](crate::path::Bias), and keeps account of the light that it removes.

use super::{Film, Pixel, PixelStats, Tile};
use crate::math::{Rgb, luminance};
use crate::stats::pareto::Pareto;

impl Tile {
    /// Scales a sample down to the clamp's luminance, which keeps its hue. The pixel loses `E[(Y - limit)₊]`.
    #[inline]
    pub(super) fn clamped(&mut self, place: usize, radiance: Rgb, weight: f32) -> Rgb {
        let Some(limit) = self.clamp else { return radiance };
        let value = luminance(radiance);
        if !(value > limit && value.is_finite()) {
            return radiance;
        }
        self.removed[place] += f64::from(weight) * f64::from(value - limit);
        radiance * (limit / value)
    }

    /// Adds what the same clamp has removed in another render of this tile.
    pub fn add_removed(&mut self, other: &[f64]) {
        self.removed.iter_mut().zip(other).for_each(|(sum, other)| *sum += other);
    }
}

impl Film {
    /// A pixel's statistics with what the clamp has removed from it, and smoothed if that is asked for.
    pub(super) fn biased(&self, index: usize, mut stats: PixelStats) -> PixelStats {
        if self.bias.any() {
            let (tile, place) = self.locate(index);
            let pixel = &tile.pixels[place];
            stats.removed =
                tile.removed.get(place).map_or(0.0, |sum| sum / pixel.weight().max(f64::MIN_POSITIVE)) as f32;
            if self.bias.psis {
                smooth(pixel, &mut stats);
            }
        }
        stats
    }
}

/// PSIS (Vehtari et al. 2024) on the tail that a pixel keeps. Only luminance is known of those samples, so the pixel's
/// colour is scaled as a whole. Its variance becomes that of the smoothed samples, taken as independent.
fn smooth(pixel: &Pixel, stats: &mut PixelStats) {
    let (tail, mean, variance) = (pixel.tail(), pixel.mean().w, pixel.independent_variance().w);
    let Some(fit) = Pareto::fit_tail(&tail, pixel.samples().into()).filter(|_| mean > 0.0 && variance > 0.0) else {
        return;
    };
    let (mut removed, mut before, mut after) = (0.0, 0.0, 0.0);
    for (raw, smoothed) in tail.into_iter().zip(fit.smoothed()) {
        let [raw, smoothed] = [raw, smoothed].map(|value| value / pixel.weight());
        removed += raw - smoothed;
        before += raw * raw;
        after += smoothed * smoothed;
    }
    // The tail has only three digits, so the difference could come out below what the smoothed values alone give.
    let calm = (1.0 + (after - before) / variance).max((after / before).min(1.0)) as f32;
    stats.color *= (1.0 - removed / mean).max(0.0) as f32;
    stats.variance *= calm;
    stats.color_variance *= calm;
    stats.removed += removed.min(mean) as f32;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::film::{Extras, Window};
    use crate::path::Bias;
    use crate::path::Sample;
    use crate::stats::importance::Weighted;

    fn pixel_of(values: &[f64], bias: Bias) -> PixelStats {
        let mut film = Film::new(Window { x: 0, y: 0, width: 1, height: 1 }, Extras { bias, ..Extras::default() });
        for &value in values {
            film.tiles[0].add(0, &Sample { radiance: Rgb::splat(value as f32), ..Sample::default() }, 1.0, 0.0);
        }
        film.develop(true).pixels[0]
    }

    #[test]
    fn a_clamp_acts_on_every_sample_however_many_are_above_it() {
        let pixel = pixel_of(&[0.0, 1.0, 4.0, 12.0].repeat(100), Bias { clamp: Some(2.0), psis: false });
        assert!((pixel.color.x - 1.25).abs() < 1e-5 && (pixel.removed - 3.0).abs() < 1e-5, "{pixel:?}");
    }

    /// At 100 samples the whole tail fits among those that a pixel keeps.
    #[test]
    fn smoothing_agrees_with_that_of_the_whole_sample() {
        let mut values: Vec<f64> = (0..100).map(|rank| ((f64::from(rank) + 0.5) / 100.0).powf(-0.5)).collect();
        values[0] = 300.0;
        let sample = Weighted::of_weights(values.clone());
        let (plain, smoothed) = (sample.plain(), sample.smoothed().plain());
        let pixel = pixel_of(&values, Bias { clamp: None, psis: true });
        assert!((f64::from(pixel.color.x) / smoothed.value - 1.0).abs() < 0.01 && smoothed.value < 0.7 * plain.value);
        assert!((f64::from(pixel.color.x + pixel.removed) / plain.value - 1.0).abs() < 1e-5);
        let floor = smoothed.error.powi(2);
        assert!(
            (0.9 * floor..floor + 0.03 * plain.error.powi(2)).contains(&pixel.variance.into()),
            "{pixel:?} {floor}"
        );
    }
}
