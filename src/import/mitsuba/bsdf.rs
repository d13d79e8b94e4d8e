use glam::Vec2;

use super::Importer;
use super::tree::{Plugin, Value};
use crate::description::{
    Distribution, Material, MetallicRoughness, Principled, Relief, Roughness, Scattering, Texture,
};
use crate::import::number::parse_numbers;
use crate::import::{Result, optics};
use crate::math::Rgb;

const KINDS: [&str; 16] = [
    "diffuse",
    "roughdiffuse",
    "conductor",
    "roughconductor",
    "dielectric",
    "roughdielectric",
    "thindielectric",
    "plastic",
    "roughplastic",
    "principled",
    "twosided",
    "mask",
    "blendbsdf",
    "bumpmap",
    "normalmap",
    "null",
];

/// Mitsuba's opaque surfaces are black from behind unless they are wrapped in `twosided`.
pub fn one_sided(scattering: Scattering) -> Material {
    Material { two_sided: false, ..Material::new(scattering) }
}

impl Importer<'_> {
    /// The index of the material that a `<bsdf>` describes.
    pub(super) fn material(&mut self, plugin: Plugin) -> Result<usize> {
        self.shared(plugin, |this| {
            let material = this.bsdf(plugin)?;
            let name = if plugin.id.is_empty() { material.name } else { plugin.id.clone() };
            Ok(this.scene.add_material(Material { name, place: Some(plugin.place.clone()), ..material }))
        })
    }

    /// Converts the plugins that wrap others.
    fn bsdf(&mut self, plugin: Plugin) -> Result<Material> {
        let inner = |this: &mut Self| {
            let missing = || plugin.place.error(format!("`{}` needs a <bsdf> inside it", plugin.kind));
            let inner = plugin.child("bsdf").ok_or_else(missing)?;
            this.bsdf(inner).map(|material| Material { name: inner.id.clone(), ..material })
        };
        Ok(match plugin.kind.as_str() {
            "twosided" => {
                if plugin.children("bsdf").count() > 1 {
                    self.inexact(plugin, "has its front's material on its back too");
                }
                Material { two_sided: true, ..inner(self)? }
            }
            "mask" => {
                let (material, opacity) = (inner(self)?, self.texture_or(plugin, "opacity", 0.5)?);
                let opacity = material.opacity.into_iter().fold(opacity, Texture::times);
                Material { opacity: Some(opacity), ..material }
            }
            "bumpmap" | "bump" | "normalmap" => {
                let (material, texture) = (inner(self)?, self.inner_texture(plugin)?);
                plugin.accept(&["flip_invalid_normals", "use_shadowing_function"]);
                if material.relief.is_some() {
                    self.scene.warn("of two nested bump or normal maps, only the outer is drawn");
                }
                let relief = match plugin.kind.as_str() {
                    "normalmap" => Relief::NormalMap { normals: texture, scale: Vec2::ONE, follows_v: false },
                    _ => Relief::Bump { height: texture, scale: plugin.number_or("scale", 1.0)? },
                };
                Material { relief: Some(relief), ..material }
            }
            "blendbsdf" => {
                let [from, to] = plugin.children("bsdf").collect::<Vec<_>>()[..] else {
                    return Err(plugin.place.error("`blendbsdf` needs two <bsdf>s inside it"));
                };
                let (from, to, amount) = (self.bsdf(from)?, self.bsdf(to)?, self.texture_or(plugin, "weight", 0.5)?);
                self.blend(from, to, amount)
            }
            "mixturebsdf" | "mixture" => self.mixture(plugin)?,
            "coating" | "roughcoating" => {
                let mut material = inner(self)?;
                if let Scattering::Diffuse { reflectance } = material.scattering {
                    let (ior, roughness) = (relative_index(plugin, "bk7")?, self.roughness(plugin)?);
                    material.scattering = Scattering::Plastic {
                        reflectance,
                        specular_tint: Texture::grey(1.0),
                        ior,
                        nonlinear: true,
                        roughness,
                    };
                }
                self.inexact(plugin, "is drawn as plastic over a diffuse base, and is left off any other");
                material
            }
            "principledthin" => Material::new(self.scattering(plugin)?),
            _ => one_sided(self.scattering(plugin)?),
        })
    }

    fn blend(&mut self, from: Material, to: Material, amount: Texture) -> Material {
        if from.opacity.is_some() || to.opacity.is_some() || from.relief.is_some() || to.relief.is_some() {
            self.scene.warn("a mask, bump or normal map inside a blend applies to the whole blend");
        }
        let opaque = |opacity: Option<Texture>| Box::new(opacity.unwrap_or(Texture::grey(1.0)));
        let opacity = (from.opacity.is_some() || to.opacity.is_some()).then(|| Texture::Mix {
            from: opaque(from.opacity),
            to: opaque(to.opacity),
            amount: amount.clone().into(),
        });
        Material {
            two_sided: from.two_sided || to.two_sided,
            opacity,
            relief: from.relief.or(to.relief),
            ..Material::new(Scattering::Blend { from: from.scattering.into(), to: to.scattering.into(), amount })
        }
    }

    /// A weighted sum, as a chain of blends that starts from black with what the weights leave over.
    fn mixture(&mut self, plugin: Plugin) -> Result<Material> {
        let parts: Vec<_> = plugin.children("bsdf").collect();
        let weights = plugin.parsed("weights", |text| parse_numbers(&text.replace(';', " "), &[parts.len()]))?;
        let weights = weights.ok_or_else(|| plugin.place.error("`mixturebsdf` needs `weights`"))?;
        let mut so_far = (1.0 - weights.iter().sum::<f32>()).max(0.0);
        let mut mixture = one_sided(Scattering::Diffuse { reflectance: Texture::grey(0.0) });
        for (part, weight) in parts.into_iter().zip(weights).filter(|(_, weight)| *weight > 0.0) {
            let part = self.bsdf(part)?;
            mixture =
                if so_far < 1e-6 { part } else { self.blend(mixture, part, Texture::grey(weight / (so_far + weight))) };
            so_far += weight;
        }
        Ok(mixture)
    }

    fn scattering(&mut self, plugin: Plugin) -> Result<Scattering> {
        plugin.accept(&["ensure_energy_conservation"]);
        Ok(match plugin.kind.as_str() {
            "null" => Scattering::Invisible,
            "diffuse" => Scattering::Diffuse { reflectance: self.reflectance(plugin)? },
            "roughdiffuse" => {
                plugin.accept(&["use_fast_approx"]);
                // Mitsuba's alpha is a Beckmann width, which is √2 standard deviations.
                let sigma =
                    self.texture_or(plugin, "alpha", 0.2)?.times(Texture::grey(std::f32::consts::FRAC_1_SQRT_2));
                Scattering::RoughDiffuse { reflectance: self.reflectance(plugin)?, sigma }
            }
            "conductor" | "roughconductor" => {
                let default = || optics::conductor(if plugin.tree.legacy { "Cu" } else { "none" }).unwrap_or_default();
                let (eta, k) = plugin.parsed("material", optics::conductor)?.unwrap_or_else(default);
                let outside = index(plugin, "ext_eta", "vacuum")?;
                Scattering::Conductor {
                    eta: self.color(plugin, "eta")?.unwrap_or(eta) / outside,
                    k: self.color(plugin, "k")?.unwrap_or(k) / outside,
                    tint: self.texture_or(plugin, "specular_reflectance", 1.0)?,
                    roughness: self.roughness(plugin)?,
                }
            }
            "dielectric" | "roughdielectric" | "thindielectric" => {
                let ior = relative_index(plugin, "bk7")?;
                let reflection_tint = self.texture_or(plugin, "specular_reflectance", 1.0)?;
                let transmission_tint = self.texture_or(plugin, "specular_transmittance", 1.0)?;
                match plugin.kind.as_str() {
                    "thindielectric" => Scattering::ThinDielectric { ior, reflection_tint, transmission_tint },
                    _ => Scattering::Dielectric {
                        ior,
                        reflection_tint,
                        transmission_tint,
                        roughness: self.roughness(plugin)?,
                    },
                }
            }
            "plastic" | "roughplastic" | "pplastic" => {
                if plugin.kind == "pplastic" {
                    self.inexact(plugin, "is drawn as `roughplastic`");
                }
                Scattering::Plastic {
                    reflectance: self.texture_or(plugin, "diffuse_reflectance", 0.5)?,
                    specular_tint: self.texture_or(plugin, "specular_reflectance", 1.0)?,
                    ior: relative_index(plugin, "polypropylene")?,
                    nonlinear: plugin.flag("nonlinear", false)?,
                    roughness: self.roughness(plugin)?,
                }
            }
            "principled" => Scattering::Principled(self.principled(plugin)?.into()),
            "principledthin" => {
                self.inexact(plugin, "is drawn as glTF's thin-walled material");
                let Principled { base_color, roughness, transmission, ior, .. } = self.principled(plugin)?;
                let half = self.texture_or(plugin, "diff_trans", 0.0)?.times(Texture::grey(0.5));
                let paper =
                    Scattering::Translucent { reflectance: Texture::grey(0.0), transmittance: base_color.clone() };
                let metallic = Texture::grey(0.0);
                let wall =
                    MetallicRoughness { base_color, metallic, roughness, transmission, ior, ..Default::default() };
                Scattering::Blend {
                    from: Scattering::MetallicRoughness(wall.into()).into(),
                    to: paper.into(),
                    amount: half,
                }
            }
            "difftrans" => Scattering::Translucent {
                reflectance: Texture::grey(0.0),
                transmittance: self.texture_or(plugin, "transmittance", 0.5)?,
            },
            "phong" | "ward" => self.glossy(plugin)?,
            "hair" | "hk" | "irawan" | "measured" | "measured_polarized" => {
                self.inexact(plugin, "is drawn as a diffuse grey");
                Scattering::Diffuse { reflectance: Texture::grey(0.5) }
            }
            "polarizer" | "retarder" | "circular" => {
                self.inexact(plugin, "is not drawn");
                Scattering::Invisible
            }
            _ => return Err(plugin.unknown_kind(&KINDS)),
        })
    }

    fn reflectance(&mut self, plugin: Plugin) -> Result<Texture> {
        self.texture(plugin, "reflectance")?.map_or_else(|| self.texture_or(plugin, "diffuse_reflectance", 0.5), Ok)
    }

    fn principled(&mut self, plugin: Plugin) -> Result<Principled> {
        plugin.accept(&["main_specular_sampling_rate", "clearcoat_sampling_rate", "diffuse_reflectance_sampling_rate"]);
        // `specular` is the reflectance head-on, in units of 8%.
        let from_specular = 2.0 / (1.0 - (0.08 * plugin.number_or("specular", 0.5)?).sqrt()) - 1.0;
        Ok(Principled {
            base_color: self.texture_or(plugin, "base_color", 0.5)?,
            roughness: self.texture_or(plugin, "roughness", 0.5)?,
            anisotropy: self.texture_or(plugin, "anisotropic", 0.0)?,
            metallic: self.texture_or(plugin, "metallic", 0.0)?,
            transmission: self.texture_or(plugin, "spec_trans", 0.0)?,
            ior: plugin.number_or("eta", from_specular)?,
            specular_tint: self.texture_or(plugin, "spec_tint", 0.0)?,
            sheen: self.texture_or(plugin, "sheen", 0.0)?,
            sheen_tint: self.texture_or(plugin, "sheen_tint", 0.0)?,
            flatness: self.texture_or(plugin, "flatness", 0.0)?,
            clearcoat: self.texture_or(plugin, "clearcoat", 0.0)?,
            clearcoat_gloss: self.texture_or(plugin, "clearcoat_gloss", 0.0)?,
        })
    }

    /// The sum of a diffuse and a glossy lobe.
    fn glossy(&mut self, plugin: Plugin) -> Result<Scattering> {
        self.inexact(plugin, "is drawn as a diffuse lobe plus a Beckmann lobe");
        let roughness = match plugin.kind.as_str() {
            "ward" => self.roughness(plugin)?,
            _ => {
                // Phong's exponent is about the mirror direction, so it is a quarter of the half vector's.
                let exponent = self.color(plugin, "exponent")?.map_or(30.0, |exponent| exponent.x);
                let alpha_u = Texture::grey((2.0 / (4.0 * exponent + 2.0)).sqrt());
                Some(Roughness { distribution: Distribution::Beckmann, alpha_u, alpha_v: None })
            }
        };
        let tint = self.texture_or(plugin, "specular_reflectance", 0.2)?;
        let diffuse = Scattering::Diffuse { reflectance: self.texture_or(plugin, "diffuse_reflectance", 0.5)? };
        Ok(Scattering::Sum(
            diffuse.into(),
            Scattering::Conductor { eta: Rgb::ZERO, k: Rgb::ONE, tint, roughness }.into(),
        ))
    }

    fn roughness(&mut self, plugin: Plugin) -> Result<Option<Roughness>> {
        if !plugin.kind.starts_with("rough") && !matches!(plugin.kind.as_str(), "pplastic" | "ward") {
            return Ok(None);
        }
        plugin.accept(&["sample_visible"]);
        let names = [
            ("beckmann", Some(Distribution::Beckmann)),
            ("ggx", Some(Distribution::Ggx)),
            ("phong", None),
            ("as", None),
        ];
        let distribution = plugin.choice("distribution", &names)?.unwrap_or(Some(Distribution::Beckmann));
        let distribution = distribution.unwrap_or_else(|| {
            self.scene.warn("Mitsuba's Phong distribution of microfacets is drawn as Beckmann's");
            Distribution::Beckmann
        });
        let alpha = self.texture_or(plugin, "alpha", 0.1)?;
        let (alpha_u, alpha_v) = (self.texture(plugin, "alpha_u")?, self.texture(plugin, "alpha_v")?);
        let alpha_v = alpha_v.or_else(|| alpha_u.is_some().then(|| alpha.clone()));
        Ok(Some(Roughness { distribution, alpha_u: alpha_u.unwrap_or(alpha), alpha_v }))
    }
}

/// An index of refraction, as a number or the name of a substance.
fn index(plugin: Plugin, name: &'static str, default: &str) -> Result<f32> {
    let index = match plugin.get(name).map(|property| &property.value) {
        Some(Value::Text(_)) => plugin.parsed(name, optics::dielectric)?,
        _ => plugin.number(name)?,
    };
    Ok(index.unwrap_or_else(|| optics::dielectric(default).unwrap_or(1.0)))
}

fn relative_index(plugin: Plugin, default: &str) -> Result<f32> {
    Ok(index(plugin, "int_ior", default)? / index(plugin, "ext_ior", "air")?)
}
