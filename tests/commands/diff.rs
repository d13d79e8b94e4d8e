use std::fs;
use std::path::Path;

use mistrace::output::read_render;
use tempfile::tempdir;

use super::{mistrace, read_json, stderr};

/// Saves a render times `gain` as another renderer would, as `NAME.pfm` and `NAME.hdr`.
pub fn export(render: &Path, gain: f32, name: &Path) {
    let layers = read_render(render).unwrap();
    let values: Vec<f32> = layers.pixels.iter().flat_map(|pixel| (gain * pixel.color).to_array()).collect();
    let mut pfm = format!("PF\n{} {}\n-1\n", layers.width, layers.height).into_bytes();
    pfm.extend(values.chunks(3 * layers.width as usize).rev().flatten().flat_map(|value| value.to_le_bytes()));
    fs::write(name.with_extension("pfm"), pfm).unwrap();
    image::Rgb32FImage::from_raw(layers.width, layers.height, values)
        .unwrap()
        .save(name.with_extension("hdr"))
        .unwrap();
}

#[test]
fn the_exit_status_is_the_verdict() {
    let home = tempdir().unwrap();
    let run = |line: &str| mistrace(home.path(), line, &[]);
    for (name, flags) in
        [("a", "--spp 128"), ("b", "--spp 128 --seed 1"), ("noisy", "--spp 2 --seed 2 --strategy bsdf")]
    {
        run(&format!("render cornell-box --size 48x48 --max-depth 2 {flags} -o {name}")).success();
    }
    export(&home.path().join("b"), 1.0, &home.path().join("same"));
    export(&home.path().join("b"), 1.02, &home.path().join("bright"));
    let cases = [("b/render.exr", 0), ("a", 0), ("same.pfm", 0), ("same.hdr", 0), ("noisy", 3), ("bright.pfm", 1)];
    for (other, code) in cases {
        run(&format!("diff a {other}")).code(code);
    }
    let summary = read_json(&home.path().join("renders/diff/summary.json"));
    assert_eq!(summary["verdict"], "differ");
    assert!((summary["whole"]["change"].as_f64().unwrap() - 0.02).abs() < 0.004, "{summary}");
    assert!(summary["assumptions"][0].as_str().unwrap().starts_with("B has no variance layer"));
    assert!(home.path().join("renders/diff/z.png").exists());

    run("render cornell-box --size 8x8 --spp 1 -o small").success();
    fs::write(home.path().join("cut.exr"), &fs::read(home.path().join("a/render.exr")).unwrap()[..5000]).unwrap();
    let troubles =
        [("small", "48x48 and 8x8"), ("none.exr", "none.exr"), ("cut.exr", "cut.exr"), ("b/image.png", "linear")];
    for (other, hint) in troubles {
        assert!(stderr(&run(&format!("diff a {other}")).code(2)).contains(hint), "{other}");
    }
}
