//! What a lesson works with: its parameters, its random numbers, and the page and checks that it writes.

use rayon::prelude::*;
use serde::Serialize;

use super::report::{Block, Exhibit};
use super::{Lesson, Parameter, Report};
use crate::stats::{Estimate, Random};

/// A check allows this many standard errors, which a normal error exceeds once in 150,000 times.
pub const STANDARD_ERRORS: f64 = 4.5;

/// A measurement beside the value that theory gives. It holds if they differ by no more than the tolerance.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Check {
    pub claim: String,
    pub theory: f64,
    pub measured: f64,
    pub tolerance: f64,
    pub holds: bool,
}

pub struct Lab {
    pub random: Random,
    parameters: Vec<Parameter>,
    blocks: Vec<Block>,
    checks: Vec<Check>,
}

impl Lab {
    pub fn new(parameters: &[Parameter], seed: u64) -> Self {
        Self { random: Random::new(seed), parameters: parameters.to_vec(), blocks: Vec::new(), checks: Vec::new() }
    }

    pub fn finish(self, lesson: &'static Lesson, seed: u64) -> Report {
        Report { lesson, parameters: self.parameters, seed, blocks: self.blocks, checks: self.checks }
    }

    /// The value of one of the lesson's parameters.
    pub fn get(&self, name: &str) -> f64 {
        self.parameters.iter().find(|parameter| parameter.name == name).expect("the lesson declares it").value
    }

    pub fn count(&self, name: &str) -> usize {
        self.get(name) as usize
    }

    /// Independent runs of an experiment. The result does not depend on the number of threads.
    pub fn repeat<T: Send>(&mut self, runs: usize, experiment: impl Fn(&mut Random) -> T + Sync) -> Vec<T> {
        self.each(runs, |_, random| experiment(random))
    }

    /// [`Self::repeat`] for runs that need their number.
    pub fn each<T: Send>(&mut self, runs: usize, experiment: impl Fn(usize, &mut Random) -> T + Sync) -> Vec<T> {
        let seeds: Vec<u64> = (0..runs).map(|_| self.random.seed()).collect();
        seeds.into_par_iter().enumerate().map(|(run, seed)| experiment(run, &mut Random::new(seed))).collect()
    }

    pub fn section(&mut self, heading: &'static str) {
        self.blocks.push(Block::Section(heading));
    }

    pub fn text(&mut self, paragraph: impl Into<String>) {
        self.blocks.push(Block::Text(paragraph.into()));
    }

    pub fn formula(&mut self, formula: &'static str) {
        self.blocks.push(Block::Formula(formula));
    }

    /// A row of the sheet, and a figure of the page.
    pub fn figure(&mut self, exhibits: impl IntoIterator<Item: Into<Exhibit>>, caption: impl Into<String>) {
        self.blocks.push(Block::Figure(exhibits.into_iter().map(Into::into).collect(), caption.into()));
    }

    /// Checks a measurement against an exact value, to within its own error and single-precision rounding.
    pub fn check(&mut self, claim: impl Into<String>, theory: f64, measured: Estimate) {
        self.check_roughly(claim, theory, measured, 1e-4 * theory.abs() + 1e-12 * f64::from(theory == 0.0));
    }

    /// The same where the formula leaves out terms of up to `slack`.
    pub fn check_roughly(&mut self, claim: impl Into<String>, theory: f64, measured: Estimate, slack: f64) {
        let (tolerance, measured) = (STANDARD_ERRORS * measured.error + slack, measured.value);
        let holds = tolerance.is_finite() && (measured - theory).abs() <= tolerance;
        self.checks.push(Check { claim: claim.into(), theory, measured, tolerance, holds });
    }

    /// Checks the share of independent trials that succeed, with the binomial error of the theory's chance.
    pub fn check_share(&mut self, claim: impl Into<String>, chance: f64, trials: impl IntoIterator<Item = bool>) {
        let (hits, count) =
            trials.into_iter().fold((0.0, 0.0), |(hits, count), hit| (hits + f64::from(hit), count + 1.0));
        let measured = Estimate { value: hits / count, error: (chance * (1.0 - chance) / count).sqrt() };
        // Where few trials differ from the rest, their count is skewed; allow three more of them.
        self.check_roughly(claim, chance, measured, 3.0 / count);
    }
}
