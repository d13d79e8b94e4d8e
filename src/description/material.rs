use super::{Place, Texture};
use crate::math::Rgb;

#[derive(Clone, Debug)]
pub struct Material {
    /// For people; may be empty.
    pub name: String,
    pub scattering: Scattering,
    /// Whether an opaque surface reflects on its back as on its front. Otherwise its back is black.
    pub two_sided: bool,
    /// Whether the camera sees through the back. Other rays do not.
    pub hidden_back: bool,
    /// The chance that a ray meets the surface instead of passing through unchanged.
    pub opacity: Option<Texture>,
    pub relief: Option<Relief>,
    pub place: Option<Place>,
}

impl Material {
    /// An unnamed, two-sided material without mask or relief.
    pub fn new(scattering: Scattering) -> Self {
        Self {
            name: String::new(),
            scattering,
            two_sided: true,
            hidden_back: false,
            opacity: None,
            relief: None,
            place: None,
        }
    }

    /// Every texture that the material names.
    pub fn textures(&self) -> Vec<&Texture> {
        let relief = self.relief.iter().map(|relief| match relief {
            Relief::Bump { height: texture, .. } | Relief::NormalMap { normals: texture, .. } => texture,
        });
        self.scattering.parts().into_iter().flat_map(Scattering::textures).chain(&self.opacity).chain(relief).collect()
    }
}

/// An index of refraction is the back's over the front's. Without a roughness, a surface is perfectly smooth.
#[derive(Clone, Debug)]
pub enum Scattering {
    /// No surface, only the boundary of a medium.
    Invisible,
    Diffuse {
        reflectance: Texture,
    },
    /// Oren and Nayar's facets, whose slopes have the standard deviation `sigma`, in radians.
    RoughDiffuse {
        reflectance: Texture,
        sigma: Texture,
    },
    /// A metal with the complex index `eta + i k`. `eta = 0, k = 1` reflects everything.
    Conductor {
        eta: Rgb,
        k: Rgb,
        tint: Texture,
        roughness: Option<Roughness>,
    },
    Dielectric {
        ior: f32,
        reflection_tint: Texture,
        transmission_tint: Texture,
        roughness: Option<Roughness>,
    },
    /// A pane so thin that light passes without bending.
    ThinDielectric {
        ior: f32,
        reflection_tint: Texture,
        transmission_tint: Texture,
    },
    /// A diffuse base under a clear coat. With `nonlinear`, reflections inside the coat deepen the colour.
    Plastic {
        reflectance: Texture,
        specular_tint: Texture,
        ior: f32,
        nonlinear: bool,
        roughness: Option<Roughness>,
    },
    /// `from` where `amount` is 0 and `to` where it is 1.
    Blend {
        from: Box<Scattering>,
        to: Box<Scattering>,
        amount: Texture,
    },
    /// Both at full strength, which may scatter more light than arrives.
    Sum(Box<Scattering>, Box<Scattering>),
    /// A sheet that scatters diffusely to both sides, like paper.
    Translucent {
        reflectance: Texture,
        transmittance: Texture,
    },
    /// Ashikhmin and Shirley's varnish, which reflects `specular` head-on, over a diffuse base.
    Substrate {
        diffuse: Texture,
        specular: Texture,
        roughness: Roughness,
    },
    Principled(Box<Principled>),
    MetallicRoughness(Box<MetallicRoughness>),
}

/// Disney's material, with Mitsuba's parameters and defaults. All but `ior` run from 0 to 1.
#[derive(Clone, Debug)]
pub struct Principled {
    pub base_color: Texture,
    /// The square root of α.
    pub roughness: Texture,
    pub anisotropy: Texture,
    pub metallic: Texture,
    pub transmission: Texture,
    pub ior: f32,
    pub specular_tint: Texture,
    pub sheen: Texture,
    pub sheen_tint: Texture,
    /// Blends towards the look of scattering under the surface.
    pub flatness: Texture,
    pub clearcoat: Texture,
    pub clearcoat_gloss: Texture,
}

impl Default for Principled {
    fn default() -> Self {
        Self {
            base_color: Texture::grey(0.5),
            roughness: Texture::grey(0.5),
            anisotropy: Texture::grey(0.0),
            metallic: Texture::grey(0.0),
            transmission: Texture::grey(0.0),
            ior: 1.5,
            specular_tint: Texture::grey(0.0),
            sheen: Texture::grey(0.0),
            sheen_tint: Texture::grey(0.0),
            flatness: Texture::grey(0.0),
            clearcoat: Texture::grey(0.0),
            clearcoat_gloss: Texture::grey(0.0),
        }
    }
}

