//! Owen-scrambled Sobol points, padded from shuffled four-dimensional sets (Burley 2020).
//!
//! Values are held with their bits reversed, where a hash in which each bit depends only on lower ones is a nested
//! scramble (Laine and Karras 2011).

use fearless_simd::{Level, dispatch, f32x8, i32x8, prelude::*, u32x4, u32x8};
use fearless_simd_macros::simd;

use super::Block;

/// The first four dimensions' reversed values for each low and each high byte of a reversed index.
static POINTS: [[[u32; 4]; 256]; 2] = {
    // Direction numbers for the primitive polynomials x + 1, x² + x + 1 and x³ + x + 1, reversed.
    let mut directions = [[1, 1, 1, 1]; 16];
    let mut bit = 1;
    while bit < 16 {
        let last = directions[bit - 1];
        let second = directions[bit.saturating_sub(2)];
        let third = directions[bit.saturating_sub(3)][3];
        directions[bit] = [
            1 << bit,
            last[1] ^ last[1] << 1,
            if bit < 2 { 3 } else { last[2] ^ second[2] ^ second[2] << 2 },
            if bit < 3 { [1, 3, 4][bit] } else { second[3] ^ third ^ third << 3 },
        ];
        bit += 1;
    }
    let mut points = [[[0; 4]; 256]; 2];
    let mut entry: usize = 0;
    while entry < 2 * 256 * 4 {
        let (half, byte, dimension) = (entry / 1024, entry / 4 % 256, entry % 4);
        if byte > 0 {
            let direction = directions[15 - 8 * half - byte.trailing_zeros() as usize][dimension];
            points[half][byte][dimension] = points[half][byte & (byte - 1)][dimension] ^ direction;
        }
        entry += 1;
    }
    points
};

/// The `index`th point of two four-dimensional sets.
#[inline(always)]
pub fn block(seed: u64, index: u16) -> Block {
    dispatch!(Level::new(), simd => scrambled_points(simd, seed, index))
}

#[simd]
fn scrambled_points<S: Simd>(simd: S, seed: u64, index: u16) -> Block {
    const LANES: [u32; 8] =
        [0x2c1b_3c6d, 0x297a_2d39, 0x9e37_79b1, 0x85eb_ca77, 0xc2b2_ae3d, 0x27d4_eb2f, 0x1656_67b1, 0x7feb_352d];
    let lanes = u32x8::load_array(simd, LANES);
    let keys = (lanes ^ seed as u32) * lanes;
    let keys = (keys ^ (keys >> 16) ^ (seed >> 32) as u32) * 0x846c_a68b;
    let keys = keys ^ (keys >> 15);

    let shuffle_keys = (keys ^ (keys >> 11)) * 0x21f0_aaad;
    let shuffled = scramble(u32x8::splat(simd, index.reverse_bits().into()), shuffle_keys ^ (shuffle_keys >> 15));
    let points = point(simd, shuffled[0]).combine(point(simd, shuffled[4]));
    let bits: i32x8<S> = (scramble(points, keys).reverse_bits() >> 8).bitcast();
    (bits.to_float::<f32x8<S>>() * (1.0 / (1 << 24) as f32)).to_array()
}

#[inline(always)]
fn point<S: Simd>(simd: S, reversed_index: u32) -> u32x4<S> {
    let [low, high, ..] = reversed_index.to_le_bytes().map(usize::from);
    u32x4::load_array_ref(simd, &POINTS[0][low]) ^ u32x4::load_array_ref(simd, &POINTS[1][high])
}

/// A keyed permutation in which no bit affects a lower one, with the multipliers that Vegdahl (2021) found.
#[inline(always)]
fn scramble<S: Simd>(x: u32x8<S>, key: u32x8<S>) -> u32x8<S> {
    let x = ((x ^ (x * 0x3d20_adea)) + key) * (key >> 16 | 1);
    let x = x ^ (x * 0x0552_6c56);
    x ^ (x * 0x53a2_2864)
}
