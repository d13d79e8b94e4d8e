//! Fits the cross-entropy method's proposal to weighted samples.

use super::Found;
use super::proposal::{Component, Link, Parent, Proposal};
use crate::stats::linear::{dot, solve};
use crate::stats::{Moments, pareto};

/// A cut or a link must raise the log-likelihood of the samples by this much.
const LEAST_GAIN: f64 = 15.0;

/// A mixture with two components for each cluster of the weighted samples.
///
/// A fitted deviation below `1/√2` gives infinite variance, yet a narrow region needs one. So one component is nearly
/// as narrow as the cluster, and the other, with deviations of at least 1, keeps the variance finite.
pub fn fit(mut samples: Vec<Found>) -> Proposal {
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
        let narrow = Component { share, mean: mean.clone(), deviation: narrow.collect(), links: Vec::new() };
        components.push(linked(narrow, cluster));
        components.push(Component { share, mean, deviation: wide.collect(), links: Vec::new() });
    }
    Proposal { components }
}

/// Lets each coordinate follow the few earlier ones that predict it, by forward selection. So a component can lie along
/// a slanting ridge, as when the direction to a bright spot depends on where the ray starts.
fn linked(mut component: Component, samples: &[Found]) -> Component {
    const MOST_PARENTS: usize = 4;
    let (ess, axes) = (ess(samples), 0..component.mean.len());
    let columns = axes.flat_map(|axis| [Parent::Normal(axis), Parent::Uniform(axis)]);
    let columns: Vec<_> = columns.map(|parent| Column::new(parent, samples)).collect();
    for (axis, own) in columns.iter().step_by(2).enumerate() {
        let (mut parents, mut slopes, mut rest) = (Vec::<&Column>::new(), Vec::new(), own.offsets.clone());
        while parents.len() < MOST_PARENTS.min(ess as usize / 4) {
            let explained = |other: &Column| dot(&rest, &other.offsets).powi(2) / other.variance;
            let best =
                columns[..2 * axis].iter().map(|other| (other, explained(other))).max_by(|a, b| a.1.total_cmp(&b.1));
            let is_clear = |(_, part): &(_, f64)| -ess * (1.0 - part / dot(&rest, &rest)).ln() > LEAST_GAIN;
            let Some((parent, _)) = best.filter(is_clear) else { break };
            parents.push(parent);
            let row =
                |one: &&Column| parents.iter().chain([&own]).map(|other| dot(&one.offsets, &other.offsets)).collect();
            slopes = solve(parents.iter().map(row).collect());
            let predicted =
                |at: usize| parents.iter().zip(&slopes).map(|(one, slope)| slope * one.offsets[at]).sum::<f64>();
            rest = own.offsets.iter().enumerate().map(|(at, offset)| offset - predicted(at)).collect();
        }
        if !parents.is_empty() {
            let links = parents.into_iter().zip(slopes);
            let shift = links.clone().map(|(one, slope)| slope * (one.parent.of(&component.mean) - one.mean));
            component.mean[axis] = own.mean + shift.sum::<f64>();
            component.deviation[axis] = (1.5 * dot(&rest, &rest).sqrt()).clamp(1e-6, 1.0);
            component.links.extend(links.map(|(one, slope)| Link { axis, parent: one.parent, slope }));
        }
    }
    component
}

/// One coordinate of all the samples.
struct Column {
    parent: Parent,
    mean: f64,
    variance: f64,
    /// From the mean, and scaled so that the dot product of two columns is their weighted covariance.
    offsets: Vec<f64>,
}

impl Column {
    fn new(parent: Parent, samples: &[Found]) -> Self {
        let values: Vec<_> = samples.iter().map(|sample| (parent.of(&sample.point), sample.weight)).collect();
        let mut spread = Spread::default();
        values.iter().for_each(|&(value, weight)| spread.add(value, weight));
        let offsets = values.iter().map(|(value, weight)| (weight / spread.weight).sqrt() * (value - spread.mean()));
        Self { parent, mean: spread.mean(), variance: spread.variance(), offsets: offsets.collect() }
    }
}

fn ess(samples: &[Found]) -> f64 {
    Moments::from_iter(samples.iter().map(|sample| sample.weight)).ess()
}

/// Halves the samples up to `depth` times, wherever two normals along some axis fit them far better than one.
fn clusters(samples: &mut [Found], depth: u32) -> Vec<&[Found]> {
    const SMALLEST: usize = 8;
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
