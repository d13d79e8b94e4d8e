//! Draws the directions in which paths go on.

use std::f32::consts::TAU;

use glam::Vec2;

use super::roulette::Draw;
use super::vertex::Scatterer;
use super::{BSDF, Path, Vertex, Walk};
use crate::bsdf::{BsdfSample, Evaluation};
use crate::learn::GuideView;
use crate::math::{BELOW_ONE, Frame, Rgb, Vector, Wave, all, places};
use crate::sampling::polar::Polar;
use crate::sampling::warp;

/// Where directions come from, apart from those of delta lobes and of the guide.
#[derive(Clone, Copy, PartialEq)]
pub enum Proposal {
    Bsdf,
    Uniform,
    Cosine,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct DirectionSample {
    pub direction: Vector,
    /// The BSDF with its cosine, over the pdf.
    pub weight: Rgb,
    /// Infinite for a delta lobe.
    pub pdf: f32,
    /// What the pdf would be if the BSDF alone had been sampled.
    pub bsdf_pdf: f32,
    /// The relative index of refraction that was crossed, or 1 unless the BSDF drew the direction.
    pub eta: f32,
}

impl<'a> Walk<'a, '_> {
    /// Draws a direction for each of a wave of draws, and lists the path that takes it.
    #[inline(always)]
    pub(super) fn bounce(
        &mut self,
        draws: &[Draw<'a, '_>],
        samples: &mut Vec<DirectionSample>,
        next: &mut Vec<Path<'a>>,
    ) {
        samples.resize(samples.len().max(draws.len()), DirectionSample::default());
        let drawn = sample_all(draws, samples);
        for place in places(self.heard(all(draws.len()) & !drawn)) {
            self.tell(|recorder| recorder.direction_sample(draws[place].vertex, None));
        }
        for place in places(drawn) {
            let (Draw { vertex, number, .. }, sample) = (draws[place], &samples[place]);
            let path = vertex.path;
            let odds = self.odds_after(vertex, sample);
            next.push(Path {
                ray: vertex.point.ray(sample.direction),
                throughput: path.throughput * sample.weight / vertex.plan.counts[BSDF],
                origin: vertex.point.position,
                light_groups: vertex.light_groups,
                plan: vertex.plan,
                sample: path.sample,
                id: self.paths,
                parent: path.id,
                depth: path.depth + 1,
                stream: path.stream,
                branch: path.branch.child(path.depth, number),
                pdf: sample.pdf,
                bsdf_pdf: sample.bsdf_pdf,
                odds,
                eta_squared: path.eta_squared * sample.eta * sample.eta,
                medium: vertex.medium_towards(sample.direction),
            });
            self.tell(|recorder| recorder.direction_sample(vertex, next.last()));
            self.paths += 1;
        }
    }
}

/// Fills in a sample for each draw, and returns a bit for each that has any weight.
#[inline(always)]
fn sample_all(draws: &[Draw], samples: &mut [DirectionSample]) -> u64 {
    // The direction's own first number decides for or against the guide, so that each gets a strip of its pattern.
    let vertex = |place: usize| draws[place].vertex;
    let (mut guided, mut lambert) = (0, 0);
    for (place, draw) in draws.iter().enumerate() {
        guided |= u64::from(draw.u.x < vertex(place).guide_chance) << place;
        lambert |= u64::from(
            matches!(vertex(place).scatterer, Scatterer::Lambert) & (vertex(place).proposal == Proposal::Bsdf),
        ) << place;
    }
    let rest = |place: usize| {
        let (u, chance) = (draws[place].u, vertex(place).guide_chance);
        u.with_x((u.x - chance) / (1.0 - chance) * BELOW_ONE)
    };
    let (mut polars, mut owners) = (Wave::new(), Wave::new());
    for place in places(guided) {
        let (u, vertex) = (draws[place].u, vertex(place));
        polars.push(vertex.guide().sample(u.with_x(u.x / vertex.guide_chance)));
        owners.push(place);
    }
    for place in places(lambert & !guided) {
        polars.push(Polar::cosine(vertex(place).normal, rest(place)));
        owners.push(place);
    }
    Polar::draw_all(
        &polars,
        #[inline(always)]
        |polar, direction| samples[owners[polar]].direction = direction,
    );

    // Until the density is known, the weight is what it would be for a density of 1.
    let (mut drawn, mut deltas) = (0, 0);
    for place in places(guided | lambert) {
        let sample = &mut samples[place];
        let Evaluation { value, pdf } = vertex(place).scattering(sample.direction);
        (sample.weight, sample.pdf, sample.bsdf_pdf, sample.eta) = (value, pdf, pdf, 1.0);
        drawn |= u64::from(value != Rgb::ZERO) << place;
    }
    for place in places(all(draws.len()) & !(guided | lambert)) {
        // Delta lobes have no other use for the strip, so that chooses among them.
        let is_stratified = vertex(place).learning.is_some() && vertex(place).character().0 >= 1.0;
        let choice = if is_stratified { rest(place).x } else { draws[place].choice };
        let Some(BsdfSample { wi, weight, pdf, eta }) = vertex(place).sample_unguided(choice, rest(place)) else {
            continue;
        };
        let is_delta = pdf == f32::INFINITY;
        let weight = weight * if is_delta { 1.0 / (1.0 - vertex(place).guide_chance) } else { pdf };
        samples[place] = DirectionSample { direction: wi, weight, pdf, bsdf_pdf: pdf, eta };
        (drawn, deltas) = (drawn | 1 << place, deltas | u64::from(is_delta) << place);
    }

    // Whichever part of the proposal drew a direction, its density is that of the whole.
    Vertex::pdfs(drawn & !deltas, |place, sample| (vertex(place), sample.direction), samples, |sample| &mut sample.pdf);
    for place in places(drawn & !deltas) {
        let sample = &mut samples[place];
        sample.weight /= sample.pdf;
        drawn ^= u64::from(sample.pdf <= 0.0) << place;
    }
    drawn
}

