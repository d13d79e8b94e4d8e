use std::f32::consts::PI;

use glam::{Vec2, Vec3, Vec3A};
use mistrace::description::*;
use mistrace::texture::TexturePoint;

use super::*;

/// Uses most of the grammar. Each line is a statement.
pub const PBRT: &str = r#"LookAt 0 1.0 5  0 0 0  0 1.0 0
Camera "perspective" "float fov" [ 40 ]
Film "rgb" "integer xresolution" 8 "integer yresolution" [ 6 ]
WorldBegin
LightSource "infinite" "blackbody L" 5000 "float scale" 0.001
Texture "oak" "spectrum" "imagemap" "string filename" "tex/oak wood.png" "float uscale" 2
MakeNamedMaterial "wood" "string type" "coateddiffuse" "texture reflectance" "oak" "bool remaproughness" false
MakeNamedMedium "fog" "string type" "homogeneous" "spectrum sigma_s" [ 300 1.0 800 2 ]
ObjectBegin "thing"
NamedMaterial "wood"
Shape "trianglemesh" "point3 P" [ 0 0 0 1.0 0 0 1.0 1.0 0.001 0 1.0 0 ] "integer indices" [ 0 1 2 0 2 3 ]
Shape "loopsubdiv" "point3 P" [ 0 0 0 2 0 0 0 2 0 ] "integer levels" 1
ObjectEnd
AttributeBegin
Rotate 30 0 1.0 0
Scale 2 2 2
ObjectInstance "thing"
MediumInterface "fog" ""
Material "conductor" "spectrum eta" "metal-Au-eta" "float roughness" 0.25
AreaLightSource "diffuse" "rgb L" [ 1.0 2 3 ]
Shape "sphere" "float radius" 0.5
AttributeEnd
Shape "plymesh" "string filename" "square.ply"
"#;

fn v4(world: &str) -> Description {
    with_picture(&format!("Camera \"perspective\"\nWorldBegin\n{world}\n"))
}

fn v3(world: &str) -> Description {
    with_picture(&format!("Camera \"perspective\"\nWorldBegin\n{world}\nWorldEnd\n"))
}

/// `a.pfm` is a square whose red and green are the texel's column and row, over 16.
fn with_picture(text: &str) -> Description {
    let texels = (0..256).flat_map(|i| [(i % 16) as f32 / 16.0, (15 - i / 16) as f32 / 16.0, 0.0]);
    let pfm: Vec<u8> = b"PF\n16 16\n-1\n".iter().copied().chain(texels.flat_map(f32::to_le_bytes)).collect();
    Folder::new().with("a.pfm", pfm).with("a.pbrt", text).load("a.pbrt")
}

fn scattering(scene: &Description, object: usize) -> &Scattering {
    &scene.materials[scene.objects[object].material].scattering
}

fn reflectance(scene: &Description, object: usize, uv: [f32; 2]) -> Vec3A {
    let Scattering::Diffuse { reflectance } = scattering(scene, object) else { panic!("not diffuse") };
    reflectance.color(&TexturePoint::at(uv.into()))
}

fn area(mesh: &Mesh) -> f32 {
    let corners = mesh.triangles.iter().map(|triangle| triangle.map(|i| mesh.positions[i as usize]));
    corners.map(|[a, b, c]| 0.5 * (b - a).cross(c - a).length()).sum()
}

#[test]
fn the_camera_is_left_handed_and_spans_the_shorter_side() {
    let scene = files(|_, text| text.to_owned()).with("a.pbrt", PBRT).load("a.pbrt");
    let camera = scene.camera.to_world;
    assert!(camera.translation.abs_diff_eq(Vec3A::new(0.0, 1.0, 5.0), 1e-5));
    assert!(camera.x_axis.abs_diff_eq(Vec3A::NEG_X, 1e-6) && camera.y_axis.y > 0.9 && camera.z_axis.z > 0.9);
    assert_eq!((scene.camera.projection, scene.camera.axis), (Projection::Perspective { fov: 40.0 }, FovAxis::Smaller));
    assert_eq!((scene.max_depth, scene.film.width, scene.instances.len(), scene.warnings), (Some(6), 8, 1, vec![]));
}

