//! Typed access to TOML values, with their places and a check for unknown keys.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use glam::{Vec2, Vec3};
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::formula::{Formula, Variables};
use crate::description::{Place, SceneError, SourceText, suggestion, unknown};
use crate::import::number::not_a_number;
use crate::import::parameters::Parameters;
use crate::import::{Result, choose};

/// What the values of one file are read against.
pub struct Scope {
    pub source: Arc<SourceText>,
    pub parameters: RefCell<Parameters>,
    pub variables: RefCell<Variables>,
    /// Set whenever a value is read that may differ between the copies of an entry.
    pub varied: Cell<bool>,
}

#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub key: &'a str,
    toml: &'a Spanned<DeValue<'a>>,
    pub scope: &'a Scope,
    /// Seeds `random`. It follows from the keys that lead here, so editing other lines leaves it alone.
    pub seed: u64,
}

impl<'a> Value<'a> {
    pub fn root(toml: &'a Spanned<DeValue<'a>>, scope: &'a Scope) -> Self {
        Self { key: "the scene", toml, scope, seed: 0 }
    }

    pub fn place(self) -> Place {
        self.scope.source.place(self.toml.span())
    }

    pub fn error(self, message: impl Into<String>) -> SceneError {
        self.place().error(message)
    }

    pub fn expected(self, what: &str) -> SceneError {
        self.error(format!("`{}` must be {what}", self.key))
    }

    /// The value with `random` giving other numbers.
    pub fn reseeded(self, number: u64) -> Self {
        Self { seed: xxh3_64_with_seed(&number.to_le_bytes(), self.seed), ..self }
    }

    pub fn is_text(self) -> bool {
        self.toml.get_ref().is_str()
    }

    pub fn is_table(self) -> bool {
        self.toml.get_ref().is_table()
    }

    /// A string, with parameters substituted.
    pub fn text(self) -> Result<String> {
        let text = self.toml.get_ref().as_str().ok_or_else(|| self.expected("a string in quotes"))?;
        self.scope.parameters.borrow_mut().substitute(text).map_err(|message| self.error(message))
    }

    /// A parameter's default, as it would be written after `-D`.
    pub fn as_parameter(self) -> Result<String> {
        match self.toml.get_ref() {
            DeValue::String(_) => self.text(),
            DeValue::Boolean(flag) => Ok(flag.to_string()),
            _ => Ok(self.list()?.iter().map(f64::to_string).collect::<Vec<_>>().join(", ")),
        }
    }

    pub fn parsed<T>(self, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T> {
        parse(&self.text()?).map_err(|message| self.error(message))
    }

    pub fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Result<T> {
        self.parsed(|text| choose(self.key, text, choices))
    }

    pub fn flag(self) -> Result<bool> {
        match self.toml.get_ref() {
            DeValue::Boolean(flag) => Ok(*flag),
            DeValue::String(_) => self.choice(&[("true", true), ("false", false)]),
            _ => Err(self.expected("true or false")),
        }
    }

    /// Adds the definitions that this string holds to the scope.
    pub fn define(self) -> Result<()> {
        let (text, mut variables) = (self.text()?, self.scope.variables.borrow_mut());
        let mut formula = Formula::new(&text, &variables, self.seed);
        if !formula.evaluate().map_err(|message| self.error(message))?.is_empty() {
            return Err(self.expected("definitions such as \"a = 1; b = 2 * a\""));
        }
        let defined: Vec<_> = formula.defined.iter().map(|&(name, value)| (name.to_owned(), value)).collect();
        variables.extend(defined);
        Ok(())
    }

    /// All the numbers of a number, a formula or an array of them.
    pub fn list(self) -> Result<Vec<f64>> {
        let written = match self.toml.get_ref() {
            DeValue::Integer(whole) => i64::from_str_radix(whole.as_str(), whole.radix()).map(|x| x as f64).ok(),
            DeValue::Float(number) => number.as_str().parse().ok(),
            DeValue::String(_) => {
                let (text, variables) = (self.text()?, self.scope.variables.borrow());
                let mut formula = Formula::new(&text, &variables, self.seed);
                let values = formula.evaluate().map_err(|message| self.error(message));
                self.scope.varied.update(|varied| varied | formula.varies);
                return values;
            }
            DeValue::Array(_) => return Ok(self.items().map(Self::list).collect::<Result<Vec<_>>>()?.concat()),
            _ => return Err(self.expected("a number")),
        };
        let finite = written.filter(|&number| (number as f32).is_finite());
        finite
            .map(|number| vec![number])
            .ok_or_else(|| self.error(not_a_number(&self.scope.source.text[self.toml.span()])))
    }

    /// `N` numbers, or with `spread` also one that stands for all.
    pub fn numbers<const N: usize>(self, spread: bool) -> Result<[f32; N]> {
        let list = self.list()?;
        if list.len() == N || spread && list.len() == 1 {
            return Ok(std::array::from_fn(|index| list[index % list.len()] as f32));
        }
        let wanted = match (N, spread) {
            (1, _) => "one number".to_owned(),
            (_, true) => format!("1 or {N} numbers"),
            (_, false) => format!("{N} numbers"),
        };
        let hint = if list.len() > N || N > 1 && spread { " (decimals take a point, not a comma)" } else { "" };
        Err(self.expected(&format!("{wanted}, not {}{hint}", list.len())))
    }

    pub fn number(self) -> Result<f32> {
        self.numbers::<1>(false).map(|[number]| number)
    }

    pub fn positive(self) -> Result<f32> {
        Some(self.number()?).filter(|&number| number > 0.0).ok_or_else(|| self.expected("above 0"))
    }

    pub fn vector(self) -> Result<Vec3> {
        self.numbers(false).map(Vec3::from)
    }

    pub fn direction(self) -> Result<Vec3> {
        self.vector()?.try_normalize().ok_or_else(|| self.expected("a direction, not zero"))
    }

    pub fn pair(self) -> Result<Vec2> {
        self.numbers(true).map(Vec2::from)
    }

    /// Whole numbers from `least` up.
    pub fn wholes(self, least: u32) -> Result<Vec<u32>> {
        let whole = |number: f64| Some(number as u32).filter(|&whole| f64::from(whole) == number && whole >= least);
        let wholes = self.list()?.into_iter().map(whole).collect::<Option<_>>();
        wholes.ok_or_else(|| self.expected(&format!("whole, from {least} to {}", u32::MAX)))
    }

    pub fn whole(self, least: u32) -> Result<u32> {
        self.number()?;
        Ok(self.wholes(least)?[0])
    }

    /// The items of an array; anything else is its own only item.
    pub fn items(self) -> impl Iterator<Item = Value<'a>> {
        let items = self.toml.get_ref().as_array().map_or(std::slice::from_ref(self.toml), |array| &array[..]);
        items.iter().zip(0..).map(move |(toml, index)| Self { toml, ..self.reseeded(index) })
    }

