//! How heavy is a sample's tail? The generalised Pareto fit of Zhang and Stephens (2009), and the diagnostic `k̂` and
//! the smoothing that Vehtari et al. (2024) build on it.
//!
//! A tail of index `k` has moments of order below `1/k` only: a variance if `k < 1/2`, a mean if `k < 1`.

use serde::Serialize;

/// Fewer samples than this say too little of their tail.
pub const MIN_SAMPLES: u64 = 256;
/// Fewer non-zero samples than this say too little of their tail, or of their variance.
pub const MIN_HITS: u64 = 10;
/// The variance is infinite from this tail index up.
pub const INFINITE_VARIANCE: f64 = 0.5;
/// Above this tail index no practical number of samples gives a reliable mean.
pub const UNRELIABLE: f64 = 0.7;

/// What the largest values of a sample say of its error bar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tail {
    /// Under [`MIN_SAMPLES`] samples or [`MIN_HITS`] hits.
    TooFew,
    /// `k̂ > 0.7`, and the largest value is over three times the eighth largest.
    Heavy,
    /// No fit, `k̂ ≤ 0`, or `k̂ > 0.7` without that gap, as two clusters of bounded values give.
    Bounded,
    /// `0 < k̂ ≤ 0.5`.
    Light,
    /// `0.5 < k̂ ≤ 0.7`.
    Moderate,
}

/// How many of `count` values make the tail: `M = ⌈min(N/5, 3√N)⌉`.
pub fn tail_length(count: u64) -> usize {
    let count = count as f64;
    (count / 5.0).min(3.0 * count.sqrt()).ceil() as usize
}

/// The tail index `k̂`, where there is a fit, and the verdict on `count` samples of which `hits` are not zero.
///
/// `largest` holds the largest samples in descending order. The fit uses [`tail_length`] + 1 of them, or all if there
/// are fewer. It allocates nothing.
pub fn diagnose(largest: &[f64], count: u64, hits: u64) -> (Option<f64>, Tail) {
    if count < MIN_SAMPLES || hits < MIN_HITS {
        return (None, Tail::TooFew);
    }
    let khat = Pareto::fit_tail(largest, count).map(|fit| fit.khat());
    let has_gap = largest.get(7).is_some_and(|eighth| largest[0] > 3.0 * eighth);
    let tail = match khat {
        Some(k) if k > UNRELIABLE && has_gap => Tail::Heavy,
        Some(k) if k > 0.0 && k <= INFINITE_VARIANCE => Tail::Light,
        Some(k) if k > INFINITE_VARIANCE && k <= UNRELIABLE => Tail::Moderate,
        _ => Tail::Bounded,
    };
    (khat, tail)
}

/// [`diagnose`] for a whole sample in any order.
pub fn diagnose_all(values: &[f64]) -> (Option<f64>, Tail) {
    let count = values.len() as u64;
    let hits = values.iter().filter(|&&value| value != 0.0).count();
    diagnose(&largest(values, tail_length(count) + 1), count, hits as u64)
}

/// The `count` largest values, in descending order.
pub fn largest(values: &[f64], count: usize) -> Vec<f64> {
    rank(values, count).into_iter().map(|index| values[index]).collect()
}

/// Where the `count` largest values are, the largest first.
pub fn rank(values: &[f64], count: usize) -> Vec<usize> {
    let descending = |&a: &usize, &b: &usize| values[b].total_cmp(&values[a]).then(a.cmp(&b));
    let mut order: Vec<usize> = (0..values.len()).collect();
    if count < order.len() {
        order.select_nth_unstable_by(count, descending);
        order.truncate(count);
    }
    order.sort_unstable_by(descending);
    order
}

/// Pareto smoothing (PSIS): replaces the tail by the quantiles of its fit, which trades variance for a little bias.
///
/// Returns the fit. Without one the values stay as they are.
pub fn smooth(values: &mut [f64]) -> Option<Pareto> {
    let count = values.len() as u64;
    let order = rank(values, tail_length(count) + 1);
    let largest: Vec<f64> = order.iter().map(|&index| values[index]).collect();
    let fit = Pareto::fit_tail(&largest, count)?;
    for (&index, smoothed) in order.iter().zip(fit.smoothed()) {
        values[index] = smoothed;
    }
    Some(fit)
}

