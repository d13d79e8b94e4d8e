//! Surfaces of revolution. Whole spheres, disks and cylinders stay exact; the rest become fine meshes.

use std::sync::Arc;

use glam::{Affine3A, FloatExt, Quat, Vec2, Vec3};

use super::statement::Statement;
use crate::description::{Mesh, Shape};
use crate::import::Result;

pub const KINDS: [&str; 6] = ["sphere", "disk", "cylinder", "cone", "paraboloid", "hyperboloid"];

const AROUND: u32 = 128;

/// The shape and its transform. Our disk has other texture coordinates than pbrt's, so a `textured` one is a mesh.
pub fn read(s: &Statement, textured: bool) -> Result<(Shape, Affine3A)> {
    let (radius, sweep) = (s.number("radius", 1.0)?, s.number("phimax", 360.0)?.clamp(0.0, 360.0));
    let heights = |low, high| -> Result<_> {
        let (a, b) = (s.number("zmin", low)?, s.number("zmax", high)?);
        Ok((a.min(b), a.max(b)))
    };
    let exact = |shape, length, z| {
        (
            shape,
            Affine3A::from_scale_rotation_translation(Vec3::new(radius, radius, length), Quat::IDENTITY, z * Vec3::Z),
        )
    };
    let revolved = |rows, profile: &dyn Fn(f32) -> Vec3| {
        (Shape::Mesh(Arc::new(revolve(profile, rows, sweep.to_radians()))), Affine3A::IDENTITY)
    };
    let whole = sweep == 360.0;
    Ok(match s.name() {
        _ if radius <= 0.0 => return Err(s.place.error("the radius must be above 0")),
        "sphere" => match heights(-radius, radius)? {
            // Upside down, as pbrt's v rises.
            (low, high) if whole && low <= -radius && high >= radius => exact(Shape::Sphere, -radius, 0.0),
            (low, high) => {
                let [from, to] = [low, high].map(|z| (z / radius).clamp(-1.0, 1.0).asin());
                revolved(AROUND / 2, &|v| radius * Vec3::new(from.lerp(to, v).cos(), 0.0, from.lerp(to, v).sin()))
            }
        },
        "disk" => match (s.number("innerradius", 0.0)?, s.number("height", 0.0)?) {
            (0.0, z) if whole && !textured => exact(Shape::Disk, radius, z),
            (inner, z) => revolved(8, &|v| Vec3::new(radius.lerp(inner, v), 0.0, z)),
        },
        "cylinder" => match heights(-1.0, 1.0)? {
            (low, high) if whole => exact(Shape::Cylinder, high - low, low),
            (low, high) => revolved(1, &|v| Vec3::new(radius, 0.0, low.lerp(high, v))),
        },
        "cone" => {
            let height = s.number("height", 1.0)?;
            revolved(16, &|v| Vec3::new(radius * (1.0 - v), 0.0, height * v))
        }
        "paraboloid" => {
            let (low, high) = heights(0.0, 1.0)?;
            revolved(AROUND, &|v| {
                Vec3::new(radius * (low.lerp(high, v) / high).max(0.0).sqrt(), 0.0, low.lerp(high, v))
            })
        }
        _ => {
            let (from, to) = (s.point("p1", Vec3::ZERO)?, s.point("p2", Vec3::ONE)?);
            revolved(AROUND / 2, &|v| from.lerp(to, v))
        }
    })
}

/// Turns a curve in `v` about `z`, by an angle that grows with `u`. The front is where `∂p/∂u × ∂p/∂v` points.
fn revolve(profile: &dyn Fn(f32) -> Vec3, rows: u32, sweep: f32) -> Mesh {
    let mut mesh = Mesh::default();
    for row in 0..=rows {
        let v = row as f32 / rows as f32;
        // Taken just inside the ends, where the curve may touch the axis.
        let inside = v.clamp(2e-3, 1.0 - 2e-3);
        let normal = Vec3::Z.cross(profile(inside)).cross(profile(inside + 1e-3) - profile(inside - 1e-3));
        for column in 0..=AROUND {
            let u = column as f32 / AROUND as f32;
            // A full turn must end on the very points that it began with.
            let turn = Quat::from_rotation_z((u * sweep) % std::f32::consts::TAU);
            mesh.positions.push(turn * profile(v));
            mesh.normals.push(turn * normal.normalize_or(Vec3::Z));
            mesh.uvs.push(Vec2::new(u, v));
            if row < rows && column < AROUND {
                let (here, above) = (row * (AROUND + 1) + column, (row + 1) * (AROUND + 1) + column);
                mesh.triangles.extend([[here, here + 1, above + 1], [here, above + 1, above]]);
            }
        }
    }
    mesh
}
