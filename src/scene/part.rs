use std::sync::Arc;

use glam::{Affine3A, DVec3, Mat3A, Vec2, Vec3, Vec4};

use crate::accel::Triangle;
use crate::bsdf::{Material, ShadingPoint};
use crate::description::{Emission, MediumBoundary, Mesh, Object, Shape};
use crate::math::{Bounds, Ray, Vector, prefetch};
use crate::shape::{Quadric, QuadricKind, SurfacePoint, flat_margin};
use crate::texture::TexturePoint;

/// A hit stays about this many margins from its triangle's edges. Nearer to a sharp one, the step off the surface would
/// cross the neighbour, and let light into a closed mesh.
const EDGE_MARGINS: f32 = 8.0;

/// An object, ready to be hit.
pub struct Part {
    pub name: String,
    pub form: Form,
    pub material: Arc<Material>,
    pub emission: Option<Emission>,
    pub media: Option<MediumBoundary>,
    /// For each triangle, or for the one quadric, its lamp. Empty if the part is dark.
    pub(super) lamps: Vec<Option<u32>>,
    needs_uv: bool,
    /// Whether it is a mesh with normals, and whether a hit needs texture coordinates, colours or tangents.
    pub(super) is_smooth: bool,
    pub(super) is_textured: bool,
    /// Around a quadric.
    pub(super) ball: Ball,
}

#[derive(Clone, Copy)]
pub(super) struct Ball {
    center: DVec3,
    radius_squared: f64,
}

impl Ball {
    /// Around a unit shape, and as tight as can be around a round sphere.
    fn new(shape: &Shape, to_world: &Affine3A) -> Self {
        let (to_world, height) = (to_world.as_daffine3(), if matches!(shape, Shape::Cylinder) { 0.5 } else { 0.0 });
        // No eigenvalue is above the largest sum of a row's magnitudes.
        let stretch = ((to_world.matrix3.transpose() * to_world.matrix3).abs() * DVec3::ONE).max_element();
        Self {
            center: to_world.transform_point3(height * DVec3::Z),
            radius_squared: stretch * (1.0 + 1e-8 + height * height),
        }
    }

    /// Whether the point of the ray, up to `limit`, that is nearest to the centre lies inside.
    #[inline(always)]
    pub(super) fn is_met(&self, ray: &Ray, limit: f32) -> bool {
        let (offset, direction) = (self.center - ray.origin.as_dvec3(), ray.direction.as_dvec3());
        let nearest = (offset.dot(direction) / direction.length_squared()).max(0.0).min(limit.into());
        offset.distance_squared(nearest * direction) <= self.radius_squared
    }
}

pub enum Form {
    Mesh(PlacedMesh),
    Quadric(Quadric),
}

pub struct PlacedMesh {
    pub mesh: Arc<Mesh>,
    to_world: Affine3A,
    /// Takes the mesh's normals to the world and to the front.
    normal_to_world: Mat3A,
    /// 1 if the front is where the placed corners run anticlockwise, else -1.
    winding: f32,
}

impl Part {
    pub(super) fn new(object: &Object, placement: &Affine3A, materials: &[Arc<Material>]) -> Self {
        let to_world = placement * object.to_world;
        let quadric = |kind| Form::Quadric(Quadric::new(kind, &to_world, object.flip_normals));
        let mesh = |mesh| Form::Mesh(PlacedMesh::new(mesh, to_world, object.flip_normals));
        let material = materials[object.material].clone();
        let needs_uv = material.needs_uv() || object.emission.as_ref().is_some_and(|glow| glow.radiance.needs_uv());
        let has = |count: fn(&Mesh) -> usize| matches!(&object.shape, Shape::Mesh(mesh) if count(mesh) > 0);
        Self {
            name: object.name.clone(),
            form: match &object.shape {
                Shape::Mesh(shape) => mesh(shape.clone()),
                Shape::Rectangle => mesh(Arc::new(squares(&[[Vec3::X, Vec3::Y, Vec3::ZERO]]))),
                Shape::Cube => mesh(Arc::new(squares(&CUBE_FACES))),
                Shape::Sphere => quadric(QuadricKind::Sphere),
                Shape::Disk => quadric(QuadricKind::Disk),
                Shape::Cylinder => quadric(QuadricKind::Cylinder),
            },
            needs_uv,
            is_smooth: has(|mesh| mesh.normals.len()),
            is_textured: needs_uv || material.needs_tangents() || has(|mesh| mesh.colors.len()),
            ball: Ball::new(&object.shape, &to_world),
            material,
            emission: object.emission.clone(),
            media: object.media,
            lamps: Vec::new(),
        }
    }

