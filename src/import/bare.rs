//! Mesh files as whole scenes.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::files::Files;
use super::mesh::obj::{self, ObjFile, Statement};
use super::mesh::{self, MeshFormat, MeshOptions, Shading};
use super::mtl::Library;
use super::{Imported, Result};
use crate::description::{
    Channel, Description, Material, Mesh, Object, Scattering, SceneError, Shape, Texture, suggestion,
};
use crate::math::{Bounds, Rgb};

/// A file without materials, such as a PLY.
pub fn read_mesh(path: &Path, format: MeshFormat, files: &Files) -> Result<Imported> {
    let loaded = files.mesh(path, MeshOptions { format, shading: Shading::AsGiven, flip_v: false })?;
    let mut scene = Description::default();
    loaded.warnings.iter().for_each(|warning| scene.warn(warning));
    let material = scene.add_material(clay(!loaded.mesh.colors.is_empty()));
    scene.objects.push(Object::new(Shape::Mesh(loaded.mesh), material));
    Ok(Imported::new(scene, false))
}

/// An OBJ file with its material libraries. `options` overrule its smoothing groups and the way its `v` runs.
pub fn read_obj(path: &Path, options: Option<MeshOptions>, files: &Files) -> Result<Imported> {
    let (mut scene, mut warnings) = (Description::default(), Vec::new());
    let file = obj::parse(path, &files.bytes(path)?, &mut warnings)?;
    warnings.iter().for_each(|warning| scene.warn(warning));
    if file.triangles.is_empty() {
        return Err(SceneError::new(format!("{} has no faces", path.display())));
    }
    let mut library = Library::default();
    let mut complete = true;
    for (_, statement) in &file.statements {
        let Statement::Library(names) = statement else { continue };
        // Blanks separate names, unless they are part of one: `a.mtl b.mtl`, but `my chair.mtl`.
        let find = |name: &str| files.find_exported(path, name);
        let is_name = |name: &str| name.to_lowercase().ends_with(".mtl") || matches!(find(name), Ok(Some(_)));
        let several = find(names)?.is_none() && names.split_whitespace().all(is_name);
        for name in if several { names.split_whitespace().collect() } else { vec![&names[..]] } {
            if let Some(found) = find(name)? {
                library.read(&found, files)?;
            } else {
                scene.warn(format!("the material library `{name}` is missing, so a default material is used"));
                complete = false;
            }
        }
    }

    let parts = parts(&file);
    let meshes: Vec<_> = parts.par_iter().map(|part| part.mesh(&file, options)).collect();
    let size =
        Bounds::around(meshes.iter().flat_map(|mesh| &mesh.positions).map(|&point| point.into())).size().length();
    library.prefetch(parts.iter().map(|part| part.material), files);
    let mut converted = HashMap::new();
    for (part, mesh) in parts.iter().zip(meshes) {
        let (name, coloured) = (part.material, !mesh.colors.is_empty());
        if !converted.contains_key(name) {
            let found = library.convert(name, size, files, &mut scene).transpose()?;
            if found.is_none() && complete && !name.is_empty() {
                let hint = suggestion(name, library.names());
                scene.warn(format!("the material `{name}` is in no library, so a default one is used{hint}"));
            }
            let (material, emission) = found.unwrap_or((clay(coloured), None));
            converted.insert(name, (scene.add_material(Material { name: name.into(), ..material }), emission));
        }
        let (material, emission) = converted[name].clone();
        scene.objects.push(Object {
            name: name.into(),
            emission,
            ..Object::new(Shape::Mesh(Arc::new(mesh)), material)
        });
    }
    Ok(Imported::new(scene, false))
}

/// The material of a mesh that names none.
fn clay(coloured: bool) -> Material {
    let reflectance =
        if coloured { Texture::VertexColor(Channel::Color) } else { Texture::Constant(Rgb::new(0.7, 0.66, 0.6)) };
    Material { name: "default".into(), ..Material::new(Scattering::Diffuse { reflectance }) }
}

/// The triangles that share a material and a kind of shading.
struct Part<'a> {
    material: &'a str,
    shading: Shading,
    runs: Vec<Range<usize>>,
}

impl Part<'_> {
    fn mesh(&self, file: &ObjFile, options: Option<MeshOptions>) -> Mesh {
        let mut mesh = file.mesh(&self.runs);
        mesh::shade(&mut mesh, options.map_or(self.shading, |options| options.shading));
        if options.is_none_or(|options| options.flip_v) {
            mesh::flip_v(&mut mesh);
        }
        mesh
    }
}

/// Faces without normals are faceted unless they are in a smoothing group.
fn parts(file: &ObjFile) -> Vec<Part<'_>> {
    let (mut parts, mut indices) = (Vec::<Part>::new(), HashMap::new());
    let (mut material, mut smooth, mut start) = ("", false, 0);
    let statements = file.statements.iter().map(|(at, statement)| (*at, Some(statement)));
    for (end, statement) in statements.chain([(file.triangles.len(), None)]) {
        for run in file.triangles[start..end].chunk_by(|a, b| (a[0][2] == 0) == (b[0][2] == 0)) {
            let shading = if smooth || run[0][0][2] != 0 { Shading::Smooth } else { Shading::Faceted };
            let index = *indices.entry((material, shading)).or_insert_with(|| {
                parts.push(Part { material, shading, runs: Vec::new() });
                parts.len() - 1
            });
            parts[index].runs.push(start..start + run.len());
            start += run.len();
        }
        match statement {
            Some(Statement::Material(name)) => material = name,
            Some(&Statement::Smooth(on)) => smooth = on,
            _ => {}
        }
    }
    parts
}
