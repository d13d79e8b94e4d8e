//! The variance of direct light at one surface point, by quadrature of its variance integral.
//!
//! With `n_i` samples from technique i, `Var = Σ_i (∫ω_i² f² / p_i − (∫ω_i f)²) / n_i` (Veach and Guibas 1995). The
//! nodes come from both techniques, and each stands for `1 / (p_light + p_bsdf)` of solid angle, so that the integrals
//! are resolved even for a technique that hardly ever finds the light.

use crate::stats::mis::Heuristic;

/// A direction that carries light. Technique 0 samples the lights and technique 1 the BSDF.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub drawn_by: usize,
    /// The luminance of `f / p` for the technique that drew it.
    pub estimate: f32,
    /// Infinite for a delta distribution.
    pub pdfs: [f32; 2],
}

/// The mean and variance of something random.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spread {
    pub mean: f64,
    pub variance: f64,
    /// Roughly the fourth central moment, which says how hard the variance is to measure.
    pub fourth: f64,
}

/// A quadrature rule for each technique's distribution.
#[derive(Default)]
pub struct Rule {
    nodes: Vec<Weighed>,
    /// The nodes drawn by each technique.
    count: f64,
    /// How many of each technique's own nodes carry no light.
    dark: [f64; 2],
}

#[derive(Clone, Copy)]
struct Weighed {
    pdfs: [f32; 2],
    /// `f / p` for each technique, and 0 if it cannot draw the direction.
    estimates: [f64; 2],
    /// In proportion to each technique's chance of drawing the directions that the node stands for.
    masses: [f64; 2],
}

impl Rule {
    /// Takes the nodes that carry light, out of `count` drawn by each technique.
    pub fn reset(&mut self, count: usize, nodes: &[Node]) {
        self.nodes.clear();
        (self.count, self.dark) = (count as f64, [count as f64; 2]);
        for &Node { drawn_by, estimate, pdfs } in nodes {
            let masses = [0, 1].map(|technique| f64::from(Heuristic::Balance.weight(technique, &pdfs)));
            let estimate = |mass: f64| if mass > 0.0 { f64::from(estimate) * masses[drawn_by] / mass } else { 0.0 };
            self.nodes.push(Weighed { pdfs, estimates: masses.map(estimate), masses });
            self.dark[drawn_by] = (self.dark[drawn_by] - 1.0).max(0.0);
        }
    }

    /// The rule for when technique 1 has these pdfs at the nodes instead. Delta distributions stay as they are.
    pub fn with_other_pdfs(&self, pdfs: impl Iterator<Item = f32>) -> Self {
        let reweigh = |(node, pdf): (&Weighed, f32)| {
            let (mut node, both) = (*node, f64::from(node.pdfs[0] + node.pdfs[1]));
            if both.is_finite() {
                let share = node.masses[0] * node.estimates[0];
                let share = share.max(node.masses[1] * node.estimates[1]);
                (node.pdfs[1], node.masses[1]) = (pdf, f64::from(pdf) / both);
                node.estimates[1] = if pdf > 0.0 { share / node.masses[1] } else { 0.0 };
            }
            node
        };
        let nodes: Vec<Weighed> = self.nodes.iter().zip(pdfs).map(reweigh).collect();
        let dark = (self.count - nodes.iter().map(|node| node.masses[1]).sum::<f64>()).max(0.0);
        Self { nodes, count: self.count, dark: [self.dark[0], dark] }
    }

    /// One weighted sample of each technique, given technique 0's weight.
    fn spreads(&self, weight: impl Fn(&Weighed) -> f64) -> [Spread; 2] {
        let mut sums = self.dark.map(|dark| [dark, 0.0, 0.0, 0.0, 0.0]);
        for node in &self.nodes {
            let first = weight(node);
            for (technique, weight) in [first, 1.0 - first].into_iter().enumerate() {
                let (mut term, value) = (node.masses[technique], weight * node.estimates[technique]);
                for sum in &mut sums[technique] {
                    *sum += term;
                    term *= value;
                }
            }
        }
        sums.map(|sums| {
            let [_, mean, second, third, fourth] = sums.map(|sum| sum / sums[0].max(f64::MIN_POSITIVE));
            let fourth = fourth - mean * (4.0 * third - mean * (6.0 * second - 3.0 * mean * mean));
            Spread { mean, variance: (second - mean * mean).max(0.0), fourth }
        })
    }

    fn weighted(&self, heuristic: Heuristic, counts: [f32; 2]) -> [Spread; 2] {
        self.spreads(|node| heuristic.weight(0, &[counts[0] * node.pdfs[0], counts[1] * node.pdfs[1]]).into())
    }

    /// The estimator that takes this many samples of each technique.
    pub fn multi_sample(&self, heuristic: Heuristic, counts: [f32; 2]) -> Spread {
        sum(self.weighted(heuristic, counts), counts)
    }

