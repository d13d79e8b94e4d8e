//! A finished lesson, as a page, a sheet, tables and a summary.

use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::lab::STANDARD_ERRORS;
use super::{COURSE, Check, Lesson, Parameter};
use crate::output::draw::{Figure, Panel, Plot, Sheet, escape, number};
use crate::output::{Page, Table, write_json};

#[derive(Clone)]
pub enum Exhibit {
    Plot(Plot),
    Panel(Panel),
}

impl From<Plot> for Exhibit {
    fn from(plot: Plot) -> Self {
        Self::Plot(plot)
    }
}

impl From<Panel> for Exhibit {
    fn from(panel: Panel) -> Self {
        Self::Panel(panel)
    }
}

pub enum Block {
    Section(&'static str),
    Text(String),
    Formula(&'static str),
    /// With its caption.
    Figure(Vec<Exhibit>, String),
}

pub struct Report {
    pub lesson: &'static Lesson,
    pub parameters: Vec<Parameter>,
    pub seed: u64,
    pub checks: Vec<Check>,
    pub(super) blocks: Vec<Block>,
}

impl Report {
    /// Writes `report.html`, `sheet.png`, `summary.json` and a CSV file for each plot. In a course, the page links to
    /// the folders of the lessons beside it.
    pub fn write(&self, folder: &Path, is_in_course: bool) -> Result<()> {
        let mut files = vec!["sheet.png".to_owned(), "summary.json".to_owned()];
        let exhibits = self.rows().flatten();
        let plots = exhibits.filter_map(|exhibit| if let Exhibit::Plot(plot) = exhibit { Some(plot) } else { None });
        for (plot, number) in plots.zip(1..) {
            let name = format!("plot-{number}.csv");
            plot.table().save(&folder.join(&name))?;
            files.push(name);
        }
        // Those of an earlier lesson in this folder would pass for this one's.
        _ = (files.len() - 1..).try_for_each(|number| std::fs::remove_file(folder.join(format!("plot-{number}.csv"))));
        self.sheet().save(&folder.join("sheet.png"))?;
        self.page(&files, is_in_course).save(&folder.join("report.html"))?;
        write_json(&folder.join("summary.json"), &self.summary())
    }

    pub fn summary(&self) -> Value {
        let parameters: Map<_, _> = self.parameters.iter().map(|each| (each.name.into(), each.value.into())).collect();
        json!({
            "lesson": self.lesson.name,
            "claim": self.lesson.claim,
            "version": env!("CARGO_PKG_VERSION"),
            "command": self.command(),
            "seed": self.seed,
            "parameters": parameters,
            "checks": self.checks,
        })
    }

    /// The command that gives this report.
    fn command(&self) -> String {
        let changed = self.parameters.iter().filter(|parameter| !self.lesson.parameters.contains(parameter));
        let settings: String = changed.map(|parameter| format!(" -D {}={}", parameter.name, parameter.value)).collect();
        format!("mistrace lesson {}{settings} --seed {}", self.lesson.name, self.seed)
    }

    fn rows(&self) -> impl Iterator<Item = &Vec<Exhibit>> {
        self.blocks.iter().filter_map(|block| if let Block::Figure(row, _) = block { Some(row) } else { None })
    }

    fn sheet(&self) -> Sheet {
        let sheet = Sheet::new(self.lesson.title).subtitle(self.lesson.claim).footer(self.command());
        self.rows().fold(sheet, |sheet, row| {
            row.iter().cloned().fold(sheet.row(None::<Plot>), |sheet, exhibit| match exhibit {
                Exhibit::Plot(plot) => sheet.with(plot),
                Exhibit::Panel(panel) => sheet.with(panel),
            })
        })
    }

    fn page(&self, files: &[String], is_in_course: bool) -> Page {
        let mut page = Page::new(self.lesson.title);
        if is_in_course {
            page.links(&self.neighbours());
        }
        page.note(self.lesson.claim);
        for block in &self.blocks {
            match block {
                Block::Section(heading) => page.section(heading),
                Block::Text(paragraph) => page.text(paragraph),
                Block::Formula(formula) => page.formula(formula),
                Block::Figure(exhibits, caption) => {
                    let figures = exhibits.iter().map(|exhibit| match exhibit {
                        Exhibit::Plot(plot) => plot as &dyn Figure,
                        Exhibit::Panel(panel) => panel,
                    });
                    page.figure(&figures.collect::<Vec<_>>(), caption)
                }
            };
        }

        let mut checks = Table::new(["claim", "theory", "measured", "tolerance", "holds"]);
        for Check { claim, theory, measured, tolerance, holds } in &self.checks {
            let verdict = if *holds { "yes" } else { "NO" }.to_owned();
            checks.push([claim.clone(), number(*theory), number(*measured), number(*tolerance), verdict]);
        }
        page.section("Theory against measurement").table(&checks).text(&format!(
            "A tolerance is {STANDARD_ERRORS} standard errors of the measurement, plus any term that the formula \
             leaves out. Error bars and bands in the plots are 95% intervals, unless they are named otherwise."
        ));

        page.section("Try it");
        for (setting, outcome) in self.lesson.exercises {
            page.text(outcome).command(&format!("mistrace lesson {} -D {setting}", self.lesson.name));
        }
        let mut parameters = Table::new(["parameter", "meaning", "here", "range"]);
        for Parameter { name, about, value, range: [low, high], .. } in &self.parameters {
            parameters.push([name.to_string(), about.to_string(), value.to_string(), format!("{low} to {high}")]);
        }
        page.table(&parameters).text("This page and its numbers come from:").command(&self.command());
        page.links(&files.iter().map(|file| (file, file)).collect::<Vec<_>>());
        if is_in_course {
            page.links(&self.neighbours());
        }
        page
    }

    fn neighbours(&self) -> Vec<(String, String)> {
        let place = COURSE.iter().position(|lesson| lesson.name == self.lesson.name).unwrap_or_default();
        let link = |place: usize, label: &str| {
            COURSE
                .get(place)
                .map(|other| (format!("{label}: {}", other.title), format!("../{}/report.html", other.name)))
        };
        let contents = Some(("Contents".to_owned(), "../report.html".to_owned()));
        [contents, link(place.wrapping_sub(1), "Previous"), link(place + 1, "Next")].into_iter().flatten().collect()
    }
}

/// Writes the front page and the summary of a course whose lessons lie in folders of their names, and returns the
/// summary.
pub fn write_contents(folder: &Path, reports: &[Report]) -> Result<Value> {
    let mut page = Page::new("Importance sampling and rare events");
    page.text(
        "Each lesson states one result, measures it against its formula in the smallest experiment, and then shows it \
         in a path tracer. Throughout, p is the target density, q the proposal that samples are drawn from, w = p/q \
         the weight, and N the number of samples.",
    );
    let mut checks = Vec::new();
    for (Report { lesson, checks: own, .. }, number) in reports.iter().zip(1..) {
        page.html(&format!("<h2><a href=\"{}/report.html\">{number}. {}</a></h2>", lesson.name, escape(lesson.title)));
        page.text(lesson.claim);
        checks.extend(own.iter().map(|check| Check { claim: format!("{}: {}", lesson.name, check.claim), ..*check }));
    }
    page.save(&folder.join("report.html"))?;
    let summary = json!({ "lessons": reports.iter().map(Report::summary).collect::<Vec<_>>(), "checks": checks });
    write_json(&folder.join("summary.json"), &summary)?;
    Ok(summary)
}
