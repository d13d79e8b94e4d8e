//! Direct light, as each of the two techniques finds it, and its MIS weight.

use glam::Vec2;

use super::odds::Ending;
use super::roulette::Draw;
use super::vertex::Scatterer;
use super::{BSDF, Contribution, LIGHT, LightOutcome, Path, Plan, Technique, Vertex, Walk};
use crate::light::{LightNumbers, LightSample};
use crate::math::{Rgb, Vector, Wave, all, luminance, places};
use crate::sampling::table::Table;
use crate::scene::{Surface, shadow_ray};

/// The light samples of a wave.
#[derive(Default)]
pub(super) struct Candidates {
    lights: Vec<LightSample>,
    matches: Vec<Match>,
}

/// How a vertex scatters a light sample.
#[derive(Clone, Copy, Default)]
struct Match {
    /// The BSDF over the light's pdf.
    factor: Rgb,
    /// The densities with which the BSDF alone, and the vertex, would have drawn its direction.
    bsdf_pdf: f32,
    pdf: f32,
}

impl Match {
    #[inline(always)]
    fn new(vertex: &Vertex, light: &LightSample) -> Self {
        let scattering = vertex.scattering(light.direction);
        let mut factor = scattering.value / light.pdf;
        if let Scatterer::Medium(_, stretch) = vertex.scatterer {
            factor *= stretch.weight(light.group as usize);
        }
        Self { factor, bsdf_pdf: scattering.pdf, pdf: scattering.pdf }
    }
}

impl<'a> Draw<'a, '_> {
    /// What a light sample needs to know.
    #[inline(always)]
    fn for_light(&self) -> (Table<'a>, Vector, LightNumbers) {
        let numbers = match self.vertex.learning {
            Some(_) => LightNumbers::shared(self.u, self.choice),
            None => LightNumbers::new(self.choice, self.u),
        };
        (self.vertex.light_groups, self.vertex.point.position, numbers)
    }
}

impl Walk<'_, '_> {
    /// Draws a light for each of a wave of draws, and adds what gets through.
    #[inline(always)]
    pub(super) fn sample_lights(&mut self, draws: &[Draw], candidates: &mut Candidates) {
        candidates.lights.resize(candidates.lights.len().max(draws.len()), LightSample::NONE);
        candidates.matches.resize(candidates.lights.len(), Match::default());
        let (lights, matches) = (&mut candidates.lights[..draws.len()], &mut candidates.matches[..draws.len()]);
        let (scene, vertex) = (self.tracer.scene, |place: usize| draws[place].vertex);

        let mut lit = scene.sample_lights(
            #[inline(always)]
            |place| draws[place].for_light(),
            lights,
        );
        for place in places(lit) {
            matches[place] = Match::new(vertex(place), &lights[place]);
            lit ^= u64::from(!(matches[place].factor * lights[place].guess).cmpgt(Rgb::ZERO).any()) << place;
        }
        let tries = self.tracer.strategy.candidates;
        for place in places(if tries > 1 { all(draws.len()) } else { 0 }) {
            let first = (lit >> place & 1 == 1).then(|| (lights[place], matches[place]));
            let kept = self.resample(&draws[place], first);
            lit = lit & !(1 << place) | u64::from(kept.is_some()) << place;
            (lights[place], matches[place]) = kept.unwrap_or((lights[place], Match::default()));
        }

        // Among media, `add_lit` finds out what gets through.
        let mut rays = Wave::new();
        for place in places(if scene.is_airless() { lit } else { 0 }) {
            rays.push(shadow_ray(vertex(place).point, lights[place].direction, lights[place].end));
        }
        let blocked = scene.are_blocked(&rays);
        let open = places(lit).enumerate().fold(0, |open, (ray, place)| open | (!blocked >> ray & 1) << place);

        let weighed = open | self.heard(lit);
        Vertex::pdfs(weighed, |place, _| (vertex(place), lights[place].direction), matches, |it| &mut it.pdf);
        scene.lights.look_up_radiances(lights, open);
        for place in places(open) {
            self.add_lit(vertex(place), &lights[place], &matches[place]);
        }
        for (place, draw) in draws.iter().enumerate() {
            let rays = (lit >> place & 1) as u32;
            self.accounts[draw.vertex.path.sample as usize].spend(rays, tries + 2 * rays);
        }
        for place in places(self.heard(all(draws.len()) & !open)) {
            let matched = (lit >> place & 1 == 1).then_some(&matches[place]);
            self.report(vertex(place), &lights[place], matched, Rgb::ZERO);
        }
    }

