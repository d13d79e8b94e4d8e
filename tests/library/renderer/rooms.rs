//! Scenes that mix the renderer's features. Their lamps are large, so that every strategy has a light tail.

use glam::Affine3A;
use mistrace::description::Shape::*;
use mistrace::description::*;
use mistrace::math::Vector;

use super::stage::*;

const DOWN: [f32; 3] = [0.0, 0.0, -1.0];

pub fn all() -> [Description; 7] {
    [one_lamp(), mirrors_and_glass(), outdoors(), many_lamps(), masks(), cloud(), haze()]
}

/// Inside a closed box from -1 to 1.
fn room(name: &str) -> Description {
    let mut room = stage(name, [0.1, -0.95, 0.1], [0.0, 0.0, -0.4], 70.0);
    room.add(Cube, diffuse(0.5)).flipped(true);
    room
}

fn ceiling_lamp(room: &mut Description) {
    room.add(Rectangle, diffuse(0.0)).facing(DOWN).at([0.0, 0.0, 0.95], 0.5).glowing(grey(5.0), false);
}

pub fn one_lamp() -> Description {
    let mut room = room("one lamp");
    ceiling_lamp(&mut room);
    room.add(Cube, plastic(0.3)).facing([0.2, 0.1, 1.0]).at([-0.4, 0.3, -0.7], 0.3);
    room
}

pub fn mirrors_and_glass() -> Description {
    let mut room = room("mirrors and glass");
    ceiling_lamp(&mut room);
    room.lights.push(point([0.4, -0.3, 0.2], 0.5, None));
    room.add(Rectangle, metal(0.0)).facing([0.3, -1.0, 0.0]).at([-0.4, 0.7, 0.0], 0.5);
    room.add(Sphere, glass(0.0)).at([0.4, 0.0, -0.6], 0.35);
    room.add(Cube, glass(0.8)).at([-0.5, 0.0, -0.7], 0.2);
    room.add(shape(smooth(ball(1))), plastic(0.0)).at([0.5, 0.6, 0.0], 0.3);
    room
}

pub fn outdoors() -> Description {
    let mut scene = stage("outdoors", [0.0, -3.0, 1.5], [0.0, 0.0, 0.2], 45.0);
    (scene.camera.aperture_radius, scene.camera.focus_distance) = (0.1, 3.0);
    scene.lights = vec![sky_map(|x, y| if (x / 2, y / 2) == (3, 1) { 8.0 } else { 0.1 * (x % 3) as f32 }), sky(0.1)];
    scene.lights.extend([sun([1.0, -1.0, 1.0], 1.0, 0.4), sun([-1.0, 0.0, 1.0], 0.5, 0.0)]);
    scene.add(Disk, plastic(0.4)).at([0.0; 3], 3.0);
    scene.add(Sphere, metal(0.3)).at([-0.6, 0.0, 0.4], 0.4);
    scene.add(Cylinder, paper()).at([0.6, 0.0, 0.0], 0.5);
    scene.add(Sphere, diffuse(0.5)).at([0.0, 1.0, 1.0], 0.4).glowing(grey(2.0), false);
    scene
}

pub fn many_lamps() -> Description {
    let mut room = room("many lamps");
    for i in 0..100 {
        let (x, y) = (0.18 * (i % 10) as f32 - 0.8, 0.18 * (i / 10) as f32 - 0.8);
        let form = [Rectangle, Sphere, Disk, Cylinder, Cube, shape(ball(0))][i % 6].clone();
        let lamp = room.add(form, diffuse(0.2)).stretched([1.0, 1.0 - 0.2 * (i / 6 % 3) as f32, 1.0]);
        lamp.facing([y, x, -1.0]).at([x, y, 0.7], 0.07).glowing(grey((i % 7) as f32), i % 5 == 0);
    }
    let spot = Spot { axis: Vector::NEG_Z, inner_angle: 0.3, outer_angle: 0.7, falloff: Falloff::LinearInAngle };
    room.lights.push(point([0.0, 0.2, 0.3], 1.0, Some(spot)));
    room
}

