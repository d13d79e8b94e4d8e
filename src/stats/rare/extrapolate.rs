//! Peaks over a threshold (Pickands 1975): a generalised Pareto tail, fitted to the largest values and read beyond them.

use super::{Failure, Probability};
use crate::stats::pareto::{self, Pareto};
use crate::stats::{Moments, Random, quantile};

/// `Pr(g > x) ≈ Pr(g > t) (1 + k (x - t) / s)^(-1/k)` for `x` above the fit's threshold `t`.
///
/// It is right only as far as the tail goes on as it began: it knows of no bound and no other cause out there.
#[derive(Clone, Debug, PartialEq)]
pub struct TailFit {
    pub pareto: Pareto,
    /// `Pr(g > t)`.
    pub share: f64,
    /// Fits to samples of this fit (a parametric bootstrap), each with its share.
    replicas: Vec<(Pareto, f64)>,
}

impl TailFit {
    /// Fits the largest `length` of the independent `values`; [`pareto::tail_length`] is a good choice.
    pub fn new(values: &[f64], length: usize, seed: u64) -> Result<Self, Failure> {
        let fit = Pareto::fit(&pareto::largest(values, length + 1));
        let pareto = fit.filter(|fit| fit.length as u64 >= pareto::MIN_HITS).ok_or(Failure::NoTail)?;
        let (share, mut random) = (pareto.length as f64 / values.len() as f64, Random::new(seed));
        let replica = |_| {
            let mut tail: Vec<f64> = (0..pareto.length).map(|_| pareto.exceeded_with(random.uniform())).collect();
            tail.push(pareto.threshold);
            tail.sort_unstable_by(|a, b| b.total_cmp(a));
            Some((Pareto::fit(&tail)?, share * (random.normal() * ((1.0 - share) / pareto.length as f64).sqrt()).exp()))
        };
        let replicas: Vec<_> = (0..200).filter_map(replica).collect();
        if replicas.is_empty() { Err(Failure::NoTail) } else { Ok(Self { pareto, share, replicas }) }
    }

    /// The fitted `Pr(g > x)`, for `x` above the fit's threshold.
    pub fn survival(&self, x: f64) -> f64 {
        self.share * self.pareto.survival(x)
    }

    /// The same with the uncertainty of the fit, which leaves out any error of the model. `None` below the fit's
    /// threshold, where [`Probability::counted`] serves.
    pub fn probability(&self, x: f64) -> Option<Result<Probability, Failure>> {
        if x < self.pareto.threshold {
            return None;
        }
        let value = self.survival(x);
        if value == 0.0 {
            return Some(Err(Failure::TailEnds { end: self.pareto.exceeded_with(0.0).min(x) }));
        }
        let cov = Moments::from_iter(self.replicas_at(x)).variance().sqrt() / value;
        Some(Ok(Probability { value, cov, interval: self.interval(x) }))
    }

    /// The 95% interval of [`Self::survival`]. It reaches 0 where the tail may have ended.
    pub fn interval(&self, x: f64) -> [f64; 2] {
        [0.025, 0.975].map(|share| quantile(&self.replicas_at(x), share))
    }

    fn replicas_at(&self, x: f64) -> Vec<f64> {
        self.replicas.iter().map(|(pareto, share)| share * pareto.survival(x)).collect()
    }
}
