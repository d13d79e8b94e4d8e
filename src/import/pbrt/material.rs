//! The materials of both versions. Their names differ, so either set is read in any file.

use glam::Vec2;

use super::Importer;
use super::statement::{Parameter, Statement, Values};
use super::texture::MOST_PARTS;
use crate::description::{
    Distribution, Material, MetallicRoughness, Principled, Relief, Roughness, Scattering, Texture, unknown,
};
use crate::import::{Result, optics};
use crate::math::{Rgb, luminance};

const KINDS: [&str; 23] = [
    "diffuse",
    "conductor",
    "dielectric",
    "thindielectric",
    "coateddiffuse",
    "coatedconductor",
    "diffusetransmission",
    "interface",
    "mix",
    "matte",
    "plastic",
    "metal",
    "mirror",
    "glass",
    "substrate",
    "uber",
    "translucent",
    "disney",
    "subsurface",
    "kdsubsurface",
    "hair",
    "fourier",
    "measured",
];

/// pbrt takes anything smoother for a mirror.
const SMOOTH: f32 = 1e-3;

impl Importer<'_> {
    /// Adds a material and returns its index.
    pub(super) fn material(&mut self, s: &Statement, kind: &str) -> Result<usize> {
        let relief = match (s.get("normalmap"), s.any(&["displacement", "bumpmap"])) {
            (Some(name), _) => Some(Relief::NormalMap {
                normals: Texture::Bitmap(self.bitmap(name, false)?),
                scale: Vec2::ONE,
                follows_v: false,
            }),
            (_, Some(height)) if height.kind == "texture" => {
                Some(Relief::Bump { height: self.value(height, true)?, scale: 1.0 })
            }
            _ => None,
        };
        let opacity = if kind == "uber" { Some(self.texture(s, "opacity", 1.0)?) } else { None };
        let material = Material {
            name: if s.keyword == "Material" { String::new() } else { s.name().to_owned() },
            opacity: opacity.filter(|opacity| !opacity.is_white()),
            relief,
            place: self.keep(&s.place),
            ..Material::new(self.scattering(s, kind)?)
        };
        if material.textures().into_iter().map(Texture::part_count).sum::<usize>() + material.scattering.parts().len()
            > 4 * MOST_PARTS
        {
            return Err(s.place.error(format!("the material is made of more than {} parts", 4 * MOST_PARTS)));
        }
        Ok(self.scene.add_material(material))
    }

    fn scattering(&mut self, s: &Statement, kind: &str) -> Result<Scattering> {
        Ok(match kind {
            "" | "none" | "interface" => Scattering::Invisible,
            "diffuse" => Scattering::Diffuse { reflectance: self.albedo(s, "reflectance", 0.5)? },
            "matte" => match (self.texture(s, "Kd", 0.5)?, self.scalar(s, "sigma", 0.0)?) {
                (reflectance, sigma) if sigma.is_black() => Scattering::Diffuse { reflectance },
                (reflectance, degrees) => {
                    Scattering::RoughDiffuse { reflectance, sigma: degrees.times(Texture::grey(1f32.to_radians())) }
                }
            },
            "diffusetransmission" => {
                let scale = Texture::grey(s.number("scale", 1.0)?);
                Scattering::Translucent {
                    reflectance: self.albedo(s, "reflectance", 0.25)?.times(scale.clone()),
                    transmittance: self.albedo(s, "transmittance", 0.25)?.times(scale),
                }
            }
            "conductor" | "metal" => self.conductor(s, if kind == "metal" { 0.01 } else { 0.0 })?,
            "mirror" => Scattering::Conductor {
                eta: Rgb::ZERO,
                k: Rgb::ONE,
                tint: self.texture(s, "Kr", 0.9)?,
                roughness: None,
            },
            "dielectric" | "glass" => Scattering::Dielectric {
                ior: self.ior(s, "eta", 1.5)?,
                reflection_tint: self.texture(s, "Kr", 1.0)?,
                transmission_tint: self.texture(s, "Kt", 1.0)?,
                roughness: self.roughness(s, "", 0.0)?,
            },
            "thindielectric" => {
                let [reflection_tint, transmission_tint] = [1.0; 2].map(Texture::grey);
                Scattering::ThinDielectric { ior: self.ior(s, "eta", 1.5)?, reflection_tint, transmission_tint }
            }
            "coateddiffuse" => Scattering::Plastic {
                // On average, light goes about three times the coat's thickness on its way down and up.
                reflectance: self.albedo(s, "reflectance", 0.5)?.times(self.coat_loss(s, 3.0)?),
                specular_tint: Texture::grey(1.0),
                ior: self.ior(s, "eta", 1.5)?,
                nonlinear: true,
                roughness: self.roughness(s, "", 0.0)?,
            },
            "coatedconductor" => self.coated_conductor(s)?,
            "substrate" => Scattering::Substrate {
                diffuse: self.texture(s, "Kd", 0.5)?,
                specular: self.texture(s, "Ks", 0.5)?,
                roughness: self.roughness(s, "", 0.1)?.unwrap_or(ggx(Texture::grey(SMOOTH), None)),
            },
            "plastic" | "uber" | "translucent" => self.sum_of_lobes(s, kind)?,
            "disney" => self.disney(s)?,
            "mix" => self.mix(s)?,
            "subsurface" | "kdsubsurface" | "hair" | "fourier" | "measured" => {
                self.inexact(s, "is drawn as plastic");
                let color = s.any(&["reflectance", "Kd", "color"]);
                Scattering::Plastic {
                    reflectance: color.map_or(Ok(Texture::grey(0.5)), |color| self.value(color, false))?,
                    specular_tint: Texture::grey(1.0),
                    ior: 1.33,
                    nonlinear: false,
                    roughness: Some(ggx(Texture::grey(0.2), None)),
                }
            }
            _ => return Err(s.place.error(unknown("material type", kind, KINDS))),
        })
    }

    /// Version 4 keeps reflectances below 1.
    fn albedo(&mut self, s: &Statement, name: &str, default: f32) -> Result<Texture> {
        Ok(match self.texture(s, name, default)? {
            Texture::Constant(color) => Texture::Constant(color.min(Rgb::ONE)),
            varying => varying,
        })
    }

    /// A parameter that may vary over the surface in pbrt, but not here.
    fn uniform(&mut self, parameter: Option<&Parameter>, default: Rgb) -> Result<Rgb> {
        let Some(parameter) = parameter else { return Ok(default) };
        let texture = self.value(parameter, false)?;
        if texture.needs_uv() {
            self.warn(&parameter.place, format!("a textured `{}` is replaced by its mean", parameter.name));
        }
        Ok(texture.mean())
    }

    fn ior(&mut self, s: &Statement, name: &str, default: f32) -> Result<f32> {
        let parameter = s.any(&[name, "index"]);
        if let Some(parameter) = parameter.filter(|parameter| parameter.kind == "spectrum") {
            self.warn(&parameter.place, "dispersion is not drawn".into());
        }
        let index = self.uniform(parameter, Rgb::splat(default))?;
        Ok(if index.x == index.z { index.y } else { luminance(index) })
    }

    fn roughness(&mut self, s: &Statement, prefix: &str, default: f32) -> Result<Option<Roughness>> {
        let remap = s.flag("remaproughness", true)?;
        // Version 3 remaps even a roughness of 0, except that of glass, whose default it is.
        let keeps_zero = !self.v3 || default == 0.0;
        let mut alpha = |axis: &str| {
            let given = s.any(&[&format!("{prefix}{axis}roughness"), &format!("{prefix}roughness")]);
            Ok(match given.map_or(Ok(Texture::grey(default)), |given| self.value(given, true))? {
                alpha if !remap || keeps_zero && alpha.is_black() => alpha,
                Texture::Constant(roughness) if self.v3 => Texture::Constant(roughness.map(v3_alpha)),
                // Within 30% of that curve from 0.001 to 1.
                roughness if self.v3 => {
                    self.warn(&s.place, "a textured roughness is remapped by a simpler curve".into());
                    roughness.power(0.48).times(Texture::grey(1.55))
                }
                roughness => roughness.power(0.5),
            })
        };
        let [u, v]: [Result<Texture>; 2] = ["u", "v"].map(&mut alpha);
        Ok(match (u?, v?) {
            (Texture::Constant(u), Texture::Constant(v)) if u.max(v).x < SMOOTH && u.min(v).x >= 0.0 => None,
            (Texture::Constant(u), Texture::Constant(v)) if u == v => Some(ggx(Texture::Constant(u), None)),
            (u, v) => Some(ggx(u, Some(v))),
        })
    }

    fn metal_index(&mut self, s: &Statement, prefix: &str) -> Result<(Rgb, Rgb)> {
        let (eta, k) = optics::conductor("Cu").map_err(|message| s.place.error(message))?;
        Ok((self.uniform(s.get(&format!("{prefix}eta")), eta)?, self.uniform(s.get(&format!("{prefix}k")), k)?))
    }

    fn conductor(&mut self, s: &Statement, default_roughness: f32) -> Result<Scattering> {
        let (roughness, white) = (self.roughness(s, "", default_roughness)?, Texture::grey(1.0));
        let ((eta, k), tint) = match s.get("reflectance").map(|given| self.value(given, false)).transpose()? {
            None => (self.metal_index(s, "")?, white),
            Some(Texture::Constant(head_on)) => {
                let head_on = head_on.clamp(Rgb::ZERO, Rgb::splat(0.9999));
                ((Rgb::ONE, 2.0 * (head_on / (1.0 - head_on)).sqrt()), white)
            }
            Some(varying) => ((Rgb::ZERO, Rgb::ONE), varying),
        };
        Ok(Scattering::Conductor { eta, k, tint, roughness })
    }

    /// What is left after going `crossings` times through a coat, which absorbs unless it has an `albedo`.
    fn coat_loss(&mut self, s: &Statement, crossings: f32) -> Result<Texture> {
        s.accept(&["maxdepth", "nsamples", "g"]);
        let thickness = self.uniform(s.get("thickness"), Rgb::splat(0.01))?;
        let albedo = self.uniform(s.get("albedo"), Rgb::ZERO)?;
        if albedo != Rgb::ZERO {
            self.warn(&s.place, "scattering within a coat is not drawn".into());
        }
        Ok(Texture::Constant((-crossings * thickness * (1.0 - albedo)).exp()))
    }

    fn coated_conductor(&mut self, s: &Statement) -> Result<Scattering> {
        let coat = self.ior(s, "interface.eta", 1.5)?;
        let (eta, k) = self.metal_index(s, "conductor.")?;
        let head_on = ((eta - coat) * (eta - coat) + k * k) / ((eta + coat) * (eta + coat) + k * k);
        let color = s.get("reflectance").map_or(Ok(Texture::Constant(head_on)), |given| self.value(given, false))?;
        let perceived = |roughness: Option<Roughness>| roughness.map_or(Texture::grey(0.0), |r| r.alpha_u.power(0.5));
        let model = MetallicRoughness {
            base_color: color.times(self.coat_loss(s, 2.3)?),
            roughness: perceived(self.roughness(s, "conductor.", 0.0)?),
            clearcoat: Texture::grey(1.0),
            clearcoat_roughness: perceived(self.roughness(s, "interface.", 0.0)?),
            ..Default::default()
        };
        self.inexact(s, "is drawn without reflections between its layers");
        Ok(Scattering::MetallicRoughness(Box::new(model)))
    }

    /// The materials of version 3 that add up independent lobes.
    fn sum_of_lobes(&mut self, s: &Statement, kind: &str) -> Result<Scattering> {
        let (diffuse, glossy) = (self.texture(s, "Kd", 0.25)?, self.texture(s, "Ks", 0.25)?);
        let roughness = self.roughness(s, "", 0.1)?;
        let sum = |a, b| Scattering::Sum(Box::new(a), Box::new(b));
        if kind == "translucent" {
            let shares = [self.texture(s, "reflect", 0.5)?, self.texture(s, "transmit", 0.5)?];
            let [reflectance, transmittance] = shares.clone().map(|share| share.times(diffuse.clone()));
            let [reflection_tint, transmission_tint] = shares.map(|share| share.times(glossy.clone()));
            let glass = Scattering::Dielectric { ior: 1.5, reflection_tint, transmission_tint, roughness };
            return Ok(sum(Scattering::Translucent { reflectance, transmittance }, glass));
        }
        // pbrt-v3 has its plastic's two indices the wrong way round, and scenes are lit to suit.
        let ior = if kind == "plastic" { 1.0 / 1.5 } else { self.ior(s, "eta", 1.5)? };
        let mut all = Scattering::Diffuse { reflectance: diffuse };
        if !glossy.is_black() {
            all = sum(all, Scattering::Conductor { eta: Rgb::splat(ior), k: Rgb::ZERO, tint: glossy, roughness });
        }
        if kind == "uber" {
            let (reflection_tint, transmission_tint) = (self.texture(s, "Kr", 0.0)?, self.texture(s, "Kt", 0.0)?);
            if !reflection_tint.is_black() || !transmission_tint.is_black() {
                all = sum(all, Scattering::Dielectric { ior, reflection_tint, transmission_tint, roughness: None });
            }
        }
        Ok(all)
    }

    fn disney(&mut self, s: &Statement) -> Result<Scattering> {
        Ok(Scattering::Principled(Box::new(Principled {
            base_color: self.texture(s, "color", 0.5)?,
            roughness: self.scalar(s, "roughness", 0.5)?,
            anisotropy: self.scalar(s, "anisotropic", 0.0)?,
            metallic: self.scalar(s, "metallic", 0.0)?,
            transmission: self.scalar(s, "spectrans", 0.0)?,
            ior: self.ior(s, "eta", 1.5)?,
            specular_tint: self.scalar(s, "speculartint", 0.0)?,
            sheen: self.scalar(s, "sheen", 0.0)?,
            sheen_tint: self.scalar(s, "sheentint", 0.5)?,
            flatness: self.scalar(s, "flatness", 0.0)?,
            clearcoat: self.scalar(s, "clearcoat", 0.0)?,
            clearcoat_gloss: self.scalar(s, "clearcoatgloss", 1.0)?,
        })))
    }

    fn mix(&mut self, s: &Statement) -> Result<Scattering> {
        let names = match s.get("materials") {
            Some(Parameter { values: Values::Strings(names), .. }) if let [from, to] = &names[..] => {
                [from.as_str(), to]
            }
            Some(other) => return other.expected("two names"),
            None => [s.require("namedmaterial2")?.string()?, s.require("namedmaterial1")?.string()?],
        };
        let mut part = |name| -> Result<_> {
            let index = self.named_material(name, &s.place)?;
            let Material { scattering, relief, opacity, .. } = self.scene.materials[index].clone();
            if relief.is_some() || opacity.is_some() {
                self.warn(&s.place, "the bumps and masks of mixed materials are not drawn".into());
            }
            Ok(Box::new(scattering))
        };
        Ok(Scattering::Blend { from: part(names[0])?, to: part(names[1])?, amount: self.scalar(s, "amount", 0.5)? })
    }
}

fn ggx(alpha_u: Texture, alpha_v: Option<Texture>) -> Roughness {
    Roughness { distribution: Distribution::Ggx, alpha_u, alpha_v }
}

/// How version 3 turns a roughness into α.
fn v3_alpha(roughness: f32) -> f32 {
    let x = roughness.max(1e-3).ln();
    1.62142 + x * (0.819_955 + x * (0.1734 + x * (0.017_120_1 + x * 0.000_640_711)))
}
