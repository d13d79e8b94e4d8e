//! What pilot paths report.

use glam::{Vec2, Vec3};

use crate::math::Vector;

/// One sample that a pilot path took at a vertex.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    pub cell: u32,
    pub position: Vec3,
    /// Its estimate of the scattered radiance, over the surface's albedo.
    pub value: f32,
    /// How much an error in it matters to the picture, beside the other records of its cell.
    pub importance: f32,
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

impl Record {
    /// 0 for a light sample and 1 for a direction.
    #[inline]
    pub(super) fn technique(&self) -> usize {
        usize::from(matches!(self.sampled, Sampled::Direction(_)))
    }
}

/// For each technique, what brings the mean importance of its records to 1.
pub(super) fn importance_scales(records: &[Record]) -> [f32; 2] {
    let mut sums = [Vec2::ZERO; 2];
    records.iter().for_each(|record| sums[record.technique()] += Vec2::new(1.0, record.importance));
    sums.map(|sum| sum.x / sum.y.max(1e-30))
}

/// The mean of the records' positions, and their standard deviation along each axis.
pub(super) fn middle_and_deviation(records: &[Record]) -> (Vector, Vector) {
    let mean = |of: &dyn Fn(glam::DVec3) -> glam::DVec3| {
        records.iter().map(|record| of(record.position.as_dvec3())).sum::<glam::DVec3>() / records.len() as f64
    };
    let middle = mean(&|position| position);
    (middle.as_vec3a(), mean(&|position| (position - middle) * (position - middle)).map(f64::sqrt).as_vec3a())
}
