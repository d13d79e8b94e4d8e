//! Random numbers, and the warps and tables that turn them into samples.

pub mod warp;

#[cfg(test)]
pub(crate) mod chi_square;
