//! A probe's plots.

use super::words;
use crate::output::draw::{Axis, Color, Plot, number, percent};
use crate::probe::{Diagnosis, Estimator, Exceedance, Method, Moment, Samples};
use crate::stats::Estimate;
use crate::stats::pareto::Pareto;

const LUMINANCE: &str = "luminance of one sample, y";

/// `count + 1` values from `low` to `high` in equal ratios.
fn ladder(low: f64, high: f64, count: usize) -> impl Iterator<Item = f64> + Clone {
    (0..=count).map(move |step| low * (high / low).powf(step as f64 / count as f64))
}

pub fn causes(diagnosis: &Diagnosis) -> Plot {
    let kinds = || diagnosis.kinds.iter().take(3).zip(0..).map(|(kind, at)| (kind, f64::from(at)));
    Plot::new("Where the noise comes from")
        .x(Axis::categories(kinds().map(|(kind, _)| words::name(kind.cause).0)))
        .y(Axis::linear("share in %"))
        .bars("of the light", kinds().map(|(kind, at)| (at - 0.35, at, 100.0 * kind.mean_share)))
        .bars("of the variance", kinds().map(|(kind, at)| (at, at + 0.35, 100.0 * kind.variance_share)))
}

pub fn histogram(samples: &Samples) -> Plot {
    const BINS: usize = 48;
    let lit = || samples.values.iter().copied().filter(|&value| value > 0.0);
    let least = lit().fold(f64::INFINITY, f64::min).max(samples.moments.mean / 100.0);
    let edges: Vec<f64> = ladder(least / 1.05, 1.05 * lit().fold(0.0, f64::max), BINS).collect();
    let mut counts = [0.0; BINS + 2];
    samples.values.iter().for_each(|value| counts[edges.partition_point(|edge| edge <= value)] += 1.0);
    let bins = edges.windows(2).zip(&counts[1..]).filter(|bin| *bin.1 > 0.0);
    let plot = Plot::new("Samples")
        .x(Axis::log(LUMINANCE))
        .y(Axis::log("samples").starting_at(0.5))
        .bars("", bins.map(|(edges, &count)| (edges[0], edges[1], count)))
        .vertical("mean", samples.moments.mean);
    let left_out = percent(counts[0] / samples.values.len() as f64);
    if counts[0] > 0.0 { plot.caption(format!("{left_out} are black or too dark to show.")) } else { plot }
}

pub fn running_mean(samples: &Samples, history: &[Moment]) -> Plot {
    let point = |moment: &Moment| (moment.moments.count as f64, moment.moments.mean);
    let band = |moment: &Moment| interval(moment.moments.count as f64, moment.moments.estimate());
    let jumps = || history.iter().filter(|moment| moment.is_jump).map(point);
    let (mean, reach) = (samples.moments.mean, samples.moments.variance().sqrt());
    let highest = jumps().map(|jump| jump.1).fold(0.0, f64::max);
    let top = (mean + reach.min(1.5 * mean)).max(1.1 * highest.min(5.0 * mean));
    let plot = Plot::new("Running mean")
        .x(Axis::log("samples"))
        .y(Axis::linear("luminance").range((mean - reach).max(0.0), top))
        .band("mean and 95% interval", history.iter().map(band))
        .line("mean and 95% interval", history.iter().map(point))
        .horizontal("", mean);
    if highest > 0.0 { plot.points("jump", jumps()).color(Color::RED) } else { plot }
}

fn interval(at: f64, estimate: Estimate) -> (f64, f64, f64) {
    let [low, high] = estimate.interval();
    (at, low.max(0.0), high)
}

pub fn ess(history: &[Moment]) -> Plot {
    let counts = || history.iter().map(|moment| moment.moments.count as f64);
    Plot::new("Effective sample size")
        .x(Axis::log("samples"))
        .y(Axis::log("ESS"))
        .line("measured", counts().zip(history.iter().map(|moment| moment.moments.ess())))
        .dashed("if all were equal", counts().map(|count| (count, count)))
        .color(Color::MUTED)
}

fn fitted(fit: &Pareto, share: f64, end: f64) -> impl Iterator<Item = (f64, f64)> {
    ladder(fit.threshold.max(end * 1e-9), end, 80).map(move |y| (y, share * fit.survival(y)))
}

