//! The small scenes that lessons render. Most have a pixel whose answer is known in closed form.

use std::f32::consts::{FRAC_PI_2, PI};
use std::sync::Arc;

use anyhow::Result;
use glam::{Affine3A, Mat3A, Quat, Vec3, vec3};

use super::studio::{Paths, Pixel, Studio};
use crate::description::{
    Description, Distribution, Emission, Falloff, Film, Filter, Image, Light, Material, Object, Projection, Roughness,
    Scattering, Shape, Spot, Texels, Texture, look_at,
};
use crate::math::{Rgb, Vector, luminance};
use crate::output::draw::{Color, Panel, Pen};
use crate::path::Estimator;

/// The reflectance of floors and ceilings.
pub const GREY: f64 = 0.6;
/// The centre and radius of each ball of the still life.
pub const BALLS: [(Vec3, f32); 2] = [(vec3(-0.9, 0.8, 0.0), 0.8), (vec3(1.0, 0.5, 0.4), 0.5)];
const CORAL: Rgb = Rgb::new(0.8, 0.25, 0.12);
const TEAL: Rgb = Rgb::new(0.1, 0.45, 0.7);

pub fn matte(color: Rgb) -> Scattering {
    Scattering::Diffuse { reflectance: Texture::Constant(color) }
}

fn grey() -> Scattering {
    matte(Rgb::splat(GREY as f32))
}

pub fn metal(alpha: f64) -> Scattering {
    let roughness = Roughness { distribution: Distribution::Ggx, alpha_u: Texture::grey(alpha as f32), alpha_v: None };
    Scattering::Conductor { eta: Rgb::ZERO, k: Rgb::ONE, tint: Texture::grey(0.9), roughness: Some(roughness) }
}

/// A scene in the making.
pub struct Stage(Description);

impl Stage {
    /// An empty scene with direct light only.
    pub fn new(from: Vec3, at: Vec3, fov: f32) -> Self {
        let mut description = Description { max_depth: Some(2), ..Description::default() };
        description.camera.to_world = look_at(from, at, Vec3::Y).expect("the camera does not look straight up");
        description.camera.projection = Projection::Perspective { fov };
        Self(description).width(200)
    }

    /// A floor, seen from above.
    pub fn floor() -> Self {
        Self::new(vec3(0.0, 3.2, 5.0), vec3(0.0, 0.4, 0.0), 42.0).wall(Vec3::ZERO, Vec3::Y, 100.0, grey())
    }

    /// Two balls on that floor.
    pub fn still_life() -> Self {
        Self::floor().ball(BALLS[0], matte(CORAL)).ball(BALLS[1], matte(TEAL))
    }

    /// One ball in empty space, which nothing shadows.
    pub fn lone_ball(scattering: Scattering) -> Self {
        Self::new(vec3(0.0, 0.8, 4.2), Vec3::ZERO, 40.0).ball((Vec3::ZERO, 1.0), scattering)
    }

    /// A closed room with a ball. `dress` turns a hint of colour into each surface's material; the ceiling comes last.
    pub fn room(dress: impl Fn(Rgb) -> Scattering) -> Self {
        let stage = Self::new(vec3(0.0, 0.0, 1.9), vec3(0.0, -0.1, -2.0), 96.0).width(160);
        let stage = stage.ball((vec3(0.4, -1.2, -0.9), 0.8), dress(Rgb::new(0.9, 0.7, 0.15)));
        let walls = [(Vec3::X, CORAL), (-Vec3::X, TEAL)].into_iter();
        let walls = walls.chain([Vec3::Z, -Vec3::Z, Vec3::Y, -Vec3::Y].map(|normal| (normal, Rgb::splat(0.7))));
        walls.fold(stage, |stage, (normal, color)| stage.wall(-2.0 * normal, normal, 2.001, dress(color)))
    }

    pub fn width(mut self, width: u32) -> Self {
        self.0.film = Film { width, height: width * 3 / 4, filter: Filter::Box };
        self
    }

