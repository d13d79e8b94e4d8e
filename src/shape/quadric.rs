use std::f32::consts::{PI, TAU};

use glam::{Affine3A, DAffine3, DVec3, Vec2};

use super::{Chart, Sight, SurfacePoint};
use crate::math::{Bounds, Ray, Vector, Wave, angle_in_turns, sin_cos_turns};
use crate::sampling::polar::Polar;
use crate::sampling::warp;

/// The curved unit shapes of [`crate::description::Shape`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuadricKind {
    Sphere,
    Disk,
    Cylinder,
}

/// A unit shape under any affine transform. It is intersected in double precision, so that neither a distant camera
/// nor a huge radius leaves rings.
#[derive(Clone, Debug)]
pub struct Quadric {
    kind: QuadricKind,
    to_world: DAffine3,
    to_local: DAffine3,
    /// 1, or -1 with front and back swapped.
    side: f64,
    /// Of a sphere that is still round, and whose near side is all that need be sampled.
    radius: Option<f32>,
}

impl Quadric {
    pub fn new(kind: QuadricKind, to_world: &Affine3A, flip_normals: bool) -> Self {
        let to_world = to_world.as_daffine3();
        let metric = to_world.matrix3.transpose() * to_world.matrix3;
        let is_round = (metric / metric.x_axis.x).abs_diff_eq(glam::DMat3::IDENTITY, 1e-5);
        let radius = (kind == QuadricKind::Sphere && is_round).then_some(metric.x_axis.x.sqrt() as f32);
        Self { kind, to_world, to_local: to_world.inverse(), side: if flip_normals { -1.0 } else { 1.0 }, radius }
    }

    /// The shape as a lamp whose far side may shine through the near one, and so must be drawn too.
    pub fn see_through(&self, two_sided: bool) -> Self {
        Self { radius: self.radius.filter(|_| !two_sided && self.side > 0.0), ..*self }
    }

    pub fn bounds(&self) -> Bounds {
        let (bottom, top) = match self.kind {
            QuadricKind::Sphere => (-1.0, 1.0),
            QuadricKind::Disk => (0.0, 0.0),
            QuadricKind::Cylinder => (0.0, 1.0),
        };
        let unit = Bounds { min: Vector::new(-1.0, -1.0, bottom), max: Vector::new(1.0, 1.0, top) };
        unit.transformed(&self.to_world.as_affine3a())
    }

    /// The normal of a disk, and zero for the shapes that face all ways.
    pub fn mean_normal(&self) -> Vector {
        if self.kind == QuadricKind::Disk { self.point(DVec3::ZERO).normal } else { Vector::ZERO }
    }

    /// Exact unless the shape is stretched.
    pub fn area(&self) -> f32 {
        [DVec3::X, DVec3::Y].map(|local| 0.5 / self.area_pdf(local)).iter().sum()
    }

    /// The distance and local position of the first hit below `limit` that `accept` takes.
    #[inline]
    pub fn intersect(&self, ray: &Ray, limit: f32, mut accept: impl FnMut(DVec3) -> bool) -> Option<(f32, DVec3)> {
        let origin = self.to_local.transform_point3(ray.origin.as_dvec3());
        let direction = self.to_local.transform_vector3(ray.direction.as_dvec3());
        let roots = match self.kind {
            QuadricKind::Sphere => unit_sphere_roots(origin, direction)?,
            QuadricKind::Disk => [-origin.z / direction.z, -1.0],
            QuadricKind::Cylinder => unit_sphere_roots(origin.with_z(0.0), direction.with_z(0.0))?,
        };
        roots.into_iter().filter(|&t| t > 0.0 && (t as f32) < limit).find_map(|t| {
            let local = origin + t * direction;
            let is_within = match self.kind {
                QuadricKind::Sphere => true,
                QuadricKind::Disk => local.truncate().length_squared() <= 1.0,
                QuadricKind::Cylinder => (0.0..=1.0).contains(&local.z),
            };
            (is_within && accept(local)).then_some((t as f32, local))
        })
    }

    /// The normal in the world, as long as the factor by which the transform stretches area, over its determinant.
    #[inline]
    fn stretched_normal(&self, local: DVec3) -> DVec3 {
        self.to_local.matrix3.transpose()
            * match self.kind {
                QuadricKind::Sphere => local,
                QuadricKind::Disk => DVec3::Z,
                QuadricKind::Cylinder => local.with_z(0.0),
            }
    }

    #[inline]
    pub fn point(&self, local: DVec3) -> SurfacePoint {
        let (position, gradient) = (self.to_world.transform_point3(local).as_vec3a(), self.stretched_normal(local));
        let thickness = gradient.length_recip();
        let margin = 2.0 * f32::EPSILON * position.abs().max_element() + 1e-9 * thickness as f32;
        SurfacePoint { position, normal: (gradient * (self.side * thickness)).as_vec3a(), margin }
    }

    pub fn local_position(&self, position: Vector) -> DVec3 {
        self.to_local.transform_point3(position.as_dvec3())
    }

