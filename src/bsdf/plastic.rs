use glam::Vec2;

use super::coat::Transmittance;
use super::lobes::{Incidence, Lobes, Summary};
use super::microfacet::Microfacets;
use super::{BsdfSample, Evaluation, GLOSS_EMPHASIS, fresnel, importance, share};
use crate::math::{Rgb, Vector};
use crate::sampling::warp::{cosine_hemisphere, cosine_hemisphere_pdf};

/// A diffuse base of reflectance `ρ` under a clear coat that transmits `T` and reflects `R` of the diffuse light
/// within it. The base adds `T(wo) T(wi) ρ / (π η² (1 - R))` to the coat's own reflection, or `1 - ρ R` in the
/// nonlinear form (Weidlich and Wilkie 2007, as in Mitsuba).
pub struct Plastic<'a> {
    wo: Vector,
    facets: Option<Microfacets>,
    transmittance: Transmittance<'a>,
    ior: f32,
    tint: Rgb,
    /// The base's reflectance before `T(wi)`.
    base: Rgb,
    /// The albedos of the two layers.
    coat_albedo: Rgb,
    base_albedo: Rgb,
    coat_probability: f32,
}

impl<'a> Plastic<'a> {
    pub fn new(
        incidence: &Incidence<'a>,
        ior: f32,
        facets: Option<Microfacets>,
        tint: Rgb,
        reflectance: Rgb,
        nonlinear: bool,
    ) -> Self {
        let transmittance = Transmittance::new(incidence.coats, ior, facets.as_ref());
        let (entering, trapped) = (transmittance.at(incidence.wo.z), transmittance.internal_reflectance());
        let returned = if nonlinear { reflectance.min(Rgb::ONE) * trapped } else { Rgb::splat(trapped) };
        let base = reflectance * entering / ((1.0 - returned) * (ior * ior));
        let coat_albedo = tint * (1.0 - entering).max(1e-4);
        let base_albedo = base * ((1.0 - trapped) * ior * ior).min(1.0);
        let coat_probability = share(GLOSS_EMPHASIS * importance(coat_albedo), importance(base_albedo));
        Self { wo: incidence.wo, facets, transmittance, ior, tint, base, coat_albedo, base_albedo, coat_probability }
    }
}

impl Lobes for Plastic<'_> {
    fn summary(&self) -> Summary {
        let coat = self.coat_probability;
        Summary {
            albedo: self.coat_albedo + self.base_albedo,
            delta_probability: if self.facets.is_none() { coat } else { 0.0 },
            broadness: 1.0 - coat + coat * self.facets.map_or(0.0, |facets| facets.broadness()),
            transmits: false,
        }
    }

    fn eval(&self, wi: Vector) -> Evaluation {
        if wi.z <= 0.0 {
            return Evaluation::default();
        }
        let lambert = cosine_hemisphere_pdf(wi.z);
        let mut value = self.base * (lambert * self.transmittance.at(wi.z));
        let mut pdf = (1.0 - self.coat_probability) * lambert;
        if let Some(mirror) = self.facets.and_then(|facets| facets.reflection(wi)) {
            value += self.tint * (fresnel::dielectric(mirror.cosine, self.ior) * mirror.value);
            pdf += self.coat_probability * mirror.pdf;
        }
        Evaluation { value, pdf }
    }

    fn spread_direction(&self, lobe: f32, u: Vec2) -> Option<(Vector, f32)> {
        match &self.facets {
            Some(facets) if lobe < self.coat_probability => facets.sample_reflection(u),
            _ => Some((cosine_hemisphere(u), 1.0)),
        }
    }

    fn sample_delta(&self, _lobe: f32) -> Option<BsdfSample> {
        let weight = self.tint * (fresnel::dielectric(self.wo.z, self.ior) / self.coat_probability);
        Some(BsdfSample::mirrored(self.wo, weight))
    }
}
