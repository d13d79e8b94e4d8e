//! Importance sampling of an event from a mixture of normal distributions.

use super::{Event, Failure, Found, Outcome, Probability};
use crate::stats::pareto::{self, Tail};
use crate::stats::{Moments, Random, normal};

/// A normal distribution, as one part of a mixture. Without links its coordinates are independent.
#[derive(Clone, Debug, PartialEq)]
pub struct Component {
    /// The chance of drawing from this part.
    pub share: f64,
    pub mean: Vec<f64>,
    /// Of each coordinate, given those that it is linked to.
    pub deviation: Vec<f64>,
    /// In the order of their axes.
    pub links: Vec<Link>,
}

/// Moves the coordinate `axis` by `slope` times the change of an earlier one from its mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub axis: usize,
    pub parent: Parent,
    pub slope: f64,
}

/// A coordinate, as it is or as the uniform number `Φ(u)` that it stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parent {
    Normal(usize),
    Uniform(usize),
}

impl Parent {
    pub(super) fn of(self, point: &[f64]) -> f64 {
        match self {
            Self::Normal(axis) => point[axis],
            Self::Uniform(axis) => normal::cdf(point[axis]),
        }
    }
}

impl Component {
    fn pull(&self, link: &Link, point: &[f64]) -> f64 {
        link.slope * (link.parent.of(point) - link.parent.of(&self.mean))
    }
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
        let component = |mean: &&[f64]| Component {
            share,
            mean: mean.to_vec(),
            deviation: vec![1.0; mean.len()],
            links: Vec::new(),
        };
        Self { components: centres.iter().map(component).collect() }
    }

    pub fn sample(&self, random: &mut Random) -> Vec<f64> {
        let part = &self.components[random.choose(self.components.iter().map(|part| part.share))];
        let axes = part.mean.iter().zip(&part.deviation);
        let mut point: Vec<f64> = axes.map(|(mean, deviation)| mean + deviation * random.normal()).collect();
        for link in &part.links {
            point[link.axis] += part.pull(link, &point);
        }
        point
    }

    /// `p/q`: the standard normal density over this one.
    pub fn weight(&self, point: &[f64]) -> f64 {
        let ratio = |part: &Component| {
            let (mut exponent, mut volume) = (0.0, 1.0);
            let mut centre = part.mean.clone();
            part.links.iter().for_each(|link| centre[link.axis] += part.pull(link, point));
            for ((u, mean), deviation) in point.iter().zip(centre).zip(&part.deviation) {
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
