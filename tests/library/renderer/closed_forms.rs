//! Scenes whose picture is known.

use std::f64::consts::PI;

use glam::{Affine3A, Quat, Vec3};
use mistrace::description::Shape::*;
use mistrace::description::{Falloff, Spot};
use mistrace::math::{Ray, Vector};

use super::stage::*;
use super::*;

const DOWN: [f32; 3] = [0.0, 0.0, -1.0];

/// Under every strategy the picture's mean is `expected`, and the noise is low enough to show an error of a tenth.
#[track_caller]
fn assert_colored(scene: &Description, expected: DVec3) {
    let (mut failures, mut sharpest) = (Failures::default(), f64::INFINITY);
    for (strategy, seed) in strategy_names().into_iter().zip(0..) {
        let mean = Mean::of(&render(scene, strategy, if expected == DVec3::ZERO { 4 } else { 24 }, seed).pixels);
        if Mean::exactly(expected).distance(mean) >= LIMIT {
            failures.0.push(format!("{} under {strategy}: {mean:?} for {expected}", scene.name));
        }
        sharpest = sharpest.min(mean.variance.max_element().sqrt());
    }
    failures.assert_none();
    assert!(LIMIT * sharpest <= 0.1 * expected.max_element(), "{} is too noisy", scene.name);
}

#[track_caller]
fn assert_shows(scene: &Description, expected: f64) {
    assert_colored(scene, DVec3::splat(expected));
}

/// A look at the origin, on a floor of reflectance 0.5, under direct light.
fn floor(name: &str) -> Description {
    let mut scene = Description { max_depth: Some(2), ..stage(name, [0.0, -0.3, 0.1], [0.0; 3], 0.01) };
    scene.add(Rectangle, diffuse(0.5)).at([0.0; 3], 10.0);
    scene
}

/// The form factor of a square of side 2 from 1 below its centre.
fn square_form_factor() -> f64 {
    4.0 / PI * 0.5f64.sqrt() * 0.5f64.sqrt().atan()
}

fn furnace(name: &str, shape: mistrace::description::Shape, stretch: [f32; 3]) -> Description {
    let mut scene = stage(name, [0.1, 0.2, 0.0], [1.0, 0.5, 0.3], 100.0);
    scene.add(shape, diffuse(0.5)).stretched(stretch).flipped(true).glowing(grey(1.0), false);
    scene
}

#[test]
fn any_closed_room_that_emits_1_and_reflects_half_shows_2() {
    assert_shows(&furnace("box", Cube, [1.0; 3]), 2.0);
    assert_shows(&furnace("mirrored mesh", shape(ball(2)), [-1.0, 2.0, 1.0]), 2.0);
    assert_shows(&furnace("sphere", Sphere, [1.0; 3]), 2.0);
    assert_shows(&furnace("mirrored ellipsoid", Sphere, [1.0, -2.0, 0.7]), 2.0);
}

#[test]
fn depth_counts_segments() {
    for depth in [0, 1, 2, 3, 5] {
        let scene = Description { max_depth: Some(depth), ..furnace(&format!("depth {depth}"), Cube, [1.0; 3]) };
        assert_shows(&scene, 2.0 - 2.0 * 0.5f64.powi(depth as i32));
    }
}

#[test]
fn lamps_in_and_beneath_the_floor_add_nothing() {
    let mut scene = floor("three lamps");
    for (position, two_sided) in [([0.0, 0.0, 1.0], false), ([3.0, 0.0, 0.0], true), ([0.0, 0.0, -1.0], true)] {
        scene.add(Rectangle, diffuse(0.0)).flipped(true).at(position, 1.0).glowing(grey(1.0), two_sided);
    }
    assert_shows(&scene, 0.5 * square_form_factor());
}

