use glam::{DVec3, Vec2};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;
use crate::math::Ray;

struct Solid;

impl Visitor for Solid {
    fn stops_at(&mut self, _: u32, _: Vec2) -> bool {
        true
    }

    fn intersect(&mut self, _: u32, _: f32) -> Option<f32> {
        None
    }
}

fn build(triangles: &[[Vector; 3]]) -> Bvh {
    Bvh::new(triangles.len() as u32, |i| Triangle { corners: triangles[i as usize], masked: false }, &[])
}

fn random_vector(rng: &mut Xoshiro256PlusPlus) -> Vector {
    Vector::from_array(rng.random()) * 2.0 - 1.0
}

/// Cramer's rule, in double precision.
fn brute_force(triangles: &[[Vector; 3]], ray: &Ray) -> Option<f64> {
    let (origin, direction) = (ray.origin.as_dvec3(), ray.direction.as_dvec3());
    let distance = |corners: &[Vector; 3]| {
        let [a, b, c] = corners.map(|corner| corner.as_dvec3());
        let DVec3 { x, y, z } = glam::DMat3::from_cols(b - a, c - a, -direction).inverse() * (origin - a);
        (x >= 0.0 && y >= 0.0 && x + y <= 1.0 && z > 0.0).then_some(z)
    };
    triangles.iter().filter_map(distance).min_by(f64::total_cmp)
}

#[test]
fn empty_and_broken_input_is_never_hit() {
    let ray = Ray { origin: Vector::ZERO, direction: Vector::Z };
    let (point, endless) = ([Vector::Z; 3], [Vector::NAN, Vector::INFINITY, Vector::Z]);
    for triangles in [&[][..], &[point, endless]] {
        assert_eq!(build(triangles).intersect(&ray, f32::INFINITY, &mut Solid), None);
    }
    let bvh = build(&[[Vector::X, Vector::Y, Vector::Z]]);
    for direction in [Vector::NAN, Vector::ZERO, Vector::INFINITY] {
        assert!(!bvh.is_blocked(&Ray { direction, ..ray }, f32::INFINITY, &mut Solid));
    }
}

#[test]
fn hits_match_brute_force() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for count in [1, 9, 100, 3000] {
        let triangles: Vec<[Vector; 3]> = (0..count)
            .map(|_| {
                let (center, size) = (random_vector(&mut rng), rng.random::<f32>().powi(4) + 0.02);
                [(); 3].map(|()| center + size * random_vector(&mut rng))
            })
            .collect();
        let bvh = build(&triangles);
        for i in 0..1000 {
            let direction = if i % 4 == 0 { -Vector::AXES[i % 3] } else { random_vector(&mut rng).normalize() };
            let ray = Ray { origin: random_vector(&mut rng), direction };
            let expected = brute_force(&triangles, &ray);
            match (bvh.intersect(&ray, f32::INFINITY, &mut Solid), expected) {
                (Some(Hit::Triangle(hit)), Some(expected)) => {
                    assert!((f64::from(hit.distance) - expected).abs() < 1e-4);
                    let (index, corners) = bvh.triangle(&hit);
                    assert_eq!(corners, triangles[index as usize]);
                }
                (hit, _) => assert!(hit.is_none() && expected.is_none()),
            }
            assert_eq!(bvh.is_blocked(&ray, 0.5, &mut Solid), expected.is_some_and(|distance| distance < 0.5));
        }
    }
}

#[test]
fn coincident_and_nested_triangles_stay_within_the_stack() {
    let corners = [Vector::X, Vector::Y, Vector::Z];
    let nested = (0..20_000).map(|i| corners.map(|corner| corner * 1.001f32.powi(i)));
    for triangles in [vec![corners; 20_000], nested.collect()] {
        let ray = Ray { origin: Vector::ZERO, direction: Vector::ONE };
        let hit = build(&triangles).intersect(&ray, f32::INFINITY, &mut Solid);
        assert!(matches!(hit, Some(Hit::Triangle(hit)) if (hit.distance - 1.0 / 3.0).abs() < 1e-6));
    }
}

#[test]
fn no_ray_leaks_through_a_corner_or_edge() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    for (center, radius) in [(Vector::ZERO, 1.0), (Vector::new(900.0, -5.0, 70.0), 3.0), (Vector::ZERO, 1e-4)] {
        let point = |ring: u32, step: u32| {
            let sin = if ring.is_multiple_of(24) { 0.0 } else { (ring as f32 * std::f32::consts::PI / 24.0).sin() };
            let (y, x) = ((step % 40) as f32 * std::f32::consts::TAU / 40.0).sin_cos();
            center + radius * Vector::new(sin * x, sin * y, (ring as f32 * std::f32::consts::PI / 24.0).cos())
        };
        let quads = (0..24).flat_map(|i| (0..40).map(move |j| [(i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1)]));
        let triangles: Vec<_> =
            quads.map(|quad| quad.map(|(i, j)| point(i, j))).flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]).collect();
        let bvh = build(&triangles);
        for origin in [center, center + 0.5 * radius * random_vector(&mut rng)] {
            for target in triangles.iter().flat_map(|&[a, b, c]| [a, (a + b) / 2.0, (b + c) / 2.0, (a + c) / 2.0]) {
                let ray = Ray { origin, direction: (target - origin).normalize() };
                assert!(bvh.intersect(&ray, f32::INFINITY, &mut Solid).is_some(), "{ray:?}");
                assert!(bvh.is_blocked(&ray, f32::INFINITY, &mut Solid), "{ray:?}");
            }
        }
    }
}
