//! What the path loop tells of its work. Recording never changes a sample.

use super::{Path, Vertex, Walk};
use crate::learn::Beam;
use crate::math::{Rgb, Vector};

/// Hears of the paths' events, step by step for a whole wave.
pub trait Recorder {
    /// Whether to tell it anything.
    fn listens(&self) -> bool {
        true
    }

    /// A ray that has been followed, and how far it went to the next surface.
    fn ray(&mut self, _path: &Path, _distance: f32) {}

    /// A point at which the path is about to scatter.
    fn vertex(&mut self, _vertex: &Vertex) {}

    /// Light that a technique has found, even if its weight is 0.
    fn contribution(&mut self, _contribution: &Contribution) {}

    /// What `auto` adds to the sample to cancel the noise of a vertex's roulette. Its mean is zero.
    fn correction(&mut self, _vertex: &Vertex, _value: Rgb) {}

    /// Light that a light path could have found along the same beam. The next contribution is this `value` less the
    /// share that it `ceded`. See [`crate::learn::Sighting`] for the odds.
    fn sighting(&mut self, _path: &Path, _group: usize, _beam: &Beam, _odds: f32, _value: Rgb, _ceded: f32) {}

    /// The outcome of a light sample, whatever it found.
    fn light_sample(&mut self, _vertex: &Vertex, _outcome: &LightOutcome) {}

    /// A sampled direction, and the path that takes it unless the sample failed.
    fn direction_sample(&mut self, _vertex: &Vertex, _next: Option<&Path>) {}
}

impl Recorder for () {
    fn listens(&self) -> bool {
        false
    }
}

impl Walk<'_, '_> {
    /// A mask of work that is done only for a recorder's sake.
    #[inline(always)]
    pub(super) fn heard(&self, mask: u64) -> u64 {
        if self.recorder.is_some() { mask } else { 0 }
    }

    #[inline(always)]
    pub(super) fn tell(&mut self, event: impl FnOnce(&mut dyn Recorder)) {
        if let Some(recorder) = &mut self.recorder {
            event(*recorder);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Technique {
    /// Emission that the camera sees directly.
    Camera,
    Light,
    Bsdf,
}

#[derive(Clone, Copy, Debug)]
pub struct Contribution {
    pub technique: Technique,
    /// [`Path::sample`] and [`Path::id`] of the ray that found the light, or that led to the light sample's vertex.
    pub sample: u32,
    pub path: u32,
    /// The segments of the path, the one to the light included.
    pub depth: u32,
    /// Towards the light.
    pub direction: Vector,
    /// The point on the light, unless it is infinitely far away.
    pub position: Option<Vector>,
    pub lamp: Option<u32>,
    /// Sample count times pdf, at [`super::LIGHT`] and [`super::BSDF`]; infinite for a delta distribution.
    pub densities: [f32; 2],
    /// The MIS weight.
    pub weight: f32,
    /// What this would add to the pixel's sample with a weight of 1.
    pub unweighted: Rgb,
}

impl Contribution {
    /// What this adds to the pixel's sample.
    #[inline(always)]
    pub fn value(&self) -> Rgb {
        self.weight * self.unweighted
    }
}

#[derive(Clone, Copy, Debug)]
pub struct LightOutcome {
    /// The group of lights that was chosen.
    pub group: usize,
    /// That of its shadow ray, if it had one.
    pub direction: Option<Vector>,
    /// The weighted estimate of the radiance that the vertex scatters.
    pub estimate: Rgb,
    /// What it would have been with nothing in the way.
    pub unshadowed: Rgb,
    pub work: u32,
}
