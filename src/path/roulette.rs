//! Russian roulette and splitting: turning an expected number of samples into a whole one.

use glam::Vec2;

use super::{LIGHT, Path, Technique, Vertex, Walk};
use crate::math::{BELOW_ONE, Rgb, WAVE, places};
use crate::sampling::{Address, BLOCK_SIZE, Block, Numbers, Quartet};

/// One sample that a vertex takes, and its random numbers.
#[derive(Clone, Copy, Default)]
pub(super) struct Draw {
    /// The vertex's place in the wave, and this one's among its samples.
    pub vertex: u32,
    pub number: u32,
    pub choice: f32,
    pub u: Vec2,
}

#[derive(Default)]
pub(super) struct Draws {
    /// [`Draw::vertex`] and [`Draw::number`] of each sample that may be taken.
    slots: Vec<[u32; 2]>,
    pub addresses: Vec<Address>,
    pub quartets: Vec<Quartet>,
    pub survivors: Vec<Draw>,
}

impl Walk<'_, '_> {
    /// Draws numbers for each whole or partial sample of a technique, and keeps those that survive roulette.
    #[inline(always)]
    pub(super) fn draw(&mut self, vertices: &[Vertex], technique: usize, draws: &mut Draws) {
        let Draws { slots, addresses, quartets, survivors } = draws;
        let place_of = |path: &Path| (self.tracer.first_number(path.depth) / 4 + technique) as u32;
        slots.clear();
        for (Vertex { path, plan, .. }, place) in vertices.iter().zip(0..) {
            // Writing a few too many is quicker than a loop whose length cannot be foreseen.
            let count = plan.counts[technique].ceil() as u16 as usize;
            let (end, address) =
                (slots.len() + count, |number| path.stream.at(path.branch.child(path.depth, number), place_of(path)));
            slots.extend_from_slice(&[[place, 0], [place, 1]]);
            addresses.extend_from_slice(&[address(0), address(1)]);
            for number in 2..count as u32 {
                slots.push([place, number]);
                addresses.push(address(number));
            }
            slots.truncate(end);
            addresses.truncate(end);
        }
        self.accounts[0].numbers.sampler().draw_all(addresses, quartets);
        if matches!(self.accounts[0].numbers, Numbers::Stored { .. }) {
            for (&[place, number], quartet) in slots.iter().zip(&mut *quartets) {
                let path = vertices[place as usize].path;
                let numbers = &self.accounts[path.sample as usize].numbers;
                numbers.recall(path.branch.child(path.depth, number), place_of(path), quartet);
            }
        }

        survivors.resize(slots.len(), Draw::default());
        let mut count = 0;
        for (slots, quartets) in slots.chunks(WAVE).zip(quartets.chunks(WAVE)) {
            let (mut gambles, mut wins) = (0, 0);
            for (bit, (&[place, number], &[mut u, v, choice, mut luck])) in slots.iter().zip(quartets).enumerate() {
                let vertex = &vertices[place as usize];
                let expected = vertex.plan.counts[technique];
                // Under `auto` each sample has a strip of one pattern, which keeps them stratified. The textbook
                // estimators keep theirs independent.
                if vertex.learning.is_some() {
                    (luck, u) = (u, (number as i32 as f32 + u) / expected * BELOW_ONE);
                    gambles |= u64::from(expected < 1.0) << bit;
                }
                survivors[count] = Draw { vertex: place, number, choice, u: Vec2::new(u, v) };
                count += usize::from(luck < expected);
                wins |= u64::from(luck < expected) << bit;
            }
            for bit in places(gambles) {
                self.hedge(&vertices[slots[bit][0] as usize], technique, wins >> bit & 1 == 1);
            }
        }
        survivors.truncate(count);
    }

    /// Adds a correction of mean zero for a vertex's roulette.
    ///
    /// Roulette with survival `q` adds noise even where every sample is alike. Where their mean `C` has been learned,
    /// the control variate `C (1 - survived / q)` cancels that (Szécsi, Szirmay-Kalos and Kelemen 2003). `C` is lowered
    /// until the light that the sample has gathered covers the worst case, so that no sample is ever negative.
    #[inline(always)]
    fn hedge(&mut self, vertex: &Vertex, technique: usize, has_survived: bool) {
        let Some(learning) = &vertex.learning else { return };
        let (account, at_risk) =
            (&mut self.accounts[vertex.path.sample as usize], 1.0 / vertex.plan.counts[technique] - 1.0);
        let mean = vertex.path.throughput * vertex.albedo * learning.cell.mean(technique);
        let correction: Rgb =
            mean.min(0.999 / at_risk * account.sample.radiance) * [1.0, -at_risk][usize::from(has_survived)];
        account.add(if technique == LIGHT { Technique::Light } else { Technique::Bsdf }, correction);
        self.tell(|recorder| recorder.correction(vertex, correction));
    }

    /// The numbers for the `number`th samples at the end of a path: those of the light, then those of the direction.
    #[inline(never)]
    pub(super) fn block(&self, path: &Path, number: u32) -> Block {
        let position = (self.tracer.first_number(path.depth) / BLOCK_SIZE) as u32;
        self.accounts[path.sample as usize].numbers.block(path.branch.child(path.depth, number), position)
    }
}
