//! Pictures of what `auto` has learned.

use std::path::Path;

use anyhow::Result;
use glam::Vec4;
use rayon::prelude::*;

use super::Style;
use super::draw::{Figure, Map, Panel, Sheet};
use crate::path::{BSDF, LIGHT, Recorder, Vertex};
use crate::render::Render;

pub(super) const SHEET_FILE: &str = "learned.png";

/// The paths that are traced again in each pixel.
const PATHS: u32 = 2;

/// Sums of the first vertex's light samples, direction samples and chance of guiding, and of the paths' rays.
struct Survey(Vec4);

impl Recorder for Survey {
    fn vertex(&mut self, vertex: &Vertex) {
        if vertex.path.depth == 1 {
            self.0 += Vec4::new(vertex.plan.counts[LIGHT], vertex.plan.counts[BSDF], vertex.guide_chance(), 0.0);
        }
    }
}

/// Removes the picture of an earlier render, which would pass for this one's.
pub fn remove_learned(folder: &Path) {
    _ = std::fs::remove_file(folder.join(SHEET_FILE));
}

/// Draws where a render's samples went, and what its paths now do at their first vertex.
pub fn write_learned(folder: &Path, render: &Render, style: &Style) -> Result<()> {
    let (window, tracer) = (render.film.window, render.tracer());
    let survey = |&pixel: &[u32; 2]| {
        let mut survey = Survey(Vec4::ZERO);
        let trace = |index| tracer.trace(pixel, render.settings().numbers(pixel, index), &mut survey).rays;
        let rays: u32 = (0..PATHS).map(trace).sum();
        survey.0.with_w(rays as f32) / PATHS as f32
    };
    let surveys: Vec<Vec4> = window.positions().collect::<Vec<_>>().par_iter().map(survey).collect();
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
        ]);
    sheet.drawing(&style.load_font()?).save(&folder.join(SHEET_FILE))
}
