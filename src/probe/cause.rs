//! Sorts paths into kinds, and finds the kind that a pixel's variance comes from.

use rayon::prelude::*;
use serde::Serialize;

use super::{Route, Samples, Step, Subject, finite};
use crate::math::hash;
use crate::path::{BSDF, Contribution, LIGHT, Technique};
use crate::sampling::Numbers;
use crate::stats::{Moments, Random};

/// A sample is lucky if a technique with this many times its density went unused.
const LUCKY: f32 = 2.0;
/// A throughput above this has grown by chance, as no surface reflects more than it receives.
const SWOLLEN: f32 = 3.0;
/// Below this deviation of one sample, relative to the mean, a pixel is quiet.
const QUIET: f64 = 0.5;

/// A kind of path, named for what makes it noisy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// The camera sees a light.
    Emitter,
    /// It sees one in mirrors or through glass.
    Mirrored,
    /// A rough surface is lit by way of a mirror, glass or a narrow lobe.
    Caustic,
    /// A drawn direction met a light that a light sample finds far more often.
    SmallLight,
    /// A light sample fell into a lobe that a BSDF sample finds far more often.
    NarrowLobe,
    /// Weights above 1 have multiplied along the path.
    Throughput,
    Medium,
    /// Direct light that a light sample found.
    LightSample,
    /// Direct light that a drawn direction found.
    BsdfSample,
    Indirect,
}

impl Cause {
    pub(super) fn of(steps: &[&Step], end: &Contribution) -> Self {
        let Some((last, before)) = steps.split_last() else { return Self::Emitter };
        let [light, direction] = [end.densities[LIGHT], end.densities[BSDF]];
        let is_light_sample = end.technique == Technique::Light;
        let is_direct = before.iter().all(|step| step.is_delta());
        let is_decisive = end.weight > 0.5;
        if last.is_delta() && is_direct {
            Self::Mirrored
        } else if !is_light_sample && is_decisive && light > LUCKY * direction {
            Self::SmallLight
        } else if is_light_sample && is_decisive && direction > LUCKY * light {
            Self::NarrowLobe
        } else if last.is_sharp() && last.object.is_some() && before.iter().any(|step| !step.is_sharp())
            || last.is_delta()
        {
            Self::Caustic
        } else if steps.iter().any(|step| step.object.is_none()) {
            Self::Medium
        } else if last.throughput > SWOLLEN || !is_light_sample && last.bsdf_pdf > SWOLLEN * LUCKY * last.pdf {
            Self::Throughput
        } else if !is_direct {
            Self::Indirect
        } else if is_light_sample {
            Self::LightSample
        } else {
            Self::BsdfSample
        }
    }
}

/// What one kind of path does to the pixel. With `Yₖ` its part of a sample, the shares are `E[Yₖ] / E[Y]` and
/// `Cov(Yₖ, Y) / Var(Y)`. Each sums to 1 over the kinds; a kind that makes up for another has a negative one.
#[derive(Clone, Debug)]
pub struct Kind {
    pub cause: Cause,
    pub mean_share: f64,
    pub variance_share: f64,
    /// Its brightest path.
    pub example: Route,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// No sample met anything that scatters or shines.
    Empty,
    /// Samples scattered, but none found light.
    Unlit,
    /// All samples are equal.
    Constant,
    Quiet,
    /// Most of the variance comes from where in the pixel a sample falls.
    Edge,
    Noisy,
}

pub struct Diagnosis {
    pub verdict: Verdict,
    /// The kinds that occur, by falling share of the variance.
    pub kinds: Vec<Kind>,
    /// The share of the variance that the camera ray alone decides.
    pub camera_share: f64,
    /// The share of the first vertex's shadow rays that were blocked.
    pub blocked: Option<f64>,
}

/// A sample that was replayed.
struct Witness {
    index: usize,
    /// How many samples it stands for.
    weight: f64,
    parts: Vec<(Cause, f64)>,
    has_scattered: bool,
    shadow_rays: [u32; 2],
}

