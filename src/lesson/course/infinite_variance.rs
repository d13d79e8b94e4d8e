use std::f64::consts::{FRAC_1_SQRT_2, PI};

use super::kit::*;

pub const LESSON: Lesson = Lesson {
    name: "infinite-variance",
    title: "Too narrow a proposal",
    claim: "A proposal with too light a tail has infinite variance: it may look healthy, but its error bars fail.",
    parameters: &[Parameter::real("sigma", 0.3, [0.15, 0.9], "the narrow proposal is N(0, σ²)"), Parameter::spp(16)],
    exercises: &[
        ("sigma=0.5", "Find the widest proposal whose jumps you can still see. The variance is infinite up to 0.707."),
        ("spp=256", "Try to render the fireflies away. Old ones fade, and brighter ones arrive."),
    ],
    teach,
};

/// Ways to draw from near `N(0, σ²)`, for the target `N(0, 1)`.
#[derive(Clone, Copy)]
enum Proposal {
    Narrow,
    /// With a fifth of the samples from the target, so that no weight exceeds 5.
    Mixed,
    Cauchy,
}

impl Proposal {
    fn weight(self, sigma: f64, x: f64) -> f64 {
        normal::pdf(x)
            / match self {
                Self::Narrow => gaussian(x, sigma),
                Self::Mixed => 0.8 * gaussian(x, sigma) + 0.2 * normal::pdf(x),
                Self::Cauchy => sigma / (PI * (x * x + sigma * sigma)),
            }
    }

    fn draw(self, sigma: f64, random: &mut Random) -> (f64, f64) {
        let x = match self {
            Self::Mixed if random.uniform() < 0.2 => random.normal(),
            Self::Narrow | Self::Mixed => sigma * random.normal(),
            Self::Cauchy => sigma * (PI * random.uniform()).tan(),
        };
        (x, self.weight(sigma, x))
    }

    fn weights(self, sigma: f64, count: usize, random: &mut Random) -> Vec<f64> {
        (0..count).map(|_| self.draw(sigma, random).1).collect()
    }
}

