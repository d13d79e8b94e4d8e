//! What the renderer relies on, checked once for every importer.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use glam::{Affine3A, Mat3A};
use rayon::prelude::*;

use super::*;
use crate::math::{Rgb, Vector};

/// Input past these is refused.
pub mod limits {
    /// The picture's width or height.
    pub const FILM_SIDE: u32 = 1 << 15;
    pub const FILM_PIXELS: u64 = 1 << 27;
    /// A texture's or an environment map's.
    pub const IMAGE_PIXELS: u64 = 1 << 28;
    /// One file's, after unpacking.
    pub const FILE_BYTES: u64 = 1 << 33;
    /// Those of all meshes, each counted once.
    pub const TRIANGLES: usize = 1 << 28;
    /// Objects, instances and lights together.
    pub const OBJECTS: usize = 1 << 22;
    /// The distance of anything from the origin along an axis.
    pub const COORDINATE: f32 = 1e12;
    /// Radiance, intensity and every other colour.
    pub const BRIGHTNESS: f32 = 1e18;
    /// Files that include files, and materials and textures that hold others.
    pub const NESTING: usize = 32;

    /// Whether this much memory can be had. An allocation that fails later would abort the program.
    pub fn fits_in_memory(bytes: u64) -> bool {
        let mut trial = Vec::<u8>::new();
        let fits = usize::try_from(bytes).is_ok_and(|bytes| trial.try_reserve_exact(bytes).is_ok());
        std::hint::black_box(trial);
        fits
    }
}

type Check = Result<(), String>;

fn require(holds: bool, message: &str) -> Check {
    if holds { Ok(()) } else { Err(message.to_owned()) }
}

fn within(what: &str, value: f32, range: RangeInclusive<f32>) -> Check {
    let show = |x: f32| if x == 0.0 || (1e-3..1e6).contains(&x.abs()) { format!("{x}") } else { format!("{x:e}") };
    match range.contains(&value) {
        true => Ok(()),
        false => Err(format!(
            "{what} is {}, but must be from {} to {}",
            show(value),
            show(*range.start()),
            show(*range.end())
        )),
    }
}

fn color(what: &str, color: Rgb) -> Check {
    color.to_array().into_iter().try_for_each(|channel| within(what, channel, 0.0..=limits::BRIGHTNESS))
}

fn point(what: &str, point: Vector) -> Check {
    point.to_array().into_iter().try_for_each(|x| within(what, x, -limits::COORDINATE..=limits::COORDINATE))
}

fn index(what: &str, index: Option<usize>, count: usize) -> Check {
    index.filter(|&index| index >= count).map_or(Ok(()), |index| Err(format!("there is no {what} number {index}")))
}

fn transform(transform: &Affine3A) -> Check {
    require(transform.is_finite(), "the transform is not finite")?;
    let Mat3A { x_axis, y_axis, z_axis } = transform.matrix3;
    let [x, y, z] = [x_axis, y_axis, z_axis].map(Vector::normalize_or_zero);
    let invertible = x.cross(y).dot(z).abs() > 1e-7 && transform.matrix3.determinant().is_normal();
    require(invertible, "the transform is singular: it flattens space, or scales it beyond what can be computed")?;
    point("the translation", transform.translation)
}

impl Description {
    /// Checks that indices are in range, numbers are finite and physically possible, transforms can be inverted and
    /// the scene is within the [`limits`].
    pub fn validate(&self) -> Result<(), SceneError> {
        let at = |place: &Option<Place>, check: Check| check.map_err(|message| SceneError::at(place, message));
        self.film.check().map_err(SceneError::new)?;
        self.camera.check().map_err(|message| SceneError::new(format!("camera: {message}")))?;
        at(&None, index("medium", self.camera.medium, self.media.len()))?;
        at(&None, require(self.samples != Some(0), "the sample count must be at least 1"))?;
        at(&None, self.media.iter().try_for_each(Medium::check))?;
        at(&None, self.lights.iter().try_for_each(Light::check))?;
        if self.all_objects().count() + self.instances.len() + self.lights.len() > limits::OBJECTS {
            return Err(SceneError::new(format!("the scene has more than {} objects", limits::OBJECTS)));
        }
        self.materials.iter().try_for_each(|material| at(&material.place, material.check()))?;

        let (mut seen, mut triangles) = (HashSet::new(), 0);
        for object in self.all_objects() {
            at(&object.place, self.check_object(object))?;
            if let Shape::Mesh(mesh) = &object.shape
                && seen.insert(Arc::as_ptr(mesh))
            {
                triangles += mesh.triangles.len();
                at(&object.place, mesh.check())?;
            }
        }
        if triangles > limits::TRIANGLES {
            return Err(SceneError::new(format!("the scene has more than {} triangles", limits::TRIANGLES)));
        }
        self.instances.iter().try_for_each(|instance| {
            at(&instance.place, index("group", Some(instance.group), self.groups.len()))?;
            at(&instance.place, transform(&instance.to_world))
        })?;
        let places = self.objects.iter().map(|each| &each.place).chain(self.instances.iter().map(|each| &each.place));
        self.boxes().zip(places).filter(|(bounds, _)| !bounds.is_empty()).try_for_each(|(bounds, place)| {
            at(place, point("a coordinate", bounds.min).and(point("a coordinate", bounds.max)))
        })
    }

