//! Decides how a vertex is sampled.

use super::vertex::{Proposal, Scatterer};
use super::{BSDF, Estimator, LIGHT, Path, Plan, Vertex, Walk};
use crate::math::{Rgb, Vector};
use crate::sampling::Block;
use crate::scene::Surface;
use crate::shape::SurfacePoint;

/// Roulette by throughput starts at this depth.
const ROULETTE_DEPTH: u32 = 4;

/// From this depth on, even a path that loses no energy may end.
pub(super) const DEEP: u32 = 256;
const DEEP_SURVIVAL: f32 = 0.99;

impl<'a, R> Walk<'a, R> {
    /// A vertex as the textbook estimators sample it.
    #[inline(always)]
    pub(super) fn vertex<'v>(
        &self,
        point: &'v SurfacePoint,
        surface: Option<&'v Surface>,
        scatterer: Scatterer<'v>,
        path: &'v Path,
        numbers: &Block,
    ) -> Vertex<'v>
    where
        'a: 'v,
    {
        let strategy = &self.tracer.strategy;
        let (albedo, is_delta) = match scatterer {
            Scatterer::Surface(bsdf) => (bsdf.albedo(), bsdf.delta_probability() >= 1.0),
            Scatterer::Medium(..) => (Rgb::ONE, false),
        };
        let mut plan = Plan::ONE_EACH;
        if path.depth == 1 {
            plan.counts = [strategy.lights as f32, strategy.bsdfs as f32];
            plan.mis_counts = plan.counts;
        } else if path.depth >= ROULETTE_DEPTH {
            let most = if path.depth < DEEP { 1.0 } else { DEEP_SURVIVAL };
            plan.counts[BSDF] = ((path.throughput * albedo).max_element() * path.eta_squared).clamp(0.05, most);
        }
        if strategy.estimator == Estimator::OneSample {
            plan = plan.with_one_technique(numbers[3]);
        }
        if is_delta || !self.tracer.samples_lights {
            plan.counts[LIGHT] = 0.0;
        } else if strategy.estimator == Estimator::Light
            && path.depth + 1 == self.tracer.max_depth
            && !scatterer.has_delta()
        {
            // The last ray could only find light that has no weight.
            plan.counts[BSDF] = 0.0;
        }
        let proposal = match strategy.estimator {
            Estimator::Uniform => Proposal::Uniform,
            Estimator::Cosine => Proposal::Cosine,
            _ => Proposal::Bsdf,
        };
        Vertex {
            path,
            point,
            surface,
            wo: Vector::ZERO,
            lit_side: Vector::ZERO,
            scatterer,
            proposal,
            light_groups: self.tracer.light_groups,
            plan,
            learning: None,
        }
    }
}

impl Scatterer<'_> {
    fn has_delta(&self) -> bool {
        matches!(self, Self::Surface(bsdf) if bsdf.delta_probability() > 0.0)
    }
}

impl Plan {
    /// Veach's one-sample model: one technique is picked, with chances in the ratio of the counts. The direction is
    /// followed either way, for the sake of indirect light.
    fn with_one_technique(self, u: f32) -> Self {
        let light_chance = self.mis_counts[LIGHT] / (self.mis_counts[LIGHT] + self.mis_counts[BSDF]);
        // The path loop rounds the light count with the same number, so it samples a light exactly when `u` is below.
        let emission_scale = if u < light_chance { 0.0 } else { 1.0 / (1.0 - light_chance) };
        Self { counts: [light_chance, self.counts[BSDF].min(1.0)], emission_scale, ..self }
    }
}
