use glam::Vec2;

use super::fresnel::schlick;
use super::lobes::{Lobes, Summary};
use super::microfacet::Microfacets;
use super::{Evaluation, GLOSS_EMPHASIS, importance, share};
use crate::math::{Rgb, Vector};
use crate::sampling::warp::{cosine_hemisphere, cosine_hemisphere_pdf};

/// Ashikhmin and Shirley (2000): `f = D F / (4 wo·m max(cos θo, cos θi)) + 28 / (23 π) Rd (1 - Rs) K(wo) K(wi)`, with
/// Schlick's `F` and `K = 1 - (1 - cos θ / 2)⁵`.
pub struct Substrate {
    facets: Microfacets,
    specular: Rgb,
    /// The diffuse reflectance before `K(wi)`.
    base: Rgb,
    albedo: Rgb,
    gloss_probability: f32,
}

impl Substrate {
    pub fn new(facets: Microfacets, diffuse: Rgb, specular: Rgb) -> Self {
        let specular = specular.min(Rgb::ONE);
        let base = diffuse * (1.0 - specular) * (28.0 / 23.0 * entering(facets.wo));
        let gloss = specular.lerp(Rgb::ONE, schlick(facets.wo.z).max(1e-3));
        let gloss_probability = share(GLOSS_EMPHASIS * importance(gloss), importance(base));
        Self { facets, specular, base, albedo: gloss + 23.0 / 28.0 * base, gloss_probability }
    }
}

fn entering(w: Vector) -> f32 {
    1.0 - schlick(0.5 * w.z)
}

impl Lobes for Substrate {
    fn summary(&self) -> Summary {
        let broadness = 1.0 - self.gloss_probability * (1.0 - self.facets.broadness());
        Summary { albedo: self.albedo, broadness, ..Summary::default() }
    }

    fn eval(&self, wi: Vector) -> Evaluation {
        let Some(mirror) = self.facets.reflection(wi) else { return Evaluation::default() };
        let wo = self.facets.wo;
        let gloss = self.facets.density((wo + wi).normalize()) * wi.z / (4.0 * mirror.cosine * wo.z.max(wi.z));
        let lambert = cosine_hemisphere_pdf(wi.z);
        Evaluation {
            value: self.base * (entering(wi) * lambert) + self.specular.lerp(Rgb::ONE, schlick(mirror.cosine)) * gloss,
            pdf: (1.0 - self.gloss_probability) * lambert + self.gloss_probability * mirror.pdf,
        }
    }

    fn spread_direction(&self, lobe: f32, u: Vec2) -> Option<(Vector, f32)> {
        if lobe < self.gloss_probability { self.facets.sample_reflection(u) } else { Some((cosine_hemisphere(u), 1.0)) }
    }
}
