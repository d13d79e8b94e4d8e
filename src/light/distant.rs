use std::f32::consts::{FRAC_PI_2, PI, TAU};

use glam::Vec2;

use super::LightSample;
use crate::math::{Frame, Rgb, Vector};
use crate::sampling::warp;

/// A narrower disc is taken for one direction, because single precision could not tell whether a ray meets it.
const SMALLEST_RADIUS: f32 = 5e-4;

/// A far disc of uniform radiance, such as the sun.
pub struct Distant {
    frame: Frame,
    pub irradiance: Rgb,
    /// `1 - cos θ` at the disc's rim.
    height: f32,
}

impl Distant {
    pub fn new(towards: Vector, irradiance: Rgb, angular_radius: f32) -> Self {
        let radius = if angular_radius < SMALLEST_RADIUS { 0.0 } else { angular_radius.min(FRAC_PI_2) };
        Self { frame: Frame::around(towards.normalize()), irradiance, height: 2.0 * (radius / 2.0).sin().powi(2) }
    }

    pub fn is_delta(&self) -> bool {
        self.height == 0.0
    }

    fn radiance_and_pdf(&self) -> (Rgb, f32) {
        (self.irradiance / (PI * self.height * (2.0 - self.height)), 1.0 / (TAU * self.height))
    }

    pub fn sample(&self, u: Vec2) -> LightSample {
        if self.is_delta() {
            return LightSample { is_delta: true, ..LightSample::far(self.frame.z, self.irradiance, 1.0) };
        }
        let (radiance, pdf) = self.radiance_and_pdf();
        LightSample::far(self.frame.to_world(warp::spherical_cap(u, self.height)), radiance, pdf)
    }

    /// The radiance and pdf of a direction within the disc.
    pub fn look_up(&self, direction: Vector) -> Option<(Rgb, f32)> {
        (0.5 * direction.distance_squared(self.frame.z) < self.height).then(|| self.radiance_and_pdf())
    }
}
