use std::sync::Arc;

use glam::{Affine3A, Mat3A};

use super::Image;
use crate::math::{Rgb, Vector};

#[derive(Clone, Debug)]
pub enum Light {
    /// Intensity is per steradian.
    Point { position: Vector, intensity: Rgb, spot: Option<Spot> },
    /// A far source such as the sun: a uniform disc of `angular_radius` radians, which may be 0, around the unit
    /// vector `towards`. Irradiance is on a surface that faces it.
    Distant { towards: Vector, irradiance: Rgb, angular_radius: f32 },
    /// Light from all around: `scale` times the map, if there is one. Several add up.
    ///
    /// The map is latitude-longitude. Before `to_world`, which is orthonormal, its top edge is `+y`, its side edges
    /// are `-z`, a quarter across is `+x` and the centre is `+z`.
    Environment { map: Option<Arc<Image>>, scale: Rgb, to_world: Mat3A },
}

impl Light {
    /// The light moved and turned by `transform`. Its strength and angles stay as they are.
    pub fn transformed(mut self, transform: &Affine3A) -> Self {
        let turn = |direction: Vector| (transform.matrix3 * direction).normalize_or_zero();
        match &mut self {
            Self::Point { position, spot, .. } => {
                *position = transform.transform_point3a(*position);
                spot.iter_mut().for_each(|spot| spot.axis = turn(spot.axis));
            }
            Self::Distant { towards, .. } => *towards = turn(*towards),
            Self::Environment { to_world, .. } => {
                // Gram-Schmidt from the pole drops scale and shear, and keeps a mirroring.
                let y = turn(to_world.y_axis);
                let x = turn(to_world.x_axis).reject_from_normalized(y).normalize_or_zero();
                *to_world = Mat3A::from_cols(x, y, x.cross(y) * x.cross(y).dot(turn(to_world.z_axis)).signum());
            }
        }
        self
    }
}

/// Narrows a point light to a cone. Angles are in radians from the axis.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    /// The unit vector that the light shines along.
    pub axis: Vector,
    /// Full intensity within this angle.
    pub inner_angle: f32,
    /// No light beyond this angle.
    pub outer_angle: f32,
    pub falloff: Falloff,
}

/// How a spot fades between its two angles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Falloff {
    LinearInAngle,
    SmoothstepInCosine,
    /// Linear in the cosine, raised to this power.
    PowerOfCosine(i32),
}
