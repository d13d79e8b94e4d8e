//! The design point `u*`, the likeliest point of an event, and the estimates built on it.
//!
//! They see only the region that the search ends in. Any other is left out in silence.

use std::cell::Cell;

use super::proposal::{Proposal, Stop};
use super::{Event, Failure, Outcome};
use crate::stats::linear::{dot, eliminate};
use crate::stats::normal;

/// The point of an event's boundary that is nearest to the origin.
#[derive(Clone, Debug, PartialEq)]
pub struct DesignPoint {
    pub point: Vec<f64>,
    /// The reliability index `β = |u*|`, negative if the origin lies in the event.
    pub beta: f64,
    /// The gradient of `g` there.
    pub gradient: Vec<f64>,
    /// The calls of `g` that the search took.
    pub evaluations: u64,
}

/// Searches from `start`, usually the origin, by the iteration of Hasofer, Lind, Rackwitz and Fiessler with the line
/// search of Zhang and Der Kiureghian (1995). `g` must be smooth.
pub fn find(event: &Event<impl Fn(&[f64]) -> f64>, start: &[f64]) -> Result<DesignPoint, Failure> {
    find_with_spacing(event, start, 1e-6)
}

/// [`find`] with this spacing of the finite differences. A `g` of single precision needs about 0.01.
pub fn find_with_spacing(
    event: &Event<impl Fn(&[f64]) -> f64>,
    start: &[f64],
    spacing: f64,
) -> Result<DesignPoint, Failure> {
    let evaluations = Cell::new(0);
    let excess = |point: &[f64]| {
        evaluations.set(evaluations.get() + 1);
        event.evaluate(point) - event.threshold
    };
    let (mut point, mut value) = (start.to_vec(), excess(start));
    for _ in 0..200 {
        let slope = |axis| (excess(&moved(&point, &[(axis, spacing)])) - value) / spacing;
        let gradient: Vec<f64> = (0..point.len()).map(slope).collect();
        let steepness = dot(&gradient, &gradient).sqrt();
        if !steepness.is_normal() {
            break;
        }
        // The nearest point of the tangent plane.
        let beta = (dot(&gradient, &point) - value) / steepness;
        let step: Vec<f64> = gradient.iter().zip(&point).map(|(slope, u)| beta * slope / steepness - u).collect();
        let distance = dot(&step, &step).sqrt();
        if distance < spacing.max(1e-3) {
            return Ok(DesignPoint { point, beta, gradient, evaluations: evaluations.get() });
        }
        let penalty = 2.0 * beta.abs().max(dot(&point, &point).sqrt()) / steepness;
        let merit = |point: &[f64], value: f64| dot(point, point) / 2.0 + penalty * value.abs();
        // Halve the step for as long as that is needed or helps.
        let mut best: Option<(Vec<f64>, f64)> = None;
        for halvings in 0..20 {
            let length = (8.0 / distance).min(1.0) / f64::from(1 << halvings);
            let next: Vec<f64> = point.iter().zip(&step).map(|(u, step)| u + length * step).collect();
            let next_value = excess(&next);
            if merit(&next, next_value) < best.as_ref().map_or(merit(&point, value), |best| merit(&best.0, best.1)) {
                best = Some((next, next_value));
            } else if best.is_some() {
                break;
            }
        }
        let Some(better) = best else { break };
        (point, value) = better;
    }
    Err(Failure::NoDesignPoint)
}

impl DesignPoint {
    /// The first-order approximation (FORM) `Φ(-β)`, exact for a flat boundary. Its error is one of shape, not of
    /// sampling: judge it by [`Self::sorm`] and [`Self::sample`].
    pub fn form(&self) -> f64 {
        normal::survival(self.beta)
    }

    /// Breitung's second-order approximation (SORM) `Φ(-β) Π(1 + βκᵢ)^(-1/2)`, for the boundary's curvatures `κᵢ`.
    /// It calls `g` about `2 d²` times.
    pub fn sorm(&self, event: &Event<impl Fn(&[f64]) -> f64>) -> Result<f64, Failure> {
        let (axes, h) = (0..self.point.len(), 0.01);
        let at = |i, a, k, b| event.evaluate(&moved(&self.point, &[(i, a), (k, b)]));
        let second = |i, k| (at(i, h, k, h) - at(i, h, k, -h) - at(i, -h, k, h) + at(i, -h, k, -h)) / (4.0 * h * h);
        let mut hessian = vec![vec![0.0; axes.len()]; axes.len()];
        for (i, k) in axes.clone().flat_map(|i| (0..=i).map(move |k| (i, k))) {
            [hessian[i][k], hessian[k][i]] = [second(i, k); 2];
        }
        // The product is the determinant of I - β P H P / |∇g|, where P projects onto the tangent plane.
        let steepness = dot(&self.gradient, &self.gradient).sqrt();
        let n: Vec<f64> = self.gradient.iter().map(|slope| slope / steepness).collect();
        let hn: Vec<f64> = hessian.iter().map(|row| dot(row, &n)).collect();
        let nhn = dot(&n, &hn);
        let entry = |i: usize, k: usize| {
            f64::from(i == k)
                - self.beta / steepness * (hessian[i][k] - n[i] * hn[k] - hn[i] * n[k] + n[i] * n[k] * nhn)
        };
        let mut rows: Vec<Vec<f64>> = axes.clone().map(|i| axes.clone().map(|k| entry(i, k)).collect()).collect();
        eliminate(&mut rows);
        if !axes.clone().all(|i| rows[i][i] > 1e-2) {
            return Err(Failure::TooCurved);
        }
        // The formula holds for the side of the boundary that is away from the origin.
        let far_side = normal::survival(self.beta.abs()) / axes.map(|i| rows[i][i]).product::<f64>().sqrt();
        Ok(if self.beta < 0.0 { 1.0 - far_side } else { far_side })
    }

    /// Importance sampling from the standard normal distribution moved to the design point. The search is counted.
    pub fn sample(&self, event: &Event<impl Fn(&[f64]) -> f64>, stop: Stop, seed: u64) -> Outcome {
        let outcome = Proposal::shifted(&[&self.point]).estimate(event, stop, seed);
        Outcome { evaluations: self.evaluations + outcome.evaluations, ..outcome }
    }
}

fn moved(point: &[f64], moves: &[(usize, f64)]) -> Vec<f64> {
    let mut point = point.to_vec();
    moves.iter().for_each(|&(axis, step)| point[axis] += step);
    point
}
