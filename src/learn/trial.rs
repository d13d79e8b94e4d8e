//! Decides how often a cell follows its guide, from the variance that each choice would have had.

use serde::{Deserialize, Serialize};

use super::record::DirectionRecord;

/// Each chance of following the guide, and its second moment before there is evidence, relative to the best.
const CHANCES: [(f32, f32); 6] = [(0.0, 1.5), (0.2, 1.15), (0.4, 1.0), (0.6, 1.05), (0.75, 1.3), (0.88, 2.0)];

/// Guiding takes time, so it has to win by this factor.
const MARGIN: f32 = 1.05;

/// A few huge values would decide by luck, so this many more are imagined that go as expected.
const IMAGINED: f32 = 2.0;

/// Where light samples bring all the light, those few are strays that tell nothing of the next, and guiding is expected
/// to add this much to their second moment.
const WARINESS: f32 = 8.0;

/// `Σ value²` under each of the [`CHANCES`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Trial([f32; CHANCES.len()]);

impl Trial {
    pub fn fade(&mut self, share: f32) {
        self.0.iter_mut().for_each(|sum| *sum *= share);
    }

    /// The guide must not have been fitted to this sample yet.
    pub fn add(&mut self, value: f32, sample: &DirectionRecord, guide_pdf: f32) {
        for (sum, (chance, _)) in self.0.iter_mut().zip(CHANCES) {
            let pdf = sample.bsdf_pdf + chance * sample.guidable * (guide_pdf - sample.bsdf_pdf);
            *sum += value * value * sample.pdf / pdf.max(1e-3 * sample.pdf);
        }
    }

    /// `typical` is the size of the squares that make up most of the sums, and `floor` what they would be without noise.
    /// Light samples bring `direct_share` of the light.
    pub fn best_chance(&self, typical: f32, floor: f32, direct_share: f32) -> f32 {
        let wariness = WARINESS * direct_share * direct_share;
        let score = |(sum, (chance, expected)): (&f32, (f32, f32))| {
            (
                (sum - 0.9 * floor).max(0.1 * sum) * if chance > 0.0 { MARGIN } else { 1.0 }
                    + IMAGINED * typical * expected * (1.0 + wariness * chance),
                chance,
            )
        };
        self.0.iter().zip(CHANCES).map(score).min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |best| best.1)
    }
}
