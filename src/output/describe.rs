//! Says what a render is, and what a user should know before trusting it.

use serde_json::json;

use super::Summary;
use super::draw::percent;
use crate::description::Filter;
use crate::film::{Film, Layers, Status};
use crate::path::{BSDF, Estimator, LIGHT, Strategy};
use crate::render::Render;
use crate::stats::mis::Heuristic;

/// The share of heavy-tailed pixels from which the user is warned.
const MANY_HEAVY: f64 = 0.05;

impl Summary {
    /// The summary of a render, with its own warnings after the scene's.
    pub fn of(name: &str, render: &Render, layers: &Layers, seconds: f64, scene_warnings: &[String]) -> Self {
        Self::begin(name, render, scene_warnings).measured(&render.film, layers, seconds)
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
    pub fn measured(mut self, film: &Film, layers: &Layers, seconds: f64) -> Self {
        self.details.insert("rel_mse_is_lower_bound".to_owned(), json!(super::error_is_lower_bound(layers)));
        self.warnings.extend(warnings(&self.strategy, film, layers));
        self.note_bias(film.bias, layers);
        let (width, height, spp, mean) = (layers.width, layers.height, layers.spp(), layers.mean().into());
        Self { width, height, spp, seconds, mean, rel_mse: layers.rel_mse(), ..self }
    }
}

fn warnings(strategy: &str, film: &Film, layers: &Layers) -> Vec<String> {
    let mut warnings = Vec::new();
    let heavy = layers.share(Status::HeavyTail);
    if heavy > MANY_HEAVY {
        let advice = if strategy == Strategy::new(Estimator::Auto).name() { "more samples" } else { "--strategy auto" };
        warnings.push(format!(
            "{} of the pixels are heavy-tailed: rare bright paths dominate them, so their variance is probably \
             underestimated. Try {advice}, or `mistrace probe` to see those paths",
            percent(heavy)
        ));
    }
    let window = film.window;
    let faulty = |(index, pixel)| (film.pixel(index).faults() > 0).then_some(pixel);
    let mut faulty = window.positions().enumerate().filter_map(faulty);
    if let Some([x, y]) = faulty.next() {
        warnings.push(format!(
            "{} pixels had a sample that was not finite, which counts as 0; replay them with `mistrace probe --pixel {x},{y}`",
            1 + faulty.count()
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
