use super::kit::*;
use crate::description::Light;
use crate::output::draw::{Map, Plot};
use crate::stats::rare::design_point::{self, DesignPoint};
use crate::stats::rare::proposal::{Proposal, Stop};
use crate::stats::rare::{Event, Failure};

pub const LESSON: Lesson = Lesson {
    name: "design-point",
    title: "The likeliest way to fail",
    claim: "One point can stand for a rare event, and makes it cheap. A second way to fail is missed without warning.",
    parameters: &[
        Parameter::real("beta", 4.0, [3.5, 6.0], "the distance β from the origin to the event"),
        Parameter::real("curvature", 0.5, [0.0, 1.0], "the curvature κ of the event's boundary"),
    ],
    exercises: &[
        ("curvature=0", "With a flat boundary FORM is exact."),
        ("beta=6", "Make the event far rarer. The error of shifted sampling hardly grows."),
    ],
    teach,
};

const SAMPLES: Stop = Stop { cov: 0.0, samples: 10_000 };

fn teach(lab: &mut Lab) -> Result<()> {
    lab.text(
        "A normal density falls so fast that nearly all of a rare event lies close to its point nearest the origin: \
         the design point u*, at the distance β. An optimiser finds it in a few dozen evaluations. The first-order \
         method (FORM) then takes the boundary as flat, and the second-order one (SORM) corrects for its curvature κ. \
         Moving the proposal to u* needs neither assumption. Φ is the normal distribution function.",
    );
    lab.formula("FORM: Φ(−β),    SORM: Φ(−β) / √(1 + βκ),    shifted sampling: w = exp(β²/2 − u·u*)");

    lab.section(EXPERIMENT);
    let (beta, curvature) = (lab.get("beta"), lab.get("curvature"));
    lab.text(format!(
        "The first event is u₁ > β + κ u₂²/2 with β = {beta}. The second, |u₁| > β, has two design points, and the \
         search returns whichever it meets first."
    ));
    let parabola =
        |kappa: f64| Event { dimension: 2, threshold: beta, g: move |u: &[f64]| u[0] - kappa * u[1] * u[1] / 2.0 };
    let truth = |kappa: f64| normal_mean(|u| normal::survival(beta + kappa * u * u / 2.0));
    let mut solve = |kappa: f64| -> Result<_, Failure> {
        let (event, seed) = (parabola(kappa), lab.random.seed());
        let design = design_point::find(&event, &[0.0; 2])?;
        Ok((kappa, design.sorm(&event)?, weighted_share(&design.sample(&event, SAMPLES, seed)), design))
    };
    let sweep = [0.0, 0.25, 0.5, 0.75, 1.0].into_iter().map(&mut solve).collect::<Result<Vec<_>, _>>()?;
    let (_, sorm, sampled, design) = solve(curvature)?;
    let flat = normal::survival(beta);
    lab.check("FORM is Φ(−β)", flat, exact(design.form()));
    lab.check("SORM is Φ(−β)/√(1 + βκ)", flat / (1.0 + beta * curvature).sqrt(), exact(sorm));
    lab.check("shifted sampling finds the true probability", truth(curvature), sampled);

    let two_sided = Event { dimension: 2, threshold: beta, g: |u: &[f64]| u[0].abs() };
    let one_point = design_point::find(&two_sided, &[0.0; 2])?;
    let half = weighted_share(&one_point.sample(&two_sided, SAMPLES, lab.random.seed()));
    let both = Proposal::shifted(&[&[beta, 0.0], &[-beta, 0.0]]).estimate(&two_sided, SAMPLES, lab.random.seed());
    lab.check("with two regions, one design point finds half", 0.5, scaled(half, 0.5 / flat));
    lab.check("a mixture over both finds all", 1.0, scaled(weighted_share(&both), 0.5 / flat));

    let mut scatter = |title: &str, design: &DesignPoint| -> Plot {
        let proposal = Proposal::shifted(&[&design.point]);
        let mut cloud = |shift: f64| {
            (0..300).map(|_| proposal.sample(&mut lab.random)).map(|u| (u[0] - shift, u[1])).collect::<Vec<_>>()
        };
        plot(title, Axis::linear("u₁").range(-beta - 2.0, beta + 3.0), Axis::linear("u₂").range(-4.0, 4.0))
            .points("target", cloud(design.point[0]))
            .thin()
            .points("shifted proposal", cloud(0.0))
            .thin()
    };
    let boundary = |side: f64, kappa: f64| {
        curve(-4.0, 4.0, |u| side * (beta + kappa * u * u / 2.0)).into_iter().map(|(y, x)| (x, y))
    };
    let curved = scatter("One region", &design).line("boundary", boundary(1.0, curvature)).color(Color::INK);
    let split =
        scatter("Two regions, one of them unseen", &one_point).line("boundary", boundary(1.0, 0.0)).color(Color::INK);
    lab.figure(
        [
            curved.dashed("FORM", boundary(1.0, 0.0)).color(Color::GREEN),
            plot("Curvature fools FORM", Axis::linear("curvature κ"), Axis::linear("estimate / truth"))
                .points("SORM", sweep.iter().map(|(kappa, sorm, ..)| (*kappa, sorm / truth(*kappa))))
                .measured(
                    "shifted sampling",
                    sweep.iter().map(|(kappa, _, sampled, _)| (*kappa, scaled(*sampled, 1.0 / truth(*kappa)))),
                )
                .line("FORM", curve(0.0, 1.0, |kappa| flat / truth(kappa)))
                .horizontal("", 1.0),
            split.line("boundary", boundary(-1.0, 0.0)),
        ],
        format!(
            "With two regions, shifted sampling reports {} ± {}, and the truth is {}. Its weights look perfectly \
             healthy.",
            number(half.value),
            percent(2.0 * half.cov()),
            number(2.0 * flat)
        ),
    );
    in_the_renderer(lab)
}

