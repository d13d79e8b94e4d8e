use base64::Engine;
use glam::{Vec2, Vec3, Vec3A, Vec4};
use mistrace::description::*;
use mistrace::texture::TexturePoint;
use serde_json::{Value, json};

use super::*;

/// A square's corners, each followed by its colour in bytes; then indices, and a point.
fn buffer() -> Vec<u8> {
    let corners = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.0_f32]];
    let vertices = corners.map(|corner| [corner.map(f32::to_le_bytes).concat(), vec![255, 51, 0, 255]].concat());
    [vertices.concat(), [0, 1, 2, 2, 1, 3].map(u16::to_le_bytes).concat(), [7.0; 3].map(f32::to_le_bytes).concat()]
        .concat()
}

fn square() -> Value {
    json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "indices": 1, "material": 0 }] }],
        "materials": [{ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }],
        "textures": [{ "source": 0 }],
        "images": [{ "uri": "tex/oak%20wood.png" }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3" },
            { "bufferView": 1, "componentType": 5123, "count": 6, "type": "SCALAR" },
            { "bufferView": 0, "byteOffset": 12, "componentType": 5121, "normalized": true, "count": 4, "type": "VEC3" },
        ],
        "bufferViews": [
            { "buffer": 0, "byteLength": 64, "byteStride": 16 },
            { "buffer": 0, "byteOffset": 64, "byteLength": 24 },
        ],
        "buffers": [{ "byteLength": 88, "uri": "square.bin" }],
    })
}

fn folder() -> Folder {
    files(|_, text| text.to_owned()).with("square.bin", buffer())
}

pub fn edited(edit: impl Fn(&mut Value)) -> Description {
    let mut file = square();
    edit(&mut file);
    folder().with("a.gltf", file.to_string()).load("a.gltf")
}

/// The square in one binary file, but for its texture.
pub fn glb() -> Vec<u8> {
    let mut file = square();
    file["buffers"][0] = json!({ "byteLength": 88 });
    let chunk = |kind: &[u8], bytes: &[u8]| [&(bytes.len() as u32).to_le_bytes(), kind, bytes].concat();
    let chunks = [chunk(b"JSON", format!("{:768}", file.to_string()).as_bytes()), chunk(b"BIN\0", &buffer())].concat();
    [&b"glTF\x02\0\0\0"[..], &(12 + chunks.len() as u32).to_le_bytes(), &chunks].concat()
}

fn model(scene: &Description) -> &MetallicRoughness {
    let Scattering::MetallicRoughness(model) = &scene.materials[0].scattering else { panic!("not glTF's material") };
    model
}

#[test]
fn the_packing_and_spelling_of_a_file_do_not_matter() {
    let text = serde_json::to_string_pretty(&square()).unwrap();
    let embedded = format!("data:application/gltf-buffer;base64,{}", base64::prelude::BASE64_STANDARD.encode(buffer()));
    let variants = [
        ("b.GLB", glb()),
        ("größe 光.gltf", format!("\u{feff}{}\r\n", text.replace('\n', " \t\r\n")).into()),
        ("b.gltf", text.replace("square.bin", &embedded).into()),
        ("b.gltf", text.replace("tex/oak%20wood.png", "Tex\\\\Oak Wood.PNG").replace(": 4,", ": 4.0,").into()),
    ];
    for (name, bytes) in variants {
        assert_eq!(content(folder().with(name, bytes).load(name)), content(edited(|_| {})), "{name}");
    }
}

#[test]
fn strips_and_fans_keep_their_winding() {
    for (mode, expected) in [(5, [[0, 1, 2], [1, 3, 2]]), (6, [[1, 2, 0], [2, 3, 0]])] {
        let scene = edited(|file| {
            file["meshes"][0]["primitives"][0] = json!({ "attributes": { "POSITION": 0 }, "mode": mode })
        });
        assert_eq!(mesh(&scene, 0).triangles, expected);
    }
}

#[test]
fn sparse_values_and_morph_targets_move_vertices() {
    let sparse = json!({
        "count": 1,
        "indices": { "bufferView": 1, "byteOffset": 2, "componentType": 5123 },
        "values": { "bufferView": 1, "byteOffset": 12 },
    });
    let scene = edited(|file| file["accessors"][0]["sparse"] = sparse.clone());
    assert_eq!(mesh(&scene, 0).positions[1..3], [Vec3::splat(7.0), Vec3::Y]);
    let scene = edited(|file| {
        file["accessors"][2] = json!({ "componentType": 5126, "count": 4, "type": "VEC3", "sparse": sparse });
        file["meshes"][0]["primitives"][0]["targets"] = json!([{ "POSITION": 2 }]);
        file["meshes"][0]["weights"] = json!([0.5]);
    });
    assert_eq!(mesh(&scene, 0).positions[1..3], [Vec3::new(4.5, 3.5, 3.5), Vec3::Y]);
}

