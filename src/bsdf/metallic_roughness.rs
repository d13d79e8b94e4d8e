//! glTF's material: a mix of metal, glass and a glossy diffuse surface, under an optional clear coat.
//!
//! The specular lobes follow appendix B of the glTF 2.0 specification. The layers below them are dimmed by what the
//! upper ones reflect towards `wo` and `wi`, not about their half vector, which would create light at grazing angles.

use glam::{FloatExt, Vec2};

use super::fresnel::{self, schlick};
use super::lobes::{Incidence, Lobes, Summary};
use super::microfacet::Microfacets;
use super::{BsdfSample, Evaluation, GLOSS_EMPHASIS, across, chances, importance, pick};
use crate::description;
use crate::math::{Rgb, Vector};
use crate::sampling::warp::{cosine_hemisphere, cosine_hemisphere_pdf};

const REFLECTION: usize = 0;
const TRANSMISSION: usize = 1;
const CLEARCOAT: usize = 2;
const DIFFUSE: usize = 3;

/// Below this α a lobe is a delta.
const SMOOTH: f32 = 1e-3;
const COAT_HEAD_ON: f32 = 0.04;

pub struct MetallicRoughness {
    wo: Vector,
    /// Those of the first three lobes, unless they are smooth.
    facets: [Option<Microfacets>; 3],
    /// 1 for a thin wall.
    eta: f32,
    metallic: f32,
    base: Rgb,
    /// The dielectric's reflectance head-on and at the horizon.
    head_on: Rgb,
    grazing: f32,
    /// The share of the surface that is glass, and its tint.
    glass: f32,
    tint: Rgb,
    /// The diffuse reflectance before the gloss takes its share of `wi`.
    diffuse: Rgb,
    clearcoat: f32,
    /// How much of Fresnel's rise towards the horizon survives the roughness, of the gloss and of the coat.
    polish: [f32; 2],
    albedo: Rgb,
    chances: [f32; 4],
}

impl MetallicRoughness {
    pub fn new(model: &description::MetallicRoughness, incidence: &Incidence) -> Self {
        let (wo, fraction) = (incidence.wo, |texture| incidence.fraction(texture));
        let base = model.base_color.color(&incidence.at).clamp(Rgb::ZERO, Rgb::ONE);
        let (roughness, coat_roughness) = (fraction(&model.roughness), fraction(&model.clearcoat_roughness));
        let (metallic, specular, clearcoat) =
            (fraction(&model.metallic), fraction(&model.specular), fraction(&model.clearcoat));
        let glass = (1.0 - metallic) * fraction(&model.transmission);
        let refracts = model.solid && glass > 0.0 && (model.ior - 1.0).abs() > 1e-3;

        let facets = |alpha: f32| (alpha >= SMOOTH).then(|| Microfacets::ggx(Vec2::splat(alpha), wo));
        let alpha = roughness * roughness;
        // A thin wall blurs what is behind it only as far as its facets refract.
        let blur = if refracts { 1.0 } else { (2.0 * (model.ior - 1.0).abs()).min(1.0) };
        let head_on = fresnel::head_on(model.ior);
        let mut lobes = Self {
            wo,
            facets: [
                facets(alpha),
                facets(if glass > 0.0 { alpha * blur } else { 0.0 }),
                facets(if clearcoat > 0.0 { coat_roughness * coat_roughness } else { 0.0 }),
            ],
            eta: if refracts { incidence.eta(model.ior) } else { 1.0 },
            metallic,
            base,
            head_on: specular * (head_on * model.specular_color.color(&incidence.at)).clamp(Rgb::ZERO, Rgb::ONE),
            // An index of 1 is no boundary at all.
            grazing: specular * (1e3 * head_on).min(1.0),
            glass,
            // Light crosses a body's surface twice.
            tint: if model.solid { base.sqrt() } else { base },
            diffuse: (1.0 - metallic - glass).max(0.0) * base,
            clearcoat,
            polish: [1.0 - roughness, 1.0 - coat_roughness],
            albedo: Rgb::ZERO,
            chances: [0.0; 4],
        };
        lobes.weigh();
        lobes
    }

    fn weigh(&mut self) {
        let cosine = self.wo.z;
        let mean_passing = 1.0 - self.head_on.max_element().lerp(self.grazing, self.polish[0] / 21.0);
        let diffuse_albedo = self.diffuse * self.passing_gloss(cosine);
        self.diffuse = diffuse_albedo / mean_passing.max(1e-3);

        // Rough facets may both reflect and transmit, whatever the mean surface does.
        let doubt = self.facets[REFLECTION].map_or(0.0, |facets| 0.01 + 0.2 * facets.mean_alpha());
        let [reflected, transmitted] = self.split(cosine);
        let [reflected_head_on, transmitted_head_on] = self.split(1.0);
        let under_coat = self.passing_coat(cosine).max(0.01);
        let albedos = [
            under_coat * reflected.lerp(reflected_head_on + 0.1 * (self.metallic + self.grazing), doubt),
            under_coat * transmitted.lerp(transmitted_head_on, doubt),
            Rgb::splat(1.0 - self.passing_coat(cosine)),
            under_coat * diffuse_albedo,
        ];
        let mut weights = albedos.map(importance);
        weights[DIFFUSE] /= GLOSS_EMPHASIS;
        self.albedo = albedos.iter().sum();
        self.chances = chances(weights);
    }

