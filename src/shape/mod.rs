//! Points on surfaces, and how to draw them as seen from elsewhere.

mod patch;
mod quadric;
mod spherical;
#[cfg(test)]
mod tests;

use glam::Vec2;
pub use patch::Patch;
pub use quadric::{Quadric, QuadricKind};

use crate::math::{Ray, Vector};

/// A point of a surface, known well enough to leave it without meeting it again.
#[derive(Clone, Copy, Debug)]
pub struct SurfacePoint {
    pub position: Vector,
    /// The true surface's unit normal, on its front. Zero for a point in the open.
    pub normal: Vector,
    /// A bound, along the normal, on the rounding in the position and in a ray's test against this surface.
    pub margin: f32,
}

impl SurfacePoint {
    /// A point that is on no surface.
    pub fn in_the_open(position: Vector) -> Self {
        Self { position, normal: Vector::ZERO, margin: 0.0 }
    }

    /// The position, moved clear of the surface on the side that `direction` points to.
    #[inline]
    pub fn clear_towards(&self, direction: Vector) -> Vector {
        self.position + self.normal * self.margin.copysign(self.normal.dot(direction))
    }

    #[inline]
    pub fn ray(&self, direction: Vector) -> Ray {
        Ray { origin: self.clear_towards(direction), direction }
    }

    /// Turns a density per area here into one per solid angle at `from`.
    #[inline]
    pub fn solid_angle_pdf(&self, area_pdf: f32, from: Vector) -> f32 {
        let offset = self.position - from;
        let squared = offset.length_squared();
        let pdf = area_pdf * squared * (squared.sqrt() / self.normal.dot(offset).abs());
        if pdf.is_finite() { pdf } else { 0.0 }
    }
}

/// A point that is to be drawn on a shape, and where it is seen from.
pub struct Sight<'a, Shape> {
    pub shape: &'a Shape,
    pub from: Vector,
    pub u: Vec2,
}

/// The [`SurfacePoint::margin`] on a flat piece that lies within `bounds`. Rounding grows with the coordinates, but
/// only those along the normal count, and with the piece's size.
#[inline]
pub fn flat_margin(normal: Vector, bounds: &crate::math::Bounds) -> f32 {
    let reach = bounds.min.abs().max(bounds.max.abs());
    f32::EPSILON * (4.0 * normal.abs().dot(reach) + 12.0 * (bounds.max - bounds.min).max_element())
}

/// Texture coordinates, and how the position changes with them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Chart {
    pub uv: Vec2,
    pub dp_du: Vector,
    pub dp_dv: Vector,
}
