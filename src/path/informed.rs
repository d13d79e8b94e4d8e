//! Applies what `auto` has learned to a vertex.

use glam::Vec4;

use super::plan::DEEP;
use super::sample::Account;
use super::{BSDF, LIGHT, Plan, Vertex, Walk};
use crate::learn::{Cell, Learned, Search, SurfaceKind};
use crate::math::{ROUNDER, Ray, Vector, prefetch};
use crate::shape::SurfacePoint;

/// Below this [`crate::bsdf::Bsdf::broadness`] a surface counts as glossy.
const GLOSSY: f32 = 0.3;

/// Stratification does most for the first vertex's light samples, so it splits into this share of the learned number.
const FIRST_LIGHTS: f32 = 0.7;

/// The fewest expected light samples and direction samples. A cell may look dark only because few paths have gone on
/// from it.
const FEWEST: Vec4 = Vec4::new(0.15, 0.33, 0.0, 0.0);

/// The most at the first vertex, and at later ones.
const MOST_AT_FIRST: f32 = 6.0;
const MOST: f32 = 4.0;

/// What has seemed dark may hide a rare path, so roulette never raises a technique's throughput above this.
const HEAVIEST: Vec4 = Vec4::new(3.0, 1.5, 1.0, 1.0);

/// From this expected number on it is rounded to a whole one, as rounding at random would add noise of its own.
const WHOLE_FROM: f32 = 0.9;

/// Once a sample has cost this much, it is split no further.
const SPLITTING_WORK: u32 = 500;

/// Where a vertex's samples belong in what is learned.
#[derive(Clone, Copy, Debug)]
pub struct Learning<'a> {
    pub cell: &'a Cell,
    pub cell_index: u32,
    /// The error, relative to the pixel, of an estimate that is off by the albedo.
    pub worth: f32,
    /// What the cell's chance of guiding is multiplied by.
    pub guidable: f32,
}

impl<'a> Walk<'a, '_> {
    /// Finds the cells of vertices on surfaces, and takes their advice.
    #[inline(always)]
    pub(super) fn inform(&self, learned: &'a Learned, vertices: &mut [Vertex<'a, '_>], searches: &mut Vec<Search>) {
        searches.clear();
        for vertex @ &Vertex { path, point, normal, .. } in &*vertices {
            let kind = SurfaceKind {
                is_glossy: vertex.character().1 < GLOSSY,
                is_first: path.depth == 1,
                is_last: path.depth + 1 == self.tracer.max_depth,
            };
            let address =
                if kind.is_first { on_axis(&self.accounts[path.sample as usize].axis, point) } else { point.position };
            searches.push(kind.search(address, normal, path.ray.direction));
        }
        learned.cache.find_all(searches);
        for (vertex, search) in vertices.iter_mut().zip(&*searches) {
            let (index, cell) = learned.cache.found(search);
            self.advise(vertex, index, cell, &self.accounts[vertex.path.sample as usize]);
        }
    }

    #[inline(always)]
    fn advise(&self, vertex: &mut Vertex<'a, '_>, cell_index: u32, cell: &'a Cell, account: &Account) {
        let (path, methods, (delta_probability, broadness)) =
            (vertex.path, self.tracer.strategy.methods, vertex.character());
        let is_glossy = broadness < GLOSSY;
        let guidable = if is_glossy { 1.0 - delta_probability } else { broadness };
        if methods.guiding {
            vertex.guide_chance = cell.guide_chance * guidable;
        }
        if let Some(groups) = cell.light_groups().filter(|_| methods.selection) {
            vertex.light_groups = groups;
            groups.0.iter().step_by(16).for_each(prefetch);
        }
        let scattered = path.throughput * vertex.albedo;
        let mut worth = (scattered * account.scale).length();
        // Within one cell of a glossy surface, much of the error is in proportion to the pixel's own brightness.
        if is_glossy && path.depth == 1 {
            worth = worth.sqrt();
        }
        vertex.learning = Some(Learning { cell, cell_index, worth, guidable });
        if !(methods.splitting && account.price > 0.0 && path.depth < DEEP) {
            vertex.plan = self.textbook_plan(vertex);
            return;
        }

        // For light samples and for direction samples, in the first two lanes.
        let wishes = cell.counts(worth * account.price);
        let mut throughput = scattered.max_element() * path.eta_squared;
        let mut counts = wishes;
        // A cell cannot tell which of its pixels hold a highlight or a patch of sun.
        if path.depth == 1 {
            counts = (counts * Vec4::ONE.with_x(FIRST_LIGHTS)).max(Vec4::X);
            throughput = if is_glossy { f32::INFINITY } else { throughput };
        }
        let fewest = (throughput * HEAVIEST.recip()).max(FEWEST).min(Vec4::ONE);
        let most = match path.depth {
            _ if account.work() > SPLITTING_WORK => 1.0,
            // A mirror has one direction and glass two. More samples would only repeat them.
            _ if delta_probability >= 1.0 => 1.0 + f32::from(vertex.transmits()),
            1 => MOST_AT_FIRST,
            _ => MOST,
        };
        counts = counts.max(fewest).min(Vec4::splat(most));
        counts = Vec4::select(counts.cmpgt(Vec4::splat(WHOLE_FROM)), (counts + ROUNDER) - ROUNDER, counts);
        let mut counts = [counts.x, counts.y];
        if wishes.cmplt(Vec4::ZERO).any() || !self.tracer.samples_lights || delta_probability >= 1.0 {
            let textbook = self.textbook_plan(vertex).counts;
            for technique in [LIGHT, BSDF] {
                if wishes[technique] < 0.0 || textbook[technique] == 0.0 {
                    counts[technique] = textbook[technique];
                }
            }
        }
        vertex.plan = Plan { counts, mis_counts: counts, emission_scale: 1.0 };
    }
}

/// Where the pixel's axis meets the plane of a first vertex, if that is nearby. A pixel that straddled two cells
/// would be sampled in two ways, which spoils its strata.
#[inline(always)]
fn on_axis(axis: &Ray, point: &SurfacePoint) -> Vector {
    let offset = point.position - axis.origin;
    let meeting = axis.at(point.normal.dot(offset) / point.normal.dot(axis.direction));
    if meeting.distance_squared(point.position) < 0.01 * offset.length_squared() { meeting } else { point.position }
}
