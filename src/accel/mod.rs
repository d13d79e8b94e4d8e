//! An eight-wide bounding volume hierarchy with eight triangles to a leaf.

mod build;
mod split;
#[allow(unsafe_code)]
mod traverse;

use glam::Vec2;

use crate::math::{Bounds, Vector};

const WIDTH: usize = 8;

/// The most levels below the root, which bounds the traversal stack.
const MAX_DEPTH: usize = 36;

/// Finds where rays meet triangles, and which other primitives they may meet.
pub struct Bvh {
    /// The root comes first.
    nodes: Vec<Node>,
    packets: Vec<Packet>,
    bounds: Bounds,
}

/// What only the owner of the primitives knows about a ray.
pub trait Visitor {
    /// Whether a masked triangle stops the ray at these weights of its second and third corner.
    fn stops_at(&mut self, triangle: u32, weights: Vec2) -> bool;

    /// The distance, if below `limit`, at which the ray meets a primitive that is not a triangle.
    fn intersect(&mut self, other: u32, limit: f32) -> Option<f32>;
}

/// A triangle as the builder takes it.
pub struct Triangle {
    pub corners: [Vector; 3],
    /// Whether [`Visitor::stops_at`] decides on its hits.
    pub masked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hit {
    Triangle(TriangleHit),
    /// The last one that [`Visitor::intersect`] reported.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TriangleHit {
    pub distance: f32,
    /// Of the second and third corner.
    pub weights: Vec2,
    /// The packet's index times [`WIDTH`], plus the lane.
    slot: u32,
}

#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Node {
    /// For each axis, the children's lower planes and then their upper ones. Unused lanes hold an empty box.
    planes: [[f32; WIDTH]; 6],
    /// An index of a node or, with a tag, of a packet or another primitive.
    children: [u32; WIDTH],
}

const PACKET: u32 = 1 << 31;
const OTHER: u32 = 1 << 30;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Packet {
    /// By axis, corner and lane. Unused lanes hold NaN, which no ray meets.
    corners: [[[f32; WIDTH]; 3]; 3],
    /// Triangle indices, tagged if masked.
    triangles: [u32; WIDTH],
}

const MASKED: u32 = 1 << 31;

impl Bvh {
    pub fn bounds(&self) -> Bounds {
        self.bounds
    }

    /// The index and corners of the triangle that was hit.
    #[inline]
    pub fn triangle(&self, hit: &TriangleHit) -> (u32, [Vector; 3]) {
        let (packet, lane) = (&self.packets[hit.slot as usize / WIDTH], hit.slot as usize % WIDTH);
        let [x, y, z] = &packet.corners;
        let corner = |i: usize| Vector::new(x[i][lane], y[i][lane], z[i][lane]);
        (packet.triangles[lane] & !MASKED, [corner(0), corner(1), corner(2)])
    }
}

#[cfg(test)]
mod tests;
