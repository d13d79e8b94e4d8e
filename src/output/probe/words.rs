//! A probe's findings in sentences.

use crate::output::draw::{number, percent};
use crate::path::{BSDF, Estimator, LIGHT, Technique};
use crate::probe::{Attempt, Cause, Exceedance, Method, Probe, Route, Samples, Step, Verdict};
use crate::stats::pareto::Tail;

/// The main findings, a line each, for a terminal.
pub fn findings(probe: &Probe) -> String {
    let mut lines = vec![format!("Pixel {},{}. {}", probe.pixel[0], probe.pixel[1], facts(probe)), verdict(probe)];
    lines.extend(advice(probe).map(String::from));
    if let Some(rare) = &probe.exceedance {
        lines.push(exceedance(rare));
        lines.extend(rare.attempts.iter().map(|attempt| format!("  {:19}{}", attempt.method, outcome(attempt))));
    }
    lines.join("\n")
}

/// What the pixel is like, and why.
pub fn verdict(probe: &Probe) -> String {
    let (samples, diagnosis) = (&probe.samples, &probe.diagnosis);
    let (count, mean) = (samples.moments.count, number(samples.moments.mean));
    match diagnosis.verdict {
        Verdict::Empty => "This pixel is exactly black: the camera sees nothing there that shines or scatters.".into(),
        Verdict::Unlit => format!(
            "This pixel is black: none of {count} samples found light. If any reaches it, it does so in under {} of the \
             samples (95% confidence).",
            percent((3.0 / count as f64).min(1.0))
        ),
        Verdict::Constant => match diagnosis.kinds.first().filter(|kind| kind.cause == Cause::Emitter) {
            Some(kind) => format!(
                "This pixel has no noise: every sample sees {} directly, with luminance {mean}.",
                kind.example.light
            ),
            None => format!("This pixel shows no noise: all {count} samples have luminance {mean}."),
        },
        Verdict::Quiet => format!("This pixel is quiet: {} {}", spread(samples), cause(probe)),
        Verdict::Edge | Verdict::Noisy => format!("This pixel is noisy: {} {}", spread(samples), cause(probe)),
    }
}

fn spread(samples: &Samples) -> String {
    let (noise, needed) = (samples.noise(), (samples.noise() / 0.01).powi(2).ceil());
    let times = if noise < 1.0 { format!("{} of", percent(noise)) } else { format!("{} times", number(noise)) };
    let bound = if matches!(samples.tail, Tail::Heavy | Tail::TooFew) { "at least" } else { "about" };
    let needed = if needed > 1.0 { format!("{bound} {} samples", roughly(needed)) } else { "one sample".into() };
    format!("one sample's deviation is {times} the mean, so an error of 1% takes {needed}.")
}

/// A count that is known to two digits at best.
fn roughly(count: f64) -> String {
    number(format!("{count:.1e}").parse().unwrap_or(count))
}

fn cause(probe: &Probe) -> String {
    let diagnosis = &probe.diagnosis;
    let Some(kind) = diagnosis.kinds.first() else { return String::new() };
    if diagnosis.camera_share > 0.5 && kind.cause != Cause::Emitter {
        return format!(
            "The camera ray alone decides {} of the variance: what it sees changes within the pixel, as at an edge, in \
             a texture or across a highlight.",
            percent(diagnosis.camera_share)
        );
    }
    let shadow = match diagnosis.blocked {
        Some(0.99..) if kind.cause == Cause::LightSample => " Nearly all shadow rays are blocked.".into(),
        Some(share) if kind.cause == Cause::LightSample && share > 0.02 => {
            format!(" {} of the shadow rays are blocked.", percent(share))
        }
        _ => String::new(),
    };
    format!(
        "{} of the variance and {} of the light come from {}. {}{shadow}",
        percent(kind.variance_share.min(1.0)),
        percent(kind.mean_share),
        name(kind.cause).1,
        story(&kind.example)
    )
}

