//! Says what a render is, and what a user should know before trusting it.

use serde_json::json;

use super::Summary;
use super::draw::percent;
use crate::description::Filter;
use crate::film::{Layers, Status};
use crate::path::{BSDF, Estimator, LIGHT};
use crate::render::Render;
use crate::stats::mis::Heuristic;

/// The share of heavy-tailed pixels from which the user is warned.
const MANY_HEAVY: f64 = 0.05;

impl Summary {
    /// The summary of a render, with its own warnings after the scene's.
    pub fn of(name: &str, render: &Render, layers: &Layers, seconds: f64, scene_warnings: &[String]) -> Self {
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
            ("rel_mse_is_lower_bound", json!(super::error_is_lower_bound(layers))),
        ];
        Self {
            scene: name.to_owned(),
            strategy: settings.strategy.name().to_owned(),
            sampler: settings.strategy.sampler_name().to_owned(),
            seed: settings.seed,
            width: layers.width,
            height: layers.height,
            spp: layers.spp(),
            seconds,
            mean: layers.mean().into(),
            rel_mse: layers.rel_mse(),
            warnings: [scene_warnings, &warnings(render, layers)].concat(),
            details: details.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
        }
    }
}

fn warnings(render: &Render, layers: &Layers) -> Vec<String> {
    let mut warnings = notes(render);
    let heavy = layers.share(Status::HeavyTail);
    if heavy > MANY_HEAVY {
        let advice =
            if render.settings().strategy.estimator == Estimator::Auto { "more samples" } else { "--strategy auto" };
        warnings.push(format!(
            "{} of the pixels are heavy-tailed: rare bright paths dominate them, so their variance is probably \
             underestimated. Try {advice}, or `mistrace probe` to see those paths",
            percent(heavy)
        ));
    }
    let window = render.film.window;
    let faulty = |(index, pixel)| (render.film.pixel(index).faults() > 0).then_some(pixel);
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
