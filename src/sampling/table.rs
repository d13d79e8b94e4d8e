//! Choices among a few items, from running totals of their probabilities.

use crate::math::BELOW_ONE;

/// Running totals from 0 to 1, one more than there are items.
#[derive(Clone, Copy, Debug)]
pub struct Table<'a>(pub &'a [f32]);

impl Table<'_> {
    /// Running totals from 0 to 1 for weights that are not negative. Equal weights stand in if all are 0, and a
    /// positive weight is never lost to rounding.
    pub fn totals(weights: impl Iterator<Item = f32> + Clone) -> impl Iterator<Item = f32> {
        let sum: f64 = weights.clone().map(f64::from).sum();
        let floored = weights.map(move |weight| match f64::from(weight) {
            _ if !(sum > 0.0 && sum.is_finite()) => 1.0,
            0.0 => 0.0,
            weight => weight.max(1e-6 * sum),
        });
        let sum: f64 = floored.clone().sum();
        std::iter::once(0.0).chain(floored.scan(0.0, move |total, weight| {
            *total += weight;
            Some((*total / sum) as f32)
        }))
    }

    /// The item that a number from 0 up to 1 falls on. The table must have one.
    #[inline(always)]
    pub fn choose(&self, u: f64) -> usize {
        let nearest = u as f32;
        let below = f32::from_bits(nearest.to_bits() - u32::from(f64::from(nearest) > u)).min(BELOW_ONE);
        let inner = &self.0[1..self.0.len() - 1];
        if inner.len() > 256 {
            return inner.partition_point(|&total| total <= below);
        }
        // A count takes vector instructions and no branches, which beats a search in a short table.
        inner.iter().map(|&total| u32::from(total <= below)).sum::<u32>() as usize
    }

    /// What is left of the number that chose an item, for a further choice.
    #[inline]
    pub fn rest(&self, index: usize, u: f64) -> f64 {
        (u - f64::from(self.0[index])) / f64::from(self.probability(index))
    }

    #[inline]
    pub fn probability(&self, index: usize) -> f32 {
        self.0[index + 1] - self.0[index]
    }
}

#[cfg(test)]
mod tests {
    use super::Table;

    #[test]
    fn choices_follow_the_weights_and_skip_zeros() {
        let totals: Vec<f32> = Table::totals([0.0, 1.0, 0.0, 3.0, 1e-30, 0.0].into_iter()).collect();
        let table = Table(&totals);
        assert_eq!([0.0, 0.24, 0.26, 0.99, 1.0].map(|u| table.choose(u)), [1, 1, 3, 3, 4]);
        assert!((table.probability(3) - 0.75).abs() < 1e-5 && (table.rest(3, 0.625) - 0.5).abs() < 1e-5);
        assert!(table.probability(4) > 0.0 && table.probability(2) == 0.0);
    }
}
