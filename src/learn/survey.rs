//! Keeps a fair selection of the light that pilot paths have found, for [`super::Emission`] to plan by.

use serde::{Deserialize, Serialize};

use super::aim::Beam;

/// Camera paths that exceed their pixel by more than this are too rare to be counted by camera paths.
pub(super) const RARE: f32 = 10.0;

/// About the most sightings that are kept.
const MAX_SIGHTINGS: usize = 1 << 13;

/// Each new path takes about this much of a path's weight from the older ones.
const FADING: f32 = 0.6;

/// Light that a camera path has found, and a light path could have.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub group: u32,
    pub beam: Beam,
    /// Its value relative to the pixel, and how many such sightings this one stands for.
    pub value: f32,
    pub weight: f32,
    /// How much likelier a light path was, apart from the group's chance and aim.
    pub odds: f32,
}

impl Sighting {
    /// What it adds to the variance. Small values are common ones, and part of their square is mean.
    #[inline]
    pub(super) fn square(&self) -> f32 {
        self.weight * self.value * self.value.min(RARE) * self.value.min(1.0).sqrt().sqrt()
    }
}

/// What camera paths have found. The older ones, which were sampled worse, count for less.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Survey {
    pub sightings: Vec<Sighting>,
    /// What light that no light path could have found adds to the variance.
    pub other_squares: f32,
    pub paths: f32,
    pub work: f32,
}

impl Survey {
    /// Takes in newer surveys.
    pub fn add<'a>(&mut self, others: impl Iterator<Item = &'a Self> + Clone) {
        let kept = self.paths / (self.paths + FADING * others.clone().map(|other| other.paths).sum::<f32>());
        self.sightings.iter_mut().for_each(|sighting| sighting.weight *= kept);
        [self.other_squares, self.paths, self.work] = [self.other_squares, self.paths, self.work].map(|sum| sum * kept);
        for other in others {
            self.sightings.extend(&other.sightings);
            self.other_squares += other.other_squares;
            (self.paths, self.work) = (self.paths + other.paths, self.work + other.work);
        }
        if self.sightings.len() > MAX_SIGHTINGS {
            self.thin();
        }
    }

    /// Systematic resampling: a sighting stays with a chance in proportion to its square, so the rare ones all do.
    fn thin(&mut self) {
        let (step, mut due) = (self.sightings.iter().map(Sighting::square).sum::<f32>() / MAX_SIGHTINGS as f32, 0.5);
        self.sightings.retain_mut(|sighting| {
            let chance = (sighting.square() / step).min(1.0);
            let is_kept = due + chance >= 1.0;
            (due, sighting.weight) = (due + chance - f32::from(is_kept), sighting.weight / chance);
            is_kept
        });
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::*;

    #[test]
    fn thinning_keeps_the_variance_and_every_rare_sighting() {
        let beam = Beam { landing: Vec3::ZERO, direction: Vec3::Z };
        let value = |i: u32| if i.is_multiple_of(1000) { 50.0 } else { 0.1 * (1 + i % 7) as f32 };
        let sightings = (0..50_000).map(|i| Sighting { group: 0, beam, value: value(i), weight: 1.0, odds: 1.0 });
        let batch = Survey { sightings: sightings.collect(), paths: 1e5, ..Survey::default() };
        let variance = |survey: &Survey| survey.sightings.iter().map(Sighting::square).sum::<f32>() / survey.paths;

        let mut survey = Survey::default();
        for batches in 1..=5 {
            survey.add([&batch].into_iter());
            assert!(survey.sightings.len() <= MAX_SIGHTINGS);
            assert!((variance(&survey) / variance(&batch) - 1.0).abs() < 1e-3);
            assert_eq!(survey.sightings.iter().filter(|it| it.value == 50.0).count(), 50 * batches);
        }
    }
}
