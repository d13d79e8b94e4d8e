//! Subset simulation (Au and Beck 2001): a small probability as a product of large conditional ones,
//! `P = Π Pr(g > bᵢ | g > bᵢ₋₁)`, each counted along Markov chains that stay above the level before.

use std::rc::Rc;

use super::kernel::{Conditional, modified_metropolis};
use super::{Event, Failure, Found, Outcome, Probability};
use crate::stats::{Moments, Random, pareto};

/// How a chain proposes its next point. Both kernels keep the standard normal distribution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    /// Each coordinate takes a Metropolis step of up to 1 (Au and Beck 2001).
    ModifiedMetropolis,
    /// `√(1 - s²) u + s z` for a normal `z`, with `s` tuned towards 44% acceptance (Papaioannou et al. 2015).
    Conditional,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// The chains in a level.
    pub chains: usize,
    /// The states in a chain. A level has `chains × length` samples, and `1 / length` of them reach the next.
    pub length: usize,
    pub kernel: Kernel,
    /// A level that has too few samples above a plateau grows to at most this many times its size.
    pub patience: usize,
    pub max_levels: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { chains: 100, length: 10, kernel: Kernel::Conditional, patience: 50, max_levels: 16 }
    }
}

/// One factor of the product.
#[derive(Clone, Debug, PartialEq)]
pub struct Level {
    /// The estimated chance of the region that this level samples: 1 for the first.
    pub probability: f64,
    /// Its samples' values of `g`, in descending order.
    pub values: Vec<f64>,
    /// Its samples' first two coordinates, for drawing.
    pub points: Vec<[f64; 2]>,
    /// The value that the next level stays above; for the last, the event's threshold.
    pub threshold: f64,
    /// The counted share of the samples above `threshold`.
    pub share: f64,
    /// The share of the proposals that were kept.
    pub acceptance: f64,
    /// `γ`: correlation along the chains multiplies the variance of `share` by `1 + γ`.
    pub correlation: f64,
}

#[derive(Clone, Debug)]
pub struct Run {
    /// Its CoV and interval include the correlation between levels: they treat all descendants of one sample of the
    /// first level as one sample (Chan and Lai 2013), and are never below [`Self::cov_bound`].
    pub outcome: Outcome,
    pub levels: Vec<Level>,
}

impl Run {
    /// Au and Beck's CoV, `√Σ (1 - pᵢ)(1 + γᵢ) / (N pᵢ)`. It is a lower bound: it takes the levels as independent.
    pub fn cov_bound(&self) -> f64 {
        cov_bound(&self.levels)
    }

    /// Pairs of `y` and the estimated `Pr(g > y)`, with `y` rising. It is valid as far as it goes, even on failure.
    pub fn curve(&self) -> Vec<[f64; 2]> {
        let mut curve = Vec::new();
        for (index, level) in self.levels.iter().enumerate() {
            let is_last = index + 1 == self.levels.len();
            for (above, pair) in level.values.windows(2).enumerate().rev() {
                if pair[0] > pair[1] && (is_last || pair[1] <= level.threshold) {
                    curve.push([pair[1], level.probability * (above + 1) as f64 / level.values.len() as f64]);
                }
            }
        }
        curve
    }
}

fn cov_bound(levels: &[Level]) -> f64 {
    let square = |level: &Level| (1.0 / level.share - 1.0) * (1.0 + level.correlation) / level.values.len() as f64;
    levels.iter().map(square).sum::<f64>().sqrt()
}

/// Estimates the event's probability. The bias falls as one over the size of a level.
///
/// Shares are counted, never assumed, so ties and plateaus are safe.
pub fn simulate(event: &Event<impl Fn(&[f64]) -> f64>, settings: &Settings, seed: u64) -> Run {
    let settings = Settings { chains: settings.chains.max(2), length: settings.length.max(2), ..*settings };
    let size = settings.chains * settings.length;
    let mut walk = Walk::new(event, settings, seed);
    let (mut levels, mut probability) = (Vec::new(), 1.0);
    let (result, found) = loop {
        walk.grow(size);
        let values = walk.values();
        let threshold = pareto::largest(&values, settings.chains + 1)[settings.chains].min(event.threshold);
        while walk.above(threshold).count() < settings.chains / 2 && walk.states.len() < settings.patience * size {
            walk.grow(walk.states.len() + size);
        }
        let level = walk.level(probability, threshold);
        probability *= level.share;
        levels.push(level);

        let above: Vec<State> = walk.above(threshold).cloned().collect();
        if above.is_empty() {
            break (Err(Failure::Plateau { value: levels[levels.len() - 1].values[0] }), Vec::new());
        } else if threshold == event.threshold {
            let weight = probability / above.len() as f64;
            let found = above.iter().map(|state| Found { point: state.point.to_vec(), value: state.value, weight });
            break (Ok(with_error(probability, &above, &levels)), found.collect());
        } else if levels.len() >= settings.max_levels {
            break (Err(Failure::OutOfLevels { value: threshold }), Vec::new());
        }
        walk.restart(above, threshold);
    };
    Run { outcome: Outcome { probability: result, evaluations: walk.evaluations, found }, levels }
}

