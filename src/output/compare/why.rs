//! The maps that show why one strategy wins, each with the words and the formula that go with it.

use glam::Vec3;

use super::Report;
use crate::compare::{Agreement, Basis, PLENTY, Prediction, Techniques, Theory, best_in_each_pixel};
use crate::film::Layers;
use crate::math::luminance;
use crate::output::draw::{
    Cell, Color, ColorScale, Figure, Grid, Map, Palette, Panel, Picture, Scale, Sheet, number, percent,
};
use crate::output::maps;

/// Every topic's file.
pub(super) const FILES: [&str; 6] =
    ["true-error.png", "best.png", "theory.png", "techniques.png", "bound.png", "tails.png"];

/// A section of the page, which is also saved as a figure of its own.
pub(super) struct Topic {
    pub file: &'static str,
    pub heading: &'static str,
    pub text: String,
    pub formula: &'static str,
    /// Panels that stand side by side on the page, with their caption.
    pub figures: Vec<(Vec<Panel>, String)>,
    pub sheet: Box<dyn Figure>,
}

const NO_VARIANCE: &str = "no variance";

/// One strategy's panels in a topic.
struct Column {
    label: String,
    panels: Vec<Panel>,
    caption: String,
}

fn ratio_colors(label: &str, reach: f64) -> ColorScale {
    ColorScale::new(label, Scale::log(1.0 / reach, reach), Palette::Diverging)
}

