//! Our own scene format, in TOML. `docs/scene-format.md` describes it.

mod formula;
mod light;
mod material;
mod mesh;
mod object;
mod table;
mod texture;
mod view;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use table::{Scope, Table, Value};

use super::files::Wanted;
use super::{Imported, Loader, Result, builtin_source};
use crate::description::{Description, Medium, Shape, SourceText, Texture, suggestion, unknown};
use crate::math::Rgb;

/// The newest version of the format. Every earlier one must stay readable.
const VERSION: u32 = 1;

pub fn read(source: Arc<SourceText>, loader: &mut Loader) -> Result<Imported> {
    loader.enter(&source.path)?;
    let document = toml::de::DeTable::parse(&source.text).map_err(|error| {
        let place = source.place(error.span().unwrap_or_default());
        place.error(format!("this is not valid TOML: {}{}", error.message(), syntax_hint(&place)))
    })?;
    if document.get_ref().is_empty() {
        return Err(source.place(0..0).error("the file is empty"));
    }
    let document = toml::Spanned::new(0..0, toml::de::DeValue::Table(document.into_inner()));
    let parameters = std::mem::take(&mut loader.parameters).into();
    let scope = Scope { source: source.clone(), parameters, variables: Default::default(), varied: Default::default() };
    let mut reader = Reader {
        loader,
        scene: Description::default(),
        names: Names::default(),
        reused_materials: HashMap::new(),
        reused_meshes: HashMap::new(),
        copies: 0,
        surface_points: 0,
    };
    let has_camera = Value::root(&document, &scope).read_table(|root| reader.scene(root))?;
    let scene = reader.scene;
    loader.parameters = scope.parameters.into_inner();
    loader.leave();
    Ok(Imported::new(scene, has_camera))
}

/// The likely cause of a syntax error, for two slips that the parser's message does not explain.
fn syntax_hint(place: &crate::description::Place) -> &'static str {
    let line = place.source.text.lines().nth(place.line() - 1).unwrap_or_default();
    let value = line.split('#').next().and_then(|line| line.split_once('=')).map_or("", |(_, value)| value.trim());
    if value.contains(',') && value.replacen(',', ".", 1).parse::<f64>().is_ok() {
        " (write a decimal point, not a decimal comma)"
    } else if value.starts_with('"') && value.contains('\\') {
        " (write a path with forward slashes, or in 'single quotes')"
    } else {
        ""
    }
}

struct Reader<'a> {
    loader: &'a mut Loader,
    scene: Description,
    names: Names,
    /// What is the same for every copy of an entry, by where it is written.
    reused_materials: HashMap<usize, usize>,
    reused_meshes: HashMap<usize, Shape>,
    /// How many copies `repeat` has made.
    copies: usize,
    surface_points: u64,
}

#[derive(Default)]
struct Names {
    textures: HashMap<String, Texture>,
    materials: HashMap<String, usize>,
    media: HashMap<String, usize>,
    groups: HashMap<String, usize>,
    models: HashMap<String, object::Model>,
}

/// What the name in `value` stands for.
fn look_up<T: Clone>(what: &str, names: &HashMap<String, T>, value: Value) -> Result<T> {
    value.parsed(|name| names.get(name).cloned().ok_or_else(|| unknown(what, name, names.keys().map(String::as_str))))
}

