//! Paths drawn over the picture, and maps of directions.

use std::sync::Arc;

use glam::{UVec2, Vec2, Vec3};

use super::words;
use crate::camera::Camera;
use crate::math::Vector;
use crate::output::Style;
use crate::output::draw::{Color, ColorScale, Map, Palette, Panel, Pen, Picture, Scale, number};
use crate::path::{Estimator, Technique};
use crate::probe::{Directions, Probe, Route};

/// The quick render is averaged down until a pixel has this many samples, as long as its longer side stays in this range.
const CALM_SAMPLES: f64 = 64.0;
const SIDES: [u32; 2] = [200, 640];
const COLORS: [Color; 3] = [Color::YELLOW, Color::SKY, Color::PINK];
/// A path with more vertices is drawn without their numbers.
const MOST_LABELS: usize = 8;

pub struct Backdrop<'a> {
    picture: Arc<Picture>,
    camera: &'a Camera,
    pixel: Vec2,
    /// The quick render's pixels along one of the picture's.
    factor: f32,
}

impl<'a> Backdrop<'a> {
    pub fn new(probe: &'a Probe, style: &Style) -> Self {
        let (layers, film, develop) = (&probe.picture, probe.settings.film, style.develop());
        let side = layers.width.max(layers.height);
        let factor =
            ((CALM_SAMPLES / layers.spp()).sqrt().ceil() as u32).min(side / SIDES[0]).max(side.div_ceil(SIDES[1]));
        let (width, height) = (layers.width.div_ceil(factor), layers.height.div_ceil(factor));
        let picture = Picture::from_fn(width, height, |at| {
            let span = |start: u32, end: u32| start * factor..((start + 1) * factor).min(end);
            let (columns, rows) = (span(at as u32 % width, layers.width), span(at as u32 / width, layers.height));
            let count = (columns.len() * rows.len()) as f32;
            let block =
                rows.flat_map(|y| columns.clone().map(move |x| y as usize * layers.width as usize + x as usize));
            develop(block.map(|at| layers.pixels[at].color).sum::<Vec3>() / count)
        });
        let shrinking =
            UVec2::new(layers.width, layers.height).as_vec2() / UVec2::new(film.width, film.height).as_vec2();
        let pixel = (UVec2::from(probe.pixel).as_vec2() + 0.5) * shrinking;
        Self { picture: picture.into(), camera: &probe.camera, pixel, factor: factor as f32 }
    }

    pub fn with_routes<'r>(&self, title: &str, routes: impl IntoIterator<Item = &'r Route>) -> Panel {
        let routes: Vec<_> = routes.into_iter().zip(COLORS).collect();
        let mut panel = Panel::new(if routes.is_empty() { "The pixel" } else { title }, self.picture.clone());
        for (rank, &(route, color)) in routes.iter().enumerate().rev() {
            let places: Vec<Vector> =
                route.steps.iter().map(|step| step.position).chain(route.light_position).collect();
            for (ends, step) in places.windows(2).zip(&route.steps) {
                let pen = Pen { dashed: step.technique == Technique::Light, ..Pen::new(color, 1.75) };
                panel = panel.line(self.segment(ends[0], ends[1]), pen);
            }
            for (index, &place) in places.iter().enumerate().skip(1) {
                let label = match index + 1 {
                    _ if rank > 0 || places.len() > MOST_LABELS => String::new(),
                    last if last == places.len() => "light".into(),
                    vertex => vertex.to_string(),
                };
                if let (at, 0.0..) = self.camera.project(place) {
                    panel = panel.marker(at / self.factor, color, label);
                }
            }
        }
        for ((route, color), rank) in routes.iter().zip(1..) {
            panel = panel.legend(*color, format!("#{rank}: {}, {}", number(route.sample), words::name(route.cause).0));
        }
        let has_shadow_ray = routes.iter().any(|(route, _)| route.end.technique == Technique::Light);
        let panel = panel.marker(self.pixel / self.factor, Color::WHITE, "pixel");
        if has_shadow_ray { panel.caption("A dashed line is a light sample.") } else { panel }
    }

    /// Where the part of a segment that is in front of the camera appears.
    fn segment(&self, a: Vector, b: Vector) -> Vec<Vec2> {
        let [depth_a, depth_b] = [a, b].map(|end| self.camera.project(end).1);
        let near = 1e-3 * depth_a.max(depth_b);
        let cut = a.lerp(b, (near - depth_a) / (depth_b - depth_a));
        let ends = [(a, depth_a), (b, depth_b)].map(|(end, depth)| if depth < near { cut } else { end });
        ends.into_iter().filter(|_| near > 0.0).map(|end| self.camera.project(end).0 / self.factor).collect()
    }
}

/// The densities at the first vertex, on one scale.
pub fn directions(probe: &Probe) -> Vec<Panel> {
    let Some(directions) = probe.directions.as_ref().filter(|_| probe.samples.hits > 0) else { return Vec::new() };
    let drawn = match probe.settings.strategy.estimator {
        Estimator::Auto => Some("Guided directions"),
        Estimator::Uniform => Some("Uniform directions"),
        Estimator::Cosine => Some("Cosine directions"),
        _ => None,
    };
    let Directions { ideal, bsdf, light, is_sphere, .. } = directions;
    let maps = [("Where the light comes from", ideal), ("BSDF samples", bsdf), ("Light samples", light)];
    let label = format!("density over the {}", if *is_sphere { "sphere" } else { "hemisphere" });
    let highest = [ideal, bsdf, light, &directions.drawn].into_iter().flatten().copied().fold(0.0, f32::max);
    let colors = ColorScale::new(label, Scale::log(0.01, if highest > 20.0 { 100.0 } else { 10.0 }), Palette::Viridis);
    let panel = |(title, densities): (&str, &Vec<f32>)| {
        let side = Directions::SIDE as u32;
        let mut picture = Map::from_fn(side, side, |at| densities[at]).picture(&colors);
        let outside = picture.pixels.iter_mut().zip(densities).filter(|(_, density)| density.is_nan());
        outside.for_each(|(color, _)| *color = Color::WHITE.rgb);
        let mut panel = Panel::new(title, picture);
        panel.key.bar = Some(colors.clone());
        if densities.iter().any(|&density| density > 0.0) {
            panel
        } else {
            panel.caption("None on this side of the surface.")
        }
    };
    maps.into_iter().chain(drawn.map(|title| (title, &directions.drawn))).map(panel).collect()
}
