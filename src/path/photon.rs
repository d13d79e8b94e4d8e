//! Light paths: they start at a light, and each of their vertices is joined to the camera (Dutré, Lafortune and
//! Willems 1993). They find with ease what camera paths find by luck: small bright patches, glints and caustics.

use glam::Vec2;

use super::arrival::fetch_textures_ahead;
use super::odds::{Ending, SHARED_DEPTH, Turn};
use super::{RAY_WORK, Tracer};
use crate::bsdf::Bsdf;
use crate::learn::Emission;
use crate::light::{LightNumbers, LightSample, Source};
use crate::math::{BELOW_ONE, Ray, Rgb, Vector, WAVE, Wave, all, mask, places, with_best_instructions};
use crate::sampling::{Batch, Block, Branch, Numbers, Quartet, Sampler};
use crate::scene::{Surface, shadow_ray};
use crate::shape::SurfacePoint;

/// A path goes on from its first surface in this many branches, which share the cost of getting there.
const BRANCHES: u32 = 3;

/// Roulette starts where a path has less than this share of its power left.
const FAINT: f32 = 0.25;

/// From this depth on, even a path that loses no power may end.
const DEEP: u32 = 16;
const DEEP_SURVIVAL: f32 = 0.9;

/// What a light path would bring to a pixel.
#[derive(Clone, Copy, Debug)]
pub struct Splat {
    pub pixel: [u32; 2],
    /// Before the MIS weight. Its mean over all light paths is the pixel's radiance.
    pub value: Rgb,
    /// For [`Emission::weight`].
    pub odds: f32,
}

/// A light path as it travels along a ray.
#[derive(Clone, Copy)]
struct Photon {
    /// Its place among the paths, the segments of a path that ends at its next surface, and its branch's first power.
    path: usize,
    depth: u32,
    full_power: f32,
    branch: Branch,
    ray: Ray,
    power: Rgb,
    odds: f32,
    /// Until the first surface, where it came from.
    ending: Option<Ending>,
}