/// A kind of path's short name, and its long one.
pub fn name(cause: Cause) -> (&'static str, &'static str) {
    match cause {
        Cause::Emitter => ("lamp in view", "a light that is seen directly"),
        Cause::Mirrored => ("lamp in mirror", "a light that is seen in a mirror or through glass"),
        Cause::Caustic => ("caustic", "caustics"),
        Cause::SmallLight => ("lucky direction", "drawn directions that meet a small light by luck"),
        Cause::NarrowLobe => ("lucky light sample", "light samples that fall into a narrow lobe by luck"),
        Cause::Throughput => ("large weight", "directions that were drawn too seldom for what they reflect"),
        Cause::Medium => ("fog", "light that is scattered in a medium"),
        Cause::LightSample => ("direct, by light", "direct light that light samples find"),
        Cause::BsdfSample => ("direct, by BSDF", "direct light that drawn directions find"),
        Cause::Indirect => ("indirect", "indirect light"),
    }
}

pub fn place(step: &Step) -> String {
    match step.object.as_deref() {
        None => "the medium".into(),
        Some("") if step.is_delta() => "a mirror or glass".into(),
        Some("") if step.is_sharp() => "a glossy surface".into(),
        Some("") => "a rough surface".into(),
        Some(name) => format!("“{name}”"),
    }
}

/// What happened on one path.
pub fn story(route: &Route) -> String {
    let light = &route.light;
    let Some(last) = route.steps.last() else {
        return format!("The camera ray ends on {light} if it falls on the right part of the pixel.");
    };
    let (here, [by_light, by_direction]) = (place(last), [LIGHT, BSDF].map(|at| f64::from(route.end.densities[at])));
    let rough = route.steps.iter().rev().skip(1).find(|step| !step.is_sharp());
    let first = route.steps.iter().find(|step| !step.is_delta()).unwrap_or(last);
    match route.cause {
        Cause::Emitter | Cause::Mirrored => {
            format!("Some rays reach {light} by way of {here}, while others pass it by or scatter another way.")
        }
        Cause::Caustic => format!(
            "A direction drawn at {} reaches {light} by way of {here}, and no light sample can aim for such a path.",
            place(rough.unwrap_or(first))
        ),
        Cause::SmallLight => format!(
            "A direction drawn at {here} meets {light}, which a light sample would have found {} times as often.",
            number(by_light / by_direction)
        ),
        Cause::NarrowLobe => format!(
            "A sample of {light} falls into the reflection of {here}, where a BSDF sample would have found it {} times as often.",
            number(by_direction / by_light)
        ),
        Cause::Throughput if route.end.technique == Technique::Bsdf && last.bsdf_pdf > last.throughput * last.pdf => {
            format!(
                "A direction drawn at {here} meets {light} in a lobe that the BSDF would have sampled {} times as often.",
                number(f64::from(last.bsdf_pdf / last.pdf))
            )
        }
        Cause::Throughput => {
            format!(
                "A path's throughput grows to {} before it finds {light} from {here}.",
                number(last.throughput.into())
            )
        }
        Cause::Medium => format!("What {light} adds depends on where in the medium a path happens to scatter."),
        Cause::LightSample => format!(
            "What a light sample from {here} brings depends on the light and the point that it picks, and is most from {light}."
        ),
        Cause::BsdfSample => {
            format!("What a direction drawn at {here} brings depends on whether and where it meets {light}.")
        }
        Cause::Indirect => {
            format!("A path from {} bounces to a spot on {here} that is brightly lit by {light}.", place(first))
        }
    }
}

/// What to try against the main cause.
pub fn advice(probe: &Probe) -> Option<&'static str> {
    let is_auto = probe.settings.strategy.estimator == Estimator::Auto;
    Some(match (probe.diagnosis.verdict, probe.diagnosis.kinds.first()?.cause) {
        (Verdict::Edge, _) | (Verdict::Noisy, Cause::Emitter | Cause::Mirrored) => {
            "Stratified samples (`--sampler sobol`) resolve this sooner than independent ones."
        }
        (Verdict::Noisy, _) if is_auto => "A longer render helps twice over, as auto goes on learning from it.",
        (Verdict::Noisy, Cause::SmallLight | Cause::NarrowLobe) => {
            "Multiple importance sampling (`--strategy power`) leaves each path to the technique that finds it most often."
        }
        (Verdict::Noisy, Cause::Throughput) => {
            "Drawing directions from the BSDF (`--strategy power`) keeps the weights near 1."
        }
        (Verdict::Noisy, Cause::Caustic | Cause::Indirect) => {
            "No MIS weight helps, as the lucky step is a drawn direction that does not end on a light. Path guiding \
             (`--strategy auto`) learns to send more rays that way."
        }
        (Verdict::Noisy, Cause::LightSample | Cause::BsdfSample) => {
            "A better choice of lights helps: `--strategy ris` weighs several candidates, and `--strategy auto` learns which \
             lights are visible."
        }
        _ => return None,
    })
}

