use std::sync::{Arc, LazyLock};

use glam::{Affine3A, Mat3A, Vec2, Vec3, Vec3A};

use super::bsdf::one_sided;
use super::tree::{Node, Plugin, Value};
use super::{Importer, old_obj};
use crate::description::{Emission, Instance, Medium, MediumBoundary, Mesh, Object, Scattering, Shape, Texture};
use crate::import::Result;
use crate::import::mesh::{MeshFormat, MeshOptions, Shading};
use crate::math::Rgb;

const KINDS: [&str; 10] =
    ["obj", "ply", "serialized", "sphere", "rectangle", "disk", "cube", "cylinder", "shapegroup", "instance"];

/// What a shape that names no material is.
#[derive(Clone, Copy)]
pub enum Unnamed {
    Lamp,
    /// Of a medium.
    Boundary,
    Surface,
}

pub fn mesh_options(plugin: Plugin) -> Result<MeshOptions> {
    let format = match plugin.kind.as_str() {
        "obj" => MeshFormat::Obj,
        "ply" => MeshFormat::Ply,
        _ => MeshFormat::Serialized(plugin.integer("shape_index", 0)?.unwrap_or(0) as u32),
    };
    let shading = if plugin.flag("face_normals", false)? { Shading::Faceted } else { Shading::Smooth };
    Ok(MeshOptions { format, shading, flip_v: plugin.flag("flip_tex_coords", format == MeshFormat::Obj)? })
}

