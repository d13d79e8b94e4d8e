//! A few words to build scenes with. `z` is up.

use std::sync::Arc;

use glam::{Affine2, Affine3A, Mat3A, Quat, Vec2, Vec3};
use mistrace::description::*;
use mistrace::math::Rgb;

pub fn grey(value: f32) -> Texture {
    Texture::grey(value)
}

/// Squares of two greys, `count` along each side.
pub fn checker(even: f32, odd: f32, count: f32) -> Texture {
    let to_uv = Affine2::from_scale(Vec2::splat(count));
    Texture::Checker { even: Box::new(grey(even)), odd: Box::new(grey(odd)), to_uv }
}

pub fn diffuse(reflectance: f32) -> Material {
    Material::new(Scattering::Diffuse { reflectance: grey(reflectance) })
}

pub fn masked(material: Material, opacity: Texture) -> Material {
    Material { opacity: Some(opacity), ..material }
}

pub fn invisible() -> Material {
    Material::new(Scattering::Invisible)
}

/// Smooth for an `alpha` of 0.
fn roughness(alpha: f32) -> Option<Roughness> {
    (alpha > 0.0).then(|| Roughness { distribution: Distribution::Ggx, alpha_u: grey(alpha), alpha_v: None })
}

pub fn metal(alpha: f32) -> Material {
    Material::new(Scattering::Conductor { eta: Rgb::ZERO, k: Rgb::ONE, tint: grey(0.9), roughness: roughness(alpha) })
}

pub fn glass(alpha: f32) -> Material {
    let (reflection_tint, transmission_tint, roughness) = (grey(1.0), grey(1.0), roughness(alpha));
    Material::new(Scattering::Dielectric { ior: 1.5, reflection_tint, transmission_tint, roughness })
}

pub fn plastic(alpha: f32) -> Material {
    let (reflectance, roughness) = (Texture::Constant(Rgb::new(0.7, 0.4, 0.1)), roughness(alpha));
    Material::new(Scattering::Plastic { reflectance, specular_tint: grey(1.0), ior: 1.5, nonlinear: false, roughness })
}

pub fn paper() -> Material {
    Material::new(Scattering::Translucent { reflectance: grey(0.3), transmittance: grey(0.5) })
}

pub fn fog(absorption: [f32; 3], scattering: [f32; 3], anisotropy: f32) -> Medium {
    Medium { absorption: absorption.into(), scattering: scattering.into(), anisotropy }
}

pub fn point(position: [f32; 3], intensity: f32, spot: Option<Spot>) -> Light {
    Light::Point { position: position.into(), intensity: Rgb::splat(intensity), spot }
}

pub fn sun(towards: [f32; 3], irradiance: f32, angular_radius: f32) -> Light {
    Light::Distant { towards: Rgb::from(towards).normalize(), irradiance: Rgb::splat(irradiance), angular_radius }
}

pub fn sky(radiance: f32) -> Light {
    Light::Environment { map: None, scale: Rgb::splat(radiance), to_world: Mat3A::IDENTITY }
}

/// A map of 16 by 8 greys, given by column and row, with its top row overhead.
pub fn sky_map(mut texel: impl FnMut(u32, u32) -> f32) -> Light {
    let texels = Texels::Floats((0..128).map(|i| [texel(i % 16, i / 16); 4]).collect());
    let to_world = Mat3A::from_cols(Rgb::X, Rgb::Z, Rgb::NEG_Y);
    Light::Environment { map: Some(Arc::new(Image { width: 16, height: 8, texels })), scale: Rgb::ONE, to_world }
}

pub fn mesh(positions: &[[f32; 3]], triangles: &[[u32; 3]]) -> Mesh {
    Mesh { positions: positions.iter().map(|&p| p.into()).collect(), triangles: triangles.into(), ..Mesh::default() }
}

/// A closed mesh of `8 * 4^splits` triangles whose corners lie on the unit sphere.
pub fn ball(splits: u32) -> Mesh {
    let octant = |i: u32| {
        let [x, y, z] = [0, 1, 2].map(|axis| Vec3::AXES[axis] * if i >> axis & 1 == 0 { 1.0 } else { -1.0 });
        if i.count_ones().is_multiple_of(2) { [x, y, z] } else { [x, z, y] }
    };
    let split = |[a, b, c]: [Vec3; 3]| {
        let [ab, bc, ca] = [a + b, b + c, c + a].map(Vec3::normalize);
        [[a, ab, ca], [ab, b, bc], [ca, bc, c], [ab, bc, ca]]
    };
    let faces: Vec<_> =
        (0..splits).fold((0..8).map(octant).collect(), |faces, _| faces.into_iter().flat_map(split).collect());
    let triangles = (0..faces.len() as u32).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect();
    Mesh { positions: faces.concat(), triangles, ..Mesh::default() }
}

