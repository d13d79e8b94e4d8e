//! Cuts a file into statements. The grammar is the same in both versions.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use rayon::prelude::*;

use super::statement::{Parameter, Statement, Values};
use crate::description::{SceneError, SourceText, unknown};
use crate::import::Result;
use crate::import::number::{not_a_number, parse_number};

#[derive(Clone, Copy)]
enum Arguments {
    Numbers(usize),
    /// The least and the most.
    Strings(usize, usize),
    /// This many strings, then parameters.
    Entity(usize),
}

use Arguments::{Entity, Numbers, Strings};

const DIRECTIVES: &[(&[&str], Arguments)] = &[
    (&["AttributeBegin", "AttributeEnd", "TransformBegin", "TransformEnd", "ObjectEnd"], Numbers(0)),
    (&["Identity", "ReverseOrientation", "WorldBegin", "WorldEnd"], Numbers(0)),
    (&["Translate", "Scale"], Numbers(3)),
    (&["Shape", "Material", "MakeNamedMaterial", "MakeNamedMedium", "LightSource", "AreaLightSource"], Entity(1)),
    (&["Camera", "Film", "Sampler", "Integrator", "PixelFilter", "Accelerator", "Attribute"], Entity(1)),
    (&["NamedMaterial", "ObjectBegin", "ObjectInstance", "Include", "Import"], Strings(1, 1)),
    (&["CoordinateSystem", "CoordSysTransform", "ColorSpace", "ActiveTransform"], Strings(1, 1)),
    (&["Transform", "ConcatTransform"], Numbers(16)),
    (&["Rotate"], Numbers(4)),
    (&["LookAt"], Numbers(9)),
    (&["TransformTimes"], Numbers(2)),
    (&["MediumInterface"], Strings(1, 2)),
    (&["Texture"], Entity(3)),
    (&["Option"], Entity(0)),
];

const TYPES: [&str; 18] = [
    "integer",
    "float",
    "point",
    "point2",
    "point3",
    "vector",
    "vector2",
    "vector3",
    "normal",
    "normal3",
    "rgb",
    "color",
    "xyz",
    "blackbody",
    "spectrum",
    "bool",
    "string",
    "texture",
];

pub fn parse(source: &Arc<SourceText>) -> Result<Vec<Statement>> {
    let mut parser = Parser { source, text: &source.text, at: 0 };
    let mut statements = Vec::new();
    while parser.peek().is_some() {
        statements.push(parser.statement()?);
    }
    Ok(statements)
}

struct Parser<'a> {
    source: &'a Arc<SourceText>,
    text: &'a str,
    at: usize,
}

impl<'a> Parser<'a> {
    fn error(&self, span: Range<usize>, message: impl Into<String>) -> SceneError {
        self.source.place(span).error(message)
    }

