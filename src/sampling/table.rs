//! Choices among a few items, from running totals of their probabilities.

/// An item, its probability, and what is left of the random number for a further choice.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub index: usize,
    pub probability: f32,
    pub rest: f64,
}

/// Running totals, one more than there are items. A table may be any stretch of a longer one.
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

    /// Chooses by a number from 0 up to 1. The table must have an item.
    #[inline]
    pub fn choose(&self, u: f64) -> Choice {
        let (totals, last) = (self.0, self.0.len() - 1);
        let (start, sum) = (f64::from(totals[0]), f64::from(totals[last] - totals[0]));
        let target = start + u.min(1.0 - 1e-9) * sum;
        let index = totals[1..last].partition_point(|&total| f64::from(total) <= target);
        let width = f64::from(totals[index + 1] - totals[index]);
        Choice { index, probability: (width / sum) as f32, rest: (target - f64::from(totals[index])) / width }
    }

    #[inline]
    pub fn probability(&self, index: usize) -> f32 {
        (self.0[index + 1] - self.0[index]) / (self.0[self.0.len() - 1] - self.0[0])
    }
}

#[cfg(test)]
mod tests {
    use super::Table;

    #[test]
    fn choices_follow_the_weights_and_skip_zeros() {
        let totals: Vec<f32> = Table::totals([0.0, 1.0, 0.0, 3.0, 1e-30, 0.0].into_iter()).collect();
        let table = Table(&totals);
        assert_eq!([0.0, 0.24, 0.26, 0.99, 1.0].map(|u| table.choose(u).index), [1, 1, 3, 3, 4]);
        let choice = table.choose(0.625);
        assert!((choice.probability - 0.75).abs() < 1e-5 && (choice.rest - 0.5).abs() < 1e-5);
        assert!(table.probability(4) > 0.0 && table.probability(2) == 0.0);
    }
}