pub fn tail(samples: &Samples) -> Plot {
    let count = samples.values.len() as f64;
    let low = samples.fit.map_or(0.0, |fit| fit.threshold).min(samples.moments.mean).max(samples.moments.mean / 100.0);
    let points = samples.survival().into_iter().filter(|point| point.0 >= low);
    let title = samples.khat.map_or("Tail".into(), |khat| format!("Tail, k̂ = {}", number(khat)));
    let plot = Plot::new(title)
        .x(Axis::log(LUMINANCE))
        .y(Axis::log("share of samples above y").range(0.5 / count, 1.0))
        .points("samples", points)
        .thin();
    let Some(fit) = samples.fit.filter(|fit| fit.threshold > 0.0) else { return plot };
    let share = fit.length as f64 / count;
    plot.line("Pareto fit", fitted(&fit, share, fit.maximum))
        .dashed("slope of k = ½", [fit.threshold, fit.maximum].map(|y| (y, share * (fit.threshold / y).powi(2))))
        .color(Color::MUTED)
}

pub fn estimators(samples: &Samples, estimators: &[Estimator; 3]) -> Plot {
    let placed = || estimators.iter().zip([0.0, 1.0, 2.0]);
    let short = format!("{} samples: mean, and 90% of renders", samples.short_count());
    let all = "all samples: 95% interval";
    Plot::new("Plain, clipped and smoothed")
        .x(Axis::categories(estimators.iter().map(|each| each.name)))
        .y(Axis::linear("luminance"))
        .horizontal("", samples.moments.mean)
        .intervals(&short, placed().map(|(each, at)| (at - 0.12, each.short_range[0], each.short_range[1])))
        .points(&short, placed().map(|(each, at)| (at - 0.12, each.short_mean)))
        .intervals(all, placed().map(|(each, at)| interval(at + 0.12, each.estimate)))
        .points(all, placed().map(|(each, at)| (at + 0.12, each.estimate.value)))
}

pub fn exceedance(samples: &Samples, exceedance: &Exceedance) -> Plot {
    let (threshold, mut last) = (exceedance.threshold, f64::INFINITY);
    let mut is_new = |chance: f64| (chance < 0.97 * last).then(|| last = chance).is_some();
    let curve: Vec<_> =
        exceedance.subset.curve().into_iter().map(|[y, chance]| (y, chance)).filter(|at| is_new(at.1)).collect();
    let low = samples.moments.mean.min(threshold / 2.0);
    let shown = |points: Vec<(f64, f64)>| points.into_iter().filter(move |point| point.0 >= low);
    let chances = exceedance.attempts[..3].iter().filter_map(|attempt| Some(attempt.probability.ok()?.value / 30.0));
    let floor = chances.fold(0.1 / samples.values.len() as f64, f64::min);
    let mut plot = Plot::new("Chance of a brighter sample")
        .x(Axis::log(LUMINANCE))
        .y(Axis::log("chance of exceeding y").range(floor, 1.0))
        .vertical("threshold", threshold)
        .points(&Method::Direct.to_string(), shown(samples.survival()))
        .thin()
        .line(&Method::Subset.to_string(), shown(curve));
    if let Some(tail) = exceedance.fit.as_ref().filter(|tail| tail.pareto.threshold < threshold) {
        let points = fitted(&tail.pareto, tail.share, 1.5 * threshold).collect();
        plot = plot.dashed(&Method::Extrapolation.to_string(), shown(points));
    }
    for attempt in &exceedance.attempts {
        if let (Ok(chance), name) = (attempt.probability, attempt.method.to_string()) {
            let color = color(attempt.method);
            plot = plot.intervals(&name, [(threshold, chance.interval[0], chance.interval[1])]);
            plot = plot.points(&name, [(threshold, chance.value)]).color(color);
        }
    }
    let failed = exceedance.attempts.iter().filter(|attempt| attempt.probability.is_err());
    let failed: Vec<String> = failed.map(|attempt| attempt.method.to_string()).collect();
    if failed.is_empty() {
        plot
    } else {
        plot.caption(format!("No estimate at the threshold from {}.", failed.join(", ")))
    }
}

fn color(method: Method) -> Color {
    match method {
        Method::Direct => Color::BLUE,
        Method::Subset => Color::ORANGE,
        Method::Extrapolation => Color::GREEN,
        Method::CrossEntropy => Color::PINK,
    }
}

pub fn levels(exceedance: &Exceedance) -> Plot {
    let levels: Vec<f64> = exceedance.subset.levels.iter().map(|level| level.threshold).collect();
    let plot = Plot::new("Climbing to the threshold")
        .x(Axis::linear("level or round").starting_at(0.0))
        .y(Axis::log("luminance reached"))
        .horizontal("threshold", exceedance.threshold);
    [(Method::Subset, &levels), (Method::CrossEntropy, &exceedance.rounds)].into_iter().fold(
        plot,
        |plot, (method, heights)| {
            let (name, points) = (method.to_string(), (1..).map(f64::from).zip(heights.iter().copied()));
            plot.line(&name, points.clone()).color(color(method)).points(&name, points)
        },
    )
}
