//! What is known of a stored render besides its samples, and the outputs that follow from the two.

use std::path::Path;

use anyhow::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::bands::{Bands, Census};
use super::render::write_developed;
use super::{Crop, Extras, Style, Summary, aov};
use crate::aov::Aov;
use crate::film::Film;
use crate::job::{Part, Recipe, Target};

/// What a checkpoint says of its render.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub recipe: Recipe,
    pub parts: Vec<Part>,
    /// A shard's is its own share.
    pub target: Target,
    pub is_finished: bool,
    pub has_aovs: bool,
    /// In all pixels together.
    pub samples: u64,
    /// Of all the runs so far.
    pub seconds: f64,
    /// The arguments of the last run.
    pub command: Vec<String>,
    /// Where the scene, and the image for `--environment`, were then.
    pub scene_path: String,
    pub environment_path: Option<String>,
    /// As [`Summary::begin`] leaves it.
    pub summary: Summary,
}

impl Record {
    /// The mean number of samples in a pixel.
    pub fn spp(&self) -> f64 {
        self.samples as f64 / self.recipe.window().area() as f64
    }

    /// A count among the summary's details, or 0 if there is none.
    pub fn count(&self, name: &str) -> u64 {
        self.summary.details.get(name).and_then(serde_json::Value::as_u64).unwrap_or(0)
    }

    /// Develops the film, and writes the image, the maps and the summary.
    pub fn write_outputs(&self, folder: &Path, film: &Film, aovs: &[Aov], style: &Style) -> Result<Summary> {
        let is_independent = self.recipe.strategy().map_err(Error::msg)?.has_independent_samples();
        let bands = Bands::new([film.window.width, film.window.height], film.developer(is_independent));
        let mut summary = self.summary.clone();
        summary.note_bias(film.bias);
        let details = [
            ("finished", json!(self.is_finished)),
            ("target", json!(self.target)),
            ("command", json!(self.command)),
            ("parts", json!(self.parts)),
            // Through text, so that 0.1 in single precision stays 0.1.
            ("recipe", serde_json::from_str(&serde_json::to_string(&self.recipe)?)?),
        ];
        summary.details.extend(details.map(|(key, value)| (key.to_owned(), value)));
        let crop = self.recipe.crop.map(|crop| Crop { corner: [crop.x, crop.y], frame: self.recipe.size });
        let complete = |summary: Summary, census: &Census| summary.measured(film, census, self.seconds);
        write_developed(folder, bands, summary, style, &Extras { channels: aov::channels(aovs), crop }, complete)
    }
}
