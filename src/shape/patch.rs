use std::hint::select_unpredictable;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use glam::{Vec2, Vec3};

use super::{SurfacePoint, flat_margin, spherical};
use crate::math::lanes::{LANES, Lanes, columns, dot, rows, vectors};
use crate::math::{Bounds, Vector, Wave};
use crate::sampling::warp;

/// A triangle or rectangle to draw points on: by solid angle from nearby, and by area, which is cheaper, from afar.
#[derive(Clone, Debug)]
pub struct Patch {
    corner: Vector,
    edges: [Vector; 2],
    normal: Vector,
    area: f32,
    /// The middle, and the squared distance from it beyond which points are drawn by area.
    center: Vector,
    far_squared: f32,
    margin: f32,
    is_rectangle: bool,
}

/// Sampling by area is nearly as even from further away than this many times the longer edge.
const FAR: f32 = 2.0;

/// Outside these solid angles, single precision is too coarse for spherical sampling.
const SOLID_ANGLES: std::ops::Range<f32> = 2e-3..6.25;

type Sight<'a> = super::Sight<'a, Patch>;

impl Patch {
    /// A triangle whose front is on the side of `front`, unless it has no area.
    pub fn triangle([a, b, c]: [Vector; 3], front: Vector) -> Option<Self> {
        let cross = (b - a).as_dvec3().cross((c - a).as_dvec3());
        let normal = cross.try_normalize()?.as_vec3a();
        let (normal, area) = (normal * normal.dot(front).signum(), 0.5 * cross.length() as f32);
        let margin = flat_margin(normal, &Bounds::around([a, b, c]));
        area.is_normal().then(|| Self::new(a, [b - a, c - a], normal, area, margin, false))
    }

    fn new(
        corner: Vector,
        edges @ [u, v]: [Vector; 2],
        normal: Vector,
        area: f32,
        margin: f32,
        is_rectangle: bool,
    ) -> Self {
        let (center, far_squared) = (corner + 0.5 * (u + v), FAR * FAR * u.length_squared().max(v.length_squared()));
        Self { corner, edges, normal, area, center, far_squared, margin, is_rectangle }
    }

    /// The rectangle that this triangle makes with another, if they are its halves.
    pub fn joined(&self, other: &Self) -> Option<Self> {
        let (ours, theirs) = (self.corners(), other.corners());
        let tolerance = 1e-5 * self.area.sqrt();
        let is_theirs = |point: Vector| theirs.iter().any(|corner| corner.distance(point) <= tolerance);
        (0..3).find_map(|i| {
            let [corner, b, c] = [0, 1, 2].map(|step| ours[(i + step) % 3]);
            let edges = [b - corner, c - corner];
            let fits = edges[0].normalize().dot(edges[1].normalize()).abs() < 1e-4
                && self.normal.dot(other.normal) > 0.0
                && [b, c, b + edges[1]].into_iter().all(is_theirs);
            let margin = self.margin.max(other.margin) + tolerance;
            fits.then_some(Self::new(corner, edges, self.normal, 2.0 * self.area, margin, true))
        })
    }

    fn corners(&self) -> [Vector; 3] {
        [self.corner, self.corner + self.edges[0], self.corner + self.edges[1]]
    }

    pub fn area(&self) -> f32 {
        self.area
    }

    pub fn normal(&self) -> Vector {
        self.normal
    }

    pub fn bounds(&self) -> Bounds {
        let bounds = Bounds::around(self.corners());
        if self.is_rectangle { bounds.including(self.at(Vec2::ONE).position) } else { bounds }
    }

    /// How far along each edge a point of the plane lies.
    pub fn weights_of(&self, position: Vector) -> Vec2 {
        let ([u, v], offset) = (self.edges, position - self.corner);
        Vec2::new(offset.cross(v).dot(self.normal), u.cross(offset).dot(self.normal)) / u.cross(v).dot(self.normal)
    }

    #[inline]
    fn at(&self, weights: Vec2) -> SurfacePoint {
        let position = self.corner + (weights.x * self.edges[0] + weights.y * self.edges[1]);
        SurfacePoint { position, normal: self.normal, margin: self.margin }
    }

    #[inline]
    fn is_far_from(&self, point: Vector) -> bool {
        self.center.distance_squared(point) > self.far_squared
    }

    #[cfg(test)]
    pub fn sample(&self, from: Vector, u: Vec2) -> (SurfacePoint, f32) {
        let mut drawn = (self.at(u), 0.0);
        Self::sample_all(&[Sight { shape: self, from, u }], |_, point, _, pdf| drawn = (point, pdf));
        drawn
    }

