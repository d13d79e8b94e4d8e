use glam::Vec2;

use super::Evaluation;
use super::lobes::{Lobes, Summary};
use crate::math::{Rgb, Vector};
use crate::sampling::warp::{cosine_hemisphere, cosine_hemisphere_pdf};

/// Oren and Nayar's (1994) qualitative model, `f = reflectance / π (A + B max(0, cos Δφ) sin α tan β)`, where `α` is
/// the larger and `β` the smaller of the two polar angles.
pub struct RoughDiffuse {
    wo: Vector,
    reflectance: Rgb,
    a: f32,
    b: f32,
}

impl RoughDiffuse {
    pub fn new(wo: Vector, reflectance: Rgb, sigma: f32) -> Self {
        let variance = (sigma * sigma).min(1e6);
        Self { wo, reflectance, a: 1.0 - 0.5 * variance / (variance + 0.33), b: 0.45 * variance / (variance + 0.09) }
    }
}

impl Lobes for RoughDiffuse {
    fn summary(&self) -> Summary {
        Summary { albedo: self.reflectance * (self.a + 0.25 * self.b), broadness: 1.0, ..Summary::default() }
    }

    fn eval(&self, wi: Vector) -> Evaluation {
        let pdf = cosine_hemisphere_pdf(wi.z);
        let retroreflection = wi.truncate().dot(self.wo.truncate()).max(0.0) / wi.z.max(self.wo.z);
        Evaluation { value: self.reflectance * (pdf * (self.a + self.b * retroreflection)), pdf }
    }

    fn spread_direction(&self, _lobe: f32, u: Vec2) -> Option<(Vector, f32)> {
        Some((cosine_hemisphere(u), 1.0))
    }
}
