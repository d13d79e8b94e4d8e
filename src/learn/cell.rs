//! What is known of one region of the scene.

use glam::{Vec3, Vec4, Vec4Swizzles};
use serde::{Deserialize, Serialize};

use super::fit::{Fit, Observation};
use super::guide::{Guide, GuideView};
use super::mass::Mass;
use super::record::{Record, Sampled, importance_scales, middle_and_deviation};
use super::selection::Selection;
use super::trial::Trial;
use crate::math::Vector;
use crate::sampling::table::Table;

/// Nothing is concluded from fewer records.
const ENOUGH: usize = 16;

/// No record counts for more than this many average ones.
const MOST_IMPORTANT: f32 = 8.0;

/// The share of roulette's noise that its control variate is expected to cancel.
const CANCELLED: f32 = 0.6;

/// A cell with the same records would have been fitted better than its parent was, so that counts for this much.
const INHERITED: f32 = 0.5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[repr(C)]
pub struct Cell {
    anchor: Vec3,
    /// The chance of drawing a direction from the guide instead of the BSDF.
    pub guide_chance: f32,
    /// [`Yield::roulette`] of light samples and of direction samples, and then their [`Yield::splitting`]; -1 if unknown.
    yields: Vec4,
    /// The worth at which the more deserving technique takes one sample, or 0 while that is unknown.
    pub price: f32,
    means: [Vec3; 2],
    /// Empty until a light has been sampled here.
    light_totals: Vec<f32>,
    guide: Guide,
    memory: Box<Memory>,
}

/// The root of a technique's second moment, and of its variance, per unit of work.
#[derive(Clone, Copy)]
struct Yield {
    roulette: f32,
    splitting: f32,
}

/// The part of a cell that only learning reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Memory {
    /// The records that have fallen into the cell's region.
    seen: f32,
    /// The root mean square distance of those from the anchor.
    radius: f32,
    moments: [Moments; 2],
    trial: Trial,
    fit: Fit,
    selection: Selection,
    /// What [`Selection::table`] returned.
    hidden_light: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Moments {
    sum: f32,
    color: Vec3,
    squares: Mass,
    work: f32,
}

impl Moments {
    fn add(&mut self, value: f32, color: Vec3, work: f32, weight: f32) {
        (self.sum, self.color, self.work) =
            (self.sum + weight * value, self.color + weight * color, self.work + weight * work);
        self.squares.add(value * value, weight);
    }

    fn fade(&mut self, share: f32) {
        *self = Self {
            sum: self.sum * share,
            color: self.color * share,
            squares: self.squares.faded(share),
            work: self.work * share,
        };
    }

    fn to_yield(self, second_moment: f32) -> Option<Yield> {
        let count = self.squares.count;
        let variance = (second_moment - (self.sum / count).powi(2)).max(0.0);
        let per_work = |moment: f32| (moment * count / self.work).sqrt();
        (count >= ENOUGH as f32).then(|| Yield {
            roulette: per_work(second_moment + CANCELLED * (variance - second_moment)),
            // The smoother the integrand, the more of its variance stratification has removed already.
            splitting: per_work(variance * (variance / second_moment.max(1e-30)).sqrt()),
        })
    }
}

impl Cell {
    pub(super) fn new(group_count: usize) -> Self {
        let (fit, selection) = (Fit::default(), Selection::new(group_count));
        let memory = Memory {
            seen: 0.0,
            radius: 0.0,
            moments: Default::default(),
            trial: Trial::default(),
            fit,
            selection,
            hidden_light: 0.0,
        };
        let (anchor, guide) = (Vec3::ZERO, Guide::default());
        Self {
            anchor,
            guide_chance: 0.0,
            yields: Vec4::NEG_ONE,
            price: 0.0,
            means: [Vec3::ZERO; 2],
            light_totals: Vec::new(),
            guide,
            memory: Box::new(memory),
        }
    }

