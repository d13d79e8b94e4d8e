//! Rectangles and triangles as seen from a point, sampled uniformly in solid angle.

use std::f32::consts::TAU;

use glam::{DVec2, Vec2};

use crate::math::{Vector, angle_in_turns, safe_sqrt, sin_cos_turns};

/// A rectangle parallel to the `xy` plane at height `z > 0`, seen from the origin (Ureña, Fajardo and King 2013).
///
/// The part between the `z` axis and the corner `(x, y)` subtends `atan(xy / (z √(x² + y² + z²)))`. Angles are kept as
/// complex numbers, so that adding them is a product.
pub struct Rectangle {
    low: DVec2,
    high: DVec2,
    /// The solid angle of the strip between `x = 0` and the low edge.
    start: DVec2,
    z: f64,
    /// The whole solid angle over 2π.
    turns: f32,
}

impl Rectangle {
    #[inline]
    pub fn new(low: Vec2, high: Vec2, z: f32) -> Self {
        let (low, high, z) = (low.as_dvec2(), high.as_dvec2(), f64::from(z));
        let corner = |x: f64, y: f64| DVec2::new(z * (x * x + y * y + z * z).sqrt(), x * y);
        let strip = |x: f64| corner(x, high.y).rotate(corner(x, -low.y));
        let start = strip(low.x);
        let whole = strip(high.x).rotate(DVec2::new(start.x, -start.y));
        let whole = (whole / whole.abs().element_sum()).as_vec2();
        Self { low, high, start, z, turns: angle_in_turns(whole.y, whole.x) }
    }

    #[inline]
    pub fn solid_angle(&self) -> f32 {
        self.turns * TAU
    }

    /// A point of the rectangle, as shares of its sides.
    #[inline]
    pub fn sample(&self, u: Vec2) -> Vec2 {
        let Self { low, high, z, .. } = *self;
        let sines = |depth_squared: f64| {
            let ends = DVec2::new(low.y, high.y);
            ends / (ends * ends + depth_squared).map(f64::sqrt)
        };
        // The strip up to x subtends asin(s b₁) - asin(s b₀), with s the sine of x's angle; solve that for x.
        let (sin, cos) = sin_cos_turns(u.x * self.turns);
        let angle = self.start.rotate(DVec2::new(cos.into(), sin.into())).normalize();
        let b = sines(z * z);
        let cos_squared = b.length_squared() - 2.0 * b.x * b.y * angle.x - angle.y * angle.y;
        let x = (z * angle.y / cos_squared.max(1e-30).sqrt()).clamp(low.x, high.x);
        // Along the line at x, the sine of y's angle is uniform.
        let depth_squared = x * x + z * z;
        let ends = sines(depth_squared);
        let sine = ends.x + f64::from(u.y) * (ends.y - ends.x);
        let y = (sine * (depth_squared / (1.0 - sine * sine).max(1e-30)).sqrt()).clamp(low.y, high.y);
        ((DVec2::new(x, y) - low) / (high - low)).as_vec2()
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