/// glTF's material with its extensions and defaults. All but `ior` and `specular_color` run from 0 to 1.
#[derive(Clone, Debug)]
pub struct MetallicRoughness {
    pub base_color: Texture,
    pub metallic: Texture,
    /// The square root of α.
    pub roughness: Texture,
    pub ior: f32,
    /// Scales the reflection of what is not metal.
    pub specular: Texture,
    /// Tints that reflection where it is seen head-on.
    pub specular_color: Texture,
    pub transmission: Texture,
    /// Whether the surface bounds a body and refracts. Otherwise it is a thin wall.
    pub solid: bool,
    pub clearcoat: Texture,
    pub clearcoat_roughness: Texture,
}

impl Default for MetallicRoughness {
    fn default() -> Self {
        Self {
            base_color: Texture::grey(1.0),
            metallic: Texture::grey(1.0),
            roughness: Texture::grey(1.0),
            ior: 1.5,
            specular: Texture::grey(1.0),
            specular_color: Texture::grey(1.0),
            transmission: Texture::grey(0.0),
            solid: false,
            clearcoat: Texture::grey(0.0),
            clearcoat_roughness: Texture::grey(0.0),
        }
    }
}

/// The spread of microfacet slopes, α, along the surface's `u` and `v`.
#[derive(Clone, Debug)]
pub struct Roughness {
    pub distribution: Distribution,
    pub alpha_u: Texture,
    /// The same as `alpha_u` if absent.
    pub alpha_v: Option<Texture>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    Ggx,
    Beckmann,
}

/// Detail that tilts the shading normal.
#[derive(Clone, Debug)]
pub enum Relief {
    /// Heights in scene units, times `scale`.
    Bump { height: Texture, scale: f32 },
    /// Tangent-space normals stored as `(n + 1) / 2`, with `x` along growing `u` and `y` along growing `v`. `scale`
    /// multiplies those two, so a map whose `y` points up the image has a negative second entry. Unless it `follows_v`, `y` is
    /// `normal × x` even where `v` grows the other way, as in Mitsuba and pbrt.
    NormalMap { normals: Texture, scale: glam::Vec2, follows_v: bool },
}

impl Scattering {
    /// This scattering and all that it is made of.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Blend { from, to, .. } | Self::Sum(from, to) => [vec![self], from.parts(), to.parts()].concat(),
            _ => vec![self],
        }
    }

    /// The microfacets of this scattering itself, not of its parts.
    pub fn roughness(&self) -> Option<&Roughness> {
        match self {
            Self::Conductor { roughness, .. }
            | Self::Dielectric { roughness, .. }
            | Self::Plastic { roughness, .. } => roughness.as_ref(),
            Self::Substrate { roughness, .. } => Some(roughness),
            _ => None,
        }
    }

    /// Whether this scattering itself changes when the surface is turned about its normal.
    pub fn is_anisotropic(&self) -> bool {
        match self {
            Self::Principled(principled) => !principled.anisotropy.is_black(),
            _ => self.roughness().is_some_and(|roughness| roughness.alpha_v.is_some()),
        }
    }

    /// The textures of this scattering itself, not of its parts.
    pub(super) fn textures(&self) -> Vec<&Texture> {
        let mut textures = match self {
            Self::Invisible | Self::Sum(..) => vec![],
            Self::Diffuse { reflectance } => vec![reflectance],
            Self::RoughDiffuse { reflectance, sigma } => vec![reflectance, sigma],
            Self::Conductor { tint, .. } => vec![tint],
            Self::Dielectric { reflection_tint, transmission_tint, .. }
            | Self::ThinDielectric { reflection_tint, transmission_tint, .. } => {
                vec![reflection_tint, transmission_tint]
            }
            Self::Plastic { reflectance, specular_tint, .. } => vec![reflectance, specular_tint],
            Self::Blend { amount, .. } => vec![amount],
            Self::Translucent { reflectance, transmittance } => vec![reflectance, transmittance],
            Self::Substrate { diffuse, specular, .. } => vec![diffuse, specular],
            Self::Principled(p) => vec![
                &p.base_color,
                &p.roughness,
                &p.anisotropy,
                &p.metallic,
                &p.transmission,
                &p.specular_tint,
                &p.sheen,
                &p.sheen_tint,
                &p.flatness,
                &p.clearcoat,
                &p.clearcoat_gloss,
            ],
            Self::MetallicRoughness(m) => vec![
                &m.base_color,
                &m.metallic,
                &m.roughness,
                &m.specular,
                &m.specular_color,
                &m.transmission,
                &m.clearcoat,
                &m.clearcoat_roughness,
            ],
        };
        if let Some(roughness) = self.roughness() {
            textures.push(&roughness.alpha_u);
            textures.extend(&roughness.alpha_v);
        }
        textures
    }
}