    /// Draws a point for each of a wave of sights. Reports its place, the point, the direction to that, and the
    /// density per solid angle.
    #[inline(always)]
    pub fn sample_all(sights: &[Sight], mut report: impl FnMut(usize, SurfacePoint, Vector, f32)) {
        // The weights of the edges, and the solid angle in which they are uniform.
        let (mut spots, mut rectangles) = (Wave::<Vec3>::new(), Wave::new());
        for (place, sight @ &Sight { shape: patch, from, u }) in sights.iter().enumerate() {
            match (patch.is_far_from(from), patch.is_rectangle) {
                (false, true) => rectangles.push(place as u8),
                (false, false) => {
                    spots.push(patch.in_triangle(sight));
                    continue;
                }
                _ => {}
            }
            spots.push(patch.uniform(u).extend(0.0));
        }
        if !rectangles.is_empty() {
            dispatch!(Level::new(), simd => in_rectangles(simd, sights, &rectangles, &mut spots));
        }
        for (place, (&Sight { shape: patch, from, .. }, spot)) in sights.iter().zip(&spots).enumerate() {
            let point = patch.at(spot.truncate());
            let offset = point.position - from;
            let (squared, height) = (offset.length_squared(), patch.normal.dot(offset).abs());
            let distance = squared.sqrt();
            let by_area = squared * (distance / (patch.area * height));
            report(place, point, offset / distance, select_unpredictable(spot.z > 0.0, 1.0 / spot.z, by_area));
        }
    }

    /// Draws a point, and gives its density per area.
    #[inline(always)]
    pub fn sample_area(&self, u: Vec2) -> (SurfacePoint, f32) {
        (self.at(self.uniform(u)), 1.0 / self.area)
    }

    #[inline(always)]
    fn uniform(&self, u: Vec2) -> Vec2 {
        if self.is_rectangle { u } else { warp::triangle(u) }
    }

    fn triangle_from(&self, from: Vector) -> spherical::Triangle {
        let ([u, v], offset) = (self.edges, self.corner - from);
        spherical::Triangle::new([offset, offset + u, offset + v])
    }

    #[inline(never)]
    fn in_triangle(&self, &Sight { from, u, .. }: &Sight) -> Vec3 {
        let triangle = self.triangle_from(from);
        if !SOLID_ANGLES.contains(&triangle.solid_angle()) {
            return self.uniform(u).extend(0.0);
        }
        let direction = triangle.sample(u);
        let distance = self.normal.dot(self.corner - from) / self.normal.dot(direction);
        let weights = self.weights_of(from + distance * direction).max(Vec2::ZERO);
        (weights / weights.element_sum().max(1.0)).extend(triangle.solid_angle())
    }

    /// The density with which [`Self::sample_all`] draws `point`.
    pub fn pdf(&self, from: Vector, point: &SurfacePoint) -> f32 {
        let solid_angle = match (self.is_far_from(from), self.is_rectangle) {
            (true, _) => 0.0,
            (false, true) => {
                dispatch!(Level::new(), simd => solid_angle(simd, &Sight { shape: self, from, u: Vec2::ZERO }))
            }
            (false, false) => self.triangle_from(from).solid_angle(),
        };
        if SOLID_ANGLES.contains(&solid_angle) {
            1.0 / solid_angle
        } else {
            point.solid_angle_pdf(1.0 / self.area, from)
        }
    }
}

#[inline(always)]
fn rectangles<'a, S: Simd>(simd: S, sight: impl Fn(usize) -> &'a Sight<'a>) -> spherical::Rectangles<S> {
    let offset = vectors(simd, |lane| sight(lane).shape.corner - sight(lane).from);
    let (u, v) = (vectors(simd, |lane| sight(lane).shape.edges[0]), vectors(simd, |lane| sight(lane).shape.edges[1]));
    let z = dot(offset, vectors(simd, |lane| sight(lane).shape.normal)).abs();
    spherical::Rectangles::new(sides(offset, u), sides(offset, v), z)
}

/// How far along an edge's direction it starts and ends.
#[inline(always)]
fn sides<S: Simd>(offset: [Lanes<S>; 3], edge: [Lanes<S>; 3]) -> [Lanes<S>; 2] {
    let length = dot(edge, edge).sqrt();
    let low = dot(offset, edge) / length;
    [low, low + length]
}

#[simd]
fn solid_angle<S: Simd>(simd: S, sight: &Sight) -> f32 {
    rectangles(simd, |_| sight).solid_angles()[0]
}

/// Draws the spots at some places anew, by solid angle where that can be done.
#[simd]
fn in_rectangles<S: Simd>(simd: S, sights: &[Sight], places: &[u8], spots: &mut [Vec3]) {
    for places in places.chunks(LANES) {
        let sights: [_; LANES] = std::array::from_fn(|lane| &sights[usize::from(places[lane.min(places.len() - 1)])]);
        let rectangles = rectangles(simd, |lane| sights[lane]);
        let [u, v, ..] = columns(simd, |lane| [sights[lane].u.x, sights[lane].u.y, 0.0, 0.0]);
        let [u, v] = rectangles.sample([u, v]);
        for (&place, [u, v, solid_angle, _]) in places.iter().zip(rows([u, v, rectangles.solid_angles(), u])) {
            if SOLID_ANGLES.contains(&solid_angle) {
                spots[usize::from(place)] = Vec3::new(u, v, solid_angle);
            }
        }
    }
}
