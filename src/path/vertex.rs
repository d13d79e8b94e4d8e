//! A point at which a path scatters.

use super::fog::Stretch;
use super::{Learning, Path, Proposal};
use crate::bsdf::{Bsdf, Evaluation};
use crate::math::{Rgb, Vector};
use crate::medium::Phase;
use crate::sampling::table::Table;
use crate::sampling::warp::cosine_hemisphere_pdf;
use crate::scene::Surface;
use crate::shape::SurfacePoint;

/// It borrows from the scene for `'a`, and from its wave for `'w`.
pub struct Vertex<'a, 'w> {
    /// How the path got here.
    pub path: &'w Path<'a>,
    pub point: &'w SurfacePoint,
    /// `None` in a medium.
    pub surface: Option<&'w Surface<'a>>,
    /// As the methods of [`Bsdf`], and [`Surface::lit_side`].
    pub albedo: Rgb,
    pub(super) normal: Vector,
    pub(super) lit_side: Vector,
    pub(super) scatterer: Scatterer<'w>,
    pub(super) proposal: Proposal,
    /// The chance that a direction is drawn from the learned guide instead.
    pub guide_chance: f32,
    /// How light samples choose among the groups of lights.
    pub light_groups: Table<'a>,
    pub plan: Plan,
    /// Under `auto`, where the vertex's samples belong in what is learned.
    pub learning: Option<Learning<'a>>,
}

#[derive(Clone, Copy)]
pub(super) enum Scatterer<'w> {
    /// The commonest BSDF, for which the vertex's albedo and normal are enough.
    Lambert,
    Surface(&'w Bsdf<'w>),
    Medium(&'w Phase, &'w Stretch<'w>),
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

impl Vertex<'_, '_> {
    /// The BSDF, unless the vertex is in a medium.
    pub fn bsdf(&self) -> Option<Bsdf<'_>> {
        self.surface.map(|surface| surface.part.material.bsdf(&surface.shading, self.wo()))
    }

    /// [`Bsdf::delta_probability`] and [`Bsdf::broadness`].
    #[inline(always)]
    pub(super) fn character(&self) -> (f32, f32) {
        if let Scatterer::Surface(bsdf) = self.scatterer {
            (bsdf.delta_probability(), bsdf.broadness())
        } else {
            (0.0, 1.0)
        }
    }

    /// [`Bsdf::transmits`].
    #[inline]
    pub(super) fn transmits(&self) -> bool {
        matches!(self.scatterer, Scatterer::Surface(bsdf) if bsdf.transmits())
    }

    /// The direction that the path came from.
    #[inline]
    pub(super) fn wo(&self) -> Vector {
        -self.path.ray.direction
    }

    /// The medium that a ray from here sets out in.
    #[inline]
    pub(super) fn medium_towards(&self, direction: Vector) -> Option<usize> {
        self.surface.map_or(self.path.medium, |surface| surface.medium_towards(direction, self.path.medium))
    }

    /// The scattering from a direction, with the density of the BSDF or phase function alone.
    #[inline(always)]
    pub(super) fn scattering(&self, wi: Vector) -> Evaluation {
        match self.scatterer {
            _ if self.lit_side.dot(wi) < 0.0 => Evaluation::default(),
            Scatterer::Lambert => {
                let pdf = cosine_hemisphere_pdf(self.normal.dot(wi));
                Evaluation { value: self.albedo * pdf, pdf }
            }
            Scatterer::Surface(bsdf) => bsdf.eval(wi),
            Scatterer::Medium(phase, _) => Evaluation { value: Rgb::splat(phase.pdf(wi)), pdf: phase.pdf(wi) },
        }
    }

    /// The scattering from a direction, and the density with which [`Self::sample`] draws it.
    pub fn eval(&self, wi: Vector) -> Evaluation {
        let Evaluation { value, pdf } = self.scattering(wi);
        Evaluation { value, pdf: if self.lit_side.dot(wi) < 0.0 { 0.0 } else { self.pdf(wi, pdf) } }
    }
}
