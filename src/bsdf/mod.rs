//! How surfaces scatter light.
//!
//! A [`Material`] is built once. At each path vertex it yields a [`Bsdf`], which has looked up its textures and done
//! all the work that depends on `wo` alone. Each model has a file, and `lobes.rs` says what a model must provide.

mod blend;
mod coat;
mod conductor;
mod dielectric;
mod diffuse;
mod fresnel;
mod lobes;
mod metallic_roughness;
mod microfacet;
mod plastic;
mod principled;
mod relief;
mod rough_diffuse;
mod substrate;
#[cfg(test)]
mod tests;
mod translucent;

use glam::Vec2;

use self::coat::Coat;
use self::diffuse::Diffuse;
use self::lobes::{AnyLobes, Incidence, Lobes, Summary};
use self::relief::Tilt;
use crate::description::{self, Bitmap, Scattering};
use crate::math::{BELOW_ONE, Frame, Rgb, Vector};
use crate::texture::TexturePoint;

/// Cosines are kept above this, so that nothing divides by zero.
const MIN_COSINE: f32 = 1e-6;
/// A gloss over a diffuse base is sampled more often than its energy asks: light sampling does less for it.
const GLOSS_EMPHASIS: f32 = 2.0;

#[derive(Clone, Copy, Debug)]
pub struct ShadingPoint {
    /// The unit shading normal, on the front.
    pub normal: Vector,
    pub dp_du: Vector,
    pub dp_dv: Vector,
    pub texture: TexturePoint,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Evaluation {
    /// `f |cos θi|`, without delta lobes.
    pub value: Rgb,
    /// The density of [`Bsdf::sample`], with the choice of lobe.
    pub pdf: f32,
}

impl Evaluation {
    /// Adds a lobe, whose pdf includes the chance of choosing it.
    #[inline]
    fn add(&mut self, value: Rgb, pdf: f32) {
        self.value += value;
        self.pdf += pdf;
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BsdfSample {
    pub wi: Vector,
    /// Value over pdf.
    pub weight: Rgb,
    /// Infinite for a delta lobe.
    pub pdf: f32,
    /// The index of refraction on the side of `wi` over that on the side of `wo`.
    pub eta: f32,
}

#[derive(Clone, Debug)]
pub struct Material {
    description: description::Material,
    coats: Vec<Coat>,
    pub bitmaps: Vec<Bitmap>,
    needs_uv: bool,
    anisotropic: bool,
}

impl Material {
    pub fn new(description: &description::Material) -> Self {
        let parts = description.scattering.parts();
        Self {
            description: description.clone(),
            coats: parts.iter().filter_map(|part| Coat::of(part)).collect(),
            bitmaps: description.textures().iter().flat_map(|texture| texture.bitmaps()).cloned().collect(),
            needs_uv: description.textures().iter().any(|texture| texture.needs_uv()),
            anisotropic: parts.iter().any(|part| part.is_anisotropic()),
        }
    }

    /// Whether [`TexturePoint::uv`] is read.
    #[inline]
    pub fn needs_uv(&self) -> bool {
        self.needs_uv
    }

    /// Whether [`ShadingPoint::dp_du`] and [`ShadingPoint::dp_dv`] are read.
    #[inline]
    pub fn needs_tangents(&self) -> bool {
        self.anisotropic || self.has_relief()
    }

    /// Whether a bump or normal map tilts the normal.
    #[inline]
    pub fn has_relief(&self) -> bool {
        self.description.relief.is_some()
    }

    /// Whether this is only the boundary of a medium.
    #[inline]
    pub fn is_invisible(&self) -> bool {
        matches!(self.description.scattering, Scattering::Invisible)
    }

    /// Whether camera rays pass through the back.
    #[inline]
    pub fn hides_back(&self) -> bool {
        self.description.hidden_back
    }

    #[inline]
    pub fn is_masked(&self) -> bool {
        self.description.opacity.is_some()
    }

    /// The chance that the mask stops a ray. [`Self::bsdf`] leaves masks to its caller.
    #[inline]
    pub fn opacity(&self, at: &TexturePoint) -> f32 {
        self.description.opacity.as_ref().map_or(1.0, |opacity| opacity.scalar(at).clamp(0.0, 1.0))
    }

    /// The reflectance and the normal on the side of `wo`, where [`Self::bsdf`] is Lambert's and nothing else.
    #[inline(always)]
    pub fn lambert(&self, point: &ShadingPoint, wo: Vector) -> Option<(Rgb, Vector)> {
        let Scattering::Diffuse { reflectance } = &self.description.scattering else { return None };
        let cosine = point.normal.dot(wo);
        (!self.has_relief() && (self.description.two_sided || cosine >= 0.0))
            .then(|| (reflectance.color(&point.texture), point.normal * 1f32.copysign(cosine)))
    }

    /// The scattering at a point that is seen from the unit direction `wo`.
    #[inline(always)]
    pub fn bsdf(&self, point: &ShadingPoint, wo: Vector) -> Bsdf<'_> {
        let mut bsdf = Bsdf::black();
        self.shade(point, wo, &mut bsdf);
        bsdf
    }

    /// [`Self::bsdf`] in place, which saves moving the largest model's size at every vertex.
    #[inline(always)]
    pub fn shade<'a>(&'a self, point: &ShadingPoint, wo: Vector, bsdf: &mut Bsdf<'a>) {
        let front = point.normal.dot(wo) >= 0.0;
        let side = if front { 1.0 } else { -1.0 };
        let (normal, tilt) = match &self.description.relief {
            None => (side * point.normal, None),
            Some(relief) => {
                let (normal, tilt) = Tilt::new(side * point.normal, side * relief::normal(relief, point), wo);
                (normal, Some(tilt))
            }
        };
        let frame = if self.anisotropic { Frame::with_tangent(normal, point.dp_du) } else { Frame::around(normal) };
        let wo = frame.to_local(wo);
        let incidence = Incidence {
            wo: wo.with_z(wo.z.max(MIN_COSINE)),
            front,
            two_sided: self.description.two_sided,
            at: point.texture,
            coats: &self.coats,
        };
        (bsdf.frame, bsdf.tilt) = (frame, tilt);
        bsdf.lobes = AnyLobes::new(&self.description.scattering, &incidence);
        bsdf.summary = bsdf.lobes.summary();
    }
}

/// The scattering at one point towards one direction. Directions are unit vectors in world space.
///
/// It carries radiance, so crossing into a relative index `eta` scales the weight by `1 / eta²`.
pub struct Bsdf<'a> {
    /// `z` is on the side of `wo`.
    frame: Frame,
    tilt: Option<Tilt>,
    summary: Summary,
    lobes: AnyLobes<'a>,
}

