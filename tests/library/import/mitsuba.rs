//! Mitsuba's conventions, with values that Mitsuba 3.9 gives.

use glam::Vec3;
use mistrace::description::{Filter, FovAxis, Projection, Scattering, Texture};

use super::*;

fn scene(version: &str, body: &str) -> Description {
    let text =
        format!("<scene version='{version}'><sensor type='perspective'/><emitter type='constant'/>{body}</scene>");
    files(|_, text| text.to_owned()).with("a.serialized", serialized()).with("a.xml", text).load("a.xml")
}

#[test]
fn defaults_are_mitsuba_s() {
    let scene = scene(
        "3.0.0",
        "<shape type='disk'><emitter type='area'/></shape><shape type='disk'><bsdf type='dielectric'/></shape>",
    );
    assert_eq!((scene.film.width, scene.film.filter, scene.max_depth), (768, Filter::Gaussian { sigma: 0.5 }, None));
    assert!(matches!(scene.camera.projection, Projection::Perspective { fov } if (fov - 46.793).abs() < 1e-3));
    assert_eq!((scene.camera.axis, scene.camera.near_clip), (FovAxis::Diagonal, 0.01));
    assert!(matches!(&scene.materials[0].scattering, Scattering::Diffuse { reflectance } if reflectance.is_black()));
    assert!(
        matches!(scene.materials[1].scattering, Scattering::Dielectric { ior, .. } if (ior - 1.50418).abs() < 1e-5)
    );
    assert!(!scene.materials[0].two_sided && scene.warnings.is_empty());
}

#[test]
fn old_names_mean_the_same() {
    let body = |depth, ior, to_world| {
        format!(
            "<integrator type='path'><integer name='{depth}' value='3'/></integrator><shape type='cube'>\
             <transform name='{to_world}'><translate x='1'/><scale value='2'/></transform>\
             <bsdf type='plastic'><string name='{ior}' value='water'/></bsdf></shape>"
        )
    };
    let old = scene("0.6.0", &body("maxDepth", "intIOR", "toWorld"));
    assert_eq!((old.max_depth, old.objects[0].to_world.translation.x), (Some(3), 2.0));
    assert_eq!(content(old), content(scene("3.0.0", &body("max_depth", "int_ior", "to_world"))));
}

#[test]
fn meshes_are_smoothed_flipped_and_shared() {
    let shape =
        |kind, file, more| format!("<shape type='{kind}'><string name='filename' value='{file}'/>{more}</shape>");
    let mirror = "<transform name='to_world'><scale x='-1'/></transform>";
    let shapes = [
        shape("obj", "square.obj", ""),
        shape("obj", "square.obj", mirror),
        shape("ply", "square.ply", mirror),
        shape("obj", "square.obj", "<boolean name='face_normals' value='true'/>"),
        shape("serialized", "a.serialized", "<integer name='shape_index' value='1'/>"),
    ];
    let scene = scene("3.0.0", &shapes.concat());
    assert!(std::ptr::eq(mesh(&scene, 0), mesh(&scene, 1)));
    assert_eq!(mesh(&scene, 0).uvs[0].y, 1.0);
    // Generated normals follow the mirrored winding; a file's own do not.
    assert_eq!([1, 2].map(|index| scene.objects[index].flip_normals), [false, true]);
    assert!(mesh(&scene, 2).normals[0].abs_diff_eq(Vec3::Z, 1e-2) && mesh(&scene, 3).normals.is_empty());
    assert_eq!(mesh(&scene, 4).positions[1], 2.0 * Vec3::X);
    assert_eq!(scene.sources.len(), 4);
}

#[test]
fn what_is_ignored_is_named_once() {
    let shape = "<shape type='sphere'><float name='raduis' value='2'/></shape><shape type='linearcurve'/>";
    let warnings = scene("3.0.0", &shape.repeat(3)).warnings;
    assert_eq!(
        warnings,
        [
            "Mitsuba's shape `linearcurve` is not drawn",
            "a.xml:1: `raduis` in `sphere` is ignored; did you mean `radius`?"
        ]
    );
}

#[test]
fn a_definition_beats_a_default_in_an_included_file() {
    let inner = "<scene><default name='grey' value='0.25'/><shape type='disk'>\
        <bsdf type='diffuse'><rgb name='reflectance' value='$grey'/></bsdf></shape></scene>";
    let folder = Folder::new()
        .with("parts/inner.xml", inner)
        .with("a.xml", "<scene><include filename='parts/inner.xml'/></scene>");
    let load = |name: &str| {
        import::load(
            &folder.path("a.xml"),
            &Options { defines: vec![(name.into(), "0.75".into())], ..Options::default() },
        )
    };
    for (scene, grey) in [(folder.load("a.xml"), 0.25), (load("grey").unwrap(), 0.75)] {
        assert!(
            matches!(scene.materials[0].scattering, Scattering::Diffuse { reflectance: Texture::Constant(color) } if color.x == grey)
        );
    }
    assert!(load("gray").unwrap_err().message.contains("did you mean `grey`"));
}

#[test]
fn an_old_obj_takes_its_materials_from_its_library_or_by_name() {
    let shape = |inside| format!("<shape type='obj'><string name='filename' value='square.obj'/>{inside}</shape>");
    let kind = |version, inside| {
        let scene = scene(version, &shape(inside));
        assert_eq!(mesh(&scene, 0).uvs[0].y, 1.0);
        format!("{:?}", scene.materials[scene.objects[0].material].scattering)
    };
    assert!(kind("0.6.0", "").starts_with("Plastic") && kind("3.0.0", "").starts_with("Diffuse"));
    assert!(kind("0.6.0", "<boolean name='loadMaterials' value='false'/>").starts_with("Diffuse"));
    assert!(kind("0.6.0", "<bsdf name='oak' type='conductor'/>").starts_with("Conductor"));
    assert!(kind("0.6.0", "<bsdf name='pine' type='conductor'/>").starts_with("Plastic"));
}

#[test]
fn a_shape_may_refer_to_its_lamp() {
    let lamp = "<emitter type='area' id='lamp'><rgb name='radiance' value='3'/></emitter>";
    let scene = scene("3.0.0", &format!("{lamp}<shape type='disk'><ref id='lamp'/></shape>"));
    assert_eq!((scene.objects[0].emission.as_ref().unwrap().radiance.mean().x, scene.warnings), (3.0, vec![]));
}

#[test]
fn media_are_drawn_if_the_integrator_draws_them() {
    let fog = "<shape type='cube'><medium type='homogeneous' name='interior'/></shape>";
    for (kind, expected) in [("volpath", (1, 0)), ("path", (0, 1))] {
        let scene = scene("3.0.0", &format!("<integrator type='{kind}'/>{fog}"));
        assert_eq!((scene.media.len(), scene.warnings.len()), expected);
    }
}
