use super::kit::*;

pub const LESSON: Lesson = Lesson {
    name: "unbiased",
    title: "Every proposal gives the same mean",
    claim: "Any valid proposal gives the right mean. It decides only the variance, which falls as 1/N.",
    parameters: &[Parameter::real("a", -0.5, [-0.9, 2.5], "the third proposal is (a + 1) xᵃ"), Parameter::spp(16)],
    exercises: &[
        ("a=1.8", "Give the third proposal nearly the integrand's shape, and watch its variance collapse."),
        ("spp=64", "Take four times the samples. The errors under the pictures should halve."),
    ],
    teach,
};

fn teach(lab: &mut Lab) -> Result<()> {
    lab.text(
        "To integrate f, draw N points from a density q, the proposal, and average f/q. Places that q visits too often \
         count for less in exactly that proportion, so q cancels from the mean. It does not cancel from the variance.",
    );
    lab.formula("Î = (1/N) Σ f(x_{i}) / q(x_{i}),    E[Î] = ∫f = I,    Var[Î] = (∫f²/q − I²) / N");

    lab.section(EXPERIMENT);
    lab.text("Integrate f = 3x² from 0 to 1, where I = 1, with three proposals of the form (a + 1) xᵃ.");
    let f = |x: f64| 3.0 * x * x;
    let shapes = plot("The integrand and the proposals", Axis::linear("x"), Axis::linear("density").range(0.0, 3.0));
    let means = plot("All reach the same mean", Axis::log("samples N"), Axis::linear("estimate").range(0.5, 1.5));
    let variances = plot("Variance falls as 1/N", Axis::log("samples N"), Axis::log("variance of the estimate"));
    let mut plots = [shapes, means, variances];
    for a in [0.0, 1.0, lab.get("a")] {
        let (name, proposal, theory) = (format!("a = {}", number(a)), Density::Power(a), power_variance(2.0, a));
        let sample = sample_integral(f, proposal, 200_000, &mut lab.random);
        let measured = [1, 4, 16, 64].map(|count| {
            let runs = lab.repeat(10_000, |random| sample_integral(f, proposal, count, random).plain().value);
            (count as f64, Estimate::variance_of(&runs))
        });
        lab.check(format!("{name}: the mean is 1"), 1.0, sample.plain());
        lab.check(format!("{name}: the variance at N = 64 is (∫f²/q − 1)/64"), theory / 64.0, measured[3].1);
        let [shapes, means, variances] = plots;
        plots = [
            shapes.line(&name, curve(0.002, 1.0, |x| proposal.pdf(&x))),
            means.running_mean(&name, sample.contributions()),
            variances.line(&name, log_curve(1.0, 64.0, |count| theory / count)).measured(&name, measured),
        ];
    }
    let [shapes, means, variances] = plots;
    lab.figure(
        [shapes.dashed("f", curve(0.0, 1.0, f)).color(Color::INK), means.horizontal("truth", 1.0), variances],
        "In the last plot the lines are the formula, and each point is the variance of 10,000 separate estimates. A \
         better proposal lowers the line. None changes its slope.",
    );

    lab.section(RENDERER);
    lab.text(
        "A pixel is an integral over directions: f is the surface's reflectance times the light that arrives, and a \
         strategy is a proposal. The first two below know nothing of the lamp. The third draws points on it.",
    );
    let (studio, spp) = (Stage::still_life().lamp().sky(0.08).build()?, lab.count("spp"));
    let reference = studio.reference(lab);
    let panels = [Estimator::Uniform, Estimator::Cosine, Estimator::Light].map(Strategy::new).map(|strategy| {
        let image = studio.render(lab, strategy, spp);
        lab.check(format!("the {strategy} image has the reference's mean"), 1.0, image.share_of(&reference));
        image.against(&reference, format!("{strategy} sampling, {spp} spp"))
    });
    lab.figure(
        panels,
        "One image, three amounts of noise. The dark pixels are paid for by the bright ones beside them. Under each \
         picture is its mean with a 95% interval; spp stands for samples per pixel.",
    );
    let [few, many] = [2, 8].map(|spp| {
        let [first, second] = [(); 2].map(|()| studio.render(lab, Strategy::new(Estimator::Cosine), spp));
        first.squared_error(&second)
    });
    lab.check("four times the samples leave a quarter of an image's variance", 0.25, many.over(few));
    Ok(())
}