/// The first level's samples are independent, and so nearly are their families. If those hold the shares `sₐ` of the
/// estimate, `Σsₐ² - 1/N` estimates `δ² / (1 + δ²)`, with about `1 / Σsₐ²` degrees of freedom.
fn with_error(probability: f64, found: &[State], levels: &[Level]) -> Probability {
    let mut families = vec![0.0; levels[0].values.len()];
    found.iter().for_each(|state| families[state.ancestor] += 1.0);
    let effective = Moments::from_iter(families.iter().copied()).ess();
    // A single family would give infinity; count it as an error of three times the estimate.
    let excess = (1.0 / effective - 1.0 / families.len() as f64).clamp(0.0, 0.9);
    let cov = (excess / (1.0 - excess)).sqrt().max(cov_bound(levels));
    Probability::log_normal(probability, cov, effective + 2.0)
}

#[derive(Clone)]
struct State {
    point: Rc<[f64]>,
    value: f64,
    /// Which sample of the first level it descends from.
    ancestor: usize,
}

/// The chains of the current level.
struct Walk<'a, G> {
    event: &'a Event<G>,
    settings: Settings,
    random: Random,
    evaluations: u64,
    /// State `i` follows state `i - chains`.
    states: Vec<State>,
    /// What the chains stay above. The first level has no floor, and its samples are independent.
    floor: Option<f64>,
    accepted: usize,
    conditional: Conditional,
}

impl<'a, G: Fn(&[f64]) -> f64> Walk<'a, G> {
    fn new(event: &'a Event<G>, settings: Settings, seed: u64) -> Self {
        let (random, conditional) = (Random::new(seed), Conditional::default());
        Self { event, settings, random, evaluations: 0, states: Vec::new(), floor: None, accepted: 0, conditional }
    }

    fn values(&self) -> Vec<f64> {
        self.states.iter().map(|state| state.value).collect()
    }

    fn above(&self, threshold: f64) -> impl Iterator<Item = &State> {
        self.states.iter().filter(move |state| state.value > threshold)
    }

    /// Starts the next level's chains from the `seeds`, each used equally often on average.
    fn restart(&mut self, mut seeds: Vec<State>, floor: f64) {
        self.conditional.restart(&seeds.iter().map(|seed| (&*seed.point, seed.value)).collect::<Vec<_>>());
        self.random.shuffle(&mut seeds);
        self.states = seeds.into_iter().cycle().take(self.settings.chains).collect();
        (self.floor, self.accepted) = (Some(floor), 0);
    }

    /// Adds states until there are `size`.
    fn grow(&mut self, size: usize) {
        while self.states.len() < size {
            if let Some(floor) = self.floor {
                (0..self.settings.chains).for_each(|_| self.step(floor));
                self.conditional.tune();
            } else {
                let point = (0..self.event.dimension).map(|_| self.random.normal()).collect();
                let state = self.state(point, self.states.len());
                self.states.push(state);
            }
        }
    }

    /// Lengthens the chain whose turn it is.
    fn step(&mut self, floor: f64) {
        let current = self.states[self.states.len() - self.settings.chains].clone();
        let point = match self.settings.kernel {
            Kernel::Conditional => self.conditional.propose(&current.point, &mut self.random),
            Kernel::ModifiedMetropolis => modified_metropolis(&current.point, &mut self.random),
        };
        let kept = Some(self.state(point, current.ancestor)).filter(|candidate| candidate.value > floor);
        self.conditional.record(current.value, kept.as_ref().map(|state| state.value));
        self.accepted += usize::from(kept.is_some());
        self.states.push(kept.unwrap_or(current));
    }

    fn state(&mut self, point: Rc<[f64]>, ancestor: usize) -> State {
        self.evaluations += 1;
        State { value: self.event.evaluate(&point), point, ancestor }
    }

    fn level(&self, probability: f64, threshold: f64) -> Level {
        let (chains, count) = (self.settings.chains, self.states.len() as f64);
        let share = self.above(threshold).count() as f64 / count;
        let (mut acceptance, mut correlation) = (1.0, 0.0);
        if self.floor.is_some() {
            acceptance = self.accepted as f64 / (count - chains as f64);
            // The variance of a chain's count is 1 + γ times that of as many independent samples.
            let hits = |chain| self.states[chain..].iter().step_by(chains).filter(|state| state.value > threshold);
            let variance = Moments::from_iter((0..chains).map(|chain| hits(chain).count() as f64)).variance();
            correlation = (variance / (count / chains as f64 * share * (1.0 - share)) - 1.0).max(0.0);
        }
        let coordinates = |state: &State| [0, 1].map(|axis| state.point.get(axis).copied().unwrap_or(0.0));
        let (points, values) = (self.states.iter().map(coordinates).collect(), self.values());
        Level {
            probability,
            values: pareto::largest(&values, values.len()),
            points,
            threshold,
            share,
            acceptance,
            correlation,
        }
    }
}
