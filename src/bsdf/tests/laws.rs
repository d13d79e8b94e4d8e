//! What physics and the estimator ask of every model. Each check is also shown to catch a planted bug.

use super::*;
use crate::bsdf::{Bsdf, BsdfSample};
use crate::sampling::chi_square::{SIGNIFICANCE, assert_fits, p_value, random_numbers, sphere_grid};

const COSINES: [f32; 4] = [0.95, 0.25, -0.9, -0.55];

fn materials() -> impl Iterator<Item = (&'static str, Material, f32)> {
    catalogue(0.25, 1.5).into_iter().map(|(name, scattering, least)| (name, material(scattering), least))
}

fn spread_direction(bsdf: &Bsdf, lobe: f32, u: Vec2) -> Option<Vector> {
    bsdf.sample(lobe, u).filter(|sample| sample.pdf.is_finite()).map(|sample| sample.wi)
}

#[test]
fn samples_follow_the_pdf() {
    let relief = [("normal map", normal_map()), ("bump map", bump_map())];
    let relief =
        relief.map(|(name, relief)| (name, with_relief(plastic(0.5, 1.5, true, rough(Ggx, 0.3, 0.3)), relief), 0.0));
    for (name, material, _) in materials().chain(relief) {
        for cosine in COSINES {
            let bsdf = material.bsdf(&POINT, direction(cosine, 0.7));
            if bsdf.delta_probability() < 1.0 && (cosine > 0.0 || bsdf.transmits()) {
                assert_fits(
                    &format!("{name} at {cosine}"),
                    |lobe, u| spread_direction(&bsdf, lobe, u),
                    |wi| bsdf.eval(wi).pdf,
                );
            }
        }
    }
}

#[test]
fn beckmann_samples_follow_the_pdf_from_the_pole_to_the_horizon() {
    let material = material(mirror(rough(Beckmann, 0.8, 0.8)));
    for cosine in [1.0, 0.999, 0.7, 0.1, 0.001] {
        let bsdf = material.bsdf(&POINT, direction(cosine, 2.0));
        assert_fits(&format!("at {cosine}"), |lobe, u| spread_direction(&bsdf, lobe, u), |wi| bsdf.eval(wi).pdf);
    }
}

#[test]
fn retrying_below_the_horizon_is_caught() {
    let material = material(mirror(rough(Ggx, 0.4, 0.4)));
    let bsdf = material.bsdf(&POINT, direction(0.5, 0.7));
    let retry = |lobe, u| spread_direction(&bsdf, lobe, u).or_else(|| spread_direction(&bsdf, lobe, 1.0 - u));
    assert!(p_value(retry, |wi| bsdf.eval(wi).pdf) < SIGNIFICANCE);
}

/// The mean of the red weight and its standard error.
fn mean_weight(bsdf: &Bsdf, weight: impl Fn(BsdfSample) -> f32) -> (f64, f64) {
    const COUNT: f64 = 20_000.0;
    let weights = random_numbers(COUNT as usize).map(|(lobe, u)| f64::from(bsdf.sample(lobe, u).map_or(0.0, &weight)));
    let (sum, squares) = weights.fold((0.0, 0.0), |(sum, squares), weight| (sum + weight, squares + weight * weight));
    (sum / COUNT, ((squares / COUNT - (sum / COUNT).powi(2)).max(0.0) / COUNT).sqrt())
}

fn energy(sample: BsdfSample) -> f32 {
    sample.weight.x * sample.eta * sample.eta
}

fn passes_furnace((mean, error): (f64, f64), least: f32) -> bool {
    // Fitted curves in the plastics and in Oren and Nayar's model are off by this much.
    let slack = 4.0 * error + 0.01;
    mean < 1.0 + slack && mean > f64::from(least) - slack
}

