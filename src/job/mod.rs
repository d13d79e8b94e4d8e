//! Renders that outlive one process: what they are of, when they are done, and how they are shared out.

mod error;
mod recipe;
mod shard;

use serde::{Deserialize, Serialize};

pub use self::error::{ErrorCheck, next_check};
pub use self::recipe::{Recipe, SourceFile};
pub use self::shard::{Part, Shard, check_independent, missing_shards};

/// When a render is done: at the first of these limits that it reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub spp: Option<u32>,
    pub seconds: Option<f64>,
    /// The square root of the relMSE.
    pub error: Option<f64>,
}
