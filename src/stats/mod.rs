//! Monte Carlo estimators and their uncertainties. Nothing here knows of rendering.

pub mod mis;
pub mod pareto;
