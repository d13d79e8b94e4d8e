//! A sample from its camera ray to its sum, and the paths that carry it.

use glam::Vec2;

use super::{Plan, Technique, Walk};
use crate::math::{Ray, Rgb, Vector};
use crate::sampling::table::Table;
use crate::sampling::{Batch, Branch, Numbers, Stream};

/// See [`Sample::work`].
pub const RAY_WORK: u32 = 5;

#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub radiance: Rgb,
    pub shares: Shares,
    /// Whether it met anything that scatters.
    pub has_scattered: bool,
    pub rays: u32,
    /// What it cost: [`RAY_WORK`] for each ray that is followed and shaded, and 1 for each light sample and twice that
    /// for its shadow ray. Unlike a clock, this is the same in every run.
    pub work: u32,
}

/// Radiance by the technique that found it, with MIS weights applied.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shares {
    /// Emission that the camera sees directly.
    pub camera: Rgb,
    pub light: Rgb,
    pub bsdf: Rgb,
}

impl Sample {
    /// Adds what light paths have brought, which counts as light sampling.
    #[inline]
    pub fn carry(&mut self, light: Rgb) {
        self.radiance += light;
        self.shares.light += light;
        self.has_scattered |= light != Rgb::ZERO;
    }
}

/// A path as it travels along a ray.
#[derive(Clone, Copy)]
pub struct Path<'a> {
    pub ray: Ray,
    /// What radiance along this ray is multiplied by on its way to the pixel.
    pub throughput: Rgb,
    /// The vertex that the ray left, and how that was sampled. Unused from the camera.
    pub(super) origin: Vector,
    pub(super) light_groups: Table<'a>,
    pub(super) plan: Plan,
    /// Its sample's place among those that are traced together.
    pub sample: u32,
    /// Counts the rays of those samples, in the order in which they are followed.
    pub id: u32,
    /// The id of the ray before, or its own if it left the camera.
    pub parent: u32,
    /// The segments so far, this one included.
    pub depth: u32,
    pub(super) stream: Stream,
    pub(super) branch: Branch,
    /// The density with which the ray's direction was drawn; infinite from the camera or a delta lobe.
    pub pdf: f32,
    /// The same if the BSDF alone had been sampled.
    pub bsdf_pdf: f32,
    /// The product of the factors in `odds.rs` so far, or 0 if no light path could come this way.
    pub(super) odds: f32,
    /// Undoes what refraction has done to the throughput, which says nothing of the path's worth.
    pub(super) eta_squared: f32,
    pub(super) medium: Option<usize>,
}

/// What the paths of one sample share.
pub(super) struct Account<'a> {
    pub numbers: Numbers<'a>,
    /// A ray that is the same for all of the pixel's samples.
    pub axis: Ray,
    /// Turns radiance into an error relative to this pixel.
    pub scale: Rgb,
    /// See [`crate::learn::Picture::price`].
    pub price: f32,
    /// As it stands so far, apart from its rays and its work: one number holds both, to save a step.
    pub sample: Sample,
    spent: u64,
}

impl Account<'_> {
    #[inline(always)]
    pub fn spend(&mut self, rays: u32, work: u32) {
        self.spent += u64::from(rays) << 32 | u64::from(work);
    }

    #[inline(always)]
    pub fn work(&self) -> u32 {
        self.spent as u32
    }

    pub fn close(&self) -> Sample {
        Sample { rays: (self.spent >> 32) as u32, work: self.work(), ..self.sample }
    }

    #[inline(always)]
    pub fn add(&mut self, technique: Technique, value: Rgb) {
        let Sample { radiance, shares, .. } = &mut self.sample;
        *radiance += value;
        *match technique {
            Technique::Camera => &mut shares.camera,
            Technique::Light => &mut shares.light,
            Technique::Bsdf => &mut shares.bsdf,
        } += value;
    }
}

impl<'a> Walk<'a, '_> {
    /// Opens an account for each sample, and adds its camera ray to the `paths`.
    #[inline(always)]
    pub(super) fn start(&mut self, orders: &[([u32; 2], Numbers<'a>)], batch: &mut Batch, paths: &mut Vec<Path<'a>>) {
        let Some((tracer, (_, first))) = Some(self.tracer).zip(orders.first()) else { return };
        let picture = tracer.learned.map(|learned| &learned.picture);
        orders.iter().for_each(|(_, numbers)| batch.ask(numbers.stream(), Branch::TRUNK, 0));
        let mut quartets = batch.draw(first.sampler()).iter_mut();
        for orders in orders.chunk_by(|a, b| a.0 == b.0) {
            let pixel = orders[0].0;
            let (scale, price) =
                picture.map_or((Rgb::ONE, 0.0), |picture| (picture.scale(pixel), picture.price(pixel)));
            let axis = tracer.camera.ray(pixel, Vec2::splat(0.5), Vec2::splat(0.5));
            let odds = tracer.emission.map_or(0.0, |_| tracer.pixel_odds(pixel));
            for (&(_, numbers), quartet) in orders.iter().zip(&mut quartets) {
                numbers.recall(Branch::TRUNK, 0, quartet);
                let [x, y, u, v] = *quartet;
                let path = Path {
                    ray: tracer.camera.ray(pixel, Vec2::new(x, y), Vec2::new(u, v)),
                    throughput: Rgb::ONE,
                    origin: axis.origin,
                    light_groups: tracer.light_groups,
                    plan: Plan::ONE_EACH,
                    sample: self.accounts.len() as u32,
                    id: self.paths,
                    parent: self.paths,
                    depth: 1,
                    stream: numbers.stream(),
                    branch: Branch::TRUNK,
                    pdf: f32::INFINITY,
                    bsdf_pdf: f32::INFINITY,
                    odds,
                    eta_squared: 1.0,
                    medium: tracer.scene.camera.medium,
                };
                if tracer.max_depth > 0 {
                    paths.push(path);
                    self.paths += 1;
                }
                self.accounts.push(Account { numbers, axis, scale, price, sample: Sample::default(), spent: 0 });
            }
        }
    }
}
