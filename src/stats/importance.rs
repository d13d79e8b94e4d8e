//! Importance sampling: the mean of `f` under a target `p`, from draws of a proposal `q` with weights `w = p/q`.

use super::pareto::{self, Tail};
use super::{Estimate, Moments};

/// Independent draws, each with its value `f` and weight `w`.
#[derive(Clone, Debug, PartialEq)]
pub struct Weighted {
    pub values: Vec<f64>,
    pub weights: Vec<f64>,
}

impl Weighted {
    /// Calls `draw` for `count` pairs of value and weight.
    pub fn draw(count: usize, draw: impl FnMut() -> (f64, f64)) -> Self {
        let (values, weights) = std::iter::repeat_with(draw).take(count).unzip();
        Self { values, weights }
    }

    /// A sample whose values are all 1, for contributions that come as one number, such as a path's luminance.
    pub fn of_weights(weights: Vec<f64>) -> Self {
        Self { values: vec![1.0; weights.len()], weights }
    }

    /// Each draw's `f w`.
    pub fn contributions(&self) -> impl Iterator<Item = f64> {
        self.values.iter().zip(&self.weights).map(|(value, weight)| value * weight)
    }

    /// `mean(f w)`. It is unbiased if `q > 0` wherever `f p ≠ 0`.
    pub fn plain(&self) -> Estimate {
        Estimate::mean_of(self.contributions())
    }

    /// `Σ f w / Σ w`, which needs the weights up to a factor only. Its bias falls as `1/N`, and its variance is about
    /// `Σ w² (f - estimate)² / (Σ w)²`. `None` if the weights sum to 0.
    pub fn self_normalized(&self) -> Option<Estimate> {
        let mean_weight = self.normalizer().value;
        let value = self.plain().value / mean_weight;
        let residuals = self.values.iter().zip(&self.weights).map(|(f, w)| (f - value) * w / mean_weight);
        (mean_weight != 0.0).then(|| Estimate { value, error: Estimate::mean_of(residuals).error })
    }

    /// `mean(w)`: for unnormalised densities, an unbiased estimate of the ratio of their integrals.
    pub fn normalizer(&self) -> Estimate {
        Estimate::mean_of(self.weights.iter().copied())
    }

    /// Kish's effective sample size `(Σw)² / Σw²`. It sees neither `f` nor the weights that were never drawn.
    pub fn ess(&self) -> f64 {
        Moments::from_iter(self.weights.iter().copied()).ess()
    }

    /// The weights' tail index `k̂` and its verdict.
    pub fn tail(&self) -> (Option<f64>, Tail) {
        pareto::diagnose_all(&self.weights)
    }

    /// The sample with weights `min(w, limit)`. Biased: it loses `E[f (w - limit)₊]`, which no error bar shows.
    pub fn clipped(&self, limit: f64) -> Self {
        Self { values: self.values.clone(), weights: self.weights.iter().map(|weight| weight.min(limit)).collect() }
    }

    /// The sample with Pareto smoothed weights (PSIS). Biased, and reliable while `k̂ < 0.7`.
    pub fn smoothed(&self) -> Self {
        let mut sample = self.clone();
        pareto::smooth(&mut sample.weights);
        sample
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::{Random, normal};

    /// `f = x²`, `p = N(0, 1)` and `q = N(0, 2²)`.
    fn squares(count: usize, random: &mut Random) -> Weighted {
        Weighted::draw(count, || {
            let z = random.normal();
            (4.0 * z * z, 2.0 * normal::pdf(2.0 * z) / normal::pdf(z))
        })
    }

    #[test]
    fn errors_and_ess_match_their_integrals() {
        let n = 200_000.0;
        let sample = squares(n as usize, &mut Random::new(1));
        for (estimate, variance) in [(sample.plain(), 0.481), (sample.self_normalized().unwrap(), 1.265)] {
            assert!((estimate.value - 1.0).abs() < 4.0 * estimate.error);
            assert!((estimate.error.powi(2) * n / variance - 1.0).abs() < 0.02, "{estimate:?}");
        }
        assert!((sample.ess() / n - 7_f64.sqrt() / 4.0).abs() < 0.005);
    }

    #[test]
    fn self_normalising_has_a_bias_of_order_one_over_n() {
        let mut random = Random::new(2);
        let bias =
            Estimate::mean_of((0..40_000).map(|_| squares(64, &mut random).self_normalized().unwrap().value - 1.0));
        assert!((bias.value - 0.648 / 64.0).abs() < 4.0 * bias.error && bias.cov() < 0.1, "{bias:?}");
        assert_eq!(Weighted::of_weights(vec![0.0; 4]).self_normalized(), None);
    }

    #[test]
    fn clipping_loses_the_excess() {
        let mut random = Random::new(3);
        let clipped = Weighted::draw(200_000, || (1.0, random.uniform().powf(-0.5))).clipped(10.0).plain();
        assert!((clipped.value - 1.9).abs() < 4.0 * clipped.error);
    }
}
