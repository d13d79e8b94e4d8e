//! The path tracer: one loop, of which every strategy is a setting.
//!
//! A path is a tree. Each vertex takes a random number of light samples and of direction samples, and divides by the
//! expected number: Russian roulette and splitting are the same step. `auto` may add paths from the lights, in `photon.rs`.

mod bias;
mod direct;
mod fog;
mod informed;
mod odds;
mod photon;
mod plan;
mod recorder;
mod roulette;
mod strategy;
mod vertex;

pub use bias::Bias;
use glam::Vec2;
pub use informed::Learning;
pub use photon::Splat;
pub use recorder::{Contribution, DirectionOutcome, LightOutcome, Recorder, Technique};
pub use strategy::{BSDF, Estimator, Fog, LIGHT, Methods, Strategy};
pub use vertex::{DirectionSample, Plan, Proposal, Vertex};

use self::vertex::Scatterer;
use crate::bsdf::Bsdf;
use crate::camera::Camera;
use crate::description::Film;
use crate::learn::{Emission, Learned};
use crate::math::{Ray, Rgb, with_best_instructions};
use crate::sampling::table::Table;
use crate::sampling::{BLOCK_SIZE, Block, Branch, Numbers};
use crate::scene::{Scene, Surface};

/// No path has more segments. Roulette ends all but one in 10^7 of even the brightest paths before this.
pub const DEPTH_LIMIT: u32 = 2048;

/// See [`Sample::work`].
pub const RAY_WORK: u32 = 5;

/// Traces the samples of any pixel.
#[derive(Clone)]
pub struct Tracer<'a> {
    pub scene: &'a Scene,
    pub camera: Camera,
    pub strategy: Strategy,
    max_depth: u32,
    /// Whether any light sample can have a weight.
    samples_lights: bool,
    /// The choice among the groups of lights, where none has been learned.
    light_groups: Table<'a>,
    /// What `auto` has learned, for pixels within the window that it was learned for.
    pub learned: Option<&'a Learned>,
    /// How light paths start, if there are any. Camera paths then cede a share of their light to them.
    pub emission: Option<&'a Emission>,
}

/// A path as it travels along a ray.
#[derive(Clone, Copy)]
pub struct Path<'a> {
    /// The segments so far, this one included.
    pub depth: u32,
    pub branch: Branch,
    /// What radiance along this ray is multiplied by on its way to the pixel.
    pub throughput: Rgb,
    /// The vertex that the ray left, unless it left the camera.
    pub origin: Option<&'a Vertex<'a>>,
    /// The density with which the ray's direction was drawn; infinite from the camera or a delta lobe.
    pub pdf: f32,
    /// The same if the BSDF alone had been sampled.
    bsdf_pdf: f32,
    /// The product of the factors in `odds.rs` so far, or 0 if no light path could come this way.
    odds: f32,
    medium: Option<usize>,
    /// Undoes what refraction has done to the throughput, which says nothing of the path's worth.
    eta_squared: f32,
}

impl<'a> Tracer<'a> {
    pub fn new(scene: &'a Scene, film: &Film, strategy: Strategy, max_depth: Option<u32>) -> Self {
        let prefers_bsdf = strategy.heuristic() == crate::stats::mis::Heuristic::Only(BSDF);
        Self {
            scene,
            camera: Camera::new(&scene.camera, film),
            strategy,
            max_depth: max_depth.unwrap_or(DEPTH_LIMIT).min(DEPTH_LIMIT),
            learned: None,
            emission: None,
            samples_lights: scene.lights.group_count() > 0 && (!prefers_bsdf || scene.lights.has_delta()),
            light_groups: if strategy.estimator == Estimator::Auto {
                scene.lights.compensated()
            } else {
                scene.lights.by_power()
            },
        }
    }

    /// One sample of a pixel: a pure function of the numbers.
    pub fn trace(&self, pixel: [u32; 2], numbers: Numbers, recorder: &mut impl Recorder) -> Sample {
        let [x, y, u, v, ..] = numbers.block(Branch::TRUNK, 0);
        let ray = self.camera.ray(pixel, Vec2::new(x, y), Vec2::new(u, v));
        let (branch, medium) = (Branch::TRUNK, self.scene.camera.medium);
        let (throughput, pdf, odds) = (Rgb::ONE, f32::INFINITY, self.emission.map_or(0.0, |_| self.pixel_odds(pixel)));
        let path =
            Path { depth: 1, branch, throughput, origin: None, pdf, bsdf_pdf: pdf, odds, medium, eta_squared: 1.0 };
        let picture = self.learned.map(|learned| &learned.picture);
        let (scale, price) = picture.map_or((Rgb::ONE, 0.0), |picture| (picture.scale(pixel), picture.price(pixel)));
        let axis =
            if self.learned.is_some() { self.camera.ray(pixel, Vec2::splat(0.5), Vec2::splat(0.5)) } else { ray };
        let mut walk =
            Walk { tracer: self, numbers, recorder, axis, scale, price, gathered: Rgb::ZERO, rays: 0, work: 0 };
        let radiance = if self.max_depth > 0 { walk.incident(&ray, &path).0 } else { Rgb::ZERO };
        Sample { radiance, rays: walk.rays, work: walk.work }
    }