    fn check_object(&self, object: &Object) -> Check {
        transform(&object.to_world)?;
        index("material", Some(object.material), self.materials.len())?;
        let mut media = object.media.iter().flat_map(|media| [media.inside, media.outside]);
        media.try_for_each(|medium| index("medium", medium, self.media.len()))?;
        object.emission.iter().try_for_each(|emission| texture("the radiance", &emission.radiance))
    }
}

impl Film {
    pub(crate) fn check(&self) -> Check {
        let Self { width, height, filter } = *self;
        let (side, pixels) = (limits::FILM_SIDE, limits::FILM_PIXELS);
        if width.min(height) == 0 || width.max(height) > side || u64::from(width) * u64::from(height) > pixels {
            return Err(format!(
                "the picture is {width}x{height}, but must have sides from 1 to {side} and at most {pixels} pixels"
            ));
        }
        match filter {
            Filter::Box => Ok(()),
            Filter::Tent { radius: size } | Filter::Gaussian { sigma: size } => {
                within("the filter's size", size, 1e-3..=100.0)
            }
        }
    }
}

impl Camera {
    pub(crate) fn check(&self) -> Check {
        transform(&self.to_world)?;
        match self.projection {
            Projection::Perspective { fov } => within("the field of view", fov, 1e-6..=179.9)?,
            Projection::Orthographic { extent } => within("the extent", extent, 1e-12..=limits::COORDINATE)?,
        }
        within("the aperture's radius", self.aperture_radius, 0.0..=limits::COORDINATE)?;
        within("the focus distance", self.focus_distance, 0.0..=f32::MAX)?;
        require(self.aperture_radius == 0.0 || self.focus_distance > 0.0, "a lens needs a focus distance above 0")?;
        within("the near clip", self.near_clip, 0.0..=limits::COORDINATE)
    }
}

impl Medium {
    pub(crate) fn check(&self) -> Check {
        color("the medium's absorption", self.absorption)?;
        color("the medium's scattering", self.scattering)?;
        within("the medium's anisotropy", self.anisotropy, -0.9999..=0.9999)
    }
}

impl Light {
    pub(crate) fn check(&self) -> Check {
        use std::f32::consts::PI;
        let direction = |v: Vector| require((v.length() - 1.0).abs() < 1e-3, "the light has no direction");
        match self {
            Self::Point { position, intensity, spot } => {
                point("the light's position", *position)?;
                color("the light's intensity", *intensity)?;
                spot.iter().try_for_each(|spot| {
                    within("the spot's outer angle, in degrees,", spot.outer_angle.to_degrees(), 0.0..=180.0)?;
                    let outer = spot.outer_angle.to_degrees();
                    within("the spot's inner angle, in degrees,", spot.inner_angle.to_degrees(), 0.0..=outer)?;
                    direction(spot.axis)
                })
            }
            Self::Distant { towards, irradiance, angular_radius } => {
                within("the light's angular radius, in radians,", *angular_radius, 0.0..=PI / 2.0)?;
                direction(*towards).and(color("the light's irradiance", *irradiance))
            }
            Self::Environment { map, scale, to_world } => {
                let rigid = (*to_world * to_world.transpose()).abs_diff_eq(Mat3A::IDENTITY, 1e-3);
                require(rigid, "the environment's transform is not a rotation")?;
                map.iter().try_for_each(|map| image(map)).and(color("the environment's brightness", *scale))
            }
        }
    }
}

