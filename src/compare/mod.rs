//! Sets renders against each other: strategies side by side, and two images of one scene.

mod best;
mod contender;
pub mod diff;
mod insets;
mod lattice;
mod quadrature;
mod run;
mod study;
mod theory;

pub use best::best_in_each_pixel;
pub use contender::{Basis, Checkpoint, Contender, Techniques, consensus, rel_mse, true_rel_mse};
pub use insets::telling_insets;
pub use lattice::Lattice;
use lattice::around;
pub use run::{Race, affordable_samples, spend};
pub use study::study;
pub use theory::{Agreement, Bound, PLENTY, Prediction, Theory};

/// Renders of one scene at one size, and what explains their differences.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub scene: String,
    pub basis: Basis,
    /// At least one.
    pub contenders: Vec<Contender>,
    pub theory: Option<Theory>,
    /// The true image, if the user has one.
    pub reference: Option<Vec<glam::Vec3>>,
}

impl Comparison {
    pub fn size(&self) -> [u32; 2] {
        [self.contenders[0].layers.width, self.contenders[0].layers.height]
    }
}