impl<'a> Vertex<'a, '_> {
    /// Draws a direction. `None` is a sample of weight zero.
    pub fn sample(&self, choice: f32, u: Vec2) -> Option<DirectionSample> {
        let (draw, mut samples) = (Draw { vertex: self, number: 0, choice, u }, [DirectionSample::default()]);
        (sample_all(&[draw], &mut samples) != 0).then_some(samples[0])
    }

    /// The guide of a vertex that has a chance of using it.
    #[inline(always)]
    fn guide(&self) -> GuideView<'a> {
        self.learning.as_ref().expect("only cells guide").cell.guide_at(self.point.position)
    }

    /// The density of drawing `wi`, which the BSDF or phase function itself draws with `own_pdf`.
    pub(super) fn pdf(&self, wi: Vector, own_pdf: f32) -> f32 {
        let mut pdfs = [own_pdf];
        Self::pdfs(1, |_, _| (self, wi), &mut pdfs, |pdf| pdf);
        pdfs[0]
    }

    /// The same for the `wanted` items of a wave, each of which holds its own pdf and is left with the vertex's.
    #[inline(always)]
    pub(super) fn pdfs<'v, T>(
        wanted: u64,
        ask: impl Fn(usize, &T) -> (&'v Self, Vector),
        items: &mut [T],
        pdf: impl Fn(&mut T) -> &mut f32,
    ) where
        Self: 'v,
    {
        let mut guided = 0;
        for place in places(wanted) {
            let (vertex, wi) = ask(place, &items[place]);
            guided |= u64::from(vertex.guide_chance > 0.0) << place;
            if vertex.proposal != Proposal::Bsdf {
                *pdf(&mut items[place]) = vertex.plain_pdf(vertex.proposal, wi);
            }
        }
        let (mut views, mut owners) = (Wave::new(), Wave::new());
        for place in places(guided) {
            let (vertex, wi) = ask(place, &items[place]);
            views.push((vertex.guide(), wi));
            owners.push((place, vertex.guide_chance));
        }
        GuideView::pdfs(
            &views,
            #[inline(always)]
            |view, guide_pdf| {
                let (pdf, chance) = (pdf(&mut items[owners[view].0]), owners[view].1);
                *pdf = (1.0 - chance) * *pdf + chance * guide_pdf;
            },
        );
    }

    /// The density of drawing `wi` under [`Proposal::Uniform`] or [`Proposal::Cosine`].
    pub fn plain_pdf(&self, proposal: Proposal, wi: Vector) -> f32 {
        let cos = self.normal.dot(wi);
        let sides = if self.transmits() { 0.5 } else { f32::from(cos > 0.0) };
        let pdf = if proposal == Proposal::Uniform { 1.0 / TAU } else { warp::cosine_hemisphere_pdf(cos.abs()) };
        if self.surface.is_some() { (1.0 - self.character().0) * sides * pdf } else { warp::UNIFORM_SPHERE_PDF }
    }

    /// Draws a direction without the guide. The pdf and weight are as if the BSDF or phase function had drawn it.
    #[inline(always)]
    fn sample_unguided(&self, choice: f32, u: Vec2) -> Option<BsdfSample> {
        let wi = match (self.scatterer, self.proposal) {
            (Scatterer::Surface(bsdf), proposal) if proposal == Proposal::Bsdf || choice < bsdf.delta_probability() => {
                return bsdf.sample(choice, u).filter(|sample| self.lit_side.dot(sample.wi) >= 0.0);
            }
            (Scatterer::Medium(phase, _), Proposal::Bsdf) => phase.sample(u),
            (Scatterer::Medium(..), _) => warp::spherical_cap(u, 2.0),
            (_, proposal) => {
                let is_through = self.transmits() && choice > 0.5 * (1.0 + self.character().0);
                let local = if proposal == Proposal::Uniform {
                    warp::spherical_cap(u, 1.0)
                } else {
                    warp::cosine_hemisphere(u)
                };
                Frame::around(if is_through { -self.normal } else { self.normal }).to_world(local)
            }
        };
        let Evaluation { value, pdf } = self.scattering(wi);
        let pdf = pdf.max(1e-20);
        (value != Rgb::ZERO).then(|| BsdfSample { wi, weight: value / pdf, pdf, eta: 1.0 })
    }
}