    /// The estimator that picks one technique with these chances: `Var = Σ_i ∫ω_i² f² / (c_i p_i) − I²`.
    pub fn one_sample(&self, chances: [f32; 2]) -> Spread {
        let [a, b] = self.weighted(Heuristic::Balance, chances);
        let square = |spread: Spread, chance: f32| (spread.variance + spread.mean * spread.mean) / f64::from(chance);
        let both = sum([a, b], chances);
        Spread { variance: (square(a, chances[0]) + square(b, chances[1]) - both.mean.powi(2)).max(0.0), ..both }
    }

    /// One sample of each technique under the best weights that are not negative.
    ///
    /// The variance is convex in the weights, and least where `ω_0 = b_0 + (μ_0 − μ_1) b_1 p_0 / f`, clamped to 0..1,
    /// for balance weights b and the means `μ_i = ∫ω_i f`. Updating weights and means in turn descends to that point.
    pub fn best_non_negative(&self) -> Spread {
        let starts = [Heuristic::Balance, Heuristic::Power(2.0), Heuristic::Only(0), Heuristic::Only(1)];
        let better =
            |a: [Spread; 2], b: [Spread; 2]| if sum(b, [1.0; 2]).variance < sum(a, [1.0; 2]).variance { b } else { a };
        let mut best =
            starts.into_iter().map(|start| self.weighted(start, [1.0; 2])).reduce(better).unwrap_or_default();
        for _ in 0..6 {
            let gap = best[0].mean - best[1].mean;
            let weight = |node: &Weighed| match node.masses {
                [own, other] if own > 0.0 && node.estimates[0] > 0.0 => {
                    (own + gap * other / node.estimates[0]).clamp(0.0, 1.0)
                }
                [own, _] => own,
            };
            best = better(best, self.spreads(weight));
        }
        sum(best, [1.0; 2])
    }
}

fn sum([a, b]: [Spread; 2], counts: [f32; 2]) -> Spread {
    let [m, n] = counts.map(f64::from);
    Spread {
        mean: a.mean + b.mean,
        variance: a.variance / m + b.variance / n,
        fourth: a.fourth / m.powi(3) + b.fourth / n.powi(3),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// On 0..1, technique 0 has the density 2x and technique 1 is uniform.
    fn rule(f: impl Fn(f32) -> f32) -> Rule {
        const COUNT: usize = 4000;
        let node = |drawn_by: usize, step: usize| {
            let u = (step as f32 + 0.5) / COUNT as f32;
            let x = [u.sqrt(), u][drawn_by];
            let pdfs = [2.0 * x, 1.0];
            Node { drawn_by, estimate: f(x) / pdfs[drawn_by], pdfs }
        };
        let mut rule = Rule::default();
        let nodes = (0..2 * COUNT).map(|at| node(at % 2, at / 2)).filter(|node| node.estimate > 0.0);
        rule.reset(COUNT, &nodes.collect::<Vec<_>>());
        rule
    }

    fn assert_near(found: f64, expected: f64) {
        assert!((found - expected).abs() < 2e-3 * expected + 1e-7, "{found} is not {expected}");
    }

    #[test]
    fn single_techniques_have_their_closed_forms() {
        let square = rule(|x| 3.0 * x * x);
        assert_near(square.multi_sample(Heuristic::Only(0), [1.0; 2]).variance, 1.0 / 8.0);
        assert_near(square.multi_sample(Heuristic::Only(1), [1.0, 2.0]).variance, 0.8 / 2.0);
        let ramp = square.with_other_pdfs(square.nodes.iter().map(|node| node.pdfs[0]));
        assert_near(ramp.multi_sample(Heuristic::Only(1), [1.0; 2]).variance, 1.0 / 8.0);
        let step = rule(|x| f32::from(x > 0.5)).multi_sample(Heuristic::Only(1), [1.0; 2]);
        assert_near(step.mean, 0.5);
        assert_near(step.variance, 0.25);
        assert_near(step.fourth, 0.0625);
    }

    #[test]
    fn balance_is_exact_for_the_mixture_and_the_best_weights_find_a_perfect_technique() {
        let mixture = rule(|x| 2.0 * x + 1.0);
        assert_near(mixture.multi_sample(Heuristic::Balance, [1.0; 2]).variance, 0.0);
        assert_near(mixture.one_sample([0.5; 2]).variance, 0.0);
        // 2 × (2x) + 1 has zero variance when each technique takes its own term, which no heuristic does.
        let lopsided = rule(|x| 4.0 * x + 1.0);
        let (balance, best) = (lopsided.multi_sample(Heuristic::Balance, [1.0; 2]), lopsided.best_non_negative());
        assert!(best.variance < 0.3 * balance.variance, "{best:?} {balance:?}");
        assert_near(best.mean, 3.0);
    }
}
