//! Divides a set of primitives in two by the binned surface area heuristic (Wald 2007).

use fearless_simd::{Level, dispatch, f32x4, f32x8, i32x4, prelude::*};
use fearless_simd_macros::simd;

use super::WIDTH;
use crate::math::{Bounds, Vector};

/// The tag of an item that is not a triangle.
pub const OTHER: u32 = 1 << 30;

/// A primitive's lower corner negated, its id, its upper corner and its box's half area. So the lanes' maxima over a
/// set are an item too, which tells the set's box, whether it holds others, and how large its members get.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Item([f32; 8]);

impl Item {
    pub const NONE: Self = Self([f32::NEG_INFINITY; 8]);

    /// Keeps an id from being a subnormal number, which would be slow.
    const ID_BIAS: u32 = f32::MIN_POSITIVE.to_bits();

    #[inline]
    pub fn new(bounds @ Bounds { min, max }: Bounds, id: u32) -> Self {
        Self([-min.x, -min.y, -min.z, f32::from_bits(id + Self::ID_BIAS), max.x, max.y, max.z, bounds.half_area()])
    }

    #[inline]
    pub fn id(&self) -> u32 {
        self.0[3].to_bits() - Self::ID_BIAS
    }

    #[inline]
    fn bounds(&self) -> Bounds {
        Bounds { min: -Vector::from_slice(&self.0), max: Vector::from_slice(&self.0[4..]) }
    }

    #[inline]
    fn area(&self) -> f32 {
        self.0[7]
    }

    #[inline(always)]
    fn lanes<S: Simd>(&self, simd: S) -> f32x8<S> {
        f32x8::load_array_ref(simd, &self.0)
    }

    /// Laid out as an item, the point twice as far out as its centre.
    #[inline(always)]
    fn center<S: Simd>(&self, simd: S) -> f32x8<S> {
        self.lanes(simd) - self.lanes(simd).rotate_elements_left::<4>()
    }
}

/// Primitives that will end up in one subtree.
pub struct Set<'a> {
    pub items: &'a mut [Item],
    /// The maxima over the items and over their centres.
    all: Item,
    centers: Item,
}

/// Large sets of small items are binned from an evenly spaced sample of about this size.
const SAMPLE_SIZE: usize = 256;

/// A sample could miss an item with more than this share of the set's area, and so choose badly.
const SMALL: f32 = 0.02;

impl<'a> Set<'a> {
    pub fn new(items: &'a mut [Item]) -> Self {
        dispatch!(Level::new(), simd => Self::measure(simd, items))
    }

    #[inline(always)]
    fn measure<S: Simd>(simd: S, items: &'a mut [Item]) -> Self {
        let (mut all, mut centers) = (Item::NONE.lanes(simd), Item::NONE.lanes(simd));
        for item in &*items {
            (all, centers) = (all.max(item.lanes(simd)), centers.max(item.center(simd)));
        }
        Self { items, all: Item(all.to_array()), centers: Item(centers.to_array()) }
    }

    #[inline]
    pub fn bounds(&self) -> Bounds {
        self.all.bounds()
    }

    pub fn fits_leaf(&self) -> bool {
        self.items.len() <= 1 || (self.items.len() <= WIDTH && self.all.id() < OTHER)
    }

    /// Splits where the heuristic says, or in the middle if `evenly` or if all centres coincide.
    pub fn split(self, evenly: bool) -> [Self; 2] {
        dispatch!(Level::new(), simd => split(simd, self, evenly))
    }

    /// The axis and the doubled coordinate of the cheapest plane between bins.
    #[inline(always)]
    fn best_plane<S: Simd, const BINS: usize>(&self, simd: S) -> (usize, f32) {
        let mut bins = Bins::<S, BINS>::new(simd, self.centers.bounds());
        let is_even = self.all.area() < SMALL * self.bounds().half_area();
        // An odd stride does not fall in step with the rows of a grid.
        for item in self.items.iter().step_by(if is_even { (self.items.len() / SAMPLE_SIZE) | 1 } else { 1 }) {
            bins.add(simd, item);
        }

        // A packet costs the same whether it is full or not.
        let leaf_size = if self.all.id() >= OTHER || self.items.len() <= WIDTH { 1 } else { WIDTH as i32 };
        let mut best = (f32::INFINITY.to_bits(), 0);
        for axis in 0..3 {
            let below = bins.sweep::<false>(simd, axis, leaf_size);
            let above = bins.sweep::<true>(simd, axis, leaf_size);
            // The plane's number takes the place of the cost's last bits.
            let mut least = u32::MAX;
            for plane in 0..BINS {
                least = least.min(((below[plane] + above[plane]).to_bits() & !(BINS as u32 - 1)) | plane as u32);
            }
            best = best.min((least, axis));
        }
        let (plane, axis) = (best.0 % BINS as u32, best.1);
        (axis, bins.low[axis] + plane as f32 / bins.scale[axis])
    }
}

