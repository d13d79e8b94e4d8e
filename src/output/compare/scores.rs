//! Each contender's error and efficiency, as tables, plots and JSON.

use std::path::Path;

use serde_json::{Value, json};

use super::{Origin, PLOTS, Report, saved};
use crate::compare::{Basis, Checkpoint, Comparison, Contender, rel_mse, true_rel_mse};
use crate::film::Layers;
use crate::math::luminance;
use crate::output::draw::{Axis, Color, Plot, number, percent};
use crate::output::{Summary, Table};
use crate::stats::Estimate;

pub(super) struct Score {
    pub spp: f64,
    pub seconds: Estimate,
    pub rel_mse: Estimate,
    pub lower_bound: bool,
    pub true_rel_mse: Option<f64>,
}

impl Score {
    pub fn of(contender: &Contender, summary: &Summary, comparison: &Comparison, consensus: &[glam::Vec3]) -> Self {
        Self {
            spp: contender.spp,
            seconds: contender.time(),
            rel_mse: rel_mse(contender.layers.pixels.iter().map(|pixel| pixel.color_variance), consensus),
            lower_bound: summary.is_lower_bound() || misses_light(&contender.layers, consensus),
            true_rel_mse: comparison.reference.as_ref().map(|truth| true_rel_mse(&contender.layers, truth)),
        }
    }

    /// `1 / (relMSE × seconds)`.
    pub fn efficiency(&self) -> Estimate {
        let value = 1.0 / (self.rel_mse.value * self.seconds.value);
        Estimate { value, error: value * self.rel_mse.cov().hypot(self.seconds.cov()) }
    }

    /// The signs to put before the error and before the efficiency.
    pub fn signs(&self) -> [&'static str; 2] {
        if self.lower_bound { ["≥ ", "≤ "] } else { ["", ""] }
    }
}

/// Whether many pixels are darker than the other renders by far more than their variance allows. They have yet to find
/// their rare bright samples, however many dim hits they have.
fn misses_light(layers: &Layers, consensus: &[glam::Vec3]) -> bool {
    let misses = layers.pixels.iter().zip(consensus).filter(|&(pixel, &color)| {
        let [own, others] = [pixel.color, color].map(|color| luminance(color.into()));
        own < 0.8 * others && (others - own).powi(2) > 16.0 * pixel.variance
    });
    misses.count() > consensus.len() / 10
}

/// A value with its 95% interval, which is a factor where it is wide.
fn with_margin(estimate: Estimate) -> String {
    let margin = (estimate.interval()[1] - estimate.value) / estimate.value;
    if margin > 0.5 && margin.is_finite() {
        format!("{} ×/÷ {:.1}", number(estimate.value), margin.exp())
    } else if margin > 0.0 && margin.is_finite() {
        format!("{} ± {}", number(estimate.value), percent(margin))
    } else {
        number(estimate.value)
    }
}

