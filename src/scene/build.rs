//! Turns a description into a scene.

use std::sync::Arc;

use glam::{Affine3A, Vec2};
use rayon::prelude::*;

use super::geometry::{Geometry, Instance};
use super::part::{Form, Part};
use super::{Scene, VaryingLamp};
use crate::bsdf::{Material, ShadingPoint};
use crate::description::{Description, Object, SceneError, Shape, Texture};
use crate::light::{AreaLamp, Lamp, LampShape, Lights};
use crate::math::Vector;
use crate::shape::Patch;
use crate::texture::TexturePoint;

/// Instances are copied into the world, where they are quicker to hit, while all copies stay under this many triangles.
const COPIED_TRIANGLES: usize = 500_000;

/// The most triangles outside instances, and the most glowing ones, which are always copied.
const MAX_TRIANGLES: usize = 1 << 29;
const MAX_GLOWING_TRIANGLES: usize = 50_000_000;

impl Scene {
    /// Checks a description and builds what rendering needs from it.
    pub fn new(description: &Description) -> Result<Self, SceneError> {
        description.validate()?;
        let materials: Vec<_> =
            description.materials.par_iter().map(|material| Arc::new(Material::new(material))).collect();
        let (mut parts, instances) = place_objects(description, &materials)?;
        let (lamps, varying_lamps) = make_lamps(&mut parts);
        let (geometry, lights) =
            rayon::join(|| Geometry::new(parts, instances), || Lights::new(lamps, &description.lights));
        Ok(Self {
            has_invisible: description.all_objects().any(|object| materials[object.material].is_invisible()),
            has_delta_lobes: description.all_objects().any(|object| has_delta_lobe(&materials[object.material])),
            geometry,
            lights,
            varying_lamps,
            media: description.media.clone(),
            camera: description.camera.clone(),
            film: description.film,
            max_depth: description.max_depth,
        })
    }
}

fn has_delta_lobe(material: &Material) -> bool {
    let texture = TexturePoint::at(Vec2::splat(0.5));
    let point = ShadingPoint { normal: Vector::Z, dp_du: Vector::X, dp_dv: Vector::Y, texture };
    !material.is_invisible() && material.bsdf(&point, Vector::new(0.6, 0.0, 0.8)).delta_probability() > 0.0
}

fn triangle_count<'a>(objects: impl IntoIterator<Item = &'a Object>) -> usize {
    let count = |object: &Object| if let Shape::Mesh(mesh) = &object.shape { mesh.triangles.len() } else { 12 };
    objects.into_iter().map(count).sum()
}

fn place_objects(
    description: &Description,
    materials: &[Arc<Material>],
) -> Result<(Vec<Part>, Vec<Instance>), SceneError> {
    let Description { objects, groups, instances, .. } = description;
    let mut uses = vec![0; groups.len()];
    instances.iter().for_each(|instance| uses[instance.group] += 1);
    let copies = |keep: fn(&&Object) -> bool| -> usize {
        groups.iter().zip(&uses).map(|(group, uses)| uses * triangle_count(group.iter().filter(keep))).sum()
    };
    let largest = groups.iter().map(triangle_count).max().unwrap_or(0).max(triangle_count(objects));
    if largest > MAX_TRIANGLES || copies(|object| object.emission.is_some()) > MAX_GLOWING_TRIANGLES {
        return Err(SceneError::new(format!(
            "the scene is too large: the limits are {MAX_TRIANGLES} triangles, and {MAX_GLOWING_TRIANGLES} glowing ones in instances"
        )));
    }

    // Lamps are sampled in the world, so an object that glows is always copied.
    let copy_all = copies(|_| true) <= COPIED_TRIANGLES;
    let split = |(group, &uses): (&'_ Vec<Object>, &usize)| {
        let is_copied = |i: &usize| copy_all || uses <= 1 || group[*i].emission.is_some();
        let (copied, shared): (Vec<usize>, Vec<usize>) = (0..group.len()).partition(is_copied);
        let shared: Vec<Part> = shared.iter().map(|&i| Part::new(&group[i], &Affine3A::IDENTITY, materials)).collect();
        (copied, (!shared.is_empty()).then(|| Arc::new(Geometry::new(shared, Vec::new()))))
    };
    let split_groups: Vec<_> = groups.par_iter().zip(&uses).map(split).collect();

    let mut parts: Vec<Part> = objects.iter().map(|object| Part::new(object, &Affine3A::IDENTITY, materials)).collect();
    let mut placed = Vec::new();
    for instance in instances {
        let (copied, shared) = &split_groups[instance.group];
        parts.extend(copied.iter().map(|&i| Part::new(&groups[instance.group][i], &instance.to_world, materials)));
        placed.extend(shared.clone().map(|geometry| Instance::new(geometry, instance.to_world)));
    }
    Ok((parts, placed))
}

/// Makes a lamp of each glowing quadric and triangle, or of two triangles that form a rectangle.
fn make_lamps(parts: &mut [Part]) -> (Vec<Lamp>, Vec<Option<VaryingLamp>>) {
    let (mut lamps, mut varying_lamps) = (Vec::new(), Vec::new());
    for (index, part) in parts.iter_mut().enumerate() {
        let Some(emission) = &part.emission else { continue };
        let varies = part.material.is_masked() || !matches!(emission.radiance, Texture::Constant(_));
        let radiance = emission.radiance.mean();
        let mut add = |shape, triangle| {
            lamps.push(Lamp::Area(AreaLamp { shape, radiance, two_sided: emission.two_sided }));
            varying_lamps.push(varies.then_some(VaryingLamp { part: index as u32, triangle }));
            lamps.len() as u32 - 1
        };
        match &part.form {
            Form::Quadric(quadric) => {
                let shape =
                    if part.is_see_through() { quadric.see_through(emission.two_sided) } else { quadric.clone() };
                part.lamps.push(Some(add(LampShape::Quadric(Box::new(shape)), 0)));
            }
            Form::Mesh(placed) => {
                let count = placed.mesh.triangles.len() as u32;
                let patch = |triangle: u32| {
                    let corners = (triangle < count).then(|| placed.corners(triangle))?;
                    Patch::triangle(corners, placed.front(triangle, corners))
                };
                while let triangle = part.lamps.len() as u32
                    && triangle < count
                {
                    let single = patch(triangle);
                    let pair =
                        single.as_ref().filter(|_| !varies).and_then(|first| first.joined(&patch(triangle + 1)?));
                    let span = if pair.is_some() { 2 } else { 1 };
                    let lamp = pair.or(single).map(|patch| add(LampShape::Patch(patch), triangle));
                    part.lamps.extend(std::iter::repeat_n(lamp, span));
                }
            }
        }
    }
    (lamps, varying_lamps)
}
