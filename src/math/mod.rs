//! Colours, rays, frames, bounds and hashes.

mod bounds;
mod color;
mod frame;
mod hash;
pub mod lanes;
mod wave;

pub use bounds::Bounds;
pub use color::{Rgb, linear_to_srgb, luminance, srgb_to_linear};
pub use frame::Frame;
pub use hash::{hash, mix, unit_float};
pub use wave::{WAVE, Wave, all, mask, places, prefetch};

/// A point or direction in a vector register. Bulk data stores the smaller [`glam::Vec3`].
pub type Vector = glam::Vec3A;

/// The largest `f32` below 1.
pub const BELOW_ONE: f32 = 1.0 - f32::EPSILON / 2.0;

/// Adding this rounds a small `f32` to a whole number, and leaves that in the lowest bits.
pub const ROUNDER: f32 = 12_582_912.0;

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

/// Runs code that has been compiled a second time for processors with AVX2, which need fewer instructions for it. The
/// closure must be marked `#[inline(always)]`, and computes the same bits either way.
#[inline(always)]
pub fn with_best_instructions<T>(code: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = fearless_simd::Level::new().as_avx2() {
        return fearless_simd::Simd::vectorize(avx2, code);
    }
    code()
}

/// The square root of a value that rounding may have pushed below zero.
#[inline]
pub fn safe_sqrt(x: f32) -> f32 {
    if x > 0.0 { x.sqrt() } else { 0.0 }
}

/// The sine and cosine of `2π turns`, for `turns` from 0 to 1, within 3e-7 and faster than the library's.
#[inline]
pub fn sin_cos_turns(turns: f32) -> (f32, f32) {
    let axis = (4.0 * turns + 0.5) as i32;
    let (sin, cos) = sin_cos_small((4.0 * turns - axis as f32) * std::f32::consts::FRAC_PI_2);
    let pair = [sin.to_bits(), cos.to_bits()];
    let signed = |axis: i32| f32::from_bits(pair[(axis & 1) as usize] ^ ((axis as u32 & 2) << 30));
    (signed(axis), signed(axis + 1))
}

/// The sine and cosine of an angle of at most π/4 either way, where short Taylor series suffice.
#[inline]
pub fn sin_cos_small(x: f32) -> (f32, f32) {
    let (x2, x4) = (x * x, (x * x) * (x * x));
    let sin = x * ((1.0 - x2 * (1.0 / 6.0)) + x4 * ((1.0 / 120.0 - x2 * (1.0 / 5040.0)) + x4 * (1.0 / 362_880.0)));
    let cos = (1.0 - x2 * 0.5) + x4 * ((1.0 / 24.0 - x2 * (1.0 / 720.0)) + x4 * (1.0 / 40_320.0));
    (sin, cos)
}

/// `(atan(r) / r - 1) / r²` in powers of `r²`, for `r` up to 1 (Abramowitz and Stegun 4.4.49).
const ARCTANGENT: [f32; 8] = [
    0.002_866_225_7,
    -0.016_165_737,
    0.042_909_615,
    -0.075_289_64,
    0.106_562_64,
    -0.142_089,
    0.199_935_51,
    -0.333_331_45,
];

/// The angle of `(x, y)` from the `x` axis in turns, from 0 to 1, within 2e-7 and faster than the library's.
#[inline]
pub fn angle_in_turns(y: f32, x: f32) -> f32 {
    let steep = y.abs() > x.abs();
    let (small, large) = if steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    let ratio = if large > 0.0 { small / large } else { 0.0 };
    let series = ARCTANGENT.iter().fold(0.0, |sum, term| (sum + term) * (ratio * ratio));
    let angle = ratio * (1.0 + series) * (1.0 / std::f32::consts::TAU);
    let angle = if steep { 0.25 - angle } else { angle };
    let angle = if x < 0.0 { 0.5 - angle } else { angle };
    if y < 0.0 { 1.0 - angle } else { angle }
}

#[cfg(test)]
mod tests {
    #[test]
    fn fast_trigonometry_matches_the_library() {
        for i in 0..=10_000 {
            let turns = i as f32 / 10_000.0;
            let (sin, cos) = super::sin_cos_turns(turns);
            let (true_sin, true_cos) = (f64::from(turns) * std::f64::consts::TAU).sin_cos();
            assert!((f64::from(sin) - true_sin).abs() < 3e-7 && (f64::from(cos) - true_cos).abs() < 3e-7, "{turns}");
            let error = (super::angle_in_turns(true_sin as f32, true_cos as f32) - turns).abs();
            assert!(error.min(1.0 - error) < 2e-7, "{turns}");
        }
    }
}