    #[inline(always)]
    pub fn guide_at(&self, position: Vector) -> GuideView<'_> {
        GuideView { guide: &self.guide, offset: position - Vector::from(self.anchor) }
    }

    /// The learned choice among the groups of lights.
    #[inline]
    pub fn light_groups(&self) -> Option<Table<'_>> {
        (!self.light_totals.is_empty()).then_some(Table(&self.light_totals))
    }

    /// The number of light samples and of direction samples that makes the image most efficient, for a vertex whose
    /// radiance is worth this much (Rath et al. 2022; Meyer et al. 2024). Splitting can only remove variance, while
    /// roulette adds the whole second moment; between the two, one sample is best.
    /// The two numbers come twice, and are negative where they are not known.
    #[inline(always)]
    pub fn counts(&self, worth: f32) -> Vec4 {
        let wishes = (worth + f32::MIN_POSITIVE) * self.yields;
        wishes.xyxy().min(wishes.zwzw().max(Vec4::ONE))
    }

    /// The mean of a technique's estimates, over the albedo.
    #[inline]
    pub fn mean(&self, technique: usize) -> Vector {
        self.means[technique].into()
    }

    pub(super) fn seen(&self) -> f32 {
        self.memory.seen
    }

    /// A cell for a share of this one's region, which starts from what this one knows.
    pub(super) fn offspring(&self, share: f32, records: &[Record]) -> Self {
        let mut cell = self.clone();
        cell.memory.seen *= share;
        cell.memory.fade(share * INHERITED);
        if records.len() >= 4 {
            cell.settle(records);
        }
        cell
    }

    /// Moves the anchor to the middle of the records.
    fn settle(&mut self, records: &[Record]) {
        let (middle, deviation) = middle_and_deviation(records);
        self.memory.fit.move_anchor(middle - Vector::from(self.anchor));
        (self.anchor, self.memory.radius) = (middle.into(), deviation.length());
        self.guide = self.memory.fit.guide();
    }

    pub(super) fn learn(&mut self, records: &[Record], prior: Table) {
        if self.memory.radius == 0.0 {
            self.settle(records);
        }
        // Older records were drawn with a poorer state, so they count for less.
        let (memory, count) = (&mut *self.memory, records.len() as f32);
        memory.fade((memory.seen / (memory.seen + count)).sqrt());
        memory.seen += count;

        let (mut observations, has_guide) = (Vec::with_capacity(records.len()), !memory.fit.is_empty());
        let scales = importance_scales(records);
        for record @ &Record { position, value, importance, color, work, sampled, .. } in records {
            let weight = (importance * scales[record.technique()]).min(MOST_IMPORTANT);
            memory.moments[record.technique()].add(value, color, work, weight);
            // Its square has the same weight.
            let weighted = value * weight.sqrt();
            match sampled {
                Sampled::Light(light) => memory.selection.add(value, &light, weight),
                Sampled::Direction(_) if weighted <= 0.0 => {}
                Sampled::Direction(sample) if sample.direction == Vec3::ZERO => {
                    memory.trial.add(weighted, &sample, 0.0)
                }
                Sampled::Direction(sample) => {
                    let (offset, direction) = (Vector::from(position - self.anchor), Vector::from(sample.direction));
                    let guide = GuideView { guide: &self.guide, offset };
                    memory.trial.add(weighted, &sample, if has_guide { guide.pdf(direction) } else { sample.bsdf_pdf });
                    let nearness = 1.0 / sample.distance.max(memory.radius).max(1e-18);
                    observations.push(Observation {
                        offset,
                        direction,
                        // The square would minimise the variance, but is too noisy to fit. This goes a quarter of the way.
                        weight: weighted * weighted.sqrt().sqrt(),
                        bsdf_pdf: sample.bsdf_pdf,
                        nearness,
                    });
                }
            }
        }

        if memory.moments[0].squares.count > 0.0 {
            memory.hidden_light = memory.selection.table(prior, &mut self.light_totals);
        }
        if observations.len() >= if has_guide { 1 } else { ENOUGH } {
            self.guide = memory.fit.learn(&observations, (1.0 - self.guide_chance).min(0.5), memory.radius);
            let [direct, other] = memory.moments.map(|moments| moments.sum.max(0.0) / moments.squares.count.max(1e-9));
            let (squares, direct_share) = (memory.moments[1].squares, direct / (direct + other).max(1e-30));
            self.guide_chance =
                memory.trial.best_chance(squares.typical(), other * other * squares.count, direct_share);
        }
    }

    /// The squares of its light samples and of its direction samples.
    pub(super) fn squares(&self) -> [Mass; 2] {
        self.memory.moments.map(|moments| moments.squares)
    }

    /// Sets the yields, given the two second moments as the cell's surroundings have amended them.
    pub(super) fn appraise(&mut self, [light, direction]: [f32; 2]) {
        let Memory { moments, hidden_light, .. } = &*self.memory;
        let yields = [moments[0].to_yield(light + hidden_light), moments[1].to_yield(direction)];
        let [light, direction] = yields.map(|known| known.unwrap_or(Yield { roulette: -1.0, splitting: -1.0 }));
        self.yields = Vec4::new(light.roulette, direction.roulette, light.splitting, direction.splitting);
        self.means = moments.map(|moments| (moments.color / (moments.squares.count + 4.0)).max(Vec3::ZERO));
        let best = yields.iter().flatten().map(|known| known.splitting.max(0.3 * known.roulette)).fold(0.0, f32::max);
        self.price = if best > 1e-15 { 1.0 / best } else { 0.0 };
    }
}

impl Memory {
    fn fade(&mut self, share: f32) {
        self.moments.iter_mut().for_each(|moments| moments.fade(share));
        self.trial.fade(share);
        self.fit.fade(share);
        self.selection.fade(share);
    }
}
