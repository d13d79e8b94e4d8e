//! Pearson's test that a routine draws directions with the density that it claims.

use std::f64::consts::{PI, TAU};

use glam::Vec2;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::math::Vector;

const SAMPLES: usize = 60_000;
/// Cells of equal angle. The equator is an edge between them.
const ROWS: usize = 16;
const COLUMNS: usize = 32;
/// The pdf is integrated on this many points along each side of a cell, so lobes must be over a degree wide.
const POINTS: usize = 16;
/// The relative error allowed to that integration.
const QUADRATURE_ERROR: f64 = 0.003;
/// A thousand correct routines fail somewhere with a chance of 1%.
pub(crate) const SIGNIFICANCE: f64 = 1e-5;

/// `sample` gets three uniform numbers. Whatever `pdf` leaves short of 1 is the chance that it returns `None`.
#[track_caller]
pub(crate) fn assert_fits(name: &str, sample: impl Fn(f32, Vec2) -> Option<Vector>, pdf: impl Fn(Vector) -> f32) {
    let p = p_value(sample, pdf);
    assert!(p > SIGNIFICANCE, "{name}: the samples do not follow the pdf (p = {p:e})");
}

pub(crate) fn p_value(sample: impl Fn(f32, Vec2) -> Option<Vector>, pdf: impl Fn(Vector) -> f32) -> f64 {
    let mut observed = vec![0.0; ROWS * COLUMNS + 1];
    for (choice, u) in random_numbers(SAMPLES) {
        observed[sample(choice, u).map_or(ROWS * COLUMNS, cell_of)] += 1.0;
    }
    let mut expected = vec![0.0; ROWS * COLUMNS];
    for (direction, solid_angle) in sphere_grid() {
        expected[cell_of(direction)] += SAMPLES as f64 * solid_angle * f64::from(pdf(direction));
    }

    let deviation = |observed: f64, expected: f64, integrated: f64| {
        (observed - expected).powi(2) / (expected.max(5.0) + (QUADRATURE_ERROR * integrated).powi(2))
    };
    let total: f64 = expected.iter().sum();
    let mut terms = vec![deviation(observed[ROWS * COLUMNS], SAMPLES as f64 - total, total)];
    // Sparse cells are pooled until their counts are about normal.
    let mut pool = (0.0, 0.0);
    for (observed, expected) in observed.into_iter().zip(expected) {
        pool = (pool.0 + observed, pool.1 + expected);
        if pool.1 >= 10.0 {
            terms.push(deviation(pool.0, pool.1, pool.1));
            pool = (0.0, 0.0);
        }
    }
    terms.push(deviation(pool.0, pool.1, pool.1));
    let statistic: f64 = terms.iter().sum();
    if statistic.is_finite() { ChiSquared::new(terms.len() as f64 - 1.0).unwrap().sf(statistic) } else { 0.0 }
}

/// The same test for points of the unit square, which is laid over the cells. Its `pdf` may jump at sixteenths.
pub(crate) fn p_value_on_square(sample: impl Fn(f32, Vec2) -> Option<Vec2>, pdf: impl Fn(Vec2) -> f32) -> f64 {
    use std::f32::consts::{PI, TAU};
    let direction = |at: Vec2| {
        assert!((at - 0.5).abs().max_element() < 0.501, "{at} is outside the square");
        let at = at.clamp(Vec2::splat(1e-6), Vec2::splat(1.0 - 1e-6));
        Vector::from((Vec2::from_angle(TAU * at.y) * (PI * at.x).sin(), (PI * at.x).cos()))
    };
    let density = |w: Vector| {
        let radius = w.truncate().length();
        pdf(Vec2::new(radius.atan2(w.z) / PI, (w.y.atan2(w.x) / TAU).rem_euclid(1.0))) / (PI * TAU * radius)
    };
    p_value(|choice, u| sample(choice, u).map(direction), density)
}

/// The same uniform numbers on every call: one to choose with, and a point of the unit square.
pub(crate) fn random_numbers(count: usize) -> impl Iterator<Item = (f32, Vec2)> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    (0..count).map(move |_| (rng.random(), Vec2::new(rng.random(), rng.random())))
}

/// Directions and the solid angles that they stand for.
pub(crate) fn sphere_grid() -> impl Iterator<Item = (Vector, f64)> {
    let (rows, columns) = (ROWS * POINTS, COLUMNS * POINTS);
    let step = PI / rows as f64;
    (0..rows).flat_map(move |row| {
        let (radius, z) = (step * (row as f64 + 0.5)).sin_cos();
        (0..columns).map(move |column| {
            let (sin, cos) = (step * (column as f64 + 0.5)).sin_cos();
            (Vector::new((radius * cos) as f32, (radius * sin) as f32, z as f32), radius * step * step)
        })
    })
}

fn cell_of(direction: Vector) -> usize {
    assert!(direction.is_normalized(), "{direction} is not a unit vector");
    let row = f64::from(direction.z.clamp(-1.0, 1.0).acos()) / PI * ROWS as f64;
    let column = f64::from(direction.y.atan2(direction.x)).rem_euclid(TAU) / TAU * COLUMNS as f64;
    (row as usize).min(ROWS - 1) * COLUMNS + (column as usize).min(COLUMNS - 1)
}

mod tests {
    use super::*;
    use crate::sampling::warp::{cosine_hemisphere, cosine_hemisphere_pdf};

    #[test]
    fn a_right_pdf_passes_and_slightly_wrong_ones_fail() {
        let pdf = |w: Vector| cosine_hemisphere_pdf(w.z);
        let sample = |_, u| Some(cosine_hemisphere(u));
        assert_fits("cosine", sample, pdf);
        assert!(p_value(sample, |w| 0.95 * pdf(w)) < SIGNIFICANCE, "too small");
        assert!(p_value(sample, |w| pdf(w) * (1.0 + 0.2 * w.x)) < SIGNIFICANCE, "skewed");
        assert!(p_value(|choice, u| (choice > 0.05).then(|| cosine_hemisphere(u)), pdf) < SIGNIFICANCE, "lossy");
    }
}
