//! The share of unpolarised light that a smooth boundary reflects. Cosines are positive, and `eta` is the far side's
//! index of refraction over the near side's.

use crate::math::{Rgb, Vector};

/// The cosine of the refracted direction, by Snell's law; `None` under total reflection.
#[inline]
fn refracted_cosine(cosine: f32, eta: f32) -> Option<f32> {
    let square = (eta * eta - 1.0) + cosine * cosine;
    (square > 0.0).then(|| square.sqrt() / eta)
}

/// The direction in which `wo` goes on through a boundary whose `normal` is on its side.
#[inline]
pub fn refract(wo: Vector, normal: Vector, eta: f32) -> Option<Vector> {
    let cosine = wo.dot(normal);
    Some(((cosine * normal - wo) / eta - refracted_cosine(cosine, eta)? * normal).normalize())
}

#[inline]
pub fn dielectric(cosine: f32, eta: f32) -> f32 {
    let Some(refracted) = refracted_cosine(cosine, eta) else { return 1.0 };
    let perpendicular = (cosine - eta * refracted) / (cosine + eta * refracted);
    let parallel = (refracted - eta * cosine) / (refracted + eta * cosine);
    (0.5 * (perpendicular * perpendicular + parallel * parallel)).min(1.0)
}

/// The reflectance head-on.
#[inline]
pub fn head_on(eta: f32) -> f32 {
    ((eta - 1.0) / (eta + 1.0)).powi(2)
}

/// How far Schlick's (1994) approximation has gone from the reflectance head-on to that at the horizon.
#[inline]
pub fn schlick(cosine: f32) -> f32 {
    let rest = (1.0 - cosine).max(0.0);
    (rest * rest) * (rest * rest) * rest
}

/// The cosine on the less dense side, which is the one that [`schlick`] takes; `None` under total reflection.
#[inline]
pub fn outer_cosine(cosine: f32, eta: f32) -> Option<f32> {
    if eta >= 1.0 { Some(cosine) } else { refracted_cosine(cosine, eta) }
}

/// A pane, with the reflections between its faces: `R + T² R / (1 - R²) = 2 R / (1 + R)`.
pub fn pane(cosine: f32, eta: f32) -> f32 {
    let once = dielectric(cosine, eta);
    2.0 * once / (1.0 + once)
}

/// For the complex index `eta + i k`, in terms of `a + i b = √((eta + i k)² - sin² θ)`.
#[inline]
pub fn conductor(cosine: f32, eta: Rgb, k: Rgb) -> Rgb {
    let cos2 = cosine * cosine;
    let sin2 = (1.0 - cos2).max(0.0);
    let real = eta * eta - k * k - sin2;
    let imaginary = 2.0 * eta * k;
    let a2_plus_b2 = (real * real + imaginary * imaginary).sqrt();
    let two_a_cos = (2.0 * (a2_plus_b2 + real)).max(Rgb::ZERO).sqrt() * cosine;
    let ratio =
        |sum: Rgb, cross: Rgb| ((sum - cross).max(Rgb::ZERO) + f32::MIN_POSITIVE) / (sum + cross + f32::MIN_POSITIVE);
    let perpendicular = ratio(a2_plus_b2 + cos2, two_a_cos);
    0.5 * perpendicular * (1.0 + ratio(a2_plus_b2 * cos2 + sin2 * sin2, two_a_cos * sin2))
}

/// The reflectance for diffuse light, by the fits that Mitsuba uses: Egan and Hilgeman's (1973) from the denser side
/// and d'Eon and Irving's (2011) from the other.
pub fn diffuse(eta: f32) -> f32 {
    let fit = if eta < 1.0 {
        0.0636 / eta + 0.6681 + eta * (0.7099 - 1.4399 * eta)
    } else {
        [-1.36881, 4.98554, -7.80989, 6.75335, -3.4793, 0.919_317].iter().fold(0.0, |sum, term| sum / eta + term)
    };
    // No more can escape than lies within the critical angle; the fit passes 1 for extreme indices.
    fit.clamp(0.0, 1.0 - 0.25 * (eta * eta).min(1.0))
}
