//! What each scattering model provides, and the closed set of them.

use glam::Vec2;

use super::blend::Blend;
use super::coat::Coat;
use super::conductor::Conductor;
use super::dielectric::{RoughDielectric, SmoothDielectric};
use super::diffuse::Diffuse;
use super::metallic_roughness::MetallicRoughness;
use super::microfacet::Microfacets;
use super::plastic::Plastic;
use super::principled::Principled;
use super::rough_diffuse::RoughDiffuse;
use super::substrate::Substrate;
use super::translucent::Translucent;
use super::{BsdfSample, Evaluation};
use crate::description::{Roughness, Scattering, Texture};
use crate::math::{Rgb, Vector};
use crate::texture::TexturePoint;

/// Smaller densities count as zero, as their reciprocals might overflow.
const MIN_PDF: f32 = 1e-20;

/// Where and from where a surface is seen. Models work in a frame in which `wo.z` is positive.
#[derive(Clone, Copy)]
pub struct Incidence<'a> {
    pub wo: Vector,
    pub front: bool,
    pub two_sided: bool,
    pub at: TexturePoint,
    pub coats: &'a [Coat],
}

impl Incidence<'_> {
    /// The index of refraction of the far side over the near side's.
    pub fn eta(&self, ior: f32) -> f32 {
        if self.front { ior } else { 1.0 / ior }
    }

    /// A parameter that runs from 0 to 1.
    #[inline]
    pub fn fraction(&self, texture: &Texture) -> f32 {
        texture.scalar(&self.at).clamp(0.0, 1.0)
    }

    pub fn microfacets(&self, roughness: &Roughness) -> Microfacets {
        let alpha_u = roughness.alpha_u.scalar(&self.at);
        let alpha_v = roughness.alpha_v.as_ref().map_or(alpha_u, |alpha| alpha.scalar(&self.at));
        Microfacets::new(roughness.distribution, Vec2::new(alpha_u, alpha_v), self.wo)
    }
}

/// See the methods of these names on [`super::Bsdf`].
#[derive(Clone, Copy, Default)]
pub struct Summary {
    pub albedo: Rgb,
    pub delta_probability: f32,
    pub broadness: f32,
    pub transmits: bool,
}

/// A model at one [`Incidence`]. A lobe is either a delta, with one direction, or spread over many.
pub trait Lobes {
    fn summary(&self) -> Summary;

    /// The spread lobes. Their pdf integrates to at most `1 - delta_probability`.
    fn eval(&self, _wi: Vector) -> Evaluation {
        Evaluation::default()
    }

    /// Draws `wi` from the spread lobes, with the relative index that it crosses.
    fn spread_direction(&self, _lobe: f32, _u: Vec2) -> Option<(Vector, f32)> {
        None
    }

    /// Picks one of the delta lobes. The weight allows for `delta_probability`.
    fn sample_delta(&self, _lobe: f32) -> Option<BsdfSample> {
        None
    }

    #[inline]
    fn sample_spread(&self, lobe: f32, u: Vec2) -> Option<BsdfSample> {
        let (wi, eta) = self.spread_direction(lobe, u)?;
        let Evaluation { value, pdf } = self.eval(wi);
        (pdf > MIN_PDF).then(|| BsdfSample { wi, weight: value / pdf, pdf, eta })
    }
}

impl BsdfSample {
    pub(super) fn delta(wi: Vector, weight: Rgb, eta: f32) -> Self {
        Self { wi, weight, pdf: f32::INFINITY, eta }
    }

    pub(super) fn mirrored(wo: Vector, weight: Rgb) -> Self {
        Self::delta(wo * Vector::new(-1.0, -1.0, 1.0), weight, 1.0)
    }
}

