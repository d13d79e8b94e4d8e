//! Wavefront material libraries. Their Phong-style models are mapped to the nearest physical ones.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use glam::{Affine2, Vec2, Vec4};

use super::Result;
use super::files::{Files, Wanted};
use super::number::{parse_number, parse_numbers};
use crate::description::*;
use crate::math::Rgb;

/// The statements that hold numbers, as tobj spells them, and how many each holds.
const NUMERIC: [(&str, usize); 12] = [
    ("Ka", 3),
    ("Kd", 3),
    ("Ks", 3),
    ("Ke", 3),
    ("Tf", 3),
    ("Ns", 1),
    ("Ni", 1),
    ("d", 1),
    ("Tr", 1),
    ("Pr", 1),
    ("Pm", 1),
    ("illum", 1),
];
const MAPS: [&str; 9] = ["map_kd", "map_ks", "map_ke", "map_d", "map_pr", "map_pm", "map_bump", "bump", "norm"];
/// Statements that fake what a path tracer computes.
const NEEDLESS: [&str; 4] = ["map_ka", "refl", "map_refl", "sharpness"];

#[derive(Default)]
pub struct Library {
    entries: HashMap<String, Entry>,
    read: HashSet<PathBuf>,
}

struct Entry {
    material: tobj::Material,
    /// The statements that hold no numbers, by their lower-case keyword.
    statements: Vec<(String, String, Place)>,
    place: Place,
    /// Blender writes its physical material in Phong's terms, in a way that can be undone.
    from_blender: bool,
}

impl Library {
    /// Adds a file's materials. Of two with one name, the first stays.
    pub fn read(&mut self, path: &Path, files: &Files) -> Result<()> {
        if !self.read.insert(path.to_owned()) {
            return Ok(());
        }
        // tobj knows one spelling of each statement and no line numbers, so it is given a checked and tidied text.
        let source = files.text(path)?;
        let from_blender = source.text.trim_start().starts_with("# Blender ");
        let (mut tidy, mut entries, mut at) = (String::new(), Vec::<(String, Entry)>::new(), 0);
        for line in source.text.split_inclusive(['\n', '\r']) {
            let place = source.place(at..at + line.trim_end().len());
            at += line.len();
            let line = line.replace('\t', " ");
            let line = line.split(" #").next().unwrap_or_default().trim();
            let (keyword, rest) = line.split_once(' ').map_or((line, ""), |(keyword, rest)| (keyword, rest.trim()));
            if keyword.eq_ignore_ascii_case("newmtl") {
                tidy += &format!("newmtl {}\n", entries.len());
                let entry = Entry { material: tobj::Material::default(), statements: Vec::new(), place, from_blender };
                entries.push((rest.into(), entry));
            } else if let Some((_, entry)) = entries.last_mut().filter(|_| !line.is_empty() && !line.starts_with('#')) {
                match NUMERIC.iter().find(|(known, _)| known.eq_ignore_ascii_case(keyword)) {
                    Some(&(keyword, count)) if !rest.starts_with(['x', 's']) => {
                        let numbers =
                            parse_numbers(rest.trim_start_matches("-halo"), &[1, 3]).map_err(|why| place.error(why))?;
                        let numbers =
                            numbers.iter().cycle().take(count).map(|number| format!(" {}", number.max(0.0) + 0.0));
                        tidy += &format!("{keyword}{}\n", numbers.collect::<String>());
                    }
                    _ => {
                        let keyword = match keyword.to_lowercase().as_str() {
                            "map_ns" if from_blender => "map_pr".to_owned(),
                            "map_refl" | "refl" if from_blender => "map_pm".to_owned(),
                            other => other.to_owned(),
                        };
                        entry.statements.push((keyword, rest.into(), place));
                    }
                }
            }
        }
        let failed = |error| SceneError::new(format!("cannot read {}: {error}", path.display()));
        let (materials, _) = tobj::load_mtl_buf(&mut tidy.as_bytes()).map_err(failed)?;
        for (material, (name, entry)) in materials.into_iter().zip(entries) {
            self.entries.entry(name).or_insert(Entry { material, ..entry });
        }
        Ok(())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// Decodes the images of these materials in parallel.
    pub fn prefetch<'a>(&self, names: impl Iterator<Item = &'a str>, files: &Files) {
        let entries = names.filter_map(|name| self.entries.get(name));
        let maps = entries.flat_map(|entry| MAPS.map(|keyword| entry.map(keyword, files)));
        files.prefetch(maps.filter_map(|map| Some(Wanted::Image(map.ok()??.path))));
    }

    /// The material of this name and its emission, if there is one. Bumps are scaled to the model's `size`.
    pub fn convert(
        &self,
        name: &str,
        size: f32,
        files: &Files,
        scene: &mut Description,
    ) -> Option<Result<(Material, Option<Emission>)>> {
        let entry = self.entries.get(name)?;
        for (keyword, ..) in &entry.statements {
            if !MAPS.contains(&keyword.as_str()) && !NEEDLESS.contains(&keyword.as_str()) {
                scene.warn(format!("the MTL statement `{keyword}` is ignored"));
            }
        }
        let converted = entry.convert(size, files);
        if converted.as_ref().is_ok_and(|(material, _)| material.opacity.as_ref().is_some_and(Texture::is_black)) {
            scene.warn(format!("{}: `d 0` or `Tr 1` makes the material `{name}` invisible", entry.place));
        }
        Some(converted)
    }
}

