//! Random numbers, and the warps and tables that turn them into samples.

#[cfg(test)]
pub(crate) mod chi_square;
mod numbers;
pub mod polar;
mod sobol;
pub mod table;
pub mod warp;

pub use numbers::{BLOCK_SIZE, Batch, Block, Branch, Numbers, Quartet, Sampler, Stream};
