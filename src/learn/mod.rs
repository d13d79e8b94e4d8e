//! What `auto` learns: for each region of the scene, which lights and directions to sample and how many samples they
//! are worth; for each part of the picture, how many camera samples it needs; and for each light, where to send paths.
//!
//! It sees positions, directions and numbers, never a scene. All of it only steers sampling, so however wrong it is,
//! the image stays unbiased.

mod aim;
mod cache;
mod cell;
mod emission;
mod fit;
mod guide;
mod mass;
mod picture;
mod record;
mod selection;
mod survey;
mod trial;

pub use aim::{Aim, Beam};
pub use cache::{Cache, Search, SurfaceKind};
pub use cell::Cell;
pub use emission::{Emission, Harvest};
pub use guide::{Guide, GuideView};
pub use picture::{Picture, Visit};
pub use record::{DirectionRecord, LightRecord, Record, Sampled};
use serde::{Deserialize, Serialize};
pub use survey::{Sighting, Survey};

/// Learning counts a sample as at most this many times its pixel's value, so that one firefly cannot capture it. The
/// image's samples are never limited.
pub const LARGEST_ERROR: f32 = 100.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Learned {
    pub cache: Cache,
    pub picture: Picture,
    pub emission: Emission,
}
