//! Colours and textures.

use std::path::Path;

use glam::{Affine2, Vec2};

use super::table::{Table, Value};
use super::{Reader, look_up};
use crate::description::{Bitmap, Channel, Texture, Wrap};
use crate::import::files::extension;
use crate::import::number::parse_hex_color;
use crate::import::{Result, spectrum};
use crate::math::{Rgb, luminance};

const CHANNELS: [(&str, Channel); 5] = [
    ("color", Channel::Color),
    ("red", Channel::Red),
    ("green", Channel::Green),
    ("blue", Channel::Blue),
    ("alpha", Channel::Alpha),
];

pub fn is_image_name(name: &str) -> bool {
    ["png", "jpg", "jpeg", "hdr", "tga", "bmp", "exr", "pfm"].contains(&extension(Path::new(name)).as_str())
}

/// A grey, three linear numbers, `#rrggbb`, `{ kelvin = ... }` or `{ hue = ... }`.
pub fn color(value: Value) -> Result<Rgb> {
    if value.is_table() {
        return value.read_table(|table| match table.optional("hue", Value::number)? {
            Some(hue) => {
                let pure = Rgb::new(0.0, 240.0, 120.0)
                    .map(|shift| (((hue + shift).rem_euclid(360.0) / 60.0 - 3.0).abs() - 1.0).clamp(0.0, 1.0));
                Ok(Rgb::ONE.lerp(pure, table.number("saturation", 1.0)?) * table.number("value", 1.0)?)
            }
            None => {
                let glow = spectrum::emission(spectrum::blackbody(table.require("kelvin")?.positive()?.max(500.0)));
                Ok(glow / luminance(glow))
            }
        });
    }
    match if value.is_text() { value.text()? } else { String::new() } {
        hex if hex.starts_with('#') => {
            parse_hex_color(&hex).ok_or_else(|| value.expected("# and six hexadecimal digits"))
        }
        _ => value.numbers(true).map(Rgb::from),
    }
}

impl Reader<'_> {
    /// A colour, an image's file name, a texture's name or a texture's table. With `srgb`, images are colours unless
    /// they say otherwise.
    pub(super) fn texture(&mut self, value: Value, srgb: bool) -> Result<Texture> {
        if value.is_text() {
            let name = value.text()?;
            let is_variable = value.scope.variables.borrow().iter().any(|(known, _)| *known == name) || name == "pi";
            let is_name =
                name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
            if self.names.textures.contains_key(&name) || is_name && !is_variable {
                return look_up("texture", &self.names.textures, value);
            } else if is_image_name(&name) {
                return self.bitmap(value, srgb).map(Texture::Bitmap);
            }
        } else if value.is_table()
            && ["hue", "kelvin"].iter().all(|key| value.table().is_ok_and(|table| table.get(key).is_none()))
        {
            const MOST_PARTS: usize = 64;
            let texture = value.read_table(|table| self.texture_table(table, srgb))?;
            return Some(texture)
                .filter(|texture| texture.part_count() <= MOST_PARTS)
                .ok_or_else(|| value.expected(&format!("made of at most {MOST_PARTS} parts")));
        }
        color(value).map(Texture::Constant)
    }

    fn bitmap(&self, name: Value, srgb: bool) -> Result<Bitmap> {
        Ok(Bitmap::new(self.loader.files.named_image(&name.text()?, &name.place())?, srgb))
    }

    fn texture_table(&mut self, table: &Table, srgb: bool) -> Result<Texture> {
        let kinds = ["image", "checker", "product", "mix", "power", "step", "vertex-color"].map(|kind| (kind, kind));
        let channel = || table.or("channel", |channel| channel.choice(&CHANNELS), Channel::Color);
        let mut part = |key, srgb| self.texture(table.require(key)?, srgb).map(Box::new);
        Ok(match table.or("type", |kind| kind.choice(&kinds), "image")? {
            "checker" => Texture::Checker { even: part("even", srgb)?, odd: part("odd", srgb)?, to_uv: to_uv(table)? },
            "product" => Texture::Product(part("a", srgb)?, part("b", srgb)?),
            "mix" => Texture::Mix { from: part("from", srgb)?, to: part("to", srgb)?, amount: part("amount", false)? },
            "power" => Texture::Power { base: part("base", srgb)?, exponent: table.require("exponent")?.number()? },
            "step" => Texture::Step { value: part("value", false)?, edge: table.number("edge", 0.5)? },
            "vertex-color" => Texture::VertexColor(channel()?),
            _ => {
                let wraps = [("repeat", Wrap::Repeat), ("mirror", Wrap::Mirror), ("clamp", Wrap::Clamp)];
                let wrap = table.or("wrap", |wrap| wrap.choice(&wraps), Wrap::Repeat)?;
                Texture::Bitmap(Bitmap {
                    channel: channel()?,
                    to_uv: to_uv(table)?,
                    wrap: [wrap, table.or("wrap_v", |wrap| wrap.choice(&wraps), wrap)?],
                    nearest: table.flag("nearest", false)?,
                    ..self.bitmap(table.require("file")?, table.flag("srgb", srgb)?)?
                })
            }
        })
    }
}

fn to_uv(table: &Table) -> Result<Affine2> {
    let (scale, offset) = (table.or("scale", Value::pair, Vec2::ONE)?, table.or("offset", Value::pair, Vec2::ZERO)?);
    let [a, b, c, d, e, f] = table.or("matrix", |matrix| matrix.numbers(false), [1.0, 0.0, 0.0, 0.0, 1.0, 0.0])?;
    let parts = Affine2::from_scale_angle_translation(scale, table.number("rotate", 0.0)?.to_radians(), offset);
    Ok(Affine2::from_cols_array(&[a, d, b, e, c, f]) * parts)
}
