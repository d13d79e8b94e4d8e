//! Targets, checkpoints, and what a render does to its folder.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use mistrace::output::{Checkpoint, ExrFile, read_render};

use super::{mistrace, read_json, stderr};

/// A wall lit by the sky, whose material lies in a second file.
pub fn write_scene(folder: &Path, color: &str) {
    fs::write(
        folder.join("wall.obj"),
        "mtllib wall.mtl\nusemtl m\nv -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nf 1 2 3 4\n",
    )
    .unwrap();
    fs::write(folder.join("wall.mtl"), format!("newmtl m\nKd {color}\n")).unwrap();
}

pub fn bits(folder: &Path) -> Vec<u8> {
    fs::read(folder.join("render.exr")).unwrap()
}

fn stored_samples(folder: &Path) -> u64 {
    Checkpoint::open(folder).unwrap().map_or(0, |checkpoint| checkpoint.record().samples)
}

/// Starts a render into `out`, and returns once it has saved more than was there or has ended.
fn start(root: &Path, line: &str) -> Child {
    let before = stored_samples(&root.join("out"));
    let mut command = Command::new(env!("CARGO_BIN_EXE_mistrace"));
    command.current_dir(root).args(line.split(' ')).args(["-o", "out", "--save-every", "10ms"]).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    while stored_samples(&root.join("out")) == before && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(2));
    }
    child
}

#[test]
fn a_render_that_is_killed_and_resumed_has_the_bits_of_an_unbroken_one() {
    for strategy in ["auto", "optimal"] {
        let root = tempfile::tempdir().unwrap();
        let line = format!("render cornell-box --size 28x20 --spp 300 --strategy {strategy} --resume");
        mistrace(root.path(), &line, &["-o", "whole"]).success();
        for kill in 0..5 {
            let mut child = start(root.path(), &line);
            std::thread::sleep(Duration::from_millis(3 * kill));
            child.kill().unwrap();
            child.wait().unwrap();
        }
        // The target is remembered.
        mistrace(root.path(), &line.replace("--spp 300", ""), &["-o", "out"]).success();
        assert!(bits(&root.path().join("out")) == bits(&root.path().join("whole")), "{strategy}");
        assert_eq!(fs::read_dir(root.path().join("out")).unwrap().count(), 8, "seven files and the lock");
    }
}

#[test]
fn a_finished_render_is_extended_whether_or_not_its_film_was_stored() {
    for (scene, first, then) in [("cornell-box --size 20x12", 21, 50), ("furnace --size 512x512 --max-depth 2", 1, 2)] {
        let root = tempfile::tempdir().unwrap();
        let render = |more: &str| mistrace(root.path(), &format!("render {scene} {more}"), &[]).success();
        render(&format!("--spp {then} -o whole"));
        render(&format!("--spp {first} -o out"));
        render(&format!("--spp {then} -o out --resume"));
        assert!(bits(&root.path().join("out")) == bits(&root.path().join("whole")), "{scene}");
    }
}

#[cfg(unix)]
#[test]
fn a_running_render_holds_its_folder_and_saves_when_it_is_told_to_end() {
    let root = tempfile::tempdir().unwrap();
    let mut child = start(root.path(), "render cornell-box --size 16x16 --time 1m");
    let second = mistrace(root.path(), "render furnace --size 8x8 -o out", &[]);
    Command::new("kill").arg(child.id().to_string()).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(stderr(&second.code(1)).contains("another mistrace"));
    let out = root.path().join("out");
    assert_eq!(read_json(&out.join("summary.json"))["finished"], false);
    assert_eq!(read_render(&out).unwrap().spp(), stored_samples(&out) as f64 / 256.0);
}

#[test]
fn what_has_changed_is_refused_by_name_and_nothing_is_touched() {
    let root = tempfile::tempdir().unwrap();
    write_scene(root.path(), "0.5 0.5 0.5");
    mistrace(root.path(), "render wall.obj --size 8x8 --spp 2 -o out", &[]).success();
    let before = bits(&root.path().join("out"));
    let refusal = |flags: &str| stderr(&mistrace(root.path(), &format!("render {flags} --resume -o out"), &[]).code(1));
    for flag in ["--seed 1", "--strategy power", "--sampler independent", "--max-depth 2", "--fov 20", "--crop 0,0,4x4"]
    {
        assert!(refusal(&format!("wall.obj --size 8x8 {flag}")).contains(&flag.replace(' ', " is ")), "{flag}");
    }
    assert!(refusal("wall.obj --size 8x9").contains("--size is 8x9 instead of 8x8"));
    assert!(refusal("furnace --size 8x8").contains("the scene is furnace instead of wall.obj"));
    write_scene(root.path(), "0.5 0.5 0.6");
    assert!(refusal("wall.obj --size 8x8").contains("wall.mtl has changed"));
    assert!(before == bits(&root.path().join("out")));
}

