//! Annealed importance sampling (Neal 2001): from an easy density `q` to a hard one `p̃` along `q^(1-β) p̃^β`.

use super::resample::Particles;
use super::{Estimate, Random};

/// The population at the top of the ladder, and how it fared on the way.
#[derive(Clone, Debug)]
pub struct Annealed<S> {
    pub particles: Particles<S>,
    /// The unbiased estimate of `∫p̃`.
    pub normalizer: Estimate,
    /// The effective share of the population at each rung, before any resampling there.
    pub ess_shares: Vec<f64>,
}

/// Carries `states`, drawn from `q`, up the `ladder` of `β` that rises from above 0 to 1.
///
/// At each rung the weight gains `(p̃/q)^Δβ`, where `log_ratio` is `ln(p̃/q)`. Then `step` moves the state in any way
/// that keeps the density of that `β`, such as [`metropolis`]. The population is resampled whenever its effective
/// share falls below `trigger`: 0 is Neal's method, and 0.5 the usual sequential Monte Carlo sampler.
pub fn anneal<S: Clone>(
    states: Vec<S>,
    ladder: &[f64],
    trigger: f64,
    random: &mut Random,
    mut log_ratio: impl FnMut(&S) -> f64,
    mut step: impl FnMut(&mut S, f64, &mut Random),
) -> Annealed<S> {
    let (mut particles, mut ess_shares, mut below) = (Particles::new(states), Vec::new(), 0.0);
    for &beta in ladder {
        if beta > below {
            particles.reweight(|state| (beta - below) * log_ratio(state));
        }
        ess_shares.push(particles.ess_share());
        particles.resample_below(trigger, random);
        particles.states.iter_mut().for_each(|state| step(state, beta, random));
        below = beta;
    }
    Annealed { normalizer: particles.integrate(|_| 1.0), particles, ess_shares }
}

/// A ladder of equal steps.
pub fn even_ladder(steps: usize) -> Vec<f64> {
    (1..=steps).map(|step| step as f64 / steps as f64).collect()
}

/// One Metropolis step, which keeps the density: moves to a symmetrically drawn `candidate` with the chance
/// `min(1, density(candidate) / density(state))`.
pub fn metropolis<S>(state: &mut S, candidate: S, random: &mut Random, mut log_density: impl FnMut(&S) -> f64) {
    if random.uniform().ln() < log_density(&candidate) - log_density(state) {
        *state = candidate;
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    /// From N(0, 1) to `exp(-(x - 4)²/2)`: each rung's density is N(4β, 1).
    fn climb(steps: usize, trigger: f64, seed: u64, step: impl FnMut(&mut f64, f64, &mut Random)) -> Annealed<f64> {
        let mut random = Random::new(seed);
        let states = (0..1000).map(|_| random.normal()).collect();
        anneal(states, &even_ladder(steps), trigger, &mut random, |x| 4.0 * x - 8.0 + TAU.sqrt().ln(), step)
    }

    #[test]
    fn exact_moves_keep_the_predicted_ess() {
        let annealed = climb(64, 0.0, 1, |x, beta, random| *x = 4.0 * beta + random.normal());
        assert!((annealed.ess_shares[63] - (-16.0_f64 / 64.0).exp()).abs() < 0.05);
        assert!((annealed.normalizer.value - TAU.sqrt()).abs() < 4.0 * annealed.normalizer.error);
    }

    #[test]
    fn resampling_keeps_the_mean_and_an_honest_error() {
        let walk = |x: &mut f64, beta: f64, random: &mut Random| {
            let candidate = *x + 2.0 * random.normal();
            metropolis(x, candidate, random, |x| -0.5 * (x - 4.0 * beta).powi(2));
        };
        let runs: Vec<Estimate> = (0..100).map(|seed| climb(32, 0.5, seed, walk).normalizer).collect();
        let mean = Estimate::mean_of(runs.iter().map(|run| run.value));
        assert!((mean.value - TAU.sqrt()).abs() < 4.0 * mean.error, "{mean:?}");
        assert!(runs.iter().filter(|run| run.covers(TAU.sqrt())).count() >= 85);
    }
}
