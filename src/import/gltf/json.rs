//! A glTF file's JSON, read so that every complaint can point at its place.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::description::{Place, SceneError, SourceText};
use crate::import::Result;

pub struct Document {
    pub source: Arc<SourceText>,
    root: Value,
    /// Where each element of each top-level array begins.
    starts: HashMap<String, Vec<usize>>,
}

impl Document {
    pub fn parse(source: Arc<SourceText>) -> Result<Self> {
        let text = source.text.trim_end_matches('\0');
        let root = serde_json::from_str(text).map_err(|error| {
            let line: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
            let at = line + error.column().saturating_sub(1);
            source.place(at..at + 1).error(format!("this is not valid JSON: {error}"))
        })?;
        Ok(Self { starts: element_starts(text), source, root })
    }

    pub fn root(&self) -> Json<'_> {
        Json { value: &self.root, key: "the file", owner: None, document: self }
    }
}

fn element_starts(text: &str) -> HashMap<String, Vec<usize>> {
    let starts = |array: &RawValue| {
        let elements: Vec<&RawValue> = serde_json::from_str(array.get()).unwrap_or_default();
        elements.iter().map(|element| element.get().as_ptr().addr() - text.as_ptr().addr()).collect()
    };
    let members: HashMap<String, &RawValue> = serde_json::from_str(text).unwrap_or_default();
    members.into_iter().map(|(key, value)| (key, starts(value))).collect()
}

/// A value in the document. One that is absent is null, and so is all that is asked of it.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    value: &'a Value,
    key: &'a str,
    /// The element of a top-level array that this is part of.
    owner: Option<(&'a str, usize)>,
    document: &'a Document,
}

impl<'a> Json<'a> {
    pub fn get(self, key: &'a str) -> Self {
        Self { value: &self.value[key], key, ..self }
    }

    pub fn extension(self, name: &'a str) -> Self {
        self.get("extensions").get(name)
    }

    pub fn present(self) -> Option<Self> {
        (!self.value.is_null()).then_some(self)
    }

    /// The position in its top-level array of the element that this is part of.
    pub fn owner(self) -> usize {
        self.owner.map_or(0, |(_, index)| index)
    }

    pub fn place(self) -> Place {
        let start = self.owner.and_then(|(array, index)| self.document.starts.get(array)?.get(index)).unwrap_or(&0);
        self.document.source.place(*start..start + 1)
    }

    pub fn error(self, message: impl AsRef<str>) -> SceneError {
        let owner = self.owner.map_or_else(String::new, |(array, index)| format!("{array}[{index}]: "));
        self.place().error(owner + message.as_ref())
    }

    pub fn expected(self, what: &str) -> SceneError {
        self.error(format!(
            "`{}` {} {what}",
            self.key,
            if self.value.is_null() { "is missing; it must be" } else { "must be" }
        ))
    }

    pub fn items(self) -> Result<impl ExactSizeIterator<Item = Self> + DoubleEndedIterator> {
        let items = self.present().map_or(Some(&[][..]), |_| self.value.as_array().map(Vec::as_slice));
        let items = items.ok_or_else(|| self.expected("a list"))?.iter().enumerate();
        Ok(items.map(move |(index, value)| Self { value, owner: self.owner.or(Some((self.key, index))), ..self }))
    }

    /// The element of `array` whose index this is.
    pub fn pick_from(self, array: Self) -> Result<Self> {
        let index = self.whole()?;
        let value = array.value.get(index).ok_or_else(|| self.error(format!("there is no {}[{index}]", array.key)))?;
        Ok(Self { value, owner: array.owner.or(Some((array.key, index))), ..array })
    }

    /// The element of a top-level array whose index this is.
    pub fn follow(self, array: &'a str) -> Result<Self> {
        self.pick_from(self.document.root().get(array))
    }

    pub fn whole(self) -> Result<usize> {
        let whole = self.value.as_f64().filter(|number| *number == f64::from(*number as u32));
        whole.map(|number| number as usize).ok_or_else(|| self.expected("a whole number, 0 or more"))
    }

    pub fn whole_or(self, default: usize) -> Result<usize> {
        self.present().map_or(Ok(default), Self::whole)
    }

    pub fn number(self) -> Result<f32> {
        let number = self.value.as_f64().map(|number| number as f32);
        number.filter(|number| number.is_finite()).ok_or_else(|| self.expected("a finite number"))
    }

    pub fn number_or(self, default: f32) -> Result<f32> {
        self.present().map_or(Ok(default), Self::number)
    }

    pub fn array_or<const N: usize>(self, default: [f32; N]) -> Result<[f32; N]> {
        let Some(list) = self.present() else { return Ok(default) };
        let numbers = list.items()?.map(Self::number).collect::<Result<Vec<_>>>()?;
        numbers.try_into().map_err(|_| self.expected(&format!("{N} numbers")))
    }

    pub fn string_or(self, default: &'a str) -> Result<&'a str> {
        self.present().map_or(Some(default), |_| self.value.as_str()).ok_or_else(|| self.expected("a string"))
    }

    pub fn flag(self) -> Result<bool> {
        self.present().map_or(Some(false), |_| self.value.as_bool()).ok_or_else(|| self.expected("true or false"))
    }
}
