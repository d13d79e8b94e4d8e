use std::sync::Arc;

use glam::{Affine3A, DVec3, Vec2};

use super::part::{Form, Part};
use crate::accel::{Bvh, Hit, TriangleHit, Visitor};
use crate::bsdf::ShadingPoint;
use crate::math::{Bounds, Ray, Vector, Wave, hash, mask, unit_float};
use crate::shape::{SurfacePoint, flat_margin};
use crate::texture::TexturePoint;

/// A part starts at a multiple of this, so that the table of owners is small enough to stay in the cache.
const RUN: usize = 16;

/// Parts, and instances of other geometry, under one hierarchy.
pub struct Geometry {
    pub parts: Vec<Part>,
    /// Each part's first triangle in the numbering of the hierarchy, and the part of each run of [`RUN`] numbers.
    first_triangles: Vec<u32>,
    owners: Vec<u32>,
    others: Vec<Other>,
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

/// Where a ray meets a part.
pub struct Surface<'a> {
    pub distance: f32,
    pub point: SurfacePoint,
    pub shading: ShadingPoint,
    pub part: &'a Part,
    /// Within the part; 0 for a quadric.
    pub triangle: u32,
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

    #[inline(always)]
    fn place(&self, point: SurfacePoint, shading: ShadingPoint) -> (SurfacePoint, ShadingPoint) {
        let (matrix, normal_matrix) = (self.to_world.matrix3, self.to_local.matrix3.transpose());
        let (position, normal) = (self.to_world.transform_point3a(point.position), normal_matrix * point.normal);
        let reach = position.abs() + 3.0 * (position - self.to_world.translation).abs();
        let margin = point.margin / normal.length() + 3.0 * f32::EPSILON * reach.max_element();
        let shading = ShadingPoint {
            normal: (normal_matrix * shading.normal).normalize(),
            dp_du: matrix * shading.dp_du,
            dp_dv: matrix * shading.dp_dv,
            ..shading
        };
        (SurfacePoint { position, normal: normal.normalize(), margin }, shading)
    }
}

impl Geometry {
    pub fn new(parts: Vec<Part>, instances: Vec<Instance>) -> Self {
        let (mut first_triangles, mut owners) = (Vec::new(), Vec::new());
        let (mut others, mut boxes) = (Vec::new(), Vec::new());
        for (index, part) in parts.iter().enumerate() {
            first_triangles.push((owners.len() * RUN) as u32);
            owners.resize(owners.len() + part.triangle_count().div_ceil(RUN), index as u32);
            if let Form::Quadric(quadric) = &part.form {
                boxes.push(quadric.bounds());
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
        Self { parts, first_triangles, owners, others, bvh }
    }

    pub fn bounds(&self) -> Bounds {
        self.bvh.bounds()
    }

    /// The part that a triangle of the hierarchy belongs to, and its index there.
    #[inline]
    fn owner(&self, id: u32) -> (&Part, u32) {
        let owner = self.owners[id as usize / RUN] as usize;
        (&self.parts[owner], id - self.first_triangles[owner])
    }

    #[inline(always)]
    pub fn is_blocked(&self, ray: &Ray, limit: f32) -> bool {
        self.bvh.is_blocked(ray, limit, &mut Query::<false> { geometry: self, ray, sees: Sees::All, found: None })
    }

    #[inline(always)]
    pub fn intersect(&self, ray: &Ray, limit: f32) -> Option<Surface<'_>> {
        Some(self.find(ray, limit, Sees::All)?.surface())
    }

    /// [`Self::intersect`] without a limit, for each ray of a wave.
    #[allow(dead_code)]
    pub fn intersect_all<'a>(&'a self, rays: &[Ray], surfaces: &mut Wave<Option<Surface<'a>>>) {
        surfaces.extend(rays.iter().map(|ray| self.intersect(ray, f32::INFINITY)));
    }

    /// A bit for each ray of a wave that [is blocked](Self::is_blocked) before its limit.
    #[allow(dead_code)]
    pub fn are_blocked(&self, rays: &[(Ray, f32)]) -> u64 {
        mask(rays, |(ray, limit)| self.is_blocked(ray, *limit))
    }

    /// The visible surface, if any, that lies flush with the `boundary` which a ray has hit. A step across the boundary
    /// could pass it too, as where a box of fog stands on the floor.
    #[inline(never)]
    pub fn flush_with(&self, boundary: &Surface, ray: &Ray, limit: f32) -> Option<Surface<'_>> {
        let slant = boundary.point.normal.dot(ray.direction).abs();
        let blur = 8.0 * f32::EPSILON * boundary.distance;
        let reach = boundary.distance + blur + 2.0 * flat_margin(Vector::ONE, &self.bounds()) / slant;
        let surface = self.find(ray, limit.min(reach), Sees::Visible)?.surface();
        let gap = (surface.distance - boundary.distance - blur) * slant;
        (gap <= 2.0 * (boundary.point.margin + surface.point.margin)).then_some(surface)
    }

    #[inline(always)]
    fn find(&self, ray: &Ray, limit: f32, sees: Sees) -> Option<Found<'_>> {
        let mut query = Query::<true> { geometry: self, ray, sees, found: None };
        match self.bvh.intersect(ray, limit, &mut query)? {
            Hit::Triangle(hit) => {
                Some(Found { instance: None, distance: hit.distance, spot: Spot::Triangle(self, hit) })
            }
            Hit::Other => query.found,
        }
    }
}

