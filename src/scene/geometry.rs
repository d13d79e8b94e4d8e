//! Finds what rays hit.

mod surface;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use glam::{Affine3A, DVec3, Vec2};

pub use self::surface::Surface;
use self::surface::{Found, Spot};
use super::part::{Ball, Form, Part};
use crate::accel::{Bvh, Hit, Hits, Visitor};
use crate::math::{Bounds, Ray, Vector, Wave, hash, mask, unit_float, with_best_instructions};
use crate::shape::flat_margin;
use crate::texture::TexturePoint;

/// A part starts at a multiple of this, so that the table of owners is small enough to stay in the cache.
const RUN: usize = 16;

/// So few shadow rays are quicker one at a time.
const FEW: usize = 3;

/// Parts, and instances of other geometry, under one hierarchy.
pub struct Geometry {
    pub parts: Vec<Part>,
    /// Each part's first triangle in the numbering of the hierarchy, and the part of each run of [`RUN`] numbers.
    first_triangles: Vec<u32>,
    owners: Vec<u32>,
    others: Vec<Other>,
    /// Around each quadric; these come first among the others.
    balls: Vec<Ball>,
    bvh: Bvh,
}

enum Other {
    Quadric { part: usize },
    Instance(Box<Instance>),
}

pub struct Instance {
    geometry: Arc<Geometry>,
    to_world: Affine3A,
    to_local: Affine3A,
}

impl Instance {
    pub fn new(geometry: Arc<Geometry>, to_world: Affine3A) -> Self {
        Self { geometry, to_world, to_local: to_world.as_daffine3().inverse().as_affine3a() }
    }

    /// Distances along the ray stay what they were.
    #[inline]
    fn local_ray(&self, ray: &Ray) -> Ray {
        let origin = self.to_local.matrix3 * (ray.origin - self.to_world.translation);
        Ray { origin, direction: self.to_local.matrix3 * ray.direction }
    }
}

impl Geometry {
    pub fn new(parts: Vec<Part>, instances: Vec<Instance>) -> Self {
        let (mut first_triangles, mut owners) = (Vec::new(), Vec::new());
        let (mut others, mut boxes, mut balls) = (Vec::new(), Vec::new(), Vec::new());
        for (index, part) in parts.iter().enumerate() {
            first_triangles.push((owners.len() * RUN) as u32);
            owners.resize(owners.len() + part.triangle_count().div_ceil(RUN), index as u32);
            if let Form::Quadric(quadric) = &part.form {
                boxes.push(quadric.bounds());
                balls.push(part.ball);
                others.push(Other::Quadric { part: index });
            }
        }
        boxes.extend(instances.iter().map(|instance| instance.geometry.bounds().transformed(&instance.to_world)));
        others.extend(instances.into_iter().map(|instance| Other::Instance(Box::new(instance))));
        let triangle = |id: u32| {
            let owner = owners[id as usize / RUN] as usize;
            parts[owner].triangle(id - first_triangles[owner])
        };
        let bvh = Bvh::new((owners.len() * RUN) as u32, triangle, &boxes);
        Self { parts, first_triangles, owners, others, balls, bvh }
    }

    pub fn bounds(&self) -> Bounds {
        self.bvh.bounds()
    }

    /// The part that a triangle of the hierarchy belongs to, and its index there.
    #[inline(always)]
    fn owner(&self, id: u32) -> (&Part, u32) {
        let owner = self.owners[id as usize / RUN] as usize;
        (&self.parts[owner], id - self.first_triangles[owner])
    }

    #[inline(always)]
    pub fn is_blocked(&self, ray: &Ray, limit: f32) -> bool {
        self.bvh.trace::<_, false>(ray, limit, &self.query(Sees::All)).is_some()
    }