/// A `map_` statement.
struct Map {
    path: PathBuf,
    place: Place,
    to_uv: Affine2,
    wrap: Wrap,
    bump_scale: f32,
}

impl Entry {
    fn map(&self, keyword: &str, files: &Files) -> Result<Option<Map>> {
        let found = self.statements.iter().rfind(|(known, rest, _)| known == keyword && !rest.is_empty());
        let Some((_, rest, place)) = found else { return Ok(None) };
        fn split(text: &str) -> (&str, &str) {
            text.split_once(' ').map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
        }
        let (mut rest, mut scale, mut offset, mut wrap, mut bump_scale) =
            (&rest[..], Vec2::ONE, Vec2::ZERO, Wrap::Repeat, 1.0);
        while let (option, after) = split(rest)
            && option.starts_with('-')
            && !after.is_empty()
        {
            let (first, after) = split(after);
            let mut numbers = Vec::from_iter(parse_number(first));
            rest = after;
            while let (word, after) = split(rest)
                && !after.is_empty()
                && let Ok(number) = parse_number(word)
            {
                numbers.push(number);
                rest = after;
            }
            let pair = |default| Vec2::from([0, 1].map(|axis| numbers.get(axis).copied().unwrap_or(default)));
            match option {
                "-s" => scale = pair(1.0),
                "-o" => offset = pair(0.0),
                "-bm" => bump_scale = pair(1.0).x,
                "-clamp" if first == "on" => wrap = Wrap::Clamp,
                _ => {}
            }
        }
        let name = rest.trim_matches('"');
        let path = files.find_exported(&place.source.path, name).map_err(|error| error.or_at(place))?;
        let path = path.map_or_else(|| files.find(name, place), Ok)?;
        // The options are for a `v` that grows up the image.
        let to_uv = Affine2::from_scale_angle_translation(scale, 0.0, Vec2::new(offset.x, 1.0 - scale.y - offset.y));
        Ok(Some(Map { path, place: place.clone(), to_uv, wrap, bump_scale }))
    }

    /// A map as a texture, with its bump scale.
    fn bitmap(&self, keyword: &str, srgb: bool, files: &Files) -> Result<Option<(Bitmap, f32)>> {
        let Some(Map { path, place, to_uv, wrap, bump_scale }) = self.map(keyword, files)? else { return Ok(None) };
        let image = files.image(&path).map_err(|error| error.or_at(&place))?;
        Ok(Some((Bitmap { to_uv, wrap: [wrap; 2], ..Bitmap::new(image, srgb) }, bump_scale)))
    }

    /// A colour times its map. Black beside a map means the map alone, and so does any colour from Blender.
    fn color(&self, color: Option<[f32; 3]>, keyword: &str, files: &Files) -> Result<Option<Texture>> {
        let color = color.map(Rgb::from);
        Ok(match (color, self.bitmap(keyword, true, files)?) {
            (color, Some((map, _))) => {
                // An emission's colour carries its strength.
                let factor = color.filter(|&color| color != Rgb::ZERO && (!self.from_blender || keyword == "map_ke"));
                Some(Texture::Bitmap(map).times(Texture::Constant(factor.unwrap_or(Rgb::ONE))))
            }
            (color, None) => color.map(Texture::Constant),
        })
    }

    /// A statement that tobj passes on as text.
    fn extra(&self, keyword: &str) -> Option<Vec<f32>> {
        parse_numbers(self.material.unknown_param.get(keyword)?, &[1, 3]).ok()
    }

    /// A number from 0 to 1, or its map.
    fn share(&self, keyword: &str, map: &str, files: &Files) -> Result<Option<Texture>> {
        let constant = self.extra(keyword).map(|numbers| Texture::grey(numbers[0].min(1.0)));
        Ok(self.bitmap(map, false, files)?.map(|(map, _)| Texture::Bitmap(map)).or(constant))
    }

    fn convert(&self, size: f32, files: &Files) -> Result<(Material, Option<Emission>)> {
        let dissolve = self.material.dissolve.or(self.extra("Tr").map(|clear| 1.0 - clear[0])).unwrap_or(1.0);
        let scattering = self.scattering(files)?;
        let opacity = match self.bitmap("map_d", false, files)? {
            Some((map, _)) if survey(&map.image).any(|texel| texel.w < 1.0) => {
                Some(Texture::Bitmap(Bitmap { channel: Channel::Alpha, ..map }))
            }
            Some((map, _)) => Some(Texture::Bitmap(map)),
            None if dissolve < 1.0 && !matches!(scattering, Scattering::Dielectric { .. }) => {
                Some(Texture::grey(dissolve.max(0.0)))
            }
            None => None,
        };
        let reliefs =
            ["norm", "map_bump", "bump"].into_iter().find_map(|keyword| self.bitmap(keyword, false, files).transpose());
        let relief = reliefs.transpose()?.map(|(map, scale)| {
            // Blender writes normal maps as bump maps; they are told apart by being blue.
            let sum: Vec4 = survey(&map.image).sum();
            match sum.z > 1.3 * sum.x.max(sum.y) {
                true => Relief::NormalMap {
                    normals: Texture::Bitmap(map),
                    scale: Vec2::new(scale, -scale),
                    follows_v: true,
                },
                false => Relief::Bump { height: Texture::Bitmap(map), scale: scale * size / 1000.0 },
            }
        });
        let radiance = self.color(self.material.emissive.filter(|&color| color != [0.0; 3]), "map_ke", files)?;
        let material = Material { opacity, relief, place: Some(self.place.clone()), ..Material::new(scattering) };
        Ok((material, radiance.map(|radiance| Emission { radiance, two_sided: false })))
    }

