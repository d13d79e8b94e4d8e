use super::kit::*;
use crate::description::{Scattering, Texture};

pub const LESSON: Lesson = Lesson {
    name: "path-weights",
    title: "Reweighting whole paths",
    claim: "A path's weight is a product of ratios. Weighting each reward by the ratios before it, \
            and no others, cuts the variance.",
    parameters: &[
        Parameter::real("spread", 0.5, [0.1, 0.6], "each ratio is 1 plus or minus this"),
        Parameter::real("clip", 1.2, [1.0, 2.0], "the clipped estimator cuts each ratio at this"),
        Parameter::spp(32),
    ],
    exercises: &[
        ("spread=0.1", "Bring the two behaviours close together, as trust-region methods do. The products stay tame."),
        ("clip=1", "Clip every ratio at 1. The picture is the calmest of all, and much too dark."),
    ],
    teach,
};

const NAMES: [&str; 3] = ["whole path", "per decision", "per decision, clipped"];

/// The three estimates of a path's total reward, from each step's ratio and the reward that follows it.
fn reweigh(steps: impl IntoIterator<Item = (f64, Rgb)>, clip: f64) -> [Rgb; 3] {
    let (mut product, mut clipped, mut sums) = (1.0, 1.0, [Rgb::ZERO; 3]);
    for (ratio, reward) in steps {
        (product, clipped) = (product * ratio as f32, clipped * ratio.min(clip) as f32);
        sums = [sums[0] + reward, sums[1] + product * reward, sums[2] + clipped * reward];
    }
    [product * sums[0], sums[1], sums[2]]
}

