use glam::{Affine2, Vec2, Vec3Swizzles};

use super::Importer;
use super::tree::{Plugin, Property, Spectrum, Value};
use crate::description::{Bitmap, Channel, Texture, Wrap};
use crate::import::number::parse_numbers;
use crate::import::{Result, spectrum};
use crate::math::Rgb;

/// What a spectrum stands for, which decides its colour.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Reflectance,
    Emission,
    /// An index of refraction.
    Quantity,
    /// One number, such as a weight or a roughness.
    Amount,
}

impl Role {
    fn of(name: &str) -> Self {
        match name {
            "radiance" | "intensity" | "irradiance" => Self::Emission,
            "eta" | "k" => Self::Quantity,
            "albedo" | "base_color" | "color" | "color0" | "color1" | "sigma_a" | "sigma_s" | "sigma_t" => {
                Self::Reflectance
            }
            _ if name.ends_with("reflectance") || name.ends_with("transmittance") => Self::Reflectance,
            _ => Self::Amount,
        }
    }

    fn color(self, spectrum: &Spectrum, legacy: bool) -> Rgb {
        match *spectrum {
            Spectrum::Uniform(value) if self == Self::Emission && !legacy => spectrum::emission(|_| value),
            Spectrum::Uniform(value) => Rgb::splat(value),
            Spectrum::Sampled(ref samples) if matches!(self, Self::Reflectance | Self::Amount) => {
                spectrum::reflectance(spectrum::sampled(samples))
            }
            Spectrum::Sampled(ref samples) => spectrum::emission(spectrum::sampled(samples)),
        }
    }
}

impl Importer<'_> {
    pub(super) fn texture(&mut self, plugin: Plugin, name: &'static str) -> Result<Option<Texture>> {
        plugin.get(name).map(|property| self.texture_of(plugin, property, Role::of(name))).transpose()
    }

    pub(super) fn texture_or(&mut self, plugin: Plugin, name: &'static str, default: f32) -> Result<Texture> {
        Ok(self.texture(plugin, name)?.unwrap_or(Texture::grey(default)))
    }

    /// A colour that cannot vary.
    pub(super) fn color(&mut self, plugin: Plugin, name: &'static str) -> Result<Option<Rgb>> {
        Ok(match self.texture(plugin, name)? {
            Some(Texture::Constant(color)) => Some(color),
            Some(_) => {
                self.scene.warn(format!(
                    "a texture for `{name}` of `{}` is not supported, so the default is used",
                    plugin.kind
                ));
                None
            }
            None => None,
        })
    }

    fn texture_of(&mut self, owner: Plugin, property: &Property, role: Role) -> Result<Texture> {
        Ok(Texture::Constant(match property.value {
            Value::Number(value) => Rgb::splat(value),
            Value::Color(color) => color,
            Value::Spectrum(ref spectrum) => role.color(spectrum, owner.tree.legacy),
            Value::Node(index) if matches!(owner.tree.nodes[index].tag, "texture" | "volume") => {
                return self.texture_plugin(owner.tree.plugin(index), role);
            }
            _ => return Err(property.mismatch("a number, a colour or a texture")),
        }))
    }

    /// The texture within a plugin, whatever its name.
    pub(super) fn inner_texture(&mut self, plugin: Plugin) -> Result<Texture> {
        let inner =
            plugin.child("texture").ok_or_else(|| plugin.place.error(format!("`{}` needs a texture", plugin.kind)))?;
        self.texture_plugin(inner, if plugin.kind == "normalmap" { Role::Reflectance } else { Role::Amount })
    }

    fn texture_plugin(&mut self, plugin: Plugin, role: Role) -> Result<Texture> {
        let constant = |spectrum| Ok(Texture::Constant(role.color(&spectrum, plugin.tree.legacy)));
        match plugin.kind.as_str() {
            "bitmap" => self.bitmap(plugin).map(Texture::Bitmap),
            "checkerboard" => {
                let (first, second) =
                    (self.texture_or(plugin, "color0", 0.4)?, self.texture_or(plugin, "color1", 0.2)?);
                // Mitsuba 3 swaps the squares where it reads one number.
                let (even, odd) =
                    if role == Role::Amount && !plugin.tree.legacy { (second, first) } else { (first, second) };
                Ok(Texture::Checker {
                    even: even.into(),
                    odd: odd.into(),
                    to_uv: Affine2::from_scale(Vec2::splat(2.0)) * to_uv(plugin)?,
                })
            }
            "scale" => {
                let inner = if plugin.child("texture").is_some() {
                    self.inner_texture(plugin)?
                } else {
                    self.texture_or(plugin, "value", 1.0)?
                };
                Ok(inner.times(self.texture_or(plugin, "scale", 1.0)?))
            }
            "mesh_attribute" if plugin.parsed("name", |name| Ok(name == "vertex_color"))? == Some(true) => {
                Ok(Texture::VertexColor(Channel::Color).times(self.texture_or(plugin, "scale", 1.0)?))
            }
            "vertexcolors" => Ok(Texture::VertexColor(Channel::Color)),
            "uniform" | "rawconstant" | "constvolume" => self.texture_or(plugin, "value", 1.0),
            "srgb" | "d65" => {
                let color = self.color(plugin, "color")?.unwrap_or(Rgb::ONE);
                Ok(Texture::Constant(color * plugin.number_or("scale", 1.0)?))
            }
            "blackbody" => {
                let kelvin = plugin
                    .number("temperature")?
                    .ok_or_else(|| plugin.place.error("`blackbody` needs a temperature"))?;
                Ok(Texture::Constant(spectrum::emission(spectrum::blackbody(kelvin))))
            }
            "regular" | "irregular" => constant(Spectrum::Sampled(tabulated(plugin)?)),
            "gridtexture" => {
                self.inexact(plugin, "is drawn without its lines");
                self.texture_or(plugin, "color0", 0.2)
            }
            "mesh_attribute" | "volume" | "gridvolume" | "wireframe" | "curvature" => {
                self.inexact(plugin, "is drawn as a plain grey");
                Ok(Texture::grey(0.5))
            }
            _ => {
                Err(plugin.unknown_kind(&["bitmap", "checkerboard", "mesh_attribute", "scale", "uniform", "blackbody"]))
            }
        }
    }

    fn bitmap(&mut self, plugin: Plugin) -> Result<Bitmap> {
        let (name, place) = plugin.filename()?;
        let wraps = [("repeat", Wrap::Repeat), ("mirror", Wrap::Mirror), ("clamp", Wrap::Clamp)];
        let wrap = plugin.choice("wrap_mode", &wraps)?.unwrap_or(Wrap::Repeat);
        // Supersampling does the work of the two filters that use mip maps.
        let filters = [("nearest", true), ("bilinear", false), ("trilinear", false), ("ewa", false)];
        let channels = [("r", Channel::Red), ("g", Channel::Green), ("b", Channel::Blue), ("a", Channel::Alpha)];
        plugin.accept(&["accel", "format", "max_anisotropy", "cache"]);
        Ok(Bitmap {
            image: self.files.named_image(name, place)?,
            srgb: !plugin.flag("raw", false)? & (plugin.number("gamma")? != Some(1.0)),
            channel: plugin.choice("channel", &channels)?.unwrap_or(Channel::Color),
            to_uv: to_uv(plugin)?,
            wrap: [
                plugin.choice("wrap_mode_u", &wraps)?.unwrap_or(wrap),
                plugin.choice("wrap_mode_v", &wraps)?.unwrap_or(wrap),
            ],
            nearest: plugin.choice("filter_type", &filters)?.unwrap_or(false),
        })
    }
}

