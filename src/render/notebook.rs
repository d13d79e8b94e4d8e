//! Writes down what pilot paths do, in the terms that `learn` knows.

use crate::learn::{
    Beam, DirectionRecord, LARGEST_ERROR, LightRecord, Picture, Record, Sampled, Sighting, Survey, Visit,
};
use crate::math::{Rgb, hash, unit_float};
use crate::path::{BSDF, Contribution, LIGHT, Learning, LightOutcome, Path, RAY_WORK, Recorder, Tracer, Vertex};
use crate::sampling::Numbers;

/// The most records that one notebook keeps.
const MAX_RECORDS: usize = 1 << 14;

/// Smaller sightings are thinned out.
const SMALL_SIGHTING: f32 = 0.3;

/// The share of direct light's variance that is expected to outlast stratification.
const DIRECT_NOISE: f32 = 0.3;

/// Direct light that is this many times its pixel mostly shows that the pixel is brighter than was thought.
const DIRECT_LIMIT: f32 = 4.0;

#[derive(Default)]
pub struct Notebook {
    pub records: Vec<Record>,
    pub visits: Vec<Visit>,
    pub survey: Survey,
}

/// Fills a notebook while the paths are traced.
struct Scribe {
    notebook: Notebook,
    samples: Vec<Seen>,
    /// By [`Path::id`].
    rays: Vec<Followed>,
    /// The direction records that wait for what their rays will bring.
    waiting: Vec<Waiting>,
    /// Whether the next contribution is one that has been sighted.
    is_sighted: bool,
}

#[derive(Default)]
struct Seen {
    /// [`Picture::scale`] and [`Picture::effort`] of the sample's pixel.
    scale: Rgb,
    effort: f32,
    /// What it has left to light paths, its emitted and direct light, and [`Visit::price`].
    ceded: Rgb,
    direct: Rgb,
    price: f32,
}

/// A ray, with what it adds to its sample and what that costs.
struct Followed {
    parent: u32,
    distance: f32,
    work: u32,
    light: Rgb,
}

struct Waiting {
    record: usize,
    ray: u32,
    /// Turns what the ray adds to its sample into the vertex's estimate.
    factor: Rgb,
    gauge: Gauge,
}

/// Expresses a vertex's estimates as a [`Record`] holds them.
struct Gauge {
    /// Multiplies an estimate so that its length is the ratio to the albedo, in the colours that count for this path.
    hue: Rgb,
    albedo: Rgb,
    largest: f32,
}

impl Gauge {
    #[inline]
    fn new(vertex: &Vertex, learning: &Learning, seen: &Seen) -> Self {
        let hue = vertex.path.throughput * seen.scale / learning.worth.max(1e-18);
        Self { hue, albedo: vertex.albedo.max(Rgb::splat(0.01)), largest: (LARGEST_ERROR / learning.worth).min(1e12) }
    }

    #[inline]
    fn value(&self, estimate: Rgb) -> f32 {
        (tame(estimate) * self.hue).length().min(self.largest)
    }

    #[inline]
    fn fill(&self, record: &mut Record, estimate: Rgb) {
        let length = (tame(estimate) * self.hue).length();
        let color = tame(estimate) / self.albedo * (length.min(self.largest) / length.max(1e-18));
        (record.value, record.color) = (length.min(self.largest).copysign(color.element_sum()), color.into());
    }
}

impl Notebook {
    /// Traces pairs of independent paths, each pair through one pixel.
    pub fn of(tracer: &Tracer, picture: &Picture, orders: &[([u32; 2], Numbers)]) -> Self {
        let seen = |pixel| Seen { scale: picture.scale(pixel), effort: picture.effort(pixel), ..Seen::default() };
        let mut scribe = Scribe {
            notebook: Self { records: Vec::with_capacity(12 * orders.len()), ..Self::default() },
            samples: orders.iter().map(|order| seen(order.0)).collect(),
            rays: Vec::with_capacity(8 * orders.len()),
            waiting: Vec::with_capacity(8 * orders.len()),
            is_sighted: false,
        };
        let samples = tracer.trace_all(orders, &mut scribe);
        scribe.finish_directions();
        let Scribe { mut notebook, samples: seen, .. } = scribe;
        for pair in (0..orders.len()).step_by(2).map(|first| [first, first + 1]) {
            let (kept, ceded) = (pair.map(|at| tame(samples[at].radiance)), pair.map(|at| tame(seen[at].ceded)));
            let (work, Seen { price, effort, .. }) = (pair.iter().map(|&at| samples[at].work).sum(), &seen[pair[0]]);
            notebook.survey.other_squares += seen[pair[0]].direct_variance(&seen[pair[1]]) / effort;
            notebook.survey.paths += 2.0;
            notebook.survey.work += effort * work as f32;
            notebook.visits.push(Visit { pixel: orders[pair[0]].0, kept, ceded, work, price: *price });
        }
        notebook
    }
}

impl Scribe {
    /// Adds a record of a sample that found nothing, and returns its index, unless there is no room.
    #[inline]
    fn note(
        &mut self,
        vertex: &Vertex,
        learning: &Learning,
        technique: usize,
        work: u32,
        sampled: Sampled,
    ) -> Option<usize> {
        let (records, effort) = (&mut self.notebook.records, self.samples[vertex.path.sample as usize].effort);
        // Between the first power, which is right if counts can follow the worth, and the second.
        let error = (learning.worth / (vertex.plan.counts[technique] * effort.sqrt())).min(1e12);
        (records.len() < MAX_RECORDS).then(|| {
            records.push(Record {
                cell: learning.cell_index,
                position: vertex.point.position.into(),
                value: 0.0,
                importance: error * error.sqrt(),
                color: Default::default(),
                work: work as f32,
                sampled,
            });
            records.len() - 1
        })
    }

