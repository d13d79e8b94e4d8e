use super::{Place, Texture};
use crate::math::Rgb;

#[derive(Clone, Debug)]
pub struct Material {
    /// For people; may be empty.
    pub name: String,
    pub scattering: Scattering,
    /// Whether an opaque surface reflects on its back as on its front. Otherwise its back is black.
    pub two_sided: bool,
    /// The chance that a ray meets the surface instead of passing through unchanged.
    pub opacity: Option<Texture>,
    pub relief: Option<Relief>,
    pub place: Option<Place>,
}

impl Material {
    /// An unnamed, two-sided material without mask or relief.
    pub fn new(scattering: Scattering) -> Self {
        Self { name: String::new(), scattering, two_sided: true, opacity: None, relief: None, place: None }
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
    /// multiplies those two, so a map whose `y` points up the image has a negative second entry.
    NormalMap { normals: Texture, scale: glam::Vec2 },
}

impl Scattering {
    /// This scattering and all that it is made of.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Blend { from, to, .. } => [vec![self], from.parts(), to.parts()].concat(),
            _ => vec![self],
        }
    }

    /// The microfacets of this scattering itself, not of its parts.
    pub fn roughness(&self) -> Option<&Roughness> {
        match self {
            Self::Conductor { roughness, .. }
            | Self::Dielectric { roughness, .. }
            | Self::Plastic { roughness, .. } => roughness.as_ref(),
            _ => None,
        }
    }

    /// The textures of this scattering itself, not of its parts.
    fn textures(&self) -> Vec<&Texture> {
        let mut textures = match self {
            Self::Invisible => vec![],
            Self::Diffuse { reflectance } => vec![reflectance],
            Self::RoughDiffuse { reflectance, sigma } => vec![reflectance, sigma],
            Self::Conductor { tint, .. } => vec![tint],
            Self::Dielectric { reflection_tint, transmission_tint, .. }
            | Self::ThinDielectric { reflection_tint, transmission_tint, .. } => {
                vec![reflection_tint, transmission_tint]
            }
            Self::Plastic { reflectance, specular_tint, .. } => vec![reflectance, specular_tint],
            Self::Blend { amount, .. } => vec![amount],
        };
        if let Some(roughness) = self.roughness() {
            textures.push(&roughness.alpha_u);
            textures.extend(&roughness.alpha_v);
        }
        textures
    }
}
