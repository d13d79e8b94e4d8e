//! An eight-wide bounding volume hierarchy with eight triangles to a leaf.
#![allow(unsafe_code)]

mod build;
mod probe;
mod split;
mod walk;
mod wave;

use glam::Vec2;
pub use wave::Hits;

use crate::math::{Bounds, Ray, Vector};

const WIDTH: usize = 8;

/// The most levels below the root, which bounds the stack of a walk.
const MAX_DEPTH: usize = 94;

/// Finds where rays meet triangles, and which other primitives they may meet.
pub struct Bvh {
    /// The root comes first.
    nodes: Vec<Node>,
    packets: Vec<Packet>,
    bounds: Bounds,
    largest_child: Child,
    has_masks: bool,
    has_others: bool,
}

/// What only the owner of the primitives knows about them.
pub trait Visitor {
    /// A hit on a primitive that is not a triangle.
    type Found;

    /// Whether a masked triangle stops a ray at these weights of its second and third corner.
    fn stops_at(&self, ray: &Ray, triangle: u32, weights: Vec2) -> bool;

    /// A quick test, without branches, that spares a wave most calls of [`Self::intersect`] that would miss.
    fn may_meet(&self, ray: &Ray, other: usize, limit: f32) -> bool;

    /// Whether a primitive takes so long to test that it is best left until nothing nearer has been hit.
    fn is_costly(&self, other: usize) -> bool;

    /// The nearest hit below `limit` on a primitive that is not a triangle, or any unless `NEAREST`, and its distance.
    fn intersect<const NEAREST: bool>(&self, ray: &Ray, other: usize, limit: f32) -> Option<(f32, Self::Found)>;
}

/// A triangle as the builder takes it.
pub struct Triangle {
    pub corners: [Vector; 3],
    /// Whether [`Visitor::stops_at`] decides on its hits.
    pub masked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hit<T> {
    Triangle(TriangleHit),
    /// What [`Visitor::intersect`] reported.
    Other(f32, T),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TriangleHit {
    pub distance: f32,
    /// Of the second and third corner.
    pub weights: Vec2,
    /// The packet's index times [`WIDTH`], plus the lane.
    slot: u32,
}

/// One number of each child or triangle.
type Row = [f32; WIDTH];

#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Node {
    /// For each axis, the children's lower planes and then their upper ones. Unused lanes hold an empty box.
    planes: [[Row; 2]; 3],
    /// Each is a [`Child`].
    children: [u32; WIDTH],
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Node = 1,
    Packet,
    Other,
}

impl Kind {
    const BITS: u32 = 3;
}

/// An index above the two bits of a [`Kind`].
#[derive(Clone, Copy)]
struct Child(u32);

impl Child {
    const ROOT: Self = Self::new(Kind::Node, 0);

    const fn new(kind: Kind, index: usize) -> Self {
        Self((index as u32) << 2 | kind as u32)
    }

    #[inline(always)]
    fn is(self, kind: Kind) -> bool {
        self.0 & Kind::BITS == kind as u32
    }

    #[inline(always)]
    fn index(self) -> usize {
        self.0 as usize >> 2
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Packet {
    /// By axis and corner. Unused lanes hold NaN, which no ray meets.
    corners: [[Row; 3]; 3],
    /// Triangle indices, tagged if masked.
    triangles: [u32; WIDTH],
}

const MASKED: u32 = 1 << 31;

impl Bvh {
    pub fn bounds(&self) -> Bounds {
        self.bounds
    }

    /// The index and corners of the triangle that was hit.
    #[inline(always)]
    pub fn triangle(&self, hit: &TriangleHit) -> (u32, [Vector; 3]) {
        let (packet, lane) = (&self.packets[hit.slot as usize / WIDTH], hit.slot as usize % WIDTH);
        let [x, y, z] = &packet.corners;
        let corner = |i: usize| Vector::new(x[i][lane], y[i][lane], z[i][lane]);
        (packet.triangles[lane] & !MASKED, [corner(0), corner(1), corner(2)])
    }

    /// # Safety
    /// The child must be the root or a node of this hierarchy.
    #[inline(always)]
    unsafe fn node(&self, child: Child) -> &Node {
        // SAFETY: the builder stores only indices of nodes that it has made, and there is always a root.
        unsafe { self.nodes.get_unchecked(child.index()) }
    }

    /// # Safety
    /// The child must be a packet of this hierarchy.
    #[inline(always)]
    unsafe fn packet(&self, child: Child) -> &Packet {
        // SAFETY: the builder stores only indices of packets that it has made.
        unsafe { self.packets.get_unchecked(child.index()) }
    }
}

#[cfg(test)]
mod tests;
