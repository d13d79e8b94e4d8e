//! Broken files give an error that names the cause and the line, and never a panic.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;

#[test]
fn an_error_names_the_cause_and_the_line() {
    let cases = [
        ("square.obj", "v 1.0 0.0 0.0", "v 1,5 0 0", 3, "decimal comma"),
        ("square.obj", "v 1.0 0.0 0.0", "v nan 0 0", 3, "not a finite number"),
        ("square.obj", "v 1.0 0.0 0.0", "v 1 0", 3, "a number is missing"),
        ("square.obj", "4/2/1", "5/2/1", 10, "no vertex 5"),
        ("square.obj", "4/2/1", "0/2/1", 10, "no vertex 0"),
        ("square.obj", "4/2/1", "4/-3/1", 10, "no texture coordinate -3"),
        ("square.obj", "usemtl", "<html>", 9, "not an OBJ statement"),
        ("square.mtl", "Ns 100", "Ns inf", 4, "not a finite number"),
        ("square.mtl", "Ks 0.5 0.5 0.5", "Ks 0,5 0,5 0,5", 3, "decimal comma"),
        ("square.mtl", "oak wood", "oak wod", 5, "did you mean `oak wood.png`"),
        ("square.ply", "vertex 4", "vertex 1000000000", 3, "too short"),
        ("square.ply", "4 0 1 2 3", "4 0 1 2 4", 14, "uses vertex 4"),
        ("square.ply", "4 0 1 2 3", "4 0 1 -2 3", 14, "uses vertex -2"),
        ("square.ply", "4 0 1 2 3", "4 0 1", 14, "ends early"),
        ("square.ply", "vertex 4", "vertex 3", 13, "do not match the header"),
        ("square.ply", "1.0 1.0 0.001", "1.0 1.0", 13, "do not match the header"),
        ("square.ply", "0.001", "0,001", 12, "decimal comma"),
        ("square.ply", "float y", "flaot y", 5, "did you mean `float`"),
        ("scene.xml", "</scene>", "", 15, "not well-formed"),
        ("scene.xml", "roughplastic", "roughplastik", 8, "did you mean `roughplastic`"),
        ("scene.xml", "<ref id=\"oak", "<ref id=\"oka", 12, "did you mean `oak`"),
        ("scene.xml", "$alpha", "$alhpa", 9, "did you mean `alpha`"),
        ("scene.xml", "0.001", "0,001", 9, "decimal comma"),
        ("scene.xml", "0.001", "-1", 8, "is -1"),
        ("scene.xml", "square.ply", "squares.ply", 13, "cannot find the file"),
        ("scene.xml", "scale value=\"2", "scale y=\"0", 13, "singular"),
        ("scene.xml", "scale value=\"2\"", "translate x=\"1e30\"", 13, "must be from -1e12 to 1e12"),
        ("scene.xml", "\"8\"", "\"0\"", 6, "0x6"),
        ("scene.xml", "\"8\"", "\"1000000\"", 6, "1000000x6"),
        ("scene.xml", "0, 1.0, 5", "0, 1, 0", 5, "along the view"),
        ("scene.xml", "<default", "<include filename=\"scene.xml\"/><default", 3, "includes itself"),
        ("scene.xml", "<float", "<ref id=\"oak\"/><float", 8, "refers to itself"),
        ("scene.toml", "scene.xml", "scene.toml", 1, "includes itself"),
        ("scene.toml", "import", "version = 2\nimport", 1, "newer"),
        ("scene.toml", "roughness", "rougness", 6, "did you mean `roughness`"),
        ("scene.toml", "shape", "shap", 9, "did you mean `shape`"),
        ("scene.toml", "0.001", "0,001", 6, "decimal comma"),
        ("scene.toml", "0.001", "nan", 6, "not a finite number"),
        ("scene.toml", "= 0.001", "=\u{a0}0.001", 6, "special space"),
        ("scene.toml", "'tex/oak wood.png'", r#""tex\new.png""#, 7, "read as an escape"),
        ("scene.toml", "square.obj", "tex", 16, "not a plain file"),
        ("scene.toml", "count = 3", "count = 1000000000", 10, "copies"),
        ("scene.toml", "cos(a)", "cos(b)", 13, "unknown variable `b`"),
        ("scene.toml", "material = \"oak", "material = \"Oak", 14, "did you mean `oak`"),
        ("scene.toml", "material = \"oak\"", "scale = [1, 0, 1]", 8, "singular"),
        ("scene.toml", "[1.0, 2, 3]", "[1, 2]", 19, "3 numbers"),
    ];
    for (file, from, to, line, cause) in cases {
        let folder = files(|name, text| if name == file { text.replacen(from, to, 1) } else { text.to_owned() });
        let Err(error) = folder.try_load("scene.toml") else { panic!("{to} is accepted") };
        let shown = error.to_string();
        assert!(shown.contains(cause) && shown.contains(&format!("{file}:{line}:")), "{to}: {shown}");
    }
}

#[test]
fn runaway_nesting_and_growth_are_refused() {
    let doubling =
        |each: &dyn Fn(usize, usize) -> String| (0..60).map(|level| each(level + 1, level)).collect::<String>();
    let blends = doubling(&|a, b| format!("<bsdf type='blendbsdf' id='m{a}'><ref id='m{b}'/><ref id='m{b}'/></bsdf>"));
    let cases = [
        ("a.xml", "<scene>".repeat(100_000), "nest more than"),
        ("a.xml", "<scene a='/>'>".repeat(100_000), "nest more than"),
        ("a.xml", format!("<scene><bsdf type='diffuse' id='m0'/>{blends}</scene>"), "parts"),
        (
            "a.toml",
            format!("[parameters]\np0 = 1\n{}", doubling(&|a, b| format!("p{a} = '$p{b}$p{b}'\n"))),
            "longer than",
        ),
        (
            "a.toml",
            format!(
                "[materials]\nm0 = {{}}\n{}",
                doubling(&|a, b| format!("m{a} = {{ type = 'sum', a = 'm{b}', b = 'm{b}' }}\n"))
            ),
            "parts",
        ),
        ("a.toml", "[[objects]]\nshape = 'surface'\npoint = 'u, v, 0'\nsteps = 100000".into(), "points"),
    ];
    for (name, text, cause) in cases {
        let error = Folder::new().with(name, text).try_load(name).unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }
}

#[test]
fn a_file_cannot_be_included_without_end() {
    let includes = "<include filename='b.xml'/>".repeat(1000);
    let folder = Folder::new().with("b.xml", format!("<scene>{:1$}</scene>", "", u16::MAX.into()));
    let error = folder.with("a.xml", format!("<scene>{includes}</scene>")).try_load("a.xml").unwrap_err();
    assert!(error.message.contains("included too often"), "{error}");
}

#[test]
fn an_error_without_a_line_names_its_file() {
    let empty = ["a.toml", "a.xml", "a.pbrt", "a.gltf", "a.glb", "a.obj", "a.ply"].map(|name| (name, "", "is empty"));
    for (name, text, cause) in [&empty[..], &[("a.ply", &PLY.replace("0.001", "1e30"), "1e12")]].concat() {
        let error = Folder::new().with(name, text).try_load(name).unwrap_err();
        assert!(error.message.contains(name) && error.message.contains(cause), "{error}");
    }
}

#[test]
fn a_confined_scene_reads_nothing_outside_its_folder() {
    let folder = Folder::new().with("a.ply", PLY).with("inner/a.ply", PLY);
    let absolute = folder.path("a.ply").display().to_string();
    for (name, is_inside) in [("./a.ply", true), ("../a.ply", false), ("..\\A.PLY", false), (&absolute, false)] {
        let path = folder.path("inner/a.toml");
        std::fs::write(&path, format!("[[objects]]\nfile = '{name}'")).unwrap();
        assert!(import::load(&path, &Options::default()).is_ok(), "{name}");
        assert_eq!(import::load_confined(&path, &Options::default()).is_ok(), is_inside, "{name}");
    }
}

#[test]
fn an_image_that_is_cut_short_is_refused() {
    let pixels: Vec<_> = (0..=255).map(|x: u8| [x, x.wrapping_mul(97), x.wrapping_mul(41)]).collect();
    for name in ["a.png", "a.jpg", "a.tga", "a.bmp"] {
        let whole = picture(name, &pixels);
        let folder = Folder::new().with(name, &whole[..whole.len() - 100]);
        assert!(import::read_image(&folder.path(name)).is_err_and(|error| error.message.contains(name)), "{name}");
    }
}

#[test]
fn an_image_that_claims_a_huge_size_is_refused() {
    let hdr = "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 16000 +X 16000\n";
    for (name, text) in [("a.pfm", "PF\n100000 100000\n-1\n"), ("a.pfm", "PF\n0 0\n-1\n"), ("a.hdr", hdr)] {
        let error = import::read_image(&Folder::new().with(name, text).path(name)).unwrap_err();
        assert!(error.message.contains(name) && error.message.contains("pixels"), "{error}");
    }
}

/// Found by fuzzing: 215 bytes took 1.6 GB and three seconds.
#[test]
fn an_exr_that_claims_huge_blocks_is_refused() {
    let bytes = include_bytes!("../../data/wide-blocks.exr");
    let error = import::read_image(&Folder::new().with("a.exr", bytes).path("a.exr")).unwrap_err();
    assert!(error.message.contains("too short for the blocks"), "{error}");
}

/// Damages a file by cutting, copying, overwriting or inserting.
fn mutate(bytes: &mut Vec<u8>, random: &mut Xoshiro256PlusPlus) {
    const WORDS: [&str; 16] = [
        "nan",
        "-",
        "0",
        "1e38",
        "1e-45",
        "4294967295",
        "99999999999999999999",
        "/",
        "\\\n",
        "\n",
        "$",
        "é",
        "\"",
        "[",
        ",",
        " ",
    ];
    for _ in 0..random.random_range(1..4) {
        let start = random.random_range(0..=bytes.len());
        let end = bytes.len().min(start + random.random_range(0..12));
        match random.random_range(0..9) {
            0 => bytes.truncate(start),
            1 | 2 => drop(bytes.drain(start..end)),
            3 => drop(bytes.splice(start..start, bytes[start..end].to_vec())),
            4 | 5 => bytes[start..end].iter_mut().take(2).for_each(|byte| *byte = random.random()),
            _ => drop(bytes.splice(start..start, WORDS[random.random_range(0..WORDS.len())].bytes())),
        }
    }
}

/// Set `MUTATIONS` to try more of them.
#[test]
fn damaged_files_never_panic() {
    let rounds = std::env::var("MUTATIONS").map_or(200, |rounds| rounds.parse().unwrap());
    let texts = FILES.map(|(name, text)| (name, text.as_bytes().to_vec()));
    let images = ["a.png", "a.jpg", "a.tga", "a.bmp"].map(|name| (name, picture(name, &[[1, 2, 3]; 4])));
    let pfm = [&b"Pf\n2 1\n-1\n"[..], &[0; 8]].concat();
    let binaries = [("b.ply", binary_ply(true)), ("a.serialized", serialized()), ("a.pfm", pfm)];
    let scenes = [("a.pbrt", pbrt::PBRT.into()), ("a.glb", gltf::glb())];
    let mut random = Xoshiro256PlusPlus::seed_from_u64(8);
    for (name, original) in texts.into_iter().chain(binaries).chain(images).chain(scenes) {
        let (mut folder, mut refused) = (files(|_, text| text.to_owned()), 0);
        for _ in 0..rounds {
            let mut bytes = original.clone();
            mutate(&mut bytes, &mut random);
            folder = folder.with(name, bytes);
            let result = match name.split_once('.').unwrap().1 {
                "mtl" => folder.try_load("square.obj").map(drop),
                "toml" | "xml" | "obj" | "ply" | "serialized" | "pbrt" | "glb" => folder.try_load(name).map(drop),
                _ => import::read_image(&folder.path(name)).map(drop),
            };
            if let Err(error) = result {
                refused += 1;
                assert!(error.to_string().lines().count() < 10, "{error}");
            }
        }
        assert!(refused > rounds / 10, "{name}: only {refused} were refused");
    }
}
