//! What pilot paths report.

use glam::Vec3;

use crate::math::Vector;

/// One sample that a pilot path took at a vertex.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    pub cell: u32,
    pub position: Vec3,
    /// Its estimate of the scattered radiance, over the surface's albedo.
    pub value: f32,
    /// The same by channel.
    pub color: Vec3,
    pub work: f32,
    pub sampled: Sampled,
}

#[derive(Clone, Copy, Debug)]
pub enum Sampled {
    Light(LightRecord),
    Direction(DirectionRecord),
}

#[derive(Clone, Copy, Debug)]
pub struct LightRecord {
    pub group: u32,
    /// With which the group was chosen.
    pub probability: f32,
    /// The value with nothing in the way.
    pub unshadowed: f32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct DirectionRecord {
    /// Zero for a delta lobe, whose `pdf` and `bsdf_pdf` matter only as a ratio.
    pub direction: Vec3,
    pub pdf: f32,
    pub bsdf_pdf: f32,
    /// To the surface that the ray met.
    pub distance: f32,
    /// What the surface multiplies the cell's chance of guiding by.
    pub guidable: f32,
}

/// The mean of the records' positions, and their standard deviation along each axis.
pub(super) fn middle_and_deviation(records: &[Record]) -> (Vector, Vector) {
    let mean = |of: &dyn Fn(glam::DVec3) -> glam::DVec3| {
        records.iter().map(|record| of(record.position.as_dvec3())).sum::<glam::DVec3>() / records.len() as f64
    };
    let middle = mean(&|position| position);
    (middle.as_vec3a(), mean(&|position| (position - middle) * (position - middle)).map(f64::sqrt).as_vec3a())
}
