//! Bilinear lookups. Texel centres lie at half-integers, and texels are decoded before they are mixed.

use std::sync::LazyLock;

use glam::{Vec2, Vec4};

use super::{floor, grey_level};
use crate::description::{Bitmap, Texels, Wrap};
use crate::math::{Rgb, prefetch, srgb_to_linear};

static SRGB_BYTES: LazyLock<[f32; 256]> = LazyLock::new(|| std::array::from_fn(|i| srgb_to_linear(i as f32 / 255.0)));

/// [`Bitmap::mean`] reads about this many texels.
const MEAN_TEXELS: usize = 1024;

impl Bitmap {
    /// Asks for the texels that [`Self::color`] will need.
    #[inline(always)]
    pub fn fetch_ahead(&self, uv: Vec2) {
        let point = self.to_uv.transform_point2(uv);
        let (width, point) =
            (self.image.width as usize, if self.wrap[0] == Wrap::Repeat { point - point.floor() } else { point });
        let corner = point * self.size() - 0.5;
        let first = corner.y as u16 as usize * width + corner.x as u16 as usize;
        for index in [first, first + width] {
            match &self.image.texels {
                Texels::Bytes(texels) => texels.get(index).into_iter().for_each(prefetch),
                Texels::Words(texels) => texels.get(index).into_iter().for_each(prefetch),
                Texels::Floats(texels) => texels.get(index).into_iter().for_each(prefetch),
            }
        }
    }

    #[inline(always)]
    pub fn color(&self, uv: Vec2) -> Rgb {
        let point = self.to_texels(uv);
        if self.nearest {
            let [x, _] = self.wrap[0].pair(floor(point.x), self.image.width);
            let [y, _] = self.wrap[1].pair(floor(point.y), self.image.height);
            let [texel] = self.fetch([y * self.image.width as usize + x]);
            return self.channel.of(texel);
        }
        let ([a, b, c, d], share) = self.neighbours(point);
        let (top, bottom) = (a + (b - a) * share.x, c + (d - c) * share.x);
        self.channel.of(top + (bottom - top) * share.y)
    }

    pub(super) fn gradient(&self, uv: Vec2) -> Vec2 {
        if self.nearest {
            return Vec2::ZERO;
        }
        let (texels, share) = self.neighbours(self.to_texels(uv));
        let [a, b, c, d] = texels.map(|texel| grey_level(self.channel.of(texel)));
        let per_texel = Vec2::new(b - a, c - a) + (a - b - c + d) * Vec2::new(share.y, share.x);
        self.to_uv.matrix2.transpose() * (per_texel * self.size())
    }

    pub(super) fn mean(&self) -> Rgb {
        let count = self.image.width as usize * self.image.height as usize;
        // An odd stride does not fall in step with the usual widths.
        let stride = (count / MEAN_TEXELS) | 1;
        let sum: Vec4 = (0..count).step_by(stride).map(|index| self.fetch([index])[0]).sum();
        let mean = self.channel.of(sum) / count.div_ceil(stride) as f32;
        // A skipped texel may be the only bright one.
        mean.max(Rgb::splat(if stride > 1 { 1e-3 } else { 0.0 }))
    }

    #[inline]
    fn size(&self) -> Vec2 {
        Vec2::new(self.image.width as f32, self.image.height as f32)
    }

    #[inline]
    fn to_texels(&self, uv: Vec2) -> Vec2 {
        self.to_uv.transform_point2(uv) * self.size()
    }

    /// The four texels around a point, row by row, and the shares of the right and the lower ones.
    #[inline(always)]
    fn neighbours(&self, point: Vec2) -> ([Vec4; 4], Vec2) {
        let corner = point - 0.5;
        let (x, y) = (floor(corner.x), floor(corner.y));
        let share =
            (corner - Vec2::new(x as f32, y as f32)).map(|share| if share <= 1.0 { share.max(0.0) } else { 0.0 });
        let [left, right] = self.wrap[0].pair(x, self.image.width);
        let [top, bottom] = self.wrap[1].pair(y, self.image.height);
        let (top, bottom) = (top * self.image.width as usize, bottom * self.image.width as usize);
        (self.fetch([top + left, top + right, bottom + left, bottom + right]), share)
    }

    #[inline(always)]
    fn fetch<const N: usize>(&self, indices: [usize; N]) -> [Vec4; N] {
        let mut texels = [Vec4::ZERO; N];
        match &self.image.texels {
            Texels::Bytes(bytes) if self.srgb => {
                let table = &*SRGB_BYTES;
                for (texel, &index) in texels.iter_mut().zip(&indices) {
                    let [r, g, b, a] = bytes[index];
                    let linear = |byte: u8| table[usize::from(byte)];
                    *texel = Vec4::new(linear(r), linear(g), linear(b), f32::from(a) * (1.0 / 255.0));
                }
            }
            Texels::Floats(floats) => {
                for (texel, &index) in texels.iter_mut().zip(&indices) {
                    *texel = floats[index].into();
                }
            }
            _ => texels = indices.map(|index| self.image.texel(index, self.srgb)),
        }
        texels
    }
}

impl Wrap {
    /// Where `index` and `index + 1` fall among `size` texels.
    #[inline(always)]
    fn pair(self, index: i32, size: u32) -> [usize; 2] {
        let (size, next) = (size as i32, index.saturating_add(1));
        let pair = match self {
            _ if index >= 0 && next < size => [index, next],
            Self::Repeat => {
                let first = index.rem_euclid(size);
                [first, if first + 1 == size { 0 } else { first + 1 }]
            }
            Self::Mirror => [index, next].map(|i| i.rem_euclid(2 * size)).map(|i| i.min(2 * size - 1 - i)),
            Self::Clamp => [index.clamp(0, size - 1), next.clamp(0, size - 1)],
        };
        [pair[0] as usize, pair[1] as usize]
    }
}
