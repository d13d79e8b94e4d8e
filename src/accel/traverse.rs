//! Traversal, with the vector instructions that the processor has.
//!
//! It is watertight: boxes are tested with a margin for rounding (Ize 2013), and triangles by edge functions that
//! neighbours evaluate identically (Woop, Benthin and Wald 2013).

use std::mem::MaybeUninit;

use fearless_simd::{Level, dispatch, f32x8, prelude::*};
use fearless_simd_macros::simd;
use glam::Vec2;

use super::{Bvh, Hit, MASKED, MAX_DEPTH, Node, OTHER, PACKET, Packet, TriangleHit, Visitor, WIDTH};
use crate::math::{Ray, Vector};

/// A bound on the relative rounding error of the tests.
pub(super) const ROUNDING: f32 = 3.0 * f32::EPSILON;

impl Bvh {
    /// The nearest hit below `limit`.
    #[inline(always)]
    pub fn intersect(&self, ray: &Ray, limit: f32, visitor: &mut impl Visitor) -> Option<Hit> {
        dispatch!(Level::new(), simd => traverse::<_, _, true>(simd, self, ray, limit, visitor))
    }

    /// Whether there is any hit below `limit`.
    #[inline(always)]
    pub fn is_blocked(&self, ray: &Ray, limit: f32, visitor: &mut impl Visitor) -> bool {
        dispatch!(Level::new(), simd => traverse::<_, _, false>(simd, self, ray, limit, visitor)).is_some()
    }
}

#[simd]
fn traverse<S: Simd, V: Visitor, const NEAREST: bool>(
    simd: S,
    bvh: &Bvh,
    ray: &Ray,
    mut limit: f32,
    visitor: &mut V,
) -> Option<Hit> {
    // With NaN the box test could enter unused lanes.
    if !(ray.origin.abs() + ray.direction.abs()).cmplt(Vector::INFINITY).all() || ray.direction == Vector::ZERO {
        return None;
    }
    let scale = ray.direction.abs().max(Vector::splat(1e-24)).copysign(ray.direction).recip();
    let (slabs, shear) = (Slabs::new(simd, ray, scale), Shear::new(simd, ray, scale));
    let mut stack = Stack::new();
    let (mut child, mut nearest) = (0, None);
    loop {
        if child < OTHER {
            // SAFETY: the builder stores only indices of nodes that it has pushed, and there is always a root.
            let node = unsafe { bvh.nodes.get_unchecked(child as usize) };
            let (lanes, entries) = slabs.enter(node, limit);
            if lanes != 0 {
                child = stack.push_all_but_first::<NEAREST>(lanes, &entries, &node.children);
                continue;
            }
        } else if child >= PACKET {
            // SAFETY: the builder stores only indices of packets that it has made.
            let packet = unsafe { bvh.packets.get_unchecked((child - PACKET) as usize) };
            if let Some(hit) = shear.intersect::<NEAREST>(packet, child - PACKET, limit, visitor) {
                (limit, nearest) = (hit.distance, Some(Hit::Triangle(hit)));
            }
        } else if let Some(distance) = visitor.intersect(child - OTHER, limit) {
            (limit, nearest) = (distance, Some(Hit::Other));
        }
        if !NEAREST && nearest.is_some() {
            return nearest;
        }
        match stack.pop::<NEAREST>(limit) {
            Some(next) => child = next,
            None => return nearest,
        }
    }
}

/// Children still to visit: each is its entry distance's bits above its index, so that it sorts by distance.
struct Stack {
    entries: [MaybeUninit<u64>; (MAX_DEPTH + 1) * WIDTH],
    len: usize,
}

impl Stack {
    #[inline(always)]
    fn new() -> Self {
        Self { entries: [const { MaybeUninit::uninit() }; _], len: 0 }
    }

    #[inline(always)]
    fn get(&self, index: usize) -> u64 {
        debug_assert!(index < self.len);
        // SAFETY: callers read below `len`, where every entry has been written.
        unsafe { self.entries.get_unchecked(index).assume_init() }
    }

