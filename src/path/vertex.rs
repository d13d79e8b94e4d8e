//! A point at which a path scatters, and the technique that draws its next direction.

use std::f32::consts::TAU;

use glam::Vec2;

use super::Path;
use super::fog::Stretch;
use crate::bsdf::{Bsdf, Evaluation};
use crate::math::{Frame, Rgb, Vector};
use crate::medium::Phase;
use crate::sampling::table::Table;
use crate::sampling::warp;
use crate::scene::Surface;
use crate::shape::SurfacePoint;

pub struct Vertex<'a> {
    /// How the path got here.
    pub path: &'a Path<'a>,
    pub point: SurfacePoint,
    /// `None` in a medium.
    pub surface: Option<&'a Surface<'a>>,
    pub(super) scatterer: Scatterer<'a>,
    pub(super) proposal: Proposal,
    /// How light samples choose among the groups of lights.
    pub light_groups: Table<'a>,
    pub plan: Plan,
}

pub(super) enum Scatterer<'a> {
    Surface(&'a Bsdf<'a>),
    Medium(Phase, &'a Stretch<'a>),
}

/// Where directions come from, apart from those of delta lobes.
pub enum Proposal {
    Bsdf,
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
    /// The relative index of refraction that was crossed.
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
    #[inline]
    pub fn eval(&self, wi: Vector) -> Evaluation {
        match self.scatterer {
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

    /// Draws a direction. `None` is a sample of weight zero.
    #[inline]
    pub fn sample(&self, choice: f32, u: Vec2) -> Option<DirectionSample> {
        let direction = match (&self.scatterer, &self.proposal) {
            (Scatterer::Surface(bsdf), proposal)
                if matches!(proposal, Proposal::Bsdf) || choice < bsdf.delta_probability() =>
            {
                let crate::bsdf::BsdfSample { wi, weight, pdf, eta } = bsdf.sample(choice, u)?;
                return Some(DirectionSample { direction: wi, weight, pdf, bsdf_pdf: pdf, eta });
            }
            (Scatterer::Surface(bsdf), proposal) => {
                let local = if matches!(proposal, Proposal::Uniform) {
                    warp::spherical_cap(u, 1.0)
                } else {
                    warp::cosine_hemisphere(u)
                };
                let is_through = bsdf.transmits() && choice > 0.5 * (1.0 + bsdf.delta_probability());
                Frame::around(if is_through { -bsdf.normal() } else { bsdf.normal() }).to_world(local)
            }
            (Scatterer::Medium(phase, _), Proposal::Bsdf) => phase.sample(u),
            (Scatterer::Medium(..), _) => warp::spherical_cap(u, 2.0),
        };
        let Evaluation { value, pdf } = self.eval(direction);
        (pdf > 0.0 && value != Rgb::ZERO).then(|| DirectionSample {
            direction,
            weight: value / pdf,
            pdf,
            bsdf_pdf: pdf,
            eta: 1.0,
        })
    }
}

impl Proposal {
    /// The density of drawing `wi`, which the BSDF itself draws with `bsdf_pdf`.
    #[inline]
    pub fn pdf(&self, bsdf: &Bsdf, wi: Vector, bsdf_pdf: f32) -> f32 {
        let hemisphere = |pdf: fn(f32) -> f32| {
            let cos = bsdf.normal().dot(wi);
            let sides = if bsdf.transmits() { 0.5 } else { f32::from(cos > 0.0) };
            (1.0 - bsdf.delta_probability()) * sides * pdf(cos.abs())
        };
        match self {
            Self::Bsdf => bsdf_pdf,
            Self::Uniform => hemisphere(|_| 1.0 / TAU),
            Self::Cosine => hemisphere(warp::cosine_hemisphere_pdf),
        }
    }
}
