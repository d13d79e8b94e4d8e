use super::kit::*;
use crate::sampling::BLOCK_SIZE;
use crate::stats::rare::Event;
use crate::stats::rare::subset::{self, Run, Settings};

pub const LESSON: Lesson = Lesson {
    name: "subset",
    title: "Subset simulation",
    claim: "One in a million is one in ten, six times over. About 6,000 evaluations find it, in any dimension.",
    parameters: &[
        Parameter::real("rarity", 6.0, [3.0, 8.0], "the event's probability is 10 to the minus this"),
        Parameter::whole("dimension", 200, [100, 1000], "the highest dimension that is tried"),
    ],
    exercises: &[
        ("rarity=8", "Make the event a hundred times rarer, for two more levels."),
        ("dimension=1000", "The error does not care about the dimension. Compare the lesson on degeneracy."),
    ],
    teach,
};

fn teach(lab: &mut Lab) -> Result<()> {
    lab.text(
        "Draw 1000 samples and keep the tenth with the largest g. From each of those, run a short Markov chain that \
         may wander anywhere above that level, until there are 1000 again. Repeat until the threshold b is reached. No \
         weights and no gradients are needed, only a g that rises towards the event. A chain's states are correlated, \
         which multiplies each level's variance by a factor 1 + γ.",
    );
    lab.formula(
        "P = Π_{i} p_{i},    p_{i} = Pr(g > b_{i} | g > b_{i−1}),    CoV² ≥ Σ_{i} (1 − p_{i})(1 + γ_{i}) / (N p_{i})",
    );

    lab.section(EXPERIMENT);
    let chance = 10_f64.powf(-lab.get("rarity"));
    lab.text(format!(
        "g is the sum of d standard normals over √d, and b is exceeded with probability {}. The error is given as a \
         coefficient of variation (CoV): the standard deviation of the estimate over its mean.",
        number(chance)
    ));
    let value = |run: &Run| run.outcome.probability.map_or(0.0, |probability| probability.value);
    let cov_of = |runs: &[Run], truth: f64| variance(runs, |run| value(run) / truth).value.sqrt();
    let simulate = |lab: &mut Lab, runs, dimension, chance| {
        lab.repeat(runs, |random| subset::simulate(&half_space(dimension, chance), &Settings::default(), random.seed()))
    };
    let sweep = [(400, 2), (100, 10), (60, 50), (40, lab.count("dimension"))]
        .map(|(runs, d)| (d as f64, simulate(lab, runs, d, chance)));
    let (runs, b) = (&sweep[0].1, normal::exceeded_with(chance));
    // The bias is of order (levels) / (samples in a level) times (1 + γ)(1 - p)/p: a few per cent.
    lab.check_roughly("the mean estimate in 2 dimensions", chance, mean(runs, value), 0.04 * chance);
    lab.check_roughly(format!("and in {}", sweep[3].0), chance, mean(&sweep[3].1, value), 0.04 * chance);
    lab.check_roughly(
        "the second level lies at Pr = 1/100",
        normal::exceeded_with(0.01),
        mean(runs, |run| run.levels[1].threshold),
        0.005,
    );
    let covers = |run: &Run| run.outcome.probability.is_ok_and(|probability| probability.covers(chance));
    lab.check_share("95% of the intervals hold", 0.95, runs.iter().map(covers));

    let mut levels =
        plot("Level by level, d = 2", Axis::linear("u₁").range(-3.0, b + 2.0), Axis::linear("u₂").range(-3.0, b + 2.0));
    for (level, number) in runs[0].levels.iter().zip(1..) {
        levels = levels.points(&format!("level {number}"), level.points.iter().step_by(3).map(|&[x, y]| (x, y))).thin();
    }
    let root =
        |square: Estimate| Estimate { value: square.value.sqrt(), error: square.error / square.value.sqrt() / 2.0 };
    let by_dimension = |measure: &dyn Fn(&[Run]) -> f64| sweep.each_ref().map(|(d, runs)| (*d, measure(runs)));
    let costs = [1e-2, 1e-4, 1e-6, 1e-8].map(|chance| {
        let runs = simulate(lab, 100, 2, chance);
        (chance, cov_of(&runs, chance).powi(2) * mean(&runs, |run| run.outcome.evaluations as f64).value / 0.01)
    });
    let (cost, cov) = (mean(runs, |run| run.outcome.evaluations as f64).value, cov_of(runs, chance));
    let correlation = mean(runs, |run| run.levels[run.levels.len() - 2].correlation).value;
    lab.figure(
        [
            levels.dashed("g = b", curve(-3.0, b + 2.0, |u| b * 2_f64.sqrt() - u)).color(Color::INK),
            plot("Dimension does not matter", Axis::log("dimension d"), Axis::linear("CoV").range(0.0, 0.8))
                .measured(
                    "measured",
                    sweep.each_ref().map(|(d, runs)| (*d, root(variance(runs, |run| value(run) / chance)))),
                )
                .line(
                    "reported",
                    by_dimension(&|runs| mean(runs, |run| run.outcome.probability.map_or(0.0, |each| each.cov)).value),
                )
                .dashed("the formula's bound", by_dimension(&|runs| mean(runs, Run::cov_bound).value))
                .color(Color::INK),
            plot("The cost of a 10% error", Axis::log("probability"), Axis::log("evaluations"))
                .points("subset simulation", costs)
                .dashed("direct sampling", log_curve(1e-8, 1e-2, |chance| (1.0 - chance) / chance / 0.01))
                .color(Color::INK),
        ],
        format!(
            "A run takes {} evaluations for a CoV of {}, with γ near {correlation:.1} at the deep levels. Direct \
             sampling needs {} for the same error: {} times as many. The reported CoV adds the correlation between \
             levels, which the formula leaves out.",
            number(cost),
            percent(cov),
            number(1.0 / (chance * cov * cov)),
            number(1.0 / (chance * cov * cov * cost)),
        ),
    );

    lab.section(RENDERER);
    lab.text(
        "A lamp shines at the ceiling from very close, and the floor is lit by the hot spot. Here g is the luminance \
         of one sample of a floor pixel, as a function of the 16 random numbers of its two bounces. The chains know \
         nothing of the scene, yet they home in on the hot spot. The truth is the form factor of a small disc around \
         it. `mistrace probe --exceeds` does this for any pixel of any scene.",
    );
    let room = Uplighter::new(0.004)?;
    let (paths, places) = (room.paths(), Vec::from_iter(BLOCK_SIZE..3 * BLOCK_SIZE));
    let threshold = room.exceeded_with(chance.max(1e-7));
    let event = Event { dimension: places.len(), threshold, g: |u: &[f64]| paths.luminance(room.pixel, &places, u) };
    let (runs, truth) = (
        lab.repeat(100, |random| subset::simulate(&event, &Settings::default(), random.seed())),
        room.chance_above(threshold),
    );
    lab.check_roughly("the chance of a firefly is the disc's form factor", truth, mean(&runs, value), 0.04 * truth);

    let (lowest, run) = (room.exceeded_with(0.1), &runs[0]);
    let mut exceedance = plot(
        "How bright, how often",
        Axis::log("luminance y").range(lowest, 2.0 * room.peak()),
        Axis::log("Pr(sample > y)").range(truth / 10.0, 0.1),
    );
    for run in &runs[..5] {
        exceedance =
            exceedance.line("five runs", run.curve().into_iter().step_by(10).map(|[y, chance]| (y, chance))).thin();
    }
    let landings = run
        .outcome
        .found
        .iter()
        .filter_map(|found| Uplighter::on_ceiling(paths.landing(room.pixel, &places, &found.point)?));
    let radius = room.radius_above(threshold);
    // A plot is half as wide again as it is high.
    let around = |label, reach: f64| Axis::linear(label).range(-reach, reach);
    let circle = curve(0.0, std::f64::consts::TAU, |angle| angle).into_iter().map(|(angle, _)| angle.sin_cos());
    let image = room.studio.render(lab, Strategy::new(Estimator::Power), 64);
    lab.figure(
        [
            Exhibit::from(room.mark(image.panel("64 spp, and the way to the hot spot"))),
            exceedance
                .dashed("closed form", log_curve(lowest, room.peak(), |y| room.chance_above(y)))
                .color(Color::INK)
                .vertical("b", threshold)
                .into(),
            plot("Where the last level's rays land", around("x / radius", 1.95), around("z / radius", 1.3))
                .points("one run", landings.map(|(x, z)| (x / radius, z / radius)))
                .thin()
                .dashed("the disc", circle)
                .color(Color::INK)
                .into(),
        ],
        format!(
            "The disc's radius is {}, in a room 2 high. The picture is nearly black because almost all of the floor's \
             light is in such fireflies. A run traces {} paths.",
            number(radius),
            number(mean(&runs, |run| run.outcome.evaluations as f64).value)
        ),
    );
    Ok(())
}