    /// The MIS weight of a light sample, and the densities that decide it.
    #[inline(always)]
    fn weigh(&self, vertex: &Vertex, light: &LightSample, matched: &Match) -> (f32, [f32; 2]) {
        let densities =
            if light.is_delta { [f32::INFINITY, 0.0] } else { vertex.plan.densities(light.pdf, matched.pdf) };
        (self.tracer.heuristic.weight(LIGHT, &densities), densities)
    }

    /// Resampled importance sampling (Talbot, Cline and Egbert 2005): draws more candidates, keeps one with a chance in
    /// proportion to its brightness, and scales it to their mean brightness. MIS weights keep the candidates' own pdf.
    #[inline(never)]
    fn resample(
        &self,
        draw @ &Draw { vertex, .. }: &Draw,
        first: Option<(LightSample, Match)>,
    ) -> Option<(LightSample, Match)> {
        // In a medium the point may have been drawn for the first one's group, so no other will do.
        let count = if vertex.surface.is_some() { self.tracer.strategy.candidates } else { 1 };
        let brightness = |(light, matched): &(LightSample, Match)| {
            let weighed = Match { pdf: vertex.pdf(light.direction, matched.bsdf_pdf), ..*matched };
            self.weigh(vertex, light, &weighed).0 * luminance(matched.factor * light.guess)
        };
        let (mut total, mut kept) = (first.as_ref().map_or(0.0, brightness), first);
        for i in 1..count {
            let [u, v, choice, keep, ..] = self.block(vertex.path, i << 16 | draw.number);
            let (groups, from, numbers) = Draw { choice, u: Vec2::new(u, v), ..*draw }.for_light();
            let Some(light) = self.tracer.scene.sample_light(groups, from, numbers) else { continue };
            let candidate = (light, Match::new(vertex, &light));
            total += brightness(&candidate);
            if keep * total < brightness(&candidate) {
                kept = Some(candidate);
            }
        }
        let (light, matched) = kept.filter(|kept| brightness(kept) > 0.0)?;
        Some((
            light,
            Match { factor: matched.factor * (total / count as f32 / brightness(&(light, matched))), ..matched },
        ))
    }

    /// Adds a light sample that no surface hides.
    #[inline(always)]
    fn add_lit(&mut self, vertex: &Vertex, light: &LightSample, matched: &Match) {
        let (scene, path) = (self.tracer.scene, vertex.path);
        let mut estimate = matched.factor * light.guess;
        if !scene.is_airless() {
            estimate *= scene.transmittance(vertex.point, light, vertex.medium_towards(light.direction));
        }
        let unweighted = estimate * path.throughput / vertex.plan.counts[LIGHT];
        let (mut weight, densities) = self.weigh(vertex, light, matched);
        weight *= self.kept_of_light_sample(vertex, light, matched.bsdf_pdf, weight * unweighted);
        self.gather(Contribution {
            technique: Technique::Light,
            sample: path.sample,
            path: path.id,
            depth: path.depth + 1,
            direction: light.direction,
            position: light.end.map(|end| end.position),
            lamp: light.lamp,
            densities,
            weight,
            unweighted,
        });
        self.report(vertex, light, Some(matched), weight * estimate);
    }

