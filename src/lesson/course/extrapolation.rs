use super::kit::*;
use crate::output::draw::Plot;
use crate::stats::pareto::{self, Pareto};
use crate::stats::rare::extrapolate::TailFit;

pub const LESSON: Lesson = Lesson {
    name: "extrapolation",
    title: "Beyond the data",
    claim: "A fitted tail predicts values that were never seen. It is right only while the tail goes on as it began.",
    parameters: &[
        Parameter::whole("samples", 10_000, [5000, 50_000], "the samples that each fit is made from"),
        Parameter::real("k", 0.5, [0.2, 1.0], "the index of the power law"),
        Parameter::real("gap", 0.002, [0.001, 0.005], "the distance from the lamp to the ceiling"),
    ],
    exercises: &[
        ("samples=50000", "More data narrow the bands. They do not mend a wrong model."),
        ("gap=0.005", "Lower the lamp, so that the bound comes closer to the data."),
    ],
    teach,
};

fn teach(lab: &mut Lab) -> Result<()> {
    lab.text(
        "Above a high threshold t, nearly every smooth tail approaches a generalised Pareto distribution. So fit its \
         index k and scale s to the largest samples, and read off chances far below 1/N without another evaluation. \
         Dikes are sized this way. The price is an assumption that no data can test: that nothing new happens out \
         there.",
    );
    lab.formula("Pr(g > x) ≈ Pr(g > t) (1 + k (x − t) / s)^{−1/k}");

    lab.section(EXPERIMENT);
    let (count, k) = (lab.count("samples"), lab.get("k"));
    let length = pareto::tail_length(count as u64);
    lab.text(format!(
        "Fit the largest {length} of {count} samples from three distributions. A power law is its own limit. A normal \
         tail approaches its limit very slowly. The third is a normal with a rare second cause: once in 100,000 times \
         it is five times as wide."
    ));
    let power_law = |random: &mut Random| (0..count).map(|_| random.uniform().powf(-k)).collect::<Vec<_>>();
    let normals = |second_cause: f64, random: &mut Random| -> Vec<f64> {
        (0..count).map(|_| random.normal() * if random.uniform() < second_cause { 5.0 } else { 1.0 }).collect()
    };
    let (right, slow, surprised) =
        (power_law(&mut lab.random), normals(0.0, &mut lab.random), normals(1e-5, &mut lab.random));
    let plots = [
        tail_plot(lab, "A power law: right", Axis::log("x"), &right, 1e-7_f64.powf(-k), |x| x.powf(-1.0 / k))?,
        tail_plot(lab, "A normal tail: rough", Axis::linear("x"), &slow, 6.0, normal::survival)?,
        tail_plot(lab, "A second cause: wrong", Axis::linear("x"), &surprised, 10.0, |x| {
            normal::survival(x) + 1e-5 * normal::survival(x / 5.0)
        })?,
    ];
    lab.figure(
        plots,
        "The band is the uncertainty of the fit. It does not include the chance that the model is wrong.",
    );

    let target = 1e-6_f64.powf(-k);
    let fits = lab.repeat(400, |random| Pareto::fit(&pareto::largest(&power_law(random), length + 1)));
    let fits: Vec<Pareto> = fits.into_iter().flatten().collect();
    // A fit's bias is of order one over its length.
    lab.check_roughly("the fitted index of the power law is k", k, mean(&fits, |fit| fit.shape), 2.0 / length as f64);
    let is_above = fits.iter().map(|fit| fit.survival(target) * length as f64 / count as f64 > 1e-6);
    lab.check_share("at a true chance of one in a million, half the fits are above it", 0.5, is_above);
    let covered = lab.repeat(100, |random| {
        let fit = TailFit::new(&power_law(random), length, random.seed());
        fit.is_ok_and(|fit| {
            fit.probability(target).is_some_and(|result| result.is_ok_and(|chance| chance.covers(1e-6)))
        })
    });
    lab.check_share("95% of the intervals there hold", 0.95, covered);

    lab.section(RENDERER);
    lab.text(
        "A lamp shines at the ceiling from very close. A bounce from the floor that lands at a distance r from the hot \
         spot is as bright as 1/r³, and the chance of landing that close grows as r²: a power law of index 3/2. The \
         fit rightly predicts fireflies far brighter than any yet seen. But no sample can be brighter than the centre \
         of the hot spot, and the fit runs straight through that bound.",
    );
    let room = Uplighter::new(lab.get("gap"))?;
    let paths = room.paths().centred();
    let samples =
        |random: &mut Random| paths.samples(room.pixel, count, random).into_iter().map(brightness).collect::<Vec<_>>();
    let fits = lab.repeat(60, |random| Pareto::fit(&pareto::largest(&samples(random), length + 1)));
    let fits: Vec<Pareto> = fits.into_iter().flatten().collect();
    // The form factor bends by a few per cent across the fitted disc.
    lab.check_roughly("the pixel's tail has the index 3/2", 1.5, mean(&fits, |fit| fit.shape), 0.05);
    let unseen = room.exceeded_with(3e-5);
    let errors =
        fits.iter().map(|fit| (fit.survival(unseen) * length as f64 / count as f64 / room.chance_above(unseen)).ln());
    lab.check_roughly(
        "ln(fitted / true chance) for fireflies of chance 3 in 100,000",
        0.0,
        Estimate::mean_of(errors),
        0.2,
    );

    let values = samples(&mut lab.random);
    let tail = tail_plot(lab, "Right, and then wrong", Axis::log("luminance x"), &values, 30.0 * room.peak(), |y| {
        room.chance_above(y)
    })?;
    let image = room.studio.render(lab, Strategy::new(Estimator::Power), 64);
    let so_far = plot("The mean waits for the tail", Axis::log("samples N"), Axis::log("mean luminance"))
        .line("running mean", running(values).into_iter().map(|(count, moments)| (count, moments.mean)))
        .horizontal("true mean", room.mean());
    lab.figure(
        [
            Exhibit::from(room.mark(image.panel("The scene, 64 spp"))),
            so_far.into(),
            tail.vertical("bound", room.peak()).into(),
        ],
        "An index above 1 would mean an infinite mean, which the bound prevents. Subset simulation visits the tail \
         instead of assuming it, and finds the bound.",
    );
    Ok(())
}

/// The largest values, their fit with its band out to `far`, and the truth.
fn tail_plot(
    lab: &mut Lab,
    title: &str,
    x: Axis,
    values: &[f64],
    far: f64,
    truth: impl Fn(f64) -> f64,
) -> Result<Plot> {
    let length = pareto::tail_length(values.len() as u64);
    let fit = TailFit::new(values, length, lab.random.seed())?;
    let (near, largest) = (fit.pareto.threshold * 1.0001, pareto::largest(values, length));
    let fitted = log_curve(near, far, |x| fit.survival(x));
    let band = fitted.iter().map(|&(x, _)| (x, fit.interval(x))).map(|(x, [low, high])| (x, low, high));
    Ok(plot(title, x.range(near, far), Axis::log("Pr(g > x)").range(1e-8, 0.1))
        .points("samples", largest.into_iter().zip(1..).map(|(x, rank)| (x, f64::from(rank) / values.len() as f64)))
        .thin()
        .band("fit", band)
        .line("fit", fitted.iter().copied())
        .dashed("truth", log_curve(near, far, truth))
        .color(Color::INK))
}
