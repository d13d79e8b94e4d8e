//! What is kept of each pixel's samples, and the layers that are developed from it.

mod layers;

pub use layers::{Layers, PixelStats, Status};
