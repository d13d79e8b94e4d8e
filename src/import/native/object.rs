//! Shapes, groups and models, and how they are placed.

use glam::{Affine3A, EulerRot, Mat4, Quat, Vec2, Vec3};

use super::table::{Table, Value};
use super::{Reader, look_up};
use crate::description::{
    Emission, Instance, Light, Material, MediumBoundary, Object, Scattering, Shape, Texture, limits, look_at,
};
use crate::import::Result;

/// A scene file that has been merged into this one, ready to be placed.
pub struct Model {
    instances: Vec<Instance>,
    lights: Vec<Light>,
}

/// Degrees about `x`, then `y`, then `z`.
pub fn rotation(table: &Table) -> Result<Affine3A> {
    let angles = table.or("rotate", Value::vector, Vec3::ZERO)?.map(f32::to_radians);
    Ok(Affine3A::from_quat(Quat::from_euler(EulerRot::ZYX, angles.z, angles.y, angles.x)))
}

/// Turns `+z` to the unit vector `front`, and keeps `x` level.
fn facing(front: Vec3) -> Affine3A {
    let turn = look_at(front, Vec3::ZERO, Vec3::Y).or_else(|| look_at(front, Vec3::ZERO, -front.y * Vec3::Z));
    Affine3A::from_mat3(turn.unwrap_or_default().matrix3.into())
}

/// Scales, turns to face, rotates, moves and applies the matrix, in that order.
fn placement(table: &Table, default_front: Vec3) -> Result<Affine3A> {
    let position = table.or("position", Value::vector, Vec3::ZERO)?;
    let towards =
        |at: Value| (at.vector()? - position).try_normalize().ok_or_else(|| at.expected("away from `position`"));
    let front = table.or("at", towards, table.or("facing", Value::direction, default_front)?)?;
    let scale = Affine3A::from_scale(table.or("scale", |scale| scale.numbers(true), [1.0; 3])?.into());
    let matrix = |value: Value| {
        let matrix = Mat4::from_cols_array(&value.numbers(false)?).transpose();
        if matrix.row(3) == glam::Vec4::W {
            Ok(Affine3A::from_mat4(matrix))
        } else {
            Err(value.expected("four rows, the last [0, 0, 0, 1]"))
        }
    };
    Ok(table.or("matrix", matrix, Affine3A::IDENTITY)?
        * Affine3A::from_translation(position)
        * rotation(table)?
        * facing(front)
        * scale)
}

/// The points `from` and `to`, if an entry has them.
fn ends(table: &Table) -> Result<Option<(Vec3, Vec3)>> {
    table.optional("from", |from| Ok((from.vector()?, table.require("to")?.vector()?)))
}