impl Bsdf<'_> {
    #[inline(always)]
    pub fn black() -> Self {
        let (frame, lobes) = (Frame::around(Vector::Z), AnyLobes::Diffuse(Diffuse(Rgb::ZERO)));
        Self { frame, tilt: None, summary: Summary::default(), lobes }
    }

    #[inline(always)]
    pub fn eval(&self, wi: Vector) -> Evaluation {
        let local = self.frame.to_local(wi);
        let evaluation = self.lobes.eval(local);
        let Some(tilt) = &self.tilt else { return evaluation };
        let Some(shadowing) = tilt.shadowing(wi, local.z) else { return Evaluation::default() };
        Evaluation { value: evaluation.value * shadowing, ..evaluation }
    }

    /// Draws a direction from three numbers below 1. `None` is a sample of weight zero.
    #[inline(always)]
    pub fn sample(&self, lobe: f32, u: Vec2) -> Option<BsdfSample> {
        let delta = self.summary.delta_probability;
        let local = if lobe < delta {
            self.lobes.sample_delta(rescaled(lobe, 0.0, delta))?
        } else {
            self.lobes.sample_spread(rescaled(lobe, delta, 1.0), u)?
        };
        let wi = self.frame.to_world(local.wi);
        let shadowing = self.tilt.as_ref().map_or(Some(1.0), |tilt| tilt.shadowing(wi, local.wi.z))?;
        Some(BsdfSample { wi, weight: local.weight * shadowing, ..local })
    }

    /// [`Self::sample`] picks a delta lobe exactly when `lobe` is below this.
    #[inline]
    pub fn delta_probability(&self) -> f32 {
        self.summary.delta_probability
    }

    /// The share of scattering in lobes wide enough to be worth guiding: 1 for diffuse surfaces, 0 for mirrors.
    #[inline]
    pub fn broadness(&self) -> f32 {
        self.summary.broadness.min(1.0)
    }

    /// An estimate of the share of energy that is scattered, which is zero only where the surface is black.
    #[inline]
    pub fn albedo(&self) -> Rgb {
        self.summary.albedo
    }

    /// The shading normal after relief, on the side of `wo`.
    #[inline]
    pub fn normal(&self) -> Vector {
        self.frame.z
    }

    /// Whether it would be the same if it were seen from `wo`.
    #[inline]
    pub fn holds_for(&self, wo: Vector) -> bool {
        matches!(self.lobes, AnyLobes::Diffuse(_)) && self.tilt.is_none() && self.frame.z.dot(wo) > 0.0
    }

    /// Whether light may come from the other side.
    #[inline]
    pub fn transmits(&self) -> bool {
        self.summary.transmits
    }
}

/// Stretches a number that fell between `from` and `to`, so that it can decide something else.
#[inline]
fn rescaled(u: f32, from: f32, to: f32) -> f32 {
    ((u - from) / (to - from)).min(BELOW_ONE)
}

/// `a / (a + b)`, or 0 if both are.
#[inline]
fn share(a: f32, b: f32) -> f32 {
    if a > 0.0 { a / (a + b) } else { 0.0 }
}

/// Scales weights to sum to 1, unless all are 0.
#[inline]
fn chances<const N: usize>(weights: [f32; N]) -> [f32; N] {
    let sum = weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    weights.map(|weight| weight / sum)
}

/// An index in proportion to its weight, unless all are 0.
#[inline]
fn pick<const N: usize>(weights: [f32; N], u: f32) -> Option<usize> {
    let target = u * weights.iter().sum::<f32>();
    let mut sum = 0.0;
    weights.iter().position(|weight| {
        sum += weight;
        target < sum
    })
}

/// The direction's mirror image in the surface.
#[inline]
fn across(w: Vector) -> Vector {
    w * Vector::new(1.0, 1.0, -1.0)
}

/// How much a colour counts in the choice of a lobe.
#[inline]
fn importance(color: Rgb) -> f32 {
    color.abs().element_sum()
}
