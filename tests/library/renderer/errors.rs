//! What a render says of its own error.

use mistrace::description::Shape::*;
use mistrace::film::Status;
use mistrace::math::luminance;
use mistrace::stats::Moments;

use super::stage::*;
use super::*;

/// Over 24 seeds: the claimed variance over the one seen, and the share of 95% intervals that hold the mean.
fn calibration(scene: &Description, strategy: &str, claim: impl Fn(&PixelStats) -> f32) -> (f64, f64) {
    let renders: Vec<Layers> = (0..24).map(|seed| render(scene, strategy, 64, seed)).collect();
    let (mut claimed, mut seen, mut covered, count) = (0.0, 0.0, 0.0, renders[0].pixels.len());
    for index in 0..count {
        let runs = renders.iter().map(|layers| &layers.pixels[index]);
        let runs = runs.map(|pixel| (f64::from(luminance(pixel.color.into())), f64::from(claim(pixel))));
        let values: Moments = runs.clone().map(|run| run.0).collect();
        let (scale, n) = (values.mean.powi(2) + 0.01, renders.len() as f64);
        seen += values.variance() / scale;
        for (value, variance) in runs {
            claimed += variance / scale / n;
            // A value is nearer to a mean that it is part of.
            covered += f64::from((value - values.mean).powi(2) <= 3.84 * variance * (1.0 - 1.0 / n)) / n;
        }
    }
    (claimed / seen, covered / count as f64)
}

#[test]
fn variance_maps_match_the_spread_over_seeds() {
    let direct = Description { max_depth: Some(2), name: "direct".into(), ..rooms::one_lamp() };
    let mut failures = Failures::default();
    for (scene, strategies) in
        [(&direct, &["power", "optimal"][..]), (&rooms::one_lamp(), &["power:sampler=sobol", "auto"])]
    {
        for strategy in strategies {
            let (ratio, coverage) = calibration(scene, strategy, |pixel| pixel.variance);
            if !(0.85..1.15).contains(&ratio) || !(0.9..0.98).contains(&coverage) {
                failures.0.push(format!("{} under {strategy}: ratio {ratio:.3}, coverage {coverage:.3}", scene.name));
            }
        }
    }
    failures.assert_none();

    // Under direct light alone, pooling spreads the variance of edges over their neighbours, and loses a quarter.
    let (ratio, coverage) = calibration(&direct, "power:sampler=sobol", |pixel| pixel.variance);
    assert!((0.65..1.15).contains(&ratio) && (0.9..0.98).contains(&coverage), "{ratio} {coverage}");
    let as_if_independent = |pixel: &PixelStats| pixel.color.y.powi(2) * (1.0 / pixel.ess.max(1.0) - 1.0 / 64.0);
    assert!(*EFFORT > 1 || calibration(&direct, "power:sampler=sobol", as_if_independent).0 > 1.5, "s² / N would show");
}

/// Light paths land rarely here, so the errors are far from normal and the intervals cover a little less.
#[test]
fn variance_maps_count_the_noise_of_light_paths() {
    let (ratio, coverage) = calibration(&rooms::uplighter(), "auto", |pixel| pixel.variance);
    assert!((0.85..1.15).contains(&ratio) && (0.85..0.98).contains(&coverage), "{ratio} {coverage}");
}

/// Nine pixels in a row: four see a lamp, one its edge, and four nothing.
fn half_covered() -> Description {
    let mut scene = stage("edge", [0.0, 0.0, 1.0], [0.0; 3], 10.0);
    (scene.film.width, scene.film.height) = (9, 1);
    scene.add(Rectangle, diffuse(0.0)).at([-1.0, 0.0, 0.0], 1.0).glowing(grey(1.0), false);
    scene
}

#[test]
fn the_variance_is_that_of_the_mean() {
    let edge = render_exactly(&half_covered(), "power", 4096, 0).pixels[4];
    // Within five errors of a half, p (1 - p) is within 0.7% of a quarter.
    assert!((edge.color.x - 0.5).abs() < 0.04 && (edge.variance * 4096.0 / 0.25 - 1.0).abs() < 0.007, "{edge:?}");
    assert!((edge.ess - 4096.0 * edge.color.x).abs() < 0.01 && edge.hit_rate == edge.color.x, "{edge:?}");
}

#[test]
fn what_is_seen_directly_is_exact() {
    for strategy in ["power", "auto"] {
        for (x, pixel) in render_exactly(&half_covered(), strategy, 64, 0).pixels.iter().enumerate() {
            assert_eq!(pixel.status == Status::Exact, x != 4, "{strategy} {x} {pixel:?}");
            assert!(x == 4 || (pixel.variance, pixel.color.x) == (0.0, f32::from(x < 4)), "{strategy} {x} {pixel:?}");
        }
    }
}

#[test]
fn a_pixel_that_found_no_light_has_too_few_samples() {
    let mut scene = stage("small lamp", [0.0, -1.0, 1.0], [0.0; 3], 10.0);
    scene.add(Rectangle, diffuse(0.5));
    scene.add(Sphere, diffuse(0.0)).at([0.0, 0.0, 2.0], 0.1).glowing(grey(400.0), false);
    let blind = render_exactly(&scene, "bsdf", 256, 0);
    assert!(blind.pixels.iter().any(|pixel| pixel.hit_rate == 0.0 && pixel.ess == 0.0));
    assert_eq!(blind.share(Status::TooFewSamples), 1.0);
    assert_eq!(render_exactly(&scene, "light", 256, 0).share(Status::Trustworthy), 1.0);
}
