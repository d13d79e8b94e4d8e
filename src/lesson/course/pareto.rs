use super::kit::*;
use crate::stats::pareto::{self, INFINITE_VARIANCE, Pareto, UNRELIABLE};

pub const LESSON: Lesson = Lesson {
    name: "pareto",
    title: "Diagnosing and taming a heavy tail",
    claim: "The Pareto index of the largest weights tells whether a mean can be trusted. \
            Smoothing them trades variance for bias.",
    parameters: &[
        Parameter::real("k", 0.7, [0.1, 0.9], "the tail index of the weights, and of the sky"),
        Parameter::real("clip", 3.0, [1.0, 100.0], "weights are clipped at this many times their mean"),
    ],
    exercises: &[
        ("k=0.3", "With a light tail there is nothing to repair, and clipping only does harm."),
        ("clip=30", "Clip higher. No one limit suits every k, which is why PSIS takes its own from the data."),
    ],
    teach,
};

const COUNT: usize = 2000;

fn teach(lab: &mut Lab) -> Result<()> {
    lab.text(
        "Far enough out, nearly every unbounded tail looks like a power law. Its index k says which moments exist: the \
         variance if k < ½, the mean if k < 1. Fitting the M largest weights gives the estimate k̂. Above 0.7, no \
         practical number of samples gives a reliable mean.",
    );
    lab.formula("Pr(w > x) ∝ x^{−1/k},    M = min(N/5, 3√N),    k̂ scatters by about (1 + k)/√M");
    lab.text(
        "Two biased remedies follow. Clipping cuts every weight at a limit. Pareto smoothing (PSIS) replaces the M \
         largest by evenly spaced quantiles of the fit, which keeps most of their mass and removes most of their luck.",
    );

    lab.section(EXPERIMENT);
    let (k, clip) = (lab.get("k"), lab.get("clip"));
    lab.text(format!(
        "For a uniform U, w = (1 − k) U⁻ᵏ has mean 1 and index exactly k. Each run draws {COUNT} weights."
    ));
    let draw = |k: f64, random: &mut Random| Weighted::draw(COUNT, || (1.0, (1.0 - k) * random.uniform().powf(-k)));
    let runs_at = |lab: &mut Lab, k: f64| {
        lab.repeat(400, |random| {
            let sample = draw(k, random);
            let means = [&sample, &sample.clipped(clip), &sample.smoothed()].map(|sample| sample.plain().value);
            (sample.tail().0.unwrap_or(f64::NAN), means)
        })
    };
    let (runs, tail) = (runs_at(lab, k), pareto::tail_length(COUNT as u64) as f64);
    // The fit's own bias is of order 1/M, and k̂ is drawn towards 1/2 as if by ten more values.
    lab.check_roughly("k̂ finds k", (tail * k + 5.0) / (tail + 10.0), mean(&runs, |run| run.0), 2.0 / tail);
    let scatter = (1.0 + k).powi(2) * tail / (tail + 10.0).powi(2);
    lab.check_roughly(
        "the variance of k̂ is about (1 + k)²/M",
        scatter,
        variance(&runs, |run| run.0),
        10.0 / tail * scatter,
    );
    let lost = |k: f64| k * (clip / (1.0 - k)).powf(1.0 - 1.0 / k);
    lab.check("clipping loses E[(w − limit)₊]", 1.0 - lost(k), mean(&runs, |run| run.1[1]));

    let sweep = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9].map(|k| (k, runs_at(lab, k)));
    lab.check_roughly("at k = 0.3 PSIS keeps the mean", 1.0, mean(&sweep[2].1, |run| run.1[2]), 1.0 / COUNT as f64);
    let khats = sweep.each_ref().map(|(k, runs)| {
        let khats: Vec<f64> = runs.iter().map(|run| run.0).collect();
        (*k, [0.05, 0.5, 0.95].map(|share| quantile(&khats, share)))
    });
    let mut errors = plot("What the remedies buy", Axis::linear("true k"), Axis::log("RMS error of the mean"));
    for (index, name) in ["raw", "clipped", "PSIS"].into_iter().enumerate() {
        let rms = sweep.each_ref().map(|(k, runs)| (*k, mean(runs, |run| (run.1[index] - 1.0).powi(2)).value.sqrt()));
        errors = errors.points(name, rms).line(name, rms).thin();
    }
    let sample = draw(k, &mut lab.random);
    let largest = pareto::largest(&sample.weights, tail as usize + 1);
    let ranked =
        |values: Vec<f64>| values.into_iter().zip(0..).map(|(w, rank)| (w, (f64::from(rank) + 0.5) / COUNT as f64));
    let smoothed = Pareto::fit(&largest).into_iter().flat_map(|fit| fit.smoothed()).collect();
    lab.figure(
        [
            plot(format!("One run's tail, k = {k}"), Axis::log("weight x"), Axis::log("Pr(w > x)"))
                .points("raw", ranked(largest.clone()))
                .thin()
                .line("PSIS", ranked(smoothed))
                .color(Color::GREEN)
                .dashed("theory", log_curve(largest[tail as usize], largest[0], |x| (x / (1.0 - k)).powf(-1.0 / k)))
                .color(Color::INK),
            plot("k̂ and its thresholds", Axis::linear("true k"), Axis::linear("k̂"))
                .band("median and 90% of runs", khats.map(|(k, khat)| (k, khat[0], khat[2])))
                .points("median and 90% of runs", khats.map(|(k, khat)| (k, khat[1])))
                .dashed("k̂ = k", [(0.1, 0.1), (0.9, 0.9)])
                .color(Color::INK)
                .horizontal("infinite variance", INFINITE_VARIANCE)
                .horizontal("unreliable", UNRELIABLE),
            errors.dashed("bias of clipping", curve(0.3, 0.9, lost)).color(Color::INK),
        ],
        "The diagnosis is itself noisy, so read one k̂ as a hint. The raw error is ragged for large k, because a \
         single run dominates it.",
    );

    lab.section(RENDERER);
    lab.text(
        "This sky brightens towards the zenith, so that uniformly drawn directions meet the same Pareto tail. Under \
         the balls the zenith is hidden and the samples are bounded. `mistrace render` stores k̂ for every pixel, and \
         its --clamp and --psis options apply the two remedies.",
    );
    let studio = Stage::still_life().halo(k).width(104).build()?;
    let (paths, reference) = (studio.paths(Estimator::Uniform), studio.reference(lab));
    let limit = clip * reference.mean();
    let pixels = studio.each_pixel(lab, |pixel, random| {
        let colors = paths.samples(pixel, 256, random);
        let raw = Weighted::of_weights(colors.iter().copied().map(brightness).collect());
        let hue = colors.iter().sum::<Rgb>() / raw.weights.iter().sum::<f64>().max(1e-30) as f32;
        ([&raw, &raw.clipped(limit), &raw.smoothed()].map(|sample| hue * sample.plain().value as f32), raw.tail().0)
    });
    let image = |index: usize| studio.image(pixels.iter().map(|pixel| pixel.0[index]));
    let panels = ["Raw, 256 spp", "Clipped", "PSIS"].into_iter().enumerate();
    lab.figure(
        panels.map(|(index, title)| image(index).against(&reference, title)),
        "The same samples three times. The smoother the picture, the more light it has lost.",
    );
    let (pixel, _) = paths.pixel_at(Vector::new(0.0, 0.0, 1.6));
    let samples = |count, random: &mut Random| {
        Weighted::of_weights(paths.samples(pixel, count, random).into_iter().map(brightness).collect())
    };
    let khats = lab.repeat(40, |random| samples(10_000, random).tail().0.unwrap_or(f64::NAN));
    // The cosine falls by 3% across the fitted tail, which lowers its index by about that much.
    lab.check_roughly("k̂ of a pixel on the open floor finds the sky's k", k, Estimate::mean_of(khats), 0.05);
    let colors = ColorScale::new("k̂", Scale::linear(0.0, 1.0), Palette::Magma);
    let history = samples(100_000, &mut lab.random);
    let truth = brightness(reference.at(pixel));
    let progress =
        plot("One pixel of the open floor", Axis::log("samples N"), Axis::linear("luminance").starting_at(0.0))
            .running_mean("raw", history.contributions())
            .running_mean("clipped", history.clipped(limit).contributions())
            .horizontal("reference", truth);
    let map = reference.map(|index| pixels[index].1.unwrap_or(f64::NAN));
    lab.figure(
        [
            Exhibit::from(reference.panel("Reference")),
            Panel::map("Where fireflies threaten", &map, &colors).into(),
            progress.into(),
        ],
        "The map warns of fireflies in pixels that have not had one yet. Clipping converges quickly, to the wrong \
         value.",
    );
    Ok(())
}
