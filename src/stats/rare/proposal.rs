//! Importance sampling of an event from a mixture of normal distributions.

use super::{Event, Failure, Found, Outcome, Probability};
use crate::stats::pareto::{self, Tail};
use crate::stats::{Moments, Random};

/// A normal distribution with independent coordinates, as one part of a mixture.
#[derive(Clone, Debug, PartialEq)]
pub struct Component {
    /// The chance of drawing from this part.
    pub share: f64,
    pub mean: Vec<f64>,
    pub deviation: Vec<f64>,
}

/// A mixture whose shares sum to one.
#[derive(Clone, Debug, PartialEq)]
pub struct Proposal {
    pub components: Vec<Component>,
}

/// Sampling ends at this coefficient of variation, or else after this many samples.
///
/// Stopping on the samples' own error biases the estimate by the order of `cov²`; a `cov` of 0 is unbiased.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stop {
    pub cov: f64,
    pub samples: usize,
}

impl Default for Stop {
    fn default() -> Self {
        Self { cov: 0.05, samples: 100_000 }
    }
}

impl Proposal {
    /// The standard normal distribution moved to each of the `centres`, in equal shares.
    pub fn shifted(centres: &[&[f64]]) -> Self {
        let share = 1.0 / centres.len() as f64;
        let component = |mean: &&[f64]| Component { share, mean: mean.to_vec(), deviation: vec![1.0; mean.len()] };
        Self { components: centres.iter().map(component).collect() }
    }

    pub fn sample(&self, random: &mut Random) -> Vec<f64> {
        let part = &self.components[random.choose(self.components.iter().map(|part| part.share))];
        part.mean.iter().zip(&part.deviation).map(|(mean, deviation)| mean + deviation * random.normal()).collect()
    }

    /// `p/q`: the standard normal density over this one.
    pub fn weight(&self, point: &[f64]) -> f64 {
        let ratio = |part: &Component| {
            let (mut exponent, mut volume) = (0.0, 1.0);
            for ((u, mean), deviation) in point.iter().zip(&part.mean).zip(&part.deviation) {
                exponent += u * u - ((u - mean) / deviation).powi(2);
                volume *= deviation;
            }
            part.share * (exponent / 2.0).exp() / volume
        };
        1.0 / self.components.iter().map(ratio).sum::<f64>()
    }

    /// The mean of `p/q` over fresh samples, with 0 for those outside the event.
    ///
    /// It fails if the weights show that it cannot be trusted. No weight can show a region that the proposal never
    /// visits: that is left out in silence.
    pub fn estimate(&self, event: &Event<impl Fn(&[f64]) -> f64>, stop: Stop, seed: u64) -> Outcome {
        const BATCH: u64 = 256;
        let (mut random, mut moments, mut found) = (Random::new(seed), Moments::default(), Vec::new());
        while moments.count < stop.samples as u64 {
            let point = self.sample(&mut random);
            let value = event.evaluate(&point);
            if value > event.threshold {
                let weight = self.weight(&point);
                moments.add(weight);
                found.push(Found { point, value, weight });
            } else {
                moments.add(0.0);
            }
            if moments.count % BATCH == 0 && moments.estimate().cov() < stop.cov {
                break;
            }
        }
        let weights: Vec<f64> = found.iter().map(|found| found.weight).collect();
        found.iter_mut().for_each(|found| found.weight /= moments.count as f64);
        let probability = match pareto::diagnose_all(&weights) {
            _ if moments.ess() < pareto::MIN_HITS as f64 => Err(Failure::TooFewHits { ess: moments.ess() }),
            (Some(khat), Tail::Heavy) => Err(Failure::HeavyWeights { khat }),
            _ => Ok(Probability::log_normal(moments.mean, moments.estimate().cov(), moments.ess())),
        };
        Outcome { probability, evaluations: moments.count, found }
    }
}
