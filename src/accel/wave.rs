//! Takes a wave of rays through the hierarchy, one level at a time.
//!
//! Each round works through a list of visits to nodes, and makes lists of visits to their children. The loops have no
//! branch to guess wrong, and are kept short so that several of their steps overlap. The price is that a ray also
//! enters boxes behind its hit, so one that meets a crowd of them, or a costly one, leaves the wave and
//! [walks](super::walk) alone. What happens to a ray never depends on the others.

use std::cell::RefCell;
use std::hint::select_unpredictable;

use arrayvec::ArrayVec;
use fearless_simd::{Level, dispatch, mask32x8, prelude::*, u32x8};
use fearless_simd_macros::simd;

use super::probe::{Crossings, Probes};
use super::{Bvh, Child, Hit, Kind, TriangleHit, Visitor, WIDTH};
use crate::math::{Ray, WAVE, all, mask, places, prefetch};

/// The most nodes of one level that a ray visits as part of a wave.
const CROWD: usize = 12;

/// So few nodes are mostly in a near cache, and not worth asking for ahead.
const CACHED_NODES: usize = 10_000;

/// What the rays of a wave have hit.
pub struct Hits<T> {
    /// A bit for each ray that has hit anything, and one for each whose hit is in `others`.
    pub found: u64,
    pub on_others: u64,
    pub triangles: ArrayVec<TriangleHit, { WAVE + 1 }>,
    pub others: ArrayVec<Option<T>, WAVE>,
}

impl<T> Hits<T> {
    #[inline(always)]
    pub fn none() -> Self {
        Self { found: 0, on_others: 0, triangles: ArrayVec::new(), others: ArrayVec::new() }
    }
}

/// A [`Child`] times [`WAVE`], plus the ray that visits it. No visit to a child is 0.
type Visit = u32;

#[inline(always)]
fn ray_and_child(visit: Visit) -> (usize, Child) {
    (visit as usize % WAVE, Child(visit / WAVE as u32))
}

#[inline(always)]
fn prefetch_ahead<T>(children: &[T], visits: &[Visit], place: usize) {
    if let Some(&visit) = visits.get(place) {
        prefetch(&children[ray_and_child(visit).1.index()]);
    }
}

/// Visits in the order of their rays. There is room to read or write a whole vector at the end.
struct List {
    visits: [Visit; (WAVE * CROWD + 1) * WIDTH],
    len: usize,
}

impl List {
    const EMPTY: Self = Self { visits: [0; _], len: 0 };

    /// Becomes the lanes that `keep` chooses from rows of visits.
    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, rows: &[[Visit; WIDTH]], keep: impl Fn(u32x8<S>) -> mask32x8<S>) {
        let mut len = 0;
        for row in rows {
            let visits = u32x8::load_array_ref(simd, row);
            let kept = keep(visits);
            visits.compress(kept).store_slice(&mut self.visits[len..len + WIDTH]);
            len += kept.to_bitmask().count_ones() as usize;
        }
        self.visits[len..len + WIDTH].fill(0);
        self.len = len;
    }

    /// Becomes the visits of `all` to one kind of child, but for those of the rays that are `gone`.
    #[inline(always)]
    fn pick<S: Simd>(&mut self, simd: S, all: &Self, kind: Kind, gone: u64) {
        let (low, high) = (u32x8::splat(simd, gone as u32), u32x8::splat(simd, (gone >> 32) as u32));
        let rows = &all.visits.as_chunks().0[..all.len.div_ceil(WIDTH)];
        self.fill(
            simd,
            rows,
            #[inline(always)]
            |visits| {
                let is_gone = (visits & 32).simd_eq(0).select(low, high) >> (visits & 31) & 1;
                (visits & (Kind::BITS * WAVE as u32) | is_gone).simd_eq(kind as u32 * WAVE as u32)
            },
        );
    }

    #[inline(always)]
    fn as_slice(&self) -> &[Visit] {
        &self.visits[..self.len]
    }

    /// A bit for each ray with more than [`CROWD`] visits.
    #[inline(always)]
    fn crowded(&self) -> u64 {
        let later = &self.visits[CROWD..self.len.max(CROWD)];
        let pairs = || self.visits.iter().zip(later).map(|(a, b)| (a % WAVE as u32, b % WAVE as u32));
        if !pairs().fold(false, |any, (a, b)| any | (a == b)) {
            return 0;
        }
        pairs().fold(0, |rays, (a, b)| rays | u64::from(a == b) << a)
    }
}

