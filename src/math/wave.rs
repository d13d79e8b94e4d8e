//! Small batches that go through each step together. One item's look-ups and arithmetic are a chain in which the
//! processor mostly waits; a short loop over many items lets it work on several chains at once.

/// The most items in a wave: one for each bit of a mask.
pub const WAVE: usize = 64;

pub type Wave<T> = arrayvec::ArrayVec<T, WAVE>;

/// A bit for each item of a wave that passes a test.
#[inline(always)]
pub fn mask<T>(items: &[T], test: impl Fn(&T) -> bool) -> u64 {
    items.iter().enumerate().fold(0, |mask, (place, item)| mask | u64::from(test(item)) << place)
}

/// A bit for each of `count` items.
#[inline(always)]
pub fn all(count: usize) -> u64 {
    u64::MAX.unbounded_shr((WAVE - count) as u32)
}

/// The places of a mask's bits, in order. Unlike a test within a loop, this leaves no branch to be guessed wrong.
#[inline(always)]
pub fn places(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        place
    })
}

/// Asks for a value that will be read soon.
#[inline(always)]
#[allow(unsafe_code)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of::<T>()).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has the instruction, and it cannot fault.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast::<i8>().wrapping_add(offset)) }
    }
}
