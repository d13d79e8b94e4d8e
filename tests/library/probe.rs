//! What a probe says of pixels whose truth is known.

use std::f64::consts::PI;
use std::time::Duration;

use mistrace::import;
use mistrace::math::luminance;
use mistrace::probe::{Cause, Diagnosis, Exceedance, Method, Options, Probe, Samples, Subject, Verdict};
use mistrace::render::{Budget, Render, Settings};
use mistrace::scene::Scene;
use mistrace::stats::Estimate;
use rayon::prelude::*;

const CAUSTIC: [u32; 2] = [62, 50];
const FLOOR: [u32; 2] = [25, 30];
const FLOOR_EDGE: [u32; 2] = [9, 30];
const PLATE: [u32; 2] = [29, 80];
const SHELTER: [u32; 2] = [57, 20];
const BACKGROUND: [u32; 2] = [2, 2];

fn load(name: &str) -> Scene {
    load_with(name, Vec::new())
}

fn load_with(name: &str, defines: Vec<(String, String)>) -> Scene {
    let path = format!("{}/tests/data/{name}.toml", env!("CARGO_MANIFEST_DIR"));
    Scene::new(&import::load(path.as_ref(), &import::Options { defines, ..Default::default() }).unwrap()).unwrap()
}

fn settings(scene: &Scene, strategy: &str, seed: u64) -> Settings {
    Settings { strategy: strategy.parse().unwrap(), seed, ..Settings::of(scene) }
}

/// Calls `examine` with a pixel and `count` of its samples.
fn with_pixel<T>(
    scene: &Scene,
    settings: Settings,
    pixel: [u32; 2],
    count: usize,
    examine: impl Fn(&Subject, &Samples) -> T,
) -> T {
    let render = Render::new(scene, settings);
    let subject = Subject { tracer: &render.tracer(), settings: render.settings(), pixel };
    examine(&subject, &Samples::draw(&subject, count))
}

fn diagnose(scene: &Scene, strategy: &str, pixel: [u32; 2]) -> Diagnosis {
    with_pixel(scene, settings(scene, strategy, 0), pixel, 1 << 15, |subject, samples| {
        Diagnosis::new(subject, samples, 1024)
    })
}

#[test]
fn each_pixel_gets_its_cause() {
    let scene = load("causes");
    let cases = [
        ("power", CAUSTIC, Verdict::Noisy, Some(Cause::Caustic)),
        ("bsdf", FLOOR, Verdict::Noisy, Some(Cause::SmallLight)),
        ("light", PLATE, Verdict::Noisy, Some(Cause::NarrowLobe)),
        ("cosine", PLATE, Verdict::Noisy, Some(Cause::Throughput)),
        ("power", PLATE, Verdict::Quiet, Some(Cause::BsdfSample)),
        ("power", FLOOR_EDGE, Verdict::Edge, Some(Cause::LightSample)),
        ("power", BACKGROUND, Verdict::Empty, None),
    ];
    for (strategy, pixel, verdict, cause) in cases {
        let diagnosis = diagnose(&scene, strategy, pixel);
        let found = (diagnosis.verdict, diagnosis.kinds.first().map(|kind| kind.cause));
        assert_eq!(found, (verdict, cause), "{strategy} at {pixel:?}");
    }
    let in_shadow = Settings { max_depth: Some(2), ..settings(&scene, "power", 0) };
    let diagnosis =
        with_pixel(&scene, in_shadow, SHELTER, 1024, |subject, samples| Diagnosis::new(subject, samples, 64));
    assert_eq!((diagnosis.verdict, diagnosis.blocked), (Verdict::Unlit, Some(1.0)));
}

/// However a path splits, the steps that are listed multiply up to what it adds.
#[test]
fn a_listed_path_is_one_line_of_descent() {
    let scene = load("causes");
    for kind in diagnose(&scene, "power:lights=3:bsdfs=4", CAUSTIC).kinds {
        let (route, steps) = (&kind.example, &kind.example.steps);
        assert_eq!(steps.len() as u32 + 1, route.end.depth);
        let towards_light = (route.light_position.unwrap() - steps[steps.len() - 1].position).normalize();
        assert!(towards_light.distance(route.end.direction) < 1e-3 && route.value() <= route.sample * 1.0001);
        if kind.cause == Cause::Caustic {
            assert_eq!(
                steps.iter().map(|step| step.object.as_deref().unwrap()).collect::<Vec<_>>(),
                ["floor", "ball", "ball"]
            );
            assert_eq!((steps[0].count, steps[1].throughput), (4.0, 0.5 / 4.0));
        }
    }
}

#[test]
fn the_samples_are_those_of_a_render() {
    let scene = load("causes");
    let mut render = Render::new(&scene, settings(&scene, "power", 5));
    render.run(&Budget::samples(32));
    let options = Options { pixel: Some(FLOOR), samples: Some(32), time: Some(Duration::ZERO), threshold: None };
    let probe = Probe::run(&scene, render.settings().clone(), &options).unwrap();
    let mean = render.film.pixel(render.film.window.index(FLOOR)).mean().w;
    assert!((probe.samples.moments.mean / mean - 1.0).abs() < 1e-6);
    let (index, route) = &probe.brightest[0];
    assert_eq!(route.sample, f64::from(luminance(render.replay(FLOOR, *index as u32, &mut ()).radiance)));

    // A cosine-weighted density is 1/π about the normal, and every map's densities integrate to 1.
    let directions = probe.directions.unwrap();
    let cell = 2.0 * PI / (PI * 24.0 * 24.0);
    for map in [&directions.ideal, &directions.bsdf, &directions.light] {
        assert!((map.iter().filter(|density| !density.is_nan()).sum::<f32>() * cell as f32 - 1.0).abs() < 1e-3);
    }
    assert!((f64::from(directions.bsdf[24 * 48 + 24]) * PI - 1.0).abs() < 0.25);
}

