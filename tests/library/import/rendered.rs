//! Each format's conventions, as they come out in the picture.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI, TAU};

use glam::{Affine3A, Quat, Vec2, Vec3};
use mistrace::description::*;
use mistrace::film::{Layers, PixelStats};
use mistrace::render::{Budget, Render, Settings};
use mistrace::scene::Scene;

use super::*;

fn render(description: &Description, [width, height]: [u32; 2], samples: u32) -> Layers {
    let film = Film { width, height, filter: Filter::Box };
    let scene = Scene::new(&Description { film, ..description.clone() }).unwrap();
    let mut render = Render::new(&scene, Settings { strategy: "power".parse().unwrap(), ..Settings::of(&scene) });
    render.run(&Budget::samples(samples));
    render.layers()
}

#[test]
fn the_field_of_view_spans_each_format_s_own_side() {
    // A camera of 90 degrees is 1 away from a lamp of side 0.5, which so covers a quarter of that side.
    let mitsuba = |axis| {
        let sensor = format!("<sensor type='perspective'><float name='fov' value='90'/>{axis}</sensor>");
        let lamp = "<transform name='to_world'><scale value='0.25'/><rotate y='1' angle='180'/><translate z='1'/>\
            </transform><emitter type='area'/>";
        load("a.xml", format!("<scene version='3.0.0'>{sensor}<shape type='rectangle'>{lamp}</shape></scene>"))
    };
    let pbrt = r#"Camera "perspective" "float fov" 90 WorldBegin AreaLightSource "diffuse"
        Shape "bilinearmesh" "point3 P" [-.25 -.25 1  -.25 .25 1  .25 -.25 1  .25 .25 1]"#;
    let gltf = gltf::edited(|file| {
        file["scenes"][0]["nodes"] = serde_json::json!([0, 1]);
        file["nodes"] = serde_json::json!([
            { "mesh": 0, "scale": [0.5, 0.5, 1], "translation": [-0.25, -0.25, -1] },
            { "camera": 0 },
        ]);
        file["cameras"] = serde_json::json!([{ "type": "perspective", "perspective": { "yfov": FRAC_PI_2 } }]);
        file["materials"][0] = serde_json::json!({ "emissiveFactor": [1, 1, 1] });
    });
    let cases = [
        ("Mitsuba", mitsuba(""), [16, 8]),
        ("Mitsuba's fov_axis", mitsuba("<string name='fov_axis' value='y'/>"), [8, 16]),
        ("pbrt", load("a.pbrt", pbrt), [8, 8]),
        ("glTF", gltf, [8, 16]),
    ];
    for (name, scene, sides) in cases {
        for (size @ [width, height], side) in [[64, 32], [32, 64]].into_iter().zip(sides) {
            for (pixel, at) in render(&scene, size, 4).pixels.iter().zip(0..) {
                let is_within = |at: u32, length: u32| (2 * at + 1).abs_diff(length) < side;
                let expected = f32::from(is_within(at % width, width) && is_within(at / width, height));
                assert!((pixel.color.x - expected).abs() < 0.3, "{name} at {width}x{height}: pixel {at}");
            }
        }
    }
}

/// Red, green or blue for the axis nearest to a direction, and their complements for the negative axes.
fn axis_color(direction: Vec3) -> Vec3 {
    let axis = direction.abs().max_position();
    if direction[axis] > 0.0 { Vec3::AXES[axis] } else { 1.0 - Vec3::AXES[axis] }
}

/// A PFM of [`axis_color`], with a layout that takes a point of the unit square, from its top left, to a direction.
fn axis_map(layout: fn(Vec2) -> Vec3) -> Vec<u8> {
    let points = (0..64 * 64).map(|i| Vec2::new((i % 64) as f32 + 0.5, (63 - i / 64) as f32 + 0.5) / 64.0);
    let numbers = points.flat_map(|point| axis_color(layout(point)).to_array());
    b"PF\n64 64\n-1\n".iter().copied().chain(numbers.flat_map(f32::to_le_bytes)).collect()
}

