//! Builds the hierarchy from the top down, in parallel.

use rayon::prelude::*;

use super::split::{Item, Set};
use super::{Bvh, MASKED, MAX_DEPTH, Node, OTHER, PACKET, Packet, Triangle, WIDTH};
use crate::math::Bounds;

/// Even splits from this level on keep 2^30 primitives within [`MAX_DEPTH`].
const EVEN_DEPTH: usize = MAX_DEPTH - 12;

/// Smaller sets are built on one thread.
const PARALLEL_SIZE: usize = 2048;

/// A leaf is split to fill a node only if its area is at least this share of the root's, so that rays often meet it.
const LARGE_LEAF: f32 = 1e-3;

enum Tree<'a> {
    Leaf(&'a [Item]),
    Inner(Vec<(Bounds, Tree<'a>)>),
}

impl Bvh {
    /// Builds over `count` triangles and the boxes of any other primitives, under 2^30 of each. Triangles without
    /// area, or with a corner that is not finite, are left out.
    pub fn new(count: u32, triangle: impl Fn(u32) -> Triangle + Sync, others: &[Bounds]) -> Self {
        assert!(count < OTHER && others.len() < OTHER as usize);
        let item = |id| {
            let [a, b, c] = triangle(id).corners;
            let area = (b - a).cross(c - a).abs().element_sum();
            if area > 0.0 && area.is_finite() {
                Item::new(Bounds::around([a, b, c]), id)
            } else {
                Item::new(Bounds::EMPTY, !0)
            }
        };
        let mut items: Vec<Item> = (0..count).into_par_iter().with_min_len(PARALLEL_SIZE).map(item).collect();
        items.retain(|item| item.id() != !0);
        let others = others.iter().zip(0..).filter(|(bounds, _)| !bounds.is_empty());
        items.extend(others.map(|(&bounds, id)| Item::new(bounds, id | OTHER)));

        let all = Set::new(&mut items);
        let bounds = all.bounds;
        let root = if all.items.is_empty() { Vec::new() } else { children(all, 0, LARGE_LEAF * bounds.half_area()) };
        let (mut nodes, mut leaves) = (Vec::new(), Vec::new());
        flatten(&root, &mut nodes, &mut leaves);
        let packets = leaves.par_iter().with_min_len(256).map(|items| pack(items, &triangle)).collect();
        Self { nodes, packets, bounds }
    }
}

/// Splits the child with the largest area until the node is full, and builds the subtrees.
fn children(set: Set<'_>, depth: usize, large_area: f32) -> Vec<(Bounds, Tree<'_>)> {
    let (parallel, evenly) = (set.items.len() > PARALLEL_SIZE, depth >= EVEN_DEPTH);
    let mut sets = Vec::with_capacity(WIDTH);
    sets.push(set);
    while sets.len() < WIDTH {
        let urgency = |set: &Set| match set.fits_leaf() {
            false if evenly => Some((true, set.items.len() as u32)),
            false => Some((true, set.bounds.half_area().to_bits())),
            true if set.items.len() > 2 && set.bounds.half_area() > large_area => {
                Some((false, set.bounds.half_area().to_bits()))
            }
            true => None,
        };
        let Some((_, next)) = sets.iter().enumerate().filter_map(|(i, set)| Some((urgency(set)?, i))).max() else {
            break;
        };
        let halves = sets.swap_remove(next).split(evenly);
        sets.extend(halves);
    }
    // Shadow rays try the children in this order, and the largest is the likeliest to stop them.
    sets.sort_by(|a, b| b.bounds.half_area().total_cmp(&a.bounds.half_area()));
    let subtree = |set| subtree(set, depth + 1, large_area);
    if parallel { sets.into_par_iter().map(subtree).collect() } else { sets.into_iter().map(subtree).collect() }
}

fn subtree(set: Set<'_>, depth: usize, large_area: f32) -> (Bounds, Tree<'_>) {
    (set.bounds, if set.fits_leaf() { Tree::Leaf(set.items) } else { Tree::Inner(children(set, depth, large_area)) })
}

/// Appends a node and all below it, and returns its index.
fn flatten<'a>(children: &[(Bounds, Tree<'a>)], nodes: &mut Vec<Node>, leaves: &mut Vec<&'a [Item]>) -> u32 {
    let index = nodes.len();
    let planes = std::array::from_fn(|row| [[f32::INFINITY, f32::NEG_INFINITY][row % 2]; WIDTH]);
    nodes.push(Node { planes, children: [0; WIDTH] });
    for (lane, (bounds, tree)) in children.iter().enumerate() {
        nodes[index].children[lane] = match tree {
            Tree::Inner(children) => flatten(children, nodes, leaves),
            Tree::Leaf([item]) if item.id() & OTHER != 0 => item.id(),
            Tree::Leaf(items) => {
                leaves.push(items);
                (leaves.len() - 1) as u32 | PACKET
            }
        };
        // The box's share of the rounding in the box and triangle tests; the ray adds its own.
        let margin = super::traverse::ROUNDING * bounds.min.abs().max(bounds.max.abs()).max_element();
        for axis in 0..3 {
            nodes[index].planes[2 * axis][lane] = bounds.min[axis] - margin;
            nodes[index].planes[2 * axis + 1][lane] = bounds.max[axis] + margin;
        }
    }
    index as u32
}

fn pack(items: &[Item], triangle: &impl Fn(u32) -> Triangle) -> Packet {
    let mut packet = Packet { corners: [[[f32::NAN; WIDTH]; 3]; 3], triangles: [0; WIDTH] };
    for (lane, item) in items.iter().enumerate() {
        let Triangle { corners, masked } = triangle(item.id());
        packet.triangles[lane] = if masked { item.id() | MASKED } else { item.id() };
        for (axis, rows) in packet.corners.iter_mut().enumerate() {
            for (row, corner) in rows.iter_mut().zip(corners) {
                row[lane] = corner[axis];
            }
        }
    }
    packet
}
