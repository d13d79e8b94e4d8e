//! Bump and normal maps.

use super::ShadingPoint;
use crate::description::Relief;
use crate::math::{Frame, Vector};

/// The tilted unit normal, on the front.
pub fn normal(relief: &Relief, point: &ShadingPoint) -> Vector {
    let normal = point.normal;
    let tilted = match relief {
        Relief::Bump { height, scale } => {
            let slope = *scale * height.gradient(&point.texture);
            let raised = |tangent: Vector, slope: f32| tangent + normal * (slope - normal.dot(tangent));
            let tilted = raised(point.dp_du, slope.x).cross(raised(point.dp_dv, slope.y));
            tilted * tilted.dot(normal).signum()
        }
        Relief::NormalMap { normals, scale, follows_v } => {
            let frame = Frame::with_tangent(normal, point.dp_du);
            let handedness = if *follows_v && frame.y.dot(point.dp_dv) < 0.0 { -1.0 } else { 1.0 };
            let local = 2.0 * normals.color(&point.texture) - 1.0;
            frame.to_world(local * Vector::new(scale.x, scale.y * handedness, 1.0))
        }
    };
    tilted.try_normalize().filter(|tilted| tilted.dot(normal) > 1e-3).unwrap_or(normal)
}

/// What a tilted normal must remember of the smooth one.
pub struct Tilt {
    smooth: Vector,
    /// The squared roughness of a surface with such slopes.
    alpha2: f32,
}

impl Tilt {
    /// Also returns the normal to shade with: a slope that faces away from `wo` is swapped for the opposite one,
    /// which would hide it (Schüssler et al. 2017).
    pub fn new(smooth: Vector, tilted: Vector, wo: Vector) -> (Vector, Self) {
        let cosine = smooth.dot(tilted);
        let normal = if tilted.dot(wo) > 0.0 { tilted } else { 2.0 * cosine * smooth - tilted };
        (normal, Self { smooth, alpha2: (0.125 * (1.0 / (cosine * cosine) - 1.0)).clamp(0.0, 1.0) })
    }

    /// The share of light from `wi` that other bumps let by (Conty Estevez, Lecocq and Stein 2019). `None` if the two
    /// normals disagree about its side.
    #[inline]
    pub fn shadowing(&self, wi: Vector, tilted_cosine: f32) -> Option<f32> {
        let cosine = self.smooth.dot(wi);
        let root = (cosine * cosine + self.alpha2 * (1.0 - cosine * cosine).max(0.0)).sqrt();
        (cosine * tilted_cosine > 1e-12).then(|| 2.0 * cosine.abs() / (cosine.abs() + root))
    }
}
