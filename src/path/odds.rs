//! How much likelier a light path is than a camera path to make the same path, which decides their MIS weights.
//!
//! Both directions of travel multiply the same factors together, in opposite orders, so the weights sum to one. The
//! factors leave out guiding and roulette, which would cost more to retrace than they would add.

use super::vertex::Scatterer;
use super::{DirectionSample, Path, Tracer, Vertex, Walk};
use crate::learn::{Beam, Emission};
use crate::light::LightSample;
use crate::math::{Rgb, Vector};
use crate::scene::Surface;
use crate::shape::SurfacePoint;

/// Shorter paths, which are direct light, are left to the camera.
pub(super) const SHARED_DEPTH: u32 = 3;

/// A path's two directions at a surface, and the density with which the BSDF draws `wi` given `wo`.
#[derive(Clone, Copy)]
pub(super) struct Turn<'a> {
    pub surface: &'a Surface<'a>,
    pub wo: Vector,
    pub wi: Vector,
    pub pdf: f32,
}

/// The last segment of a path, as a light sample would draw it.
#[derive(Clone, Copy)]
pub(super) struct Ending {
    pub group: usize,
    pub lamp: Option<(u32, SurfacePoint)>,
    /// Given the group.
    pub light_pdf: f32,
    pub is_delta: bool,
}

impl Turn<'_> {
    /// Turns a ratio of densities per solid angle into one per projected solid angle.
    #[inline]
    fn slant(&self, normal: Vector) -> f32 {
        (normal.dot(self.wi) / normal.dot(self.wo)).abs()
    }

    /// The factor of the vertex that the camera sees, where a pixel covers this area across the ray.
    #[inline]
    pub fn first(&self, footprint: f32) -> f32 {
        footprint / self.pdf * self.slant(self.surface.point.normal)
    }

    /// The factor of a later vertex, where the BSDF draws `wo` given `wi` with this density.
    #[inline]
    pub fn spread(&self, reverse_pdf: f32) -> f32 {
        reverse_pdf / self.pdf * self.slant(self.surface.point.normal)
    }

    /// The same for a delta lobe that crosses the relative index `eta` on its way to `wi`. Under relief it would not
    /// lead back the same way.
    #[inline]
    pub fn delta(&self, eta: f32) -> f32 {
        let Surface { point, shading, part, .. } = self.surface;
        let factor = self.slant(point.normal) / (self.slant(shading.normal) * eta * eta);
        if part.material.has_relief() { 0.0 } else { factor }
    }
}

impl Tracer<'_> {
    /// The factor of the light, apart from [`Emission::density`]. The BSDF at `from` finds it with density `pdf`.
    #[inline]
    pub(super) fn ending_odds(&self, emission: &Emission, ending: &Ending, from: Vector, pdf: f32) -> f32 {
        let source_pdf = ending
            .lamp
            .map_or(ending.light_pdf, |(lamp, end)| self.scene.lights.source_density(ending.group, lamp, &end, from));
        // A stand-in for the chance with which the vertex's cell would choose the group.
        let chance = emission.aim_of(ending.group).map_or(1.0, |(_, chance)| chance.sqrt());
        source_pdf / (chance * ending.light_pdf / pdf + f32::from(!ending.is_delta))
    }

    /// The odds with which a pixel's paths start: light paths are shared by all pixels, and its own samples are not.
    #[inline]
    pub(super) fn pixel_odds(&self, pixel: [u32; 2]) -> f32 {
        self.learned.map_or(0.0, |learned| learned.picture.pixel_count() / learned.picture.effort(pixel))
    }
}

impl Walk<'_, '_> {
    /// The odds of the path that goes on from a vertex.
    #[inline(always)]
    pub(super) fn odds_after(&self, vertex: &Vertex, sample: &DirectionSample) -> f32 {
        if vertex.path.odds > 0.0 {
            self.odds_beyond(vertex, sample.direction, sample.bsdf_pdf, sample.eta)
        } else {
            0.0
        }
    }

    /// The share of a light sample's `value` that is not left to light paths.
    #[inline(always)]
    pub(super) fn kept_of_light_sample(
        &mut self,
        vertex: &Vertex,
        light: &LightSample,
        bsdf_pdf: f32,
        value: Rgb,
    ) -> f32 {
        if !(vertex.path.odds > 0.0 && vertex.path.depth + 1 >= SHARED_DEPTH) {
            return 1.0;
        }
        let (wi, group) = (light.direction, light.group as usize);
        let light_pdf = light.pdf / vertex.light_groups.probability(group);
        let ending = Ending { group, lamp: light.lamp.zip(light.end), light_pdf, is_delta: light.is_delta };
        let beam = Beam { landing: vertex.point.position.into(), direction: wi.into() };
        self.kept(vertex.path, &beam, bsdf_pdf, self.odds_beyond(vertex, wi, bsdf_pdf, 1.0), &ending, value)
    }

    /// The same for a light that a path has met.
    #[inline(always)]
    pub(super) fn kept_of_hit(&mut self, path: &Path, ending: &Ending, value: Rgb) -> f32 {
        if !(path.odds > 0.0 && path.depth >= SHARED_DEPTH) {
            return 1.0;
        }
        let beam = Beam { landing: path.origin.into(), direction: path.ray.direction.into() };
        self.kept(path, &beam, path.bsdf_pdf, path.odds, ending, value)
    }

    #[inline(always)]
    fn odds_beyond(&self, vertex: &Vertex, wi: Vector, pdf: f32, eta: f32) -> f32 {
        let Some(surface) = vertex.surface else { return 0.0 };
        let turn = Turn { surface, wo: vertex.wo(), wi, pdf };
        let factor = match vertex.path.depth {
            1 => turn.first(self.tracer.camera.footprint(surface.point.position, vertex.wo())),
            _ if pdf == f32::INFINITY => turn.delta(eta),
            _ if matches!(vertex.scatterer, Scatterer::Lambert) => turn.spread(vertex.scattering(turn.wo).pdf),
            _ => turn.spread(reverse_pdf(&turn)),
        };
        vertex.path.odds * factor
    }

    #[inline(never)]
    fn kept(&mut self, path: &Path, beam: &Beam, pdf: f32, odds: f32, ending: &Ending, value: Rgb) -> f32 {
        let Some(emission) = self.tracer.emission else { return 1.0 };
        let odds = odds * self.tracer.ending_odds(emission, ending, beam.landing.into(), pdf);
        let ceded = emission.weight(odds * emission.density(ending.group, beam));
        self.tell(|recorder| recorder.sighting(path, ending.group, beam, odds, value, ceded));
        1.0 - ceded
    }
}

/// The density with which the BSDF draws `wo` given `wi`.
#[inline(never)]
fn reverse_pdf(&Turn { surface, wo, wi, .. }: &Turn) -> f32 {
    surface.part.material.bsdf(&surface.shading, wi).eval(wo).pdf
}