    /// Pushes an entry, and sinks it below nearer ones but not below `floor`.
    #[inline(always)]
    fn push(&mut self, entry: u64, floor: usize) {
        let mut place = self.len;
        while place > floor && self.get(place - 1) < entry {
            self.entries[place] = MaybeUninit::new(self.get(place - 1));
            place -= 1;
        }
        self.entries[place] = MaybeUninit::new(entry);
        self.len += 1;
    }

    /// Returns the child in `lanes` to visit first: the nearest if `SORTED`. The others are pushed.
    #[inline(always)]
    fn push_all_but_first<const SORTED: bool>(
        &mut self,
        mut lanes: u32,
        distances: &[f32; WIDTH],
        children: &[u32; WIDTH],
    ) -> u32 {
        let entry = |lanes: u32| {
            let lane = lanes.trailing_zeros() as usize % WIDTH;
            u64::from(if SORTED { distances[lane].to_bits() } else { 0 }) << 32 | u64::from(children[lane])
        };
        let (mut first, floor) = (entry(lanes), self.len);
        loop {
            lanes &= lanes - 1;
            if lanes == 0 {
                return first as u32;
            }
            let next = entry(lanes);
            if SORTED {
                self.push(first.max(next), floor);
                first = first.min(next);
            } else {
                self.push(next, self.len);
            }
        }
    }

    /// The next child that the ray enters before `limit`.
    #[inline(always)]
    fn pop<const SORTED: bool>(&mut self, limit: f32) -> Option<u32> {
        while self.len > 0 {
            let entry = self.get(self.len - 1);
            self.len -= 1;
            if !SORTED || (entry >> 32) as u32 <= limit.to_bits() {
                return Some(entry as u32);
            }
        }
        None
    }
}

/// A ray prepared for box tests: it crosses a plane at `plane * scale + offset`.
struct Slabs<S: Simd> {
    scale: [f32x8<S>; 3],
    near_offset: [f32x8<S>; 3],
    far_offset: [f32x8<S>; 3],
    /// For each axis, the row of [`Node::planes`] that the ray crosses first.
    near_row: [usize; 3],
}

#[inline(always)]
fn splat_axes<S: Simd>(simd: S, v: Vector) -> [f32x8<S>; 3] {
    [f32x8::splat(simd, v.x), f32x8::splat(simd, v.y), f32x8::splat(simd, v.z)]
}

impl<S: Simd> Slabs<S> {
    #[inline(always)]
    fn new(simd: S, ray: &Ray, scale: Vector) -> Self {
        let margin = ROUNDING * ray.origin.abs().max_element() * scale.abs();
        let offset = -ray.origin * scale;
        let backwards = scale.is_negative_bitmask() as usize;
        Self {
            scale: splat_axes(simd, scale),
            near_offset: splat_axes(simd, offset - margin),
            far_offset: splat_axes(simd, offset + margin),
            near_row: [backwards & 1, 2 + (backwards >> 1 & 1), 4 + (backwards >> 2 & 1)],
        }
    }

    /// The distances at which the ray enters and leaves the children's slabs on one axis.
    #[inline(always)]
    fn cross(&self, node: &Node, axis: usize) -> (f32x8<S>, f32x8<S>) {
        let (scale, row) = (self.scale[axis], self.near_row[axis]);
        let near = f32x8::load_array_ref(scale.simd, &node.planes[row]).mul_add(scale, self.near_offset[axis]);
        let far = f32x8::load_array_ref(scale.simd, &node.planes[row ^ 1]).mul_add(scale, self.far_offset[axis]);
        (near, far)
    }

    /// A bit for each child that the ray enters before `limit`, and the distances at which it does.
    #[inline(always)]
    fn enter(&self, node: &Node, limit: f32) -> (u32, [f32; WIDTH]) {
        let (x, y, z) = (self.cross(node, 0), self.cross(node, 1), self.cross(node, 2));
        let near = x.0.max(y.0).max(z.0.max(f32::MIN_POSITIVE));
        let far = x.1.min(y.1).min(z.1.min(limit));
        (near.simd_le(far).to_bitmask() as u32, near.to_array())
    }
}

