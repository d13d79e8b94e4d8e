use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::math::BELOW_ONE;

fn unit() -> impl Strategy<Value = f32> {
    prop_oneof![Just(0.0), Just(0.5), Just(BELOW_ONE), 0.0f32..1.0, 0.0f32..1.0]
}

fn any_direction() -> impl Strategy<Value = Vector> {
    let cosine = prop_oneof![prop::sample::select(vec![1.0, -1.0, 0.0, 1e-30, -1e-7, 1e-4]), -1.0f32..1.0];
    (cosine, unit()).prop_map(|(cosine, turns)| direction(cosine, turns * std::f32::consts::TAU))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn extremes_give_finite_and_consistent_answers(
        alpha in prop::sample::select(vec![0.0, 1e-5, 0.002, 0.1, 1.0, 1e6]),
        ior in prop::sample::select(vec![0.05, 0.7, 1.0, 1.000_001, 1.002, 1.5, 50.0]),
        (wo, wi) in (any_direction(), any_direction()),
        (lobe, u, v) in (unit(), unit(), unit()),
        relief in prop::sample::select(vec![None, None, Some(normal_map()), Some(bump_map())]),
        tangent in prop::sample::select(vec![Vector::X, Vector::ZERO, Vector::Z]),
    ) {
        let sane = |color: Rgb| color.is_finite() && color.min_element() >= 0.0;
        for (name, scattering, _) in catalogue(alpha, ior) {
            let material = Material::new(&description::Material { relief: relief.clone(), ..description::Material::new(scattering) });
            let bsdf = material.bsdf(&ShadingPoint { dp_du: tangent, ..POINT }, wo);
            prop_assert!(sane(bsdf.albedo()), "{name}: albedo {}", bsdf.albedo());
            prop_assert!((0.0..=1.0).contains(&bsdf.delta_probability()), "{name}: delta {}", bsdf.delta_probability());
            prop_assert!((0.0..=1.0).contains(&bsdf.broadness()), "{name}: broadness {}", bsdf.broadness());
            for wi in [wi, wo, -wo, wo.reflect(Vector::Z), -wo.reflect(Vector::Z)] {
                let seen = bsdf.eval(wi);
                prop_assert!(sane(seen.value) && sane(Rgb::splat(seen.pdf)), "{name}: {seen:?} from {wi}");
                prop_assert!(seen.value == Rgb::ZERO || bsdf.albedo() != Rgb::ZERO, "{name} is not black from {wi}");
            }
            if let Some(sample) = bsdf.sample(lobe, Vec2::new(u, v)) {
                prop_assert!(sane(sample.weight) && sample.pdf > 0.0 && sample.wi.is_normalized(), "{name}: {sample:?}");
                prop_assert_eq!(sample.pdf.is_infinite(), lobe < bsdf.delta_probability(), "{}", name);
            }
        }
    }
}
