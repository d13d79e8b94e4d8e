//! A point at which a path scatters, and the technique that draws its next direction.

use std::f32::consts::TAU;

use glam::Vec2;

use super::fog::Stretch;
use super::{Learning, Path};
use crate::bsdf::{Bsdf, BsdfSample, Evaluation};
use crate::learn::GuideView;
use crate::math::{BELOW_ONE, Frame, Rgb, Vector};
use crate::medium::Phase;
use crate::sampling::table::Table;
use crate::sampling::warp;
use crate::scene::Surface;
use crate::shape::SurfacePoint;

pub struct Vertex<'a> {
    /// How the path got here.
    pub path: &'a Path<'a>,
    pub point: &'a SurfacePoint,
    /// `None` in a medium.
    pub surface: Option<&'a Surface<'a>>,
    /// On a surface, the direction that the path came from and [`Surface::lit_side`].
    pub(super) wo: Vector,
    pub(super) lit_side: Vector,
    pub(super) scatterer: Scatterer<'a>,
    pub(super) proposal: Proposal<'a>,
    /// How light samples choose among the groups of lights.
    pub light_groups: Table<'a>,
    pub plan: Plan,
    /// Under `auto`, where the vertex's samples belong in what is learned.
    pub learning: Option<Learning>,
}

pub(super) enum Scatterer<'a> {
    Surface(&'a Bsdf<'a>),
    Medium(Phase, &'a Stretch<'a>),
}

/// Where directions come from, apart from those of delta lobes.
pub enum Proposal<'a> {
    Bsdf,
    /// The guide with this chance, and otherwise the BSDF.
    Guided(GuideView<'a>, f32),
    Uniform,
    Cosine,
}

/// How many samples a vertex takes.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// The expected numbers of light and direction samples. Below 1 is Russian roulette, and above it splitting.
    pub counts: [f32; 2],
    /// The counts that the MIS weights reckon with.
    pub mis_counts: [f32; 2],
    /// Scales the emission that a direction sample finds, when only one of the two techniques is tried.
    pub emission_scale: f32,
}

impl Plan {
    pub const ONE_EACH: Self = Self { counts: [1.0; 2], mis_counts: [1.0; 2], emission_scale: 1.0 };
}

#[derive(Clone, Copy, Debug)]
pub struct DirectionSample {
    pub direction: Vector,
    /// The BSDF with its cosine, over the pdf.
    pub weight: Rgb,
    /// Infinite for a delta lobe.
    pub pdf: f32,
    /// What the pdf would be if the BSDF alone had been sampled.
    pub bsdf_pdf: f32,
    /// The relative index of refraction that was crossed, or 1 unless the BSDF drew the direction.
    pub eta: f32,
}

impl Vertex<'_> {
    /// The BSDF, unless the vertex is in a medium.
    #[inline]
    pub fn bsdf(&self) -> Option<&Bsdf<'_>> {
        if let Scatterer::Surface(bsdf) = self.scatterer { Some(bsdf) } else { None }
    }

    /// The medium that a ray from here sets out in.
    #[inline]
    pub(super) fn medium_towards(&self, direction: Vector) -> Option<usize> {
        self.surface.map_or(self.path.medium, |surface| surface.medium_towards(direction, self.path.medium))
    }

    /// The scattering from a direction, and the density with which [`Self::sample`] draws it.
    #[inline(always)]
    pub fn eval(&self, wi: Vector) -> Evaluation {
        match self.scatterer {
            Scatterer::Surface(_) if self.lit_side.dot(wi) < 0.0 => Evaluation::default(),
            Scatterer::Surface(bsdf) => {
                let evaluation = bsdf.eval(wi);
                Evaluation { pdf: self.proposal.pdf(bsdf, wi, evaluation.pdf), ..evaluation }
            }
            Scatterer::Medium(phase, _) => {
                let pdf =
                    if matches!(self.proposal, Proposal::Bsdf) { phase.pdf(wi) } else { warp::UNIFORM_SPHERE_PDF };
                Evaluation { value: Rgb::splat(phase.pdf(wi)), pdf }
            }
        }
    }

    /// The point for the `number`th of `count` samples. Under `auto` each has a strip of the square to itself; the
    /// textbook estimators keep theirs independent.
    #[inline]
    pub(super) fn stratum(&self, number: u32, count: u32, u: f32, v: f32) -> Vec2 {
        let is_split = count > 1 && self.learning.is_some();
        Vec2::new(if is_split { ((number as f32 + u) / count as f32).min(BELOW_ONE) } else { u }, v)
    }

    /// The chance that a direction is drawn from the learned guide.
    #[inline]
    pub fn guide_chance(&self) -> f32 {
        if let Proposal::Guided(_, chance) = self.proposal { chance } else { 0.0 }
    }

    /// Draws a direction. `None` is a sample of weight zero.
    #[inline(always)]
    pub fn sample(&self, choice: f32, u: Vec2) -> Option<DirectionSample> {
        match self.scatterer {
            Scatterer::Surface(bsdf) => {
                self.proposal.sample(bsdf, choice, u).filter(|sample| self.lit_side.dot(sample.direction) >= 0.0)
            }
            Scatterer::Medium(phase, _) => {
                let is_exact = matches!(self.proposal, Proposal::Bsdf);
                let direction = if is_exact { phase.sample(u) } else { warp::spherical_cap(u, 2.0) };
                let Evaluation { value, pdf } = self.eval(direction);
                Some(DirectionSample { direction, weight: value / pdf, pdf, bsdf_pdf: value.x, eta: 1.0 })
            }
        }
    }
}

