//! Our own format.

use glam::{Vec3, Vec3A};
use mistrace::description::{Light, Projection, Scattering};

use super::*;

#[test]
fn the_built_in_scenes_load_without_warnings() {
    for name in import::builtin_names() {
        let scene = import::load(name.as_ref(), &Options::default()).unwrap_or_else(|error| panic!("{error}"));
        assert!(
            scene.name == name && scene.warnings.is_empty() && scene.samples.is_some(),
            "{name}: {:?}",
            scene.warnings
        );
    }
}

#[test]
fn the_manual_s_examples_load() {
    let blocks = include_str!("../../../docs/scene-format.md").split("```toml").skip(1);
    let counts: Vec<_> = blocks.map(|block| load("a.toml", block.split("```").next().unwrap()).objects.len()).collect();
    assert_eq!(counts, [3, 60, 6]);
}

#[test]
fn shapes_go_where_they_are_put() {
    let cases = [
        ("shape = 'sphere'\nradius = 2\nposition = [1, 0, 0]", [-1.0, -2.0, -2.0], [3.0, 2.0, 2.0]),
        ("shape = 'rectangle'\nsize = [2, 4]", [-1.0, 0.0, -2.0], [1.0, 0.0, 2.0]),
        ("shape = 'rectangle'\nsize = [2, 4]\nat = [5, 0, 0]", [0.0, -2.0, -1.0], [0.0, 2.0, 1.0]),
        ("shape = 'box'\nfrom = [0, 0, 0]\nto = [1, 2, 3]\nrotate = [90, 90, 0]", [0.0, -3.0, -1.0], [2.0, 0.0, 0.0]),
        ("shape = 'tube'\nheight = 3", [-1.0, 0.0, -1.0], [1.0, 3.0, 1.0]),
        ("shape = 'tube'\nfrom = [2, 0, 0]\nto = [5, 0, 0]", [2.0, -1.0, -1.0], [5.0, 1.0, 1.0]),
        ("shape = 'surface'\npoint = 'u, 2 * v, sqrt(u)'", [0.0; 3], [1.0, 2.0, 1.0]),
        (
            "shape = 'mesh'\nvertices = [[0, 0, 0], [1, 0, 0], [0, 1, 1]]\nfaces = [[0, 1, 2]]\nscale = 2",
            [0.0; 3],
            [2.0; 3],
        ),
    ];
    for (entry, min, max) in cases {
        let bounds = load("a.toml", format!("[[objects]]\n{entry}")).boxes().next().unwrap();
        assert!(
            bounds.min.abs_diff_eq(min.into(), 1e-5) && bounds.max.abs_diff_eq(max.into(), 1e-5),
            "{entry}: {bounds:?}"
        );
    }
}

#[test]
fn copies_share_what_does_not_vary() {
    let entry = |point, color| {
        format!(
            "[[objects]]\nshape = 'surface'\nsteps = 1\nrepeat = {{ i = 3, j = 2 }}\nif = 'i > j'\npoint = '{point}'\nmaterial = {{ color = '{color}' }}"
        )
    };
    let same = load("a.toml", entry("u, v, 0", "1 / 2"));
    assert!(same.objects.len() == 3 && same.materials.len() == 1 && std::ptr::eq(mesh(&same, 0), mesh(&same, 2)));
    let varied = load("a.toml", entry("u, v, 10 * i + j", "j"));
    assert_eq!([0, 1, 2].map(|index| mesh(&varied, index).positions[0].z), [10.0, 20.0, 21.0]);
    assert_eq!(varied.materials.len(), 3);
}

/// Stored scenes rely on these numbers.
#[test]
fn a_scatter_never_changes() {
    let scene = load(
        "a.toml",
        "[[objects]]\nshape = 'disk'\nrepeat = { i = 2 }\nposition = ['random(0, 1)', 'random(0, 1), random(0, 1)']",
    );
    let positions = [0, 1].map(|index| scene.objects[index].to_world.translation.to_array());
    assert_eq!(positions, [[0.5228062, 0.56923276, 0.6162985], [0.14866644, 0.9244767, 0.22886352]]);
}

#[test]
fn an_imported_scene_can_be_changed() {
    let text = "import = { file = 'cornell-box', lights = false, remove = ['tall block'] }\nparameters.lamp = 1\n\
        camera.fov = 50\nmaterials.red.type = 'metal'\nmaterials.gren.color = 1\n[[lights]]\ntype = 'point'\nposition = [0, 1, 0]";
    let (scene, original) = (load("a.toml", text), import::load("cornell-box".as_ref(), &Options::default()).unwrap());
    assert_eq!(
        (scene.camera.to_world, scene.camera.projection),
        (original.camera.to_world, Projection::Perspective { fov: 50.0 })
    );
    assert_eq!(scene.objects.len(), original.objects.len() - 2);
    let wall = scene.objects.iter().find(|object| object.name == "left wall").unwrap();
    assert!(matches!(scene.materials[wall.material].scattering, Scattering::Conductor { .. }));
    assert!(matches!(scene.lights[..], [Light::Point { .. }]));
    assert_eq!(scene.warnings, ["a.toml:5: no object has the material `gren`; did you mean `green`?"]);
}

#[test]
fn options_move_the_camera_and_replace_the_environment() {
    let folder = Folder::new().with("sky.png", picture("sky.png", &[[1; 3]; 2]));
    let environment = Some(folder.path("sky.png"));
    let options = Options { look_from: Some(Vec3::X), look_at: Some(Vec3::ZERO), environment, ..Options::default() };
    let scene = import::load("sunset".as_ref(), &options).unwrap();
    assert_eq!((scene.camera.to_world.translation, scene.camera.to_world.z_axis), (Vec3A::X, Vec3A::X));
    assert!(
        matches!(&scene.lights[..], [Light::Environment { map: Some(map), .. }] if map.width == 2),
        "the sun goes with its sky"
    );
}
