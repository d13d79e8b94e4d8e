//! The arithmetic that a scene may write in place of numbers.

use crate::description::unknown;

/// Named numbers. Of two with one name, the later counts.
pub type Variables = Vec<(String, f64)>;

type Function = fn(&[f64]) -> f64;

/// Each with how many numbers it takes. Angles are in degrees.
const FUNCTIONS: [(&str, usize, Function); 13] = [
    ("abs", 1, |x| x[0].abs()),
    ("atan2", 2, |x| x[0].atan2(x[1]).to_degrees()),
    ("cos", 1, |x| x[0].to_radians().cos()),
    ("exp", 1, |x| x[0].exp()),
    ("floor", 1, |x| x[0].floor()),
    ("hypot", 2, |x| x[0].hypot(x[1])),
    ("log", 1, |x| x[0].ln()),
    ("max", 2, |x| x[0].max(x[1])),
    ("min", 2, |x| x[0].min(x[1])),
    ("mix", 3, |x| x[0] + (x[1] - x[0]) * x[2]),
    ("sin", 1, |x| x[0].to_radians().sin()),
    ("sqrt", 1, |x| x[0].sqrt()),
    ("tan", 1, |x| x[0].to_radians().tan()),
];

/// Evaluates text such as `r = 2; r * cos(a), 0, r * sin(a)`: definitions, then a list.
pub struct Formula<'a> {
    rest: &'a str,
    outer: &'a [(String, f64)],
    /// What the text has defined.
    pub defined: Vec<(&'a str, f64)>,
    /// Whether the result depends on the outer variables or on the seed.
    pub varies: bool,
    seed: u64,
    depth: usize,
}

impl<'a> Formula<'a> {
    pub fn new(text: &'a str, outer: &'a [(String, f64)], seed: u64) -> Self {
        Self { rest: text, outer, defined: Vec::new(), varies: false, seed, depth: 0 }
    }

    pub fn evaluate(&mut self) -> Result<Vec<f64>, String> {
        loop {
            let start = self.rest;
            let name = self.name();
            if name.is_empty() || self.rest.trim_start().starts_with("==") || !self.eat("=") {
                self.rest = start;
                break;
            }
            let value = self.expression(0)?;
            self.defined.push((name, value));
            if !self.eat(";") {
                break;
            }
        }
        let values = if self.rest.trim().is_empty() { Vec::new() } else { self.list()? };
        match values.iter().find(|value| !(**value as f32).is_finite()) {
            _ if !self.rest.trim().is_empty() => Err(self.unexpected("an operator")),
            Some(value) => Err(format!("the result is {value:e}, which is not a finite number")),
            None => Ok(values),
        }
    }