    /// Tells the recorder of a light sample, which has a match if its shadow ray was traced.
    #[inline(always)]
    fn report(&mut self, vertex: &Vertex, light: &LightSample, matched: Option<&Match>, estimate: Rgb) {
        if self.recorder.is_some() {
            let unshadowed = matched.map_or(Rgb::ZERO, |it| self.weigh(vertex, light, it).0 * it.factor * light.guess);
            let (group, direction) = (light.group as usize, matched.map(|_| light.direction));
            let work = self.tracer.strategy.candidates + 2 * u32::from(matched.is_some());
            self.tell(|recorder| {
                recorder.light_sample(vertex, &LightOutcome { group, direction, estimate, unshadowed, work })
            });
        }
    }

    /// Adds the light of the sky and the sun to those of a wave's paths that have left the scene.
    #[inline(always)]
    pub(super) fn add_sky(&mut self, paths: &[Path], escaped: u64) {
        let (mut directions, mut owners) = (Wave::new(), Wave::new());
        for place in places(escaped) {
            directions.push(paths[place].ray.direction);
            owners.push(&paths[place]);
        }
        self.tracer.scene.lights.for_each_far(
            &directions,
            #[inline(always)]
            |place, radiance, group, light_pdf| {
                let ending = Ending { group, lamp: None, light_pdf, is_delta: false };
                self.add_found(owners[place], radiance, Some(ending), None, None);
            },
        );
    }

    /// Adds the emission of the surface that a path has found.
    #[inline(always)]
    pub(super) fn add_lamp(&mut self, path: &Path, surface: &Surface) {
        let Some((radiance, lamp)) = surface.emitted(&path.ray) else { return };
        let is_shared = path.depth > 1 && (path.pdf.is_finite() || path.odds > 0.0);
        let ending = lamp.filter(|_| is_shared).map(|lamp| {
            let (group, light_pdf) = self.tracer.scene.lights.lamp_pdf(path.origin, lamp, &surface.point);
            Ending { group, lamp: Some((lamp, surface.point)), light_pdf, is_delta: false }
        });
        self.add_found(path, radiance, ending, Some(surface.point.position), lamp);
    }

    /// Weighs radiance that a ray has found and that a light sample could have found as `ending` says.
    #[inline(always)]
    fn add_found(
        &mut self,
        path: &Path,
        radiance: Rgb,
        ending: Option<Ending>,
        position: Option<Vector>,
        lamp: Option<u32>,
    ) {
        let (densities, scale) = if path.pdf.is_finite() {
            let sampled = ending.filter(|ending| ending.light_pdf > 0.0);
            let light_pdf = sampled.map_or(0.0, |end| path.light_groups.probability(end.group) * end.light_pdf);
            (path.plan.densities(light_pdf, path.pdf), path.plan.emission_scale)
        } else {
            ([0.0, f32::INFINITY], 1.0)
        };
        let mut weight = self.tracer.heuristic.weight(BSDF, &densities);
        let unweighted = path.throughput * radiance * scale;
        weight *= ending.map_or(1.0, |ending| self.kept_of_hit(path, &ending, weight * unweighted));
        self.gather(Contribution {
            technique: if path.depth > 1 { Technique::Bsdf } else { Technique::Camera },
            sample: path.sample,
            path: path.id,
            depth: path.depth,
            direction: path.ray.direction,
            position,
            lamp,
            densities,
            weight,
            unweighted,
        });
    }

    #[inline(always)]
    fn gather(&mut self, contribution: Contribution) {
        self.accounts[contribution.sample as usize].add(contribution.technique, contribution.value());
        if contribution.unweighted != Rgb::ZERO {
            self.tell(|recorder| recorder.contribution(&contribution));
        }
    }
}

impl Plan {
    /// What the MIS weight compares: each technique's count times its pdf.
    #[inline]
    fn densities(&self, light_pdf: f32, direction_pdf: f32) -> [f32; 2] {
        // A pdf that has overflowed is one whose light sample would have been dropped.
        let light = self.mis_counts[LIGHT] * light_pdf;
        [if light.is_finite() { light } else { 0.0 }, self.mis_counts[BSDF] * direction_pdf]
    }
}
