//! Traces a sample again, and keeps the way from the camera to each light that it found.

use super::Cause;
use crate::math::{Vector, luminance};
use crate::path::{BSDF, Contribution, LIGHT, LightOutcome, Path, Recorder, Technique, Vertex};
use crate::scene::Scene;

/// A vertex, and how a path left it.
#[derive(Clone, Debug)]
pub struct Step {
    /// `None` in a medium.
    pub object: Option<String>,
    pub position: Vector,
    pub technique: Technique,
    /// The density with which the vertex draws this direction, and that of the BSDF alone; infinite for a delta lobe.
    pub pdf: f32,
    pub bsdf_pdf: f32,
    /// The expected number of such samples: below 1 under Russian roulette.
    pub count: f32,
    /// The number of light samples that the MIS weight reckons with.
    pub light_count: f32,
    /// The luminance of the throughput with which the path arrived.
    pub throughput: f32,
}

impl Step {
    fn new(vertex: &Vertex, technique: Technique, direction: Vector, pdf: f32) -> Self {
        let bsdf_pdf = vertex.bsdf().filter(|_| pdf.is_finite()).map_or(pdf, |bsdf| bsdf.eval(direction).pdf);
        Self {
            object: vertex.surface.map(|surface| surface.part.name.clone()),
            position: vertex.point.position,
            technique,
            pdf,
            bsdf_pdf,
            count: vertex.plan.counts[if technique == Technique::Light { LIGHT } else { BSDF }],
            light_count: vertex.plan.mis_counts[LIGHT],
            throughput: luminance(vertex.path.throughput),
        }
    }

    pub fn is_delta(&self) -> bool {
        self.pdf.is_infinite()
    }

    /// Whether the direction lies in a lobe narrower than about 15°.
    pub fn is_sharp(&self) -> bool {
        self.bsdf_pdf > 4.0
    }
}

/// The way from the camera to one light.
#[derive(Clone, Debug)]
pub struct Route {
    pub steps: Vec<Step>,
    pub end: Contribution,
    /// What the light is called.
    pub light: String,
    /// A point on the light, or some way towards it if it is infinitely far away.
    pub light_position: Option<Vector>,
    pub cause: Cause,
    /// The luminance of the whole sample.
    pub sample: f64,
}

impl Route {
    /// The luminance that this adds to its sample.
    pub fn value(&self) -> f64 {
        luminance(self.end.value()).into()
    }
}

pub struct Replay<'a> {
    scene: &'a Scene,
    /// The sample's luminance.
    pub value: f64,
    /// For each ray but the camera's, the step that sent it and the id of the ray before.
    steps: Vec<(Step, u32)>,
    /// Each with the step to the light, if a light sample found it.
    found: Vec<(Contribution, Option<Step>)>,
    pub has_scattered: bool,
    /// The shadow rays from the first vertex: those that got through, and those that were blocked.
    pub shadow_rays: [u32; 2],
}

impl<'a> Replay<'a> {
    pub fn new(scene: &'a Scene) -> Self {
        Self { scene, value: 0.0, steps: Vec::new(), found: Vec::new(), has_scattered: false, shadow_rays: [0; 2] }
    }

    /// The steps to a light that was found, from the camera on.
    fn steps_to<'s>(&'s self, (end, last): &'s (Contribution, Option<Step>)) -> Vec<&'s Step> {
        let sender = |ray: u32| self.steps.get(ray.checked_sub(1)? as usize);
        let earlier = std::iter::successors(sender(end.path), |(_, parent)| sender(*parent)).map(|(step, _)| step);
        let mut steps: Vec<_> = last.iter().chain(earlier).collect();
        steps.reverse();
        steps
    }

    /// The kind and the luminance of each contribution.
    pub fn parts(&self) -> impl Iterator<Item = (Cause, f64)> {
        self.found.iter().map(|found| (Cause::of(&self.steps_to(found), &found.0), luminance(found.0.value()).into()))
    }

    pub fn brightest(&self) -> Option<Route> {
        self.brightest_of(|_| true)
    }

    /// The brightest route among some kinds. One that is not finite beats them all.
    pub fn brightest_of(&self, is_wanted: impl Fn(Cause) -> bool) -> Option<Route> {
        let wanted = self.parts().zip(&self.found).filter(|&((cause, value), _)| is_wanted(cause) && value != 0.0);
        let ((cause, _), found @ &(end, _)) = wanted.max_by(|a, b| a.0.1.abs().total_cmp(&b.0.1.abs()))?;
        let steps: Vec<Step> = self.steps_to(found).into_iter().cloned().collect();
        let bounds = self.scene.bounds();
        let far = steps.last().map(|last| last.position + end.direction * bounds.min.distance(bounds.max));
        let (light, light_position) = (self.name_of_light(&end), end.position.or(far));
        Some(Route { steps, end, light, light_position, cause, sample: self.value })
    }

    fn name_of_light(&self, end: &Contribution) -> String {
        let is_delta = end.densities[LIGHT].is_infinite();
        match (end.lamp.and_then(|lamp| self.scene.part_of_lamp(lamp)), end.position, is_delta) {
            (Some(part), ..) if !part.name.is_empty() => format!("“{}”", part.name),
            (_, Some(_), true) => "a point light".into(),
            (_, Some(_), false) => "a lamp".into(),
            (_, None, true) => "a directional light".into(),
            (_, None, false) => "the sky".into(),
        }
    }
}

impl Recorder for Replay<'_> {
    fn vertex(&mut self, _: &Vertex) {
        self.has_scattered = true;
    }

    fn contribution(&mut self, contribution: &Contribution) {
        self.found.push((*contribution, None));
    }

    fn light_sample(&mut self, vertex: &Vertex, outcome: &LightOutcome) {
        let Some(direction) = outcome.direction else { return };
        let new = self.found.last_mut().filter(|(end, step)| end.technique == Technique::Light && step.is_none());
        if vertex.path.depth == 1 {
            self.shadow_rays[usize::from(new.is_none())] += 1;
        }
        if let Some((_, step)) = new {
            *step = Some(Step::new(vertex, Technique::Light, direction, vertex.eval(direction).pdf));
        }
    }

    fn direction_sample(&mut self, vertex: &Vertex, next: Option<&Path>) {
        self.steps
            .extend(next.map(|next| (Step::new(vertex, Technique::Bsdf, next.ray.direction, next.pdf), next.parent)));
    }
}
