//! `mistrace lesson`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Error, Result, bail};
use serde_json::json;

use super::arguments::parse_define;
use super::console::Console;
use super::folder::{make_way, output_folder};
use crate::description::unknown;
use crate::lesson::{COURSE, Check, Lesson, Parameter, Report, write_contents};
use crate::output::draw::number;
use crate::output::{Folder, Owner};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mistrace lesson
  mistrace lesson infinite-variance -D sigma=0.4
  mistrace lesson all -o course")]
pub struct Arguments {
    /// A lesson, or `all` for the whole course with linked pages; without a name, the lessons are listed
    name: Option<String>,

    /// Where the files go [default: renders/NAME, or renders/course for all]
    #[arg(short, long, value_name = "DIR", requires = "name")]
    output: Option<PathBuf>,

    /// Set a parameter of the lesson; the list of lessons names them
    #[arg(short = 'D', long = "define", value_name = "NAME=VALUE", value_parser = parse_define, requires = "name")]
    defines: Vec<(String, String)>,

    /// Different seeds give independent experiments
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

pub fn run(arguments: Arguments, console: &Console) -> Result<ExitCode> {
    let Some(name) = &arguments.name else { return list(console) };
    let is_course = name.eq_ignore_ascii_case("all");
    let lessons = if is_course { COURSE.iter().collect() } else { vec![Lesson::named(name).map_err(Error::msg)?] };
    let settings = parameters(&lessons, &arguments.defines)?;
    let folder = output_folder(arguments.output.as_ref(), if is_course { "course" } else { lessons[0].name });
    let folder = Folder::claim(&folder)?;

    let mut reports = Vec::new();
    for (lesson, parameters) in lessons.into_iter().zip(settings) {
        let own = is_course.then(|| Folder::claim(&folder.path.join(lesson.name))).transpose()?;
        let (folder, report) = (own.as_ref().unwrap_or(&folder), lesson.run(&parameters, arguments.seed)?);
        make_way(folder, Owner::Lesson, None, console)?;
        report.write(&folder.path, is_course)?;
        let (failures, total) = (failures(&report), report.checks.len());
        console.warn(&failures);
        let page = folder.path.join("report.html");
        console.remark(format_args!(
            "{}: {} of {total} checks hold: {}",
            lesson.name,
            total - failures.len(),
            page.display()
        ));
        reports.push(report);
    }
    if is_course {
        make_way(&folder, Owner::Course, None, console)?;
        console.summary(&write_contents(&folder.path, &reports)?)?;
        console.remark(format_args!("the course starts at {}", folder.path.join("report.html").display()));
    } else {
        console.summary(&reports[0].summary())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn list(console: &Console) -> Result<ExitCode> {
    if console.json {
        let entry = |lesson: &Lesson| json!({ "name": lesson.name, "title": lesson.title, "claim": lesson.claim, "parameters": lesson.parameters });
        console.summary(&COURSE.iter().map(entry).collect::<Vec<_>>())?;
    } else {
        for Lesson { name, title, parameters, .. } in &COURSE {
            let defaults: Vec<_> = parameters.iter().map(|each| format!("{}={}", each.name, each.value)).collect();
            console.print(format_args!("{name:<19}{title:<38}{}", defaults.join(" ")));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Each lesson's parameters. A setting applies to every lesson that has it, and at least one must.
fn parameters(lessons: &[&Lesson], defines: &[(String, String)]) -> Result<Vec<Vec<Parameter>>> {
    let mut settings: Vec<_> = lessons.iter().map(|lesson| lesson.parameters.to_vec()).collect();
    for (name, value) in defines {
        let is_meant = |parameter: &Parameter| parameter.name.eq_ignore_ascii_case(name);
        if !settings.iter().flatten().any(is_meant) {
            bail!(unknown("parameter", name, settings.iter().flatten().map(|parameter| parameter.name)));
        }
        for (lesson, parameters) in lessons.iter().zip(&mut settings) {
            if let Some(parameter) = parameters.iter_mut().find(|parameter| is_meant(parameter)) {
                parameter.set(value).map_err(|problem| Error::msg(problem).context(lesson.name))?;
            }
        }
    }
    Ok(settings)
}

fn failures(report: &Report) -> Vec<String> {
    let describe = |check: &Check| {
        let [theory, measured, tolerance] = [check.theory, check.measured, check.tolerance].map(number);
        format!(
            "{}: \"{}\" does not hold: {measured} is not within {tolerance} of {theory}",
            report.lesson.name, check.claim
        )
    };
    report.checks.iter().filter(|check| !check.holds).map(describe).collect()
}
