//! A course on importance sampling and rare events. Each lesson states one result, measures it against its formula in
//! the smallest experiment, and then shows it in the renderer.
//!
//! A lesson is one file in `course/`: a `LESSON` constant, and a function that writes its page into a `Lab`.

mod course;
mod experiment;
mod image;
mod lab;
mod report;
mod scenes;
mod studio;

pub use course::COURSE;
pub use lab::Check;
use lab::Lab;
pub use report::{Report, write_contents};

use crate::description::unknown;

pub struct Lesson {
    /// As it is typed on the command line.
    pub name: &'static str,
    pub title: &'static str,
    /// The result, in a sentence.
    pub claim: &'static str,
    pub parameters: &'static [Parameter],
    /// Things to try: settings as they follow `-D`, and what to look for.
    pub exercises: &'static [(&'static str, &'static str)],
    teach: fn(&mut Lab) -> anyhow::Result<()>,
}

/// A number that the user may set.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Parameter {
    pub name: &'static str,
    pub about: &'static str,
    pub value: f64,
    pub range: [f64; 2],
    pub is_whole: bool,
}

impl Parameter {
    const fn real(name: &'static str, value: f64, range: [f64; 2], about: &'static str) -> Self {
        Self { name, about, value, range, is_whole: false }
    }

    const fn whole(name: &'static str, value: u32, [low, high]: [u32; 2], about: &'static str) -> Self {
        Self { name, about, value: value as f64, range: [low as f64, high as f64], is_whole: true }
    }

    const fn spp(value: u32) -> Self {
        Self::whole("spp", value, [1, 256], "samples per pixel in the pictures")
    }

    /// Takes a value as it was typed.
    pub fn set(&mut self, text: &str) -> Result<(), String> {
        let Self { name, range: [low, high], is_whole, .. } = *self;
        let value =
            text.trim().parse().ok().filter(|v: &f64| (low..=high).contains(v) && (!is_whole || v.fract() == 0.0));
        let kind = if is_whole { "whole number" } else { "number" };
        self.value = value.ok_or_else(|| format!("`{name}` must be a {kind} from {low} to {high}, not `{text}`"))?;
        Ok(())
    }
}

impl Lesson {
    /// Looks a lesson up, in any letter case.
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let found = COURSE.iter().find(|lesson| lesson.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| unknown("lesson", name, COURSE.iter().map(|lesson| lesson.name)))
    }

    /// Runs the experiments with `parameters`, a copy of [`Self::parameters`] whose values may have been set.
    pub fn run(&'static self, parameters: &[Parameter], seed: u64) -> anyhow::Result<Report> {
        let mut lab = Lab::new(parameters, seed);
        (self.teach)(&mut lab)?;
        Ok(lab.finish(self, seed))
    }
}
