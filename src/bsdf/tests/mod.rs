//! Every model goes through the same checks. To test a new one, add it to [`catalogue`].

mod laws;
mod mitsuba;
mod robustness;

use std::sync::Arc;

use glam::{Affine2, Vec2};

use super::{Material, ShadingPoint};
use crate::description::Distribution::{Beckmann, Ggx};
use crate::description::{self, *};
use crate::math::{Rgb, Vector};
use crate::texture::TexturePoint;

const POINT: ShadingPoint = ShadingPoint {
    normal: Vector::Z,
    dp_du: Vector::X,
    dp_dv: Vector::Y,
    texture: TexturePoint { uv: Vec2::new(0.4, 0.55), color: glam::Vec4::ONE },
};

fn grey(value: f32) -> Texture {
    Texture::grey(value)
}

fn direction(cosine: f32, azimuth: f32) -> Vector {
    Vector::from(((1.0 - cosine * cosine).sqrt() * Vec2::from_angle(azimuth), cosine))
}

fn material(scattering: Scattering) -> Material {
    Material::new(&description::Material::new(scattering))
}

fn rough(distribution: Distribution, alpha_u: f32, alpha_v: f32) -> Option<Roughness> {
    Some(Roughness { distribution, alpha_u: grey(alpha_u), alpha_v: (alpha_u != alpha_v).then(|| grey(alpha_v)) })
}

fn diffuse(reflectance: f32) -> Scattering {
    Scattering::Diffuse { reflectance: grey(reflectance) }
}

fn mirror(roughness: Option<Roughness>) -> Scattering {
    Scattering::Conductor { eta: Rgb::ZERO, k: Rgb::ONE, tint: grey(1.0), roughness }
}

fn gold(roughness: Option<Roughness>) -> Scattering {
    Scattering::Conductor { eta: Rgb::new(0.14, 0.37, 1.44), k: Rgb::new(3.98, 2.39, 1.6), tint: grey(1.0), roughness }
}

fn glass(ior: f32, roughness: Option<Roughness>) -> Scattering {
    Scattering::Dielectric { ior, reflection_tint: grey(1.0), transmission_tint: grey(1.0), roughness }
}

fn pane(ior: f32) -> Scattering {
    Scattering::ThinDielectric { ior, reflection_tint: grey(1.0), transmission_tint: grey(1.0) }
}

fn plastic(reflectance: f32, ior: f32, nonlinear: bool, roughness: Option<Roughness>) -> Scattering {
    Scattering::Plastic { reflectance: grey(reflectance), specular_tint: grey(1.0), ior, nonlinear, roughness }
}

fn blend(from: Scattering, to: Scattering, amount: f32) -> Scattering {
    Scattering::Blend { from: Box::new(from), to: Box::new(to), amount: grey(amount) }
}

fn gltf(metallic: f32, roughness: f32, rest: MetallicRoughness) -> Scattering {
    Scattering::MetallicRoughness(Box::new(MetallicRoughness {
        metallic: grey(metallic),
        roughness: grey(roughness),
        ..rest
    }))
}

/// With every lobe switched on.
fn principled(roughness: f32, ior: f32, transmission: f32) -> Scattering {
    Scattering::Principled(Box::new(Principled {
        base_color: Texture::Constant(Rgb::new(0.8, 0.4, 0.2)),
        roughness: grey(roughness),
        anisotropy: grey(0.4),
        metallic: grey(0.3),
        transmission: grey(transmission),
        ior,
        specular_tint: grey(0.35),
        sheen: grey(0.6),
        sheen_tint: grey(0.45),
        flatness: grey(0.25),
        clearcoat: grey(0.7),
        clearcoat_gloss: grey(0.2),
    }))
}

/// Two by two texels.
fn bitmap(texels: [[f32; 4]; 4]) -> Texture {
    let image = Arc::new(Image { width: 2, height: 2, texels: Texels::Floats(texels.into()) });
    let (channel, wrap) = (Channel::Color, [Wrap::Repeat; 2]);
    Texture::Bitmap(Bitmap { image, srgb: false, channel, to_uv: Affine2::IDENTITY, wrap, nearest: false })
}

