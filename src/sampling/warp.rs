//! Continuous maps from the unit square, which keep a stratified pattern stratified. Directions lie around `+z`.

use std::f32::consts::{FRAC_1_PI, FRAC_PI_4, PI};

use glam::Vec2;

use crate::math::{Vector, safe_sqrt, sin_cos_small, sin_cos_turns};

pub const UNIFORM_SPHERE_PDF: f32 = 1.0 / (4.0 * PI);

/// A uniform point of the unit disk, by the concentric map (Shirley and Chiu 1997).
#[inline(always)]
pub fn disk(u: Vec2) -> Vec2 {
    let p = 2.0 * u - 1.0;
    let wide = p.x.abs() > p.y.abs();
    let swapped = |v: Vec2| std::hint::select_unpredictable(wide, v, Vec2::new(v.y, v.x));
    let Vec2 { x: radius, y: other } = swapped(p);
    if radius == 0.0 {
        return Vec2::ZERO;
    }
    let (sin, cos) = sin_cos_small(other / radius * FRAC_PI_4);
    radius * swapped(Vec2::new(cos, sin))
}

#[inline(always)]
pub fn cosine_hemisphere(u: Vec2) -> Vector {
    let p = disk(u);
    let radius = (2.0 * u - 1.0).abs().max_element();
    Vector::new(p.x, p.y, safe_sqrt(1.0 - radius * radius))
}

#[inline]
pub fn cosine_hemisphere_pdf(cos_theta: f32) -> f32 {
    cos_theta.max(0.0) * FRAC_1_PI
}

/// A uniform direction in the cap `1 - cos θ < height`: 1 for a hemisphere, 2 for the sphere. Its pdf is
/// `1 / (2π height)`.
#[inline]
pub fn spherical_cap(u: Vec2, height: f32) -> Vector {
    below_pole(u.x * height, u.y)
}

/// The direction with `1 - cos θ = drop`, at an azimuth given in turns. Exact for tiny angles too.
#[inline]
pub fn below_pole(drop: f32, turns: f32) -> Vector {
    let sin_theta = safe_sqrt(drop * (2.0 - drop));
    let (sin, cos) = sin_cos_turns(turns);
    Vector::new(sin_theta * cos, sin_theta * sin, 1.0 - drop)
}

/// The weights of the second and third corner for a uniform point of a triangle.
#[inline]
pub fn triangle(u: Vec2) -> Vec2 {
    let root = u.x.sqrt();
    Vec2::new(root * (1.0 - u.y), root * u.y)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sampling::chi_square::{SIGNIFICANCE, assert_fits, p_value_on_square};

    #[test]
    fn caps_are_uniform() {
        for height in [1.0 - (PI / 8.0).cos(), 1.0, 2.0] {
            let pdf = |w: Vector| f32::from(1.0 - w.z < height) / (2.0 * PI * height);
            assert_fits("cap", |_, u| Some(spherical_cap(u, height)), pdf);
        }
    }

    /// In both charts, area grows in proportion to the first coordinate.
    #[test]
    fn disks_and_triangles_are_uniform() {
        let polar = |p: Vec2| Vec2::new(p.length(), 0.5 + p.to_angle() / (2.0 * PI));
        let fan = |p: Vec2| Vec2::new(p.x + p.y, p.y / (p.x + p.y));
        let fits =
            |warp: &dyn Fn(Vec2) -> Vec2| p_value_on_square(|_, u| Some(warp(u)), |at| 2.0 * at.x) > SIGNIFICANCE;
        assert!(fits(&|u| polar(disk(u))) && fits(&|u| fan(triangle(u))));
        assert!(!fits(&|u| polar(u.x * Vec2::from_angle(2.0 * PI * u.y))), "a missing square root would show");
    }
}
