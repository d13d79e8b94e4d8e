//! What the path loop tells of its work. Recording never changes a sample.

use super::Vertex;
use crate::learn::Beam;
use crate::math::{Rgb, Vector};
use crate::sampling::Branch;

/// Hears of a path's events. What a recorder ignores compiles away.
pub trait Recorder {
    /// A point at which the path is about to scatter.
    fn vertex(&mut self, _vertex: &Vertex) {}

    /// Light that a technique has found, even if its weight is 0.
    fn contribution(&mut self, _contribution: &Contribution) {}

    /// What `auto` adds to the sample to cancel the noise of a technique's roulette. Its mean is zero.
    fn correction(&mut self, _technique: usize, _value: Rgb) {}

    /// Light that a light path could have found along the same beam. The next contribution is this `value` less the
    /// share that it `ceded`. See [`crate::learn::Sighting`] for the odds.
    fn sighting(&mut self, _group: usize, _beam: &Beam, _odds: f32, _value: Rgb, _ceded: f32) {}

    /// The outcome of a light sample, whatever it found.
    fn light_sample(&mut self, _vertex: &Vertex, _outcome: &LightOutcome) {}

    /// The outcome of a sampled direction, once all that follows from it has been traced.
    fn direction_sample(&mut self, _vertex: &Vertex, _outcome: &DirectionOutcome) {}
}

impl Recorder for () {}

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
    pub branch: Branch,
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
    pub fn value(&self) -> Rgb {
        self.weight * self.unweighted
    }
}

#[derive(Clone, Copy, Debug)]
pub struct LightOutcome {
    /// The group of lights that was chosen.
    pub group: usize,
    /// The weighted estimate of the radiance that the vertex scatters.
    pub estimate: Rgb,
    /// What it would have been with nothing in the way.
    pub unshadowed: Rgb,
    pub traced_ray: bool,
    pub work: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct DirectionOutcome {
    /// `None` if the sample failed.
    pub sample: Option<super::DirectionSample>,
    /// The estimate of the radiance that the vertex scatters, with direct light weighted.
    pub estimate: Rgb,
    /// How far its ray went to the next surface.
    pub distance: f32,
    /// What it took in all, as in [`super::Sample::work`].
    pub work: u32,
}
