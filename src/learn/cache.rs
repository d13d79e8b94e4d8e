//! Divides the scene into cells, finest where paths go most: one octree for each kind of surface and way that it faces.

use glam::Vec3;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::cell::Cell;
use super::mass::Mass;
use super::record::{Record, middle_and_deviation};
use crate::math::Vector;
use crate::sampling::table::Table;

/// The records after which a cell divides, at the time when all cells together have seen ten million.
const CAPACITY: f32 = 9_000.0;

/// Cells stop dividing at about this size in all.
const MAX_BYTES: usize = 64 << 20;

/// Vertices that are sampled so differently that they must not share a cell.
#[derive(Clone, Copy, Debug)]
pub struct SurfaceKind {
    /// Whether the scattering depends strongly on where the path came from.
    pub is_glossy: bool,
    /// Whether it came from the camera, and so from a known direction.
    pub is_first: bool,
    /// Whether the depth limit leaves only direct light to find.
    pub is_last: bool,
}

/// A point on its way down a tree.
pub struct Search {
    position: Vector,
    node: u32,
}

impl SurfaceKind {
    #[inline(always)]
    pub fn search(self, position: Vector, normal: Vector, heading: Vector) -> Search {
        // Tilted a little, so that the usual diagonal faces do not lie on a boundary.
        let size = normal.abs() * Vector::new(1.0, 1.1, 1.05);
        let axis = (size.cmpge(Vector::splat(size.max_element())).bitmask() | 4).trailing_zeros();
        let facing = 2 * axis + (normal.is_negative_bitmask() >> axis & 1);
        let view = if self.is_first { 1 } else { 2 + heading.is_negative_bitmask() };
        let kind = u32::from(self.is_glossy) * view + 10 * u32::from(self.is_last);
        Search { position, node: 6 * kind + facing }
    }
}

