//! Mitsuba's plugins and their parameters, with a record of which ones were used.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};

use glam::{Affine3A, Vec3};

use crate::description::{Place, SceneError, limits, suggestion, unknown};
use crate::import::Result;
use crate::math::Rgb;

#[derive(Default)]
pub struct Tree {
    /// The first is the scene.
    pub nodes: Vec<Node>,
    /// Whether the file is for Mitsuba 0.x, some of whose defaults differ.
    pub legacy: bool,
    pub animated: bool,
}

pub struct Node {
    pub tag: &'static str,
    /// The attribute `type`.
    pub kind: String,
    pub id: String,
    pub place: Place,
    pub properties: Vec<Property>,
    /// The names that the importer has looked for.
    asked: RefCell<Vec<&'static str>>,
}

impl Node {
    pub fn new(tag: &'static str, kind: String, place: Place) -> Self {
        Self { tag, kind, id: String::new(), place, properties: Vec::new(), asked: RefCell::default() }
    }
}

pub struct Property {
    pub name: String,
    pub value: Value,
    pub place: Place,
    used: Cell<bool>,
}

impl Property {
    pub fn new(name: String, value: Value, place: Place) -> Self {
        Self { name, value, place, used: Cell::new(false) }
    }

    pub fn mismatch(&self, expected: &str) -> SceneError {
        self.place.error(format!("`{}` must be {expected}", self.name))
    }
}

pub enum Value {
    Number(f32),
    Boolean(bool),
    Text(String),
    Vector(Vec3),
    Color(Rgb),
    Spectrum(Spectrum),
    Transform(Affine3A),
    /// An index into [`Tree::nodes`].
    Node(usize),
    /// An id, until [`Tree::link`] has run.
    Reference(String),
}

pub enum Spectrum {
    Uniform(f32),
    Sampled(Vec<(f32, f32)>),
}

impl Tree {
    /// Resolves references, and refuses those that form a cycle or multiply a material without end.
    pub fn link(&mut self, ids: &HashMap<String, usize>) -> Result<()> {
        for property in self.nodes.iter_mut().flat_map(|node| &mut node.properties) {
            if let Value::Reference(id) = &property.value {
                let missing = || property.place.error(unknown("id", id, ids.keys().map(String::as_str)));
                property.value = Value::Node(*ids.get(id).ok_or_else(missing)?);
            }
        }
        self.expanded_size(0, 0, &mut vec![None; self.nodes.len()]).map(drop)
    }

    fn expanded_size(&self, index: usize, depth: usize, known: &mut [Option<usize>]) -> Result<usize> {
        const MOST_PARTS: usize = 256;
        let node = &self.nodes[index];
        if let Some(size) = known[index] {
            return Ok(size);
        } else if depth > limits::NESTING {
            return Err(node
                .place
                .error(format!("this refers to itself, or nests more than {} deep", limits::NESTING)));
        }
        let mut size = 1_usize;
        for property in &node.properties {
            if let Value::Node(child) = property.value {
                size = size.saturating_add(self.expanded_size(child, depth + 1, known)?);
            }
        }
        if size > MOST_PARTS && !matches!(node.tag, "scene" | "shape") {
            return Err(node.place.error(format!("this is made of more than {MOST_PARTS} parts")));
        }
        known[index] = Some(size);
        Ok(size)
    }

    pub fn plugins(&self) -> impl Iterator<Item = Plugin<'_>> {
        (0..self.nodes.len()).map(|index| self.plugin(index))
    }

    pub fn plugin(&self, index: usize) -> Plugin<'_> {
        Plugin { tree: self, node: &self.nodes[index], index }
    }

    /// A warning for each kind of parameter that the importer passed over in a plugin that it read.
    pub fn unused(&self) -> impl Iterator<Item = String> {
        let read = self.nodes.iter().filter(|node| !node.asked.borrow().is_empty());
        let unused =
            read.flat_map(|node| node.properties.iter().filter(|each| !each.used.get()).map(move |each| (node, each)));
        let mut named = HashSet::new();
        let unused = unused.filter_map(move |(node, property)| {
            let name = match property.value {
                Value::Node(child) if property.name.is_empty() => format!("<{}>", self.nodes[child].tag),
                _ => format!("`{}`", property.name),
            };
            named.insert((&node.kind, name.clone())).then(|| {
                let asked = node.asked.borrow();
                let hint = match asked.contains(&property.name.as_str()) {
                    true => ", since it is given twice".to_owned(),
                    false => suggestion(&property.name, asked.iter().copied()),
                };
                format!("{}: {name} in `{}` is ignored{hint}", property.place, node.kind)
            })
        });
        unused.take(1000)
    }
}

/// A node, through which its parameters are read.
#[derive(Clone, Copy)]
pub struct Plugin<'a> {
    pub tree: &'a Tree,
    node: &'a Node,
    pub index: usize,
}

