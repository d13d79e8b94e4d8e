use std::sync::Arc;

use glam::Affine2;

use crate::math::Rgb;

/// A colour that varies over a surface. Where one number is wanted, it is the luminance.
#[derive(Clone, Debug)]
pub enum Texture {
    Constant(Rgb),
    Bitmap(Bitmap),
    /// Unit squares after `to_uv`; the square at the origin is `even`.
    Checker {
        even: Box<Texture>,
        odd: Box<Texture>,
        to_uv: Affine2,
    },
    Product(Box<Texture>, Box<Texture>),
    /// `from` where `amount` is 0 and `to` where it is 1.
    Mix {
        from: Box<Texture>,
        to: Box<Texture>,
        amount: Box<Texture>,
    },
    VertexColor(Channel),
    /// Each channel to a positive power.
    Power {
        base: Box<Texture>,
        exponent: f32,
    },
    /// 1 where `value` reaches `edge`, and 0 elsewhere.
    Step {
        value: Box<Texture>,
        edge: f32,
    },
}

impl Texture {
    pub fn grey(value: f32) -> Self {
        Self::Constant(Rgb::splat(value))
    }

    /// Whether this is the constant 0.
    pub fn is_black(&self) -> bool {
        matches!(self, Self::Constant(color) if *color == Rgb::ZERO)
    }

    /// Whether this is the constant 1.
    pub fn is_white(&self) -> bool {
        matches!(self, Self::Constant(color) if *color == Rgb::ONE)
    }

    /// One minus this texture, as a grey.
    pub fn complement(self) -> Self {
        Self::Mix { from: Self::grey(1.0).into(), to: Self::grey(0.0).into(), amount: self.into() }
    }

    /// The power, with a constant folded.
    pub fn power(self, exponent: f32) -> Self {
        match self {
            Self::Constant(base) => Self::Constant(base.powf(exponent)),
            base => Self::Power { base: base.into(), exponent },
        }
    }

    /// The product, with constants folded.
    pub fn times(self, other: Self) -> Self {
        match (self, other) {
            (Self::Constant(a), Self::Constant(b)) => Self::Constant(a * b),
            (one, other) | (other, one) if one.is_white() => other,
            (a, b) if a.is_black() || b.is_black() => Self::grey(0.0),
            (a, b) => Self::Product(Box::new(a), Box::new(b)),
        }
    }

    /// How many textures this is, with all that it is made of.
    pub fn part_count(&self) -> usize {
        1 + self.inputs().into_iter().map(Self::part_count).sum::<usize>()
    }

    /// The textures that this one is made of.
    pub fn inputs(&self) -> Vec<&Self> {
        match self {
            Self::Constant(_) | Self::Bitmap(_) | Self::VertexColor(_) => vec![],
            Self::Power { base: a, .. } | Self::Step { value: a, .. } => vec![a],
            Self::Checker { even: a, odd: b, .. } | Self::Product(a, b) => vec![a, b],
            Self::Mix { from, to, amount } => vec![from, to, amount],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Bitmap {
    pub image: Arc<Image>,
    /// Whether whole-number texels are sRGB-encoded. Alpha and floating-point texels never are.
    pub srgb: bool,
    pub channel: Channel,
    /// Applied to the surface's coordinates. The image spans the unit square, from its top left corner.
    pub to_uv: Affine2,
    /// Along `u` and `v`.
    pub wrap: [Wrap; 2],
    /// Takes the nearest texel instead of interpolating four.
    pub nearest: bool,
}

impl Bitmap {
    /// The image's colours, interpolated, and repeated beyond the unit square.
    pub fn new(image: Arc<Image>, srgb: bool) -> Self {
        Self { image, srgb, channel: Channel::Color, to_uv: Affine2::IDENTITY, wrap: [Wrap::Repeat; 2], nearest: false }
    }
}

/// The colour, or one channel as a grey.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Color,
    Red,
    Green,
    Blue,
    Alpha,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrap {
    Repeat,
    Mirror,
    Clamp,
}

/// Red, green, blue and alpha as the file held them, top row first. Never empty.
#[derive(Clone, Debug)]
pub struct Image {
    pub width: u32,
    pub height: u32,
    pub texels: Texels,
}

#[derive(Clone, Debug)]
pub enum Texels {
    Bytes(Vec<[u8; 4]>),
    Words(Vec<[u16; 4]>),
    Floats(Vec<[f32; 4]>),
}

impl Image {
    /// The linear value at a row-major index.
    pub fn texel(&self, index: usize, srgb: bool) -> glam::Vec4 {
        let raw = match &self.texels {
            Texels::Floats(texels) => return texels[index].into(),
            Texels::Bytes(texels) => glam::Vec4::from(texels[index].map(f32::from)) / 255.0,
            Texels::Words(texels) => glam::Vec4::from(texels[index].map(f32::from)) / 65535.0,
        };
        if srgb { raw.truncate().map(crate::math::srgb_to_linear).extend(raw.w) } else { raw }
    }
}