/// What a wave works in, which is too large to clear for each.
struct Room {
    probes: Probes<WAVE>,
    crossings: [Crossings; WAVE],
    /// For each visit to a node, the visits to its children, or 0 for those that the ray misses.
    entered: [[Visit; WIDTH]; WAVE * CROWD],
    /// Those without the gaps, and those of one kind.
    all: List,
    picked: List,
    /// The origins and directions, by axis.
    coordinates: [[f32; WAVE]; 6],
}

thread_local! {
    static ROOM: RefCell<Box<Room>> = RefCell::new(Box::new(Room {
        probes: Probes::EMPTY,
        crossings: [Crossings::default(); WAVE],
        entered: [[0; WIDTH]; _],
        all: List::EMPTY,
        picked: List::EMPTY,
        coordinates: [[0.0; WAVE]; 6],
    }));
}

impl Bvh {
    /// [`Self::trace`] for up to [`WAVE`] rays and their limits. Unless `NEAREST`, it sets only [`Hits::found`].
    #[inline(always)]
    pub fn trace_all<V: Visitor, const NEAREST: bool>(
        &self,
        rays: &[(Ray, f32)],
        visitor: &V,
        hits: &mut Hits<V::Found>,
    ) {
        assert!(rays.len() <= WAVE);
        if NEAREST {
            hits.triangles.extend((0..=rays.len()).map(|_| TriangleHit::default()));
            hits.others.extend((0..if self.has_others { rays.len() } else { 0 }).map(|_| None));
        }
        let mut wave = Sweep::<V, NEAREST> { bvh: self, rays, visitor, limits: [0.0; WAVE], alone: 0, hits };
        ROOM.with_borrow_mut(|room| dispatch!(Level::new(), simd => trace(simd, &mut wave, room)));
    }
}

/// A wave on its way through the hierarchy.
struct Sweep<'a, V: Visitor, const NEAREST: bool> {
    bvh: &'a Bvh,
    rays: &'a [(Ray, f32)],
    visitor: &'a V,
    /// Each ray ends at its nearest hit so far.
    limits: [f32; WAVE],
    /// The rays that have left the wave.
    alone: u64,
    hits: &'a mut Hits<V::Found>,
}

#[simd]
fn trace<S: Simd, V: Visitor, const NEAREST: bool>(simd: S, wave: &mut Sweep<V, NEAREST>, room: &mut Room) {
    wave.start(simd, room);
    while room.picked.len > 0 {
        wave.visit_nodes(simd, room);
        room.picked.pick(simd, &room.all, Kind::Packet, 0);
        for visits in room.picked.as_slice().chunks(WAVE) {
            wave.visit_packets(simd, visits, &room.probes, &mut room.crossings);
        }
        if wave.bvh.has_others {
            room.picked.pick(simd, &room.all, Kind::Other, wave.done());
            for visits in room.picked.as_slice().chunks(WAVE) {
                wave.visit_others(visits);
            }
        }
        room.picked.pick(simd, &room.all, Kind::Node, wave.done());
        let crowded = room.picked.crowded();
        if crowded != 0 {
            wave.alone |= crowded;
            room.picked.pick(simd, &room.all, Kind::Node, wave.done());
        }
    }
    for ray in places(wave.alone) {
        if let Some(hit) = wave.bvh.trace::<V, NEAREST>(&wave.rays[ray].0, wave.limits[ray], wave.visitor) {
            wave.record(ray, hit);
        }
    }
}