/// The luminance that a sample of `lamp-near-wall` exceeds with this chance, and the part of the mean above it.
fn firefly(chance: f64) -> (f64, f64) {
    const H: f64 = 0.002;
    let (d, gain) = ((H * H + 4.0 * (1.0 - H) * chance).sqrt(), 0.25 / PI);
    let part = (H * (2.0 - H) * (1.0 / H - 1.0 / d) + d - H) / (4.0 * (1.0 - H));
    (gain * (H * (2.0 - H) + d * d) / (2.0 * d.powi(3)), gain * part)
}

/// Angles of view. In a wide pixel, the direction that meets the bright spot moves with the camera ray.
const WIDE: &str = "100";
const POINT: &str = "0.01";

fn exceedances(fov: &str, threshold: f64, paths: usize, seeds: u64) -> Vec<Exceedance> {
    let scene = load_with("lamp-near-wall", vec![("fov".into(), fov.into())]);
    let exceedance = |subject: &Subject, samples: &Samples| Exceedance::new(subject, samples, threshold, paths);
    (0..seeds)
        .into_par_iter()
        .map(|seed| with_pixel(&scene, settings(&scene, "power", seed), [20, 44], paths, exceedance))
        .collect()
}

/// Checks the steering methods' mean, coverage and saving, and prints them.
fn check_one_in_a_million(fov: &str, paths: usize, seeds: u64) {
    let (threshold, part) = firefly(1e-6);
    let runs = exceedances(fov, threshold, paths, seeds);
    for method in [Method::Subset, Method::CrossEntropy] {
        let attempts = || runs.iter().map(|run| &run.attempts[method as usize]);
        let chances: Vec<_> = attempts().filter_map(|attempt| attempt.probability.ok()).collect();
        let mean = Estimate::mean_of(chances.iter().map(|chance| chance.value / 1e-6));
        let coverage = chances.iter().filter(|chance| chance.covers(1e-6)).count() as f64 / seeds as f64;
        let cov_squared = Estimate::mean_of(chances.iter().map(|chance| (chance.value / 1e-6 - 1.0).powi(2))).value;
        let evaluations = Estimate::mean_of(attempts().map(|attempt| attempt.evaluations as f64)).value;
        let saving = 1e6 / cov_squared / evaluations;
        println!(
            "fov {fov}, {method}: {} answers, {mean:.3?}, coverage {coverage}, {evaluations:.0} paths, {saving:.0} times fewer",
            chances.len()
        );
        assert!((mean.value - 1.0).abs() < 0.15 && coverage >= 0.85 && saving > 100.0);
    }
    let hidden = runs.iter().filter_map(|run| run.best).map(|(.., hidden)| hidden.mean * hidden.mean_share / part);
    let hidden = Estimate::mean_of(hidden);
    assert!((hidden.value - 1.0).abs() < 4.0 * hidden.error && hidden.error < 0.08, "{hidden:?}");
    assert!(
        runs.iter().flat_map(|run| &run.routes).all(|route| route.sample > threshold && route.cause == Cause::Indirect)
    );
}

#[test]
fn a_firefly_of_one_in_a_million_is_measured() {
    check_one_in_a_million(WIDE, 1 << 16, 24);
    check_one_in_a_million(POINT, 1 << 16, 24);
}

#[test]
#[ignore = "the same with the command's own effort and 100 seeds, which takes minutes"]
fn a_firefly_of_one_in_a_million_is_measured_in_full() {
    check_one_in_a_million(WIDE, 1 << 20, 100);
}

/// Here bright paths are of every length, and no few numbers decide them.
#[test]
fn cross_entropy_agrees_with_counting_in_an_ordinary_pixel() {
    let scene = Scene::new(&import::load("cornell-box".as_ref(), &Default::default()).unwrap()).unwrap();
    let [direct, _, learned, _] =
        with_pixel(&scene, settings(&scene, "power", 0), [257, 7], 1 << 18, |subject, samples| {
            let threshold = mistrace::stats::pareto::largest(&samples.values, 100)[99];
            Exceedance::new(subject, samples, threshold, 1 << 18).attempts.map(|attempt| attempt.probability)
        });
    let (direct, learned) = (direct.unwrap(), learned.unwrap());
    assert!((learned.value / direct.value).ln().abs() < 3.5 * direct.cov.hypot(learned.cov), "{direct:?} {learned:?}");
}

#[test]
fn a_threshold_above_the_brightest_possible_sample_gets_no_number() {
    let [run] = &exceedances(WIDE, 2.0 * firefly(0.0).0, 1 << 14, 1)[..] else { panic!() };
    // Only extrapolation may give one: it knows of no bound.
    assert!(run.best.is_none() && run.attempts[..3].iter().all(|attempt| attempt.probability.is_err()));
}
