//! Monte Carlo estimators and their uncertainties. Nothing here knows of rendering: closures go in, and an estimate
//! with its error comes out. The same seed gives the same result.
//!
//! | module | holds |
//! |---|---|
//! | [`importance`] | plain and self-normalised importance sampling, effective sample size, clipping, PSIS |
//! | [`pareto`] | the tail index `k̂`, and the fit behind it |
//! | [`mis`], [`multiple`] | the weights of multiple importance sampling, and its estimators |
//! | [`resample`], [`anneal`] | resampling by weight, and annealed importance sampling |
//! | [`rare`] | subset simulation, cross-entropy, design points, tail extrapolation |
//!
//! ```
//! use mistrace::stats::{Random, importance::Weighted, normal};
//!
//! // The mean of x² under N(0, 1), from draws of N(0, 2²).
//! let mut random = Random::new(1);
//! let sample = Weighted::draw(10_000, || {
//!     let x = 2.0 * random.normal();
//!     (x * x, normal::pdf(x) / (normal::pdf(x / 2.0) / 2.0))
//! });
//! let [low, high] = sample.plain().interval();
//! assert!(low < 1.0 && 1.0 < high);
//! ```

pub mod anneal;
pub mod density;
mod estimate;
pub mod importance;
mod linear;
pub mod mis;
pub mod multiple;
pub mod normal;
pub mod pareto;
mod random;
pub mod rare;
pub mod resample;

use std::ops::{Add, Mul};

pub use estimate::{Estimate, Moments, quantile, student_95};
pub use random::Random;

/// What relMSE divides a squared error by. The constant keeps dark pixels from deciding it.
#[inline]
pub fn error_scale<T: Copy + Mul<Output = T> + Add<f32, Output = T>>(value: T) -> T {
    value * value + 0.01
}
