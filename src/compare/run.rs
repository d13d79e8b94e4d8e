//! Renders the contenders.

use std::time::{Duration, Instant};

use glam::Vec3;
use rayon::prelude::*;

use super::{Checkpoint, Contender, Lattice, Techniques, consensus, rel_mse, true_rel_mse};
use crate::description::Film;
use crate::film::PixelStats;
use crate::render::{Budget, MAX_SAMPLES, Render, Settings};
use crate::scene::Scene;

/// The error curves follow at most this many pixels.
const FOLLOWED_PIXELS: usize = 600_000;

/// Runs renders one after another, and notes each one's error whenever its samples have doubled.
pub struct Race<'a> {
    lattice: Lattice,
    /// The time that each render may take. Only sampling counts, so taking notes puts none at a disadvantage.
    time: Option<Duration>,
    reference: Option<&'a [Vec3]>,
    contenders: Vec<Contender>,
    /// The variances at each checkpoint of each contender, kept until the best estimate of the image is known.
    variances: Vec<Vec<Vec<Vec3>>>,
}

impl<'a> Race<'a> {
    pub fn new(size: [u32; 2], time: Option<Duration>, reference: Option<&'a [Vec3]>) -> Self {
        let lattice = Lattice::within(size, FOLLOWED_PIXELS);
        Self { lattice, time, reference, contenders: Vec::new(), variances: Vec::new() }
    }

    /// Runs a render to the budget's samples, or for the race's time.
    pub fn run(&mut self, name: &str, render: &mut Render, budget: &Budget) -> &Contender {
        let spp = |render: &Render| render.film.sample_count() as f64 / render.film.window.area() as f64;
        let limit = budget.samples.unwrap_or(MAX_SAMPLES);
        let (mut spent, mut curve, mut variances, mut samples) = (Duration::ZERO, Vec::new(), Vec::new(), 2);
        let layers = loop {
            let started = Instant::now();
            let deadline = self.time.map(|time| started + time.saturating_sub(spent));
            let stage = Budget { samples: Some(samples.min(limit)), deadline, ..*budget };
            render.run(&stage);
            spent += started.elapsed();
            let is_last = samples >= limit || stage.is_over();
            let layers = (is_last || self.reference.is_some()).then(|| render.layers());
            curve.push(Checkpoint {
                spp: spp(render),
                seconds: spent.as_secs_f64(),
                true_rel_mse: layers.as_ref().zip(self.reference).map(|(layers, truth)| true_rel_mse(layers, truth)),
                ..Checkpoint::default()
            });
            variances.push(match &layers {
                Some(layers) => self.variances_of(|index| layers.pixels[index]),
                None => self.variances_of(render.film.developer(render.settings().strategy.has_independent_samples())),
            });
            if let Some(layers) = layers.filter(|_| is_last) {
                break layers;
            }
            samples *= 2;
        };
        let techniques = render.film.shares_at(0).map(|_| {
            let shares =
                (0..layers.pixels.len()).into_par_iter().map(|at| render.film.shares_at(at).unwrap_or_default());
            let (light, bsdf) = shares.map(|shares| (Vec3::from(shares.light), Vec3::from(shares.bsdf))).unzip();
            Techniques { light, bsdf }
        });
        self.variances.push(variances);
        self.contenders.push_mut(Contender {
            name: name.into(),
            label: name.into(),
            layers,
            spp: spp(render),
            seconds: spent.as_secs_f64(),
            curve,
            techniques,
        })
    }

    /// The variances of the pixels that the curves follow.
    fn variances_of(&self, pixel: impl Fn(usize) -> PixelStats + Sync) -> Vec<Vec3> {
        (0..self.lattice.count()).into_par_iter().map(|at| pixel(self.lattice.index(at)).color_variance).collect()
    }

    /// The contenders, of which there must be one at least, with their error curves.
    pub fn finish(mut self) -> Vec<Contender> {
        let image = consensus(&self.contenders, self.lattice);
        for (contender, variances) in self.contenders.iter_mut().zip(self.variances) {
            for (checkpoint, variances) in contender.curve.iter_mut().zip(variances) {
                let error = rel_mse(variances, &image);
                (checkpoint.rel_mse, checkpoint.rel_mse_error) = (error.value, error.error);
            }
        }
        self.contenders
    }
}

/// How many samples each of these renders can take if all together have `time`, to judge by a brief small render of each.
pub fn affordable_samples(scene: &Scene, renders: &[Settings], time: Duration) -> f64 {
    const PILOT: Duration = Duration::from_millis(100);
    const PILOT_PIXELS: usize = 4096;
    let seconds_for_a_sample = |settings: &Settings| {
        let [width, height] = Lattice::within([settings.film.width, settings.film.height], PILOT_PIXELS).size();
        let mut pilot =
            Render::new(scene, Settings { film: Film { width, height, ..settings.film }, ..settings.clone() });
        let started = Instant::now();
        pilot.run(&Budget::until(started + PILOT));
        started.elapsed().as_secs_f64() / pilot.film.sample_count() as f64
    };
    time.as_secs_f64() / renders.iter().map(seconds_for_a_sample).sum::<f64>()
}

/// The size and the samples a pixel that make the best figure of this many samples in all.
///
/// Maps need samples more than they need pixels: a tail is fitted from 256 samples on, and a column on a slide is only
/// some 400 pixels wide. So, if it `may_shrink`, the picture gives way first.
pub fn spend(samples: f64, [width, height]: [u32; 2], may_shrink: bool) -> ([u32; 2], u32) {
    const FEWEST_PIXELS: f64 = 64_000.0;
    let pixels = f64::from(width) * f64::from(height);
    let power_of_two = |spp: f64, most: u32| 1 << (spp as u32).clamp(1, most).ilog2();
    let (whole, shrunk) = (power_of_two(samples / pixels, 1024), power_of_two(samples / FEWEST_PIXELS, 256));
    if !may_shrink || whole >= shrunk && samples >= pixels {
        return ([width, height], whole);
    }
    let factor = ((samples / f64::from(shrunk)).max(FEWEST_PIXELS) / pixels).sqrt().min(1.0);
    ([width, height].map(|side| ((f64::from(side) * factor).round() as u32).max(1)), shrunk)
}

#[cfg(test)]
mod tests {
    use super::spend;

    #[test]
    fn the_picture_gives_way_before_the_samples() {
        assert_eq!(spend(1e12, [900, 600], true), ([900, 600], 1024));
        assert_eq!(spend(256.0 * 450.0 * 300.0, [900, 600], true), ([450, 300], 256));
        assert_eq!(spend(256.0 * 450.0 * 300.0, [900, 600], false), ([900, 600], 64));
        assert_eq!(spend(32.0 * 90_000.0, [900, 900], true), ([300, 300], 32));
        assert_eq!(spend(10.0, [3200, 2000], true), ([320, 200], 1));
        assert_eq!(spend(64.0 * 1e4, [100, 100], true), ([100, 100], 64));
    }
}
