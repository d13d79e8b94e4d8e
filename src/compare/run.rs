//! Renders the contenders.

use std::time::{Duration, Instant};

use glam::Vec3;

use super::{Checkpoint, Contender, Techniques, rel_mse, true_rel_mse};
use crate::description::Film;
use crate::film::Layers;
use crate::render::{Budget, MAX_SAMPLES, Render, Settings};
use crate::scene::Scene;

/// Runs a render to the budget's samples or for `time`, noting its error whenever its samples have doubled. Only the
/// time spent on samples counts, so taking notes puts no strategy at a disadvantage.
pub fn contend(render: &mut Render, budget: &Budget, time: Option<Duration>, reference: Option<&[Vec3]>) -> Contender {
    let limit = budget.samples.unwrap_or(MAX_SAMPLES);
    let (mut spent, mut curve, mut samples) = (Duration::ZERO, Vec::new(), 2);
    let layers = loop {
        let started = Instant::now();
        let deadline = time.map(|time| started + time.saturating_sub(spent));
        let stage = Budget { samples: Some(samples.min(limit)), deadline, ..*budget };
        render.run(&stage);
        spent += started.elapsed();
        let (is_last, layers) = (samples >= limit || stage.is_over(), render.layers());
        curve.push(checkpoint(&layers, spent, reference));
        if is_last {
            break layers;
        }
        samples *= 2;
    };
    let techniques = render.film.shares().map(|shares| {
        let (light, bsdf) = shares.iter().map(|share| (Vec3::from(share.light), Vec3::from(share.bsdf))).unzip();
        Techniques { light, bsdf }
    });
    let name = render.settings().strategy.to_string();
    Contender { label: name.clone(), name, layers, seconds: spent.as_secs_f64(), curve, techniques }
}

fn checkpoint(layers: &Layers, spent: Duration, reference: Option<&[Vec3]>) -> Checkpoint {
    let error = rel_mse(layers);
    Checkpoint {
        spp: layers.spp(),
        seconds: spent.as_secs_f64(),
        rel_mse: error.value,
        rel_mse_error: error.error,
        true_rel_mse: reference.map(|truth| true_rel_mse(layers, truth)),
    }
}

/// The largest power of two, up to `most`, of samples a pixel that all these renders together can take in `time`, to
/// judge by a brief small render of each.
pub fn samples_within(scene: &Scene, renders: &[Settings], time: Duration, most: u32) -> u32 {
    const PILOT: Duration = Duration::from_millis(60);
    const PILOT_PIXELS: usize = 4096;
    let seconds_for_one_sample = |settings: &Settings| {
        let Film { width, height, .. } = settings.film;
        let [small_width, small_height] = super::Lattice::within([width, height], PILOT_PIXELS).size();
        let film = Film { width: small_width, height: small_height, ..settings.film };
        let mut pilot = Render::new(scene, Settings { film, ..settings.clone() });
        let started = Instant::now();
        pilot.run(&Budget::until(started + PILOT));
        started.elapsed().as_secs_f64() / pilot.film.sample_count() as f64 * f64::from(width) * f64::from(height)
    };
    let affordable = time.as_secs_f64() / renders.iter().map(seconds_for_one_sample).sum::<f64>();
    1 << (affordable as u32).clamp(1, most).ilog2()
}