#[test]
fn a_damaged_or_newer_checkpoint_is_refused() {
    let root = tempfile::tempdir().unwrap();
    let line = "render furnace --size 8x8 --spp 2 --resume -o .";
    mistrace(root.path(), line, &[]).success();
    let whole = fs::read(root.path().join("checkpoint.bin")).unwrap();
    let flipped = |at: usize, bits: u8| [&whole[..at], &[whole[at] ^ bits], &whole[at + 1..]].concat();
    let cases = [
        (whole[..whole.len() - 1].to_vec(), "damaged"),
        (whole[..100].to_vec(), "damaged"),
        (flipped(whole.len() - 100, 1), "checksum"),
        (flipped("mistrace checkpoint ".len(), 8), "version 9"),
        (Vec::new(), "not a checkpoint"),
    ];
    for (bytes, cause) in cases {
        fs::write(root.path().join("checkpoint.bin"), bytes).unwrap();
        assert!(stderr(&mistrace(root.path(), line, &[]).code(1)).contains(cause), "{cause}");
    }
}

#[test]
fn a_long_render_is_set_aside_unless_the_user_says_to_overwrite_it() {
    let root = tempfile::tempdir().unwrap();
    for (flags, is_kept) in [(&["--overwrite"][..], false), (&[], true)] {
        mistrace(root.path(), "render cornell-box --size 8x8 --spp 4 -o out --overwrite", &[]).success();
        let (out, aside) = (root.path().join("out"), root.path().join("out/earlier-1"));
        let checkpoint = Checkpoint::open(&out).unwrap().unwrap();
        let record = mistrace::output::Record { seconds: 3600.0, ..checkpoint.record().clone() };
        let (film, long) = (checkpoint.load().unwrap().0, bits(&out));
        Checkpoint::write(&out, &record, mistrace::output::Contents { film: Some(&film), ..Default::default() })
            .unwrap();

        mistrace(root.path(), "render furnace --size 8x8 --spp 1 -o out", flags).success();
        assert_eq!(read_json(&out.join("summary.json"))["scene"], "furnace");
        assert_eq!(aside.exists(), is_kept);
        assert!(!is_kept || (bits(&aside) == long && stored_samples(&aside) == 256));
    }
}

#[test]
fn a_folder_that_cannot_be_written_fails_before_the_work() {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("file"), "").unwrap();
    let run = mistrace(root.path(), "render cornell-box --time 1h -o file/out", &[]).code(1);
    assert!(stderr(&run).contains("cannot write to"));
}

#[test]
fn a_render_stops_at_its_error_or_its_sample_count() {
    let root = tempfile::tempdir().unwrap();
    let render = |flags: &str| {
        mistrace(root.path(), &format!("render cornell-box --size 32x32 --max-depth 3 -o . {flags}"), &[]).success();
        read_json(&root.path().join("summary.json"))
    };
    assert_eq!(render("--strategy power --error 3% --spp 20")["spp"], 20);
    // The last step adds at most an eighth to the samples, and so takes at most 6% off the error.
    let error = render("--strategy power --error 3% --resume")["rel_mse"].as_f64().unwrap().sqrt();
    assert!((0.024..=0.03).contains(&error), "{error}");
    for bad in ["2", "0%", "101%", "nan", "two"] {
        mistrace(root.path(), "render furnace --error", &[bad]).code(2);
    }
}

#[test]
fn a_crop_is_that_part_of_the_whole_picture() {
    let root = tempfile::tempdir().unwrap();
    let line = "render cornell-box --size 24x16 --spp 3 --strategy power --aovs -o .";
    let [whole, part] = [&[][..], &["--crop", "5,3,11x9"]].map(|flags| {
        mistrace(root.path(), line, flags).success();
        ExrFile::read(&root.path().join("render.exr")).unwrap()
    });
    assert_eq!(part.crop.map(|crop| (crop.corner, crop.frame)), Some(([5, 3], [24, 16])));
    for (name, values) in &part.channels {
        let rows = whole.channels[name].chunks(24).skip(3).take(9);
        assert_eq!(*values, rows.flat_map(|row| row[5..16].to_vec()).collect::<Vec<_>>(), "{name}");
    }
    assert!(stderr(&mistrace(root.path(), line, &["--crop", "20,0,5x5"]).code(1)).contains("within"));
}

#[test]
fn a_wall_has_its_albedo_normal_and_depth_and_the_sky_has_none() {
    let root = tempfile::tempdir().unwrap();
    write_scene(root.path(), "0.2 0.4 0.6");
    let line = "render wall.obj --size 16x16 --look-from 0,0,5 --look-at 0,0,0 --fov 60 --spp 4 --aovs -o .";
    mistrace(root.path(), line, &[]).success();
    let exr = ExrFile::read(&root.path().join("render.exr")).unwrap();
    let on_the_wall = [("albedo.R", 0.2), ("albedo.B", 0.6), ("normal.X", 0.0), ("normal.Z", 1.0), ("Z", 5.0)];
    for (name, value) in on_the_wall {
        let channel = exr.channel(name).unwrap();
        assert!((channel[6 * 16 + 6] - value).abs() < 1e-4 && channel[0] == 0.0, "{name} {}", channel[6 * 16 + 6]);
    }
}
