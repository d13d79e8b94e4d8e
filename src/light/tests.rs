use std::f32::consts::PI;
use std::sync::Arc;

use glam::Mat3A;

use super::*;
use crate::description::{Image, Texels};
use crate::sampling::chi_square::{SIGNIFICANCE, assert_fits, p_value, p_value_on_square, random_numbers};
use crate::shape::Patch;

/// The density of a point of a lamp, with its group chosen by power.
fn lamp_pdf(lights: &Lights, from: Vector, lamp: u32, point: &SurfacePoint) -> f32 {
    let (group, pdf) = lights.lamp_pdf(from, lamp, point);
    lights.by_power().probability(group) * pdf
}

/// 256 two-sided or upturned triangles of uneven power, one of them dark, and a sky that takes half the samples.
fn lamps() -> Lights {
    let lamp = |(i, (height, place)): (usize, (f32, Vec2))| {
        let corner = Vector::new(place.x, place.y, height);
        let patch = Patch::triangle([Vector::ZERO, Vector::X, Vector::Y].map(|edge| corner + 0.1 * edge), Vector::Z);
        let radiance = Rgb::splat(if i == 40 { 0.0 } else { 1.0 + (i % 7) as f32 });
        Lamp::Area(AreaLamp { shape: LampShape::Patch(patch.unwrap()), radiance, two_sided: i % 3 == 0 })
    };
    let sky = Light::Environment { map: None, scale: Rgb::ONE, to_world: Mat3A::IDENTITY };
    Lights::new(random_numbers(256).enumerate().map(lamp).collect(), &[sky])
}

/// A sample that carries light, with its radiance.
fn draw(lights: &Lights, groups: Table, from: Vector, choice: f32, u: Vec2) -> Option<LightSample> {
    let mut samples = [LightSample::NONE];
    let lit = lights.sample_all(|_| (groups, from, LightNumbers::new(choice, u)), &mut samples);
    lights.look_up_radiances(&mut samples, lit);
    (lit != 0).then_some(samples[0])
}

/// Tests the choice of lamps at `from` against the chances that [`Lights::lamp_pdf`] claims at `claimed_from`.
fn p_value_of_choice(from: Vector, claimed_from: Vector) -> f64 {
    let lights = lamps();
    let chance = |(lamp, index): (&Lamp, u32)| {
        let Lamp::Area(AreaLamp { shape: LampShape::Patch(patch), two_sided, .. }) = lamp else { unreachable!() };
        let (point, pdf) = patch.sample(claimed_from, Vec2::splat(0.5));
        f32::from(*two_sided || patch.normal().dot(from - point.position) > 0.0)
            * lamp_pdf(&lights, claimed_from, index, &point)
            / pdf
    };
    let chances: Vec<f32> = lights.lamps().iter().zip(0..).map(chance).collect();
    let sample = |choice: f32, u: Vec2| {
        let sample = draw(&lights, lights.by_power(), from, choice, u)?;
        let (lamp, pdf) = (sample.lamp?, lamp_pdf(&lights, from, sample.lamp?, &sample.end?));
        assert!((pdf / sample.pdf - 1.0).abs() < 1e-4, "lamp {lamp} has two densities");
        Some((Vec2::new((lamp % 16) as f32, (lamp / 16) as f32) + 0.999 * u) / 16.0)
    };
    p_value_on_square(sample, |at| 256.0 * chances[(16.0 * at.x) as usize + 16 * (16.0 * at.y) as usize])
}

#[test]
fn lamps_are_chosen_with_the_chances_that_they_claim() {
    let [among, above, far] = [[0.3, 0.6, 0.7], [0.9, 0.1, 1.1], [50.0, 0.0, 80.0]].map(Vector::from);
    for from in [among, above, far] {
        assert!(p_value_of_choice(from, from) > SIGNIFICANCE, "from {from}");
    }
    assert!(p_value_of_choice(among, far) < SIGNIFICANCE, "the chances at another point would show");
}

