//! Resampling: turning unequal weights into numbers of copies.

use super::{Estimate, Moments, Random};

/// Systematic resampling (Kitagawa 1996): `count` indices, in which item `i` appears `count wᵢ / Σw` times on average,
/// and always the floor or the ceiling of that. Empty if no weight is positive.
pub fn systematic(weights: &[f64], count: usize, random: &mut Random) -> Vec<usize> {
    let total: f64 = weights.iter().sum();
    let offset = random.uniform();
    let (mut indices, mut sum) = (Vec::with_capacity(count), 0.0);
    for (index, weight) in weights.iter().enumerate() {
        sum += weight;
        indices.resize(((sum / total * count as f64 + offset) as usize).min(count), index);
    }
    indices
}

/// Resampled importance sampling (Talbot et al. 2005): keeps one of `count` candidates, each of which `draw` returns
/// with its `target / pdf`, in proportion to that ratio.
///
/// Returns it with the mean ratio `W`, so that `f(y) / target(y) × W` is unbiased for `∫f`. `None` counts as 0.
pub fn pick<X>(count: usize, random: &mut Random, mut draw: impl FnMut(&mut Random) -> (X, f64)) -> Option<(X, f64)> {
    let (mut kept, mut total) = (None, 0.0);
    for _ in 0..count {
        let (candidate, ratio) = draw(random);
        total += ratio;
        if random.uniform() * total < ratio {
            kept = Some(candidate);
        }
    }
    kept.map(|kept| (kept, total / count as f64))
}

/// A weighted population, as in sequential importance sampling.
#[derive(Clone, Debug)]
pub struct Particles<S> {
    pub states: Vec<S>,
    log_weights: Vec<f64>,
    /// Which of the first states each descends from.
    ancestors: Vec<usize>,
}

impl<S: Clone> Particles<S> {
    /// Independent states, each of weight 1.
    pub fn new(states: Vec<S>) -> Self {
        Self { log_weights: vec![0.0; states.len()], ancestors: (0..states.len()).collect(), states }
    }

    /// Multiplies each weight by the exponential of `log_factor`.
    pub fn reweight(&mut self, mut log_factor: impl FnMut(&S) -> f64) {
        self.log_weights.iter_mut().zip(&self.states).for_each(|(weight, state)| *weight += log_factor(state));
    }

    /// The weights as shares of the largest, and the logarithm of the largest.
    pub fn weights(&self) -> (Vec<f64>, f64) {
        let largest = self.log_weights.iter().copied().fold(f64::MIN, f64::max);
        (self.log_weights.iter().map(|weight| (weight - largest).exp()).collect(), largest)
    }

    /// Kish's effective sample size, as a share of the population.
    pub fn ess_share(&self) -> f64 {
        Moments::from_iter(self.weights().0).ess() / self.states.len() as f64
    }

    /// Resamples if [`Self::ess_share`] is below `trigger`, gives every copy the mean weight, and says whether it did.
    pub fn resample_below(&mut self, trigger: f64, random: &mut Random) -> bool {
        let share = self.ess_share();
        if !(share > 0.0 && share < trigger) {
            return false;
        }
        let (weights, largest) = self.weights();
        let copies = systematic(&weights, weights.len(), random);
        self.states = copies.iter().map(|&index| self.states[index].clone()).collect();
        self.ancestors = copies.iter().map(|&index| self.ancestors[index]).collect();
        self.log_weights.fill(largest + Estimate::mean_of(weights).value.ln());
        true
    }

    /// `mean(f w)`, unbiased with or without resampling. Copies are correlated, so the error treats all descendants
    /// of one first state as one sample (Chan and Lai 2013).
    pub fn integrate(&self, mut f: impl FnMut(&S) -> f64) -> Estimate {
        let (weights, largest) = self.weights();
        let mut families = vec![0.0; weights.len()];
        for ((state, weight), &ancestor) in self.states.iter().zip(weights).zip(&self.ancestors) {
            families[ancestor] += weight * f(state);
        }
        let Estimate { value, error } = Estimate::mean_of(families);
        Estimate { value: value * largest.exp(), error: error * largest.exp() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_are_the_floor_or_ceiling_and_right_on_average() {
        let (weights, mut random) = ([0.0, 0.3, 2.5, 0.0, 1.2, 0.0], Random::new(1));
        let runs: Vec<_> = (0..4000).map(|_| systematic(&weights, 4, &mut random)).collect();
        assert!(runs.iter().all(|run| run.len() == 4));
        for (item, weight) in weights.into_iter().enumerate() {
            let copies = runs.iter().map(|run| run.iter().filter(|&&index| index == item).count() as f64);
            assert!(copies.clone().all(|copies| (copies - weight).abs() < 1.0));
            let mean = Estimate::mean_of(copies);
            assert!((mean.value - weight).abs() <= 4.0 * mean.error);
        }
        assert!(systematic(&[0.0; 3], 3, &mut random).is_empty());
    }

    #[test]
    fn picking_is_unbiased_with_a_wrong_target() {
        let mut random = Random::new(2);
        let mean = Estimate::mean_of((0..50_000).map(|_| {
            let (x, ratio) = pick(3, &mut random, |random| [random.uniform(); 2].into()).unwrap();
            3.0 * x * x / x * ratio
        }));
        assert!((mean.value - 1.0).abs() < 4.0 * mean.error);
    }
}
