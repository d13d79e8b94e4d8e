//! Rough surfaces as tiny mirrors, with Smith's separable masking (Walter et al. 2007; Heitz 2014).

use std::f32::consts::{FRAC_2_SQRT_PI, PI};

use glam::Vec2;

use super::{MIN_COSINE, fresnel};
use crate::description::Distribution;
use crate::math::{Vector, safe_sqrt};
use crate::sampling::warp::spherical_cap;

const MIN_ALPHA: f32 = 1e-4;
const MAX_ALPHA: f32 = 100.0;
const FRAC_1_SQRT_PI: f32 = 0.5 * FRAC_2_SQRT_PI;

/// A distribution of normals `D`, seen from `wo`.
#[derive(Clone, Copy)]
pub struct Microfacets {
    pub wo: Vector,
    pub distribution: Distribution,
    alpha: Vec2,
    /// `G1(wo) / cos θo`, as the model has it.
    masking: f32,
    /// The same without approximation, which normalises the visible normals.
    exact_masking: f32,
}

/// The way from `wo` to one `wi` by a perfectly reflecting or transmitting facet.
pub struct FacetPath {
    /// Between `wo` and the facet's normal.
    pub cosine: f32,
    /// `f |cos θi|`.
    pub value: f32,
    pub pdf: f32,
}

impl Microfacets {
    #[inline]
    pub fn new(distribution: Distribution, alpha: Vec2, wo: Vector) -> Self {
        let alpha = alpha.map(|alpha| if alpha > MIN_ALPHA { alpha.min(MAX_ALPHA) } else { MIN_ALPHA });
        let masking = masking_over_cosine(distribution, alpha, wo);
        let exact_masking = match distribution {
            Distribution::Ggx => masking,
            Distribution::Beckmann => 2.0 / beckmann_visible_area(wo.z, (alpha * wo.truncate()).length()).0,
        };
        Self { wo, distribution, alpha, masking, exact_masking }
    }

    #[inline]
    pub fn ggx(alpha: Vec2, wo: Vector) -> Self {
        Self::new(Distribution::Ggx, alpha, wo)
    }

    /// These facets, unless the relative index `eta` is so near 1 that all of them refract alike.
    pub fn refracting(self, eta: f32) -> Option<Self> {
        ((eta - 1.0).abs() > 1e-3).then_some(self)
    }

    #[inline]
    pub fn mean_alpha(&self) -> f32 {
        self.alpha.element_product().sqrt()
    }

    /// Guesses the share of light that these facets reflect, given the Fresnel reflectance of the mean surface. Where
    /// they can also refract, neither way is ruled out.
    #[inline]
    pub fn likely_reflectance(&self, fresnel: f32) -> f32 {
        let doubt = (0.002 + 0.5 * self.mean_alpha()).min(0.3);
        fresnel.clamp(0.2 * doubt, 1.0 - doubt)
    }

    /// See [`super::Bsdf::broadness`].
    #[inline]
    pub fn broadness(&self) -> f32 {
        ((self.mean_alpha() - 0.05) / 0.45).clamp(0.0, 1.0)
    }

    /// `D`, for a unit normal above the surface.
    #[inline]
    pub fn density(&self, normal: Vector) -> f32 {
        let (tilt, cos2) = ((normal.truncate() / self.alpha).length_squared(), normal.z * normal.z);
        let area = PI * self.alpha.element_product();
        match self.distribution {
            Distribution::Ggx => 1.0 / (area * (tilt + cos2) * (tilt + cos2)),
            Distribution::Beckmann if tilt < 30.0 * cos2 => (-tilt / cos2).exp() / (area * cos2 * cos2),
            Distribution::Beckmann => 0.0,
        }
    }

    /// `G1`: the share of the facets facing `w` that it sees.
    #[inline]
    pub fn unshadowed(&self, w: Vector) -> f32 {
        w.z.abs() * masking_over_cosine(self.distribution, self.alpha, w)
    }

