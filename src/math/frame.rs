use super::Vector;

/// An orthonormal basis. On a surface, `z` is the shading normal.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Frame {
    pub x: Vector,
    pub y: Vector,
    pub z: Vector,
}

impl Frame {
    /// Any frame around the unit vector `z`.
    #[inline]
    pub fn around(z: Vector) -> Self {
        let (x, y) = z.any_orthonormal_pair();
        Self { x, y, z }
    }

    /// The frame around the unit vector `z` whose `x` is nearest to `tangent`.
    #[inline]
    pub fn with_tangent(z: Vector, tangent: Vector) -> Self {
        match z.cross(tangent).try_normalize() {
            Some(y) if y.dot(z).abs() < 1e-3 => Self { x: y.cross(z), y, z },
            _ => Self::around(z),
        }
    }

    #[inline]
    pub fn to_local(&self, v: Vector) -> Vector {
        Vector::new(v.dot(self.x), v.dot(self.y), v.dot(self.z))
    }

    #[inline]
    pub fn to_world(&self, v: Vector) -> Vector {
        self.x * v.x + self.y * v.y + self.z * v.z
    }
}