    /// Skips blanks and comments, and returns the next byte.
    fn peek(&mut self) -> Option<u8> {
        loop {
            let rest = &self.text.as_bytes()[self.at..];
            match *rest.first()? {
                b'#' => self.at += memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
                byte if byte.is_ascii_whitespace() => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    fn skip(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    /// Anything up to a blank or a delimiter, which may be nothing.
    fn word(&mut self) -> (&'a str, Range<usize>) {
        self.peek();
        let rest = &self.text[self.at..];
        let length = rest.bytes().position(|byte| byte.is_ascii_whitespace() || b"\"[]#".contains(&byte));
        let word = &rest[..length.unwrap_or(rest.len())];
        self.at += word.len();
        (word, self.at - word.len()..self.at)
    }

    /// A string in quotes. A backslash stays, since it is far more often part of a path than an escape.
    fn quoted(&mut self) -> Result<String> {
        if !self.skip(b'"') {
            let (_, span) = self.word();
            return Err(self.error(span, "expected a string in double quotes"));
        }
        let (start, bytes) = (self.at, self.text.as_bytes());
        let end = (start..bytes.len()).find(|&i| bytes[i] == b'\n' || bytes[i] == b'"' && bytes[i - 1] != b'\\');
        let end = end.filter(|&end| bytes[end] == b'"');
        let end = end.ok_or_else(|| self.error(start - 1..start, "this string has no closing quote"))?;
        self.at = end + 1;
        Ok(self.text[start..end].replace("\\\"", "\"").replace("\\\\", "\\"))
    }

    fn number<T>(&mut self, parse: fn(&str) -> Result<T, String>) -> Result<T> {
        let (word, span) = self.word();
        parse(word).map_err(|message| self.error(span, message))
    }

    fn statement(&mut self) -> Result<Statement> {
        let (word, span) = self.word();
        let known =
            || DIRECTIVES.iter().flat_map(|(names, arguments)| names.iter().map(move |name| (*name, *arguments)));
        let Some((keyword, arguments)) = known().find(|(name, _)| *name == word) else {
            return Err(match word.starts_with(|c: char| c.is_alphabetic()) {
                true => self.error(span, unknown("directive", word, known().map(|(name, _)| name))),
                false => self.error(span, "expected a directive, such as Shape; several values need [ ] around them"),
            });
        };
        let (mut strings, mut numbers, mut parameters) = (Vec::new(), Vec::new(), Vec::new());
        match arguments {
            _ if keyword == "ActiveTransform" => strings.push(self.word().0.to_owned()),
            Numbers(count) => {
                let bracketed = count > 0 && self.skip(b'[');
                numbers = (0..count).map(|_| self.number(parse_number)).collect::<Result<_>>()?;
                if bracketed && !self.skip(b']') {
                    return Err(self.error(span, format!("{keyword} takes {count} numbers")));
                }
            }
            Strings(least, most) => {
                while strings.len() < least || strings.len() < most && self.peek() == Some(b'"') {
                    strings.push(self.quoted()?);
                }
            }
            Entity(count) => strings = (0..count).map(|_| self.quoted()).collect::<Result<_>>()?,
        }
        let place = self.source.place(span.start..self.at);
        while matches!(arguments, Entity(_)) && self.peek() == Some(b'"') {
            parameters.push(Rc::new(self.parameter()?));
        }
        Ok(Statement { keyword, place, strings, numbers, parameters })
    }

    fn parameter(&mut self) -> Result<Parameter> {
        let start = self.at;
        let declaration = self.quoted()?;
        let place = self.source.place(start..self.at);
        let [kind, name] = declaration.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(place.error("expected a parameter's type and name, as in \"float radius\""));
        };
        let kind =
            TYPES.into_iter().find(|known| *known == kind).ok_or_else(|| place.error(unknown("type", kind, TYPES)))?;
        let bracketed = self.skip(b'[');
        let values = match kind {
            "integer" => Values::Integers(self.numbers(bracketed, parse_integer)?),
            "bool" if self.peek() != Some(b'"') => Values::Strings(vec![self.word().0.to_owned()]),
            "bool" | "string" | "texture" => Values::Strings(self.strings(bracketed)?),
            "spectrum" if self.peek() == Some(b'"') => Values::Strings(self.strings(bracketed)?),
            _ => Values::Numbers(self.numbers(bracketed, parse_number)?),
        };
        if bracketed && !self.skip(b']') {
            return Err(place.error(format!("the values of `{name}` have no closing ]")));
        }
        Ok(Parameter { kind, name: name.to_owned(), values, place, used: Cell::new(false) })
    }

    fn strings(&mut self, bracketed: bool) -> Result<Vec<String>> {
        let mut strings = vec![self.quoted()?];
        while bracketed && self.peek() == Some(b'"') {
            strings.push(self.quoted()?);
        }
        Ok(strings)
    }

    fn numbers<T: Send + Copy>(&mut self, bracketed: bool, parse: fn(&str) -> Result<T, String>) -> Result<Vec<T>> {
        if !bracketed {
            return Ok(vec![self.number(parse)?]);
        }
        let mut numbers = self.long_list(parse).unwrap_or_default();
        while !matches!(self.peek(), None | Some(b']' | b'"')) {
            numbers.push(self.number(parse)?);
        }
        Ok(numbers)
    }

    /// Reads a mesh's worth of plain numbers on all threads. Anything else is left to the careful loop.
    fn long_list<T: Send + Copy>(&mut self, parse: fn(&str) -> Result<T, String>) -> Option<Vec<T>> {
        const PIECE: usize = 1 << 18;
        let rest = &self.text[self.at..];
        let list = &rest[..memchr::memchr2(b']', b'#', rest.as_bytes()).filter(|&length| length > PIECE)?];
        let blank_from = |at: usize| (at..list.len()).find(|&i| list.as_bytes()[i].is_ascii_whitespace() || i == 0);
        let cut = |piece: usize| blank_from(piece * PIECE).unwrap_or(list.len());
        let pieces = (0..list.len().div_ceil(PIECE)).into_par_iter().map(|piece| {
            list[cut(piece)..cut(piece + 1)].split_ascii_whitespace().map(parse).collect::<Result<Vec<_>, _>>().ok()
        });
        let numbers = pieces.collect::<Option<Vec<_>>>()?.concat();
        self.at += list.len();
        Some(numbers)
    }
}

fn parse_integer(word: &str) -> Result<i32, String> {
    word.parse().or_else(|_| match word.parse::<f64>() {
        Ok(number) if number == f64::from(number as i32) => Ok(number as i32),
        Ok(_) => Err(format!("`{word}` is not a whole number of 32 bits")),
        Err(_) => Err(not_a_number(word)),
    })
}
