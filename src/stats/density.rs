//! Simple densities on the unit interval, for experiments whose answers quadrature can give.

use super::Random;
use super::multiple::Technique;

/// A probability density on `[0, 1]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Density {
    /// `(a + 1) xᵃ`, which is uniform for `a = 0`.
    Power(f64),
    /// Uniform from the first bound to the second.
    Box(f64, f64),
    /// A Cauchy peak of this centre and half-width, cut off at 0 and 1.
    Peak(f64, f64),
}

impl Technique for Density {
    type Point = f64;

    fn sample(&self, random: &mut Random) -> f64 {
        let u = random.uniform();
        match *self {
            Self::Power(a) => u.powf(1.0 / (a + 1.0)),
            Self::Box(low, high) => low + u * (high - low),
            Self::Peak(centre, width) => centre + width * (u * angle(centre, width) - (centre / width).atan()).tan(),
        }
    }

    fn pdf(&self, &x: &f64) -> f64 {
        match *self {
            Self::Power(a) => (a + 1.0) * x.powf(a),
            Self::Box(low, high) => f64::from(low <= x && x <= high) / (high - low),
            Self::Peak(centre, width) => width / ((x - centre).powi(2) + width * width) / angle(centre, width),
        }
    }
}

/// The angle that the unit interval fills, seen from `width` above `centre`.
fn angle(centre: f64, width: f64) -> f64 {
    ((1.0 - centre) / width).atan() + (centre / width).atan()
}

/// The nodes and weights of the midpoint rule on `[0, 1]`.
pub fn midpoints(count: usize) -> Vec<(f64, f64)> {
    (0..count).map(|cell| ((cell as f64 + 0.5) / count as f64, 1.0 / count as f64)).collect()
}
