//! Before version 2, Mitsuba splits an OBJ file by material and reads its material library.

use super::Importer;
use super::shape::{Unnamed, mesh_options};
use super::tree::{Plugin, Value};
use super::xml::snake_case;
use crate::description::Object;
use crate::import::{Result, bare};

/// Whether this is such a shape. One that holds a plugin for all of itself, a lamp or a medium stays whole.
pub fn has_parts(plugin: Plugin) -> bool {
    let is_for_one_part =
        |name: &str, child: usize| plugin.tree.nodes[child].tag == "bsdf" && !["", "bsdf"].contains(&name);
    let stays_whole = plugin
        .properties
        .iter()
        .any(|each| matches!(each.value, Value::Node(child) if !is_for_one_part(&each.name, child)));
    plugin.tree.legacy && plugin.kind == "obj" && !stays_whole
}

impl Importer<'_> {
    /// An object for each material. A `<bsdf>` with a material's name takes its place.
    pub(super) fn obj_parts(&mut self, plugin: Plugin) -> Result<Vec<Object>> {
        let (name, place) = plugin.filename()?;
        let read = bare::read_obj(&self.files.find(name, place)?, Some(mesh_options(plugin)?), self.files);
        let model = read.map_err(|error| error.or_at(place))?.scene;
        let (to_world, has_library) = (plugin.transform("to_world")?, plugin.flag("load_materials", true)?);
        let flip_normals = plugin.flag("flip_normals", false)?;
        plugin.accept(&["collapse"]);

        let (mut objects, mut has_default) = (Vec::new(), false);
        for part in model.objects {
            let wanted = snake_case(&part.name);
            let given = plugin.properties.iter().filter(|each| each.name == wanted).find_map(|each| match each.value {
                Value::Node(child) => plugin.children("bsdf").find(|bsdf| bsdf.index == child),
                _ => None,
            });
            let own = &model.materials[part.material];
            let material = match given {
                Some(bsdf) => self.material(bsdf)?,
                // Only a material from a library has a place.
                None if has_library && own.place.is_some() => {
                    self.scene.warn("the materials of an `obj` shape's library are drawn as those of a bare OBJ file");
                    self.scene.add_material(own.clone())
                }
                None => {
                    has_default = true;
                    self.default_material(Unnamed::Surface)
                }
            };
            let place = Some(plugin.place.clone());
            objects.push(Object { material, to_world, flip_normals, emission: None, place, ..part });
        }
        // A missing library does not matter if the scene gives every material.
        let warnings = model.warnings.iter().filter(|warning| has_default || !warning.contains("default"));
        warnings.for_each(|warning| self.scene.warn(warning));
        Ok(objects)
    }
}