impl Reader<'_> {
    /// Reads the whole file, and returns whether the scene has a camera.
    fn scene(&mut self, root: &Table) -> Result<bool> {
        if let Some(version) = root.get("version")
            && version.whole(1)? > VERSION
        {
            return Err(
                version.error(format!("this scene needs a newer mistrace; this one reads up to version {VERSION}"))
            );
        }
        let section = |key| root.or(key, Value::named, Vec::new());
        for parameter in section("parameters")? {
            let default = parameter.as_parameter()?;
            parameter.scope.parameters.borrow_mut().declare(parameter.key, default);
        }
        let has_camera = root.or("import", |import| self.import(import), false)?;
        let imported_materials = self.scene.materials.len();
        self.prefetch(root.value);

        for value in section("textures")? {
            let texture = self.texture(value, true)?;
            self.names.textures.insert(value.key.into(), texture);
        }
        section("materials")?.into_iter().try_for_each(|value| self.named_material(value))?;
        for value in section("media")? {
            let medium = value.read_table(|table| self.medium(table))?;
            self.names.media.insert(value.key.into(), self.scene.media.len());
            self.scene.media.push(medium);
        }
        section("groups")?.into_iter().try_for_each(|value| self.group(value))?;
        root.optional("objects", |objects| self.each_copy(objects, Self::object))?;
        root.optional("lights", |lights| self.each_copy(lights, Self::light))?;
        root.optional("render", |render| render.read_table(|table| self.render(table)))?;
        let placed = root.or("camera", |camera| camera.read_table(|table| self.camera(table, has_camera)), false)?;
        self.warn_of_missed_overrides(imported_materials, &section("materials")?);
        Ok(has_camera || placed)
    }

    /// Another scene file or a built-in scene, which shares this one's parameters.
    fn other_scene(&mut self, value: Value) -> Result<Imported> {
        let name = value.text()?;
        let path = match builtin_source(Path::new(&name)) {
            Some(_) => name.into(),
            None => self.loader.files.find(&name, &value.place())?,
        };
        std::mem::swap(&mut self.loader.parameters, &mut value.scope.parameters.borrow_mut());
        let imported = self.loader.read(&path);
        std::mem::swap(&mut self.loader.parameters, &mut value.scope.parameters.borrow_mut());
        let imported = imported.and_then(|imported| imported.scene.validate().map(|()| imported));
        imported.map_err(|error| error.or_at(&value.place()))
    }

    /// Starts from another scene. Returns whether that has a camera.
    fn import(&mut self, value: Value) -> Result<bool> {
        let Imported { scene, has_camera, .. } = match value.is_table() {
            true => value.read_table(|table| self.edited_scene(table))?,
            false => self.other_scene(value)?,
        };
        let named = scene.materials.iter().map(|material| material.name.clone()).zip(0..);
        self.names.materials = named.filter(|(name, _)| !name.is_empty()).collect();
        self.scene = scene;
        Ok(has_camera)
    }

    fn edited_scene(&mut self, table: &Table) -> Result<Imported> {
        let mut imported = self.other_scene(table.require("file")?)?;
        let scene = &mut imported.scene;
        for value in table.get("remove").into_iter().flat_map(Value::items) {
            let name = value.text()?;
            if scene.all_objects().all(|object| object.name != name) {
                let names = scene.all_objects().map(|object| object.name.as_str()).filter(|name| !name.is_empty());
                return Err(value.error(unknown("object", &name, names)));
            }
            scene
                .groups
                .iter_mut()
                .chain([&mut scene.objects])
                .for_each(|objects| objects.retain(|object| object.name != name));
        }
        if !table.flag("lights", true)? {
            scene.lights.clear();
            scene
                .groups
                .iter_mut()
                .chain([&mut scene.objects])
                .for_each(|objects| objects.retain(|object| object.emission.is_none()));
        }
        Ok(imported)
    }

    /// A material that replaces nothing in an imported scene and that nothing uses is probably misspelt.
    fn warn_of_missed_overrides(&mut self, imported: usize, defined: &[Value]) {
        for value in defined.iter().filter(|_| imported > 0) {
            let index = self.names.materials[value.key];
            if index >= imported && self.scene.all_objects().all(|object| object.material != index) {
                let hint =
                    suggestion(value.key, self.scene.materials[..imported].iter().map(|each| each.name.as_str()));
                self.scene.warn(format!("{}: no object has the material `{}`{hint}", value.place(), value.key));
            }
        }
    }

    /// Decodes the files that the scene names, in parallel. Errors are left for when they are used.
    fn prefetch(&self, root: Value) {
        let (files, mut wanted) = (&self.loader.files, Vec::new());
        root.walk(&mut |value| {
            if value.is_text()
                && let Ok(name) = value.text()
                && texture::is_image_name(&name)
            {
                wanted.extend(files.find(&name, &value.place()).map(Wanted::Image));
            } else if value.is_table()
                && let Ok(Some((path, options))) = value.table().and_then(|table| mesh::file(&table, files))
                && value.key != "import"
            {
                wanted.push(Wanted::Mesh(path, options));
            }
        });
        files.prefetch(wanted);
    }

    fn medium(&mut self, table: &Table) -> Result<Medium> {
        let medium = Medium {
            absorption: table.or("absorption", texture::color, Rgb::ZERO)?,
            scattering: table.or("scattering", texture::color, Rgb::ZERO)?,
            anisotropy: table.number("anisotropy", 0.0)?,
        };
        medium.check().map_err(|message| table.value.error(message))?;
        Ok(medium)
    }

    /// Calls `read` on each entry of a list, once for each copy that its `repeat` asks for.
    fn each_copy(&mut self, entries: Value, mut read: impl FnMut(&mut Self, &Table) -> Result<()>) -> Result<()> {
        const MOST_COPIES: usize = 1 << 20;
        for mut entry in entries.items() {
            let table = entry.table()?;
            let counters = table.or("repeat", Value::named, Vec::new())?;
            let counts = counters.iter().map(|counter| Ok(counter.whole(0)? as usize)).collect::<Result<Vec<_>>>()?;
            let total = counts.iter().fold(1_usize, |total, &count| total.saturating_mul(count));
            self.copies = self.copies.saturating_add(total);
            if self.copies > MOST_COPIES {
                return Err(table
                    .get("repeat")
                    .unwrap_or(entry)
                    .error(format!("the file makes more than {MOST_COPIES} copies")));
            }
            entry.seed = table.or("seed", |seed| seed.whole(0).map(u64::from), entry.seed)?;
            for copy in 0..total {
                let mut rest = copy;
                let digits = counters.iter().zip(&counts).rev().map(|(counter, &count)| {
                    let digit = rest % count;
                    rest /= count;
                    (counter.key.to_owned(), digit as f64)
                });
                entry.scope.variables.replace(digits.collect());
                let copy = entry.reseeded(copy as u64);
                let table = copy.table()?;
                table.optional("let", Value::define)?;
                if table.number("if", 1.0)? != 0.0 {
                    copy.read_table(|table| {
                        ["repeat", "seed", "let", "if"].into_iter().for_each(|key| _ = table.get(key));
                        read(self, table)
                    })?;
                }
            }
            entry.scope.variables.take();
        }
        Ok(())
    }

    /// Reads `value` once for all the copies of its entry, unless it varies between them.
    fn once<T: Clone>(
        &mut self,
        value: Value,
        cache: fn(&mut Self) -> &mut HashMap<usize, T>,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let key = value.place().span.start;
        if let Some(known) = cache(self).get(&key) {
            return Ok(known.clone());
        }
        value.scope.varied.set(false);
        let result = read(self)?;
        if !value.scope.varied.get() {
            cache(self).insert(key, result.clone());
        }
        Ok(result)
    }
}
