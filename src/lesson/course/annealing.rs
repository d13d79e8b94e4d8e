use std::f64::consts::TAU;

use super::kit::*;

use crate::stats::anneal::{Annealed, anneal, even_ladder, metropolis};

pub const LESSON: Lesson = Lesson {
    name: "annealing",
    title: "A ladder of temperatures",
    claim: "Where one step from proposal to target fails, many small steps succeed, and the weight stays exact.",
    parameters: &[
        Parameter::real("distance", 4.0, [1.0, 6.0], "how far the target lies from the proposal"),
        Parameter::whole("rungs", 1024, [256, 2048], "the rungs of the ladder in the picture"),
        Parameter::real("roughness", 0.003, [0.002, 0.2], "the roughness α of the ball"),
    ],
    exercises: &[
        (
            "distance=6",
            "Move the target away. The rungs needed grow as distance², and the samples of one step as exp(distance²).",
        ),
        ("roughness=0.1", "On a rougher ball the single step is good enough, and the ladder is wasted work."),
    ],
    teach,
};

fn teach(lab: &mut Lab) -> Result<()> {
    lab.text(
        "If the target p̃ lies where the proposal q never goes, no weight can save the estimate of its integral Z. \
         Annealed importance sampling builds a ladder of densities between the two. At each rung a sample picks up a \
         small factor of weight, and then moves by a Markov chain that suits that rung. The mean weight is Z however \
         badly the chains mix: poor mixing costs variance, never bias.",
    );
    lab.formula("p_{β} ∝ q^{1−β} p̃^{β},    w = Π_{t} (p̃/q)(x_{t})^{β_{t} − β_{t−1}},    E[w] = Z");

    lab.section(EXPERIMENT);
    let mu = lab.get("distance");
    lab.text(format!(
        "Go from q = N(0, 1) to p̃ = exp(−(x − μ)²/2) with μ = {mu}, so that Z = √(2π). Each rung is a normal density \
         centred on βμ. With T equal steps and perfect moves, the effective share of the samples is exp(−μ²/T)."
    ));
    let climb = |rungs: usize, is_perfect: bool, random: &mut Random| {
        let states = (0..200).map(|_| random.normal()).collect();
        let step = |x: &mut f64, beta: f64, random: &mut Random| match is_perfect {
            true => *x = beta * mu + random.normal(),
            false => metropolis(x, *x + 2.0 * random.normal(), random, |x| -(x - beta * mu).powi(2) / 2.0),
        };
        anneal(states, &even_ladder(rungs), 0.0, random, |x| mu * x - mu * mu / 2.0 + TAU.sqrt().ln(), step)
    };
    let mut ess = plot("More rungs, more even weights", Axis::log("rungs T"), Axis::linear("ESS / N").range(0.0, 1.0));
    let mut estimates =
        plot("One step is usually far too low", Axis::log("rungs T"), Axis::log("estimate of Z").range(0.01, 30.0));
    for (name, is_perfect) in [("perfect moves", true), ("one Metropolis move a rung", false)] {
        let sweep = [1, 4, 16, 64, 256].map(|rungs| {
            let runs = lab.repeat(60, |random| climb(rungs, is_perfect, random));
            let brief = |run: &Annealed<f64>| (run.normalizer.value, run.ess_shares[rungs - 1]);
            (rungs as f64, runs.iter().map(brief).unzip::<_, _, Vec<_>, Vec<_>>())
        });
        let (rungs, (normalizers, shares)) = &sweep[4];
        lab.check(format!("{name}: the mean weight is Z"), TAU.sqrt(), mean(normalizers, |&z| z));
        if is_perfect {
            let theory = (-mu * mu / rungs).exp();
            lab.check_roughly(
                "ESS/N is exp(−μ²/T) at T = 256",
                theory,
                mean(shares, |&share| share),
                (1.0 - theory) / 50.0,
            );
        }
        ess = ess.points(name, sweep.iter().map(|(rungs, runs)| (*rungs, quantile(&runs.1, 0.5))));
        estimates = estimates
            .band(name, sweep.iter().map(|(rungs, runs)| (*rungs, quantile(&runs.0, 0.1), quantile(&runs.0, 0.9))))
            .points(name, sweep.iter().map(|(rungs, runs)| (*rungs, quantile(&runs.0, 0.5))));
    }
    let rung = |beta: f64| curve(-3.0, mu + 3.0, move |x| normal::pdf(x - beta * mu));
    let ladder = plot("Neighbouring rungs overlap", Axis::linear("x"), Axis::linear("density"))
        .line("proposal", rung(0.0))
        .line("target", rung(1.0));
    let ladder = [0.2, 0.4, 0.6, 0.8]
        .into_iter()
        .fold(ladder, |plot, beta| plot.line("rungs", rung(beta)).color(Color::GREY).thin());
    lab.figure(
        [
            ladder,
            ess.dashed("exp(−μ²/T)", log_curve(1.0, 256.0, |rungs| (-mu * mu / rungs).exp())).color(Color::INK),
            estimates.horizontal("Z", TAU.sqrt()),
        ],
        "Medians of 60 runs of 200 samples; the bands hold 80% of the runs. T = 1 is plain importance sampling. It is \
         unbiased too, but its mean rests on runs so rare that you will not see one.",
    );

    lab.section(RENDERER);
    lab.text(
        "Suppose that we could evaluate a polished metal but had no way to sample it. The proposal is then the cosine, \
         and the target is the light that a direction carries: a needle. Raising it to a power β < 1 blunts the \
         needle, so the ladder runs from a matte ball through ever shinier ones, and a ray is led to the mirror \
         direction.",
    );
    let sky =
        |theta: f32, turn: f32| match (theta < 1.65, ((12.0 * turn) as u32 + (4.0 * theta) as u32).is_multiple_of(2)) {
            (true, _) => Rgb::new(0.1, 0.25, 0.7).lerp(Rgb::new(0.8, 0.7, 0.6), (theta / 1.65).powi(3)),
            (false, true) => Rgb::new(0.6, 0.3, 0.15),
            (false, false) => Rgb::splat(0.12),
        };
    let ball = |roughness| Stage::lone_ball(metal(roughness)).painted_sky([192, 96], sky).width(72).build();
    let (roughness, rungs) = (lab.get("roughness"), lab.count("rungs"));
    let studio = ball(roughness)?;
    let (paths, reference) = (studio.paths(Estimator::Cosine), studio.reference(lab));
    let [one_step, annealed] = studio.paint_many(lab, 1, |pixel, random| match paths.seen(pixel) {
        Some(_) => {
            let sum: Rgb = paths.samples(pixel, rungs, random).into_iter().sum();
            [sum / rungs as f32, anneal_pixel(&paths, pixel, rungs, roughness, random)]
        }
        None => [paths.sample(pixel, random); 2],
    });
    // A rougher ball has weights even enough for a sharp test.
    let (rougher, pixel) = (ball(0.1)?, [36, 20]);
    let (paths, direct) = (rougher.paths(Estimator::Cosine), rougher.paths(Estimator::Bsdf));
    let climbed =
        Estimate::mean_of(lab.repeat(3000, |random| brightness(anneal_pixel(&paths, pixel, 64, 0.1, random))));
    let sampled = Estimate::mean_of(lab.repeat(20_000, |random| brightness(direct.sample(pixel, random))));
    lab.check("at α = 0.1, an annealed pixel has the mean of one that samples the metal", 1.0, climbed.over(sampled));
    lab.figure(
        [
            reference.panel("Reference"),
            one_step.against(&reference, format!("One step, {rungs} samples")),
            annealed.against(&reference, format!("One sample, {rungs} rungs")),
        ],
        "The same number of rays in both, and both are unbiased. With one step most pixels never find the needle, and \
         a few are blinding. A real renderer samples the metal directly; the ladder is for targets that offer no such \
         shortcut.",
    );
    Ok(())
}