#[test]
fn a_transform_scales_a_lamp() {
    let mut scene = floor("sphere");
    scene.add(Sphere, diffuse(0.0)).stretched([0.5; 3]).at([0.0, 0.0, 4.0], 2.0).glowing(grey(16.0), false);
    assert_shows(&scene, 0.5);
    let mut scene = floor("ellipse");
    scene
        .add(Disk, diffuse(0.0))
        .stretched([1.0, 3.0, 7.0])
        .facing(DOWN)
        .at([0.0, 0.0, 2.0], 1.0)
        .glowing(grey(1.0), false);
    assert_shows(&scene, 0.5 * 3.0 / (5.0f64 * 13.0).sqrt());
    let mut scene = floor("tube around the point");
    scene.add(Cylinder, diffuse(0.0)).flipped(true).stretched([1.0, 1.0, 2.0]).glowing(grey(1.0), false);
    assert_shows(&scene, 0.5 * 0.8);
}

#[test]
fn a_lamp_shines_from_its_front() {
    let halves =
        mesh(&[[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [1.0, 1.0, 0.0], [-1.0, 1.0, 0.0]], &[[0, 1, 2], [2, 3, 0]]);
    let turned_by_normals = mistrace::description::Mesh { normals: vec![Vec3::NEG_Z; 4], ..halves.clone() };
    for (form, faces_down) in [(Rectangle, false), (shape(halves), false), (shape(turned_by_normals), true)] {
        let cases = [
            (false, [1.0; 3], false),
            (true, [-1.0, 1.0, 1.0], false),
            (false, [1.0, 1.0, -1.0], false),
            (false, [1.0; 3], true),
        ];
        for (is_flipped, stretch, two_sided) in cases {
            let mut scene = floor(&format!("{faces_down} {is_flipped} {stretch:?} {two_sided}"));
            let lamp = scene.add(form.clone(), diffuse(0.0)).flipped(is_flipped).stretched(stretch);
            lamp.at([0.0, 0.0, 1.0], 1.0).glowing(grey(1.0), two_sided);
            let radiance = f64::from(two_sided || faces_down ^ is_flipped ^ (stretch[2] < 0.0));
            assert_shows(&scene, 0.5 * radiance * square_form_factor());
            scene.camera = stage("", [0.0, 0.0, 0.5], [0.0, 0.0, 1.0], 10.0).camera;
            assert!((render(&scene, "power", 1, 0).mean().x - radiance).abs() < 1e-6, "{}", scene.name);
        }
    }
}

#[test]
fn textures_and_masks_dim_a_lamp() {
    let mut scene = floor("checkered lamp");
    scene
        .add(Rectangle, masked(diffuse(0.0), grey(0.6)))
        .at([0.0, 0.0, 1.0], 1.0)
        .glowing(checker(0.0, 2.0, 2.0), true);
    assert_shows(&scene, 0.5 * 0.6 * square_form_factor());
    scene.add(Disk, masked(diffuse(0.0), checker(0.5, 0.5, 2.0))).at([0.0, 0.0, 0.5], 2.0);
    assert_shows(&scene, 0.5 * 0.3 * square_form_factor());
}

#[test]
fn the_far_side_of_a_sphere_shines_through_the_near_one() {
    for (material, layers) in [(masked(diffuse(0.0), grey(0.5)), 0.5 + 0.25), (invisible(), 2.0)] {
        let mut scene = floor("lantern");
        scene.add(Sphere, material).at([0.0, 0.0, 2.0], 1.0).glowing(grey(1.0), true);
        assert_shows(&scene, 0.5 * 0.25 * layers);
    }
}

#[test]
fn points_spots_and_suns_follow_their_laws() {
    let spot = |axis: f32, falloff| {
        let axis = Quat::from_rotation_x(axis) * Vector::NEG_Z;
        point([0.0, 0.0, 2.0], 4.0, Some(Spot { axis, inner_angle: 0.4, outer_angle: 0.8, falloff }))
    };
    let share = (0.5f64.cos() - 0.8f64.cos()) / (0.4f64.cos() - 0.8f64.cos());
    for (light, irradiance) in [
        (point([0.0, 3.0, 4.0], 25.0, None), 0.8),
        (spot(0.3, Falloff::LinearInAngle), 1.0),
        (spot(0.5, Falloff::LinearInAngle), 0.75),
        (spot(0.5, Falloff::PowerOfCosine(4)), share.powi(4)),
        (spot(0.5, Falloff::SmoothstepInCosine), share * share * (3.0 - 2.0 * share)),
        (spot(0.9, Falloff::LinearInAngle), 0.0),
        (sun([0.0, 3.0, 4.0], 1.0, 0.0), 0.8),
        (sun([0.0, 3.0, 4.0], 1.0, 0.6), 0.8),
    ] {
        assert_shows(
            &Description { lights: vec![light.clone()], ..floor(&format!("{light:?}")) },
            0.5 / PI * irradiance,
        );
    }
}

#[test]
fn a_pane_passes_what_fresnel_leaves() {
    let mut scene = stage("pane", [0.0, 0.0, 3.0], [0.0; 3], 0.01);
    scene.add(Cube, glass(0.0));
    scene.add(Rectangle, diffuse(0.0)).at([0.0, 0.0, -2.0], 1.0).glowing(grey(1.0), false);
    assert_shows(&scene, 0.96 / 1.04);
}

#[test]
fn a_slab_absorbs_by_beers_law() {
    let mut scene = floor("slab");
    scene.lights.push(sun([0.0, 3.0, 4.0], 1.0, 0.0));
    scene.media.push(fog([0.0, 0.2, 1.0], [0.0; 3], 0.0));
    scene.add(Cube, invisible()).stretched([9.0, 9.0, 1.0]).at([0.0, 0.0, 2.0], 1.0).filled();
    assert_colored(&scene, 0.4 / PI * (-2.5 * DVec3::new(0.0, 0.2, 1.0)).exp());
}

#[test]
fn a_box_of_fog_may_stand_on_the_floor() {
    let mut scene = Description { camera: stage("", [0.0, -3.0, 4.0], [0.0; 3], 2.0).camera, ..floor("flush") };
    scene.lights.push(sun([0.0, 0.0, 1.0], 1.0, 0.0));
    scene.media.push(fog([0.2; 3], [0.0; 3], 0.0));
    scene.add(Cube, invisible()).stretched([9.0, 9.0, 0.5]).at([0.0, 0.0, 0.5], 1.0).filled();
    for turn in [Quat::IDENTITY, Quat::from_rotation_y(0.7)] {
        assert_shows(&scene.moved(1.0, turn, Vec3::ONE), 0.5 / PI * (-0.2 * 2.25f64).exp());
    }
}

#[test]
fn a_cloud_that_absorbs_nothing_vanishes_under_an_even_sky() {
    for (material, anisotropy) in [(invisible(), 0.6), (glass(0.0), -0.3)] {
        let mut scene = Description { lights: vec![sky(1.0)], ..stage("cloud", [0.0, -5.0, 0.0], [0.0; 3], 15.0) };
        scene.media.push(fog([0.0; 3], [0.0, 0.5, 1.0], anisotropy));
        scene.add(Sphere, material).filled();
        let mut failures = Failures::default();
        // Uniform directions multiply the variance at each of the many bounces.
        for strategy in &strategy_names()[2..] {
            let mean = Mean::of(&render(&scene, strategy, 32, 0).pixels);
            failures
                .0
                .extend((mean.distance(Mean::exactly(DVec3::ONE)) > LIMIT).then(|| format!("{strategy} {mean:?}")));
        }
        failures.assert_none();
        let cut_short = Mean::of(&render(&Description { max_depth: Some(3), ..scene }, "power", 32, 0).pixels);
        assert!(cut_short.distance(Mean::exactly(DVec3::ONE)) > LIMIT);
    }
}

#[test]
fn single_scattering_matches_quadrature() {
    let mut scene = Description { max_depth: Some(2), ..stage("beam", [0.0; 3], [0.0, 1.0, 0.0], 0.01) };
    scene.lights.push(point([0.0, 2.0, 0.5], 1.0, None));
    scene.media.push(fog([0.1; 3], [0.3; 3], 0.4));
    scene.camera.medium = Some(0);
    let gathered = |t: f64| {
        let reach = (2.0 - t).hypot(0.5);
        let phase = 0.84 / (4.0 * PI * (1.16 - 0.8 * (2.0 - t) / reach).powf(1.5));
        0.3 * phase * (-0.4 * (t + reach)).exp() / (reach * reach)
    };
    assert_shows(&scene, (0..40_000).map(|i| 1e-3 * gathered(1e-3 * (f64::from(i) + 0.5))).sum());
}

#[test]
fn a_distant_camera_sees_no_rings() {
    for (form, distance) in
        [Sphere, Cube, shape(ball(3))].iter().flat_map(|form| [10.0f32, 1e3, 1e5].map(|d| (form, d)))
    {
        let mut scene = stage("ball", [0.6 * distance, 0.8 * distance, 0.0], [0.0; 3], (1.2 / distance).to_degrees());
        scene.lights.push(sky(1.0));
        scene.add(form.clone(), diffuse(0.5));
        let is_flat = |pixel: &PixelStats| (pixel.color.x - 0.5).abs() < 1e-5;
        assert!(render(&scene, "bsdf", 16, 0).pixels.iter().all(is_flat), "from {distance}");
    }
}

#[test]
fn a_bright_pole_stays_at_the_top() {
    let lights = vec![sky_map(|_, row| if row == 0 { 1e6 } else { 0.0 })];
    assert_shows(&Description { lights: lights.clone(), ..stage("nadir", [0.0; 3], DOWN, 60.0) }, 0.0);
    // The top row holds to its centre, and fades out towards the next one's.
    let ring = |angle: f64| 1e6 * (1.5 - 8.0 * angle / PI).clamp(0.0, 1.0) * (2.0 * angle).sin();
    let seen: f64 = (0..10_000).map(|i| 1e-4 * ring(1e-4 * (f64::from(i) + 0.5))).sum();
    assert_shows(&Description { lights, ..floor("zenith") }, 0.5 * seen);
}

#[test]
fn a_closed_mesh_lets_no_light_in() {
    let spike = mesh(
        &[[-1.0, -1.0, -1.0], [1.0, -1.0, -1.0], [0.0, 1.0, -1.0], [0.0, 0.0, 4.0]],
        &[[0, 2, 1], [0, 1, 3], [1, 2, 3], [2, 0, 3]],
    );
    let mut leaks = Failures::default();
    for (name, mesh) in [("ball", ball(2)), ("smooth ball", smooth(ball(2))), ("spike", spike)] {
        for shift in [0.0, 1e3] {
            let mut scene = Description { lights: vec![sky(1e6)], ..stage(name, [0.1, -0.2, 0.05], DOWN, 120.0) };
            scene.add(shape(mesh.clone()), diffuse(0.8));
            let scene = scene.moved(1.0, Quat::from_rotation_y(0.3), Vec3::splat(shift));
            let (built, to_world): (_, Affine3A) = (Scene::new(&scene).unwrap(), scene.objects[0].to_world);
            let origin = scene.camera.to_world.translation;
            for [a, b, c] in mesh.triangles.iter().map(|triangle| triangle.map(|i| mesh.positions[i as usize])) {
                for target in [a, b, c, a.midpoint(b), b.midpoint(c), c.midpoint(a)] {
                    let direction = (to_world.transform_point3a(target.into()) - origin).normalize();
                    assert!(built.intersect(&Ray { origin, direction }).is_some(), "{name} {target}");
                }
            }
            let lit = render(&scene, "power", 128, 0).pixels.iter().filter(|pixel| pixel.color != Vec3::ZERO).count();
            leaks.0.extend((lit > 0).then(|| format!("{name} at {shift}: {lit} pixels are lit")));
        }
    }
    leaks.assert_none();
}
