use super::kit::*;

pub const LESSON: Lesson = Lesson {
    name: "degeneracy",
    title: "When one weight takes all",
    claim: "The effective sample size collapses with dimension and with divergence, and can look healthy when it is not.",
    parameters: &[
        Parameter::real("sigma", 2.0, [1.1, 3.0], "the proposal is N(0, σ²) along each axis"),
        Parameter::whole("bounces", 12, [4, 24], "the most bounces in the room"),
        Parameter::spp(16),
    ],
    exercises: &[
        ("sigma=1.2", "A better proposal only delays the collapse. At which dimension is a tenth of the sample left?"),
        ("bounces=24", "Follow the light further. Nearly every pixel goes dark, although the mean has not changed."),
    ],
    teach,
};

const COUNT: usize = 1000;

fn teach(lab: &mut Lab) -> Result<()> {
    lab.text(
        "Kish's effective sample size (ESS) says how many equal weights a set of unequal ones is worth: N if all are \
         alike, and 1 if one dominates. In d dimensions a weight is a product of d factors, so a small mismatch on \
         each axis compounds. More generally, the number of samples needed grows at least exponentially with the \
         Kullback-Leibler divergence from target to proposal.",
    );
    lab.formula("ESS = (Σw)² / Σw²,    ESS/N → 1 / E[w²] = E[w_{1}²]^{−d},    E[w²] ≥ exp KL(p‖q)");

    lab.section(EXPERIMENT);
    let sigma = lab.get("sigma");
    lab.text(format!(
        "The target is a standard normal. The proposal is first N(0, {sigma}²) along each of d axes, then N(μ, 1) in \
         one dimension, where KL = μ²/2 and E[w²] = exp(2 KL), and last the narrow N(0, σ²) of the lesson on infinite \
         variance."
    ));
    let product =
        |dimension: u32, random: &mut Random| (0..dimension).map(|_| draw_gaussian(sigma, random).1).product();
    let shifted = |kl: f64, random: &mut Random| (-(2.0 * kl).sqrt() * random.normal() - kl).exp();
    let ess_share = |lab: &mut Lab, count: usize, weight: &(dyn Fn(&mut Random) -> f64 + Sync)| {
        let runs = lab.repeat(25, |random| Weighted::draw(count, || (1.0, weight(random))).ess() / count as f64);
        quantile(&runs, 0.5)
    };
    let by_dimension =
        [1, 2, 4, 8, 12, 16, 24, 32].map(|d| (f64::from(d), ess_share(lab, COUNT, &|random| product(d, random))));
    let by_kl =
        [0.1, 0.5, 1.0, 2.0, 3.0, 4.0, 6.0].map(|kl| (kl, ess_share(lab, COUNT, &|random| shifted(kl, random))));
    let mut unseen =
        plot("It cannot see what was not drawn", Axis::log("samples N"), Axis::linear("ESS / N").range(0.0, 1.0));
    for sigma in [0.7, 0.5] {
        let shares = [100, 1000, 10_000, 100_000]
            .map(|n| (n as f64, ess_share(lab, n, &|random| draw_gaussian(sigma, random).1)));
        let name = format!("σ = {sigma}, whose limit is 0");
        unseen = unseen.points(&name, shares).line(&name, shares).thin();
    }
    let collapse = |title, x: &str, measured: &[(f64, f64)], theory| {
        plot(title, Axis::linear(x), Axis::log("ESS / N").range(1e-5, 1.0))
            .points("measured", measured.iter().copied())
            .dashed("1 / E[w²]", theory)
            .color(Color::INK)
            .horizontal("one sample", 1.0 / COUNT as f64)
    };
    let second = gaussian_second_moment(sigma);
    lab.figure(
        [
            collapse("Collapse with dimension", "dimension d", &by_dimension, curve(0.0, 32.0, |d| second.powf(-d))),
            collapse("Collapse with divergence", "KL(p‖q)", &by_kl, curve(0.0, 6.0, |kl| (-2.0 * kl).exp())),
            unseen,
        ],
        "Medians of 25 runs, with N = 1000 in the first two plots. The measured ESS leaves the theory on the hopeful \
         side, because the large weights that would lower it have not been drawn. A low ESS proves trouble; a high one \
         does not prove health.",
    );
    let runs = lab.repeat(20, |random| {
        let mut inverse =
            |weight: &dyn Fn(&mut Random) -> f64| 1e4 / Weighted::draw(10_000, || (1.0, weight(random))).ess();
        [
            inverse(&|random| product(1, random)),
            inverse(&|random| product(4, random)),
            inverse(&|random| shifted(0.25, random)),
        ]
    });
    let claims = ["N/ESS is E[w²] in one dimension", "and its fourth power in four", "N/ESS is exp(2 KL) at KL = ¼"];
    for (index, theory) in [second, second.powi(4), 0.5_f64.exp()].into_iter().enumerate() {
        // Twenty runs estimate their own error poorly, hence a further 1%.
        lab.check_roughly(claims[index], theory, mean(&runs, |run| run[index]), 0.01 * theory);
    }

    lab.section(RENDERER);
    lab.text(
        "A path's dimension is its length. Here paths cross a closed room, and their directions are drawn uniformly \
         instead of by the cosine. Each bounce multiplies the weight by 2 cos θ, whose mean is 1 and mean square 4/3. \
         That harmless factor leaves (3/4)ᵈ of the samples after d bounces.",
    );
    let (bounces, spp) = (lab.count("bounces"), lab.count("spp"));
    let studio = Stage::room(|_| matte(Rgb::ONE)).glowing(7, Rgb::ONE).depth(bounces + 1).width(120).build()?;
    let paths = studio.paths(Estimator::Uniform);
    // Where all is white and glows with 1, the light found after d bounces is the path's weight.
    let after = |segments: &[Segment], d: usize| segments.get(d).map_or(Rgb::ZERO, |segment| segment.light);
    let picture = Stage::room(matte).glowing(1, Rgb::splat(1.2)).depth(4).width(120).build()?.reference(lab);
    let images = studio.paint_many(lab, spp, |pixel, random| {
        let segments = paths.segments(pixel, random);
        [1, bounces].map(|d| picture.at(pixel) * after(&segments, d))
    });
    let runs = lab.repeat(60_000, |random| paths.segments([60, 45], random));
    let weights = |d: usize| runs.iter().map(move |segments| brightness(after(segments, d)));
    lab.check("the mean weight of a path of 4 bounces is 1", 1.0, Estimate::mean_of(weights(4)));
    lab.check("its mean square is (4/3)⁴", (4.0_f64 / 3.0).powi(4), Estimate::mean_of(weights(4).map(|w| w * w)));
    let in_pixel = plot("ESS of one pixel", Axis::linear("bounces d"), Axis::log("ESS / N"))
        .points(
            "60,000 paths",
            (0..=bounces).map(|d| (d as f64, Moments::from_iter(weights(d)).ess() / runs.len() as f64)),
        )
        .dashed("(3/4)ᵈ", curve(0.0, bounces as f64, |d| 0.75_f64.powf(d)))
        .color(Color::INK);
    lab.figure(
        [
            Exhibit::from(images[0].panel(format!("Weights of 1 bounce, {spp} spp"))),
            images[1].panel(format!("Weights of {bounces} bounces, {spp} spp")).into(),
            in_pixel.into(),
        ],
        "Each pixel of a clean picture is multiplied by the mean weight of its paths, which ought to be 1. So all of \
         this noise comes from the weights. Russian roulette is off.",
    );
    Ok(())
}
