//! Reads the scene files of pbrt-v3 and pbrt-v4.
//!
//! pbrt's left-handed world is kept as it is, and seen through a camera that mirrors it.

mod camera;
mod definitions;
mod include;
mod light;
mod material;
mod parse;
mod quadric;
mod shape;
mod spectrum;
mod statement;
mod subdivision;
mod texture;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use glam::{Affine3A, Mat4, Vec3};

use self::definitions::Definitions;
use self::statement::Statement;
use super::files::{Files, Wanted};
use super::{Imported, Loader, Result, choose};
use crate::description::{
    Description, Emission, Instance, MediumBoundary, Mesh, Place, SceneError, Shape, limits, look_at, unknown,
};

pub fn read(path: &Path, loader: &mut Loader) -> Result<Imported> {
    let statements = include::expand(path, loader)?;
    // Version 4 refuses both of these, and version 3 renders nothing without the first.
    let v3 = statements.iter().any(|s| s.keyword == "WorldEnd" || s.keyword == "Film" && s.name() == "image");
    let files = &loader.files;
    files.prefetch(statements.iter().filter_map(|statement| wanted(statement, files)));
    let mut importer = Importer {
        files,
        v3,
        scene: Description::default(),
        state: State::default(),
        saved: Vec::new(),
        definitions: Definitions::new(&statements),
        coordinate_systems: HashMap::new(),
        groups: HashMap::new(),
        meshes: HashMap::new(),
        mapped: HashMap::new(),
        quadrics: HashMap::new(),
        generated: 0,
        masked: HashMap::new(),
        warned: HashSet::new(),
        exposure: 1.0,
        has_media: !v3,
        excerpts: 0,
    };
    importer.set_defaults();
    for statement in &statements {
        importer.run(statement)?;
    }
    importer.check_whole(path, &statements)?;
    if let Some((name, group)) =
        importer.groups.iter().filter(|(_, group)| !group.defined).min_by_key(|(name, _)| *name)
    {
        let defined = importer.groups.iter().filter(|(_, group)| group.defined).map(|(name, _)| name.as_str());
        return Err(group.first_mention.error(unknown("object", name, defined)));
    }
    if !importer.has_media {
        importer.scene.drop_media();
    }
    Ok(Imported::new(importer.scene, statements.iter().any(|s| s.keyword == "Camera")))
}

/// The file that a statement will ask for.
fn wanted(statement: &Statement, files: &Files) -> Option<Wanted> {
    let kind = (statement.keyword, statement.strings.last()?.as_str());
    let path = || files.find(statement.any(&["filename", "mapname"])?.string().ok()?, &statement.place).ok();
    match kind {
        ("Shape", "plymesh") => Some(Wanted::Mesh(path()?, shape::PLY)),
        ("Texture", "imagemap") | ("LightSource", "infinite") => Some(Wanted::Image(path()?)),
        _ => None,
    }
}

struct Importer<'a> {
    files: &'a Files,
    v3: bool,
    scene: Description,
    state: State,
    /// What each open block began with, the statement that ends it, and where it starts.
    saved: Vec<(State, &'static str, Place)>,
    definitions: Definitions<'a>,
    coordinate_systems: HashMap<String, Affine3A>,
    groups: HashMap<String, Group>,
    /// By the parameter that holds their points, so that a file which is included often shares them.
    meshes: HashMap<*const statement::Parameter, Shape>,
    /// Those that were given texture coordinates, by the mesh without them.
    mapped: HashMap<*const Mesh, Shape>,
    /// Those that became meshes, by their parameters.
    quadrics: HashMap<String, Shape>,
    /// How many triangles have been made from quadrics and by subdivision.
    generated: u64,
    /// Materials with a shape's `alpha`, by the plain material and that value.
    masked: HashMap<(usize, String), usize>,
    warned: HashSet<String>,
    /// What the film scales the picture by, which is put into the lights.
    exposure: f32,
    /// Whether the file's integrator draws media.
    has_media: bool,
    excerpts: usize,
}

/// What `AttributeBegin` saves.
#[derive(Clone, Default)]
struct State {
    transform: Affine3A,
    /// Whether transforms are now meant for the end of an animation alone.
    at_end_time: bool,
    reversed: bool,
    /// The default material is the first.
    material: usize,
    lamp: Option<Rc<Lamp>>,
    media: Option<MediumBoundary>,
    group: Option<usize>,
    /// The `Attribute` statements, which give parameters to later ones.
    attributes: Vec<Rc<Statement>>,
    /// How many definitions there were when the block began.
    definitions: usize,
}

struct Lamp {
    emission: Emission,
    /// Scales the emission, so that each shape gives off this much.
    power: Option<f32>,
}

struct Group {
    index: usize,
    defined: bool,
    first_mention: Place,
}

