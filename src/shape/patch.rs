use glam::Vec2;

use super::{SurfacePoint, flat_margin, spherical};
use crate::math::{Bounds, Vector};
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

/// How a patch is sampled from some point.
enum View {
    Area,
    Rectangle(spherical::Rectangle),
    Triangle(spherical::Triangle),
}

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

    /// Whether `point` is on the side that the normal points to.
    #[inline]
    pub fn faces(&self, point: Vector) -> bool {
        self.normal.dot(point - self.corner) > 0.0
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

    #[inline(always)]
    fn view(&self, from: Vector) -> View {
        let ([u, v], offset) = (self.edges, self.corner - from);
        if self.is_rectangle {
            let size = Vec2::new(u.length(), v.length());
            let low = Vec2::new(offset.dot(u), offset.dot(v)) / size;
            let rectangle = spherical::Rectangle::new(low, low + size, offset.dot(self.normal).abs());
            if SOLID_ANGLES.contains(&rectangle.solid_angle()) { View::Rectangle(rectangle) } else { View::Area }
        } else {
            let triangle = spherical::Triangle::new([offset, offset + u, offset + v]);
            if SOLID_ANGLES.contains(&triangle.solid_angle()) { View::Triangle(triangle) } else { View::Area }
        }
    }

    /// Draws a point, and gives its density per solid angle.
    #[inline(always)]
    pub fn sample(&self, from: Vector, u: Vec2) -> (SurfacePoint, f32) {
        let near = if self.is_far_from(from) { None } else { self.sample_solid_angle(from, u) };
        if let Some((weights, pdf)) = near {
            return (self.at(weights), pdf);
        }
        let (point, pdf) = self.sample_area(u);
        (point, point.solid_angle_pdf(pdf, from))
    }

    /// Draws a point, and gives its density per area.
    #[inline(always)]
    pub fn sample_area(&self, u: Vec2) -> (SurfacePoint, f32) {
        (self.at(if self.is_rectangle { u } else { warp::triangle(u) }), 1.0 / self.area)
    }

    #[inline(never)]
    fn sample_solid_angle(&self, from: Vector, u: Vec2) -> Option<(Vec2, f32)> {
        match self.view(from) {
            View::Area => None,
            View::Rectangle(rectangle) => Some((rectangle.sample(u), 1.0 / rectangle.solid_angle())),
            View::Triangle(triangle) => {
                let direction = triangle.sample(u);
                let distance = self.normal.dot(self.corner - from) / self.normal.dot(direction);
                let weights = self.weights_of(from + distance * direction).max(Vec2::ZERO);
                Some((weights / weights.element_sum().max(1.0), 1.0 / triangle.solid_angle()))
            }
        }
    }

    /// The density with which [`Self::sample`] draws `point`.
    pub fn pdf(&self, from: Vector, point: &SurfacePoint) -> f32 {
        match if self.is_far_from(from) { View::Area } else { self.view(from) } {
            View::Area => point.solid_angle_pdf(1.0 / self.area, from),
            View::Rectangle(rectangle) => 1.0 / rectangle.solid_angle(),
            View::Triangle(triangle) => 1.0 / triangle.solid_angle(),
        }
    }
}
