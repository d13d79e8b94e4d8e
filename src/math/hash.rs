/// Combines two values into 64 well-mixed bits. The order matters, and nearby inputs do not collide.
#[inline]
pub fn hash(a: u64, b: u64) -> u64 {
    mix(mix(a).wrapping_add(b))
}

/// The SplitMix64 step, a bijection.
#[inline]
pub fn mix(x: u64) -> u64 {
    let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// Maps random bits to a number from 0 up to, but not including, 1.
#[inline(always)]
pub fn unit_float(bits: u32) -> f32 {
    (bits >> 8) as i32 as f32 * (1.0 / (1 << 24) as f32)
}
