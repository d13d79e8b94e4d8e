//! Reads files into a scene description.

mod bare;
mod builtin;
mod files;
mod gltf;
mod image;
mod mesh;
mod mitsuba;
mod mtl;
mod native;
mod number;
mod optics;
mod parameters;
mod pbrt;
mod spectrum;
mod staging;

use std::path::{Path, PathBuf};

pub use builtin::{builtin_names, builtin_source};
use files::Files;
use glam::Vec3;
use mesh::MeshFormat;
use parameters::Parameters;

use crate::description::{Description, Image, SceneError, SourceText, limits, unknown};

type Result<T, E = SceneError> = std::result::Result<T, E>;

/// Changes to a scene as it is loaded.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Values for the scene's parameters, as given by `-D name=value`.
    pub defines: Vec<(String, String)>,
    /// Moves the camera.
    pub look_from: Option<Vec3>,
    /// Turns the camera towards a point.
    pub look_at: Option<Vec3>,
    /// The direction that is up in the picture.
    pub up: Option<Vec3>,
    /// The angle of view in degrees, along the side that the scene measures it on.
    pub fov: Option<f32>,
    /// A latitude-longitude image that takes the place of the scene's environment, sky and distant lights.
    pub environment: Option<PathBuf>,
}

/// Loads and validates a scene file, or the built-in scene of this name.
pub fn load(scene: &Path, options: &Options) -> Result<Description> {
    load_from(Files::default(), scene, options)
}

/// As [`load`], for a stranger's scene: it finds no file by a path that leaves the scene's folder.
pub fn load_confined(scene: &Path, options: &Options) -> Result<Description> {
    load_from(Files::confined_to(files::beside(scene)), scene, options)
}

fn load_from(files: Files, scene: &Path, options: &Options) -> Result<Description> {
    let mut loader = Loader { files, parameters: Parameters::new(&options.defines), ..Loader::default() };
    let imported = loader.read(scene).map_err(files::with_suggestion)?;
    loader.parameters.check_all_used().map_err(SceneError::new)?;
    imported.scene.validate().map_err(|error| error.or_in(scene))?;
    let mut description = staging::stage(imported, options, &loader.files).map_err(files::with_suggestion)?;
    description.camera.check().map_err(|message| SceneError::new(format!("camera: {message}")))?;
    description.name = name_of(scene);
    description.sources = loader.files.sources();
    Ok(description)
}

/// Reads a PNG, JPEG, Radiance HDR, TGA, BMP, OpenEXR or PFM image.
pub fn read_image(path: &Path) -> Result<Image> {
    image::decode(path, &Files::default().bytes(path).map_err(files::with_suggestion)?)
}

/// What an importer gives.
struct Imported {
    scene: Description,
    /// Without a camera, the scene is framed once it is complete.
    has_camera: bool,
    /// Whether the scene expects its viewer to light it, even if some of its surfaces glow.
    expects_light: bool,
}

impl Imported {
    fn new(scene: Description, has_camera: bool) -> Self {
        Self { scene, has_camera, expects_light: false }
    }
}

/// What the files of one scene share.
#[derive(Default)]
struct Loader {
    files: Files,
    parameters: Parameters,
    /// The files being read, each included by the one before.
    open: Vec<PathBuf>,
    included: usize,
}

impl Loader {
    /// Reads a scene of any format.
    fn read(&mut self, path: &Path) -> Result<Imported> {
        let outer_search = std::mem::replace(&mut self.files.search, vec![files::beside(path).to_owned()]);
        let imported = match files::extension(path).as_str() {
            _ if let Some(text) = builtin_source(path) => {
                self.files.record(path, text.as_bytes());
                native::read(SourceText::new(path, text), self)
            }
            _ if path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0) => {
                Err(SceneError::new(format!("{} is empty", path.display())))
            }
            "toml" => native::read(self.files.text(path)?, self),
            "xml" => mitsuba::read(path, self),
            "pbrt" => pbrt::read(path, self),
            "gltf" | "glb" => gltf::read(path, self),
            "obj" => bare::read_obj(path, None, &self.files),
            _ if let Some(format) = MeshFormat::of(path) => bare::read_mesh(path, format, &self.files),
            _ => Err(not_a_scene(path)),
        };
        self.files.search = outer_search;
        imported
    }

    /// Notes that a file which can include others is being read, until [`Self::leave`]. Refuses a cycle.
    fn enter(&mut self, path: &Path) -> Result<()> {
        const MOST_INCLUDES: usize = 20_000;
        let canonical = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        self.included += 1;
        if self.open.contains(&canonical) {
            return Err(SceneError::new(format!("{} includes itself", path.display())));
        } else if self.open.len() >= limits::NESTING || self.included > MOST_INCLUDES {
            let message = format!("files are included more than {} deep or {MOST_INCLUDES} times", limits::NESTING);
            return Err(SceneError::new(message));
        }
        self.open.push(canonical);
        Ok(())
    }

    fn leave(&mut self) {
        self.open.pop();
    }
}

fn not_a_scene(path: &Path) -> SceneError {
    let name = path.to_string_lossy();
    SceneError::new(match files::extension(path).as_str() {
        _ if path.is_dir() => format!("{name} is a folder; name the scene file in it"),
        "" if !path.exists() => unknown("built-in scene", &name, builtin_names()),
        _ => format!("{name} is not a scene: the name must end in .toml, .xml, .pbrt, .gltf, .glb, .obj or .ply"),
    })
}

/// The file's name without its extension, or its folder's where the file is just called `scene`. It is fit to be the
/// name of a folder.
fn name_of(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let folder =
        path.canonicalize().ok().and_then(|path| Some(path.parent()?.file_name()?.to_string_lossy().into_owned()));
    let name = match (stem.strip_prefix("scene"), folder) {
        (Some(rest), Some(folder)) if rest.is_empty() || rest.starts_with(['-', '_']) => folder + rest,
        _ => stem.into_owned(),
    };
    Some(name.trim_matches('.')).filter(|name| !name.is_empty()).unwrap_or("scene").to_owned()
}

/// The value that `name` stands for among `choices`.
fn choose<T: Copy>(what: &str, name: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(known, _)| *known == name);
    found.map(|&(_, value)| value).ok_or_else(|| unknown(what, name, choices.iter().map(|choice| choice.0)))
}
