//! Disney's material (Burley 2012, 2015), term for term as Mitsuba has it.

use std::f32::consts::{FRAC_1_PI, PI};

use glam::{FloatExt, Vec2};

use super::fresnel::{self, schlick};
use super::lobes::{Incidence, Lobes, Summary};
use super::microfacet::Microfacets;
use super::{Evaluation, GLOSS_EMPHASIS, chances, importance, pick};
use crate::description;
use crate::math::{Rgb, Vector, luminance, safe_sqrt, sin_cos_turns};
use crate::sampling::warp::{cosine_hemisphere, cosine_hemisphere_pdf};

const REFLECTION: usize = 0;
const REFRACTION: usize = 1;
const CLEARCOAT: usize = 2;
const DIFFUSE: usize = 3;

pub struct Principled {
    facets: Microfacets,
    eta: f32,
    /// The facets reflect `exact F + head_on + grazing (1 - cos θ)⁵`, where `F` is the dielectric's reflectance.
    exact: f32,
    head_on: Rgb,
    grazing: Rgb,
    transmission: Rgb,
    diffuse: Rgb,
    sheen: Rgb,
    roughness: f32,
    flatness: f32,
    clearcoat: f32,
    clearcoat_alpha2: f32,
    albedo: Rgb,
    chances: [f32; 4],
}

impl Principled {
    pub fn new(model: &description::Principled, incidence: &Incidence) -> Self {
        let fraction = |texture| incidence.fraction(texture);
        let base = model.base_color.color(&incidence.at).max(Rgb::ZERO);
        let hue = if luminance(base) > 0.0 { base / luminance(base) } else { Rgb::ONE };
        let (roughness, metallic) = (fraction(&model.roughness), fraction(&model.metallic));
        let aspect = (1.0 - 0.9 * fraction(&model.anisotropy)).sqrt();
        let alpha = (roughness * roughness * Vec2::new(1.0 / aspect, aspect)).max(Vec2::splat(1e-3));
        let facets = Microfacets::ggx(alpha, incidence.wo);

        // From within, only the glass is there.
        let outside = incidence.front || model.transmission.is_black();
        let ior = if facets.refracting(model.ior).is_some() { model.ior } else { 1.002 };
        let glass = (1.0 - metallic) * fraction(&model.transmission);
        let (metallic, dielectric) = if outside { (metallic, 1.0 - metallic) } else { (0.0, 0.0) };
        let tinted = dielectric * fraction(&model.specular_tint);
        let head_on = metallic * base + tinted * fresnel::head_on(ior) * hue;
        let mut lobes = Self {
            facets,
            eta: if outside { ior } else { 1.0 / ior },
            exact: if outside { dielectric - tinted } else { glass },
            head_on,
            grazing: metallic + tinted - head_on,
            transmission: glass * base.sqrt(),
            diffuse: (dielectric - glass).max(0.0) * base,
            sheen: dielectric * fraction(&model.sheen) * Rgb::ONE.lerp(hue, fraction(&model.sheen_tint)),
            roughness,
            flatness: fraction(&model.flatness),
            clearcoat: if outside { 0.25 * fraction(&model.clearcoat) } else { 0.0 },
            clearcoat_alpha2: 0.1.lerp(0.001, fraction(&model.clearcoat_gloss)).powi(2),
            albedo: Rgb::ZERO,
            chances: [0.0; 4],
        };
        lobes.weigh();
        lobes
    }

    fn weigh(&mut self) {
        let cosine = self.facets.wo.z;
        let fresnel = self.facets.likely_reflectance(fresnel::dielectric(cosine, self.eta));
        let albedos = [
            self.exact * fresnel + self.head_on + self.grazing * self.schlick(cosine).max(1e-3),
            self.transmission * (1.0 - fresnel),
            Rgb::splat(self.clearcoat * 0.04.lerp(1.0, self.schlick(cosine)) * 4.0 * cosine * cosine),
            self.diffuse + 0.05 * self.sheen,
        ];
        let mut weights = albedos.map(importance);
        weights[DIFFUSE] /= GLOSS_EMPHASIS;
        self.albedo = albedos.iter().sum();
        self.chances = chances(weights);
    }

    fn schlick(&self, cosine: f32) -> f32 {
        fresnel::outer_cosine(cosine, self.eta).map_or(1.0, schlick)
    }

