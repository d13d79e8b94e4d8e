//! Rectangles and triangles as seen from a point, sampled uniformly in solid angle.

use std::f32::consts::TAU;

use fearless_simd::prelude::*;
use glam::Vec2;

use crate::math::lanes::{self, Lanes};
use crate::math::{Vector, angle_in_turns, safe_sqrt, sin_cos_turns};

type Pair<S> = [Lanes<S>; 2];

/// Eight rectangles parallel to the `xy` plane at height `z > 0`, seen from the origin (Ureña, Fajardo and King 2013).
///
/// The part between the `z` axis and the corner `(x, y)` subtends `atan(xy / (z √(x² + y² + z²)))`. Angles are kept as
/// complex numbers, so that adding them is a product.
pub struct Rectangles<S: Simd> {
    /// The low and the high side.
    x: Pair<S>,
    y: Pair<S>,
    z: Lanes<S>,
    /// The solid angle of the strip between `x = 0` and the low side.
    start: Pair<S>,
    /// The whole solid angle over 2π.
    turns: Lanes<S>,
}

#[inline(always)]
fn product<S: Simd>(a: Pair<S>, b: Pair<S>) -> Pair<S> {
    [a[0].mul_sub(b[0], a[1] * b[1]), a[0].mul_add(b[1], a[1] * b[0])]
}

/// The solid angle between `x = 0` and `x`.
#[inline(always)]
fn strip<S: Simd>(x: Lanes<S>, [low, high]: Pair<S>, z: Lanes<S>) -> Pair<S> {
    let depth = x.mul_add(x, z * z);
    product([z * high.mul_add(high, depth).sqrt(), x * high], [z * low.mul_add(low, depth).sqrt(), -x * low])
}

impl<S: Simd> Rectangles<S> {
    #[inline(always)]
    pub fn new(x: Pair<S>, y: Pair<S>, z: Lanes<S>) -> Self {
        let scale = (x[0].abs() + x[1].abs() + y[0].abs() + y[1].abs() + z).recip();
        let (x, y, z) = ([x[0] * scale, x[1] * scale], [y[0] * scale, y[1] * scale], z * scale);
        let [cos, sin] = strip(x[0], y, z);
        let scale = cos.mul_add(cos, sin * sin).max(1e-36).sqrt().recip();
        let [cos_whole, sin_whole] = product(strip(x[1], y, z), [cos * scale, -sin * scale]);
        Self { x, y, z, start: [cos * scale, sin * scale], turns: lanes::angle_in_turns(sin_whole, cos_whole) }
    }

    #[inline(always)]
    pub fn solid_angles(&self) -> Lanes<S> {
        self.turns * TAU
    }

    /// A point of each rectangle, as shares of its sides.
    #[inline(always)]
    pub fn sample(&self, [u, v]: Pair<S>) -> Pair<S> {
        let Self { x: [left, right], y: [low, high], z, .. } = *self;
        // The strip up to x subtends asin(s b₁) - asin(s b₀), with s the sine of x's angle; solve that for x.
        let (sin, cos) = lanes::sin_cos_turns(u * self.turns);
        let [cos, sin] = product(self.start, [cos, sin]);
        let (to_low, to_high) = (low.mul_add(low, z * z).sqrt().recip(), high.mul_add(high, z * z).sqrt().recip());
        let (along, across) = (low * to_low - high * to_high * cos, z * to_high * sin);
        let x = (z * sin / ((along - across) * (along + across)).max(1e-30).sqrt()).max(left).min(right);
        // Along the line at x, the sine of y's angle is uniform.
        let depth = x.mul_add(x, z * z);
        let (first, last) = (low / low.mul_add(low, depth).sqrt(), high / high.mul_add(high, depth).sqrt());
        let sine = v.mul_add(last - first, first);
        let y = (sine * (depth / ((-sine + 1.0) * (sine + 1.0)).max(1e-30)).sqrt()).max(low).min(high);
        [(x - left) / (right - left), (y - low) / (high - low)]
    }
}

/// A triangle of unit directions (Arvo 1995), with its area by Van Oosterom and Strackee's formula.
pub struct Triangle {
    corners: [Vector; 3],
    /// Half the solid angle, over 2π.
    half_turns: f32,
}

impl Triangle {
    #[inline]
    pub fn new(corners: [Vector; 3]) -> Self {
        let [a, b, c] = corners.map(Vector::normalize);
        let half_turns = angle_in_turns(a.dot(b.cross(c)).abs(), 1.0 + a.dot(b) + b.dot(c) + c.dot(a));
        Self { corners: [a, b, c], half_turns }
    }

    #[inline]
    pub fn solid_angle(&self) -> f32 {
        2.0 * self.half_turns * TAU
    }

    #[inline]
    pub fn sample(&self, u: Vec2) -> Vector {
        let [a, b, c] = self.corners;
        // Slide c towards a until the area has shrunk by u.x; `half` points along half the arc that remains.
        let along = c.reject_from_normalized(a).normalize_or_zero();
        let (sin, cos) = sin_cos_turns(u.x * self.half_turns);
        let half = Vec2::new(a.dot(b.cross(along)).abs() * cos - b.dot(along) * sin, (1.0 + a.dot(b)) * sin);
        let arc = half.rotate(half).normalize_or(Vec2::X);
        let end = a * arc.x + along * arc.y;
        // On the arc from b to there, the cosine of the angle from b is uniform.
        let drop = u.y * 0.5 * end.distance_squared(b);
        b * (1.0 - drop) + end.reject_from_normalized(b).normalize_or_zero() * safe_sqrt(drop * (2.0 - drop))
    }
}