/// A generalised Pareto distribution fitted to the values above a threshold `t`:
/// `Pr(X > x | X > t) = (1 + k (x - t) / s)^(-1/k)`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Pareto {
    pub threshold: f64,
    /// The tail index `k` as fitted; [`Self::khat`] is the diagnostic.
    pub shape: f64,
    /// `s`.
    pub scale: f64,
    /// How many values were above the threshold.
    pub length: usize,
    /// The largest of them.
    pub maximum: f64,
}

/// Candidates are scored this many at a time, which the compiler turns into vector instructions.
const LANES: usize = 12;

impl Pareto {
    /// Fits the usual tail of `count` samples, given the largest in descending order.
    pub fn fit_tail(largest: &[f64], count: u64) -> Option<Self> {
        Self::fit(&largest[..largest.len().min(tail_length(count) + 1)])
    }

    /// Fits values in descending order, the last of which is the threshold. Needs five values strictly above it.
    ///
    /// With `θ = k/s`, the likeliest `k` for the excesses `x` is `mean ln(1 + θx)`. Zhang and Stephens average a grid
    /// of candidates for `θ`, each weighted by its likelihood `s⁻ⁿ exp(-n (k + 1))`.
    pub fn fit(largest: &[f64]) -> Option<Self> {
        let threshold = *largest.last()?;
        let tail = &largest[..largest.partition_point(|&value| value > threshold)];
        let length = tail.len();
        if length < 5 {
            return None;
        }
        let (n, candidates) = (length as f64, 30 + length.isqrt());
        let (widest, quartile) = (tail[0] - threshold, tail[length - (length + 2) / 4] - threshold);
        let (least, step) = (-1.0 / widest, 1.0 / (3.0 * quartile));
        let candidate = |j: usize| least + ((candidates as f64 / (j as f64 + 0.5)).sqrt() - 1.0) * step;
        // Every factor 1 + θx lies between 1/extreme and extreme, so products of this many stay within range.
        let extreme = (1.0 + candidate(0) * widest).max(13.0 * candidates as f64);
        let block = ((1000.0 / extreme.log2()) as usize).max(1);
        let scale = |theta: f64, shape: f64| {
            let is_exponential = (theta * widest).abs() < 1e-8;
            if is_exponential { tail.iter().map(|value| value - threshold).sum::<f64>() / n } else { shape / theta }
        };

        let (mut best, mut total, mut moment) = (f64::NEG_INFINITY, 0.0, 0.0);
        for first in (0..candidates).step_by(LANES) {
            let thetas: [f64; LANES] = std::array::from_fn(|lane| candidate((first + lane).min(candidates - 1)));
            let shapes = mean_logs(tail, threshold, block, thetas);
            let scores: [f64; LANES] = std::array::from_fn(|i| -n * (scale(thetas[i], shapes[i]).ln() + shapes[i]));
            let new_best = scores.into_iter().fold(best, f64::max);
            let shrink = (best - new_best).exp();
            (best, total, moment) = (new_best, total * shrink, moment * shrink);
            for (theta, score) in thetas.into_iter().zip(scores).take(candidates - first) {
                let weight = (score - best).exp();
                total += weight;
                moment += weight * theta;
            }
        }
        let theta = moment / total;
        let [shape] = mean_logs(tail, threshold, block, [theta]);
        shape.is_finite().then(|| Self { threshold, shape, scale: scale(theta, shape), length, maximum: tail[0] })
    }

    /// The diagnostic `k̂`: the fitted shape, drawn towards 1/2 as if by ten more values.
    pub fn khat(&self) -> f64 {
        let n = self.length as f64;
        (n * self.shape + 5.0) / (n + 10.0)
    }

    /// The chance that a value of the tail is above `x`.
    pub fn survival(&self, x: f64) -> f64 {
        let excess = (x - self.threshold).max(0.0) / self.scale;
        let exponent = if self.shape == 0.0 { excess } else { (self.shape * excess).max(-1.0).ln_1p() / self.shape };
        (-exponent).exp()
    }

