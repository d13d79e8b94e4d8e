//! Turns a drawing into a PNG.

use ab_glyph::Font as _;
use anyhow::{Context, Result};
use glam::{IVec2, Vec2, ivec2};
use tiny_skia::{FillRule, LineJoin, Paint, PathBuilder, Pixmap, Stroke, StrokeDash, Transform};

use super::drawing::Shape;
use super::picture::encode_png;
use super::{Color, Drawing, Font, Picture, TextStyle};

/// A drawing that would have more pixels than this gets a lower resolution.
const MAX_PIXELS: f32 = 1.5e8;

impl Drawing {
    pub fn png(&self) -> Result<Vec<u8>> {
        let scale = self.resolution.min((MAX_PIXELS / self.size.element_product()).sqrt());
        let size = (self.size * scale).ceil().as_uvec2();
        let white = vec![255; 4 * size.x as usize * size.y as usize];
        let pixmap = tiny_skia::IntSize::from_wh(size.x, size.y).and_then(|size| Pixmap::from_vec(white, size));
        let mut canvas = Canvas { pixmap: pixmap.context("the figure is empty")?, scale };
        for (origin, shape) in &self.shapes {
            canvas.draw(*origin, shape, &self.font);
        }
        // Drops the alpha bytes in place, four pixels at a time.
        let mut bytes = canvas.pixmap.take();
        let count = bytes.len() / 4;
        bytes.resize(16 * count.div_ceil(4), 0);
        for block in 0..count.div_ceil(4) {
            let rgba: [u8; 16] = bytes[16 * block..][..16].try_into()?;
            bytes[12 * block..][..12].copy_from_slice(&std::array::from_fn::<_, 12, _>(|at| rgba[at + at / 3]));
        }
        Ok(encode_png(&bytes[..3 * count], size.into(), image::codecs::png::FilterType::Up))
    }
}

struct Canvas {
    pixmap: Pixmap,
    scale: f32,
}

impl Canvas {
    fn draw(&mut self, origin: Vec2, shape: &Shape, font: &Font) {
        let scale = self.scale;
        let transform = Transform::from_scale(scale, scale).pre_translate(origin.x, origin.y);
        let snap = |length: Vec2| (length * scale).round().as_ivec2();
        match shape {
            Shape::Line(points, pen) => {
                let Some(path) = path_through(points) else { return };
                let dash = pen.dashes().and_then(|dashes| StrokeDash::new(dashes.to_vec(), 0.0));
                let stroke = Stroke { width: pen.width, line_join: LineJoin::Round, dash, ..Stroke::default() };
                self.pixmap.stroke_path(&path, &paint(pen.color), &stroke, transform, None);
            }
            Shape::Polygon(corners, color) => {
                let Some(path) = path_through(corners) else { return };
                self.pixmap.fill_path(&path, &paint(*color), FillRule::Winding, transform, None);
            }
            Shape::Rectangle(size, color) => {
                // Rules all get one thickness, and wider rectangles meet their neighbours without a seam.
                let (from, thin) = (snap(origin), size.cmple(Vec2::splat(2.0)));
                let rule = (*size * scale + 0.3).as_ivec2().max(IVec2::ONE);
                let to = IVec2::select(thin, from + rule, snap(origin + *size)).min(self.size());
                for y in from.y.max(0)..to.y {
                    (from.x.max(0)..to.x).for_each(|x| self.blend(ivec2(x, y), *color, 1.0));
                }
            }
            Shape::Text(text, style) => self.text(snap(origin), text, *style, font),
            Shape::Picture(size, picture) => self.picture(snap(origin), snap(*size).max(IVec2::ONE), picture),
        }
    }

    fn size(&self) -> IVec2 {
        ivec2(self.pixmap.width() as i32, self.pixmap.height() as i32)
    }

    fn blend(&mut self, at: IVec2, color: Color, coverage: f32) {
        let size = self.size();
        if coverage > 0.004 && at.min_element() >= 0 && at.cmplt(size).all() {
            let pixel = &mut self.pixmap.data_mut()[4 * (at.y * size.x + at.x) as usize..][..3];
            let share = coverage.min(1.0) * f32::from(color.alpha) / 255.0;
            pixel.copy_from_slice(&Color::rgb(pixel[0], pixel[1], pixel[2]).mix(color, share).rgb);
        }
    }

    fn text(&mut self, anchor: IVec2, text: &str, style: TextStyle, font: &Font) {
        let mut glyphs = Vec::new();
        let width = font.set(text, style.size * self.scale, style.bold, |face, glyph| glyphs.push((face, glyph)));
        let start = ivec2(-(width * style.align.share()).round() as i32, 0);
        for outline in glyphs.into_iter().filter_map(|(face, glyph)| face.outline_glyph(glyph)) {
            let corner = start + ivec2(outline.px_bounds().min.x as i32, outline.px_bounds().min.y as i32);
            outline.draw(|x, y, coverage| {
                let offset = corner + ivec2(x as i32, y as i32);
                self.blend(anchor + if style.upright { -offset.perp() } else { offset }, style.color, coverage);
            });
        }
    }

    /// Enlarges without smoothing, so that every pixel and its noise stay visible.
    fn picture(&mut self, corner: IVec2, size: IVec2, picture: &Picture) {
        let side = size.max_element() as u32 * 3 / 2;
        let shrunk = (picture.width.max(picture.height) > side).then(|| picture.shrunk(side));
        let picture = shrunk.as_ref().unwrap_or(picture);
        let (from, to) = (corner.max(IVec2::ZERO), (corner + size).min(self.size()));
        let source = |at: i32, shown: i32, pixels: u32| (2 * at as usize + 1) * pixels as usize / (2 * shown as usize);
        let columns: Vec<usize> = (from.x..to.x).map(|x| source(x - corner.x, size.x, picture.width)).collect();
        let stride = self.pixmap.width() as usize;
        let (pixels, _) = self.pixmap.data_mut().as_chunks_mut::<4>();
        for y in from.y..to.y {
            let row = picture.row(source(y - corner.y, size.y, picture.height) as u32);
            for (pixel, &column) in pixels.iter_mut().skip(y as usize * stride + from.x as usize).zip(&columns) {
                let [r, g, b] = row[column];
                *pixel = [r, g, b, 255];
            }
        }
    }
}

fn path_through(points: &[Vec2]) -> Option<tiny_skia::Path> {
    let (first, rest) = points.split_first()?;
    let mut path = PathBuilder::new();
    path.move_to(first.x, first.y);
    rest.iter().for_each(|point| path.line_to(point.x, point.y));
    path.finish()
}

fn paint(Color { rgb: [r, g, b], alpha }: Color) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(r, g, b, alpha);
    paint
}
