//! What `auto` learns changes the noise and nothing else.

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
