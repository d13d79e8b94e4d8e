//! Pictures of what `auto` has learned.

use std::path::Path;

use anyhow::Result;
use glam::{Vec2, Vec4};
use rayon::prelude::*;

use super::Style;
use super::draw::{Figure, Map, Panel, Sheet};
use crate::learn::Beam;
use crate::math::{Rgb, luminance};
use crate::path::{self, BSDF, LIGHT, Recorder, Vertex};
use crate::render::Render;

pub(super) const SHEET_FILE: &str = "learned.png";

/// The paths that are traced again in each pixel.
const PATHS: usize = 2;

#[derive(Clone, Default)]
struct Survey {
    /// Sums of the first vertex's light samples, direction samples and chance of guiding, and of the paths' rays.
    sums: Vec4,
    /// The indirect light that was found, and how much of it was left to light paths.
    indirect: Vec2,
}

/// One for each pixel, whose samples follow each other.
struct Surveys(Vec<Survey>);

impl Recorder for Surveys {
    fn vertex(&mut self, vertex: &Vertex) {
        if vertex.path.depth == 1 {
            self.0[vertex.path.sample as usize / PATHS].sums +=
                Vec4::new(vertex.plan.counts[LIGHT], vertex.plan.counts[BSDF], vertex.guide_chance, 0.0);
        }
    }

    fn sighting(&mut self, path: &path::Path, _group: usize, _beam: &Beam, _odds: f32, value: Rgb, ceded: f32) {
        self.0[path.sample as usize / PATHS].indirect += luminance(value) * Vec2::new(1.0, ceded);
    }
}

/// Removes the picture of an earlier render, which would pass for this one's.
pub fn remove_learned(folder: &Path) {
    _ = std::fs::remove_file(folder.join(SHEET_FILE));
}

/// Draws where a render's samples went, and what its paths now do at their first vertex.
pub fn write_learned(folder: &Path, render: &Render, style: &Style) -> Result<()> {
    let (window, mut tracer) = (render.film.window, render.tracer());
    tracer.emission = tracer.learned.map(|learned| &learned.emission);
    let survey = |pixels: &[[u32; 2]]| {
        let order =
            |at: usize| (pixels[at / PATHS], render.settings().numbers(pixels[at / PATHS], (at % PATHS) as u32));
        let mut surveys = Surveys(vec![Survey::default(); pixels.len()]);
        let samples = tracer.trace_all(&(0..PATHS * pixels.len()).map(order).collect::<Vec<_>>(), &mut surveys);
        let rays = |samples: &[path::Sample]| samples.iter().map(|sample| sample.rays as f32).sum();
        let finish =
            |(survey, samples): (Survey, _)| (survey.sums.with_w(rays(samples)) / PATHS as f32, survey.indirect);
        surveys.0.into_iter().zip(samples.chunks(PATHS)).map(finish).collect::<Vec<_>>()
    };
    let pixels: Vec<_> = window.positions().collect();
    let (surveys, indirect): (Vec<_>, Vec<_>) = pixels.par_chunks(256).flat_map_iter(survey).unzip();
    // Two paths often find no indirect light, so a pixel's share is that of the nine around it.
    let ceded = |at: usize| {
        let (x, y, width) = (at as u32 % window.width, at as u32 / window.width, window.width);
        let near = |middle: u32, size: u32| middle.saturating_sub(1)..size.min(middle + 2);
        let around = near(y, window.height).flat_map(|y| near(x, width).map(move |x| (y * width + x) as usize));
        let sum: Vec2 = around.map(|at| indirect[at]).sum();
        sum.y / sum.x.max(f32::MIN_POSITIVE)
    };
    let light_paths = format!("Light paths: {} a sample", tracer.emission.map_or(0.0, |emission| emission.share));
    let map = |value: &(dyn Fn(usize) -> f32 + Sync)| Map::from_fn(window.width, window.height, value);
    let sheet = Sheet::new("What the renderer has learned")
        .subtitle("Above 1 a technique is split, and below 1 it plays Russian roulette.")
        .row([
            Panel::log("Camera samples", "samples in the pixel", &map(&|at| render.film.pixel(at).samples() as f32)),
            Panel::log("Cost of a sample", "rays", &map(&|at| surveys[at].w)),
            Panel::linear("Guiding", "chance of following the guide", &map(&|at| surveys[at].z)),
        ])
        .row([
            Panel::linear("Light samples", "at the first vertex", &map(&|at| surveys[at].x)),
            Panel::linear("Direction samples", "at the first vertex", &map(&|at| surveys[at].y)),
            Panel::linear(&light_paths, "share of the indirect light", &map(&ceded)),
        ]);
    sheet.drawing(&style.load_font()?).save(&folder.join(SHEET_FILE))
}
