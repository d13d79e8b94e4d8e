//! A probe's tables.

use super::words;
use crate::output::Table;
use crate::output::draw::{number, percent};
use crate::path::{LIGHT, Technique};
use crate::probe::{Diagnosis, Estimator, Exceedance, Method, Probe, Route, Samples};

pub fn kinds(diagnosis: &Diagnosis) -> Table {
    let mut table = Table::new(["kind", "meaning", "share of the light", "share of the variance", "brightest"]);
    for kind in &diagnosis.kinds {
        let (short, long) = words::name(kind.cause);
        table.push([
            short.into(),
            long.into(),
            percent(kind.mean_share),
            percent(kind.variance_share),
            number(kind.example.value()),
        ]);
    }
    table
}

pub fn estimators(samples: &Samples, estimators: &[Estimator; 3]) -> Table {
    let (count, short) = (samples.values.len(), samples.short_count());
    let mut table = Table::new([
        "estimator".into(),
        format!("from all {count} samples"),
        format!("light lost at {short} samples"),
        format!("RMS error at {short} samples"),
    ]);
    for each in estimators {
        table.push([
            each.name.into(),
            format!("{} ± {}", number(each.estimate.value), number(each.estimate.error)),
            percent((estimators[0].short_mean - each.short_mean) / samples.moments.mean),
            percent(each.short_error / samples.moments.mean),
        ]);
    }
    table
}

/// A path for people to read.
pub fn route(route: &Route) -> Table {
    rows(route, |value| if value.is_infinite() { "δ".into() } else { number(value.into()) })
}

/// Every path that is shown, with its numbers in full.
pub fn paths(probe: &Probe) -> Table {
    let sampled = probe.brightest.iter().chain(&probe.fault).map(|(index, route)| (format!("sample {index}"), route));
    let found = probe.exceedance.iter().flat_map(|exceedance| &exceedance.routes).zip(1..);
    let mut table = Table::new(["path"].into_iter().chain(COLUMNS));
    for (name, route) in sampled.chain(found.map(|(route, rank)| (format!("found {rank}"), route))) {
        rows(route, |value| value.to_string())
            .rows
            .into_iter()
            .for_each(|row| table.push([name.clone()].into_iter().chain(row)));
    }
    table
}

const COLUMNS: [&str; 9] =
    ["vertex", "object", "throughput", "technique", "samples", "direction pdf", "light pdf", "MIS weight", "adds"];

fn rows(route: &Route, show: impl Fn(f32) -> String) -> Table {
    let mut table = Table::new(COLUMNS);
    for (step, vertex) in route.steps.iter().zip(1..) {
        let weighed = |value| if vertex == route.steps.len() { show(value) } else { String::new() };
        let technique = match step.technique {
            Technique::Light => "light",
            _ if step.is_delta() => "specular",
            _ if step.object.is_none() => "phase function",
            _ if (step.pdf / step.bsdf_pdf - 1.0).abs() < 1e-2 => "BSDF",
            _ => "direction",
        };
        table.push([
            vertex.to_string(),
            words::place(step),
            show(step.throughput),
            technique.into(),
            show(step.count),
            show(step.pdf),
            weighed(route.end.densities[LIGHT] / step.light_count),
            weighed(route.end.weight),
            String::new(),
        ]);
    }
    table.push(["light", &route.light, "", "", "", "", "", "", &show(route.value() as f32)]);
    table
}

pub fn attempts(exceedance: &Exceedance) -> Table {
    let mut table = Table::new(["method", "chance", "95% interval", "paths", "direct sampling would need"]);
    for attempt in &exceedance.attempts {
        let (interval, saving) = attempt.probability.map_or_else(
            |_| Default::default(),
            |chance| {
                let needed = (1.0 - chance.value) / (chance.value * chance.cov.powi(2));
                let steers = matches!(attempt.method, Method::Subset | Method::CrossEntropy) && needed.is_finite();
                let saving = format!("{} times as many", number(needed / attempt.evaluations as f64));
                (chance.interval.map(number).join(" to "), if steers { saving } else { String::new() })
            },
        );
        table.push([
            attempt.method.to_string(),
            words::outcome(attempt),
            interval,
            attempt.evaluations.to_string(),
            saving,
        ]);
    }
    table
}

pub fn levels(exceedance: &Exceedance) -> Table {
    let mut table =
        Table::new(["level", "threshold", "share above it", "chance so far", "moves accepted", "correlation γ"]);
    for (level, rank) in exceedance.subset.levels.iter().zip(1..) {
        table.push([
            format!("{rank}"),
            number(level.threshold),
            percent(level.share),
            number(level.probability * level.share),
            percent(level.acceptance),
            number(level.correlation),
        ]);
    }
    table
}
