//! The proposals of subset simulation's chains. Each keeps the standard normal distribution, so a chain need only
//! check that the proposed point is still above its level.

use std::rc::Rc;

use crate::stats::{Moments, Random};

/// Each coordinate takes its own Metropolis step of up to 1.
pub fn modified_metropolis(point: &[f64], random: &mut Random) -> Rc<[f64]> {
    let step = |&u: &f64| {
        let moved = u + 2.0 * random.uniform() - 1.0;
        if random.uniform() < ((u * u - moved * moved) / 2.0).exp() { moved } else { u }
    };
    point.iter().map(step).collect()
}

const TARGET_ACCEPTANCE: f64 = 0.44;
/// A coordinate is narrow below this [`width`]; an unconfined one has 1.
const NARROW: f64 = 0.2;

/// Adaptive conditional sampling: `√(1 - s²) u + s z` for each coordinate, with a normal `z`.
///
/// Coordinates that the level confines to narrow windows, as when a ray must meet a small lamp, would force tiny steps
/// on all the others. So they take steps in proportion to their width, and a second move holds them still. Each move
/// is used in proportion to how far it carries `g`.
pub struct Conditional {
    /// One that steps every coordinate, and one that steps the wide ones only.
    moves: [Move; 2],
    /// Which of them was last proposed.
    last: usize,
    second_chance: f64,
    /// The seeds' values of `g`, rising: the ruler that measures progress.
    values: Vec<f64>,
    sweeps: f64,
}

#[derive(Clone, Default)]
struct Move {
    /// A coordinate's `s` is `scale` times its entry in `reach`, and at most 1.
    scale: f64,
    reach: Vec<f64>,
    /// Whether each proposal of this sweep was kept.
    acceptance: Moments,
    /// The squared change of the rank of `g`, for each proposal of this level.
    progress: Moments,
}

impl Default for Conditional {
    fn default() -> Self {
        let moves = [(); 2].map(|()| Move { scale: 0.6, ..Move::default() });
        Self { moves, last: 0, second_chance: 0.0, values: Vec::new(), sweeps: 0.0 }
    }
}

impl Conditional {
    /// Adapts to a new level, given the point and value of each of its seeds.
    pub fn restart(&mut self, seeds: &[(&[f64], f64)]) {
        let widths = (0..seeds[0].0.len()).map(|axis| width(seeds.iter().map(|seed| seed.0[axis]).collect()));
        let [all, wide] = &mut self.moves;
        (all.reach, wide.reach) =
            widths.map(|width| if width < NARROW { (3.0 * width, 0.0) } else { (1.0, 1.0) }).unzip();
        (all.progress, wide.progress) = Default::default();
        self.second_chance = if wide.reach.contains(&0.0) && wide.reach.contains(&1.0) { 0.5 } else { 0.0 };
        self.values = seeds.iter().map(|seed| seed.1).collect();
        self.values.sort_unstable_by(f64::total_cmp);
        self.sweeps = 0.0;
    }

    pub fn propose(&mut self, point: &[f64], random: &mut Random) -> Rc<[f64]> {
        self.last = usize::from(random.uniform() < self.second_chance);
        let Move { scale, reach, .. } = &self.moves[self.last];
        let step = |(u, reach): (&f64, &f64)| {
            let s = (scale * reach).min(1.0);
            (1.0 - s * s).sqrt() * u + s * random.normal()
        };
        point.iter().zip(reach).map(step).collect()
    }

    /// Notes the value before the last proposal, and the value after it if it was kept.
    pub fn record(&mut self, before: f64, after: Option<f64>) {
        let rank = |value: f64| self.values.partition_point(|&other| other < value) as f64;
        let progress = after.map_or(0.0, |after| (rank(after) - rank(before)).powi(2));
        self.moves[self.last].acceptance.add(f64::from(after.is_some()));
        self.moves[self.last].progress.add(progress);
    }

    /// Ends a sweep, in which every chain took one step. The adjustments fade as the level goes on.
    pub fn tune(&mut self) {
        self.sweeps += 1.0;
        for Move { scale, acceptance, .. } in self.moves.iter_mut().filter(|kind| kind.acceptance.count > 0) {
            *scale = (*scale * ((acceptance.mean - TARGET_ACCEPTANCE) / self.sweeps.sqrt()).exp()).min(1.0);
            *acceptance = Moments::default();
        }
        let [all, wide] = self.moves.each_ref().map(|kind| kind.progress.mean);
        if self.second_chance > 0.0 && all + wide > 0.0 {
            self.second_chance = (wide / (all + wide)).clamp(0.05, 0.8);
        }
    }
}

/// The deviation of a normal sample as crowded as these values. It goes by their spacings (Vasicek 1976), so the gaps
/// between separate windows hardly count.
fn width(mut values: Vec<f64>) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    let stride = values.len() / 6;
    if stride == 0 {
        return 1.0;
    }
    let logs: Moments = values.windows(stride + 1).map(|window| (window[stride] - window[0]).ln()).collect();
    logs.mean.exp() * values.len() as f64 / stride as f64 / 3.2
}
