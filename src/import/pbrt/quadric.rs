//! Surfaces of revolution. Whole spheres, disks and cylinders stay exact; the rest become fine meshes.

use std::f32::consts::TAU;

use glam::{Affine3A, FloatExt, Quat, Vec2, Vec3};

use super::statement::Statement;
use crate::description::{Mesh, Shape};
use crate::import::Result;

pub const KINDS: [&str; 6] = ["sphere", "disk", "cylinder", "cone", "paraboloid", "hyperboloid"];

const COLUMNS: u32 = 128;

pub enum Quadric {
    Exact(Shape, Affine3A),
    Revolved(Revolution),
}

/// A curve in `v`, turned about `z` by an angle that grows with `u`. The front is where `∂p/∂u × ∂p/∂v` points.
#[derive(Debug)]
pub struct Revolution {
    curve: Curve,
    rows: u32,
    sweep: f32,
}

#[derive(Debug)]
enum Curve {
    Line(Vec3, Vec3),
    Arc { radius: f32, latitudes: [f32; 2] },
    Parabola { radius: f32, heights: [f32; 2] },
}

/// Our disk has other texture coordinates than pbrt's, so a `textured` one is a mesh too.
pub fn read(s: &Statement, textured: bool) -> Result<Quadric> {
    let (radius, sweep) = (s.number("radius", 1.0)?, s.number("phimax", 360.0)?.clamp(0.0, 360.0));
    let heights = |low, high| -> Result<_> {
        let (a, b) = (s.number("zmin", low)?, s.number("zmax", high)?);
        Ok([a.min(b), a.max(b)])
    };
    let exact = |shape, length, z| {
        let scale = Vec3::new(radius, radius, length);
        Quadric::Exact(shape, Affine3A::from_scale_rotation_translation(scale, Quat::IDENTITY, z * Vec3::Z))
    };
    let revolved = |rows, curve| Quadric::Revolved(Revolution { curve, rows, sweep: sweep.to_radians() });
    let (whole, at) = (sweep == 360.0, |radius, z| Vec3::new(radius, 0.0, z));
    Ok(match s.name() {
        _ if radius <= 0.0 => return Err(s.place.error("the radius must be above 0")),
        "sphere" => match heights(-radius, radius)? {
            // Upside down, as pbrt's v rises.
            [low, high] if whole && low <= -radius && high >= radius => exact(Shape::Sphere, -radius, 0.0),
            heights => {
                revolved(64, Curve::Arc { radius, latitudes: heights.map(|z| (z / radius).clamp(-1.0, 1.0).asin()) })
            }
        },
        "disk" => match (s.number("innerradius", 0.0)?, s.number("height", 0.0)?) {
            (0.0, z) if whole && !textured => exact(Shape::Disk, radius, z),
            (inner, z) => revolved(8, Curve::Line(at(radius, z), at(inner, z))),
        },
        "cylinder" => match heights(-1.0, 1.0)? {
            [low, high] if whole => exact(Shape::Cylinder, high - low, low),
            [low, high] => revolved(1, Curve::Line(at(radius, low), at(radius, high))),
        },
        "cone" => revolved(16, Curve::Line(at(radius, 0.0), at(0.0, s.number("height", 1.0)?))),
        "paraboloid" => revolved(128, Curve::Parabola { radius, heights: heights(0.0, 1.0)? }),
        _ => revolved(64, Curve::Line(s.point("p1", Vec3::ZERO)?, s.point("p2", Vec3::ONE)?)),
    })
}

impl Curve {
    fn at(&self, v: f32) -> Vec3 {
        match *self {
            Self::Line(from, to) => from.lerp(to, v),
            Self::Arc { radius, latitudes: [from, to] } => {
                let (sin, cos) = from.lerp(to, v).sin_cos();
                radius * Vec3::new(cos, 0.0, sin)
            }
            Self::Parabola { radius, heights: [low, high] } => {
                let z = low.lerp(high, v);
                Vec3::new(radius * (z / high).max(0.0).sqrt(), 0.0, z)
            }
        }
    }
}

impl Revolution {
    pub fn mesh(&self) -> Mesh {
        let Self { ref curve, rows, sweep } = *self;
        // A full turn must end on the very points that it began with.
        let turns: Vec<_> =
            (0..=COLUMNS).map(|i| Quat::from_rotation_z((i as f32 / COLUMNS as f32 * sweep) % TAU)).collect();
        let mut mesh = Mesh::default();
        for row in 0..=rows {
            let v = row as f32 / rows as f32;
            // Taken just inside the ends, where the curve may touch the axis.
            let inside = v.clamp(2e-3, 1.0 - 2e-3);
            let normal = Vec3::Z.cross(curve.at(inside)).cross(curve.at(inside + 1e-3) - curve.at(inside - 1e-3));
            let (point, normal) = (curve.at(v), normal.normalize_or(Vec3::Z));
            for (column, &turn) in (0..).zip(&turns) {
                mesh.positions.push(turn * point);
                mesh.normals.push(turn * normal);
                mesh.uvs.push(Vec2::new(column as f32 / COLUMNS as f32, v));
                if row < rows && column < COLUMNS {
                    let (here, above) = (row * (COLUMNS + 1) + column, (row + 1) * (COLUMNS + 1) + column);
                    mesh.triangles.extend([[here, here + 1, above + 1], [here, above + 1, above]]);
                }
            }
        }
        mesh
    }
}
