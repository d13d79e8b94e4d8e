use std::sync::Arc;

use glam::Mat3A;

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
