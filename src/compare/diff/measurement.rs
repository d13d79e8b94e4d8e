use glam::Vec3;

use crate::film::{Layers, Status};
use crate::math::luminance;

/// What is tested, in the order that channel numbers follow.
pub const CHANNELS: [&str; 4] = ["luminance", "red", "green", "blue"];

/// An image with whatever is known of its noise.
#[derive(Clone, Debug)]
pub struct Measurement {
    pub size: [u32; 2],
    pub color: Vec<Vec3>,
    /// The variance of each pixel in each of the [`CHANNELS`].
    pub variance: [Option<Vec<f32>>; 4],
    /// Where too few samples carried light for the variance to be trusted.
    pub too_few: Vec<bool>,
    /// How far storage may have moved a value, as a share of the pixel's brightest colour.
    pub rounding: f32,
}

/// What sums of 32-bit floats may lose.
const FLOAT_ROUNDING: f32 = 1e-4;

impl Measurement {
    /// An image without variances. How it was rounded shows in the bits that its values use: 8 in Radiance's HDR
    /// format, and 11 in half floats.
    pub fn of_colors(size: [u32; 2], color: Vec<Vec3>) -> Self {
        let used = color.iter().flat_map(|color| color.to_array()).fold(0, |used, value| used | value.to_bits());
        let rounding = (used.trailing_zeros().min(16) as f32 - 23.0).exp2().max(FLOAT_ROUNDING);
        Self { size, too_few: vec![false; color.len()], color, variance: Default::default(), rounding }
    }

    pub fn of_layers(layers: &Layers) -> Self {
        let pixels = || layers.pixels.iter();
        let variance = |channel: usize| match channel {
            0 => pixels().map(|pixel| pixel.variance).collect(),
            _ => pixels().map(|pixel| pixel.color_variance[channel - 1]).collect(),
        };
        Self {
            size: [layers.width, layers.height],
            color: pixels().map(|pixel| pixel.color).collect(),
            variance: std::array::from_fn(|channel| Some(variance(channel))),
            too_few: pixels().map(|pixel| pixel.status == Status::TooFewSamples).collect(),
            rounding: FLOAT_ROUNDING,
        }
    }

    /// One of the [`CHANNELS`] of one pixel.
    pub fn value(&self, channel: usize, at: usize) -> f32 {
        if channel == 0 { luminance(self.color[at].into()) } else { self.color[at][channel - 1] }
    }

    /// The brightest of a pixel's eight neighbours.
    pub(super) fn brightest_neighbour(&self, channel: usize, at: usize) -> f32 {
        let neighbours = crate::compare::around(at, self.size, 1).filter(|&other| other != at);
        neighbours.map(|other| self.value(channel, other)).fold(0.0, f32::max)
    }
}
