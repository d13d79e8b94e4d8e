use glam::{Mat3A, Vec3};

use super::Reader;
use super::object::rotation;
use super::table::{Table, Value};
use super::texture::color;
use crate::description::{Falloff, Light, Spot};
use crate::import::Result;
use crate::math::Rgb;
use crate::sky::{Daylight, daylight};

impl Reader<'_> {
    pub(super) fn light(&mut self, table: &Table) -> Result<()> {
        let kind = table
            .require("type")?
            .choice(&["point", "spot", "distant", "environment", "sky"].map(|kind| (kind, kind)))?;
        let strength = table.number("strength", 1.0)?;
        let power = || table.or("color", color, Rgb::ONE).map(|color| color * strength);
        let lights = match kind {
            "point" | "spot" => {
                let position = table.require("position")?.vector()?;
                let spot = (kind == "spot").then(|| spot(table, position)).transpose()?;
                vec![Light::Point { position: position.into(), intensity: power()?, spot }]
            }
            "distant" => vec![Light::Distant {
                towards: table.require("towards")?.direction()?.into(),
                irradiance: power()?,
                angular_radius: table.number("angle", 0.0)?.to_radians(),
            }],
            "environment" => {
                let map = table.optional("file", |name| self.loader.files.named_image(&name.text()?, &name.place()))?;
                let mirror =
                    Mat3A::from_diagonal(Vec3::new(if table.flag("mirror", false)? { -1.0 } else { 1.0 }, 1.0, 1.0));
                vec![Light::Environment { map, scale: power()?, to_world: rotation(table)?.matrix3 * mirror }]
            }
            _ => {
                let turned = rotation(table)?;
                daylight(&sky(table, strength)?).into_iter().map(|light| light.transformed(&turned)).collect()
            }
        };
        lights.iter().try_for_each(Light::check).map_err(|message| table.value.error(message))?;
        self.scene.lights.extend(lights);
        Ok(())
    }
}

fn spot(table: &Table, position: Vec3) -> Result<Spot> {
    let at = table.require("at")?;
    let axis =
        (at.vector()? - position).try_normalize().ok_or_else(|| at.expected("away from the light's position"))?;
    let outer = table.number("angle", 30.0)?;
    let falloff = |value: Value| match value.is_text() {
        true => value.choice(&[("linear", Falloff::LinearInAngle), ("smooth", Falloff::SmoothstepInCosine)]),
        false => Ok(Falloff::PowerOfCosine(value.whole(1)?.min(64) as i32)),
    };
    Ok(Spot {
        axis: axis.into(),
        inner_angle: table.number("inner_angle", 0.75 * outer)?.to_radians(),
        outer_angle: outer.to_radians(),
        falloff: table.or("falloff", falloff, Falloff::SmoothstepInCosine)?,
    })
}

fn sky(table: &Table, strength: f32) -> Result<Daylight> {
    let turbidity = |value: Value| {
        Some(value.number()?).filter(|x| (1.0..=10.0).contains(x)).ok_or_else(|| value.expected("from 1 to 10"))
    };
    Ok(Daylight {
        towards_sun: table.or("sun", Value::direction, Vec3::ONE.normalize())?.into(),
        turbidity: table.or("turbidity", turbidity, 3.0)?,
        ground_albedo: table.or("ground", color, Rgb::splat(0.3))?,
        sky_scale: strength * table.number("sky_strength", 1.0)?,
        sun_scale: strength * table.number("sun_strength", 1.0)?,
        sun_radius_scale: table.or("sun_size", Value::positive, 1.0)?,
    })
}
