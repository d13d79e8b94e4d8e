//! The rare-event estimators on problems with known answers. `--nocapture` prints the measured figures.

use mistrace::stats::rare::proposal::{Proposal, Stop};
use mistrace::stats::rare::{self, Event, Failure, Outcome, cross_entropy, design_point, extrapolate, subset};
use mistrace::stats::{Estimate, Moments, Random, normal};
use rayon::prelude::*;

type Limit = fn(&[f64]) -> f64;

struct Problem {
    name: &'static str,
    event: Event<Limit>,
    exact: f64,
    /// CoV² × evaluations of OpenTURNS 1.28's subset simulation, over 200 runs with levels of 1000.
    openturns: f64,
}

fn problem(name: &'static str) -> Problem {
    let linear: Limit = |u| u.iter().sum::<f64>() / (u.len() as f64).sqrt();
    let (beta, tail) = (normal::exceeded_with(1e-6), normal::survival);
    let (dimension, g, threshold, exact, openturns): (_, Limit, _, _, _) = match name {
        "linear 2, 1e-3" => (2, linear, normal::exceeded_with(1e-3), 1e-3, 289.0),
        "linear 2" => (2, linear, beta, 1e-6, 2071.0),
        "linear 20" => (20, linear, beta, 1e-6, 1395.0),
        "linear 100" => (100, linear, beta, 1e-6, 1137.0),
        "sphere" => (10, |u| u.iter().map(|u| u * u).sum(), 46.8630468468, 1e-6, 1660.0),
        "parabola" => (2, |u| u[0] - u[1] * u[1] / 4.0, 4.0, 1.77932396035e-5, 1867.0),
        "two-sided" => (2, |u| u[0].abs(), 4.5, 2.0 * tail(4.5), 2579.0),
        "staircase" => (2, |u| (2.0 * u[0]).floor(), 7.5, tail(4.0), f64::NAN),
        // Like paths: mostly black, with a few of many coordinates that matter.
        "window" => {
            (16, |u| window(u[0], 0.3) * window(u[1], 0.8) * u[2].exp(), 3_f64.exp(), 9e-4 * tail(3.0), f64::NAN)
        }
        "two windows" => {
            let g: Limit = |u| window(u[0], 0.2) * u[1].exp() + window(u[0], 0.7) * (-u[5]).exp();
            (16, g, 4_f64.exp(), 0.06 * tail(4.0), f64::NAN)
        }
        "needle" => {
            let g: Limit = |u| 1.0 / (normal::cdf(u[0]) - 0.3).hypot(normal::cdf(u[1]) - 0.6);
            (16, g, 2000.0, std::f64::consts::PI / 4e6, f64::NAN)
        }
        // A thin slab that lies along no axis.
        "ridge" => {
            let g: Limit = |u| 1.0 / (u[5] - 0.6 * u[2]).abs();
            (16, g, 1e4, 2e-4 * normal::pdf(0.0) / 1.36_f64.sqrt(), f64::NAN)
        }
        "bounces" => (16, |u| u.iter().take_while(|&&u| u > 0.5).count() as f64, 11.5, tail(0.5).powi(12), f64::NAN),
        _ => unreachable!(),
    };
    Problem { name, event: Event { dimension, threshold, g }, exact, openturns }
}

/// 1 on a stretch of probability 0.03, and 0 elsewhere.
fn window(u: f64, centre: f64) -> f64 {
    f64::from((normal::cdf(u) - centre).abs() < 0.015)
}

struct Measured {
    /// The mean estimate over the exact probability.
    mean: Estimate,
    /// CoV² × evaluations.
    cost: f64,
    coverage: f64,
    failures: usize,
}

fn measure(method: &str, problem: &Problem, runs: u64, run: impl Fn(&Event<Limit>, u64) -> Outcome + Sync) -> Measured {
    let brief = |outcome: Outcome| (outcome.probability, outcome.evaluations as f64);
    let outcomes: Vec<_> = (0..runs).into_par_iter().map(|seed| brief(run(&problem.event, seed))).collect();
    let estimates: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.0.ok()).collect();
    let ratios = Moments::from_iter(estimates.iter().map(|estimate| estimate.value / problem.exact));
    let evaluations = Estimate::mean_of(outcomes.iter().map(|outcome| outcome.1)).value;
    let reported = Estimate::mean_of(estimates.iter().map(|estimate| estimate.cov)).value;
    let coverage = Estimate::mean_of(estimates.iter().map(|estimate| f64::from(estimate.covers(problem.exact)))).value;
    let (cov, failures) = (ratios.variance().sqrt() / ratios.mean, outcomes.len() - estimates.len());
    let cost = cov * cov * evaluations;
    println!(
        "{method:13} {:14} mean {:.3}  CoV {cov:.3} (reported {reported:.3})  evaluations {evaluations:6.0}  \
         cost {cost:6.1} (OpenTURNS {:4})  coverage {coverage:.2}  failures {failures}",
        problem.name, ratios.mean, problem.openturns
    );
    Measured { mean: ratios.estimate(), cost, coverage, failures }
}

