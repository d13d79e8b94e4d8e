use glam::Vec2;

use super::lobes::{Lobes, Summary};
use super::microfacet::Microfacets;
use super::{BsdfSample, Evaluation, fresnel, importance, share};
use crate::math::{Rgb, Vector};

/// Smooth glass: one reflected and one transmitted direction.
pub struct SmoothDielectric {
    wo: Vector,
    eta: f32,
    reflected: Rgb,
    transmitted: Rgb,
}

impl SmoothDielectric {
    pub fn new(wo: Vector, eta: f32, reflection_tint: Rgb, transmission_tint: Rgb) -> Self {
        let fresnel = fresnel::dielectric(wo.z, eta);
        Self { wo, eta, reflected: reflection_tint * fresnel, transmitted: transmission_tint * (1.0 - fresnel) }
    }

    pub fn thin(wo: Vector, ior: f32, reflection_tint: Rgb, transmission_tint: Rgb) -> Self {
        let fresnel = fresnel::pane(wo.z, ior);
        Self { wo, eta: 1.0, reflected: reflection_tint * fresnel, transmitted: transmission_tint * (1.0 - fresnel) }
    }
}

impl Lobes for SmoothDielectric {
    fn summary(&self) -> Summary {
        Summary { albedo: self.reflected + self.transmitted, delta_probability: 1.0, broadness: 0.0, transmits: true }
    }

    fn sample_delta(&self, lobe: f32) -> Option<BsdfSample> {
        let reflect = share(importance(self.reflected), importance(self.transmitted));
        if lobe < reflect {
            return Some(BsdfSample::mirrored(self.wo, self.reflected / reflect));
        }
        let wi = fresnel::refract(self.wo, Vector::Z, self.eta)?;
        Some(BsdfSample::delta(wi, self.transmitted / ((1.0 - reflect) * self.eta * self.eta), self.eta))
    }
}

/// Microfacets of glass (Walter et al. 2007).
pub struct RoughDielectric {
    facets: Microfacets,
    eta: f32,
    reflection_tint: Rgb,
    transmission_tint: Rgb,
}

impl RoughDielectric {
    /// `None` if the boundary bends light too little for its roughness to show.
    pub fn new(facets: Microfacets, eta: f32, reflection_tint: Rgb, transmission_tint: Rgb) -> Option<Self> {
        Some(Self { facets: facets.refracting(eta)?, eta, reflection_tint, transmission_tint })
    }

    /// What a facet at this cosine reflects and transmits, and the chance of following the reflection.
    fn split(&self, cosine: f32) -> (Rgb, Rgb, f32) {
        let fresnel = fresnel::dielectric(cosine, self.eta);
        let (reflected, transmitted) = (self.reflection_tint * fresnel, self.transmission_tint * (1.0 - fresnel));
        (reflected, transmitted, share(importance(reflected), importance(transmitted)))
    }
}

impl Lobes for RoughDielectric {
    fn summary(&self) -> Summary {
        let fresnel = self.facets.likely_reflectance(fresnel::dielectric(self.facets.wo.z, self.eta));
        Summary {
            albedo: self.transmission_tint.lerp(self.reflection_tint, fresnel),
            delta_probability: 0.0,
            broadness: self.facets.broadness(),
            transmits: true,
        }
    }

    fn eval(&self, wi: Vector) -> Evaluation {
        let reflects = wi.z > 0.0;
        let path = if reflects { self.facets.reflection(wi) } else { self.facets.refraction(wi, self.eta) };
        let Some(path) = path else { return Evaluation::default() };
        let (reflected, transmitted, reflect) = self.split(path.cosine);
        let (color, chance) = if reflects { (reflected, reflect) } else { (transmitted, 1.0 - reflect) };
        Evaluation { value: color * path.value, pdf: chance * path.pdf }
    }

    fn spread_direction(&self, lobe: f32, u: Vec2) -> Option<(Vector, f32)> {
        let normal = self.facets.sample_normal(u);
        let (_, _, reflect) = self.split(normal.dot(self.facets.wo).max(0.0));
        if lobe < reflect { self.facets.reflect(normal) } else { self.facets.refract(normal, self.eta) }
    }
}
