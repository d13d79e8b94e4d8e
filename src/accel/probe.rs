//! Tests of a ray against eight boxes and against eight triangles.
//!
//! They are watertight: boxes are tested with a margin for rounding (Ize 2013), and triangles by edge functions that
//! neighbours evaluate identically (Woop, Benthin and Wald 2013).

use fearless_simd::{f32x8, mask32x8, prelude::*, u32x8};
use glam::Vec2;

use super::{Bvh, Child, MASKED, Node, Packet, Row, TriangleHit, WIDTH};

/// A bound on the relative rounding error of the tests.
pub const ROUNDING: f32 = 3.0 * f32::EPSILON;

/// Rays prepared for the tests. Each field is by axis and then by ray, so that a loop prepares several at once.
pub struct Probes<const N: usize> {
    /// A ray crosses a plane at `plane * scale + offset`.
    scale: [[f32; N]; 3],
    near_offset: [[f32; N]; 3],
    far_offset: [[f32; N]; 3],
    /// Where in an axis of [`Node::planes`] the row starts that it crosses first: 0 or [`WIDTH`].
    near_row: [[u32; N]; 3],
    /// The change of coordinates that makes it the `z` axis. The rows are where its axes start in [`Packet::corners`].
    corner_row: [[u32; N]; 3],
    origin: [[f32; N]; 3],
    slope: [[f32; N]; 3],
}

/// The row that starts `start` numbers into `rows`.
///
/// # Safety
/// It must lie within them.
#[inline(always)]
unsafe fn row<S: Simd>(simd: S, rows: &[Row], start: usize) -> f32x8<S> {
    // SAFETY: the caller's promise.
    f32x8::from_slice(simd, unsafe { rows.as_flattened().get_unchecked(start..start + WIDTH) })
}

/// Unlike `f32::max`, one instruction.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

impl<const N: usize> Probes<N> {
    pub const EMPTY: Self = Self {
        scale: [[0.0; N]; 3],
        near_offset: [[0.0; N]; 3],
        far_offset: [[0.0; N]; 3],
        near_row: [[0; N]; 3],
        corner_row: [[0; N]; 3],
        origin: [[0.0; N]; 3],
        slope: [[0.0; N]; 3],
    };

    /// Prepares a ray, and tells whether it may be tested. With NaN the box test could enter unused lanes.
    #[inline(always)]
    pub fn set(&mut self, ray: usize, origin: [f32; 3], direction: [f32; 3]) -> bool {
        let size = [direction[0].abs(), direction[1].abs(), direction[2].abs()];
        let reach = larger(larger(origin[0].abs(), origin[1].abs()), origin[2].abs());
        let (mut scale, mut is_finite) = ([0.0; 3], true);
        for axis in 0..3 {
            scale[axis] = larger(size[axis], 1e-24).copysign(direction[axis]).recip();
            let (offset, margin) = (-origin[axis] * scale[axis], ROUNDING * reach * scale[axis].abs());
            self.scale[axis][ray] = scale[axis];
            (self.near_offset[axis][ray], self.far_offset[axis][ray]) = (offset - margin, offset + margin);
            self.near_row[axis][ray] = (direction[axis].to_bits() >> 31) * WIDTH as u32;
            is_finite &= origin[axis].abs() + size[axis] < f32::INFINITY;
        }

        // The longest axis comes last.
        let longest = [size[0] >= larger(size[1], size[2]), size[1] >= size[2]];
        let last_scale = turned(scale, longest, 2);
        for axis in 0..3 {
            self.corner_row[axis][ray] = turned([0, 3 * WIDTH as u32, 6 * WIDTH as u32], longest, axis);
            self.origin[axis][ray] = turned(origin, longest, axis);
            self.slope[axis][ray] = if axis == 2 { last_scale } else { -turned(direction, longest, axis) * last_scale };
        }
        is_finite & (size[0] + size[1] + size[2] > 0.0)
    }

    /// The distances at which a ray enters and leaves the children's slabs on one axis.
    #[inline(always)]
    fn slabs<S: Simd>(&self, simd: S, ray: usize, node: &Node, axis: usize) -> (f32x8<S>, f32x8<S>) {
        let (planes, start, scale) = (&node.planes[axis], self.near_row[axis][ray] as usize, self.scale[axis][ray]);
        // SAFETY: the two rows start at 0 and `WIDTH`.
        let (near, far) = unsafe { (row(simd, planes, start), row(simd, planes, start ^ WIDTH)) };
        (near.mul_add(scale, self.near_offset[axis][ray]), far.mul_add(scale, self.far_offset[axis][ray]))
    }

