//! Applies what `auto` has learned to a vertex.

use super::plan::DEEP;
use super::vertex::Proposal;
use super::{BSDF, LIGHT, Vertex, Walk};
use crate::bsdf::Bsdf;
use crate::learn::SurfaceKind;
use crate::math::Rgb;
use crate::math::tune;

/// Once a sample has cost this much, it is split no further.
const SPLITTING_WORK: u32 = 1500;

/// Where a vertex's samples belong in what is learned.
#[derive(Clone, Copy, Debug)]
pub struct Learning {
    pub cell: u32,
    /// Multiplies an estimate so that its length is the ratio to the albedo, in the colours that count for this path.
    pub hue: Rgb,
    /// What that ratio is multiplied by to become an error relative to the pixel.
    pub worth: f32,
    /// What the cell's chance of guiding is multiplied by.
    pub guidable: f32,
}

impl<'a, R> Walk<'a, R> {
    #[inline(always)]
    pub(super) fn inform<'v>(&mut self, vertex: &mut Vertex<'v>, bsdf: &Bsdf)
    where
        'a: 'v,
    {
        let Some(learned) = self.tracer.learned else { return };
        let (path, position, methods) = (vertex.path, vertex.point.position, self.tracer.strategy.methods);
        let is_glossy = bsdf.broadness() < tune!("GLOSSY", 0.3);
        let kind =
            SurfaceKind { is_glossy, is_first: path.depth == 1, is_last: path.depth + 1 == self.tracer.max_depth };
        let (index, cell) = learned.cache.find(position, bsdf.normal(), kind);

        let guidable = if is_glossy { 1.0 - bsdf.delta_probability() } else { bsdf.broadness() };
        if methods.guiding && cell.guide_chance * guidable > 0.0 {
            vertex.proposal = Proposal::Guided(cell.guide_at(position), cell.guide_chance * guidable);
        }
        if let Some(groups) = cell.light_groups().filter(|_| methods.selection) {
            vertex.light_groups = groups;
        }

        let importance = path.throughput * self.scale;
        let mut worth = (importance * bsdf.albedo()).length();
        vertex.learning = Some(Learning { cell: index, hue: importance / worth.max(1e-18), worth, guidable });
        if path.depth == 1 && tune!("LOCAL", 1.0) > 0.0 {
            self.price = cell.price(super::RAY_WORK as f32) / worth.max(1e-18) * tune!("PRICE", 1.0);
        }
        worth *= self.price;
        if methods.splitting && self.price > 0.0 && path.depth < DEEP {
            let throughput = (path.throughput * bsdf.albedo()).max_element() * path.eta_squared;
            let fewest = (throughput / self.tracer.heaviest).clamp(tune!("FEWEST", 0.03), 1.0);
            // At the first vertex more camera samples do the same job, and stay stratified.
            let most = if self.work > SPLITTING_WORK {
                1.0
            } else if path.depth == 1 {
                tune!("FIRST", 1.0)
            } else {
                tune!("MOST", 8.0)
            };
            let learned_counts = cell.counts(worth);
            for technique in [LIGHT, BSDF] {
                if let Some(count) = learned_counts[technique].filter(|_| vertex.plan.counts[technique] > 0.0) {
                    vertex.plan.counts[technique] = count.max(fewest).min(most);
                }
            }
            if tune!("MISC", 1.0) > 0.0 {
                vertex.plan.mis_counts = vertex.plan.counts;
            }
        }
    }
}
