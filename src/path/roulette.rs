//! Russian roulette and splitting: turning an expected number of samples into a whole one.

use super::{Recorder, Vertex, Walk};
use crate::math::{BELOW_ONE, Rgb};
use crate::sampling::Block;

impl<R: Recorder> Walk<'_, R> {
    /// How many samples a technique takes, and a correction of mean zero to add to their sum.
    ///
    /// Roulette with survival `q` adds noise even where every sample is alike. Where their mean `C` has been learned,
    /// the control variate `C (1 - survived / q)` cancels that (Szécsi, Szirmay-Kalos and Kelemen 2003). `C` is lowered
    /// until the light that the sample has gathered covers the worst case, so that no sample is ever negative.
    #[inline(always)]
    pub(super) fn roulette(&mut self, vertex: &Vertex, technique: usize, numbers: &mut Block) -> (u32, Rgb) {
        let (expected, numbers) = (vertex.plan.counts[technique], &mut numbers[4 * technique..]);
        let Some(learning) = vertex.learning.as_ref().filter(|_| 0.0 < expected && expected < 1.0) else {
            let whole = expected as i32;
            return ((whole + i32::from(numbers[3] < expected - whole as f32)) as u32, Rgb::ZERO);
        };
        // The survivors are a strip of the sample's own pattern, so they stay stratified.
        let count = u32::from(numbers[0] < expected);
        numbers[0] = (numbers[0] / expected).min(BELOW_ONE);

        let (throughput, at_risk) = (vertex.path.throughput, 1.0 / expected - 1.0);
        let affordable = 0.999 * self.gathered / (throughput * at_risk + f32::MIN_POSITIVE);
        let correction = learning.means[technique].min(affordable) * [1.0, -at_risk][count as usize];
        self.gathered += throughput * correction;
        self.recorder.correction(technique, throughput * correction);
        (count, correction)
    }
}
