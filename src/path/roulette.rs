//! Russian roulette and splitting: turning an expected number of samples into a whole one.

use glam::Vec2;

use super::{LIGHT, Learning, Path, Technique, Vertex, Walk};
use crate::math::{BELOW_ONE, Rgb};
use crate::sampling::{BLOCK_SIZE, Batch, Block, Numbers};

/// One sample that a vertex takes, and its random numbers.
#[derive(Clone, Copy)]
pub(super) struct Draw<'a, 'w> {
    pub vertex: &'w Vertex<'a, 'w>,
    /// Its place among the vertex's samples.
    pub number: u32,
    pub choice: f32,
    pub u: Vec2,
}

impl<'a> Walk<'a, '_> {
    /// Draws numbers for each whole or partial sample of a technique, and keeps those that survive roulette.
    #[inline(always)]
    pub(super) fn draw<'w>(
        &mut self,
        vertices: &'w [Vertex<'a, 'w>],
        technique: usize,
        batch: &mut Batch,
    ) -> Vec<Draw<'a, 'w>> {
        let (start, stride) = (
            self.tracer.first_number(1) / 4 + technique,
            (self.tracer.first_number(2) - self.tracer.first_number(1)) / 4,
        );
        let place = |path: &Path| start as u32 + stride as u32 * (path.depth - 1);
        let mut draws = Vec::with_capacity(2 * vertices.len());
        for vertex @ Vertex { path, plan, .. } in vertices {
            let (mut number, mut left) = (0, plan.counts[technique]);
            while left > 0.0 {
                draws.push(Draw { vertex, number, choice: 0.0, u: Vec2::ZERO });
                batch.ask(path.stream, path.branch.child(path.depth, number), place(path));
                (number, left) = (number + 1, left - 1.0);
            }
        }
        let quartets = batch.draw(self.accounts[0].numbers.sampler());
        if matches!(self.accounts[0].numbers, Numbers::Stored { .. }) {
            for (&Draw { vertex: Vertex { path, .. }, number, .. }, quartet) in draws.iter().zip(&mut *quartets) {
                let numbers = &self.accounts[path.sample as usize].numbers;
                numbers.recall(path.branch.child(path.depth, number), place(path), quartet);
            }
        }

        let mut count = 0;
        for (slot, &[mut u, v, choice, mut luck]) in quartets.iter().enumerate() {
            let Draw { vertex, number, .. } = draws[slot];
            let expected = vertex.plan.counts[technique];
            // Under `auto` each sample has a strip of one pattern, which keeps them stratified. The textbook
            // estimators keep theirs independent.
            if let Some(learning) = &vertex.learning {
                let share = 1.0 / expected;
                (luck, u) = (u, ((number as i32 as f32 + u) * share).min(BELOW_ONE));
                if share > 1.0 {
                    self.hedge(vertex, learning, technique, share - 1.0, luck < expected);
                }
            }
            draws[count] = Draw { vertex, number, choice, u: Vec2::new(u, v) };
            count += usize::from(luck < expected);
        }
        draws.truncate(count);
        draws
    }

    /// Adds a correction of mean zero for a vertex's roulette.
    ///
    /// Roulette with survival `q` adds noise even where every sample is alike. Where their mean `C` has been learned,
    /// the control variate `C (1 - survived / q)` cancels that (Szécsi, Szirmay-Kalos and Kelemen 2003). `C` is lowered
    /// until the light that the sample has gathered covers the worst case, so that no sample is ever negative.
    #[inline(always)]
    fn hedge(&mut self, vertex: &Vertex, learning: &Learning, technique: usize, at_risk: f32, has_survived: bool) {
        let account = &mut self.accounts[vertex.path.sample as usize];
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