    /// Whether any ray may pass through unchanged.
    #[inline]
    pub(super) fn is_see_through(&self) -> bool {
        self.material.is_masked() || self.material.is_invisible()
    }

    pub(super) fn triangle_count(&self) -> usize {
        if let Form::Mesh(placed) = &self.form { placed.mesh.triangles.len() } else { 0 }
    }

    /// What textures see at a triangle's `weights`.
    #[inline(always)]
    pub(super) fn texture_on(&self, placed: &PlacedMesh, triangle: u32, weights: Vec2) -> TexturePoint {
        let mesh = &placed.mesh;
        let mut point = TexturePoint::at(weights);
        if self.needs_uv && !mesh.uvs.is_empty() {
            point.uv = blend(placed.vertices(triangle).map(|i| mesh.uvs[i]), weights);
        }
        if !mesh.colors.is_empty() {
            point.color = blend::<Vec4>(placed.vertices(triangle).map(|i| mesh.colors[i]), weights);
        }
        point
    }

    #[inline(always)]
    pub(super) fn mesh(&self) -> &PlacedMesh {
        let Form::Mesh(placed) = &self.form else { unreachable!("only meshes have triangles") };
        placed
    }

    #[inline(always)]
    pub(super) fn on_quadric(&self, quadric: &Quadric, local: DVec3) -> (SurfacePoint, ShadingPoint) {
        let point = quadric.point(local);
        let chart =
            if self.needs_uv || self.material.needs_tangents() { quadric.chart(local) } else { Default::default() };
        let texture = TexturePoint::at(chart.uv);
        (point, ShadingPoint { normal: point.normal, dp_du: chart.dp_du, dp_dv: chart.dp_dv, texture })
    }

    #[inline(always)]
    pub(super) fn triangle(&self, triangle: u32) -> Triangle {
        let placed = self.mesh();
        // Numbers past the last triangle get one without area, which is left out.
        let is_real = (triangle as usize) < placed.mesh.triangles.len();
        Triangle {
            corners: if is_real { placed.corners(triangle) } else { [Vector::ZERO; 3] },
            masked: self.is_see_through(),
        }
    }
}

impl PlacedMesh {
    fn new(mesh: Arc<Mesh>, to_world: Affine3A, flip_normals: bool) -> Self {
        let (side, matrix) = (if flip_normals { -1.0 } else { 1.0 }, to_world.matrix3.as_dmat3());
        let normal_to_world = (matrix.inverse().transpose() * matrix.determinant().abs().cbrt()).as_mat3();
        let winding = side * matrix.determinant().signum() as f32;
        Self { mesh, to_world, normal_to_world: Mat3A::from(normal_to_world) * side, winding }
    }

    #[inline]
    fn vertices(&self, triangle: u32) -> [usize; 3] {
        self.mesh.triangles[triangle as usize].map(|index| index as usize)
    }

    #[inline(always)]
    pub(super) fn corners(&self, triangle: u32) -> [Vector; 3] {
        self.vertices(triangle).map(|i| self.to_world.transform_point3a(self.mesh.positions[i].into()))
    }

    #[inline(always)]
    pub(super) fn prefetch_triangle(&self, triangle: u32) {
        prefetch(&self.mesh.triangles[triangle as usize]);
    }

    #[inline(always)]
    pub(super) fn prefetch_normals(&self, triangle: u32) {
        self.vertices(triangle).iter().for_each(|&i| prefetch(&self.mesh.normals[i]));
    }

    /// The point at a triangle's `weights`. [`Self::smooth_normals`] may yet turn its normal round.
    #[inline(always)]
    pub(super) fn point(&self, corners @ [a, b, c]: [Vector; 3], weights: Vec2) -> SurfacePoint {
        let (normal, bounds) = (self.flat_normal(corners), Bounds { min: a.min(b).min(c), max: a.max(b).max(c) });
        let margin = flat_margin(normal, &bounds);
        let position = blend(corners, inset(weights, EDGE_MARGINS * margin, (bounds.max - bounds.min).max_element()));
        SurfacePoint { position, normal, margin }
    }

