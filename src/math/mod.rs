//! Colours, rays, frames, bounds and hashes.

mod bounds;
mod color;
mod frame;
mod hash;

pub use bounds::Bounds;
pub use color::{Rgb, linear_to_srgb, luminance, srgb_to_linear};
pub use frame::Frame;
pub use hash::{hash, unit_float};

/// A point or direction in a vector register. Bulk data stores the smaller [`glam::Vec3`].
pub type Vector = glam::Vec3A;

/// The largest `f32` below 1.
pub const BELOW_ONE: f32 = 1.0 - f32::EPSILON / 2.0;

/// The points `origin + t * direction` for `t > 0`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ray {
    pub origin: Vector,
    pub direction: Vector,
}

impl Ray {
    #[inline]
    pub fn at(&self, t: f32) -> Vector {
        self.origin + t * self.direction
    }
}

/// The square root of a value that rounding may have pushed below zero.
#[inline]
pub fn safe_sqrt(x: f32) -> f32 {
    if x > 0.0 { x.sqrt() } else { 0.0 }
}

/// The sine and cosine of `2π turns`, for `turns` from 0 to 1, within 3e-7 and faster than the library's.
#[inline]
pub fn sin_cos_turns(turns: f32) -> (f32, f32) {
    // Reduce to an eighth of a turn either side of an axis, where short Taylor series suffice.
    let axis = (4.0 * turns + 0.5) as i32;
    let x = (4.0 * turns - axis as f32) * std::f32::consts::FRAC_PI_2;
    let x2 = x * x;
    let sin = x * (1.0 + x2 * (-1.0 / 6.0 + x2 * (1.0 / 120.0 + x2 * (-1.0 / 5040.0 + x2 / 362_880.0))));
    let cos = 1.0 + x2 * (-0.5 + x2 * (1.0 / 24.0 + x2 * (-1.0 / 720.0 + x2 * (1.0 / 40_320.0))));
    let pair = [sin.to_bits(), cos.to_bits()];
    let signed = |axis: i32| f32::from_bits(pair[(axis & 1) as usize] ^ ((axis as u32 & 2) << 30));
    (signed(axis), signed(axis + 1))
}

#[cfg(test)]
mod tests {
    #[test]
    fn fast_sine_and_cosine_match_the_library() {
        for i in 0..=10_000 {
            let turns = i as f32 / 10_000.0;
            let (sin, cos) = super::sin_cos_turns(turns);
            let (true_sin, true_cos) = (f64::from(turns) * std::f64::consts::TAU).sin_cos();
            assert!((f64::from(sin) - true_sin).abs() < 3e-7 && (f64::from(cos) - true_cos).abs() < 3e-7, "{turns}");
        }
    }
}
