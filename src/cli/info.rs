//! `mistrace info`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::arguments::SceneArguments;
use super::console::Console;
use crate::description::{Filter, Light, Object, Projection, Shape};
use crate::math::{Bounds, Vector};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  mistrace info cornell-box\n  mistrace info room.xml --json")]
pub struct Arguments {
    #[command(flatten)]
    scene: SceneArguments,
}

pub fn run(arguments: Arguments, console: &Console) -> Result<ExitCode> {
    let scene = arguments.scene.describe()?;
    let triangles = |object: &Object| if let Shape::Mesh(mesh) = &object.shape { mesh.triangles.len() } else { 0 };
    let lights = |is_kind: fn(&&Light) -> bool| scene.lights.iter().filter(is_kind).count();
    let bounds = scene.boxes().fold(Bounds::EMPTY, Bounds::union);
    let point = |v: Vector| format!("({}, {}, {})", v.x, v.y, v.z);
    let view = match scene.camera.projection {
        Projection::Perspective { fov } => format!("perspective, {fov}°"),
        Projection::Orthographic { extent } => format!("orthographic, {extent} across"),
    };
    let filter = match scene.film.filter {
        Filter::Box => "box".to_owned(),
        Filter::Tent { radius } => format!("tent, radius {radius}"),
        Filter::Gaussian { sigma } => format!("Gaussian, σ = {sigma}"),
    };
    let facts = [
        ("scene", json!(scene.name)),
        ("width", json!(scene.film.width)),
        ("height", json!(scene.film.height)),
        ("filter", json!(filter)),
        ("spp", json!(scene.samples)),
        ("max_depth", json!(scene.max_depth)),
        ("camera", json!(format!("{view}, at {}", point(scene.camera.to_world.translation)))),
        ("bounds", json!((!bounds.is_empty()).then(|| format!("{} to {}", point(bounds.min), point(bounds.max))))),
        ("objects", json!(scene.all_objects().count())),
        ("triangles", json!(scene.all_objects().map(triangles).sum::<usize>())),
        ("instances", json!(scene.instances.len())),
        ("materials", json!(scene.materials.len())),
        ("media", json!(scene.media.len())),
        ("area_lights", json!(scene.all_objects().filter(|object| object.emission.is_some()).count())),
        ("point_lights", json!(lights(|light| matches!(light, Light::Point { .. })))),
        ("distant_lights", json!(lights(|light| matches!(light, Light::Distant { .. })))),
        ("environments", json!(lights(|light| matches!(light, Light::Environment { .. })))),
        ("files", json!(scene.sources.len())),
    ];
    if console.json {
        let facts = facts.into_iter().chain([("warnings", json!(scene.warnings))]);
        console.summary(&facts.map(|(key, value)| (key.to_owned(), value)).collect::<serde_json::Map<_, _>>())?;
        return Ok(ExitCode::SUCCESS);
    }
    for (key, value) in facts {
        let text = value.as_str().map_or_else(|| value.to_string().replace("null", "none"), str::to_owned);
        console.print(format_args!("{:16}{text}", key.replace('_', " ")));
    }
    console.print(if scene.warnings.is_empty() {
        "\nNothing was approximated or ignored."
    } else {
        "\nApproximated or ignored:"
    });
    scene.warnings.iter().for_each(|warning| console.print(format_args!("- {warning}")));
    Ok(ExitCode::SUCCESS)
}
