//! Takes one ray through the hierarchy, depth first.

use std::mem::MaybeUninit;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::probe::Probes;
use super::{Bvh, Child, Hit, Kind, MAX_DEPTH, Visitor, WIDTH};
use crate::math::Ray;

impl Bvh {
    /// The nearest hit below `limit`, or any unless `NEAREST`.
    #[inline(always)]
    pub fn trace<V: Visitor, const NEAREST: bool>(&self, ray: &Ray, limit: f32, visitor: &V) -> Option<Hit<V::Found>> {
        dispatch!(Level::new(), simd => walk::<_, _, NEAREST>(simd, self, ray, limit, visitor))
    }
}

#[simd]
fn walk<S: Simd, V: Visitor, const NEAREST: bool>(
    simd: S,
    bvh: &Bvh,
    ray: &Ray,
    mut limit: f32,
    visitor: &V,
) -> Option<Hit<V::Found>> {
    let mut probe = Probes::<1>::EMPTY;
    if !probe.set(0, ray.origin.to_array(), ray.direction.to_array()) {
        return None;
    }
    let mut stack = Stack::new();
    let (mut child, mut nearest) = (Child::ROOT, None);
    loop {
        if child.is(Kind::Node) {
            // SAFETY: it is a node.
            let node = unsafe { bvh.node(child) };
            let (entered, entries) = probe.enter(simd, 0, node, limit);
            if let lanes @ 1.. = entered.to_bitmask() as u32 {
                child = Child(stack.push_all_but_first::<NEAREST>(lanes, &entries.to_array(), &node.children));
                continue;
            }
        } else if child.is(Kind::Packet) {
            // SAFETY: it is a packet.
            let mut crossings = probe.cross(simd, 0, unsafe { bvh.packet(child) });
            let stops_at = |triangle, weights| visitor.stops_at(ray, triangle, weights);
            if crossings.keep_within(simd, limit)
                && let Some(hit) = crossings.nearest(simd, bvh, child, stops_at)
            {
                (limit, nearest) = (hit.distance, Some(Hit::Triangle(hit)));
            }
        } else if let Some((distance, found)) = visitor.intersect::<NEAREST>(ray, child.index(), limit) {
            (limit, nearest) = (distance, Some(Hit::Other(distance, found)));
        }
        if !NEAREST && nearest.is_some() {
            return nearest;
        }
        match stack.pop::<NEAREST>(limit) {
            Some(next) => child = Child(next),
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