    #[inline(always)]
    pub fn intersect(&self, ray: &Ray, limit: f32) -> Option<Surface<'_>> {
        Some(self.find::<true>(ray, limit, Sees::All)?.surface())
    }

    /// [`Self::intersect`] without a limit, for each ray of a wave.
    pub fn intersect_all<'a>(&'a self, rays: &[Ray], surfaces: &mut Wave<Option<Surface<'a>>>) {
        let (mut endless, mut hits) = (Wave::new(), Hits::none());
        endless.extend(rays.iter().map(|&ray| (ray, f32::INFINITY)));
        self.bvh.trace_all::<_, true>(&endless, &self.query(Sees::All), &mut hits);
        let start = surfaces.len();
        surfaces.extend(rays.iter().map(|_| None));
        with_best_instructions(
            #[inline(always)]
            || self.work_out(&hits, &mut surfaces[start..]),
        );
    }

    /// A bit for each ray of a wave that [is blocked](Self::is_blocked) before its limit.
    pub fn are_blocked(&self, rays: &[(Ray, f32)]) -> u64 {
        // Which way is taken makes no difference to a shadow ray.
        if rays.len() <= FEW {
            return mask(rays, |(ray, limit)| self.is_blocked(ray, *limit));
        }
        let mut hits = Hits::none();
        self.bvh.trace_all::<_, false>(rays, &self.query(Sees::All), &mut hits);
        hits.found
    }

    /// The visible surface, if any, that lies flush with the `boundary` which a ray has hit. A step across the boundary
    /// could pass it too, as where a box of fog stands on the floor.
    #[inline(never)]
    pub fn flush_with(&self, boundary: &Surface, ray: &Ray, limit: f32) -> Option<Surface<'_>> {
        let slant = boundary.point.normal.dot(ray.direction).abs();
        let blur = 8.0 * f32::EPSILON * boundary.distance;
        let reach = boundary.distance + blur + 2.0 * flat_margin(Vector::ONE, &self.bounds()) / slant;
        let surface = self.find::<true>(ray, limit.min(reach), Sees::Visible)?.surface();
        let gap = (surface.distance - boundary.distance - blur) * slant;
        (gap <= 2.0 * (boundary.point.margin + surface.point.margin)).then_some(surface)
    }

    #[inline(always)]
    fn query(&self, sees: Sees) -> Query<'_> {
        Query { geometry: self, sees }
    }

    #[inline(always)]
    fn find<const NEAREST: bool>(&self, ray: &Ray, limit: f32, sees: Sees) -> Option<Found<'_>> {
        match self.bvh.trace::<_, NEAREST>(ray, limit, &self.query(sees))? {
            Hit::Triangle(hit) => {
                Some(Found { instance: None, distance: hit.distance, spot: Spot::Triangle(self, hit) })
            }
            Hit::Other(_, found) => Some(found),
        }
    }
}

/// Whether a query meets the invisible boundaries of media too.
#[derive(Clone, Copy, PartialEq)]
enum Sees {
    All,
    Visible,
}

struct Query<'a> {
    geometry: &'a Geometry,
    sees: Sees,
}

/// The random number for a mask. It is a hash of the ray, so the outcome does not depend on the order of traversal.
fn mask_number(ray: &Ray, surface: u64) -> f32 {
    let bits = |v: Vector| hash(v.x.to_bits().into(), u64::from(v.y.to_bits()) << 32 | u64::from(v.z.to_bits()));
    unit_float(hash(bits(ray.origin) ^ surface, bits(ray.direction)) as u32)
}

impl Query<'_> {
    /// Whether a part stops the ray. `spot` gives a name for the surface, and the point at which its mask is read.
    #[inline]
    fn is_stopped_by(&self, ray: &Ray, part: &Part, spot: impl FnOnce() -> (u64, TexturePoint)) -> bool {
        let passes_mask = |(surface, at)| mask_number(ray, surface) >= part.material.opacity(&at);
        let is_unseen = self.sees == Sees::Visible && part.material.is_invisible();
        !(is_unseen || (part.material.is_masked() && passes_mask(spot())))
    }
}

impl<'a> Visitor for Query<'a> {
    type Found = Found<'a>;

    #[inline(always)]
    fn may_meet(&self, ray: &Ray, other: usize, limit: f32) -> bool {
        self.geometry.balls.get(other).is_none_or(|ball| ball.is_met(ray, limit))
    }

    #[inline(always)]
    fn is_costly(&self, other: usize) -> bool {
        matches!(self.geometry.others[other], Other::Instance(_))
    }

    #[inline(never)]
    fn stops_at(&self, ray: &Ray, id: u32, weights: Vec2) -> bool {
        let (part, triangle) = self.geometry.owner(id);
        self.is_stopped_by(ray, part, || (id.into(), part.texture_on(part.mesh(), triangle, weights)))
    }

    #[inline(never)]
    fn intersect<const NEAREST: bool>(&self, ray: &Ray, other: usize, limit: f32) -> Option<(f32, Found<'a>)> {
        let found = match &self.geometry.others[other] {
            Other::Quadric { part } => {
                let part = &self.geometry.parts[*part];
                let Form::Quadric(quadric) = &part.form else { return None };
                let stops_at = |local: DVec3| {
                    let surface = || hash(other as u64, local.element_sum().to_bits());
                    self.is_stopped_by(ray, part, || (surface(), part.on_quadric(quadric, local).1.texture))
                };
                let (distance, local) = quadric.intersect(ray, limit, stops_at)?;
                Found { instance: None, distance, spot: Spot::Quadric(part, quadric, local) }
            }
            Other::Instance(instance) => Found {
                instance: Some(instance),
                ..instance.geometry.find::<NEAREST>(&instance.local_ray(ray), limit, self.sees)?
            },
        };
        Some((found.distance, found))
    }
}
