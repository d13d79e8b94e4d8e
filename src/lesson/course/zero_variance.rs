use super::kit::*;

pub const LESSON: Lesson = Lesson {
    name: "zero-variance",
    title: "The perfect proposal",
    claim: "Variance vanishes as the proposal takes the shape of the integrand.",
    parameters: &[
        Parameter::real("n", 2.0, [0.5, 8.0], "the integrand is (n + 1) xⁿ"),
        Parameter::real("a", 0.6, [-0.5, 1.5], "the middle pictures draw directions in proportion to cosᵃ θ"),
        Parameter::spp(1),
    ],
    exercises: &[
        (
            "a=0.95",
            "Come close to the cosine. Variance grows with the square of the mismatch, so close is nearly perfect.",
        ),
        ("a=1.5", "Overshoot. A proposal that is too narrow leaves bright specks, not dark ones."),
    ],
    teach,
};

fn teach(lab: &mut Lab) -> Result<()> {
    lab.text(
        "If q is proportional to f, then f/q is the same for every sample and one sample is exact. There are two \
         catches. The constant of proportion is the integral that we are looking for. And if f changes sign, the best \
         proposal follows |f| and some variance remains. So the perfect proposal is a guide: copy as much of the \
         integrand's shape as you can sample.",
    );
    lab.formula("q* = |f| / ∫|f|,    N Var[Î] = (∫|f|)² − I²");

    lab.section(EXPERIMENT);
    let n = lab.get("n");
    lab.text(format!(
        "Integrate f = (n + 1) xⁿ with n = {n} from 0 to 1, and sweep the proposal (a + 1) xᵃ through a = n."
    ));
    let f = |x: f64| (n + 1.0) * x.powf(n);
    let sweep = [0.0, 0.25, 0.5, 0.75, 1.0, 1.15, 1.3].map(|share| {
        let sample = sample_integral(f, Density::Power(share * n), 100_000, &mut lab.random);
        (share * n, Estimate::variance_of(&sample.contributions().collect::<Vec<_>>()))
    });
    for (a, measured) in [sweep[0], sweep[2], sweep[4]] {
        lab.check(format!("the variance of one sample at a = {a}"), power_variance(n, a), measured);
    }
    let halfway = sample_integral(f, Density::Power(n / 2.0), 100_000, &mut lab.random);
    lab.check("halfway to the perfect proposal, the mean is still 1", 1.0, halfway.plain());
    // f = 3x - 1 has the integral 1/2, and |f| has 5/6. Under the best proposal every sample is ±5/6.
    let signed = lab.repeat(100_000, |random| {
        loop {
            let value = 3.0 * random.uniform() - 1.0;
            if 2.0 * random.uniform() < value.abs() {
                break value / (value.abs() / (5.0 / 6.0));
            }
        }
    });
    lab.check(
        "f = 3x − 1 changes sign, and keeps (∫|f|)² − I² under q*",
        25.0 / 36.0 - 0.25,
        Estimate::variance_of(&signed),
    );

    let (furnace, pixel) = furnace()?;
    let paths = furnace.paths(Estimator::Uniform);
    let rendered = [0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5].map(|a| {
        let samples = lab.repeat(20_000, |random| {
            brightness(paths.follow(pixel, &[Steering::tilted(Density::Power(a), random)])[0]) / GREY
        });
        (a, Estimate::variance_of(&samples))
    });
    for (a, measured) in [rendered[0], rendered[2], rendered[4]] {
        lab.check_roughly(format!("a pixel's relative variance at a = {a}"), power_variance(1.0, a), measured, 1e-6);
    }
    let values = plot("What one sample gives", Axis::linear("x"), Axis::linear("f / q").range(0.0, n + 1.0));
    let values = [0.0, 0.5 * n, n, 1.3 * n].into_iter().fold(values, |plot, a| {
        plot.line(&format!("a = {}", number(a)), curve(0.001, 1.0, |x| f(x) / Density::Power(a).pdf(&x)))
    });
    let variances = |title: &str, n: f64, measured: [(f64, Estimate); 7]| {
        plot(title, Axis::linear("exponent a of the proposal"), Axis::linear("variance of one sample"))
            .measured("measured", measured)
            .dashed("theory", curve(0.0, 1.5 * n, |a| power_variance(n, a)))
            .color(Color::INK)
    };
    lab.figure(
        [
            values,
            variances("Variance is 0 at a = n", n, sweep),
            variances("The same in a pixel, with n = 1", 1.0, rendered),
        ],
        "The flatter f/q is, the less it matters where a sample falls. The last plot comes from the ball below.",
    );

    lab.section(RENDERER);
    lab.text(
        "Under an even sky, the integrand of a matte surface is cos θ: the case n = 1. Cosine sampling is then \
         perfect, and one sample per pixel gives a finished image. Shadows are a factor of the integrand that it does \
         not copy, and the noise returns exactly where they fall.",
    );
    let (a, spp) = (lab.get("a"), lab.count("spp"));
    let captions =
        ["A grey ball alone, for which a flat disc is the right answer.", "With a floor, the sky is partly hidden."];
    for (studio, caption) in [furnace, Stage::still_life().sky(1.0).build()?].into_iter().zip(captions) {
        let paths = studio.paths(Estimator::Uniform);
        let panels = [(0.0, "Uniform"), (a, "In between"), (1.0, "Cosine")].map(|(a, name)| {
            let image = studio.paint(lab, &paths, spp, |_, random| Steering::tilted(Density::Power(a), random));
            image.panel(format!("{name}: a = {a}, {spp} spp"))
        });
        lab.figure(panels, caption);
    }
    Ok(())
}
