//! Homogeneous media: how far light gets, and where it turns.

use std::f32::consts::PI;

use glam::Vec2;

use crate::description::Medium;
use crate::math::{Frame, Ray, Rgb, Vector};
use crate::sampling::warp;

impl Medium {
    pub fn extinction(&self) -> Rgb {
        self.absorption + self.scattering
    }

    /// `exp(-σt distance)`, also over an infinite distance.
    pub fn transmittance(&self, distance: f32) -> Rgb {
        (-self.extinction() * distance.min(f32::MAX)).exp()
    }
}

/// Distances drawn in proportion to the transmittance of one colour channel, which is picked at random.
#[derive(Clone, Copy, Debug)]
pub struct FreeFlight {
    rates: Rgb,
    chances: Rgb,
}

impl FreeFlight {
    /// Channels are picked by how much they still carry. One that does not scatter never stops the ray.
    pub fn new(medium: &Medium, throughput: Rgb) -> Self {
        let rates = Rgb::select(medium.scattering.cmpgt(Rgb::ZERO), medium.extinction(), Rgb::ZERO);
        let carried = throughput.abs() + f32::MIN_POSITIVE;
        Self { rates, chances: carried / carried.element_sum() }
    }

    pub fn sample(&self, u: Vec2) -> f32 {
        let channel = usize::from(u.y >= self.chances.x) + usize::from(u.y >= self.chances.x + self.chances.y);
        if self.rates[channel] > 0.0 { -(-u.x).ln_1p() / self.rates[channel] } else { f32::INFINITY }
    }

    pub fn pdf(&self, distance: f32) -> f32 {
        (self.chances * self.rates).dot((-self.rates * distance).exp())
    }

    /// The chance of a distance above this one.
    pub fn survival(&self, distance: f32) -> f32 {
        self.chances.dot((-self.rates * distance.min(f32::MAX)).exp())
    }
}

/// Distances along a ray that are uniform in the angle seen from a lamp, and so follow its inverse square law
/// (Kulla and Fajardo 2012).
#[derive(Clone, Copy, Debug)]
pub struct Equiangular {
    /// Where the ray passes closest to the lamp, and how close.
    closest: f32,
    gap: f32,
    angles: [f32; 2],
    length: f32,
}

impl Equiangular {
    /// `None` if the ray subtends no angle from there.
    pub fn new(ray: &Ray, length: f32, lamp: Vector) -> Option<Self> {
        let closest = (lamp - ray.origin).dot(ray.direction);
        let gap = ray.at(closest).distance(lamp).max(1e-4 * closest.abs());
        let angles = [-closest, length - closest].map(|along| along.atan2(gap));
        (gap > 0.0 && angles[1] - angles[0] > 1e-4).then_some(Self { closest, gap, angles, length })
    }

    pub fn sample(&self, u: f32) -> f32 {
        const STEEPEST: f32 = (PI / 2.0).next_down();
        let angle = self.angles[0] + u * (self.angles[1] - self.angles[0]);
        (self.closest + self.gap * angle.clamp(-STEEPEST, STEEPEST).tan()).clamp(0.0, self.length)
    }

    pub fn pdf(&self, distance: f32) -> f32 {
        self.gap / ((self.angles[1] - self.angles[0]) * (self.gap.powi(2) + (distance - self.closest).powi(2)))
    }
}

/// Henyey and Greenstein's phase function, which is its own pdf.
#[derive(Clone, Copy, Debug)]
pub struct Phase {
    /// The direction in which the path was going.
    pub forward: Vector,
    pub anisotropy: f32,
}

impl Phase {
    pub fn pdf(&self, wi: Vector) -> f32 {
        let g = self.anisotropy;
        let base = (wi - g * self.forward).length_squared();
        (1.0 - g * g) / (4.0 * PI * base * base.sqrt())
    }

    pub fn sample(&self, u: Vec2) -> Vector {
        // The inverse of the distribution of 1 - cos θ, in a form that holds as g tends to 0.
        let (g, u_x) = (self.anisotropy, u.x);
        let drop = 2.0 * u_x * (1.0 - g).powi(2) * (1.0 + g - g * u_x) / (1.0 + g - 2.0 * g * u_x).powi(2);
        Frame::around(self.forward).to_world(warp::below_pole(drop.min(2.0), u.y))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sampling::chi_square::{SIGNIFICANCE, assert_fits, p_value, p_value_on_square};

    /// Tests the distances below `length`, and the chance of a longer one.
    fn fits(length: f32, sample: impl Fn(Vec2) -> f32, pdf: impl Fn(f32) -> f32) -> bool {
        let place = |spread, u| Some(Vec2::new(sample(u) / length, spread)).filter(|at| at.x <= 1.0);
        p_value_on_square(place, |at| length * pdf(length * at.x)) > SIGNIFICANCE
    }

    #[test]
    fn free_flights_follow_their_density() {
        let medium = Medium { absorption: Rgb::splat(0.2), scattering: Rgb::new(3.0, 0.0, 0.5), anisotropy: 0.0 };
        let flights =
            [Rgb::ONE, Rgb::new(0.1, 0.5, 2.0), Rgb::X].map(|throughput| FreeFlight::new(&medium, throughput));
        for flight in flights {
            assert!(fits(2.0, |u| flight.sample(u), |t| flight.pdf(t)), "{flight:?}");
            let stopped: f32 = (0..1000).map(|i| 2e-3 * flight.pdf(2e-3 * (i as f32 + 0.5))).sum();
            assert!((stopped + flight.survival(2.0) - 1.0).abs() < 1e-4, "{flight:?}");
        }
        assert!(!fits(2.0, |u| flights[0].sample(u), |t| flights[1].pdf(t)), "the wrong chances would show");
    }

    #[test]
    fn equiangular_distances_follow_their_density() {
        let about = |lamp: [f32; 3], length| {
            Equiangular::new(&Ray { origin: Vector::ZERO, direction: Vector::X }, length, lamp.into()).unwrap()
        };
        for lamp in [[1.0, 0.1, 0.0], [-1.0, 0.0, 0.3], [9.0, 2.0, 0.0], [1.0, 500.0, 0.0]] {
            for angles in [about(lamp, 4.0), about(lamp, f32::INFINITY)] {
                assert!(fits(4.0, |u| angles.sample(u.x), |t| angles.pdf(t)), "{angles:?}");
            }
        }
        let [near, far] = [1.0, 1.1].map(|gap| about([1.0, gap, 0.0], 4.0));
        assert!(!fits(4.0, |u| near.sample(u.x), |t| 1.03 * far.pdf(t)), "the wrong gap would show");
    }

    #[test]
    fn the_phase_function_is_its_density() {
        let phase = |anisotropy| Phase { forward: Vector::new(0.6, 0.0, -0.8), anisotropy };
        for phase in [-0.9, -0.3, 0.0, 1e-5, 0.5, 0.9].map(phase) {
            assert_fits("phase", |_, u| Some(phase.sample(u)), |wi| phase.pdf(wi));
        }
        assert!(p_value(|_, u| Some(phase(0.05).sample(u)), |wi| phase(-0.05).pdf(wi)) < SIGNIFICANCE, "sign");
    }
}
