//! Light paths bring exactly what camera paths leave to them.

use glam::Vec2;
use mistrace::description::Shape::*;
use mistrace::description::{Filter, Projection, Relief, Texture};
use mistrace::film::Window;
use mistrace::learn::Beam;
use mistrace::math::{Rgb, hash, luminance};
use mistrace::path::{Recorder, Splat};
use mistrace::sampling::Numbers;
use mistrace::stats::Moments;
use rayon::prelude::*;

use super::stage::*;
use super::*;

/// The light that a camera path cedes.
struct Ceded(f64);

impl Recorder for Ceded {
    fn sighting(&mut self, _: &mistrace::path::Path, _group: usize, _beam: &Beam, _odds: f32, value: Rgb, ceded: f32) {
        self.0 += f64::from(ceded * luminance(value));
    }
}

/// What camera paths cede and what light paths bring, over the picture with a ramp across it: the first as a share of
/// the picture, and their difference in standard errors. `slip` scales the odds that light paths reckon with.
pub fn balance(description: &Description, crop: Option<Window>, slip: f32) -> (f64, f64) {
    let (scene, paths) = (Scene::new(description).unwrap(), 100_000 * u64::from(*EFFORT));
    let mut render = Render::new(&scene, Settings { crop, ..Settings::of(&scene) });
    POOL.install(|| render.run(&Budget::samples(128)));
    let (mut tracer, window) = (render.tracer(), render.film.window);
    let mut emission = tracer.learned.unwrap().emission.clone();
    (emission.share, emission.trust) = (1.0, 1.0);
    tracer.emission = Some(&emission);

    let ramp =
        |[x, y]: [u32; 2]| f64::from(1 + (x - window.x) + 2 * (y - window.y)) / f64::from(window.width + window.height);
    let pixels: Vec<[u32; 2]> = window.positions().collect();
    let pair = |path: u64| {
        let (pixel, mut ceded, mut brought) = (pixels[hash(0, path) as usize % pixels.len()], Ceded(0.0), 0.0);
        let kept = tracer.trace(pixel, Numbers::Independent { seed: hash(1, path) }, &mut ceded).radiance;
        let add = |_, Splat { pixel, value, odds }| {
            brought += ramp(pixel) * f64::from(luminance(value) * emission.weight(slip * odds)) / pixels.len() as f64;
        };
        tracer.trace_from_lights(&[Numbers::Independent { seed: hash(2, path) }], |splat| 0.5 + splat.odds, add);
        [ramp(pixel) * f64::from(luminance(kept)), ramp(pixel) * ceded.0, ramp(pixel) * ceded.0 - brought]
    };
    let samples: Vec<[f64; 3]> = POOL.install(|| (0..paths).into_par_iter().map(pair).collect());
    let [kept, ceded, difference]: [Moments; 3] = [0, 1, 2].map(|i| samples.iter().map(|sample| sample[i]).collect());
    let error = (difference.variance() / paths as f64).sqrt().max(f64::MIN_POSITIVE);
    (ceded.mean / (kept.mean + ceded.mean), difference.mean.abs() / error)
}

/// Each camera and filter, and the surfaces that scatter differently in the two directions.
fn variations() -> [Description; 4] {
    let named = |name: &str, room| Description { name: name.into(), ..room };
    let mut flat = named("orthographic", rooms::mirrors_and_glass());
    flat.camera.projection = Projection::Orthographic { extent: 1.0 };
    (flat.camera.aperture_radius, flat.camera.focus_distance, flat.camera.near_clip) = (0.05, 1.0, 0.3);
    flat.film.filter = Filter::Tent { radius: 1.7 };

    let mut bumpy = named("relief", rooms::one_lamp());
    bumpy.add(Sphere, metal(0.0)).at([0.5, 0.2, -0.5], 0.3);
    let normals = Texture::Constant([0.8, 0.3, 0.8].into());
    let relief = Relief::NormalMap { normals, scale: Vec2::ONE, follows_v: true };
    bumpy.materials.iter_mut().for_each(|material| material.relief = Some(relief.clone()));
    bumpy.film.filter = Filter::Gaussian { sigma: 0.7 };

    let mut blunt = named("shading normals", rooms::one_lamp());
    blunt.add(shape(smooth(ball(0))), glass(0.0)).at([0.4, 0.0, -0.3], 0.5);
    blunt.add(shape(smooth(ball(0))), paper()).at([-0.4, 0.0, 0.2], 0.5);
    blunt.add(Rectangle, diffuse(0.8)).facing([0.0, 1.0, 0.0]).at([0.0, -0.6, -0.4], 0.2);
    blunt.materials.last_mut().unwrap().hidden_back = true;

    let mut veiled = named("masks", rooms::masks());
    veiled.objects.pop();
    [flat, bumpy, blunt, veiled]
}

#[test]
fn light_paths_bring_what_camera_paths_cede() {
    let rooms =
        [rooms::one_lamp(), rooms::mirrors_and_glass(), rooms::outdoors(), rooms::many_lamps(), rooms::uplighter()];
    let crop = Window { x: 3, y: 6, width: 10, height: 7 };
    let cases = rooms.into_iter().chain(variations()).map(|room| (room, None)).chain([(rooms::one_lamp(), Some(crop))]);
    let mut failures = Failures::default();
    for (room, crop) in cases {
        let (share, distance) = balance(&room, crop, 1.0);
        if !(share > 0.005 && distance < LIMIT) {
            failures.0.push(format!("{}: cedes {share:.3}, {distance:.1} errors", room.name));
        }
    }
    failures.assert_none();
    assert!(balance(&rooms::one_lamp(), None, 1.2).1 > LIMIT, "odds that differ by a fifth would show");
}

#[test]
fn light_paths_are_taken_where_they_pay_and_keep_the_mean() {
    let room = rooms::uplighter();
    let [with, without] = ["auto", "auto:light-paths=off"].map(|strategy| render(&room, strategy, 128, 1));
    let mut failures = Failures::default();
    failures.compare("with light paths", &with, &render(&room, "power:sampler=sobol", 1024, 0));
    failures.assert_none();
    let noise = |layers: &Layers| Mean::of(&layers.pixels).variance.x;
    assert!(2.0 * noise(&with) < noise(&without), "{} {}", noise(&with), noise(&without));

    let direct = Description { max_depth: Some(2), ..room };
    assert!(render(&direct, "auto", 64, 1) == render(&direct, "auto:light-paths=off", 64, 1));
}

#[test]
fn a_render_with_light_paths_resumes_to_the_same_bits() {
    let scene = Scene::new(&rooms::uplighter()).unwrap();
    let whole = render_exactly(&rooms::uplighter(), "auto", 100, 1);
    for has_progress in [true, false] {
        let mut first = start(&scene, "auto", 1);
        pool(3).install(|| first.run(&Budget::samples(61)));
        assert!(first.tracer().learned.unwrap().emission.share > 0.0);
        let progress = if has_progress { first.progress() } else { Vec::new() };
        let mut second = Render::resume(&scene, first.settings().clone(), first.film, &progress);
        pool(1).install(|| second.run(&Budget::samples(100)));
        assert!(second.layers() == whole, "with progress: {has_progress}");
    }
}