    fn scattering(&self, files: &Files) -> Result<Scattering> {
        let tobj::Material { diffuse, specular, shininess, optical_density, illumination_model, .. } = self.material;
        let reflectance =
            self.color(diffuse.map(|color| color.map(|x| x.min(1.0))), "map_kd", files)?.unwrap_or(Texture::grey(0.7));
        let specular_tint =
            self.color(specular.map(|color| color.map(|x| x.min(1.0))), "map_ks", files)?.unwrap_or(Texture::grey(0.0));
        let [diffuse, specular] = [diffuse, specular].map(|color| Rgb::from(color.unwrap_or_default()).max_element());

        // Walter et al. (2007) match a microfacet width to Phong's exponent.
        let alpha = shininess.filter(|&exponent| exponent < 1000.0).map(|exponent| (2.0 / (exponent + 2.0)).sqrt());
        let roughness = alpha.map(|alpha| Roughness {
            distribution: Distribution::Ggx,
            alpha_u: Texture::grey(alpha),
            alpha_v: None,
        });
        let physical = (self.share("Pr", "map_pr", files)?, self.share("Pm", "map_pm", files)?);
        let metal = |tint, roughness| Scattering::Conductor { eta: Rgb::ZERO, k: Rgb::ONE, tint, roughness };

        Ok(match (illumination_model.unwrap_or(2), physical) {
            (6 | 7, _) => {
                // Programs disagree on whether `Tf` is what passes or what is stopped, so only its hue is taken.
                let filter = self.extra("Tf").map_or(Rgb::ONE, |filter| Rgb::from_slice(&filter)).max(Rgb::splat(1e-6));
                let transmission_tint = Texture::Constant(filter / filter.max_element());
                let ior = optical_density.filter(|&ior| ior > 1.0).unwrap_or(1.5);
                Scattering::Dielectric { ior, reflection_tint: Texture::grey(1.0), transmission_tint, roughness: None }
            }
            (model @ (2 | 3 | 9), (root, metallic)) if self.from_blender => {
                // Ns = 1000 (1 - roughness)², and `Ka` is how metallic the material is, if it reflects.
                let written_root = 1.0 - (shininess.unwrap_or(250.0) / 1000.0).sqrt().min(1.0);
                let written_metallic = self.material.ambient.filter(|_| model == 3).map_or(0.0, |ka| ka[0].min(1.0));
                Scattering::MetallicRoughness(Box::new(MetallicRoughness {
                    base_color: reflectance,
                    metallic: metallic.unwrap_or(Texture::grey(written_metallic)),
                    roughness: root.unwrap_or(Texture::grey(written_root)),
                    specular_color: specular_tint.times(Texture::grey(2.0)),
                    ..MetallicRoughness::default()
                }))
            }
            (_, (root, metallic)) if root.is_some() || metallic.is_some() => {
                Scattering::MetallicRoughness(Box::new(MetallicRoughness {
                    base_color: reflectance,
                    metallic: metallic.unwrap_or(Texture::grey(0.0)),
                    roughness: root.unwrap_or(Texture::grey(alpha.unwrap_or(0.0).sqrt())),
                    ..MetallicRoughness::default()
                }))
            }
            (0 | 1, _) => Scattering::Diffuse { reflectance },
            _ if specular_tint.is_black() => Scattering::Diffuse { reflectance },
            (model @ (3 | 5 | 8), _) => {
                metal(if specular >= diffuse { specular_tint } else { reflectance }, roughness.filter(|_| model == 3))
            }
            _ if diffuse < 0.1 * specular && matches!(reflectance, Texture::Constant(_)) => {
                metal(specular_tint, roughness)
            }
            _ => {
                // Exporters write 0.5 for an ordinary coat.
                let specular_tint = match specular_tint {
                    Texture::Constant(tint) => Texture::Constant((2.0 * tint).min(Rgb::ONE)),
                    map => map,
                };
                Scattering::Plastic { reflectance, specular_tint, ior: 1.5, nonlinear: false, roughness }
            }
        })
    }
}

/// Some thousands of texels from all over an image.
fn survey(image: &Image) -> impl Iterator<Item = Vec4> {
    let count = image.width as usize * image.height as usize;
    (0..count).step_by((count / 10_007) | 1).map(|index| image.texel(index, false))
}
