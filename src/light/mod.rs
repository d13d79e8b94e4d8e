//! The sources of light, and how a point in the scene samples them.
//!
//! Sampling has two stages. A table of probabilities picks one of a few dozen *groups*: a cluster of lamps, a distant
//! light, or a region of the environment. The caller supplies that table, so it can be fixed or learned. The group
//! then picks a direction of its own.

mod distant;
mod environment;
mod lamp;
mod regions;
#[cfg(test)]
mod tests;
mod tree;

use glam::Vec2;
pub use lamp::{AreaLamp, Lamp, LampShape};

use self::distant::Distant;
use self::environment::Environment;
use self::tree::{Cluster, LampTree};
use crate::description::Light;
use crate::math::{BELOW_ONE, Rgb, Vector, Wave, all, luminance, mask, places};
use crate::sampling::table::Table;
use crate::shape::{Patch, Quadric, Sight, SurfacePoint};

/// The most groups that the lamps are divided into.
const LAMP_GROUPS: usize = 64;

pub struct Lights {
    lamps: Vec<Lamp>,
    tree: LampTree,
    distant: Vec<Distant>,
    environments: Vec<Environment>,
    /// The clusters of lamps, then the distant lights, then each environment's regions.
    groups: Vec<Group>,
    by_power: Vec<f32>,
    compensated: Vec<f32>,
}

enum Group {
    Lamps(Cluster),
    Distant(usize),
    Environment { index: usize, region: usize },
}

/// The random numbers of a light sample.
#[derive(Clone, Copy, Debug)]
pub struct LightNumbers {
    pub choice: f64,
    pub point: Vec2,
    /// Whether what is left of `choice` takes the place of the point's first number.
    is_shared: bool,
}

impl LightNumbers {
    #[inline]
    pub fn new(choice: f32, point: Vec2) -> Self {
        // Twenty-four bits could not choose fairly among millions of triangles, so a hash adds more.
        let digits = (point.x.to_bits() ^ point.y.to_bits().rotate_left(16)).wrapping_mul(0x9e37_79b1) >> 4;
        Self { choice: f64::from(choice) + f64::from(digits) / (1u64 << 52) as f64, point, is_shared: false }
    }

    /// Chooses with the point's first number, and adds digits with `spare`. Each light then gets a strip of one
    /// two-dimensional pattern, which is far more even than a slice of a three-dimensional one.
    #[inline]
    pub fn shared(point: Vec2, spare: f32) -> Self {
        Self { choice: f64::from(point.x) + f64::from(spare) / f64::from(1 << 24), point, is_shared: true }
    }

    #[inline]
    fn point(&self, rest: f64) -> Vec2 {
        if self.is_shared { self.point.with_x((rest as f32).min(BELOW_ONE)) } else { self.point }
    }
}

/// A direction towards a light.
#[derive(Clone, Copy, Debug)]
pub struct LightSample {
    pub direction: Vector,
    /// The point on the light, unless it is infinitely far away.
    pub end: Option<SurfacePoint>,
    /// Its radiance or, from an environment and until [`Lights::look_up_radiances`], a positive guess at it.
    /// For a delta light, irradiance.
    pub guess: Rgb,
    /// For a delta light, the chance of choosing it.
    pub pdf: f32,
    /// Whether the light is a point or a single direction, which no other technique can find.
    pub is_delta: bool,
    pub group: u32,
    /// The index of the lamp, if it is one.
    pub lamp: Option<u32>,
    environment: Option<u32>,
}

/// Where a light path starts, with densities given the group.
pub enum Source {
    Far(LightSample),
    Lamp { lamp: u32, point: SurfacePoint, pdf: f32 },
}

