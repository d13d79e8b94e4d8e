//! Predicts and measures the variance of direct light in a scene.
//!
//! A sample first picks a point x in the pixel and on the lens, and then gathers light there, so its variance is
//! `E[Var(Y | x)] + Var(E[Y | x])`. The inner terms come from [`Rule`], and the outer ones from a rule over x.

use rayon::prelude::*;

use super::quadrature::{Node, Rule, Spread};
use super::{Bound, Contender, Lattice, Prediction, Theory};
use crate::film::Status;
use crate::math::{Vector, hash, luminance};
use crate::path::{
    Contribution, Estimator, LightOutcome, Path, Proposal, Recorder, Strategy, Technique, Tracer, Vertex,
};
use crate::render::Settings;
use crate::sampling::{Branch, Numbers, Sampler};
use crate::scene::Scene;
use crate::stats::Moments;
use crate::stats::mis::Heuristic;
use crate::stats::pareto::MIN_HITS;

/// The quadrature's points in a pixel, when it saves time and when the user has chosen the pixels.
const POINTS: [u16; 2] = [8, 32];
/// Its directions from each technique at each point.
const DIRECTIONS: u16 = 32;
/// The samples behind a measured variance, unless the contenders' own renders will do.
const SAMPLES: u32 = 256;
/// Unless the user says otherwise, the study adds about this much to the work of the renders.
const SHARE_OF_WORK: f64 = 0.08;
const FEWEST_PIXELS: usize = 400;

/// Studies every `stride`th pixel, or as many as it can afford. `settings` are those of the contenders, in order.
///
/// A scene without direct light or with a medium gives `None`: in fog, the integral has a third technique.
pub fn study(scene: &Scene, settings: &[Settings], contenders: &[Contender], stride: Option<u32>) -> Option<Theory> {
    let (first, spp) = (settings.first()?, contenders[0].spp);
    if !scene.media.is_empty() || first.max_depth.is_some_and(|depth| depth < 2) {
        return None;
    }
    let is_direct = first.max_depth == Some(2);
    let rendered = |wanted: Strategy| {
        let fits = |(settings, contender): &(&Settings, &Contender)| {
            settings.strategy == wanted && is_direct && contender.spp == spp && spp >= SAMPLES.into()
        };
        settings.iter().zip(contenders).find(fits).map(|(_, contender)| &contender.layers)
    };
    let independent = |settings: &Settings| Strategy { sampler: Sampler::Independent, ..settings.strategy };
    // Balance comes first, for Veach's bound.
    let mut strategies = vec![Strategy::new(Estimator::Balance)];
    for strategy in settings.iter().map(independent) {
        if !matches!(strategy.estimator, Estimator::Optimal | Estimator::Ris | Estimator::Auto)
            && !strategy.bias.any()
            && !strategies.contains(&strategy)
        {
            strategies.push(strategy);
        }
    }
    let renders: Option<Vec<_>> = strategies.iter().map(|&strategy| rendered(strategy)).collect();
    let samples = if renders.is_some() { spp as u32 } else { SAMPLES };

    let (image, points) = ([first.film.width, first.film.height], POINTS[usize::from(stride.is_some())]);
    let lattice = stride.map(|stride| Lattice { image, stride }).unwrap_or_else(|| {
        let to_measure = if renders.is_some() { 0 } else { strategies.len() * SAMPLES as usize };
        let each = (2 * usize::from(points * DIRECTIONS) + to_measure) as f64;
        let rendered: f64 =
            contenders.iter().map(|contender| contender.spp * contender.layers.pixels.len() as f64).sum();
        let longer_paths = if is_direct { 1.0 } else { 2.0 };
        Lattice::within(image, ((SHARE_OF_WORK * longer_paths * rendered / each) as usize).max(FEWEST_PIXELS))
    });

    let direct = |strategy: Strategy| Settings { strategy, max_depth: Some(2), ..first.clone() };
    let tracer = Tracer::new(scene, &first.film, strategies[0], Some(2));
    let predict = |at: usize| predict(&tracer, lattice.pixel(at), points, &strategies);
    let predicted: Vec<Predicted> = (0..lattice.count()).into_par_iter().map(predict).collect();
    let column = |value: &dyn Fn(&Predicted) -> f32| predicted.iter().map(value).collect::<Vec<f32>>();
    let prediction = |index: usize| Prediction {
        predicted: column(&|pixel| pixel.totals[index].variance()),
        telling: column(&|pixel| pixel.totals[index].telling()),
        measured: match &renders {
            Some(renders) => (lattice.pick(&renders[index].pixels).iter())
                .map(|pixel| (pixel.status != Status::TooFewSamples).then_some(pixel.variance * pixel.samples as f32))
                .collect(),
            None => measure(scene, &direct(strategies[index]), lattice),
        },
    };
    let predictions: Vec<Prediction> = (0..strategies.len()).map(prediction).collect();
    let of =
        |settings: &Settings| Some(predictions[strategies.iter().position(|&s| s == independent(settings))?].clone());
    Some(Theory {
        lattice,
        samples,
        mean: column(&|pixel| pixel.mean),
        predictions: settings.iter().map(of).collect(),
        bound: Bound {
            balance: predictions[0].clone(),
            best: column(&|pixel| pixel.best),
            slack: column(&|pixel| pixel.slack),
            single: column(&|pixel| pixel.single),
        },
    })
}

