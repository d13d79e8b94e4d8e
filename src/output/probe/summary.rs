//! A probe's `summary.json`.

use serde_json::{Value, json};

use super::words;
use crate::path::{BSDF, Estimator, LIGHT, Technique};
use crate::probe::{Attempt, Kind, Probe, Route, Step};
use crate::sampling::Sampler;

/// What a script needs of a probe.
pub fn summary(name: &str, probe: &Probe, seconds: f64, warnings: &[String]) -> Value {
    let Probe { settings, samples, diagnosis, .. } = probe;
    let kind = |kind: &Kind| json!({ "cause": kind.cause, "mean_share": kind.mean_share, "variance_share": kind.variance_share });
    let sample = |(index, route): &(usize, Route)| json!({ "sample": index, "path": path(route) });
    let mut summary = json!({
        "scene": name,
        "version": env!("CARGO_PKG_VERSION"),
        "strategy": settings.strategy.name(),
        "settings": settings.strategy.to_string(),
        "sampler": settings.strategy.sampler_name(),
        "seed": settings.seed,
        "width": settings.film.width,
        "height": settings.film.height,
        "max_depth": settings.max_depth,
        "pixel": probe.pixel,
        "spp": samples.moments.count,
        "seconds": seconds,
        "luminance": samples.moments.estimate(),
        "sample_variance": samples.moments.variance(),
        "ess": samples.moments.ess(),
        "hits": samples.hits,
        "khat": samples.khat,
        "tail": samples.tail,
        "estimators": probe.estimators,
        "verdict": diagnosis.verdict,
        "explanation": words::verdict(probe),
        "causes": Vec::from_iter(diagnosis.kinds.iter().map(kind)),
        "camera_share": diagnosis.camera_share,
        "brightest": Vec::from_iter(probe.brightest.iter().map(sample)),
        "warnings": warnings,
    });
    if let Some(exceedance) = &probe.exceedance {
        summary["threshold"] = json!(exceedance.threshold);
        summary["exceedance"] = exceedance.attempts.iter().map(attempt).collect();
        summary["best_method"] = json!(exceedance.best.map(|best| best.0));
        summary["hidden"] = json!(exceedance.best.map(|best| best.2));
        summary["found"] = exceedance.routes.iter().map(path).collect();
    }
    summary
}

fn attempt(attempt: &Attempt) -> Value {
    let chance = attempt.probability.ok();
    json!({
        "method": attempt.method,
        "probability": chance.map(|chance| chance.value),
        "cov": chance.map(|chance| chance.cov),
        "interval": chance.map(|chance| chance.interval),
        "evaluations": attempt.evaluations,
        "failure": attempt.probability.err().map(|refusal| refusal.to_string()),
    })
}

/// An infinite density comes out as `null`.
fn path(route: &Route) -> Value {
    let vertex = |step: &Step| {
        json!({
            "object": step.object,
            "position": step.position.to_array(),
            "technique": if step.technique == Technique::Light { "light" } else { "direction" },
            "samples": step.count,
            "direction_pdf": step.pdf,
            "bsdf_pdf": step.bsdf_pdf,
            "throughput": step.throughput,
        })
    };
    json!({
        "luminance": route.sample,
        "contribution": route.value(),
        "cause": route.cause,
        "vertices": Vec::from_iter(route.steps.iter().map(vertex)),
        "light": route.light,
        "light_density": route.end.densities[LIGHT],
        "direction_density": route.end.densities[BSDF],
        "mis_weight": route.end.weight,
    })
}

/// What a user should know before trusting a probe.
pub fn warnings(probe: &Probe) -> Vec<String> {
    let (strategy, faults) = (probe.settings.strategy, probe.samples.faults.len());
    let notes = [
        (faults > 0, format!("{faults} samples were not finite, and count as 0")),
        (
            strategy.sampler == Sampler::Sobol,
            "the error bars are those of independent samples; Sobol's true error is usually smaller".into(),
        ),
        (
            strategy.estimator == Estimator::Optimal,
            "the samples have balance weights: `optimal` corrects them only as they are summed into a pixel".into(),
        ),
        (strategy.bias.any(), format!("the samples are shown as they are before {}", strategy.bias)),
        (
            strategy.methods.splitting && probe.exceedance.is_some(),
            "with --exceeds, `auto` traces without splitting, so a render's fireflies may differ from these".into(),
        ),
    ];
    notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect()
}