impl Lights {
    /// Takes the scene's glowing surfaces, which keep their indices, and the lights of its description.
    pub fn new(mut lamps: Vec<Lamp>, lights: &[Light]) -> Self {
        let (mut distant, mut environments) = (Vec::new(), Vec::new());
        for light in lights {
            match *light {
                Light::Point { position, intensity, spot } => lamps.push(Lamp::Point { position, intensity, spot }),
                Light::Distant { towards, irradiance, angular_radius } => {
                    distant.push(Distant::new(towards, irradiance, angular_radius));
                }
                Light::Environment { ref map, scale, to_world } => {
                    environments.extend(Environment::new(map.clone(), scale, to_world));
                }
            }
        }
        let tree = LampTree::new(&lamps);
        let mut groups: Vec<Group> = tree.cut(LAMP_GROUPS).into_iter().map(Group::Lamps).collect();
        groups.extend((0..distant.len()).map(Group::Distant));
        for (index, environment) in environments.iter_mut().enumerate() {
            environment.first_group = groups.len();
            groups.extend((0..environment.region_count()).map(|region| Group::Environment { index, region }));
        }
        let mut lights = Self { lamps, tree, distant, environments, groups, by_power: vec![], compensated: vec![] };
        (lights.by_power, lights.compensated) = (lights.totals(0.0), lights.totals(0.9));
        lights
    }

    /// Chooses groups by power, less a share of the environment's mean. Lamps and far lights get half each, as their
    /// powers cannot be compared.
    fn totals(&self, compensation: f32) -> Vec<f32> {
        let power = |group: &Group| match *group {
            Group::Lamps(cluster) => (0, cluster.power),
            Group::Distant(index) => (1, luminance(self.distant[index].irradiance)),
            Group::Environment { index, region } => (1, self.environments[index].power(region, compensation)),
        };
        let mut sums = [f32::MIN_POSITIVE; 2];
        self.groups.iter().map(power).for_each(|(kind, power)| sums[kind] += power);
        Table::totals(self.groups.iter().map(power).map(|(kind, power)| power / sums[kind])).collect()
    }