/// The variance of one sample in each pixel of the lattice, from the path tracer itself.
fn measure(scene: &Scene, settings: &Settings, lattice: Lattice) -> Vec<Option<f32>> {
    let tracer = Tracer::new(scene, &settings.film, settings.strategy, settings.max_depth);
    let variance = |pixel: [u32; 2]| {
        let orders: Vec<_> = (0..SAMPLES).map(|index| (pixel, settings.numbers(pixel, index))).collect();
        let samples = tracer.trace_all(&orders, &mut ());
        let values = || samples.iter().map(|sample| f64::from(luminance(sample.radiance)));
        let hits = values().filter(|&value| value != 0.0).count() as u64;
        let is_known = hits >= MIN_HITS || hits == 0 && !samples.iter().any(|sample| sample.has_scattered);
        is_known.then(|| values().collect::<Moments>().variance() as f32)
    };
    (0..lattice.count()).into_par_iter().map(|at| variance(lattice.pixel(at))).collect()
}

/// What theory says of one pixel; see [`Bound`].
struct Predicted {
    mean: f32,
    totals: Vec<Total>,
    best: f32,
    slack: f32,
    single: f32,
}

/// Applies the law of total variance to the points of a pixel.
#[derive(Clone, Copy, Default)]
struct Total {
    means: Moments,
    within: f64,
    fourth: f64,
}

impl Total {
    fn add(&mut self, emitted: f64, reflected: Spread) {
        self.means.add(emitted + reflected.mean);
        self.within += reflected.variance;
        self.fourth += reflected.fourth;
    }

    /// See [`Prediction::telling`].
    fn telling(&self) -> f32 {
        (f64::from(self.variance()).powi(2) * self.means.count as f64 / self.fourth.max(0.0)).min(1.0) as f32
    }

    fn variance(&self) -> f32 {
        let points = self.means.count as f64;
        ((self.within + (points - 1.0) * self.means.variance()) / points) as f32
    }
}

fn predict(tracer: &Tracer, pixel: [u32; 2], points: u16, strategies: &[Strategy]) -> Predicted {
    let seed = hash(pixel[0].into(), pixel[1].into());
    let block = |position: u32, index: u16| Numbers::Sobol { seed, index }.block(Branch::TRUNK, position);
    let (mut totals, [mut best, mut light, mut bsdf]) =
        (vec![Total::default(); strategies.len()], [Total::default(); 3]);
    let (mut found, mut rule, mut slack) = (Found::default(), Rule::default(), 0.0);
    for point in 0..points {
        found.clear();
        let camera = block(0, point);
        let values: Vec<_> =
            (0..DIRECTIONS).map(|direction| [camera, block(1, point * DIRECTIONS + direction)]).collect();
        let orders: Vec<_> =
            values.iter().map(|values| (pixel, Numbers::Stored { values: values.as_flattened(), seed })).collect();
        tracer.trace_all(&orders, &mut found);
        let emitted = found.emitted / f64::from(DIRECTIONS);
        rule.reset(DIRECTIONS.into(), &found.nodes);
        for (total, strategy) in totals.iter_mut().zip(strategies) {
            let counts = [strategy.lights as f32, strategy.bsdfs as f32];
            let instead = |which: usize| rule.with_other_pdfs(found.plain_pdfs.iter().map(|pdfs| pdfs[which]));
            let spread = match strategy.estimator {
                Estimator::OneSample => rule.one_sample(counts.map(|count| count / (counts[0] + counts[1]))),
                Estimator::Uniform => instead(0).multi_sample(strategy.heuristic(), counts),
                Estimator::Cosine => instead(1).multi_sample(strategy.heuristic(), counts),
                _ => rule.multi_sample(strategy.heuristic(), counts),
            };
            total.add(emitted, spread);
        }
        let least = rule.best_non_negative();
        best.add(emitted, least);
        slack += 0.5 * least.mean * least.mean / f64::from(points);
        light.add(emitted, rule.multi_sample(Heuristic::Only(0), [1.0; 2]));
        bsdf.add(emitted, rule.multi_sample(Heuristic::Only(1), [1.0; 2]));
    }
    Predicted {
        mean: totals[0].means.mean as f32,
        totals,
        best: best.variance(),
        slack: slack as f32,
        single: light.variance().min(bsdf.variance()),
    }
}

/// Gathers the light that both techniques find at the first vertex.
#[derive(Default)]
struct Found {
    emitted: f64,
    nodes: Vec<Node>,
    /// For each node, its pdf under uniform and under cosine sampling.
    plain_pdfs: Vec<[f32; 2]>,
    /// The same for each sample's direction.
    bounces: [[f32; 2]; DIRECTIONS as usize],
}

impl Found {
    fn clear(&mut self) {
        self.emitted = 0.0;
        self.nodes.clear();
        self.plain_pdfs.clear();
    }
}

fn plain_pdfs(vertex: &Vertex, wi: Vector) -> [f32; 2] {
    [Proposal::Uniform, Proposal::Cosine].map(|plain| vertex.plain_pdf(plain, wi))
}

impl Recorder for Found {
    fn contribution(&mut self, found: &Contribution) {
        let estimate = luminance(found.unweighted);
        if found.technique == Technique::Camera {
            self.emitted += f64::from(estimate);
        } else if estimate.is_finite() {
            self.nodes.push(Node {
                drawn_by: usize::from(found.technique == Technique::Bsdf),
                estimate,
                pdfs: found.densities,
            });
            if found.technique == Technique::Bsdf {
                self.plain_pdfs.push(self.bounces[found.sample as usize]);
            }
        }
    }

    fn light_sample(&mut self, vertex: &Vertex, outcome: &LightOutcome) {
        let is_new = self.plain_pdfs.len() < self.nodes.len();
        self.plain_pdfs.extend(outcome.direction.filter(|_| is_new).map(|wi| plain_pdfs(vertex, wi)));
    }

    fn direction_sample(&mut self, vertex: &Vertex, next: Option<&Path>) {
        if let Some(next) = next {
            self.bounces[next.sample as usize] = plain_pdfs(vertex, next.ray.direction);
        }
    }
}
