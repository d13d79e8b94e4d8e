use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// A value and its standard error. An error that cannot be estimated is infinite.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub error: f64,
}

impl Estimate {
    /// The mean of independent values.
    pub fn mean_of(values: impl IntoIterator<Item = f64>) -> Self {
        Moments::from_iter(values).estimate()
    }

    /// The variance of independent values; its error comes from their fourth moment.
    pub fn variance_of(values: &[f64]) -> Self {
        let (mean, n) = (Self::mean_of(values.iter().copied()).value, values.len() as f64);
        Self::mean_of(values.iter().map(|value| (value - mean).powi(2) * n / (n - 1.0)))
    }

    /// The coefficient of variation: the error as a share of the value.
    pub fn cov(&self) -> f64 {
        self.error / self.value.abs()
    }

    /// The ratio to an independent estimate, with its error to first order.
    pub fn over(self, other: Self) -> Self {
        let value = self.value / other.value;
        Self { value, error: self.error.hypot(value * other.error) / other.value.abs() }
    }

    /// The 95% interval by the central limit theorem.
    pub fn interval(&self) -> [f64; 2] {
        [self.value - NORMAL_95 * self.error, self.value + NORMAL_95 * self.error]
    }

    /// Whether the 95% interval holds `truth`.
    pub fn covers(&self, truth: f64) -> bool {
        (self.value - truth).abs() <= NORMAL_95 * self.error
    }
}

const NORMAL_95: f64 = 1.959963984540054;

/// How many standard errors a 95% interval reaches to each side, when the error has this many degrees of freedom.
pub fn student_95(freedom: f64) -> f64 {
    match StudentsT::new(0.0, 1.0, freedom) {
        Ok(_) if freedom > 1e3 => NORMAL_95,
        Ok(student) => student.inverse_cdf(0.975),
        Err(_) => f64::INFINITY,
    }
}

/// The value that this share of `values` lies below. There must be at least one.
pub fn quantile(values: &[f64], share: f64) -> f64 {
    let index = ((share * values.len() as f64) as usize).min(values.len() - 1);
    *values.to_vec().select_nth_unstable_by(index, f64::total_cmp).1
}

/// The running mean and variance of a sample (Welford 1962).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    pub count: u64,
    pub mean: f64,
    /// The sum of squared distances from the mean.
    spread: f64,
}

impl Moments {
    #[inline]
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        let distance = value - self.mean;
        self.mean += distance / self.count as f64;
        self.spread += distance * (value - self.mean);
    }

    /// The variance of one value: `Σ(x - mean)² / (N - 1)`, and infinite below two values.
    pub fn variance(&self) -> f64 {
        if self.count < 2 { f64::INFINITY } else { self.spread / (self.count - 1) as f64 }
    }

    /// The mean and its error, if the values are independent.
    pub fn estimate(&self) -> Estimate {
        Estimate { value: self.mean, error: (self.variance() / self.count as f64).sqrt() }
    }

    /// Kish's effective sample size `(Σx)² / Σx²`, and 0 if every value is 0.
    pub fn ess(&self) -> f64 {
        let (n, square) = (self.count as f64, self.mean * self.mean);
        if square == 0.0 { 0.0 } else { n * square / (square + self.spread / n) }
    }
}

impl FromIterator<f64> for Moments {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut moments = Self::default();
        values.into_iter().for_each(|value| moments.add(value));
        moments
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moments_follow_their_definitions() {
        let moments = Moments::from_iter([0.0, 0.0, 1.0, 3.0]);
        assert_eq!((moments.mean, moments.variance(), moments.ess()), (1.0, 2.0, 1.6));
        assert_eq!(moments.estimate().error, 0.5_f64.sqrt());
        assert_eq!(Estimate::variance_of(&[0.0, 0.0, 1.0, 3.0]).value, 2.0);
        assert_eq!(Moments::from_iter([0.0; 3]).ess(), 0.0);
        assert_eq!(Estimate::mean_of([2.0]).error, f64::INFINITY);
    }

    #[test]
    fn intervals_widen_with_little_freedom() {
        assert!((student_95(7.0) - 2.3646).abs() < 1e-4);
        assert_eq!(student_95(0.0), f64::INFINITY);
    }
}