#[test]
fn joints_pose_a_skin_and_its_own_node_does_not() {
    let bind = glam::Mat4::from_translation(Vec3::NEG_Y).to_cols_array();
    let matrices = [bind, glam::Mat4::IDENTITY.to_cols_array()].concat().into_iter().flat_map(f32::to_le_bytes);
    // Each vertex has the joints 0 and 1, with the weights 0.8 and 0.2.
    let bytes: Vec<u8> = matrices.chain([0, 1, 0, 0, 204, 51, 0, 0].repeat(4)).collect();
    let uri = format!("data:;base64,{}", base64::prelude::BASE64_STANDARD.encode(bytes));
    let scene = edited(|file| {
        let mut push = |key: &str, value| file[key].as_array_mut().unwrap().push(value);
        push("buffers", json!({ "uri": uri }));
        push("bufferViews", json!({ "buffer": 1, "byteLength": 160 }));
        push("bufferViews", json!({ "buffer": 1, "byteOffset": 128, "byteLength": 32, "byteStride": 8 }));
        push("accessors", json!({ "bufferView": 2, "componentType": 5126, "count": 2, "type": "MAT4" }));
        for (offset, normalized) in [(0, false), (4, true)] {
            let mut accessor = json!({ "bufferView": 3, "componentType": 5121, "count": 4, "type": "VEC4" });
            (accessor["byteOffset"], accessor["normalized"]) = (json!(offset), json!(normalized));
            push("accessors", accessor);
        }
        file["meshes"][0]["primitives"][0]["attributes"] = json!({ "POSITION": 0, "JOINTS_0": 4, "WEIGHTS_0": 5 });
        file["skins"] = json!([{ "joints": [1, 2], "inverseBindMatrices": 3 }]);
        file["scenes"][0]["nodes"] = json!([0, 1, 2]);
        file["nodes"] =
            json!([{ "mesh": 0, "skin": 0, "scale": [9, 9, 9] }, { "scale": [2, 2, 2] }, { "translation": [0, 0, 5] }]);
    });
    let expected = 0.8 * Vec3::new(2.0, -2.0, 0.0) + 0.2 * Vec3::new(1.0, 0.0, 5.0);
    assert!(scene.objects[0].to_world.transform_point3(mesh(&scene, 0).positions[1]).abs_diff_eq(expected, 1e-5));
}

#[test]
fn nodes_compose_and_share_their_mesh() {
    let scene = edited(|file| {
        file["nodes"] = json!([
            { "children": [1, 2, 3], "rotation": [0, 0, 0.6, 0.6], "scale": [2, 2, 2], "translation": [0, 0, 1] },
            { "mesh": 0, "translation": [1, 0, 0] },
            { "mesh": 0, "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 3, 1] },
            { "mesh": 0, "scale": [0, 0, 0] },
        ]);
    });
    assert_eq!((scene.objects.len(), scene.groups.len()), (0, 1));
    let origins: Vec<_> = scene.instances.iter().map(|instance| instance.to_world.translation.round()).collect();
    assert_eq!(origins, [Vec3A::new(0.0, 2.0, 1.0), Vec3A::new(0.0, 0.0, 7.0)]);
    let instancing = json!({ "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": 0 } } });
    let scene = edited(|file| file["nodes"][0]["extensions"] = instancing.clone());
    assert_eq!(scene.instances[3].to_world.translation, Vec3A::new(1.0, 1.0, 0.0));
}

#[test]
fn colours_are_srgb_and_the_other_textures_are_not() {
    let scene = edited(|file| {
        file["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"] = json!(2);
        file["materials"][0] = json!({
            "pbrMetallicRoughness": {
                "baseColorFactor": [1, 1, 1, 0.4],
                "baseColorTexture": { "index": 0 },
                "metallicRoughnessTexture": { "index": 0, "extensions": { "KHR_texture_transform": { "offset": [0.5, 0] } } },
            },
            "alphaMode": "MASK",
            "emissiveFactor": [1, 0, 0],
            "extensions": { "KHR_materials_emissive_strength": { "emissiveStrength": 5 } },
        });
    });
    let at = TexturePoint { uv: Vec2::new(0.25, 0.5), color: mesh(&scene, 0).colors[0] };
    assert_eq!(at.color, Vec4::new(1.0, 0.2, 0.0, 1.0));
    assert!(model(&scene).base_color.color(&at).abs_diff_eq(Vec3A::new(0.503, 0.1006, 0.0), 1e-3));
    assert_eq!(
        [&model(&scene).roughness, &model(&scene).metallic].map(|map| map.scalar(&at)),
        [20.0 / 255.0, 30.0 / 255.0]
    );
    assert_eq!(scene.materials[0].opacity.as_ref().unwrap().scalar(&at), 0.0);
    assert_eq!(scene.objects[0].emission.as_ref().unwrap().radiance.color(&at), 5.0 * Vec3A::X);
    assert!(scene.materials[0].hidden_back);
}