    /// Hands each ray's light and work up to the rays before it, and from there to the records.
    fn finish_directions(&mut self) {
        for id in (0..self.rays.len()).rev() {
            let Followed { parent, light, work, .. } = self.rays[id];
            if parent as usize != id {
                let parent = &mut self.rays[parent as usize];
                (parent.light, parent.work) = (parent.light + light, parent.work + work);
            }
        }
        for Waiting { record, ray, factor, gauge } in &self.waiting {
            let (record, ray) = (&mut self.notebook.records[*record], &self.rays[*ray as usize]);
            gauge.fill(record, ray.light * factor);
            record.work += ray.work as f32;
            if let Sampled::Direction(direction) = &mut record.sampled {
                direction.distance = ray.distance;
            }
        }
    }
}

impl Seen {
    /// Radiance as an error relative to the pixel.
    #[inline]
    fn relative(&self, radiance: Rgb) -> f32 {
        (tame(radiance) * self.scale).length().min(LARGEST_ERROR)
    }

    /// What direct light adds to the variance of two samples of a pixel. Stratification removes most of a small difference.
    fn direct_variance(&self, other: &Self) -> f32 {
        let difference = self.relative(self.direct - other.direct).min(DIRECT_LIMIT);
        DIRECT_NOISE * difference * difference * difference.min(1.0)
    }
}

impl Recorder for Scribe {
    #[inline]
    fn ray(&mut self, path: &Path, distance: f32) {
        self.rays.push(Followed { parent: path.parent, distance, work: RAY_WORK, light: Rgb::ZERO });
    }

    #[inline]
    fn vertex(&mut self, vertex: &Vertex) {
        if let Some(learning) = vertex.learning.as_ref().filter(|_| vertex.path.depth == 1) {
            self.samples[vertex.path.sample as usize].price = learning.cell.price / learning.worth.max(1e-18);
        }
    }

    fn sighting(&mut self, path: &Path, group: usize, beam: &Beam, odds: f32, value: Rgb, ceded: f32) {
        let seen = &mut self.samples[path.sample as usize];
        (seen.ceded, self.is_sighted) = (seen.ceded + ceded * value, odds > 0.0 && odds.is_finite());
        let value = seen.relative(value);
        let chance = (value / SMALL_SIGHTING).min(1.0);
        if self.is_sighted && unit_float(hash(odds.to_bits().into(), value.to_bits().into()) as u32) < chance {
            let weight = 1.0 / (chance * seen.effort);
            self.notebook.survey.sightings.push(Sighting { group: group as u32, beam: *beam, value, weight, odds });
        }
    }

    #[inline]
    fn contribution(&mut self, contribution: &Contribution) {
        self.rays[contribution.path as usize].light += contribution.value();
        let (seen, is_sighted) =
            (&mut self.samples[contribution.sample as usize], std::mem::take(&mut self.is_sighted));
        if contribution.depth <= 2 {
            seen.direct += contribution.value();
        } else if !is_sighted {
            // Small values are common ones, and most of their square is mean rather than variance.
            let value = seen.relative(contribution.value());
            self.notebook.survey.other_squares += value.min(1.0) * value * value.min(0.1 * LARGEST_ERROR) / seen.effort;
        }
    }

    #[inline]
    fn correction(&mut self, vertex: &Vertex, value: Rgb) {
        self.rays[vertex.path.id as usize].light += value;
    }

    #[inline]
    fn light_sample(&mut self, vertex: &Vertex, outcome: &LightOutcome) {
        self.rays[vertex.path.id as usize].work += outcome.work;
        let Some(learning) = &vertex.learning else { return };
        let (gauge, probability) = (
            Gauge::new(vertex, learning, &self.samples[vertex.path.sample as usize]),
            vertex.light_groups.probability(outcome.group),
        );
        let light =
            LightRecord { group: outcome.group as u32, probability, unshadowed: gauge.value(outcome.unshadowed) };
        if let Some(record) = self.note(vertex, learning, LIGHT, outcome.work, Sampled::Light(light)) {
            gauge.fill(&mut self.notebook.records[record], outcome.estimate);
        }
    }

    #[inline]
    fn direction_sample(&mut self, vertex: &Vertex, next: Option<&Path>) {
        let Some(learning @ &Learning { guidable, .. }) = vertex.learning.as_ref() else { return };
        let direction =
            next.map_or(DirectionRecord::default(), |&Path { ray, pdf, bsdf_pdf, .. }| match pdf.is_finite() {
                true => DirectionRecord { direction: ray.direction.into(), pdf, bsdf_pdf, distance: 0.0, guidable },
                false => {
                    DirectionRecord { pdf: 1.0 - vertex.guide_chance, bsdf_pdf: 1.0, guidable, ..Default::default() }
                }
            });
        if let Some((record, next)) = self.note(vertex, learning, BSDF, 1, Sampled::Direction(direction)).zip(next) {
            let factor = vertex.plan.counts[BSDF] / vertex.path.throughput.max(Rgb::splat(1e-30));
            self.waiting.push(Waiting {
                record,
                ray: next.id,
                factor,
                gauge: Gauge::new(vertex, learning, &self.samples[vertex.path.sample as usize]),
            });
        }
    }
}

/// Keeps squares of what is learned within single precision.
pub fn tame(radiance: Rgb) -> Rgb {
    if radiance.is_finite() { radiance.clamp(Rgb::splat(-1e12), Rgb::splat(1e12)) } else { Rgb::ZERO }
}
