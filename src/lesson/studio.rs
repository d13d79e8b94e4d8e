//! The renderer, as lessons use it: whole renders, and single paths whose random numbers a lesson chooses.

use glam::Vec2;

use super::Lab;
use super::image::{Image, brightness};
use crate::description::Description;

use crate::math::{Ray, Rgb, Vector};
use crate::path::{self, BSDF, Contribution, Estimator, Recorder, Strategy, Tracer, Vertex};
use crate::render::{Budget, Render, Settings};
use crate::sampling::{BLOCK_SIZE, Numbers, Sampler};
use crate::scene::Scene;
use crate::stats::density::Density;
use crate::stats::multiple::Technique;
use crate::stats::{Random, normal};

pub type Pixel = [u32; 2];

/// Where the two numbers of the first bounce's direction are; see [`Tracer::first_number`].
pub const DIRECTION: [usize; 2] = [BLOCK_SIZE + 4, BLOCK_SIZE + 5];

pub struct Studio {
    pub scene: Scene,
}

impl Studio {
    pub fn new(description: &Description) -> anyhow::Result<Self> {
        Ok(Self { scene: Scene::new(description)? })
    }

    pub fn size(&self) -> [u32; 2] {
        [self.scene.film.width, self.scene.film.height]
    }

    /// What `mistrace render` gives.
    pub fn render(&self, lab: &mut Lab, strategy: Strategy, spp: usize) -> Image {
        let settings = Settings { strategy, seed: lab.random.seed(), ..Settings::of(&self.scene) };
        let mut render = Render::new(&self.scene, settings);
        render.run(&Budget::samples(spp as u32));
        Image { size: self.size(), colors: render.layers().pixels.iter().map(|pixel| pixel.color.into()).collect() }
    }

    /// A render with little noise.
    pub fn reference(&self, lab: &mut Lab) -> Image {
        self.render(lab, Strategy { sampler: Sampler::Sobol, ..Strategy::new(Estimator::Power) }, 64)
    }

    /// Something for each pixel, top row first.
    pub fn each_pixel<T: Send>(&self, lab: &mut Lab, work: impl Fn(Pixel, &mut Random) -> T + Sync) -> Vec<T> {
        let [width, height] = self.size();
        lab.each((width * height) as usize, |index, random| work([index as u32 % width, index as u32 / width], random))
    }

    /// `N` images that share their paths. Each pixel is the mean of `spp` results of `sample`.
    pub fn paint_many<const N: usize>(
        &self,
        lab: &mut Lab,
        spp: usize,
        sample: impl Fn(Pixel, &mut Random) -> [Rgb; N] + Sync,
    ) -> [Image; N] {
        let add = |sums: [Rgb; N], colors: [Rgb; N]| std::array::from_fn(|i| sums[i] + colors[i] / spp as f32);
        let pixels =
            self.each_pixel(lab, |pixel, random| (0..spp).map(|_| sample(pixel, random)).fold([Rgb::ZERO; N], add));
        std::array::from_fn(|i| self.image(pixels.iter().map(|colors| colors[i])))
    }

    /// Each pixel is the mean of `spp` steered samples.
    pub fn paint(
        &self,
        lab: &mut Lab,
        paths: &Paths,
        spp: usize,
        steer: impl Fn(Pixel, &mut Random) -> Steering + Sync,
    ) -> Image {
        self.image(self.each_pixel(lab, |pixel, random| {
            let steerings: Vec<_> = (0..spp).map(|_| steer(pixel, random)).collect();
            paths.follow(pixel, &steerings).into_iter().map(|color| color / spp as f32).sum()
        }))
    }

    pub fn image(&self, colors: impl IntoIterator<Item = Rgb>) -> Image {
        Image { size: self.size(), colors: colors.into_iter().collect() }
    }

    pub fn paths(&self, estimator: Estimator) -> Paths<'_> {
        self.paths_of(Strategy::new(estimator))
    }

    pub fn paths_of(&self, strategy: Strategy) -> Paths<'_> {
        Paths { tracer: Tracer::new(&self.scene, &self.scene.film, strategy, self.scene.max_depth), is_centred: false }
    }
}

/// Traces single paths with one strategy.
#[derive(Clone)]
pub struct Paths<'a> {
    tracer: Tracer<'a>,
    is_centred: bool,
}

/// The numbers of a sample, and what the light that its first bounce finds is multiplied by.
pub struct Steering {
    values: [f32; 2 * BLOCK_SIZE],
    seed: u64,
    weight: f32,
}

impl Steering {
    /// With some of the numbers chosen, each given with its place.
    pub fn new(chosen: &[(usize, f64)], weight: f64, random: &mut Random) -> Self {
        let mut values = [0.0; 2 * BLOCK_SIZE].map(|_: f32| random.uniform() as f32);
        chosen.iter().for_each(|&(place, value)| values[place] = value as f32);
        Self { values, seed: random.seed(), weight: weight as f32 }
    }

    /// With this `cos θ` at the first bounce. The strategy must be `uniform`, which draws `cos θ` uniformly.
    pub fn at_cosine(cosine: f64, weight: f64, random: &mut Random) -> Self {
        Self::new(&[(DIRECTION[0], 1.0 - cosine)], weight, random)
    }

    /// An importance sample whose `cos θ` comes from a proposal.
    pub fn tilted(proposal: Density, random: &mut Random) -> Self {
        let cosine = proposal.sample(random);
        Self::at_cosine(cosine, 1.0 / proposal.pdf(&cosine), random)
    }
}

/// One segment of a path.
#[derive(Clone, Copy)]
pub struct Segment {
    /// `None` if no direction could be drawn.
    pub ray: Option<Ray>,
    /// The density of its direction.
    pub pdf: f32,
    /// What the light at its end adds to the pixel's sample.
    pub light: Rgb,
}

