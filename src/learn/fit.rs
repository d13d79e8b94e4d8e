//! Fits a guide to weighted directions by expectation maximisation, one batch at a time.
//!
//! That maximises their weighted likelihood, which is the cross-entropy method. The BSDF is one more component of the
//! mixture, so the lobes are spent on what it samples badly.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::guide::{Guide, LOBES, Lobe};
use crate::math::Vector;
use crate::math::lanes::{Lanes, dot};

/// A direction that brought light.
#[derive(Clone, Copy)]
pub(super) struct Observation {
    /// From the guide's anchor.
    pub offset: Vector,
    pub direction: Vector,
    /// The integrand over the pdf that drew it.
    pub weight: f32,
    pub bsdf_pdf: f32,
    /// One over the distance of the surface that it came from.
    pub nearness: f32,
}

/// What all batches so far say of each lobe.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Fit([Evidence; LOBES]);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Evidence {
    /// `Σ w` and `Σ w²`, where `w` is the lobe's share of an observation's weight.
    weight: f32,
    squares: f32,
    /// `Σ w (1 - cos θ)`, about the axis.
    spread: f32,
    axis: Vec3,
    nearness: f32,
    /// `Σ w x²`, where `x` is the part of the offset across the axis: how well `nearness` is known.
    leverage: f32,
}

/// One batch's sums about the lobes that they were taken with.
#[derive(Default)]
struct Sums {
    weight: [f32; LOBES],
    squares: [f32; LOBES],
    spread: [f32; LOBES],
    miss: [[f32; LOBES]; 3],
    /// `Σ w miss · offset`.
    drift: [f32; LOBES],
    leverage: [f32; LOBES],
    nearness: [f32; LOBES],
}

/// A lobe with less of the weight is tried elsewhere.
const WEAK: f32 = 0.03;

/// `1 - cos θ` of a new lobe.
const FRESH_SPREAD: f32 = 0.1;

impl Fit {
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|lobe| lobe.weight == 0.0)
    }

    /// Keeps a share of the evidence.
    pub fn fade(&mut self, share: f32) {
        self.0.iter_mut().for_each(|lobe| lobe.fade(share));
    }

    pub fn move_anchor(&mut self, shift: Vector) {
        for lobe in &mut self.0 {
            let (axis, distance) = (lobe.axis - lobe.nearness * Vec3::from(shift)).normalize_and_length();
            (lobe.axis, lobe.nearness) = (axis, lobe.nearness / distance.max(0.5));
        }
    }

    /// Takes in a batch. The BSDF has `bsdf_share` of the mixture, and `radius` is the size of the offsets.
    pub fn learn(&mut self, batch: &[Observation], bsdf_share: f32, radius: f32) -> Guide {
        let rounds = if self.is_empty() { 4 } else { 2 };
        let mut current = self.clone();
        current.renew_lobes(batch, bsdf_share, self);
        for _ in 0..rounds {
            let guide = current.guide();
            let sums = dispatch!(Level::new(), simd => expect(simd, &guide, batch, bsdf_share));
            current.0 = std::array::from_fn(|i| self.0[i].with(&current.0[i], &sums, i, radius));
        }
        *self = current;
        self.guide()
    }

    /// Moves lobes that explain next to nothing onto observations that are explained badly.
    fn renew_lobes(&mut self, batch: &[Observation], bsdf_share: f32, past: &mut Self) {
        let (guide, is_new) = (self.guide(), self.is_empty());
        let total = self.0.iter().map(|lobe| lobe.weight).sum::<f32>();
        let weakest = (0..LOBES).min_by(|&a, &b| self.0[a].weight.total_cmp(&self.0[b].weight)).unwrap_or(0);
        let lobes = match self.0[weakest].weight {
            _ if is_new => 0..LOBES,
            weight if weight < WEAK * total => weakest..weakest + 1,
            _ => return,
        };
        let need = |seen: &Observation| {
            let view = super::GuideView { guide: &guide, offset: seen.offset };
            if is_new {
                seen.weight
            } else {
                seen.weight / (bsdf_share * seen.bsdf_pdf + view.pdf(seen.direction) + 0.01)
            }
        };
        let needs: Vec<f32> = batch
            .iter()
            .scan(0.0, |sum, seen| {
                *sum += need(seen);
                Some(*sum)
            })
            .collect();
        let Some(&all) = needs.last() else { return };
        for (i, lobe) in lobes.clone().enumerate() {
            let place = needs.partition_point(|&sum| sum < all * (i as f32 + 0.5) / lobes.len() as f32);
            let seen = &batch[place.min(batch.len() - 1)];
            let weight = if is_new { 1.0 } else { 0.05 * total };
            let fresh = Evidence {
                axis: (seen.direction + seen.nearness * seen.offset).normalize_or(seen.direction).into(),
                nearness: seen.nearness,
                ..Evidence::default()
            };
            past.0[lobe] = fresh;
            self.0[lobe] = Evidence { weight, squares: weight * weight, ..fresh };
        }
    }

    pub fn guide(&self) -> Guide {
        let floor = (1e-3 * self.0.iter().map(|lobe| lobe.weight).sum::<f32>()).max(1e-30);
        Guide::new(&self.0.map(|lobe| {
            // Few observations lie closer to their own mean than to the true one, so they count as a wide lobe.
            let doubt = (lobe.squares / lobe.weight.powi(2).max(1e-30)).clamp(1e-6, 1.0);
            let spread = lobe.spread / lobe.weight.max(1e-30) * (1.0 + doubt);
            let length = 1.0 - (spread + FRESH_SPREAD * doubt * doubt).clamp(2e-5, 0.7);
            let sharpness = length * (3.0 - length * length) / (1.0 - length * length);
            Lobe {
                weight: lobe.weight + floor,
                axis: lobe.axis.normalize_or(Vec3::Z),
                sharpness,
                nearness: lobe.nearness,
            }
        }))
    }
}