    /// `f cos θi = D G / (4 cos θo)`.
    #[inline]
    pub fn reflection(&self, wi: Vector) -> Option<FacetPath> {
        if wi.z <= 0.0 {
            return None;
        }
        let sum = self.wo + wi;
        let length = sum.length();
        let density = 0.25 * self.density(sum / length);
        Some(FacetPath {
            cosine: (0.5 * length).min(1.0),
            value: density * self.masking * self.unshadowed(wi),
            pdf: density * self.exact_masking,
        })
    }

    /// `f |cos θi| = D G |wo·m| |wi·m| / (cos θo (wo·m + η wi·m)²)`, for radiance.
    pub fn refraction(&self, wi: Vector, eta: f32) -> Option<FacetPath> {
        let sum = self.wo + eta * wi;
        let normal = sum.try_normalize()? * sum.z.signum();
        let (cos_o, cos_i) = (normal.dot(self.wo), -normal.dot(wi));
        if wi.z >= 0.0 || cos_o <= 0.0 || cos_i <= 0.0 {
            return None;
        }
        let density = self.density(normal) * cos_o * cos_i / sum.length_squared();
        Some(FacetPath {
            cosine: cos_o,
            value: density * self.masking * self.unshadowed(wi),
            pdf: density * self.exact_masking * eta * eta,
        })
    }

    /// Draws a normal in proportion to its area as seen from `wo`: stretch the surface to `α = 1`, sample, and
    /// stretch back (Heitz and d'Eon 2014).
    #[inline]
    pub fn sample_normal(&self, u: Vec2) -> Vector {
        let stretch = Vector::new(self.alpha.x, self.alpha.y, 1.0);
        let view = (self.wo * stretch).normalize();
        let normal = match self.distribution {
            // Mirrored in a hemisphere, parallel rays fill a cap uniformly (Dupuy and Benyoub 2023).
            Distribution::Ggx => view + spherical_cap(u, 1.0 + view.z),
            Distribution::Beckmann => beckmann_visible_normal(view, u),
        };
        (normal * stretch).normalize_or(Vector::Z)
    }

    /// The direction that a facet mirrors `wo` to, if that is above the surface, and the index crossed.
    #[inline]
    pub fn reflect(&self, normal: Vector) -> Option<(Vector, f32)> {
        let wi = 2.0 * normal.dot(self.wo) * normal - self.wo;
        (wi.z > 0.0).then_some((wi, 1.0))
    }

    /// The direction that a facet refracts `wo` to, if that is below the surface, and the index crossed.
    #[inline]
    pub fn refract(&self, normal: Vector, eta: f32) -> Option<(Vector, f32)> {
        fresnel::refract(self.wo, normal, eta).filter(|wi| wi.z < 0.0).map(|wi| (wi, eta))
    }

    #[inline]
    pub fn sample_reflection(&self, u: Vec2) -> Option<(Vector, f32)> {
        self.reflect(self.sample_normal(u))
    }
}

/// `G1(w) / |cos θ|`, which stays finite at the horizon. Beckmann's is Walter's rational fit.
#[inline]
fn masking_over_cosine(distribution: Distribution, alpha: Vec2, w: Vector) -> f32 {
    let (cosine, sine2) = (w.z.abs(), (alpha * w.truncate()).length_squared());
    match distribution {
        Distribution::Ggx => 2.0 / (cosine + (cosine * cosine + sine2).sqrt()),
        Distribution::Beckmann if cosine * cosine >= 1.6 * 1.6 * sine2 => 1.0 / cosine,
        Distribution::Beckmann => {
            let sine = sine2.sqrt();
            (3.535 * sine + 2.181 * cosine) / (sine2 + cosine * (2.276 * sine + 2.577 * cosine))
        }
    }
}