impl Report<'_> {
    pub(super) fn topics(&self) -> Vec<Topic> {
        let theory = self.comparison.theory.as_ref();
        let (best, tails) = rayon::join(|| self.best(), || self.tails());
        let predictions = theory.and_then(|theory| self.predictions(theory));
        let bound = theory.map(|theory| self.bound(theory));
        [self.true_error(), best, predictions, self.techniques(), bound, tails].into_iter().flatten().collect()
    }

    /// A topic with a column of panels for each strategy, unless there is none.
    fn by_strategy(
        &self,
        [file, heading, formula]: [&'static str; 3],
        text: String,
        columns: Vec<Column>,
    ) -> Option<Topic> {
        let labels = columns.iter().map(|column| column.label.clone()).collect();
        let mut grid = Grid::new(self.title, heading, labels);
        for (row, panel) in columns.first()?.panels.iter().enumerate() {
            grid = grid.row(&panel.title, columns.iter().map(|column| column.panels[row].clone()));
        }
        grid.captions = columns.iter().map(|column| format!("\n{}", column.caption)).collect();
        let figure = |Column { label, panels, caption }| {
            let titled = |panel: Panel| {
                let title = format!("{label}: {}", panel.title);
                panel.titled(title)
            };
            (panels.into_iter().map(titled).collect(), caption)
        };
        let figures = columns.into_iter().map(figure).collect();
        Some(Topic { file, heading, text, formula, figures, sheet: Box::new(grid) })
    }

    fn best(&self) -> Option<Topic> {
        if self.overview.len() < 2 {
            return None;
        }
        let best = best_in_each_pixel(&self.overview, self.comparison.basis);
        let [width, height] = self.lattice.size();
        let color = |winner: Option<usize>| winner.map_or(Color::FAINT, Color::series);
        let mut panel = Panel::new("Least variance", Picture::from_fn(width, height, |at| color(best[at])));
        let names = self.labels().into_iter().enumerate().map(|(index, label)| (Some(index), label));
        for (winner, name) in names.chain([(None, "noise cannot tell".into())]) {
            let share = best.iter().filter(|&&best| best == winner).count() as f64 / best.len() as f64;
            panel = panel.legend(color(winner), format!("{name} ({})", percent(share)));
        }
        let image = Panel::new("The scene", maps::picture(&self.overview[self.winner()], &self.style));
        let heading = "Which strategy is best where";
        let text = format!(
            "Each pixel has the colour of the strategy with the least variance {}. It is left blank unless, over the 5×5 \
             pixels around it, the lead on the runner-up is more than three standard errors.",
            match self.comparison.basis {
                Basis::EqualSamples => "at equal samples",
                Basis::EqualTime => "at equal time",
                Basis::Unequal => "per sample",
            }
        );
        Some(Topic {
            file: "best.png",
            heading,
            formula: "lead = mean of (V_{next} − V_{best}) / (V_{next} + V_{best})",
            sheet: Box::new(Sheet::new(self.title).subtitle(&text).row([image.clone(), panel.clone()])),
            text,
            figures: vec![(vec![image, panel], String::new())],
        })
    }

    fn predictions(&self, theory: &Theory) -> Option<Topic> {
        let known =
            || self.labels().into_iter().zip(&theory.predictions).filter_map(|(label, p)| Some((label, p.as_ref()?)));
        let predicted =
            |prediction: &Prediction| theory_map(theory, |at| variance_cell(Some(prediction.predicted[at])));
        let scale = Map::log_scale(&known().map(|(_, prediction)| predicted(prediction)).collect::<Vec<_>>());
        let colors = ColorScale::new("variance of one sample", scale, Palette::Magma);
        let column = |(label, prediction): (String, &Prediction)| {
            let measured = theory_map(theory, |at| variance_cell(prediction.measured[at]));
            let ratio = theory_map(theory, |at| ratio_cell(prediction.measured[at], prediction.predicted[at]));
            let caption = match theory.agreement(prediction) {
                Some(Agreement { median, quartiles: [low, high], share }) => format!(
                    "Median ratio {median:.2} (quartiles {low:.2}, {high:.2}) in the {} of pixels with plenty of hits.",
                    percent(share)
                ),
                None => "Too few pixels have plenty of hits to check the prediction.".into(),
            };
            let panels = vec![
                Panel::map("Predicted", &predicted(prediction), &colors),
                Panel::map("Measured", &measured, &colors),
                Panel::map("Ratio", &ratio, &ratio_colors("measured ÷ predicted", 10.0)).blank_means(NO_VARIANCE),
            ];
            Column { label, panels, caption }
        };
        let mut text = format!(
            "The variance of direct light, predicted by quadrature of the integral below (plus the variation across the \
             pixel) and measured from {} independent samples{}. Technique i takes n samples with density p and weight \
             ω. Blue ratios mark variance that comes from samples too rare to have been drawn, which only theory can \
             see. Hits are plenty where it expects {PLENTY} or more of the samples that carry the variance.",
            theory.samples,
            match theory.lattice.stride {
                1 => String::new(),
                stride => format!(", in one pixel of every {stride}×{stride}"),
            }
        );
        let others: Vec<_> =
            self.labels().into_iter().zip(&theory.predictions).filter(|(_, p)| p.is_none()).map(|(l, _)| l).collect();
        if !others.is_empty() {
            text += &format!(" This integral does not describe {}.", others.join(", "));
        }
        let formula = "Var = Σ_{i} ( ∫ ω_{i}^{2} f^{2} / p_{i} − (∫ ω_{i} f)^{2} ) / n_{i}";
        self.by_strategy(
            ["theory.png", "Direct light: theory beside measurement", formula],
            text,
            known().map(column).collect(),
        )
    }

    fn techniques(&self) -> Option<Topic> {
        let ([width, height], develop) = (self.lattice.size(), self.style.develop());
        let colors = ColorScale::new("from BSDF (0) to light sampling (1)", Scale::linear(0.0, 1.0), Palette::TwoColor);
        let column = |(label, techniques): (String, &Option<Techniques>)| {
            let [light, bsdf] =
                techniques.as_ref().map(|parts| [&parts.light, &parts.bsdf].map(|part| self.lattice.pick(part)))?;
            let brightness = |part: &[Vec3], at: usize| luminance(part[at].into());
            let weight = Map::from_fn(width, height, |at| {
                brightness(&light, at) / (brightness(&light, at) + brightness(&bsdf, at))
            });
            let [by_light, by_bsdf] =
                [&light, &bsdf].map(|part| (0..part.len()).map(|at| f64::from(brightness(part, at))).sum::<f64>());
            let picture = |part: &[Vec3]| Picture::from_fn(width, height, |at| develop(part[at]));
            let panels = vec![
                Panel::new("Light samples", picture(&light)),
                Panel::new("BSDF samples", picture(&bsdf)),
                Panel::map("MIS weight", &weight, &colors).blank_means("no reflected light"),
            ];
            let caption =
                format!("Light samples bring {} of the reflected light.", percent(by_light / (by_light + by_bsdf)));
            (by_light > 0.0 && by_bsdf > 0.0).then_some(Column { label, panels, caption })
        };
        let techniques = self.comparison.contenders.iter().map(|contender| &contender.techniques);
        let text = "What each technique adds to the image, weights included; with the lamps seen directly, the two sum to \
                    it. The third picture is light sampling's share: orange where it does the work, blue where the BSDF does.";
        let formula = "C_{i} = ∫ ω_{i} f\nweight = C_{light} / (C_{light} + C_{BSDF})";
        let columns = self.labels().into_iter().zip(techniques).filter_map(column).collect();
        self.by_strategy(["techniques.png", "What each technique contributes", formula], text.into(), columns)
    }

    fn bound(&self, theory: &Theory) -> Topic {
        let (bound, measured) = (&theory.bound, &theory.bound.balance.measured);
        let limit = |at: usize| bound.best[at] + bound.slack[at];
        let known = || (0..measured.len()).filter_map(|at| Some((at, measured[at].filter(|_| bound.slack[at] > 0.0)?)));
        let share = |holds: &dyn Fn(usize, f32) -> bool| {
            percent(
                known().filter(|&(at, variance)| holds(at, variance)).count() as f64 / known().count().max(1) as f64,
            )
        };
        let panel = |title: &str, label: &str, against: &(dyn Fn(usize) -> f32 + Sync), caption: String| {
            let map = theory_map(theory, |at| ratio_cell(measured[at], against(at)));
            Panel::map(title, &map, &ratio_colors(label, 10.0)).blank_means(NO_VARIANCE).caption(caption)
        };
        let panels = vec![
            panel(
                "Against the bound",
                "balance ÷ (best + I²/2)",
                &limit,
                format!(
                    "Measured at or under the bound in {} of lit pixels; only noise lifts it above.",
                    share(&|at, variance| variance <= limit(at))
                ),
            ),
            panel(
                "Against the best weights",
                "balance ÷ best",
                &|at| bound.best[at],
                format!(
                    "Within twice the best weights' variance in {}.",
                    share(&|at, variance| variance <= 2.0 * bound.best[at])
                ),
            ),
            panel(
                "Against one technique",
                "balance ÷ the better technique alone",
                &|at| bound.single[at],
                format!(
                    "Red where balance loses to a single technique: by more than twice in {}.",
                    share(&|at, variance| variance > 2.0 * bound.single[at])
                ),
            ),
        ];
        let text = "No non-negative weighting of the same samples beats the balance heuristic by more than the last term, \
                    which is I²/2 for one sample of each technique and direct light I. Here balance is measured, and the \
                    best weights are found by quadrature. The bound is loose where one technique is nearly perfect, and \
                    there balance can lose to that technique alone.";
        let subtitle = "Veach's bound for direct light: Var[balance] ≤ Var[best non-negative weights] + I²/2";
        Topic {
            file: "bound.png",
            heading: "Veach's bound",
            text: text.into(),
            formula: "Var_{balance} ≤ Var_{best} + (1 / min n_{i} − 1 / Σ n_{i}) I^{2}",
            sheet: Box::new(Sheet::new(self.title).subtitle(subtitle).row(panels.clone())),
            figures: vec![(panels, String::new())],
        }
    }

    fn tails(&self) -> Option<Topic> {
        let column = |(label, layers): (String, &Layers)| {
            use crate::film::Status::{HeavyTail, TooFewSamples};
            let [few, heavy] = [TooFewSamples, HeavyTail].map(|status| percent(layers.share(status)));
            let panels =
                [maps::hit_rate_panel, maps::tail_index_panel, maps::tail_class_panel].map(|panel| panel(layers));
            Column {
                label,
                panels: panels.into(),
                caption: format!("Too few hits in {few} of the pixels, a heavy tail in {heavy}."),
            }
        };
        let text = "A variance needs at least ten samples that carry light, and a tail that falls fast enough. The index k̂ \
                    is fitted to a pixel's brightest samples, from 256 samples on. Up to 0.5 the tail is light and the \
                    variance finite; up to 0.7 it is moderate and the estimate settles slowly. Above that, with one \
                    sample towering over the rest, it is heavy: expect fireflies, and a variance that is too low. \
                    A high index without such a sample comes from values that are bounded.";
        let columns = self.labels().into_iter().zip(&self.overview).map(column).collect();
        self.by_strategy(
            ["tails.png", "Where the variance can be trusted", "Pr(Y > y) ∝ y^{−1/k}"],
            text.into(),
            columns,
        )
    }

    fn true_error(&self) -> Option<Topic> {
        let (truth, [width, height]) = (self.lattice.pick(self.comparison.reference.as_ref()?), self.lattice.size());
        let actual = |layers: &Layers| {
            Map::from_fn(width, height, |at| luminance((layers.pixels[at].color - truth[at]).into()).powi(2))
        };
        let predicted: Vec<Map> =
            self.overview.iter().map(|layers| maps::variance_map(layers, &Default::default())).collect();
        let colors = ColorScale::new("squared error of luminance", Map::log_scale(&predicted), Palette::Magma);
        let column = |(index, label): (usize, String)| {
            let (score, layers) = (&self.scores[index], &self.overview[index]);
            let [estimated, truly] = [score.rel_mse.value, score.true_rel_mse.unwrap_or(f64::NAN)].map(number);
            let panels = vec![
                Panel::map("Predicted error", &predicted[index], &colors),
                Panel::map("True error", &actual(layers), &colors),
            ];
            Column { label, panels, caption: format!("relMSE: {estimated} predicted, {truly} true.") }
        };
        let text = "The variance predicts the squared distance from the reference, on average: one render's true error is \
                    grainier, and includes the reference's own noise.";
        let words = ["true-error.png", "True error beside predicted error", "E[(estimate − truth)^{2}] = V"];
        self.by_strategy(words, text.into(), self.labels().into_iter().enumerate().map(column).collect())
    }
}

fn theory_map(theory: &Theory, cell: impl Fn(usize) -> Cell + Sync) -> Map {
    let [width, height] = theory.lattice.size();
    Map::from_fn(width, height, cell)
}

fn variance_cell(variance: Option<f32>) -> Cell {
    variance.map_or(Cell::TooFew, |variance| if variance == 0.0 { Cell::Exact } else { Cell::Value(variance) })
}

fn ratio_cell(measured: Option<f32>, against: f32) -> Cell {
    match measured {
        _ if against == 0.0 => Cell::Blank,
        Some(measured) => Cell::Value(measured / against),
        None => Cell::TooFew,
    }
}
