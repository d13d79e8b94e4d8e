//! A picture or a map with its title, key and overlays.

use std::slice;
use std::sync::Arc;

use glam::{Vec2, vec2};

use super::map::BLANK;
use super::plot_layout::clip;
use super::{Color, ColorScale, Drawing, Figure, Font, Key, Map, Palette, Pen, Picture, Swatch, TextStyle};
use crate::film::Window;

#[derive(Clone, Debug)]
pub struct Panel {
    pub title: String,
    pub picture: Arc<Picture>,
    pub key: Key,
    pub caption: String,
    overlays: Vec<Overlay>,
    /// The size that overlays refer to, which stays the same when the picture is shrunk.
    pixels: Vec2,
}

/// Positions are in the picture's pixels, so the middle of the first pixel is (0.5, 0.5).
#[derive(Clone, Debug)]
enum Overlay {
    Line(Vec<Vec2>, Pen),
    Marker(Vec2, Color, String),
    Frame(Window, Color),
}

impl Panel {
    pub fn new(title: impl Into<String>, picture: impl Into<Arc<Picture>>) -> Self {
        let picture = picture.into();
        Self {
            title: title.into(),
            pixels: vec2(picture.width as f32, picture.height as f32),
            picture,
            key: Key::default(),
            caption: String::new(),
            overlays: Vec::new(),
        }
    }

    /// A map with its colour bar and the legend of its marks.
    pub fn map(title: impl Into<String>, map: &Map, colors: &ColorScale) -> Self {
        Self { key: Key { bar: Some(colors.clone()), legend: map.legend() }, ..Self::new(title, map.picture(colors)) }
    }

    /// A map on a fitted linear scale, with `label` under the bar.
    pub fn linear(title: impl Into<String>, label: &str, map: &Map) -> Self {
        Self::map(title, map, &ColorScale::new(label, Map::linear_scale(slice::from_ref(map)), Palette::Viridis))
    }

    /// A map on a fitted logarithmic scale, with `label` under the bar.
    pub fn log(title: impl Into<String>, label: &str, map: &Map) -> Self {
        Self::map(title, map, &ColorScale::new(label, Map::log_scale(slice::from_ref(map)), Palette::Magma))
    }

    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Text under the picture and its key.
    pub fn caption(self, caption: impl Into<String>) -> Self {
        Self { caption: caption.into(), ..self }
    }

    /// Names a colour of the picture or of an overlay.
    pub fn legend(mut self, color: Color, name: impl Into<String>) -> Self {
        self.key.legend.push((Swatch::Area(color), name.into()));
        self
    }

    /// Says in the legend what the map's blank cells mean.
    pub fn blank_means(mut self, meaning: &str) -> Self {
        let blank = self.key.legend.iter_mut().filter(|(swatch, _)| *swatch == Swatch::Area(BLANK));
        blank.for_each(|(_, name)| *name = meaning.into());
        self
    }

    /// A line through positions in pixels, cut off at the picture's edge.
    pub fn line(mut self, points: impl Into<Vec<Vec2>>, pen: Pen) -> Self {
        self.overlays.push(Overlay::Line(points.into(), pen));
        self
    }

    /// A dot at a position in pixels, with a label that may be empty.
    pub fn marker(mut self, at: Vec2, color: Color, label: impl Into<String>) -> Self {
        self.overlays.push(Overlay::Marker(at, color, label.into()));
        self
    }

    pub fn frame(mut self, region: Window, color: Color) -> Self {
        self.overlays.push(Overlay::Frame(region, color));
        self
    }

    /// The same panel with its picture shrunk to at most `side` pixels each way, for a lighter page or SVG file.
    pub fn shrunk(&self, side: u32) -> Self {
        let fits = self.picture.width.max(self.picture.height) <= side;
        Self { picture: if fits { self.picture.clone() } else { Arc::new(self.picture.shrunk(side)) }, ..self.clone() }
    }

    /// The picture and its overlays alone. Its resolution is the picture's own.
    pub fn draw_picture(&self, width: f32, font: &Font) -> Drawing {
        let mut drawing = Drawing::new(width, font);
        let zoom = (vec2(width, 1.3 * width) / self.pixels).min_element();
        let size = (zoom * self.pixels).max(Vec2::splat(2.0));
        let corner = vec2((width - size.x) / 2.0, 0.0);
        (drawing.size.y, drawing.resolution) = (size.y, 1.0 / zoom);
        drawing.picture(corner, size, self.picture.clone());
        let shadow = Color::BLACK.opacity(0.65);
        for overlay in &self.overlays {
            match overlay {
                Overlay::Line(points, pen) => {
                    for run in clip(points.iter().map(|&point| (point / self.pixels).as_dvec2())) {
                        let run: Vec<Vec2> = run.into_iter().map(|point| corner + point * size).collect();
                        drawing.line(run.clone(), Pen::new(shadow.opacity(0.4), pen.width + 1.5));
                        drawing.line(run, *pen);
                    }
                }
                Overlay::Marker(at, color, label) if at.cmpge(Vec2::ZERO).all() && at.cmple(self.pixels).all() => {
                    let center = corner + zoom * *at;
                    drawing.marker(center, 5.0, 0, shadow);
                    drawing.marker(center, 3.5, 0, *color);
                    if !label.is_empty() {
                        let style = TextStyle { color: Color::WHITE, ..TextStyle::SMALL };
                        let tag = vec2(font.width(label, style) + 8.0, 18.0);
                        let at = (center + vec2(7.0, -22.0)).min(corner + size - tag).max(corner);
                        drawing.rectangle(at, tag, shadow);
                        drawing.text(at + vec2(4.0, 13.5), label, style);
                    }
                }
                Overlay::Marker(..) => {}
                Overlay::Frame(Window { x, y, width, height }, color) => {
                    let (at, extent) = (vec2(*x as f32, *y as f32), vec2(*width as f32, *height as f32));
                    drawing.frame(corner + zoom * at, zoom * extent, *color, 2.0);
                }
            }
        }
        drawing
    }
}

impl Figure for Panel {
    fn draw(&self, width: f32, font: &Font) -> Drawing {
        let mut drawing = Drawing::new(width, font);
        drawing.paragraph(&self.title, TextStyle::HEADING);
        let picture = self.draw_picture(width, font);
        drawing.resolution = picture.resolution;
        drawing.append(4.0, picture);
        drawing.append(8.0, self.key.draw(width, font));
        let mut caption = Drawing::new(width, font);
        caption.paragraph(&self.caption, TextStyle::BODY);
        drawing.append(6.0, caption);
        drawing
    }

    fn width(&self) -> f32 {
        (self.pixels.x / 2.0).clamp(400.0, 720.0)
    }

    /// Shows every pixel of the picture, enlarged by a whole factor if it is small.
    fn drawing(&self, font: &Font) -> Drawing {
        self.draw(self.width(), font).padded(16.0).sharp(0.95, 12.0)
    }
}

impl Drawing {
    /// Multiplies or divides the resolution by a whole number, to bring it to at least `least` or at most `most`.
    /// Pictures that had their own resolution then keep pixels of one size.
    pub fn sharp(mut self, least: f32, most: f32) -> Self {
        let own = self.resolution;
        self.resolution = if own > most { own / (own / most).ceil() } else { own * (least / own).ceil() }.min(most);
        self
    }
}
