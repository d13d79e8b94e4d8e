use glam::Vec2;

use super::lobes::{AnyLobes, Incidence, Lobes, Summary};
use super::{BsdfSample, Evaluation, importance, rescaled, share};
use crate::description::Scattering;
use crate::math::Vector;

/// A weighted sum of two models. They are rebuilt for each query, so that blends nest without allocating.
pub struct Blend<'a> {
    incidence: Incidence<'a>,
    summary: Summary,
    parts: [Part<'a>; 2],
}

#[derive(Clone, Copy)]
struct Part<'a> {
    scattering: &'a Scattering,
    weight: f32,
    probability: f32,
    /// The chance of picking this part and a delta lobe of it.
    delta_probability: f32,
}

impl<'a> Blend<'a> {
    pub fn new(scatterings: [&'a Scattering; 2], weights: [f32; 2], incidence: &Incidence<'a>) -> Self {
        let [a, b] = scatterings.map(|scattering| AnyLobes::new(scattering, incidence).summary());
        let albedos = [weights[0] * a.albedo, weights[1] * b.albedo];
        let first = share(importance(albedos[0]), importance(albedos[1]));
        let parts = [(0, first, a), (1, 1.0 - first, b)].map(|(i, probability, summary)| Part {
            scattering: scatterings[i],
            weight: weights[i],
            probability,
            delta_probability: probability * summary.delta_probability,
        });
        let summary = Summary {
            albedo: albedos[0] + albedos[1],
            delta_probability: parts[0].delta_probability + parts[1].delta_probability,
            broadness: first * a.broadness + (1.0 - first) * b.broadness,
            transmits: a.transmits || b.transmits,
        };
        Self { incidence: *incidence, summary, parts }
    }

    /// Picks a part in proportion to `chance`, and returns what is left of `lobe`.
    fn pick(&self, lobe: f32, chance: impl Fn(&Part) -> f32) -> (&Part<'a>, f32) {
        let [a, b] = &self.parts;
        let first = share(chance(a), chance(b));
        if lobe < first { (a, rescaled(lobe, 0.0, first)) } else { (b, rescaled(lobe, first, 1.0)) }
    }

    fn lobes(&self, part: &Part<'a>) -> AnyLobes<'a> {
        AnyLobes::new(part.scattering, &self.incidence)
    }
}

impl Lobes for Blend<'_> {
    fn summary(&self) -> Summary {
        self.summary
    }

    fn eval(&self, wi: Vector) -> Evaluation {
        let mut sum = Evaluation::default();
        for part in self.parts.iter().filter(|part| part.weight > 0.0) {
            let Evaluation { value, pdf } = self.lobes(part).eval(wi);
            sum.add(part.weight * value, part.probability * pdf);
        }
        sum
    }

    fn spread_direction(&self, lobe: f32, u: Vec2) -> Option<(Vector, f32)> {
        let (part, lobe) = self.pick(lobe, |part| part.probability - part.delta_probability);
        self.lobes(part).spread_direction(lobe, u)
    }

    fn sample_delta(&self, lobe: f32) -> Option<BsdfSample> {
        let (part, lobe) = self.pick(lobe, |part| part.delta_probability);
        let sample = self.lobes(part).sample_delta(lobe)?;
        Some(BsdfSample { weight: sample.weight * (part.weight / part.probability), ..sample })
    }
}
