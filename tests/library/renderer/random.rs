//! Properties of random valid scenes.

use glam::{Affine3A, Quat, Vec3};
use mistrace::description::Shape::*;
use mistrace::description::{Falloff, Filter, Instance, Projection, Relief, Scattering, Spot};
use mistrace::stats::Random;

use super::stage::*;
use super::*;

/// Draws scenes. In a `wild` one sizes span many decades, and things coincide or degenerate.
struct Dice {
    random: Random,
    wild: bool,
}

impl Dice {
    fn pick<T, const N: usize>(&mut self, items: [T; N]) -> T {
        items.into_iter().nth((self.random.uniform() * N as f64) as usize).unwrap()
    }

    /// From a third to 1 times `typical`, or far from it.
    fn size(&mut self, typical: f32) -> f32 {
        let factor = if self.wild { self.pick([1e-4, 0.03, 1.0, 1.0, 1.0, 1e3]) } else { 1.0 };
        typical * factor * 3f32.powf(-self.random.uniform() as f32)
    }

    fn place(&mut self) -> [f32; 3] {
        let is_on_grid = self.wild && self.pick([true, false]);
        [(); 3].map(|_| if is_on_grid { self.pick([-1.0, 0.0, 1.0]) } else { 2.0 * self.random.uniform() as f32 - 1.0 })
    }

    fn direction(&mut self) -> [f32; 3] {
        Vec3::from(self.place()).normalize_or(Vec3::Z).into()
    }

    fn turn(&mut self) -> Quat {
        Quat::from_rotation_arc(Vec3::Z, self.direction().into())
    }

    fn object(&mut self, scene: &mut Description) {
        let soup = mesh(&[(); 4].map(|_| self.place()), &[[0, 1, 2], [1, 2, 3], [0, 0, 3]]);
        let crumpled =
            mistrace::description::Mesh { normals: [(); 4].map(|_| self.place().into()).into(), ..soup.clone() };
        let form =
            self.pick([Sphere, Rectangle, Disk, Cube, Cylinder, shape(smooth(ball(1))), shape(soup), shape(crumpled)]);
        let alpha = self.pick([0.0, 0.6]) * self.size(1.0);
        let mut material =
            self.pick([diffuse(0.0), diffuse(0.9), metal(alpha), glass(alpha), plastic(alpha), paper(), invisible()]);
        material.opacity = self.pick([None, None, None, Some(checker(0.0, 0.7, 3.0))]);
        let normals = mistrace::description::Texture::Constant([0.6, 0.4, 0.9].into());
        material.relief =
            self.pick([None, None, Some(Relief::NormalMap { normals, scale: glam::Vec2::ONE, follows_v: true })]);
        (material.two_sided, material.hidden_back) =
            self.pick([(true, false), (true, false), (false, false), (true, true)]);

        let is_closed = matches!(form, Sphere | Cube) && material.opacity.is_none();
        let object = scene.add(form, material).flipped(!is_closed && self.pick([false, true]));
        let stretch = [self.size(-1.0), self.size(1.0), self.size(1.0)];
        object.stretched(self.pick([[1.0; 3], stretch])).facing(self.direction()).at(self.place(), self.size(0.8));
        if self.pick([true, false, false]) {
            object.glowing(self.pick([grey(3.0), checker(0.0, 5.0, 2.0)]), self.pick([false, true]));
        }
        if (is_closed || self.wild) && self.pick([true, false]) {
            object.filled();
        }
    }

