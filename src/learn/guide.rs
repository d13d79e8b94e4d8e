//! A mixture of von Mises-Fisher lobes over directions, each of which turns to follow its source as the point moves
//! (after Ruppert, Herholz and Lensch 2020).

use std::f32::consts::{LOG2_E, TAU};

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use glam::{Vec2, Vec3};
use serde::{Deserialize, Serialize};

use crate::math::{Frame, Vector};
use crate::sampling::warp;

pub(super) const LOBES: usize = 8;

/// One number for each lobe.
pub(super) type Lanes<S> = fearless_simd::f32x8<S>;
type IntegerLanes<S> = fearless_simd::i32x8<S>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Lobe {
    pub weight: f32,
    /// The mean direction at the guide's anchor.
    pub axis: Vec3,
    /// κ: the density falls by `e` where `1 - cos θ = 1 / κ`.
    pub sharpness: f32,
    /// One over the distance of the source.
    pub nearness: f32,
}

/// The lobes, laid out for vector instructions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[repr(C, align(32))]
pub struct Guide {
    axes: [[f32; LOBES]; 3],
    sharpness: [f32; LOBES],
    nearness: [f32; LOBES],
    /// Each lobe's weighted density along its axis.
    peaks: [f32; LOBES],
    /// Running totals of the weights.
    totals: [f32; LOBES],
}

/// A guide as seen from a point, which lies at `offset` from its anchor.
#[derive(Clone, Copy)]
pub struct GuideView<'a> {
    pub guide: &'a Guide,
    pub offset: Vector,
}

impl Guide {
    /// The weights must have a positive sum.
    pub(super) fn new(lobes: &[Lobe; LOBES]) -> Self {
        let (sum, mut total) = (lobes.iter().map(|lobe| lobe.weight).sum::<f32>(), 0.0);
        let mut totals = lobes.map(|lobe| {
            total += lobe.weight / sum;
            total
        });
        totals[LOBES - 1] = 1.0;
        Self {
            axes: [0, 1, 2].map(|axis| lobes.map(|lobe| lobe.axis[axis])),
            sharpness: lobes.map(|lobe| lobe.sharpness),
            nearness: lobes.map(|lobe| lobe.nearness),
            peaks: lobes.map(|lobe| lobe.weight / sum * lobe.sharpness / (TAU * coverage(lobe.sharpness))),
            totals,
        }
    }

    /// Each lobe's weighted density, and the direction's difference from its axis at this offset.
    #[inline(always)]
    pub(super) fn densities<S: Simd>(&self, simd: S, offset: Vector, direction: Vector) -> (Lanes<S>, [Lanes<S>; 3]) {
        let nearness = Lanes::load_array_ref(simd, &self.nearness);
        let x = nearness.mul_add(-offset.x, Lanes::load_array_ref(simd, &self.axes[0]));
        let y = nearness.mul_add(-offset.y, Lanes::load_array_ref(simd, &self.axes[1]));
        let z = nearness.mul_add(-offset.z, Lanes::load_array_ref(simd, &self.axes[2]));
        let scale = -dot([x, y, z], [x, y, z]).max(1e-30).sqrt().recip();
        let miss = [x.mul_add(scale, direction.x), y.mul_add(scale, direction.y), z.mul_add(scale, direction.z)];
        let exponent = dot(miss, miss) * (Lanes::load_array_ref(simd, &self.sharpness) * (-0.5 * LOG2_E));
        (exp2(simd, exponent) * Lanes::load_array_ref(simd, &self.peaks), miss)
    }
}

impl GuideView<'_> {
    #[inline]
    pub fn pdf(&self, direction: Vector) -> f32 {
        dispatch!(Level::new(), simd => pdf(simd, self, direction))
    }

    #[inline(always)]
    pub fn sample(&self, u: Vec2) -> Vector {
        let guide = self.guide;
        let lobe = guide.totals.iter().filter(|&&total| total <= u.x).count().min(LOBES - 1);
        let start = if lobe > 0 { guide.totals[lobe - 1] } else { 0.0 };
        let around = ((u.x - start) / (guide.totals[lobe] - start)).min(1.0);
        let axis = Vector::from(guide.axes.each_ref().map(|axis| axis[lobe])) - guide.nearness[lobe] * self.offset;
        let sharpness = guide.sharpness[lobe];
        let drop = -(1.0 - u.y * coverage(sharpness)).ln() / sharpness;
        Frame::around(axis.normalize_or(Vector::Z)).to_world(warp::below_pole(drop.min(2.0), around))
    }
}

#[simd]
fn pdf<S: Simd>(simd: S, view: &GuideView, direction: Vector) -> f32 {
    view.guide.densities(simd, view.offset, direction).0.reduce_sum()
}

/// `1 - exp(-2κ)`.
#[inline]
fn coverage(sharpness: f32) -> f32 {
    if sharpness > 9.0 { 1.0 } else { 1.0 - (-2.0 * sharpness).exp() }
}

#[inline(always)]
pub(super) fn dot<S: Simd>(a: [Lanes<S>; 3], b: [Lanes<S>; 3]) -> Lanes<S> {
    a[0].mul_add(b[0], a[1].mul_add(b[1], a[2] * b[2]))
}

/// `2^x` for `x <= 0`, to six digits down to `2^-40`, below which it stays there.
#[inline(always)]
fn exp2<S: Simd>(simd: S, x: Lanes<S>) -> Lanes<S> {
    // Adding this rounds to a whole number, and leaves that in the lowest bits.
    const ROUNDER: f32 = 12_582_912.0;
    let x = x.max(-40.0);
    let whole = x + ROUNDER;
    let f = x - (whole - ROUNDER);
    let power = Lanes::splat(simd, 0.001_339_5).mul_add(f, 0.009_671_8).mul_add(f, 0.055_503_4);
    let power = power.mul_add(f, 0.240_222_1).mul_add(f, std::f32::consts::LN_2).mul_add(f, 1.0);
    (power.bitcast::<IntegerLanes<S>>() + (whole.bitcast::<IntegerLanes<S>>() << 23)).bitcast()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sampling::chi_square::{SIGNIFICANCE, assert_fits, p_value};

    #[test]
    fn samples_follow_the_pdf_wherever_the_lobes_are_seen_from() {
        let guide = &Guide::new(&std::array::from_fn(|i| Lobe {
            weight: 1.0 + i as f32,
            axis: warp::below_pole(0.25 * i as f32, i as f32 * 0.38 % 1.0).into(),
            sharpness: 0.5 * 2f32.powi(i as i32),
            nearness: (i % 3) as f32,
        }));
        let [here, there] = [Vector::ZERO, Vector::new(0.2, -0.1, 0.1)].map(|offset| GuideView { guide, offset });
        for view in [here, there] {
            assert_fits("guide", |_, u| Some(view.sample(u)), |direction| view.pdf(direction));
        }
        let without_parallax = p_value(|_, u| Some(there.sample(u)), |direction| here.pdf(direction));
        assert!(without_parallax < SIGNIFICANCE);
    }
}
