//! The `[render]` and `[camera]` tables. What they leave out stays as an imported scene has it.

use glam::{Affine3A, Vec3};

use super::table::{Table, Value};
use super::{Reader, look_up};
use crate::description::{Filter, FovAxis, Projection, look_at};
use crate::import::Result;

impl Reader<'_> {
    pub(super) fn render(&mut self, table: &Table) -> Result<()> {
        let scene = &mut self.scene;
        if let Some(size) = table.get("size") {
            let [width, height] = size.wholes(1)?[..] else { return Err(size.expected("[width, height]")) };
            (scene.film.width, scene.film.height) = (width, height);
            scene.film.check().map_err(|message| size.error(message))?;
        }
        let filters = [
            ("box", Filter::Box),
            ("tent", Filter::Tent { radius: 1.0 }),
            ("gaussian", Filter::Gaussian { sigma: 0.5 }),
        ];
        scene.film.filter = table.or("filter", |filter| filter.choice(&filters), scene.film.filter)?;
        if let Filter::Tent { radius: size } | Filter::Gaussian { sigma: size } = &mut scene.film.filter {
            *size = table.number("filter_size", *size)?;
        }
        scene.samples = table.optional("samples", |samples| samples.whole(1))?.or(scene.samples);
        let depth = |depth: Value| if depth.number()? == -1.0 { Ok(None) } else { depth.whole(0).map(Some) };
        scene.max_depth = table.or("max_depth", depth, scene.max_depth)?;
        scene.film.check().map_err(|message| table.value.error(message))
    }

    /// Returns whether the table places the camera.
    pub(super) fn camera(&mut self, table: &Table, imported: bool) -> Result<bool> {
        use FovAxis::*;
        let camera = &mut self.scene.camera;
        let (from, at) = (table.optional("from", Value::vector)?, table.optional("at", Value::vector)?);
        let up = table.optional("up", Value::direction)?;
        let placed = from.is_some() || at.is_some() || up.is_some();
        if placed {
            let from = if imported {
                from.unwrap_or(camera.to_world.translation.into())
            } else {
                table.require("from")?.vector()?
            };
            let ahead = if imported { from - Vec3::from(camera.to_world.z_axis) } else { Vec3::ZERO };
            if at.is_some() || !imported {
                camera.focus_distance = from.distance(at.unwrap_or(ahead));
            }
            let failed = || table.value.error("the camera looks at its own position, or straight along `up`");
            camera.place(look_at(from, at.unwrap_or(ahead), up.unwrap_or(camera.upright())).ok_or_else(failed)?);
        }
        if table.flag("mirror", false)? {
            camera.to_world *= Affine3A::from_scale(Vec3::new(-1.0, 1.0, 1.0));
        }
        camera.projection = match (table.optional("fov", Value::number)?, table.optional("extent", Value::number)?) {
            (Some(_), Some(_)) => return Err(table.value.error("a camera has `fov` or `extent`, not both")),
            (Some(fov), None) => Projection::Perspective { fov },
            (None, Some(extent)) => Projection::Orthographic { extent },
            (None, None) => camera.projection,
        };
        let axes =
            [("width", Width), ("height", Height), ("diagonal", Diagonal), ("smaller", Smaller), ("larger", Larger)];
        camera.axis = table.or("axis", |axis| axis.choice(&axes), camera.axis)?;
        camera.aperture_radius = table.number("aperture", camera.aperture_radius)?;
        camera.focus_distance = table.number("focus", camera.focus_distance)?;
        camera.near_clip = table.number("near", camera.near_clip)?;
        camera.medium = table.optional("medium", |name| look_up("medium", &self.names.media, name))?.or(camera.medium);
        if !placed && !imported {
            table.require("from")?;
        }
        camera.check().map_err(|message| table.value.error(message))?;
        Ok(placed)
    }
}
