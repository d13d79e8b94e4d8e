//! The variance of direct light as theory predicts it and as it is measured. Every variance is that of one sample.

use super::Lattice;
use crate::stats::Estimate;

/// A pixel has plenty of hits if theory expects an effective sample size of at least this.
pub const PLENTY: f32 = 30.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Theory {
    /// The pixels that were studied.
    pub lattice: Lattice,
    /// The independent samples behind each measured variance.
    pub samples: u32,
    /// Each pixel's luminance, by quadrature.
    pub mean: Vec<f32>,
    /// One for each contender whose weights have a formula.
    pub predictions: Vec<Option<Prediction>>,
    pub bound: Bound,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    pub predicted: Vec<f32>,
    /// `None` where too few samples carried light.
    pub measured: Vec<Option<f32>>,
}

/// Veach's bound for one sample of each technique: `Var[balance] ≤ Var[any weights ≥ 0] + (1/min n_i − 1/Σn_i) I²`.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub balance: Prediction,
    /// Under the best weights that are not negative.
    pub best: Vec<f32>,
    /// The bound's term, `I² / 2`.
    pub slack: Vec<f32>,
    /// With one sample of the better technique alone.
    pub single: Vec<f32>,
}

impl Theory {
    /// Measured over predicted variance, summed as in relMSE over the pixels with [`PLENTY`] of hits, and the share of
    /// the pixels that these are. Theory alone picks them, so that luck in the measurement cannot.
    pub fn agreement(&self, prediction: &Prediction) -> Option<(Estimate, f64)> {
        let pairs: Vec<[f64; 2]> = (0..self.mean.len())
            .filter_map(|at| {
                let (square, predicted) = (self.mean[at].powi(2), prediction.predicted[at]);
                let plenty = predicted > 0.0 && self.samples as f32 * square >= PLENTY * (square + predicted);
                let measured = prediction.measured[at].filter(|_| plenty)?;
                Some([measured, predicted].map(|variance| f64::from(variance / (square + 0.01))))
            })
            .collect();
        let [measured, predicted] = [0, 1].map(|side| pairs.iter().map(|pair| pair[side]).sum::<f64>());
        let value = measured / predicted;
        let error = pairs.iter().map(|pair| (pair[0] - value * pair[1]).powi(2)).sum::<f64>().sqrt() / predicted;
        (pairs.len() >= 10).then(|| (Estimate { value, error }, pairs.len() as f64 / self.mean.len() as f64))
    }
}
