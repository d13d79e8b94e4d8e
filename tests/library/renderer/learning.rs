//! What `auto` learns changes the noise and nothing else.

use mistrace::path::{BSDF, Recorder, Vertex};

use super::*;

/// Enough for every method to be active.
const SAMPLES: u32 = 256;

#[test]
fn learning_keeps_the_mean() {
    let mut failures = Failures::default();
    for room in [rooms::mirrors_and_glass(), rooms::outdoors(), rooms::many_lamps()] {
        let (reference, all) = (render(&room, "power:sampler=sobol", 512, 0), render(&room, "auto", SAMPLES, 1));
        failures.compare(&format!("{} under auto", room.name), &all, &reference);
        for method in ["guiding", "selection", "splitting", "adaptive"] {
            let without = render(&room, &format!("auto:{method}=off"), SAMPLES, 1);
            let what = format!("{} without {method}", room.name);
            failures.compare(&what, &without, &reference);
            failures.0.extend((without == all).then(|| format!("{what}: nothing changes")));
        }
    }
    failures.assert_none();

    let mut planted = rooms::outdoors();
    planted.lights[1] = stage::sky(0.12);
    let reference = render(&rooms::outdoors(), "power:sampler=sobol", 512, 0);
    assert!(
        distance(&render(&planted, "auto", SAMPLES, 1), &reference) > LIMIT,
        "a fifth more of one light would show"
    );
}

#[test]
fn learning_gives_the_same_bits_on_any_number_of_threads() {
    let scene = Scene::new(&rooms::outdoors()).unwrap();
    let [one, seven] = [1, 7].map(|threads| {
        let mut render = start(&scene, "auto", 1);
        pool(threads).install(|| render.run(&Budget::samples(SAMPLES)));
        render.layers()
    });
    assert!(one == seven);
    assert!(one.pixels.iter().any(|pixel| pixel.samples != SAMPLES) && one.spp() == f64::from(SAMPLES));
}

/// The most direction samples at a mirror, at glass, and elsewhere.
struct MostDirections([f32; 3]);

impl Recorder for MostDirections {
    fn vertex(&mut self, vertex: &Vertex) {
        let bsdf = vertex.bsdf().unwrap();
        let most = &mut self.0[if bsdf.delta_probability() >= 1.0 { usize::from(bsdf.transmits()) } else { 2 }];
        *most = most.max(vertex.plan.counts[BSDF]);
    }
}

#[test]
fn no_direction_of_a_mirror_or_of_glass_is_split() {
    let (scene, mut most) = (Scene::new(&rooms::mirrors_and_glass()).unwrap(), MostDirections([0.0; 3]));
    let mut render = start(&scene, "auto", 1);
    POOL.install(|| render.run(&Budget::samples(SAMPLES)));
    for pixel in render.film.window.positions() {
        render.replay(pixel, 0, &mut most);
    }
    assert!(most.0[..2] == [1.0, 2.0] && most.0[2] > 2.0, "{:?}", most.0);
}