/// Twice the area that Beckmann facets with `α = 1` show to a direction, and `erf` of the steepest slope that it sees.
#[inline]
fn beckmann_visible_area(cosine: f32, sine: f32) -> (f32, f32) {
    if cosine > 4.0 * sine {
        return (2.0 * cosine, 1.0);
    }
    let cotangent = cosine / sine;
    let gaussian = (-cotangent * cotangent).exp();
    // Abramowitz and Stegun 7.1.26.
    let t = 1.0 / (1.0 + 0.327_591_1 * cotangent);
    let erf = 1.0 - gaussian * t * polynomial(t, [1.061_405_4, -1.453_152, 1.421_413_8, -0.284_496_72, 0.254_829_6]);
    (cosine * (1.0 + erf) + sine * FRAC_1_SQRT_PI * gaussian, erf)
}

/// Across the view, slopes are Gaussian. Along it, their distribution function is
/// `cos θ (1 + erf s) + sin θ exp(-s²) / √π`.
fn beckmann_visible_normal(view: Vector, u: Vec2) -> Vector {
    let (cosine, sine) = (view.z.max(MIN_COSINE), view.truncate().length());
    let u = u.clamp(Vec2::splat(1e-6), Vec2::splat(1.0 - 1e-6));
    let along = if sine < 0.15 * cosine {
        // From nearly above it is a Gaussian's, apart from a series in tan θ.
        let (slope, t) = (inverse_erf(2.0 * u.x - 1.0), sine / cosine);
        slope - t * (0.5 + t * (0.25 * slope + t * (slope * slope / 6.0 - 1.0 / 12.0)))
    } else {
        beckmann_slope_along(cosine, sine, u.x)
    };
    let azimuth = if sine > 0.0 { view.truncate() / sine } else { Vec2::X };
    let slope = azimuth.rotate(Vec2::new(along, inverse_erf(2.0 * u.y - 1.0)));
    Vector::new(-slope.x, -slope.y, 1.0)
}

/// By Newton's method in `erf s` (Jakob 2014).
fn beckmann_slope_along(cosine: f32, sine: f32, u: f32) -> f32 {
    let (area, top) = beckmann_visible_area(cosine, sine);
    // The distribution function is linear from above and nearly a parabola from the horizon.
    let rest = 1.0 - u;
    let mut x = top - (top + 1.0) * (rest + (safe_sqrt(rest) - rest) * (1.0 - cosine).powi(2));
    let within = |x: f32| x.clamp(-1.0 + 1e-7, top - 1e-6);
    let mut along = inverse_erf(within(x));
    for _ in 0..8 {
        let excess = cosine * (1.0 + x) + sine * FRAC_1_SQRT_PI * (-along * along).exp() - u * area;
        if excess.abs() < 2e-4 * area * u.min(rest) + 2e-7 {
            break;
        }
        x = within(x - excess / (cosine - along * sine).max(1e-6)).max(0.25 * x - 0.75);
        along = inverse_erf(x);
    }
    along
}

/// Giles 2011, "Approximating the erfinv function".
#[inline]
fn inverse_erf(x: f32) -> f32 {
    const CENTRE: [f32; 9] = [
        2.810_226_4e-8,
        3.432_739_4e-7,
        -3.523_387_7e-6,
        -4.391_506_5e-6,
        2.185_808_7e-4,
        -1.253_725e-3,
        -4.177_681_6e-3,
        0.246_640_73,
        1.501_409_4,
    ];
    const TAIL: [f32; 9] = [
        -2.002_142_6e-4,
        1.009_505_6e-4,
        1.349_343_2e-3,
        -3.673_428_4e-3,
        5.739_507_7e-3,
        -7.622_461e-3,
        9.438_870_5e-3,
        1.001_674,
        2.832_976_8,
    ];
    let w = -((1.0 - x) * (1.0 + x)).ln();
    x * if w < 5.0 { polynomial(w - 2.5, CENTRE) } else { polynomial(w.sqrt() - 3.0, TAIL) }
}

/// Coefficients run from the highest power down.
#[inline]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    coefficients[1..].iter().fold(coefficients[0], |sum, coefficient| sum * x + coefficient)
}
