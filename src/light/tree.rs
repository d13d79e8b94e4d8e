//! A binary tree over the lamps, descended at random towards those that are near, strong and facing
//! (after Conty Estevez and Kulla 2018).

use glam::Vec3;

use super::Lamp;
use crate::math::{Bounds, Vector, prefetch};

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

/// A lamp's centre and index, which is all that need move while the lamps are sorted.
type Leaf = ([f32; 3], u32);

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
            let (bounds, power, _) = lamp.summary();
            (power > 0.0).then_some((bounds.center().to_array(), index))
        };
        let mut leaves: Vec<Leaf> = lamps.iter().zip(0..).filter_map(leaf).collect();
        let mut halves = vec![[Cluster::default(); 2]; leaves.len().saturating_sub(1)];
        let root = (!leaves.is_empty()).then(|| build(lamps, &mut leaves, 0, &mut halves).0);
        let order: Vec<u32> = leaves.iter().map(|&(_, lamp)| lamp).collect();
        let mut ranks = vec![u32::MAX; lamps.len()];
        order.iter().zip(0..).for_each(|(&lamp, rank)| ranks[lamp as usize] = rank);
        Self { order, ranks, halves, root }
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

    /// Walks down to a lamp. `chance` is that of the first of two halves, and `takes_first` decides with it.
    #[inline(always)]
    fn descend<'a>(
        &'a self,
        mut cluster: &'a Cluster,
        chance: impl Fn(&[Cluster; 2]) -> f32,
        mut takes_first: impl FnMut(u32, f32) -> bool,
    ) -> (u32, f32) {
        let mut probability = 1.0;
        while cluster.middle > 0 {
            let halves = &self.halves[cluster.middle as usize - 1];
            let chance = chance(halves);
            let is_first = takes_first(cluster.middle, chance);
            probability *= if is_first { chance } else { 1.0 - chance };
            cluster = &halves[usize::from(!is_first)];
        }
        (self.order[cluster.end as usize - 1], probability)
    }

    /// A lamp of the cluster, and its probability. `u` is left ready for a further choice.
    #[inline(always)]
    pub fn choose(&self, cluster: &Cluster, from: Vector, u: &mut f64) -> (u32, f32) {
        self.descend(cluster, |halves| chance_from(from, halves), |_, chance| takes_first(u, chance))
    }

    /// As [`Self::choose`], by power alone.
    pub fn choose_by_power(&self, cluster: &Cluster, u: &mut f64) -> (u32, f32) {
        let chance =
            |[first, second]: &[Cluster; 2]| (first.power / (first.power + second.power)).clamp(1e-6, 1.0 - 1e-6);
        self.descend(cluster, chance, |_, chance| takes_first(u, chance))
    }

    #[inline]
    pub fn probability(&self, cluster: &Cluster, from: Vector, rank: u32) -> f32 {
        self.descend(cluster, |halves| chance_from(from, halves), |middle, _| rank < middle).1
    }
}

/// The chance of the first half, by the light that each may send to a point.
#[inline(always)]
fn chance_from(point: Vector, halves: &[Cluster; 2]) -> f32 {
    let (first, second) = (halves[0].importance(point), halves[1].importance(point));
    let share = first / (first + second);
    if share.is_nan() { 0.5 } else { share.clamp(1e-3, 1.0 - 1e-3) }
}

/// Decides with this chance, and stretches the number for a further choice.
#[inline(always)]
fn takes_first(u: &mut f64, chance: f32) -> bool {
    let (is_first, chance) = (*u < chance.into(), f64::from(chance));
    *u = if is_first { *u / chance } else { (*u - chance) / (1.0 - chance) };
    is_first
}

/// The cluster of some lamps, and their box. `halves` has one entry fewer than `leaves`.
fn build(lamps: &[Lamp], leaves: &mut [Leaf], start: u32, halves: &mut [[Cluster; 2]]) -> (Cluster, Bounds) {
    let end = start + leaves.len() as u32;
    let (middle, (bounds, power, facing)) = if let [(_, lamp)] = *leaves {
        (0, lamps[lamp as usize].summary())
    } else {
        let (count, is_large) = (partition(leaves), leaves.len() > 4096);
        let middle = start + count as u32;
        if leaves.len() <= 16 {
            leaves.iter().for_each(|&(_, lamp)| prefetch(&lamps[lamp as usize]));
        }
        let ((first, second), (before, after)) = (leaves.split_at_mut(count), halves.split_at_mut(count));
        let mut first = || build(lamps, first, start, &mut before[..count - 1]);
        let mut second = || build(lamps, second, middle, after);
        let ((a, a_box), (b, b_box)) = if is_large { rayon::join(first, second) } else { (first(), second()) };
        before[count - 1] = [a, b];
        let power = a.power + b.power;
        (middle, (a_box.union(b_box), power, a.facing.lerp(b.facing, b.power / power).into()))
    };
    let (center, radius) = (bounds.center().into(), 0.5 * bounds.size().length());
    (Cluster { center, radius, facing: facing.into(), power, middle, end }, bounds)
}

/// Halves the longest side of the box around the centres, and returns how many leaves now come first.
fn partition(leaves: &mut [Leaf]) -> usize {
    let centers = Bounds::around(leaves.iter().map(|&(center, _)| center.into()));
    let axis = centers.size().max_position();
    let (plane, mut count) = (centers.center()[axis], 0);
    for i in 0..leaves.len() {
        let is_below = leaves[i].0[axis] < plane;
        leaves.swap(i, count);
        count += usize::from(is_below);
    }
    if count == 0 || count == leaves.len() { leaves.len() / 2 } else { count }
}
