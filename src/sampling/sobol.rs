//! Owen-scrambled Sobol points, padded from shuffled four-dimensional sets (Burley 2020).
//!
//! Values are held with their bits reversed, where a hash in which each bit depends only on lower ones is a nested
//! scramble (Laine and Karras 2011).

use fearless_simd::{prelude::*, u32x8};

use crate::math::lanes::columns;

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

/// Each lane's point of the set that one key shuffles and four others scramble, as fractions of 2^32.
#[inline(always)]
pub fn points<S: Simd>(index: u32x8<S>, shuffle: u32x8<S>, keys: [u32x8<S>; 4]) -> [u32x8<S>; 4] {
    let shuffled = scramble(index.reverse_bits() >> 16, shuffle).to_array();
    let plain = columns(index.simd, |lane| {
        let [low, high, ..] = shuffled[lane].to_le_bytes().map(usize::from);
        bytemuck::cast::<[u32; 4], _>(std::array::from_fn(|i| POINTS[0][low][i] ^ POINTS[1][high][i]))
    });
    let mut points = keys;
    for (point, plain) in points.iter_mut().zip(plain) {
        *point = scramble(plain.bitcast(), *point).reverse_bits();
    }
    points
}

/// A keyed permutation in which no bit affects a lower one, with the multipliers that Vegdahl (2021) found.
#[inline(always)]
fn scramble<S: Simd>(x: u32x8<S>, key: u32x8<S>) -> u32x8<S> {
    let x = ((x ^ (x * 0x3d20_adea)) + key) * (key >> 16 | 1);
    let x = x ^ (x * 0x0552_6c56);
    x ^ (x * 0x53a2_2864)
}
