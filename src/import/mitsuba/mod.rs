//! Mitsuba's XML scenes, of versions 0.5 to 3. Where the versions disagree, Mitsuba 3 is followed.

mod bsdf;
mod emitter;
mod old_obj;
mod sensor;
mod shape;
mod texture;
mod tree;
mod xml;

use std::collections::HashMap;
use std::path::Path;

use glam::{Affine3A, Vec3A};
use tree::Plugin;

use super::files::{Files, Wanted};
use super::{Imported, Loader, Result};
use crate::description::Description;

/// Turns between Mitsuba's cameras, which look along `+z`, and ours.
const ABOUT_TURN: Affine3A = Affine3A::from_cols(Vec3A::NEG_X, Vec3A::Y, Vec3A::NEG_Z, Vec3A::ZERO);

pub fn read(path: &Path, loader: &mut Loader) -> Result<Imported> {
    let tree = xml::parse(path, loader)?;
    let files = &loader.files;
    files.prefetch(tree.plugins().filter_map(|plugin| wanted(plugin, files)));

    let root = tree.plugin(0);
    let mut importer = Importer { files, scene: Description::default(), indices: HashMap::new(), defaults: [None; 3] };
    let has_media = root.child("integrator").map_or(Ok(true), |integrator| importer.integrator(integrator))?;
    let sensors: Vec<_> = root.children("sensor").collect();
    if sensors.len() > 1 {
        importer.scene.warn("the scene has several sensors, and the first is used");
    }
    let has_camera = sensors.first().map_or(Ok(false), |&sensor| importer.sensor(sensor))?;
    root.children("shape").try_for_each(|shape| importer.top_level_shape(shape))?;
    root.children("emitter").try_for_each(|emitter| importer.light(emitter))?;

    // These only wait to be referred to.
    for tag in ["bsdf", "texture", "medium", "phase", "volume", "subsurface", "film", "rfilter", "sampler"] {
        root.children(tag).for_each(drop);
    }
    let mut scene = importer.scene;
    if let Some(sensor) = sensors.first().filter(|_| has_camera) {
        let (to_camera, far_clip) = (scene.camera.to_world.inverse(), sensor.number_or("far_clip", 1e4)?);
        if scene.boxes().any(|bounds| !bounds.is_empty() && bounds.transformed(&to_camera).max.z < -far_clip) {
            scene.warn("`far_clip` is ignored: shapes beyond it are drawn");
        }
    }
    if !has_media {
        scene.drop_media();
    }
    if tree.animated {
        scene.warn("animation is not drawn: each transform stays at its first key");
    }
    tree.unused().for_each(|warning| scene.warn(warning));
    Ok(Imported::new(scene, has_camera))
}

/// The file that a plugin will ask for. Errors are left for then.
fn wanted(plugin: Plugin, files: &Files) -> Option<Wanted> {
    let path = || plugin.filename().and_then(|(name, place)| files.find(name, place)).ok();
    match (plugin.tag, plugin.kind.as_str()) {
        ("texture", "bitmap") | ("emitter", "envmap") => path().map(Wanted::Image),
        ("shape", _) if old_obj::has_parts(plugin) => None,
        ("shape", "obj" | "ply" | "serialized") => Some(Wanted::Mesh(path()?, shape::mesh_options(plugin).ok()?)),
        _ => None,
    }
}

struct Importer<'a> {
    files: &'a Files,
    scene: Description,
    /// The material, medium or group that each plugin has become.
    indices: HashMap<usize, usize>,
    /// The materials of shapes that name none, for each [`shape::Unnamed`].
    defaults: [Option<usize>; 3],
}

impl Importer<'_> {
    /// Converts a plugin that several others may refer to, once.
    fn shared(&mut self, plugin: Plugin, convert: impl FnOnce(&mut Self) -> Result<usize>) -> Result<usize> {
        if let Some(&index) = self.indices.get(&plugin.index) {
            return Ok(index);
        }
        let index = convert(self)?;
        self.indices.insert(plugin.index, index);
        Ok(index)
    }

    /// Warns that a plugin is not drawn as Mitsuba would; `outcome` completes the sentence.
    fn inexact(&mut self, plugin: Plugin, outcome: &str) {
        plugin.accept_all();
        self.scene.warn(format!("Mitsuba's {} `{}` {outcome}", plugin.tag, plugin.kind));
    }

    /// Takes the depth, and returns whether media are drawn. How the light is found is for our strategies to decide.
    fn integrator(&mut self, plugin: Plugin) -> Result<bool> {
        if let Some(inner) = plugin.child("integrator") {
            plugin.accept_all();
            return self.integrator(inner);
        }
        let depth = plugin.integer("max_depth", -1)?.and_then(|depth| u32::try_from(depth).ok());
        self.scene.max_depth = if plugin.kind.starts_with("direct") { Some(2) } else { depth };
        if plugin.flag("hide_emitters", false)? {
            self.scene.warn("`hide_emitters` is ignored: lights are seen directly");
        }
        plugin.accept_all();
        Ok(!matches!(plugin.kind.as_str(), "path" | "direct" | "prb"))
    }
}
