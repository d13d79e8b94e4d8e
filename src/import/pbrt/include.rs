//! Gathers the statements of a file and of all that it includes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::parse::parse;
use super::statement::Statement;
use crate::description::{SceneError, limits};
use crate::import::{Loader, Result};

/// The statements in order. Those of a file that is included twice are the same ones twice.
pub fn expand(path: &Path, loader: &mut Loader) -> Result<Vec<Rc<Statement>>> {
    let mut expansion = Expansion { loader, parsed: HashMap::new(), statements: Vec::new() };
    expansion.add(path)?;
    for keywords in [["Shape", "ObjectInstance", "LightSource"], ["Material", "MakeNamedMaterial", "Texture"]] {
        let mut alike = expansion.statements.iter().filter(|statement| keywords.contains(&statement.keyword));
        if let Some(excess) = alike.nth(limits::OBJECTS) {
            return Err(excess.place.error(format!("the scene has more than {} of these", limits::OBJECTS)));
        }
    }
    Ok(expansion.statements)
}

struct Expansion<'a> {
    loader: &'a mut Loader,
    parsed: HashMap<PathBuf, Rc<[Rc<Statement>]>>,
    statements: Vec<Rc<Statement>>,
}

impl Expansion<'_> {
    fn add(&mut self, path: &Path) -> Result<()> {
        const MOST: usize = 4 * limits::OBJECTS;
        self.loader.enter(path)?;
        if !self.parsed.contains_key(path) {
            let statements = parse(&self.loader.files.text(path)?)?;
            self.parsed.insert(path.to_owned(), statements.into_iter().map(Rc::new).collect());
        }
        for statement in Rc::clone(&self.parsed[path]).iter() {
            match statement.keyword {
                "Include" => self.include(statement)?,
                // What an imported file sets does not outlast it.
                "Import" => {
                    let bracket = |keyword| Rc::new(Statement { keyword, ..Statement::clone(statement) });
                    self.statements.push(bracket("AttributeBegin"));
                    self.include(statement)?;
                    self.statements.push(bracket("AttributeEnd"));
                }
                _ => self.statements.push(Rc::clone(statement)),
            }
        }
        self.loader.leave();
        match self.statements.len() {
            ..=MOST => Ok(()),
            _ => Err(SceneError::new(format!("the scene has more than {MOST} statements"))),
        }
    }

    fn include(&mut self, statement: &Statement) -> Result<()> {
        let path = self.loader.files.find(statement.name(), &statement.place)?;
        self.add(&path).map_err(|error| error.or_at(&statement.place))
    }
}
