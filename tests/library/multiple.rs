//! Multiple importance sampling against Gauss-Legendre quadrature done in SciPy.

use mistrace::stats::density::{Density, midpoints};
use mistrace::stats::mis::Heuristic;
use mistrace::stats::multiple::{Combination, Integral, Technique};
use mistrace::stats::{Estimate, Random};
use serde_json::Value;

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn density(shape: &Value) -> Density {
    match shape[0].as_str().unwrap() {
        "power" => Density::Power(number(&shape[1])),
        "box" => Density::Box(number(&shape[1]), number(&shape[2])),
        _ => Density::Peak(number(&shape[1]), number(&shape[2])),
    }
}

#[test]
fn variances_match_the_reference_by_quadrature_and_by_sampling() {
    let oracle: Value = serde_json::from_str(include_str!("../data/mis1d.json")).unwrap();
    let (nodes, mut random) = (midpoints(50_000), Random::new(1));
    for case in list(&oracle["cases"]) {
        let term = |term: &Value| (number(&term[0]), list(&term[1]).iter().map(density).collect());
        let terms: Vec<(f64, Vec<Density>)> = list(&case["integrand"]).iter().map(term).collect();
        let counts = list(&case["counts"]).iter().map(|count| number(count) as usize);
        let integral = Integral {
            integrand: |x: &f64| terms.iter().map(|(c, factors)| factors.iter().fold(*c, |y, f| y * f.pdf(x))).sum(),
            techniques: list(&case["proposals"]).iter().map(density).zip(counts).collect(),
        };
        let mut combinations = vec![(integral.optimal(&nodes), &case["multi_sample"]["optimal"])];
        let heuristics = [Heuristic::Balance, Heuristic::Power(2.0), Heuristic::Cutoff, Heuristic::Maximum];
        for (heuristic, name) in heuristics.into_iter().zip(["balance", "power", "cutoff", "maximum"]) {
            combinations.push((Combination::MultiSample(heuristic), &case["multi_sample"][name]));
            combinations.push((Combination::OneSample(heuristic), &case["one_sample"][name]));
        }
        for (combination, expected) in &combinations {
            let (expected, label) = (number(expected), format!("{} {combination:?}", case["name"]));
            let exact = integral.variance(combination, &nodes);
            // `Maximum` calls densities within 0.1% a tie, which the reference does not.
            let tolerance = if label.contains("Maximum") { 5e-3 } else { 1e-3 };
            assert!((exact - expected).abs() < tolerance * expected + 1e-9, "{label}: {exact} {expected}");
            let values: Vec<f64> = (0..10_000).map(|_| integral.sample(combination, &mut random)).collect();
            let variance = Estimate::variance_of(&values);
            assert!((variance.value - expected).abs() < 5.0 * variance.error + 1e-9, "{label}: {variance:?}");
            let mean = Estimate::mean_of(values);
            assert!((mean.value - number(&case["integral"])).abs() < 5.0 * mean.error + 1e-6, "{label}: {mean:?}");
        }
        let learned = integral.optimal(&integral.pilot(5000, &mut random));
        assert!(integral.variance(&learned, &nodes) < 1.05 * number(combinations[0].1) + 1e-9, "{}", case["name"]);
    }
}
