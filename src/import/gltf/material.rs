use std::sync::Arc;

use glam::{Affine2, Vec2, Vec4};
use rayon::prelude::*;

use super::Importer;
use super::data::{self, Buffers};
use super::json::Json;
use crate::description::{
    Bitmap, Channel, Emission, Image, Material, Medium, MediumBoundary, MetallicRoughness, Relief, Scattering, Texture,
    Wrap,
};
use crate::import::files::Files;
use crate::import::{Result, image};
use crate::math::Rgb;

/// What a glTF material gives to an object.
#[derive(Clone)]
pub struct Surface {
    pub material: usize,
    pub emission: Option<Emission>,
    pub media: Option<MediumBoundary>,
    /// The texture coordinates that it reads, if any.
    pub uv_set: Option<usize>,
}

/// Decodes all images in parallel. An error waits until its image is used.
pub fn load_images(root: Json, buffers: &Buffers, files: &Files) -> Result<Vec<Result<Arc<Image>>>> {
    let load = |json: Json| {
        let decoded = match json.get("uri").present() {
            Some(uri) => data::fetch(uri, files).and_then(|(path, bytes)| image::decode(&path, &bytes)),
            None => image::decode(format!("images[{}]", json.owner()).as_ref(), buffers.view(json)?.0),
        };
        decoded.map(Arc::new).map_err(|error| error.or_at(&json.place()))
    };
    Ok(root.get("images").items()?.collect::<Vec<_>>().into_par_iter().map(load).collect())
}

impl Importer<'_> {
    /// The material with this index, or the default one, for a mesh with or without vertex colours.
    pub(super) fn surface(&mut self, index: Json, colored: bool) -> Result<Surface> {
        let json = index.present().map_or(Ok(index), |index| index.follow("materials"))?;
        let key = (index.present().map(|_| json.owner()), colored);
        if !self.surfaces.contains_key(&key) {
            let surface = Reader { importer: self, uv_set: None }.surface(json, colored)?;
            self.surfaces.insert(key, surface);
        }
        Ok(self.surfaces[&key].clone())
    }
}

struct Reader<'a, 'b> {
    importer: &'a mut Importer<'b>,
    uv_set: Option<usize>,
}

impl Reader<'_, '_> {
    fn surface(mut self, json: Json, colored: bool) -> Result<Surface> {
        let glossy = json.extension("KHR_materials_pbrSpecularGlossiness").present();
        let (factor, texture) = match glossy {
            Some(glossy) => (glossy.get("diffuseFactor"), glossy.get("diffuseTexture")),
            None => ["baseColorFactor", "baseColorTexture"].map(|key| json.get("pbrMetallicRoughness").get(key)).into(),
        };
        let factor = Vec4::from(factor.array_or([1.0; 4])?);
        let mut base = |channel, factor| -> Result<_> {
            let painted = if colored { Texture::VertexColor(channel) } else { Texture::grey(1.0) };
            Ok(Texture::Constant(factor).times(self.texture(texture, channel, true)?).times(painted))
        };
        let (color, alpha) =
            (base(Channel::Color, Rgb::from_vec4(factor))?, base(Channel::Alpha, Rgb::splat(factor.w))?);
        let opacity = match json.get("alphaMode").string_or("OPAQUE")? {
            "OPAQUE" => None,
            "BLEND" => Some(alpha).filter(|alpha| !alpha.is_white()),
            "MASK" => Some(Texture::Step { value: alpha.into(), edge: json.get("alphaCutoff").number_or(0.5)? }),
            _ => return Err(json.get("alphaMode").expected("OPAQUE, MASK or BLEND")),
        };

        let volume = json.extension("KHR_materials_volume");
        let solid = volume.get("thicknessFactor").number_or(0.0)? > 0.0;
        let (scattering, radiance) = if json.extension("KHR_materials_unlit").present().is_some() {
            (Scattering::Diffuse { reflectance: Texture::grey(0.0) }, color)
        } else {
            let strength = json.extension("KHR_materials_emissive_strength").get("emissiveStrength").number_or(1.0)?;
            let model = MetallicRoughness { base_color: color, solid, ..self.model(json, glossy)? };
            let radiance = self.color(json, "emissiveFactor", "emissiveTexture", 0.0)?.times(Texture::grey(strength));
            (Scattering::MetallicRoughness(Box::new(model)), radiance)
        };
        let two_sided = json.get("doubleSided").flag()?;
        let material = Material {
            name: json.get("name").string_or("")?.to_owned(),
            hidden_back: !two_sided && !solid,
            opacity,
            relief: self.relief(json.get("normalTexture"))?,
            place: self.importer.keep(json),
            ..Material::new(scattering)
        };
        Ok(Surface {
            material: self.importer.scene.add_material(material),
            emission: (!radiance.is_black()).then_some(Emission { radiance, two_sided }),
            media: if solid { self.interior(volume)? } else { None },
            uv_set: self.uv_set,
        })
    }

