//! Multiple importance sampling of any integrand: the estimators, and their variances by quadrature.

use super::mis::Heuristic;
use super::{Random, linear};

/// A way to draw points, with its density.
pub trait Technique {
    type Point;

    fn sample(&self, random: &mut Random) -> Self::Point;
    fn pdf(&self, point: &Self::Point) -> f64;
}

/// How the samples of several techniques make one estimate.
#[derive(Clone, Debug, PartialEq)]
pub enum Combination {
    /// `Σᵢ Σⱼ ωᵢ f / (nᵢ pᵢ)`, with `nᵢ` samples from technique `i` (Veach and Guibas 1995).
    MultiSample(Heuristic),
    /// The same, but each sample picks its technique at random, with chances in proportion to the `nᵢ`.
    OneSample(Heuristic),
    /// `Σαᵢ + Σ (f - Σαᵢpᵢ) / Σnᵢpᵢ` (Kondapaneni et al. 2019). It is unbiased for any `α` that does not depend on
    /// the same samples, and [`Integral::optimal`] gives the best.
    Optimal(Vec<f64>),
}

/// An integrand with the techniques that sample it, each with its sample count `nᵢ`.
pub struct Integral<T, F> {
    pub integrand: F,
    pub techniques: Vec<(T, usize)>,
}

impl<T: Technique, F: Fn(&T::Point) -> f64> Integral<T, F> {
    /// One unbiased estimate from `Σnᵢ` samples. Pass many to [`Estimate::mean_of`](super::Estimate::mean_of).
    pub fn sample(&self, combination: &Combination, random: &mut Random) -> f64 {
        let counts = self.techniques.iter().map(|&(_, count)| count as f64);
        let mut sum = if let Combination::Optimal(alpha) = combination { alpha.iter().sum() } else { 0.0 };
        for mut chosen in self.turns() {
            if let Combination::OneSample(_) = combination {
                chosen = random.choose(counts.clone());
            }
            sum += self.contribution(combination, chosen, &self.techniques[chosen].0.sample(random));
        }
        sum
    }

    /// The variance of [`Self::sample`], by quadrature over `nodes`, each a point and its weight.
    pub fn variance(&self, combination: &Combination, nodes: &[(T::Point, f64)]) -> f64 {
        let (mut squares, mut squared_means, mut sum) = (0.0, 0.0, 0.0);
        for (chosen, (technique, count)) in self.techniques.iter().enumerate() {
            let (mut mean, count) = (0.0, *count as f64);
            for (point, weight) in nodes {
                let (value, chance) = (self.contribution(combination, chosen, point), technique.pdf(point) * weight);
                mean += value * chance;
                squares += count * value * value * chance;
            }
            squared_means += count * mean * mean;
            sum += count * mean;
        }
        match combination {
            Combination::OneSample(_) => squares - sum * sum / self.turns().count() as f64,
            _ => squares - squared_means,
        }
    }

    /// The combination of least variance: `Aα = b` with `Aᵢₖ = ∫pᵢpₖ/S`, `bᵢ = ∫pᵢf/S` and `S = Σnᵢpᵢ`. The `nodes` are
    /// those of a quadrature or a [`Self::pilot`].
    pub fn optimal(&self, nodes: &[(T::Point, f64)]) -> Combination {
        let mut rows = vec![vec![0.0; self.techniques.len() + 1]; self.techniques.len()];
        for (point, weight) in nodes {
            let pdfs = self.techniques.iter().map(|(technique, _)| technique.pdf(point));
            let (terms, mixture): (Vec<f64>, _) =
                (pdfs.chain([(self.integrand)(point)]).collect(), self.mixture(point));
            for (row, pdf) in rows.iter_mut().zip(&terms).filter(|&(_, &pdf)| pdf > 0.0) {
                row.iter_mut().zip(&terms).for_each(|(entry, term)| *entry += pdf * term / mixture * weight);
            }
        }
        Combination::Optimal(linear::solve(rows))
    }

    /// Random quadrature nodes from `rounds` times `Σnᵢ` samples.
    pub fn pilot(&self, rounds: usize, random: &mut Random) -> Vec<(T::Point, f64)> {
        let node = |chosen: usize| {
            let point = self.techniques[chosen].0.sample(random);
            let weight = 1.0 / (self.mixture(&point) * rounds as f64);
            (point, weight)
        };
        (0..rounds).flat_map(|_| self.turns()).map(node).collect()
    }

    /// Each technique's index, `nᵢ` times.
    fn turns(&self) -> impl Iterator<Item = usize> {
        self.techniques.iter().enumerate().flat_map(|(index, &(_, count))| std::iter::repeat_n(index, count))
    }

    /// Each technique's `nᵢpᵢ`.
    fn densities(&self, point: &T::Point) -> impl Iterator<Item = f64> {
        self.techniques.iter().map(|(technique, count)| *count as f64 * technique.pdf(point))
    }

    fn mixture(&self, point: &T::Point) -> f64 {
        self.densities(point).sum()
    }

    /// What a point adds to the estimate when technique `chosen` draws it.
    fn contribution(&self, combination: &Combination, chosen: usize, point: &T::Point) -> f64 {
        let Some(density) = self.densities(point).nth(chosen).filter(|&density| density > 0.0) else { return 0.0 };
        match combination {
            Combination::MultiSample(heuristic) | Combination::OneSample(heuristic) => {
                let relative: Vec<f32> = self.densities(point).map(|other| (other / density) as f32).collect();
                f64::from(heuristic.weight(chosen, &relative)) * (self.integrand)(point) / density
            }
            Combination::Optimal(alpha) => {
                let terms =
                    alpha.iter().zip(&self.techniques).map(|(alpha, (technique, _))| alpha * technique.pdf(point));
                ((self.integrand)(point) - terms.sum::<f64>()) / self.mixture(point)
            }
        }
    }
}