fn by_subset(event: &Event<Limit>, seed: u64) -> Outcome {
    subset::simulate(event, &subset::Settings::default(), seed).outcome
}

fn by_cross_entropy(event: &Event<Limit>, seed: u64) -> Outcome {
    cross_entropy::estimate(event, &cross_entropy::Settings::default(), seed).outcome
}

fn by_design_point(event: &Event<Limit>, seed: u64) -> Outcome {
    design_point::find(event, &vec![0.0; event.dimension]).unwrap().sample(event, Stop::default(), seed)
}

#[test]
fn subset_simulation_is_right_and_cheaper_than_openturns() {
    let gains = ["linear 2", "linear 20", "linear 100", "sphere"].map(problem).map(|problem| {
        let measured = measure("subset", &problem, 200, by_subset);
        assert!((measured.mean.value - 1.0).abs() < 0.15 && measured.coverage >= 0.9 && measured.failures == 0);
        (problem.openturns / measured.cost).ln()
    });
    let gain = Estimate::mean_of(gains).value.exp();
    println!("subset simulation is {gain:.2} times as efficient as OpenTURNS's, in geometric mean");
    assert!(gain > 1.0);
}

#[test]
fn subset_simulation_survives_plateaus_and_separate_regions() {
    for problem in ["two-sided", "staircase", "two windows", "needle"].map(problem) {
        let Measured { mean, coverage, failures, .. } = measure("subset", &problem, 200, by_subset);
        assert!((mean.value - 1.0).abs() < 0.15 && mean.error < 0.05 && coverage >= 0.9 && failures == 0);
    }
    // Slow to start, and slow to mix: the intervals must still hold.
    for problem in ["window", "bounces"].map(problem) {
        assert!(measure("subset", &problem, 40, by_subset).coverage >= 0.8);
    }
}

#[test]
fn modified_metropolis_matches_its_reference() {
    let settings = subset::Settings { kernel: subset::Kernel::ModifiedMetropolis, ..Default::default() };
    let run = |event: &Event<Limit>, seed| subset::simulate(event, &settings, seed).outcome;
    let measured = measure("Metropolis", &problem("linear 20"), 200, run);
    assert!((measured.mean.value - 1.0).abs() < 0.15 && measured.cost < 1.5 * 1092.0);
}

#[test]
fn aimed_sampling_is_five_times_cheaper_again() {
    for problem in ["linear 2, 1e-3", "linear 2", "linear 20", "parabola"].map(problem) {
        let subset = measure("subset", &problem, 200, by_subset).cost.min(problem.openturns);
        let aimed = [
            measure("design point", &problem, 200, by_design_point),
            measure("cross-entropy", &problem, 200, by_cross_entropy),
        ];
        for Measured { mean, cost, coverage, failures } in aimed {
            assert!((mean.value - 1.0).abs() < 4.0 * mean.error && coverage >= 0.88 && failures <= 2);
            assert!(5.0 * cost < subset);
        }
    }
}

#[test]
fn cross_entropy_finds_separate_and_narrow_regions() {
    let names = ["linear 100", "sphere", "two-sided", "staircase", "window", "two windows", "needle", "ridge"];
    for problem in names.map(problem) {
        let Measured { mean, coverage, failures, .. } = measure("cross-entropy", &problem, 24, by_cross_entropy);
        assert!((mean.value - 1.0).abs() < 0.05 && coverage >= 0.75 && failures <= 2);
    }
}