fn teach(lab: &mut Lab) -> Result<()> {
    lab.text(
        "Paths drawn under one behaviour can tell what another would have earned. Reinforcement learning calls this \
         off-policy evaluation. Each step t has a ratio ρ, its chance under the target over its chance as drawn. The \
         obvious estimator multiplies the total reward by all the ratios. But a reward cannot depend on what happens \
         after it: the later ratios have mean 1 and add only noise, so leave them out.",
    );
    lab.formula("whole path: (Π_{t} ρ_{t}) Σ_{t} r_{t},    per decision: Σ_{t} (ρ_{1} ⋯ ρ_{t}) r_{t}");

    lab.section(EXPERIMENT);
    let (spread, clip) = (lab.get("spread"), lab.get("clip"));
    lab.text(format!(
        "Every step pays 1, and its ratio is 1 − {spread} or 1 + {spread} on the toss of a coin. Over T steps the true \
         reward is T. A third estimator clips each ratio at {clip}."
    ));
    let (square, kept) = (1.0 + spread * spread, (1.0 - spread + (1.0 + spread).min(clip)) / 2.0);
    let steps_to = |length: f64| (1..=length as i32).map(f64::from);
    let means = |length: f64| [length, length, steps_to(length).map(|t| kept.powf(t)).sum()];
    let variances = |length: f64| {
        let per_decision = steps_to(length).map(|t| (square.powf(t) - 1.0) * (2.0 * (length - t) + 1.0)).sum();
        [length * length * (square.powf(length) - 1.0), per_decision]
    };
    let toss = |random: &mut Random| 1.0 + spread.copysign(random.uniform() - 0.5);
    let sweep = [1, 2, 4, 6, 8, 10, 12].map(|length| {
        let path = |random: &mut Random| {
            reweigh((0..length).map(|_| (toss(random), Rgb::ONE)), clip).map(|sum| f64::from(sum.x))
        };
        (f64::from(length), lab.repeat(100_000, path))
    });
    let mut mean_plot = plot("Clipping loses the late rewards", Axis::linear("steps T"), Axis::linear("mean"));
    let mut variance_plot = plot("Variance grows exponentially", Axis::linear("steps T"), Axis::log("variance"));
    for (index, name) in NAMES.into_iter().enumerate() {
        let measured = sweep.each_ref().map(|(length, runs)| (*length, mean(runs, |run| run[index])));
        lab.check(format!("{name}: the mean of 10 steps"), means(10.0)[index], measured[5].1);
        mean_plot = mean_plot.line(name, steps_to(12.0).map(|t| (t, means(t)[index]))).measured(name, measured);
        if index < 2 {
            let measured = sweep.each_ref().map(|(length, runs)| (*length, variance(runs, |run| run[index])));
            lab.check(format!("{name}: the variance of 10 steps"), variances(10.0)[index], measured[5].1);
            variance_plot =
                variance_plot.line(name, steps_to(12.0).map(|t| (t, variances(t)[index]))).measured(name, measured);
        }
    }
    let mut products = plot("Most products dwindle", Axis::linear("step t"), Axis::log("ρ₁ ⋯ ρₜ"));
    for _ in 0..20 {
        let walk = std::iter::successors(Some(1.0), |product| Some(product * toss(&mut lab.random)));
        products = products.line("20 paths", (0..=30).map(f64::from).zip(walk)).thin();
    }
    let typical = curve(0.0, 30.0, |t| (1.0 - spread * spread).powf(t / 2.0));
    lab.figure(
        [products.dashed("median", typical).color(Color::INK).horizontal("mean", 1.0), variance_plot, mean_plot],
        "The mean product stays at 1 only because a few paths become huge. Lines in the last two plots are exact, and \
         points are measured.",
    );

    lab.section(RENDERER);
    lab.text(
        "These paths are traced in a room of half-polished grey metal, and then reweighted for a room of coloured \
         plaster without tracing another path. A decision is a bounce, its ratio is the plaster's density for that \
         direction over the metal's, and the reward is the light found there. A path tracer's throughput is a \
         per-decision weight.",
    );
    let room =
        |dress: &dyn Fn(Rgb) -> Scattering| Stage::room(dress).glowing(1, Rgb::splat(1.2)).depth(7).width(120).build();
    let polished =
        Scattering::Blend { from: matte(Rgb::splat(0.5)).into(), to: metal(0.25).into(), amount: Texture::grey(0.5) };
    let (drawn, target, spp) = (room(&|_| polished.clone())?, room(&matte)?, lab.count("spp"));
    let (paths, reference) = (drawn.paths(Estimator::Bsdf), target.reference(lab));
    let [as_drawn, whole, each, clipped] = drawn.paint_many(lab, spp, |pixel, random| {
        let segments = paths.segments(pixel, random);
        let [whole, each, clipped] = reweigh(replay(&segments, &target), clip);
        [segments.iter().map(|segment| segment.light).sum(), whole, each, clipped]
    });
    lab.check("whole-path weights give the plaster room's mean", 1.0, whole.share_of(&reference));
    lab.check("so do per-decision weights", 1.0, each.share_of(&reference));
    let replays = lab.repeat(20_000, |random| replay(&paths.segments([60, 30], random), &target));
    let product = |steps: &[(f64, Rgb)], bounces: usize| steps.iter().take(bounces + 1).map(|step| step.0).product();
    let ess = |bounces| Moments::from_iter(replays.iter().map(|steps| product(steps, bounces))).ess();
    lab.check("the product of six bounces' ratios has mean 1", 1.0, mean(&replays, |steps| product(steps, 6)));
    lab.figure(
        [
            Exhibit::from(as_drawn.panel(format!("The paths as drawn, {spp} spp"))),
            reference.panel("The target, rendered directly").into(),
            plot("What each bounce costs a pixel", Axis::linear("bounces"), Axis::linear("ESS / N").range(0.0, 1.0))
                .points(
                    "product of ratios",
                    (0..=6).map(|bounces| (bounces as f64, ess(bounces) / replays.len() as f64)),
                )
                .into(),
        ],
        "Two rooms of the same shape, lit by the ceiling. Most light is found within a bounce or two, while the \
         effective sample size is still high.",
    );
    lab.figure(
        [
            whole.against(&reference, "Whole path"),
            each.against(&reference, "Per decision"),
            clipped.against(&reference, "Per decision, clipped"),
        ],
        "All three come from the metal room's paths. Whole-path weights put noise even on the ceiling, whose light was \
         seen before any decision was made.",
    );
    Ok(())
}

/// Each segment's ratio, and the light that it would have found in the target scene.
fn replay(segments: &[Segment], target: &Studio) -> Vec<(f64, Rgb)> {
    let (mut steps, mut throughput, mut ratio) = (Vec::new(), Rgb::ONE, 1.0);
    for (index, segment) in segments.iter().enumerate() {
        let Some((ray, surface)) = segment.ray.and_then(|ray| Some((ray, target.scene.intersect(&ray)?))) else {
            // The metal can fail to draw a direction, which the plaster never does.
            steps.push((0.0, Rgb::ZERO));
            break;
        };
        steps.push((ratio, throughput * surface.emitted(&ray).map_or(Rgb::ZERO, |emitted| emitted.0)));
        if let Some(Segment { ray: Some(next), pdf, .. }) = segments.get(index + 1) {
            let scattering = surface.part.material.bsdf(&surface.shading, -ray.direction).eval(next.direction);
            ratio = f64::from(scattering.pdf / pdf);
            throughput *= scattering.value / scattering.pdf.max(f32::MIN_POSITIVE);
        }
    }
    steps
}