#[test]
fn a_rotation_turns_each_format_s_map_as_a_background_and_as_a_light() {
    let mitsuba: fn(Vec2) -> Vec3 = |at| {
        let (around, down) = (Vec2::from_angle(TAU * at.x), Vec2::from_angle(PI * at.y));
        Vec3::new(around.y * down.y, down.x, -around.x * down.y)
    };
    let version_3: fn(Vec2) -> Vec3 = |at| (Vec2::from_angle(TAU * at.x) * (PI * at.y).sin()).extend((PI * at.y).cos());
    let version_4: fn(Vec2) -> Vec3 = |at| {
        let centred = 2.0 * at - 1.0;
        let (quadrant, above) = (centred.abs(), 1.0 - centred.abs().element_sum());
        let ring = (1.0 - above.abs()).max(1e-6);
        let around = Vec2::from_angle(FRAC_PI_4 * ((quadrant.y - quadrant.x) / ring + 1.0)).copysign(centred);
        (around * ring * (2.0 - ring * ring).sqrt()).extend((1.0 - ring * ring).copysign(above))
    };
    let xml = "<scene version='3.0.0'><emitter type='envmap'><string name='filename' value='a.pfm'/>\
        <transform name='to_world'><rotate y='1' angle='90'/></transform></emitter></scene>";
    let cases = [
        ("a.xml", xml, mitsuba),
        ("3.pbrt", r#"WorldBegin Rotate 90 0 1 0 LightSource "infinite" "string mapname" "a.pfm" WorldEnd"#, version_3),
        ("4.pbrt", r#"WorldBegin Rotate 90 0 1 0 LightSource "infinite" "string filename" "a.pfm""#, version_4),
    ];
    for (name, text, layout) in cases {
        let sky = Folder::new().with("a.pfm", axis_map(layout)).with(name, text).load(name);
        for axis in Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
            let color = axis_color(Quat::from_rotation_y(-FRAC_PI_2) * axis);
            let looking = |along: Vec3| Camera {
                to_world: look_at(-along, Vec3::ZERO, axis.any_orthonormal_vector()).unwrap(),
                projection: Projection::Perspective { fov: 1.0 },
                ..Camera::default()
            };
            let mut scene = Description { camera: looking(axis), ..sky.clone() };
            assert!(render(&scene, [1, 1], 1).pixels[0].color.abs_diff_eq(color, 1e-4), "{name}, towards {axis}");

            // A white card takes 55.4% of its light from the face of the cube ahead. The four beside it average to grey.
            let white = scene.add_material(Material::new(Scattering::Diffuse { reflectance: Texture::grey(1.0) }));
            let to_world = Affine3A::from_quat(Quat::from_rotation_arc(Vec3::Z, axis));
            scene.objects.push(Object { to_world, ..Object::new(Shape::Rectangle, white) });
            scene.camera = looking(-axis);
            let PixelStats { color: lit, color_variance, .. } = render(&scene, [1, 1], 2000).pixels[0];
            let allowed = 0.02 + 5.0 * color_variance.max_element().sqrt();
            assert!(lit.abs_diff_eq(0.554 * color + 0.223, allowed) && allowed < 0.15, "{name}, facing {axis}: {lit}");
        }
    }
}

#[test]
fn a_render_used_as_a_texture_gives_back_its_values() {
    let lamp = |emission: &str| {
        let text =
            format!("camera.from = [0, 0, 1]\n[[objects]]\nshape = 'sphere'\nradius = 0.9\nemission = {emission}");
        Folder::new().with("a.toml", text)
    };
    let (first, second) = (render(&lamp("[0.5, 40, 1]").load("a.toml"), [2, 2], 2), lamp("'render.exr'"));
    mistrace::output::write_render(&second.path(""), &first, &Default::default(), &Default::default()).unwrap();
    assert_eq!(render(&second.load("a.toml"), [1, 1], 2).pixels[0].color, Vec3::new(0.5, 40.0, 1.0));
}

/// A shadow ray could cross such a boundary back and forth for ever.
#[test]
fn a_lamp_within_rounding_of_a_medium_s_boundary_is_reached() {
    let scene = r#"camera = { from = [0, 1, 5], medium = "fog" }
        render.max_depth = 5
        media.fog = { scattering = 0.1 }
        objects = [
            { shape = "surface", point = "u, v, sin(90 * u)", steps = 2, emission = 2 },
            { shape = "box", size = [1e11, 360, 1], rotate = [10, 0, -1], inside = "fog" },
        ]"#;
    assert!(render(&load("a.toml", scene), [8, 8], 16).mean().x > 0.0);
}
