//! The random numbers of one camera sample. They are asked for by address, so a path is a pure function of them.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use super::sobol;
use crate::math::{BELOW_ONE, hash, mix, unit_float};

pub const BLOCK_SIZE: usize = 8;

/// Numbers from 0 up to 1. Under Sobol each half is a four-dimensional pattern, best in its first two.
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
pub struct Branch(u64);

impl Branch {
    pub const TRUNK: Self = Self(0);

    /// The `number`th continuation at a depth. The first carries its parent on.
    #[inline]
    pub fn child(self, depth: u32, number: u32) -> Self {
        if number == 0 { self } else { Self(hash(self.0, u64::from(depth) << 32 | u64::from(number))) }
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

    #[inline(always)]
    pub fn block(&self, branch: Branch, position: u32) -> Block {
        let address = |seed: u64| mix((seed ^ branch.0).wrapping_add(position.into()));
        match *self {
            Self::Sobol { seed, index } => sobol::block(address(seed), index),
            Self::Independent { seed } => independent(address(seed)),
            Self::Stored { values, seed } => {
                let values = values.get(position as usize * BLOCK_SIZE..).filter(|_| branch == Branch::TRUNK);
                stored(values.unwrap_or_default(), address(seed))
            }
        }
    }
}

fn stored(values: &[f32], seed: u64) -> Block {
    let mut block = independent(seed);
    block.iter_mut().zip(values).for_each(|(number, value)| *number = value.clamp(0.0, BELOW_ONE));
    block
}

fn independent(seed: u64) -> Block {
    let words: [u64; BLOCK_SIZE / 2] = Xoshiro256PlusPlus::seed_from_u64(seed).random();
    bytemuck::cast::<_, [u32; BLOCK_SIZE]>(words).map(unit_float)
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