/// Draws the blocks at some branches and positions of a wave of light paths.
#[inline(always)]
fn blocks<'a, 'b>(batch: &'b mut Batch, places: impl Iterator<Item = (&'a Numbers<'a>, Branch, u32)>) -> &'b [Block] {
    let mut sampler = Sampler::Independent;
    for (numbers, branch, position) in places {
        (0..2).for_each(|half| batch.ask(numbers.stream(), branch, 2 * position + half));
        sampler = numbers.sampler();
    }
    batch.draw(sampler).as_flattened().as_chunks().0
}

/// Splats that wait for their shadow rays, each with its path's place.
#[derive(Default)]
struct Pending {
    splats: Wave<(usize, Splat)>,
    rays: Wave<(Ray, f32)>,
}

impl Tracer<'_> {
    /// Traces a light path for each of the `numbers`, which are of one kind. Reports the splats that reach the camera,
    /// each with its path's place, and returns the work. A splat is followed up with the `chance` that it is given, and
    /// its value allows for that.
    pub fn trace_from_lights(
        &self,
        numbers: &[Numbers],
        chance: impl Fn(&Splat) -> f32,
        mut report: impl FnMut(usize, Splat),
    ) -> u64 {
        let Some(emission) = self.emission.filter(|_| self.max_depth >= SHARED_DEPTH) else { return 0 };
        let (mut waiting, mut started, mut work, mut batch) = (Vec::new(), 0, numbers.len() as u64, Batch::default());
        with_best_instructions(
            #[inline(always)]
            || {
                while started < numbers.len() || !waiting.is_empty() {
                    if waiting.len() < WAVE && started < numbers.len() {
                        let new = started..numbers.len().min(started + WAVE);
                        started = new.end;
                        let blocks = blocks(&mut batch, new.clone().map(|path| (&numbers[path], Branch::TRUNK, 0)));
                        let photons = self.emit_all(emission, new.zip(blocks));
                        work += u64::from(RAY_WORK) * photons.len() as u64;
                        self.branch_out(emission, &photons, numbers, &mut batch, &mut waiting);
                        continue;
                    }
                    let photons: Wave<_> = waiting.drain(waiting.len().saturating_sub(WAVE)..).collect();
                    let blocks = blocks(&mut batch, photons.iter().map(|it| (&numbers[it.path], it.branch, it.depth)));
                    let Pending { splats, rays } = &self.advance(emission, &photons, blocks, &chance, &mut waiting);
                    work += u64::from(RAY_WORK) * photons.len() as u64 + 3 * rays.len() as u64;
                    for place in places(all(rays.len()) & !self.scene.are_blocked(rays)) {
                        report(splats[place].0, splats[place].1);
                    }
                }
            },
        );
        work
    }

    /// The surface, if any, that each of a wave of photons meets.
    #[inline(always)]
    fn land<'a>(&'a self, photons: &[Photon], surfaces: &mut Wave<Option<Surface<'a>>>) {
        let mut rays = Wave::new();
        rays.extend(photons.iter().map(|photon| photon.ray));
        self.scene.intersect_all(&rays, surfaces);
        fetch_textures_ahead(surfaces);
    }

    /// Takes new photons to their first surface, whose light is direct, and lists the branches that go on from there.
    #[inline(always)]
    fn branch_out(
        &self,
        emission: &Emission,
        photons: &[Photon],
        numbers: &[Numbers],
        batch: &mut Batch,
        next: &mut Vec<Photon>,
    ) {
        let mut surfaces = Wave::new();
        self.land(photons, &mut surfaces);
        let landed = mask(&surfaces, Option::is_some);
        for place in places(landed) {
            (0..BRANCHES)
                .for_each(|number| batch.ask(numbers[photons[place].path].stream(), Branch::TRUNK.child(1, number), 2));
        }
        let mut quartets = batch.draw(numbers[0].sampler()).iter();
        for place in places(landed) {
            let (photon, Some(surface)) = (&photons[place], &surfaces[place]) else { continue };
            let bsdf = &surface.part.material.bsdf(&surface.shading, -photon.ray.direction);
            let share = 1.0 / BRANCHES as f32;
            let (power, full_power) = (photon.power * share, photon.full_power * share);
            for (number, &[u, v, lobe, luck]) in (0..BRANCHES).zip(&mut quartets) {
                let photon = Photon { branch: Branch::TRUNK.child(1, number), power, full_power, ..*photon };
                let strip = ((number as f32 + u) * share).min(BELOW_ONE);
                next.extend(self.scatter(emission, &photon, surface, bsdf, [strip, v, lobe, luck]));
            }
        }
    }

    /// Takes photons to their next surface, joins that to the camera, and lists those that go on.
    #[inline(always)]
    fn advance(
        &self,
        emission: &Emission,
        photons: &[Photon],
        blocks: &[Block],
        chance: impl Fn(&Splat) -> f32,
        next: &mut Vec<Photon>,
    ) -> Pending {
        let (mut surfaces, mut pending) = (Wave::new(), Pending::default());
        self.land(photons, &mut surfaces);
        for place in places(mask(&surfaces, Option::is_some)) {
            let (photon, Some(surface)) = (&photons[place], &surfaces[place]) else { continue };
            let [u, v, lobe, luck, x, y, lens_u, lens_v] = blocks[place];
            let bsdf = &surface.part.material.bsdf(&surface.shading, -photon.ray.direction);
            if let Some((splat, eye)) = self.splat(photon, surface, bsdf, [Vec2::new(x, y), Vec2::new(lens_u, lens_v)])
                && let chance = chance(&splat).min(1.0)
                && luck < chance
            {
                let (from, end) = (&surface.point, SurfacePoint::in_the_open(eye));
                pending.splats.push((photon.path, Splat { value: splat.value / chance, ..splat }));
                pending.rays.push(shadow_ray(from, eye - from.position, Some(end)));
            }
            if photon.depth < self.max_depth {
                next.extend(self.scatter(emission, photon, surface, bsdf, [u, v, lobe, luck]));
            }
        }
        pending
    }

    /// The photons of a wave of paths.
    #[inline(always)]
    fn emit_all<'b>(&self, emission: &Emission, paths: impl Iterator<Item = (usize, &'b Block)>) -> Wave<Photon> {
        let (mut photons, mut lights) = (Wave::new(), Wave::new());
        for (path, numbers) in paths {
            if let Some((photon, light)) = self.emit(emission, path, numbers) {
                photons.push(photon);
                lights.push(light);
            }
        }
        self.scene.lights.look_up_radiances(&mut lights, all(photons.len()));
        for (photon, light) in photons.iter_mut().zip(&lights) {
            photon.power *= light.guess;
            photon.full_power = photon.power.max_element();
        }
        photons.retain(|photon| photon.full_power > 0.0 && photon.power.is_finite());
        photons
    }

    /// A photon whose power is still to be multiplied by the sample's radiance.
    #[inline(always)]
    fn emit(&self, emission: &Emission, path: usize, numbers: &Block) -> Option<(Photon, LightSample)> {
        let [u, v, _, _, light_u, light_v, choice, _] = *numbers;
        let numbers = LightNumbers::shared(Vec2::new(light_u, light_v), choice);
        let (group, source) = self.scene.lights.source(emission.groups()?, numbers);
        let (aim, chance) = emission.aim_of(group)?;
        let (ray, light, density, ending) = match source {
            Source::Far(light) => {
                let (point, density) = aim.point(light.direction, Vec2::new(u, v))?;
                let ending = Ending { group, lamp: None, light_pdf: light.pdf, is_delta: light.is_delta };
                (self.scene.ray_from_outside(point, -light.direction), light, density, ending)
            }
            Source::Lamp { lamp, point, pdf } => {
                let (direction, density) = aim.direction(Vec2::new(u, v))?;
                let is_delta = point.normal == Vector::ZERO;
                let ending = Ending { group, lamp: Some((lamp, point)), light_pdf: 0.0, is_delta };
                let light = LightSample::far(direction, self.scene.intensity(lamp, &point, -direction), pdf);
                (point.ray(-direction), light, density, ending)
            }
        };
        let (odds, ending) = (chance * density, Some(ending));
        Some((
            Photon {
                path,
                depth: 2,
                branch: Branch::TRUNK,
                full_power: 0.0,
                ray,
                power: Rgb::splat(1.0 / (odds * light.pdf)),
                odds,
                ending,
            },
            light,
        ))
    }

    /// The photon's odds so far, once it is known how a camera path would have drawn its ray from `surface`.
    #[inline(always)]
    fn odds_at(&self, emission: &Emission, photon: &Photon, surface: &Surface, pdf: f32) -> f32 {
        let (Some(mut ending), from) = (photon.ending, surface.point.position) else { return photon.odds };
        if let Some((lamp, end)) = &ending.lamp {
            ending.light_pdf = self.scene.lights.lamp_pdf(from, *lamp, end).1;
        }
        photon.odds * self.ending_odds(emission, &ending, from, pdf)
    }

    /// What the photon brings to the camera if nothing is in the way, and where it would arrive.
    #[inline(always)]
    fn splat(
        &self,
        photon: &Photon,
        surface: &Surface,
        bsdf: &Bsdf,
        [in_filter, on_lens]: [Vec2; 2],
    ) -> Option<(Splat, Vector)> {
        let (position, wi) = (surface.point.position, -photon.ray.direction);
        let (pixel, filter_weight, ray) = self.camera.aim_at(position, in_filter, on_lens)?;
        let pixel = self.learned?.picture.holds(pixel).filter(|_| !surface.is_passed(&ray, true))?;
        let (scattered, turn) = retrace(surface, bsdf, -ray.direction, wi)?;
        let footprint = self.camera.footprint(position, ray.direction);
        let odds = photon.odds * turn.first(footprint) * self.pixel_odds(pixel);
        let value = photon.power * scattered * (filter_weight / footprint);
        (value.is_finite() && odds.is_finite()).then_some((Splat { pixel, value, odds }, ray.origin))
    }

    /// Draws the photon's next direction from the BSDF, as if it were a camera path, unless roulette ends it.
    #[inline(always)]
    fn scatter(
        &self,
        emission: &Emission,
        photon: &Photon,
        surface: &Surface,
        bsdf: &Bsdf,
        [u, v, lobe, luck]: Quartet,
    ) -> Option<Photon> {
        let wi = -photon.ray.direction;
        let sample = bsdf.sample(lobe, Vec2::new(u, v))?;
        let (weight, pdf, factor) = if sample.pdf.is_finite() {
            let (scattered, turn) = retrace(surface, bsdf, sample.wi, wi)?;
            (scattered / sample.pdf, turn.pdf, turn.spread(sample.pdf))
        } else {
            // Power, unlike radiance, is not scaled by refraction.
            let factor = Turn { surface, wo: sample.wi, wi, pdf: sample.pdf }.delta(1.0 / sample.eta);
            let is_lit = surface.lit_side(bsdf.transmits(), sample.wi).dot(wi) >= 0.0;
            (sample.weight * sample.eta.powi(4) / factor, sample.pdf, f32::from(is_lit) * factor)
        };
        let (power, odds) = (photon.power * weight, self.odds_at(emission, photon, surface, pdf) * factor);
        let most = if photon.depth < DEEP { 1.0 } else { DEEP_SURVIVAL };
        let survival = (power.max_element() / (FAINT * photon.full_power)).min(most);
        (odds > 0.0 && odds.is_finite() && power.is_finite() && luck < survival).then(|| Photon {
            depth: photon.depth + 1,
            ray: surface.point.ray(sample.wi),
            power: power / survival,
            odds,
            ending: None,
            ..*photon
        })
    }
}

/// The share of the power from `wi` that leaves towards `wo`, per solid angle. It is read from the BSDF that a camera
/// path would see, as shading normals, relief and refraction make it differ from the reverse one (Veach 1996).
#[inline(always)]
fn retrace<'a>(surface: &'a Surface<'a>, from_wi: &Bsdf, wo: Vector, wi: Vector) -> Option<(Rgb, Turn<'a>)> {
    let (mut other, normal) = (None, surface.point.normal);
    let bsdf =
        if from_wi.holds_for(wo) { from_wi } else { other.insert(surface.part.material.bsdf(&surface.shading, wo)) };
    let evaluation = Some(bsdf.eval(wi)).filter(|_| surface.lit_side(bsdf.transmits(), wo).dot(wi) >= 0.0)?;
    let scattered = evaluation.value * (normal.dot(wo) / normal.dot(wi)).abs();
    (scattered.element_sum() > 0.0).then_some((scattered, Turn { surface, wo, wi, pdf: evaluation.pdf }))
}
