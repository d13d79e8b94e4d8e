//! What is known of one region of the scene.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::fit::{Fit, Observation};
use super::guide::{Guide, GuideView};
use super::mass::Mass;
use super::selection::Selection;
use crate::math::Vector;
use crate::math::tune;
use crate::sampling::table::Table;

/// The chances of following the guide that a cell chooses among.
const GUIDE_CHANCES: [f32; 6] = [0.0, 0.2, 0.4, 0.6, 0.75, 0.88];

/// One sample that a pilot path took at a vertex.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    pub cell: u32,
    pub position: Vec3,
    /// Its estimate of the scattered radiance, over the surface's albedo.
    pub value: f32,
    pub work: f32,
    pub sampled: Sampled,
}

#[derive(Clone, Copy, Debug)]
pub enum Sampled {
    Light(LightRecord),
    Direction(DirectionRecord),
}

#[derive(Clone, Copy, Debug)]
pub struct LightRecord {
    pub group: u32,
    /// With which the group was chosen.
    pub probability: f32,
    /// The value with nothing in the way.
    pub unshadowed: f32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct DirectionRecord {
    /// Zero for a delta lobe, whose `pdf` and `bsdf_pdf` matter only as a ratio.
    pub direction: Vec3,
    pub pdf: f32,
    pub bsdf_pdf: f32,
    /// What the surface multiplies the cell's chance of guiding by.
    pub guidable: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[repr(C)]
pub struct Cell {
    anchor: Vec3,
    /// The chance of drawing a direction from the guide instead of the BSDF.
    pub guide_chance: f32,
    /// For light samples and for direction samples.
    yields: [Option<Yield>; 2],
    price: f32,
    /// Empty until a light has been sampled here.
    light_totals: Vec<f32>,
    guide: Guide,
    memory: Box<Memory>,
}

/// The root of a technique's second moment, and of its variance, per unit of work.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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
    /// `Σ value²` of the direction samples, as it would have been with each of [`GUIDE_CHANCES`].
    trials: [f32; GUIDE_CHANCES.len()],
    fit: Fit,
    selection: Selection,
    /// What [`Selection::table`] returned.
    hidden_light: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Moments {
    sum: f32,
    squares: Mass,
    work: f32,
}

impl Moments {
    fn fade(&mut self, share: f32) {
        *self = Self { sum: self.sum * share, squares: self.squares.faded(share), work: self.work * share };
    }

    fn to_yield(self, second_moment: f32) -> Option<Yield> {
        let count = self.squares.count;
        let variance = (second_moment - (self.sum / count).powi(2)).max(0.0);
        let per_work = |moment: f32| (moment * count / self.work).sqrt();
        (count >= tune!("MINCOUNT", 16.0))
            .then(|| Yield { roulette: per_work(second_moment), splitting: per_work(variance) })
    }
}

impl Cell {
    pub(super) fn new(group_count: usize) -> Self {
        let (fit, selection) = (Fit::default(), Selection::new(group_count));
        let memory = Memory {
            seen: 0.0,
            radius: 0.0,
            moments: Default::default(),
            trials: Default::default(),
            fit,
            selection,
            hidden_light: 0.0,
        };
        let (anchor, guide) = (Vec3::ZERO, Guide::default());
        Self {
            anchor,
            guide_chance: 0.0,
            yields: [None; 2],
            price: 0.0,
            light_totals: Vec::new(),
            guide,
            memory: Box::new(memory),
        }
    }

    #[inline]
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
    #[inline]
    pub fn counts(&self, worth: f32) -> [Option<f32>; 2] {
        self.yields.map(|known| known.map(|known| (worth * known.roulette).min((worth * known.splitting).max(1.0))))
    }

    /// `√(work / variance)` of a sample that starts here, or 0 while that is unknown.
    #[inline]
    pub fn price(&self, _camera_work: f32) -> f32 {
        self.price
    }

    pub(super) fn seen(&self) -> f32 {
        self.memory.seen
    }

    /// A cell for a share of this one's region, which starts from what this one knows.
    pub(super) fn offspring(&self, share: f32, records: &[Record]) -> Self {
        let mut cell = self.clone();
        cell.memory.seen *= share;
        cell.memory.fade(share * tune!("INHERIT", 0.5));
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
        memory.fade((memory.seen / (memory.seen + count)).powf(tune!("FORGET", 1.0)));
        memory.seen += count;

        let (mut observations, has_guide) = (Vec::with_capacity(records.len()), !memory.fit.is_empty());
        let mut has_lights = false;
        for &Record { position, value, work, sampled, .. } in records {
            let moments = &mut memory.moments[usize::from(matches!(sampled, Sampled::Direction(_)))];
            (moments.sum, moments.work) = (moments.sum + value, moments.work + work);
            moments.squares.add(value * value);
            match sampled {
                Sampled::Light(light) => {
                    has_lights = true;
                    memory.selection.add(
                        light.group as usize,
                        value * light.probability,
                        light.unshadowed * light.probability,
                    );
                }
                Sampled::Direction(DirectionRecord { direction, pdf, bsdf_pdf, guidable }) if value > 0.0 => {
                    let (offset, direction) = (Vector::from(position - self.anchor), Vector::from(direction));
                    let guide_pdf = match direction == Vector::ZERO {
                        true => 0.0,
                        false if has_guide => GuideView { guide: &self.guide, offset }.pdf(direction),
                        false => bsdf_pdf,
                    };
                    // The guide has not been fitted to these records yet, so this is a fair trial.
                    for (trial, chance) in memory.trials.iter_mut().zip(GUIDE_CHANCES) {
                        *trial += value * value * pdf
                            / (bsdf_pdf + chance * guidable * (guide_pdf - bsdf_pdf)).max(1e-3 * pdf);
                    }
                    if direction != Vector::ZERO {
                        observations.push(Observation {
                            offset,
                            direction,
                            weight: value.powf(tune!("GAMMA", 1.0)),
                            bsdf_pdf,
                        });
                    }
                }
                Sampled::Direction(_) => {}
            }
        }

        if has_lights {
            memory.hidden_light = memory.selection.table(prior, &mut self.light_totals);
        }
        if observations.len() >= if has_guide { 1 } else { 16 } {
            self.guide =
                memory.fit.learn(&observations, (1.0 - self.guide_chance).min(tune!("SHARE", 0.5)), memory.radius);
        }
        // Guiding takes time and blurs the strata, so it has to win by a margin.
        let penalty =
            |i: usize| if i == 0 { 1.0 } else { tune!("MARGIN", 1.1) + tune!("SLOPE", 0.0) * GUIDE_CHANCES[i] };
        let best = (0..GUIDE_CHANCES.len())
            .min_by(|&a, &b| (memory.trials[a] * penalty(a)).total_cmp(&(memory.trials[b] * penalty(b))));
        self.guide_chance = best.map_or(0.0, |best| GUIDE_CHANCES[best]);
        if tune!("FIXED", 0.0) > 0.0 && !memory.fit.is_empty() {
            self.guide_chance = tune!("FIXED", 0.0);
        }
    }

    /// The squares of its light samples and of its direction samples.
    pub(super) fn squares(&self) -> [Mass; 2] {
        self.memory.moments.map(|moments| moments.squares)
    }

    /// Sets the yields, given the two second moments as the cell's surroundings have amended them.
    pub(super) fn appraise(&mut self, [light, direction]: [f32; 2]) {
        let Memory { moments, hidden_light, .. } = &*self.memory;
        self.yields = [moments[0].to_yield(light + hidden_light), moments[1].to_yield(direction)];
        let best = self
            .yields
            .iter()
            .flatten()
            .map(|known| known.splitting.max(tune!("VFLOOR", 0.3) * known.roulette))
            .fold(0.0, f32::max);
        self.price = if best > 1e-15 { 1.0 / best } else { 0.0 };
    }
}

impl Memory {
    fn fade(&mut self, share: f32) {
        self.moments.iter_mut().for_each(|moments| moments.fade(share));
        self.trials.iter_mut().for_each(|trial| *trial *= share);
        self.fit.fade(share);
        self.selection.fade(share);
    }
}

/// The mean of the records' positions, and their standard deviation along each axis.
pub(super) fn middle_and_deviation(records: &[Record]) -> (Vector, Vector) {
    let mean = |of: &dyn Fn(glam::DVec3) -> glam::DVec3| {
        records.iter().map(|record| of(record.position.as_dvec3())).sum::<glam::DVec3>() / records.len() as f64
    };
    let middle = mean(&|position| position);
    (middle.as_vec3a(), mean(&|position| (position - middle) * (position - middle)).map(f64::sqrt).as_vec3a())
}
