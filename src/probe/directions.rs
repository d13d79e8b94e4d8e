//! Where each technique sends its samples from the pixel's first vertex, and where the light comes from.

use std::f32::consts::TAU;

use glam::Vec2;

use super::{BATCH, Subject};
use crate::light::LightNumbers;
use crate::math::{Frame, Vector, hash, luminance};
use crate::path::{Contribution, Path, Recorder, Technique, Vertex};
use crate::sampling::Numbers;
use crate::scene::Scene;
use crate::stats::Random;

/// The numbers that aim a camera ray at about the middle of its pixel, whatever the filter.
const MIDDLE: [[f32; 4]; 2] = [[0.5; 4], [0.0, 0.5, 0.5, 0.5]];

/// Densities per steradian, each on a square grid of [`Self::SIDE`] cells that holds Lambert's equal-area map about the
/// normal. Cells outside its disc are NaN.
pub struct Directions {
    /// Whether the disc is the whole sphere, and not only the half above the surface.
    pub is_sphere: bool,
    /// In proportion to the light that is scattered towards the camera: the density that would have least variance.
    pub ideal: Vec<f32>,
    pub bsdf: Vec<f32>,
    pub light: Vec<f32>,
    /// What the strategy draws its directions from.
    pub drawn: Vec<f32>,
}

impl Directions {
    pub const SIDE: usize = 48;

    /// Measures them all by sampling, as a lobe or a lamp may be far smaller than a cell. `paths` are traced.
    pub fn new(subject: &Subject, paths: usize) -> Option<Self> {
        let is_gaussian = matches!(subject.settings.film.filter, crate::description::Filter::Gaussian { .. });
        let (values, seed) = (&MIDDLE[usize::from(is_gaussian)], subject.seed("directions"));
        let mut proposals = Proposals { scene: subject.tracer.scene, random: Random::new(seed), found: None };
        subject.luminance(Numbers::Stored { values, seed }, &mut proposals);
        let (mut ideal, [bsdf, light, drawn]) = proposals.found?;
        let order = |index: usize| (subject.pixel, Numbers::Stored { values, seed: hash(seed, index as u64) });
        for first in (0..paths).step_by(BATCH) {
            subject.tracer.trace_all(&Vec::from_iter((first..paths.min(first + BATCH)).map(order)), &mut ideal);
        }
        let total = ideal.sums.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let [bsdf, light, drawn] = [bsdf, light, drawn].map(|grid| grid.densities(Proposals::COUNT as f64));
        Some(Self { is_sphere: ideal.height > 1.0, ideal: ideal.densities(total), bsdf, light, drawn })
    }
}

/// A histogram of directions.
#[derive(Clone)]
struct Grid {
    frame: Frame,
    /// `1 - cos θ` at the rim of the disc.
    height: f32,
    sums: Vec<f64>,
    /// For each ray of the present sample, the direction in which its path left the first vertex.
    headings: Vec<Vector>,
}

impl Grid {
    fn add(&mut self, direction: Vector, weight: f32) {
        let local = self.frame.to_local(direction);
        let radius = ((1.0 - local.z).max(0.0) / self.height).sqrt();
        if radius < 1.0 && weight.is_finite() {
            let cell = (radius * local.truncate().normalize_or_zero() + 1.0) * (Directions::SIDE as f32 / 2.0);
            let [x, y] = cell.to_array().map(|at| (at as usize).min(Directions::SIDE - 1));
            self.sums[y * Directions::SIDE + x] += f64::from(weight);
        }
    }

    fn densities(&self, total: f64) -> Vec<f32> {
        let (side, half) = (Directions::SIDE, Directions::SIDE as f32 / 2.0);
        let solid_angle = TAU * self.height / (0.5 * TAU * half * half);
        let density = |(index, sum): (usize, &f64)| {
            let centre = Vec2::new((index % side) as f32, (index / side) as f32) + 0.5 - half;
            if centre.length() < half || *sum > 0.0 { (sum / total) as f32 / solid_angle } else { f32::NAN }
        };
        self.sums.iter().enumerate().map(density).collect()
    }
}

/// Sorts the light that the first vertex scatters by the direction that it came from.
impl Recorder for Grid {
    fn ray(&mut self, path: &Path, _: f32) {
        let heading = if path.depth > 2 { self.headings[path.parent as usize] } else { path.ray.direction };
        self.headings.resize(self.headings.len().max(path.id as usize + 1), heading);
        self.headings[path.id as usize] = heading;
    }

    fn contribution(&mut self, found: &Contribution) {
        if found.technique != Technique::Camera {
            let direction = if found.depth == 2 { found.direction } else { self.headings[found.path as usize] };
            self.add(direction, luminance(found.value()));
        }
    }
}

/// Tries out the first vertex's techniques.
struct Proposals<'a> {
    scene: &'a Scene,
    random: Random,
    /// An empty grid, and those of the BSDF, the lights and the strategy.
    found: Option<(Grid, [Grid; 3])>,
}

impl Proposals<'_> {
    const COUNT: usize = 1 << 18;
}

impl Recorder for Proposals<'_> {
    fn vertex(&mut self, vertex: &Vertex) {
        let is_first = vertex.path.depth == 1 && self.scene.camera.medium.is_none();
        let Some(bsdf) = vertex.bsdf().filter(|bsdf| is_first && bsdf.delta_probability() < 1.0) else { return };
        let height = if bsdf.transmits() { 2.0 } else { 1.0 };
        let empty = Grid {
            frame: Frame::around(bsdf.normal()),
            height,
            sums: vec![0.0; Directions::SIDE.pow(2)],
            headings: Vec::new(),
        };
        let mut grids = [(); 3].map(|()| empty.clone());
        for _ in 0..Self::COUNT {
            let [choice, u, v] = [(); 3].map(|()| crate::math::unit_float(self.random.seed() as u32));
            let u = Vec2::new(u, v);
            let light =
                || self.scene.sample_light(vertex.light_groups, vertex.point.position, LightNumbers::new(choice, u));
            let directions = [
                bsdf.sample(choice, u).map(|sample| sample.wi),
                (self.scene.lights.group_count() > 0).then(light).flatten().map(|sample| sample.direction),
                vertex.sample(choice, u).map(|sample| sample.direction),
            ];
            for (grid, direction) in grids.iter_mut().zip(directions) {
                direction.into_iter().for_each(|direction| grid.add(direction, 1.0));
            }
        }
        self.found = Some((empty, grids));
    }
}
