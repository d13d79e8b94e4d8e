use super::kit::*;

pub const LESSON: Lesson = Lesson {
    name: "support",
    title: "A proposal must cover the integrand",
    claim: "A proposal that misses part of the integrand gives a wrong answer with a small error bar.",
    parameters: &[
        Parameter::real("cover", 0.5, [0.05, 1.0], "the share of the interval that the proposal covers"),
        Parameter::real("cone", 35.0, [5.0, 90.0], "directions are drawn within this many degrees of the normal"),
        Parameter::real("defence", 0.25, [0.02, 1.0], "the share of uniform samples in the repaired proposal"),
        Parameter::spp(64),
    ],
    exercises: &[
        (
            "cover=0.98",
            "Miss only 2% of the interval. How many samples does it take before the band excludes the truth?",
        ),
        ("defence=0.02", "Make the repair as thin as possible. The mean stays right, but look at the price."),
    ],
    teach,
};

fn teach(lab: &mut Lab) -> Result<()> {
    lab.text(
        "The proposal cancels from the mean only where it is positive. Whatever lies outside it is never drawn, so no \
         sample, and no statistic of the samples, can tell that it exists. Mixing in a share α of a density that \
         covers everything repairs it: this is a defensive mixture.",
    );
    lab.formula("E[Î] = ∫_{q > 0} f,    q_{defensive} = (1 − α) q + α q_{everywhere}");

    lab.section(EXPERIMENT);
    let (cover, defence, f) = (lab.get("cover"), lab.get("defence"), |x: f64| 2.0 * x);
    lab.text(format!("Integrate f = 2x from 0 to 1, where I = 1, but draw x from 0 to {cover} only."));
    let defended_pdf = |partial: Density, x: f64| (1.0 - defence) * partial.pdf(&x) + defence;
    let draw_defended = |partial: Density, random: &mut Random| {
        let x = if random.uniform() < defence { UNIFORM } else { partial }.sample(random);
        (x, 1.0 / defended_pdf(partial, x))
    };
    let partial = Density::Box(0.0, cover);
    let wrong = sample_integral(f, partial, 100_000, &mut lab.random);
    let repaired = Weighted::draw(100_000, || {
        let (x, weight) = draw_defended(partial, &mut lab.random);
        (f(x), weight)
    });
    lab.check("the partial proposal converges to the part it covers", cover * cover, wrong.plain());
    lab.check("the defensive mixture converges to 1", 1.0, repaired.plain());
    let sweep = [0.1, 0.3, 0.5, 0.7, 0.9, 1.0]
        .map(|cover| (cover, sample_integral(f, Density::Box(0.0, cover), 100, &mut lab.random).plain()));
    lab.figure(
        [
            plot("The proposal stops short", Axis::linear("x"), Axis::linear("density").starting_at(0.0))
                .line("partial", curve(0.0, 1.0, |x| partial.pdf(&x)))
                .line("defensive", curve(0.0, 1.0, |x| defended_pdf(partial, x)))
                .dashed("f", curve(0.0, 1.0, f))
                .color(Color::INK),
            plot("Confident and wrong", Axis::log("samples N"), Axis::linear("estimate").range(0.0, 1.6))
                .running_mean("partial", wrong.contributions())
                .running_mean("defensive", repaired.contributions())
                .horizontal("truth", 1.0),
            plot("The more it misses, the surer it is", Axis::linear("share covered"), Axis::linear("estimate"))
                .measured("100 samples", sweep)
                .dashed("theory: share²", curve(0.0, 1.0, |cover| cover * cover))
                .color(Color::INK)
                .horizontal("truth", 1.0),
        ],
        "An error bar measures the scatter of the samples. It says nothing of their bias.",
    );

    lab.section(RENDERER);
    let (degrees, spp) = (lab.get("cone"), lab.count("spp"));
    lab.text(format!(
        "Directions near the normal carry the most light, so it is tempting to draw only those within {degrees}° of \
         it. Every surface that has the lamp outside its cone then goes dark, and looks perfectly converged."
    ));
    let lowest = degrees.to_radians().cos();
    let cone = Density::Box(lowest, 1.0);
    let studio = Stage::still_life().lamp().sky(0.08).width(160).build()?;
    let (paths, reference) = (studio.paths(Estimator::Uniform), studio.reference(lab));
    let wrong = studio.paint(lab, &paths, spp, |_, random| Steering::tilted(cone, random));
    let repaired = studio.paint(lab, &paths, spp, |_, random| {
        let (cosine, weight) = draw_defended(cone, random);
        Steering::at_cosine(cosine, weight, random)
    });
    lab.figure(
        [
            reference.panel("Reference"),
            wrong.against(&reference, "Cone only"),
            repaired.against(&reference, "Defensive mixture"),
        ],
        "The wrong picture is the smoother one. Less noise is no evidence of a better estimator.",
    );
    lab.check("the defensive image has the reference's mean", 1.0, repaired.share_of(&reference));
    let (furnace, pixel) = furnace()?;
    let paths = furnace.paths(Estimator::Uniform);
    let seen =
        lab.repeat(20_000, |random| brightness(paths.follow(pixel, &[Steering::tilted(cone, random)])[0]) / GREY);
    lab.check(
        "under an even sky, a pixel keeps sin²(cone) of its light",
        1.0 - lowest * lowest,
        Estimate::mean_of(seen),
    );
    Ok(())
}
