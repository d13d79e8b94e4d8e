//! A mixture of von Mises-Fisher lobes over directions, each of which turns to follow its source as the point moves
//! (after Ruppert, Herholz and Lensch 2020).

use std::f32::consts::{LOG2_E, TAU};

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use glam::{Vec2, Vec3, Vec4};
use serde::{Deserialize, Serialize};

use crate::math::lanes::{LANES, Lanes, dot, exp2};
use crate::math::{Vector, Wave};
use crate::sampling::polar::Polar;

pub(super) const LOBES: usize = LANES;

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
        let miss = self.miss(simd, offset, direction);
        (self.density_at(dot(miss, miss)), miss)
    }

    #[inline(always)]
    fn miss<S: Simd>(&self, simd: S, offset: Vector, direction: Vector) -> [Lanes<S>; 3] {
        let nearness = Lanes::load_array_ref(simd, &self.nearness);
        let x = nearness.mul_add(offset.x, -Lanes::load_array_ref(simd, &self.axes[0]));
        let y = nearness.mul_add(offset.y, -Lanes::load_array_ref(simd, &self.axes[1]));
        let z = nearness.mul_add(offset.z, -Lanes::load_array_ref(simd, &self.axes[2]));
        let scale = dot([x, y, z], [x, y, z]).max(1e-30).sqrt().recip();
        [x.mul_add(scale, direction.x), y.mul_add(scale, direction.y), z.mul_add(scale, direction.z)]
    }

    #[inline(always)]
    fn density_at<S: Simd>(&self, squared_miss: Lanes<S>) -> Lanes<S> {
        let exponent = squared_miss * (Lanes::load_array_ref(squared_miss.simd, &self.sharpness) * (-0.5 * LOG2_E));
        exp2(exponent) * Lanes::load_array_ref(squared_miss.simd, &self.peaks)
    }
}

impl GuideView<'_> {
    pub fn pdf(&self, direction: Vector) -> f32 {
        let mut found = 0.0;
        Self::pdfs(&[(*self, direction)], |_, pdf| found = pdf);
        found
    }

    /// Reports the place and the density of each of a wave of directions.
    #[inline(always)]
    pub fn pdfs(directions: &[(Self, Vector)], report: impl FnMut(usize, f32)) {
        dispatch!(Level::new(), simd => pdfs(simd, directions, report))
    }

    /// Picks a lobe, which draws the direction.
    #[inline(always)]
    pub fn sample(&self, u: Vec2) -> Polar {
        let guide = self.guide;
        let passed = |totals: &[f32]| Vec4::from_slice(totals).cmple(Vec4::splat(u.x)).bitmask();
        let lobe = (passed(&guide.totals[..4]) | passed(&guide.totals[4..]) << 4).trailing_ones() as usize % LOBES;
        let start = guide.totals[(lobe + LOBES - 1) % LOBES] * f32::from(lobe > 0);
        let axis = Vector::new(guide.axes[0][lobe], guide.axes[1][lobe], guide.axes[2][lobe]);
        let u = u.with_x((u.x - start) / (guide.totals[lobe] - start));
        Polar::fisher(axis - guide.nearness[lobe] * self.offset, guide.sharpness[lobe], u)
    }
}

#[simd]
fn pdfs<S: Simd>(simd: S, directions: &[(GuideView, Vector)], mut report: impl FnMut(usize, f32)) {
    // In two loops, each short enough for the processor to overlap its turns.
    let mut squares = Wave::new();
    for (view, direction) in directions {
        let miss = view.guide.miss(simd, view.offset, *direction);
        squares.push(dot(miss, miss));
    }
    for (place, ((view, _), &square)) in directions.iter().zip(&squares).enumerate() {
        report(place, view.guide.density_at(square).reduce_sum());
    }
}

/// `1 - exp(-2κ)`.
#[inline]
fn coverage(sharpness: f32) -> f32 {
    if sharpness > 9.0 { 1.0 } else { 1.0 - (-2.0 * sharpness).exp() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sampling::chi_square::{SIGNIFICANCE, assert_fits, p_value};
    use crate::sampling::warp;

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
            assert_fits("guide", |_, u| Some(view.sample(u).direction()), |direction| view.pdf(direction));
        }
        let without_parallax = p_value(|_, u| Some(there.sample(u).direction()), |direction| here.pdf(direction));
        assert!(without_parallax < SIGNIFICANCE);
    }
}
