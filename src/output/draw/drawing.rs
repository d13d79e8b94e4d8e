//! Shapes and text on a white ground. Lengths are in units of about one screen pixel, from the top left corner.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use glam::{Vec2, vec2};

use super::{Color, Font, Picture};
use crate::output::write_file;

/// Anything that can lay itself out at a given width.
pub trait Figure: Send + Sync {
    fn draw(&self, width: f32, font: &Font) -> Drawing;

    /// The width it takes when it stands alone.
    fn width(&self) -> f32;

    /// Laid out to stand alone, with a margin.
    fn drawing(&self, font: &Font) -> Drawing {
        self.draw(self.width(), font).padded(16.0)
    }

    /// Saves it in the default font, as [`Drawing::save`] does.
    fn save(&self, path: &Path) -> Result<()> {
        self.drawing(&Font::default()).save(path)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    Left,
    Center,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TextStyle {
    pub size: f32,
    pub bold: bool,
    pub color: Color,
    pub align: Align,
    /// Reads from the bottom up.
    pub upright: bool,
}

impl TextStyle {
    pub const BODY: Self = Self { size: 14.0, bold: false, color: Color::INK, align: Align::Left, upright: false };
    pub const SMALL: Self = Self { size: 13.0, color: Color::MUTED, ..Self::BODY };
    pub const HEADING: Self = Self { size: 16.0, bold: true, ..Self::BODY };
    pub const TITLE: Self = Self { size: 24.0, bold: true, ..Self::BODY };

    pub fn aligned(self, align: Align) -> Self {
        Self { align, ..self }
    }

    pub fn line_height(self) -> f32 {
        (1.35 * self.size).round()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pen {
    pub color: Color,
    pub width: f32,
    pub dashed: bool,
}

impl Pen {
    pub fn new(color: Color, width: f32) -> Self {
        Self { color, width, dashed: false }
    }

    /// The lengths of a dash and of the gap after it.
    pub(super) fn dashes(self) -> Option<[f32; 2]> {
        self.dashed.then_some([2.0 + 2.5 * self.width, 1.0 + 2.0 * self.width])
    }
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Line(Vec<Vec2>, Pen),
    Polygon(Vec<Vec2>, Color),
    /// With edges on whole pixels.
    Rectangle(Vec2, Color),
    Text(String, TextStyle),
    Picture(Vec2, Arc<Picture>),
}

#[derive(Clone, Debug)]
pub struct Drawing {
    pub size: Vec2,
    /// Pixels for each unit of length, when it is saved as PNG.
    pub resolution: f32,
    pub font: Font,
    /// Each with the origin of its coordinates, from back to front.
    pub(super) shapes: Vec<(Vec2, Shape)>,
}

impl Drawing {
    /// An empty drawing of no height.
    pub fn new(width: f32, font: &Font) -> Self {
        Self { size: vec2(width, 0.0), resolution: 1.5, font: font.clone(), shapes: Vec::new() }
    }

    pub fn line(&mut self, points: impl Into<Vec<Vec2>>, pen: Pen) {
        self.shapes.push((Vec2::ZERO, Shape::Line(points.into(), pen)));
    }

    pub fn polygon(&mut self, corners: impl Into<Vec<Vec2>>, color: Color) {
        self.shapes.push((Vec2::ZERO, Shape::Polygon(corners.into(), color)));
    }

    pub fn rectangle(&mut self, corner: Vec2, size: Vec2, color: Color) {
        self.shapes.push((corner, Shape::Rectangle(size, color)));
    }

    /// The outline of a rectangle, just outside it.
    pub fn frame(&mut self, corner: Vec2, size: Vec2, color: Color, thickness: f32) {
        let (outer, outer_size) = (corner - thickness, size + 2.0 * thickness);
        for far in [0.0, 1.0] {
            let step = far * (size + thickness);
            self.rectangle(outer + step.with_x(0.0), outer_size.with_y(thickness), color);
            self.rectangle(outer + step.with_y(0.0), outer_size.with_x(thickness), color);
        }
    }

    /// A disc, square, triangle, diamond or inverted triangle, so that series differ by more than colour.
    pub fn marker(&mut self, center: Vec2, radius: f32, kind: usize, color: Color) {
        let (sides, turn, growth) =
            [(16, 0.0, 1.0), (4, 0.125, 1.25), (3, 0.75, 1.4), (4, 0.0, 1.3), (3, 0.25, 1.4)][kind % 5];
        let corner = |side: u8| Vec2::from_angle(std::f32::consts::TAU * (turn + f32::from(side) / f32::from(sides)));
        self.polygon((0..sides).map(|side| center + growth * radius * corner(side)).collect::<Vec<_>>(), color);
    }

    /// One line of text; `at` is on its baseline.
    pub fn text(&mut self, at: Vec2, text: impl Into<String>, style: TextStyle) {
        self.shapes.push((at, Shape::Text(text.into(), style)));
    }

    pub fn picture(&mut self, corner: Vec2, size: Vec2, picture: Arc<Picture>) {
        self.shapes.push((corner, Shape::Picture(size, picture)));
    }

    /// Lays another drawing over this one, which grows downwards to hold it.
    pub fn place(&mut self, corner: Vec2, other: Self) {
        self.size.y = self.size.y.max(corner.y + other.size.y);
        self.shapes.extend(other.shapes.into_iter().map(|(origin, shape)| (corner + origin, shape)));
    }

    /// Adds another drawing below, after a gap, unless it is empty.
    pub fn append(&mut self, gap: f32, other: Self) {
        if other.size.y > 0.0 {
            self.place(vec2(0.0, self.size.y + gap), other);
        }
    }

    /// Adds text below, wrapped to the width.
    pub fn paragraph(&mut self, text: &str, style: TextStyle) {
        let x = self.size.x * style.align.share();
        for line in self.font.wrap(text, style, self.size.x) {
            self.text(vec2(x, self.size.y + style.size), line, style);
            self.size.y += style.line_height();
        }
    }

    pub fn padded(mut self, margin: f32) -> Self {
        self.shapes.iter_mut().for_each(|(origin, _)| *origin += margin);
        self.size += 2.0 * margin;
        self
    }

    /// Saves it as SVG if the name ends in `.svg`, and otherwise as PNG.
    pub fn save(&self, path: &Path) -> Result<()> {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg")) {
            write_file(path, self.svg())
        } else {
            write_file(path, self.png()?)
        }
    }
}

impl Align {
    /// How much of a line lies before its anchor.
    pub(super) fn share(self) -> f32 {
        match self {
            Self::Left => 0.0,
            Self::Center => 0.5,
            Self::Right => 1.0,
        }
    }
}
