//! The values that `$name` stands for in a scene file.

use std::collections::{BTreeMap, BTreeSet};

use crate::description::unknown;

#[derive(Default)]
pub struct Parameters {
    values: BTreeMap<String, String>,
    /// The names that some file declares or uses.
    mentioned: BTreeSet<String>,
}

impl Parameters {
    /// Of two definitions of a name, the later wins.
    pub fn new(defines: &[(String, String)]) -> Self {
        Self { values: defines.iter().cloned().collect(), mentioned: BTreeSet::new() }
    }

    /// Gives a name its value, unless it has one.
    pub fn declare(&mut self, name: &str, default: String) {
        self.values.entry(name.to_owned()).or_insert(default);
        self.mentioned.insert(name.to_owned());
    }

    /// `text` with each `$name` replaced. The longest known name counts, so `$n_low.obj` can use `n`.
    pub fn substitute(&mut self, text: &str) -> Result<String, String> {
        const LONGEST: usize = 1 << 16;
        let mut pieces = text.split('$');
        let mut result = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let word = piece.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
            let word = &word[..word.floor_char_boundary(256)];
            let known = (1..=word.len()).rev().find_map(|length| self.values.get_key_value(word.get(..length)?));
            match known {
                Some((name, value)) => {
                    result.extend([value, &piece[name.len()..]]);
                    self.mentioned.insert(name.clone());
                }
                None if word.is_empty() => result.extend(["$", piece]),
                None => {
                    let message = unknown("parameter", word, self.values.keys().map(String::as_str));
                    return Err(format!("{message} (declare a default, or pass -D {word}=VALUE)"));
                }
            }
            if result.len() > text.len() + LONGEST {
                return Err(format!("parameters make this longer than {LONGEST} bytes"));
            }
        }
        Ok(result)
    }

    /// Refuses a definition that no file has a use for, since it is probably misspelt.
    pub fn check_all_used(&self) -> Result<(), String> {
        match self.values.keys().find(|name| !self.mentioned.contains(*name)) {
            Some(name) if self.mentioned.is_empty() => Err(format!("-D {name}: the scene has no parameters")),
            Some(name) => Err(format!("-D: {}", unknown("parameter", name, self.mentioned.iter().map(String::as_str)))),
            None => Ok(()),
        }
    }
}