impl Proposal<'_> {
    /// The density of drawing `wi`, which the BSDF itself draws with `bsdf_pdf`.
    #[inline(always)]
    pub fn pdf(&self, bsdf: &Bsdf, wi: Vector, bsdf_pdf: f32) -> f32 {
        let hemisphere = |pdf: fn(f32) -> f32| {
            let cos = bsdf.normal().dot(wi);
            let sides = if bsdf.transmits() { 0.5 } else { f32::from(cos > 0.0) };
            (1.0 - bsdf.delta_probability()) * sides * pdf(cos.abs())
        };
        match *self {
            Self::Bsdf => bsdf_pdf,
            Self::Guided(guide, chance) => (1.0 - chance) * bsdf_pdf + chance * guide.pdf(wi),
            Self::Uniform => hemisphere(|_| 1.0 / TAU),
            Self::Cosine => hemisphere(warp::cosine_hemisphere_pdf),
        }
    }

    #[inline(always)]
    fn sample(&self, bsdf: &Bsdf, choice: f32, u: Vec2) -> Option<DirectionSample> {
        let direction = match *self {
            // The direction's own first number decides, so that each side gets a strip of its pattern.
            Self::Guided(guide, chance) if u.x < chance => guide.sample(u.with_x(u.x / chance)),
            Self::Uniform | Self::Cosine if choice >= bsdf.delta_probability() => {
                let local = if matches!(self, Self::Uniform) {
                    warp::spherical_cap(u, 1.0)
                } else {
                    warp::cosine_hemisphere(u)
                };
                let is_through = bsdf.transmits() && choice > 0.5 * (1.0 + bsdf.delta_probability());
                Frame::around(if is_through { -bsdf.normal() } else { bsdf.normal() }).to_world(local)
            }
            _ => return self.sample_bsdf(bsdf, choice, u),
        };
        let Evaluation { value, pdf: bsdf_pdf } = bsdf.eval(direction);
        let pdf = (value != Rgb::ZERO).then(|| self.pdf(bsdf, direction, bsdf_pdf)).filter(|&pdf| pdf > 0.0)?;
        Some(DirectionSample { direction, weight: value / pdf, pdf, bsdf_pdf, eta: 1.0 })
    }

    #[inline(always)]
    fn sample_bsdf(&self, bsdf: &Bsdf, choice: f32, u: Vec2) -> Option<DirectionSample> {
        let chance = if let Self::Guided(_, chance) = *self { chance } else { 0.0 };
        let u = if chance > 0.0 { u.with_x(((u.x - chance) / (1.0 - chance)).min(BELOW_ONE)) } else { u };
        let BsdfSample { wi, mut weight, pdf: bsdf_pdf, eta } = bsdf.sample(choice, u)?;
        let mut pdf = bsdf_pdf;
        if chance > 0.0 && pdf.is_finite() {
            pdf = self.pdf(bsdf, wi, bsdf_pdf);
            weight *= bsdf_pdf / pdf;
        } else if chance > 0.0 {
            weight /= 1.0 - chance;
        }
        Some(DirectionSample { direction: wi, weight, pdf, bsdf_pdf, eta })
    }
}
