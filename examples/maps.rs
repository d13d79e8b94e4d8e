//! Builds a scene in code, renders it with two strategies, and reads their maps: `cargo run --example maps`.

use mistrace::description::{Description, Emission, Material, Object, Scattering, Shape, Texture, look_at};
use mistrace::film::Status;
use mistrace::glam::{Affine3A, Vec3, vec3};
use mistrace::output::{Style, Summary, write_render};
use mistrace::render::{Budget, Render, Settings};
use mistrace::scene::Scene;

/// A ball on a floor under a small lamp, with `z` up.
fn describe() -> Description {
    let mut scene = Description::default();
    (scene.film.width, scene.film.height) = (160, 120);
    scene.camera.to_world = look_at(vec3(0.0, -8.0, 4.0), Vec3::Z, Vec3::Z).expect("the view is not vertical");
    let grey = scene.add_material(Material::new(Scattering::Diffuse { reflectance: Texture::grey(0.6) }));
    let placed = |shape, size: f32, position| {
        let to_world = Affine3A::from_translation(position) * Affine3A::from_scale(Vec3::splat(size));
        Object { to_world, ..Object::new(shape, grey) }
    };
    let emission = Some(Emission { radiance: Texture::grey(100.0), two_sided: false });
    scene.objects = vec![
        placed(Shape::Rectangle, 20.0, Vec3::ZERO),
        placed(Shape::Sphere, 1.0, Vec3::Z),
        Object { emission, ..placed(Shape::Sphere, 0.5, vec3(-3.0, -2.0, 5.0)) },
    ];
    scene
}

fn main() -> anyhow::Result<()> {
    let scene = Scene::new(&describe())?;
    for name in ["bsdf", "power"] {
        let started = std::time::Instant::now();
        let strategy = name.parse().map_err(anyhow::Error::msg)?;
        let mut render = Render::new(&scene, Settings { strategy, ..Settings::of(&scene) });
        render.run(&Budget::samples(64));

        let layers = render.layers();
        let floor = layers.pixels[100 * layers.width as usize + 40];
        println!("{name}: {:.0}% of the pixels have too few hits", 100.0 * layers.share(Status::TooFewSamples));
        println!(
            "  pixel 40,100 is {:.3} ± {:.3}, with an ESS of {:.1}: {:?}",
            floor.color.y,
            floor.variance.sqrt(),
            floor.ess,
            floor.status
        );

        let summary = Summary::of("ball", &render, &layers, started.elapsed().as_secs_f64(), &[]);
        write_render(format!("renders/ball/{name}").as_ref(), &layers, &summary, &Style::default())?;
    }
    Ok(())
}