pub fn smooth(mesh: Mesh) -> Mesh {
    Mesh { normals: mesh.positions.clone(), ..mesh }
}

pub fn shape(mesh: Mesh) -> Shape {
    Shape::Mesh(Arc::new(mesh))
}

/// An empty scene of 16 by 16 pixels.
pub fn stage(name: &str, from: [f32; 3], at: [f32; 3], fov: f32) -> Description {
    let to_world = look_at(from.into(), at.into(), Vec3::new(0.0, 0.1, 1.0)).unwrap();
    Description {
        name: name.into(),
        camera: Camera { to_world, projection: Projection::Perspective { fov }, ..Camera::default() },
        film: Film { width: 16, height: 16, filter: Filter::Box },
        ..Description::default()
    }
}

pub trait Stage {
    fn add(&mut self, shape: Shape, material: Material) -> &mut Object;
    /// The same scene after a similarity, with lamps and media rescaled so that its picture should stay the same.
    fn moved(&self, scale: f32, turn: Quat, shift: Vec3) -> Self;
}

impl Stage for Description {
    fn add(&mut self, shape: Shape, material: Material) -> &mut Object {
        let material = self.add_material(material);
        self.objects.push(Object::new(shape, material));
        self.objects.last_mut().unwrap()
    }

    fn moved(&self, scale: f32, turn: Quat, shift: Vec3) -> Self {
        let (mut moved, by) =
            (self.clone(), Affine3A::from_scale_rotation_translation(Vec3::splat(scale), turn, shift));
        let camera = &mut moved.camera;
        for length in [&mut camera.aperture_radius, &mut camera.focus_distance, &mut camera.near_clip] {
            *length *= scale;
        }
        let objects = moved.objects.iter_mut().map(|object| &mut object.to_world);
        let instances = moved.instances.iter_mut().map(|instance| &mut instance.to_world);
        objects.chain(instances).chain([&mut camera.to_world]).for_each(|to_world| *to_world = by * *to_world);
        for light in &mut moved.lights {
            *light = light.clone().transformed(&by);
            if let Light::Point { intensity, .. } = light {
                *intensity *= scale * scale;
            }
        }
        for medium in &mut moved.media {
            (medium.absorption, medium.scattering) = (medium.absorption / scale, medium.scattering / scale);
        }
        moved
    }
}

/// Each step applies after those before it.
pub trait Dress {
    fn then(&mut self, transform: Affine3A) -> &mut Self;
    fn glowing(&mut self, radiance: Texture, two_sided: bool) -> &mut Self;
    fn flipped(&mut self, is_flipped: bool) -> &mut Self;
    /// Puts the scene's first medium inside.
    fn filled(&mut self) -> &mut Self;

    fn stretched(&mut self, factors: [f32; 3]) -> &mut Self {
        self.then(Affine3A::from_scale(factors.into()))
    }

    /// Turns `z` to a direction.
    fn facing(&mut self, direction: [f32; 3]) -> &mut Self {
        self.then(Affine3A::from_quat(Quat::from_rotation_arc(Vec3::Z, Vec3::from(direction).normalize())))
    }

    fn at(&mut self, position: [f32; 3], size: f32) -> &mut Self {
        self.stretched([size; 3]).then(Affine3A::from_translation(position.into()))
    }
}

impl Dress for Object {
    fn then(&mut self, transform: Affine3A) -> &mut Self {
        self.to_world = transform * self.to_world;
        self
    }

    fn glowing(&mut self, radiance: Texture, two_sided: bool) -> &mut Self {
        self.emission = Some(Emission { radiance, two_sided });
        self
    }

    fn flipped(&mut self, is_flipped: bool) -> &mut Self {
        self.flip_normals = is_flipped;
        self
    }

    fn filled(&mut self) -> &mut Self {
        self.media = Some(MediumBoundary { inside: Some(0), outside: None });
        self
    }
}