/// Diffuse, glossy seen from the camera, and glossy by the octant of the heading; last or not; six ways to face.
const ROOTS: usize = 10 * 2 * 6;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cache {
    /// The roots, and then blocks of eight children.
    nodes: Vec<Node>,
    cells: Vec<Cell>,
    /// For each cell, its node.
    leaves: Vec<u32>,
    records_seen: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[repr(C, align(16))]
struct Node {
    /// Infinite along an axis that is not divided.
    middle: Vec3,
    /// The first child or, with [`LEAF`], the cell.
    next: u32,
}

const LEAF: u32 = 1 << 31;

impl Node {
    fn leaf(cell: usize) -> Self {
        Self { middle: Vec3::INFINITY, next: cell as u32 | LEAF }
    }
}

#[inline]
fn octant(middle: Vec3, position: Vector) -> usize {
    position.cmpgt(middle.into()).bitmask() as usize
}

impl Cache {
    pub fn new(group_count: usize) -> Self {
        let (nodes, leaves) = ((0..ROOTS).map(Node::leaf).collect(), (0..ROOTS as u32).collect());
        Self { nodes, cells: vec![Cell::new(group_count); ROOTS], leaves, records_seen: 0 }
    }

    /// Takes searches down to their cells, side by side so that none waits for its last step.
    #[inline(always)]
    pub fn find_all(&self, searches: &mut [Search]) {
        for searches in searches.chunks_mut(8) {
            let mut all = 0;
            while all < LEAF {
                all = u32::MAX;
                for search in &mut *searches {
                    let node = &self.nodes[search.node as usize];
                    let child = node.next + octant(node.middle, search.position) as u32;
                    search.node = std::hint::select_unpredictable(node.next < LEAF, child, search.node);
                    all &= node.next;
                }
            }
        }
    }

    /// The cell that a search has found, and its index.
    #[inline(always)]
    pub fn found(&self, search: &Search) -> (u32, &Cell) {
        let index = self.nodes[search.node as usize].next - LEAF;
        (index, &self.cells[index as usize])
    }

    /// Learns from records that were made with this cache. The outcome depends on their order, and on nothing else.
    pub fn learn(&mut self, batches: &[&[Record]], light_prior: Table) {
        let by_cell = ByCell::new(batches, self.cells.len());
        self.records_seen += by_cell.records.len() as u64;
        // With more data, cells get both smaller and better informed.
        let capacity = CAPACITY * (self.records_seen as f32 / 1e7).cbrt();
        let cell_bytes = size_of::<Cell>() + 512 + 16 * light_prior.0.len();
        let may_divide = self.cells.len() * cell_bytes < MAX_BYTES;

        let learn = |records: &mut Vec<Record>, (index, cell): (usize, &mut Cell)| {
            records.clear();
            records.extend(by_cell.of(index).iter().copied());
            if may_divide && records.len() >= 32 && cell.seen() + records.len() as f32 > capacity {
                return Some((index, divide(cell, records, light_prior)));
            }
            if !records.is_empty() {
                cell.learn(records, light_prior);
            }
            None
        };
        let divided: Vec<_> = self.cells.par_iter_mut().enumerate().map_init(Vec::new, learn).flatten_iter().collect();

        for (parent, (middle, children)) in divided {
            let first = self.nodes.len();
            self.nodes[self.leaves[parent] as usize] = Node { middle, next: first as u32 };
            self.nodes.extend([Node::leaf(parent); 8]);
            for (octant, child) in children {
                if octant == 0 {
                    (self.cells[parent], self.leaves[parent]) = (child, first as u32);
                } else {
                    self.nodes[first + octant] = Node::leaf(self.cells.len());
                    self.cells.push(child);
                    self.leaves.push((first + octant) as u32);
                }
            }
        }
        self.appraise();
    }

    /// Gives each cell its second moments, with outliers shared among ever larger parts of its tree.
    fn appraise(&mut self) {
        let children = |node: &Node| if node.next < LEAF { node.next as usize..node.next as usize + 8 } else { 0..0 };
        let mut masses = vec![[Mass::default(); 2]; self.nodes.len()];
        self.cells.iter().zip(&self.leaves).for_each(|(cell, &leaf)| masses[leaf as usize] = cell.squares());
        // Children come after their parents.
        let mut moments = vec![[0.0; 2]; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            for technique in 0..2 {
                let mut mass = masses[index][technique];
                children(node).for_each(|child| mass.join(masses[child][technique]));
                (moments[index][technique], masses[index][technique]) =
                    if index < ROOTS { (mass.mean(), mass) } else { mass.divide() };
            }
        }
        for (index, node) in self.nodes.iter().enumerate() {
            children(node).for_each(|child| moments[child] = [0, 1].map(|i| moments[child][i] + moments[index][i]));
        }
        self.cells.iter_mut().zip(&self.leaves).for_each(|(cell, &leaf)| cell.appraise(moments[leaf as usize]));
    }
}

/// Cuts a cell through the middle of its records, along the axes in which they spread most.
fn divide(cell: &Cell, records: &[Record], light_prior: Table) -> (Vec3, Vec<(usize, Cell)>) {
    let (middle, deviation) = middle_and_deviation(records);
    let is_cut = deviation.cmpgt(Vector::splat(0.6 * deviation.max_element()));
    let middle = Vector::select(is_cut, middle, Vector::INFINITY).into();
    let child = |place: usize| {
        let own: Vec<_> =
            records.iter().filter(|record| octant(middle, record.position.into()) == place).copied().collect();
        let mut child = cell.offspring(((own.len() + 1) as f32 / (records.len() + 2) as f32).min(0.5), &own);
        if !own.is_empty() {
            child.learn(&own, light_prior);
        }
        (place, child)
    };
    (middle, (0..8).filter(|place| place & !(is_cut.bitmask() as usize) == 0).map(child).collect())
}

/// The records of all batches, sorted by cell and otherwise in their order.
struct ByCell<'a> {
    records: Vec<&'a Record>,
    ends: Vec<usize>,
}

impl<'a> ByCell<'a> {
    fn new(batches: &[&'a [Record]], cell_count: usize) -> Self {
        let mut ends = vec![0; cell_count + 1];
        batches.iter().copied().flatten().for_each(|record| ends[record.cell as usize + 1] += 1);
        (0..cell_count).for_each(|cell| ends[cell + 1] += ends[cell]);
        let mut records =
            batches.iter().copied().flatten().next().map_or(Vec::new(), |any| vec![any; ends[cell_count]]);
        for record in batches.iter().copied().flatten() {
            records[ends[record.cell as usize]] = record;
            ends[record.cell as usize] += 1;
        }
        Self { records, ends }
    }

    fn of(&self, cell: usize) -> &[&'a Record] {
        &self.records[cell.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[cell]]
    }
}
