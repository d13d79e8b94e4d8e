//! A scene as plain data. Every importer produces this, with its format's conventions already converted.

mod camera;
mod diagnostic;
mod geometry;
mod light;
mod material;
mod texture;
mod validate;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

pub use camera::*;
pub use diagnostic::*;
pub use geometry::*;
pub use light::*;
pub use material::*;
pub use texture::*;
pub use validate::limits;

use crate::math::Bounds;

#[derive(Clone, Debug, Default)]
pub struct Description {
    /// A built-in scene's name, or one taken from the file's path.
    pub name: String,
    pub camera: Camera,
    pub film: Film,
    /// The samples per pixel that the file asks for.
    pub samples: Option<u32>,
    /// The most segments in a path, if limited.
    pub max_depth: Option<u32>,
    pub materials: Vec<Material>,
    pub media: Vec<Medium>,
    pub objects: Vec<Object>,
    /// Objects that appear only through [`Self::instances`].
    pub groups: Vec<Vec<Object>>,
    pub instances: Vec<Instance>,
    /// The lights that are not surfaces; those are objects with an [`Emission`].
    pub lights: Vec<Light>,
    /// What was approximated or ignored, each named once.
    pub warnings: Vec<String>,
    /// Every file that went into the scene, in an order that does not vary between runs.
    pub sources: Vec<Source>,
}

impl Description {
    /// Adds a warning, unless it is there already.
    pub fn warn(&mut self, message: impl AsRef<str>) {
        const MOST: usize = 200;
        let message = match self.warnings.len() {
            ..MOST => diagnostic::printable(message.as_ref()),
            _ => format!("there are more than {MOST} warnings"),
        };
        if !self.warnings.contains(&message) {
            self.warnings.push(message);
        }
    }

    /// Adds a material and returns its index.
    pub fn add_material(&mut self, material: Material) -> usize {
        self.materials.push(material);
        self.materials.len() - 1
    }

    /// Leaves every surface in a vacuum, as the integrator of an imported file would.
    pub fn drop_media(&mut self) {
        if self.media.is_empty() {
            return;
        }
        self.warn("media are not drawn, as the file's integrator ignores them; `volpath` would draw them");
        self.objects.iter_mut().chain(self.groups.iter_mut().flatten()).for_each(|object| object.media = None);
        (self.media, self.camera.medium) = (Vec::new(), None);
    }

    /// Every object once, whether it stands alone or in a group.
    pub fn all_objects(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().chain(self.groups.iter().flatten())
    }

    /// Boxes that together hold every surface: one for each object and instance.
    pub fn boxes(&self) -> impl Iterator<Item = Bounds> {
        let mut meshes = HashMap::new();
        let mut placed = move |object: &Object| {
            let local = match &object.shape {
                Shape::Mesh(mesh) => *meshes.entry(Arc::as_ptr(mesh)).or_insert_with(|| object.shape.bounds()),
                shape => shape.bounds(),
            };
            local.transformed(&object.to_world)
        };
        let groups: Vec<_> =
            self.groups.iter().map(|group| group.iter().map(&mut placed).fold(Bounds::EMPTY, Bounds::union)).collect();
        let instances = self.instances.iter().map(move |each| groups[each.group].transformed(&each.to_world));
        self.objects.iter().map(placed).chain(instances)
    }
}

/// A file that was read, so that a later run can tell whether it has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub path: PathBuf,
    /// The XXH3 hash of its bytes.
    pub digest: u64,
}
