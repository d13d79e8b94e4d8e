//! Works out the surface at a hit.

use glam::DVec3;

use super::{Geometry, Instance};
use crate::accel::{Hits, TriangleHit};
use crate::bsdf::ShadingPoint;
use crate::math::{Vector, places};
use crate::scene::Part;
use crate::shape::{Quadric, SurfacePoint};
use crate::texture::TexturePoint;

/// Where a ray meets a part.
pub struct Surface<'a> {
    pub distance: f32,
    pub point: SurfacePoint,
    pub shading: ShadingPoint,
    pub part: &'a Part,
    /// Within the part; 0 for a quadric.
    pub triangle: u32,
}

/// A hit whose details have not been worked out, as a nearer one may yet replace it.
pub struct Found<'a> {
    pub instance: Option<&'a Instance>,
    pub distance: f32,
    pub spot: Spot<'a>,
}

pub enum Spot<'a> {
    Triangle(&'a Geometry, TriangleHit),
    Quadric(&'a Part, &'a Quadric, DVec3),
}

impl<'a> Found<'a> {
    #[inline(always)]
    pub fn surface(&self) -> Surface<'a> {
        let mut surface = match &self.spot {
            Spot::Triangle(geometry, hit) => {
                let mut surface = geometry.flat_surface(hit);
                if surface.part.is_smooth {
                    geometry.add_smoothing(&mut surface, hit);
                }
                if surface.part.is_textured {
                    geometry.add_texture(&mut surface, hit);
                }
                surface
            }
            &Spot::Quadric(part, quadric, local) => {
                let (point, shading) = part.on_quadric(quadric, local);
                Surface { distance: self.distance, point, shading, part, triangle: 0 }
            }
        };
        if let Some(instance) = self.instance {
            (surface.point, surface.shading) = instance.place(surface.point, surface.shading);
        }
        surface
    }
}

impl Geometry {
    /// [`Found::surface`] in stages, so that the meshes' data is fetched for many hits at once.
    #[inline(always)]
    pub(super) fn work_out<'a>(&'a self, hits: &Hits<Found<'a>>, surfaces: &mut [Option<Surface<'a>>]) {
        let on_triangles = hits.found & !hits.on_others;
        let (mut smooth, mut textured) = (0, 0);
        for ray in places(on_triangles) {
            let surface = surfaces[ray].insert(self.flat_surface(&hits.triangles[ray]));
            surface.part.mesh().prefetch_triangle(surface.triangle);
            smooth |= u64::from(surface.part.is_smooth) << ray;
            textured |= u64::from(surface.part.is_textured) << ray;
        }
        let mut for_each = |rays: u64, step: fn(&Self, &mut Surface, &TriangleHit)| {
            for ray in places(rays) {
                if let Some(surface) = &mut surfaces[ray] {
                    step(self, surface, &hits.triangles[ray]);
                }
            }
        };
        for_each(smooth, |_, surface, _| surface.part.mesh().prefetch_normals(surface.triangle));
        for_each(smooth, Self::add_smoothing);
        for_each(textured, Self::add_texture);
        for ray in places(hits.on_others) {
            if let Some(found) = &hits.others[ray] {
                surfaces[ray] = Some(found.surface());
            }
        }
    }

    /// The surface at a hit as if its mesh had nothing but positions.
    #[inline(always)]
    fn flat_surface(&self, hit: &TriangleHit) -> Surface<'_> {
        let (id, corners) = self.bvh.triangle(hit);
        let (part, triangle) = self.owner(id);
        let point = part.mesh().point(corners, hit.weights);
        let texture = TexturePoint::at(hit.weights);
        let shading = ShadingPoint { normal: point.normal, dp_du: Vector::ZERO, dp_dv: Vector::ZERO, texture };
        Surface { distance: hit.distance, point, shading, part, triangle }
    }

    #[inline(always)]
    fn add_smoothing(&self, Surface { point, shading, part, triangle, .. }: &mut Surface, hit: &TriangleHit) {
        (point.normal, shading.normal) = part.mesh().smooth_normals(*triangle, point.normal, hit.weights);
    }

    #[inline(always)]
    fn add_texture(&self, Surface { shading, part, triangle, .. }: &mut Surface, hit: &TriangleHit) {
        shading.texture = part.texture_on(part.mesh(), *triangle, hit.weights);
        if part.material.needs_tangents() {
            [shading.dp_du, shading.dp_dv] = part.mesh().tangents(*triangle, self.bvh.triangle(hit).1);
        }
    }
}

impl Instance {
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
