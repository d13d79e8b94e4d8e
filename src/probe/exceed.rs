//! The chance that one sample is brighter than a threshold, by the rare-event estimators run on the path tracer's own
//! random numbers: primary sample space (Kelemen et al. 2002), reached from standard normals through `Φ`.

use std::fmt;

use serde::Serialize;

use super::{Route, SHOWN, Samples, Subject, finite};
use crate::sampling::Numbers;
use crate::stats::rare::extrapolate::TailFit;
use crate::stats::rare::proposal::Stop;
use crate::stats::rare::{Event, Failure, Found, Outcome, Probability, cross_entropy, subset};
use crate::stats::{normal, pareto};

/// The most vertices whose numbers are steered.
const MOST_VERTICES: u32 = 12;
/// With a larger CoV, subset simulation's result rests on one or two families of chains.
const WORST_COV: f64 = 0.75;
/// Subset simulation is checked against direct sampling at the highest value that this many samples exceed.
const CHECKED_HITS: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    Direct,
    Subset,
    CrossEntropy,
    Extrapolation,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Direct => "direct sampling",
            Self::Subset => "subset simulation",
            Self::CrossEntropy => "cross-entropy",
            Self::Extrapolation => "extrapolation",
        })
    }
}

/// Why a method gives no number.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Failed(#[from] Failure),
    #[error("nearly all that it found descends from one or two of its first samples")]
    FewFamilies,
    #[error("its chains lost track of bright paths that direct sampling has met")]
    LostTrack,
    #[error("its proposal all but never draws {:.0}% of the paths that subset simulation found", 100.0 * .0)]
    Blind(f64),
    #[error("it got stuck at {0:.3}, below paths that another method found")]
    Stuck(f64),
    #[error("it missed paths that {0} found")]
    Missed(Method),
    #[error("the fitted tail does not go on as it began: {0} contradicts it")]
    Contradicted(Method),
    #[error("the threshold lies below the tail, where there is nothing to extrapolate")]
    BelowTail,
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub method: Method,
    pub probability: Result<Probability, Refusal>,
    /// The paths that it traced or, for extrapolation, that it read.
    pub evaluations: u64,
}

/// How much of the pixel lies in the samples above the threshold.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Hidden {
    /// The pixel's mean and one sample's variance, with those samples in their true proportion.
    pub mean: f64,
    pub variance: f64,
    pub mean_share: f64,
    pub variance_share: f64,
}

pub struct Exceedance {
    pub threshold: f64,
    /// One for each [`Method`], in that order.
    pub attempts: [Attempt; 4],
    /// The sampling method with the least CoV among those that gave a number, its result, and what follows from it.
    pub best: Option<(Method, Probability, Hidden)>,
    pub subset: subset::Run,
    /// The threshold of each round of cross-entropy.
    pub rounds: Vec<f64>,
    pub fit: Option<TailFit>,
    /// Paths above the threshold.
    pub routes: Vec<Route>,
    /// How many random numbers were steered.
    pub dimension: usize,
}

impl Exceedance {
    /// Traces about a third of `paths` beyond the `samples`. The tracer must not split its paths.
    pub fn new(subject: &Subject, samples: &Samples, threshold: f64, paths: usize) -> Self {
        let space = Space::new(*subject, samples);
        let event = Event { dimension: space.dimension(), threshold, g: |point: &[f64]| space.luminance(point) };
        let chains = (paths / 400).max(300);
        let by_levels = subset::Settings { chains, patience: 8, ..Default::default() };
        let stop = Stop { cov: 0.02, samples: 50 * chains };
        let by_rounds = cross_entropy::Settings { round_size: chains.max(1000), patience: 12, max_rounds: 24, stop };
        let (subset, learned) = rayon::join(
            || subset::simulate(&event, &by_levels, subject.seed("subset")),
            || cross_entropy::estimate(&event, &by_rounds, subject.seed("cross-entropy")),
        );

        let count = samples.moments.count;
        let direct = counted(samples, threshold);
        let fit = TailFit::new(&samples.values, pareto::tail_length(count), subject.seed("tail"));
        let outcomes = [&direct, &subset.outcome, &learned.outcome];
        let attempt = |method, probability, evaluations| Attempt { method, probability, evaluations };
        let extrapolated =
            || Ok(fit.as_ref().map_err(|&failure| failure)?.probability(threshold).ok_or(Refusal::BelowTail)??);
        let mut attempts = [
            attempt(Method::Direct, direct.probability.map_err(Refusal::from), count),
            attempt(Method::Subset, checked_subset(&subset, samples, threshold), subset.outcome.evaluations),
            attempt(Method::CrossEntropy, checked_proposal(&learned, &subset.outcome), learned.outcome.evaluations),
            attempt(Method::Extrapolation, extrapolated(), count),
        ];
        cross_examine(&mut attempts, outcomes.iter().any(|outcome| !outcome.found.is_empty()));

        let sound = attempts
            .iter()
            .zip(outcomes)
            .filter_map(|(each, outcome)| Some((each.method, each.probability.ok()?, outcome)));
        let best = sound.min_by(|a, b| a.1.cov.total_cmp(&b.1.cov));
        let found = if subset.outcome.found.is_empty() { &learned.outcome.found } else { &subset.outcome.found };
        Self {
            threshold,
            best: best.map(|(method, probability, outcome)| (method, probability, hidden(samples, threshold, outcome))),
            attempts,
            routes: typical(found).filter_map(|found| space.route(&found.point)).collect(),
            rounds: learned.rounds.iter().map(|round| round.threshold).collect(),
            subset,
            fit: fit.ok(),
            dimension: event.dimension,
        }
    }
}

