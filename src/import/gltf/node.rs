//! The tree of nodes, and the meshes, lights and cameras that they place.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::f32::consts::FRAC_PI_4;

use glam::{Affine3A, Mat4, Quat, Vec3, Vec4};

use super::Importer;
use super::json::Json;
use crate::description::{Camera, Falloff, FovAxis, Instance, Light, Object, Projection, Spot, limits};
use crate::import::Result;
use crate::math::{Rgb, Vector};

pub struct Node<'a> {
    pub json: Json<'a>,
    to_world: Affine3A,
}

/// The visible nodes of the default scene, parents first.
pub fn place_all(root: Json<'_>) -> Result<Vec<Node<'_>>> {
    let scene = match root.get("scene").present() {
        Some(index) => Some(index.follow("scenes")?),
        None => root.get("scenes").items()?.next(),
    };
    let tops = scene.ok_or_else(|| root.error("the file holds no scene"))?.get("nodes").items()?;
    let mut waiting: Vec<_> = tops.rev().map(|index| (index, Affine3A::IDENTITY)).collect();
    let (mut nodes, mut seen) = (Vec::new(), HashSet::new());
    while let Some((index, parent)) = waiting.pop() {
        let json = index.follow("nodes")?;
        if !seen.insert(json.owner()) {
            return Err(json.error("the node has two parents, or is its own ancestor"));
        }
        let visible = json.extension("KHR_node_visibility").get("visible");
        if visible.present().map_or(Ok(true), Json::flag)? {
            let to_world = parent * local_transform(json)?;
            waiting.extend(json.get("children").items()?.rev().map(|child| (child, to_world)));
            nodes.push(Node { json, to_world });
        }
    }
    Ok(nodes)
}

fn local_transform(node: Json) -> Result<Affine3A> {
    if let Some(matrix) = node.get("matrix").present() {
        return Ok(Affine3A::from_mat4(Mat4::from_cols_array(&matrix.array_or([0.0; 16])?)));
    }
    let (scale, translation) = (node.get("scale").array_or([1.0; 3])?, node.get("translation").array_or([0.0; 3])?);
    Ok(compose(scale, node.get("rotation").array_or([0.0; 4])?, translation))
}

fn compose(scale: [f32; 3], rotation: [f32; 4], translation: [f32; 3]) -> Affine3A {
    let rotation = Quat::from_vec4(Vec4::from(rotation).normalize_or(Vec4::W));
    Affine3A::from_scale_rotation_translation(scale.into(), rotation, translation.into())
}

impl Importer<'_> {
    /// A mesh that appears more than once becomes a group with instances.
    pub(super) fn add_meshes(&mut self, nodes: &[Node]) -> Result<()> {
        // By mesh, and by node where that has a pose of its own.
        let mut uses = BTreeMap::new();
        let mut total = 0;
        let placed: HashMap<_, _> = nodes.iter().map(|node| (node.json.owner(), node.to_world)).collect();
        for node in nodes {
            let Some(index) = node.json.get("mesh").present() else { continue };
            let (mesh, weights) = (index.follow("meshes")?, node.json.get("weights"));
            let joints = self.joints(node.json, &placed)?;
            // Joints alone place a skinned mesh.
            let parent = if joints.is_empty() { node.to_world } else { Affine3A::IDENTITY };
            let mut placements = self.placements(node.json, parent, limits::OBJECTS - total)?;
            total += placements.len();
            // glTF hides things by scaling them to nothing.
            if placements.extract_if(.., |placed| placed.matrix3.determinant().abs() < f32::MIN_POSITIVE).count() > 0 {
                self.scene.warn("a mesh that is scaled by zero is not drawn");
            }
            let key = (mesh.owner(), weights.present().or(node.json.get("skin").present()).map(Json::owner));
            let (.., all) = uses.entry(key).or_insert((mesh, weights, joints, Vec::new()));
            all.extend(placements.into_iter().map(|to_world| (to_world, node.json)));
        }
        for (mesh, weights, joints, placements) in uses.into_values() {
            let objects = self.objects(mesh, weights, &joints)?;
            if let [(to_world, _)] = placements[..] {
                self.scene.objects.extend(objects.into_iter().map(|object| Object { to_world, ..object }));
            } else if !placements.is_empty() {
                let group = self.scene.groups.len();
                self.scene.groups.push(objects);
                for (to_world, node) in placements {
                    self.scene.instances.push(Instance { group, to_world, place: self.keep(node) });
                }
            }
        }
        Ok(())
    }

    /// What each joint of a node's skin does to its vertices; nothing if it has no skin.
    fn joints(&mut self, node: Json, placed: &HashMap<usize, Affine3A>) -> Result<Vec<Affine3A>> {
        let Some(index) = node.get("skin").present() else { return Ok(Vec::new()) };
        let skin = index.follow("skins")?;
        let binds = skin.get("inverseBindMatrices").present().map(|index| self.buffers.accessor(index, &[16]));
        let (binds, mut joints) = (binds.transpose()?, Vec::new());
        for (i, joint) in skin.get("joints").items()?.enumerate() {
            let Some(to_world) = placed.get(&joint.whole()?) else {
                self.scene.warn("a skin whose joints are hidden or not in the scene is drawn without them");
                return Ok(Vec::new());
            };
            let bind = match &binds {
                Some(binds) if i >= binds.count => return Err(skin.error("it has more joints than matrices")),
                Some(binds) => Affine3A::from_mat4(Mat4::from_cols_array(&binds.numbers(i))),
                None => Affine3A::IDENTITY,
            };
            joints.push(to_world * bind);
        }
        Ok(joints)
    }

    /// Where a node shows its mesh: once, or at each of its GPU instances.
    fn placements(&self, node: Json, to_world: Affine3A, most: usize) -> Result<Vec<Affine3A>> {
        let attributes = node.extension("EXT_mesh_gpu_instancing").get("attributes");
        let read = |name, width| {
            attributes.get(name).present().map(|index| self.buffers.accessor(index, &[width])).transpose()
        };
        let (scale, rotation, translation) = (read("SCALE", 3)?, read("ROTATION", 4)?, read("TRANSLATION", 3)?);
        let count =
            [&scale, &rotation, &translation].into_iter().flatten().map(|accessor| accessor.count).min().unwrap_or(1);
        if count > most {
            return Err(node.error(format!("the scene has more than {} objects", limits::OBJECTS)));
        }
        let placed = (0..count).map(|i| {
            let scale = scale.as_ref().map_or([1.0; 3], |scale| scale.numbers(i));
            let rotation = rotation.as_ref().map_or([0.0; 4], |rotation| rotation.numbers(i));
            to_world * compose(scale, rotation, translation.as_ref().map_or([0.0; 3], |by| by.numbers(i)))
        });
        Ok(placed.collect())
    }

    pub(super) fn add_lights(&mut self, root: Json, nodes: &[Node]) -> Result<()> {
        let lights = root.extension("KHR_lights_punctual").get("lights");
        let unit = self.light_unit(root, lights)?;
        for node in nodes {
            let Some(index) = node.json.extension("KHR_lights_punctual").get("light").present() else { continue };
            let json = index.pick_from(lights)?;
            let intensity =
                Rgb::from(json.get("color").array_or([1.0; 3])?) * json.get("intensity").number_or(1.0)? * unit;
            let outer_angle = json.get("spot").get("outerConeAngle").number_or(FRAC_PI_4)?;
            let inner_angle = json.get("spot").get("innerConeAngle").number_or(0.0)?.min(outer_angle);
            let spot = Spot { axis: Vector::NEG_Z, inner_angle, outer_angle, falloff: Falloff::PowerOfCosine(2) };
            let light = match json.get("type").string_or("")? {
                "directional" => Light::Distant { towards: Vector::Z, irradiance: intensity, angular_radius: 0.0 },
                "point" => Light::Point { position: Vector::ZERO, intensity, spot: None },
                "spot" => Light::Point { position: Vector::ZERO, intensity, spot: Some(spot) },
                _ => return Err(json.get("type").expected("directional, point or spot")),
            };
            if json.get("range").present().is_some() {
                self.scene.warn("lights reach beyond their `range`");
            }
            let light = light.transformed(&node.to_world);
            light.check().map_err(|message| node.json.error(message))?;
            self.scene.lights.push(light);
        }
        Ok(())
    }

    /// Unless told not to, Blender multiplies its lights by 683 lumens a watt, and its emissive surfaces by nothing.
    fn light_unit(&mut self, root: Json, lights: Json) -> Result<f32> {
        const LUMENS_PER_WATT: f32 = 683.0;
        let generator = root.get("asset").get("generator").string_or("")?;
        let version = generator.strip_prefix("Khronos glTF Blender I/O v").unwrap_or_default();
        let version: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
        let blinding =
            |light: Json| light.get("intensity").number().is_ok_and(|intensity| intensity > 0.5 * LUMENS_PER_WATT);
        if version[..] < [3, 4][..] || !lights.items()?.any(blinding) {
            return Ok(1.0);
        }
        self.scene.warn("the lights are divided by 683 lumens a watt, to be as bright as in Blender");
        Ok(1.0 / LUMENS_PER_WATT)
    }

    pub(super) fn set_camera(&mut self, node: &Node) -> Result<()> {
        let json = node.json.get("camera").follow("cameras")?;
        let kind = json.get("type").string_or("")?;
        let lens = json.get(kind);
        let film = &mut self.scene.film;
        let (projection, aspect) = match kind {
            "perspective" => (
                Projection::Perspective { fov: lens.get("yfov").number()?.to_degrees() },
                lens.get("aspectRatio").number_or(film.width as f32 / film.height as f32)?,
            ),
            "orthographic" => {
                let (x, y) = (lens.get("xmag").number()?.abs(), lens.get("ymag").number()?.abs());
                (Projection::Orthographic { extent: 2.0 * y }, x / y)
            }
            _ => return Err(json.get("type").expected("perspective or orthographic")),
        };
        film.width = (film.height as f32 * aspect).round() as u32;
        let [x, y, z] =
            node.to_world.matrix3.to_cols_array_2d().map(|axis| Vec3::from(axis).normalize_or_zero().into());
        let to_world = Affine3A::from_cols(x, y, z, node.to_world.translation);
        let near_clip = lens.get("znear").number_or(0.0)?;
        self.scene.camera = Camera { to_world, projection, axis: FovAxis::Height, near_clip, ..Camera::default() };
        film.check().and(self.scene.camera.check()).map_err(|message| json.error(message))
    }
}
