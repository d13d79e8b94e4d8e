use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};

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
        read_summary(folder)
    }
}

pub(super) fn read_summary<T: DeserializeOwned>(folder: &Path) -> Result<T> {
    let path = folder.join("summary.json");
    let read = || anyhow::Ok(serde_json::from_str(&encoding_rs::UTF_8.decode(&std::fs::read(&path)?).0)?);
    read().with_context(|| format!("cannot read {} as the summary of a render", path.display()))
}

/// Writes 64 rather than 64.0, for scripts that expect a count.
fn whole_as_integer<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if value.fract() == 0.0 { serializer.serialize_u64(*value as u64) } else { serializer.serialize_f64(*value) }
}
