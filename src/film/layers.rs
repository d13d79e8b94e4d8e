use glam::Vec3;

use crate::stats::error_scale;

/// A finished render: each pixel's estimate and what is known of its error, top row first.
#[derive(Clone, Debug, PartialEq)]
pub struct Layers {
    pub width: u32,
    pub height: u32,
    pub pixels: Vec<PixelStats>,
}

/// One pixel of a render. A value that is unknown is 0, and `status` says so.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PixelStats {
    pub color: Vec3,
    /// The estimated variance of the luminance of `color`: of the mean, not of one sample.
    pub variance: f32,
    /// The same for red, green and blue.
    pub color_variance: Vec3,
    /// Kish's effective sample size, from 0 to `samples`.
    pub ess: f32,
    pub samples: u32,
    /// The share of the samples that carried light.
    pub hit_rate: f32,
    /// The Pareto tail index of the samples' luminance.
    pub khat: f32,
    pub status: Status,
    /// The luminance that clamping or smoothing has taken from `color`.
    pub removed: f32,
}

/// How far a pixel's variance can be trusted. The numbers are those stored in `status.Y`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Status {
    /// Enough samples carried light, and their tail is bounded or light.
    Trustworthy = 0,
    /// Every sample saw the same value directly, such as a black background, so the variance is truly 0.
    Exact = 1,
    /// Fewer than ten samples carried light: the variance is a lower bound, or unknown.
    #[default]
    TooFewSamples = 2,
    /// `khat > 0.7` and one sample towers over the rest: the variance is probably too low.
    HeavyTail = 3,
    /// `0.5 < khat <= 0.7`: the variance settles slowly.
    ModerateTail = 4,
    /// Enough samples for a variance, but too few to fit the tail, so `khat` is unknown.
    TailUnknown = 5,
}

impl Layers {
    /// The image's mean colour.
    pub fn mean(&self) -> glam::DVec3 {
        self.pixels.iter().map(|pixel| pixel.color.as_dvec3()).sum::<glam::DVec3>() / self.pixels.len() as f64
    }

    /// The mean number of samples in a pixel.
    pub fn spp(&self) -> f64 {
        self.pixels.iter().map(|pixel| u64::from(pixel.samples)).sum::<u64>() as f64 / self.pixels.len() as f64
    }

    /// The share of the pixels that have this status.
    pub fn share(&self, status: Status) -> f64 {
        self.pixels.iter().filter(|pixel| pixel.status == status).count() as f64 / self.pixels.len() as f64
    }

    /// The estimated mean, over pixels and colour channels, of `(estimate - truth)² / (truth² + 0.01)`.
    pub fn rel_mse(&self) -> f64 {
        let error = |pixel: &PixelStats| (pixel.color_variance / error_scale(pixel.color)).element_sum();
        self.pixels.iter().map(|pixel| f64::from(error(pixel))).sum::<f64>() / (3 * self.pixels.len()) as f64
    }
}
