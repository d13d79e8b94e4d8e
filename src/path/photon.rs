//! Light paths: they start at a light, and each of their vertices is joined to the camera (Dutré, Lafortune and
//! Willems 1993). They find with ease what camera paths find by luck: small bright patches, glints and caustics.

use glam::Vec2;

use super::arrival::fetch_textures_ahead;
use super::odds::{Ending, SHARED_DEPTH, Turn};
use super::{RAY_WORK, Tracer};
use crate::bsdf::Bsdf;
use crate::learn::Emission;
use crate::light::{LightNumbers, LightSample, Source};
use crate::math::{Ray, Rgb, Vector, WAVE, Wave, mask, places, with_best_instructions};
use crate::sampling::{Batch, Block, Branch, Numbers, Sampler};
use crate::scene::{Surface, shadow_ray};
use crate::shape::SurfacePoint;

/// Roulette starts where a path has less than this share of its power left.
const FAINT: f32 = 0.5;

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
struct Photon {
    /// Its place among the paths, the segments of a path that ends at its next surface, and its first power.
    path: usize,
    depth: u32,
    full_power: f32,
    ray: Ray,
    power: Rgb,
    odds: f32,
    /// Until the first surface, where it came from.
    ending: Option<Ending>,
}

impl Photon {
    #[inline]
    fn survival(&self) -> f32 {
        (self.power.max_element() / (FAINT * self.full_power)).min(if self.depth <= DEEP { 1.0 } else { DEEP_SURVIVAL })
    }
}

/// Draws the blocks at some positions of a wave of light paths.
#[inline(always)]
fn blocks<'a, 'b>(batch: &'b mut Batch, positions: impl Iterator<Item = (&'a Numbers<'a>, u32)>) -> &'b [Block] {
    let mut sampler = Sampler::Independent;
    for (numbers, position) in positions {
        (0..2).for_each(|half| batch.ask(numbers.stream(), Branch::TRUNK, 2 * position + half));
        sampler = numbers.sampler();
    }
    batch.draw(sampler).as_flattened().as_chunks().0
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
        let Some(emission) = self.emission.filter(|_| self.max_depth >= 2) else { return 0 };
        let (mut photons, mut started, mut work, mut batch) = (Vec::new(), 0, numbers.len() as u64, Batch::default());
        with_best_instructions(
            #[inline(always)]
            || {
                while started < numbers.len() || !photons.is_empty() {
                    let new = started..numbers.len().min(started + WAVE - photons.len());
                    started = new.end;
                    self.emit_all(
                        emission,
                        new.clone().zip(blocks(&mut batch, new.map(|path| (&numbers[path], 0)))),
                        &mut photons,
                    );

                    let (mut rays, mut surfaces) = (Wave::new(), Wave::new());
                    rays.extend(photons.iter().map(|photon| photon.ray));
                    self.scene.intersect_all(&rays, &mut surfaces);
                    fetch_textures_ahead(&surfaces);
                    let blocks = blocks(&mut batch, photons.iter().map(|photon| (&numbers[photon.path], photon.depth)));

                    let (mut splats, mut shadow_rays, mut survivors) = (Wave::new(), Wave::new(), 0);
                    for place in places(mask(&surfaces, Option::is_some)) {
                        let (photon, Some(surface)) = (&photons[place], &surfaces[place]) else { continue };
                        let [u, v, lobe, luck, x, y, lens_u, lens_v] = blocks[place];
                        let mut bsdf = Bsdf::black();
                        surface.part.material.shade(&surface.shading, -photon.ray.direction, &mut bsdf);
                        if photon.depth >= SHARED_DEPTH
                            && let Some((splat, eye)) = self.splat(
                                emission,
                                photon,
                                surface,
                                &bsdf,
                                [Vec2::new(x, y), Vec2::new(lens_u, lens_v)],
                            )
                            && let chance = chance(&splat).min(1.0)
                            && luck < chance
                        {
                            splats.push((photon.path, Splat { value: splat.value / chance, ..splat }));
                            shadow_rays.push(shadow_ray(
                                &surface.point,
                                eye - surface.point.position,
                                Some(SurfacePoint::in_the_open(eye)),
                            ));
                        }
                        if photon.depth < self.max_depth
                            && let Some(next) = self.scatter(emission, photon, surface, &bsdf, lobe, Vec2::new(u, v))
                            && let survival = next.survival()
                            && luck < survival
                        {
                            photons[survivors] = Photon { power: next.power / survival, ..next };
                            survivors += 1;
                        }
                    }
                    photons.truncate(survivors);
                    work += u64::from(RAY_WORK) * rays.len() as u64 + 3 * splats.len() as u64;
                    let blocked = self.scene.are_blocked(&shadow_rays);
                    for place in places(mask(&splats, |_| true) & !blocked) {
                        report(splats[place].0, splats[place].1);
                    }
                }
            },
        );
        work
    }

    /// Adds the photons of a wave of paths.
    #[inline(always)]
    fn emit_all<'b>(
        &self,
        emission: &Emission,
        paths: impl Iterator<Item = (usize, &'b Block)>,
        photons: &mut Vec<Photon>,
    ) {
        let (first, mut lights) = (photons.len(), Wave::new());
        for (path, numbers) in paths {
            if let Some((photon, light)) = self.emit(emission, path, numbers) {
                photons.push(photon);
                lights.push(light);
            }
        }
        let all = mask(&lights, |_| true);
        self.scene.lights.look_up_radiances(&mut lights, all);
        for (photon, light) in photons[first..].iter_mut().zip(&lights) {
            photon.power *= light.guess;
            photon.full_power = photon.power.max_element();
        }
        photons.retain(|photon| photon.full_power > 0.0 && photon.power.is_finite());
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
            Photon { path, depth: 2, full_power: 0.0, ray, power: Rgb::splat(1.0 / (odds * light.pdf)), odds, ending },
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
        emission: &Emission,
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
        let odds = self.odds_at(emission, photon, surface, turn.pdf) * turn.first(footprint) * self.pixel_odds(pixel);
        let value = photon.power * scattered * (filter_weight / footprint);
        (value.is_finite() && odds.is_finite()).then_some((Splat { pixel, value, odds }, ray.origin))
    }

    /// Draws the photon's next direction from the BSDF, as if it were a camera path.
    #[inline(always)]
    fn scatter(
        &self,
        emission: &Emission,
        photon: &Photon,
        surface: &Surface,
        bsdf: &Bsdf,
        lobe: f32,
        u: Vec2,
    ) -> Option<Photon> {
        let wi = -photon.ray.direction;
        let sample = bsdf.sample(lobe, u)?;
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
        (odds > 0.0 && odds.is_finite() && power.is_finite()).then(|| Photon {
            depth: photon.depth + 1,
            ray: surface.point.ray(sample.wi),
            power,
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