impl<V: Visitor, const NEAREST: bool> Sweep<'_, V, NEAREST> {
    /// Prepares the rays and sends them to the root.
    #[inline(always)]
    fn start<S: Simd>(&mut self, simd: S, room: &mut Room) {
        let [x, y, z, u, v, w] = &mut room.coordinates;
        for (i, (ray, limit)) in self.rays.iter().enumerate().take(WAVE) {
            ([x[i], y[i], z[i]], [u[i], v[i], w[i]]) = (ray.origin.to_array(), ray.direction.to_array());
            self.limits[i] = *limit;
        }
        let (count, rows) = (self.rays.len(), self.rays.len().div_ceil(WIDTH).min(WAVE / WIDTH));
        for row in 0..rows {
            for lane in 0..WIDTH {
                let i = row * WIDTH + lane;
                let is_sound = room.probes.set(i, [x[i], y[i], z[i]], [u[i], v[i], w[i]]);
                room.entered[row][lane] = if is_sound { i as Visit } else { WAVE as Visit };
            }
        }
        // A tree may have more children than visits can name.
        if self.bvh.largest_child.0 > Visit::MAX / WAVE as u32 {
            (room.picked.len, self.alone) = (0, all(self.rays.len()));
            return;
        }
        room.picked.fill(
            simd,
            &room.entered[..rows],
            #[inline(always)]
            |visits| visits.simd_lt(count as u32),
        );
    }

    /// The rays that go no further in the wave.
    #[inline(always)]
    fn done(&self) -> u64 {
        if NEAREST { self.alone } else { self.alone | self.hits.found }
    }

    #[inline(always)]
    fn record(&mut self, ray: usize, hit: Hit<V::Found>) {
        self.hits.found |= 1 << ray;
        match hit {
            _ if !NEAREST => {}
            Hit::Triangle(hit) => {
                let is_nearer = hit.distance < self.limits[ray];
                // A hit that is no nearer goes to a spare place.
                self.hits.triangles[select_unpredictable(is_nearer, ray, self.rays.len())] = hit;
                self.hits.on_others &= !(u64::from(is_nearer) << ray);
                self.limits[ray] = f32::from_bits(hit.distance.to_bits().min(self.limits[ray].to_bits()));
            }
            Hit::Other(distance, found) => {
                (self.limits[ray], self.hits.others[ray]) = (distance, Some(found));
                self.hits.on_others |= 1 << ray;
            }
        }
    }

    /// Lists the visits that follow from those picked.
    #[inline(always)]
    fn visit_nodes<S: Simd>(&self, simd: S, Room { probes, entered, all, picked, .. }: &mut Room) {
        let bvh = self.bvh;
        for (i, (&visit, entered)) in picked.as_slice().iter().zip(&mut *entered).enumerate() {
            if bvh.nodes.len() > CACHED_NODES {
                prefetch_ahead(&bvh.nodes, picked.as_slice(), i + 12);
            }
            let (ray, child) = ray_and_child(visit);
            // SAFETY: only visits to nodes were picked.
            let node = unsafe { bvh.node(child) };
            let visits = (u32x8::load_array_ref(simd, &node.children) * WAVE as u32) | ray as u32;
            *entered =
                probes.enter(simd, ray, node, self.limits[ray]).0.select(visits, u32x8::splat(simd, 0)).to_array();
        }
        all.fill(
            simd,
            &entered[..picked.len],
            #[inline(always)]
            |visits| !visits.simd_eq(0),
        );
    }

    #[inline(always)]
    fn visit_packets<S: Simd>(
        &mut self,
        simd: S,
        visits: &[Visit],
        probes: &Probes<WAVE>,
        crossings: &mut [Crossings; WAVE],
    ) {
        let (bvh, visitor, rays) = (self.bvh, self.visitor, self.rays);
        for (i, (&visit, crossings)) in visits.iter().zip(&mut *crossings).enumerate() {
            prefetch_ahead(&bvh.packets, visits, i + 6);
            let (ray, child) = ray_and_child(visit);
            // SAFETY: only visits to packets were picked.
            *crossings = probes.cross(simd, ray, unsafe { bvh.packet(child) });
        }
        let mut kept = 0;
        for (i, (&visit, crossings)) in visits.iter().zip(&mut *crossings).enumerate() {
            kept |= u64::from(crossings.keep_within(simd, self.limits[ray_and_child(visit).0])) << i;
        }
        for i in places(kept) {
            let (ray, child) = ray_and_child(visits[i]);
            let stops_at = |triangle, weights| visitor.stops_at(&rays[ray].0, triangle, weights);
            if !NEAREST && !bvh.has_masks {
                self.hits.found |= 1 << ray;
            } else if let Some(hit) = crossings[i].nearest(simd, bvh, child, stops_at) {
                self.record(ray, Hit::Triangle(hit));
            }
        }
    }

    #[inline(always)]
    fn visit_others(&mut self, visits: &[Visit]) {
        let may_meet = mask(
            visits,
            #[inline(always)]
            |&visit| {
                let (ray, child) = ray_and_child(visit);
                self.visitor.may_meet(&self.rays[ray].0, child.index(), self.limits[ray])
            },
        );
        for (ray, child) in places(may_meet).map(|i| ray_and_child(visits[i])) {
            if self.visitor.is_costly(child.index()) {
                self.alone |= 1 << ray;
            } else if let Some((distance, found)) =
                self.visitor.intersect::<NEAREST>(&self.rays[ray].0, child.index(), self.limits[ray])
            {
                self.record(ray, Hit::Other(distance, found));
            }
        }
    }
}
