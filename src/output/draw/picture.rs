use std::path::Path;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};
use rayon::prelude::*;

use super::Color;
use crate::film::Window;

/// The fewest pixels that are worth handing to another thread.
pub(super) const PIXELS_A_TASK: usize = 1 << 14;

/// Opaque sRGB pixels, top row first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub width: u32,
    pub height: u32,
    pub pixels: Vec<[u8; 3]>,
}

impl Picture {
    /// Asks for each colour by pixel index.
    pub fn from_fn(width: u32, height: u32, color: impl Fn(usize) -> Color + Sync) -> Self {
        let indices = (0..width as usize * height as usize).into_par_iter().with_min_len(PIXELS_A_TASK);
        Self { width, height, pixels: indices.map(|at| color(at).rgb).collect() }
    }

    pub fn row(&self, y: u32) -> &[[u8; 3]] {
        &self.pixels[y as usize * self.width as usize..][..self.width as usize]
    }

    /// The part in a region, which must lie inside the picture.
    pub fn crop(&self, Window { x, y, width, height }: Window) -> Self {
        let pixels = (y..y + height).flat_map(|y| &self.row(y)[x as usize..(x + width) as usize]);
        Self { width, height, pixels: pixels.copied().collect() }
    }

    /// Made smaller by the least whole factor that brings both sides down to `side`; a pixel is the mean of its block.
    pub fn shrunk(&self, side: u32) -> Self {
        let factor = self.width.max(self.height).div_ceil(side.max(1));
        let (width, height) = (self.width.div_ceil(factor), self.height.div_ceil(factor));
        let mut pixels = vec![[0; 3]; width as usize * height as usize];
        pixels.par_chunks_mut(width as usize).enumerate().for_each(|(y, row)| {
            let mut sums = vec![[0u64; 4]; row.len()];
            for y in y as u32 * factor..((y as u32 + 1) * factor).min(self.height) {
                for (sum, block) in sums.iter_mut().zip(self.row(y).chunks(factor as usize)) {
                    for &[r, g, b] in block {
                        *sum = [sum[0] + u64::from(r), sum[1] + u64::from(g), sum[2] + u64::from(b), sum[3] + 1];
                    }
                }
            }
            for (pixel, [r, g, b, count]) in row.iter_mut().zip(sums) {
                *pixel = [r, g, b].map(|sum| (sum as f32 / count as f32 + 0.5) as u8);
            }
        });
        Self { width, height, pixels }
    }

    pub fn png(&self) -> Vec<u8> {
        encode_png(self.pixels.as_flattened(), [self.width, self.height], FilterType::Up)
    }

    /// The PNG as a `data:` address, for a page or an SVG file.
    pub fn data_url(&self) -> String {
        let png = encode_png(self.pixels.as_flattened(), [self.width, self.height], FilterType::Adaptive);
        format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png))
    }

    /// Saves it as PNG.
    pub fn save(&self, path: &Path) -> Result<()> {
        crate::output::write_file(path, self.png())
    }
}

/// Encodes RGB bytes quickly. `Up` is the quickest filter that still shrinks flat areas and enlarged pixels well.
pub(super) fn encode_png(rgb: &[u8], [width, height]: [u32; 2], filter: FilterType) -> Vec<u8> {
    let mut png = Vec::new();
    PngEncoder::new_with_quality(&mut png, CompressionType::Fast, filter)
        .write_image(rgb, width, height, ExtendedColorType::Rgb8)
        .expect("a picture has pixels, and memory can be written");
    png
}