    pub fn chart(&self, local: DVec3) -> Chart {
        let p = local.as_vec3a();
        let (angle, radius) = (angle_in_turns(p.y, p.x), p.truncate().length());
        let (around, outwards) = (TAU * Vector::new(-p.y, p.x, 0.0), p.with_z(0.0).normalize_or(Vector::X));
        let (uv, dp_du, dp_dv) = match self.kind {
            QuadricKind::Sphere => {
                let down = PI * (outwards * p.z).with_z(-radius);
                (Vec2::new(angle, 2.0 * angle_in_turns(radius, p.z)), around, down)
            }
            QuadricKind::Disk => (Vec2::new(radius, angle), outwards, around),
            QuadricKind::Cylinder => (Vec2::new(angle, p.z), around, Vector::Z),
        };
        let to_world = |v: Vector| self.to_world.transform_vector3(v.as_dvec3()).as_vec3a();
        Chart { uv, dp_du: to_world(dp_du), dp_dv: to_world(dp_dv) }
    }

    /// The density in the world of a point that is uniform on the unit shape.
    fn area_pdf(&self, local: DVec3) -> f32 {
        let unit_area = match self.kind {
            QuadricKind::Sphere => 4.0 * PI,
            QuadricKind::Disk => PI,
            QuadricKind::Cylinder => TAU,
        };
        (self.to_local.matrix3.determinant().abs() / self.stretched_normal(local).length()) as f32 / unit_area
    }

    /// For a round sphere seen from outside: the offset to its centre, and `sin² θ` and `1 - cos θ` at its outline.
    #[inline(always)]
    fn cone(&self, from: Vector) -> Option<(Vector, f32, f32)> {
        let (radius, offset) = (self.radius?, (self.to_world.translation - from.as_dvec3()).as_vec3a());
        let sin_squared = radius * radius / offset.length_squared();
        (sin_squared < 0.999).then(|| (offset, sin_squared, sin_squared / (1.0 + (1.0 - sin_squared).sqrt())))
    }

    #[cfg(test)]
    pub fn sample(&self, from: Vector, u: Vec2) -> (SurfacePoint, f32) {
        let mut drawn = (SurfacePoint::in_the_open(from), 0.0);
        Self::sample_all(&[Sight { shape: self, from, u }], |_, point, _, pdf| drawn = (point, pdf));
        drawn
    }

    /// As [`super::Patch::sample_all`]: uniformly in the cone that a sphere subtends (Shirley, Wang and Zimmerman
    /// 1996), or else by area.
    #[inline(always)]
    pub fn sample_all(sights: &[Sight<Self>], mut report: impl FnMut(usize, SurfacePoint, Vector, f32)) {
        let (mut polars, mut cones, mut normals) = (Wave::new(), Wave::new(), Wave::new());
        for (place, &Sight { shape, from, u }) in sights.iter().enumerate() {
            let Some((offset, sin_squared, height)) = shape.cone(from) else {
                let (point, pdf) = shape.sample_area(u);
                report(place, point, (point.position - from).normalize(), point.solid_angle_pdf(pdf, from));
                continue;
            };
            // The normal where the drawn direction first meets the sphere, by the law of sines.
            let drop = u.x * height;
            let incidence = (drop * (2.0 - drop) / sin_squared).min(1.0);
            let tilt = incidence * sin_squared.sqrt() + (1.0 - drop) * (1.0 - incidence).sqrt();
            polars.push(Polar::at(-offset, Vec2::new(u.y, 1.0 - tilt)));
            cones.push((place, height));
        }
        Polar::draw_all(
            &polars,
            #[inline(always)]
            |_, outwards| normals.push(outwards),
        );
        for (&(place, height), &outwards) in cones.iter().zip(&normals) {
            let Sight { shape, from, .. } = sights[place];
            let radius = shape.radius.unwrap_or_default();
            let position = (shape.to_world.translation + (radius * outwards).as_dvec3()).as_vec3a();
            let margin = 2.0 * f32::EPSILON * position.abs().max_element() + 2e-5 * radius;
            let point = SurfacePoint { position, normal: outwards * shape.side as f32, margin };
            report(place, point, (position - from).normalize(), 1.0 / (TAU * height));
        }
    }

    /// Draws a point, and gives its density per area.
    pub fn sample_area(&self, u: Vec2) -> (SurfacePoint, f32) {
        let local = match self.kind {
            QuadricKind::Sphere => warp::spherical_cap(u, 2.0).as_dvec3().normalize(),
            QuadricKind::Disk => warp::disk(u).as_dvec2().extend(0.0),
            QuadricKind::Cylinder => Vec2::from(sin_cos_turns(u.x)).as_dvec2().normalize().extend(u.y.into()),
        };
        (self.point(local), self.area_pdf(local))
    }

    /// The density with which [`Self::sample_all`] draws `point`.
    #[inline]
    pub fn pdf(&self, from: Vector, point: &SurfacePoint) -> f32 {
        match self.cone(from) {
            // The far side is never drawn.
            Some(_) if point.normal.dot(from - point.position) * (self.side as f32) < 0.0 => 0.0,
            Some((_, _, height)) => 1.0 / (TAU * height),
            None => point.solid_angle_pdf(self.area_pdf(self.local_position(point.position)), from),
        }
    }
}

/// Where a line meets the unit sphere, nearest first. Starts from its closest approach, which avoids cancellation.
#[inline]
fn unit_sphere_roots(origin: DVec3, direction: DVec3) -> Option<[f64; 2]> {
    let scale = 1.0 / direction.length_squared();
    let middle = -origin.dot(direction) * scale;
    let half_squared = (1.0 - (origin + middle * direction).length_squared()) * scale;
    (half_squared >= 0.0).then(|| [middle - half_squared.sqrt(), middle + half_squared.sqrt()])
}
