//! Each shape's samples are traced back to a chart of its surface, and tested there against its density.

use std::f64::consts::{PI, TAU};

use glam::{Affine3A, DVec2, DVec3, Quat, Vec2, Vec3};

use super::*;
use crate::sampling::chi_square::{SIGNIFICANCE, p_value_on_square};

/// `chart` lays the unit square over the surface, and `unchart` leads back.
fn assert_fits(
    from: Vector,
    sample: impl Fn(Vec2) -> (SurfacePoint, f32),
    pdf: impl Fn(&SurfacePoint) -> f32,
    chart: impl Fn(DVec2) -> DVec3,
    unchart: impl Fn(DVec3) -> DVec2,
    normal: impl Fn(DVec3) -> Vector,
) {
    let drawn = |_, u| {
        let (point, density) = sample(u);
        let is_grazed = point.normal.dot((from - point.position).normalize()).abs() < 1e-3;
        assert!(is_grazed || (pdf(&point) / density - 1.0).abs() < 1e-3, "from {from}: two densities at {u}");
        Some(unchart(point.position.as_dvec3()).as_vec2())
    };
    let density = |at: Vec2| {
        let [position, right, up] = [DVec2::ZERO, DVec2::X, DVec2::Y].map(|step| chart(at.as_dvec2() + 1e-6 * step));
        let (area, offset) = (1e12 * (right - position).cross(up - position), position - from.as_dvec3());
        let point = SurfacePoint { position: position.as_vec3a(), normal: normal(position), margin: 0.0 };
        pdf(&point) * (area.dot(offset).abs() / offset.length().powi(3)) as f32
    };
    let p = p_value_on_square(drawn, density);
    assert!(p > SIGNIFICANCE, "from {from}: p = {p:e}");
}

/// Near, beside, grazing, behind, almost touching, and far.
const VIEWS: [[f32; 3]; 7] = [
    [0.5, 0.3, 0.3],
    [-1.0, 1.5, 1.0],
    [2.5, 0.5, 0.02],
    [1.0, -0.5, 1e-4],
    [0.2, 0.9, -0.6],
    [0.0, 0.0, 0.1],
    [30.0, 20.0, 900.0],
];

fn tilted() -> Affine3A {
    Affine3A::from_rotation_translation(Quat::from_axis_angle(Vec3::new(0.6, 0.0, 0.8), 2.0), Vec3::new(1.0, 2.0, 3.0))
}

fn triangle(corners: [[f32; 2]; 3]) -> Patch {
    Patch::triangle(corners.map(|[x, y]| tilted().transform_point3a(Vector::new(x, y, 0.0))), tilted().z_axis).unwrap()
}

fn rectangle() -> Patch {
    triangle([[0.0, 0.0], [2.0, 0.0], [2.0, 1.0]]).joined(&triangle([[0.0, 0.0], [2.0, 1.0], [0.0, 1.0]])).unwrap()
}

fn assert_patch_fits(patch: &Patch, from: Vector, bias: f32, chart: fn(DVec2) -> DVec2, unchart: fn(DVec2) -> DVec2) {
    let (to_world, from) = (tilted().as_daffine3(), tilted().transform_point3a(from));
    assert_fits(
        from,
        |u| patch.sample(from, u.powf(bias)),
        |point| patch.pdf(from, point),
        |at| to_world.transform_point3(chart(at).extend(0.0)),
        |position| unchart(to_world.inverse().transform_point3(position).truncate()),
        |_| patch.normal(),
    );
}

fn assert_rectangle_fits(from: [f32; 3], bias: f32) {
    assert_patch_fits(&rectangle(), from.into(), bias, |at| at.with_x(2.0 * at.x), |at| at.with_x(0.5 * at.x));
}

#[test]
fn rectangles_follow_their_density() {
    VIEWS.into_iter().for_each(|from| assert_rectangle_fits(from, 1.0));
}

#[test]
#[should_panic(expected = "p = ")]
fn a_skewed_sample_would_show() {
    assert_rectangle_fits(VIEWS[0], 1.05);
}

#[test]
fn triangles_follow_their_density() {
    let patch = triangle([[2.0, 0.0], [2.0, 1.0], [0.0, 0.0]]);
    for from in VIEWS {
        let chart = |at: DVec2| at.x * DVec2::new(2.0, at.y);
        assert_patch_fits(&patch, from.into(), 1.0, chart, |at| DVec2::new(0.5 * at.x, 2.0 * at.y / at.x));
    }
}

#[test]
fn only_the_halves_of_a_rectangle_are_joined() {
    let half = triangle([[0.0, 0.0], [2.0, 0.0], [2.0, 1.0]]);
    for other in [
        [[0.0, 0.0], [2.0, 1.0], [0.0, 1.1]],
        [[2.0, 0.0], [4.0, 1.0], [2.0, 1.0]],
        [[0.0, 0.0], [2.0, 0.0], [2.0, 1.0]],
    ] {
        assert!(half.joined(&triangle(other)).is_none(), "{other:?}");
    }
    assert!((rectangle().area() - 2.0).abs() < 1e-5);
}

#[test]
fn quadrics_follow_their_density() {
    use QuadricKind::*;
    let (round, stretched) = (Vec3::splat(2.0), Vec3::new(-1.0, 2.0, 0.7));
    let (inside, near, far) = ([0.3, 0.2, 0.4], [1.2, 0.4, 0.6], [40.0, -300.0, 70.0]);
    let cases = [(Sphere, round), (Sphere, stretched), (Disk, stretched), (Cylinder, stretched)];
    for ((kind, scale), from) in cases.into_iter().flat_map(|case| [inside, near, far].map(|from| (case, from))) {
        let to_world = tilted() * Affine3A::from_scale(scale);
        let (quadric, from) = (Quadric::new(kind, &to_world, from == near), to_world.transform_point3a(from.into()));
        let chart = |at: DVec2| {
            let (radius, z) = match kind {
                Sphere => (PI * at.x).sin_cos(),
                Disk => (at.x, 0.0),
                Cylinder => (1.0, at.x),
            };
            to_world.as_daffine3().transform_point3((radius * DVec2::from_angle(TAU * at.y)).extend(z))
        };
        let unchart = |position: DVec3| {
            let local = quadric.local_position(position.as_vec3a());
            let along = match kind {
                Sphere => local.angle_between(DVec3::Z) / PI,
                Disk => local.length(),
                Cylinder => local.z,
            };
            DVec2::new(along, (local.truncate().to_angle() / TAU).rem_euclid(1.0))
        };
        let normal = |position: DVec3| quadric.point(quadric.local_position(position.as_vec3a())).normal;
        assert_fits(from, |u| quadric.sample(from, u), |point| quadric.pdf(from, point), chart, unchart, normal);
    }
}
