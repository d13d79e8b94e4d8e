//! Pictures in named columns and rows, where a row shares one scale.

use glam::vec2;

use super::key::upright_color_bar;
use super::{Align, Color, Drawing, Figure, Font, Key, Panel, TextStyle};

const COLUMN: f32 = 400.0;
const GAP: f32 = 14.0;
/// Between rows, and between the panels of one cell.
const NARROW_GAP: f32 = 7.0;
/// The room for the rows' names on the left and their colour bars on the right.
const LEFT: f32 = 50.0;
const RIGHT: f32 = 84.0;
/// More columns than this go on below.
const MOST_COLUMNS: usize = 6;
const HEADING: TextStyle = TextStyle { size: 21.0, align: Align::Center, ..TextStyle::HEADING };

#[derive(Clone, Debug, Default)]
pub struct Grid {
    pub title: String,
    pub subtitle: String,
    /// The heading over each column.
    pub columns: Vec<String>,
    /// The text under each column, if any. The first line is stressed.
    pub captions: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub name: String,
    /// For each column, the panels that stand side by side in it. Only their pictures and keys are drawn.
    pub cells: Vec<Vec<Panel>>,
}

impl Grid {
    pub fn new(title: impl Into<String>, subtitle: impl Into<String>, columns: Vec<String>) -> Self {
        Self { title: title.into(), subtitle: subtitle.into(), columns, ..Self::default() }
    }

    /// Adds a row with one panel in each column.
    pub fn row(mut self, name: &str, panels: impl IntoIterator<Item = Panel>) -> Self {
        self.rows.push(Row { name: name.into(), cells: panels.into_iter().map(|panel| vec![panel]).collect() });
        self
    }

    /// With every picture shrunk to at most `side` pixels each way.
    pub fn shrunk(mut self, side: u32) -> Self {
        self.rows.iter_mut().flat_map(|row| &mut row.cells).flatten().for_each(|panel| *panel = panel.shrunk(side));
        self
    }

    fn columns_abreast(&self) -> usize {
        let count = self.columns.len().max(1);
        count.div_ceil(count.div_ceil(MOST_COLUMNS))
    }

    /// Some of the columns, with all the rows.
    fn draw_band(&self, columns: std::ops::Range<usize>, pitch: f32, drawing: &mut Drawing) {
        let font = drawing.font.clone();
        let x = |column: usize| LEFT + (column - columns.start) as f32 * pitch;
        let texts = |drawing: &mut Drawing, texts: &[String], gap: f32, first: TextStyle| {
            let top = drawing.size.y + gap;
            for (column, text) in columns.clone().filter_map(|column| Some((column, texts.get(column)?))) {
                let mut block = Drawing::new(pitch - GAP, &font);
                for (index, line) in text.lines().enumerate() {
                    block.paragraph(line, if index == 0 { first } else { TextStyle { bold: false, ..first } });
                }
                drawing.place(vec2(x(column), top), block);
            }
        };
        texts(drawing, &self.columns, 14.0, HEADING);
        for (index, row) in self.rows.iter().enumerate() {
            let top = drawing.size.y + if index == 0 { 3.0 } else { NARROW_GAP };
            for column in columns.clone() {
                let share = (pitch - GAP + NARROW_GAP) / row.cells[column].len() as f32;
                for (place, panel) in row.cells[column].iter().enumerate() {
                    let picture = panel.draw_picture(share - NARROW_GAP, &font);
                    if index == 0 {
                        drawing.resolution = picture.resolution;
                    }
                    drawing.place(vec2(x(column) + place as f32 * share, top), picture);
                }
            }
            let bar = row.cells.iter().flatten().find_map(|panel| panel.key.bar.as_ref());
            let name = TextStyle { size: 17.0, upright: true, ..HEADING };
            let meaning = TextStyle { size: 13.0, bold: false, color: Color::MUTED, ..name };
            let meaning = (bar.map_or("", |bar| &bar.label), meaning);
            let labels =
                if bar.is_some() { [(row.name.as_str(), name), meaning] } else { [meaning, (&row.name, name)] };
            let longest = labels.iter().map(|&(text, style)| font.width(text, style)).fold(0.0, f32::max);
            let height = (drawing.size.y - top).max(0.75 * longest);
            for ((text, style), x) in labels.into_iter().zip([18.0, 38.0]) {
                let size = style.size * (height / font.width(text, style)).min(1.0);
                drawing.text(vec2(x, top + height / 2.0), text, TextStyle { size, ..style });
            }
            drawing.size.y = top + height;
            if let Some(bar) = bar {
                drawing.place(vec2(x(columns.end) - 3.0, top + 3.0), upright_color_bar(bar, height - 6.0, &font));
            }
        }
        texts(drawing, &self.captions, 8.0, TextStyle { size: 17.0, ..HEADING });
    }
}

impl Figure for Grid {
    fn draw(&self, width: f32, font: &Font) -> Drawing {
        let mut heading = Drawing::new(width - LEFT, font);
        heading.heading(&self.title, &self.subtitle);
        let mut drawing = Drawing::new(width, font);
        drawing.place(vec2(LEFT, 0.0), heading);
        let abreast = self.columns_abreast();
        for first in (0..self.columns.len()).step_by(abreast) {
            let pitch = (width - LEFT - RIGHT) / abreast as f32;
            self.draw_band(first..(first + abreast).min(self.columns.len()), pitch, &mut drawing);
        }
        let panels = self.rows.iter().flat_map(|row| &row.cells).flatten();
        let legend = Key::legend_of(panels.map(|panel| &panel.key));
        drawing.place(vec2(LEFT, drawing.size.y + 12.0), legend.draw(width - LEFT, font));
        drawing
    }

    fn width(&self) -> f32 {
        LEFT + self.columns_abreast() as f32 * (COLUMN + GAP) + RIGHT
    }

    fn drawing(&self, font: &Font) -> Drawing {
        self.draw(self.width(), font).padded(14.0).sharp(1.1, 2.2)
    }
}