impl Mesh {
    fn check(&self) -> Check {
        const CHUNK: usize = 1 << 16;
        let count = self.positions.len();
        let fits = [self.normals.len(), self.uvs.len(), self.colors.len()].iter().all(|&n| n == 0 || n == count);
        require(fits, "the mesh needs as many normals, texture coordinates and colours as positions, or none")?;
        let largest =
            self.triangles.as_flattened().par_chunks(CHUNK).filter_map(|part| part.iter().copied().max()).max();
        index("vertex", largest.map(|largest| largest as usize), count)?;
        let finite = self.positions.iter().chain(&self.normals).all(|v| v.is_finite())
            && self.uvs.iter().all(|uv| uv.is_finite())
            && self.colors.iter().all(|color| color.is_finite());
        require(finite, "the mesh holds a number that is not finite")
    }
}

fn image(image: &Image) -> Check {
    let count = match &image.texels {
        Texels::Bytes(texels) => texels.len(),
        Texels::Words(texels) => texels.len(),
        Texels::Floats(texels) => texels.len(),
    };
    require(count > 0 && count == image.width as usize * image.height as usize, "an image's size is not its texels'")
}

/// Checks a texture whose constants lie in `range`.
fn ranged(what: &str, checked: &Texture, range: &RangeInclusive<f32>) -> Check {
    let finite = |to_uv: &glam::Affine2| require(to_uv.is_finite(), "a texture's transform is not finite");
    let both = |a, b| ranged(what, a, range).and(ranged(what, b, range));
    match checked {
        Texture::Constant(value) => value.to_array().into_iter().try_for_each(|x| within(what, x, range.clone())),
        Texture::Bitmap(bitmap) => image(&bitmap.image).and(finite(&bitmap.to_uv)),
        Texture::Checker { even, odd, to_uv } => both(even, odd).and(finite(to_uv)),
        Texture::Product(a, b) => both(a, b),
        Texture::Mix { from, to, amount } => both(from, to).and(texture("a mix's amount", amount)),
        Texture::VertexColor(_) => Ok(()),
        Texture::Power { base, exponent } => {
            ranged(what, base, range).and(within("the exponent", *exponent, 1e-3..=1e3))
        }
        Texture::Step { value, edge } => {
            ranged(what, value, range).and(require(edge.is_finite(), "a step's edge is not finite"))
        }
    }
}

fn texture(what: &str, checked: &Texture) -> Check {
    ranged(what, checked, &(0.0..=limits::BRIGHTNESS))
}

impl Material {
    fn check(&self) -> Check {
        let any = -limits::BRIGHTNESS..=limits::BRIGHTNESS;
        self.scattering.parts().into_iter().try_for_each(scattering)?;
        self.textures().into_iter().try_for_each(|each| ranged("a texture", each, &any))?;
        self.opacity.iter().try_for_each(|opacity| texture("the opacity", opacity))?;
        self.relief.iter().try_for_each(|relief| match relief {
            Relief::Bump { height, scale } => {
                ranged("the height", height, &any).and(within("the bump's scale", *scale, any.clone()))
            }
            Relief::NormalMap { normals, scale, .. } => texture("the normal map", normals)
                .and(require(scale.is_finite(), "the normal map's scale is not finite")),
        })
    }
}

/// Checks a scattering itself, not its parts.
fn scattering(checked: &Scattering) -> Check {
    checked.textures().into_iter().try_for_each(|each| texture("a colour or amount of the material", each))?;
    let mut alphas = checked.roughness().into_iter().flat_map(|each| each.alpha_v.iter().chain([&each.alpha_u]));
    alphas.try_for_each(|alpha| ranged("the roughness", alpha, &(0.0..=1e3)))?;
    let index = |ior: f32| within("the index of refraction", ior, 1e-2..=1e2);
    match checked {
        Scattering::Conductor { eta, k, .. } => {
            let mut parts = eta.to_array().into_iter().chain(k.to_array());
            parts.try_for_each(|part| within("the metal's eta or k", part, 0.0..=1e6))
        }
        Scattering::Dielectric { ior, .. }
        | Scattering::ThinDielectric { ior, .. }
        | Scattering::Plastic { ior, .. } => index(*ior),
        Scattering::Principled(principled) => index(principled.ior),
        Scattering::MetallicRoughness(material) => within("the index of refraction", material.ior, 1e-2..=1e9),
        _ => Ok(()),
    }
}
