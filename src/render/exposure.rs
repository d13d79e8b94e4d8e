//! Takes one pass's camera samples into the film, in batches that keep the tracer's waves full.

use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::schedule::Pass;
use super::splats::Splats;
use super::{Budget, Settings};
use crate::film::{Controls, Tile};
use crate::path::Tracer;

/// The most samples in a batch, and about the most rays: the budget is looked at between batches.
const BATCH_SAMPLES: usize = 512;
const BATCH_RAYS: usize = 1 << 14;

/// The samples in the first batch, whose cost is not known yet, if each takes one light and one direction.
const FIRST_BATCH: u32 = 256;

pub struct Exposure<'a> {
    pub tracer: &'a Tracer<'a>,
    pub settings: &'a Settings,
    pub pass: &'a Pass<'a>,
    /// See [`Pass::ceiling`].
    pub ceiling: Option<u32>,
    pub weight: f32,
    pub splats: Option<&'a Splats>,
    pub work: &'a AtomicU64,
}

/// A sample that is due.
struct Due {
    tile: usize,
    /// Its pixel's place in the tile, and the samples that the whole pass gives that pixel.
    place: usize,
    count: usize,
    index: u32,
}

impl Exposure<'_> {
    /// Adds at most its quota to each tile, and says whether the budget allowed all.
    pub fn fill(&self, tiles: &mut [Tile], quotas: &[u64], budget: &Budget) -> bool {
        // Whatever the deadline, every pixel gets one sample.
        let budget = &Budget { deadline: budget.deadline.filter(|_| self.pass.means.start > 0), ..*budget };
        let for_a_batch = BATCH_SAMPLES * tiles.len() / (quotas.iter().sum::<u64>() as usize + 1);
        let together = for_a_batch.min(tiles.len() / (16 * rayon::current_num_threads())).clamp(1, 8);
        let jobs = tiles.par_chunks_mut(together).zip(quotas.par_chunks(together));
        jobs.with_max_len(2).all(|(tiles, quotas)| self.fill_together(tiles, quotas, budget))
    }

    fn fill_together(&self, tiles: &mut [Tile], quotas: &[u64], budget: &Budget) -> bool {
        let mut runs = Vec::new();
        for (tile, (content, &(mut quota))) in tiles.iter().zip(quotas).enumerate() {
            for (place, (pixel, sums)) in content.window.positions().zip(&content.pixels).enumerate() {
                let (due, start) = (self.pass.samples(pixel), sums.samples());
                let taken = quota.min(self.ceiling.unwrap_or(due.end).saturating_sub(start).into());
                quota -= taken;
                runs.push((pixel, tile, place, due.len(), start..start + taken as u32));
            }
        }
        let mut dues = runs.into_iter().flat_map(|(pixel, tile, place, count, indices)| {
            indices.map(move |index| ((pixel, self.settings.numbers(pixel, index)), Due { tile, place, count, index }))
        });

        let strategy = &self.settings.strategy;
        let mut size = FIRST_BATCH.div_ceil(strategy.lights.max(strategy.bsdfs).max(1)) as usize;
        let mut batch = (Vec::with_capacity(BATCH_SAMPLES), Vec::with_capacity(BATCH_SAMPLES));
        loop {
            batch.0.clear();
            batch.1.clear();
            batch.extend(dues.by_ref().take(size));
            let (orders, dues) = &batch;
            if orders.is_empty() || budget.is_over() {
                return orders.is_empty();
            }
            let mut controls = Controls(vec![0.0; if tiles[0].regressions.is_empty() { 0 } else { orders.len() }]);
            let (mut rays, mut work) = (1, 0);
            for (at, mut sample) in self.tracer.trace_all(orders, &mut controls).into_iter().enumerate() {
                let Due { tile, place, count, index } = dues[at];
                if let Some(splats) = self.splats {
                    sample.carry(splats.carried(orders[at].0, index, count));
                }
                tiles[tile].add(place, &sample, self.weight, controls.0.get(at).map_or(0.0, |&control| control));
                (rays, work) = (rays + sample.rays as usize, work + u64::from(sample.work));
            }
            size = (BATCH_RAYS * orders.len() / rays).clamp(1, BATCH_SAMPLES);
            self.work.fetch_add(work, Ordering::Relaxed);
            budget.progress.inspect(|progress| progress(orders.len() as u64));
        }
    }
}
