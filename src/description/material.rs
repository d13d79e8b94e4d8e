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
