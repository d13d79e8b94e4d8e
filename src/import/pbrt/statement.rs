//! One directive of a file, and typed access to its parameters.

use std::cell::Cell;
use std::rc::Rc;

use glam::Vec3;

use crate::description::Place;
use crate::import::Result;

#[derive(Clone)]
pub struct Statement {
    pub keyword: &'static str,
    pub place: Place,
    /// The arguments before the parameters: as many as the keyword takes.
    pub strings: Vec<String>,
    pub numbers: Vec<f32>,
    pub parameters: Vec<Rc<Parameter>>,
}

pub struct Parameter {
    /// The declared type, such as `rgb`.
    pub kind: &'static str,
    pub name: String,
    pub values: Values,
    pub place: Place,
    pub used: Cell<bool>,
}

pub enum Values {
    Numbers(Vec<f32>),
    Integers(Vec<i32>),
    Strings(Vec<String>),
}

impl Parameter {
    pub fn expected<T>(&self, what: &str) -> Result<T> {
        Err(self.place.error(format!("`{}` must be {what}", self.name)))
    }

    pub fn number(&self) -> Result<f32> {
        match &self.values {
            Values::Numbers(numbers) if let [number] = numbers[..] => Ok(number),
            Values::Integers(integers) if let [integer] = integers[..] => Ok(integer as f32),
            _ => self.expected("one number"),
        }
    }

    pub fn string(&self) -> Result<&str> {
        match &self.values {
            Values::Strings(strings) if let [string] = &strings[..] => Ok(string),
            _ => self.expected("one string"),
        }
    }

    /// The numbers in groups of `N`.
    pub fn tuples<const N: usize>(&self) -> Result<&[[f32; N]]> {
        match &self.values {
            Values::Numbers(numbers) if numbers.len() % N == 0 => Ok(numbers.as_chunks().0),
            _ => self.expected(&format!("numbers in groups of {N}")),
        }
    }

    pub fn array<const N: usize>(&self) -> Result<[f32; N]> {
        match self.tuples() {
            Ok(&[only]) => Ok(only),
            _ => self.expected(&format!("{N} numbers")),
        }
    }

    /// Groups of `N` indices into `count` vertices.
    pub fn indices<const N: usize>(&self, count: usize) -> Result<Vec<[u32; N]>> {
        match &self.values {
            Values::Integers(all) if let Some(bad) = all.iter().find(|&&index| index as usize >= count) => {
                Err(self.place.error(format!("there is no vertex number {bad}: the shape has {count}")))
            }
            Values::Integers(all) if all.len() % N == 0 => {
                Ok(all.as_chunks().0.iter().map(|group| group.map(i32::cast_unsigned)).collect())
            }
            _ => self.expected(&format!("integers in groups of {N}")),
        }
    }
}

impl Statement {
    /// The type of shape, light or the like; the name, where the statement gives one.
    pub fn name(&self) -> &str {
        self.strings.first().map_or("", String::as_str)
    }

    pub fn get(&self, name: &str) -> Option<&Parameter> {
        let found = self.parameters.iter().find(|parameter| parameter.name == name)?;
        found.used.set(true);
        Some(found)
    }

    /// The first parameter that has one of these names.
    pub fn any(&self, names: &[&str]) -> Option<&Parameter> {
        self.accept(names);
        names.iter().find_map(|name| self.get(name))
    }

    pub fn require(&self, name: &str) -> Result<&Parameter> {
        self.get(name).ok_or_else(|| self.place.error(format!("{} \"{}\" needs `{name}`", self.keyword, self.name())))
    }

    /// Passes over parameters that do not change the converged picture.
    pub fn accept(&self, names: &[&str]) {
        names.iter().for_each(|name| _ = self.get(name));
    }

    pub fn accept_all(&self) {
        self.parameters.iter().for_each(|parameter| parameter.used.set(true));
    }

    pub fn number(&self, name: &str, default: f32) -> Result<f32> {
        self.get(name).map_or(Ok(default), Parameter::number)
    }

    /// A number that cannot be negative or fractional.
    pub fn count(&self, name: &str, default: u32) -> Result<u32> {
        let Some(parameter) = self.get(name) else { return Ok(default) };
        match parameter.number()? {
            number if number >= 0.0 && number.fract() == 0.0 => Ok(number as u32),
            _ => parameter.expected("a whole number, 0 or more"),
        }
    }

    pub fn string<'a>(&'a self, name: &str, default: &'a str) -> Result<&'a str> {
        self.get(name).map_or(Ok(default), Parameter::string)
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        let Some(parameter) = self.get(name) else { return Ok(default) };
        parameter
            .string()
            .ok()
            .and_then(|word| word.parse().ok())
            .map_or_else(|| parameter.expected("true or false"), Ok)
    }

    pub fn point(&self, name: &str, default: Vec3) -> Result<Vec3> {
        self.get(name).map_or(Ok(default), |parameter| parameter.array().map(Vec3::from))
    }
}
