//! The files of a probe: its sheet, its page, its numbers and its summary.

mod pictures;
mod plots;
mod summary;
mod tables;
mod words;

use std::path::Path;

use anyhow::Result;
pub use summary::{summary, warnings};
pub use words::findings;

use super::draw::{Figure, Panel, Plot, Sheet, number, percent};
use super::{Page, Style, write_json};
use crate::path::Estimator;
use crate::probe::{Exceedance, Probe, Route};

const RARE_FILES: [&str; 2] = ["exceedance", "levels"];

/// Writes `sheet.png`, `report.html`, `summary.json`, and a CSV file for each plot.
pub fn write_probe(folder: &Path, name: &str, probe: &Probe, summary: &serde_json::Value, style: &Style) -> Result<()> {
    write_json(&folder.join("summary.json"), summary)?;
    let report = Report::new(name, probe, style);
    // Those of an earlier probe in this folder would pass for this one's.
    RARE_FILES.iter().for_each(|file| _ = std::fs::remove_file(folder.join(file).with_extension("csv")));
    for (file, plot) in report.plots.iter().chain(report.rare.iter().flat_map(|rare| &rare.plots)) {
        plot.table().save(&folder.join(file).with_extension("csv"))?;
    }
    tables::paths(probe).save(&folder.join("paths.csv"))?;
    let font = style.load_font()?;
    let (sheet, page) = rayon::join(
        || report.sheet().drawing(&font).save(&folder.join("sheet.png")),
        || report.page().save(&folder.join("report.html")),
    );
    sheet.and(page)
}

