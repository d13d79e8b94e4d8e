//! What must not change a picture.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use glam::{Quat, Vec3};
use mistrace::description::Shape;

use super::stage::*;
use super::*;

const SETTINGS: [&str; 9] = [
    "power:exponent=0.5:lights=3",
    "balance:bsdfs=3:sampler=sobol",
    "light:lights=2:fog=equiangular",
    "bsdf:bsdfs=2:fog=distance",
    "cutoff:lights=4:fog=distance",
    "maximum:bsdfs=2:fog=equiangular",
    "one-sample:lights=3:sampler=sobol",
    "optimal:lights=2:bsdfs=3:sampler=sobol",
    "ris:candidates=3:lights=2:sampler=sobol",
];

#[test]
fn strategies_agree() {
    let mut failures = Failures::default();
    for room in rooms::all() {
        let reference = render(&room, "power:sampler=sobol", 512, 0);
        for (strategy, seed) in strategy_names().into_iter().chain(SETTINGS).zip(1..) {
            failures.compare(
                &format!("{} under {strategy}", room.name),
                &render(&room, strategy, 96, seed),
                &reference,
            );
        }
    }
    failures.assert_none();
}

/// The planted bug gives the BSDF's samples no weight, although the light's have only their share.
#[test]
fn a_lost_share_would_show() {
    for room in rooms::all() {
        let scene = Scene::new(&room).unwrap();
        let settings = start(&scene, "balance", 1).settings().clone();
        let mut planted = Render::new(&scene, Settings { keeps_shares: true, ..settings });
        POOL.install(|| planted.run(&Budget::samples(96)));
        let mut layers = planted.layers();
        for (pixel, shares) in layers.pixels.iter_mut().zip(planted.film.shares().unwrap()) {
            assert!(
                pixel.color.abs_diff_eq((shares.camera + shares.light + shares.bsdf).into(), 1e-4),
                "{}",
                room.name
            );
            pixel.color -= Vec3::from(shares.bsdf);
        }
        assert!(distance(&layers, &render(&room, "power", 96, 0)) > LIMIT, "{}", room.name);
    }
}

#[test]
fn instances_look_like_copies() {
    let (copies, mut failures) = (render(&rooms::repeats(None), "power", 256, 0), Failures::default());
    // With many instances, they share one hierarchy.
    for hidden in [0, 300] {
        let mut instances = rooms::repeats(Some(hidden));
        failures.compare(&format!("{hidden} hidden"), &render(&instances, "power", 128, 1), &copies);
        let far = instances.moved(1e-3, Quat::from_rotation_x(1.0), Vec3::ONE);
        failures.compare(&format!("{hidden} hidden, far away"), &render(&far, "power", 128, 2), &copies);
        instances.instances[3].to_world.x_axis *= -1.0;
        assert!(distance(&render(&instances, "power", 128, 3), &copies) > LIMIT, "a lost mirroring would show");
    }
    failures.assert_none();
}

#[test]
fn size_and_place_do_not_matter() {
    let turn = Quat::from_axis_angle(Vec3::new(1.0, 2.0, 3.0).normalize(), 2.0);
    let mut failures = Failures::default();
    for room in rooms::all() {
        let reference = render(&room, "power:sampler=sobol", 128, 0);
        for ((scale, shift), seed) in
            [(1e-9, 0.0), (1e-4, 0.1), (1.0, 1e3), (1e4, 0.0), (1e9, 1e11)].into_iter().zip(1..)
        {
            let moved = room.moved(scale, turn, shift * Vec3::new(1.0, -0.7, 0.4));
            let what = format!("{} times {scale} at {shift}", room.name);
            failures.compare(&what, &render(&moved, "power:sampler=sobol", 64, seed), &reference);
        }
    }
    failures.assert_none();

    let mut planted = rooms::haze().moved(1.2, turn, Vec3::ZERO);
    planted.media = rooms::haze().media;
    let [planted, right] = [(planted, 1), (rooms::haze(), 0)].map(|(room, seed)| render(&room, "power", 64, seed));
    assert!(distance(&planted, &right) > LIMIT, "a density in the wrong units would show");
}

/// Under a wide lamp the light's samples are nearly perfect, and the balance heuristic spoils them with the BSDF's.
#[test]
fn optimal_weights_beat_balance_where_one_technique_is_nearly_perfect() {
    let mut scene = stage("floor", [0.0, -1.0, 0.5], [0.0; 3], 1.0);
    scene.add(Shape::Rectangle, diffuse(0.5));
    scene.add(Shape::Sphere, diffuse(0.0)).at([0.0, 0.0, 4.0], 1.5).glowing(grey(1.0), false);
    let error = |strategy| {
        let reds: Vec<f64> = render(&scene, strategy, 512, 1).pixels.iter().map(|p| p.color.x.into()).collect();
        reds.iter().map(|red| (red - 0.5 * (1.5f64 / 4.0).powi(2)).powi(2)).sum::<f64>()
    };
    let [optimal, balance] = ["optimal", "balance"].map(error);
    assert!(optimal < 0.1 * balance, "{optimal} {balance}");
}

#[test]
fn threads_and_pauses_leave_every_bit_alone() {
    const SAMPLES: u32 = 70;
    for room in [rooms::mirrors_and_glass(), rooms::cloud()] {
        let scene = Scene::new(&room).unwrap();
        for strategy in ["power", "optimal", "auto"] {
            let whole = render_exactly(&room, strategy, SAMPLES, 1);
            assert!(whole != render_exactly(&room, strategy, SAMPLES, 2), "the seed matters");
            for (threads, steps) in [(1, &[][..]), (7, &[]), (2, &[1, 17, 33, 34])] {
                let mut render = start(&scene, strategy, 1);
                let pool = pool(threads);
                steps
                    .iter()
                    .chain(&[SAMPLES])
                    .for_each(|&step| _ = pool.install(|| render.run(&Budget::samples(step))));
                assert!(render.layers() == whole, "{strategy} on {threads} threads in steps of {steps:?}");
            }

            let mut render = start(&scene, strategy, 1);
            for pause_after in [1, 700, 3000, 5000, u64::MAX] {
                let (stop, taken) = (AtomicBool::new(false), AtomicU64::new(0));
                let progress =
                    |count| _ = stop.fetch_or(taken.fetch_add(count, Relaxed) + count >= pause_after, Relaxed);
                let budget = Budget { stop: Some(&stop), progress: Some(&progress), ..Budget::samples(SAMPLES) };
                POOL.install(|| render.run(&budget));
                assert_eq!(render.layers() == whole, pause_after == u64::MAX, "{strategy} paused at {pause_after}");
            }
        }
    }
}

#[test]
fn a_sample_is_the_same_alone_as_in_a_wave() {
    for room in rooms::all() {
        let scene = Scene::new(&room).unwrap();
        let mut render = start(&scene, "auto", 1);
        POOL.install(|| render.run(&Budget::samples(64)));
        let order = |pixel| (pixel, render.settings().numbers(pixel, 3));
        let orders: Vec<_> = render.film.window.positions().map(order).collect();
        for (together, &(pixel, _)) in render.tracer().trace_all(&orders, &mut ()).iter().zip(&orders) {
            let alone = render.replay(pixel, 3, &mut ());
            assert_eq!((alone.shares, alone.work), (together.shares, together.work), "{} at {pixel:?}", room.name);
        }
    }
}
