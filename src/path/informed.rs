//! Applies what `auto` has learned to a vertex.

use super::plan::DEEP;
use super::vertex::Proposal;
use super::{BSDF, LIGHT, Plan, Vertex, Walk};
use crate::bsdf::Bsdf;
use crate::learn::SurfaceKind;
use crate::math::{Rgb, Vector};
use crate::shape::SurfacePoint;

/// Below this [`Bsdf::broadness`] a surface counts as glossy.
const GLOSSY: f32 = 0.3;

/// Stratification does most for the first vertex's light samples, so it splits into this share of the learned number.
const FIRST_LIGHTS: f32 = 0.7;

/// The range of a technique's expected samples at one vertex.
const FEWEST: f32 = 0.03;
const MOST: f32 = 12.0;

/// What has seemed dark may hide a rare path, so roulette never raises a technique's throughput above this.
const HEAVIEST: [f32; 2] = [3.0, 1.5];

/// From this expected number on it is rounded to a whole one, as rounding at random would add noise of its own.
const WHOLE_FROM: f32 = 0.7;

/// Once a sample has cost this much, it is split no further.
const SPLITTING_WORK: u32 = 1000;

/// Where a vertex's samples belong in what is learned.
#[derive(Clone, Copy, Debug)]
pub struct Learning {
    pub cell: u32,
    /// Multiplies an estimate so that its length is the ratio to the albedo, in the colours that count for this path.
    pub hue: Rgb,
    /// What that ratio is multiplied by to become an error relative to the pixel.
    pub worth: f32,
    /// See [`crate::learn::Cell::price`].
    pub cell_price: f32,
    /// What the cell's chance of guiding is multiplied by.
    pub guidable: f32,
    /// What the light samples and the direction samples are expected to bring.
    pub means: [Rgb; 2],
}

impl<'a, R> Walk<'a, R> {
    #[inline(always)]
    pub(super) fn inform<'v>(&self, vertex: &mut Vertex<'v>, bsdf: &Bsdf)
    where
        'a: 'v,
    {
        let Some(learned) = self.tracer.learned else { return };
        let (path, position, methods) = (vertex.path, vertex.point.position, self.tracer.strategy.methods);
        let is_glossy = bsdf.broadness() < GLOSSY;
        let kind =
            SurfaceKind { is_glossy, is_first: path.depth == 1, is_last: path.depth + 1 == self.tracer.max_depth };
        let address = if kind.is_first { self.on_axis(vertex.point) } else { position };
        let (index, cell) = learned.cache.find(address, bsdf.normal(), -vertex.wo, kind);

        let guidable = if is_glossy { 1.0 - bsdf.delta_probability() } else { bsdf.broadness() };
        if methods.guiding && cell.guide_chance * guidable > 0.0 {
            vertex.proposal = Proposal::Guided(cell.guide_at(position), cell.guide_chance * guidable);
        }
        if let Some(groups) = cell.light_groups().filter(|_| methods.selection) {
            vertex.light_groups = groups;
        }

        let importance = path.throughput * self.scale;
        let worth = (importance * bsdf.albedo()).length();
        let means = [LIGHT, BSDF].map(|technique| cell.mean(technique) * bsdf.albedo());
        let hue = importance / worth.max(1e-18);
        vertex.learning = Some(Learning { cell: index, hue, worth, cell_price: cell.price, guidable, means });
        if methods.splitting && self.price > 0.0 && path.depth < DEEP {
            let mut counts = cell.counts(worth * self.price);
            let mut throughput = (path.throughput * bsdf.albedo()).max_element() * path.eta_squared;
            // A cell cannot tell which of its pixels hold a highlight or a patch of sun.
            if kind.is_first {
                counts[LIGHT] = counts[LIGHT].map(|count| (FIRST_LIGHTS * count).max(1.0));
                throughput = if is_glossy { f32::INFINITY } else { throughput };
            }
            self.adopt(&mut vertex.plan, counts, throughput);
        }
    }

    /// Where the pixel's axis meets the plane of a first vertex, if that is nearby. A pixel that straddled two cells
    /// would be sampled in two ways, which spoils its strata.
    #[inline]
    fn on_axis(&self, point: &SurfacePoint) -> Vector {
        let offset = point.position - self.axis.origin;
        let meeting = self.axis.at(point.normal.dot(offset) / point.normal.dot(self.axis.direction));
        if meeting.distance_squared(point.position) < 0.01 * offset.length_squared() { meeting } else { point.position }
    }

    /// Takes over the learned counts, within safe limits.
    #[inline(always)]
    fn adopt(&self, plan: &mut Plan, counts: [Option<f32>; 2], throughput: f32) {
        let most = if self.work > SPLITTING_WORK { 1.0 } else { MOST };
        let adopted = |technique: usize| match counts[technique] {
            Some(count) if plan.counts[technique] > 0.0 => {
                let count = count.max((throughput / HEAVIEST[technique]).clamp(FEWEST, 1.0)).min(most);
                std::hint::select_unpredictable(count > WHOLE_FROM, (count + 0.5).floor(), count)
            }
            _ => plan.counts[technique],
        };
        let (lights, directions) = (adopted(LIGHT), adopted(BSDF));
        (plan.counts, plan.mis_counts) = ([lights, directions], [lights, directions]);
    }
}
