//! Bare meshes, material libraries and images.

use glam::{Vec2, Vec3, Vec4};
use mistrace::description::{Projection, Scattering, Texture};

use super::*;

#[test]
fn every_encoding_of_a_ply_gives_the_same_mesh() {
    use std::io::Write;
    let text = load("a.ply", PLY);
    assert_eq!(mesh(&text, 0).triangles, [[0, 1, 2], [0, 2, 3]]);
    assert_eq!(mesh(&text, 0).positions[2], Vec3::new(1.0, 1.0, 0.001));
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(PLY.as_bytes()).unwrap();
    for (name, bytes) in
        [("a.ply", binary_ply(false)), ("a.ply", binary_ply(true)), ("a.ply.gz", packer.finish().unwrap())]
    {
        assert_eq!(content(load(name, bytes)), content(text.clone()));
    }
}

#[test]
fn a_bare_mesh_is_framed_and_lit_with_a_warning() {
    for scale in [1e-4, 1.0, 1e6] {
        let corners =
            [[1.0, 2.0, 3.0], [4.0, 2.0, 3.0], [1.0, 7.0, 3.0], [1.0, 2.0, 5.0]].map(|v| Vec3::from(v) * scale);
        let vertices: String = corners.iter().map(|v| format!("v {} {} {}\n", v.x, v.y, v.z)).collect();
        let scene = load("a.obj", vertices + "f 1 2 3\nf 1 2 4");
        let Projection::Perspective { fov } = scene.camera.projection else { panic!() };
        let half_view = (fov / 2.0).to_radians().tan() * Vec2::new(4.0 / 3.0, 1.0);
        let seen = corners.map(|corner| scene.camera.to_world.inverse().transform_point3(corner));
        let reach =
            seen.iter().map(|point| (point.truncate() / point.z / half_view).abs().max_element()).fold(0.0, f32::max);
        assert!((0.8..0.95).contains(&reach) && seen.iter().all(|point| point.z < 0.0), "{reach}");
        assert_eq!((scene.lights.len(), scene.warnings.len()), (1, 2));
    }
}

#[test]
fn a_library_s_name_may_hold_blanks_and_a_line_may_name_two() {
    let faces = "\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl a\nf 1 2 3\nusemtl b\nf 3 2 1";
    let (a, b) = ("newmtl a\nKd 0.25\n", "newmtl b\nKd 0.75 0.75 0.75\n");
    let folder = Folder::new().with("a.mtl", a).with("b.mtl", b).with("my chair.mtl", format!("{a}{b}"));
    let folder = folder
        .with("one.obj", format!("mtllib my chair.mtl{faces}"))
        .with("two.obj", format!("mtllib a.mtl b.mtl{faces}"));
    for scene in [folder.load("one.obj"), folder.load("two.obj")] {
        let greys = scene.objects.iter().map(|object| match scene.materials[object.material].scattering {
            Scattering::Diffuse { reflectance: Texture::Constant(color) } => color.z,
            _ => panic!(),
        });
        assert_eq!(greys.collect::<Vec<_>>(), [0.25, 0.75]);
    }
}

#[test]
fn a_missing_library_or_material_warns_once() {
    let twice = format!("{OBJ}mtllib square.mtl\nusemtl oak\nf 1 2 3\n");
    let lacking = Folder::new().with("a.obj", &twice).with("square.mtl", "newmtl pine").load("a.obj");
    for (scene, name) in [(load("a.obj", &twice), "`square.mtl`"), (lacking, "`oak`")] {
        assert_eq!(scene.warnings.len(), 3, "{:?}", scene.warnings);
        assert!(scene.warnings[0].contains(name));
        assert!(matches!(scene.materials[0].scattering, Scattering::Diffuse { .. }));
    }
}

#[test]
fn blender_s_materials_come_back_as_they_were() {
    for (lines, metallic) in [("Ka 1 1 1\nillum 2", 0.0), ("Ka 0.75 0.75 0.75\nillum 3", 0.75)] {
        let library = format!("# Blender 4.2.1 MTL File: 'a.blend'\nnewmtl oak\nNs 360\nKd 0.25\nKs 0.5\n{lines}");
        let scene = Folder::new().with("a.obj", OBJ).with("square.mtl", library).load("a.obj");
        let Scattering::MetallicRoughness(model) = &scene.materials[0].scattering else { panic!("not physical") };
        let values = [&model.base_color, &model.roughness, &model.metallic, &model.specular_color];
        assert!(Vec4::from(values.map(|each| each.mean().x)).abs_diff_eq(Vec4::new(0.25, 0.4, metallic, 1.0), 1e-6));
    }
}

#[test]
fn what_would_vanish_is_named() {
    let painted = PLY.replace("end_header", "property uchar red\nend_header").replace("2 3\n", "2 3 255\n");
    let cases = [
        (load("a.ply", painted), "faces are not drawn"),
        (load("a.ply", format!("{PLY}3 0 1 2\n")), "goes on after"),
        (Folder::new().with("a.obj", OBJ).with("square.mtl", "newmtl oak\nTr 1").load("a.obj"), "invisible"),
    ];
    for (scene, cause) in cases {
        assert!(scene.warnings[0].contains(cause), "{:?}", scene.warnings);
    }
}

#[test]
fn smoothing_groups_decide_whether_normals_are_generated() {
    let scene = load("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 2 3 4\ns 1\nf 1 2 3\nf 1 4 2");
    assert!(mesh(&scene, 0).normals.is_empty());
    assert!(mesh(&scene, 1).normals[0].abs_diff_eq(Vec3::new(0.0, 1.0, 1.0).normalize(), 1e-5));
}

#[test]
fn images_keep_their_values() {
    let read = |name: &str, bytes: Vec<u8>| import::read_image(&Folder::new().with(name, bytes).path(name)).unwrap();
    for name in ["a.png", "a.TGA", "a.bmp", "a.jpg"] {
        let image = read(name, picture(name, &[[188; 3]]));
        assert!(
            (image.texel(0, true).x - 0.503).abs() < 1e-3 && (image.texel(0, false).x - 0.737).abs() < 1e-3,
            "{name}"
        );
    }
    // Each holds 0.5 above 40. A PFM's rows run upwards.
    let pfm = read("a.pfm", [&b"Pf\n1 2\n1.0\n"[..], &40_f32.to_be_bytes(), &0.5_f32.to_be_bytes()].concat());
    let [hdr, mitsuba_hdr] = ["RADIANCE", "RGBE"].map(|program| {
        let header = format!("#?{program}\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 1\n");
        read("a.hdr", [header.as_bytes(), &[128; 4], &[160, 160, 160, 134]].concat())
    });
    let folder = Folder::new();
    exr::prelude::write_rgb_file(folder.path("a.exr"), 1, 2, |_, y| {
        [(0.5_f32, 0.5_f32, 0.5_f32), (40.0, 40.0, 40.0)][y]
    })
    .unwrap();
    for image in [pfm, hdr, mitsuba_hdr, import::read_image(&folder.path("a.exr")).unwrap()] {
        assert_eq!(
            [0, 1].map(|index| image.texel(index, true)),
            [0.5, 40.0].map(|grey| Vec4::new(grey, grey, grey, 1.0))
        );
    }
}
