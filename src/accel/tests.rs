use glam::{DVec3, Vec2};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;
use crate::math::{WAVE, mask};

/// Masks keep the half of a triangle that is nearer to its second corner than to its third.
struct Halves;

impl Visitor for Halves {
    type Found = ();

    fn stops_at(&self, _: &Ray, _: u32, weights: Vec2) -> bool {
        weights.x > weights.y
    }

    fn may_meet(&self, _: &Ray, _: usize, _: f32) -> bool {
        false
    }

    fn is_costly(&self, _: usize) -> bool {
        false
    }

    fn intersect<const NEAREST: bool>(&self, _: &Ray, _: usize, _: f32) -> Option<(f32, ())> {
        None
    }
}

/// The first `masked` triangles have masks.
fn build(triangles: &[[Vector; 3]], masked: u32) -> Bvh {
    Bvh::new(triangles.len() as u32, |i| Triangle { corners: triangles[i as usize], masked: i < masked }, &[])
}

/// The nearest hits of a wave, once its shadow rays and its rays on their own have been seen to agree.
fn trace(bvh: &Bvh, rays: &[(Ray, f32)]) -> Vec<Option<TriangleHit>> {
    let (mut hits, mut shadows) = (Hits::none(), Hits::none());
    bvh.trace_all::<_, true>(rays, &Halves, &mut hits);
    bvh.trace_all::<_, false>(rays, &Halves, &mut shadows);
    assert_eq!(shadows.found, hits.found);
    assert_eq!(mask(rays, |(ray, limit)| bvh.trace::<_, false>(ray, *limit, &Halves).is_some()), hits.found);
    let check = |(i, (ray, limit)): (usize, &(Ray, f32))| {
        let hit = (hits.found >> i & 1 == 1).then_some(hits.triangles[i]);
        match (bvh.trace::<_, true>(ray, *limit, &Halves), hit) {
            (Some(Hit::Triangle(alone)), Some(hit)) => assert!((alone.distance / hit.distance - 1.0).abs() < 1e-4),
            (alone, _) => assert!(alone.is_none() && hit.is_none()),
        }
        hit
    };
    rays.iter().enumerate().map(check).collect()
}

fn random_vector(rng: &mut Xoshiro256PlusPlus) -> Vector {
    Vector::from_array(rng.random()) * 2.0 - 1.0
}

/// Cramer's rule, in double precision.
fn brute_force(triangles: &[[Vector; 3]], masked: u32, (ray, limit): &(Ray, f32)) -> Option<f64> {
    let (origin, direction) = (ray.origin.as_dvec3(), ray.direction.as_dvec3());
    let distance = |(corners, i): (&[Vector; 3], u32)| {
        let [a, b, c] = corners.map(|corner| corner.as_dvec3());
        let DVec3 { x, y, z } = glam::DMat3::from_cols(b - a, c - a, -direction).inverse() * (origin - a);
        (x >= 0.0 && y >= 0.0 && x + y <= 1.0 && z > 0.0 && z < f64::from(*limit) && (i >= masked || x > y))
            .then_some(z)
    };
    triangles.iter().zip(0..).filter_map(distance).min_by(f64::total_cmp)
}

#[test]
fn empty_and_broken_input_is_never_hit() {
    let ray = Ray { origin: Vector::ZERO, direction: Vector::Z };
    let (point, endless) = ([Vector::Z; 3], [Vector::NAN, Vector::INFINITY, Vector::Z]);
    for triangles in [&[][..], &[point, endless]] {
        assert_eq!(trace(&build(triangles, 0), &[(ray, f32::INFINITY)]), [None]);
    }
    let bvh = build(&[[Vector::X, Vector::Y, Vector::Z]], 0);
    let directions = [Vector::NAN, Vector::ZERO, Vector::ONE, Vector::INFINITY];
    let hits = trace(&bvh, &directions.map(|direction| (Ray { direction, ..ray }, f32::INFINITY)));
    assert_eq!(mask(&hits, Option::is_some), 0b100);
    assert_eq!(trace(&bvh, &[]), []);
}

#[test]
fn hits_match_brute_force_in_any_wave() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    // In the largest set, many rays meet crowds of boxes and leave their wave.
    for (count, masked) in [(1, 0), (9, 9), (100, 0), (100, 50), (3000, 1000)] {
        let triangles: Vec<[Vector; 3]> = (0..count)
            .map(|_| {
                let (center, size) = (random_vector(&mut rng), rng.random::<f32>().powi(4) + 0.02);
                [(); 3].map(|()| center + size * random_vector(&mut rng))
            })
            .collect();
        let bvh = build(&triangles, masked);
        for size in [1, 2, 7, 8, 9, 31, 32, 33, 63].into_iter().chain([WAVE; 12]) {
            let ray = |i: usize| {
                let direction = if i % 4 == 3 { -Vector::AXES[i % 3] } else { random_vector(&mut rng).normalize() };
                (Ray { origin: random_vector(&mut rng), direction }, if rng.random() { 0.5 } else { f32::INFINITY })
            };
            let rays: Vec<_> = (0..size).map(ray).collect();
            for (ray, hit) in rays.iter().zip(trace(&bvh, &rays)) {
                assert_eq!(trace(&bvh, &[*ray]), [hit]);
                match (hit, brute_force(&triangles, masked, ray)) {
                    (Some(hit), Some(expected)) => {
                        assert!((f64::from(hit.distance) - expected).abs() < 1e-4);
                        let (index, corners) = bvh.triangle(&hit);
                        assert_eq!(corners, triangles[index as usize]);
                    }
                    (_, expected) => assert!(hit.is_none() && expected.is_none()),
                }
            }
        }
    }
}

#[test]
fn coincident_and_nested_triangles_stay_within_the_stack() {
    let corners = [Vector::X, Vector::Y, Vector::Z];
    let nested = (0..20_000).map(|i| corners.map(|corner| corner * 1.001f32.powi(i)));
    for triangles in [vec![corners; 20_000], nested.collect()] {
        let ray = Ray { origin: Vector::ZERO, direction: Vector::ONE };
        let hits = trace(&build(&triangles, 0), &[(ray, f32::INFINITY); WAVE]);
        assert!(hits.iter().all(|hit| hit.is_some_and(|hit| (hit.distance - 1.0 / 3.0).abs() < 1e-6)));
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
        let bvh = build(&triangles, 0);
        for origin in [center, center + 0.5 * radius * random_vector(&mut rng)] {
            let targets = triangles.iter().flat_map(|&[a, b, c]| [a, (a + b) / 2.0, (b + c) / 2.0, (a + c) / 2.0]);
            let ray = |target: Vector| (Ray { origin, direction: (target - origin).normalize() }, f32::INFINITY);
            for rays in targets.map(ray).collect::<Vec<_>>().chunks(WAVE) {
                assert!(trace(&bvh, rays).iter().all(Option::is_some), "{rays:?}");
            }
        }
    }
}

#[test]
fn rays_walk_alone_in_a_tree_too_large_for_waves() {
    let bvh = Bvh { largest_child: Child(u32::MAX), ..build(&[[Vector::X, Vector::Y, Vector::Z]], 0) };
    let rays = [Vector::NEG_ONE, Vector::ONE].map(|direction| (Ray { origin: Vector::ZERO, direction }, 1.0));
    assert_eq!(mask(&trace(&bvh, &rays), Option::is_some), 0b10);
}