    fn scene(seed: u64, wild: bool) -> (Description, Self) {
        let mut dice = Self { random: Random::new(seed), wild };
        let mut scene = stage(&format!("scene {seed}"), [0.0, -3.0, 0.0], [0.0; 3], 40.0);
        scene.max_depth = dice.pick([Some(2), Some(6), None]);
        let anisotropy = if wild { dice.pick([-0.9999, 0.0, 0.9999]) } else { 0.3 };
        scene.media.push(fog([0.0, dice.size(1.0), 0.3], [dice.size(1.0), dice.size(1.0), 0.0], anisotropy));
        (0..dice.pick([3, 8])).for_each(|_| dice.object(&mut scene));
        let angle = dice.size(1.5).min(1.5);
        let spot = Spot {
            axis: dice.direction().into(),
            inner_angle: dice.pick([0.0, angle]),
            outer_angle: angle,
            falloff: Falloff::SmoothstepInCosine,
        };
        let lights = [
            point(dice.place(), dice.size(1.0), dice.pick([None, Some(spot)])),
            sun(dice.direction(), dice.size(2.0), dice.pick([0.0, angle])),
            sky_map(|_, _| dice.pick([0.0, 1.0]) * dice.size(1.0)),
        ];
        scene.lights.extend(lights.into_iter().filter(|_| dice.pick([true, true, false])));
        if wild {
            scene.groups.push(scene.objects.split_off(2));
            scene.instances = [1.0, -1.0]
                .map(|x| Instance { group: 0, to_world: Affine3A::from_scale(Vec3::new(x, 1.0, 1.0)), place: None })
                .into();
            scene.camera.medium = dice.pick([None, Some(0)]).filter(|_| scene.max_depth.is_some());
            scene.camera.projection = dice.pick([
                Projection::Perspective { fov: 179.0 },
                Projection::default(),
                Projection::Orthographic { extent: 2.0 },
            ]);
            scene.camera.to_world.translation *= dice.pick([0.0, 1.0]);
            scene.film.filter = dice.pick([Filter::Box, Filter::Tent { radius: 2.0 }, Filter::Gaussian { sigma: 0.5 }]);
        }
        (scene, dice)
    }
}

#[test]
fn every_sample_is_finite() {
    let mut rendered = 0;
    for seed in 0..u64::from(240 * *EFFORT) {
        let (scene, mut dice) = Dice::scene(seed, true);
        let scale = dice.pick([1e-6, 1.0, 1.0, 1e5]);
        let scene = scene.moved(
            scale,
            dice.pick([Quat::IDENTITY, Quat::from_rotation_x(1.0)]),
            dice.pick([0.0, 1e4]) * scale * Vec3::ONE,
        );
        if scene.validate().is_ok() {
            render_exactly(&scene, strategy_names()[seed as usize % 12], 8, seed);
            rendered += 1;
        }
    }
    assert!(rendered > 200);
}

#[test]
fn light_paths_balance_in_any_scene() {
    let (mut failures, mut ceding) = (Failures::default(), 0);
    for seed in 0..16 {
        let (mut scene, mut dice) = Dice::scene(seed, false);
        scene.media.clear();
        scene.objects.iter_mut().for_each(|object| object.media = None);
        scene
            .materials
            .iter_mut()
            .filter(|material| matches!(material.scattering, Scattering::Invisible))
            .for_each(|material| *material = diffuse(0.7));
        scene.add(Rectangle, diffuse(0.8)).facing([0.0, -1.0, 0.3]).at([0.0, 1.0, 0.0], 2.0);
        let scene =
            Description { max_depth: Some(6), ..scene.moved(dice.pick([1e-5, 1.0, 1e5]), dice.turn(), Vec3::ZERO) };
        let (share, distance) = light_paths::balance(&scene, None, 1.0);
        ceding += usize::from(share > 0.002);
        failures
            .0
            .extend((distance >= LIMIT).then(|| format!("{}: cedes {share:.4}, {distance:.1} errors", scene.name)));
    }
    failures.assert_none();
    assert!(ceding >= 8, "{ceding}");
}

#[test]
fn neither_the_strategy_nor_a_similarity_changes_the_picture() {
    let mut failures = Failures::default();
    for seed in 0..u64::from(24 * *EFFORT) {
        let (scene, mut dice) = Dice::scene(seed, false);
        let (scale, strategy) = (dice.pick([1e-7, 1e-4, 1.0, 1e4, 1e7]), strategy_names()[2 + seed as usize % 10]);
        let moved = scene.moved(scale, dice.turn(), dice.pick([0.0, 300.0]) * scale * Vec3::from(dice.place()));
        let what = format!("{} times {scale} under {strategy}", scene.name);
        failures.compare(&what, &render_exactly(&moved, strategy, 96, 1), &render_exactly(&scene, "power", 96, 0));
    }
    failures.assert_none();
}