/// Lit only by way of small bright patches, which camera paths find by luck.
pub fn uplighter() -> Description {
    let mut room = room("uplighter");
    (room.film.width, room.film.height) = (32, 32);
    let spot = Spot { axis: Vector::Z, inner_angle: 0.7, outer_angle: 0.8, falloff: Falloff::LinearInAngle };
    room.lights.push(point([0.0; 3], 60.0, Some(spot)));
    // A grille lets a seventh of the lamp's cone through, in thin strips.
    for i in 0..9 {
        room.add(Rectangle, diffuse(0.0)).stretched([0.06, 1.0, 1.0]).at([0.014 * (i - 4) as f32, 0.0, 0.05], 0.1);
    }
    room
}

/// Three segments deep, so that the last one matters.
pub fn masks() -> Description {
    let mut room = Description { max_depth: Some(3), ..room("masks") };
    let veil = |opacity| masked(diffuse(0.6), opacity);
    room.add(Rectangle, veil(grey(0.7))).at([0.0, 0.0, 0.8], 0.6).glowing(checker(0.0, 4.0, 3.0), true);
    room.add(Rectangle, veil(checker(0.2, 0.9, 4.0))).at([0.0, 0.3, -0.1], 0.6);
    room.add(Sphere, veil(grey(0.4))).at([-0.5, -0.3, 0.4], 0.3).glowing(checker(2.0, 9.0, 4.0), true);
    room.add(Sphere, invisible()).at([0.6, -0.4, 0.4], 0.25).glowing(grey(2.0), true);
    room
}

/// A coloured medium within a boundary, and within glass.
pub fn cloud() -> Description {
    let mut room = room("cloud");
    ceiling_lamp(&mut room);
    room.lights.push(point([0.5, -0.5, 0.4], 0.5, None));
    room.media.push(fog([0.1, 0.5, 1.0], [3.0, 1.0, 0.0], 0.5));
    room.add(Cube, invisible()).at([-0.3, 0.3, -0.4], 0.45).filled();
    room.add(Sphere, glass(0.0)).at([0.55, 0.0, -0.6], 0.3).filled();
    room
}

/// The camera and the lamps stand in the medium.
pub fn haze() -> Description {
    let mut room = room("haze");
    room.media.push(fog([0.2; 3], [0.5, 0.7, 0.9], -0.3));
    room.camera.medium = Some(0);
    room.add(Sphere, diffuse(0.0)).at([0.4, 0.0, 0.55], 0.3).glowing(grey(6.0), false);
    room.add(Disk, diffuse(0.5)).facing([1.0, 0.0, 0.0]).at([-0.9, 0.0, 0.0], 0.5).glowing(grey(2.0), false);
    room
}

/// Three placements of a group, one of them mirrored: as objects, or as instances with `hidden` more outside the room.
pub fn repeats(hidden: Option<usize>) -> Description {
    let mut room = room("repeats");
    room.add(shape(smooth(ball(4))), plastic(0.2)).at([0.0, 0.0, 0.0], 0.6);
    room.add(Sphere, glass(0.0)).at([1.0, -0.5, 0.0], 0.5);
    room.add(Rectangle, masked(diffuse(0.8), checker(0.1, 1.0, 2.0))).at([0.0, 0.0, -0.8], 1.0);
    room.add(Rectangle, diffuse(0.0)).facing([0.5, 0.0, -1.0]).at([0.0, 0.0, 1.5], 0.6).glowing(grey(20.0), false);
    let group = room.objects.split_off(1);
    let place =
        |scale: [f32; 3], at: [f32; 3]| Affine3A::from_translation(at.into()) * Affine3A::from_scale(scale.into());
    let places = [
        place([0.3; 3], [-0.4, 0.0, -0.6]),
        place([-0.3, 0.3, 0.3], [0.5, 0.2, -0.5]),
        place([0.4, 0.2, 0.3], [0.0, 0.6, 0.1]),
    ];
    if let Some(hidden) = hidden {
        // The lamp stays out of the hidden instances, where it would only take samples.
        room.groups = vec![group[..3].to_vec(), group[3..].to_vec()];
        let outside = (0..hidden).map(|i| (0, place([0.3; 3], [3.0 + i as f32, 0.0, 0.0])));
        let all = places.into_iter().flat_map(|place| [(0, place), (1, place)]).chain(outside);
        room.instances = all.map(|(group, to_world)| Instance { group, to_world, place: None }).collect();
    } else {
        room.objects
            .extend(places.iter().flat_map(|&place| group.iter().map(move |one| one.clone().then(place).clone())));
    }
    room
}
