//! Parts of an image.

use crate::film::Layers;

/// The indices of the pixels at most `reach` columns and rows from a pixel, itself included.
pub(super) fn around(at: usize, [width, height]: [u32; 2], reach: usize) -> impl Iterator<Item = usize> {
    let width = width as usize;
    let near = move |center: usize, end: usize| center.saturating_sub(reach)..(center + reach + 1).min(end);
    near(at / width, height as usize).flat_map(move |y| near(at % width, width).map(move |x| y * width + x))
}

/// Every `stride`th pixel of an image each way. Unlike a mean over blocks, it keeps each pixel's noise and numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lattice {
    pub image: [u32; 2],
    pub stride: u32,
}

impl Lattice {
    /// The finest one with no more than this many pixels.
    pub fn within(image: [u32; 2], pixels: usize) -> Self {
        let lattices = (1..).map(|stride| Self { image, stride });
        lattices.into_iter().find(|lattice| lattice.count() <= pixels.max(1)).expect("a wide stride leaves one pixel")
    }

    pub fn size(self) -> [u32; 2] {
        self.image.map(|side| side.div_ceil(self.stride))
    }

    pub fn count(self) -> usize {
        self.size().map(|side| side as usize).iter().product()
    }

    /// The column and row in the image of one of its pixels.
    pub fn pixel(self, at: usize) -> [u32; 2] {
        let columns = self.size()[0] as usize;
        [at % columns, at / columns].map(|step| step as u32 * self.stride)
    }

    /// The index in the image of one of its pixels.
    pub fn index(self, at: usize) -> usize {
        let [x, y] = self.pixel(at);
        y as usize * self.image[0] as usize + x as usize
    }

    /// Its pixels among the image's.
    pub fn of<T>(self, pixels: &[T]) -> impl Iterator<Item = &T> {
        let rows = pixels.chunks(self.image[0] as usize).step_by(self.stride as usize);
        rows.flat_map(move |row| row.iter().step_by(self.stride as usize))
    }

    pub fn pick<T: Copy>(self, pixels: &[T]) -> Vec<T> {
        self.of(pixels).copied().collect()
    }

    pub fn layers(self, layers: &Layers) -> Layers {
        let [width, height] = self.size();
        Layers { width, height, pixels: self.pick(&layers.pixels) }
    }
}
