//! Turns a drawing into SVG, in which text stays text.

use base64::prelude::{BASE64_STANDARD, Engine};
use glam::Vec2;

use super::drawing::Shape;
use super::{Align, Color, Drawing};

/// Makes text safe inside an element or a quoted attribute of HTML or XML.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '"' => escaped += "&quot;",
            '\'' => escaped += "&#39;",
            // XML has no way to write these.
            '\0'..='\x08' | '\x0b'..='\x1f' | '\u{fffe}' | '\u{ffff}' => escaped.push(' '),
            _ => escaped.push(character),
        }
    }
    escaped
}

impl Drawing {
    /// An `<svg>` element, which is both a whole file and fit for a page. A user's font is embedded.
    pub fn svg(&self) -> String {
        let (width, height) = (self.size.x.ceil(), self.size.y.ceil());
        let font = self.font.file().map_or_else(String::new, |file| {
            let data = BASE64_STANDARD.encode(file);
            format!("<style>@font-face{{font-family:Labels;src:url(data:font/ttf;base64,{data})}}</style>\n")
        });
        let family = if font.is_empty() { "" } else { "Labels, " };
        let shapes: String = self.shapes.iter().map(|(origin, shape)| element(*origin, shape) + "\n").collect();
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" xmlns:xlink=\"http://www.w3.org/1999/xlink\" \
             width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
             font-family=\"{family}DejaVu Sans, Verdana, sans-serif\" stroke-linejoin=\"round\">\n\
             {font}<rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n{shapes}</svg>\n"
        )
    }
}

fn element(origin: Vec2, shape: &Shape) -> String {
    let Vec2 { x, y } = origin;
    let list =
        |points: &[Vec2]| -> String { points.iter().map(|p| format!("{:.1},{:.1} ", x + p.x, y + p.y)).collect() };
    let area = |size: Vec2| format!("x=\"{x:.2}\" y=\"{y:.2}\" width=\"{:.2}\" height=\"{:.2}\"", size.x, size.y);
    match shape {
        Shape::Line(points, pen) => {
            let dashes = pen.dashes().map_or_else(String::new, |[on, off]| format!(" stroke-dasharray=\"{on} {off}\""));
            let (points, stroke, width) = (list(points), paint("stroke", pen.color), pen.width);
            format!("<polyline points=\"{points}\" fill=\"none\" {stroke} stroke-width=\"{width}\"{dashes}/>")
        }
        Shape::Polygon(corners, color) => format!("<polygon points=\"{}\" {}/>", list(corners), paint("fill", *color)),
        Shape::Rectangle(size, color) => format!("<rect {} {}/>", area(*size), paint("fill", *color)),
        Shape::Text(text, style) => {
            let anchor = match style.align {
                Align::Left => "",
                Align::Center => " text-anchor=\"middle\"",
                Align::Right => " text-anchor=\"end\"",
            };
            let weight = if style.bold { " font-weight=\"bold\"" } else { "" };
            let turn = if style.upright { format!(" transform=\"rotate(-90 {x:.1} {y:.1})\"") } else { String::new() };
            let (size, fill, text) = (style.size, paint("fill", style.color), escape(text));
            format!("<text x=\"{x:.1}\" y=\"{y:.1}\" font-size=\"{size}\" {fill}{anchor}{weight}{turn}>{text}</text>")
        }
        Shape::Picture(size, picture) => {
            let enlarged = if picture.width as f32 <= size.x { " style=\"image-rendering:pixelated\"" } else { "" };
            let (area, url) = (area(*size), picture.data_url());
            format!("<image {area} preserveAspectRatio=\"none\"{enlarged} xlink:href=\"{url}\"/>")
        }
    }
}

fn paint(property: &str, color: Color) -> String {
    match color.alpha {
        255 => format!("{property}=\"{color}\""),
        alpha => format!("{property}=\"{color}\" {property}-opacity=\"{:.2}\"", f32::from(alpha) / 255.0),
    }
}
