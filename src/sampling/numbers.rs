//! The random numbers of one camera sample. They are asked for by address, so a path is a pure function of them.

use fearless_simd::{Level, dispatch, i32x8, prelude::*, u32x8};
use fearless_simd_macros::simd;
use serde::{Deserialize, Serialize};

use super::sobol;
use crate::math::lanes::{LANES, Lanes, columns, rows};
use crate::math::{BELOW_ONE, hash};

pub const BLOCK_SIZE: usize = 8;

/// Numbers from 0 up to 1. Under Sobol they are a four-dimensional pattern, best in its first two.
pub type Quartet = [f32; 4];

/// Two quartets.
pub type Block = [f32; BLOCK_SIZE];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampler {
    Independent,
    /// Two independently Owen-scrambled Sobol sequences, which take turns.
    Sobol,
}

/// One line of descent in a path that splits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Branch(u32);

impl Branch {
    pub const TRUNK: Self = Self(0);

    /// The `number`th continuation at a depth. The first carries its parent on.
    #[inline]
    pub fn child(self, depth: u32, number: u32) -> Self {
        let stride = depth.wrapping_mul(0x85eb_ca77);
        Self(self.0.wrapping_add(number.wrapping_mul(stride ^ stride >> 15 | 1)))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Numbers<'a> {
    Independent {
        seed: u64,
    },
    Sobol {
        seed: u64,
        index: u16,
    },
    /// The trunk's blocks one after another. Every other address is independent, from `seed`.
    Stored {
        values: &'a [f32],
        seed: u64,
    },
}

impl Numbers<'_> {
    /// The numbers of the `index`th sample of the pixel whose seed this is.
    #[inline]
    pub fn new(sampler: Sampler, pixel_seed: u64, index: u32) -> Self {
        match sampler {
            Sampler::Independent => Self::Independent { seed: hash(pixel_seed, index.into()) },
            // A scramble lasts for 2^16 points; then another takes over.
            Sampler::Sobol => {
                Self::Sobol { seed: hash(pixel_seed, u64::from(index & !0x1_fffe)), index: (index >> 1) as u16 }
            }
        }
    }

    /// The quartets at `2 position` and the next.
    #[inline]
    pub fn block(&self, branch: Branch, position: u32) -> Block {
        let (mut addresses, mut quartets) = ([self.stream().at(branch, 2 * position); LANES], [[0.0; 4]; LANES]);
        addresses[1] = self.stream().at(branch, 2 * position + 1);
        dispatch!(Level::new(), simd => draw(simd, self.sampler(), &[addresses], std::slice::from_mut(&mut quartets)));
        (0..2).for_each(|half| self.recall(branch, 2 * position + half, &mut quartets[half as usize]));
        bytemuck::cast([quartets[0], quartets[1]])
    }

    #[inline]
    pub fn sampler(&self) -> Sampler {
        if matches!(self, Self::Sobol { .. }) { Sampler::Sobol } else { Sampler::Independent }
    }

    #[inline]
    pub fn stream(&self) -> Stream {
        let (Self::Independent { seed } | Self::Sobol { seed, .. } | Self::Stored { seed, .. }) = *self;
        let index = if let Self::Sobol { index, .. } = *self { index.into() } else { 0 };
        Stream([seed as u32, (seed >> 32) as u32, index])
    }

    /// Puts any stored numbers in the place of the drawn ones.
    #[inline]
    pub fn recall(&self, branch: Branch, place: u32, quartet: &mut Quartet) {
        if let (Self::Stored { values, .. }, Branch::TRUNK) = (self, branch) {
            let values = values.get(4 * place as usize..).unwrap_or_default();
            quartet.iter_mut().zip(values).for_each(|(number, value)| *number = value.clamp(0.0, BELOW_ONE));
        }
    }
}

/// What a sample's numbers are drawn from: its seed and its index.
#[derive(Clone, Copy, Debug)]
pub struct Stream([u32; 3]);

/// A quartet that is yet to be drawn.
type Address = [u32; 4];

impl Stream {
    #[inline(always)]
    fn at(self, branch: Branch, place: u32) -> Address {
        let Self([low, high, index]) = self;
        [low, high, index, branch.0.wrapping_add(place.wrapping_mul(0x9e37_79b9))]
    }
}

/// Quartets that are asked for one by one, and drawn together.
#[derive(Default)]
pub struct Batch {
    addresses: Vec<Address>,
    quartets: Vec<Quartet>,
}

