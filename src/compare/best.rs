//! Which strategy has the least variance in each pixel.

use rayon::prelude::*;

use super::{Basis, around};
use crate::film::{Layers, PixelStats, Status};
use crate::math::luminance;
use crate::stats::{Moments, error_scale};

/// The runner-up must be this many standard errors behind, in the 5×5 pixels around.
const SIGNIFICANCE: f64 = 3.0;

/// The index of the best render in each pixel, or `None` where noise cannot tell it from the next best.
pub fn best_in_each_pixel(renders: &[Layers], basis: Basis) -> Vec<Option<usize>> {
    let (size, count) = ([renders[0].width, renders[0].height], renders[0].pixels.len());
    let brightness = |at: usize| {
        let surest = renders.iter().map(|layers| &layers.pixels[at]).max_by(|a, b| a.ess.total_cmp(&b.ess));
        surest.map_or(0.0, |pixel| luminance(pixel.color.into()))
    };
    let brightness: Vec<f32> = (0..count).into_par_iter().map(brightness).collect();
    let costs = |layers: &Layers| -> Vec<f32> {
        let cost = |(pixel, &mean): (&PixelStats, &f32)| {
            let samples = if basis == Basis::Unequal { pixel.samples as f32 } else { 1.0 };
            samples * least_variance(pixel, mean) / error_scale(mean)
        };
        layers.pixels.iter().zip(&brightness).map(cost).collect()
    };
    let costs: Vec<Vec<f32>> = renders.par_iter().map(costs).collect();
    let best = |at: usize| {
        if renders.iter().all(|layers| matches!(layers.pixels[at].status, Status::Exact | Status::TooFewSamples)) {
            return None;
        }
        let mut leaders = [(f32::INFINITY, 0); 2];
        for (index, costs) in costs.iter().enumerate() {
            let entry = (around(at, size, 2).map(|near| costs[near]).sum(), index);
            leaders = if entry < leaders[0] {
                [entry, leaders[0]]
            } else if entry < leaders[1] {
                [leaders[0], entry]
            } else {
                leaders
            };
        }
        let [first, second] = leaders.map(|(_, index)| &costs[index]);
        // Each pixel's lead is scaled to lie between -1 and 1, so that one firefly cannot decide.
        let lead =
            |near: usize| f64::from((second[near] - first[near]) / (second[near] + first[near]).max(f32::MIN_POSITIVE));
        let lead = Moments::from_iter(around(at, size, 2).map(lead)).estimate();
        let winner = leaders[0].1;
        (lead.value > SIGNIFICANCE * lead.error && renders[winner].pixels[at].status != Status::TooFewSamples)
            .then_some(winner)
    };
    (0..count).into_par_iter().map(best).collect()
}

/// A pixel's variance; with few hits, at least what a mean of `mean` implies. If a share h of the samples carry light,
/// `V ≥ mean² (1/h − 1) / N`, and `h N` is unlikely to be more than three above the hits seen.
fn least_variance(pixel: &PixelStats, mean: f32) -> f32 {
    let samples = pixel.samples as f32;
    match pixel.status {
        Status::TooFewSamples => {
            pixel.variance.max(mean * mean * (1.0 / (pixel.hit_rate * samples + 3.0) - 1.0 / samples))
        }
        _ => pixel.variance,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::{hash, unit_float};

    fn render(seed: u64, variance: impl Fn(u64) -> f32, status: Status) -> Layers {
        let pixel = |at: u64| PixelStats {
            color: glam::Vec3::splat(if status == Status::TooFewSamples { 0.0 } else { 1.0 }),
            variance: variance(at % 64) * (0.5 + unit_float(hash(seed, at) as u32)),
            ess: if status == Status::TooFewSamples { 0.0 } else { 50.0 },
            samples: 64,
            status,
            ..PixelStats::default()
        };
        Layers { width: 64, height: 32, pixels: (0..64 * 32).map(pixel).collect() }
    }

    #[test]
    fn a_clear_lead_wins_a_tie_stays_blank_and_finding_no_light_loses() {
        let renders = [
            render(1, |_| 1e-3, Status::Trustworthy),
            render(2, |x| if x < 32 { 4e-4 } else { 1e-3 }, Status::Trustworthy),
            render(3, |_| 0.0, Status::TooFewSamples),
        ];
        let best = best_in_each_pixel(&renders, Basis::EqualSamples);
        assert!(best.chunks(64).all(|row| row[..30].iter().all(|&best| best == Some(1))));
        assert!(best.chunks(64).flat_map(|row| &row[35..]).flatten().count() < 29 * 32 / 20);
    }
}