#[test]
fn a_volume_refracts_and_absorbs() {
    let scene = edited(|file| {
        file["materials"][0]["extensions"] = json!({
            "KHR_materials_transmission": { "transmissionFactor": 1 },
            "KHR_materials_ior": { "ior": 1.33 },
            "KHR_materials_volume": { "thicknessFactor": 1, "attenuationDistance": 2, "attenuationColor": [1, 0.5, 0.25] },
        });
    });
    assert!(model(&scene).solid && model(&scene).ior == 1.33 && model(&scene).transmission.is_white());
    assert_eq!(scene.objects[0].media, Some(MediumBoundary { inside: Some(0), outside: None }));
    assert!((-2.0 * scene.media[0].absorption).exp().abs_diff_eq(Vec3A::new(1.0, 0.5, 0.25), 1e-6));
}

#[test]
fn cameras_span_the_height_and_lights_shine_along_minus_z() {
    for (generator, expected) in [("any", 1366.0), ("Khronos glTF Blender I/O v4.2.57", 2.0)] {
        let scene = edited(|file| {
            file["asset"]["generator"] = json!(generator);
            file["cameras"] =
                json!([{ "type": "perspective", "perspective": { "yfov": 1, "aspectRatio": 0.5, "znear": 0.1 } }]);
            file["extensions"] =
                json!({ "KHR_lights_punctual": { "lights": [{ "type": "spot", "intensity": 1366 }] } });
            file["nodes"][0] = json!({ "camera": 0, "extensions": { "KHR_lights_punctual": { "light": 0 } } });
        });
        assert_eq!(
            (scene.camera.projection, scene.camera.axis),
            (Projection::Perspective { fov: 1f32.to_degrees() }, FovAxis::Height)
        );
        assert_eq!(2 * scene.film.width, scene.film.height);
        let Light::Point { intensity, spot: Some(spot), .. } = scene.lights[0] else { panic!("not a spot") };
        assert!((intensity.x - expected).abs() < 1e-3 && spot.axis == Vec3A::NEG_Z);
    }
}

#[test]
fn nothing_is_dropped_in_silence() {
    let scene = edited(|file| {
        file["extensionsUsed"] = json!(["KHR_materials_sheen"]);
        file["animations"] = json!([{}]);
        file["meshes"][0]["primitives"][0]["mode"] = json!(1);
    });
    for word in ["sheen", "animation", "lines"] {
        assert!(scene.warnings.iter().any(|warning| warning.contains(word)), "{word} in {:?}", scene.warnings);
    }
}

#[test]
fn an_error_names_the_cause_and_the_line() {
    // A line for each top-level key, from line 2.
    let file = square();
    let lines: Vec<_> = file.as_object().unwrap().iter().map(|(key, value)| format!("\"{key}\":{value}")).collect();
    let text = format!("{{\n{}\n}}", lines.join(",\n"));
    let cases = [
        ("\"2.0\"", "\"1.0\"", 1, "not version 2"),
        ("\"scenes\"", "\"extensionsRequired\":[\"KHR_draco_mesh_compression\"],\"scenes\"", 1, "without compression"),
        ("\"mesh\":0", "\"mesh\":0,,", 4, "not valid JSON"),
        ("\"mesh\":0", "\"mesh\":3", 4, "no meshes[3]"),
        ("\"mesh\":0", "\"children\":[0]", 4, "its own ancestor"),
        ("\"mesh\":0", "\"scale\":[1,1e99,1]", 4, "finite number"),
        ("\"count\":4", "\"count\":3", 5, "no vertex number 3"),
        ("oak%20wood", "oak%20wod", 8, "did you mean `oak wood.png`"),
        ("\"count\":4", "\"count\":1000000000", 9, "too short"),
        (
            "\"bufferView\":0,\"componentType\":5126,\"count\":4",
            "\"componentType\":5126,\"count\":1000000000",
            9,
            "too short",
        ),
        ("\"byteLength\":24", "\"byteLength\":25", 10, "past the end"),
        ("square.bin", "round.bin", 11, "cannot find the file"),
        ("square.bin", "data:;base64,*", 11, "base64"),
    ];
    for (old, new, line, cause) in cases {
        let error = folder().with("a.gltf", text.replace(old, new)).try_load("a.gltf").unwrap_err();
        assert!(error.message.contains(cause) && error.place.as_ref().unwrap().line() == line, "{new}: {error}");
    }
}
