//! Arithmetic on eight numbers at once, with the vector instructions that the processor has.

use std::f32::consts::{LN_2, PI, SQRT_2};

use fearless_simd::{f32x4, i32x8, prelude::*};

use super::{ARCTANGENT, ROUNDER, Vector};

pub const LANES: usize = 8;

pub type Lanes<S> = fearless_simd::f32x8<S>;

/// Turns eight rows of four numbers into four columns.
#[inline(always)]
pub fn columns<S: Simd>(simd: S, row: impl Fn(usize) -> [f32; 4]) -> [Lanes<S>; 4] {
    let load = |lane: usize| f32x4::load_array(simd, row(lane));
    let [a, b, c, d] = transposed([load(0), load(1), load(2), load(3)]);
    let [e, f, g, h] = transposed([load(4), load(5), load(6), load(7)]);
    [a.combine(e), b.combine(f), c.combine(g), d.combine(h)]
}

/// The same for eight vectors.
#[inline(always)]
pub fn vectors<S: Simd>(simd: S, vector: impl Fn(usize) -> Vector) -> [Lanes<S>; 3] {
    let [x, y, z, _] = columns(simd, |lane| bytemuck::cast(vector(lane)));
    [x, y, z]
}

/// The reverse of [`columns`].
#[inline(always)]
pub fn rows<S: Simd>([w, x, y, z]: [Lanes<S>; 4]) -> [[f32; 4]; LANES] {
    let (w, x, y, z) = (w.split(), x.split(), y.split(), z.split());
    let ([a, b, c, d], [e, f, g, h]) = (transposed([w.0, x.0, y.0, z.0]), transposed([w.1, x.1, y.1, z.1]));
    [a.to_array(), b.to_array(), c.to_array(), d.to_array(), e.to_array(), f.to_array(), g.to_array(), h.to_array()]
}

#[inline(always)]
fn transposed<S: Simd>([a, b, c, d]: [f32x4<S>; 4]) -> [f32x4<S>; 4] {
    let ((low, high), (other_low, other_high)) = (a.interleave(c), b.interleave(d));
    let ((a, b), (c, d)) = (low.interleave(other_low), high.interleave(other_high));
    [a, b, c, d]
}

#[inline(always)]
pub fn dot<S: Simd>(a: [Lanes<S>; 3], b: [Lanes<S>; 3]) -> Lanes<S> {
    a[0].mul_add(b[0], a[1].mul_add(b[1], a[2] * b[2]))
}

/// Coefficients run from the highest power down.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: Lanes<S>, coefficients: [f32; N]) -> Lanes<S> {
    let mut sum = Lanes::splat(x.simd, coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// `2^x` for `x <= 0`, to six digits down to `2^-40`, below which it stays there.
#[inline(always)]
pub fn exp2<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let x = x.max(-40.0);
    let whole = x + ROUNDER;
    let power = polynomial(x - (whole - ROUNDER), [0.001_339_5, 0.009_671_8, 0.055_503_4, 0.240_222_1, LN_2, 1.0]);
    (power.bitcast::<i32x8<S>>() + (whole.bitcast::<i32x8<S>>() << 23)).bitcast()
}

/// The natural logarithm of a positive, normal number, to six digits.
#[inline(always)]
pub fn ln<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let exponent = ((x * SQRT_2).bitcast::<i32x8<S>>() >> 23) - 127;
    let near_one: Lanes<S> = (x.bitcast::<i32x8<S>>() - (exponent << 23)).bitcast();
    let z = (near_one - 1.0) / (near_one + 1.0);
    exponent.to_float::<Lanes<S>>().mul_add(LN_2, z * polynomial(z * z, [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]))
}

/// The sine and cosine of `2π turns`, for `turns` from 0 to 1, by way of half the angle.
#[inline(always)]
pub fn sin_cos_turns<S: Simd>(turns: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    const SINE: [f32; 6] = [-1.0 / 39_916_800.0, 1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];
    const COSINE: [f32; 7] =
        [1.0 / 479_001_600.0, -1.0 / 3_628_800.0, 1.0 / 40_320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0];
    let x = (turns - 0.5) * PI;
    let (sin, cos) = (x * polynomial(x * x, SINE), polynomial(x * x, COSINE));
    (sin * cos * -2.0, (sin - cos) * (sin + cos))
}

/// The angle of `(x, y)` from the `x` axis in turns, from 0 to 1.
#[inline(always)]
pub fn angle_in_turns<S: Simd>(y: Lanes<S>, x: Lanes<S>) -> Lanes<S> {
    let ratio = x.abs().min(y.abs()) / x.abs().max(y.abs()).max(f32::MIN_POSITIVE);
    let angle = (ratio * ratio).mul_add(polynomial(ratio * ratio, ARCTANGENT), 1.0) * ratio * (0.5 / PI);
    let angle = y.abs().simd_gt(x.abs()).select(-angle + 0.25, angle);
    let angle = x.simd_lt(0.0).select(-angle + 0.5, angle);
    y.simd_lt(0.0).select(-angle + 1.0, angle)
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn functions_match_the_library() {
        for x in (1..=10_000).map(|i| i as f32 / 10_000.0) {
            let found = dispatch!(Level::new(), simd => {
                let lanes = Lanes::splat(simd, x);
                let (sin, cos) = sin_cos_turns(lanes);
                rows([sin, cos, ln(lanes * lanes), exp2(lanes * -30.0)])[5]
            });
            let (sin, cos) = (f64::from(x) * std::f64::consts::TAU).sin_cos();
            let errors = [found[0] - sin as f32, found[1] - cos as f32, (found[2] - (x * x).ln()) / 4.0];
            assert!(errors.iter().all(|error| error.abs() < 1e-6), "{x} {errors:?}");
            assert!((found[3] / (x * -30.0).exp2() - 1.0).abs() < 5e-6, "{x}");
        }
    }
}