impl Batch {
    /// Asks for the `place`th quartet of a branch.
    #[inline(always)]
    pub fn ask(&mut self, stream: Stream, branch: Branch, place: u32) {
        self.addresses.push(stream.at(branch, place));
    }

    /// Those that have been asked for since the last call, in order.
    #[inline]
    pub fn draw(&mut self, sampler: Sampler) -> &mut [Quartet] {
        let Self { addresses, quartets } = self;
        let count = addresses.len();
        addresses.extend_from_slice(&[[0; 4]; LANES - 1]);
        quartets.resize(quartets.len().max(addresses.len()), [0.0; 4]);
        dispatch!(Level::new(), simd => draw(simd, sampler, addresses.as_chunks().0, quartets.as_chunks_mut().0));
        addresses.clear();
        &mut quartets[..count]
    }
}

#[simd]
fn draw<S: Simd>(simd: S, sampler: Sampler, addresses: &[[Address; LANES]], quartets: &mut [[Quartet; LANES]]) {
    for (addresses, quartets) in addresses.iter().zip(quartets) {
        let [low, high, index, place] = columns(simd, |lane| bytemuck::cast(addresses[lane]));
        let a = mix(mix(place.bitcast()) + low.bitcast::<u32x8<S>>());
        let b = mix(a + high.bitcast::<u32x8<S>>());
        let mut bits = [mix(a ^ b), mix(a + b * 3), mix(a - b * 5), mix((a * 7) ^ b)];
        if sampler == Sampler::Sobol {
            bits = sobol::points(index.bitcast(), b, bits);
        }
        *quartets = rows([fraction(bits[0]), fraction(bits[1]), fraction(bits[2]), fraction(bits[3])]);
    }
}

/// A bijection in which each bit affects all, with the multipliers that Wellons (2018) found.
#[inline(always)]
fn mix<S: Simd>(x: u32x8<S>) -> u32x8<S> {
    let x = (x ^ (x >> 16) ^ 0x297a_2d39) * 0x7feb_352d;
    let x = (x ^ (x >> 15)) * 0x846c_a68b;
    x ^ (x >> 16)
}

#[inline(always)]
fn fraction<S: Simd>(bits: u32x8<S>) -> Lanes<S> {
    (bits >> 8).bitcast::<i32x8<S>>().to_float::<Lanes<S>>() * (1.0 / (1 << 24) as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sobol_half_is_a_net() {
        for (half, start, dimension) in [(0, 0, 0), (1, 0, 4), (0, 1 << 17, 0), (1, 512, 4)] {
            let block = |i: u32| Numbers::new(Sampler::Sobol, 7, start + 2 * i + half).block(Branch::TRUNK, 3);
            for columns in (0..=8).map(|bits| 1 << bits) {
                let cell = |b: Block| {
                    ((b[dimension] * columns as f32) as u32, (b[dimension + 1] * (256 / columns) as f32) as u32)
                };
                assert_eq!((0..256).map(block).map(cell).collect::<std::collections::HashSet<_>>().len(), 256);
            }
        }
    }

    /// The product of two numbers less a half each has mean 0 and deviation 1/12 if they are independent and uniform.
    #[test]
    fn addresses_are_uncorrelated() {
        const COUNT: u32 = 20_000;
        for sampler in [Sampler::Independent, Sampler::Sobol] {
            let mut sums = [[0.0; 32]; 32];
            for seed in 0..COUNT {
                let [numbers, other_half] = [4, 5].map(|index| Numbers::new(sampler, seed.into(), index));
                let blocks = [
                    numbers.block(Branch::TRUNK, 1),
                    numbers.block(Branch::TRUNK, 2),
                    numbers.block(Branch::TRUNK.child(1, 1), 2),
                    other_half.block(Branch::TRUNK, 1),
                ];
                for (row, a) in sums.iter_mut().zip(blocks.as_flattened()) {
                    row.iter_mut().zip(blocks.as_flattened()).for_each(|(sum, b)| *sum += (a - 0.5) * (b - 0.5));
                }
            }
            for (i, j) in (0..32).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                let error = 12.0 * sums[i][j] / COUNT as f32 - f32::from(i == j);
                assert!(error.abs() < 4.5 / (COUNT as f32).sqrt(), "{sampler:?} {i} {j} {error}");
            }
        }
    }
}