    /// The true normal, on the front.
    pub(super) fn front(&self, triangle: u32, corners: [Vector; 3]) -> Vector {
        let normal = self.flat_normal(corners);
        if self.mesh.normals.is_empty() { normal } else { self.smooth_normals(triangle, normal, Vec2::ZERO).0 }
    }

    #[inline(always)]
    fn flat_normal(&self, [a, b, c]: [Vector; 3]) -> Vector {
        let cross = (b - a).cross(c - a);
        let squared = cross.length_squared();
        if (1e-30..1e30).contains(&squared) {
            cross * (self.winding / squared) * squared.sqrt()
        } else {
            std::hint::cold_path();
            cross.as_dvec3().normalize_or(DVec3::Z).as_vec3a() * self.winding
        }
    }

    /// For a mesh with normals: the true `normal` and the shading normal, both on the front.
    #[inline(always)]
    pub(super) fn smooth_normals(&self, triangle: u32, normal: Vector, weights: Vec2) -> (Vector, Vector) {
        let normals = self.vertices(triangle).map(|i| Vector::from(self.mesh.normals[i]));
        // The whole triangle has one front, or its lamp and its hits could disagree.
        let front = self.normal_to_world * (normals[0] + normals[1] + normals[2]);
        let normal = if normal.dot(front) < 0.0 { -normal } else { normal };
        (normal, (self.normal_to_world * blend(normals, weights)).normalize_or(normal))
    }

    pub(super) fn tangents(&self, triangle: u32, [a, b, c]: [Vector; 3]) -> [Vector; 2] {
        if self.mesh.uvs.is_empty() {
            return [b - a, c - a];
        }
        let [origin, u, v] = self.vertices(triangle).map(|i| self.mesh.uvs[i]);
        let (u, v) = (u - origin, v - origin);
        let tangents = [v.y * (b - a) - u.y * (c - a), u.x * (c - a) - v.x * (b - a)].map(|t| t / u.perp_dot(v));
        if (tangents[0] + tangents[1]).is_finite() { tangents } else { [b - a, c - a] }
    }
}

/// Raises any of a triangle's three weights that is below `distance / size`.
#[inline]
fn inset(weights: Vec2, distance: f32, size: f32) -> Vec2 {
    let all = weights.extend(1.0 - weights.x - weights.y);
    if all.min_element() * size >= distance {
        return weights;
    }
    std::hint::cold_path();
    let raised = all.max(Vec3::splat((distance / size).min(1.0 / 3.0)));
    raised.truncate() / raised.element_sum()
}

/// Interpolates from the first corner, so that a coordinate that all three share stays exact.
#[inline]
fn blend<T>([a, b, c]: [T; 3], weights: Vec2) -> T
where
    T: Copy + std::ops::Add<Output = T> + std::ops::Sub<Output = T> + std::ops::Mul<f32, Output = T>,
{
    a + ((b - a) * weights.x + (c - a) * weights.y)
}

/// The directions of `u` and `v`, and the centre.
const CUBE_FACES: [[Vec3; 3]; 6] = [
    [Vec3::NEG_Z, Vec3::NEG_Y, Vec3::X],
    [Vec3::Z, Vec3::NEG_Y, Vec3::NEG_X],
    [Vec3::X, Vec3::Z, Vec3::Y],
    [Vec3::X, Vec3::NEG_Z, Vec3::NEG_Y],
    [Vec3::X, Vec3::NEG_Y, Vec3::Z],
    [Vec3::NEG_X, Vec3::NEG_Y, Vec3::NEG_Z],
];

/// A mesh of squares that face away from the origin.
fn squares(faces: &[[Vec3; 3]]) -> Mesh {
    let mut mesh = Mesh::default();
    for &[u, v, center] in faces {
        let order = if u.cross(v).dot(center) < 0.0 { [[0, 2, 1], [0, 3, 2]] } else { [[0, 1, 2], [0, 2, 3]] };
        mesh.triangles.extend(order.map(|triangle| triangle.map(|i| i + mesh.positions.len() as u32)));
        for uv in [Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y] {
            mesh.positions.push(center + (2.0 * uv.x - 1.0) * u + (2.0 * uv.y - 1.0) * v);
            mesh.uvs.push(uv);
        }
    }
    mesh
}
