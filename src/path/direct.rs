//! Direct light, as each of the two techniques finds it, and its MIS weight.

use glam::Vec2;

use super::odds::Ending;
use super::vertex::Scatterer;
use super::{BSDF, Contribution, LIGHT, LightOutcome, Path, Recorder, Technique, Vertex, Walk};
use crate::light::{LightNumbers, LightSample};
use crate::math::{Ray, Rgb, Vector, luminance};
use crate::scene::Surface;

/// A light sample whose shadow ray has not been traced.
struct Candidate {
    light: LightSample,
    densities: [f32; 2],
    weight: f32,
    /// The BSDF over the pdf.
    factor: Rgb,
}

impl Candidate {
    fn brightness(&self) -> f32 {
        self.weight * luminance(self.factor * self.light.guess)
    }
}

impl<R: Recorder> Walk<'_, R> {
    /// The weighted estimate from the vertex's `number`th light sample.
    #[inline(always)]
    pub(super) fn light_estimate(&mut self, vertex: &Vertex, number: u32, choice: f32, u: Vec2) -> Rgb {
        let (group, candidate) = self.candidate(vertex, choice, u);
        // In a medium the point may have been drawn for the group that `choice` picks, so no other will do.
        if self.tracer.strategy.candidates > 1 && vertex.surface.is_some() {
            return self.resample(vertex, number, group, candidate);
        }
        self.follow(vertex, group, candidate)
    }

    /// Traces a candidate's shadow ray.
    #[inline(always)]
    fn follow(&mut self, vertex: &Vertex, group: usize, candidate: Option<Candidate>) -> Rgb {
        let work = self.tracer.strategy.candidates + 2 * u32::from(candidate.is_some());
        let mut outcome =
            LightOutcome { group, estimate: Rgb::ZERO, unshadowed: Rgb::ZERO, traced_ray: candidate.is_some(), work };
        self.work += work;
        if let Some(Candidate { light, densities, mut weight, factor }) = candidate {
            self.rays += 1;
            outcome.unshadowed = weight * factor * light.guess;
            let scene = self.tracer.scene;
            let transmittance = scene.transmittance(vertex.point, &light, vertex.medium_towards(light.direction));
            if transmittance != Rgb::ZERO {
                let unweighted = factor * transmittance * scene.lights.radiance(&light);
                let arriving = unweighted * vertex.path.throughput / vertex.plan.counts[LIGHT];
                weight *= self.kept_of_light_sample(vertex, group, &light, weight * arriving);
                outcome.estimate = weight * unweighted;
                self.gather(Contribution {
                    technique: Technique::Light,
                    branch: vertex.path.branch,
                    depth: vertex.path.depth + 1,
                    direction: light.direction,
                    position: light.end.map(|end| end.position),
                    lamp: light.lamp,
                    densities,
                    weight,
                    unweighted: arriving,
                });
            }
        }
        self.recorder.light_sample(vertex, &outcome);
        outcome.estimate
    }

    /// Draws a light, and returns its group and, if it could add anything, the sample.
    #[inline(always)]
    fn candidate(&self, vertex: &Vertex, choice: f32, u: Vec2) -> (usize, Option<Candidate>) {
        let numbers =
            if vertex.learning.is_some() { LightNumbers::shared(u, choice) } else { LightNumbers::new(choice, u) };
        let (group, light) = self.tracer.scene.sample_light(vertex.light_groups, vertex.point.position, numbers);
        let Some(light) = light else { return (group, None) };
        let scattering = vertex.eval(light.direction);
        let densities = if light.is_delta { [f32::INFINITY, 0.0] } else { vertex.densities(light.pdf, scattering.pdf) };
        let weight = self.tracer.strategy.heuristic().weight(LIGHT, &densities);
        let mut factor = scattering.value / light.pdf;
        if let Scatterer::Medium(_, stretch) = vertex.scatterer {
            factor *= stretch.weight(group);
        }
        (
            group,
            (weight * (factor * light.guess).element_sum() > 0.0).then_some(Candidate {
                light,
                densities,
                weight,
                factor,
            }),
        )
    }

    /// Resampled importance sampling (Talbot, Cline and Egbert 2005): draws more candidates, keeps one with a chance in
    /// proportion to its brightness, and scales it to their mean brightness. MIS weights keep the candidates' own pdf.
    #[inline(never)]
    fn resample(&mut self, vertex: &Vertex, number: u32, group: usize, first: Option<Candidate>) -> Rgb {
        let count = self.tracer.strategy.candidates;
        let (mut total, mut kept) = (first.as_ref().map_or(0.0, Candidate::brightness), first);
        for i in 1..count {
            let [u, v, choice, keep, ..] = self.block(vertex.path, i << 16 | number);
            let Some(candidate) = self.candidate(vertex, choice, Vec2::new(u, v)).1 else { continue };
            total += candidate.brightness();
            if keep * total < candidate.brightness() {
                kept = Some(candidate);
            }
        }
        let scaled =
            |kept: Candidate| Candidate { factor: kept.factor * (total / count as f32 / kept.brightness()), ..kept };
        self.follow(vertex, group, kept.filter(|kept| kept.brightness() > 0.0).map(scaled))
    }

    /// The weighted emission of the surface that a ray has found.
    #[inline(always)]
    pub(super) fn emitted(&mut self, surface: &Surface, ray: &Ray, path: &Path) -> Rgb {
        let Some((radiance, lamp)) = surface.emitted(ray) else { return Rgb::ZERO };
        let ending = path.origin.zip(lamp).map(|(origin, lamp)| {
            let (group, light_pdf) = self.tracer.scene.lights.lamp_pdf(origin.point.position, lamp, &surface.point);
            Ending { group, lamp: Some((lamp, surface.point)), light_pdf, is_delta: false }
        });
        self.found(radiance, ending, ray, path, Some(surface.point.position), lamp)
    }

    /// The weighted light of the sky and the sun, for a ray that has left the scene.
    pub(super) fn background(&mut self, ray: &Ray, path: &Path) -> Rgb {
        let mut sum = Rgb::ZERO;
        self.tracer.scene.lights.for_each_far(ray.direction, |radiance, group, light_pdf| {
            let ending = Ending { group, lamp: None, light_pdf, is_delta: false };
            sum += self.found(radiance, Some(ending), ray, path, None, None)
        });
        sum
    }

    #[inline(always)]
    fn gather(&mut self, contribution: Contribution) {
        if contribution.unweighted != Rgb::ZERO {
            self.gathered += contribution.value();
            self.recorder.contribution(&contribution);
        }
    }

    /// Weighs radiance that a ray has found and that a light sample could have found as `ending` says.
    #[inline]
    fn found(
        &mut self,
        radiance: Rgb,
        ending: Option<Ending>,
        ray: &Ray,
        path: &Path,
        position: Option<Vector>,
        lamp: Option<u32>,
    ) -> Rgb {
        let (densities, scale) = match path.origin {
            Some(origin) if path.pdf.is_finite() => {
                let sampled = ending.filter(|ending| ending.light_pdf > 0.0);
                let light_pdf = sampled.map_or(0.0, |end| origin.light_groups.probability(end.group) * end.light_pdf);
                (origin.densities(light_pdf, path.pdf), origin.plan.emission_scale)
            }
            _ => ([0.0, f32::INFINITY], 1.0),
        };
        let mut weight = self.tracer.strategy.heuristic().weight(BSDF, &densities);
        let unweighted = path.throughput * radiance * scale;
        weight *= ending.map_or(1.0, |ending| self.kept_of_hit(path, ray.direction, &ending, weight * unweighted));
        let technique = if path.origin.is_some() { Technique::Bsdf } else { Technique::Camera };
        let (branch, depth, direction) = (path.branch, path.depth, ray.direction);
        self.gather(Contribution {
            technique,
            branch,
            depth,
            direction,
            position,
            lamp,
            densities,
            weight,
            unweighted,
        });
        weight * scale * radiance
    }
}

impl Vertex<'_> {
    /// What the MIS weight compares: each technique's count times its pdf.
    #[inline]
    fn densities(&self, light_pdf: f32, direction_pdf: f32) -> [f32; 2] {
        // A pdf that has overflowed is one whose light sample would have been dropped.
        let light = self.plan.mis_counts[LIGHT] * light_pdf;
        [if light.is_finite() { light } else { 0.0 }, self.plan.mis_counts[BSDF] * direction_pdf]
    }
}
