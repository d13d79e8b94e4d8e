use std::sync::Arc;

use glam::{Affine3A, Mat3A, Vec2, Vec3, Vec4};

use super::{Place, Texture};
use crate::math::{Bounds, Rgb, Vector};

/// A shape, placed and dressed.
///
/// A surface's front is where its normal points. Normals transform as normals do, so a mirroring transform keeps the
/// outside of a closed shape outside.
#[derive(Clone, Debug)]
pub struct Object {
    /// For people; may be empty.
    pub name: String,
    pub shape: Shape,
    pub to_world: Affine3A,
    /// Swaps front and back.
    pub flip_normals: bool,
    /// An index into [`super::Description::materials`].
    pub material: usize,
    pub emission: Option<Emission>,
    /// The media on the two sides, where the surface separates any.
    pub media: Option<MediumBoundary>,
    pub place: Option<Place>,
}

impl Object {
    /// An unnamed object at the origin that emits nothing.
    pub fn new(shape: Shape, material: usize) -> Self {
        Self {
            name: String::new(),
            shape,
            to_world: Affine3A::IDENTITY,
            flip_normals: false,
            material,
            emission: None,
            media: None,
            place: None,
        }
    }
}

/// Shapes before their transform, which may stretch them. Angles run from `+x` towards `+y`.
#[derive(Clone, Debug)]
pub enum Shape {
    Mesh(Arc<Mesh>),
    /// Radius 1. `u` is the angle around `z` and `v` runs from `+z` to `-z`.
    Sphere,
    /// From -1 to 1 in `x` and `y`, facing `+z`. `u` follows `x` and `v` follows `y`.
    Rectangle,
    /// Radius 1 in the `xy` plane, facing `+z`. `u` is the radius and `v` the angle.
    Disk,
    /// From -1 to 1 on each axis. Each face spans the whole texture.
    Cube,
    /// An open tube of radius 1 from `z = 0` to `z = 1`. `u` is the angle and `v` is `z`.
    Cylinder,
}

impl Shape {
    pub fn bounds(&self) -> Bounds {
        let between = |near, far| Bounds { min: Vector::new(-1.0, -1.0, near), max: Vector::new(1.0, 1.0, far) };
        match self {
            Self::Mesh(mesh) => Bounds::around(mesh.positions.iter().map(|&position| position.into())),
            Self::Sphere | Self::Cube => between(-1.0, 1.0),
            Self::Rectangle | Self::Disk => between(0.0, 0.0),
            Self::Cylinder => between(0.0, 1.0),
        }
    }
}

/// Triangles, whose front is the side of their `normals` or, without those, the side from which their corners run
/// anticlockwise. Each optional list is empty or as long as `positions`.
#[derive(Clone, Debug, Default)]
pub struct Mesh {
    pub positions: Vec<Vec3>,
    pub triangles: Vec<[u32; 3]>,
    /// Shading normals; without them the mesh is faceted.
    pub normals: Vec<Vec3>,
    /// Without them a triangle's corners are at (0, 0), (1, 0) and (0, 1).
    pub uvs: Vec<Vec2>,
    /// Linear colour and alpha, for [`Texture::VertexColor`].
    pub colors: Vec<Vec4>,
}

impl Mesh {
    /// Gives each vertex whose normal is missing or zero the mean normal of its triangles, weighted by their angles
    /// there (Thürmer and Wüthrich 1998). The mean is that of the mesh after `stretch`.
    pub fn fill_normals(&mut self, stretch: Mat3A) {
        self.normals.resize(self.positions.len(), Vec3::ZERO);
        if !self.normals.contains(&Vec3::ZERO) {
            return;
        }
        let mut sums = vec![Vector::ZERO; self.positions.len()];
        for triangle in &self.triangles {
            let [a, b, c] = triangle.map(|corner| stretch * Vector::from(self.positions[corner as usize]));
            let edges = [b - a, c - b, a - c].map(Vector::normalize_or_zero);
            let normal = edges[2].cross(edges[0]).normalize_or_zero();
            let [at_a, at_b] = [edges[0].angle_between(-edges[2]), edges[1].angle_between(-edges[0])];
            if normal != Vector::ZERO && at_b.is_finite() {
                for (&corner, angle) in triangle.iter().zip([at_a, at_b, std::f32::consts::PI - at_a - at_b]) {
                    sums[corner as usize] += angle * normal;
                }
            }
        }
        let unstretch = stretch.transpose() * stretch.determinant().signum();
        for (normal, sum) in self.normals.iter_mut().zip(sums).filter(|(normal, _)| **normal == Vec3::ZERO) {
            *normal = (unstretch * sum).normalize_or(Vector::Z).into();
        }
    }
}

/// Radiance that leaves a surface equally in all directions.
#[derive(Clone, Debug)]
pub struct Emission {
    pub radiance: Texture,
    /// Whether the back emits too.
    pub two_sided: bool,
}

/// One appearance of a group of objects.
#[derive(Clone, Debug)]
pub struct Instance {
    /// An index into [`super::Description::groups`].
    pub group: usize,
    pub to_world: Affine3A,
    pub place: Option<Place>,
}

/// Indices into [`super::Description::media`]; `None` is a vacuum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MediumBoundary {
    /// Behind the surface.
    pub inside: Option<usize>,
    /// In front of it.
    pub outside: Option<usize>,
}

/// A homogeneous medium. Coefficients are per unit of length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Medium {
    pub absorption: Rgb,
    pub scattering: Rgb,
    /// The Henyey-Greenstein mean cosine, between -1 and 1; positive scatters forwards.
    pub anisotropy: f32,
}
