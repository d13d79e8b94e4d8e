use std::f64::consts::TAU;

use super::kit::*;

pub const LESSON: Lesson = Lesson {
    name: "self-normalized",
    title: "Dividing by the sum of the weights",
    claim: "Self-normalising needs no constants and costs a bias of order 1/N. It wins where the integrand is nearly flat.",
    parameters: &[Parameter::real("sigma", 2.0, [1.3, 3.0], "the proposal is N(0, σ²)"), Parameter::spp(4)],
    exercises: &[
        ("spp=1", "With one sample the weight cancels, and nothing corrects for the proposal."),
        ("spp=32", "Watch the map of the bias fade faster than the noise."),
    ],
    teach,
};

fn teach(lab: &mut Lab) -> Result<()> {
    lab.text(
        "Often the target p is known only up to a constant, as a Bayesian posterior is. Dividing by the sum of the \
         weights w = p/q instead of by N cancels the constant. A ratio of two random sums is biased, but its bias \
         falls as 1/N while its noise falls as 1/√N, so the bias soon stops mattering.",
    );
    lab.formula("Ĩ = Σ w_{i} f_{i} / Σ w_{i},    bias ≈ −E[w² (f − I)] / N,    Var ≈ E[w² (f − I)²] / N");

    lab.section(EXPERIMENT);
    let sigma = lab.get("sigma");
    lab.text(format!(
        "Estimate the mean of f = x² + c under p = N(0, 1), from q = N(0, {sigma}²). The constant c is nothing to the \
         self-normalised estimate, but the plain one multiplies it by noisy weights. The mean weight Ẑ estimates \
         the missing constant Z without bias; its logarithm, which is what model comparison needs, comes out too low."
    ));
    let draw = |count, offset: f64, random: &mut Random| {
        Weighted::draw(count, || {
            let (x, weight) = draw_gaussian(sigma, random);
            (x * x + offset, weight)
        })
    };
    let normalized = |sample: &Weighted| sample.self_normalized().map_or(f64::NAN, |estimate| estimate.value);
    let with_weight = |f: &dyn Fn(f64) -> f64| normal_mean(|x| f(x) * normal::pdf(x) / gaussian(x, sigma));
    let (bias, spread) = (-with_weight(&|x| x * x - 1.0), with_weight(&|x| (x * x - 1.0).powi(2)));
    let plain_spread = |c: f64| with_weight(&|x| (x * x + c).powi(2)) - (1.0 + c).powi(2);
    let log_bias = (gaussian_second_moment(sigma) - 1.0) / 2.0;

    let by_count = [4, 16, 64, 256].map(|count| {
        // Each error less its first-order term, whose mean is 0: the same bias, with far less noise.
        let runs = lab.repeat(8000, |random| {
            let sample = draw(count, -1.0, random);
            let (error, z) = (normalized(&sample), sample.normalizer().value);
            [error, error - sample.plain().value, z - 1.0 - z.ln()]
        });
        (count as f64, [variance(&runs, |run| run[0]), mean(&runs, |run| run[1]), mean(&runs, |run| run[2])])
    });
    let (count, [measured_spread, measured_bias, measured_log_bias]) = by_count[3];
    for (claim, theory, measured) in [
        ("N × bias is −E[w² (f − I)]", bias, measured_bias),
        ("N × variance is E[w² (f − I)²]", spread, measured_spread),
        ("N × the shortfall of ln Ẑ is Var(w)/2", log_bias, measured_log_bias),
    ] {
        lab.check_roughly(claim, theory, scaled(measured, count), 8.0 / count * theory);
    }
    let by_offset = [-1.0, 0.0, 1.0, 2.0, 3.0, 4.0].map(|offset| {
        let runs = lab.repeat(2000, |random| {
            let sample = draw(128, offset, random);
            [sample.plain().value, normalized(&sample)]
        });
        (offset, [0, 1].map(|kind| scaled(variance(&runs, |run| run[kind]), 128.0)))
    });
    lab.check("N × the plain variance at c = 4", plain_spread(4.0), by_offset[5].1[0]);
    let unnormalized = lab.repeat(100_000, |random| {
        let x = sigma * random.normal();
        (-x * x / 2.0).exp() / gaussian(x, sigma)
    });
    lab.check(
        "the mean weight of exp(−x²/2) is Z = √(2π)",
        TAU.sqrt(),
        Weighted::of_weights(unnormalized).normalizer(),
    );
    lab.figure(
        [
            plot("Bias falls faster than noise", Axis::log("samples N"), Axis::log("error"))
                .line("noise, as 1/√N", log_curve(4.0, 256.0, |count| (spread / count).sqrt()))
                .points("noise, as 1/√N", by_count.map(|(count, measured)| (count, measured[0].value.sqrt())))
                .line("bias, as 1/N", log_curve(4.0, 256.0, |count| bias / count))
                .measured("bias, as 1/N", by_count.map(|(count, measured)| (count, measured[1]))),
            plot("Neither always wins", Axis::linear("constant c"), Axis::linear("N × variance").starting_at(0.0))
                .line("plain", curve(-1.0, 4.0, plain_spread))
                .measured("plain", by_offset.map(|(offset, measured)| (offset, measured[0])))
                .line("self-normalised", curve(-1.0, 4.0, |_| spread))
                .measured("self-normalised", by_offset.map(|(offset, measured)| (offset, measured[1]))),
            plot("Ẑ is unbiased, but ln Ẑ is low", Axis::log("samples N"), Axis::log("ln Z − mean of ln Ẑ"))
                .line("Var(w) / 2N", log_curve(4.0, 256.0, |count| log_bias / count))
                .measured("Var(w) / 2N", by_count.map(|(count, measured)| (count, measured[2]))),
        ],
        "Lines are the formulas, which hold for large N. Points are measured over thousands of runs.",
    );

    lab.section(RENDERER);
    lab.text(
        "With uniform directions on a matte surface, the weight is w = 2 cos θ and f is the light that arrives. In the \
         open f is constant, and self-normalising removes all noise. In a shadow it is biased: with few samples the \
         weights partly cancel, so that something on the horizon darkens too much and something overhead too little.",
    );
    let (studio, spp) = (Stage::still_life().sky(1.0).width(120).build()?, lab.count("spp"));
    let (paths, reference) = (studio.paths(Estimator::Uniform).centred(), studio.reference(lab));
    // Sums of w f and of w.
    let sums = |pixel, count: usize, random: &mut Random| {
        let cosines: Vec<f64> = (0..count).map(|_| random.uniform()).collect();
        let steerings: Vec<_> = cosines.iter().map(|&cosine| Steering::at_cosine(cosine, 1.0, random)).collect();
        let light: Rgb = paths.follow(pixel, &steerings).into_iter().sum();
        (light, 2.0 * cosines.iter().sum::<f64>() as f32)
    };
    let [plain, normalized, bias] = studio.paint_many(lab, 1, |pixel, random| {
        // Pooled, the samples of many renders have almost no bias, and their noise cancels from the difference.
        let renders: Vec<_> = (0..(256 / spp).max(8)).map(|_| sums(pixel, spp, random)).collect();
        let pooled = renders.iter().map(|sums| sums.0).sum::<Rgb>() / renders.iter().map(|sums| sums.1).sum::<f32>();
        let typical = renders.iter().map(|(light, weight)| light / weight).sum::<Rgb>() / renders.len() as f32;
        [renders[0].0 / spp as f32, renders[0].0 / renders[0].1, typical - pooled]
    });
    let colors = ColorScale::new("bias in luminance", Scale::linear(-0.04, 0.04), Palette::Diverging);
    lab.figure(
        [
            plain.against(&reference, format!("Plain, {spp} spp")),
            normalized.against(&reference, format!("Self-normalised, {spp} spp")),
            Panel::map("The bias of self-normalising", &bias.map(|index| brightness(bias.colors[index])), &colors),
        ],
        "The same rays in both pictures. Blue is too dark and red too bright.",
    );

    let (pixel, point) = paths.pixel_at(Vector::new(-0.4, 0.0, 0.55));
    let (mut by_cosine, mut by_angle) = (1.0, 1.0);
    for (centre, radius) in BALLS {
        let way = (Vector::from(centre) - point).as_dvec3();
        let sine_squared = f64::from(radius * radius) / way.length_squared();
        by_cosine -= sine_squared * way.normalize().y;
        by_angle -= 1.0 - (1.0 - sine_squared).sqrt();
    }
    let runs = lab.repeat(200_000, |random| {
        let (light, weight) = sums(pixel, 1, random);
        [light, light / weight].map(brightness)
    });
    lab.check(
        "beside the large ball, the plain estimate sees the cosine-weighted sky",
        GREY * by_cosine,
        mean(&runs, |run| run[0]),
    );
    lab.check("there, one self-normalised sample sees the unweighted sky", GREY * by_angle, mean(&runs, |run| run[1]));
    Ok(())
}
