//! A scene as plain data. Every importer produces this, with its format's conventions already converted.

mod camera;
mod diagnostic;
mod geometry;
mod light;
mod material;
mod texture;

use std::path::PathBuf;

pub use camera::*;
pub use diagnostic::*;
pub use geometry::*;
pub use light::*;
pub use material::*;
pub use texture::*;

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

/// A file that was read, so that a later run can tell whether it has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub path: PathBuf,
    /// The XXH3 hash of its bytes.
    pub digest: u64,
}
