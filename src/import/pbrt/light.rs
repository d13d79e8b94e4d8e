use std::f32::consts::{FRAC_2_PI, PI, TAU};
use std::sync::Arc;

use glam::{Mat3A, Vec2, Vec3};
use rayon::prelude::*;

use super::statement::Statement;
use super::{Importer, Lamp};
use crate::description::{Emission, Falloff, Image, Light, Spot, Texels, Texture, unknown};
use crate::import::Result;
use crate::math::{Rgb, Vector, luminance};

/// From our environment maps, which have `+y` up and begin at `-z`, to pbrt's, which have `+z` up and begin at `+x`.
const MAP_TO_PBRT: Mat3A = Mat3A::from_cols(Vector::Y, Vector::Z, Vector::NEG_X);

impl Importer<'_> {
    pub(super) fn light(&mut self, s: &Statement) -> Result<()> {
        s.accept(&["samples", "nsamples"]);
        let from = Vector::from(s.point("from", Vec3::ZERO)?);
        let axis = (Vector::from(s.point("to", Vec3::Z)?) - from).normalize_or_zero();
        let light = match s.name() {
            "point" | "goniometric" => {
                if s.name() == "goniometric" {
                    self.inexact(s, "shines equally in all directions");
                }
                let intensity = self.strength(s, "I")? * total(s, "power", 4.0 * PI)?;
                Light::Point { position: from, intensity, spot: None }
            }
            "spot" | "projection" => {
                let (outer, fade) = if s.name() == "projection" {
                    self.inexact(s, "is drawn as a spot light without its picture");
                    (0.5 * s.number("fov", if self.v3 { 45.0 } else { 90.0 })?, 0.0)
                } else {
                    (s.number("coneangle", 30.0)?, s.number("conedeltaangle", 5.0)?)
                };
                let (inner_angle, outer_angle) = ((outer - fade).min(outer).max(0.0).to_radians(), outer.to_radians());
                let solid_angle = TAU * (1.0 - 0.5 * (inner_angle.cos() + outer_angle.cos()));
                let falloff = if self.v3 { Falloff::PowerOfCosine(4) } else { Falloff::SmoothstepInCosine };
                let intensity = self.strength(s, "I")? * total(s, "power", solid_angle)?;
                Light::Point { position: from, intensity, spot: Some(Spot { axis, inner_angle, outer_angle, falloff }) }
            }
            "distant" => {
                let irradiance = self.strength(s, "L")? * total(s, "illuminance", 1.0)?;
                Light::Distant { towards: -axis, irradiance, angular_radius: 0.0 }
            }
            "infinite" => self.environment(s)?,
            other => return Err(s.place.error(unknown("light", other, ["point", "spot", "distant", "infinite"]))),
        };
        let light = light.transformed(&self.state.transform);
        light.check().map_err(|message| s.place.error(message))?;
        self.scene.lights.push(light);
        Ok(())
    }

    fn environment(&mut self, s: &Statement) -> Result<Light> {
        let mut map = None;
        if let Some(name) = s.any(&["filename", "mapname"]).filter(|name| !matches!(name.string(), Ok(""))) {
            let image = self.files.named_image(name.string()?, &name.place)?;
            if name.name == "filename" && image.width != image.height {
                self.warn(&name.place, "the environment map is not square, so it is read as latitude-longitude".into());
            }
            let equal_area = name.name == "filename" && image.width == image.height;
            map = Some(if equal_area { Arc::new(from_equal_area(&image)) } else { image });
        }
        let illuminance = map.as_deref().filter(|_| s.get("illuminance").is_some()).map_or(PI, illuminance_from_above);
        let scale = self.strength(s, "L")? * total(s, "illuminance", illuminance)?;
        Ok(Light::Environment { map, scale, to_world: MAP_TO_PBRT })
    }

    pub(super) fn lamp(&mut self, s: &Statement) -> Result<Lamp> {
        if !["diffuse", "area"].contains(&s.name()) {
            return Err(s.place.error(unknown("area light", s.name(), ["diffuse"])));
        }
        s.accept(&["samples", "nsamples"]);
        let picture = s.get("filename").map(|name| self.bitmap(name, true)).transpose()?;
        let picture = picture.map_or(Texture::grey(1.0), Texture::Bitmap);
        let (two_sided, power) = (s.flag("twosided", false)?, s.number("power", 0.0)?);
        let per_area = PI * luminance(picture.mean()) * if two_sided { 2.0 } else { 1.0 };
        let radiance = picture.times(Texture::Constant(self.strength(s, "L")?));
        Ok(Lamp { emission: Emission { radiance, two_sided }, power: (power > 0.0).then(|| power / per_area) })
    }
}

/// The factor that brings a light, which has `unscaled` of something, to the amount that the statement asks for.
fn total(s: &Statement, name: &str, unscaled: f32) -> Result<f32> {
    let wanted = s.number(name, 0.0)?;
    Ok(if wanted > 0.0 && unscaled > 0.0 { wanted / unscaled } else { 1.0 })
}

fn illuminance_from_above(map: &Image) -> f32 {
    let (width, height) = (map.width as usize, map.height as usize);
    let rows = (0..height / 2).map(|y| {
        let (sin, cos) = (PI * (y as f32 + 0.5) / height as f32).sin_cos();
        sin * cos * (0..width).map(|x| luminance(Rgb::from_vec4(map.texel(y * width + x, true)))).sum::<f32>()
    });
    rows.sum::<f32>() * PI * TAU / (width * height) as f32
}

/// Resamples version 4's square to latitude and longitude. Four samples a texel keep the power of a small sun.
fn from_equal_area(square: &Image) -> Image {
    let side = square.width as usize;
    let height = side.max(128);
    let width = 2 * height;
    let angles = |count: usize, range: f32| -> Vec<_> {
        (0..count).map(|i| Vec2::from_angle(range * (i as f32 + 0.5) / count as f32)).collect()
    };
    // In Clarberg's (2008) map, the radius depends on the latitude alone and the place along a ring on the longitude.
    let rings: Vec<_> = angles(2 * height, PI).iter().map(|polar| (1.0 - polar.x.abs()).sqrt()).collect();
    let spokes = angles(2 * width, TAU);
    let along: Vec<_> = spokes.iter().map(|spoke| spoke.y.abs().atan2(spoke.x.abs()) * FRAC_2_PI).collect();
    let look_up = |column: usize, row: usize| {
        let upper = rings[row] * Vec2::new(1.0 - along[column], along[column]);
        let point = if row < height { upper } else { 1.0 - Vec2::new(upper.y, upper.x) };
        let texel = 0.5 * (point.copysign(spokes[column]) + 1.0) * side as f32;
        square.texel((texel.y as usize).min(side - 1) * side + (texel.x as usize).min(side - 1), true)
    };
    let texels = (0..width * height).into_par_iter().map(|index| {
        let (x, y) = (2 * (index % width), 2 * (index / width));
        (0.25 * (look_up(x, y) + look_up(x + 1, y) + look_up(x, y + 1) + look_up(x + 1, y + 1))).to_array()
    });
    Image { width: width as u32, height: height as u32, texels: Texels::Floats(texels.collect()) }
}