/// A pixel's samples as a function of standard normals.
///
/// The last coordinate seeds all the numbers that have no coordinate of their own, such as those of deep vertices. So
/// nothing is cut off, and a chain merely has no hold on them.
struct Space<'a> {
    subject: Subject<'a>,
    steered: usize,
}

impl<'a> Space<'a> {
    /// Steers as many vertices as the brightest samples needed, and one more.
    fn new(subject: Subject<'a>, samples: &Samples) -> Self {
        let Subject { tracer, settings, .. } = subject;
        let length = |index| Some(subject.replay(subject.numbers(index)).brightest()?.steps.len() as u32 + 1);
        let needed = samples.brightest(32).into_iter().filter_map(length).max().unwrap_or(MOST_VERTICES);
        let possible = settings.max_depth.map_or(u32::MAX, |depth| depth.saturating_sub(1));
        Self { subject, steered: tracer.first_number(needed.min(possible).min(MOST_VERTICES) + 1) }
    }

    fn dimension(&self) -> usize {
        self.steered + 1
    }

    fn with_numbers<T>(&self, point: &[f64], trace: impl FnOnce(Numbers) -> T) -> T {
        let values: Vec<f32> = point[..self.steered].iter().map(|&u| normal::cdf(u) as f32).collect();
        trace(Numbers::Stored { values: &values, seed: point[self.steered].to_bits() })
    }

    fn luminance(&self, point: &[f64]) -> f64 {
        finite(self.with_numbers(point, |numbers| self.subject.luminance(numbers, &mut ())))
    }

    fn route(&self, point: &[f64]) -> Option<Route> {
        self.with_numbers(point, |numbers| self.subject.replay(numbers)).brightest()
    }
}

/// Direct sampling, from the samples that are there already.
fn counted(samples: &Samples, threshold: f64) -> Outcome {
    let count = samples.moments.count;
    let above = samples.values.iter().filter(|&&value| value > threshold);
    let found: Vec<_> = above.map(|&value| Found { point: Vec::new(), value, weight: 1.0 / count as f64 }).collect();
    Outcome { probability: Probability::counted(found.len() as u64, count), evaluations: count, found }
}

/// Bright paths often lie on islands to which no dimmer ones lead. Then the chains climb another hill.
fn checked_subset(run: &subset::Run, samples: &Samples, threshold: f64) -> Result<Probability, Refusal> {
    let probability = run.outcome.probability?;
    let largest = pareto::largest(&samples.values, CHECKED_HITS + 1);
    let level = largest[largest.len() - 1].min(threshold);
    let claimed = run.curve().iter().rfind(|[value, _]| *value <= level).map_or(1.0, |[_, chance]| *chance);
    if probability.cov > WORST_COV {
        Err(Refusal::FewFamilies)
    } else if counted(samples, level).probability.is_ok_and(|seen| 3.0 * claimed < seen.value) {
        Err(Refusal::LostTrack)
    } else {
        Ok(probability)
    }
}

/// A proposal's own samples cannot show where it never goes, but another method's can: there one draw would outweigh a
/// tenth of the whole estimate, and twice its standard error.
fn checked_proposal(run: &cross_entropy::Run, other: &Outcome) -> Result<Probability, Refusal> {
    let probability = run.outcome.probability?;
    let (proposal, Some(first)) = (run.proposal(), run.outcome.found.first()) else { return Ok(probability) };
    let draws = proposal.weight(&first.point) / first.weight;
    let limit = (2.0 * probability.cov).max(0.1) * probability.value;
    let is_unseen = |found: &&Found| proposal.weight(&found.point) / draws > limit;
    let unseen = other.found.iter().filter(is_unseen).count() as f64 / other.found.len().max(1) as f64;
    if unseen > probability.cov.max(0.05) { Err(Refusal::Blind(unseen)) } else { Ok(probability) }
}

