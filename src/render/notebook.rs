//! Writes down what pilot paths do, in the terms that `learn` knows.

use crate::learn::{
    Beam, DirectionRecord, LARGEST_ERROR, LightRecord, Picture, Record, Sampled, Sighting, Survey, Visit,
};
use crate::math::{Rgb, hash, unit_float};
use crate::path::{BSDF, Contribution, DirectionOutcome, LIGHT, LightOutcome, Recorder, Tracer, Vertex};
use crate::sampling::Numbers;

/// The most records that one notebook keeps.
const MAX_RECORDS: usize = 8192;

/// Smaller sightings are thinned out.
const SMALL_SIGHTING: f32 = 0.3;

/// The share of direct light's variance that is expected to outlast stratification.
const DIRECT_NOISE: f32 = 0.2;

/// Direct light that is this many times its pixel mostly shows that the pixel is brighter than was thought.
const DIRECT_LIMIT: f32 = 4.0;

#[derive(Default)]
pub struct Notebook {
    pub records: Vec<Record>,
    pub visits: Vec<Visit>,
    pub survey: Survey,
    /// [`Picture::scale`] and [`Picture::effort`] of the pixel that is being visited.
    scale: Rgb,
    effort: f32,
    /// What the present path has left to light paths, and [`Visit::price`].
    ceded: Rgb,
    price: f32,
    /// Whether the next contribution is one that has been sighted.
    is_sighted: bool,
}

impl Notebook {
    /// Traces two independent paths through a pixel.
    pub fn visit(&mut self, tracer: &Tracer, picture: &Picture, pixel: [u32; 2], seeds: [u64; 2]) {
        (self.scale, self.effort, self.price) = (picture.scale(pixel), picture.effort(pixel), 0.0);
        let mut visit = Visit { pixel, ..Visit::default() };
        for (path, seed) in seeds.into_iter().enumerate() {
            let sample = tracer.trace(pixel, Numbers::Independent { seed }, self);
            (visit.kept[path], visit.ceded[path]) = (tame(sample.radiance), tame(std::mem::take(&mut self.ceded)));
            visit.work += sample.work;
        }
        self.survey.paths += 2.0;
        self.survey.work += self.effort * visit.work as f32;
        self.visits.push(Visit { price: self.price, ..visit });
    }

    #[inline]
    fn note(&mut self, vertex: &Vertex, technique: usize, estimate: Rgb, work: u32, sampled: Sampled) {
        let Some(learning) = vertex.learning.filter(|_| self.records.len() < MAX_RECORDS) else { return };
        let value = value(vertex, estimate);
        let albedo = vertex.bsdf().map_or(Rgb::ONE, |bsdf| bsdf.albedo().max(Rgb::splat(0.01)));
        let color = tame(estimate) / albedo * (value / (tame(estimate) * learning.hue).length().max(1e-18));
        // Between the first power, which is right if counts can follow the worth, and the second.
        let error = (learning.worth / (vertex.plan.counts[technique] * self.effort.sqrt())).min(1e12);
        self.records.push(Record {
            cell: learning.cell,
            position: vertex.point.position.into(),
            value: value.copysign(color.element_sum()),
            importance: error * error.sqrt(),
            color: color.into(),
            work: work as f32,
            sampled,
        });
    }

    /// Radiance as an error relative to the pixel.
    #[inline]
    fn relative(&self, radiance: Rgb) -> f32 {
        (tame(radiance) * self.scale).length().min(LARGEST_ERROR)
    }
}

impl Recorder for Notebook {
    #[inline]
    fn vertex(&mut self, vertex: &Vertex) {
        if let Some(learning) = vertex.learning.filter(|_| vertex.path.depth == 1) {
            self.price = learning.cell_price / learning.worth.max(1e-18);
        }
    }

    fn sighting(&mut self, group: usize, beam: &Beam, odds: f32, value: Rgb, ceded: f32) {
        (self.ceded, self.is_sighted) = (self.ceded + ceded * value, odds > 0.0 && odds.is_finite());
        let value = self.relative(value);
        let chance = (value / SMALL_SIGHTING).min(1.0);
        if self.is_sighted && unit_float(hash(odds.to_bits().into(), value.to_bits().into()) as u32) < chance {
            let weight = 1.0 / (chance * self.effort);
            self.survey.sightings.push(Sighting { group: group as u32, beam: *beam, value, weight, odds });
        }
    }

    #[inline]
    fn contribution(&mut self, contribution: &Contribution) {
        if !std::mem::take(&mut self.is_sighted) && contribution.depth > 1 {
            // Small values are common ones, and most of their square is mean rather than variance.
            let value = self.relative(contribution.value());
            let square = match contribution.depth {
                2 => DIRECT_NOISE * value.min(DIRECT_LIMIT).powi(2),
                _ => value * value.min(0.1 * LARGEST_ERROR),
            };
            self.survey.other_squares += value.min(1.0) * square / self.effort;
        }
    }

    #[inline]
    fn light_sample(&mut self, vertex: &Vertex, outcome: &LightOutcome) {
        let (group, probability) = (outcome.group as u32, vertex.light_groups.probability(outcome.group));
        let light = LightRecord { group, probability, unshadowed: value(vertex, outcome.unshadowed) };
        self.note(vertex, LIGHT, outcome.estimate, outcome.work, Sampled::Light(light));
    }

    #[inline]
    fn direction_sample(&mut self, vertex: &Vertex, outcome: &DirectionOutcome) {
        let guidable = vertex.learning.map_or(0.0, |learning| learning.guidable);
        let direction = outcome.sample.map_or(DirectionRecord::default(), |sample| match sample.pdf.is_finite() {
            true => DirectionRecord {
                direction: sample.direction.into(),
                pdf: sample.pdf,
                bsdf_pdf: sample.bsdf_pdf,
                distance: outcome.distance,
                guidable,
            },
            false => {
                DirectionRecord { pdf: 1.0 - vertex.guide_chance(), bsdf_pdf: 1.0, guidable, ..Default::default() }
            }
        });
        self.note(vertex, BSDF, outcome.estimate, outcome.work, Sampled::Direction(direction));
    }
}

/// Keeps squares of what is learned within single precision.
pub fn tame(radiance: Rgb) -> Rgb {
    if radiance.is_finite() { radiance.clamp(Rgb::splat(-1e12), Rgb::splat(1e12)) } else { Rgb::ZERO }
}

/// An estimate as a [`Record`] holds it.
#[inline]
fn value(vertex: &Vertex, estimate: Rgb) -> f32 {
    vertex
        .learning
        .map_or(0.0, |learning| (tame(estimate) * learning.hue).length().min(1e12).min(LARGEST_ERROR / learning.worth))
}