    pub fn depth(mut self, depth: usize) -> Self {
        self.0.max_depth = Some(depth as u32);
        self
    }

    fn place(mut self, shape: Shape, to_world: Affine3A, scattering: Scattering) -> Self {
        let material = self.0.add_material(Material::new(scattering));
        self.0.objects.push(Object { to_world, ..Object::new(shape, material) });
        self
    }

    pub fn ball(self, (centre, radius): (Vec3, f32), scattering: Scattering) -> Self {
        let to_world = Affine3A::from_scale_rotation_translation(Vec3::splat(radius), Quat::IDENTITY, centre);
        self.place(Shape::Sphere, to_world, scattering)
    }

    fn wall(self, centre: Vec3, normal: Vec3, reach: f32, scattering: Scattering) -> Self {
        let turn = Quat::from_rotation_arc(Vec3::Z, normal);
        self.place(
            Shape::Rectangle,
            Affine3A::from_scale_rotation_translation(Vec3::splat(reach), turn, centre),
            scattering,
        )
    }

    /// Makes the last `count` objects emit.
    pub fn glowing(mut self, count: usize, radiance: Rgb) -> Self {
        for object in self.0.objects.iter_mut().rev().take(count) {
            object.emission = Some(Emission { radiance: Texture::Constant(radiance), two_sided: false });
        }
        self
    }

    /// A large round lamp above the still life, out of view.
    pub fn lamp(self) -> Self {
        self.ball((vec3(1.2, 4.5, 0.5), 1.4), matte(Rgb::ZERO)).glowing(1, Rgb::new(9.0, 8.3, 7.2))
    }

    pub fn light(mut self, light: Light) -> Self {
        self.0.lights.push(light);
        self
    }

    /// The same radiance from every direction.
    pub fn sky(self, radiance: f32) -> Self {
        self.light(Light::Environment { map: None, scale: Rgb::splat(radiance), to_world: Mat3A::IDENTITY })
    }

    /// A sky given by the angle from the zenith and the share of a turn around it.
    pub fn painted_sky(self, [width, height]: [u32; 2], radiance: impl Fn(f32, f32) -> Rgb) -> Self {
        let middle = |index: u32, count: u32| (index as f32 + 0.5) / count as f32;
        let texel = |i: u32| radiance(PI * middle(i / width, height), middle(i % width, width)).extend(1.0).to_array();
        let map = Image { width, height, texels: Texels::Floats((0..width * height).map(texel).collect()) };
        self.light(Light::Environment { map: Some(Arc::new(map)), scale: Rgb::ONE, to_world: Mat3A::IDENTITY })
    }

    /// A sky that brightens towards the zenith as `(1 - cos θ)⁻ᵏ`. Uniform directions see a Pareto tail of index `k`.
    pub fn halo(self, k: f64) -> Self {
        let (k, scale) = (k as f32, (0.4 * (1.0 - k) * (2.0 - k)) as f32);
        self.painted_sky([4, 4096], |theta, _| Rgb::splat(scale * (2.0 * (theta / 2.0).sin().powi(2)).powf(-k)))
    }

    pub fn build(self) -> Result<Studio> {
        Studio::new(&self.0)
    }
}

/// A grey ball under a sky of 1. Its centre pixel is exactly [`GREY`]: the integral of `GREY × 2 cos θ` over `cos θ`.
pub fn furnace() -> Result<(Studio, Pixel)> {
    let studio = Stage::lone_ball(grey()).sky(1.0).build()?;
    let centre = studio.size().map(|side| side / 2);
    Ok((studio, centre))
}

/// A room lit by a point lamp that shines up at the ceiling from just below it. The floor gets only what the hot spot
/// reflects, which light sampling cannot aim at: a bounce that happens to land near it makes a firefly.
pub struct Uplighter {
    pub studio: Studio,
    /// A pixel on the floor, with a clear view of the hot spot.
    pub pixel: Pixel,
    point: Vector,
    gap: f64,
}

impl Uplighter {
    const HOT_SPOT: Vector = Vector::new(0.3, 2.0, -0.6);
    const INTENSITY: Rgb = Rgb::new(9.0, 7.5, 5.5);