/// A ray prepared for triangle tests: the change of coordinates that makes it the `z` axis.
struct Shear<S: Simd> {
    axes: [usize; 3],
    origin: [f32x8<S>; 3],
    slope: [f32x8<S>; 3],
}

impl<S: Simd> Shear<S> {
    #[inline(always)]
    fn new(simd: S, ray: &Ray, scale: Vector) -> Self {
        let size = ray.direction.abs();
        let longest = size.cmpge(Vector::splat(size.max_element())).bitmask();
        let axes = [[1, 2, 0], [2, 0, 1], [0, 1, 2]][(longest | 4).trailing_zeros() as usize];
        let permuted = |v: [f32; 3]| Vector::new(v[axes[0]], v[axes[1]], v[axes[2]]);
        let direction = permuted(ray.direction.to_array());
        Self {
            axes,
            origin: splat_axes(simd, permuted(ray.origin.to_array())),
            slope: splat_axes(simd, (-direction).with_z(1.0) * scale[axes[2]]),
        }
    }

    /// One corner of each triangle in the ray's coordinates, with `z` not yet scaled.
    #[inline(always)]
    fn corner(&self, packet: &Packet, corner: usize) -> [f32x8<S>; 3] {
        let simd = self.origin[0].simd;
        let x = f32x8::load_array_ref(simd, &packet.corners[self.axes[0]][corner]) - self.origin[0];
        let y = f32x8::load_array_ref(simd, &packet.corners[self.axes[1]][corner]) - self.origin[1];
        let z = f32x8::load_array_ref(simd, &packet.corners[self.axes[2]][corner]) - self.origin[2];
        [z.mul_add(self.slope[0], x), z.mul_add(self.slope[1], y), z]
    }

    #[inline(always)]
    fn intersect<const NEAREST: bool>(
        &self,
        packet: &Packet,
        index: u32,
        limit: f32,
        visitor: &mut impl Visitor,
    ) -> Option<TriangleHit> {
        let (a, b, c) = (self.corner(packet, 0), self.corner(packet, 1), self.corner(packet, 2));
        // Not fused, so that the two triangles at an edge get exactly opposite values.
        let u = c[0] * b[1] - c[1] * b[0];
        let v = a[0] * c[1] - a[1] * c[0];
        let w = b[0] * a[1] - b[1] * a[0];
        let inside = u.min(v).min(w).simd_ge(0.0) | u.max(v).max(w).simd_le(0.0);
        // The distance times `sum`, so that a miss need not wait for a division.
        let sum = u + v + w;
        let scaled = u.mul_add(a[2], v.mul_add(b[2], w * c[2])) * self.slope[2];
        let is_ahead = (scaled * f32x8::splat(sum.simd, 1.0).copysign(sum)).simd_gt(0.0);
        let mut lanes = (inside & is_ahead & scaled.abs().simd_lt(sum.abs() * limit)).to_bitmask() as u32;
        if lanes == 0 {
            return None;
        }

        let scale = sum.recip();
        let (distance, v, w) = ((scaled * scale).to_array(), (v * scale).to_array(), (w * scale).to_array());
        let mut nearest: Option<TriangleHit> = None;
        while lanes != 0 && (NEAREST || nearest.is_none()) {
            let lane = lanes.trailing_zeros() as usize % WIDTH;
            lanes &= lanes - 1;
            let (triangle, weights) = (packet.triangles[lane], Vec2::new(v[lane], w[lane]));
            if nearest.is_none_or(|nearest| distance[lane] < nearest.distance)
                && (triangle < MASKED || visitor.stops_at(triangle - MASKED, weights))
            {
                let slot = index * WIDTH as u32 + lane as u32;
                nearest = Some(TriangleHit { distance: distance[lane], weights, slot });
            }
        }
        nearest
    }
}