/// The figures that the sheet and the page share. Each plot comes with the name of its file.
struct Report<'a> {
    probe: &'a Probe,
    title: String,
    paths: Panel,
    plots: [(&'static str, Plot); 6],
    directions: Vec<Panel>,
    rare: Option<Rare<'a>>,
}

struct Rare<'a> {
    exceedance: &'a Exceedance,
    paths: Panel,
    plots: [(&'static str, Plot); 2],
}

impl<'a> Report<'a> {
    fn new(name: &str, probe: &'a Probe, style: &Style) -> Self {
        let (samples, backdrop) = (&probe.samples, pictures::Backdrop::new(probe, style));
        let history = samples.history();
        let rare = |exceedance: &'a Exceedance| Rare {
            exceedance,
            paths: backdrop.with_routes("Paths above the threshold", &exceedance.routes),
            plots: [
                (RARE_FILES[0], plots::exceedance(samples, exceedance)),
                (RARE_FILES[1], plots::levels(exceedance)),
            ],
        };
        Self {
            probe,
            title: format!("{name}, pixel {},{}", probe.pixel[0], probe.pixel[1]),
            paths: backdrop.with_routes("The brightest paths", probe.brightest.iter().map(|(_, route)| route)),
            plots: [
                ("causes", plots::causes(&probe.diagnosis)),
                ("histogram", plots::histogram(samples)),
                ("tail", plots::tail(samples)),
                ("running-mean", plots::running_mean(samples, &history)),
                ("ess", plots::ess(&history)),
                ("estimators", plots::estimators(samples, &probe.estimators)),
            ],
            directions: pictures::directions(probe),
            rare: probe.exceedance.as_ref().map(rare),
        }
    }

    fn sheet(&self) -> Sheet {
        let mut sheet = Sheet::new(&self.title).subtitle(words::verdict(self.probe)).footer(words::facts(self.probe));
        sheet = sheet.with(self.paths.clone());
        if !self.probe.samples.is_constant() {
            let [_, histogram, tail, running_mean, ess, estimators] = self.plots.clone().map(|(_, plot)| plot);
            sheet = sheet.with(histogram).with(tail).row([running_mean, ess, estimators]);
        }
        match &self.rare {
            Some(Rare { exceedance, paths, plots: [(_, curve), (_, levels)] }) => sheet
                .row([paths.clone().caption(words::exceedance(exceedance))])
                .with(curve.clone())
                .with(levels.clone()),
            None if self.directions.is_empty() => sheet,
            None => sheet.row(self.directions.clone()),
        }
    }

    fn page(&self) -> Page {
        let (probe, mut page) = (self.probe, Page::new(&self.title));
        page.note(&words::verdict(probe)).text(&words::facts(probe));
        if let Some(advice) = words::advice(probe) {
            page.text(advice);
        }
        if probe.samples.is_constant() {
            page.figure(&[&self.paths], "");
        } else {
            self.add_statistics(&mut page);
        }
        self.add_paths(&mut page);
        self.add_directions(&mut page);
        self.rare.iter().for_each(|rare| rare.add_to(&mut page));
        page
    }

    fn add_statistics(&self, page: &mut Page) {
        let [causes, histogram, tail, running_mean, ess, estimators] = self.plots.each_ref().map(|(_, plot)| plot);
        let Probe { samples, diagnosis, .. } = self.probe;
        page.figure(
            &[&self.paths, causes],
            "A sample Y is the sum of the light that it gathers along its way. With Yₖ the part that arrives by one \
             kind of path, that kind's shares are E[Yₖ] / E[Y] and Cov(Yₖ, Y) / Var(Y). A kind that is badly sampled \
             has a far larger share of the variance than of the light.",
        );
        page.table(&tables::kinds(diagnosis));
        page.section("How the samples are distributed").text(&words::tail(samples)).figure(
            &[histogram, tail],
            "Both are logarithmic. A tail that falls as y to the power −1/k is a straight line on the right; the \
             variance is finite only if it is steeper than the dashed line of k = ½, or ends.",
        );
        page.section("How the estimate settles").text(&words::settling(samples)).figure(
            &[running_mean, ess],
            "The band is the 95% interval that the samples so far would give. A jump is one sample that throws the \
             mean out of it: the band knew nothing of such samples. The effective sample size, (ΣY)² / ΣY², falls \
             at the same moment.",
        );
        page.section("What clipping and smoothing would do").text(
            "Clipping cuts each of N samples down to √N times their mean. Pareto smoothing (PSIS) replaces the \
             largest by the quantiles of a fitted tail. Both are biased: they buy a steadier result with lost light, \
             and their error bars do not show the loss.",
        );
        page.figure(
            &[estimators],
            "Each estimator is applied to all the samples at once, and to each of the short renders into which they \
             divide. The line is the plain mean.",
        );
        page.table(&tables::estimators(samples, &self.probe.estimators));
    }

    fn add_paths(&self, page: &mut Page) {
        if let Some((index, route)) = &self.probe.fault {
            page.section("A sample that is not finite")
                .text("It counts as 0. This is a fault in the scene or in mistrace.");
            list(page, &format!("Sample {index}"), route);
        }
        if !self.probe.brightest.is_empty() {
            page.section("The brightest samples, replayed").text(
                "Each row is a vertex and the way in which the path left it. Throughput is what light at the vertex is \
                 multiplied by on its way to the pixel. A number of samples below 1 is Russian roulette. Densities are \
                 per steradian, and δ marks a mirror, glass or a point light. Only the last step, which finds the \
                 light, has two techniques to weigh.",
            );
        }
        for (index, route) in &self.probe.brightest {
            list(page, &format!("Sample {index}"), route);
        }
    }

    fn add_directions(&self, page: &mut Page) {
        if self.directions.is_empty() {
            return;
        }
        page.section("Where the first vertex looks").text(
            "Importance sampling is at its best when directions are drawn in proportion to the light that they bring, \
             which is the first map. Noise comes from the places that are bright there and dark in all the maps that \
             the strategy draws from. The surface's normal is in the middle of each disc, and equal areas are equal \
             solid angles.",
        );
        if self.probe.settings.strategy.estimator == Estimator::Auto {
            page.text(
                "`auto` draws from the last map: the BSDF, mixed with lobes that it has learned for the whole region \
                 around this point. The more it resembles the first, the better the guide.",
            );
        }
        let panels: Vec<&dyn Figure> = self.directions.iter().map(|panel| panel as &dyn Figure).collect();
        for row in panels.chunks(if panels.len() == 3 { 3 } else { 2 }) {
            page.figure(row, "");
        }
    }
}

impl Rare<'_> {
    fn add_to(&self, page: &mut Page) {
        let Self { exceedance, paths, plots: [(_, curve), (_, levels)] } = self;
        page.section(&format!("Fireflies above {}", number(exceedance.threshold))).note(&words::exceedance(exceedance));
        page.text(&format!(
            "A sample is a function of its random numbers. Subset simulation and cross-entropy steer {} of them towards \
             bright paths: one by Markov chains that climb from level to level, the other by a proposal that it learns \
             round by round. Either can miss bright paths to which no dimmer ones lead, so each is checked against the \
             other methods. Extrapolation traces nothing new: it trusts the fitted tail to go on.",
            exceedance.dimension
        ));
        page.table(&tables::attempts(exceedance)).figure(
            &[curve, levels],
            "Each level of subset simulation keeps about the brightest tenth of the one before, and so reaches ten \
             times further down the curve for the same number of paths. The table below lists the levels.",
        );
        page.table(&tables::levels(exceedance));
        if !exceedance.routes.is_empty() {
            page.figure(&[paths], "");
        }
        exceedance.routes.iter().for_each(|route| list(page, "This sample", route));
    }
}

fn list(page: &mut Page, name: &str, route: &Route) {
    let share = if route.sample.is_finite() { percent(route.value() / route.sample) } else { "the fault".into() };
    page.text(&format!(
        "{name} has luminance {}, with {share} from the path below. {}",
        number(route.sample),
        words::story(route)
    ));
    page.table(&tables::route(route));
}
