//! The tail fit against ArviZ. The data keep each sample's tail and the mean of the rest.

use mistrace::stats::pareto::{self, Tail};
use serde::Deserialize;

#[derive(Deserialize)]
struct Oracle {
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    n: usize,
    khat: Option<f64>,
    tail_len: usize,
    smoothed_mean: f64,
    smoothed_top8: Vec<f64>,
    mean_of_rest: f64,
    largest: Vec<f64>,
}

impl Case {
    fn all() -> Vec<Self> {
        serde_json::from_str::<Oracle>(include_str!("../data/psis.json")).unwrap().cases
    }

    fn weights(&self) -> Vec<f64> {
        let mut weights = self.largest.clone();
        weights.resize(self.n, self.mean_of_rest);
        weights.reverse();
        weights
    }
}

#[test]
fn khat_and_smoothing_match_arviz() {
    for case in Case::all() {
        let mut weights = case.weights();
        let fit = pareto::smooth(&mut weights);
        assert_eq!(fit.is_some(), case.khat.is_some(), "{}", case.name);
        if let Some((fit, khat)) = fit.zip(case.khat) {
            assert!((fit.khat() - khat).abs() < 1e-8, "{}: {fit:?}", case.name);
            assert_eq!(fit.length, case.tail_len, "{}", case.name);
        }
        let sum: f64 = weights.iter().sum();
        assert!((sum / case.n as f64 / case.smoothed_mean - 1.0).abs() < 1e-8, "{}", case.name);
        for (ours, theirs) in pareto::largest(&weights, 8).into_iter().zip(&case.smoothed_top8) {
            assert!((ours / sum - theirs).abs() <= 1e-8 * theirs, "{}", case.name);
        }
    }
}

#[test]
fn only_heavy_tails_raise_the_alarm() {
    for case in Case::all() {
        let expected = match case.name.as_str() {
            "gaussian_sigma_0.3" | "pareto_0.9" | "pareto_1.2" => Tail::Heavy,
            "lognormal_2" => Tail::Moderate,
            "gaussian_sigma_0.9" | "gaussian_sigma_0.7" | "pareto_0.3" => Tail::Light,
            "short_64" | "zeros_3_hits" => Tail::TooFew,
            _ => Tail::Bounded,
        };
        assert_eq!(pareto::diagnose_all(&case.weights()).1, expected, "{}", case.name);
    }
}
