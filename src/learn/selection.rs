//! Learns how often to sample each group of lights, from what its samples brought, shadows included (after Vévoda,
//! Kondapaneni and Křivánek 2018). The variance is least with chances in proportion to the root mean square.

use serde::{Deserialize, Serialize};

use super::record::LightRecord;
use crate::sampling::table::Table;

/// Each group is credited with this much of a sample that was not shadowed.
const CREDIT: f32 = 0.1;

/// The share of the chances that does not depend on what was learned, once many samples have found light.
const DEFENCE: f32 = 0.03;

/// While only this many have, it is a half: the next may well come from another group.
const FEW_HITS: f32 = 1.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Selection {
    /// For each group: its samples, the sum of their squared estimates, and that sum without shadows.
    groups: Vec<[f32; 3]>,
    /// The samples that found light.
    hits: f32,
}

impl Selection {
    pub fn new(group_count: usize) -> Self {
        Self { groups: vec![[0.0; 3]; group_count], hits: 0.0 }
    }

    pub fn fade(&mut self, share: f32) {
        self.groups.as_flattened_mut().iter_mut().for_each(|sum| *sum *= share);
        self.hits *= share;
    }

    pub fn add(&mut self, value: f32, sample: &LightRecord, weight: f32) {
        // These estimate the group's light alone, so the division by its chance is undone.
        let (group, value, unshadowed) =
            (sample.group as usize, value * sample.probability, sample.unshadowed * sample.probability);
        self.hits += f32::from(value != 0.0);
        let [count, squares, unshadowed_squares] = self.groups[group];
        self.groups[group] =
            [count + weight, squares + weight * value * value, unshadowed_squares + weight * unshadowed * unshadowed];
    }

    /// Writes the running totals of the new chances, none of which is zero. Returns the second moment to expect from
    /// light that has always been in shadow so far, but may not be.
    pub fn table(&self, prior: Table, totals: &mut Vec<f32>) -> f32 {
        let seen = |&[count, squares, _]: &[f32; 3]| squares / (count + CREDIT);
        let unseen = |&[count, _, unshadowed]: &[f32; 3]| CREDIT * unshadowed / (count + CREDIT).powi(2);
        let scale = self.groups.iter().map(|group| (seen(group) + unseen(group)).sqrt()).sum::<f32>().max(1e-15);
        let guess = |group: usize| 0.7 * prior.probability(group) + 0.3 / self.groups.len() as f32;
        // One that has hardly been tried also gets part of what the prior gives it.
        let untried = |group: usize| (scale * guess(group)).powi(2) / (1.0 + self.groups[group][0] / DEFENCE);
        totals.clear();
        totals.push(0.0);
        totals
            .extend(self.groups.iter().enumerate().map(|(i, group)| (seen(group) + unseen(group) + untried(i)).sqrt()));

        let (learned, mut hidden) = (totals.iter().sum::<f32>(), 0.0);
        let defence = DEFENCE.max(FEW_HITS / (FEW_HITS + self.hits));
        for (i, group) in self.groups.iter().enumerate() {
            let chance = (1.0 - defence) * totals[i + 1] / learned + defence * guess(i);
            totals[i + 1] = totals[i] + chance.max(1e-6);
            hidden += unseen(group) / chance;
        }
        let sum = totals[self.groups.len()];
        totals.iter_mut().for_each(|total| *total /= sum);
        hidden
    }
}
