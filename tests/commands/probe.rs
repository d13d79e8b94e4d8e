use std::fs;

use super::{mistrace, read_json, stderr, stdout};

const CAUSES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/causes.toml");

#[test]
fn the_noisiest_pixel_is_a_caustic_and_every_file_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let run = mistrace(folder.path(), "probe --size 24x24 --spp 100000 --exceeds 1000", &[CAUSES]).success();
    assert!(stdout(&run).contains("reaches “bulb” by way of “ball”"), "{}", stdout(&run));
    let output = folder.path().join("renders/causes/probe");
    for file in ["sheet.png", "report.html", "histogram.csv", "running-mean.csv", "exceedance.csv", "paths.csv"] {
        assert!(fs::metadata(output.join(file)).unwrap().len() > 100, "{file}");
    }
    let summary = read_json(&output.join("summary.json"));
    assert_eq!(summary["causes"][0]["cause"], "caustic");
    let attempts = summary["exceedance"].as_array().unwrap();
    let methods: Vec<_> = attempts.iter().map(|attempt| attempt["method"].as_str().unwrap()).collect();
    assert_eq!(methods, ["direct", "subset", "cross-entropy", "extrapolation"]);
    assert!(attempts.iter().all(|attempt| attempt["probability"].is_null() == attempt["failure"].is_string()));
}

#[test]
fn a_vast_picture_is_searched_even_with_one_sample_a_pixel() {
    let folder = tempfile::tempdir().unwrap();
    mistrace(folder.path(), "probe --size 11000x11000 --spp 64 --time 1ms -o out", &[CAUSES]).success();
    let summary = read_json(&folder.path().join("out/summary.json"));
    assert!(summary["width"] == 11000 && summary["hits"] != 0, "{summary}");
}

#[test]
fn a_black_pixel_and_a_single_sample_are_no_trouble() {
    let folder = tempfile::tempdir().unwrap();
    let run = mistrace(folder.path(), "probe --pixel 0,0 --spp 1 --time 1ms --exceeds 0 --strategy auto", &[CAUSES]);
    assert!(stdout(&run.success()).contains("exactly black"));
}

#[test]
fn mistakes_are_named() {
    let folder = tempfile::tempdir().unwrap();
    for (line, code, hint) in
        [("--pixel 100,3", 1, "99,99"), ("--pixel -1,3", 2, "320,240"), ("--exceeds -1", 2, "from 0 up")]
    {
        let run = mistrace(folder.path(), &format!("probe {line}"), &[CAUSES]).code(code);
        assert!(stderr(&run).contains(hint), "{line}");
    }
}
