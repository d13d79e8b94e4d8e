//! Directions about an axis, drawn eight at a time.

use std::f32::consts::LOG2_E;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use glam::{Vec2, Vec4};

use crate::math::Vector;
use crate::math::lanes::{LANES, Lanes, columns, dot, exp2, ln, rows, sin_cos_turns, vectors};

/// A direction that is yet to be drawn from two numbers.
#[derive(Clone, Copy)]
pub struct Polar {
    axis: Vector,
    /// The two numbers, and κ, or else 0 for [`Self::cosine`] and -1 for [`Self::at`].
    shape: Vec4,
}

impl Polar {
    /// With density `cos θ / π`, by the map of [`super::warp::cosine_hemisphere`].
    #[inline(always)]
    pub fn cosine(axis: Vector, u: Vec2) -> Self {
        Self::fisher(axis, 0.0, u)
    }

    /// At an azimuth in turns and a value of `1 - cos θ`.
    #[inline(always)]
    pub fn at(axis: Vector, u: Vec2) -> Self {
        Self::fisher(axis, -1.0, u)
    }

    /// With von Mises and Fisher's density, in proportion to `exp(κ cos θ)`. The axis may have any length.
    #[inline(always)]
    pub fn fisher(axis: Vector, sharpness: f32, u: Vec2) -> Self {
        Self { axis, shape: Vec4::new(u.x, u.y, sharpness, 0.0) }
    }

    pub fn direction(self) -> Vector {
        let mut direction = Vector::ZERO;
        Self::draw_all(&[self], |_, drawn| direction = drawn);
        direction
    }

    /// Reports each one's place and direction.
    #[inline(always)]
    pub fn draw_all(polars: &[Self], report: impl FnMut(usize, Vector)) {
        dispatch!(Level::new(), simd => draw(simd, polars, report))
    }
}

#[simd]
fn draw<S: Simd>(simd: S, polars: &[Polar], mut report: impl FnMut(usize, Vector)) {
    let one = Lanes::splat(simd, 1.0);
    for (chunk, polars) in polars.chunks(LANES).enumerate() {
        let polar = |lane: usize| &polars[lane.min(polars.len() - 1)];
        let [x, y, z] = vectors(simd, |lane| polar(lane).axis);
        let [u, v, sharpness, _] = columns(simd, |lane| polar(lane).shape.to_array());
        let (is_cosine, (disk_turns, disk_share)) = (sharpness.simd_eq(0.0), concentric(u, v));
        let (turns, height) = (is_cosine.select(disk_turns, u), is_cosine.select(disk_share, v));
        let z = z + 1e-18;
        let scale = dot([x, y, z], [x, y, z]).sqrt().recip();
        let (x, y, z) = (x * scale, y * scale, z * scale);

        // 1 - cos θ, which keeps the digits of a narrow lobe.
        let fisher = -ln(height.mul_add(exp2(sharpness * (-2.0 * LOG2_E)), one - height)) / sharpness;
        let plain = is_cosine.select(height / ((one - height).sqrt() + 1.0), height);
        let drop = sharpness.simd_gt(0.0).select(fisher, plain).min(2.0).max(0.0);
        let (radius, (sin, cos)) = ((drop * (-drop + 2.0)).sqrt(), sin_cos_turns(turns.min(1.0)));

        // A reflection that takes a pole to the axis.
        let side = one.copysign(z);
        let (across, along, up) = (radius * cos, radius * sin * side, one - drop);
        let tilt = up - across.mul_add(x, along * y) / (z.abs() + 1.0);
        let direction = [x.mul_add(tilt, across), y.mul_add(tilt, along), (z + side).mul_add(tilt, -up * side), up];
        for (lane, &row) in rows(direction)[..polars.len()].iter().enumerate() {
            report(chunk * LANES + lane, bytemuck::cast(row));
        }
    }
}

/// A point of the unit disk by its azimuth in turns and its squared radius.
#[inline(always)]
fn concentric<S: Simd>(u: Lanes<S>, v: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    let (x, y) = (u.mul_add(2.0, -1.0), v.mul_add(2.0, -1.0) + 1e-18);
    let is_wide = x.abs().simd_gt(y.abs());
    let (radius, eighths) = (is_wide.select(x, y), is_wide.select(y, x) / is_wide.select(x, y) * 0.125);
    let turns = is_wide.select(eighths, -eighths + 0.25);
    let turns = radius.simd_lt(0.0).select(turns + 0.5, turns);
    (turns.simd_lt(0.0).select(turns + 1.0, turns), radius * radius)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sampling::chi_square::{SIGNIFICANCE, assert_fits, p_value, random_numbers};
    use crate::sampling::warp::{cosine_hemisphere, cosine_hemisphere_pdf};

    #[test]
    fn cosine_directions_follow_their_density_about_any_axis() {
        for axis in [Vector::Z, Vector::NEG_Z, Vector::X, Vector::new(0.48, -0.6, -0.64)] {
            let sample = |_, u| Some(Polar::cosine(axis, u).direction());
            assert_fits("cosine", sample, |direction| cosine_hemisphere_pdf(direction.dot(axis)));
            for (_, u) in random_numbers(100) {
                let one_by_one = crate::math::Frame::around(axis).to_world(cosine_hemisphere(u));
                assert!(Polar::cosine(axis, u).direction().distance(one_by_one) < 1e-5, "{axis} {u}");
            }
            let askew = (axis + 0.05 * axis.any_orthonormal_vector()).normalize();
            assert!(p_value(sample, |direction| cosine_hemisphere_pdf(direction.dot(askew))) < SIGNIFICANCE);
        }
    }
}
