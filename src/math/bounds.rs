use glam::Affine3A;

use super::Vector;

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub min: Vector,
    pub max: Vector,
}

impl Bounds {
    pub const EMPTY: Self = Self { min: Vector::INFINITY, max: Vector::NEG_INFINITY };

    #[inline]
    pub fn around(points: impl IntoIterator<Item = Vector>) -> Self {
        points.into_iter().fold(Self::EMPTY, Self::including)
    }

    #[inline]
    pub fn including(self, point: Vector) -> Self {
        Self { min: self.min.min(point), max: self.max.max(point) }
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn is_empty(&self) -> bool {
        self.min.cmpgt(self.max).any()
    }

    #[inline]
    pub fn center(&self) -> Vector {
        0.5 * (self.min + self.max)
    }

    /// The edge lengths, which are zero for an empty box.
    #[inline]
    pub fn size(&self) -> Vector {
        (self.max - self.min).max(Vector::ZERO)
    }

    #[inline]
    pub fn half_area(&self) -> f32 {
        let size = self.size();
        size.dot(glam::Vec3Swizzles::yzx(size))
    }

    /// The box around this one once it has been moved.
    pub fn transformed(&self, transform: &Affine3A) -> Self {
        if self.is_empty() {
            return *self;
        }
        let center = transform.transform_point3a(self.center());
        let reach = transform.matrix3.abs() * (0.5 * self.size());
        Self { min: center - reach, max: center + reach }
    }
}
