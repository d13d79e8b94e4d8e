use std::path::Path;

use mistrace::output::{ExrFile, read_render};

use super::resume::{bits, write_scene};
use super::{mistrace, read_json, stderr};

const SMALL: &str = "render cornell-box --size 20x12 --strategy power";

/// Means pool by sample count, and `Σ Y²` follows from each part's mean and variance.
#[test]
fn two_seeds_pool_into_the_statistics_of_all_their_samples() {
    let root = tempfile::tempdir().unwrap();
    for line in
        [&format!("{SMALL} --spp 16 --seed 1 -o a"), &format!("{SMALL} --spp 48 --seed 2 -o b"), "merge a b -o m"]
    {
        mistrace(root.path(), line, &[]).success();
    }
    let [a, b, merged] = ["a", "b", "m"].map(|name| read_render(&root.path().join(name)).unwrap().pixels);
    for ((a, b), merged) in a.iter().zip(&b).zip(&merged) {
        assert!(merged.color.abs_diff_eq(0.25 * a.color + 0.75 * b.color, 1e-5 * merged.color.length()));
        let [(sum_a, squares_a), (sum_b, squares_b)] = [a, b].map(|part| {
            let (count, mean) = (f64::from(part.samples), part.color.as_dvec3().dot([0.2126, 0.7152, 0.0722].into()));
            (count * mean, count * (count - 1.0) * f64::from(part.variance) + count * mean * mean)
        });
        let (sum, squares) = (sum_a + sum_b, squares_a + squares_b);
        let variance = (squares - sum * sum / 64.0) / (63.0 * 64.0);
        assert!((f64::from(merged.variance) - variance).abs() <= 1e-7 * squares, "{merged:?} {variance}");
        assert!((f64::from(merged.ess) * squares - sum * sum).abs() <= 1e-4 * sum * sum);
        assert_eq!((merged.samples, merged.hit_rate), (64, (16.0 * a.hit_rate + 48.0 * b.hit_rate).round() / 64.0));
    }
}

#[test]
fn shards_add_up_in_any_order_and_gaps_and_repeats_are_named() {
    let root = tempfile::tempdir().unwrap();
    for index in 0..3 {
        mistrace(root.path(), &format!("{SMALL} --spp 10 --aovs --shard {index}/3 -o {index}"), &[]).success();
    }
    let merge = |line: &str| mistrace(root.path(), &format!("merge {line}"), &[]);
    assert!(!stderr(&merge("0 1 2 -o all").success()).contains("missing"));
    merge("2 0 1 -o again").success();
    assert!(bits(&root.path().join("all")) == bits(&root.path().join("again")));
    assert!(bits(&root.path().join("1")) != bits(&root.path().join("2")));
    assert_eq!(read_json(&root.path().join("all/summary.json"))["spp"], 10);
    assert!(ExrFile::read(&root.path().join("all/render.exr")).unwrap().aovs().is_ok());

    assert!(stderr(&merge("0 2 -o some").success()).contains("missing shards of seed 0: 1/3"));
    assert!(stderr(&merge("0 2 --complete").code(1)).contains("1/3"));
    merge("some 1 -o later --complete").success();
    assert_eq!(read_json(&root.path().join("later/summary.json"))["warnings"], serde_json::json!([]));
    for repeated in ["0 1 1", "some 2"] {
        assert!(stderr(&merge(repeated).code(1)).contains("is repeated"), "{repeated}");
    }
    assert!(stderr(&mistrace(root.path(), SMALL, &["--resume", "-o", "all"]).code(1)).contains("merged"));
    assert!(stderr(&mistrace(root.path(), SMALL, &["--spp", "2", "--shard", "0/3"]).code(1)).contains("too few"));
}

#[test]
fn a_different_scene_is_refused() {
    let root = tempfile::tempdir().unwrap();
    for (seed, color) in ["0.5 0.5 0.5", "0.5 0.5 0.6"].into_iter().enumerate() {
        write_scene(root.path(), color);
        mistrace(root.path(), &format!("render wall.obj --size 8x8 --spp 1 --seed {seed} -o {seed}"), &[]).success();
    }
    assert!(stderr(&mistrace(root.path(), "merge 0 1", &[]).code(1)).contains("wall.mtl has changed"));
    assert!(stderr(&mistrace(root.path(), "merge 0 .", &[]).code(1)).contains("no checkpoint"));
}

#[test]
fn a_quick_large_render_is_merged_without_a_stored_film() {
    let root = tempfile::tempdir().unwrap();
    write_scene(root.path(), "0.5 0.5 0.5");
    mistrace(root.path(), "render wall.obj --size 512x512 --spp 1 --max-depth 2 --fov 50 -o quick", &[]).success();
    mistrace(&root.path().join("quick"), "merge . -o ../merged", &[]).success();
    assert!(bits(&root.path().join("quick")) == bits(&root.path().join("merged")));
}

/// Each folder under `tests/data/checkpoints` holds a checkpoint of one format version, which every release must read.
#[test]
fn checkpoints_of_every_version_are_read() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/checkpoints");
    for version in ["1"] {
        let (root, stored) = (tempfile::tempdir().unwrap(), data.join(version));
        mistrace(root.path(), "merge -o merged", &[stored.to_str().unwrap()]).success();
        let [merged, expected] = [root.path().join("merged"), stored.clone()].map(|at| read_render(&at).unwrap());
        for (merged, expected) in merged.pixels.iter().zip(&expected.pixels) {
            assert_eq!(
                (merged.color, merged.samples, merged.hit_rate),
                (expected.color, expected.samples, expected.hit_rate)
            );
            assert!((merged.variance - expected.variance).abs() <= 1e-4 * expected.variance);
        }

        std::fs::copy(stored.join("checkpoint.bin"), root.path().join("checkpoint.bin")).unwrap();
        let line = "render --size 10x9 --strategy optimal --spp 40 --resume -o .";
        mistrace(root.path(), line, &[data.join("scene.toml").to_str().unwrap()]).success();
        assert_eq!(read_json(&root.path().join("summary.json"))["spp"], 40);
    }
}
