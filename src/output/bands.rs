//! A render's pixels, a band of rows at a time. A band fits in a cache, and a large render is never held twice.

use std::ops::{Add, Range};

use glam::DVec3;
use rayon::prelude::*;

use crate::film::{Layers, PixelStats, Status};
use crate::math::luminance;

const BAND_PIXELS: usize = 1 << 14;

pub(super) struct Bands<'a> {
    pub size: [u32; 2],
    pixel: Box<dyn Fn(usize) -> PixelStats + Sync + 'a>,
}

impl<'a> Bands<'a> {
    /// Pixels are asked for by index, top row first.
    pub fn new(size: [u32; 2], pixel: impl Fn(usize) -> PixelStats + Sync + 'a) -> Self {
        Self { size, pixel: Box::new(pixel) }
    }

    pub fn of(layers: &'a Layers) -> Self {
        Self::new([layers.width, layers.height], |at| layers.pixels[at])
    }

    /// The band of these pixels, which must be whole rows.
    pub fn layers(&self, pixels: Range<usize>) -> Layers {
        let width = self.size[0];
        Layers { width, height: (pixels.len() / width as usize) as u32, pixels: pixels.map(&self.pixel).collect() }
    }

    pub fn census(&self) -> Census {
        let parts: Vec<_> = split(self.size).into_par_iter().map(|pixels| Census::of(&self.layers(pixels))).collect();
        parts.into_iter().fold(Census::default(), Census::add)
    }
}

/// The pixels of each band of a picture.
pub(super) fn split([width, height]: [u32; 2]) -> Vec<Range<usize>> {
    let (width, area) = (width as usize, width as usize * height as usize);
    let step = (BAND_PIXELS / width).max(1) * width;
    (0..area).step_by(step).map(|first| first..area.min(first + step)).collect()
}

/// Sums over pixels.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Census {
    pub pixels: f64,
    pub color: DVec3,
    pub samples: f64,
    pub rel_mse: f64,
    pub too_few: f64,
    pub heavy: f64,
    removed: f64,
    pub most_samples: u32,
}

impl Census {
    pub fn of(layers: &Layers) -> Self {
        let one = |pixel: &PixelStats| Self {
            pixels: 1.0,
            color: pixel.color.as_dvec3(),
            samples: pixel.samples.into(),
            rel_mse: 0.0,
            too_few: (pixel.status == Status::TooFewSamples).into(),
            heavy: (pixel.status == Status::HeavyTail).into(),
            removed: pixel.removed.into(),
            most_samples: pixel.samples,
        };
        let sums = layers.pixels.iter().map(one).fold(Self::default(), Self::add);
        Self { rel_mse: layers.rel_mse() * sums.pixels, ..sums }
    }

    /// The share of the light that a bias has removed.
    pub fn removed_share(&self) -> f64 {
        self.removed / (self.removed + f64::from(luminance(self.color.as_vec3a()))).max(f64::MIN_POSITIVE)
    }
}

impl Add for Census {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            pixels: self.pixels + other.pixels,
            color: self.color + other.color,
            samples: self.samples + other.samples,
            rel_mse: self.rel_mse + other.rel_mse,
            too_few: self.too_few + other.too_few,
            heavy: self.heavy + other.heavy,
            removed: self.removed + other.removed,
            most_samples: self.most_samples.max(other.most_samples),
        }
    }
}
