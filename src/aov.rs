//! Albedo, normal and depth: the layers that denoisers and compositors ask for.

use glam::{Vec2, Vec3};
use rayon::prelude::*;

use crate::camera::Camera;
use crate::description::{self, Film, Filter};
use crate::math::{Ray, Rgb, hash};
use crate::render::{Budget, Settings};
use crate::sampling::{Branch, Numbers, Sampler};
use crate::scene::{Scene, Surface};

/// Enough to smooth edges and textures.
const MOST_SAMPLES: u32 = 16;

/// How many mirrors, panes or invisible surfaces a ray is followed through.
const MOST_STEPS: u32 = 8;

/// One pixel's layers. All are 0 where the camera sees no surface.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Aov {
    /// From 0 to 1. A mirror or a pane takes the albedo and normal of what is seen in it, as denoisers prefer.
    pub albedo: Vec3,
    /// The mean shading normal in world space, on the side that is seen.
    pub normal: Vec3,
    /// Along the camera's axis, at the pixel's centre: a mean across an edge would lie on neither surface.
    pub depth: f32,
}

/// The layers of each pixel, row by row, from at least one sample and as many more as the budget allows.
pub fn render(scene: &Scene, settings: &Settings, budget: &Budget) -> Vec<Aov> {
    let (camera, window) = (Camera::new(&scene.camera, &settings.film), settings.window());
    let pinhole = description::Camera { aperture_radius: 0.0, ..scene.camera.clone() };
    let sharp = Camera::new(&pinhole, &Film { filter: Filter::Box, ..settings.film });
    let mut aovs = vec![Aov::default(); window.area()];
    let rounds = budget.samples.unwrap_or(MOST_SAMPLES).min(MOST_SAMPLES);
    for round in (0..rounds).take_while(|&round| round == 0 || !budget.is_over()) {
        aovs.par_iter_mut().enumerate().with_min_len(256).for_each(|(index, aov)| {
            let pixel = [window.x + index as u32 % window.width, window.y + index as u32 / window.width];
            if round == 0 {
                let surface = visible(scene, sharp.ray(pixel, Vec2::splat(0.5), Vec2::ZERO), true);
                aov.depth = surface.map_or(0.0, |surface| sharp.project(surface.point.position).1);
            }
            // Even indices are one Sobol sequence.
            let numbers = Numbers::new(Sampler::Sobol, hash(pixel[0].into(), pixel[1].into()), 2 * round);
            let [x, y, u, v, ..] = numbers.block(Branch::TRUNK, 0);
            let (albedo, normal) = features(scene, camera.ray(pixel, Vec2::new(x, y), Vec2::new(u, v)), numbers);
            aov.albedo = aov.albedo.lerp(albedo, 1.0 / (round + 1) as f32);
            aov.normal = aov.normal.lerp(normal, 1.0 / (round + 1) as f32);
        });
    }
    aovs
}

fn visible(scene: &Scene, mut ray: Ray, is_from_camera: bool) -> Option<Surface<'_>> {
    for _ in 0..MOST_STEPS {
        let surface = scene.intersect(&ray)?;
        if !surface.is_passed(&ray, is_from_camera) {
            return Some(surface);
        }
        ray = surface.point.ray(ray.direction);
    }
    None
}

/// The albedo and normal of the last surface along a chain of perfect reflections and refractions.
fn features(scene: &Scene, mut ray: Ray, numbers: Numbers) -> (Vec3, Vec3) {
    let (mut albedo, mut normal, mut tint) = (Rgb::ZERO, Vec3::ZERO, Rgb::ONE);
    for step in 1..=MOST_STEPS {
        let Some(surface) = visible(scene, ray, step == 1) else { break };
        let bsdf = surface.part.material.bsdf(&surface.shading, -ray.direction);
        (albedo, normal) = (tint * bsdf.albedo(), bsdf.normal().into());
        let is_specular = bsdf.delta_probability() >= 1.0;
        let next = is_specular.then(|| bsdf.sample(numbers.block(Branch::TRUNK, step)[0], Vec2::ZERO));
        let Some(sample) = next.flatten() else { break };
        (tint, ray) = (albedo, surface.point.ray(sample.wi));
    }
    (albedo.clamp(Rgb::ZERO, Rgb::ONE).into(), normal)
}
