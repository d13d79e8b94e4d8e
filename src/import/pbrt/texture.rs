use glam::{Affine2, Vec2};

use super::Importer;
use super::statement::{Parameter, Statement};
use crate::description::{Bitmap, Channel, Image, Texels, Texture, Wrap, unknown};
use crate::import::files::extension;
use crate::import::{Result, choose};

/// Named textures and materials are copied into those that use them, so their size must be bounded.
pub const MOST_PARTS: usize = 128;

const PROCEDURAL: [&str; 9] = ["bilerp", "directionmix", "dots", "fbm", "marble", "ptex", "uv", "windy", "wrinkled"];

impl Importer<'_> {
    /// A parameter that holds a colour or names a texture of colours.
    pub(super) fn texture(&mut self, s: &Statement, name: &str, default: f32) -> Result<Texture> {
        s.get(name).map_or(Ok(Texture::grey(default)), |parameter| self.value(parameter, false))
    }

    /// A parameter that holds a number or names a texture of numbers.
    pub(super) fn scalar(&mut self, s: &Statement, name: &str, default: f32) -> Result<Texture> {
        s.get(name).map_or(Ok(Texture::grey(default)), |parameter| self.value(parameter, true))
    }

    pub(super) fn value(&mut self, parameter: &Parameter, scalar: bool) -> Result<Texture> {
        match parameter.kind {
            "texture" => self.named_texture(parameter.string()?, scalar, &parameter.place),
            _ => self.spectrum(parameter, false).map(Texture::Constant),
        }
    }

    pub(super) fn define_texture(&mut self, s: &Statement) -> Result<Texture> {
        let kinds = [("float", true), ("spectrum", false), ("color", false), ("rgb", false)];
        let scalar = choose("kind of texture", &s.strings[1], &kinds).map_err(|message| s.place.error(message))?;
        let input = if scalar { Self::scalar } else { Self::texture };
        let texture = match s.strings[2].as_str() {
            "constant" => input(self, s, "value", 1.0)?,
            "imagemap" => self.image_map(s, scalar)?,
            "scale" if s.any(&["tex1", "tex2"]).is_some() => {
                input(self, s, "tex1", 1.0)?.times(input(self, s, "tex2", 1.0)?)
            }
            "scale" => input(self, s, "tex", 1.0)?.times(self.scalar(s, "scale", 1.0)?),
            "mix" => Texture::Mix {
                from: input(self, s, "tex1", 0.0)?.into(),
                to: input(self, s, "tex2", 1.0)?.into(),
                amount: self.scalar(s, "amount", 0.5)?.into(),
            },
            "checkerboard" => {
                s.accept(&["aamode"]);
                let (even, odd) = (input(self, s, "tex1", 1.0)?.into(), input(self, s, "tex2", 0.0)?.into());
                Texture::Checker { even, odd, to_uv: self.mapping(s)? }
            }
            kind if PROCEDURAL.contains(&kind) => {
                self.inexact(s, "is drawn as a plain grey");
                Texture::grey(0.5)
            }
            kind => {
                let known = ["constant", "imagemap", "scale", "mix", "checkerboard"].into_iter().chain(PROCEDURAL);
                return Err(s.place.error(unknown("texture type", kind, known)));
            }
        };
        match texture.part_count() {
            ..=MOST_PARTS => Ok(texture),
            _ => Err(s.place.error(format!("the texture is made of more than {MOST_PARTS} others"))),
        }
    }

    fn mapping(&mut self, s: &Statement) -> Result<Affine2> {
        if s.string("mapping", "uv")? != "uv" || s.count("dimension", 2)? != 2 {
            self.inexact(s, "follows the surface's coordinates instead of its mapping in space");
        }
        let scale = Vec2::new(s.number("uscale", 1.0)?, s.number("vscale", 1.0)?);
        let offset = Vec2::new(s.number("udelta", 0.0)?, s.number("vdelta", 0.0)?);
        Ok(Affine2::from_scale_angle_translation(scale, 0.0, offset))
    }

    /// The image that a parameter names, spanning the unit square with `v` growing upwards.
    pub(super) fn bitmap(&self, name: &Parameter, srgb: bool) -> Result<Bitmap> {
        let image = self.files.named_image(name.string()?, &name.place)?;
        let to_uv = Affine2::from_scale_angle_translation(Vec2::new(1.0, -1.0), 0.0, Vec2::Y);
        Ok(Bitmap { to_uv, ..Bitmap::new(image, srgb) })
    }

    fn image_map(&mut self, s: &Statement, scalar: bool) -> Result<Texture> {
        s.accept(&["maxanisotropy", "trilinear"]);
        let name = s.require("filename")?;
        // Version 4 heeds the encoding of PNG files alone.
        let heeded = extension(name.string()?.as_ref()) == "png";
        let encoding = Some(s.string("encoding", "sRGB")?).filter(|_| heeded).unwrap_or("sRGB");
        let gamma =
            encoding.strip_prefix("gamma").and_then(|gamma| gamma.trim().parse().ok()).filter(|gamma| *gamma > 0.0);
        // Files that began in version 2 have a number for `gamma`, which later versions pass over.
        let is_flag = s.parameters.iter().any(|each| each.name == "gamma" && each.kind == "bool");
        let plain = self.bitmap(name, if is_flag { s.flag("gamma", true)? } else { encoding == "sRGB" })?;

        let wraps = [
            ("repeat", Wrap::Repeat),
            ("clamp", Wrap::Clamp),
            ("black", Wrap::Clamp),
            ("octahedralsphere", Wrap::Clamp),
        ];
        let wrap = choose("wrap", s.string("wrap", "repeat")?, &wraps).map_err(|message| s.place.error(message))?;
        if s.string("wrap", "")? == "black" {
            self.warn(&s.place, "a texture that is black beyond its edges continues them instead".into());
        }
        let bitmap = Texture::Bitmap(Bitmap {
            channel: if scalar && !self.v3 && has_alpha(&plain.image) { Channel::Alpha } else { Channel::Color },
            to_uv: plain.to_uv * self.mapping(s)?,
            wrap: [wrap; 2],
            nearest: s.string("filter", "bilinear")? == "point",
            ..plain
        });
        let decoded = if let Some(exponent) = gamma { bitmap.power(exponent) } else { bitmap };
        let scaled = decoded.times(Texture::grey(s.number("scale", 1.0)?));
        Ok(if scalar && s.flag("invert", false)? { scaled.complement() } else { scaled })
    }
}

fn has_alpha(image: &Image) -> bool {
    match &image.texels {
        Texels::Bytes(texels) => texels.iter().any(|texel| texel[3] != u8::MAX),
        Texels::Words(texels) => texels.iter().any(|texel| texel[3] != u16::MAX),
        Texels::Floats(texels) => texels.iter().any(|texel| texel[3] != 1.0),
    }
}
