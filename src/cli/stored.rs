//! Between the arguments and what a checkpoint records of them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, bail, ensure};
use glam::Vec3;

use super::arguments::SceneArguments;
use crate::description::Description;
use crate::film::{Film, Window};
use crate::job::{Part, Recipe, SourceFile};
use crate::output::{Checkpoint, Record};
use crate::path::Strategy;
use crate::render::{Budget, Render, Settings};
use crate::scene::Scene;

/// The recipe for the scene that these arguments have loaded.
pub fn recipe(scene: &SceneArguments, description: &Description, strategy: Strategy, crop: Option<Window>) -> Recipe {
    Recipe {
        strategy: strategy.to_string(),
        size: [description.film.width, description.film.height],
        crop,
        max_depth: description.max_depth,
        defines: scene.defines.iter().cloned().collect(),
        look_from: scene.look_from.map(Into::into),
        look_at: scene.look_at.map(Into::into),
        up: scene.up.map(Into::into),
        fov: scene.fov,
        environment: scene.environment.as_ref().and_then(|path| Some(path.file_name()?.to_string_lossy().into())),
        sources: SourceFile::list(&scene.scene, &description.sources),
    }
}

pub fn settings(scene: &Scene, recipe: &Recipe, part: Part) -> Result<Settings> {
    let strategy = recipe.strategy().map_err(Error::msg)?;
    Ok(Settings { strategy, seed: part.render_seed(), crop: recipe.crop, ..Settings::of(scene) })
}

/// This process's arguments.
pub fn command() -> Vec<String> {
    std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned()).collect()
}

/// A path that holds from any folder. A built-in scene's name stays as it is.
pub fn lasting_path(path: &Path) -> String {
    let absolute = std::path::absolute(path).ok().filter(|path| path.is_file());
    absolute.as_deref().unwrap_or(path).to_string_lossy().into_owned()
}

/// The folder's checkpoint, if it has one. It is refused if it belongs to another render.
pub fn open_to_resume(folder: &Path, recipe: &Recipe, part: Part) -> Result<Option<Checkpoint>> {
    let Some(checkpoint) = Checkpoint::open(folder)? else { return Ok(None) };
    let (record, folder) = (checkpoint.record(), folder.display());
    let [stored] = record.parts[..] else {
        bail!("cannot resume {folder}: it is a merged render; resume its parts and merge them again");
    };
    let mut differences = recipe.differences(&record.recipe);
    if part.seed != stored.seed {
        differences.push(format!("--seed is {} instead of {}", part.seed, stored.seed));
    }
    if part.shard != stored.shard {
        let [ours, theirs] =
            [part, stored].map(|part| part.shard.map_or("unset".to_owned(), |shard| shard.to_string()));
        differences.push(format!("--shard is {ours} instead of {theirs}"));
    }
    ensure!(
        differences.is_empty(),
        "cannot resume {folder}: {}\nIt was made by: mistrace {}",
        differences.join("; "),
        record.command.join(" ")
    );
    Ok(Some(checkpoint))
}

/// The film of a render that was too quick to be worth storing.
pub fn render_again(record: &Record) -> Result<Film> {
    let recipe = &record.recipe;
    let arguments = SceneArguments {
        scene: PathBuf::from(&record.scene_path),
        size: Some(recipe.size),
        max_depth: Some(recipe.max_depth.map_or(-1, |depth| depth.try_into().unwrap_or(i32::MAX))),
        defines: recipe.defines.clone().into_iter().collect(),
        look_from: recipe.look_from.map(Vec3::from),
        look_at: recipe.look_at.map(Vec3::from),
        up: recipe.up.map(Vec3::from),
        fov: recipe.fov,
        environment: record.environment_path.as_ref().map(PathBuf::from),
    };
    let description = arguments.describe()?;
    let sources = SourceFile::list(&arguments.scene, &description.sources);
    let differences = Recipe { sources, ..recipe.clone() }.differences(recipe);
    ensure!(differences.is_empty(), "{}", differences.join("; "));
    let scene = Scene::new(&description)?;
    let mut render = Render::new(&scene, settings(&scene, recipe, record.parts[0])?);
    render.run(&Budget::samples(record.target.spp.context("its sample count is unknown")?));
    Ok(render.film)
}
