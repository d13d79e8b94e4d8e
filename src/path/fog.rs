//! The part of a path that runs through a medium.
//!
//! The path goes on from a distance drawn by transmittance. Light samples are taken there, and at a second point drawn
//! equiangularly about the group of lamps that the sample chooses; the two are combined by MIS.

use glam::Vec2;

use super::vertex::Scatterer;
use super::{Fog, Path, Recorder, Walk};
use crate::description::Medium;
use crate::light::{LightNumbers, Lights};
use crate::math::{Ray, Rgb};
use crate::medium::{Equiangular, FreeFlight, Phase};
use crate::sampling::{BLOCK_SIZE, Block};
use crate::scene::Surface;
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

impl<R: Recorder> Walk<'_, R> {
    /// The radiance that arrives along a ray which runs through a medium as far as `surface`.
    #[inline(never)]
    pub(super) fn through_medium(&mut self, medium: usize, surface: Option<&Surface>, ray: &Ray, path: &Path) -> Rgb {
        let (scene, length) = (self.tracer.scene, surface.map_or(f32::INFINITY, |surface| surface.distance));
        let medium = &scene.media[medium];
        let (mut radiance, mut weight) = (Rgb::ZERO, medium.transmittance(length));
        if medium.scattering != Rgb::ZERO && path.depth < self.tracer.max_depth {
            let position = self.tracer.first_number(path.depth) / BLOCK_SIZE + 1;
            let numbers @ [u, channel, ..] = self.numbers.block(path.branch, position as u32);
            let flight = FreeFlight::new(medium, path.throughput);
            let heuristic = match self.tracer.strategy.fog {
                Fog::Distance => Heuristic::Only(BY_DISTANCE),
                Fog::Equiangular => Heuristic::Only(BY_ANGLE),
                Fog::Mis => Heuristic::Balance,
            };
            let distance = flight.sample(Vec2::new(u, channel));
            let stretch = Stretch {
                lights: &scene.lights,
                ray: *ray,
                length,
                flight,
                heuristic,
                technique: BY_DISTANCE,
                distance,
            };
            if self.tracer.samples_lights && self.tracer.strategy.fog != Fog::Distance {
                radiance += self.equiangular_estimate(medium, stretch, path, &numbers);
            }
            if distance < length {
                let (weight, path, point, scatterer) = enter(medium, &stretch, flight.pdf(distance), path);
                let numbers = self.block(&path, 0);
                return radiance
                    + weight * self.scattered(&self.vertex(&point, None, scatterer, &path, &numbers), numbers);
            }
            weight /= flight.survival(length);
        }
        if weight.element_sum() > 0.0 {
            let path = Path { throughput: path.throughput * weight, ..*path };
            radiance += weight * self.outgoing(surface, ray, &path, self.block(&path, 0));
        }
        radiance
    }

    /// One light sample at a point drawn by angle.
    fn equiangular_estimate(&mut self, medium: &Medium, stretch: Stretch, path: &Path, numbers: &Block) -> Rgb {
        let [.., along, choice, u, v] = *numbers;
        let on_light = Vec2::new(u, v);
        let group = self.tracer.light_groups.choose(LightNumbers::new(choice, on_light).choice);
        let Some(equiangular) = stretch.about(group) else { return Rgb::ZERO };
        let stretch = Stretch { technique: BY_ANGLE, distance: equiangular.sample(along), ..stretch };
        let path = Path { branch: path.branch.child(path.depth, EQUIANGULAR_BRANCH), ..*path };
        let (weight, path, point, scatterer) = enter(medium, &stretch, equiangular.pdf(stretch.distance), &path);
        if !(weight.is_finite() && weight != Rgb::ZERO) {
            return Rgb::ZERO;
        }
        let mut vertex = self.vertex(&point, None, scatterer, &path, numbers);
        vertex.plan.counts = [1.0, 0.0];
        self.recorder.vertex(&vertex);
        weight * self.light_estimate(&vertex, 0, choice, on_light)
    }

    /// The radiance from behind a surface that only bounds a medium. Crossing it adds nothing to the depth.
    #[inline(never)]
    pub(super) fn beyond_boundary(&mut self, surface: &Surface, ray: &Ray, path: &Path) -> Rgb {
        let medium = surface.medium_towards(ray.direction, path.medium);
        // The stretch that follows needs fresh numbers if the last one has used this depth's.
        let branch = path.branch.child(path.depth, if path.medium.is_some() { BOUNDARY_BRANCH } else { 0 });
        self.incident(&surface.point.ray(ray.direction), &Path { medium, branch, odds: 0.0, ..*path }).0
    }
}

/// Scatters at a stretch's point, which was drawn with density `pdf`: the weight, and what a vertex there needs.
fn enter<'a>(
    medium: &Medium,
    stretch: &'a Stretch,
    pdf: f32,
    path: &Path<'a>,
) -> (Rgb, Path<'a>, SurfacePoint, Scatterer<'a>) {
    let weight = medium.transmittance(stretch.distance) * medium.scattering / pdf.max(f32::MIN_POSITIVE);
    let phase = Phase { forward: stretch.ray.direction, anisotropy: medium.anisotropy };
    let point = SurfacePoint::in_the_open(stretch.ray.at(stretch.distance));
    (weight, Path { throughput: path.throughput * weight, ..*path }, point, Scatterer::Medium(phase, stretch))
}