impl Reader<'_> {
    pub(super) fn group(&mut self, value: Value) -> Result<()> {
        let mut objects = Vec::new();
        self.each_copy(value, |this, table| this.shapes(table).map(|shapes| objects.extend(shapes)))?;
        self.names.groups.insert(value.key.into(), self.scene.groups.len());
        self.scene.groups.push(objects);
        Ok(())
    }

    pub(super) fn object(&mut self, table: &Table) -> Result<()> {
        let place = Some(table.value.place());
        if let Some(name) = table.get("group") {
            let group = look_up("group", &self.names.groups, name)?;
            self.scene.instances.push(Instance { group, to_world: placement(table, Vec3::Z)?, place });
        } else if let Some(file) = table.get("model") {
            let (name, to_world) = (file.text()?, placement(table, Vec3::Z)?);
            if !self.names.models.contains_key(&name) {
                let model = self.model(file)?;
                self.names.models.insert(name.clone(), model);
            }
            let Model { instances, lights } = &self.names.models[&name];
            let placed = |each: &Instance| Instance {
                group: each.group,
                to_world: to_world * each.to_world,
                place: place.clone(),
            };
            self.scene.instances.extend(instances.iter().map(placed));
            self.scene.lights.extend(lights.iter().map(|light| light.clone().transformed(&to_world)));
            if self.scene.instances.len() + self.scene.lights.len() > limits::OBJECTS {
                return Err(file.error(format!("the scene has more than {} objects", limits::OBJECTS)));
            }
        } else {
            let shapes = self.shapes(table)?;
            self.scene.objects.extend(shapes);
        }
        Ok(())
    }

    /// Merges a scene's surfaces, materials and point lights into this one.
    fn model(&mut self, file: Value) -> Result<Model> {
        let mut other = self.other_scene(file)?.scene;
        let scene = &mut self.scene;
        other.instances.push(Instance { group: other.groups.len(), to_world: Affine3A::IDENTITY, place: None });
        other.groups.push(other.objects);
        other.instances.iter_mut().for_each(|instance| instance.group += scene.groups.len());
        for object in other.groups.iter_mut().flatten() {
            object.material += scene.materials.len();
            let media = object.media.iter_mut().flat_map(|media| [&mut media.inside, &mut media.outside]);
            media.flatten().for_each(|medium| *medium += scene.media.len());
        }
        scene.groups.append(&mut other.groups);
        scene.materials.append(&mut other.materials);
        scene.media.append(&mut other.media);
        other.warnings.iter().for_each(|warning| scene.warn(warning));
        other.lights.retain(|light| matches!(light, Light::Point { .. }));
        Ok(Model { instances: other.instances, lights: other.lights })
    }

    /// The objects of one entry: one, or a cylinder's tube and caps.
    fn shapes(&mut self, table: &Table) -> Result<Vec<Object>> {
        let kinds =
            ["sphere", "rectangle", "disk", "box", "cylinder", "tube", "mesh", "surface"].map(|kind| (kind, kind));
        let kind = if table.get("file").is_some() {
            table.or("shape", |kind| kind.choice(&kinds), "mesh")?
        } else {
            table.require("shape")?.choice(&kinds)?
        };
        let radius = || table.or("radius", Value::positive, 1.0);
        let scale = |x, y, z| Affine3A::from_scale(Vec3::new(x, y, z));
        let mut front = Vec3::Y;
        let parts = match kind {
            "sphere" => vec![(Shape::Sphere, Affine3A::from_scale(Vec3::splat(radius()?)))],
            "disk" => vec![(Shape::Disk, Affine3A::from_scale(Vec3::splat(radius()?)))],
            "rectangle" => {
                // Mirrored, so that `v` grows downwards and an image stands upright.
                let half = 0.5 * table.or("size", Value::pair, Vec2::ONE)?;
                vec![(Shape::Rectangle, scale(half.x, -half.y, 1.0))]
            }
            "box" => {
                front = Vec3::Z;
                let (centre, size) = match ends(table)? {
                    Some((from, to)) => (from.midpoint(to), (to - from).abs()),
                    None => (Vec3::ZERO, table.or("size", |size| size.numbers(true), [1.0; 3])?.into()),
                };
                vec![(Shape::Cube, Affine3A::from_translation(centre) * Affine3A::from_scale(0.5 * size))]
            }
            "cylinder" | "tube" => {
                let radius = radius()?;
                let base = match ends(table)? {
                    Some((from, to)) => {
                        front = Vec3::Z;
                        Affine3A::from_translation(from)
                            * facing((to - from).normalize_or(Vec3::Y))
                            * scale(radius, radius, from.distance(to))
                    }
                    None => scale(radius, radius, table.or("height", Value::positive, 1.0)?),
                };
                let (top, flip) = (base * Affine3A::from_translation(Vec3::Z), scale(1.0, 1.0, -1.0));
                let parts = [(Shape::Cylinder, top * flip), (Shape::Disk, top), (Shape::Disk, base * flip)];
                parts.into_iter().take(if kind == "tube" { 1 } else { 3 }).collect()
            }
            _ => {
                front = Vec3::Z;
                vec![(self.mesh(table, kind)?, Affine3A::IDENTITY)]
            }
        };
        let dressed = self.dressed(table, placement(table, front)?)?;
        Ok(parts
            .into_iter()
            .map(|(shape, local)| Object { shape, to_world: dressed.to_world * local, ..dressed.clone() })
            .collect())
    }

    /// An object with everything but its shape.
    fn dressed(&mut self, table: &Table, to_world: Affine3A) -> Result<Object> {
        let emission = table.optional("emission", |emission| {
            let radiance = self.texture(emission, true)?.times(Texture::grey(table.number("strength", 1.0)?));
            Ok(Emission { radiance, two_sided: table.flag("two_sided", false)? })
        })?;
        let side = |key| table.optional(key, |name| look_up("medium", &self.names.media, name));
        let (inside, outside) = (side("inside")?, side("outside")?);
        let material = match table.get("material") {
            Some(material) => self.material(material)?,
            None => {
                let (name, scattering) = match (&emission, inside.or(outside)) {
                    (Some(_), _) => ("default lamp", Scattering::Diffuse { reflectance: Texture::grey(0.0) }),
                    (None, Some(_)) => ("default boundary", Scattering::Invisible),
                    (None, None) => ("default", Scattering::Diffuse { reflectance: Texture::grey(0.5) }),
                };
                let add = || self.scene.add_material(Material { name: name.into(), ..Material::new(scattering) });
                *self.names.materials.entry(name.into()).or_insert_with(add)
            }
        };
        Ok(Object {
            name: table.or("name", Value::text, String::new())?,
            to_world,
            flip_normals: table.flag("flip", false)?,
            emission,
            media: inside.or(outside).map(|_| MediumBoundary { inside, outside }),
            place: Some(table.value.place()),
            ..Object::new(Shape::Sphere, material)
        })
    }
}
