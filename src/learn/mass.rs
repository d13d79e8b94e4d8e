//! Estimates heavy-tailed means over nested regions.
//!
//! A second moment is mostly made of rare, huge values. The region that happened to see one would overrate it, and its
//! neighbours, where the next will fall, would expect none. So a region keeps only the part of its sum that many of
//! its values vouch for, and hands the rest up to be shared with its neighbours.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Mass {
    pub count: f32,
    pub sum: f32,
    squares: f64,
}

impl Mass {
    #[inline]
    pub fn add(&mut self, value: f32, weight: f32) {
        self.join(Self { count: weight, sum: weight * value, squares: f64::from(weight * value).powi(2) });
    }

    #[inline]
    pub fn join(&mut self, other: Self) {
        *self =
            Self { count: self.count + other.count, sum: self.sum + other.sum, squares: self.squares + other.squares };
    }

    /// Multiplies every value.
    pub fn scaled(self, factor: f32) -> Self {
        Self { sum: self.sum * factor, squares: self.squares * f64::from(factor).powi(2), ..self }
    }

    /// Multiplies every value's weight.
    pub fn faded(self, share: f32) -> Self {
        Self { count: self.count * share, ..self.scaled(share) }
    }

    /// The mean that the region keeps, and what it hands up as a single value.
    pub fn divide(self) -> (f32, Self) {
        // One over the effective number of values.
        let doubt = (self.squares / f64::from(self.sum).powi(2)).min(1.0) as f32;
        let kept = self.sum * (1.0 - doubt);
        let rest = self.sum - kept;
        (kept / self.count.max(1e-9), Self { count: self.count, sum: rest, squares: f64::from(rest).powi(2) })
    }

    /// The size of the values that make up most of the sum.
    pub fn typical(self) -> f32 {
        (self.squares / f64::from(self.sum).max(1e-30)) as f32
    }

    pub fn mean(self) -> f32 {
        self.sum / self.count.max(1e-9)
    }
}
