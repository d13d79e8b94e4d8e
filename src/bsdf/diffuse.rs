use glam::Vec2;

use super::lobes::{Lobes, Summary};
use super::{BsdfSample, Evaluation};
use crate::math::{Rgb, Vector};
use crate::sampling::warp::{cosine_hemisphere, cosine_hemisphere_pdf};

/// Lambert's law, `f = reflectance / π`.
pub struct Diffuse(pub Rgb);

impl Lobes for Diffuse {
    #[inline]
    fn summary(&self) -> Summary {
        Summary { albedo: self.0, broadness: 1.0, ..Summary::default() }
    }

    #[inline]
    fn eval(&self, wi: Vector) -> Evaluation {
        let pdf = cosine_hemisphere_pdf(wi.z);
        Evaluation { value: self.0 * pdf, pdf }
    }

    #[inline]
    fn spread_direction(&self, _lobe: f32, u: Vec2) -> Option<(Vector, f32)> {
        Some((cosine_hemisphere(u), 1.0))
    }

    #[inline(always)]
    fn sample_spread(&self, _lobe: f32, u: Vec2) -> Option<BsdfSample> {
        let wi = cosine_hemisphere(u);
        (wi.z > 0.0).then(|| BsdfSample { wi, weight: self.0, pdf: cosine_hemisphere_pdf(wi.z), eta: 1.0 })
    }
}
