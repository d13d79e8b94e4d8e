//! Daylight: the sky of Hošek and Wilkie (2012) and a sun to match, as bright as Mitsuba's `sunsky`.

use std::f32::consts::{FRAC_PI_2, PI, TAU};
use std::sync::Arc;

use glam::{FloatExt, Mat3A};
use hw_skymodel::rgb::{Channel, SkyParams, SkyState};

use crate::description::{Image, Light, Texels};
use crate::math::{Rgb, Vector};

const MAP_HEIGHT: u32 = 128;
/// In degrees.
const SUN_RADIUS: f32 = 0.5358 / 2.0;
/// The area under the luminous efficiency curve, in nanometres, by which the model's colours are divided.
const LUMINANCE_INTEGRAL: f32 = 106.750_26;

/// A clear day, with `+y` up. Nothing shines from below the horizon.
#[derive(Clone, Copy, Debug)]
pub struct Daylight {
    pub towards_sun: Vector,
    /// Haze, from 1 to 10.
    pub turbidity: f32,
    /// The ground's reflectance, which brightens the sky.
    pub ground_albedo: Rgb,
    pub sky_scale: f32,
    pub sun_scale: f32,
    /// Widens the sun and keeps its power.
    pub sun_radius_scale: f32,
}

impl Default for Daylight {
    fn default() -> Self {
        Self {
            towards_sun: Vector::new(1.0, 1.0, 0.0).normalize(),
            turbidity: 3.0,
            ground_albedo: Rgb::splat(0.3),
            sky_scale: 1.0,
            sun_scale: 1.0,
            sun_radius_scale: 1.0,
        }
    }
}

/// The sky and the sun, less whichever is scaled to zero. A sun below the horizon leaves the sky of sunset.
pub fn daylight(day: &Daylight) -> Vec<Light> {
    let towards = day.towards_sun.normalize_or(Vector::Y);
    let elevation = towards.y.clamp(0.0, 1.0).asin().min(FRAC_PI_2);
    let turbidity = day.turbidity.clamp(1.0, 10.0);
    let albedo = day.ground_albedo.clamp(Rgb::ZERO, Rgb::ONE).into();
    let mut lights = Vec::new();
    if let Ok(sky) = SkyState::new(&SkyParams { elevation, turbidity, albedo })
        && day.sky_scale > 0.0
    {
        let map = Some(Arc::new(bake(&sky, towards)));
        lights.push(Light::Environment { map, scale: Rgb::splat(day.sky_scale), to_world: Mat3A::IDENTITY });
    }
    if day.sun_scale > 0.0 && towards.y >= 0.0 {
        lights.push(Light::Distant {
            towards,
            irradiance: day.sun_scale * sunlight(elevation, turbidity),
            angular_radius: (SUN_RADIUS * day.sun_radius_scale).clamp(0.0, 89.0).to_radians(),
        });
    }
    lights
}

fn bake(sky: &SkyState, sun: Vector) -> Image {
    let (width, height) = (2 * MAP_HEIGHT, MAP_HEIGHT);
    let azimuths: Vec<_> = (0..width).map(|x| (TAU * (x as f32 + 0.5) / width as f32).sin_cos()).collect();
    let mut texels = vec![[0.0, 0.0, 0.0, 1.0]; (width * height) as usize];
    for (y, row) in texels.chunks_mut(width as usize).take(height as usize / 2).enumerate() {
        let theta = PI * (y as f32 + 0.5) / height as f32;
        let (radius, up) = theta.sin_cos();
        for (texel, (sin, cos)) in row.iter_mut().zip(&azimuths) {
            let gamma = Vector::new(radius * sin, up, -radius * cos).dot(sun).clamp(-1.0, 1.0).acos();
            for (value, channel) in texel.iter_mut().zip([Channel::R, Channel::G, Channel::B]) {
                *value = sky.radiance(theta, gamma, channel).max(0.0) / LUMINANCE_INTEGRAL;
            }
        }
    }
    Image { width, height, texels: Texels::Floats(texels) }
}

/// The sun's irradiance: Beer's law for clean air and for haze, along Kasten's air mass. The constants are a fit to
/// Mitsuba's sun, good to 1% above 15 degrees of elevation and to 3% above 7.
fn sunlight(elevation: f32, turbidity: f32) -> Rgb {
    const HAZE: [f32; 10] = [0.0, 0.0107, 0.0282, 0.0569, 0.0877, 0.1098, 0.1462, 0.2059, 0.3039, 0.4648];
    let step = (turbidity as usize).clamp(1, 9);
    let haze = HAZE[step - 1].lerp(HAZE[step], turbidity - step as f32) * Rgb::new(0.9157, 1.0, 0.9455);
    let air_mass = 1.0 / (elevation.sin() + 0.15 * (elevation.to_degrees() + 3.885).powf(-1.253));
    let air = Rgb::new(0.0612, 0.1533, 0.3082) * Rgb::new(1.0493, 0.9469, 1.0074).map(|power| air_mass.powf(power));
    Rgb::new(1.6673, 1.553, 1.4272) * (-air - haze * air_mass).exp()
}

#[cfg(test)]
mod tests {
    use glam::{Affine2, Vec2};

    use super::*;
    use crate::description::{self, Bitmap, Texture, Wrap};
    use crate::texture::TexturePoint;

    fn day(elevation: f32, turbidity: f32) -> Vec<Light> {
        daylight(&Daylight {
            towards_sun: Vector::new(elevation.cos(), elevation.sin(), 0.0),
            turbidity,
            ..Default::default()
        })
    }

    fn assert_close(ours: Rgb, mitsuba: [f32; 3]) {
        assert!(
            ours.abs_diff_eq(mitsuba.into(), 0.01 * Rgb::from(mitsuba).max_element()),
            "{ours} against {mitsuba:?}"
        );
    }

    #[test]
    fn the_sky_is_mitsubas() {
        let Light::Environment { map: Some(image), .. } = day(0.5, 3.0).remove(0) else { panic!("no sky") };
        let (channel, wrap) = (description::Channel::Color, [Wrap::Repeat, Wrap::Clamp]);
        let map =
            Texture::Bitmap(Bitmap { image, srgb: false, channel, to_uv: Affine2::IDENTITY, wrap, nearest: false });
        let seen = |u: f32, up: f32| map.color(&TexturePoint::at(Vec2::new(u, up.acos() / PI)));
        assert_close(seen(0.5, 1.0), [0.015_849, 0.030_427, 0.060_523]);
        assert_close(seen(0.5, 0.6), [0.029_267, 0.052_911, 0.093_289]);
        assert_close(seen(0.75, 0.28), [0.066_31, 0.109_544, 0.163_827]);
        assert_close(seen(0.5, -0.6), [0.0; 3]);
    }

    #[test]
    fn the_sun_is_mitsubas() {
        let cases = [
            (25.0, 3.0, [1.3475, 1.0316, 0.6454]),
            (50.0, 10.0, [0.8874, 0.6963, 0.538]),
            (89.0, 1.0, [1.5614, 1.3258, 1.0474]),
        ];
        for (degrees, turbidity, mitsuba) in cases {
            let Light::Distant { irradiance, .. } = day(f32::to_radians(degrees), turbidity)[1] else {
                panic!("no sun")
            };
            assert_close(irradiance, mitsuba);
        }
        assert_eq!(day(-0.1, 3.0).len(), 1, "a sun that has set does not shine");
    }
}