impl Diagnosis {
    /// Replays up to `count` of the brightest samples, and as many others to stand for the rest.
    pub fn new(subject: &Subject, samples: &Samples, count: usize) -> Self {
        let count = count.max(512);
        let witnesses = witnesses(subject, samples, count);
        let kinds = kinds(subject, samples, &witnesses);
        let camera_share = camera_share(subject, samples, count);
        let rays =
            |side: usize| witnesses.iter().map(|each| each.weight * f64::from(each.shadow_rays[side])).sum::<f64>();
        let verdict = match samples.hits {
            0 if witnesses.iter().any(|each| each.has_scattered) => Verdict::Unlit,
            0 => Verdict::Empty,
            _ if samples.is_constant() => Verdict::Constant,
            _ if samples.noise() < QUIET => Verdict::Quiet,
            _ if camera_share > 0.5 => Verdict::Edge,
            _ => Verdict::Noisy,
        };
        Self {
            verdict,
            kinds,
            camera_share,
            blocked: Some(rays(1) / (rays(0) + rays(1))).filter(|share| !share.is_nan()),
        }
    }
}

fn witnesses(subject: &Subject, samples: &Samples, count: usize) -> Vec<Witness> {
    let mut brightest = samples.brightest(count.min(samples.hits as usize));
    brightest.sort_unstable();
    let others = (0..samples.values.len()).filter(|index| brightest.binary_search(index).is_err());
    let others: Vec<usize> = others.take(count).collect();
    let weight = (samples.values.len() - brightest.len()) as f64 / others.len() as f64;
    let chosen = brightest.par_iter().map(|&index| (index, 1.0)).chain(others.par_iter().map(|&index| (index, weight)));
    let witness = |(index, weight)| {
        let replay = subject.replay(subject.numbers(index));
        let parts = replay.parts().filter(|part| part.1 > 0.0 && replay.value.is_finite()).collect();
        Witness { index, weight, parts, has_scattered: replay.has_scattered, shadow_rays: replay.shadow_rays }
    };
    chosen.map(witness).collect()
}

fn kinds(subject: &Subject, samples: &Samples, witnesses: &[Witness]) -> Vec<Kind> {
    struct Sums {
        cause: Cause,
        mean: f64,
        covariance: f64,
        brightest: (f64, usize),
    }
    let total: f64 = witnesses.iter().map(|each| each.weight * samples.values[each.index]).sum();
    let mut all: Vec<Sums> = Vec::new();
    for &Witness { index, weight, ref parts, .. } in witnesses {
        let deviation = samples.values[index] - total / samples.values.len() as f64;
        for &(cause, value) in parts {
            let place = all.iter().position(|sums| sums.cause == cause).unwrap_or_else(|| {
                all.push(Sums { cause, mean: 0.0, covariance: 0.0, brightest: (value, index) });
                all.len() - 1
            });
            let sums = &mut all[place];
            sums.mean += weight * value;
            sums.covariance += weight * value * deviation;
            if value > sums.brightest.0 {
                sums.brightest = (value, index);
            }
        }
    }
    let variance: f64 = all.iter().map(|sums| sums.covariance).sum();
    let kind = |sums: &Sums| {
        let example = subject.replay(subject.numbers(sums.brightest.1)).brightest_of(|cause| cause == sums.cause)?;
        let variance_share = if samples.is_constant() { 0.0 } else { sums.covariance / variance };
        Some(Kind { cause: sums.cause, mean_share: sums.mean / total, variance_share, example })
    };
    let mut kinds: Vec<Kind> = all.iter().filter_map(kind).collect();
    kinds.sort_by(|a, b| b.variance_share.total_cmp(&a.variance_share).then(b.mean_share.total_cmp(&a.mean_share)));
    kinds
}

/// Sobol's first-order index: the covariance of two samples that share their camera ray, over the variance.
fn camera_share(subject: &Subject, samples: &Samples, count: usize) -> f64 {
    if samples.is_constant() {
        return 0.0;
    }
    let pair = |index: usize| {
        let mut random = Random::new(hash(subject.seed("pairs"), index as u64));
        let values = &[(); 4].map(|()| random.uniform() as f32);
        [(); 2].map(|()| finite(subject.luminance(Numbers::Stored { values, seed: random.seed() }, &mut ())))
    };
    let pairs: Vec<[f64; 2]> = (0..count).into_par_iter().map(pair).collect();
    let [sums, differences] =
        [1.0, -1.0].map(|sign| Moments::from_iter(pairs.iter().map(|[a, b]| a + sign * b)).variance());
    let variance = ((sums + differences) / 4.0).max(samples.moments.variance());
    ((sums - differences) / 4.0 / variance).max(0.0)
}