#[test]
fn white_surfaces_return_what_they_should_and_no_more() {
    for (name, material, least) in materials() {
        for cosine in COSINES {
            let bsdf = material.bsdf(&POINT, direction(cosine, 0.7));
            let albedo = mean_weight(&bsdf, energy);
            assert!(passes_furnace(albedo, least), "{name} at {cosine} returns {albedo:?}");
            let ratio = f64::from(bsdf.albedo().x) / albedo.0;
            assert!((0.6..1.6).contains(&ratio), "{name} at {cosine} misjudges its albedo by a factor of {ratio}");
        }
    }
}

#[test]
fn forgetting_that_refraction_scales_radiance_is_caught() {
    let material = material(glass(1.5, None));
    for cosine in [0.9, -0.9] {
        let bsdf = material.bsdf(&POINT, direction(cosine, 0.0));
        assert!(!passes_furnace(mean_weight(&bsdf, |sample| sample.weight.x), 1.0));
    }
}

#[test]
fn sampling_reaches_all_that_is_evaluated() {
    for (name, material, _) in materials() {
        for cosine in [0.25, -0.55] {
            let bsdf = material.bsdf(&POINT, direction(cosine, 0.7));
            let integral: f64 =
                sphere_grid().map(|(wi, solid_angle)| f64::from(bsdf.eval(wi).value.x) * solid_angle).sum();
            let (mean, error) = mean_weight(&bsdf, |sample| if sample.pdf.is_finite() { sample.weight.x } else { 0.0 });
            assert!((mean - integral).abs() < 4.0 * error + 0.002, "{name} at {cosine}: {mean} against {integral}");
        }
    }
}

/// The largest relative difference between `f(wo, wi) η²` and `f(wi, wo)` over sampled pairs.
fn asymmetry(material: &Material, f: impl Fn(Vector, Vector) -> Rgb) -> f32 {
    let pairs = COSINES.into_iter().flat_map(|cosine| {
        let wo = direction(cosine, 0.7);
        let bsdf = material.bsdf(&POINT, wo);
        random_numbers(200).filter_map(move |(lobe, u)| Some((wo, bsdf.sample(lobe, u).filter(|s| s.pdf.is_finite())?)))
    });
    let differences = pairs.map(|(wo, BsdfSample { wi, eta, .. })| {
        let (forth, back) = (f(wo, wi) * eta * eta, f(wi, wo));
        ((forth - back).abs() / (forth + back + 1e-3)).max_element()
    });
    differences.fold(0.0, f32::max)
}

#[test]
fn light_may_run_either_way() {
    for (name, material, _) in materials() {
        let asymmetry = asymmetry(&material, |wo, wi| material.bsdf(&POINT, wo).eval(wi).value / wi.z.abs());
        assert!(asymmetry < 1e-3, "{name}: {asymmetry}");
    }
}

#[test]
fn a_cosine_left_in_is_caught() {
    let material = material(gold(rough(Ggx, 0.3, 0.3)));
    assert!(asymmetry(&material, |wo, wi| material.bsdf(&POINT, wo).eval(wi).value) > 0.1);
}

#[test]
fn a_normal_map_may_follow_mirrored_coordinates() {
    let tilt = |follows_v| {
        let relief =
            Relief::NormalMap { normals: Texture::Constant(Rgb::new(0.5, 0.8, 0.9)), scale: Vec2::ONE, follows_v };
        with_relief(diffuse(1.0), relief).bsdf(&ShadingPoint { dp_dv: Vector::NEG_Y, ..POINT }, Vector::Z).normal().y
    };
    assert!((tilt(true) + 0.6).abs() < 1e-6 && (tilt(false) - 0.6).abs() < 1e-6);
}

#[test]
fn the_back_of_a_one_sided_surface_is_black_unless_it_transmits() {
    for (name, scattering, _) in catalogue(0.25, 1.5) {
        let material =
            Material::new(&description::Material { two_sided: false, ..description::Material::new(scattering) });
        let [front, back] = [0.9, -0.9].map(|cosine| material.bsdf(&POINT, direction(cosine, 0.0)));
        assert_eq!(back.albedo() != Rgb::ZERO, front.transmits(), "{name}");
    }
}
