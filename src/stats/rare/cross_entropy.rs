//! The cross-entropy method (Rubinstein 1997): round by round, fit the proposal to its own best samples until it
//! reaches the event, then estimate from fresh samples.

use super::fit::fit;
use super::proposal::{Component, Proposal, Stop};
use super::{Event, Failure, Found, Outcome};
use crate::stats::{Random, pareto};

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

impl Run {
    /// The proposal of the final estimate.
    pub fn proposal(&self) -> Proposal {
        defensive(&self.rounds)
    }
}

/// Learns a proposal and estimates the event's probability with it. A region that the early rounds' best samples do
/// not lead to is missed, so compare the result with subset simulation's.
///
/// The best samples of one round compete in the next, so the level rises even where the proposal has stopped improving.
/// If the rounds run out, the estimate is tried all the same.
pub fn estimate(event: &Event<impl Fn(&[f64]) -> f64>, settings: &Settings, seed: u64) -> Run {
    let size = settings.round_size.max(100);
    let (mut random, mut rounds, mut training) = (Random::new(seed), Vec::new(), 0);
    let (mut proposal, mut best) = (Proposal::shifted(&[&vec![0.0; event.dimension]]), Vec::<Found>::new());
    let reached = loop {
        let mut draw = || {
            let point = proposal.sample(&mut random);
            Found { value: event.evaluate(&point), point, weight: f64::NAN }
        };
        best.extend((0..size).map(|_| draw()));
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
            let probability = Err(Failure::Plateau { value: threshold });
            return Run { outcome: Outcome { probability, evaluations: training, found: Vec::new() }, rounds };
        }
        for fresh in best.iter_mut().filter(|sample| sample.weight.is_nan()) {
            fresh.weight = proposal.weight(&fresh.point);
        }
        proposal = fit(best.clone());
        rounds.push(Round { threshold, proposal: proposal.clone() });
        if threshold == event.threshold || rounds.len() >= settings.max_rounds {
            break threshold;
        }
    };
    let mut outcome = defensive(&rounds).estimate(event, settings.stop, random.seed());
    outcome.evaluations += training;
    if outcome.found.is_empty() && reached < event.threshold {
        outcome.probability = Err(Failure::OutOfLevels { value: reached });
    }
    Run { outcome, rounds }
}

/// Half of the samples come from the last proposal, and half from all in equal shares. The earlier ones cover regions
/// that the last has given up, and the errors of their fits average out.
fn defensive(rounds: &[Round]) -> Proposal {
    let share = |number: usize| 0.5 / rounds.len() as f64 + if number == rounds.len() { 0.5 } else { 0.0 };
    let parts = rounds.iter().zip(1..).flat_map(|(round, number)| {
        round
            .proposal
            .components
            .iter()
            .map(move |part| Component { share: part.share * share(number), ..part.clone() })
    });
    Proposal { components: parts.collect() }
}
