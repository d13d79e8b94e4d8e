use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};

use super::Owner;

pub(super) const SUMMARY_FILE: &str = "summary.json";

/// A render's `summary.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub scene: String,
    pub strategy: String,
    pub sampler: String,
    pub seed: u64,
    pub width: u32,
    pub height: u32,
    /// The mean number of samples in a pixel.
    #[serde(serialize_with = "whole_as_integer")]
    pub spp: f64,
    pub seconds: f64,
    pub mean: [f64; 3],
    pub rel_mse: f64,
    pub warnings: Vec<String>,
    /// What else reproduces or describes the run.
    #[serde(flatten)]
    pub details: serde_json::Map<String, serde_json::Value>,
}

impl Summary {
    /// Reads the summary in a render's folder.
    pub fn read(folder: &Path) -> Result<Self> {
        read_json(&Owner::Render.summary_in(folder))
    }

    /// Whether so many pixels have too few hits or a heavy tail that `rel_mse` is probably too low.
    pub fn is_lower_bound(&self) -> bool {
        self.details.get("rel_mse_is_lower_bound").is_some_and(|is| *is == true)
    }
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_str(&encoding_rs::UTF_8.decode(&std::fs::read(path)?).0)?);
    read().with_context(|| format!("cannot read {} as the summary of a render", path.display()))
}

/// Writes 64 rather than 64.0, for scripts that expect a count.
fn whole_as_integer<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if value.fract() == 0.0 { serializer.serialize_u64(*value as u64) } else { serializer.serialize_f64(*value) }
}
