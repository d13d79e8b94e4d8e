//! Divides a set of primitives in two by the binned surface area heuristic (Wald 2007).

use glam::{Vec4, Vec4Swizzles};

use super::WIDTH;
use crate::math::{Bounds, Vector};

/// The tag of an item that is not a triangle.
pub const OTHER: u32 = 1 << 30;

/// A primitive's box and its index, tagged unless it is a triangle.
#[derive(Clone, Copy)]
pub struct Item {
    min: Vector,
    /// The index is the last lane, so that an item moves as two vectors.
    max: Vec4,
}

impl Item {
    pub fn new(bounds: Bounds, id: u32) -> Self {
        Self { min: bounds.min, max: bounds.max.extend(f32::from_bits(id)) }
    }

    #[inline]
    pub fn id(&self) -> u32 {
        self.max.w.to_bits()
    }

    #[inline]
    fn bounds(&self) -> Bounds {
        Bounds { min: self.min, max: Vector::from_vec4(self.max.xyzz()) }
    }
}

/// Primitives that will end up below one child of a node.
pub struct Set<'a> {
    pub items: &'a mut [Item],
    pub bounds: Bounds,
    centers: Bounds,
    has_others: bool,
}

/// Larger sets are binned from an evenly spaced sample of about this size.
const SAMPLE_SIZE: usize = 1 << 10;

impl<'a> Set<'a> {
    pub fn new(items: &'a mut [Item]) -> Self {
        let (mut bounds, mut centers, mut tags) = (Bounds::EMPTY, Bounds::EMPTY, 0);
        for item in items.iter() {
            bounds = bounds.union(item.bounds());
            centers = centers.including(item.bounds().center());
            tags |= item.id();
        }
        Self { items, bounds, centers, has_others: tags & OTHER != 0 }
    }

    pub fn fits_leaf(&self) -> bool {
        self.items.len() <= if self.has_others { 1 } else { WIDTH }
    }

    /// Splits where the heuristic says, or in the middle if `evenly` or if all centres coincide.
    pub fn split(self, evenly: bool) -> [Self; 2] {
        let middle = match self.items.len() {
            _ if evenly => 0,
            ..64 => partition::<8>(self.items, self.centers, self.has_others),
            _ => partition::<32>(self.items, self.centers, self.has_others),
        };
        let middle = if (1..self.items.len()).contains(&middle) { middle } else { self.items.len() / 2 };
        let (left, right) = self.items.split_at_mut(middle);
        [Self::new(left), Self::new(right)]
    }
}

/// Moves the items below the cheapest plane to the front, and counts them.
fn partition<const BINS: usize>(items: &mut [Item], centers: Bounds, has_others: bool) -> usize {
    let scale = BINS as f32 / centers.size().max(Vector::splat(1e-30));
    let bin_of = |item: &Item| {
        let place = ((item.bounds().center() - centers.min) * scale).min(Vector::splat(BINS as f32 - 1.0));
        // Adding 2^23 leaves the whole part in the lowest bits, without a conversion for each axis.
        (place + Vector::splat(-0.499) + Vector::splat(12_582_912.0)).to_array().map(|x| x.to_bits() as usize % BINS)
    };

    let mut bins = [[(Bounds::EMPTY, 0); BINS]; 3];
    // An odd stride does not fall in step with the rows of a grid.
    for item in items.iter().step_by((items.len() / SAMPLE_SIZE) | 1) {
        for (bins, bin) in bins.iter_mut().zip(bin_of(item)) {
            bins[bin] = (bins[bin].0.union(item.bounds()), bins[bin].1 + 1);
        }
    }

    // A packet costs the same whether it is full or not.
    let leaf_size = if has_others || items.len() <= WIDTH { 1 } else { WIDTH as u32 };
    let cost = |(bounds, count): (Bounds, u32)| match count {
        0 => f32::INFINITY,
        _ => bounds.half_area() * count.div_ceil(leaf_size) as f32,
    };
    let join = |a: (Bounds, u32), b: (Bounds, u32)| (a.0.union(b.0), a.1 + b.1);
    let (mut lowest, mut axis, mut plane) = (f32::INFINITY, 0, 0);
    for (candidate_axis, bins) in bins.iter().enumerate() {
        let (mut below, mut above, mut cost_above) = (bins[0], (Bounds::EMPTY, 0), [0.0; BINS]);
        for bin in (1..BINS).rev() {
            above = join(above, bins[bin]);
            cost_above[bin] = cost(above);
        }
        for bin in 1..BINS {
            let total = cost(below) + cost_above[bin];
            if total < lowest {
                (lowest, axis, plane) = (total, candidate_axis, bin);
            }
            below = join(below, bins[bin]);
        }
    }

    let (mut middle, twice_cut) = (0, 2.0 * (centers.min[axis] + plane as f32 / scale[axis]));
    for i in 0..items.len() {
        let is_below = items[i].min[axis] + items[i].max[axis] < twice_cut;
        items.swap(i, middle);
        middle += usize::from(is_below);
    }
    middle
}