fn in_the_renderer(lab: &mut Lab) -> Result<()> {
    lab.section(RENDERER);
    lab.text(
        "A path is a function of its uniform random numbers, and each of those is Φ(u) for a normal u. The event is now a firefly: one \
         sample of a floor pixel is brighter than a threshold. The sky glows towards the zenith, and the search \
         follows that slope to the likeliest firefly. Then we add a small sun. It makes twice as many fireflies as the \
         zenith does, but no slope leads to it.",
    );
    // Uniform directions fall in a cap with the chance 1 - cos θ.
    let (zenith, sun) = (1e-4, 2e-4);
    let towards = Vector::new(0.55, 0.7, 0.45).normalize();
    let sun_light =
        Light::Distant { towards, irradiance: Rgb::new(1.3, 1.1, 0.8), angular_radius: (1.0_f64 - sun).acos() as f32 };
    let [plain, sunny] = [Stage::still_life().halo(0.6), Stage::still_life().halo(0.6).light(sun_light)]
        .map(|stage| stage.width(160).build());
    let (plain, sunny) = (plain?, sunny?);
    let (pixel, point) = plain.paths(Estimator::Uniform).pixel_at(Vector::new(0.0, 0.0, 1.6));
    let level =
        plain.paths(Estimator::Uniform).luminance(pixel, &DIRECTION, &[-normal::exceeded_with(zenith), 0.0]).ln();
    let mut solve = |studio: &Studio| -> Result<_, Failure> {
        let paths = studio.paths(Estimator::Uniform);
        let event = Event {
            dimension: 2,
            threshold: level,
            g: |u: &[f64]| paths.luminance(pixel, &DIRECTION, u).max(1e-6).ln(),
        };
        let design = design_point::find_with_spacing(&event, &[-1.0, 0.0], 0.01)?;
        Ok((weighted_share(&design.sample(&event, SAMPLES, lab.random.seed())), design))
    };
    let ((alone, design), (with_sun, _)) = (solve(&plain)?, solve(&sunny)?);
    let paths = sunny.paths(Estimator::Uniform).centred();
    let counted: Vec<f64> = lab.repeat(100, |random| {
        paths.samples(pixel, 10_000, random).into_iter().filter(|&color| brightness(color).ln() > level).count() as f64
            / 1e4
    });
    let direct = Estimate::mean_of(counted);
    // The search stops within 0.01 of the boundary, which is 4% of the probability.
    lab.check_roughly("FORM gives the chance of the zenith's fireflies", zenith, exact(design.form()), 0.05 * zenith);
    lab.check("so does shifted sampling", zenith, alone);
    lab.check("a million plain samples see the sun's as well", zenith + sun, direct);

    const SIDE: [u32; 2] = [400, 300];
    let normals = |index: usize| [(index % 400) as f64 / 50.0 - 5.0, 3.0 - (index / 400) as f64 / 50.0];
    let plane = Map::from_fn(SIDE[0], SIDE[1], |index| paths.luminance(pixel, &DIRECTION, &normals(index)) as f32);
    let place = |u: &[f64]| glam::dvec2(50.0 * (u[0] + 5.0), 50.0 * (3.0 - u[1])).as_vec2();
    let colors = ColorScale::new("luminance of the sample", Scale::log(0.01, 1000.0), Palette::Magma);
    let mut plane_panel = Panel::map("The pixel, over its two normal numbers", &plane, &colors)
        .marker(place(&[0.0, 0.0]), Color::WHITE, "origin")
        .marker(place(&design.point), Color::SKY, "design point");
    let is_sun =
        |index: &usize| normals(*index)[0] > -2.0 && paths.luminance(pixel, &DIRECTION, &normals(*index)).ln() > level;
    if let Some(index) = (0..(SIDE[0] * SIDE[1]) as usize).find(is_sun) {
        plane_panel = plane_panel.marker(place(&normals(index)), Color::YELLOW, "sun");
    }
    let picture = sunny.reference(lab).panel("The scene, with the sun");
    let methods = [exact(design.form()), with_sun, direct];
    lab.figure(
        [
            Exhibit::from(picture.marker(paths.project(point), Color::YELLOW, "the pixel")),
            plane_panel.into(),
            plot(
                "The chance of a firefly",
                Axis::categories(["FORM", "shifted", "direct"]),
                Axis::linear("probability").range(0.0, 4e-4),
            )
            .measured("with the sun", (0..).map(f64::from).zip(methods))
            .horizontal("zenith and sun", zenith + sun)
            .horizontal("zenith alone", zenith)
            .into(),
        ],
        "In the map, going left tilts the ray towards the zenith, and going up turns it round; the dark shapes are the \
         balls. Check a design point against a method that does not follow slopes, such as direct sampling at a lower \
         threshold.",
    );
    Ok(())
}
