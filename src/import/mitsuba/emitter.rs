use std::f32::consts::FRAC_PI_2;
use std::sync::Arc;

use glam::{Affine3A, Mat3A};

use super::Importer;
use super::tree::Plugin;
use crate::description::{Falloff, Image, Light, Spot, Texels};
use crate::import::Result;
use crate::math::{Rgb, Vector};
use crate::sky;

impl Importer<'_> {
    /// Adds an emitter that is not part of a shape.
    pub(super) fn light(&mut self, plugin: Plugin) -> Result<()> {
        let mut to_world = plugin.transform("to_world")?;
        plugin.accept(&["sampling_weight", "mis_compensation", "cache"]);
        plugin.children("medium").for_each(drop);
        let mut strength = |name| self.color(plugin, name).map(|color| color.unwrap_or(Rgb::ONE));
        let lights = match plugin.kind.as_str() {
            "point" => {
                let position = plugin.vector("position")?.unwrap_or_default().into();
                vec![Light::Point { position, intensity: strength("intensity")?, spot: None }]
            }
            "spot" => {
                let cutoff = plugin.number_or("cutoff_angle", 20.0)?;
                let inner_angle = plugin.number_or("beam_width", 0.75 * cutoff)?.min(cutoff).to_radians();
                let spot = Spot {
                    axis: Vector::Z,
                    inner_angle,
                    outer_angle: cutoff.to_radians(),
                    falloff: Falloff::LinearInAngle,
                };
                vec![Light::Point { position: Vector::ZERO, intensity: strength("intensity")?, spot: Some(spot) }]
            }
            "directional" => {
                let towards = -plugin.vector("direction")?.map_or(Vector::Z, Vector::from);
                vec![Light::Distant { towards, irradiance: strength("irradiance")?, angular_radius: 0.0 }]
            }
            "constant" => {
                vec![Light::Environment { map: None, scale: strength("radiance")?, to_world: Mat3A::IDENTITY }]
            }
            "envmap" => {
                let (name, place) = plugin.filename()?;
                let map = Some(with_centred_rows(self.files.named_image(name, place)?));
                vec![Light::Environment {
                    map,
                    scale: Rgb::splat(plugin.number_or("scale", 1.0)?),
                    to_world: Mat3A::IDENTITY,
                }]
            }
            "sunsky" | "sky" | "sun" | "timed_sunsky" => self.daylight(plugin, &mut to_world)?,
            "projector" | "collimated" => {
                self.inexact(plugin, "is not drawn");
                Vec::new()
            }
            // It waits for a shape to refer to it.
            "area" if !plugin.id.is_empty() => {
                plugin.accept_all();
                Vec::new()
            }
            "area" => return Err(plugin.place.error("an area emitter belongs inside a <shape>")),
            _ => return Err(plugin.unknown_kind(&["point", "spot", "directional", "constant", "envmap", "sunsky"])),
        };
        for light in lights.into_iter().map(|light| light.transformed(&to_world)) {
            light.check().map_err(|message| plugin.place.error(message))?;
            self.scene.lights.push(light);
        }
        Ok(())
    }

    /// The sun and sky, with `+y` up. `to_world` is made to place them.
    fn daylight(&mut self, plugin: Plugin, to_world: &mut Affine3A) -> Result<Vec<Light>> {
        if !plugin.tree.legacy {
            // Mitsuba 3 has +z up.
            *to_world *= Affine3A::from_rotation_x(FRAC_PI_2);
        }
        let towards_sun = match plugin.vector("sun_direction")? {
            Some(direction) => to_world.matrix3.inverse() * Vector::from(direction),
            None => sun_position(plugin)?,
        };
        let scale = plugin.number_or("scale", 1.0)?;
        let aperture = plugin.number("sun_aperture")?.map_or(1.0, |degrees| degrees / 0.5338);
        plugin.accept(&["resolution"]);
        let day = sky::Daylight {
            towards_sun: towards_sun.try_normalize().ok_or_else(|| plugin.place.error("the sun has no direction"))?,
            turbidity: plugin.number_or("turbidity", 3.0)?,
            ground_albedo: self.color(plugin, "albedo")?.unwrap_or(Rgb::splat(if plugin.tree.legacy {
                0.2
            } else {
                0.3
            })),
            sky_scale: if plugin.kind == "sun" { 0.0 } else { plugin.number_or("sky_scale", scale)? },
            sun_scale: if plugin.kind == "sky" { 0.0 } else { plugin.number_or("sun_scale", scale)? },
            sun_radius_scale: plugin.number_or("sun_radius_scale", aperture)?,
        };
        Ok(sky::daylight(&day))
    }
}

/// The direction of the sun at a place and time, by the Astronomical Almanac's low-precision formulas.
fn sun_position(plugin: Plugin) -> Result<Vector> {
    let number = |name, default| plugin.number_or(name, default).map(f64::from);
    let (year, month, day) = (number("year", 2010.0)?, number("month", 7.0)?, number("day", 10.0)?);
    let hours = number("hour", 15.0)? + number("minute", 0.0)? / 60.0 + number("second", 0.0)? / 3600.0
        - number("timezone", 9.0)?;
    let (latitude, longitude) = (number("latitude", 35.6894)?.to_radians(), number("longitude", 139.6917)?);
    let leap_days = (1.75 * (year + ((month + 9.0) / 12.0).floor())).floor();
    let days = 367.0 * year - leap_days + (275.0 * month / 9.0).floor() + day - 730_531.5 + hours / 24.0;

    let anomaly = (357.528 + 0.985_600_3 * days).to_radians();
    let along = (280.46 + 0.985_647_4 * days + 1.915 * anomaly.sin() + 0.02 * (2.0 * anomaly).sin()).to_radians();
    let tilt = (23.439 - 4e-7 * days).to_radians();
    let (ascension, declination) = ((tilt.cos() * along.sin()).atan2(along.cos()), (tilt.sin() * along.sin()).asin());
    let hour_angle = (280.460_618_37 + 360.985_647_366_29 * days + longitude).to_radians() - ascension;

    let meridian = declination.cos() * hour_angle.cos();
    let east = (-declination.cos() * hour_angle.sin()) as f32;
    let north = (latitude.cos() * declination.sin() - latitude.sin() * meridian) as f32;
    let up = (latitude.sin() * declination.sin() + latitude.cos() * meridian) as f32;
    Ok(if plugin.tree.legacy { Vector::new(east, up, -north) } else { Vector::new(-north, up, east) })
}

/// Mitsuba puts a map's first and last rows at the poles, and we put them half a row away. That only shows in a
/// coarse map, which is resampled to finer rows.
fn with_centred_rows(map: Arc<Image>) -> Arc<Image> {
    const FINE: usize = 512;
    let (width, height) = (map.width as usize, map.height as usize);
    if height >= FINE || width > 4 * FINE {
        return map;
    }
    let rows = FINE.max(2 * height);
    let texels = (0..rows * width).map(|index| {
        let y = ((index / width) as f32 + 0.5) / rows as f32 * (height - 1) as f32;
        let [above, below] =
            [y as usize, y as usize + 1].map(|row| map.texel(row.min(height - 1) * width + index % width, true));
        above.lerp(below, y.fract()).to_array()
    });
    Arc::new(Image { width: map.width, height: rows as u32, texels: Texels::Floats(texels.collect()) })
}
