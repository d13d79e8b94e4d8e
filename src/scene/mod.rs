//! A scene that is ready for rays. It never changes once built.

mod build;
mod geometry;
mod part;

use self::geometry::Geometry;
pub use self::geometry::Surface;
use self::part::Form;
pub use self::part::Part;
use crate::description::{Camera, Film, Medium};
use crate::light::{AreaLamp, Lamp, LampShape, LightNumbers, LightSample, Lights};
use crate::math::{Bounds, Ray, Rgb, Vector, Wave, places};
use crate::sampling::table::Table;
use crate::shape::SurfacePoint;

/// A shadow ray stops this share of its length short of the light, to allow for rounding.
const SHADOW_SLACK: f32 = 2e-5;

/// A ray is lost after this many unseen surfaces. Among ones no larger than their rounding it could circle for ever.
pub const MAX_CROSSINGS: u32 = 4096;

pub struct Scene {
    geometry: Geometry,
    pub lights: Lights,
    /// By lamp, where to look its radiance up if that varies.
    varying_lamps: Vec<Option<VaryingLamp>>,
    /// Whether shadow rays may pass through any surface.
    has_invisible: bool,
    has_delta_lobes: bool,
    pub media: Vec<Medium>,
    pub camera: Camera,
    /// The size, filter and depth that the description asks for.
    pub film: Film,
    pub max_depth: Option<u32>,
}

#[derive(Clone, Copy)]
struct VaryingLamp {
    part: u32,
    triangle: u32,
}

impl Scene {
    pub fn bounds(&self) -> Bounds {
        self.geometry.bounds()
    }

    /// The first surface along a ray. A mask lets it through at random.
    #[inline(always)]
    pub fn intersect(&self, ray: &Ray) -> Option<Surface<'_>> {
        self.intersect_within(ray, f32::INFINITY)
    }

    /// The same for each ray of a wave.
    #[inline(always)]
    pub fn intersect_all<'a>(&'a self, rays: &[Ray], surfaces: &mut Wave<Option<Surface<'a>>>) {
        if self.has_invisible {
            surfaces.extend(rays.iter().map(|ray| self.intersect_among_boundaries(ray, f32::INFINITY)));
        } else {
            self.geometry.intersect_all(rays, surfaces);
        }
    }

    #[inline(always)]
    fn intersect_within(&self, ray: &Ray, limit: f32) -> Option<Surface<'_>> {
        if self.has_invisible {
            self.intersect_among_boundaries(ray, limit)
        } else {
            self.geometry.intersect(ray, limit)
        }
    }

    #[inline(never)]
    fn intersect_among_boundaries(&self, ray: &Ray, limit: f32) -> Option<Surface<'_>> {
        let surface = self.geometry.intersect(ray, limit)?;
        let is_boundary = surface.part.material.is_invisible() && surface.part.emission.is_none();
        is_boundary.then(|| self.geometry.flush_with(&surface, ray, limit)).flatten().or(Some(surface))
    }

    /// One of [`Self::sample_lights`], if it carries light.
    pub fn sample_light(&self, groups: Table, from: Vector, numbers: LightNumbers) -> Option<LightSample> {
        let mut samples = [LightSample::NONE];
        (self.sample_lights(|_| (groups, from, numbers), &mut samples) != 0).then_some(samples[0])
    }

    /// As [`Lights::sample_all`], with textures looked up.
    #[inline(always)]
    pub fn sample_lights<'t>(
        &self,
        ask: impl Fn(usize) -> (Table<'t>, Vector, LightNumbers),
        samples: &mut [LightSample],
    ) -> u64 {
        let lit = self.lights.sample_all(ask, samples);
        for place in places(if self.varying_lamps.is_empty() { 0 } else { lit }) {
            if let LightSample { lamp: Some(lamp), end: Some(end), guess, .. } = &mut samples[place]
                && let Some(Some(varying)) = self.varying_lamps.get(*lamp as usize)
            {
                *guess = self.varying_radiance(*lamp, *varying, end.position);
            }
        }
        lit
    }

    /// As [`Lamp::intensity`], with textures looked up.
    pub fn intensity(&self, lamp: u32, point: &SurfacePoint, direction: Vector) -> Rgb {
        let varying = self.varying_lamps.get(lamp as usize).copied().flatten();
        let radiance = varying.map(|varying| self.varying_radiance(lamp, varying, point.position));
        self.lights.lamps()[lamp as usize].intensity(point.normal, direction, radiance)
    }

    /// A ray through a point that starts before anything that it could meet.
    pub fn ray_from_outside(&self, through: Vector, direction: Vector) -> Ray {
        let bounds = self.bounds();
        let lead = (through - bounds.center()).dot(direction) + 0.55 * bounds.size().dot(direction.abs());
        let slack = 1e-3 * bounds.size().max_element() + 1e-5 * through.abs().max_element();
        Ray { origin: through - (lead + slack) * direction, direction }
    }

    /// Whether there are neither media nor their boundaries, so that light either gets through or is blocked.
    #[inline]
    pub fn is_airless(&self) -> bool {
        self.media.is_empty() && !self.has_invisible
    }

    fn varying_radiance(&self, lamp: u32, varying: VaryingLamp, position: Vector) -> Rgb {
        let part = &self.geometry.parts[varying.part as usize];
        let at = match (&part.form, &self.lights.lamps()[lamp as usize]) {
            (Form::Mesh(mesh), Lamp::Area(AreaLamp { shape: LampShape::Patch(patch), .. })) => {
                part.texture_on(mesh, varying.triangle, patch.weights_of(position))
            }
            (Form::Quadric(quadric), _) => part.on_quadric(quadric, quadric.local_position(position)).1.texture,
            _ => unreachable!("a mesh's lamps are patches"),
        };
        let radiance = part.emission.as_ref().map_or(Rgb::ZERO, |emission| emission.radiance.color(&at));
        radiance.max(Rgb::ZERO) * part.material.opacity(&at)
    }

    /// The part that a lamp belongs to; point lights have none.
    pub fn part_of_lamp(&self, lamp: u32) -> Option<&Part> {
        self.geometry.parts.iter().find(|part| part.lamps.contains(&Some(lamp)))
    }

    /// Whether every ray between two points has the same fate, with no medium or masked lamp to decide it by chance.
    pub fn is_clear(&self) -> bool {
        let is_masked = |part: &Part| part.emission.is_some() && part.material.is_masked();
        self.media.is_empty() && !self.geometry.parts.iter().any(is_masked)
    }

    /// Whether any surface reflects or refracts like a mirror or a pane.
    pub fn has_delta_lobes(&self) -> bool {
        self.has_delta_lobes
    }

    /// A bit for each of a wave of [shadow rays](shadow_ray) that meets a surface.
    #[inline(always)]
    pub fn are_blocked(&self, rays: &[(Ray, f32)]) -> u64 {
        self.geometry.are_blocked(rays)
    }

    /// The share of a light's radiance that reaches `from`, whose side towards the light lies in `medium`.
    pub fn transmittance(&self, from: &SurfacePoint, light: &LightSample, mut medium: Option<usize>) -> Rgb {
        let LightSample { direction, end, .. } = *light;
        let (mut ray, mut limit) = shadow_ray(from, direction, end);
        let mut transmittance = Rgb::ONE;
        for _ in 0..MAX_CROSSINGS {
            let (unit, length) = ray.direction.normalize_and_length();
            (ray.direction, limit) = (unit, limit * length);
            let surface = self.intersect_within(&ray, limit);
            if let Some(medium) = medium {
                transmittance *= self.media[medium].transmittance(surface.as_ref().map_or(limit, |hit| hit.distance));
            }
            match surface {
                None => return transmittance,
                Some(surface) if !surface.part.material.is_invisible() => return Rgb::ZERO,
                Some(surface) => {
                    medium = surface.medium_towards(ray.direction, medium);
                    (ray, limit) = shadow_ray(&surface.point, ray.direction, end);
                    if ray.direction.dot(direction) <= 0.0 {
                        return transmittance;
                    }
                }
            }
        }
        Rgb::ZERO
    }
}

