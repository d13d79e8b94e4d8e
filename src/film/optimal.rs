//! Optimal MIS weights for the first vertex's direct light (Kondapaneni et al. 2019).
//!
//! The optimal estimator is the balance heuristic's less a multiple of a control variate. With two techniques that is
//! `c = Σ (1 - w)` over the light samples, less the same sum over the BSDF samples, where `w` is the balance weight of a
//! sample that found light. Both sums estimate the same integral, so `c` has mean 0 and the best multiple is
//! `Cov(value, c) / Var(c)`.

use bytemuck::{Pod, Zeroable};
use glam::DVec3;

use crate::math::Rgb;
use crate::path::{Contribution, Recorder, Technique};

/// Added to `Σ c²`, so that a few small values of `c` cannot produce a wild slope.
const RIDGE: f64 = 0.5;

/// Sums `c` for each of the samples that are traced together, unless it is empty.
pub struct Controls(pub Vec<f32>);

impl Recorder for Controls {
    fn listens(&self) -> bool {
        !self.0.is_empty()
    }

    #[inline]
    fn contribution(&mut self, found: &Contribution) {
        if let Some(control) = self.0.get_mut(found.sample as usize).filter(|_| found.depth == 2) {
            *control += (1.0 - found.weight) * if found.technique == Technique::Light { 1.0 } else { -1.0 };
        }
    }
}

/// The fit is crossed: even samples are corrected with the slope of the odd ones so far, and the other way round. No
/// sample affects its own weight, under either sampler.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Regression([Sums; 2]);

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
struct Sums {
    value: [f64; 3],
    product: [f64; 3],
    control: f64,
    control_squared: f64,
}

impl Regression {
    /// The value of the pixel's `index`th sample under the optimal weights.
    pub fn correct(&mut self, index: u32, value: Rgb, control: f32) -> Rgb {
        let (value, control) = (value.as_dvec3(), f64::from(control));
        let (other, count) = (&self.0[1 - index as usize % 2], f64::from(index.div_ceil(2).max(1)));
        let covariance = DVec3::from(other.product) - DVec3::from(other.value) * other.control / count;
        let slope = covariance / (other.control_squared + RIDGE);

        let own = &mut self.0[index as usize % 2];
        own.value = (DVec3::from(own.value) + value).into();
        own.product = (DVec3::from(own.product) + value * control).into();
        own.control += control;
        own.control_squared += control * control;
        (value - slope * control).as_vec3a()
    }
}