impl Evidence {
    fn fade(&mut self, share: f32) {
        self.weight *= share;
        self.squares *= share * share;
        self.spread *= share;
        self.leverage *= share;
    }

    /// The maximisation step: this evidence, plus a batch's sums about `current`.
    fn with(&self, current: &Self, sums: &Sums, lobe: usize, radius: f32) -> Self {
        let weight = self.weight + sums.weight[lobe];
        if weight < 1e-15 {
            return Self { axis: current.axis, ..Self::default() };
        }
        // Everything is measured from the current axis, which keeps the digits of a narrow lobe.
        let past_miss = self.axis - current.axis;
        let past_length = self.weight - self.spread;
        let miss = Vec3::from(sums.miss.map(|axis| axis[lobe])) + past_length * past_miss - self.spread * current.axis;
        let spread = self.spread + 0.5 * past_length * past_miss.length_squared() + sums.spread[lobe];
        let (axis, length) = (weight * current.axis + miss).normalize_and_length();
        let spread = (spread - 0.5 * length * axis.distance_squared(current.axis)).max(0.0);

        // A source's nearness is the slope of the direction against the offset, by least squares. While that
        // is uncertain, the distances that the rays went stand in; they would mislead at a window or a mirror.
        let (leverage, squares) = (self.leverage + sums.leverage[lobe], self.squares + sums.squares[lobe]);
        let ridge = (2.0 * squares / weight * radius * radius).max(1e-30);
        let seen_nearness = (self.weight * self.nearness + sums.nearness[lobe]) / weight;
        let pull = self.leverage * self.nearness + sums.leverage[lobe] * current.nearness - sums.drift[lobe];
        let nearness = ((pull + ridge * seen_nearness) / (leverage + ridge)).min(0.5 / radius).max(0.0);
        Self { weight, squares, spread, axis, nearness, leverage }
    }
}

/// The expectation step: shares each observation among the lobes and the BSDF, in proportion to their densities.
#[simd]
fn expect<S: Simd>(simd: S, guide: &Guide, batch: &[Observation], bsdf_share: f32) -> Sums {
    let zero = Lanes::splat(simd, 0.0);
    let (mut weight, mut squares, mut spread, mut miss, mut drift, mut leverage) =
        (zero, zero, zero, [zero; 3], zero, zero);
    let mut nearness = zero;
    let odds = bsdf_share / (1.0 - bsdf_share);
    for seen in batch {
        let (densities, misses) = guide.densities(simd, seen.offset, seen.direction);
        let shares = densities * (seen.weight / (densities.reduce_sum() + odds * seen.bsdf_pdf + 1e-6));
        let across = seen.offset.reject_from_normalized(seen.direction);
        weight += shares;
        nearness = shares.mul_add(seen.nearness, nearness);
        squares = shares.mul_add(shares + 1e-12, squares);
        spread = shares.mul_add(dot(misses, misses) * 0.5, spread);
        miss = [
            shares.mul_add(misses[0], miss[0]),
            shares.mul_add(misses[1], miss[1]),
            shares.mul_add(misses[2], miss[2]),
        ];
        drift = shares.mul_add(dot(misses, [zero + across.x, zero + across.y, zero + across.z]), drift);
        leverage = shares.mul_add(across.length_squared(), leverage);
    }
    Sums {
        weight: weight.to_array(),
        squares: squares.to_array(),
        spread: spread.to_array(),
        miss: [miss[0].to_array(), miss[1].to_array(), miss[2].to_array()],
        drift: drift.to_array(),
        leverage: leverage.to_array(),
        nearness: nearness.to_array(),
    }
}
