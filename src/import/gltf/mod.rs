//! Reads glTF 2.0, as JSON or packed in a GLB file.

mod data;
mod json;
mod material;
mod mesh;
mod node;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use self::data::Buffers;
use self::json::{Document, Json};
use self::material::Surface;
use super::{Imported, Loader, Result};
use crate::description::{Description, Image, Place, SourceText};

/// Extensions that are drawn, or that do not change the picture.
const SUPPORTED: [&str; 18] = [
    "EXT_mesh_gpu_instancing",
    "KHR_lights_punctual",
    "KHR_materials_clearcoat",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_node_visibility",
    "KHR_texture_transform",
    "KHR_xmp",
    "KHR_xmp_json_ld",
    "KHR_draco_mesh_compression",
    "EXT_meshopt_compression",
    "KHR_meshopt_compression",
];

pub fn read(path: &Path, loader: &mut Loader) -> Result<Imported> {
    let file = loader.files.bytes(path)?;
    let (text, binary_chunk) = data::split(path, &file)?;
    let document = Document::parse(SourceText::new(path, encoding_rs::UTF_8.decode(text).0))?;
    let root = document.root();
    let mut scene = Description::default();
    check_features(root, &mut scene)?;
    let buffers = Buffers::load(root, binary_chunk, &loader.files)?;
    let images = material::load_images(root, &buffers, &loader.files)?;
    let keeps_places = text.len() < 1 << 24;
    let mut importer = Importer { scene, buffers, images, surfaces: HashMap::new(), triangles: 0, keeps_places };

    let nodes = node::place_all(root)?;
    importer.add_meshes(&nodes)?;
    importer.add_lights(root, &nodes)?;
    let cameras: Vec<_> = nodes.iter().filter(|node| node.json.get("camera").present().is_some()).collect();
    if !cameras.is_empty() {
        loader.parameters.declare("camera", "0".into());
        let choice = loader.parameters.substitute("$camera").unwrap_or_default();
        let chosen = choice.parse().ok().and_then(|index: usize| cameras.get(index));
        let last = cameras.len() - 1;
        importer.set_camera(
            chosen.ok_or_else(|| root.error(format!("-D camera={choice}: the cameras are 0 to {last}")))?,
        )?;
        if last > 0 {
            importer.scene.warn(format!("camera {choice} is used; -D camera=N picks one from 0 to {last}"));
        }
    }
    Ok(Imported { scene: importer.scene, has_camera: !cameras.is_empty(), expects_light: cameras.is_empty() })
}

struct Importer<'a> {
    scene: Description,
    buffers: Buffers<'a>,
    images: Vec<Result<Arc<Image>>>,
    /// By the material's index and whether the mesh has vertex colours.
    surfaces: HashMap<(Option<usize>, bool), Surface>,
    triangles: usize,
    keeps_places: bool,
}

impl Importer<'_> {
    /// A place for the description to keep, unless that would hold on to much embedded data.
    fn keep(&self, json: Json) -> Option<Place> {
        self.keeps_places.then(|| json.place())
    }
}

fn check_features(root: Json, scene: &mut Description) -> Result<()> {
    if !root.get("asset").get("version").string_or("")?.starts_with('2') {
        return Err(root.error("this is not version 2 of glTF"));
    }
    for name in root.get("extensionsRequired").items()? {
        let name = name.string_or("")?;
        if name.ends_with("_compression") {
            return Err(root.error(format!("the meshes are packed with {name}; export the model without compression")));
        }
    }
    for name in root.get("extensionsUsed").items()? {
        let name = name.string_or("")?;
        if !SUPPORTED.contains(&name) {
            scene.warn(format!("the extension {name} is ignored"));
        }
    }
    if root.get("animations").items()?.len() > 0 {
        scene.warn("animation is not drawn");
    }
    Ok(())
}
