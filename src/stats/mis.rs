//! The weights of multiple importance sampling (Veach and Guibas 1995).

use serde::{Deserialize, Serialize};

/// The cutoff heuristic drops techniques whose density is below this share of the largest.
pub const CUTOFF: f32 = 0.1;

/// How techniques share a sample that several of them could have drawn.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Heuristic {
    /// In proportion to the densities.
    Balance,
    /// In proportion to the densities raised to this exponent.
    Power(f32),
    /// Balance among the densities of at least [`CUTOFF`] times the largest.
    Cutoff,
    /// All to the largest density.
    Maximum,
    /// All to this technique wherever it can draw the sample, and balance among the others elsewhere.
    Only(usize),
}

impl Heuristic {
    /// The weight of technique `chosen`, given each technique's sample count times its pdf.
    ///
    /// A density is 0 where the technique cannot draw the sample and infinite where it is a delta distribution. The
    /// weights sum to one unless all densities are 0, and equal densities get equal weights.
    #[inline(always)]
    pub fn weight(self, chosen: usize, densities: &[f32]) -> f32 {
        let largest = densities.iter().fold(0.0, |largest, &density| if density > largest { density } else { largest });
        if densities[chosen] == 0.0 {
            return 0.0;
        }
        // The usual case, without the divisions that guard the others.
        if let (Self::Power(2.0), &[a, b], 1e-15..1e15) = (self, densities, largest) {
            return densities[chosen] * densities[chosen] / (a * a + b * b);
        }
        let score = |technique: usize| {
            // Relative to the largest, so that no power overflows and delta distributions take all.
            let ratio = if densities[technique] == largest { 1.0 } else { densities[technique] / largest };
            match self {
                Self::Power(2.0) => ratio * ratio,
                Self::Power(exponent) if ratio > 0.0 => ratio.powf(exponent),
                Self::Cutoff if ratio < CUTOFF => 0.0,
                // Densities that are equal in theory must not be told apart by their rounding.
                Self::Maximum => f32::from(ratio > 0.999),
                Self::Only(only) if densities[only] > 0.0 && largest.is_finite() => f32::from(technique == only),
                _ => ratio,
            }
        };
        score(chosen) / (0..densities.len()).map(score).sum::<f32>()
    }
}

#[cfg(test)]
mod tests {
    use super::Heuristic::{self, *};

    const ALL: [Heuristic; 8] = [Balance, Power(2.0), Power(0.0), Power(7.5), Cutoff, Maximum, Only(0), Only(1)];

    #[test]
    fn weights_sum_to_one_and_vanish_with_the_density() {
        let densities = [0.0, 1e-38, 0.3, 1.0, 3e38, f32::INFINITY];
        for heuristic in ALL {
            for pair in densities.into_iter().flat_map(|a| densities.map(|b| [a, b])) {
                let weights = [0, 1].map(|chosen| heuristic.weight(chosen, &pair));
                let expected = if pair == [0.0; 2] { 0.0 } else { 1.0 };
                assert!((weights[0] + weights[1] - expected).abs() < 1e-6, "{heuristic:?} {pair:?}");
                assert!(pair[0] > 0.0 || weights[0] == 0.0, "{heuristic:?} {pair:?}");
            }
        }
    }

    #[test]
    fn heuristics_follow_their_definitions() {
        let weights = [Balance, Power(2.0), Cutoff, Maximum, Only(0), Only(1)].map(|h| h.weight(0, &[1.0, 4.0]));
        assert_eq!(weights, [0.2, 1.0 / 17.0, 0.2, 0.0, 1.0, 0.0]);
        assert_eq!(Cutoff.weight(0, &[1.0, 11.0]), 0.0);
    }
}
