use glam::Vec2;

use super::lobes::{Lobes, Summary};
use super::{Evaluation, across, importance, share};
use crate::math::{Rgb, Vector};
use crate::sampling::warp::{cosine_hemisphere, cosine_hemisphere_pdf};

/// Lambert's law on both sides of a sheet.
pub struct Translucent {
    reflectance: Rgb,
    transmittance: Rgb,
    reflect: f32,
}

impl Translucent {
    pub fn new(reflectance: Rgb, transmittance: Rgb) -> Self {
        Self { reflectance, transmittance, reflect: share(importance(reflectance), importance(transmittance)) }
    }
}

impl Lobes for Translucent {
    fn summary(&self) -> Summary {
        let albedo = self.reflectance + self.transmittance;
        Summary { albedo, delta_probability: 0.0, broadness: 1.0, transmits: true }
    }

    fn eval(&self, wi: Vector) -> Evaluation {
        let lambert = cosine_hemisphere_pdf(wi.z.abs());
        let (color, chance) =
            if wi.z > 0.0 { (self.reflectance, self.reflect) } else { (self.transmittance, 1.0 - self.reflect) };
        Evaluation { value: color * lambert, pdf: chance * lambert }
    }

    fn spread_direction(&self, lobe: f32, u: Vec2) -> Option<(Vector, f32)> {
        let wi = cosine_hemisphere(u);
        Some((if lobe < self.reflect { wi } else { across(wi) }, 1.0))
    }
}