/// A hit whose details have not been worked out, as a nearer one may yet replace it.
struct Found<'a> {
    instance: Option<&'a Instance>,
    distance: f32,
    spot: Spot<'a>,
}

enum Spot<'a> {
    Triangle(&'a Geometry, TriangleHit),
    Quadric(&'a Part, DVec3),
}

impl<'a> Found<'a> {
    #[inline(always)]
    fn surface(&self) -> Surface<'a> {
        let (part, triangle, corners) = match self.spot {
            Spot::Triangle(geometry, hit) => {
                let (id, corners) = geometry.bvh.triangle(&hit);
                let (part, triangle) = geometry.owner(id);
                (part, triangle, corners)
            }
            Spot::Quadric(part, _) => (part, 0, [Vector::ZERO; 3]),
        };
        let (point, shading) = match (&part.form, &self.spot) {
            (Form::Mesh(mesh), Spot::Triangle(_, hit)) => part.on_triangle(mesh, triangle, corners, hit.weights),
            (Form::Quadric(quadric), Spot::Quadric(_, local)) => part.on_quadric(quadric, *local),
            _ => unreachable!("a part is hit as what it is"),
        };
        let (point, shading) = self.instance.map_or((point, shading), |instance| instance.place(point, shading));
        Surface { distance: self.distance, point, shading, part, triangle }
    }
}

/// Whether a query meets the invisible boundaries of media too.
#[derive(Clone, Copy, PartialEq)]
enum Sees {
    All,
    Visible,
}

struct Query<'a, 'r, const NEAREST: bool> {
    geometry: &'a Geometry,
    ray: &'r Ray,
    sees: Sees,
    found: Option<Found<'a>>,
}

/// The random number for a mask. It is a hash of the ray, so the outcome does not depend on the order of traversal.
fn mask_number(ray: &Ray, surface: u64) -> f32 {
    let bits = |v: Vector| hash(v.x.to_bits().into(), u64::from(v.y.to_bits()) << 32 | u64::from(v.z.to_bits()));
    unit_float(hash(bits(ray.origin) ^ surface, bits(ray.direction)) as u32)
}

impl<const NEAREST: bool> Query<'_, '_, NEAREST> {
    /// Whether a part stops the ray. `spot` gives a name for the surface, and the point at which its mask is read.
    #[inline]
    fn is_stopped_by(&self, part: &Part, spot: impl FnOnce() -> (u64, TexturePoint)) -> bool {
        let passes_mask = |(surface, at)| mask_number(self.ray, surface) >= part.material.opacity(&at);
        let is_unseen = self.sees == Sees::Visible && part.material.is_invisible();
        !(is_unseen || (part.material.is_masked() && passes_mask(spot())))
    }
}

impl<const NEAREST: bool> Visitor for Query<'_, '_, NEAREST> {
    #[inline(never)]
    fn stops_at(&mut self, id: u32, weights: Vec2) -> bool {
        let (part, triangle) = self.geometry.owner(id);
        let Form::Mesh(mesh) = &part.form else { return true };
        self.is_stopped_by(part, || (id.into(), part.texture_on(mesh, triangle, weights)))
    }

    #[inline(never)]
    fn intersect(&mut self, other: u32, limit: f32) -> Option<f32> {
        let found = match &self.geometry.others[other as usize] {
            Other::Quadric { part } => {
                let part = &self.geometry.parts[*part];
                let Form::Quadric(quadric) = &part.form else { return None };
                let stops_at = |local: DVec3| {
                    let surface = || hash(other.into(), local.element_sum().to_bits());
                    self.is_stopped_by(part, || (surface(), part.on_quadric(quadric, local).1.texture))
                };
                let (distance, local) = quadric.intersect(self.ray, limit, stops_at)?;
                Found { instance: None, distance, spot: Spot::Quadric(part, local) }
            }
            Other::Instance(instance) if NEAREST => Found {
                instance: Some(instance),
                ..instance.geometry.find(&instance.local_ray(self.ray), limit, self.sees)?
            },
            Other::Instance(instance) => {
                return instance.geometry.is_blocked(&instance.local_ray(self.ray), limit).then_some(0.0);
            }
        };
        Some(self.found.insert(found).distance)
    }
}
