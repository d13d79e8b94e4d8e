//! The standard normal distribution, accurate far into its tails.

use std::f64::consts::{SQRT_2, TAU};

use statrs::function::erf::{erfc, erfc_inv};

/// The density `φ(x)`.
pub fn pdf(x: f64) -> f64 {
    (-0.5 * x * x).exp() / TAU.sqrt()
}

/// The chance `Φ(x)` of a value below `x`. It maps a normal number to a uniform one.
pub fn cdf(x: f64) -> f64 {
    survival(-x)
}

/// The chance `Φ(-x)` of a value above `x`.
pub fn survival(x: f64) -> f64 {
    0.5 * erfc(x / SQRT_2)
}

/// The value that is exceeded with this chance: the inverse of [`survival`].
pub fn exceeded_with(chance: f64) -> f64 {
    SQRT_2 * erfc_inv(2.0 * chance)
}