    /// The value that the tail exceeds with this chance: the inverse of [`Self::survival`].
    pub fn exceeded_with(&self, chance: f64) -> f64 {
        let exponent = -chance.ln();
        let excess = if self.shape == 0.0 { exponent } else { (self.shape * exponent).exp_m1() / self.shape };
        self.threshold + self.scale * excess
    }

    /// What PSIS puts in place of the tail's values, the largest first: even quantiles, capped at the raw maximum.
    pub fn smoothed(&self) -> impl Iterator<Item = f64> + use<> {
        let fit = Self { shape: self.khat(), ..*self };
        (0..fit.length).map(move |rank| fit.exceeded_with((rank as f64 + 0.5) / fit.length as f64).min(fit.maximum))
    }
}

/// `mean ln(1 + θx)` for each `θ`, taking one logarithm for the product of each `block` of factors.
fn mean_logs<const N: usize>(tail: &[f64], threshold: f64, block: usize, thetas: [f64; N]) -> [f64; N] {
    let mut sums = [0.0; N];
    for values in tail.chunks(block) {
        for (sum, product) in sums.iter_mut().zip(products(values, threshold, &thetas)) {
            *sum += product.ln() / tail.len() as f64;
        }
    }
    sums
}

/// `Π (1 + θx)` for each `θ`.
#[inline(never)] // Inlined, it is not vectorised and the products leave their registers.
fn products<const N: usize>(values: &[f64], threshold: f64, thetas: &[f64; N]) -> [f64; N] {
    let mut products = [1.0; N];
    for value in values {
        for (product, theta) in products.iter_mut().zip(thetas) {
            *product *= 1.0 + theta * (value - threshold);
        }
    }
    products
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Even quantiles of a Pareto distribution of index `k`, in descending order.
    fn quantiles(k: f64, count: usize) -> Vec<f64> {
        (0..count).map(|rank| ((rank as f64 + 0.5) / count as f64).powf(-k)).collect()
    }

    #[test]
    fn verdicts_follow_the_tail_index_even_from_32_values() {
        for (k, tail) in [(0.2, Tail::Light), (0.62, Tail::Moderate), (1.2, Tail::Heavy)] {
            let values = quantiles(k, 4096);
            assert_eq!(diagnose_all(&values).1, tail);
            assert_eq!(diagnose(&values[..32], 4096, 4096).1, tail);
        }
        assert_eq!(diagnose_all(&quantiles(-1.0, 4096)).1, Tail::Bounded);
        assert_eq!(diagnose(&[1.0; 32], 256, 256), (None, Tail::Bounded));
        assert_eq!(diagnose(&[], 256, 256), (None, Tail::Bounded));
        assert_eq!(diagnose(&quantiles(1.2, 32), 255, 255), (None, Tail::TooFew));
        assert_eq!(diagnose(&quantiles(1.2, 32), 256, 9), (None, Tail::TooFew));
    }

    #[test]
    fn a_vast_range_of_values_does_not_overflow() {
        let fit = Pareto::fit(&quantiles(20.0, 2000)).unwrap();
        assert!(fit.shape > 10.0 && fit.scale.is_finite(), "{fit:?}");
    }

    #[test]
    fn ties_that_put_a_candidate_at_zero_still_fit() {
        let values = [vec![2.0; 100], vec![1.0]].concat();
        assert!(Pareto::fit(&values).unwrap().shape < 0.0);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_fit_ignores_units_and_inverts(values in prop::collection::vec(0.0..1e3, 6..200), unit in -100..100) {
            let values = largest(&values, values.len());
            let scaled: Vec<f64> = values.iter().map(|value| value * 10_f64.powi(unit)).collect();
            let fit = Pareto::fit(&values).unwrap();
            prop_assert!((fit.shape - Pareto::fit(&scaled).unwrap().shape).abs() < 1e-8);
            prop_assert!((fit.survival(fit.exceeded_with(0.3)) - 0.3).abs() < 1e-9);
        }
    }
}