    /// The children that a ray enters before `limit`, and the distances at which it does.
    #[inline(always)]
    pub fn enter<S: Simd>(&self, simd: S, ray: usize, node: &Node, limit: f32) -> (mask32x8<S>, f32x8<S>) {
        let (x, y, z) =
            (self.slabs(simd, ray, node, 0), self.slabs(simd, ray, node, 1), self.slabs(simd, ray, node, 2));
        let near = x.0.max(y.0).max(z.0.max(f32::MIN_POSITIVE));
        (near.simd_le(x.1.min(y.1).min(z.1.min(limit))), near)
    }

    /// One coordinate of one corner of each triangle, from a ray's origin.
    #[inline(always)]
    fn coordinate<S: Simd>(&self, simd: S, ray: usize, packet: &Packet, corner: usize, axis: usize) -> f32x8<S> {
        let start = self.corner_row[axis][ray] as usize + corner * WIDTH;
        // SAFETY: each axis starts with a row for each of the three corners.
        (unsafe { row(simd, packet.corners.as_flattened(), start) }) - self.origin[axis][ray]
    }

    /// One corner of each triangle in a ray's coordinates, with `z` not yet scaled.
    #[inline(always)]
    fn corner<S: Simd>(&self, simd: S, ray: usize, packet: &Packet, corner: usize) -> [f32x8<S>; 3] {
        let z = self.coordinate(simd, ray, packet, corner, 2);
        let x = z.mul_add(self.slope[0][ray], self.coordinate(simd, ray, packet, corner, 0));
        [x, z.mul_add(self.slope[1][ray], self.coordinate(simd, ray, packet, corner, 1)), z]
    }

    #[inline(always)]
    pub fn cross<S: Simd>(&self, simd: S, ray: usize, packet: &Packet) -> Crossings {
        let a = self.corner(simd, ray, packet, 0);
        let b = self.corner(simd, ray, packet, 1);
        let c = self.corner(simd, ray, packet, 2);
        // Not fused, so that the two triangles at an edge get exactly opposite values.
        let u = c[0] * b[1] - c[1] * b[0];
        let v = a[0] * c[1] - a[1] * c[0];
        let w = b[0] * a[1] - b[1] * a[0];
        let is_inside = u.min(v).min(w).simd_ge(0.0) | u.max(v).max(w).simd_le(0.0);
        let scale = is_inside.select(f32x8::splat(simd, self.slope[2][ray]), f32x8::splat(simd, 0.0));
        let distances = u.mul_add(a[2], v.mul_add(b[2], w * c[2])) * scale;
        Crossings {
            sums: (u + v + w).to_array(),
            weights: [v.to_array(), w.to_array()],
            distances: distances.to_array(),
        }
    }
}

/// A coordinate after the turn that puts `x` last if it is the longest, or else `y` if it is longer than `z`.
#[inline(always)]
fn turned<T: Copy>(v: [T; 3], [is_x, is_y]: [bool; 2], axis: usize) -> T {
    use std::hint::select_unpredictable as select;
    select(is_x, v[(axis + 1) % 3], select(is_y, v[(axis + 2) % 3], v[axis]))
}

/// Where a line passes through the triangles of a packet.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Crossings {
    /// The others have yet to be divided by these.
    sums: Row,
    /// Of the second and third corner.
    weights: [Row; 2],
    /// Zero for a miss.
    distances: Row,
}

impl Crossings {
    /// Divides the distances, and makes those infinite that are not ahead and below `limit`. Tells whether any is left.
    #[inline(always)]
    pub fn keep_within<S: Simd>(&mut self, simd: S, limit: f32) -> bool {
        let distances = f32x8::load_array_ref(simd, &self.distances) / f32x8::load_array_ref(simd, &self.sums);
        let is_within = distances.simd_gt(0.0) & distances.simd_lt(limit);
        self.distances = is_within.select(distances, f32x8::splat(simd, f32::INFINITY)).to_array();
        is_within.to_bitmask() != 0
    }

    /// The nearest of those kept that is not masked, or at which `stops_at` says that the ray stops.
    #[inline(always)]
    pub fn nearest<S: Simd>(
        &mut self,
        simd: S,
        bvh: &Bvh,
        packet: Child,
        stops_at: impl Fn(u32, Vec2) -> bool,
    ) -> Option<TriangleHit> {
        loop {
            let bits: u32x8<S> = f32x8::load_array_ref(simd, &self.distances).bitcast();
            let lane = bits.simd_eq(bits.reduce_min()).to_bitmask().trailing_zeros() as usize % WIDTH;
            let (distance, slot) = (self.distances[lane], (packet.index() * WIDTH + lane) as u32);
            let triangle = if bvh.has_masks { bvh.packets[packet.index()].triangles[lane] } else { 0 };
            let weights = Vec2::new(self.weights[0][lane], self.weights[1][lane]) / self.sums[lane];
            if distance == f32::INFINITY {
                return None;
            } else if triangle < MASKED || stops_at(triangle - MASKED, weights) {
                return Some(TriangleHit { distance, weights, slot });
            }
            self.distances[lane] = f32::INFINITY;
        }
    }
}