impl Importer<'_> {
    fn run(&mut self, statement: &Rc<Statement>) -> Result<()> {
        let s = &*self.with_attributes(statement);
        match s.keyword {
            "AttributeBegin" => self.begin(s, "AttributeEnd")?,
            "TransformBegin" => self.begin(s, "TransformEnd")?,
            "AttributeEnd" | "TransformEnd" | "ObjectEnd" => self.end(s),
            "ObjectBegin" | "ObjectInstance" if self.state.group.is_some() => {
                return Err(s.place.error(format!("{} cannot be inside an object", s.keyword)));
            }
            "ObjectBegin" => {
                self.begin(s, "ObjectEnd")?;
                self.state.group = Some(self.group(s));
            }
            "ObjectInstance" => {
                let instance =
                    Instance { group: self.group(s), to_world: self.state.transform, place: self.keep(&s.place) };
                self.scene.instances.push(instance);
            }
            "WorldBegin" => {
                (self.state.transform, self.state.at_end_time) = (Affine3A::IDENTITY, false);
                self.coordinate_systems.insert("world".into(), Affine3A::IDENTITY);
            }
            "Attribute" => {
                choose("target", s.name(), &TARGETS).map_err(|message| s.place.error(message))?;
                self.state.attributes.insert(0, Rc::clone(statement));
                self.state.attributes.truncate(limits::NESTING);
                return Ok(());
            }
            "ReverseOrientation" => self.state.reversed ^= true,
            "Camera" => self.camera(s)?,
            "Film" => self.film(s)?,
            "PixelFilter" => self.filter(s)?,
            "Sampler" => self.sampler(s)?,
            "Integrator" => self.integrator(s)?,
            "ColorSpace" if s.name() != "srgb" => self.inexact(s, "is read as sRGB"),
            "ColorSpace" | "Accelerator" | "Option" | "TransformTimes" => s.accept_all(),
            // Version 3 makes its camera only now.
            "WorldEnd" => self.scene.camera.medium = self.state.media.and_then(|media| media.outside),
            "Texture" | "MakeNamedMaterial" | "MakeNamedMedium" => self.define(s)?,
            "Material" => self.state.material = self.material(s, s.name())?,
            "NamedMaterial" => self.state.material = self.named_material(s.name(), &s.place)?,
            "MediumInterface" => {
                let inside = self.named_medium(s.name(), &s.place)?;
                let outside = self.named_medium(&s.strings[s.strings.len() - 1], &s.place)?;
                self.state.media = Some(MediumBoundary { inside, outside });
            }
            "LightSource" => self.light(s)?,
            "AreaLightSource" => self.state.lamp = Some(Rc::new(self.lamp(s)?)),
            "Shape" => self.shape(s)?,
            _ => self.transform(s)?,
        }
        for parameter in statement.parameters.iter().filter(|parameter| !parameter.used.replace(true)) {
            self.warn(&parameter.place, format!("`{}` of {} is ignored", parameter.name, title(s)));
        }
        Ok(())
    }

    fn with_attributes(&self, statement: &Rc<Statement>) -> Rc<Statement> {
        let applies = |attribute: &&Rc<Statement>| {
            TARGETS.iter().any(|(target, ending)| *target == attribute.name() && statement.keyword.ends_with(ending))
        };
        let mut whole = Rc::clone(statement);
        for attribute in self.state.attributes.iter().filter(applies) {
            Rc::make_mut(&mut whole).parameters.extend_from_slice(&attribute.parameters);
        }
        whole
    }

    fn begin(&mut self, s: &Statement, end: &'static str) -> Result<()> {
        const DEEPEST: usize = 10_000;
        if self.saved.len() == DEEPEST {
            return Err(s.place.error(format!("blocks are nested more than {DEEPEST} deep")));
        }
        self.saved.push((State { definitions: self.definitions.count(), ..self.state.clone() }, end, s.place.clone()));
        Ok(())
    }

    fn end(&mut self, s: &Statement) {
        let Some(index) = self.saved.iter().rposition(|(_, end, _)| *end == s.keyword) else {
            return self.warn(&s.place, format!("{} ends nothing and is ignored", s.keyword));
        };
        let (state, ..) = self.saved.remove(index);
        if s.keyword == "TransformEnd" {
            (self.state.transform, self.state.at_end_time) = (state.transform, state.at_end_time);
            return;
        }
        if self.v3 {
            self.definitions.restore(state.definitions);
        }
        self.state = state;
    }

    /// The group that a statement names. It may be used before it is defined, and a second definition starts anew.
    fn group(&mut self, s: &Statement) -> usize {
        let defines = s.keyword == "ObjectBegin";
        if let Some(group) = self.groups.get_mut(s.name()).filter(|group| !(defines && group.defined)) {
            group.defined |= defines;
            return group.index;
        }
        let index = self.scene.groups.len();
        self.scene.groups.push(Vec::new());
        self.groups.insert(s.name().to_owned(), Group { index, defined: defines, first_mention: s.place.clone() });
        index
    }

    fn transform(&mut self, s: &Statement) -> Result<()> {
        let vector = |at: usize| Vec3::from_slice(&s.numbers[at..]);
        let matrix = || Affine3A::from_mat4(Mat4::from_cols_slice(&s.numbers));
        let (current, fail) = (self.state.transform, |message: &str| s.place.error(message));
        let next = match s.keyword {
            "Translate" => current * Affine3A::from_translation(vector(0)),
            "Scale" => current * Affine3A::from_scale(vector(0)),
            "Rotate" if s.numbers[0] == 0.0 => current,
            "Rotate" => {
                let axis = vector(1).try_normalize().ok_or_else(|| fail("the axis has no length"))?;
                current * Affine3A::from_axis_angle(axis, s.numbers[0].to_radians())
            }
            "LookAt" => {
                let placed = look_at(vector(0), vector(3), vector(6));
                let placed = placed.ok_or_else(|| fail("this looks at its own position, or along its up direction"))?;
                current * Affine3A::from_scale(Vec3::new(-1.0, 1.0, -1.0)) * placed.inverse()
            }
            "Transform" => matrix(),
            "ConcatTransform" => current * matrix(),
            "CoordSysTransform" => *self.coordinate_systems.get(s.name()).ok_or_else(|| {
                fail(&unknown("coordinate system", s.name(), self.coordinate_systems.keys().map(String::as_str)))
            })?,
            "CoordinateSystem" => {
                self.coordinate_systems.insert(s.name().to_owned(), current);
                current
            }
            "ActiveTransform" => {
                let times = [("StartTime", false), ("EndTime", true), ("All", false)];
                self.state.at_end_time = choose("time", s.name(), &times).map_err(|message| fail(&message))?;
                self.warn(&s.place, "animation is not drawn; the scene is shown at its start".into());
                current
            }
            _ => Affine3A::IDENTITY,
        };
        if !self.state.at_end_time {
            self.state.transform = next;
        }
        Ok(())
    }

    /// Refuses a file that is cut short, where that shows. Version 3 lets blocks stay open at `WorldEnd`.
    fn check_whole(&self, path: &Path, statements: &[Rc<Statement>]) -> Result<()> {
        let has = |keyword| statements.iter().any(|s| s.keyword == keyword);
        let lack = match self.saved.last() {
            _ if has("WorldEnd") => return Ok(()),
            Some((_, end, start)) => return Err(start.error(format!("the file ends before this has its {end}"))),
            None if self.v3 => "`WorldEnd`",
            None if !has("Shape") && !has("LightSource") => "any shape or light",
            None => return Ok(()),
        };
        let place = statements.last().map(|last| last.place.clone());
        Err(SceneError::at(&place, format!("the file ends before {lack}")).or_in(path))
    }

    /// A place for the description to keep, which does not hold on to the text of a few huge meshes.
    fn keep(&mut self, place: &Place) -> Option<Place> {
        if place.source.text.len() < 1 << 24 || self.excerpts == 16 {
            return Some(place.clone());
        }
        self.excerpts += 1;
        Some(Place::excerpt(&place.source.path, place.source.text.as_bytes(), place.span.clone()))
    }

    /// Warns at the first place where something occurs.
    fn warn(&mut self, place: &Place, message: String) {
        if self.warned.len() < 1000 && self.warned.insert(message.clone()) {
            self.scene.warn(format!("{place}: {message}"));
        }
    }

    /// Says that a statement is not drawn as pbrt would, which also covers its other parameters.
    fn inexact(&mut self, s: &Statement, how: &str) {
        s.accept_all();
        self.warn(&s.place, format!("{} {how}", title(s)));
    }

    /// The file that a parameter names.
    fn path(&self, parameter: &statement::Parameter) -> Result<std::path::PathBuf> {
        self.files.find(parameter.string()?, &parameter.place)
    }
}

/// What `Attribute` can apply to, and how the keywords of those statements end.
const TARGETS: [(&str, &str); 5] = [
    ("shape", "Shape"),
    ("light", "LightSource"),
    ("material", "Material"),
    ("medium", "Medium"),
    ("texture", "Texture"),
];

/// As in `Shape "curve"`.
fn title(s: &Statement) -> String {
    match s.get("type").and_then(|kind| kind.string().ok()) {
        Some(kind) => format!("{} \"{kind}\"", s.keyword.trim_start_matches("MakeNamed")),
        None => format!("{} \"{}\"", s.keyword, s.strings.last().map_or("", String::as_str)),
    }
}
