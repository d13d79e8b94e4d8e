//! The names of the albedo, normal and depth channels.

use anyhow::Result;
use glam::Vec3;

use super::{Channel, ExrFile};
use crate::aov::Aov;

const ALBEDO: [&str; 3] = ["albedo.R", "albedo.G", "albedo.B"];
const NORMAL: [&str; 3] = ["normal.X", "normal.Y", "normal.Z"];
/// OpenEXR's own name for depth.
const DEPTH: &str = "Z";

/// No channels if there are no layers.
pub(super) fn channels(aovs: &[Aov]) -> Vec<Channel<'_>> {
    if aovs.is_empty() {
        return Vec::new();
    }
    let albedo = (0..3).map(|axis| Channel::new(ALBEDO[axis], move |at| aovs[at].albedo[axis]));
    let normal = (0..3).map(|axis| Channel::new(NORMAL[axis], move |at| aovs[at].normal[axis]));
    albedo.chain(normal).chain([Channel::new(DEPTH, |at| aovs[at].depth)]).collect()
}

impl ExrFile {
    /// The albedo, normal and depth of each pixel.
    pub fn aovs(&self) -> Result<Vec<Aov>> {
        let (albedo, normal, depth) =
            (self.three_channels(ALBEDO)?, self.three_channels(NORMAL)?, self.channel(DEPTH)?);
        let vector = |channels: [&[f32]; 3], at: usize| Vec3::from(channels.map(|channel| channel[at]));
        let aov = |at| Aov { albedo: vector(albedo, at), normal: vector(normal, at), depth: depth[at] };
        Ok((0..depth.len()).map(aov).collect())
    }

    pub(super) fn three_channels(&self, [a, b, c]: [&str; 3]) -> Result<[&[f32]; 3]> {
        Ok([self.channel(a)?, self.channel(b)?, self.channel(c)?])
    }
}
