//! Builds a binary tree from the top down, in parallel, and merges its nodes into the wide ones that cost a ray least
//! (Ylitie, Karras and Laine 2017).

use arrayvec::ArrayVec;
use glam::Vec3;
use rayon::prelude::*;

use super::probe::ROUNDING;
use super::split::{Item, OTHER, Set};
use super::{Bvh, Child, Kind, MASKED, MAX_DEPTH, Node, Packet, Triangle, WIDTH};
use crate::math::Bounds;

/// Even splits from this level on keep 2^30 primitives within [`MAX_DEPTH`].
const EVEN_DEPTH: usize = MAX_DEPTH - 30;

/// Smaller sets are built on one thread.
const PARALLEL_SIZE: usize = 2048;

/// Triangles that fit a packet are split further only if their box has this share of the root's area.
const LARGE_LEAF: f32 = 1e-3;

/// What a visit to a packet costs, where one to a node costs 1.
const PACKET_COST: f32 = 2.0;

struct Tree {
    corners: [Vec3; 2],
    /// Its items are a run of all.
    count: u32,
    halves: Option<Box<[Tree; 2]>>,
    /// At `i`, how many lanes go to the first half if it may take `i + 1` of a node, or 0 if it is best as one child.
    shares: [u8; WIDTH],
    /// What it is as one child.
    is_leaf: bool,
}

/// At `i`, a tree's least sum of areas times costs if it may take `i + 1` lanes of a node.
type Costs = [f32; WIDTH];

impl Bvh {
    /// Builds over `count` triangles and the boxes of any other primitives, under 2^30 and 2^29 of them. Triangles without
    /// area, or with a corner that is not finite, are left out.
    pub fn new(count: u32, triangle: impl Fn(u32) -> Triangle + Sync, others: &[Bounds]) -> Self {
        assert!(count < OTHER && others.len() < OTHER as usize / 2);
        let item = |id| {
            let [a, b, c] = triangle(id).corners;
            let area = (b - a).cross(c - a).abs().element_sum();
            if area > 0.0 && area.is_finite() { Item::new(Bounds::around([a, b, c]), id) } else { Item::NONE }
        };
        let mut items: Vec<Item> = (0..count).into_par_iter().with_min_len(PARALLEL_SIZE).map(item).collect();
        items.retain(|item| item.id() < OTHER);
        let boxes = others.iter().zip(0..).filter(|(bounds, _)| !bounds.is_empty());
        items.extend(boxes.map(|(&bounds, id)| Item::new(bounds, id | OTHER)));

        let all = Set::new(&mut items);
        let bounds = all.bounds();
        let (tree, _) = Tree::new(all, 0, LARGE_LEAF * bounds.half_area());
        let (mut nodes, mut leaves) = (Vec::new(), Vec::new());
        tree.flatten(&items, &mut nodes, &mut leaves);
        let packets = || leaves.par_iter().with_min_len(256).map(|items| pack(items, &triangle)).collect();
        let (packets, ()): (Vec<Packet>, ()) = rayon::join(packets, || drop(tree));
        Self {
            largest_child: Child::new(Kind::Other, nodes.len().max(packets.len()).max(others.len())),
            has_masks: packets.par_iter().any(|packet| packet.triangles.iter().any(|&id| id >= MASKED)),
            has_others: !others.is_empty(),
            bounds,
            nodes,
            packets,
        }
    }
}

impl Tree {
    fn new(set: Set, depth: usize, large_area: f32) -> (Self, Costs) {
        let (bounds, count, fits_leaf) = (set.bounds(), set.items.len(), set.fits_leaf());
        let (corners, area) = ([bounds.min.into(), bounds.max.into()], bounds.half_area());
        let mut tree = Self { corners, count: count as u32, halves: None, shares: [0; WIDTH], is_leaf: true };
        let mut costs = [PACKET_COST * area; WIDTH];
        if fits_leaf && (count <= 1 || area <= large_area) {
            return (tree, costs);
        }
        let [first, second] = set.split(depth >= EVEN_DEPTH).map(|set| move || Self::new(set, depth + 1, large_area));
        let (first, second) = if count > PARALLEL_SIZE { rayon::join(first, second) } else { (first(), second()) };

        // The cheapest way to share each number of lanes between the halves.
        for lanes in 2..=WIDTH {
            let cost = |share: usize| (first.1[share - 1] + second.1[lanes - share - 1]).to_bits();
            let best = (1..lanes).fold(u64::MAX, |best, share| best.min(u64::from(cost(share)) << 8 | share as u64));
            (costs[lanes - 1], tree.shares[lanes - 1]) = (f32::from_bits((best >> 8) as u32), best as u8);
        }
        let node_cost = area + costs[WIDTH - 1];
        tree.is_leaf = fits_leaf && costs[0] <= node_cost;
        costs[0] = if tree.is_leaf { costs[0] } else { node_cost };
        for lanes in 1..WIDTH - 1 {
            let is_shared = costs[lanes] < costs[0];
            (costs[lanes], tree.shares[lanes]) = (costs[lanes].min(costs[0]), tree.shares[lanes] * u8::from(is_shared));
        }
        (Self { halves: Some(Box::new([first.0, second.0])), ..tree }, costs)
    }

    /// Adds the subtrees that become children when this tree has some lanes of a node, each with its items.
    fn spread<'a>(&self, items: &'a [Item], lanes: usize, add: &mut impl FnMut(&Self, &'a [Item])) {
        match (&self.halves, usize::from(self.shares[lanes - 1])) {
            (Some(halves), share @ 1..) => {
                let (first, second) = items.split_at(halves[0].count as usize);
                halves[0].spread(first, share, add);
                halves[1].spread(second, lanes - share, add);
            }
            _ if items.is_empty() => {}
            _ => add(self, items),
        }
    }

    /// Appends this tree as a node, and all below it.
    fn flatten<'a>(&self, items: &'a [Item], nodes: &mut Vec<Node>, leaves: &mut Vec<&'a [Item]>) -> Child {
        let index = nodes.len();
        let mut node = Node { planes: [[[f32::INFINITY; WIDTH], [f32::NEG_INFINITY; WIDTH]]; 3], children: [0; WIDTH] };
        nodes.push(node);
        let mut children = ArrayVec::<_, WIDTH>::new();
        self.spread(items, WIDTH, &mut |tree, items| {
            let child = match items {
                _ if !tree.is_leaf => tree.flatten(items, nodes, leaves),
                [item] if item.id() >= OTHER => Child::new(Kind::Other, (item.id() - OTHER) as usize),
                _ => {
                    leaves.push(items);
                    Child::new(Kind::Packet, leaves.len() - 1)
                }
            };
            children.push((Bounds { min: tree.corners[0].into(), max: tree.corners[1].into() }, child));
        });
        // A lone shadow ray tries the children in this order, and the largest is the likeliest to stop it.
        children.sort_by_key(|(bounds, _)| std::cmp::Reverse(bounds.half_area().to_bits()));
        for (lane, (bounds, child)) in children.into_iter().enumerate() {
            node.children[lane] = child.0;
            // The box's share of the rounding in the box and triangle tests; the ray adds its own.
            let margin = ROUNDING * bounds.min.abs().max(bounds.max.abs()).max_element();
            for (axis, [lower, upper]) in node.planes.iter_mut().enumerate() {
                (lower[lane], upper[lane]) = (bounds.min[axis] - margin, bounds.max[axis] + margin);
            }
        }
        nodes[index] = node;
        Child::new(Kind::Node, index)
    }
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
