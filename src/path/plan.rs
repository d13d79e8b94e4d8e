//! Decides how a vertex is sampled.

use super::fog::FogPoint;
use super::vertex::Scatterer;
use super::{BSDF, Estimator, LIGHT, Path, Plan, Proposal, Vertex, Walk};
use crate::learn::Search;
use crate::math::{Rgb, Vector};
use crate::shape::SurfacePoint;

/// Roulette by throughput starts at this depth.
const ROULETTE_DEPTH: u32 = 4;

/// From this depth on, even a path that loses no energy may end.
pub(super) const DEEP: u32 = 256;
const DEEP_SURVIVAL: f32 = 0.99;

impl<'a> Walk<'a, '_> {
    /// A vertex with a white albedo, no normal and no plan yet.
    #[inline(always)]
    pub(super) fn vertex<'w>(
        &self,
        path: &'w Path<'a>,
        point: &'w SurfacePoint,
        scatterer: Scatterer<'w>,
    ) -> Vertex<'a, 'w> {
        Vertex {
            path,
            point,
            surface: None,
            albedo: Rgb::ONE,
            normal: Vector::ZERO,
            lit_side: Vector::ZERO,
            scatterer,
            proposal: match self.tracer.strategy.estimator {
                Estimator::Uniform => Proposal::Uniform,
                Estimator::Cosine => Proposal::Cosine,
                _ => Proposal::Bsdf,
            },
            guide_chance: 0.0,
            light_groups: self.tracer.light_groups,
            plan: Plan::ONE_EACH,
            learning: None,
        }
    }

    /// Gives the vertices on surfaces their plans, and puts those in media among them in the order of the paths.
    #[inline(always)]
    pub(super) fn plan<'w>(
        &mut self,
        vertices: &mut Vec<Vertex<'a, 'w>>,
        in_fog: &'w [FogPoint<'a>],
        searches: &mut Vec<Search>,
    ) {
        match self.tracer.learned {
            Some(learned) => self.inform(learned, vertices, searches),
            None => {
                for vertex in &mut *vertices {
                    vertex.plan = self.textbook_plan(vertex);
                }
            }
        }
        if !in_fog.is_empty() {
            vertices.extend(in_fog.iter().map(|point| self.fog_vertex(point)));
            vertices.sort_by_key(|vertex| vertex.path.id);
        }
        for vertex in vertices {
            self.accounts[vertex.path.sample as usize].sample.has_scattered = true;
            self.tell(|recorder| recorder.vertex(vertex));
        }
    }

    /// How the textbook estimators sample a vertex.
    #[inline(always)]
    pub(super) fn textbook_plan(&self, vertex: &Vertex) -> Plan {
        let (strategy, path, (delta_probability, _)) = (&self.tracer.strategy, vertex.path, vertex.character());
        let mut plan = Plan::ONE_EACH;
        if path.depth == 1 {
            plan.counts = [strategy.lights as f32, strategy.bsdfs as f32];
            plan.mis_counts = plan.counts;
        } else if path.depth >= ROULETTE_DEPTH {
            let most = if path.depth < DEEP { 1.0 } else { DEEP_SURVIVAL };
            plan.counts[BSDF] = ((path.throughput * vertex.albedo).max_element() * path.eta_squared).clamp(0.05, most);
        }
        if strategy.estimator == Estimator::OneSample {
            plan = plan.with_one_technique(self.block(path, 0)[3]);
        }
        if delta_probability >= 1.0 || !self.tracer.samples_lights {
            plan.counts[LIGHT] = 0.0;
        } else if strategy.estimator == Estimator::Light
            && path.depth + 1 == self.tracer.max_depth
            && delta_probability == 0.0
        {
            // The last ray could only find light that has no weight.
            plan.counts[BSDF] = 0.0;
        }
        plan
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