/// A sun of black, bright and dim texels. Its pole is `z`, so that the edges of its tiles are those of the test's cells.
fn map(turn: Mat3A) -> Light {
    let texel = |(i, (value, _)): (usize, (f32, _))| [if i == 150 { 300.0 } else { (3.0 * value - 1.0).max(0.0) }; 4];
    let texels = Texels::Floats(random_numbers(32 * 16).enumerate().map(texel).collect());
    let to_world = turn * Mat3A::from_cols(Vector::X, Vector::Z, Vector::NEG_Y);
    Light::Environment { map: Some(Arc::new(Image { width: 32, height: 16, texels })), scale: Rgb::ONE, to_world }
}

fn disc(towards: Vector, angular_radius: f32) -> Light {
    Light::Distant { towards, irradiance: Rgb::splat(5.0), angular_radius }
}

#[test]
fn far_lights_follow_their_density() {
    let sky = Light::Environment { map: None, scale: Rgb::ONE, to_world: Mat3A::IDENTITY };
    let (map, discs) = (map(Mat3A::IDENTITY), [disc(Vector::Z, PI / 8.0), disc(Vector::NEG_Z, PI / 2.0)]);
    for far in [vec![map.clone()], discs.to_vec(), vec![sky, discs[0].clone(), map]] {
        let lights = &Lights::new(vec![], &far);
        let sample = |groups| move |choice: f32, u| Some(draw(lights, groups, Vector::ZERO, choice, u)?.direction);
        let pdf = |is_compensated: bool| {
            let groups = if is_compensated { lights.compensated() } else { lights.by_power() };
            move |direction| {
                let mut sum = 0.0;
                lights.for_each_far(&[direction], |_, _, group, pdf| sum += groups.probability(group) * pdf);
                sum
            }
        };
        for (groups, is_compensated) in [(lights.by_power(), false), (lights.compensated(), true)] {
            assert_fits("far lights", sample(groups), pdf(is_compensated));
        }
        let mixed_up = p_value(sample(lights.compensated()), pdf(false));
        assert_eq!(mixed_up < SIGNIFICANCE, !lights.environments.is_empty(), "the wrong table would show");
    }
}

#[test]
fn a_far_sample_is_found_again_by_its_direction() {
    let towards = Vector::new(0.6, 0.0, 0.8);
    for far in [
        map(Mat3A::from_rotation_x(1.0) * Mat3A::from_diagonal([-1.0, 1.0, 1.0].into())),
        disc(towards, 0.0047),
        disc(towards, 6e-4),
    ] {
        let lights = Lights::new(vec![], &[far]);
        let is_lost = |&(choice, u): &(f32, Vec2)| {
            let (sample, mut found) = (draw(&lights, lights.by_power(), Vector::ZERO, choice, u).unwrap(), false);
            lights.for_each_far(&[sample.direction], |_, radiance, group, pdf| {
                let pdf = lights.by_power().probability(group) * pdf;
                found = (pdf / sample.pdf - 1.0).abs() < 1e-4 && radiance.abs_diff_eq(sample.guess, 0.01);
            });
            !found
        };
        // Rounding carries a few over an edge.
        assert!(random_numbers(20_000).filter(is_lost).count() < 10);
    }
}

/// Were the sun's cell sampled evenly, the relative variance would be about 1.
#[test]
fn samples_follow_the_light_within_a_texel() {
    let texels = Texels::Floats((0..512 * 256).map(|i| [if i == 40_100 { 1e7 } else { 0.0 }; 4]).collect());
    let map = Some(Arc::new(Image { width: 512, height: 256, texels }));
    let lights = Lights::new(vec![], &[Light::Environment { map, scale: Rgb::ONE, to_world: Mat3A::IDENTITY }]);
    let weight = |(choice, u)| {
        let sample = draw(&lights, lights.by_power(), Vector::ZERO, choice, u).unwrap();
        f64::from(sample.guess.x / sample.pdf)
    };
    let [sum, squares] =
        random_numbers(10_000).map(weight).fold([0.0; 2], |[sum, squares], w| [sum + w, squares + w * w]);
    assert!(squares * 10_000.0 / (sum * sum) < 1.05, "{}", squares * 10_000.0 / (sum * sum));
}