impl Report<'_> {
    /// The most efficient contender, among those whose error is known if there are any.
    pub(super) fn winner(&self) -> usize {
        let rank = |index: usize| (!self.scores[index].lower_bound, self.scores[index].efficiency().value);
        (0..self.scores.len()).reduce(|best, next| if rank(next) > rank(best) { next } else { best }).unwrap_or(0)
    }

    /// Says what the contenders were given.
    pub(super) fn basis(&self) -> String {
        let seconds = self.scores.iter().map(|score| score.seconds.value).sum::<f64>() / self.scores.len() as f64;
        match self.comparison.basis {
            Basis::EqualSamples => format!("Equal samples: {} per pixel for each strategy", number(self.scores[0].spp)),
            Basis::EqualTime => {
                format!("Equal time: {} s for each strategy", number((seconds * 100.0).round() / 100.0))
            }
            Basis::Unequal => "Samples and times differ: compare the maps per sample, and the efficiency".into(),
        }
    }

    /// The results for people to read.
    pub(super) fn table(&self) -> Table {
        let (labels, winner) = (self.labels(), self.winner());
        let (best, name) = (&self.scores[winner], &labels[winner]);
        let mut table = Table::new(["strategy", "samples", "seconds", "relMSE", "efficiency"]);
        table.header.extend([format!("relMSE ÷ {name}'s"), format!("time to match {name}")]);
        table.header.extend(best.true_rel_mse.map(|_| "true relMSE".into()));
        for (index, (score, label)) in self.scores.iter().zip(&labels).enumerate() {
            let [at_least, at_most] = score.signs();
            let against = |ratio: Estimate| match (index == winner, best.lower_bound) {
                (true, _) => "1".to_owned(),
                (false, true) => format!("about {}", number(ratio.value)),
                (false, false) => format!("{at_least}{}", with_margin(ratio)),
            };
            let row = [
                label.clone(),
                number(score.spp),
                number(score.seconds.value),
                format!("{at_least}{}", with_margin(score.rel_mse)),
                format!("{at_most}{}", with_margin(score.efficiency())),
                against(score.rel_mse.over(best.rel_mse)),
                against(best.efficiency().over(score.efficiency())),
            ];
            table.push(row.into_iter().chain(score.true_rel_mse.map(number)));
        }
        table
    }

    /// The results for programs to read, one object for each contender.
    fn records(&self) -> Vec<Value> {
        let record = |(index, (score, contender)): (usize, (&Score, &Contender))| {
            let theory = self.comparison.theory.as_ref();
            let agreement = theory.and_then(|theory| theory.agreement(theory.predictions[index].as_ref()?));
            json!({
                "name": contender.name,
                "label": contender.label,
                "scene": self.comparison.scene,
                "spp": if score.spp.fract() == 0.0 { json!(score.spp as u64) } else { json!(score.spp) },
                "seconds": score.seconds.value,
                "rel_mse": score.rel_mse.value,
                "rel_mse_error": score.rel_mse.error,
                "rel_mse_is_lower_bound": score.lower_bound,
                "efficiency": score.efficiency().value,
                "efficiency_error": score.efficiency().error,
                "true_rel_mse": score.true_rel_mse,
                "measured_over_predicted": agreement.map(|agreement| agreement.median),
            })
        };
        self.scores.iter().zip(&self.comparison.contenders).enumerate().map(record).collect()
    }

    pub(super) fn numbers(&self) -> Table {
        let records = self.records();
        let cell = |value: &Value| match value {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        };
        let mut objects = records.iter().filter_map(Value::as_object).peekable();
        let mut table = Table::new(objects.peek().copied().into_iter().flat_map(|first| first.keys()));
        objects.for_each(|object| table.push(object.values().map(cell)));
        table
    }

    pub(super) fn summary(&self, folder: &Path, origins: &[Origin]) -> Value {
        let mut strategies = self.records();
        for ((record, origin), name) in strategies.iter_mut().zip(origins).zip(&self.folders) {
            record["folder"] = saved::path_from(folder, origin, name).into();
        }
        let [width, height] = self.comparison.size();
        json!({
            "scene": self.comparison.scene,
            "basis": self.comparison.basis,
            "width": width,
            "height": height,
            "strategies": strategies,
            "theory": self.comparison.theory.as_ref().map(|theory| {
                json!({ "stride": theory.lattice.stride, "samples": theory.samples })
            }),
            "warnings": self.warnings,
        })
    }

    /// Error against samples and against time, each with the name of its files.
    pub(super) fn error_plots(&self) -> [(&'static str, Plot); 2] {
        let curves: Vec<Vec<Checkpoint>> = (self.comparison.contenders.iter().zip(&self.scores))
            .map(|(contender, score)| {
                let Score { spp, seconds, rel_mse, true_rel_mse, .. } = *score;
                let (seconds, rel_mse_error) = (seconds.value, rel_mse.error);
                let end = Checkpoint { spp, seconds, rel_mse: rel_mse.value, rel_mse_error, true_rel_mse };
                contender.curve.iter().copied().filter(|point| point.spp < 0.9 * spp).chain([end]).collect()
            })
            .collect();
        let plot = |title: &str, axis: &str, guide: &str, x: fn(&Checkpoint) -> f64| {
            let mut plot = Plot::new(title).x(Axis::log(axis)).y(Axis::log("relMSE"));
            for (index, (curve, label)) in curves.iter().zip(self.labels()).enumerate() {
                let points = || curve.iter().map(|point| (x(point), point.rel_mse));
                let band = curve.iter().map(|point| {
                    let [low, high] = Estimate { value: point.rel_mse, error: point.rel_mse_error }.interval();
                    (x(point), low.max(0.1 * point.rel_mse), high)
                });
                plot =
                    plot.band(&label, band).color(Color::series(index)).line(&label, points()).points(&label, points());
            }
            for (index, (curve, label)) in curves.iter().zip(self.labels()).enumerate() {
                if self.comparison.reference.is_some() {
                    let truth = || curve.iter().filter_map(|point| Some((x(point), point.true_rel_mse?)));
                    let name = format!("{label}, true");
                    plot = plot.dashed(&name, truth()).color(Color::series(index)).points(&name, truth()).thin();
                }
            }
            let ends =
                curves.iter().flatten().map(x).fold([f64::INFINITY, 0.0], |[low, high], x| [low.min(x), high.max(x)]);
            let last = curves[self.winner()].last().expect("every curve has its end");
            plot.dashed(guide, ends.map(|end| (end, 0.5 * last.rel_mse * x(last) / end))).color(Color::INK).thin()
        };
        [
            (PLOTS[0], plot("Error against samples", "samples per pixel", "slope of 1/N", |point| point.spp)),
            (PLOTS[1], plot("Error against time", "seconds", "slope of 1/t", |point| point.seconds)),
        ]
    }
}
