//! Decodes mesh files.

pub mod obj;
mod ply;
mod polygon;
mod scanner;
mod serialized;

use std::path::Path;
use std::sync::Arc;

use glam::Mat3A;
pub use polygon::Polygons;

use super::Result;
use super::files::extension;
use crate::description::Mesh;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum MeshFormat {
    Obj,
    Ply,
    /// Mitsuba's own, with the number of the mesh in the file.
    Serialized(u32),
}

impl MeshFormat {
    /// The format that a file's extension names.
    pub fn of(path: &Path) -> Option<Self> {
        match extension(path).as_str() {
            "obj" => Some(Self::Obj),
            "ply" => Some(Self::Ply),
            "serialized" => Some(Self::Serialized(0)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Shading {
    /// With the file's normals, and faceted if it has none.
    AsGiven,
    /// With the file's normals, or else generated ones.
    Smooth,
    Faceted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MeshOptions {
    pub format: MeshFormat,
    pub shading: Shading,
    /// Replaces `v` by `1 - v`, for a file whose `v` grows up the image.
    pub flip_v: bool,
}

#[derive(Clone, Debug)]
pub struct LoadedMesh {
    pub mesh: Arc<Mesh>,
    /// Whether the mesh's normals are the file's, as opposed to generated or absent.
    pub own_normals: bool,
    /// What the file holds that is not drawn.
    pub warnings: Vec<String>,
}

pub fn decode(path: &Path, bytes: &[u8], options: MeshOptions) -> Result<LoadedMesh> {
    let mut warnings = Vec::new();
    let (mut mesh, faceted) = match options.format {
        MeshFormat::Obj => {
            let file = obj::parse(path, bytes, &mut warnings)?;
            (file.mesh(std::slice::from_ref(&(0..file.triangles.len()))), false)
        }
        MeshFormat::Ply => (ply::parse(path, bytes, &mut warnings)?, false),
        MeshFormat::Serialized(number) => serialized::parse(path, bytes, number)?,
    };
    let own_normals = shade(&mut mesh, if faceted { Shading::Faceted } else { options.shading });
    if options.flip_v {
        flip_v(&mut mesh);
    }
    Ok(LoadedMesh { mesh: Arc::new(mesh), own_normals, warnings })
}

/// Drops, completes or generates the normals. Returns whether the mesh keeps normals of its own.
pub fn shade(mesh: &mut Mesh, shading: Shading) -> bool {
    let own_normals = shading != Shading::Faceted && mesh.normals.iter().any(|&normal| normal != glam::Vec3::ZERO);
    if own_normals || shading == Shading::Smooth {
        mesh.fill_normals(Mat3A::IDENTITY);
    } else {
        mesh.normals = Vec::new();
    }
    own_normals
}

pub fn flip_v(mesh: &mut Mesh) {
    mesh.uvs.iter_mut().for_each(|uv| uv.y = 1.0 - uv.y);
}
