//! The part of a path that runs through a medium.
//!
//! The path goes on from a distance drawn by transmittance. Light samples are taken there, and at a second point drawn
//! equiangularly about the group of lamps that the sample chooses; the two are combined by MIS.

use glam::Vec2;

use super::vertex::Scatterer;
use super::{Fog, Path, RAY_WORK, Vertex, Walk};
use crate::description::Medium;
use crate::light::{LightNumbers, Lights};
use crate::math::{Ray, Rgb};
use crate::medium::{Equiangular, FreeFlight, Phase};
use crate::sampling::BLOCK_SIZE;
use crate::scene::{MAX_CROSSINGS, Surface};
use crate::shape::SurfacePoint;
use crate::stats::mis::Heuristic;

const BY_DISTANCE: usize = 0;
const BY_ANGLE: usize = 1;

/// Numbers for the branches that take no direction sample, and so need names of their own.
const EQUIANGULAR_BRANCH: u32 = u32::MAX;
const BOUNDARY_BRANCH: u32 = u32::MAX - 1;

/// A ray's way through a medium, and a point that has been drawn on it.
#[derive(Clone, Copy)]
pub(super) struct Stretch<'a> {
    lights: &'a Lights,
    ray: Ray,
    length: f32,
    flight: FreeFlight,
    heuristic: Heuristic,
    technique: usize,
    distance: f32,
}

impl Stretch<'_> {
    fn about(&self, group: usize) -> Option<Equiangular> {
        Equiangular::new(&self.ray, self.length, self.lights.center(group)?)
    }

    /// The MIS weight of this point, for a light sample that has chosen a group.
    pub(super) fn weight(&self, group: usize) -> f32 {
        let by_angle = self.about(group).map_or(0.0, |equiangular| equiangular.pdf(self.distance));
        self.heuristic.weight(self.technique, &[self.flight.pdf(self.distance), by_angle])
    }
}

/// A point of a medium at which a path scatters.
pub(super) struct FogPoint<'a> {
    path: Path<'a>,
    point: SurfacePoint,
    phase: Phase,
    stretch: Stretch<'a>,
}

impl<'a> FogPoint<'a> {
    /// Scatters at a stretch's point, which was drawn with density `pdf`, unless that has no weight.
    fn new(medium: &Medium, stretch: Stretch<'a>, pdf: f32, path: Path<'a>) -> Option<Self> {
        let weight = medium.transmittance(stretch.distance) * medium.scattering / pdf.max(f32::MIN_POSITIVE);
        (weight.is_finite() && weight != Rgb::ZERO).then(|| Self {
            path: Path { throughput: path.throughput * weight, ..path },
            point: SurfacePoint::in_the_open(stretch.ray.at(stretch.distance)),
            phase: Phase { forward: stretch.ray.direction, anisotropy: medium.anisotropy },
            stretch,
        })
    }
}

impl<'a> Walk<'a, '_> {
    /// Takes a path through the media and the unseen surfaces before its end. If it does not get there, it is left
    /// without throughput.
    #[inline(never)]
    pub(super) fn cross_media(
        &mut self,
        path: &mut Path<'a>,
        surface: &mut Option<Surface<'a>>,
        in_fog: &mut Vec<FogPoint<'a>>,
    ) {
        for _ in 0..MAX_CROSSINGS {
            if let Some(medium) = path.medium {
                let length = surface.as_ref().map_or(f32::INFINITY, |surface| surface.distance);
                let weight = self.fly(&self.tracer.scene.media[medium], length, path, in_fog);
                path.throughput *= weight;
                if weight == Rgb::ZERO {
                    *surface = None;
                }
            }
            // Crossing a surface that only bounds a medium adds nothing to the depth.
            let Some(boundary) = surface.as_ref().filter(|it| it.is_passed(&path.ray, path.depth == 1)) else { return };
            self.add_lamp(path, boundary);
            // The stretch that follows needs fresh numbers if the last one has used this depth's.
            path.branch = path.branch.child(path.depth, if path.medium.is_some() { BOUNDARY_BRANCH } else { 0 });
            let medium = boundary.medium_towards(path.ray.direction, path.medium);
            (path.ray, path.medium, path.odds) = (boundary.point.ray(path.ray.direction), medium, 0.0);
            self.accounts[path.sample as usize].spend(1, RAY_WORK);
            *surface = self.tracer.scene.intersect(&path.ray);
        }
        (path.throughput, *surface) = (Rgb::ZERO, None);
    }

    /// Notes the points at which a path scatters within `length`, and returns the weight with which it flies on.
    fn fly(&self, medium: &Medium, length: f32, path: &Path<'a>, in_fog: &mut Vec<FogPoint<'a>>) -> Rgb {
        if medium.scattering == Rgb::ZERO || path.depth == self.tracer.max_depth {
            return medium.transmittance(length);
        }
        let position = self.tracer.first_number(path.depth) / BLOCK_SIZE + 1;
        let [u, channel, _, _, along, ..] =
            self.accounts[path.sample as usize].numbers.block(path.branch, position as u32);
        let flight = FreeFlight::new(medium, path.throughput);
        let heuristic = match self.tracer.strategy.fog {
            Fog::Distance => Heuristic::Only(BY_DISTANCE),
            Fog::Equiangular => Heuristic::Only(BY_ANGLE),
            Fog::Mis => Heuristic::Balance,
        };
        let (lights, distance) = (&self.tracer.scene.lights, flight.sample(Vec2::new(u, channel)));
        let stretch = Stretch { lights, ray: path.ray, length, flight, heuristic, technique: BY_DISTANCE, distance };
        if self.tracer.samples_lights && self.tracer.strategy.fog != Fog::Distance {
            in_fog.extend(self.equiangular_point(medium, stretch, path, along));
        }
        if distance < length {
            in_fog.extend(FogPoint::new(medium, stretch, flight.pdf(distance), *path));
            return Rgb::ZERO;
        }
        medium.transmittance(length) / flight.survival(length)
    }

    /// A point for one light sample, drawn by angle about the group that the sample will choose.
    fn equiangular_point(
        &self,
        medium: &Medium,
        stretch: Stretch<'a>,
        path: &Path<'a>,
        along: f32,
    ) -> Option<FogPoint<'a>> {
        let path = Path { branch: path.branch.child(path.depth, EQUIANGULAR_BRANCH), ..*path };
        let [u, v, choice, ..] = self.block(&path, 0);
        let equiangular =
            stretch.about(self.tracer.light_groups.choose(LightNumbers::new(choice, Vec2::new(u, v)).choice))?;
        let stretch = Stretch { technique: BY_ANGLE, distance: equiangular.sample(along), ..stretch };
        FogPoint::new(medium, stretch, equiangular.pdf(stretch.distance), path)
    }

    pub(super) fn fog_vertex<'w>(&self, FogPoint { path, point, phase, stretch }: &'w FogPoint<'a>) -> Vertex<'a, 'w> {
        let mut vertex = self.vertex(path, point, Scatterer::Medium(phase, stretch));
        vertex.plan = self.textbook_plan(&vertex);
        if stretch.technique == BY_ANGLE {
            vertex.plan.counts = [1.0, 0.0];
        }
        vertex
    }
}
