//! A binary tree over the lamps, descended at random towards those that are near, strong and facing
//! (after Conty Estevez and Kulla 2018).

use glam::Vec3;

use super::Lamp;
use crate::math::{Bounds, Vector};

pub struct LampTree {
    /// The lamps that have any power, in the order of the leaves. A lamp's place here is its rank.
    order: Vec<u32>,
    ranks: Vec<u32>,
    /// At `r - 1`, the two halves of the cluster that divides just before rank `r`.
    halves: Vec<[Cluster; 2]>,
    root: Option<Cluster>,
}

/// A run of ranks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cluster {
    pub center: Vec3,
    radius: f32,
    /// The mean of the lamps' normals by power: of unit length if all face one way.
    facing: Vec3,
    pub power: f32,
    /// The rank before which it divides, or 0 for a single lamp.
    middle: u32,
    /// The rank after its last.
    pub end: u32,
}

struct Leaf {
    lamp: u32,
    bounds: Bounds,
    power: f32,
    facing: Vector,
}

impl Cluster {
    /// A guess at the light that reaches a point, which is never 0.
    #[inline]
    fn importance(&self, point: Vector) -> f32 {
        let (offset, facing) = (point - Vector::from(self.center), Vector::from(self.facing));
        let squared = offset.length_squared() + 0.5 * self.radius * self.radius + 1e-30;
        let ahead = (facing.dot(offset) + 0.5 * self.radius * facing.length_squared()).max(0.0) / squared.sqrt();
        self.power * (ahead + 0.26 - 0.25 * facing.length_squared()) / squared
    }
}

impl LampTree {
    pub fn new(lamps: &[Lamp]) -> Self {
        let leaf = |(lamp, index): (&Lamp, u32)| {
            let (bounds, power, facing) = lamp.summary();
            (power > 0.0).then_some(Leaf { lamp: index, bounds, power, facing })
        };
        let mut leaves: Vec<Leaf> = lamps.iter().zip(0..).filter_map(leaf).collect();
        let mut halves = vec![[Cluster::default(); 2]; leaves.len().saturating_sub(1)];
        let root = (!leaves.is_empty()).then(|| build(&mut leaves, 0, &mut halves));
        let mut ranks = vec![u32::MAX; lamps.len()];
        leaves.iter().zip(0..).for_each(|(leaf, rank)| ranks[leaf.lamp as usize] = rank);
        Self { order: leaves.iter().map(|leaf| leaf.lamp).collect(), ranks, halves, root }
    }

    /// Up to `count` clusters that hold every lamp once, in order of rank. Large and strong ones are divided first.
    pub fn cut(&self, count: usize) -> Vec<Cluster> {
        let mut cut = Vec::from_iter(self.root);
        let size = |cluster: &Cluster| cluster.radius * cluster.power.sqrt();
        while cut.len() < count
            && let Some(next) =
                (0..cut.len()).filter(|&i| cut[i].middle > 0).max_by(|&a, &b| size(&cut[a]).total_cmp(&size(&cut[b])))
        {
            cut.splice(next..=next, self.halves[cut[next].middle as usize - 1]);
        }
        cut
    }

    /// Past every cluster's end for a lamp without power.
    pub fn rank(&self, lamp: u32) -> u32 {
        self.ranks[lamp as usize]
    }

    /// Walks down to a lamp, taking the first half whenever `takes_first`, given its chance, says so.
    #[inline(always)]
    fn descend<'a>(
        &'a self,
        mut cluster: &'a Cluster,
        from: Vector,
        mut takes_first: impl FnMut(u32, f32) -> bool,
    ) -> (u32, f32) {
        let mut probability = 1.0;
        while cluster.middle > 0 {
            let halves = &self.halves[cluster.middle as usize - 1];
            let (first, second) = (halves[0].importance(from), halves[1].importance(from));
            let share = first / (first + second);
            let chance = if share.is_nan() { 0.5 } else { share.clamp(1e-3, 1.0 - 1e-3) };
            let is_first = takes_first(cluster.middle, chance);
            probability *= if is_first { chance } else { 1.0 - chance };
            cluster = &halves[usize::from(!is_first)];
        }
        (self.order[cluster.end as usize - 1], probability)
    }

    /// A lamp of the cluster, and its probability. `u` is left ready for a further choice.
    #[inline(always)]
    pub fn choose(&self, cluster: &Cluster, from: Vector, u: &mut f64) -> (u32, f32) {
        self.descend(cluster, from, |_, chance| takes_first(u, chance))
    }

    /// As [`Self::choose`], by power alone.
    pub fn choose_by_power<'a>(&'a self, mut cluster: &'a Cluster, u: &mut f64) -> (u32, f32) {
        let mut probability = 1.0;
        while cluster.middle > 0 {
            let halves = &self.halves[cluster.middle as usize - 1];
            let first = (halves[0].power / cluster.power).clamp(1e-6, 1.0 - 1e-6);
            let is_first = takes_first(u, first);
            probability *= if is_first { first } else { 1.0 - first };
            cluster = &halves[usize::from(!is_first)];
        }
        (self.order[cluster.end as usize - 1], probability)
    }

    #[inline]
    pub fn probability(&self, cluster: &Cluster, from: Vector, rank: u32) -> f32 {
        self.descend(cluster, from, |middle, _| rank < middle).1
    }
}

/// Decides with this chance, and stretches the number for a further choice.
#[inline(always)]
fn takes_first(u: &mut f64, chance: f32) -> bool {
    let (is_first, chance) = (*u < chance.into(), f64::from(chance));
    *u = if is_first { *u / chance } else { (*u - chance) / (1.0 - chance) };
    is_first
}

/// Halves the longest side of the box around the lamps' centres. `halves` has one entry fewer than `leaves`.
fn build(leaves: &mut [Leaf], start: u32, halves: &mut [[Cluster; 2]]) -> Cluster {
    let bounds = leaves.iter().fold(Bounds::EMPTY, |bounds, leaf| bounds.union(leaf.bounds));
    let power: f64 = leaves.iter().map(|leaf| f64::from(leaf.power)).sum();
    let facing: glam::DVec3 = leaves.iter().map(|leaf| (leaf.facing * leaf.power).as_dvec3()).sum();
    let cluster = Cluster {
        center: bounds.center().into(),
        radius: 0.5 * bounds.size().length(),
        facing: (facing / power).as_vec3(),
        power: power as f32,
        middle: 0,
        end: start + leaves.len() as u32,
    };
    if leaves.len() == 1 {
        return cluster;
    }

    let centers = Bounds::around(leaves.iter().map(|leaf| leaf.bounds.center()));
    let axis = centers.size().max_position();
    let place = |leaf: &Leaf| leaf.bounds.center()[axis];
    let below = leaves.iter().filter(|leaf| place(leaf) < centers.center()[axis]).count();
    let count = if below == 0 || below == leaves.len() { leaves.len() / 2 } else { below };
    leaves.select_nth_unstable_by(count, |a, b| place(a).total_cmp(&place(b)));

    let (middle, is_large) = (start + count as u32, leaves.len() > 4096);
    let (first, second) = leaves.split_at_mut(count);
    let (before, after) = halves.split_at_mut(count);
    let mut first = || build(first, start, &mut before[..count - 1]);
    let mut second = || build(second, middle, after);
    before[count - 1] = if is_large { rayon::join(first, second).into() } else { [first(), second()] };
    Cluster { middle, ..cluster }
}
