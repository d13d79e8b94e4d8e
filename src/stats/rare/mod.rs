//! Events too rare to sample: the chance that `g(u) > b`, where `u` is a vector of independent standard normals.
//!
//! Other inputs are functions of normal ones: [`normal::cdf`](super::normal::cdf) gives a uniform number.
//!
//! | method | suits |
//! |---|---|
//! | [`direct`] | any event met at least ten times |
//! | [`subset::simulate`] | any dimension, jumps, plateaus, several regions; `g` must rise towards the event |
//! | [`cross_entropy::estimate`] | a few regions, each marked out by a few coordinates, a ridge or one direction |
//! | [`design_point::find`] | one region with a smooth boundary |
//! | [`extrapolate::TailFit`] | values of `g` that are already drawn, if the tail goes on as it began |
//!
//! ```
//! use mistrace::stats::rare::{Event, subset};
//!
//! // Ten normals that sum to over 15: the chance is 1.05e-6.
//! let event = Event { dimension: 10, threshold: 15.0, g: |u: &[f64]| u.iter().sum() };
//! let run = subset::simulate(&event, &subset::Settings::default(), 1);
//! assert!(run.outcome.probability?.covers(1.05e-6));
//! assert!(run.outcome.evaluations < 7000);
//! # Ok::<(), mistrace::stats::rare::Failure>(())
//! ```

pub mod cross_entropy;
pub mod design_point;
pub mod extrapolate;
mod fit;
mod kernel;
pub mod proposal;
pub mod subset;

use serde::Serialize;

use super::{Random, student_95};

/// The event `g(u) > threshold`.
#[derive(Clone, Copy, Debug)]
pub struct Event<G> {
    pub dimension: usize,
    pub threshold: f64,
    /// The limit-state function. It must depend on nothing but its argument; NaN counts as lower than any number.
    pub g: G,
}

impl<G: Fn(&[f64]) -> f64> Event<G> {
    fn evaluate(&self, point: &[f64]) -> f64 {
        (self.g)(point).max(f64::NEG_INFINITY)
    }
}

/// What a method found out about an event.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub probability: Result<Probability, Failure>,
    /// Calls of `g`, with search and training.
    pub evaluations: u64,
    /// The samples that lie in the event.
    pub found: Vec<Found>,
}

impl Outcome {
    /// Estimates `E[f(g); g > b]`: with `f(y) = y`, the part of the mean of `g` that lies in the event.
    pub fn partial_mean(&self, f: impl Fn(f64) -> f64) -> f64 {
        self.found.iter().map(|found| found.weight * f(found.value)).sum()
    }
}

/// A point in the event.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub point: Vec<f64>,
    pub value: f64,
    /// The probability that it stands for. The weights sum to the estimate.
    pub weight: f64,
}

/// An estimated probability.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Probability {
    pub value: f64,
    /// The coefficient of variation: the standard error as a share of the value.
    pub cov: f64,
    /// The 95% interval.
    pub interval: [f64; 2],
}

impl Probability {
    /// From `hits` among `count` independent trials, with Wilson's score interval.
    pub fn counted(hits: u64, count: u64) -> Result<Self, Failure> {
        if hits == 0 {
            return Err(Failure::NeverMet { bound: (3.0 / count as f64).min(1.0) });
        }
        let (hits, count) = (hits as f64, count as f64);
        let (variance, z) = (hits * (1.0 - hits / count), student_95(f64::INFINITY));
        let bound = |side: f64| (hits + z * z / 2.0 + side * z * (variance + z * z / 4.0).sqrt()) / (count + z * z);
        Ok(Self { value: hits / count, cov: variance.sqrt() / hits, interval: [bound(-1.0), bound(1.0).min(1.0)] })
    }

    /// From an unbiased estimate whose logarithm is about normal, and whose `cov` has this many degrees of freedom.
    fn log_normal(value: f64, cov: f64, freedom: f64) -> Self {
        let variance = (cov * cov).ln_1p();
        let (centre, factor) = (value * (variance / 2.0).exp(), (student_95(freedom) * variance.sqrt()).exp());
        Self { value, cov, interval: [centre / factor, (centre * factor).min(1.0)] }
    }

    /// Whether the 95% interval holds `truth`.
    pub fn covers(&self, truth: f64) -> bool {
        self.interval[0] <= truth && truth <= self.interval[1]
    }
}

/// Why a method gives no number.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    #[error("no sample was above the threshold, so the probability is below {bound:.1e} (95% confidence)")]
    NeverMet { bound: f64 },
    #[error("no sample rose above {value:.4}: that is the largest value, or nothing leads from it to larger ones")]
    Plateau { value: f64 },
    #[error("the last level only reached {value:.4}: the threshold is out of reach, or its probability is vanishing")]
    OutOfLevels { value: f64 },
    #[error("the samples above the threshold count for only {ess:.1} effective ones")]
    TooFewHits { ess: f64 },
    #[error("the weights have a heavy tail (k-hat {khat:.2}), so neither their mean nor its error can be trusted")]
    HeavyWeights { khat: f64 },
    #[error("the search found no design point: the function is flat, jumps, or never reaches the threshold")]
    NoDesignPoint,
    #[error("the boundary bends too far round the origin for a second-order approximation")]
    TooCurved,
    #[error("too few distinct large values to fit a tail")]
    NoTail,
    #[error("the fitted tail ends at {end:.4}, below the threshold")]
    TailEnds { end: f64 },
}

/// Plain Monte Carlo: the share of `count` independent samples that lie in the event.
pub fn direct(event: &Event<impl Fn(&[f64]) -> f64>, count: u64, seed: u64) -> Outcome {
    let (mut random, mut point, mut found) = (Random::new(seed), vec![0.0; event.dimension], Vec::new());
    for _ in 0..count {
        point.fill_with(|| random.normal());
        let value = event.evaluate(&point);
        if value > event.threshold {
            found.push(Found { point: point.clone(), value, weight: 1.0 / count as f64 });
        }
    }
    Outcome { probability: Probability::counted(found.len() as u64, count), evaluations: count, found }
}