    pub fn table(self) -> Result<Table<'a>> {
        let entries = self.toml.get_ref().as_table().ok_or_else(|| self.expected("a table"))?;
        Ok(Table { value: self, entries, asked: RefCell::default() })
    }

    /// Reads a table, and refuses any key that `read` did not ask for.
    pub fn read_table<T>(self, read: impl FnOnce(&Table<'a>) -> Result<T>) -> Result<T> {
        let table = self.table()?;
        let result = read(&table)?;
        let asked = table.asked.borrow();
        let strays = table.entries.keys().filter(|key| !asked.contains(&key.get_ref().as_ref()));
        match strays.min_by_key(|key| key.span().start) {
            Some(key) => {
                Err(self.scope.source.place(key.span()).error(unknown("key", key.get_ref(), asked.iter().copied())))
            }
            None => Ok(result),
        }
    }

    /// Calls `visit` on this value and all within it.
    pub fn walk(self, visit: &mut impl FnMut(Value<'a>)) {
        visit(self);
        match self.toml.get_ref() {
            DeValue::Array(_) => self.items().for_each(|item| item.walk(visit)),
            _ => self.table_entries().into_iter().for_each(|entry| entry.walk(visit)),
        }
    }

    fn entry(self, key: &'a str, toml: &'a Spanned<DeValue<'a>>) -> Self {
        Self { key, toml, scope: self.scope, seed: xxh3_64_with_seed(key.as_bytes(), self.seed) }
    }

    fn table_entries(self) -> Vec<Value<'a>> {
        let entries = self.toml.get_ref().as_table().into_iter().flatten();
        let mut values: Vec<_> = entries.map(|(key, toml)| self.entry(key.get_ref(), toml)).collect();
        values.sort_by_key(|value| value.toml.span().start);
        values
    }

    /// The values of a table whose keys are the user's own names, in the order of the file.
    pub fn named(self) -> Result<Vec<Value<'a>>> {
        self.table().map(|_| self.table_entries())
    }
}

pub struct Table<'a> {
    pub value: Value<'a>,
    entries: &'a DeTable<'a>,
    asked: RefCell<Vec<&'static str>>,
}

impl<'a> Table<'a> {
    pub fn get(&self, key: &'static str) -> Option<Value<'a>> {
        self.asked.borrow_mut().push(key);
        self.entries.get(key).map(|toml| self.value.entry(key, toml))
    }

    pub fn require(&self, key: &'static str) -> Result<Value<'a>> {
        self.get(key).ok_or_else(|| {
            let unasked = |other: &&Spanned<_>| !self.asked.borrow().iter().any(|asked| asked == other.get_ref());
            match self.entries.keys().filter(unasked).find(|other| !suggestion(other.get_ref(), [key]).is_empty()) {
                Some(near) => self.value.scope.source.place(near.span()).error(unknown("key", near.get_ref(), [key])),
                None => self.value.error(format!("this needs the key `{key}`")),
            }
        })
    }

    pub fn optional<T>(&self, key: &'static str, read: impl FnOnce(Value<'a>) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn or<T>(&self, key: &'static str, read: impl FnOnce(Value<'a>) -> Result<T>, default: T) -> Result<T> {
        Ok(self.optional(key, read)?.unwrap_or(default))
    }

    pub fn number(&self, key: &'static str, default: f32) -> Result<f32> {
        self.or(key, Value::number, default)
    }

    pub fn flag(&self, key: &'static str, default: bool) -> Result<bool> {
        self.or(key, Value::flag, default)
    }
}
