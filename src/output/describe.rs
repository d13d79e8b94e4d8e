//! Says what a render is, and what a user should know before trusting it.

use rayon::prelude::*;
use serde_json::json;

use super::Summary;
use super::bands::{Bands, Census};
use super::draw::percent;
use crate::description::Filter;
use crate::film::{Film, Layers, Tile};
use crate::path::{BSDF, Estimator, LIGHT, Strategy};
use crate::render::Render;
use crate::stats::mis::Heuristic;

/// With a larger share of pixels that have too few hits or a heavy tail, the estimated error is probably too low.
const MANY_UNTRUSTED: f64 = 0.2;

/// The share of heavy-tailed pixels from which the user is warned.
const MANY_HEAVY: f64 = 0.05;

impl Summary {
    /// The summary of a render, with its own warnings after the scene's.
    pub fn of(name: &str, render: &Render, layers: &Layers, seconds: f64, scene_warnings: &[String]) -> Self {
        Self::begin(name, render, scene_warnings).measured(&render.film, &Bands::of(layers).census(), seconds)
    }

    /// The part of a summary that does not depend on the samples.
    pub fn begin(name: &str, render: &Render, scene_warnings: &[String]) -> Self {
        let settings = render.settings();
        let filter = match settings.film.filter {
            Filter::Box => json!({ "type": "box" }),
            Filter::Tent { radius } => json!({ "type": "tent", "radius": radius }),
            Filter::Gaussian { sigma } => json!({ "type": "gaussian", "sigma": sigma }),
        };
        let details = [
            ("version", json!(env!("CARGO_PKG_VERSION"))),
            ("settings", json!(settings.strategy.to_string())),
            ("max_depth", json!(settings.max_depth)),
            ("filter", filter),
            ("pilot_paths", json!(render.pilot_paths())),
            ("work", json!(render.work())),
        ];
        Self {
            scene: name.to_owned(),
            strategy: settings.strategy.name().to_owned(),
            sampler: settings.strategy.sampler_name().to_owned(),
            seed: settings.seed,
            warnings: [scene_warnings, &notes(render)].concat(),
            details: details.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
            ..Self::default()
        }
    }

    /// Completes what [`Self::begin`] gave with the figures and warnings of a film.
    pub(super) fn measured(mut self, film: &Film, census: &Census, seconds: f64) -> Self {
        let &Census { pixels, color, samples, rel_mse, too_few, heavy, .. } = census;
        self.details.insert("rel_mse_is_lower_bound".to_owned(), json!(too_few + heavy > MANY_UNTRUSTED * pixels));
        self.warnings.extend(warnings(&self.strategy, film, heavy / pixels));
        self.note_bias(film.bias);
        self.note_removed(census.removed_share());
        let (width, height, mean) = (film.window.width, film.window.height, (color / pixels).into());
        Self { width, height, spp: samples / pixels, seconds, mean, rel_mse: rel_mse / pixels, ..self }
    }
}

/// `heavy` is the share of heavy-tailed pixels.
fn warnings(strategy: &str, film: &Film, heavy: f64) -> Vec<String> {
    let mut warnings = Vec::new();
    if heavy > MANY_HEAVY {
        let advice = if strategy == Strategy::new(Estimator::Auto).name() { "more samples" } else { "--strategy auto" };
        warnings.push(format!(
            "{} of the pixels are heavy-tailed: rare bright paths dominate them, so their variance is probably \
             underestimated. Try {advice}, or `mistrace probe` to see those paths",
            percent(heavy)
        ));
    }
    let has_faults = |tile: &&Tile| tile.pixels.iter().any(|pixel| pixel.faults() > 0);
    let pixels =
        film.tiles.par_iter().filter(has_faults).flat_map_iter(|tile| tile.window.positions().zip(&tile.pixels));
    let faulty: Vec<_> = pixels.filter(|(_, pixel)| pixel.faults() > 0).map(|(position, _)| position).collect();
    if let Some([x, y]) = faulty.first() {
        warnings.push(format!(
            "{} pixels had a sample that was not finite, which counts as 0; replay them with `mistrace probe --pixel {x},{y}`",
            faulty.len()
        ));
    }
    warnings
}

/// Where the strategy has had to depart from its definition.
fn notes(render: &Render) -> Vec<String> {
    let (strategy, scene) = (render.settings().strategy, render.tracer().scene);
    let name = strategy.name();
    let note = match strategy.heuristic() {
        Heuristic::Only(BSDF) if scene.lights.has_delta() => {
            format!("`{name}` cannot find point or directional lights, so light sampling supplies them")
        }
        Heuristic::Only(LIGHT) if scene.has_delta_lobes() => {
            format!("`{name}` cannot find lights in mirrors or through glass, so BSDF sampling supplies them")
        }
        _ if strategy.estimator == Estimator::Optimal && !scene.is_clear() => {
            format!("`{name}` uses balance weights in a scene with media or masked lamps")
        }
        _ => return Vec::new(),
    };
    vec![note]
}
