//! What `auto` learns: for each region of the scene, which lights and directions to sample and how many samples they
//! are worth, and for each part of the picture, how many camera samples it needs.
//!
//! It sees positions, directions and numbers, never a scene. All of it only steers sampling, so however wrong it is,
//! the image stays unbiased.

mod cache;
mod cell;
mod fit;
mod guide;
mod mass;
mod picture;
mod selection;

pub use cache::{Cache, SurfaceKind};
pub use cell::{Cell, DirectionRecord, LightRecord, Record, Sampled};
pub use guide::{Guide, GuideView};
pub use picture::Picture;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Learned {
    pub cache: Cache,
    pub picture: Picture,
}