    /// `gap` is the lamp's distance from the ceiling, which is 2 high.
    pub fn new(gap: f64) -> Result<Self> {
        let spot =
            Spot { axis: Vector::Y, inner_angle: FRAC_PI_2, outer_angle: FRAC_PI_2, falloff: Falloff::LinearInAngle };
        let position = Self::HOT_SPOT - Vector::Y * gap as f32;
        let studio = Stage::new(vec3(0.0, 1.3, 4.6), vec3(0.0, 0.8, 0.0), 50.0)
            .width(160)
            .depth(3)
            .wall(Vec3::ZERO, Vec3::Y, 8.0, grey())
            .wall(2.0 * Vec3::Y, -Vec3::Y, 8.0, grey())
            .wall(-2.5 * Vec3::Z, Vec3::Z, 8.0, matte(TEAL))
            .ball((vec3(-1.0, 0.5, 0.0), 0.5), matte(CORAL))
            .light(Light::Point { position, intensity: Self::INTENSITY, spot: Some(spot) })
            .build()?;
        let (pixel, point) = studio.paths(Estimator::Power).pixel_at(Vector::new(0.7, 0.0, 0.5));
        Ok(Self { studio, pixel, point, gap: f64::from(Self::HOT_SPOT.y - position.y) })
    }

    pub fn paths(&self) -> Paths<'_> {
        self.studio.paths(Estimator::Power)
    }

    /// The luminance of a sample that lands right above the lamp. At a distance `r` it is `(1 + r²/gap²)^(-3/2)` of it.
    pub fn peak(&self) -> f64 {
        GREY * GREY / f64::from(PI) * f64::from(luminance(Self::INTENSITY)) / (self.gap * self.gap)
    }

    /// The pixel's true luminance: the hot spot sends on all the light that it gets, as a small disc would.
    pub fn mean(&self) -> f64 {
        let way = (Self::HOT_SPOT - self.point).as_dvec3();
        2.0 * self.peak() * (self.gap * way.y / way.length_squared()).powi(2)
    }

    /// The radius of the disc in which a sample exceeds a luminance.
    pub fn radius_above(&self, luminance: f64) -> f64 {
        self.gap * ((self.peak() / luminance).powf(2.0 / 3.0) - 1.0).max(0.0).sqrt()
    }

    /// The chance that a sample of the pixel exceeds a luminance: the form factor of the disc where it does so.
    pub fn chance_above(&self, luminance: f64) -> f64 {
        let radius_squared = self.radius_above(luminance).powi(2);
        let way = (Self::HOT_SPOT - self.point).as_dvec3();
        let (distance_squared, offset_squared) = (way.length_squared(), way.with_y(0.0).length_squared());
        let root = ((distance_squared + radius_squared).powi(2) - 4.0 * offset_squared * radius_squared).sqrt();
        (1.0 - (distance_squared - radius_squared) / root) / 2.0
    }

    /// The luminance that is exceeded with about this chance, if it is small.
    pub fn exceeded_with(&self, chance: f64) -> f64 {
        let way = (Self::HOT_SPOT - self.point).as_dvec3();
        let radius_squared = chance * (way.length_squared() / way.y).powi(2);
        self.peak() * (1.0 + radius_squared / (self.gap * self.gap)).powf(-1.5)
    }

    /// Where a point of the ceiling lies from the hot spot.
    pub fn on_ceiling(point: Vector) -> Option<(f64, f64)> {
        let offset = (point - Self::HOT_SPOT).as_dvec3();
        (offset.y.abs() < 1e-3).then_some((offset.x, offset.z))
    }

    /// Marks the pixel and the hot spot on a picture of this scene.
    pub fn mark(&self, panel: Panel) -> Panel {
        let [pixel, spot] = [self.point, Self::HOT_SPOT].map(|point| self.paths().project(point));
        panel.line([pixel, spot], Pen::new(Color::YELLOW, 1.5)).marker(pixel, Color::YELLOW, "the pixel")
    }
}
