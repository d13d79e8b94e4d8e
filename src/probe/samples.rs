//! The luminance of each of a pixel's samples, and what the estimators make of them.

use rayon::prelude::*;

use super::{BATCH, Subject, finite};
use crate::math::luminance;
use crate::stats::importance::Weighted;
use crate::stats::pareto::{self, Pareto, Tail};
use crate::stats::{Estimate, Moments, quantile};

pub struct Samples {
    /// In the order in which they were drawn.
    pub values: Vec<f64>,
    pub moments: Moments,
    /// How many carried light.
    pub hits: u64,
    /// The numbers of those that were not finite, and count as 0.
    pub faults: Vec<usize>,
    pub khat: Option<f64>,
    pub tail: Tail,
    /// The fit behind `khat`.
    pub fit: Option<Pareto>,
}

/// The pixel as it stood after some of its samples.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub moments: Moments,
    /// Whether the last sample threw the mean out of its own 95% interval.
    pub is_jump: bool,
}

/// One way to turn samples into a pixel.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Estimator {
    pub name: &'static str,
    /// From all the samples at once. Its error leaves out any bias.
    pub estimate: Estimate,
    /// Over the short renders into which the samples divide: the mean result, the range that holds nine in ten of
    /// them, and their RMS distance from the plain mean of all samples.
    pub short_mean: f64,
    pub short_range: [f64; 2],
    pub short_error: f64,
}

impl Samples {
    pub fn draw(subject: &Subject, count: usize) -> Self {
        let mut values = vec![0.0; count];
        values.par_chunks_mut(BATCH).enumerate().for_each(|(chunk, values)| {
            let orders: Vec<_> =
                (BATCH * chunk..).take(values.len()).map(|index| (subject.pixel, subject.numbers(index))).collect();
            let samples = subject.tracer.trace_all(&orders, &mut ());
            values.iter_mut().zip(samples).for_each(|(value, sample)| *value = luminance(sample.radiance).into());
        });
        Self::new(values)
    }

    fn new(mut values: Vec<f64>) -> Self {
        let faults = (0..values.len()).filter(|&index| !values[index].is_finite()).collect();
        values.iter_mut().for_each(|value| *value = finite(*value));
        let (count, hits) = (values.len() as u64, values.iter().filter(|&&value| value != 0.0).count() as u64);
        let moments: Moments = values.iter().copied().collect();
        let largest = pareto::largest(&values, if is_constant(&moments) { 0 } else { pareto::tail_length(count) + 1 });
        let (khat, tail) = pareto::diagnose(&largest, count, hits);
        Self { values, moments, hits, faults, khat, tail, fit: khat.and_then(|_| Pareto::fit_tail(&largest, count)) }
    }

    /// Whether the samples differ by no more than rounding.
    pub fn is_constant(&self) -> bool {
        is_constant(&self.moments)
    }

    /// One sample's standard deviation over the mean.
    pub fn noise(&self) -> f64 {
        if self.is_constant() { 0.0 } else { self.moments.variance().sqrt() / self.moments.mean }
    }

    /// The numbers of the brightest samples, the brightest first.
    pub fn brightest(&self, count: usize) -> Vec<usize> {
        pareto::rank(&self.values, count)
    }

    /// The running statistics, at counts that are evenly spaced on a logarithmic axis and on both sides of each jump.
    pub fn history(&self) -> Vec<Moment> {
        const EARLIEST_JUMP: u64 = 16;
        let (mut history, mut moments, mut next) = (Vec::new(), Moments::default(), 2.0);
        let mut before = moments;
        for &value in &self.values {
            moments.add(value);
            let is_jump =
                moments.count > EARLIEST_JUMP && !self.is_constant() && !before.estimate().covers(moments.mean);
            if is_jump {
                history.push(Moment { moments: before, is_jump: false });
            }
            if is_jump || moments.count as f64 >= next || moments.count == self.moments.count {
                history.push(Moment { moments, is_jump });
                next = 1.02 * moments.count as f64;
            }
            before = moments;
        }
        history
    }

    /// Pairs of `y` and the share of the samples that reach it, with `y` falling: each of the brightest, then ever fewer.
    pub fn survival(&self) -> Vec<(f64, f64)> {
        let mut sorted = self.values.clone();
        sorted.par_sort_unstable_by(|a, b| b.total_cmp(a));
        let ranks = std::iter::successors(Some(1), |rank| Some(rank + 1 + rank / 16));
        let ranks = ranks.take_while(|&rank| rank < self.hits).chain((self.hits > 0).then_some(self.hits));
        ranks.map(|rank| (sorted[rank as usize - 1], rank as f64 / sorted.len() as f64)).collect()
    }

    /// The samples in one short render.
    pub fn short_count(&self) -> usize {
        self.values.len().min(pareto::MIN_SAMPLES as usize)
    }

    /// The plain mean; the mean after clipping at `√N` times itself (Ionides 2008); and the Pareto smoothed mean.
    pub fn estimators(&self) -> [Estimator; 3] {
        let clipped = |all: Weighted| all.clipped(all.plain().value * (all.weights.len() as f64).sqrt());
        [
            self.estimator("plain", |all| all),
            self.estimator("clipped", clipped),
            self.estimator("PSIS", |all| all.smoothed()),
        ]
    }

    fn estimator(&self, name: &'static str, change: impl Fn(Weighted) -> Weighted + Sync) -> Estimator {
        let estimate = |values: &[f64]| change(Weighted::of_weights(values.to_vec())).plain();
        let short: Vec<f64> = self.values.par_chunks_exact(self.short_count()).map(|run| estimate(run).value).collect();
        let squared_errors = short.iter().map(|value| (value - self.moments.mean).powi(2));
        Estimator {
            name,
            estimate: estimate(&self.values),
            short_mean: Estimate::mean_of(short.iter().copied()).value,
            short_range: [0.05, 0.95].map(|share| quantile(&short, share)),
            short_error: Estimate::mean_of(squared_errors).value.sqrt(),
        }
    }
}

fn is_constant(moments: &Moments) -> bool {
    moments.variance().sqrt() <= 1e-5 * moments.mean.abs()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_firefly_is_one_jump_and_clipping_loses_most_of_it() {
        let mut values: Vec<f64> = (0..1024).map(|index| f64::from(index % 2)).collect();
        (values[500], values[2]) = (1536.0, f64::NAN);
        let samples = Samples::new(values);
        assert_eq!((samples.faults.as_slice(), samples.hits), (&[2][..], 513));
        let jumps = samples.history().into_iter().filter(|moment| moment.is_jump);
        assert_eq!(jumps.map(|moment| moment.moments.count).collect::<Vec<_>>(), [501]);
        assert_eq!(samples.survival()[0], (1536.0, 1.0 / 1024.0));
        // The mean is 2, so the firefly is cut to 2 √1024.
        let [plain, clipped, _] = samples.estimators().map(|estimator| estimator.estimate.value);
        assert!((plain - 2.0).abs() < 1e-12 && (clipped - 0.5625).abs() < 1e-12);
    }
}