/// For each axis, the items in equal slices of the range of their centres.
struct Bins<S: Simd, const BINS: usize> {
    /// A doubled centre lies at `(center - low) * scale`.
    low: f32x4<S>,
    scale: f32x4<S>,
    boxes: [[f32x8<S>; BINS]; 3],
    counts: [[i32; BINS]; 3],
}

impl<S: Simd, const BINS: usize> Bins<S, BINS> {
    #[inline(always)]
    fn new(simd: S, centers: Bounds) -> Self {
        let scale = (BINS as f32 - 0.01) / centers.size().max(Vector::splat(1e-30));
        Self {
            low: f32x4::load_array(simd, centers.min.extend(0.0).to_array()),
            scale: f32x4::load_array(simd, scale.extend(0.0).to_array()),
            boxes: [[Item::NONE.lanes(simd); BINS]; 3],
            counts: [[0; BINS]; 3],
        }
    }

    #[inline(always)]
    fn add(&mut self, simd: S, item: &Item) {
        let (below, above) = item.lanes(simd).split();
        let bins = ((above - below - self.low) * self.scale).to_int::<i32x4<S>>();
        for axis in 0..3 {
            let bin = bins[axis] as usize % BINS;
            self.boxes[axis][bin] = self.boxes[axis][bin].max(item.lanes(simd));
            self.counts[axis][bin] += 1;
        }
    }

    /// For the lower plane of each bin, the area times the number of leaves of all that is below it, or `ABOVE`.
    #[inline(always)]
    fn sweep<const ABOVE: bool>(&self, simd: S, axis: usize, leaf_size: i32) -> [f32; BINS] {
        let (mut all, mut count) = (Item::NONE.lanes(simd), 0);
        let (mut sizes, mut totals, mut costs) = ([[0.0; 4]; BINS], [0; BINS], [0.0; BINS]);
        for step in 1..BINS {
            let (bin, plane) = if ABOVE { (BINS - step, BINS - step) } else { (step - 1, step) };
            (all, count) = (all.max(self.boxes[axis][bin]), count + self.counts[axis][bin]);
            (sizes[plane], totals[plane]) = ((all.split().0 + all.split().1).to_array(), count);
        }
        for plane in 0..BINS {
            let ([x, y, z, _], leaves) = (sizes[plane], (totals[plane] + leaf_size - 1) >> leaf_size.trailing_zeros());
            costs[plane] = if leaves == 0 { f32::INFINITY } else { (x * y + (x + y) * z) * leaves as f32 };
        }
        costs
    }
}

#[simd]
fn split<'a, S: Simd>(simd: S, set: Set<'a>, evenly: bool) -> [Set<'a>; 2] {
    let middle = match set.items.len() {
        _ if evenly => 0,
        ..48 => partition(set.best_plane::<S, 8>(simd), set.items),
        48..512 => partition(set.best_plane::<S, 16>(simd), set.items),
        _ => partition(set.best_plane::<S, 32>(simd), set.items),
    };
    let middle = if (1..set.items.len()).contains(&middle) { middle } else { set.items.len() / 2 };
    let (first, second) = set.items.split_at_mut(middle);
    [Set::measure(simd, first), Set::measure(simd, second)]
}

/// Moves the items below a plane to the front, and counts them.
#[inline(always)]
fn partition((axis, plane): (usize, f32), items: &mut [Item]) -> usize {
    let mut middle = 0;
    for i in 0..items.len() {
        let is_below = items[i].0[axis + 4] - items[i].0[axis] < plane;
        items.swap(i, middle);
        middle += usize::from(is_below);
    }
    middle
}