#[test]
fn blocks_restore_what_they_should() {
    let scene = v4(r#"Translate 1 0 0
        AttributeBegin Rotate 90 0 0 1 Translate 1 0 0 ReverseOrientation Material "dielectric"
          Attribute "shape" "float radius" 3 Shape "sphere" AttributeEnd
        Shape "sphere"
        TransformBegin Identity Material "conductor" TransformEnd
        ActiveTransform EndTime Translate 5 5 5 ActiveTransform All Shape "sphere""#);
    let [a, b, c] = &scene.objects[..] else { panic!("not three objects") };
    assert!(a.to_world.translation.abs_diff_eq(Vec3A::new(1.0, 1.0, 0.0), 1e-6) && a.flip_normals);
    assert_eq!([a, b].map(|object| object.to_world.x_axis.length().round()), [3.0, 1.0]);
    assert!(!b.flip_normals && b.to_world == c.to_world && b.to_world.translation == Vec3A::X);
    assert!(matches!(scattering(&scene, 1), Scattering::Diffuse { .. }));
    assert!(matches!(scattering(&scene, 2), Scattering::Conductor { .. }));
}

#[test]
fn names_may_come_later_in_version_4_and_be_hidden_in_version_3() {
    let later = v4(r#"ObjectInstance "o" NamedMaterial "m" Shape "sphere" ObjectBegin "o" Shape "disk" ObjectEnd
        MakeNamedMaterial "m" "string type" "diffuse" "texture reflectance" "t"
        Texture "t" "spectrum" "constant" "rgb value" [0.25 0.25 0.25]"#);
    assert_eq!((reflectance(&later, 0, [0.0; 2]).x, later.groups[later.instances[0].group].len()), (0.25, 1));
    let define = |level| format!(r#"Texture "t" "color" "constant" "float value" {level}"#);
    let ball = r#"Material "matte" "texture Kd" "t" Shape "sphere""#;
    let hidden = v3(&format!("{} AttributeBegin {} {ball} AttributeEnd {ball}", define(0.25), define(0.75)));
    assert_eq!([0, 1].map(|object| reflectance(&hidden, object, [0.0; 2]).x), [0.75, 0.25]);
}

#[test]
fn images_have_v_growing_upwards() {
    let scene =
        v4(r#"Texture "t" "spectrum" "imagemap" "string filename" "a.pfm" "string filter" "point" "float udelta" 0.5
        Material "diffuse" "texture reflectance" "t" Shape "sphere""#);
    assert_eq!(reflectance(&scene, 0, [0.01, 0.01]), Vec3A::new(0.5, 15.0 / 16.0, 0.0));
}

#[test]
fn a_textured_triangle_without_coordinates_has_pbrt_s() {
    let scene = v3(r#"Texture "t" "color" "imagemap" "string filename" "a.pfm" "float gamma" 1
        Material "matte" "texture Kd" "t"
        Shape "trianglemesh" "point P" [0 0 0 1 0 0 1 1 0 0 1 0] "integer indices" [0 1 2 0 2 3]"#);
    let mesh = mesh(&scene, 0);
    let corners = mesh.triangles[1].map(|i| (mesh.positions[i as usize].truncate(), mesh.uvs[i as usize]));
    assert_eq!(corners, [(Vec2::ZERO, Vec2::ZERO), (Vec2::ONE, Vec2::X), (Vec2::Y, Vec2::ONE)]);
}

#[test]
fn version_3_puts_its_camera_in_the_medium_that_the_file_ends_in() {
    let world = r#"Integrator "volpath" MakeNamedMedium "fog" "string type" "homogeneous" MediumInterface "" "fog"
        Shape "sphere""#;
    assert_eq!([v3(world), v4(world)].map(|scene| scene.camera.medium), [Some(0), None]);
}

#[test]
fn a_lamp_of_alpha_0_shines_in_version_4() {
    let scene = v4(r#"AreaLightSource "diffuse" Shape "sphere" "float alpha" 0"#);
    assert!(matches!(scattering(&scene, 0), Scattering::Invisible) && scene.objects[0].emission.is_some());
    assert!(scene.materials[scene.objects[0].material].opacity.is_none());
}

#[test]
fn a_file_that_is_cut_between_statements_is_refused() {
    let before = |word| &PBRT[..PBRT.find(word).unwrap()];
    let cases = [
        (before("LightSource"), "any shape or light"),
        (before("ObjectEnd"), "its ObjectEnd"),
        (before("AttributeEnd"), "its AttributeEnd"),
        (&PBRT.replace("Film \"rgb", "Film \"image"), "`WorldEnd`"),
        ("# nothing", "any shape or light"),
    ];
    for (text, cause) in cases {
        let shown = files(|_, text| text.to_owned()).with("a.pbrt", text).try_load("a.pbrt").unwrap_err().to_string();
        assert!(shown.contains(cause) && shown.contains("a.pbrt:"), "{shown}");
    }
}

#[test]
fn each_version_lays_out_its_environment_in_its_own_way() {
    let seen = |scene: &Description, direction: [f32; 3]| {
        let Light::Environment { map: Some(map), to_world, .. } = &scene.lights[0] else { panic!("no map") };
        let local = to_world.transpose() * Vec3A::from(direction).normalize();
        let (u, v) = ((local.x.atan2(-local.z) / (2.0 * PI)).rem_euclid(1.0), local.y.acos() / PI);
        let [x, y] = [(u, map.width), (v, map.height)].map(|(at, size)| ((at * size as f32) as u32).min(size - 1));
        map.texel((y * map.width + x) as usize, false).truncate().truncate()
    };
    let (old, new) = (
        v3(r#"LightSource "infinite" "string mapname" "a.pfm""#),
        v4(r#"LightSource "infinite" "string filename" "a.pfm""#),
    );
    let cases = [
        ([0.01, 0.01, 1.0], [0.125, 0.0], [0.5, 0.5]),
        ([1.0, 0.01, 0.01], [0.0, 0.5], [1.0, 0.5]),
        ([0.01, 1.0, 0.01], [0.25, 0.5], [0.5, 1.0]),
        ([-0.01, -0.01, -1.0], [0.625, 1.0], [0.0, 0.0]),
        ([-1.0, 1.0, -1.0], [0.375, 0.7], [0.16, 0.84]),
    ];
    for (direction, in_old, in_new) in cases {
        for (scene, expected) in [(&old, in_old), (&new, in_new)] {
            assert!(
                seen(scene, direction).abs_diff_eq(expected.into(), 0.07),
                "{direction:?}: {}",
                seen(scene, direction)
            );
        }
    }
}

#[test]
fn lights_have_their_versions_units() {
    let intensity = |scene: Description| match scene.lights[0] {
        Light::Point { intensity, .. } => mistrace::math::luminance(intensity),
        _ => panic!("not a point"),
    };
    let near = |a: f32, b: f32| assert!((a - b).abs() < 0.01 * b, "{a} for {b}");
    near(intensity(v4(r#"LightSource "point" "blackbody I" 3000 "float scale" 2"#)), 2.0);
    near(intensity(v4(r#"LightSource "point" "float power" 100"#)), 100.0 / (4.0 * PI));
    near(
        intensity(v4(r#"LightSource "spot" "float power" 1 "float coneangle" 60 "float conedeltaangle" 0"#)),
        1.0 / PI,
    );
    near(intensity(v3(r#"LightSource "point" "spectrum I" [500 3 600 3] "rgb scale" [2 2 2]"#)), 6.0);
    // At 5200 K the peak is where the eye is keenest.
    near(intensity(v3(r#"LightSource "point" "blackbody I" [5200 10]"#)), 9.9);
    near(intensity(load("a.pbrt", r#"Film "rgb" "float iso" 400 WorldBegin LightSource "point""#)), 4.0);
    let lamp = v4(r#"AreaLightSource "diffuse" "float power" 1 Shape "sphere" "float radius" 0.5"#);
    near(lamp.objects[0].emission.as_ref().unwrap().radiance.mean().x, 1.0 / (PI * PI));
    let sun = v4(r#"LightSource "distant" "point3 from" [0 2 0] "point3 to" [0 0 0]"#);
    assert!(matches!(sun.lights[0], Light::Distant { towards, .. } if towards == Vec3A::Y));
}

#[test]
fn roughness_is_remapped_by_version() {
    let alpha = |scene: Description| scattering(&scene, 0).roughness().map_or(0.0, |rough| rough.alpha_u.mean().x);
    assert_eq!(alpha(v4(r#"Material "conductor" "float roughness" 0.25 Shape "sphere""#)), 0.5);
    assert_eq!(
        alpha(v4(r#"Material "conductor" "float roughness" 0.25 "bool remaproughness" "false" Shape "sphere""#)),
        0.25
    );
    assert!((alpha(v3(r#"Material "metal" "float roughness" 0.1 Shape "sphere""#)) - 0.4618).abs() < 1e-3);
    assert!((alpha(v3(r#"Material "metal" "float roughness" 0 Shape "sphere""#)) - 0.0473).abs() < 1e-3);
    assert_eq!(alpha(v3(r#"Material "glass" Shape "sphere""#)), 0.0);
}

#[test]
fn every_material_loads_and_a_mix_runs_the_right_way() {
    let exact = "diffuse conductor dielectric thindielectric coateddiffuse diffusetransmission interface matte plastic \
        metal mirror glass substrate uber translucent disney";
    for kind in exact.split(' ') {
        assert_eq!(v4(&format!(r#"LightSource "point" Material "{kind}" Shape "sphere""#)).warnings, [""; 0]);
    }
    let parts = r#"MakeNamedMaterial "a" "string type" "diffuse" MakeNamedMaterial "b" "string type" "mirror""#;
    for names in [r#""string materials" ["a" "b"]"#, r#""string namedmaterial1" "b" "string namedmaterial2" "a""#] {
        let scene = v4(&format!(r#"{parts} Material "mix" {names} Shape "sphere""#));
        assert!(
            matches!(scattering(&scene, 0), Scattering::Blend { from, .. } if matches!(**from, Scattering::Diffuse { .. }))
        );
    }
}

#[test]
fn partial_quadrics_have_the_right_area_and_face_outwards() {
    let cases = [
        (r#""sphere" "float zmin" 0 "float phimax" 180"#, PI),
        (r#""disk" "float innerradius" 0.5 "float height" 1"#, 0.75 * PI),
        (r#""cylinder" "float phimax" 90"#, PI),
        (r#""cone""#, 2f32.sqrt() * PI),
        (r#""hyperboloid" "point p1" [1 0 0] "point p2" [1 0 1]"#, 2.0 * PI),
    ];
    for (shape, expected) in cases {
        let scene = v4(&format!("Shape {shape}"));
        let mesh = mesh(&scene, 0);
        assert!((area(mesh) / expected - 1.0).abs() < 2e-3, "{shape}: {}", area(mesh));
        assert!(mesh.positions.iter().zip(&mesh.normals).all(|(p, n)| p.dot(*n) > 0.5), "{shape}");
    }
}

#[test]
fn equal_quadrics_share_their_mesh() {
    let scene = v4(r#"Shape "cone" Translate 1 0 0 Shape "cone" "float height" 1 Shape "cone" "float height" 2"#);
    assert!(std::ptr::eq(mesh(&scene, 0), mesh(&scene, 1)) && !std::ptr::eq(mesh(&scene, 0), mesh(&scene, 2)));
}

#[test]
fn a_bilinear_patch_faces_along_u_cross_v() {
    let scene = v4(r#"Shape "bilinearmesh" "point3 P" [0 0 0  2 0 0  0 1 0  2 1 0]"#);
    let mesh = mesh(&scene, 0);
    let [a, b, c] = mesh.triangles[1].map(|i| mesh.positions[i as usize]);
    assert_eq!((area(mesh), (b - a).cross(c - a), mesh.uvs[1]), (2.0, 2.0 * Vec3::Z, Vec2::X));
}

#[test]
fn subdivision_lands_on_the_same_limit_surface_from_any_level() {
    let octahedron = r#""point3 P" [1 0 0 -1 0 0 0 1 0 0 -1 0 0 0 1 0 0 -1]
        "integer indices" [0 2 4 2 1 4 1 3 4 3 0 4 2 0 5 1 2 5 3 1 5 0 3 5]"#;
    for levels in 0..4 {
        let scene = v4(&format!(r#"Shape "loopsubdiv" "integer levels" {levels} {octahedron}"#));
        let mesh = mesh(&scene, 0);
        assert_eq!((mesh.triangles.len(), mesh.positions.len()), (8 << (2 * levels), 2 + (4 << (2 * levels))));
        assert!(mesh.positions[0].abs_diff_eq(0.5 * Vec3::X, 1e-6));
        assert!(mesh.normals[0].normalize().x < -0.999, "the front is clockwise");
    }
}

#[test]
fn a_long_list_reads_as_a_short_one_does() {
    let points = |comment: &str| (0..60_000).map(|i| format!("{i} 0.5 {}e-1{comment}\n", i % 7)).collect::<String>();
    let [plain, commented] = ["", " # ]"].map(|comment| {
        v4(&format!(r#"Shape "trianglemesh" "point3 P" [{}] "integer indices" [0 1 59999]"#, points(comment)))
    });
    assert!(mesh(&plain, 0).positions.len() == 60_000 && mesh(&plain, 0).positions == mesh(&commented, 0).positions);
}

#[test]
fn includes_keep_their_state_and_imports_do_not() {
    let part = r#"Translate 1 0 0 Shape "trianglemesh" "point3 P" [0 0 0 1 0 0 0 1 0]"#;
    let main = r#"WorldBegin Import "parts/b.pbrt" Include "parts/b.pbrt" Include "parts/b.pbrt""#;
    let scene = Folder::new().with("parts/b.pbrt", part).with("a.pbrt", main).load("a.pbrt");
    assert_eq!(scene.objects.iter().map(|object| object.to_world.translation.x).collect::<Vec<_>>(), [1.0, 1.0, 2.0]);
    assert!(std::ptr::eq(mesh(&scene, 0), mesh(&scene, 2)));
}

#[test]
fn nothing_is_dropped_in_silence() {
    let scene = v3(r#"Shape "curve" "point P" [0 0 0] Material "hair" Shape "sphere" "float radios" 2
        MakeNamedMedium "a" "string type" "heterogeneous" MakeNamedMedium "b" "string type" "homogeneous""#);
    for word in ["a.pbrt:3: Shape \"curve\"", "hair", "radios", "heterogeneous", "volpath"] {
        assert!(scene.warnings.iter().any(|warning| warning.contains(word)), "{word} in {:?}", scene.warnings);
    }
}

#[test]
fn the_spelling_of_a_file_does_not_matter() {
    let read = |name: &str, text: &str| content(files(|_, text| text.to_owned()).with(name, text).load(name));
    let edits = [
        format!("\u{feff}# Größe 光 \"\r\n{}", PBRT.replace('\n', " \t\r\n\r\n")),
        PBRT.replace("[ ", "[").replace(" ]", "]").replace("\" [", "\"[").replace('\n', "\t").trim_end().into(),
        PBRT.replace("1.0", "1").replace("0.001", "1E-3").replace("[ 6 ]", "6.0").replace("false", "[\"false\"]"),
        PBRT.replace("tex/oak wood.png", "Tex\\Oak Wood.PNG"),
    ];
    for text in edits {
        assert_eq!(read("größe.PBRT", &text), read("a.pbrt", PBRT), "{text}");
    }
}

#[test]
fn an_error_names_the_cause_and_the_line() {
    let doubling =
        (0..40).map(|i| format!(r#"Texture "t{}" "float" "mix" "texture tex1" "t{i}" "texture tex2" "t{i}" "#, i + 1));
    let doubling = format!(r#"Texture "t0" "float" "constant" {}"#, doubling.collect::<String>());
    let cases = [
        ("WorldBegin", "WorldBgin", 4, "did you mean `WorldBegin`"),
        ("WorldBegin", "Include \"a.pbrt\"", 4, "includes itself"),
        ("WorldBegin", &doubling, 4, "more than 128"),
        ("[ 40 ]", "[ 40,5 ]", 2, "decimal comma"),
        ("[ 40 ]", "[ nan ]", 2, "not a finite"),
        ("[ 40 ]", "[ 40 41 ]", 2, "one number"),
        ("[ 6 ]", "[ 0 ]", 3, "8x0"),
        ("oak wood.png", "oak wod.png", 6, "did you mean `oak wood.png`"),
        ("reflectance\" \"oak", "reflectance\" \"oka", 7, "did you mean `oak`"),
        ("\"coateddiffuse\"", "\"mix\" \"string materials\" [\"wood\" \"wood\"]", 7, "made of itself"),
        ("0 2 3 ]", "0 2 4 ]", 11, "no vertex number 4"),
        ("0 2 3 ]", "0 2 -1 ]", 11, "no vertex number -1"),
        ("0 2 3 ]", "0 2 ]", 11, "groups of 3"),
        ("levels\" 1", "levels\" 30", 12, "more than"),
        ("Scale 2 2 2", "Scale 2 0 2", 21, "singular"),
        ("Instance \"thing", "Instance \"thong", 17, "did you mean `thing`"),
        ("\"sphere\"", "\"spehre\"", 21, "did you mean `sphere`"),
        ("square.ply\"", "square.ply", 23, "no closing quote"),
        ("square.ply", "round.ply", 23, "cannot find the file"),
    ];
    for (old, new, line, cause) in cases {
        let error =
            files(|_, text| text.to_owned()).with("a.pbrt", PBRT.replace(old, new)).try_load("a.pbrt").unwrap_err();
        assert!(error.message.contains(cause) && error.place.as_ref().unwrap().line() == line, "{new}: {error}");
    }
}