/// How the numbers came about.
pub fn facts(probe: &Probe) -> String {
    let (samples, settings) = (&probe.samples, &probe.settings);
    let estimate = samples.moments.estimate();
    format!(
        "{}Strategy {}, seed {}, {}×{} pixels. The mean luminance of {} samples is {} ± {} (one standard error).",
        if probe.is_worst { "The noisiest pixel found, leaving aside the rims of lamps. " } else { "" },
        settings.strategy,
        settings.seed,
        settings.film.width,
        settings.film.height,
        samples.moments.count,
        number(estimate.value),
        number(if samples.is_constant() { 0.0 } else { estimate.error }),
    )
}

pub fn tail(samples: &Samples) -> String {
    let khat = samples.khat.map_or(String::new(), number);
    let verdict = match (samples.tail, samples.khat) {
        (Tail::TooFew, _) => "That is too few to say anything of their tail.".into(),
        (Tail::Heavy, _) => format!(
            "Their tail is heavy (k̂ = {khat}, above 0.7): brighter samples are still to come, and the error bar is \
             probably too small."
        ),
        (Tail::Moderate, _) => {
            format!("Their tail is fairly heavy (k̂ = {khat}, above 0.5): the variance settles slowly, if at all.")
        }
        (Tail::Light, _) => format!("Their tail is light (k̂ = {khat}, below 0.5), so the error bar can be trusted."),
        (Tail::Bounded, Some(k)) if k > 0.0 => format!(
            "The fit gives k̂ = {khat}, but the very brightest are alike: a rare kind of path with a bound of its own, \
             which by now has been met often enough to count."
        ),
        (Tail::Bounded, _) => "They appear to have an upper bound, so the error bar can be trusted.".into(),
    };
    format!(
        "{} of the {} samples carry light. {verdict}",
        percent(samples.hits as f64 / samples.values.len() as f64),
        samples.values.len()
    )
}

pub fn settling(samples: &Samples) -> String {
    let (ess, count) = (samples.moments.ess(), samples.values.len());
    format!(
        "The {count} samples are worth {} equal ones, or {} of their number.",
        number(ess),
        percent(ess / count as f64)
    )
}

/// The chance of a firefly, and what hides in such fireflies.
pub fn exceedance(exceedance: &Exceedance) -> String {
    let threshold = number(exceedance.threshold);
    let Some((method, probability, hidden)) = exceedance.best else {
        let known = match exceedance.routes.first() {
            Some(route) => format!("Such samples exist: one of {} was found.", number(route.sample)),
            None => "None was found.".into(),
        };
        let bound = number((3.0 / exceedance.attempts[Method::Direct as usize].evaluations as f64).min(1.0));
        return format!(
            "The chance of a sample above {threshold} could not be measured, but is below {bound} (95% confidence). {known}"
        );
    };
    let [low, high] = probability.interval.map(number);
    format!(
        "One sample in {} is above {threshold}: the chance is {} (95% interval {low} to {high}, by {method}). Such \
         samples hold {} of the pixel's mean and {} of its variance.",
        roughly(1.0 / probability.value),
        number(probability.value),
        percent(hidden.mean_share),
        percent(hidden.variance_share)
    )
}

/// One method's result, or why it has none.
pub fn outcome(attempt: &Attempt) -> String {
    match attempt.probability {
        Ok(chance) => format!("{} with a CoV of {}", number(chance.value), percent(chance.cov)),
        Err(refusal) => format!("no estimate: {refusal}"),
    }
}
