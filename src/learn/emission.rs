//! Learns which lights should send paths towards the camera, and how many such paths are worth their work (after
//! Grittmann et al. 2022).

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::aim::{Aim, Beam};
use super::picture::FIRST_SAMPLES;
use super::survey::{RARE, Sighting, Survey};
use crate::sampling::table::Table;

/// The numbers of light paths for each camera sample that are considered.
const SHARES: [f32; 10] = [0.125, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0];

/// The same for [`Emission::trust`].
const TRUSTS: [f32; 5] = [0.05, 0.12, 0.3, 0.7, 1.5];

/// No camera path counts as more than this many times its pixel.
const RAREST: f32 = 500.0;

/// The product of share and trust for which aims are fitted.
const TYPICAL: f32 = 0.1;

/// The share of a light path's second moment that is expected to outlast stratification.
const UNSTRATIFIED: f32 = 0.75;

/// Light paths make camera paths a little slower, so they have to win by this factor.
const MARGIN: f32 = 1.25;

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

/// What some light paths have brought to the picture.
#[derive(Clone, Debug, Default)]
pub struct Harvest {
    /// Each splat's value relative to its pixel, and its odds.
    pub splats: Vec<[f32; 2]>,
    pub paths: f32,
    pub work: f32,
}

impl Emission {
    /// Aims each group where its paths would remove most noise. The groups from `first_far` on are infinitely far away.
    pub fn aim(&mut self, survey: &Survey, group_count: usize, first_far: usize) {
        let mut needs: Vec<f32> = survey.sightings.iter().map(Sighting::square).collect();
        self.fit(&survey.sightings, &needs, group_count, first_far);
        // That goes after all noise, even where light paths are no help. So each need becomes the slope of the variance
        // against the density just fitted, with a root to damp it.
        for (need, sighting) in needs.iter_mut().zip(&survey.sightings) {
            let weight = weight(TYPICAL * self.odds(sighting));
            *need *= weight * (1.0 - weight).sqrt();
        }
        self.fit(&survey.sightings, &needs, group_count, first_far);
    }

    fn fit(&mut self, sightings: &[Sighting], needs: &[f32], group_count: usize, first_far: usize) {
        let mut beams = vec![Vec::new(); group_count];
        for (sighting, &need) in sightings.iter().zip(needs).filter(|(_, need)| **need > 0.0) {
            beams[sighting.group as usize].push((sighting.beam, need));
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

    /// How much likelier a light path was to find what a camera path has.
    fn odds(&self, sighting: &Sighting) -> f32 {
        sighting.odds * self.density(sighting.group as usize, &sighting.beam)
    }

    /// The MIS weight of a light path with these odds against a camera path.
    #[inline]
    pub fn weight(&self, odds: f32) -> f32 {
        weight(self.share * self.trust * odds)
    }

    /// Picks the share and trust that would have had the least product of second moment and work.
    pub fn decide(&mut self, survey: &Survey, harvest: &Harvest) {
        let sightings: Vec<_> = survey.sightings.iter().map(|it| [it.square(), self.odds(it)]).collect();
        let cost = |(share, trust): (f32, f32)| {
            let weight = |odds: f32| weight(share * trust * odds);
            let common = sum(&sightings, |&[square, odds]| square * (1.0 - weight(odds)).powi(2));
            // A light path also tells what it would have been worth as a camera path, however rare that is.
            let splat = |&[value, odds]: &[f32; 2]| {
                let rare = value * ((value * odds / FIRST_SAMPLES).clamp(RARE, RAREST) - RARE);
                UNSTRATIFIED * (value * weight(odds)).powi(2) / share.max(1e-9) + rare * (1.0 - weight(odds)).powi(2)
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
