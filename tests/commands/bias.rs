use std::path::Path;

use mistrace::output::read_render;

use super::{mistrace, read_json, stderr};

const RENDER: &str = "render veach-mis --size 24x16 --strategy bsdf";

/// Checks that a render is labelled, and that what it shows and what it lost add up to the unbiased one.
fn check_account(biased: &Path, plain: &Path) {
    let summary = read_json(&biased.join("summary.json"));
    assert!(summary["bias"].is_string() && summary["removed_share"].as_f64().unwrap() != 0.0);
    assert!(biased.join("removed.png").exists() && !plain.join("removed.png").exists());
    let [biased, plain] = [biased, plain].map(|folder| read_render(folder).unwrap());
    for (biased, plain) in biased.pixels.iter().zip(&plain.pixels) {
        let [kept, whole] = [biased, plain].map(|pixel| mistrace::math::luminance(pixel.color.into()));
        assert!((kept + biased.removed - whole).abs() <= 1e-4 * whole, "{biased:?} {plain:?}");
    }
}

#[test]
fn the_light_that_a_clamp_removes_is_accounted_for_across_a_resume() {
    let folder = tempfile::tempdir().unwrap();
    let run = |line: &str| mistrace(folder.path(), &format!("{RENDER} {line}"), &[]);
    assert!(!stderr(&run("--spp 64 -o plain").success()).contains("biased"));
    run("--spp 16 --clamp 2 -o clamped").success();
    assert!(stderr(&run("--spp 64 --clamp 2 -o clamped --resume").success()).contains("biased: clamping at 2"));
    check_account(&folder.path().join("clamped"), &folder.path().join("plain"));
    assert!(stderr(&run("--spp 128 -o clamped --resume").code(1)).contains("clamp=2"));
    run("--clamp 0").code(2);

    run("--spp 64 --seed 1 -o plain-1").success();
    run("--spp 64 --seed 1 --clamp 2 -o clamped-1").success();
    for name in ["plain", "clamped"] {
        mistrace(folder.path(), &format!("merge {name} {name}-1 -o all-{name}"), &[]).success();
    }
    check_account(&folder.path().join("all-clamped"), &folder.path().join("all-plain"));
}

#[test]
fn a_comparison_sets_biased_strategies_beside_the_plain_one() {
    let folder = tempfile::tempdir().unwrap();
    let line = "compare veach-mis --size 24x16 --spp 64 --strategies light,light:psis=on,light:clamp=1 -o .";
    mistrace(folder.path(), line, &[]).success();
    for name in ["light-psis-on", "light-clamp-1"] {
        check_account(&folder.path().join(name), &folder.path().join("light"));
    }
    assert_eq!(read_json(&folder.path().join("summary.json"))["strategies"][1]["label"], "light:psis=on (biased)");
}
