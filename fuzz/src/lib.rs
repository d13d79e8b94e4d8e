//! What the fuzz targets share. An input may be refused, but must not panic, hang or fill the memory.

use std::sync::LazyLock;

use mistrace::description::{Description, Shape};
use mistrace::import::{self, Options};
use mistrace::render::{Budget, Render, Settings};
use mistrace::scene::Scene;
use tempfile::TempDir;

/// The files that seeds refer to.
const COMPANIONS: [(&str, &[u8]); 7] = [
    ("a.obj", include_bytes!("../seeds/obj/plain")),
    ("a.ply", include_bytes!("../seeds/ply/text")),
    ("a.pfm", include_bytes!("../seeds/image/grey.pfm")),
    ("a.png", include_bytes!("../seeds/image/colour.png")),
    ("a.spd", b"400 1\n550 2\n700 0.5\n"),
    ("part.pbrt", b"Translate 1 0 0 Shape \"disk\""),
    ("part.xml", b"<scene version='3.0.0'><shape type='disk'/></scene>"),
];

/// The only folder that inputs can read from.
static SCRATCH: LazyLock<TempDir> = LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let folder = tempfile::tempdir().unwrap();
    COMPANIONS.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    folder
});

/// Writes a file into the scratch folder.
pub fn write(name: &str, bytes: &[u8]) {
    std::fs::write(SCRATCH.path().join(name), bytes).unwrap();
}

/// Loads these bytes as a scene file of this name, and renders a few samples if the scene is small.
pub fn open(name: &str, bytes: &[u8]) {
    write(name, bytes);
    match import::load_confined(&SCRATCH.path().join(name), &Options::default()) {
        Ok(description) if is_small(&description) => render(description),
        Ok(_) => {}
        Err(error) => assert!(error.to_string().lines().count() < 10, "{error}"),
    }
}

/// Decodes these bytes as an image.
pub fn open_image(bytes: &[u8]) {
    // Only TGA is recognised by its name.
    write("input.tga", bytes);
    _ = import::read_image(&SCRATCH.path().join("input.tga"));
}

fn is_small(description: &Description) -> bool {
    let triangles = |shape: &Shape| if let Shape::Mesh(mesh) = shape { mesh.triangles.len() } else { 1 };
    let size: usize = description.all_objects().map(|object| triangles(&object.shape)).sum();
    size * (1 + description.instances.len()) < 2000
}

fn render(mut description: Description) {
    (description.film.width, description.film.height) = (3, 3);
    description.max_depth = Some(5);
    let Ok(scene) = Scene::new(&description) else { return };
    let mut render = Render::new(&scene, Settings { strategy: "power".parse().unwrap(), ..Settings::of(&scene) });
    render.run(&Budget::samples(2));
    assert!(render.layers().pixels.iter().all(|pixel| pixel.color.is_finite()));
}

/// Every third time, swaps a number in the text for an awkward one, which keeps the grammar whole.
pub fn mutate_text(data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    const AWKWARD: [&str; 16] = [
        "0",
        "-1",
        "1",
        "2",
        "0.5",
        "90",
        "180",
        "360",
        "1e-44",
        "1e-19",
        "1e-7",
        "1e11",
        "1e18",
        "3e38",
        "-3e38",
        "4294967295",
    ];
    let seed = seed as usize;
    let starts: Vec<_> = (1..size).filter(|&at| data[at].is_ascii_digit() && !is_in_word(data[at - 1])).collect();
    if !seed.is_multiple_of(3) || starts.is_empty() {
        return libfuzzer_sys::fuzzer_mutate(data, size, most);
    }
    let start = starts[(seed >> 8) % starts.len()];
    let end = (start..size).find(|&at| !is_in_word(data[at])).unwrap_or(size);
    let changed = [&data[..start], AWKWARD[(seed >> 2) % AWKWARD.len()].as_bytes(), &data[end..size]].concat();
    let size = changed.len().min(most).min(data.len());
    data[..size].copy_from_slice(&changed[..size]);
    size
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'.'
}
