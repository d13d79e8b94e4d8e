//! Small experiments, and ways to plot them, that several lessons share.

use crate::output::draw::{Axis, Plot};
use crate::stats::density::{Density, midpoints};
use crate::stats::importance::Weighted;
use crate::stats::multiple::Technique;
use crate::stats::rare::{Event, Outcome};
use crate::stats::{Estimate, Moments, Random, normal};

pub const UNIFORM: Density = Density::Power(0.0);

/// Importance samples of `∫f` over the unit interval.
pub fn sample_integral(f: impl Fn(f64) -> f64, proposal: Density, count: usize, random: &mut Random) -> Weighted {
    Weighted::draw(count, || {
        let x = proposal.sample(random);
        (f(x), 1.0 / proposal.pdf(&x))
    })
}

/// The variance of one sample of the integrand `(n + 1) xⁿ` under the proposal `(a + 1) xᵃ`.
pub fn power_variance(n: f64, a: f64) -> f64 {
    (n + 1.0).powi(2) / ((a + 1.0) * (2.0 * n - a + 1.0)) - 1.0
}

/// The density of `N(0, σ²)`.
pub fn gaussian(x: f64, sigma: f64) -> f64 {
    normal::pdf(x / sigma) / sigma
}

/// A draw of `N(0, σ²)`, and its weight for the target `N(0, 1)`.
pub fn draw_gaussian(sigma: f64, random: &mut Random) -> (f64, f64) {
    let z = random.normal();
    (sigma * z, sigma * (z * z * (1.0 - sigma * sigma) / 2.0).exp())
}

/// `E[w²]` of [`draw_gaussian`], which is infinite unless `σ² > 1/2`.
pub fn gaussian_second_moment(sigma: f64) -> f64 {
    sigma * sigma / (2.0 * sigma * sigma - 1.0).max(0.0).sqrt()
}

/// The mean of `f` under `N(0, 1)`, by quadrature.
pub fn normal_mean(f: impl Fn(f64) -> f64) -> f64 {
    midpoints(4000).into_iter().map(|(u, du)| 20.0 * du * normal::pdf(20.0 * u - 10.0) * f(20.0 * u - 10.0)).sum()
}

/// The event of this chance that lies beyond a plane, at a slant to every axis.
pub fn half_space(dimension: usize, chance: f64) -> Event<fn(&[f64]) -> f64> {
    let g = |u: &[f64]| u.iter().sum::<f64>() / (u.len() as f64).sqrt();
    Event { dimension, threshold: normal::exceeded_with(chance), g }
}

/// A value that has no sampling error.
pub fn exact(value: f64) -> Estimate {
    Estimate { value, error: 0.0 }
}

pub fn scaled(estimate: Estimate, factor: f64) -> Estimate {
    Estimate { value: estimate.value * factor, error: estimate.error * factor.abs() }
}

/// The probability that importance samples give, even if their weights are too uneven for the method to report it.
/// The error counts any training as samples that missed, which overstates it a little.
pub fn weighted_share(outcome: &Outcome) -> Estimate {
    let (value, squares) = (outcome.partial_mean(|_| 1.0), outcome.found.iter().map(|found| found.weight.powi(2)));
    Estimate { value, error: (squares.sum::<f64>() - value * value / outcome.evaluations as f64).sqrt() }
}

/// The mean of one measurement of each run.
pub fn mean<T>(runs: &[T], measure: impl Fn(&T) -> f64) -> Estimate {
    Estimate::mean_of(runs.iter().map(measure))
}

pub fn variance<T>(runs: &[T], measure: impl Fn(&T) -> f64) -> Estimate {
    Estimate::variance_of(&runs.iter().map(measure).collect::<Vec<_>>())
}

/// The moments so far after `N` values, for `N` from 10 up in steps of 3%.
pub fn running(values: impl IntoIterator<Item = f64>) -> Vec<(f64, Moments)> {
    let (mut moments, mut next, mut history) = (Moments::default(), 10.0, Vec::new());
    for value in values {
        moments.add(value);
        if moments.count as f64 >= next {
            history.push((moments.count as f64, moments));
            next = moments.count as f64 * 1.03;
        }
    }
    history
}

/// A function at evenly spaced points.
pub fn curve(low: f64, high: f64, f: impl Fn(f64) -> f64) -> Vec<(f64, f64)> {
    (0..=200).map(|step| low + (high - low) * f64::from(step) / 200.0).map(|x| (x, f(x))).collect()
}

/// A function at points that are evenly spaced on a logarithmic axis.
pub fn log_curve(low: f64, high: f64, f: impl Fn(f64) -> f64) -> Vec<(f64, f64)> {
    curve(low.ln(), high.ln(), |x| f(x.exp())).into_iter().map(|(x, y)| (x.exp(), y)).collect()
}

pub fn plot(title: impl Into<String>, x: Axis, y: Axis) -> Plot {
    Plot::new(title).x(x).y(y)
}

pub trait Measurements {
    /// Points with their 95% intervals.
    fn measured(self, name: &str, points: impl IntoIterator<Item = (f64, Estimate)>) -> Self;
    /// A running mean with its 95% band.
    fn running_mean(self, name: &str, values: impl IntoIterator<Item = f64>) -> Self;
}

impl Measurements for Plot {
    fn measured(self, name: &str, points: impl IntoIterator<Item = (f64, Estimate)>) -> Self {
        let (points, spans): (Vec<_>, Vec<_>) = points.into_iter().map(point_and_span).unzip();
        self.intervals(name, spans).points(name, points)
    }

    fn running_mean(self, name: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let history = running(values).into_iter().map(|(count, moments)| (count, moments.estimate()));
        let (points, spans): (Vec<_>, Vec<_>) = history.map(point_and_span).unzip();
        self.band(name, spans).line(name, points)
    }
}

fn point_and_span((x, estimate): (f64, Estimate)) -> ((f64, f64), (f64, f64, f64)) {
    let [low, high] = estimate.interval();
    ((x, estimate.value), (x, low, high))
}
