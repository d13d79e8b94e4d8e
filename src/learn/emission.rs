//! Learns which lights should send paths towards the camera, and how many such paths are worth their work (after
//! Grittmann et al. 2022).

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::aim::{Aim, Beam};
use super::picture::FIRST_SAMPLES;
use crate::sampling::table::Table;

/// The numbers of light paths for each camera sample that are considered.
const SHARES: [f32; 10] = [0.125, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0];

/// The same for [`Emission::trust`].
const TRUSTS: [f32; 5] = [0.03, 0.1, 0.25, 0.5, 1.0];

/// Camera paths that exceed their pixel by more than this are too rare to be counted by camera paths.
const RARE: f32 = 10.0;

/// No camera path counts as more than this many times its pixel.
const RAREST: f32 = 500.0;

/// Light paths make camera paths a little slower, so they have to win by this factor.
const MARGIN: f32 = 1.25;

/// Older sightings are forgotten.
const MAX_SIGHTINGS: usize = 1 << 15;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Emission {
    /// The running totals of the groups' chances. Empty if no group has an aim.
    totals: Vec<f32>,
    aims: Vec<Option<Aim>>,
    /// The light paths for each camera sample.
    pub share: f32,
    /// What MIS multiplies their density by, to allow for all that camera paths gain by learning.
    pub trust: f32,
}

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

/// What recent camera paths have found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Survey {
    pub sightings: Vec<Sighting>,
    /// The sum of the squared values that no light path could have found.
    pub other_squares: f32,
    pub paths: f32,
    pub work: f32,
}

/// What some light paths have brought to the picture.
#[derive(Clone, Debug, Default)]
pub struct Harvest {
    /// Each splat's value relative to its pixel, and its odds.
    pub splats: Vec<[f32; 2]>,
    pub paths: f32,
    pub work: f32,
}

impl Survey {
    /// Takes in newer surveys, and drops the oldest part if there is too much.
    pub fn add<'a>(&mut self, others: impl Iterator<Item = &'a Self>) {
        for other in others {
            self.sightings.extend(&other.sightings);
            self.other_squares += other.other_squares;
            (self.paths, self.work) = (self.paths + other.paths, self.work + other.work);
        }
        let Some(excess @ 1..) = self.sightings.len().checked_sub(MAX_SIGHTINGS) else { return };
        let kept = MAX_SIGHTINGS as f32 / self.sightings.len() as f32;
        self.sightings.drain(..excess);
        [self.other_squares, self.paths, self.work] = [self.other_squares, self.paths, self.work].map(|sum| sum * kept);
    }
}

impl Emission {
    /// Aims each group where its light was sighted. The groups from `first_far` on are infinitely far away.
    pub fn aim(&mut self, survey: &Survey, group_count: usize, first_far: usize) {
        let mut beams = vec![Vec::new(); group_count];
        for &Sighting { group, beam, value, weight, .. } in &survey.sightings {
            // A large value is a path that camera paths find badly, so it counts for more than its light.
            beams[group as usize].push((beam, weight * value.min(RARE).powi(2)));
        }
        self.aims = beams.par_iter().enumerate().map(|(group, beams)| Aim::fit(beams, group >= first_far)).collect();
        let weight = |(beams, aim): (&Vec<(Beam, f32)>, &Option<Aim>)| {
            aim.as_ref().map_or(0.0, |_| beams.iter().map(|beam| beam.1).sum())
        };
        let has_aim = self.aims.iter().any(Option::is_some);
        self.totals = Table::totals(beams.iter().zip(&self.aims).map(weight)).filter(|_| has_aim).collect();
    }

    /// The choice among the groups of lights, if any has an aim.
    #[inline]
    pub fn groups(&self) -> Option<Table<'_>> {
        (!self.totals.is_empty()).then_some(Table(&self.totals))
    }

    /// A group's aim and chance.
    #[inline]
    pub fn aim_of(&self, group: usize) -> Option<(&Aim, f32)> {
        Some((self.aims.get(group)?.as_ref()?, Table(&self.totals).probability(group)))
    }

    /// The density of a group's light paths along a beam, apart from what the light itself draws.
    #[inline]
    pub fn density(&self, group: usize, beam: &Beam) -> f32 {
        self.aim_of(group).map_or(0.0, |(aim, chance)| chance * aim.density(beam))
    }

    /// The MIS weight of a light path with these odds against a camera path.
    #[inline]
    pub fn weight(&self, odds: f32) -> f32 {
        weight(self.share * self.trust * odds)
    }

    /// Picks the share and trust that would have had the least product of second moment and work.
    pub fn decide(&mut self, survey: &Survey, harvest: &Harvest) {
        let sighted = |&Sighting { group, beam, value, weight, odds }: &Sighting| {
            // Small values are common ones, and part of their square is mean rather than variance.
            [weight * value * value.min(RARE) * value.min(1.0).powf(0.25), odds * self.density(group as usize, &beam)]
        };
        let sightings: Vec<[f32; 2]> = survey.sightings.iter().map(sighted).collect();
        let cost = |(share, trust): (f32, f32)| {
            let weight = |odds: f32| weight(share * trust * odds);
            let common = sum(&sightings, |&[square, odds]| square * (1.0 - weight(odds)).powi(2));
            // A light path also tells what it would have been worth as a camera path, however rare that is.
            let splat = |&[value, odds]: &[f32; 2]| {
                let rare = value * ((value * odds / FIRST_SAMPLES).clamp(RARE, RAREST) - RARE);
                (value * weight(odds)).powi(2) / share.max(1e-9) + rare * (1.0 - weight(odds)).powi(2)
            };
            let splats = sum(&harvest.splats, splat);
            let moment = (survey.other_squares + common) / survey.paths + splats / harvest.paths;
            let work = survey.work / survey.paths + share * harvest.work / harvest.paths;
            (moment * work * if share > 0.0 { MARGIN } else { 1.0 }, (share, trust))
        };
        let choices: Vec<_> = SHARES.into_iter().flat_map(|share| TRUSTS.map(|trust| (share, trust))).collect();
        let costs: Vec<_> = choices.into_par_iter().map(cost).collect();
        let best = costs.into_iter().fold(cost((0.0, 0.0)), |best, next| if next.0 < best.0 { next } else { best });
        (self.share, self.trust) = best.1;
    }
}

/// In eight running sums, which the compiler turns into vector instructions.
#[inline(always)]
fn sum(pairs: &[[f32; 2]], term: impl Fn(&[f32; 2]) -> f32) -> f32 {
    let ((chunks, rest), mut sums) = (pairs.as_chunks::<8>(), [0.0; 8]);
    for chunk in chunks {
        sums.iter_mut().zip(chunk).for_each(|(sum, pair)| *sum += term(pair));
    }
    sums.into_iter().chain(rest.iter().map(term)).sum()
}

/// The balance heuristic. Odds that have overflowed are left to camera paths.
#[inline]
fn weight(odds: f32) -> f32 {
    if odds < f32::INFINITY { odds / (1.0 + odds) } else { 0.0 }
}
