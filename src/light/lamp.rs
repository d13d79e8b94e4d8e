use std::f32::consts::{PI, TAU};

use glam::Vec2;

use crate::description::{Falloff, Spot};
use crate::math::{Bounds, Rgb, Vector, luminance};
use crate::shape::{Patch, Quadric, SurfacePoint};

/// A light that has a place.
pub enum Lamp {
    Area(AreaLamp),
    Point { position: Vector, intensity: Rgb, spot: Option<Spot> },
}

pub struct AreaLamp {
    pub shape: LampShape,
    /// Where it varies over the surface, its mean.
    pub radiance: Rgb,
    pub two_sided: bool,
}

pub enum LampShape {
    Patch(Patch),
    Quadric(Box<Quadric>),
}

impl LampShape {
    #[inline]
    pub fn pdf(&self, from: Vector, point: &SurfacePoint) -> f32 {
        match self {
            Self::Patch(patch) => patch.pdf(from, point),
            Self::Quadric(quadric) => quadric.pdf(from, point),
        }
    }
}

impl AreaLamp {
    /// The power that leaves a unit of its area.
    #[inline]
    pub(super) fn exitance(&self) -> f32 {
        luminance(self.radiance) * if self.two_sided { TAU } else { PI }
    }
}

impl Lamp {
    /// Its box, its power, and the mean of the normals that it shines along.
    pub(super) fn summary(&self) -> (Bounds, f32, Vector) {
        match self {
            Self::Area(lamp @ AreaLamp { shape, two_sided, .. }) => {
                let (bounds, area, normal) = match shape {
                    LampShape::Patch(patch) => (patch.bounds(), patch.area(), patch.normal()),
                    LampShape::Quadric(quadric) => (quadric.bounds(), quadric.area(), quadric.mean_normal()),
                };
                (bounds, area * lamp.exitance(), if *two_sided { Vector::ZERO } else { normal })
            }
            Self::Point { position, intensity, spot } => {
                let height = spot.map_or(2.0, |spot| 2.0 * ((spot.inner_angle + spot.outer_angle) / 4.0).sin().powi(2));
                (Bounds::around([*position]), TAU * height * luminance(*intensity), Vector::ZERO)
            }
        }
    }

    /// Draws a point for a light path to start at, and gives its density per area, or 1 for a point.
    pub(super) fn sample_area(&self, u: Vec2) -> (SurfacePoint, f32) {
        match self {
            Self::Area(AreaLamp { shape: LampShape::Patch(patch), .. }) => patch.sample_area(u),
            Self::Area(AreaLamp { shape: LampShape::Quadric(quadric), .. }) => quadric.sample_area(u),
            Self::Point { position, .. } => (SurfacePoint::in_the_open(*position), 1.0),
        }
    }

    /// The power per solid angle, and per area unless it is a point, that leaves a point of the lamp. `varying` takes
    /// the place of the mean radiance.
    pub fn intensity(&self, normal: Vector, direction: Vector, varying: Option<Rgb>) -> Rgb {
        match self {
            Self::Area(AreaLamp { radiance, two_sided, .. }) => {
                let cosine = normal.dot(direction);
                varying.unwrap_or(*radiance) * if *two_sided { cosine.abs() } else { cosine.max(0.0) }
            }
            Self::Point { intensity, spot, .. } => intensity * spot.map_or(1.0, |spot| falloff(&spot, direction)),
        }
    }
}

fn falloff(spot: &Spot, direction: Vector) -> f32 {
    let angle = 2.0 * (0.5 * direction.distance(spot.axis)).min(1.0).asin();
    if angle >= spot.outer_angle || angle <= spot.inner_angle {
        return f32::from(angle < spot.outer_angle);
    }
    let between = |measure: fn(f32) -> f32| {
        let [here, inner, outer] = [angle, spot.inner_angle, spot.outer_angle].map(measure);
        (outer - here) / (outer - inner).max(f32::MIN_POSITIVE)
    };
    let in_cosine = || between(|angle| (0.5 * angle).sin().powi(2));
    match spot.falloff {
        Falloff::LinearInAngle => between(|angle| angle),
        Falloff::SmoothstepInCosine => in_cosine().powi(2) * (3.0 - 2.0 * in_cosine()),
        Falloff::PowerOfCosine(exponent) => in_cosine().powi(exponent),
    }
}
