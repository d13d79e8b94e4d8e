use super::kit::*;
use crate::stats::rare::Event;
use crate::stats::rare::cross_entropy::{self, Settings};
use crate::stats::rare::proposal::{Proposal, Stop};

pub const LESSON: Lesson = Lesson {
    name: "cross-entropy",
    title: "Learning the proposal",
    claim: "Refit the proposal to its own best samples, and in a few rounds it reaches an event that no sample had seen.",
    parameters: &[
        Parameter::real("rarity", 6.0, [2.0, 12.0], "the event's probability is 10 to the minus this"),
        Parameter::real("gap", 0.12, [0.05, 0.5], "the distance from the lamp to the ceiling"),
        Parameter::spp(32),
    ],
    exercises: &[
        ("rarity=12", "Make the event a million times rarer. Count the extra rounds."),
        ("gap=0.5", "Lower the lamp. The hot spot spreads, and there is less to gain from learning where it is."),
    ],
    teach,
};

/// The side of the blocks of pixels that share a learned proposal.
const TILE: u32 = 2;

fn teach(lab: &mut Lab) -> Result<()> {
    lab.text(
        "The perfect proposal for the event g(u) > b is the target cut down to that event. The cross-entropy method \
         fits a simple density to it, by weighted maximum likelihood. At first no sample lies in the event, so it fits \
         the best tenth instead, draws again, and raises that bar each round. Fresh samples then give the estimate, so \
         that the learning cannot bias it. Below, φ is the normal density and Φ its distribution function.",
    );
    lab.formula("q_{next} = argmax_{q} Σ_{best tenth} w_{i} ln q(u_{i}),    mean of q → E[u | g > b] = φ(b) / Φ(−b)");

    lab.section(EXPERIMENT);
    let chance = 10_f64.powf(-lab.get("rarity"));
    lab.text(format!(
        "Two standard normals must reach a line that they cross with probability {}. The fitted spread would shrink \
         until the variance became infinite, so half of each proposal keeps a spread of at least 1. The estimate draws \
         half of its samples from the last proposal, and half from those of all the rounds.",
        number(chance)
    ));
    let event = half_space(2, chance);
    let (b, settings) = (event.threshold, Settings { stop: Stop { cov: 0.0, samples: 2000 }, ..Settings::default() });
    let runs = lab.repeat(100, |random| cross_entropy::estimate(&event, &settings, random.seed()));
    let centre =
        |proposal: &Proposal| proposal.components.iter().map(|part| part.share * (event.g)(&part.mean)).sum::<f64>();
    let estimates: Vec<_> = runs.iter().filter_map(|run| run.outcome.probability.ok()).collect();
    lab.check("the estimate is unbiased", chance, mean(&estimates, |estimate| estimate.value));
    lab.check_share("95% of its intervals hold", 0.95, estimates.iter().map(|estimate| estimate.covers(chance)));
    let (limit, learned) =
        (normal::pdf(b) / chance, mean(&runs, |run| run.rounds.last().map_or(0.0, |round| centre(&round.proposal))));
    // Capping the largest weights in the fit moves it outwards by a fraction of the event's depth, 1/b.
    lab.check_roughly("the learned mean is φ(b)/Φ(−b)", limit, learned, 0.25 / b);

    let (run, reach) = (&runs[0], b + 2.0);
    let start = Proposal::shifted(&[&[0.0; 2]]);
    let proposals = || std::iter::once(&start).chain(run.rounds.iter().map(|round| &round.proposal));
    let mut clouds = plot(
        "The proposal walks to the event",
        Axis::linear("u₁").range(-3.0, reach),
        Axis::linear("u₂").range(-3.0, reach),
    );
    for (round, proposal) in proposals().enumerate() {
        let points = (0..150).map(|_| proposal.sample(&mut lab.random)).map(|u| (u[0], u[1]));
        clouds = clouds.points(&format!("round {round}"), points).thin();
    }
    let rounds = || (0..).map(f64::from).zip(&run.rounds);
    let cost = mean(&runs, |run| run.outcome.evaluations as f64).value;
    let cov = variance(&estimates, |estimate| estimate.value / chance).value.sqrt();
    lab.figure(
        [
            clouds.dashed("g = b", curve(-3.0, reach, |u| b * 2_f64.sqrt() - u)).color(Color::INK),
            plot(
                "The bar rises each round",
                Axis::categories((1..=run.rounds.len()).map(|round| format!("round {round}"))),
                Axis::linear("g").range(0.0, limit + 0.5),
            )
            .points("bar: the best tenth are above it", rounds().map(|(index, round)| (index, round.threshold)))
            .points("mean of the proposal", rounds().map(|(index, round)| (index, centre(&round.proposal))))
            .dashed("φ(b)/Φ(−b)", [(-0.5, limit), (run.rounds.len() as f64 + 0.5, limit)])
            .color(Color::INK),
            plot("Thirty runs", Axis::linear("run"), Axis::linear("estimate / truth").range(0.5, 1.5))
                .measured(
                    "estimate",
                    (1..=30).map(f64::from).zip(estimates.iter().map(|&each| {
                        scaled(Estimate { value: each.value, error: each.value * each.cov }, 1.0 / chance)
                    })),
                )
                .horizontal("", 1.0),
        ],
        format!(
            "A run takes {} evaluations with its training, for an error of {}. Direct sampling would need {}.",
            number(cost),
            percent(cov),
            number(1.0 / (chance * cov * cov))
        ),
    );

    lab.section(RENDERER);
    lab.text(format!(
        "Path guiding is the same idea. This room is lit by a hot spot on the ceiling, which is no lamp, so light \
         sampling cannot aim at it. Each block of {TILE} × {TILE} pixels learns a proposal for its bounce direction \
         from its own brightest paths. The wide half of each proposal covers what the fit has missed."
    ));
    let (room, spp) = (Uplighter::new(lab.get("gap"))?, lab.count("spp"));
    let (studio, paths) = (&room.studio, room.paths());
    let [across, down] = studio.size().map(|side| side / TILE);
    let learning = Settings { round_size: 200, patience: 1, max_rounds: 2, stop: Stop { cov: 0.0, samples: 0 } };
    let guides = lab.each((across * down) as usize, |tile, random| {
        // The last two coordinates choose the pixel within the block.
        let within = |x: f64, block: u32| block * TILE + ((normal::cdf(x) * f64::from(TILE)) as u32).min(TILE - 1);
        let g = |u: &[f64]| {
            paths.luminance([within(u[2], tile as u32 % across), within(u[3], tile as u32 / across)], &DIRECTION, u)
        };
        let rounds =
            cross_entropy::estimate(&Event { dimension: 4, threshold: f64::MAX, g }, &learning, random.seed()).rounds;
        [0, 1, 2].map(|count| guide(rounds.iter().take(count).next_back().map(|round| &round.proposal)))
    });
    let paint = |lab: &mut Lab, round: usize, spp| {
        studio.paint(lab, &paths, spp, |pixel, random| {
            let guide = &guides[(pixel[1] / TILE * across + pixel[0] / TILE) as usize][round];
            let u = guide.sample(random);
            Steering::new(&[0, 1].map(|axis| (DIRECTION[axis], normal::cdf(u[axis]))), guide.weight(&u), random)
        })
    };
    let (images, reference) = ([0, 1, 2].map(|round| paint(lab, round, spp)), studio.reference(lab));

    lab.check(
        "the guided floor has the unguided one's mean",
        1.0,
        images[2].lower_half().share_of(&reference.lower_half()),
    );
    lab.figure(
        images
            .iter()
            .zip(["Unguided", "After one round", "After two rounds"])
            .map(|(image, title)| image.panel(format!("{title}, {spp} spp"))),
        "Training is not counted in these pictures. The first round finds the glow around the hot spot, and the second \
         its core. The `auto` strategy learns such proposals all over the scene.",
    );
    let threshold = room.exceeded_with(1e-5);
    let event = Event { dimension: 2, threshold, g: |u: &[f64]| paths.luminance(room.pixel, &DIRECTION, u) };
    let found = cross_entropy::estimate(
        &event,
        &Settings { stop: Stop { cov: 0.02, samples: 100_000 }, ..settings },
        lab.random.seed(),
    );
    let claim = "the chance of a floor pixel's brightest paths is the form factor of the hot spot's core";
    lab.check(claim, room.chance_above(threshold), weighted_share(&found.outcome));
    Ok(())
}

/// What a block has learned of the direction alone.
fn guide(learned: Option<&Proposal>) -> Proposal {
    let mut guide = learned.cloned().unwrap_or_else(|| Proposal::shifted(&[&[0.0; 2]]));
    for part in &mut guide.components {
        part.mean.truncate(2);
        part.deviation.truncate(2);
        part.links.retain(|link| link.axis < 2);
    }
    guide
}
