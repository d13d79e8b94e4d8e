//! Looks up the textures of a description.

mod bitmap;
#[cfg(test)]
mod tests;

use glam::{Vec2, Vec4};

use crate::description::{Bitmap, Channel, Texture};
use crate::math::{Rgb, luminance};

/// What a texture may depend on.
#[derive(Clone, Copy, Debug)]
pub struct TexturePoint {
    pub uv: Vec2,
    /// The vertex colour, or 1 where there is none.
    pub color: Vec4,
}

impl TexturePoint {
    /// A point without vertex colour.
    pub fn at(uv: Vec2) -> Self {
        Self { uv, color: Vec4::ONE }
    }
}

impl Texture {
    #[inline]
    pub fn color(&self, at: &TexturePoint) -> Rgb {
        match self {
            Self::Constant(color) => *color,
            _ => self.look_up(at),
        }
    }

    #[inline]
    pub fn scalar(&self, at: &TexturePoint) -> f32 {
        grey_level(self.color(at))
    }

    fn look_up(&self, at: &TexturePoint) -> Rgb {
        match self {
            Self::Constant(color) => *color,
            Self::Bitmap(bitmap) => bitmap.color(at.uv),
            Self::Checker { even, odd, to_uv } => checker(even, odd, to_uv.transform_point2(at.uv)).color(at),
            Self::Product(a, b) => a.color(at) * b.color(at),
            Self::Mix { from, to, amount } => from.color(at).lerp(to.color(at), amount.scalar(at)),
            Self::VertexColor(channel) => channel.of(at.color),
            Self::Power { base, exponent } => base.color(at).max(Rgb::ZERO).powf(*exponent),
            Self::Step { value, edge } => Rgb::splat(f32::from(value.scalar(at) >= *edge)),
        }
    }

    /// The derivatives of [`Self::scalar`] by `u` and `v`, taking the factors of a product as greys.
    pub fn gradient(&self, at: &TexturePoint) -> Vec2 {
        match self {
            Self::Constant(_) | Self::VertexColor(_) | Self::Step { .. } => Vec2::ZERO,
            Self::Power { base, exponent } => {
                base.gradient(at) * (exponent * base.scalar(at).max(1e-6).powf(exponent - 1.0))
            }
            Self::Bitmap(bitmap) => bitmap.gradient(at.uv),
            Self::Checker { even, odd, to_uv } => checker(even, odd, to_uv.transform_point2(at.uv)).gradient(at),
            Self::Product(a, b) => a.gradient(at) * b.scalar(at) + b.gradient(at) * a.scalar(at),
            Self::Mix { from, to, amount } => {
                from.gradient(at).lerp(to.gradient(at), amount.scalar(at))
                    + (to.scalar(at) - from.scalar(at)) * amount.gradient(at)
            }
        }
    }

    /// A rough mean, which is positive if the texture is positive anywhere.
    pub fn mean(&self) -> Rgb {
        match self {
            Self::Constant(color) => *color,
            Self::Bitmap(bitmap) => bitmap.mean(),
            Self::Checker { even, odd, .. } => 0.5 * (even.mean() + odd.mean()),
            Self::Product(a, b) => a.mean() * b.mean(),
            Self::Mix { from, to, amount } => from.mean().lerp(to.mean(), luminance(amount.mean()).clamp(0.01, 0.99)),
            Self::Power { base, exponent } => base.mean().max(Rgb::ZERO).powf(*exponent),
            Self::VertexColor(_) | Self::Step { .. } => Rgb::splat(0.5),
        }
    }

    /// The bitmaps that it reads.
    pub fn bitmaps(&self) -> Vec<&Bitmap> {
        if let Self::Bitmap(bitmap) = self {
            vec![bitmap]
        } else {
            self.inputs().into_iter().flat_map(Self::bitmaps).collect()
        }
    }

    /// Whether the value depends on the texture coordinates.
    pub fn needs_uv(&self) -> bool {
        matches!(self, Self::Bitmap(_) | Self::Checker { .. }) || self.inputs().into_iter().any(Self::needs_uv)
    }
}

impl Channel {
    #[inline]
    fn of(self, texel: Vec4) -> Rgb {
        match self {
            Self::Color => Rgb::from_vec4(texel),
            Self::Red => Rgb::splat(texel.x),
            Self::Green => Rgb::splat(texel.y),
            Self::Blue => Rgb::splat(texel.z),
            Self::Alpha => Rgb::splat(texel.w),
        }
    }
}

/// Luminance, arranged so that a grey keeps its exact value: a mask of 1 must stop every ray.
#[inline]
fn grey_level(color: Rgb) -> f32 {
    color.y + luminance(color - color.y)
}

fn checker<'a>(even: &'a Texture, odd: &'a Texture, point: Vec2) -> &'a Texture {
    if (floor(point.x) ^ floor(point.y)) & 1 == 0 { even } else { odd }
}

/// Rounds down without the library call that baseline x86-64 needs for [`f32::floor`].
#[inline]
fn floor(x: f32) -> i32 {
    let whole = x as i32;
    whole.saturating_sub(i32::from(x < whole as f32))
}
