//! Modules depend one way.

use std::fs;
use std::path::Path;

/// Each module, after those that it names. It may use them, and whatever they may use.
const USES: &[(&str, &[&str])] = &[
    ("math", &[]),
    ("stats", &[]),
    ("sampling", &["math"]),
    ("description", &["math"]),
    ("accel", &["math"]),
    ("shape", &["sampling"]),
    ("texture", &["description"]),
    ("sky", &["texture"]),
    ("import", &["sky"]),
    ("bsdf", &["sampling", "texture"]),
    ("light", &["shape", "texture"]),
    ("camera", &["sampling", "description"]),
    ("medium", &["sampling", "description"]),
    ("scene", &["accel", "bsdf", "light", "camera", "medium"]),
    ("learn", &["sampling", "stats"]),
    ("path", &["scene", "learn"]),
    ("film", &["path"]),
    ("render", &["film"]),
    ("compare", &["render"]),
    ("job", &["render"]),
    ("probe", &["render"]),
    ("aov", &["render"]),
    ("output", &["aov", "compare", "job", "probe"]),
    ("lesson", &["import", "output"]),
    ("cli", &["lesson"]),
];

fn may_use(user: &str, used: &str) -> bool {
    let (_, direct) = USES.iter().find(|entry| entry.0 == user).unwrap_or_else(|| panic!("list `{user}` in USES"));
    user == used || direct.iter().any(|next| may_use(next, used))
}

/// The modules that code names against the rule. Comments and unit tests are free.
fn trespasses<'a>(module: &str, code: &'a str) -> Vec<&'a str> {
    let lines = code.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
    let paths = lines.filter(|line| !line.trim().starts_with("//")).flat_map(|line| line.split("crate::").skip(1));
    let names = paths.flat_map(|path| match path.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(", ").collect(),
        None => vec![path],
    });
    let names = names.filter_map(|path| path.split(|c: char| !c.is_alphanumeric() && c != '_').next());
    names.filter(|used| !may_use(module, used)).collect()
}

fn check(module: &str, path: &Path) {
    if path.file_stem().is_some_and(|stem| stem == "tests") {
    } else if path.is_dir() {
        fs::read_dir(path).unwrap().for_each(|entry| check(module, &entry.unwrap().path()));
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        assert_eq!(trespasses(module, &fs::read_to_string(path).unwrap()), [""; 0], "in {}", path.display());
    }
}

#[test]
fn modules_depend_one_way() {
    assert_eq!(trespasses("shape", "use crate::math::Ray;\nuse crate::{sampling, scene::Scene};"), ["scene"]);
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let path = entry.unwrap().path();
        match path.file_stem().unwrap().to_str().unwrap() {
            "lib" | "main" => {}
            module => check(module, &path),
        }
    }
}
