//! The scenes that are compiled into the binary.

use std::path::Path;

macro_rules! scenes {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../scenes/", $name, ".toml")))),*] };
}

const SCENES: [(&str, &str); 7] =
    scenes!["veach-mis", "cornell-box", "furnace", "sunset", "lanterns", "door-ajar", "fog"];

/// The names of the built-in scenes.
pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    SCENES.into_iter().map(|(name, _)| name)
}

/// The TOML text of the built-in scene of this name.
pub fn builtin_source(name: &Path) -> Option<&'static str> {
    SCENES.into_iter().find(|(known, _)| name.as_os_str().eq_ignore_ascii_case(known)).map(|(_, text)| text)
}
