use glam::Vec3;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Lattice;
use crate::film::{Layers, PixelStats};
use crate::stats::{Estimate, error_scale};

/// One strategy's render in a comparison.
#[derive(Clone, Debug)]
pub struct Contender {
    /// The strategy as it is typed.
    pub name: String,
    /// What the figures call it.
    pub label: String,
    pub layers: Layers,
    /// The mean number of samples in a pixel.
    pub spp: f64,
    /// The time spent on its samples.
    pub seconds: f64,
    /// Its error as the render went on.
    pub curve: Vec<Checkpoint>,
    pub techniques: Option<Techniques>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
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
            Self::EqualSamples => alike(|contender| contender.spp, 1.01),
            Self::EqualTime => alike(|contender| contender.seconds, 1.1),
            Self::Unequal => false,
        };
        [intended, Self::EqualSamples, Self::EqualTime].into_iter().find(holds).unwrap_or(Self::Unequal)
    }
}

/// The best estimate of the true image at a lattice's pixels: the mean of the renders, weighted by their squared ESS.
///
/// It stands in for the truth in relMSE. A noisy render's own colour would not do: a firefly would raise its pixel's
/// denominator along with its variance, and the worst strategy would look many times better than it is.
///
/// A render that has missed a highlight has a high ESS there too. So the mean is raised to what most renders reach, and
/// to any render's lower bound, one standard error down, that is over twice as bright.
pub fn consensus(contenders: &[Contender], lattice: Lattice) -> Vec<Vec3> {
    let color = |at: usize| {
        let index = lattice.index(at);
        let pixels = || contenders.iter().map(|contender| &contender.layers.pixels[index]);
        let sum: glam::Vec4 = pixels().map(|pixel| pixel.ess.powi(2) * pixel.color.extend(1.0)).sum();
        let mean = sum.truncate() / sum.w.max(f32::MIN_POSITIVE);
        let by_most = |color: &Vec3| {
            let reaching = pixels().filter(|other| other.color.element_sum() >= color.element_sum());
            2 * reaching.count() > contenders.len()
        };
        let bounds = pixels().map(|pixel| pixel.color - pixel.color_variance.map(f32::sqrt));
        let proven = bounds.filter(|bound| bound.element_sum() > 2.0 * mean.element_sum());
        pixels().map(|pixel| pixel.color).filter(by_most).chain(proven).fold(mean, Vec3::max)
    };
    (0..lattice.count()).into_par_iter().map(color).collect()
}

/// The mean of `variance / (image² + 0.01)` with its standard error. Pixels are independent, so half the squared
/// difference between two neighbours' terms estimates the variance of one, or a little more where the picture changes.
pub fn rel_mse(variances: impl IntoIterator<Item = Vec3>, image: &[Vec3]) -> Estimate {
    let (mut sum, mut spread, mut before) = (0.0, 0.0, None);
    for (variance, color) in variances.into_iter().zip(image) {
        let term = f64::from((variance / error_scale(*color)).element_sum());
        sum += term;
        spread += 0.5 * (term - before.replace(term).unwrap_or(term)).powi(2);
    }
    let count = (3 * image.len()) as f64;
    Estimate { value: sum / count, error: spread.sqrt() / count }
}

/// The mean over pixels and colours of `(estimate - truth)² / (truth² + 0.01)`.
pub fn true_rel_mse(layers: &Layers, truth: &[Vec3]) -> f64 {
    let term = |(pixel, &truth): (&PixelStats, &Vec3)| {
        f64::from(((pixel.color - truth) * (pixel.color - truth) / error_scale(truth)).element_sum())
    };
    layers.pixels.iter().zip(truth).map(term).sum::<f64>() / (3 * truth.len()) as f64
}

impl Contender {
    /// The time, with half the gap between the paces of its earlier and its later samples as the error.
    pub fn time(&self) -> Estimate {
        let spp = self.spp;
        let gap = self
            .curve
            .iter()
            .rfind(|point| point.spp < 0.7 * spp)
            .map_or(0.0, |point| point.seconds / point.spp - (self.seconds - point.seconds) / (spp - point.spp));
        Estimate { value: self.seconds, error: 0.5 * gap.abs() * spp }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The consensus of renders of one pixel, each given by its value and its ESS.
    fn consensus_of(renders: &[(f32, f32)]) -> f32 {
        let contender = |&(value, ess): &(f32, f32)| {
            let (color, color_variance) = (Vec3::splat(value), Vec3::splat(value * value / ess));
            let pixels = vec![PixelStats { color, color_variance, ess, ..PixelStats::default() }];
            let (name, label, layers) = (String::new(), String::new(), Layers { width: 1, height: 1, pixels });
            Contender { name, label, layers, spp: 1.0, seconds: 1.0, curve: Vec::new(), techniques: None }
        };
        consensus(&renders.iter().map(contender).collect::<Vec<_>>(), Lattice { image: [1, 1], stride: 1 })[0].x
    }

    #[test]
    fn the_consensus_follows_neither_a_firefly_nor_a_missed_highlight() {
        assert!(consensus_of(&[(10.0, 1.0), (0.1, 50.0)]) < 0.11);
        assert_eq!(consensus_of(&[(0.01, 60.0), (2.0, 1.0), (2.0, 1.0)]), 2.0);
        assert_eq!(consensus_of(&[(0.01, 60.0), (2.0, 4.0)]), 1.0);
    }
}