    fn unexpected(&self, wanted: &str) -> String {
        match self.rest.split_whitespace().next() {
            Some(word) => format!("expected {wanted}, found `{word}`"),
            None => format!("expected {wanted} at the end"),
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_ascii_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn name(&mut self) -> &'a str {
        let text = self.rest.trim_ascii_start();
        let length = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
        let name;
        (name, self.rest) = text.split_at(if text.starts_with(char::is_numeric) { 0 } else { length });
        name
    }

    fn list(&mut self) -> Result<Vec<f64>, String> {
        let mut values = vec![self.expression(0)?];
        while self.eat(",") {
            values.push(self.expression(0)?);
        }
        Ok(values)
    }

    /// An expression whose operators bind at least as tightly as `least`.
    fn expression(&mut self, least: u8) -> Result<f64, String> {
        self.depth += 1;
        if self.depth > 100 {
            return Err("the formula nests too deeply".into());
        }
        let mut left = if self.eat("-") { -self.expression(3)? } else { self.operand()? };
        loop {
            let (token, binding, apply): (_, _, fn(f64, f64) -> f64) = match self.rest.trim_ascii_start().as_bytes() {
                [b'=', b'=', ..] => ("==", 0, |a, b| f64::from(a == b)),
                [b'<', ..] => ("<", 0, |a, b| f64::from(a < b)),
                [b'>', ..] => (">", 0, |a, b| f64::from(a > b)),
                [b'+', ..] => ("+", 1, |a, b| a + b),
                [b'-', ..] => ("-", 1, |a, b| a - b),
                [b'*', ..] => ("*", 2, |a, b| a * b),
                [b'/', ..] => ("/", 2, |a, b| a / b),
                [b'%', ..] => ("%", 2, f64::rem_euclid),
                [b'^', ..] => ("^", 3, f64::powf),
                _ => break,
            };
            if binding < least {
                break;
            }
            self.eat(token);
            left = apply(left, self.expression(binding + u8::from(token != "^"))?);
        }
        self.depth -= 1;
        Ok(left)
    }

    /// What stands between brackets, after the opening one.
    fn bracketed(&mut self) -> Result<Vec<f64>, String> {
        let values = self.list()?;
        if self.eat(")") { Ok(values) } else { Err(self.unexpected("`)`")) }
    }

    fn operand(&mut self) -> Result<f64, String> {
        if self.eat("(") {
            return match self.bracketed()?[..] {
                [value] => Ok(value),
                _ => Err("brackets hold one number; write a decimal point, not a comma".into()),
            };
        }
        let name = self.name();
        if name.is_empty() {
            let (value, length) = fast_float2::parse_partial(self.rest).map_err(|_| self.unexpected("a number"))?;
            self.rest = &self.rest[length..];
            Ok(value)
        } else if self.eat("(") {
            let arguments = self.bracketed()?;
            self.call(name, &arguments)
        } else if let Some(&(_, value)) = self.defined.iter().rfind(|(known, _)| *known == name) {
            Ok(value)
        } else if let Some(&(_, value)) = self.outer.iter().rfind(|(known, _)| known == name) {
            self.varies = true;
            Ok(value)
        } else if name == "pi" {
            Ok(std::f64::consts::PI)
        } else {
            let known =
                self.outer.iter().map(|(known, _)| known.as_str()).chain(self.defined.iter().map(|each| each.0));
            Err(format!("{} (a parameter is written ${name})", unknown("variable", name, known)))
        }
    }

    fn call(&mut self, name: &str, arguments: &[f64]) -> Result<f64, String> {
        match (FUNCTIONS.iter().find(|function| function.0 == name), arguments) {
            (Some(&(_, count, function)), _) if count == arguments.len() => Ok(function(arguments)),
            (Some((_, count, _)), _) => Err(format!("`{name}` takes {count} numbers, not {}", arguments.len())),
            (None, &[low, high]) if name == "random" => {
                // Stored scenes depend on this sequence, so it must never change.
                self.seed = xxhash_rust::xxh3::xxh3_64(&self.seed.to_le_bytes());
                self.varies = true;
                Ok(low + (high - low) * (self.seed >> 11) as f64 / (1_u64 << 53) as f64)
            }
            (None, _) if name == "random" => Err("`random` takes a lowest and a highest value".into()),
            (None, _) => Err(unknown("function", name, FUNCTIONS.iter().map(|each| each.0).chain(["random"]))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate(text: &str) -> Result<Vec<f64>, String> {
        Formula::new(text, &[("i".into(), 3.0)], 1).evaluate()
    }

    #[test]
    fn operators_bind_as_in_mathematics() {
        let text = "1 + 2 * i, 8 - 2 - 1, 8 / 2 / 2, -2 ^ 2, 2 ^ 3 ^ 2, 2 ^ -1, -1 % 3, i - 1 < 3, i == 3, 1E-3";
        assert_eq!(evaluate(text).unwrap(), [7.0, 5.0, 2.0, -4.0, 512.0, 0.5, 2.0, 1.0, 1.0, 0.001]);
        assert_eq!(evaluate("r = 2; i = i + r;\n mix(r, i, 2), sin(90) * (r + 1)").unwrap(), [8.0, 3.0]);
    }

    #[test]
    fn mistakes_are_named() {
        let deep = "(".repeat(10_000);
        let cases = [("1 / 0", "finite"), ("2 i", "operator"), ("sine(1)", "`sin`"), ("(1", "`)`"), (&deep, "nests")];
        for (text, message) in cases {
            assert!(evaluate(text).unwrap_err().contains(message), "{text}");
        }
    }
}
