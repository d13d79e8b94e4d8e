use std::f32::consts::TAU;

use super::kit::*;
use crate::description::Light;
use crate::stats::resample::{Particles, systematic};

pub const LESSON: Lesson = Lesson {
    name: "resampling",
    title: "Resampling by weight",
    claim: "Copying heavy samples and dropping light ones keeps the mean, and spends later work where it matters.",
    parameters: &[
        Parameter::real("trigger", 0.5, [0.1, 0.9], "resample when ESS/N falls below this"),
        Parameter::whole("candidates", 32, [2, 64], "light candidates for each shadow ray in the last picture"),
        Parameter::spp(4),
    ],
    exercises: &[
        ("trigger=0.1", "Wait longer before resampling. The teeth of the saw grow, and so does the variance."),
        ("candidates=64", "Add candidates. The open floor keeps improving, but the shadows do not."),
    ],
    teach,
};

const STEPS: usize = 30;
const PARTICLES: usize = 200;
/// The variance of a step of the walk.
const STRIDE: f64 = 0.25;

fn teach(lab: &mut Lab) -> Result<()> {
    lab.text(
        "Resampling turns weights into numbers of copies, and gives every copy the mean weight. On the spot this only \
         adds noise. It pays when more work follows, because that work is no longer wasted on samples that count for \
         nothing. So a particle filter resamples only when the effective sample size (ESS) has fallen low.",
    );
    lab.formula("E[copies of i] = N w_{i} / Σw,    resample when ESS = (Σw)² / Σw² < N/2");

    lab.section(EXPERIMENT);
    lab.text(format!(
        "{PARTICLES} particles take a random walk, and at each of {STEPS} steps their weights are multiplied by \
         exp(−x²/2). Those that stray are soon worthless. Their mean weight estimates a number Z, which the Kalman \
         filter gives exactly."
    ));
    let (mut spread, mut z) = (0.0, 1.0);
    let truths = [(); STEPS].map(|()| {
        spread += STRIDE;
        (spread, z) = (spread / (1.0 + spread), z / (1.0 + spread).sqrt());
        z
    });
    let filter = |trigger: f64, random: &mut Random| {
        let mut particles = Particles::new(vec![0.0; PARTICLES]);
        truths.map(|truth| {
            particles.resample_below(trigger, random);
            particles.states.iter_mut().for_each(|x| *x += STRIDE.sqrt() * random.normal());
            particles.reweight(|x| -x * x / 2.0);
            (particles.ess_share(), particles.integrate(|_| 1.0).value / truth)
        })
    };
    let trigger = lab.get("trigger");
    let mut ess = plot("The trigger keeps the ESS up", Axis::linear("step"), Axis::linear("ESS / N").range(0.0, 1.0));
    let mut errors = plot("And it keeps the error down", Axis::linear("step"), Axis::log("relative variance of Z"));
    for (name, trigger) in [("never resampled", 0.0), ("resampled", trigger)] {
        let runs = lab.repeat(400, |random| filter(trigger, random));
        lab.check(format!("{name}: Z is unbiased"), 1.0, mean(&runs, |run| run[STEPS - 1].1));
        ess = ess.line(name, (1..).map(f64::from).zip(runs[0].map(|step| step.0)));
        errors =
            errors.points(name, (0..STEPS).map(|step| (step as f64 + 1.0, variance(&runs, |run| run[step].1).value)));
    }
    // Without resampling, E[w²] follows the same recursion with the factor exp(-x²).
    let (mut spread, mut second) = (0.0, 1.0);
    let theory = truths.map(|z| {
        spread += STRIDE;
        (spread, second) = (spread / (1.0 + 2.0 * spread), second / (1.0 + 2.0 * spread).sqrt());
        (second / (z * z) - 1.0) / PARTICLES as f64
    });
    let weights = [0.2, 2.6, 0.1, 1.3, 0.05, 0.75, 2.9, 0.1];
    let draws = lab.repeat(10_000, |random| systematic(&weights, weights.len(), random));
    let copies = |draw: &[usize], item| draw.iter().filter(|&&index| index == item).count() as f64;
    lab.check("a sample of weight 2.6 gets 2.6 copies on average", weights[1], mean(&draws, |draw| copies(draw, 1)));
    let items = || (0..weights.len()).map(|item| (item, item as f64));
    lab.figure(
        [
            plot("Weights become copies", Axis::categories(1..=weights.len()), Axis::linear("copies"))
                .bars("N w / Σw", items().map(|(item, x)| (x - 0.35, x + 0.35, weights[item])))
                .color(Color::SKY)
                .points("one systematic draw", items().map(|(item, x)| (x, copies(&draws[0], item))))
                .color(Color::INK),
            ess.horizontal("trigger", trigger),
            errors.dashed("Var(w) / N", (1..).map(f64::from).zip(theory)).color(Color::INK),
        ],
        "Systematic resampling rounds each expected number up or down. Without resampling the variance grows \
         exponentially with the steps, and with it only linearly.",
    );

    lab.section(RENDERER);
    lab.text(
        "Resampled importance sampling (RIS) applies the idea to lights. The cheap step is to draw M candidates and \
         weigh each by the light that it would give. The costly step, the shadow ray, goes to one survivor. Where \
         nothing casts a shadow that is as good as tracing all M. The shadows' share of the variance stays.",
    );
    lab.formula("Var = Var_{one light sample} / M + (1 − 1/M) Var_{shadows}");
    let lamps = (0..48).map(|index| {
        let (turn, radius) = (TAU * 0.382 * index as f32, 1.7 + 0.04 * index as f32);
        let hue = Rgb::from_array([0.0, 1.0, 2.0].map(|third| 0.7 + 0.3 * (turn + TAU * third / 3.0).cos()));
        (Vector::new(radius * turn.cos(), 0.5 + 0.5 * (index % 3) as f32, radius * turn.sin()), 0.55 * hue)
    });
    let lit = |stage| {
        lamps.clone().fold(stage, |stage: Stage, (position, intensity)| {
            stage.light(Light::Point { position, intensity, spot: None })
        })
    };
    let ris = |candidates: usize| Strategy { candidates: candidates as u32, ..Strategy::new(Estimator::Ris) };
    let (studio, most, spp) = (lit(Stage::still_life()).width(160).build()?, lab.count("candidates"), lab.count("spp"));
    let reference = studio.render(lab, ris(8), 32);
    let [one, many] = [1, most].map(|candidates| studio.render(lab, ris(candidates), spp));
    lab.check("the resampled image has the reference's mean", 1.0, many.share_of(&reference));

    let mut variances = plot("Variance of a pixel's sample", Axis::log("candidates M"), Axis::log("variance"));
    for (name, studio) in [("open floor", &lit(Stage::floor()).build()?), ("between the balls", &studio)] {
        let (pixel, point) = studio.paths(Estimator::Ris).pixel_at(Vector::new(0.15, 0.0, 0.5));
        let samples = [1, 2, 4, 8, 16, 32].map(|candidates| {
            let paths = studio.paths_of(ris(candidates)).centred();
            (candidates as f64, lab.repeat(20_000, |random| brightness(paths.sample(pixel, random))))
        });
        let measured = samples.each_ref().map(|(candidates, samples)| (*candidates, Estimate::variance_of(samples)));
        variances = variances.measured(name, measured);
        if name == "open floor" {
            let irradiance = |(position, intensity): (Vector, Rgb)| {
                brightness(intensity * position.y / position.distance(point).powi(3))
            };
            let truth = GREY / std::f64::consts::PI * lamps.clone().map(irradiance).sum::<f64>();
            lab.check("with 8 candidates a pixel is the sum of all 48 lamps", truth, mean(&samples[3].1, |&y| y));
            lab.check(
                "without shadows, 8 candidates leave an eighth of the variance",
                0.125,
                measured[3].1.over(measured[0].1),
            );
            variances = variances.line(name, log_curve(1.0, 32.0, |candidates| measured[0].1.value / candidates));
        }
    }
    lab.figure(
        [
            Exhibit::from(one.against(&reference, format!("1 candidate, {spp} spp"))),
            many.against(&reference, format!("{most} candidates, {spp} spp")).into(),
            variances.into(),
        ],
        "48 coloured lamps, and the same number of shadow rays in both pictures. The line is 1/M. Candidates are \
         chosen by luminance, so the noise that remains on the open floor is mostly in the colour.",
    );
    Ok(())
}