#[test]
fn form_and_sorm_give_the_textbook_values() {
    let search = |name| {
        let event = problem(name).event;
        let point = design_point::find(&event, &vec![0.1; event.dimension]).expect(name);
        (point.form(), point.sorm(&event))
    };
    let is_near = |a: f64, b: f64| (a / b - 1.0).abs() < 1e-3;
    let (form, sorm) = search("parabola");
    assert!(is_near(form, 3.16712e-5) && is_near(sorm.unwrap(), 1.82854e-5), "{form} {sorm:?}");
    let (form, sorm) = search("linear 20");
    assert!(is_near(form, 1e-6) && is_near(sorm.unwrap(), 1e-6));
    assert!(is_near(search("two-sided").0, 3.39767e-6));
    let (form, sorm) = search("sphere");
    assert!(is_near(form, 3.80623e-12) && sorm == Err(Failure::TooCurved));
    assert_eq!(design_point::find(&problem("staircase").event, &[0.1; 2]), Err(Failure::NoDesignPoint));
}

#[test]
fn methods_report_what_they_cannot_reach() {
    let capped = Event::<Limit> { dimension: 3, threshold: 2.0, g: |u| u[0].min(1.0) };
    assert_eq!(by_subset(&capped, 1).probability, Err(Failure::Plateau { value: 1.0 }));
    assert_eq!(by_cross_entropy(&capped, 1).probability, Err(Failure::Plateau { value: 1.0 }));
    assert_eq!(rare::direct(&capped, 1000, 1).probability, Err(Failure::NeverMet { bound: 0.003 }));
    let missed = Proposal::shifted(&[&[0.0; 3]]).estimate(&capped, Stop::default(), 1);
    assert_eq!(missed.probability, Err(Failure::TooFewHits { ess: 0.0 }));
    let far = Event::<Limit> { threshold: 100.0, g: |u| u[0], ..capped };
    assert!(matches!(by_subset(&far, 1).probability, Err(Failure::OutOfLevels { .. })));
    let undefined = Event::<Limit> { g: |_| f64::NAN, ..capped };
    assert!(by_subset(&undefined, 1).probability.is_err() && by_cross_entropy(&undefined, 1).probability.is_err());
    let certain = Event::<Limit> { threshold: -100.0, ..capped };
    assert_eq!(by_subset(&certain, 1).probability.unwrap().interval, [1.0; 2]);
}

#[test]
fn found_samples_and_the_curve_describe_the_tail() {
    let event = Event::<Limit> { dimension: 2, threshold: 3.0, g: |u| u[0] };
    let run = subset::simulate(&event, &subset::Settings { chains: 4000, ..Default::default() }, 1);
    let tolerance = 4.0 * run.outcome.probability.unwrap().cov;
    assert!(run.curve().iter().all(|&[y, chance]| y > 3.0 || (chance / normal::survival(y) - 1.0).abs() < tolerance));
    for outcome in [run.outcome, by_cross_entropy(&event, 1), rare::direct(&event, 400_000, 1)] {
        let probability = outcome.probability.unwrap();
        assert!((outcome.partial_mean(|_| 1.0) / probability.value - 1.0).abs() < 1e-9);
        assert!((outcome.partial_mean(|y| y) / normal::pdf(3.0) - 1.0).abs() < 4.0 * probability.cov);
        assert!(probability.interval[0] < probability.value && probability.interval[1] < 1.5 * probability.value);
    }
}

#[test]
fn counted_intervals_suit_few_hits() {
    for count in [1_000_000, 10_000_000_000] {
        let [low, high] = rare::Probability::counted(10, count).unwrap().interval.map(|bound| bound * count as f64);
        assert!((low - 5.432).abs() < 0.01 && (high - 18.41).abs() < 0.01, "{low} {high}");
    }
}

#[test]
fn a_pareto_tail_extrapolates_within_its_interval() {
    let covered = (0..60).filter(|&seed| {
        let mut random = Random::new(seed);
        let values: Vec<f64> = (0..10_000).map(|_| random.uniform().powf(-0.5)).collect();
        let fit = extrapolate::TailFit::new(&values, 300, random.seed()).unwrap();
        fit.probability(1000.0).unwrap().unwrap().covers(1e-6)
    });
    assert!(covered.count() >= 51);
    let even: Vec<f64> = (0..10_000).map(|index| f64::from(index) / 1e4).collect();
    let bounded = extrapolate::TailFit::new(&even, 300, 1).unwrap().probability(2.0);
    assert!(matches!(bounded, Some(Err(Failure::TailEnds { end })) if (end - 1.0).abs() < 0.01));
    assert_eq!(extrapolate::TailFit::new(&[0.0; 1000], 100, 1), Err(Failure::NoTail));
}
