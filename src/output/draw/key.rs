//! What a figure's colours mean: a colour bar and a legend.

use std::sync::Arc;

use glam::vec2;

use super::{Align, Color, ColorScale, Drawing, Font, Pen, Picture, TextStyle};

/// The sample beside a name in a legend.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Swatch {
    Area(Color),
    Line(Pen),
    Marker(usize, Color),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Key {
    pub bar: Option<ColorScale>,
    /// Neighbours of one name are drawn over each other as one entry.
    pub legend: Vec<(Swatch, String)>,
}

impl Key {
    /// One legend for all these keys, in which a swatch has the shortest name that it was given.
    pub fn legend_of<'a>(keys: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut legend: Vec<(Swatch, String)> = Vec::new();
        for entry in keys.into_iter().flat_map(|key| &key.legend) {
            match legend.iter_mut().find(|(swatch, _)| *swatch == entry.0) {
                Some(known) if known.1.len() <= entry.1.len() => {}
                Some(known) => known.clone_from(entry),
                None => legend.push(entry.clone()),
            }
        }
        Self { bar: None, legend }
    }

    pub fn draw(&self, width: f32, font: &Font) -> Drawing {
        let mut drawing =
            self.bar.as_ref().map_or_else(|| Drawing::new(width, font), |bar| color_bar(bar, width, font));
        drawing.append(if self.bar.is_some() { 4.0 } else { 0.0 }, self.legend(width, font));
        drawing
    }

    fn legend(&self, width: f32, font: &Font) -> Drawing {
        let (mut drawing, style) = (Drawing::new(width, font), TextStyle { color: Color::INK, ..TextStyle::SMALL });
        let mut at = vec2(0.0, 0.0);
        for entry in self.legend.chunk_by(|a, b| a.1 == b.1) {
            let name = &entry[0].1;
            let only_areas = entry.iter().all(|(swatch, _)| matches!(swatch, Swatch::Area(_)));
            let sample = if only_areas { 13.0 } else { 22.0 };
            let length = sample + 6.0 + font.width(name, style);
            if at.x > 0.0 && at.x + length > width {
                at = vec2(0.0, drawing.size.y);
            }
            let middle = at + vec2(0.0, 8.5);
            for (swatch, _) in entry {
                match *swatch {
                    Swatch::Area(color) => drawing.rectangle(at + vec2(0.0, 2.0), vec2(sample, 13.0), color),
                    Swatch::Line(pen) => drawing.line([middle, middle + vec2(sample, 0.0)], pen),
                    Swatch::Marker(kind, color) => drawing.marker(middle + vec2(sample / 2.0, 0.0), 3.5, kind, color),
                }
            }
            let mut label = Drawing::new(width - sample - 5.0, font);
            label.paragraph(name, style);
            drawing.place(at + vec2(sample + 6.0, 0.0), label);
            at.x += length + 16.0;
        }
        drawing
    }
}

fn color_bar(colors: &ColorScale, width: f32, font: &Font) -> Drawing {
    const HEIGHT: f32 = 12.0;
    let (mut drawing, style) = (Drawing::new(width, font), TextStyle::SMALL.aligned(Align::Center));
    let ramp = Picture::from_fn(256, 1, |step| colors.palette.at(step as f64 / 255.0));
    drawing.picture(vec2(0.0, 0.0), vec2(width, HEIGHT), Arc::new(ramp));
    for (x, label) in fitting_ticks(colors.scale, width, font) {
        drawing.rectangle(vec2((x - 0.5).clamp(0.0, width - 1.0), HEIGHT), vec2(1.0, 4.0), Color::MUTED);
        let half = font.width(&label, style) / 2.0;
        drawing.text(vec2(x.max(half).min(width - half), HEIGHT + 18.0), label, style);
    }
    drawing.size.y = HEIGHT + 22.0;
    drawing.paragraph(&colors.label, TextStyle { color: Color::INK, ..style });
    drawing
}

/// A bar that rises, with its labels on the right.
pub(super) fn upright_color_bar(colors: &ColorScale, height: f32, font: &Font) -> Drawing {
    const WIDTH: f32 = 13.0;
    let mut drawing = Drawing::new(0.0, font);
    let ramp = Picture::from_fn(1, 256, |step| colors.palette.at(1.0 - step as f64 / 255.0));
    drawing.picture(vec2(0.0, 0.0), vec2(WIDTH, height), Arc::new(ramp));
    let style = TextStyle { size: 15.0, ..TextStyle::BODY };
    for (value, label) in colors.scale.ticks(((height / 32.0) as usize).min(7)) {
        let y = height * (1.0 - colors.scale.position(value) as f32);
        drawing.rectangle(vec2(WIDTH, (y - 0.5).min(height - 1.0).max(0.0)), vec2(4.0, 1.0), Color::MUTED);
        drawing.text(vec2(WIDTH + 7.0, (y + 5.0).min(height).max(11.0)), label, style);
    }
    drawing.size.y = height;
    drawing
}

/// As many ticks as have room for their labels along a horizontal scale, each with its distance from the start.
pub(super) fn fitting_ticks(scale: super::Scale, length: f32, font: &Font) -> Vec<(f32, String)> {
    let place = |most: usize| -> Vec<(f32, String)> {
        scale.ticks(most).into_iter().map(|(value, label)| (scale.position(value) as f32 * length, label)).collect()
    };
    let width = |label: &str| font.width(label, TextStyle::SMALL);
    let apart = |pair: &[(f32, String)]| pair[1].0 - pair[0].0 > 0.75 * (width(&pair[0].1) + width(&pair[1].1)) + 6.0;
    (4..=8).rev().map(place).find(|ticks| ticks.windows(2).all(apart)).unwrap_or_else(|| place(3))
}