    /// Which of a pixel's [`Numbers::Stored`] the vertex at a depth starts at.
    ///
    /// The camera has the first eight: two for the place in the pixel, two for the lens, and four unused. A vertex has
    /// eight: two for the point on the light, the choice of light, the number of light samples, two for the
    /// direction, the choice of lobe, and the number of directions. With media, eight for the distance follow them.
    /// Where `auto` has learned, the first number of each half also makes its choices.
    pub fn first_number(&self, depth: u32) -> usize {
        BLOCK_SIZE * (1 + (depth as usize - 1) * if self.scene.media.is_empty() { 1 } else { 2 })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub radiance: Rgb,
    pub rays: u32,
    /// What it cost: [`RAY_WORK`] for each ray that is followed and shaded, and 1 for each light sample and twice that
    /// for its shadow ray. Unlike a clock, this is the same in every run.
    pub work: u32,
}

/// One sample in the making.
struct Walk<'a, R> {
    tracer: &'a Tracer<'a>,
    numbers: Numbers<'a>,
    recorder: &'a mut R,
    /// A ray that is the same for all of the pixel's samples.
    axis: Ray,
    /// Turns radiance into an error relative to this pixel.
    scale: Rgb,
    /// See [`crate::learn::Picture::price`].
    price: f32,
    /// The sample's value so far.
    gathered: Rgb,
    rays: u32,
    work: u32,
}

impl<R: Recorder> Walk<'_, R> {
    /// The radiance that arrives along a ray, and the distance to the surface behind it.
    fn incident(&mut self, ray: &Ray, path: &Path) -> (Rgb, f32) {
        with_best_instructions(
            #[inline(always)]
            || {
                (self.rays, self.work) = (self.rays + 1, self.work + RAY_WORK);
                // Drawn now, the numbers are ready by the time that the ray is traced.
                let numbers = self.block(path, 0);
                let surface = self.tracer.scene.intersect(ray);
                let radiance = match path.medium {
                    Some(medium) => self.through_medium(medium, surface.as_ref(), ray, path),
                    None => self.outgoing(surface.as_ref(), ray, path, numbers),
                };
                (radiance, surface.as_ref().map_or(f32::INFINITY, |surface| surface.distance))
            },
        )
    }

    /// The rendering equation: what the end of a ray emits, plus what it scatters.
    #[inline(always)]
    fn outgoing(&mut self, surface: Option<&Surface>, ray: &Ray, path: &Path, numbers: Block) -> Rgb {
        let Some(surface) = surface else { return self.background(ray, path) };
        let emitted = self.emitted(surface, ray, path);
        if surface.is_passed(ray, path.origin.is_none()) {
            return emitted + self.beyond_boundary(surface, ray, path);
        }
        if path.depth == self.tracer.max_depth {
            return emitted;
        }
        let mut bsdf = Bsdf::black();
        surface.part.material.shade(&surface.shading, -ray.direction, &mut bsdf);
        if bsdf.albedo() == Rgb::ZERO {
            return emitted;
        }
        let mut vertex = self.vertex(&surface.point, Some(surface), Scatterer::Surface(&bsdf), path, &numbers);
        (vertex.wo, vertex.lit_side) = (-ray.direction, surface.lit_side(&bsdf, -ray.direction));
        self.inform(&mut vertex, &bsdf);
        emitted + self.scattered(&vertex, numbers)
    }

    /// The sum of both techniques' estimates, each over its expected number of samples.
    #[inline(always)]
    fn scattered(&mut self, vertex: &Vertex, mut numbers: Block) -> Rgb {
        self.recorder.vertex(vertex);
        let [lights, directions] = vertex.plan.counts;
        let (count, mut radiance) = self.roulette(vertex, LIGHT, &mut numbers);
        for i in 0..count {
            let [u, v, choice, ..] = if i == 0 { numbers } else { self.block(vertex.path, i) };
            radiance += self.light_estimate(vertex, i, choice, vertex.stratum(i, count, u, v)) / lights;
        }
        let (count, correction) = self.roulette(vertex, BSDF, &mut numbers);
        radiance += correction;
        for i in 0..count {
            let [.., u, v, choice, _] = if i == 0 { numbers } else { self.block(vertex.path, i) };
            radiance += self.direction_estimate(vertex, i, choice, vertex.stratum(i, count, u, v)) / directions;
        }
        radiance
    }

    /// Draws the vertex's `number`th direction and follows it.
    #[inline(always)]
    fn direction_estimate(&mut self, vertex: &Vertex, number: u32, choice: f32, u: Vec2) -> Rgb {
        let (path, work_before) = (vertex.path, self.work);
        let sample = vertex.sample(choice, u);
        let (estimate, distance) = sample.map_or((Rgb::ZERO, 0.0), |sample| {
            let next = Path {
                depth: path.depth + 1,
                branch: path.branch.child(path.depth, number),
                throughput: path.throughput * sample.weight / vertex.plan.counts[BSDF],
                origin: Some(vertex),
                pdf: sample.pdf,
                bsdf_pdf: sample.bsdf_pdf,
                odds: self.odds_after(vertex, &sample),
                medium: vertex.medium_towards(sample.direction),
                eta_squared: path.eta_squared * sample.eta * sample.eta,
            };
            let (radiance, distance) = self.incident(&vertex.point.ray(sample.direction), &next);
            (sample.weight * radiance, distance)
        });
        self.recorder.direction_sample(
            vertex,
            &DirectionOutcome { sample, estimate, distance, work: self.work - work_before + 1 },
        );
        estimate
    }

    /// The numbers for the `number`th samples at the end of a path.
    #[inline(always)]
    fn block(&self, path: &Path, number: u32) -> Block {
        let position = self.tracer.first_number(path.depth) / BLOCK_SIZE;
        self.numbers.block(path.branch.child(path.depth, number), position as u32)
    }
}

#[cfg(test)]
mod tests;
