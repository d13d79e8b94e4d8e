use super::tree::Plugin;
use super::{ABOUT_TURN, Importer};
use crate::description::{Camera, Film, Filter, FovAxis, Projection};
use crate::import::Result;
use crate::import::number::parse_number;

impl Importer<'_> {
    /// Takes the camera, film and sample count. Returns whether the sensor is a camera that can be drawn.
    pub(super) fn sensor(&mut self, plugin: Plugin) -> Result<bool> {
        self.scene.film.filter = Filter::Gaussian { sigma: 0.5 };
        if let Some(film) = plugin.child("film") {
            self.scene.film = self.film(film)?;
        }
        if let Some(sampler) = plugin.child("sampler") {
            self.scene.samples = Some(sampler.integer("sample_count", 1)?.unwrap_or(4) as u32);
            sampler.accept_all();
        }
        let (projection, axis) = match plugin.kind.as_str() {
            "perspective" | "thinlens" | "perspective_rdist" => perspective(plugin)?,
            "orthographic" | "telecentric" => (Projection::Orthographic { extent: 2.0 }, FovAxis::Width),
            "spherical" | "distant" | "batch" | "radiancemeter" | "irradiancemeter" | "fluencemeter" => {
                self.inexact(plugin, "is not supported");
                return Ok(false);
            }
            _ => return Err(plugin.unknown_kind(&["perspective", "thinlens", "orthographic"])),
        };
        let far_clip = plugin.number_or("far_clip", 1e4)?;
        plugin.accept(&["shutter_open", "shutter_close"]);
        if plugin.number_or("principal_point_offset_x", 0.0)?.hypot(plugin.number_or("principal_point_offset_y", 0.0)?)
            > 0.0
        {
            self.scene.warn("the camera's principal point offset is ignored");
        }
        self.scene.camera = Camera {
            to_world: plugin.transform("to_world")? * ABOUT_TURN,
            projection,
            axis,
            aperture_radius: if plugin.kind == "thinlens" { plugin.number_or("aperture_radius", 0.0)? } else { 0.0 },
            focus_distance: plugin.number_or("focus_distance", far_clip)?,
            near_clip: plugin.number_or("near_clip", 1e-2)?,
            medium: plugin.child("medium").map_or(Ok(None), |medium| self.medium(medium))?,
        };
        self.scene.camera.check().map_err(|message| plugin.place.error(message))?;
        Ok(true)
    }

    fn film(&mut self, plugin: Plugin) -> Result<Film> {
        let film = Film {
            width: plugin.integer("width", 0)?.unwrap_or(768) as u32,
            height: plugin.integer("height", 0)?.unwrap_or(576) as u32,
            filter: plugin
                .child("rfilter")
                .map_or(Ok(Filter::Gaussian { sigma: 0.5 }), |filter| self.filter(filter))?,
        };
        // These are about Mitsuba's own output files.
        plugin.accept(&["file_format", "pixel_format", "component_format", "banner", "attach_log", "gamma"]);
        plugin.accept(&["high_quality_edges", "sample_border", "compensate"]);
        film.check().map_err(|message| plugin.place.error(message))?;
        Ok(film)
    }

    fn filter(&mut self, plugin: Plugin) -> Result<Filter> {
        Ok(match plugin.kind.as_str() {
            "box" => Filter::Box,
            "tent" => Filter::Tent { radius: plugin.number_or("radius", 1.0)? },
            "gaussian" => Filter::Gaussian { sigma: plugin.number_or("stddev", 0.5)? },
            "mitchell" | "catmullrom" | "lanczos" => {
                self.inexact(plugin, "is drawn as a tent filter");
                Filter::Tent { radius: 1.0 }
            }
            _ => return Err(plugin.unknown_kind(&["box", "tent", "gaussian", "mitchell", "catmullrom", "lanczos"])),
        })
    }
}

fn perspective(plugin: Plugin) -> Result<(Projection, FovAxis)> {
    use FovAxis::*;
    let axes = [("x", Width), ("y", Height), ("diagonal", Diagonal), ("smaller", Smaller), ("larger", Larger)];
    let axis = plugin.choice("fov_axis", &axes)?.unwrap_or(Width);
    if let Some(fov) = plugin.number("fov")? {
        return Ok((Projection::Perspective { fov }, axis));
    }
    // A focal length is that of a lens for 36 x 24 mm film.
    let millimetres = plugin.parsed("focal_length", |text| parse_number(text.trim_end_matches("mm").trim()))?;
    let fov = 2.0 * (36_f32.hypot(24.0) / (2.0 * millimetres.unwrap_or(50.0))).atan().to_degrees();
    Ok((Projection::Perspective { fov }, Diagonal))
}
