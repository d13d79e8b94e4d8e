//! The variance of direct light as theory predicts it and as it is measured. Every variance is that of one sample.

use super::Lattice;
use crate::stats::quantile;

/// A pixel has plenty of hits if theory expects at least this many samples to carry its variance.
pub const PLENTY: f32 = 20.0;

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
    /// The share of the samples that carry the variance: `Var² / μ₄`, which for hits of one size is the hit rate.
    pub telling: Vec<f32>,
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

/// Measured over predicted variance, in the pixels with [`PLENTY`] of hits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Agreement {
    pub median: f64,
    /// Half of those pixels lie between these. Most of the gap is the measurement's own noise.
    pub quartiles: [f64; 2],
    /// The share of all pixels that they are.
    pub share: f64,
}

impl Theory {
    /// Theory alone picks the pixels, so that luck in the measurement cannot.
    pub fn agreement(&self, prediction: &Prediction) -> Option<Agreement> {
        let ratio = |at: usize| {
            let predicted = prediction.predicted[at];
            let plenty = predicted > 0.0 && self.samples as f32 * prediction.telling[at] >= PLENTY;
            prediction.measured[at].filter(|_| plenty).map(|measured| f64::from(measured / predicted))
        };
        let ratios: Vec<f64> = (0..self.mean.len()).filter_map(ratio).collect();
        (ratios.len() >= 10).then(|| Agreement {
            median: quantile(&ratios, 0.5),
            quartiles: [0.25, 0.75].map(|share| quantile(&ratios, share)),
            share: ratios.len() as f64 / self.mean.len() as f64,
        })
    }
}