fn to_uv(plugin: Plugin) -> Result<Affine2> {
    let both = plugin.number_or("uvscale", 1.0)?;
    let scale = Vec2::new(plugin.number_or("uscale", both)?, plugin.number_or("vscale", both)?);
    let offset = Vec2::new(plugin.number_or("uoffset", 0.0)?, plugin.number_or("voffset", 0.0)?);
    let given = plugin.transform("to_uv")?;
    let given = Affine2::from_cols(given.x_axis.xy(), given.y_axis.xy(), given.translation.xy());
    Ok(given * Affine2::from_scale_angle_translation(scale, 0.0, offset))
}

/// The samples of a `regular` or `irregular` spectrum.
fn tabulated(plugin: Plugin) -> Result<Vec<(f32, f32)>> {
    let count = |text: &str| text.split([',', ' ']).filter(|word| !word.is_empty()).count();
    let values = plugin.parsed("values", |text| parse_numbers(text, &[count(text).max(2)]))?;
    let values = values.ok_or_else(|| plugin.place.error("the spectrum needs `values`"))?;
    let (first, last) = (plugin.number_or("wavelength_min", 360.0)?, plugin.number_or("wavelength_max", 830.0)?);
    let even =
        || (0..values.len()).map(|step| first + (last - first) * step as f32 / (values.len() - 1) as f32).collect();
    let wavelengths = plugin.parsed("wavelengths", |text| parse_numbers(text, &[values.len()]))?.unwrap_or_else(even);
    match wavelengths.is_sorted() {
        true => Ok(wavelengths.into_iter().zip(values).collect()),
        false => Err(plugin.place.error("the wavelengths must rise")),
    }
}