fn with_relief(scattering: Scattering, relief: Relief) -> Material {
    Material::new(&description::Material { relief: Some(relief), ..description::Material::new(scattering) })
}

fn normal_map() -> Relief {
    Relief::NormalMap { normals: Texture::Constant(Rgb::new(0.3, 0.6, 0.9)), scale: Vec2::ONE, follows_v: true }
}

fn bump_map() -> Relief {
    Relief::Bump { height: bitmap([0.1, 0.5, 0.4, 0.2].map(|height| [height; 4])), scale: 0.7 }
}

/// Each model as bright as it gets, with the least share of light that it must then scatter.
fn catalogue(alpha: f32, ior: f32) -> Vec<(&'static str, Scattering, f32)> {
    let (ggx, beckmann) = (|| rough(Ggx, alpha, alpha), || rough(Beckmann, alpha, alpha));
    let roughness = alpha.sqrt();
    let plain = || MetallicRoughness { ior, ..Default::default() };
    let clear = |solid| MetallicRoughness { transmission: grey(1.0), solid, ..plain() };
    let coated = |coat, rest| MetallicRoughness { clearcoat: grey(1.0), clearcoat_roughness: grey(coat), ..rest };
    vec![
        ("invisible", Scattering::Invisible, 1.0),
        ("diffuse", diffuse(1.0), 1.0),
        ("rough diffuse", Scattering::RoughDiffuse { reflectance: grey(1.0), sigma: grey(alpha) }, 0.85),
        ("translucent", Scattering::Translucent { reflectance: grey(0.3), transmittance: grey(0.7) }, 1.0),
        ("mirror", mirror(None), 1.0),
        ("GGX mirror", mirror(ggx()), 0.8),
        ("Beckmann mirror", mirror(beckmann()), 0.88),
        ("brushed GGX", gold(rough(Ggx, alpha, 0.5 * alpha)), 0.7),
        ("brushed Beckmann", gold(rough(Beckmann, 0.5 * alpha, 2.0 * alpha)), 0.7),
        ("glass", glass(ior, None), 1.0),
        ("GGX glass", glass(ior, ggx()), 0.7),
        ("Beckmann glass", glass(ior, beckmann()), 0.8),
        ("pane", pane(ior), 1.0),
        ("plastic", plastic(1.0, ior, false, None), 1.0),
        ("GGX plastic", plastic(1.0, ior, true, ggx()), 0.6),
        ("Beckmann plastic", plastic(1.0, ior, false, beckmann()), 0.7),
        (
            "substrate",
            Scattering::Substrate { diffuse: grey(1.0), specular: grey(0.1), roughness: ggx().unwrap() },
            0.4,
        ),
        ("blend", blend(blend(glass(ior, None), diffuse(1.0), 0.3), plastic(1.0, ior, true, None), 0.6), 1.0),
        ("sum", Scattering::Sum(Box::new(diffuse(0.1)), Box::new(blend(diffuse(0.0), mirror(ggx()), 0.9))), 0.8),
        ("principled", principled(roughness, ior, 0.0), 0.5),
        ("principled glass", principled(roughness, ior, 0.8), 0.4),
        ("glTF metal", gltf(1.0, roughness, plain()), 0.8),
        ("glTF plastic", gltf(0.0, roughness, plain()), 0.85),
        ("glTF smooth plastic", gltf(0.0, 0.0, plain()), 1.0),
        ("glTF thin glass", gltf(0.0, roughness, clear(false)), 0.8),
        ("glTF glass", gltf(0.0, roughness, clear(true)), 0.7),
        ("glTF smooth glass", gltf(0.0, 0.0, clear(true)), 1.0),
        ("glTF smooth coat", gltf(0.4, roughness, coated(0.0, plain())), 0.8),
        (
            "glTF rough coat",
            gltf(0.4, 0.0, coated(roughness, MetallicRoughness { transmission: grey(0.5), ..clear(true) })),
            0.7,
        ),
    ]
}