/// A ray whose direction need not have unit length, and how far along it the light is.
#[inline(always)]
pub fn shadow_ray(from: &SurfacePoint, direction: Vector, end: Option<SurfacePoint>) -> (Ray, f32) {
    let ray = from.ray(direction);
    let Some(end) = end else { return (ray, f32::INFINITY) };
    (Ray { direction: end.clear_towards(-direction) - ray.origin, ..ray }, 1.0 - SHADOW_SLACK)
}

impl Surface<'_> {
    /// The radiance that leaves against a ray's direction, and the lamp that it comes from.
    #[inline]
    pub fn emitted(&self, ray: &Ray) -> Option<(Rgb, Option<u32>)> {
        let emission = self.part.emission.as_ref()?;
        (emission.two_sided || self.point.normal.dot(ray.direction) < 0.0).then(|| {
            (emission.radiance.color(&self.shading.texture).max(Rgb::ZERO), self.part.lamps[self.triangle as usize])
        })
    }

    /// The true normal on the side that light must come from to leave towards `wo`, or zero if it may come from both.
    /// A shading normal would let light through.
    #[inline]
    pub fn lit_side(&self, transmits: bool, wo: Vector) -> Vector {
        if transmits { Vector::ZERO } else { self.point.normal * self.point.normal.dot(wo) }
    }

    /// Whether a ray goes on as if the surface were not there.
    #[inline]
    pub fn is_passed(&self, ray: &Ray, is_from_camera: bool) -> bool {
        let material = &self.part.material;
        material.is_invisible()
            || (is_from_camera && material.hides_back() && self.point.normal.dot(ray.direction) > 0.0)
    }

    /// The medium on the side that `direction` points to, for a path that arrived through `current`.
    #[inline]
    pub fn medium_towards(&self, direction: Vector, current: Option<usize>) -> Option<usize> {
        match self.part.media {
            Some(media) if self.point.normal.dot(direction) > 0.0 => media.outside,
            Some(media) => media.inside,
            None => current,
        }
    }
}
