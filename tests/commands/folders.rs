//! No command destroys another's results, and none a long run of its own.

use std::fs;

use mistrace::output::Folder;
use tempfile::tempdir;

use super::resume::bits;
use super::{mistrace, read_json, stderr};

const RENDER: &str = "render furnace --size 8x8 --spp 2";
const COMPARE: &str = "compare furnace --size 8x8 --spp 2 --strategies light,power --theory-stride 0";
const OTHERS: [&str; 3] =
    ["probe furnace --size 8x8 --pixel 0,0 --spp 8 --time 1ms", "diff out out", "lesson zero-variance"];

#[test]
fn commands_that_share_a_folder_keep_each_other_s_files() {
    let home = tempdir().unwrap();
    let (out, mut written) = (home.path().join("out"), Vec::new());
    let read =
        |prefix: &str| ["sheet.png", "summary.json"].map(|name| fs::read(out.join(format!("{prefix}{name}"))).unwrap());
    for line in [RENDER, COMPARE].into_iter().chain(OTHERS) {
        let run = mistrace(home.path(), line, &["-o", "out"]);
        assert!(written.iter().all(|(prefix, files): &(String, _)| read(prefix) == *files), "{line}: {}", stderr(&run));
        written.push((format!("{}-", line.split(' ').next().unwrap()), read("")));
    }

    // Each can still be taken up, and then has the plain names again.
    mistrace(home.path(), "compare --from out", &[]).success();
    assert_eq!(read_json(&out.join("summary.json"))["strategies"][1]["name"], "power");
    let before = bits(&out);
    assert!(stderr(&mistrace(home.path(), RENDER, &["-o", "out", "--resume"]).success()).contains("resuming from 2"));
    assert!(bits(&out) == before && read_json(&out.join("summary.json"))["spp"] == 2);
    assert!(!out.join("render-sheet.png").exists() && !out.join("report.html").exists());
}

#[test]
fn no_command_writes_to_a_folder_that_another_holds() {
    let home = tempdir().unwrap();
    mistrace(home.path(), RENDER, &["-o", "out"]).success();
    let _holder = Folder::claim(&home.path().join("held")).unwrap();
    for line in [RENDER, COMPARE, "compare --from out", "merge out", "lesson all"].into_iter().chain(OTHERS) {
        assert!(stderr(&mistrace(home.path(), line, &["-o", "held"]).failure()).contains("another mistrace"), "{line}");
    }
    assert_eq!(fs::read_dir(home.path().join("held")).unwrap().count(), 1);
}

#[test]
fn a_comparison_spares_a_render_within_its_folder_and_a_long_comparison() {
    let home = tempdir().unwrap();
    let out = home.path().join("out");
    mistrace(home.path(), RENDER, &["-o", "out/power"]).success();
    let render = bits(&out.join("power"));
    for (flags, is_kept) in [("--overwrite", false), ("--seed=1", true)] {
        mistrace(home.path(), COMPARE, &["-o", "out", "--overwrite"]).success();
        let (mut summary, long) = (read_json(&out.join("summary.json")), bits(&out.join("light")));
        summary["strategies"][0]["seconds"] = 3600.into();
        fs::write(out.join("summary.json"), summary.to_string()).unwrap();

        mistrace(home.path(), COMPARE, &["-o", "out", flags]).success();
        assert_eq!(out.join("earlier-1").exists(), is_kept);
        assert!(!is_kept || bits(&out.join("earlier-1/light")) == long);
    }
    mistrace(home.path(), "compare --from out/earlier-1", &[]).success();
    assert!(bits(&out.join("power")) == render && out.join("power_2/render.exr").exists());
}
