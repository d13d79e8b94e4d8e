use glam::{Quat, Vec3};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;
use crate::bsdf::Material;
use crate::description::{self, Mesh, Object, Relief, Scattering, Shape, Texture};
use crate::math::{Rgb, WAVE};

fn random_vector(rng: &mut Xoshiro256PlusPlus) -> Vec3 {
    Vec3::from_array(rng.random()) * 2.0 - 1.0
}

/// Every shape, round and stretched, with plain, masked and bumpy materials.
fn clutter(rng: &mut Xoshiro256PlusPlus) -> Vec<Part> {
    let grey = || Texture::Constant(Rgb::splat(0.5));
    let plain = description::Material::new(Scattering::Diffuse { reflectance: grey() });
    let masked = description::Material { opacity: Some(grey()), ..plain.clone() };
    let bumpy = description::Material { relief: Some(Relief::Bump { height: grey(), scale: 1.0 }), ..plain.clone() };
    let materials = [plain, masked, bumpy].map(|material| Arc::new(Material::new(&material)));
    let mesh = Shape::Mesh(Arc::new(Mesh {
        positions: (0..30).map(|_| random_vector(rng)).collect(),
        triangles: (0..10).map(|i| [i, i + 10, i + 20]).collect(),
        normals: (0..30).map(|_| random_vector(rng).normalize()).collect(),
        uvs: (0..30).map(|_| random_vector(rng).truncate()).collect(),
        colors: (0..30).map(|_| random_vector(rng).abs().extend(1.0)).collect(),
    }));
    let shapes = [mesh, Shape::Sphere, Shape::Disk, Shape::Cylinder, Shape::Cube];
    let part = |i: usize| {
        let scale = 0.2 + random_vector(rng) * if i.is_multiple_of(2) { 0.0 } else { 0.15 };
        let rotation = Quat::from_scaled_axis(3.0 * random_vector(rng));
        let placement = Affine3A::from_scale_rotation_translation(scale, rotation, random_vector(rng));
        Part::new(&Object::new(shapes[i % 5].clone(), i % 3), &placement, &materials)
    };
    (0..60).map(part).collect()
}

#[test]
fn waves_find_the_surfaces_that_lone_rays_do() {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(1);
    let inner = Arc::new(Geometry::new(clutter(rng), Vec::new()));
    let outer = Geometry::new(clutter(rng), vec![Instance::new(inner.clone(), Affine3A::from_rotation_x(1.0))]);
    let describe = |surface: &Surface| {
        let Surface { distance, point, shading, part, triangle } = surface;
        format!("{distance} {point:?} {shading:?} {:p} {triangle}", *part)
    };
    for geometry in [&*inner, &outer] {
        let mut rays = Wave::new();
        for _ in 0..100 {
            while rays.len() < WAVE {
                rays.push(Ray { origin: random_vector(rng).into(), direction: random_vector(rng).into() });
            }
            let mut surfaces = Wave::new();
            geometry.intersect_all(&rays, &mut surfaces);
            for (ray, surface) in rays.iter().zip(&surfaces) {
                let alone = geometry.intersect(ray, f32::INFINITY);
                assert_eq!(surface.as_ref().map(describe), alone.as_ref().map(describe));
            }
            let short: Wave<_> = rays.iter().map(|&ray| (ray, 0.4)).collect();
            let is_near = |surface: &Option<Surface>| surface.as_ref().is_some_and(|surface| surface.distance < 0.4);
            assert_eq!(geometry.are_blocked(&short), mask(&surfaces, is_near));
            // Rays that leave a surface are the hardest for the balls.
            rays = surfaces.iter().flatten().map(|surface| surface.point.ray(random_vector(rng).into())).collect();
        }
    }
}