/// A method that steers can miss paths but cannot invent them, so of two that disagree the lower is wrong. A fitted
/// tail can be wrong either way. `is_met` says that some method has found a path above the threshold.
fn cross_examine(attempts: &mut [Attempt; 4], is_met: bool) {
    const SLACK: f64 = 1.25;
    // One lucky hit of direct sampling must not overrule a sound estimate.
    const VAGUEST_WITNESS: f64 = 0.45;
    let is_below = |a: &Probability, b: &Probability| SLACK * a.interval[1] < b.interval[0];
    for accused in 1..attempts.len() {
        let claim = match attempts[accused].probability {
            Ok(claim) => claim,
            Err(Refusal::Failed(Failure::Plateau { value } | Failure::OutOfLevels { value })) if is_met => {
                attempts[accused].probability = Err(Refusal::Stuck(value));
                continue;
            }
            Err(_) => continue,
        };
        let is_fit = attempts[accused].method == Method::Extrapolation;
        let objection = |witness: &Attempt| match witness.probability {
            Ok(seen) if seen.cov > VAGUEST_WITNESS => None,
            Ok(seen) if is_below(&claim, &seen) && !is_fit => Some(Refusal::Missed(witness.method)),
            Ok(seen) if is_fit && (is_below(&claim, &seen) || is_below(&seen, &claim)) => {
                Some(Refusal::Contradicted(witness.method))
            }
            Err(Refusal::Failed(Failure::NeverMet { bound })) if is_fit && claim.interval[0] > bound => {
                Some(Refusal::Contradicted(witness.method))
            }
            _ => None,
        };
        if let Some(refusal) = attempts[..3].iter().find_map(objection) {
            attempts[accused].probability = Err(refusal);
        }
    }
}

/// Joins what the plain samples say of the values up to the threshold with what a method says of those above it.
fn hidden(samples: &Samples, threshold: f64, above: &Outcome) -> Hidden {
    let values = || samples.values.iter().filter(|&&value| value <= threshold);
    let each = (1.0 - above.partial_mean(|_| 1.0)).max(0.0) / values().count().max(1) as f64;
    let mean = each * values().sum::<f64>() + above.partial_mean(|value| value);
    let square = |value: f64| (value - mean).powi(2);
    let variance = each * values().map(|&value| square(value)).sum::<f64>() + above.partial_mean(square);
    let variance_share = above.partial_mean(square) / variance.max(f64::MIN_POSITIVE);
    Hidden { mean, variance, mean_share: above.partial_mean(|value| value) / mean, variance_share }
}

/// The brightest, and others from even steps down the order of brightness.
fn typical(found: &[Found]) -> impl Iterator<Item = &Found> {
    let values: Vec<f64> = found.iter().map(|found| found.value).collect();
    let mut order = pareto::rank(&values, values.len());
    order.dedup_by_key(|index| &found[*index].point);
    let step = order.len().div_ceil(SHOWN).max(1);
    order.into_iter().step_by(step).map(|index| &found[index])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_that_is_contradicted_gives_no_number() {
        let attempt = |method, probability| Attempt { method, probability, evaluations: 0 };
        let chance = |value: f64| Ok(Probability { value, cov: 0.1, interval: [0.8 * value, 1.2 * value] });
        let mut attempts = [
            attempt(Method::Direct, chance(1e-4)),
            attempt(Method::Subset, Err(Failure::Plateau { value: 2.0 }.into())),
            attempt(Method::CrossEntropy, chance(3e-5)),
            attempt(Method::Extrapolation, chance(1e-3)),
        ];
        cross_examine(&mut attempts, true);
        let refusals = [Refusal::Stuck(2.0), Refusal::Missed(Method::Direct), Refusal::Contradicted(Method::Direct)];
        assert_eq!(attempts.each_ref().map(|attempt| attempt.probability.err())[1..], refusals.map(Some));
        assert!(attempts[0].probability.is_ok());

        attempts[0].probability = Probability::counted(1, 65_536).map_err(Refusal::from);
        attempts[1].probability = chance(1e-6);
        cross_examine(&mut attempts, true);
        assert!(attempts[1].probability.is_ok());
    }
}
