//! What is kept of each pixel's samples, and the layers that are developed from it.

mod bias;
mod develop;
mod layers;
mod optimal;
mod pixel;

pub use layers::{Layers, PixelStats, Status};
pub use optimal::Controls;
pub use pixel::{Pixel, TAIL_LENGTH};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::optimal::Regression;
pub use crate::path::Shares;
use crate::path::{Bias, Sample};

/// The side of a tile, in pixels.
const TILE: u32 = 8;

/// A rectangle of the picture's pixels, counted from its top left corner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl Window {
    pub fn area(&self) -> usize {
        self.width as usize * self.height as usize
    }

    /// The position in the picture of each pixel, row by row.
    pub fn positions(self) -> impl Iterator<Item = [u32; 2]> {
        (self.y..self.y + self.height).flat_map(move |y| (self.x..self.x + self.width).map(move |x| [x, y]))
    }

    /// The place of a position in the order of [`Self::positions`].
    #[inline]
    pub fn index(&self, [x, y]: [u32; 2]) -> usize {
        (y - self.y) as usize * self.width as usize + (x - self.x) as usize
    }

    /// Its tiles, row by row.
    pub fn tiles(self) -> impl IndexedParallelIterator<Item = Self> {
        let across = self.width.div_ceil(TILE);
        (0..across * self.height.div_ceil(TILE)).into_par_iter().map(move |i| {
            let (x, y) = (i % across * TILE, i / across * TILE);
            Self { x: self.x + x, y: self.y + y, width: TILE.min(self.width - x), height: TILE.min(self.height - y) }
        })
    }
}

/// The running sums of a render. Its size does not depend on the number of samples.
pub struct Film {
    pub window: Window,
    pub tiles: Vec<Tile>,
    pub bias: Bias,
}

/// What a film keeps beyond each [`Pixel`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras {
    /// What each technique has contributed.
    pub shares: bool,
    /// The fit that turns balance weights into optimal ones.
    pub optimal: bool,
    /// With a clamp, the light that it removes.
    pub bias: Bias,
}

/// The pixels that one thread works on at a time, row by row. An extra that is not kept is empty.
pub struct Tile {
    pub window: Window,
    pub pixels: Vec<Pixel>,
    pub shares: Vec<[glam::DVec3; 3]>,
    pub regressions: Vec<Regression>,
    clamp: Option<f32>,
    /// The weighted sum of the luminance that the clamp has removed.
    pub removed: Vec<f64>,
}

impl Film {
    pub fn new(window: Window, extras: Extras) -> Self {
        let tile = |window: Window| {
            let count = |is_kept| if is_kept { window.area() } else { 0 };
            Tile {
                window,
                pixels: vec![Pixel::default(); window.area()],
                shares: vec![Default::default(); count(extras.shares)],
                regressions: vec![Regression::default(); count(extras.optimal)],
                clamp: extras.bias.clamp,
                removed: vec![0.0; count(extras.bias.clamp.is_some())],
            }
        };
        Self { window, tiles: window.tiles().with_min_len(64).map(tile).collect(), bias: extras.bias }
    }

    /// The tile of a pixel, and its place there. Pixels are counted row by row.
    #[inline]
    fn locate(&self, index: usize) -> (&Tile, usize) {
        let (x, y) = (index as u32 % self.window.width, index as u32 / self.window.width);
        let tile = &self.tiles[(y / TILE * self.window.width.div_ceil(TILE) + x / TILE) as usize];
        (tile, (y % TILE * tile.window.width + x % TILE) as usize)
    }

    #[inline]
    pub fn pixel(&self, index: usize) -> &Pixel {
        let (tile, place) = self.locate(index);
        &tile.pixels[place]
    }

    /// The samples in all pixels together.
    pub fn sample_count(&self) -> u64 {
        self.tiles.par_iter().with_min_len(256).map(Tile::sample_count).sum()
    }

    /// What each technique contributes to each pixel, row by row, if the film keeps that.
    pub fn shares(&self) -> Option<Vec<Shares>> {
        (0..self.window.area()).map(|index| self.shares_at(index)).collect()
    }

    #[inline]
    pub fn shares_at(&self, index: usize) -> Option<Shares> {
        let (tile, place) = self.locate(index);
        let weight = tile.pixels[place].weight().max(f64::MIN_POSITIVE);
        let [camera, light, bsdf] = tile.shares.get(place)?.map(|sum| (sum / weight).as_vec3a());
        Some(Shares { camera, light, bsdf })
    }
}

impl Tile {
    pub fn sample_count(&self) -> u64 {
        self.pixels.iter().map(|pixel| u64::from(pixel.samples())).sum()
    }

    /// Adds the next sample of a pixel, with a weight that was fixed before it was drawn. See [`Controls`].
    #[inline]
    pub fn add(&mut self, place: usize, sample: &Sample, weight: f32, control: f32) {
        let mut radiance = sample.radiance;
        if let Some(regression) = self.regressions.get_mut(place) {
            radiance = regression.correct(self.pixels[place].samples(), radiance, control);
        }
        if let Some(sums) = self.shares.get_mut(place) {
            let Shares { camera, light, bsdf } = sample.shares;
            sums.iter_mut().zip([camera, light, bsdf]).for_each(|(sum, share)| *sum += (weight * share).as_dvec3());
        }
        let radiance = self.clamped(place, radiance, weight);
        self.pixels[place].add(radiance, weight, sample.has_scattered);
    }
}
