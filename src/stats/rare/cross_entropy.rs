//! The cross-entropy method (Rubinstein 1997): round by round, fit the proposal to its own best samples until it
//! reaches the event, then estimate from fresh samples.

use super::proposal::{Component, Proposal, Stop};
use super::{Event, Failure, Found, Outcome};
use crate::stats::{Moments, Random, pareto};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// The samples in a round. The best tenth are fitted.
    pub round_size: usize,
    /// A round that has too few samples above a plateau grows to at most this many times its size.
    pub patience: usize,
    pub max_rounds: usize,
    /// When the final estimate ends.
    pub stop: Stop,
}

impl Default for Settings {
    fn default() -> Self {
        Self { round_size: 1000, patience: 50, max_rounds: 20, stop: Stop::default() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Round {
    /// The value that this round's best samples were above.
    pub threshold: f64,
    /// The proposal fitted to them.
    pub proposal: Proposal,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub outcome: Outcome,
    pub rounds: Vec<Round>,
}

/// Learns a proposal and estimates the event's probability with it. A region that the early rounds' best samples do
/// not lead to is missed, so compare the result with subset simulation's.
pub fn estimate(event: &Event<impl Fn(&[f64]) -> f64>, settings: &Settings, seed: u64) -> Run {
    let size = settings.round_size.max(100);
    let (mut random, mut rounds, mut training) = (Random::new(seed), Vec::new(), 0);
    let mut proposal = Proposal::shifted(&[&vec![0.0; event.dimension]]);
    let failure = loop {
        let mut draw = || {
            let point = proposal.sample(&mut random);
            Found { value: event.evaluate(&point), point, weight: 0.0 }
        };
        let mut best: Vec<Found> = (0..size).map(|_| draw()).collect();
        let values: Vec<f64> = best.iter().map(|sample| sample.value).collect();
        let threshold = pareto::largest(&values, size / 10 + 1)[size / 10].min(event.threshold);
        best.retain(|sample| sample.value > threshold);
        let mut drawn = size;
        while best.len() < size / 20 && drawn < settings.patience * size {
            best.extend(Some(draw()).filter(|sample| sample.value > threshold));
            drawn += 1;
        }
        training += drawn as u64;
        if best.is_empty() {
            break Failure::Plateau { value: threshold };
        }
        best.iter_mut().for_each(|sample| sample.weight = proposal.weight(&sample.point));
        proposal = fit(best);
        rounds.push(Round { threshold, proposal: proposal.clone() });
        if threshold == event.threshold {
            let outcome = proposal.estimate(event, settings.stop, random.seed());
            return Run { outcome: Outcome { evaluations: training + outcome.evaluations, ..outcome }, rounds };
        } else if rounds.len() >= settings.max_rounds {
            break Failure::OutOfLevels { value: threshold };
        }
    };
    Run { outcome: Outcome { probability: Err(failure), evaluations: training, found: Vec::new() }, rounds }
}

/// A mixture with two components for each cluster of the weighted samples.
///
/// A fitted deviation below `1/√2` gives infinite variance, yet a narrow region needs one. So one component is nearly
/// as narrow as the cluster, and the other, with deviations of at least 1, keeps the variance finite.
fn fit(mut samples: Vec<Found>) -> Proposal {
    // Capping the few largest weights steadies the fit. Any proposal leaves the final estimate unbiased.
    let weights: Vec<f64> = samples.iter().map(|sample| sample.weight).collect();
    let cap = pareto::largest(&weights, samples.len().isqrt())[samples.len().isqrt() - 1];
    samples.iter_mut().for_each(|sample| sample.weight = (sample.weight / cap).clamp(1e-9, 1.0));

    let total = Spread::of(&samples, 0).weight;
    let clusters = clusters(&mut samples, 3);
    let mut components = Vec::new();
    for cluster in &clusters {
        let ess = ess(cluster);
        let axes: Vec<Spread> = (0..cluster[0].point.len()).map(|axis| Spread::of(cluster, axis)).collect();
        // Half of the samples go by weight and half evenly, so that a minor region is not forgotten.
        let share = (Spread::of(cluster, 0).weight / total + 1.0 / clusters.len() as f64) / 4.0;
        let mean = denoise(axes.iter().map(|axis| (axis.mean(), (axis.variance() / ess).sqrt())));
        let logs = denoise(axes.iter().map(|axis| (axis.variance().ln() / 2.0, (0.5 / ess).sqrt())));
        let wide = logs.iter().map(|log| log.exp().max(1.0));
        let narrow = logs.iter().zip(wide.clone()).map(|(log, wide)| (1.5 * log.exp()).min(wide));
        components.push(Component { share, mean: mean.clone(), deviation: narrow.collect() });
        components.push(Component { share, mean, deviation: wide.collect() });
    }
    Proposal { components }
}

fn ess(samples: &[Found]) -> f64 {
    Moments::from_iter(samples.iter().map(|sample| sample.weight)).ess()
}

/// Halves the samples up to `depth` times, wherever two normals along some axis fit them far better than one.
fn clusters(samples: &mut [Found], depth: u32) -> Vec<&[Found]> {
    const SMALLEST: usize = 8;
    const LEAST_GAIN: f64 = 15.0;
    let sort = |samples: &mut [Found], axis: usize| samples.sort_by(|a, b| a.point[axis].total_cmp(&b.point[axis]));
    let (mut best_gain, mut best_cut) = (LEAST_GAIN / ess(samples), None);
    for axis in (0..samples[0].point.len()).filter(|_| depth > 0) {
        sort(samples, axis);
        let (whole, mut left) = (Spread::of(samples, axis), Spread::default());
        for (index, sample) in samples.iter().enumerate().take(samples.len().saturating_sub(SMALLEST)) {
            left.add(sample.point[axis], sample.weight);
            let gain = (left.likelihood() + whole.without(&left).likelihood() - whole.likelihood()) / whole.weight;
            if index + 1 >= SMALLEST && gain > best_gain {
                (best_gain, best_cut) = (gain, Some((axis, index + 1)));
            }
        }
    }
    let Some((axis, cut)) = best_cut else { return vec![samples] };
    sort(samples, axis);
    let (left, right) = samples.split_at_mut(cut);
    [clusters(left, depth - 1), clusters(right, depth - 1)].concat()
}

/// Shrinks noisy estimates, given with their errors, towards 0: each needless shift multiplies the variance, and in
/// many dimensions most are needless. An estimate of `z` errors is scaled by `(1 - t²/z²)₊` (Breiman's garrote), with
/// the `t` that has the least risk by Stein's unbiased estimate.
fn denoise(estimates: impl Iterator<Item = (f64, f64)> + Clone) -> Vec<f64> {
    let squares = estimates.clone().map(|(value, error)| (value / error).powi(2));
    let risk = |t2: f64| -> f64 {
        squares.clone().map(|z2| if z2 > t2 { 1.0 + t2 * (t2 + 2.0) / z2 } else { z2 - 1.0 }).sum()
    };
    let t2 = [0.0, 1.0, 2.0, 4.0, 6.0, 9.0].into_iter().min_by(|&a, &b| risk(a).total_cmp(&risk(b))).unwrap_or(0.0);
    estimates.zip(squares.clone()).map(|((value, _), z2)| value * (1.0 - t2 / z2).max(0.0)).collect()
}

/// Weighted sums of one coordinate.
#[derive(Clone, Copy, Default)]
struct Spread {
    weight: f64,
    sum: f64,
    squares: f64,
}

impl Spread {
    fn of(samples: &[Found], axis: usize) -> Self {
        let mut spread = Self::default();
        samples.iter().for_each(|sample| spread.add(sample.point[axis], sample.weight));
        spread
    }

    fn add(&mut self, x: f64, weight: f64) {
        *self =
            Self { weight: self.weight + weight, sum: self.sum + weight * x, squares: self.squares + weight * x * x };
    }

    fn without(&self, part: &Self) -> Self {
        Self { weight: self.weight - part.weight, sum: self.sum - part.sum, squares: self.squares - part.squares }
    }

    fn mean(&self) -> f64 {
        self.sum / self.weight
    }

    fn variance(&self) -> f64 {
        (self.squares / self.weight - self.mean().powi(2)).max(1e-12)
    }

    /// The log-likelihood of a normal fit as one part of a mixture, up to a multiple of the weight.
    fn likelihood(&self) -> f64 {
        self.weight * (self.weight.ln() - self.variance().ln() / 2.0)
    }
}
