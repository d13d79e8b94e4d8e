//! What must be the same for two renders' samples to be pooled.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::description::Source;
use crate::film::Window;
use crate::path::{Bias, Strategy};

/// The scene's files and the settings, apart from the seed and the budget.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipe {
    /// With all its settings, the sampler among them.
    pub strategy: String,
    pub size: [u32; 2],
    pub crop: Option<Window>,
    pub max_depth: Option<u32>,
    pub defines: BTreeMap<String, String>,
    pub look_from: Option<[f32; 3]>,
    pub look_at: Option<[f32; 3]>,
    pub up: Option<[f32; 3]>,
    pub fov: Option<f32>,
    /// The name of the file that replaces the scene's environment.
    pub environment: Option<String>,
    /// The scene file first, then the files that it uses.
    pub sources: Vec<SourceFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourceFile {
    /// From the scene's folder, or just the file's name if it lies elsewhere, so that a scene may be moved.
    pub name: String,
    /// The XXH3 hash of its bytes, in hexadecimal.
    pub digest: String,
}

impl SourceFile {
    /// The sources of the scene that was loaded from this path.
    pub fn list(scene: &Path, sources: &[Source]) -> Vec<Self> {
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let scene = absolute(scene);
        let entry = |source: &Source| {
            let path = absolute(&source.path);
            let within = scene.parent().and_then(|folder| path.strip_prefix(folder).ok());
            let name = within.map_or(path.file_name().unwrap_or_default(), Path::as_os_str).to_string_lossy();
            (path != scene, Self { name: name.replace('\\', "/"), digest: format!("{:016x}", source.digest) })
        };
        let sorted: BTreeSet<_> = sources.iter().map(entry).collect();
        sorted.into_iter().map(|(_, file)| file).collect()
    }
}

impl Recipe {
    pub fn bias(&self) -> Bias {
        self.strategy().map(|strategy| strategy.bias).unwrap_or_default()
    }

    pub fn strategy(&self) -> Result<Strategy, String> {
        self.strategy.parse()
    }

    /// The pixels that are rendered.
    pub fn window(&self) -> Window {
        self.crop.unwrap_or(Window { x: 0, y: 0, width: self.size[0], height: self.size[1] })
    }

    /// Names each setting and file in which this differs from the `stored` recipe.
    pub fn differences(&self, stored: &Self) -> Vec<String> {
        let (ours, theirs) = (self.settings(), stored.settings());
        let flags: BTreeSet<_> = ours.keys().chain(theirs.keys()).collect();
        let changed = flags.into_iter().filter(|&flag| ours.get(flag) != theirs.get(flag)).map(|flag| {
            let [ours, theirs] = [&ours, &theirs].map(|values| values.get(flag).map_or("unset", String::as_str));
            format!("{flag} is {ours} instead of {theirs}")
        });
        changed.chain(self.changed_files(stored)).collect()
    }

    /// Each setting's flag and value, as the user would type them.
    fn settings(&self) -> BTreeMap<String, String> {
        let vector = |vector: Option<[f32; 3]>| vector.map(|[x, y, z]| format!("{x},{y},{z}"));
        let (strategy, sampler) = match self.strategy() {
            Ok(strategy) => (strategy.to_string(), Some(strategy.sampler_name().to_owned())),
            Err(_) => (self.strategy.clone(), None),
        };
        let flags = [
            ("--strategy", Some(strategy)),
            ("--sampler", sampler),
            ("--size", Some(format!("{}x{}", self.size[0], self.size[1]))),
            ("--crop", self.crop.map(|Window { x, y, width, height }| format!("{x},{y},{width}x{height}"))),
            ("--max-depth", self.max_depth.map(|depth| depth.to_string())),
            ("--look-from", vector(self.look_from)),
            ("--look-at", vector(self.look_at)),
            ("--up", vector(self.up)),
            ("--fov", self.fov.map(|fov| fov.to_string())),
            ("--environment", self.environment.clone()),
        ];
        let flags = flags.into_iter().filter_map(|(flag, value)| Some((flag.to_owned(), value?)));
        flags.chain(self.defines.iter().map(|(name, value)| (format!("-D {name}"), value.clone()))).collect()
    }

    /// The scene file may have been renamed. Once it differs, the files that it uses are no news.
    fn changed_files(&self, stored: &Self) -> Vec<String> {
        let (Some((scene, ours)), Some((stored_scene, theirs))) =
            (self.sources.split_first(), stored.sources.split_first())
        else {
            return Vec::new();
        };
        if scene.digest != stored_scene.digest {
            return vec![match scene.name == stored_scene.name {
                true => format!("the scene {} has changed", scene.name),
                false => format!("the scene is {} instead of {}", scene.name, stored_scene.name),
            }];
        }
        let [ours, theirs] = [ours, theirs].map(BTreeSet::from_iter);
        let names: BTreeSet<_> = ours.symmetric_difference(&theirs).map(|file| &file.name).collect();
        names.into_iter().map(|name| format!("the file {name} has changed")).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recipe(scene: &str, files: &[(&str, u64)]) -> Recipe {
        let sources: Vec<_> = files.iter().map(|&(path, digest)| Source { path: path.into(), digest }).collect();
        Recipe { strategy: "power".into(), sources: SourceFile::list(Path::new(scene), &sources), ..Recipe::default() }
    }

    #[test]
    fn a_scene_may_move_but_not_change() {
        let stored = recipe("room.xml", &[("a/t.png", 1), ("b/t.png", 2), ("room.xml", 3), ("/maps/sky.exr", 4)]);
        let moved = |a, b| {
            recipe("./x/copy.xml", &[("/sky.exr", 4), ("x/copy.xml", 3), ("./x/a/t.png", a), ("./x/b/t.png", b)])
        };
        assert_eq!(moved(1, 2).differences(&stored), [""; 0]);
        assert_eq!(moved(2, 1).differences(&stored), ["the file a/t.png has changed", "the file b/t.png has changed"]);
        assert_eq!(recipe("room.xml", &[("room.xml", 5)]).differences(&stored), ["the scene room.xml has changed"]);
    }

    #[test]
    fn settings_are_named_by_their_flags() {
        let stored = recipe("a", &[("a", 1)]);
        let changed = Recipe { max_depth: Some(3), defines: [("lamp".into(), "2".into())].into(), ..stored.clone() };
        assert_eq!(
            changed.differences(&stored),
            ["--max-depth is 3 instead of unset", "-D lamp is 2 instead of unset"]
        );
    }
}