    /// The choice of groups in proportion to their power.
    pub fn by_power(&self) -> Table<'_> {
        Table(&self.by_power)
    }

    /// The same with MIS compensation (Karlík et al. 2019): the dim parts of the environment are mostly left to BSDF
    /// sampling. No group drops to zero.
    pub fn compensated(&self) -> Table<'_> {
        Table(&self.compensated)
    }

    pub fn group_count(&self) -> usize {
        self.groups.len()
    }

    pub fn lamps(&self) -> &[Lamp] {
        &self.lamps
    }

    pub fn has_delta(&self) -> bool {
        self.distant.iter().any(Distant::is_delta) || matches!(self.lamps.last(), Some(Lamp::Point { .. }))
    }

    /// The middle of a group of lamps.
    pub fn center(&self, group: usize) -> Option<Vector> {
        if let Group::Lamps(cluster) = self.groups[group] { Some(cluster.center.into()) } else { None }
    }

    /// For each of a wave of samples, picks a group from a table and lets it draw a direction from a point. Returns a
    /// bit for each sample that carries light. There must be a group.
    #[inline(always)]
    pub fn sample_all<'t>(
        &self,
        ask: impl Fn(usize) -> (Table<'t>, Vector, LightNumbers),
        samples: &mut [LightSample],
    ) -> u64 {
        let (mut rests, mut far, first_far) = (Wave::new(), 0, self.first_far_group());
        for (place, sample) in samples.iter_mut().enumerate() {
            let (groups, _, LightNumbers { choice, .. }) = ask(place);
            let group = groups.choose(choice);
            (sample.group, sample.pdf) = (group as u32, groups.probability(group));
            rests.push(groups.rest(group, choice));
            far |= u64::from(group >= first_far) << place;
        }
        for place in places(far) {
            let LightSample { group, pdf, .. } = samples[place];
            let sample = self.sample_far(&self.groups[group as usize], rests[place], ask(place).2);
            samples[place] = LightSample { group, pdf: pdf * sample.pdf, ..sample };
        }

        let (mut patches, mut quadrics, mut owners) = (Wave::new(), Wave::new(), [Wave::new(), Wave::new()]);
        for place in places(all(samples.len()) & !far) {
            let (sample, (_, from, numbers), mut rest) = (&mut samples[place], ask(place), rests[place]);
            let Group::Lamps(cluster) = &self.groups[sample.group as usize] else { unreachable!("lamps are near") };
            let (index, probability) = self.tree.choose(cluster, from, &mut rest);
            let (lamp, u) = (&self.lamps[index as usize], numbers.point(rest));
            (sample.lamp, sample.environment, sample.pdf) = (Some(index), None, sample.pdf * probability);
            match lamp {
                Lamp::Area(area @ AreaLamp { shape: LampShape::Patch(shape), .. }) => {
                    patches.push(Sight { shape, from, u });
                    owners[0].push((place, area));
                }
                Lamp::Area(area @ AreaLamp { shape: LampShape::Quadric(shape), .. }) => {
                    quadrics.push(Sight { shape: &**shape, from, u });
                    owners[1].push((place, area));
                }
                &Lamp::Point { position, .. } => {
                    let (direction, distance) = (position - from).normalize_and_length();
                    sample.guess = lamp.intensity(Vector::ZERO, -direction, None) / (distance * distance);
                    (sample.direction, sample.end, sample.is_delta) =
                        (direction, Some(SurfacePoint::in_the_open(position)), true);
                }
            }
        }
        Patch::sample_all(
            &patches,
            #[inline(always)]
            |sight, end, direction, pdf| {
                samples[owners[0][sight].0].end_on(owners[0][sight].1, end, direction, pdf);
            },
        );
        Quadric::sample_all(
            &quadrics,
            #[inline(always)]
            |sight, end, direction, pdf| {
                samples[owners[1][sight].0].end_on(owners[1][sight].1, end, direction, pdf);
            },
        );
        let is_lit = |it: &LightSample| (it.pdf > 0.0) & (it.pdf < f32::INFINITY) & it.guess.cmplt(Rgb::INFINITY).all();
        mask(samples, is_lit)
    }

    #[inline(always)]
    fn sample_far(&self, group: &Group, rest: f64, numbers: LightNumbers) -> LightSample {
        match *group {
            Group::Lamps(_) => unreachable!("lamps are near"),
            Group::Distant(index) => self.distant[index].sample(numbers.point(rest)),
            Group::Environment { index, region } => LightSample {
                environment: Some(index as u32),
                ..self.environments[index].sample(region, rest, numbers)
            },
        }
    }

    /// Picks a group and returns it, with a direction towards it if it is far, and otherwise a point on it.
    pub fn source(&self, groups: Table, numbers: LightNumbers) -> (usize, Source) {
        let group = groups.choose(numbers.choice);
        let mut rest = groups.rest(group, numbers.choice);
        let Group::Lamps(cluster) = &self.groups[group] else {
            return (group, Source::Far(self.sample_far(&self.groups[group], rest, numbers)));
        };
        let (lamp, probability) = self.tree.choose_by_power(cluster, &mut rest);
        let (point, pdf) = self.lamps[lamp as usize].sample_area(numbers.point(rest));
        (group, Source::Lamp { lamp, point, pdf: probability * pdf })
    }

    /// About the density with which [`Self::source`] picks a point of a lamp, per area across the line to `from`. For
    /// a point lamp, its chance over the squared distance.
    pub fn source_density(&self, group: usize, lamp: u32, point: &SurfacePoint, from: Vector) -> f32 {
        let Some(Group::Lamps(cluster)) = self.groups.get(group) else { return 0.0 };
        let offset = from - point.position;
        match &self.lamps[lamp as usize] {
            Lamp::Area(area) => area.exitance() / cluster.power * offset.length() / point.normal.dot(offset).abs(),
            point => point.summary().1 / cluster.power / offset.length_squared(),
        }
    }

    /// Puts what arrives, if nothing is in the way, in the place of the `wanted` samples' guesses. An environment map is
    /// only read now, as that is slow and most of its samples end in shadow.
    #[inline(always)]
    pub fn look_up_radiances(&self, samples: &mut [LightSample], wanted: u64) {
        for (environment, index) in self.environments.iter().zip(0..) {
            let (mut directions, mut owners) = (Wave::new(), Wave::new());
            for place in places(wanted & mask(samples, |sample| sample.environment == Some(index))) {
                directions.push(samples[place].direction);
                owners.push(place);
            }
            let mut spots = Wave::new();
            environment.locate(&directions, &mut spots);
            for (&place, &spot) in owners.iter().zip(&spots) {
                samples[place].guess = environment.radiance(spot);
            }
        }
    }

    /// A lamp's group, and the density with which [`Self::sample_all`] finds a point of it given that group.
    #[inline]
    pub fn lamp_pdf(&self, from: Vector, lamp: u32, point: &SurfacePoint) -> (usize, f32) {
        let rank = self.tree.rank(lamp);
        let group = self.groups.partition_point(|group| matches!(group, Group::Lamps(cluster) if cluster.end <= rank));
        let Some(Group::Lamps(cluster)) = self.groups.get(group) else { return (0, 0.0) };
        let pdf = if let Lamp::Area(area) = &self.lamps[lamp as usize] { area.shape.pdf(from, point) } else { 1.0 };
        (group, self.tree.probability(cluster, from, rank) * pdf)
    }

    /// The first group that is infinitely far away.
    #[inline]
    pub fn first_far_group(&self) -> usize {
        self.environments.first().map_or(self.groups.len(), |first| first.first_group) - self.distant.len()
    }

    #[inline]
    pub fn has_far(&self) -> bool {
        !(self.distant.is_empty() && self.environments.is_empty())
    }

    /// For each of a wave of directions and each far light that shines from it, reports the direction's place, the
    /// radiance, the group, and the density with which [`Self::sample_all`] finds it given that group.
    #[inline(always)]
    pub fn for_each_far(&self, directions: &[Vector], mut report: impl FnMut(usize, Rgb, usize, f32)) {
        let mut spots = vec![Wave::new(); if directions.is_empty() { 0 } else { self.environments.len() }];
        for (environment, spots) in self.environments.iter().zip(&mut spots) {
            environment.locate(directions, spots);
        }
        for (place, &direction) in directions.iter().enumerate() {
            for (distant, group) in self.distant.iter().zip(self.first_far_group()..) {
                if let Some((radiance, pdf)) = distant.look_up(direction) {
                    report(place, radiance, group, pdf);
                }
            }
            for (environment, spots) in self.environments.iter().zip(&spots) {
                let (region, pdf) = environment.density(spots[place]);
                report(place, environment.radiance(spots[place]), environment.first_group + region, pdf);
            }
        }
    }
}

impl LightSample {
    /// What stands for a sample that found no light.
    pub const NONE: Self = Self::far(Vector::Z, Rgb::ZERO, 0.0);

    /// One that has no end.
    pub const fn far(direction: Vector, guess: Rgb, pdf: f32) -> Self {
        Self { direction, end: None, guess, pdf, is_delta: false, group: 0, lamp: None, environment: None }
    }

    /// Ends at a point of the chosen lamp, which was drawn with this density.
    #[inline(always)]
    fn end_on(&mut self, lamp: &AreaLamp, end: SurfacePoint, direction: Vector, pdf: f32) {
        let shines = lamp.two_sided | (end.normal.dot(direction) < 0.0);
        (self.direction, self.end, self.guess, self.is_delta) = (direction, Some(end), lamp.radiance, false);
        self.pdf = std::hint::select_unpredictable(shines, self.pdf * pdf, 0.0);
    }
}
