use super::kit::*;
use crate::stats::density::midpoints;
use crate::stats::mis::Heuristic;
use crate::stats::multiple::{Combination, Integral};

pub const LESSON: Lesson = Lesson {
    name: "mis",
    title: "Multiple importance sampling",
    claim: "When no one proposal fits, weigh the samples of several. That costs a little where one would have done, \
            and saves a lot where it would not.",
    parameters: &[
        Parameter::real("lobe", 0.03, [0.002, 1.0], "the half-width of the lobe"),
        Parameter::real("light", 0.1, [0.02, 0.5], "the width of the light"),
        Parameter::real("exponent", 2.0, [1.0, 8.0], "the exponent of the power heuristic"),
        Parameter::spp(8),
    ],
    exercises: &[
        (
            "lobe=0.5",
            "With a broad lobe, light sampling is nearly perfect. See how much balance spoils, and power saves.",
        ),
        ("exponent=8", "A high exponent turns the power heuristic into the maximum heuristic."),
    ],
    teach,
};

fn teach(lab: &mut Lab) -> Result<()> {
    lab.text(
        "An integrand is often a product, with a good proposal for each factor and none for the whole. Draw from each, \
         and give every sample a weight ω. Any weights that sum to 1 at each point keep the mean. The balance \
         heuristic shares in proportion to the densities (β = 1), and the power heuristic sharpens that (β = 2).",
    );
    lab.formula("F = Σ_{i} ω_{i}(x_{i}) f(x_{i}) / q_{i}(x_{i}),    ω_{i} = q_{i}^{β} / Σ_{k} q_{k}^{β}");
    lab.text(
        "Veach proved that no non-negative weights beat balance by more than a fixed amount, given below for one \
         sample from each of two proposals. It compares weightings of the same samples: it does not say that balance \
         is close to the better proposal alone. The optimal weights of Kondapaneni and others may be negative.",
    );
    lab.formula("Var_{balance} − Var_{other} ≤ I² / 2");

    lab.section(EXPERIMENT);
    lab.text(
        "The integrand is a glossy lobe times a light that is on over a short stretch. One proposal follows each \
         factor, and the integral I is 1.",
    );
    let (width, half, exponent) =
        (lab.get("lobe"), (lab.get("light") * 500.0).round() / 1000.0, lab.get("exponent") as f32);
    let (light, nodes) = (Density::Box(0.5 - half, 0.5 + half), midpoints(10_000));
    let problem = |width: f64, counts: [usize; 2]| {
        let lobe = Density::Peak(0.5, width);
        let total: f64 = nodes.iter().map(|(x, dx)| lobe.pdf(x) * light.pdf(x) * dx).sum();
        Integral {
            integrand: move |x: &f64| lobe.pdf(x) * light.pdf(x) / total,
            techniques: vec![(lobe, counts[0]), (light, counts[1])],
        }
    };
    let heuristics = [
        ("balance", Heuristic::Balance),
        ("power", Heuristic::Power(exponent)),
        ("cutoff", Heuristic::Cutoff),
        ("maximum", Heuristic::Maximum),
    ];
    let balance = Combination::MultiSample(Heuristic::Balance);
    let integral = problem(width, [1, 1]);
    let mut combinations = heuristics.map(|(name, heuristic)| (name, Combination::MultiSample(heuristic))).to_vec();
    combinations.push(("optimal", integral.optimal(&nodes)));
    let (mut exact_variances, mut measured) = (Vec::new(), Vec::new());
    for ((name, combination), place) in combinations.iter().zip(0..) {
        let (runs, theory) = (
            lab.repeat(100_000, |random| integral.sample(combination, random)),
            integral.variance(combination, &nodes),
        );
        lab.check_roughly(format!("{name}: the mean is 1"), 1.0, mean(&runs, |&run| run), 1e-4);
        // Quadrature places a jump of the weights only to within one of its cells.
        lab.check_roughly(
            format!("{name}: the variance is the integral's"),
            theory,
            Estimate::variance_of(&runs),
            0.01 * theory,
        );
        exact_variances.push((f64::from(place) - 0.35, f64::from(place) + 0.35, theory));
        measured.push((f64::from(place), Estimate::variance_of(&runs)));
    }

    let widths: Vec<f64> = (0..25).map(|step| 0.002 * 500_f64.powf(f64::from(step) / 24.0)).collect();
    let sweep = lab.each(widths.len(), |index, _| {
        let [lobe, light, both] = [[2, 0], [0, 2], [1, 1]].map(|counts| problem(widths[index], counts));
        let [power, optimal] = [combinations[1].1.clone(), both.optimal(&nodes)];
        [(&lobe, &balance), (&light, &balance), (&both, &balance), (&both, &power), (&both, &optimal)]
            .map(|(integral, combination)| integral.variance(combination, &nodes))
    });
    let excess = sweep.iter().map(|variances| variances[2] - variances[3] - 0.5).fold(0.0, f64::max);
    lab.check("over all the lobes, the most by which balance breaks Veach's bound against power", 0.0, exact(excess));
    let mut by_width = plot(
        "Each alone fails somewhere",
        Axis::log("half-width of the lobe"),
        Axis::log("variance of two samples").range(1e-4, 100.0),
    );
    for (index, name) in ["lobe alone", "light alone", "balance", "power", "optimal"].into_iter().enumerate() {
        by_width = by_width.line(name, widths.iter().zip(&sweep).map(|(&width, variances)| (width, variances[index])));
    }
    let by_width = by_width.color(Color::INK).thin();
    let (low, high) = ((0.5 - 3.0 * half).max(0.0), (0.5 + 3.0 * half).min(1.0));
    lab.figure(
        [
            plot("A product, and its two proposals", Axis::linear("x"), Axis::linear("density"))
                .line("lobe", curve(low, high, |x| integral.techniques[0].0.pdf(&x)))
                .line("light", curve(low, high, |x| light.pdf(&x)))
                .dashed("f", curve(low, high, |x| (integral.integrand)(&x)))
                .color(Color::INK),
            plot("Five weightings", Axis::categories(combinations.iter().map(|each| each.0)), Axis::linear("variance"))
                .bars("quadrature", exact_variances)
                .color(Color::SKY)
                .measured("measured", measured)
                .color(Color::INK),
            by_width.horizontal("I² / 2", 0.5),
        ],
        "Cutoff drops a proposal whose density is under a tenth of the other's, and maximum gives all to the larger. \
         In the last plot, MIS is insurance: it loses where one proposal is nearly perfect, but it never blows up.",
    );

    lab.section(RENDERER);
    lab.text(
        "Veach's scene is the last plot laid out in space: the plates run from sharp to rough, and the lamps from \
         small to large. Sampling the material (`bsdf`) fails on small lamps in rough plates, and sampling the lamps (`light`) fails on \
         large lamps in sharp plates. `mistrace compare veach-mis` takes this much further.",
    );
    let mut description = crate::import::load("veach-mis".as_ref(), &Default::default())?;
    (description.film.width, description.film.height) = (300, 300 * description.film.height / description.film.width);
    let (studio, spp) = (Studio::new(&description)?, lab.count("spp"));
    let strategy = |estimator| Strategy { exponent, ..Strategy::new(estimator) };
    let [alone, combined] = [
        [Estimator::Bsdf, Estimator::Light, Estimator::Balance],
        [Estimator::Power, Estimator::Maximum, Estimator::Optimal],
    ];
    for (row, caption) in [
        (alone, "Each technique alone, and both together."),
        (combined, "The heuristics differ far less from each other than from either technique."),
    ] {
        let panels =
            row.map(strategy).map(|strategy| studio.render(lab, strategy, spp).panel(format!("{strategy}, {spp} spp")));
        lab.figure(panels, caption);
    }
    let room = Stage::room(|_| matte(Rgb::splat(0.5))).glowing(7, Rgb::ONE).depth(3).width(80).build()?;
    for estimator in [Estimator::Balance, Estimator::Power, Estimator::Maximum, Estimator::Optimal] {
        let image = room.render(lab, strategy(estimator), 8);
        let claim = format!("{}: a glowing room of reflectance ½ renders as 1 + ½ + ¼", strategy(estimator).name());
        lab.check(claim, 1.75, mean(&image.colors, |&color| brightness(color)));
    }
    Ok(())
}