impl Importer<'_> {
    pub(super) fn top_level_shape(&mut self, plugin: Plugin) -> Result<()> {
        match plugin.kind.as_str() {
            "shapegroup" => _ = self.group(plugin)?,
            "merge" => plugin.children("shape").try_for_each(|shape| match shape.kind.as_str() {
                "merge" => Err(shape.place.error("`merge` cannot hold another")),
                _ => self.top_level_shape(shape),
            })?,
            "instance" => {
                let group = plugin.child("shape").filter(|group| group.kind == "shapegroup");
                let group = self.group(group.ok_or_else(|| plugin.place.error("`instance` needs a `shapegroup`"))?)?;
                let (to_world, place) = (plugin.transform("to_world")?, Some(plugin.place.clone()));
                self.scene.instances.push(Instance { group, to_world, place });
            }
            _ => {
                let objects = self.objects(plugin)?;
                self.scene.objects.extend(objects);
            }
        }
        Ok(())
    }

    fn group(&mut self, plugin: Plugin) -> Result<usize> {
        self.shared(plugin, |this| {
            let objects = plugin.children("shape").map(|shape| this.objects(shape)).collect::<Result<Vec<_>>>()?;
            this.scene.groups.push(objects.into_iter().flatten().collect());
            Ok(this.scene.groups.len() - 1)
        })
    }

    fn objects(&mut self, plugin: Plugin) -> Result<Vec<Object>> {
        if old_obj::has_parts(plugin) { self.obj_parts(plugin) } else { self.object(plugin).map(Vec::from_iter) }
    }

    fn object(&mut self, plugin: Plugin) -> Result<Option<Object>> {
        let (bsdf, emitter) = (plugin.child("bsdf"), plugin.child("emitter"));
        let mut to_world = plugin.transform("to_world")?;
        let mut flip_normals = plugin.flag("flip_normals", false)?;
        let mirrored = to_world.matrix3.determinant() < 0.0;
        let shape = match plugin.kind.as_str() {
            "obj" | "ply" | "serialized" => {
                let (mesh, own_normals) = self.mesh(plugin, to_world.matrix3)?;
                // Mitsuba takes the winding after the transform.
                flip_normals ^= mirrored && !own_normals;
                Shape::Mesh(mesh)
            }
            "sphere" => {
                let radius = plugin.number_or("radius", 1.0)?;
                to_world *= Affine3A::from_translation(plugin.vector("center")?.unwrap_or_default());
                to_world *= Affine3A::from_scale(Vec3::splat(radius));
                // A mirrored sphere is inside out in Mitsuba.
                flip_normals ^= mirrored != (radius < 0.0);
                Shape::Sphere
            }
            "cylinder" => {
                let (start, end) = (plugin.vector("p0")?.unwrap_or_default(), plugin.vector("p1")?.unwrap_or(Vec3::Z));
                let (radius, axis) = (plugin.number_or("radius", 1.0)?, Vec3A::from(end - start));
                let (x, y) = axis.normalize_or(Vec3A::Z).any_orthonormal_pair();
                to_world *= Affine3A::from_cols(radius * x, radius * y, axis, start.into());
                Shape::Cylinder
            }
            "rectangle" => Shape::Rectangle,
            "disk" => Shape::Disk,
            "cube" if bsdf.iter().chain(&emitter).any(|each| each.holds(&needs_uvs)) => Shape::Mesh(CUBE.clone()),
            "cube" => Shape::Cube,
            "shapegroup" | "instance" => {
                return Err(plugin.place.error("a `shapegroup` cannot hold groups or instances"));
            }
            "hair" | "bsplinecurve" | "linearcurve" | "heightfield" | "sdfgrid" | "ellipsoids" | "ellipsoidsmesh"
            | "deformable" => {
                self.inexact(plugin, "is not drawn");
                return Ok(None);
            }
            _ => return Err(plugin.unknown_kind(&KINDS)),
        };
        plugin.accept(&["silhouette_sampling_weight"]);
        if let Some(subsurface) = plugin.child("subsurface") {
            self.inexact(subsurface, "is not drawn");
        }
        let emission = emitter.map(|emitter| self.emission(emitter)).transpose()?;
        let (inside, outside) = (self.side(plugin, "interior")?, self.side(plugin, "exterior")?);
        let media = (inside.is_some() || outside.is_some())
            .then(|| MediumBoundary { inside: inside.flatten(), outside: outside.flatten() });
        let material = match bsdf {
            Some(bsdf) => self.material(bsdf)?,
            None if emission.is_some() => self.default_material(Unnamed::Lamp),
            None if media.is_some() && plugin.tree.legacy => self.default_material(Unnamed::Boundary),
            None => self.default_material(Unnamed::Surface),
        };
        let file = plugin.filename().and_then(|(name, place)| self.files.find(name, place)).unwrap_or_default();
        let stem = file.file_stem().and_then(|stem| stem.to_str());
        let names = [&plugin.id, stem.unwrap_or_default(), &self.scene.materials[material].name];
        let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or(&plugin.kind).to_owned();
        let place = Some(plugin.place.clone());
        Ok(Some(Object { name, shape, to_world, flip_normals, material, emission, media, place }))
    }

    pub(super) fn default_material(&mut self, shape: Unnamed) -> usize {
        let scattering = match shape {
            Unnamed::Lamp => Scattering::Diffuse { reflectance: Texture::grey(0.0) },
            Unnamed::Boundary => Scattering::Invisible,
            Unnamed::Surface => Scattering::Diffuse { reflectance: Texture::grey(0.5) },
        };
        *self.defaults[shape as usize].get_or_insert_with(|| self.scene.add_material(one_sided(scattering)))
    }

    /// A mesh, and whether it has normals of its own.
    fn mesh(&mut self, plugin: Plugin, stretch: Mat3A) -> Result<(Arc<Mesh>, bool)> {
        let (name, place) = plugin.filename()?;
        let loaded = self.files.mesh(&self.files.find(name, place)?, mesh_options(plugin)?);
        let mut loaded = loaded.map_err(|error| error.or_at(place))?;
        loaded.warnings.iter().for_each(|warning| self.scene.warn(warning));

        // Mitsuba generates and normalises normals after the transform, which matters if that changes angles.
        let metric = stretch.transpose() * stretch;
        let keeps_angles = (metric / metric.x_axis.x).abs_diff_eq(Mat3A::IDENTITY, 1e-2);
        if !keeps_angles && !loaded.mesh.normals.is_empty() {
            let mesh = Arc::make_mut(&mut loaded.mesh);
            if !loaded.own_normals {
                mesh.normals.clear();
                mesh.fill_normals(stretch);
            }
            // Only the ratios of their lengths count.
            let to_world = (stretch / stretch.x_axis.length()).inverse().transpose();
            for normal in &mut mesh.normals {
                *normal =
                    Some(*normal / (to_world * *normal).length()).filter(|unit| unit.is_finite()).unwrap_or(*normal);
            }
        }
        Ok((loaded.mesh, loaded.own_normals))
    }

    fn emission(&mut self, plugin: Plugin) -> Result<Emission> {
        match plugin.kind.as_str() {
            "area" => plugin.accept(&["sampling_weight"]),
            "directionalarea" => self.inexact(plugin, "shines in all directions"),
            _ => return Err(plugin.unknown_kind(&["area"])),
        }
        Ok(Emission { radiance: self.texture_or(plugin, "radiance", 1.0)?, two_sided: false })
    }

    /// The medium on one side of a shape, if it names one.
    fn side(&mut self, plugin: Plugin, name: &'static str) -> Result<Option<Option<usize>>> {
        let convert = |property: &super::tree::Property| match property.value {
            Value::Node(index) if plugin.tree.nodes[index].tag == "medium" => self.medium(plugin.tree.plugin(index)),
            _ => Err(property.mismatch("a medium")),
        };
        plugin.get(name).map(convert).transpose()
    }

    /// The index of a medium, unless it is of a kind that is not drawn.
    pub(super) fn medium(&mut self, plugin: Plugin) -> Result<Option<usize>> {
        match plugin.kind.as_str() {
            "homogeneous" => self.shared(plugin, |this| this.homogeneous(plugin)).map(Some),
            "heterogeneous" => {
                self.inexact(plugin, "is not drawn");
                Ok(None)
            }
            _ => Err(plugin.unknown_kind(&["homogeneous", "heterogeneous"])),
        }
    }

    fn homogeneous(&mut self, plugin: Plugin) -> Result<usize> {
        let (absorption, scattering) = match (self.color(plugin, "sigma_a")?, self.color(plugin, "sigma_s")?) {
            (None, None) => {
                let albedo = self.color(plugin, "albedo")?.unwrap_or(Rgb::splat(0.75));
                let extinction = self.color(plugin, "sigma_t")?.unwrap_or(Rgb::ONE);
                (extinction * (1.0 - albedo), extinction * albedo)
            }
            (absorption, scattering) => (absorption.unwrap_or_default(), scattering.unwrap_or_default()),
        };
        let anisotropy = match plugin.child("phase") {
            Some(phase) if phase.kind == "hg" => phase.number_or("g", 0.8)?,
            Some(phase) if phase.kind != "isotropic" => {
                self.inexact(phase, "is drawn as isotropic");
                0.0
            }
            _ => 0.0,
        };
        plugin.accept(&["sample_emitters", "has_spectral_extinction", "strategy"]);
        let scale = plugin.number_or("scale", 1.0)?;
        let medium = Medium { absorption: scale * absorption, scattering: scale * scattering, anisotropy };
        medium.check().map_err(|message| plugin.place.error(message))?;
        self.scene.media.push(medium);
        Ok(self.scene.media.len() - 1)
    }
}

fn needs_uvs(node: &Node) -> bool {
    node.tag == "texture" || node.properties.iter().any(|each| matches!(&*each.name, "alpha_u" | "anisotropic"))
}

/// The cube with its texture laid on each face as Mitsuba lays it.
static CUBE: LazyLock<Arc<Mesh>> = LazyLock::new(|| {
    let (x, y, z) = (Vec3::X, Vec3::Y, Vec3::Z);
    let mut cube = Mesh::default();
    for (normal, u, v) in [(x, y, -z), (-x, y, z), (y, -x, -z), (-y, z, x), (z, y, x), (-z, -y, x)] {
        let first = cube.positions.len() as u32;
        for uv in [Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y] {
            cube.positions.push(normal + (2.0 * uv.x - 1.0) * u + (2.0 * uv.y - 1.0) * v);
            cube.uvs.push(uv);
        }
        let halves = if u.cross(v) == normal { [[0, 1, 2], [0, 2, 3]] } else { [[0, 2, 1], [0, 3, 2]] };
        cube.triangles.extend(halves.map(|half| half.map(|corner| first + corner)));
    }
    Arc::new(cube)
});