    /// Lambert's law with retroreflection, or its flattened form, over the reflectance.
    fn diffuse_shape(&self, cos_i: f32, cos_half: f32) -> f32 {
        let cos_o = self.facets.wo.z;
        let (fo, fi) = (schlick(cos_o), schlick(cos_i));
        let retro = 2.0 * self.roughness * cos_half * cos_half;
        let matte = (1.0 - 0.5 * fo) * (1.0 - 0.5 * fi) + retro * (fo + fi + fo * fi * (retro - 1.0));
        let edges = 1.0.lerp(0.5 * retro, fo) * 1.0.lerp(0.5 * retro, fi);
        FRAC_1_PI * matte.lerp(1.25 * (edges * (1.0 / (cos_o + cos_i) - 0.5) + 0.5), self.flatness)
    }

    /// The value and pdf of a coat whose normals follow Berry's distribution, GTR with exponent 1.
    fn clearcoat(&self, wi: Vector, cos_half: f32) -> (f32, f32) {
        let (wo, alpha2) = (self.facets.wo, self.clearcoat_alpha2);
        let normal = (wo + wi).normalize();
        let spread = normal.truncate().length_squared() + alpha2 * normal.z * normal.z;
        let density = (alpha2 - 1.0) / (PI * alpha2.ln() * spread);
        let masking = Microfacets::ggx(Vec2::splat(0.25), wo);
        let value = 0.04.lerp(1.0, self.schlick(cos_half)) * density * masking.unshadowed(wo) * masking.unshadowed(wi);
        (self.clearcoat * value * wi.z, density * normal.z / (4.0 * cos_half))
    }

    fn sample_clearcoat_normal(&self, u: Vec2) -> Vector {
        let alpha2 = self.clearcoat_alpha2;
        let sin2 = (alpha2.powf(1.0 - u.x) - alpha2) / (1.0 - alpha2);
        let (sin, cos) = sin_cos_turns(u.y);
        Vector::from((safe_sqrt(sin2) * Vec2::new(cos, sin), safe_sqrt(1.0 - sin2)))
    }
}

impl Lobes for Principled {
    fn summary(&self) -> Summary {
        let [reflection, refraction, _, diffuse] = self.chances;
        let broadness = diffuse + (reflection + refraction) * self.facets.broadness();
        Summary { albedo: self.albedo, delta_probability: 0.0, broadness, transmits: refraction > 0.0 }
    }

    fn eval(&self, wi: Vector) -> Evaluation {
        let mut sum = Evaluation::default();
        if let Some(mirror) = self.facets.reflection(wi) {
            let cos_half = mirror.cosine;
            let reflectance = self.exact * fresnel::dielectric(cos_half, self.eta)
                + self.head_on
                + self.grazing * self.schlick(cos_half);
            sum.add(reflectance * mirror.value, self.chances[REFLECTION] * mirror.pdf);
            if self.chances[DIFFUSE] > 0.0 {
                let f = self.diffuse * self.diffuse_shape(wi.z, cos_half) + self.sheen * schlick(cos_half);
                sum.add(f * wi.z, self.chances[DIFFUSE] * cosine_hemisphere_pdf(wi.z));
            }
            if self.clearcoat > 0.0 {
                let (value, pdf) = self.clearcoat(wi, cos_half);
                sum.add(Rgb::splat(value), self.chances[CLEARCOAT] * pdf);
            }
        } else if self.chances[REFRACTION] > 0.0
            && let Some(path) = self.facets.refraction(wi, self.eta)
        {
            let transmittance = self.transmission * (1.0 - fresnel::dielectric(path.cosine, self.eta));
            sum.add(transmittance * path.value, self.chances[REFRACTION] * path.pdf);
        }
        sum
    }

    fn spread_direction(&self, lobe: f32, u: Vec2) -> Option<(Vector, f32)> {
        match pick(self.chances, lobe)? {
            REFLECTION => self.facets.sample_reflection(u),
            REFRACTION => self.facets.refract(self.facets.sample_normal(u), self.eta),
            CLEARCOAT => self.facets.reflect(self.sample_clearcoat_normal(u)),
            _ => Some((cosine_hemisphere(u), 1.0)),
        }
    }
}
