//! A view and a light for files that bring none, and the user's own in place of a file's.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use glam::{Affine3A, Mat3A, Vec3};

use super::files::Files;
use super::{Imported, Options, Result};
use crate::description::{
    Camera, Description, FovAxis, Image, Light, Object, Projection, SceneError, Shape, Texels, look_at,
};
use crate::math::{Bounds, Rgb, Vector};

pub fn stage(imported: Imported, options: &Options, files: &Files) -> Result<Description> {
    let Imported { mut scene, has_camera, expects_light } = imported;
    let has_lamps = !expects_light && scene.all_objects().any(|object| object.emission.is_some());
    if !has_camera {
        // A model with lamps of its own is usually a room, which is best seen straight on.
        let from = if has_lamps { Vector::Z } else { Vector::new(0.5, 0.35, 1.0) };
        frame(&mut scene, from.normalize(), options.fov.unwrap_or(30.0));
        if options.look_from.is_none() {
            scene.warn("the scene has no camera, so a view that shows all of it is used");
        }
    }
    aim(&mut scene, options, has_camera)?;
    if let Some(path) = &options.environment {
        scene.lights.retain(|light| matches!(light, Light::Point { .. }));
        scene.lights.push(Light::Environment {
            map: Some(files.image(path)?),
            scale: Rgb::ONE,
            to_world: Mat3A::IDENTITY,
        });
    }
    if scene.lights.is_empty() && !has_lamps {
        scene.lights.push(studio(&scene.camera));
        scene.warn("the scene has no light, so a studio light is used");
    }
    Ok(scene)
}

fn bounds(scene: &Description) -> Bounds {
    Some(scene.boxes().fold(Bounds::EMPTY, Bounds::union))
        .filter(|bounds| bounds.size().max_element() > 0.0)
        .unwrap_or(Bounds { min: Vector::NEG_ONE, max: Vector::ONE })
}

/// Points that outline the scene: the vertices of its meshes, up to a number, and boxes around the rest.
fn outline(scene: &Description) -> impl Iterator<Item = Vector> {
    let mut vertices_left: usize = 1 << 24;
    scene.boxes().enumerate().filter(|(_, bounds)| !bounds.is_empty()).flat_map(move |(index, Bounds { min, max })| {
        let (vertices, to_world, corners) = match scene.objects.get(index) {
            Some(Object { shape: Shape::Mesh(mesh), to_world, .. }) if mesh.positions.len() <= vertices_left => {
                (&mesh.positions[..], *to_world, 0)
            }
            _ => (&[][..], Affine3A::IDENTITY, 8),
        };
        vertices_left -= vertices.len();
        let corners =
            (0..corners).map(move |i| Vector::select(glam::BVec3A::new(i & 1 > 0, i & 2 > 0, i & 4 > 0), max, min));
        vertices.iter().map(move |&vertex| to_world.transform_point3a(vertex.into())).chain(corners)
    })
}

/// Puts the camera in the direction `from`, as near as shows everything with a margin.
fn frame(scene: &mut Description, from: Vector, fov: f32) {
    const MARGIN: f32 = 1.12;
    let bounds = bounds(scene);
    let size = bounds.size() / bounds.size().max_element();
    // Something flat is seen from its broad side.
    let from = match size.min_position() {
        0 if size.x < 0.02 => Vector::new(1.0, 0.2, 0.3),
        1 if size.y < 0.02 => Vector::new(0.0, 1.0, 0.7),
        2 if size.z < 0.02 => Vector::Z,
        _ => from,
    };
    let turn = look_at(from.into(), Vec3::ZERO, Vec3::Y).unwrap_or_default().matrix3;
    let film = glam::Vec2::new(scene.film.width as f32, scene.film.height as f32);
    let slope = (0.5 * fov).to_radians().tan() / MARGIN * film / film.min_element();

    // Each side of the view is a plane that is slid up to the scene; the camera goes where opposite ones meet.
    let reach = outline(scene).fold(glam::Vec4::NEG_INFINITY, |reach, point| {
        let local = turn.transpose() * (point - bounds.center());
        let (x, y) = (slope.x * local.z, slope.y * local.z);
        reach.max(glam::Vec4::new(x + local.x, x - local.x, y + local.y, y - local.y))
    });
    let distance = ((reach.x + reach.y) / slope.x).max((reach.z + reach.w) / slope.y);
    let local = Some(0.5 * Vector::new(reach.x - reach.y, reach.z - reach.w, distance));
    let local = local.filter(|local| local.is_finite()).unwrap_or(5.0 * Vector::Z);
    scene.camera = Camera {
        to_world: Affine3A { matrix3: turn, translation: bounds.center() + turn * local },
        projection: Projection::Perspective { fov },
        axis: FovAxis::Smaller,
        medium: scene.camera.medium,
        ..Camera::default()
    };
}

/// Applies the user's camera options; what they leave out stays as it is.
fn aim(scene: &mut Description, options: &Options, has_camera: bool) -> Result<()> {
    if let Some(fov) = options.fov {
        scene.camera.projection = Projection::Perspective { fov };
    }
    if options.look_from.is_none() && options.look_at.is_none() && options.up.is_none() {
        return Ok(());
    }
    let old = scene.camera.to_world;
    let (centre, ahead) = (bounds(scene).center(), -old.z_axis.normalize_or_zero());
    // A file's camera is taken to look at the point of its axis that is as far away as the scene's centre.
    let target = if has_camera { old.translation + ahead * centre.distance(old.translation).max(1e-3) } else { centre };
    let up = options.up.unwrap_or(scene.camera.upright());
    let placed =
        look_at(options.look_from.unwrap_or(old.translation.into()), options.look_at.unwrap_or(target.into()), up);
    let placed = placed
        .ok_or_else(|| SceneError::new("the camera looks at its own position, or straight along its up direction"))?;
    scene.camera.place(placed);
    Ok(())
}

/// A photographer's set-up around the camera: a soft key light above left, a fill on the right, a rim light and a
/// grey backdrop.
fn studio(camera: &Camera) -> Light {
    const SIZE: (usize, usize) = (128, 64);
    let lamps = [
        (Vector::new(-0.75, 0.6, 0.35), 30.0, Rgb::new(10.5, 10.0, 9.0)),
        (Vector::new(0.9, 0.1, 0.5), 8.0, Rgb::new(0.25, 0.3, 0.4)),
        (Vector::new(0.5, 0.65, -0.7), 40.0, Rgb::splat(4.0)),
    ];
    let texels = (0..SIZE.0 * SIZE.1).map(|index| {
        let (around, down) = (
            ((index % SIZE.0) as f32 + 0.5) / SIZE.0 as f32 * TAU,
            ((index / SIZE.0) as f32 + 0.5) / SIZE.1 as f32 * PI,
        );
        let direction = Vector::new(around.sin() * down.sin(), down.cos(), -around.cos() * down.sin());
        let backdrop = Rgb::new(0.17, 0.18, 0.2) * (1.0 + 0.7 * direction.y);
        let lit = lamps
            .map(|(towards, sharpness, color)| color * (sharpness * (direction.dot(towards.normalize()) - 1.0)).exp());
        (backdrop + lit.iter().sum::<Rgb>()).extend(1.0).to_array()
    });
    let map = Image { width: SIZE.0 as u32, height: SIZE.1 as u32, texels: Texels::Floats(texels.collect()) };
    Light::Environment { map: Some(Arc::new(map)), scale: Rgb::ONE, to_world: Mat3A::IDENTITY }
        .transformed(&camera.to_world)
}