impl Paths<'_> {
    /// Sends every path through its pixel's centre, so that a pixel is one point of the scene.
    pub fn centred(&self) -> Self {
        Self { is_centred: true, ..self.clone() }
    }

    /// Where a point appears, in pixels.
    pub fn project(&self, point: Vector) -> Vec2 {
        self.tracer.camera.project(point).0
    }

    /// The pixel that shows a point, and the point that its centre shows.
    pub fn pixel_at(&self, point: Vector) -> (Pixel, Vector) {
        let pixel = self.project(point).as_uvec2().to_array();
        (pixel, self.seen(pixel).unwrap_or(point))
    }

    /// The point that a pixel's centre shows, unless that is the sky.
    pub fn seen(&self, pixel: Pixel) -> Option<Vector> {
        self.end_of(&self.tracer.camera.ray(pixel, Vec2::splat(0.5), Vec2::ZERO))
    }

    fn end_of(&self, ray: &Ray) -> Option<Vector> {
        self.tracer.scene.intersect(ray).map(|surface| surface.point.position)
    }

    /// Samples as the renderer draws them.
    pub fn samples(&self, pixel: Pixel, count: usize, random: &mut Random) -> Vec<Rgb> {
        self.follow(pixel, &(0..count).map(|_| Steering::new(&[], 1.0, random)).collect::<Vec<_>>())
    }

    pub fn sample(&self, pixel: Pixel, random: &mut Random) -> Rgb {
        self.samples(pixel, 1, random)[0]
    }

    /// The value of each steered sample.
    pub fn follow(&self, pixel: Pixel, steerings: &[Steering]) -> Vec<Rgb> {
        let mut values: Vec<_> = steerings.iter().map(|steering| steering.values).collect();
        if self.is_centred {
            values.iter_mut().for_each(|values| values[..2].fill(0.5));
        }
        let orders: Vec<_> = values
            .iter()
            .zip(steerings)
            .map(|(values, it)| (pixel, Numbers::Stored { values, seed: it.seed }))
            .collect();
        let mut unsteered = Unsteered(vec![Rgb::ZERO; orders.len()]);
        let samples = self.tracer.trace_all(&orders, &mut unsteered);
        let weighted = |at: usize| unsteered.0[at] + steerings[at].weight * (samples[at].radiance - unsteered.0[at]);
        (0..samples.len()).map(weighted).collect()
    }

    /// A sample's luminance as a function of standard normals, one for each of the `places`. Other numbers are 1/2.
    pub fn luminance(&self, pixel: Pixel, places: &[usize], normals: &[f64]) -> f64 {
        let values = numbers_from(places, normals);
        brightness(self.tracer.trace(pixel, Numbers::Stored { values: &values, seed: 0 }, &mut ()).radiance)
    }

    /// Where the first bounce of the same path ends.
    pub fn landing(&self, pixel: Pixel, places: &[usize], normals: &[f64]) -> Option<Vector> {
        self.end_of(&self.record(pixel, &numbers_from(places, normals)).get(1)?.ray?)
    }

    /// A path segment by segment, traced to the scene's depth without Russian roulette.
    pub fn segments(&self, pixel: Pixel, random: &mut Random) -> Vec<Segment> {
        let count = BLOCK_SIZE * self.tracer.scene.max_depth.unwrap_or(1) as usize;
        // A vertex goes on if its last number is below the chance of survival.
        let number = |place| if place % BLOCK_SIZE == BLOCK_SIZE - 1 { 0.0 } else { random.uniform() as f32 };
        self.record(pixel, &(0..count).map(number).collect::<Vec<_>>())
    }

    fn record(&self, pixel: Pixel, values: &[f32]) -> Vec<Segment> {
        let ray = Some(self.tracer.camera.ray(pixel, Vec2::from_slice(values), Vec2::ZERO));
        let mut log = Log { segments: vec![Segment { ray, pdf: f32::INFINITY, light: Rgb::ZERO }], survival: 1.0 };
        self.tracer.trace(pixel, Numbers::Stored { values, seed: 0 }, &mut log);
        log.segments
    }
}

fn numbers_from(places: &[usize], normals: &[f64]) -> [f32; 3 * BLOCK_SIZE] {
    let mut values = [0.5; 3 * BLOCK_SIZE];
    places.iter().zip(normals).for_each(|(&place, &x)| values[place] = normal::cdf(x) as f32);
    values
}

/// For each sample, the light that does not depend on the first bounce's direction.
struct Unsteered(Vec<Rgb>);

impl Recorder for Unsteered {
    fn contribution(&mut self, contribution: &Contribution) {
        if matches!(
            (contribution.technique, contribution.depth),
            (path::Technique::Camera, _) | (path::Technique::Light, 2)
        ) {
            self.0[contribution.sample as usize] += contribution.value();
        }
    }
}

struct Log {
    segments: Vec<Segment>,
    /// The chance that roulette would have let the path come this far, which the tracer has divided by.
    survival: f32,
}

impl Recorder for Log {
    fn vertex(&mut self, vertex: &Vertex) {
        self.survival *= vertex.plan.counts[BSDF];
        self.segments.push(Segment { ray: None, pdf: 0.0, light: Rgb::ZERO });
    }

    fn contribution(&mut self, contribution: &Contribution) {
        self.segments[contribution.depth as usize - 1].light += contribution.value() * self.survival;
    }

    fn direction_sample(&mut self, vertex: &Vertex, next: Option<&path::Path>) {
        if let Some(next) = next {
            let segment = &mut self.segments[vertex.path.depth as usize];
            (segment.ray, segment.pdf) = (Some(next.ray), next.pdf);
        }
    }
}
