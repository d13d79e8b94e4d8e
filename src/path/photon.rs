//! Light paths: they start at a light, and each of their vertices is joined to the camera (Dutré, Lafortune and
//! Willems 1993). They find with ease what camera paths find by luck: small bright patches, glints and caustics.

use glam::Vec2;

use super::odds::{Ending, SHARED_DEPTH, Turn};
use super::{RAY_WORK, Tracer};
use crate::bsdf::Bsdf;
use crate::learn::Emission;
use crate::light::{LightNumbers, Source};
use crate::math::{Ray, Rgb, Vector, with_best_instructions};
use crate::sampling::{Branch, Numbers};
use crate::scene::Surface;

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
    ray: Ray,
    power: Rgb,
    odds: f32,
    /// Until the first surface, where it came from.
    ending: Option<Ending>,
}

impl Tracer<'_> {
    /// Traces one light path, reports the splats that reach the camera, and returns its work. A splat is followed up
    /// with the `chance` that it is given, and its value allows for that.
    pub fn trace_from_light(
        &self,
        numbers: Numbers,
        chance: impl Fn(&Splat) -> f32,
        mut report: impl FnMut(Splat),
    ) -> u32 {
        let Some(emission) = self.emission else { return 0 };
        with_best_instructions(
            #[inline(always)]
            || {
                let Some(mut photon) = self.emit(emission, numbers) else { return 1 };
                let (mut work, full_power) = (1, photon.power.max_element());
                for depth in 2..=self.max_depth {
                    work += RAY_WORK;
                    let Some(surface) = self.scene.intersect(&photon.ray) else { break };
                    let [u, v, lobe, luck, x, y, lens_u, lens_v] = numbers.block(Branch::TRUNK, depth);

                    if depth >= SHARED_DEPTH
                        && let Some((splat, eye)) =
                            self.splat(emission, &photon, &surface, Vec2::new(x, y), Vec2::new(lens_u, lens_v))
                        && let chance = chance(&splat).min(1.0)
                        && luck < chance
                    {
                        work += 3;
                        if self.scene.is_open_between(&surface.point, eye) {
                            report(Splat { value: splat.value / chance, ..splat });
                        }
                    }

                    let Some(next) = self.scatter(emission, &photon, &surface, lobe, Vec2::new(u, v)) else { break };
                    let most = if depth < DEEP { 1.0 } else { DEEP_SURVIVAL };
                    let survival = (next.power.max_element() / (FAINT * full_power)).min(most);
                    if luck >= survival {
                        break;
                    }
                    photon = Photon { power: next.power / survival, ..next };
                }
                work
            },
        )
    }

    #[inline(always)]
    fn emit(&self, emission: &Emission, numbers: Numbers) -> Option<Photon> {
        let [u, v, _, _, light_u, light_v, choice, _] = numbers.block(Branch::TRUNK, 0);
        let numbers = LightNumbers::shared(Vec2::new(light_u, light_v), choice);
        let (group, source) = self.scene.lights.source(emission.groups()?, numbers);
        let (aim, chance) = emission.aim_of(group)?;
        let (ray, emitted, density, ending) = match source {
            Source::Far(light) => {
                let (point, density) = aim.point(light.direction, Vec2::new(u, v))?;
                let ending = Ending { group, lamp: None, light_pdf: light.pdf, is_delta: light.is_delta };
                let emitted = self.scene.lights.radiance(&light) / light.pdf;
                (self.scene.ray_from_outside(point, -light.direction), emitted, density, ending)
            }
            Source::Lamp { lamp, point, pdf } => {
                let (direction, density) = aim.direction(Vec2::new(u, v))?;
                let is_delta = point.normal == Vector::ZERO;
                let ending = Ending { group, lamp: Some((lamp, point)), light_pdf: 0.0, is_delta };
                (point.ray(-direction), self.scene.intensity(lamp, &point, -direction) / pdf, density, ending)
            }
        };
        let (power, odds) = (emitted / (chance * density), chance * density);
        (power.element_sum() > 0.0 && power.is_finite()).then_some(Photon { ray, power, odds, ending: Some(ending) })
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
        in_filter: Vec2,
        on_lens: Vec2,
    ) -> Option<(Splat, Vector)> {
        let (position, wi) = (surface.point.position, -photon.ray.direction);
        let (pixel, filter_weight, ray) = self.camera.aim_at(position, in_filter, on_lens)?;
        let pixel = self.learned?.picture.holds(pixel).filter(|_| !surface.is_passed(&ray, true))?;
        let (scattered, turn) = retrace(surface, -ray.direction, wi)?;
        let footprint = self.camera.footprint(position, ray.direction);
        let odds = self.odds_at(emission, photon, surface, turn.pdf) * turn.first(footprint) * self.pixel_odds(pixel);
        let value = photon.power * scattered * (filter_weight / footprint);
        (value.is_finite() && odds.is_finite()).then_some((Splat { pixel, value, odds }, ray.origin))
    }

    /// Draws the photon's next direction from the BSDF, as if it were a camera path.
    #[inline(always)]
    fn scatter(&self, emission: &Emission, photon: &Photon, surface: &Surface, lobe: f32, u: Vec2) -> Option<Photon> {
        let wi = -photon.ray.direction;
        let bsdf = shade(surface, wi);
        let sample = bsdf.sample(lobe, u)?;
        let (weight, pdf, factor) = if sample.pdf.is_finite() {
            let (scattered, turn) = retrace(surface, sample.wi, wi)?;
            (scattered / sample.pdf, turn.pdf, turn.spread(sample.pdf))
        } else {
            // Power, unlike radiance, is not scaled by refraction.
            let factor = Turn { surface, wo: sample.wi, wi, pdf: sample.pdf }.delta(1.0 / sample.eta);
            let is_lit = surface.lit_side(&bsdf, sample.wi).dot(wi) >= 0.0;
            (sample.weight * sample.eta.powi(4) / factor, sample.pdf, f32::from(is_lit) * factor)
        };
        let (power, odds) = (photon.power * weight, self.odds_at(emission, photon, surface, pdf) * factor);
        (odds > 0.0 && odds.is_finite() && power.is_finite()).then(|| Photon {
            ray: surface.point.ray(sample.wi),
            power,
            odds,
            ending: None,
        })
    }
}

#[inline(always)]
fn shade<'a>(surface: &Surface<'a>, wo: Vector) -> Bsdf<'a> {
    surface.part.material.bsdf(&surface.shading, wo)
}

/// The share of the power from `wi` that leaves towards `wo`, per solid angle. It is read from the BSDF that a camera
/// path would see, as shading normals, relief and refraction make it differ from the reverse one (Veach 1996).
#[inline(always)]
fn retrace<'a>(surface: &'a Surface<'a>, wo: Vector, wi: Vector) -> Option<(Rgb, Turn<'a>)> {
    let (bsdf, normal) = (shade(surface, wo), surface.point.normal);
    let evaluation = Some(bsdf.eval(wi)).filter(|_| surface.lit_side(&bsdf, wo).dot(wi) >= 0.0)?;
    let scattered = evaluation.value * (normal.dot(wo) / normal.dot(wi)).abs();
    (scattered.element_sum() > 0.0).then_some((scattered, Turn { surface, wo, wi, pdf: evaluation.pdf }))
}
