use glam::Vec2;

use super::lobes::{Lobes, Summary};
use super::microfacet::Microfacets;
use super::{BsdfSample, Evaluation, fresnel};
use crate::math::{Rgb, Vector};

/// A metal: a mirror, or mirroring microfacets.
pub struct Conductor {
    pub wo: Vector,
    pub eta: Rgb,
    pub k: Rgb,
    pub tint: Rgb,
    pub facets: Option<Microfacets>,
}

impl Conductor {
    fn reflectance(&self, cosine: f32) -> Rgb {
        self.tint * fresnel::conductor(cosine, self.eta, self.k)
    }
}

impl Lobes for Conductor {
    fn summary(&self) -> Summary {
        let albedo = self.reflectance(self.wo.z);
        match &self.facets {
            // Tilted facets may reflect where the mean surface does not.
            Some(facets) => {
                Summary { albedo: albedo.max(1e-3 * self.tint), broadness: facets.broadness(), ..Summary::default() }
            }
            None => Summary { albedo, delta_probability: 1.0, ..Summary::default() },
        }
    }

    fn eval(&self, wi: Vector) -> Evaluation {
        let Some(mirror) = self.facets.and_then(|facets| facets.reflection(wi)) else { return Evaluation::default() };
        Evaluation { value: self.reflectance(mirror.cosine) * mirror.value, pdf: mirror.pdf }
    }

    fn spread_direction(&self, _lobe: f32, u: Vec2) -> Option<(Vector, f32)> {
        self.facets?.sample_reflection(u)
    }

    fn sample_delta(&self, _lobe: f32) -> Option<BsdfSample> {
        Some(BsdfSample::mirrored(self.wo, self.reflectance(self.wo.z)))
    }
}
