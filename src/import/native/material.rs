use glam::Vec2;

use super::table::{Table, Value};
use super::texture::color;
use super::{Reader, look_up};
use crate::description::{
    Distribution, Material, MetallicRoughness, Principled, Relief, Roughness, Scattering, Texture,
};
use crate::import::{Result, optics};
use crate::math::Rgb;

const KINDS: [&str; 12] = [
    "diffuse",
    "metal",
    "glass",
    "thin-glass",
    "plastic",
    "translucent",
    "substrate",
    "principled",
    "metallic-roughness",
    "blend",
    "sum",
    "invisible",
];

impl Reader<'_> {
    /// Defines a material, in place of every imported one of its name.
    pub(super) fn named_material(&mut self, value: Value) -> Result<()> {
        let material = Material { name: value.key.into(), ..value.read_table(|table| self.material_table(table))? };
        if self.names.materials.contains_key(value.key) {
            let replaced = self.scene.materials.iter_mut().filter(|imported| imported.name == value.key);
            replaced.for_each(|imported| *imported = material.clone());
        } else {
            self.names.materials.insert(value.key.into(), self.scene.add_material(material));
        }
        Ok(())
    }

    /// The index of a material that is named or written in place.
    pub(super) fn material(&mut self, value: Value) -> Result<usize> {
        if !value.is_table() {
            return look_up("material", &self.names.materials, value);
        }
        self.once(
            value,
            |this| &mut this.reused_materials,
            |this| {
                let material = value.read_table(|table| this.material_table(table))?;
                Ok(this.scene.add_material(material))
            },
        )
    }

    fn material_table(&mut self, table: &Table) -> Result<Material> {
        let relief = match (table.get("bump"), table.get("normal_map")) {
            (Some(_), Some(both)) => return Err(both.error("a material has `bump` or `normal_map`, not both")),
            (Some(bump), None) => {
                Some(Relief::Bump { height: self.texture(bump, false)?, scale: table.number("bump_scale", 1.0)? })
            }
            (None, Some(map)) => {
                // Green points up the image, against `v`.
                let scale = table.or("normal_scale", Value::pair, Vec2::ONE)? * Vec2::new(1.0, -1.0);
                Some(Relief::NormalMap {
                    normals: self.texture(map, false)?,
                    scale,
                    follows_v: table.flag("normal_follows_v", true)?,
                })
            }
            (None, None) => None,
        };
        Ok(Material {
            two_sided: table.flag("two_sided", true)?,
            hidden_back: table.flag("hidden_back", false)?,
            opacity: table.optional("opacity", |opacity| self.texture(opacity, false))?,
            relief,
            place: Some(table.value.place()),
            ..Material::new(self.scattering(table)?)
        })
    }

    /// A texture that is a colour.
    fn tint(&mut self, table: &Table, key: &'static str, default: f32) -> Result<Texture> {
        table.or(key, |value| self.texture(value, true), Texture::grey(default))
    }

    /// A texture that is a quantity, whose images are not sRGB-encoded.
    fn amount(&mut self, table: &Table, key: &'static str, default: f32) -> Result<Texture> {
        table.or(key, |value| self.texture(value, false), Texture::grey(default))
    }

    fn scattering(&mut self, table: &Table) -> Result<Scattering> {
        let ior = || table.or("ior", index_of_refraction, 1.5);
        Ok(match table.or("type", |kind| kind.choice(&KINDS.map(|kind| (kind, kind))), "diffuse")? {
            "diffuse" => match (self.tint(table, "color", 0.5)?, self.amount(table, "sigma", 0.0)?) {
                (reflectance, sigma) if sigma.is_black() => Scattering::Diffuse { reflectance },
                (reflectance, sigma) => Scattering::RoughDiffuse { reflectance, sigma },
            },
            "metal" => {
                let (eta, k) = table.or("metal", |name| name.parsed(optics::conductor), (Rgb::ZERO, Rgb::ONE))?;
                let (eta, k) = (table.or("eta", color, eta)?, table.or("k", color, k)?);
                Scattering::Conductor {
                    eta,
                    k,
                    tint: self.tint(table, "color", 1.0)?,
                    roughness: self.roughness(table)?,
                }
            }
            "glass" => Scattering::Dielectric {
                ior: ior()?,
                reflection_tint: self.tint(table, "specular", 1.0)?,
                transmission_tint: self.tint(table, "color", 1.0)?,
                roughness: self.roughness(table)?,
            },
            "thin-glass" => Scattering::ThinDielectric {
                ior: ior()?,
                reflection_tint: self.tint(table, "specular", 1.0)?,
                transmission_tint: self.tint(table, "color", 1.0)?,
            },
            "plastic" => Scattering::Plastic {
                reflectance: self.tint(table, "color", 0.5)?,
                specular_tint: self.tint(table, "specular", 1.0)?,
                ior: ior()?,
                nonlinear: table.flag("nonlinear", false)?,
                roughness: self.roughness(table)?,
            },
            "translucent" => Scattering::Translucent {
                reflectance: self.tint(table, "color", 0.25)?,
                transmittance: self.tint(table, "transmittance", 0.25)?,
            },
            "substrate" => Scattering::Substrate {
                diffuse: self.tint(table, "color", 0.5)?,
                specular: self.tint(table, "specular", 0.04)?,
                roughness: self
                    .roughness(table)?
                    .ok_or_else(|| table.value.error("a substrate needs a `roughness` above 0"))?,
            },
            "principled" => Scattering::Principled(Box::new(Principled {
                base_color: self.tint(table, "color", 0.5)?,
                roughness: self.amount(table, "roughness", 0.5)?,
                anisotropy: self.amount(table, "anisotropy", 0.0)?,
                metallic: self.amount(table, "metallic", 0.0)?,
                transmission: self.amount(table, "transmission", 0.0)?,
                ior: ior()?,
                specular_tint: self.amount(table, "specular_tint", 0.0)?,
                sheen: self.amount(table, "sheen", 0.0)?,
                sheen_tint: self.amount(table, "sheen_tint", 0.0)?,
                flatness: self.amount(table, "flatness", 0.0)?,
                clearcoat: self.amount(table, "clearcoat", 0.0)?,
                clearcoat_gloss: self.amount(table, "clearcoat_gloss", 0.0)?,
            })),
            "metallic-roughness" => Scattering::MetallicRoughness(Box::new(MetallicRoughness {
                base_color: self.tint(table, "color", 1.0)?,
                metallic: self.amount(table, "metallic", 1.0)?,
                roughness: self.amount(table, "roughness", 1.0)?,
                ior: ior()?,
                specular: self.amount(table, "specular", 1.0)?,
                specular_color: self.tint(table, "specular_color", 1.0)?,
                transmission: self.amount(table, "transmission", 0.0)?,
                solid: table.flag("solid", false)?,
                clearcoat: self.amount(table, "clearcoat", 0.0)?,
                clearcoat_roughness: self.amount(table, "clearcoat_roughness", 0.0)?,
            })),
            "blend" => Scattering::Blend {
                from: self.part(table, "from")?,
                to: self.part(table, "to")?,
                amount: self.amount(table, "amount", 0.5)?,
            },
            "sum" => Scattering::Sum(self.part(table, "a")?, self.part(table, "b")?),
            _ => Scattering::Invisible,
        })
    }

    /// One of the two materials in a blend or a sum.
    fn part(&mut self, table: &Table, key: &'static str) -> Result<Box<Scattering>> {
        const MOST_PARTS: usize = 32;
        let value = table.require(key)?;
        let part = match value.is_table() {
            true => value.read_table(|table| self.scattering(table))?,
            false => self.scene.materials[look_up("material", &self.names.materials, value)?].scattering.clone(),
        };
        match part.parts().len() <= MOST_PARTS {
            true => Ok(Box::new(part)),
            false => Err(value.expected(&format!("made of at most {MOST_PARTS} parts"))),
        }
    }

    fn roughness(&mut self, table: &Table) -> Result<Option<Roughness>> {
        let names = [("ggx", Distribution::Ggx), ("beckmann", Distribution::Beckmann)];
        let distribution = table.or("distribution", |name| name.choice(&names), Distribution::Ggx)?;
        let alpha_u = self.amount(table, "roughness", 0.0)?;
        let alpha_v = table.optional("roughness_v", |value| self.texture(value, false))?;
        let smooth = alpha_u.is_black() && alpha_v.as_ref().is_none_or(Texture::is_black);
        Ok((!smooth).then_some(Roughness { distribution, alpha_u, alpha_v }))
    }
}

/// A number, or a substance's name.
fn index_of_refraction(value: Value) -> Result<f32> {
    match value.number() {
        Err(_) if value.text().is_ok_and(|text| text.chars().all(|c| c.is_alphanumeric() || c == ' ')) => {
            value.parsed(optics::dielectric)
        }
        number => number,
    }
}
