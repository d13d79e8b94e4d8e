//! The statements before `WorldBegin`.

use glam::{Affine3A, Vec3};

use super::Importer;
use super::statement::Statement;
use crate::description::{Camera, Film, Filter, FovAxis, Material, Projection, Scattering, Texture, unknown};
use crate::import::Result;

const GAUSSIAN: Filter = Filter::Gaussian { sigma: 0.5 };
const MAX_BOUNCES: u32 = 5;

impl Importer<'_> {
    pub(super) fn set_defaults(&mut self) {
        self.scene.film = Film { width: 1280, height: 720, filter: if self.v3 { Filter::Box } else { GAUSSIAN } };
        self.scene.max_depth = Some(MAX_BOUNCES + 1);
        self.scene.add_material(Material::new(Scattering::Diffuse { reflectance: Texture::grey(0.5) }));
    }

    pub(super) fn camera(&mut self, s: &Statement) -> Result<()> {
        let (axis, half_extent) = match s.get("screenwindow") {
            None => (FovAxis::Smaller, 1.0),
            Some(window) => {
                let [left, right, bottom, top] = window.array()?;
                if (left + right).abs() + (bottom + top).abs() > 1e-4 {
                    self.warn(&window.place, "the screen window is moved to the centre".into());
                }
                (FovAxis::Height, 0.5 * (top - bottom).abs())
            }
        };
        let projection = match s.name() {
            "orthographic" => Projection::Orthographic { extent: 2.0 * half_extent },
            "perspective" => {
                let fov = s.number("fov", 90.0)?;
                let widened = 2.0 * ((0.5 * fov).to_radians().tan() * half_extent).atan().to_degrees();
                Projection::Perspective { fov: if half_extent == 1.0 { fov } else { widened } }
            }
            "realistic" | "spherical" | "environment" => {
                self.inexact(s, "is drawn as a perspective camera");
                Projection::Perspective { fov: if s.name() == "realistic" { 30.0 } else { 90.0 } }
            }
            other => return Err(s.place.error(unknown("camera", other, ["perspective", "orthographic"]))),
        };
        let shutter = s.number("shutterclose", 1.0)? - s.number("shutteropen", 0.0)?;
        self.exposure *= if self.v3 { 1.0 } else { shutter.abs() };
        let placement = self.state.transform.inverse();
        self.coordinate_systems.insert("camera".into(), placement);
        self.scene.camera = Camera {
            to_world: placement * Affine3A::from_scale(Vec3::new(1.0, 1.0, -1.0)),
            projection,
            axis,
            aperture_radius: s.number("lensradius", 0.0)?,
            focus_distance: s.number("focaldistance", 1e6)?,
            near_clip: 0.0,
            medium: self.state.media.and_then(|media| media.outside),
        };
        self.scene.camera.check().map_err(|message| s.place.error(message))
    }

    pub(super) fn film(&mut self, s: &Statement) -> Result<()> {
        s.accept(&["filename", "savefp16", "diagonal", "coordinatesystem"]);
        self.exposure *= s.number("scale", 1.0)? * s.number("iso", 100.0)? / 100.0;
        let film = &mut self.scene.film;
        (film.width, film.height) = (s.count("xresolution", 1280)?, s.count("yresolution", 720)?);
        film.check().map_err(|message| s.place.error(message))
    }

    pub(super) fn filter(&mut self, s: &Statement) -> Result<()> {
        s.accept(&["yradius", "ywidth"]);
        let radius = s.any(&["xradius", "xwidth"]).map(|radius| radius.number()).transpose()?;
        self.scene.film.filter = match s.name() {
            "box" if radius.is_none_or(|radius| radius == 0.5) => Filter::Box,
            "triangle" => Filter::Tent { radius: radius.unwrap_or(2.0) },
            "gaussian" => Filter::Gaussian { sigma: s.number("sigma", (0.5 / s.number("alpha", 2.0)?).sqrt())? },
            "box" | "mitchell" | "sinc" => {
                self.inexact(s, "is drawn as a Gaussian filter");
                GAUSSIAN
            }
            other => {
                return Err(s.place.error(unknown(
                    "filter",
                    other,
                    ["box", "triangle", "gaussian", "mitchell", "sinc"],
                )));
            }
        };
        self.scene.film.check().map_err(|message| s.place.error(message))
    }

    pub(super) fn sampler(&mut self, s: &Statement) -> Result<()> {
        s.accept_all();
        let grid = s.count("xsamples", 4)?.saturating_mul(s.count("ysamples", 4)?);
        self.scene.samples = Some(s.count("pixelsamples", grid)?.max(1));
        Ok(())
    }

    pub(super) fn integrator(&mut self, s: &Statement) -> Result<()> {
        s.accept_all();
        self.has_media = ["volpath", "simplevolpath", "bdpt", "mlt"].contains(&s.name());
        let bounces = match s.name() {
            "directlighting" | "whitted" | "ambientocclusion" | "ao" => {
                self.inexact(s, "is drawn as direct light");
                1
            }
            _ => s.count("maxdepth", MAX_BOUNCES)?,
        };
        self.scene.max_depth = Some(bounces.saturating_add(1));
        Ok(())
    }
}