pub enum AnyLobes<'a> {
    Diffuse(Diffuse),
    RoughDiffuse(RoughDiffuse),
    Conductor(Conductor),
    SmoothDielectric(SmoothDielectric),
    RoughDielectric(RoughDielectric),
    Plastic(Plastic<'a>),
    Blend(Blend<'a>),
    Translucent(Translucent),
    Substrate(Substrate),
    Principled(Principled),
    MetallicRoughness(MetallicRoughness),
}

impl<'a> AnyLobes<'a> {
    const BLACK: Self = Self::Diffuse(Diffuse(Rgb::ZERO));

    pub fn new(scattering: &'a Scattering, incidence: &Incidence<'a>) -> Self {
        let Incidence { wo, ref at, .. } = *incidence;
        let lit = incidence.front || incidence.two_sided;
        let microfacets = |roughness: &Option<Roughness>| roughness.as_ref().map(|rough| incidence.microfacets(rough));
        match scattering {
            Scattering::Invisible => Self::SmoothDielectric(SmoothDielectric::new(wo, 1.0, Rgb::ZERO, Rgb::ONE)),
            Scattering::Dielectric { ior, reflection_tint, transmission_tint, roughness } => {
                let (eta, reflection, transmission) =
                    (incidence.eta(*ior), reflection_tint.color(at), transmission_tint.color(at));
                match microfacets(roughness)
                    .and_then(|facets| RoughDielectric::new(facets, eta, reflection, transmission))
                {
                    Some(rough) => Self::RoughDielectric(rough),
                    None => Self::SmoothDielectric(SmoothDielectric::new(wo, eta, reflection, transmission)),
                }
            }
            Scattering::ThinDielectric { ior, reflection_tint, transmission_tint } => Self::SmoothDielectric(
                SmoothDielectric::thin(wo, *ior, reflection_tint.color(at), transmission_tint.color(at)),
            ),
            Scattering::Blend { from, to, amount } => {
                let amount = incidence.fraction(amount);
                Self::Blend(Blend::new([from, to], [1.0 - amount, amount], incidence))
            }
            Scattering::Sum(a, b) => Self::Blend(Blend::new([a, b], [1.0; 2], incidence)),
            Scattering::Translucent { reflectance, transmittance } => {
                Self::Translucent(Translucent::new(reflectance.color(at), transmittance.color(at)))
            }
            Scattering::Principled(model) if lit || !model.transmission.is_black() => {
                Self::Principled(Principled::new(model, incidence))
            }
            Scattering::MetallicRoughness(model) if lit || !model.transmission.is_black() => {
                Self::MetallicRoughness(MetallicRoughness::new(model, incidence))
            }
            // The rest are opaque.
            Scattering::Principled(_) | Scattering::MetallicRoughness(_) => Self::BLACK,
            _ if !lit => Self::BLACK,
            Scattering::Substrate { diffuse, specular, roughness } => {
                Self::Substrate(Substrate::new(incidence.microfacets(roughness), diffuse.color(at), specular.color(at)))
            }
            Scattering::Diffuse { reflectance } => Self::Diffuse(Diffuse(reflectance.color(at))),
            Scattering::RoughDiffuse { reflectance, sigma } => {
                Self::RoughDiffuse(RoughDiffuse::new(wo, reflectance.color(at), sigma.scalar(at)))
            }
            Scattering::Conductor { eta, k, tint, roughness } => Self::Conductor(Conductor {
                wo,
                eta: *eta,
                k: *k,
                tint: tint.color(at),
                facets: microfacets(roughness),
            }),
            Scattering::Plastic { reflectance, specular_tint, ior, nonlinear, roughness } => {
                Self::Plastic(Plastic::new(
                    incidence,
                    *ior,
                    microfacets(roughness),
                    specular_tint.color(at),
                    reflectance.color(at),
                    *nonlinear,
                ))
            }
        }
    }
}

macro_rules! dispatch {
    ($any:expr, $lobes:ident => $call:expr) => {
        match $any {
            AnyLobes::Diffuse($lobes) => $call,
            AnyLobes::RoughDiffuse($lobes) => $call,
            AnyLobes::Conductor($lobes) => $call,
            AnyLobes::SmoothDielectric($lobes) => $call,
            AnyLobes::RoughDielectric($lobes) => $call,
            AnyLobes::Plastic($lobes) => $call,
            AnyLobes::Blend($lobes) => $call,
            AnyLobes::Translucent($lobes) => $call,
            AnyLobes::Substrate($lobes) => $call,
            AnyLobes::Principled($lobes) => $call,
            AnyLobes::MetallicRoughness($lobes) => $call,
        }
    };
}

impl Lobes for AnyLobes<'_> {
    #[inline]
    fn summary(&self) -> Summary {
        dispatch!(self, lobes => lobes.summary())
    }

    #[inline(always)]
    fn eval(&self, wi: Vector) -> Evaluation {
        dispatch!(self, lobes => lobes.eval(wi))
    }

    fn spread_direction(&self, lobe: f32, u: Vec2) -> Option<(Vector, f32)> {
        dispatch!(self, lobes => lobes.spread_direction(lobe, u))
    }

    fn sample_delta(&self, lobe: f32) -> Option<BsdfSample> {
        dispatch!(self, lobes => lobes.sample_delta(lobe))
    }

    #[inline(always)]
    fn sample_spread(&self, lobe: f32, u: Vec2) -> Option<BsdfSample> {
        dispatch!(self, lobes => lobes.sample_spread(lobe, u))
    }
}
