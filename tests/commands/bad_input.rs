//! What a broken or a mischievous scene can do to the user's files: nothing.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::{mistrace, stderr};

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { contents(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() })
        .collect()
}

#[test]
fn a_scene_cannot_choose_where_to_write_and_a_broken_one_writes_nothing() {
    let root = tempfile::tempdir().unwrap();
    let work = root.path().join("work");
    fs::create_dir(&work).unwrap();
    let scene = "Film \"rgb\" \"string filename\" \"../stray.exr\"\nWorldBegin\nShape \"sphere\" \"float radius\" 1";
    fs::write(work.join("...pbrt"), scene).unwrap();
    mistrace(&work, "render ...pbrt --size 4x4 --spp 2", &[]).success();

    fs::write(work.join("...pbrt"), format!("{scene}e99")).unwrap();
    let before = contents(root.path());
    let strays: Vec<_> = before.keys().filter(|path| !path.starts_with(work.join("renders/scene"))).collect();
    assert_eq!(strays, [&work.join("...pbrt")]);

    let message = stderr(&mistrace(&work, "render ...pbrt --size 4x4 --spp 2", &[]).code(1));
    assert!(message.contains("...pbrt:3:") && message.lines().count() < 10, "{message}");
    assert!(contents(root.path()) == before);
}