impl std::ops::Deref for Plugin<'_> {
    type Target = Node;

    fn deref(&self) -> &Node {
        self.node
    }
}

impl<'a> Plugin<'a> {
    pub fn get(self, name: &'static str) -> Option<&'a Property> {
        self.note_asked(name);
        self.node.properties.iter().rfind(|property| property.name == name).inspect(|property| property.used.set(true))
    }

    fn note_asked(self, name: &'static str) {
        let mut asked = self.node.asked.borrow_mut();
        if !asked.contains(&name) {
            asked.push(name);
        }
    }

    /// Accepts parameters that do not change the picture.
    pub fn accept(self, names: &[&'static str]) {
        names.iter().for_each(|name| _ = self.get(name));
    }

    /// Accepts every parameter, where one warning speaks for them all.
    pub fn accept_all(self) {
        self.node.properties.iter().for_each(|property| property.used.set(true));
    }

    fn typed<T>(
        self,
        name: &'static str,
        expected: &str,
        pick: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>> {
        self.get(name).map(|property| pick(&property.value).ok_or_else(|| property.mismatch(expected))).transpose()
    }

    pub fn number(self, name: &'static str) -> Result<Option<f32>> {
        self.typed(name, "a number", |value| match *value {
            Value::Number(number) | Value::Spectrum(Spectrum::Uniform(number)) => Some(number),
            _ => None,
        })
    }

    pub fn number_or(self, name: &'static str, default: f32) -> Result<f32> {
        Ok(self.number(name)?.unwrap_or(default))
    }

    /// A whole number that is at least `least`.
    pub fn integer(self, name: &'static str, least: i64) -> Result<Option<i64>> {
        self.typed(name, &format!("a whole number from {least} to {}", i32::MAX), |value| match *value {
            Value::Number(x) if x.fract() == 0.0 && (least as f32..=i32::MAX as f32).contains(&x) => Some(x as i64),
            _ => None,
        })
    }

    pub fn flag(self, name: &'static str, default: bool) -> Result<bool> {
        let flag =
            self.typed(name, "a boolean", |value| if let Value::Boolean(flag) = *value { Some(flag) } else { None });
        Ok(flag?.unwrap_or(default))
    }

    /// A string, as `parse` understands it.
    pub fn parsed<T>(self, name: &'static str, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<Option<T>> {
        let parse = |property: &Property| match &property.value {
            Value::Text(text) => parse(text).map_err(|message| property.place.error(message)),
            _ => Err(property.mismatch("a string")),
        };
        self.get(name).map(parse).transpose()
    }

    /// A string that names one of `choices`.
    pub fn choice<T: Copy>(self, name: &'static str, choices: &[(&str, T)]) -> Result<Option<T>> {
        self.parsed(name, |text| crate::import::choose(name, &text.to_lowercase(), choices))
    }

    /// The parameter `filename`, and where it is written.
    pub fn filename(self) -> Result<(&'a str, &'a Place)> {
        match self.get("filename") {
            Some(Property { value: Value::Text(name), place, .. }) => Ok((name, place)),
            _ => Err(self.place.error(format!("`{}` needs a string named `filename`", self.kind))),
        }
    }

    pub fn vector(self, name: &'static str) -> Result<Option<Vec3>> {
        self.typed(name, "a point or vector", |value| match *value {
            Value::Vector(vector) => Some(vector),
            Value::Color(color) => Some(color.into()),
            _ => None,
        })
    }

    pub fn transform(self, name: &'static str) -> Result<Affine3A> {
        let found = self
            .typed(name, "a transform", |value| if let Value::Transform(found) = *value { Some(found) } else { None });
        Ok(found?.unwrap_or_default())
    }

    /// The plugins within this one that have the tag.
    pub fn children(self, tag: &'static str) -> impl Iterator<Item = Plugin<'a>> {
        self.note_asked(tag);
        self.node.properties.iter().filter_map(move |property| match property.value {
            Value::Node(index) if self.tree.nodes[index].tag == tag => {
                property.used.set(true);
                Some(self.tree.plugin(index))
            }
            _ => None,
        })
    }

    pub fn child(self, tag: &'static str) -> Option<Plugin<'a>> {
        self.children(tag).next()
    }

    /// Whether this plugin or any within it passes the test.
    pub fn holds(self, test: &impl Fn(&Node) -> bool) -> bool {
        let within =
            |property: &Property| matches!(property.value, Value::Node(index) if self.tree.plugin(index).holds(test));
        test(self.node) || self.node.properties.iter().any(within)
    }

    pub fn unknown_kind(self, known: &[&str]) -> SceneError {
        self.place.error(unknown(&format!("{} type", self.tag), &self.kind, known.iter().copied()))
    }
}