fn teach(lab: &mut Lab) -> Result<()> {
    lab.text(
        "Take the target p = N(0, 1) and the proposal q = N(0, σ²). The proposal covers everything, so the mean of the \
         weights w = p/q is 1 for every σ. But if σ < 1 the weights grow without bound in the tails, and once σ² ≤ ½ \
         their squares grow faster than they become rare. The estimate still converges, in ever rarer jumps. The \
         central limit theorem, on which every error bar rests, no longer applies.",
    );
    lab.formula("E[w²] = ∫p²/q = σ² / √(2σ² − 1) if σ² > ½, and ∞ otherwise");

    lab.section(EXPERIMENT);
    let sigma = lab.get("sigma");
    let squares = [0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.25, 1.5, 2.0].map(|sigma| {
        (sigma, Estimate::mean_of(Proposal::Narrow.weights(sigma, 10_000, &mut lab.random).iter().map(|w| w * w)))
    });
    lab.check("E[w²] for σ = 2", gaussian_second_moment(2.0), squares[8].1);
    let moments = plot("No sample shows the infinity", Axis::linear("σ"), Axis::log("E[w²]").range(0.8, 10.0))
        .points("mean of 10,000", squares.map(|(sigma, square)| (sigma, square.value)))
        .dashed("theory", curve(0.7072, 2.0, gaussian_second_moment))
        .color(Color::INK)
        .vertical("σ² = ½", FRAC_1_SQRT_2);

    let mut jumps =
        plot("Long drifts, sudden jumps", Axis::log("samples N"), Axis::linear("mean weight").range(0.4, 1.8));
    for sigma in [sigma, 0.7] {
        for run in lab.repeat(5, |random| running(Proposal::Narrow.weights(sigma, 100_000, random))) {
            jumps = jumps.line(&format!("σ = {sigma}"), run.iter().map(|(count, so_far)| (*count, so_far.mean))).thin();
        }
    }
    let draws = lab.repeat(400_000, |random| Proposal::Narrow.draw(sigma, random));
    let chance = 2.0 * normal::survival((2.0 * (2.0 / sigma).ln() / (1.0 - sigma * sigma)).sqrt());
    lab.check_share("the chance of a weight above 2", chance, draws.iter().map(|draw| draw.1 > 2.0));
    let usual = mean(&draws, |&(x, weight)| if x.abs() < 3.0 * sigma { weight } else { 0.0 });
    let usual_share = 1.0 - 2.0 * normal::survival(3.0 * sigma);
    lab.check("the part of the mean in the 99.7% of draws within 3σ", usual_share, usual);

    let mut coverage = plot(
        "Error bars fail, and two cures",
        Axis::linear("σ"),
        Axis::linear("95% intervals that hold").range(0.0, 1.0),
    );
    for (name, proposal) in [("narrow", Proposal::Narrow), ("mixed", Proposal::Mixed), ("Cauchy", Proposal::Cauchy)] {
        let mut runs = |sigma| lab.repeat(300, |random| Estimate::mean_of(proposal.weights(sigma, 1024, random)));
        let covered =
            [0.2, 0.3, 0.4, 0.5, 0.7, 0.9].map(|sigma| (sigma, mean(&runs(sigma), |run| run.covers(1.0).into())));
        coverage =
            coverage.measured(name, covered).line(name, covered.map(|(sigma, share)| (sigma, share.value))).thin();
        if !matches!(proposal, Proposal::Narrow) {
            let (runs, second) = (runs(sigma), normal_mean(|x| proposal.weight(sigma, x)));
            lab.check_share(format!("{name}: 95% of the intervals hold"), 0.95, runs.iter().map(|run| run.covers(1.0)));
            lab.check(
                format!("{name}: the variance is ∫p²/q − 1"),
                second - 1.0,
                mean(&runs, |run| 1024.0 * run.error.powi(2)),
            );
        }
    }
    lab.text(format!(
        "At σ = {sigma}, all but 0.3% of the draws fall within 3σ, and together they carry only {} of the mean. A run \
         that has not met enough of the others is too low, and has no way to know it. The cure is a proposal whose \
         tail is at least as heavy as the target's: a Cauchy density of scale σ, or a mixture with a fifth of a wide \
         one.",
        percent(usual_share)
    ));
    lab.figure(
        [moments, jumps.horizontal("truth", 1.0), coverage.horizontal("promised", 0.95)],
        "At σ = 0.7 the variance is already infinite, yet the measured moment is modest, the runs look calm and most \
         intervals (of 1024 samples each) hold. Looking healthy proves nothing.",
    );

    lab.section(RENDERER);
    lab.text(
        "Here the same proposals supply one of the random numbers that choose the bounce direction, through u = Φ(x), \
         where Φ is the normal distribution function. That squeezes the sampling lobe, so the rare ray at its edge \
         gets a huge weight. Renderers call these fireflies.",
    );
    let (studio, spp) = (Stage::still_life().sky(0.7).build()?, lab.count("spp"));
    let (paths, reference) = (studio.paths(Estimator::Cosine), studio.reference(lab));
    let [calm, narrow, cured] =
        [(Proposal::Narrow, 0.7), (Proposal::Narrow, sigma), (Proposal::Mixed, sigma)].map(|(proposal, sigma)| {
            studio.paint(lab, &paths, spp, |_, random| {
                let (x, weight) = proposal.draw(sigma, random);
                Steering::new(&[(DIRECTION[0], normal::cdf(x))], weight, random)
            })
        });
    lab.check("the mixed image has the reference's mean", 1.0, cured.share_of(&reference));
    lab.figure(
        [
            calm.against(&reference, "σ = 0.7"),
            narrow.against(&reference, format!("σ = {sigma}")),
            cured.against(&reference, format!("σ = {sigma}, mixed")),
        ],
        "All three are unbiased. In the middle one most pixels are too dark, and their missing light is in the specks, \
         some too rare for the whole image to hold. So the error bar under it is one of those that fail.",
    );
    Ok(())
}
