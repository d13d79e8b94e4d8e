use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::film::{Layers, PixelStats};
use crate::stats::Estimate;

/// One strategy's render in a comparison.
#[derive(Clone, Debug)]
pub struct Contender {
    /// The strategy as it is typed.
    pub name: String,
    /// What the figures call it.
    pub label: String,
    pub layers: Layers,
    /// The time spent on its samples.
    pub seconds: f64,
    /// Its error as the render went on.
    pub curve: Vec<Checkpoint>,
    pub techniques: Option<Techniques>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub spp: f64,
    pub seconds: f64,
    pub rel_mse: f64,
    /// The standard error of `rel_mse`.
    pub rel_mse_error: f64,
    /// Against a reference image.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub true_rel_mse: Option<f64>,
}

/// What light samples and BSDF samples added to each pixel, weights included. The rest is emission seen directly.
#[derive(Clone, Debug, PartialEq)]
pub struct Techniques {
    pub light: Vec<Vec3>,
    pub bsdf: Vec<Vec3>,
}

/// What the renders have in common, which decides how they can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    EqualSamples,
    EqualTime,
    /// Only figures for one sample are comparable.
    Unequal,
}

impl Basis {
    /// What holds of these renders; the intended basis, if both do.
    pub fn of(contenders: &[Contender], intended: Self) -> Self {
        let alike = |amount: fn(&Contender) -> f64, ratio: f64| {
            let amounts = || contenders.iter().map(amount);
            amounts().fold(0.0, f64::max) <= ratio * amounts().fold(f64::INFINITY, f64::min)
        };
        let holds = |basis: &Self| match basis {
            Self::EqualSamples => alike(|contender| contender.layers.spp(), 1.01),
            Self::EqualTime => alike(|contender| contender.seconds, 1.1),
            Self::Unequal => false,
        };
        [intended, Self::EqualSamples, Self::EqualTime].into_iter().find(holds).unwrap_or(Self::Unequal)
    }
}

/// The estimated relMSE with its standard error. Pixels are independent, so half the squared difference between the
/// terms of two neighbours estimates the variance of one, or a little more where the picture changes.
pub fn rel_mse(layers: &Layers) -> Estimate {
    let term =
        |pixel: &PixelStats| f64::from((pixel.color_variance / (pixel.color * pixel.color + 0.01)).element_sum());
    let spread: f64 = layers.pixels.chunks_exact(2).map(|pair| (term(&pair[0]) - term(&pair[1])).powi(2)).sum();
    Estimate { value: layers.rel_mse(), error: spread.sqrt() / (3 * layers.pixels.len()) as f64 }
}

/// The mean over pixels and colours of `(estimate - truth)² / (truth² + 0.01)`.
pub fn true_rel_mse(layers: &Layers, truth: &[Vec3]) -> f64 {
    let term = |(pixel, &truth): (&PixelStats, &Vec3)| {
        f64::from(((pixel.color - truth) * (pixel.color - truth) / (truth * truth + 0.01)).element_sum())
    };
    layers.pixels.iter().zip(truth).map(term).sum::<f64>() / (3 * truth.len()) as f64
}

impl Contender {
    /// The time, with half the gap between the paces of its earlier and its later samples as the error.
    pub fn time(&self) -> Estimate {
        let spp = self.layers.spp();
        let gap = self
            .curve
            .iter()
            .rfind(|point| point.spp < 0.7 * spp)
            .map_or(0.0, |point| point.seconds / point.spp - (self.seconds - point.seconds) / (spp - point.spp));
        Estimate { value: self.seconds, error: 0.5 * gap.abs() * spp }
    }
}
