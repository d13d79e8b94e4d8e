//! Named textures, materials and media. A name means its latest definition or, as version 4 allows, a later one.

use std::collections::HashMap;
use std::rc::Rc;

use super::Importer;
use super::statement::Statement;
use crate::description::{Medium, Place, Texture, limits, unknown};
use crate::import::Result;
use crate::math::Rgb;

/// What kind of thing, and its name.
type Key = (&'static str, String);

#[derive(Clone)]
enum Defined {
    Texture(Texture),
    /// Into the description's materials or media.
    Index(usize),
    Vacuum,
}

pub struct Definitions<'a> {
    current: HashMap<Key, Defined>,
    /// Each definition so far, with the one that it hides.
    history: Vec<(Key, Option<Defined>)>,
    first: HashMap<Key, &'a Statement>,
    /// How many definitions wait for a later one.
    waiting: usize,
}

impl<'a> Definitions<'a> {
    pub fn new(statements: &'a [Rc<Statement>]) -> Self {
        let first = statements.iter().rev().filter_map(|statement| Some((key(statement)?, &**statement))).collect();
        Self { current: HashMap::new(), history: Vec::new(), first, waiting: 0 }
    }

    pub fn count(&self) -> usize {
        self.history.len()
    }

    /// Brings back what was hidden since there were `count` definitions.
    pub fn restore(&mut self, count: usize) {
        let undone = self.history.drain(count.min(self.history.len())..).rev();
        self.current.extend(undone.filter_map(|(key, hidden)| Some((key, hidden?))));
    }
}

fn key(s: &Statement) -> Option<Key> {
    let kind = match s.keyword {
        "Texture" if s.strings[1] == "float" => "float texture",
        "Texture" => "texture",
        "MakeNamedMaterial" => "material",
        "MakeNamedMedium" => "medium",
        _ => return None,
    };
    Some((kind, s.name().to_owned()))
}

impl Importer<'_> {
    pub(super) fn define(&mut self, s: &Statement) -> Result<()> {
        let defined = match s.keyword {
            "Texture" => Defined::Texture(self.define_texture(s)?),
            "MakeNamedMaterial" => Defined::Index(self.material(s, s.require("type")?.string()?)?),
            _ => self.medium(s)?,
        };
        if let Some(key) = key(s) {
            let hidden = self.definitions.current.insert(key.clone(), defined);
            self.definitions.history.push((key, hidden));
        }
        Ok(())
    }

    /// Looks among each of `kinds` in turn.
    fn look_up(&mut self, kinds: &[&'static str], name: &str, place: &Place) -> Result<Defined> {
        for key in kinds.iter().map(|&kind| (kind, name.to_owned())) {
            if !self.definitions.current.contains_key(&key)
                && let Some(&later) = self.definitions.first.get(&key)
            {
                if self.definitions.waiting == limits::NESTING {
                    return Err(place.error(format!("the {} `{name}` is made of itself", key.0)));
                }
                self.definitions.waiting += 1;
                self.define(later)?;
                self.definitions.waiting -= 1;
            }
            if let Some(defined) = self.definitions.current.get(&key) {
                return Ok(defined.clone());
            }
        }
        let known = self.definitions.first.keys().filter(|(kind, _)| kinds.contains(kind));
        Err(place.error(unknown(kinds[0], name, known.map(|(_, name)| name.as_str()))))
    }

    /// Textures of numbers and of colours have separate names.
    pub(super) fn named_texture(&mut self, name: &str, scalar: bool, place: &Place) -> Result<Texture> {
        let kinds = if scalar { ["float texture", "texture"] } else { ["texture", "float texture"] };
        let Defined::Texture(texture) = self.look_up(&kinds, name, place)? else { unreachable!("a texture's key") };
        Ok(texture)
    }

    pub(super) fn named_material(&mut self, name: &str, place: &Place) -> Result<usize> {
        let Defined::Index(index) = self.look_up(&["material"], name, place)? else { unreachable!("a material's key") };
        Ok(index)
    }

    pub(super) fn named_medium(&mut self, name: &str, place: &Place) -> Result<Option<usize>> {
        let defined = if name.is_empty() { Defined::Vacuum } else { self.look_up(&["medium"], name, place)? };
        Ok(if let Defined::Index(index) = defined { Some(index) } else { None })
    }

    fn medium(&mut self, s: &Statement) -> Result<Defined> {
        if s.require("type")?.string()? != "homogeneous" {
            self.inexact(s, "is not drawn");
            return Ok(Defined::Vacuum);
        }
        let milk = [Rgb::new(0.0011, 0.0024, 0.014), Rgb::new(2.55, 3.21, 3.77)];
        let [absorption, scattering] = if self.v3 { milk } else { [Rgb::ONE; 2] };
        let scale = s.number("scale", 1.0)?;
        let medium = Medium {
            absorption: scale * self.color(s, "sigma_a", absorption)?,
            scattering: scale * self.color(s, "sigma_s", scattering)?,
            anisotropy: s.number("g", 0.0)?,
        };
        medium.check().map_err(|message| s.place.error(message))?;
        self.scene.media.push(medium);
        Ok(Defined::Index(self.scene.media.len() - 1))
    }
}
