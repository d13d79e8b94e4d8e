//! `mistrace lesson`. The whole course takes too long for this program: `tests/external/lessons.py` runs it.

use std::path::Path;

use mistrace::lesson::COURSE;
use serde_json::Value;

use super::{mistrace, stderr, stdout};

fn lesson(arguments: &[&str]) -> assert_cmd::assert::Assert {
    mistrace(Path::new("."), "lesson", arguments)
}

#[test]
fn the_list_starts_each_line_with_a_name() {
    let listing = stdout(&lesson(&[]).success());
    let names: Vec<_> = listing.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(names, COURSE.each_ref().map(|lesson| lesson.name));
}

#[test]
fn a_lesson_writes_the_same_files_on_any_number_of_threads() {
    let [first, second] = ["1", "3"].map(|threads| {
        let folder = tempfile::tempdir().unwrap();
        let output = folder.path().to_str().unwrap();
        lesson(&["Zero-Variance", "-D", "n=3", "--seed", "5", "--threads", threads, "-o", output]).success();
        ["summary.json", "report.html", "sheet.png", "plot-1.csv"]
            .map(|name| std::fs::read(folder.path().join(name)).unwrap())
    });
    assert!(first == second);
    let summary: Value = serde_json::from_slice(&first[0]).unwrap();
    assert_eq!(summary["command"], "mistrace lesson zero-variance -D n=3 --seed 5");
    let checks = summary["checks"].as_array().unwrap();
    assert_eq!(checks[0]["theory"], 16.0 / 7.0 - 1.0);
    assert!(checks.iter().all(|check| check["holds"] == true && check["tolerance"].as_f64().unwrap() < 0.05));
}

#[test]
fn mistakes_are_explained_before_any_work() {
    for (arguments, hint) in [
        (&["subsett"][..], "subset"),
        (&["infinite-variance", "-D", "sigm=0.4"], "sigma"),
        (&["infinite-variance", "-D", "sigma=nan"], "from 0.15 to 0.9"),
        (&["unbiased", "-D", "spp=1.5"], "whole number"),
        (&["all", "-D", "sigma=0.4"], "self-normalized: `sigma`"),
    ] {
        let message = stderr(&lesson(arguments).code(1));
        assert!(message.contains(hint), "{message}");
    }
    lesson(&["-D", "spp=4"]).code(2);
}

#[test]
fn defaults_and_exercises_lie_within_their_ranges() {
    for lesson in &COURSE {
        let defaults = lesson.parameters.iter().map(|parameter| format!("{}={}", parameter.name, parameter.value));
        for setting in defaults.chain(lesson.exercises.iter().map(|exercise| exercise.0.to_owned())) {
            let (name, value) = setting.split_once('=').unwrap();
            let mut parameter = *lesson.parameters.iter().find(|parameter| parameter.name == name).expect(name);
            assert_eq!(parameter.set(value), Ok(()), "{}", lesson.name);
        }
    }
}