    fn model(&mut self, json: Json, glossy: Option<Json>) -> Result<MetallicRoughness> {
        let [specular, transmission, coat] =
            ["KHR_materials_specular", "KHR_materials_transmission", "KHR_materials_clearcoat"]
                .map(|name| json.extension(name));
        let pbr = json.get("pbrMetallicRoughness");
        let mut scalar = |holder: Json, factor, texture, channel, default| -> Result<_> {
            Ok(Texture::grey(holder.get(factor).number_or(default)?).times(self.texture(
                holder.get(texture),
                channel,
                false,
            )?))
        };
        let mut model = MetallicRoughness {
            metallic: scalar(pbr, "metallicFactor", "metallicRoughnessTexture", Channel::Blue, 1.0)?,
            roughness: scalar(pbr, "roughnessFactor", "metallicRoughnessTexture", Channel::Green, 1.0)?,
            specular: scalar(specular, "specularFactor", "specularTexture", Channel::Alpha, 1.0)?,
            transmission: scalar(transmission, "transmissionFactor", "transmissionTexture", Channel::Red, 0.0)?,
            clearcoat: scalar(coat, "clearcoatFactor", "clearcoatTexture", Channel::Red, 0.0)?,
            clearcoat_roughness: scalar(
                coat,
                "clearcoatRoughnessFactor",
                "clearcoatRoughnessTexture",
                Channel::Green,
                0.0,
            )?,
            // An index of 0 stands for an infinite one.
            ior: Some(json.extension("KHR_materials_ior").get("ior").number_or(1.5)?)
                .filter(|ior| *ior != 0.0)
                .unwrap_or(100.0)
                .min(100.0),
            ..Default::default()
        };
        if let Some(glossy) = glossy {
            model.roughness =
                scalar(glossy, "glossinessFactor", "specularGlossinessTexture", Channel::Alpha, 1.0)?.complement();
            model.specular_color = self.color(glossy, "specularFactor", "specularGlossinessTexture", 1.0)?;
            (model.metallic, model.ior) = (Texture::grey(0.0), 100.0);
        } else {
            model.specular_color = self.color(specular, "specularColorFactor", "specularColorTexture", 1.0)?;
        }
        if coat.get("clearcoatNormalTexture").present().is_some() {
            self.importer.scene.warn("a clear coat follows the normals of its base instead of its own normal map");
        }
        Ok(model)
    }

    fn relief(&mut self, info: Json) -> Result<Option<Relief>> {
        let normals = self.texture(info, Channel::Color, false)?;
        let scale = info.get("scale").number_or(1.0)? * Vec2::new(1.0, -1.0);
        Ok(normals.needs_uv().then_some(Relief::NormalMap { normals, scale, follows_v: true }))
    }

    /// Beer's law: `attenuationColor` is what is left of white after `attenuationDistance`.
    fn interior(&mut self, volume: Json) -> Result<Option<MediumBoundary>> {
        let color = Rgb::from(volume.get("attenuationColor").array_or([1.0; 3])?).clamp(Rgb::splat(1e-9), Rgb::ONE);
        let absorption = color.ln().abs() / volume.get("attenuationDistance").number_or(f32::INFINITY)?.max(1e-9);
        let media = &mut self.importer.scene.media;
        Ok((absorption != Rgb::ZERO).then(|| {
            media.push(Medium { absorption, scattering: Rgb::ZERO, anisotropy: 0.0 });
            MediumBoundary { inside: Some(media.len() - 1), outside: None }
        }))
    }

    fn color(&mut self, holder: Json, factor: &str, texture: &str, default: f32) -> Result<Texture> {
        let factor = Texture::Constant(holder.get(factor).array_or([default; 3])?.into());
        Ok(factor.times(self.texture(holder.get(texture), Channel::Color, true)?))
    }

    /// White, if there is none.
    fn texture(&mut self, info: Json, channel: Channel, srgb: bool) -> Result<Texture> {
        let Some(info) = info.present() else { return Ok(Texture::grey(1.0)) };
        let texture = info.get("index").follow("textures")?;
        let Some(source) = texture.get("source").present() else {
            self.importer.scene.warn("a texture with no PNG or JPEG image is not drawn");
            return Ok(Texture::grey(1.0));
        };
        let transform = info.extension("KHR_texture_transform");
        let uv_set = transform.get("texCoord").whole_or(info.get("texCoord").whole_or(0)?)?;
        if *self.uv_set.get_or_insert(uv_set) != uv_set {
            self.importer
                .scene
                .warn("a material that uses several sets of texture coordinates is drawn with its first");
        }
        let to_uv = Affine2::from_scale_angle_translation(
            transform.get("scale").array_or([1.0; 2])?.into(),
            -transform.get("rotation").number_or(0.0)?,
            transform.get("offset").array_or([0.0; 2])?.into(),
        );
        let sampler = texture.get("sampler");
        let sampler = sampler.present().map_or(Ok(sampler), |index| index.follow("samplers"))?;
        let wrap = |key| {
            sampler.get(key).whole_or(0).map(|mode| match mode {
                33071 => Wrap::Clamp,
                33648 => Wrap::Mirror,
                _ => Wrap::Repeat,
            })
        };
        let image = self.importer.images[source.follow("images")?.owner()].clone()?;
        let nearest = sampler.get("magFilter").whole_or(0)? == 9728;
        Ok(Texture::Bitmap(Bitmap { image, srgb, channel, to_uv, wrap: [wrap("wrapS")?, wrap("wrapT")?], nearest }))
    }
}