    /// What a facet reflects and transmits.
    #[inline]
    fn split(&self, cosine: f32) -> [Rgb; 2] {
        let dielectric = |rise: f32| self.head_on.lerp(Rgb::splat(self.grazing), rise);
        let rise = schlick(cosine);
        let opaque = self.metallic * self.base.lerp(Rgb::ONE, rise)
            + (1.0 - self.metallic - self.glass).max(0.0) * dielectric(rise);
        if self.glass == 0.0 {
            return [opaque, Rgb::ZERO];
        }
        let glass = fresnel::outer_cosine(cosine, self.eta).map_or(Rgb::ONE, |outer| dielectric(schlick(outer)));
        [opaque + self.glass * glass, self.glass * (1.0 - glass.max_element()).max(0.0) * self.tint]
    }

    /// The share of light at this cosine that the gloss leaves to the diffuse base.
    #[inline]
    fn passing_gloss(&self, cosine: f32) -> f32 {
        1.0 - self.head_on.max_element().lerp(self.grazing, self.polish[0] * schlick(cosine))
    }

    /// The share that the coat leaves to all below it, given the smaller of the two cosines.
    #[inline]
    fn passing_coat(&self, cosine: f32) -> f32 {
        1.0 - self.clearcoat * COAT_HEAD_ON.lerp(1.0, self.polish[1] * schlick(cosine))
    }

    fn coat_reflectance(&self, cosine: f32) -> Rgb {
        Rgb::splat(self.clearcoat * COAT_HEAD_ON.lerp(1.0, schlick(cosine)))
    }

    /// The chances of the delta lobes, or of the others.
    fn chances_of(&self, delta: bool) -> [f32; 4] {
        std::array::from_fn(|i| {
            if self.facets.get(i).is_some_and(Option::is_none) == delta { self.chances[i] } else { 0.0 }
        })
    }
}

impl Lobes for MetallicRoughness {
    fn summary(&self) -> Summary {
        let glossy =
            self.facets.iter().zip(self.chances).map(|(facets, chance)| facets.map_or(0.0, |f| chance * f.broadness()));
        let [delta, spread] = [true, false].map(|delta| self.chances_of(delta).iter().sum());
        Summary {
            albedo: self.albedo,
            delta_probability: super::share(delta, spread),
            broadness: self.chances[DIFFUSE] + glossy.sum::<f32>(),
            transmits: self.glass > 0.0,
        }
    }

    fn eval(&self, wi: Vector) -> Evaluation {
        let mut sum = Evaluation::default();
        if wi.z > 0.0 {
            let lambert = cosine_hemisphere_pdf(wi.z);
            sum.add(self.diffuse * (self.passing_gloss(wi.z) * lambert), self.chances[DIFFUSE] * lambert);
        }
        if let Some(path) = self.facets[REFLECTION].and_then(|facets| facets.reflection(wi)) {
            sum.add(self.split(path.cosine)[REFLECTION] * path.value, self.chances[REFLECTION] * path.pdf);
        }
        if let Some(facets) = &self.facets[TRANSMISSION]
            && let Some(path) =
                if self.eta == 1.0 { facets.reflection(across(wi)) } else { facets.refraction(wi, self.eta) }
        {
            sum.add(self.split(path.cosine)[TRANSMISSION] * path.value, self.chances[TRANSMISSION] * path.pdf);
        }
        sum.value *= self.passing_coat(self.wo.z.min(wi.z.abs()));
        if let Some(path) = self.facets[CLEARCOAT].and_then(|facets| facets.reflection(wi)) {
            sum.add(self.coat_reflectance(path.cosine) * path.value, self.chances[CLEARCOAT] * path.pdf);
        }
        sum
    }

    fn spread_direction(&self, lobe: f32, u: Vec2) -> Option<(Vector, f32)> {
        let lobe = pick(self.chances_of(false), lobe)?;
        let Some(Some(facets)) = self.facets.get(lobe) else { return Some((cosine_hemisphere(u), 1.0)) };
        let normal = facets.sample_normal(u);
        match lobe {
            TRANSMISSION if self.eta == 1.0 => facets.reflect(normal).map(|(wi, eta)| (across(wi), eta)),
            TRANSMISSION => facets.refract(normal, self.eta),
            _ => facets.reflect(normal),
        }
    }

    fn sample_delta(&self, lobe: f32) -> Option<BsdfSample> {
        let (cosine, lobe) = (self.wo.z, pick(self.chances_of(true), lobe)?);
        let [reflected, transmitted] = self.split(cosine);
        let sample = match lobe {
            REFLECTION => BsdfSample::mirrored(self.wo, reflected * self.passing_coat(cosine)),
            TRANSMISSION => {
                let wi = fresnel::refract(self.wo, Vector::Z, self.eta)?;
                BsdfSample::delta(
                    wi,
                    transmitted * self.passing_coat(cosine.min(-wi.z)) / (self.eta * self.eta),
                    self.eta,
                )
            }
            _ => BsdfSample::mirrored(self.wo, self.coat_reflectance(cosine)),
        };
        Some(BsdfSample { weight: sample.weight / self.chances[lobe], ..sample })
    }
}
