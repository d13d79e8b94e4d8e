//! The lessons, in the order in which they build on each other.

mod annealing;
mod cross_entropy;
mod degeneracy;
mod design_point;
mod extrapolation;
mod infinite_variance;
mod mis;
mod pareto;
mod path_weights;
mod resampling;
mod self_normalized;
mod subset;
mod support;
mod unbiased;
mod zero_variance;

pub static COURSE: [super::Lesson; 15] = [
    unbiased::LESSON,
    support::LESSON,
    zero_variance::LESSON,
    infinite_variance::LESSON,
    self_normalized::LESSON,
    degeneracy::LESSON,
    pareto::LESSON,
    resampling::LESSON,
    path_weights::LESSON,
    mis::LESSON,
    annealing::LESSON,
    cross_entropy::LESSON,
    design_point::LESSON,
    subset::LESSON,
    extrapolation::LESSON,
];

/// What nearly every lesson uses.
mod kit {
    pub use anyhow::Result;

    pub use crate::lesson::experiment::*;
    pub use crate::lesson::image::brightness;
    pub use crate::lesson::report::Exhibit;
    pub use crate::lesson::scenes::*;
    pub use crate::lesson::studio::{DIRECTION, Paths, Pixel, Segment, Steering, Studio};
    pub use crate::lesson::{Lesson, Parameter, lab::Lab};
    pub use crate::math::{Rgb, Vector};
    pub use crate::output::draw::{Axis, Color, ColorScale, Palette, Panel, Scale, number, percent};
    pub use crate::path::{Estimator, Strategy};
    pub use crate::stats::density::Density;
    pub use crate::stats::importance::Weighted;
    pub use crate::stats::multiple::Technique;
    pub use crate::stats::{Estimate, Moments, Random, normal, quantile};

    pub const EXPERIMENT: &str = "The smallest experiment";
    pub const RENDERER: &str = "In the renderer";
}