/// One annealed sample. Its state is the two numbers that choose the direction, and the light that they find.
fn anneal_pixel(paths: &Paths, pixel: Pixel, rungs: usize, roughness: f64, random: &mut Random) -> Rgb {
    let place = [random.uniform(), random.uniform()];
    let state = |[u, v]: [f64; 2], random: &mut Random| {
        let chosen = [(0, place[0]), (1, place[1]), (DIRECTION[0], u), (DIRECTION[1], v)];
        let color = paths.follow(pixel, &[Steering::new(&chosen, 1.0, random)])[0];
        ([u, v], color, brightness(color).max(1e-12).ln())
    };
    let step = |current: &mut ([f64; 2], Rgb, f64), beta: f64, random: &mut Random| {
        // Steps of many sizes, from the whole square down to the needle's width, and smaller as it sharpens.
        let size = 0.5 * (4.0 * roughness).powf((2.5 * beta - 1.45 + 1.4 * random.uniform()).clamp(0.0, 1.0));
        let candidate = state(current.0.map(|u| (u + size * random.normal()).rem_euclid(1.0)), random);
        metropolis(current, candidate, random, |state| beta * state.2);
    };
    let first = state([random.uniform(), random.uniform()], random);
    // The needle takes over from its surroundings near β = 1/2, so the rungs crowd there.
    let crowd = |even: f64| 0.5 + 0.4 * (even - 0.5) + 2.4 * (even - 0.5).powi(3);
    let ladder: Vec<f64> = even_ladder(rungs).into_iter().map(crowd).collect();
    let annealed = anneal(vec![first], &ladder, 0.0, random, |state| state.2, step);
    let (_, color, log_luminance) = annealed.particles.states[0];
    color * (annealed.normalizer.value / log_luminance.exp()) as f32
}
