use std::sync::Arc;

use glam::Affine2;

use super::*;
use crate::description::{Bitmap, Image, Texels, Wrap};

/// One row of greys.
fn strip(levels: &[u8], srgb: bool, wrap: Wrap) -> Bitmap {
    let texels = Texels::Bytes(levels.iter().map(|&level| [level; 4]).collect());
    let image = Arc::new(Image { width: levels.len() as u32, height: 1, texels });
    Bitmap { image, srgb, channel: Channel::Color, to_uv: Affine2::IDENTITY, wrap: [wrap; 2], nearest: false }
}

fn at(bitmap: &Bitmap, u: f32) -> f32 {
    Texture::Bitmap(bitmap.clone()).scalar(&TexturePoint::at(Vec2::new(u, 0.3)))
}

#[test]
fn colours_are_decoded_before_they_are_mixed_and_alpha_never_is() {
    let near = |bitmap: &Bitmap, expected: f32| assert!((at(bitmap, 0.5) - expected).abs() < 1e-3, "{expected}");
    near(&strip(&[188], true, Wrap::Repeat), 0.503);
    near(&strip(&[188], false, Wrap::Repeat), 0.737);
    near(&Bitmap { channel: Channel::Alpha, ..strip(&[188], true, Wrap::Repeat) }, 0.737);
    near(&strip(&[0, 255], true, Wrap::Repeat), 0.5);
}

#[test]
fn each_wrap_continues_the_image_its_own_way() {
    let beyond = |wrap| [-0.75, -0.25, 0.0, 1.25, 1.75].map(|u| at(&strip(&[0, 255], false, wrap), u));
    assert_eq!(beyond(Wrap::Repeat), [0.0, 1.0, 0.5, 0.0, 1.0]);
    assert_eq!(beyond(Wrap::Mirror), [1.0, 0.0, 0.0, 1.0, 0.0]);
    assert_eq!(beyond(Wrap::Clamp), [0.0, 0.0, 0.0, 1.0, 1.0]);
    let nearest = Bitmap { nearest: true, ..strip(&[0, 255], false, Wrap::Repeat) };
    assert_eq!([0.49, 0.51, -0.01].map(|u| at(&nearest, u)), [0.0, 1.0, 1.0]);
}

#[test]
fn wild_coordinates_give_values_of_the_image() {
    for wrap in [Wrap::Repeat, Wrap::Mirror, Wrap::Clamp] {
        for u in [f32::NAN, f32::INFINITY, f32::MIN, 3e9, -3e9] {
            assert!((0.0..=1.0).contains(&at(&strip(&[0, 255, 7], true, wrap), u)), "{u}");
        }
    }
}

#[test]
fn checkers_alternate_across_the_origin() {
    let [even, odd] = [1.0, 0.0].map(|level| Box::new(Texture::grey(level)));
    let checker = Texture::Checker { even, odd, to_uv: Affine2::IDENTITY };
    let levels =
        [(0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5), (1.5, 0.5)].map(|uv| checker.scalar(&TexturePoint::at(uv.into())));
    assert_eq!(levels, [1.0, 0.0, 1.0, 0.0]);
}

#[test]
fn gradients_match_differences() {
    let to_uv = Affine2::from_scale_angle_translation(Vec2::new(2.0, 0.5), 0.4, Vec2::ZERO);
    let image = || Box::new(Texture::Bitmap(Bitmap { to_uv, ..strip(&[40, 200], false, Wrap::Repeat) }));
    let to = Box::new(Texture::Power { base: image(), exponent: 0.5 });
    let texture = Texture::Mix { from: Box::new(Texture::Product(image(), image())), to, amount: image() };
    let uv = Vec2::new(0.3, 0.2);
    let value = |offset: Vec2| texture.scalar(&TexturePoint::at(uv + 1e-3 * offset));
    let differences = Vec2::new(value(Vec2::X) - value(-Vec2::X), value(Vec2::Y) - value(-Vec2::Y)) / 2e-3;
    assert!(differences.length() > 1.0 && texture.gradient(&TexturePoint::at(uv)).abs_diff_eq(differences, 1e-2));
}

#[test]
fn one_bright_texel_makes_the_mean_positive() {
    let mut levels = vec![0; 10_000];
    levels[1] = 255;
    assert!(Texture::Bitmap(strip(&levels, true, Wrap::Repeat)).mean().x > 0.0);
}
