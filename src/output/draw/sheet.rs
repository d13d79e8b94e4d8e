//! Plots and panels in a grid under a title.

use std::sync::Arc;

use glam::vec2;

use super::{Color, Drawing, Figure, Font, TextStyle};

const CELL_WIDTH: f32 = 400.0;
const GAP: f32 = 24.0;

/// Rows of figures. The figures of a row share its width equally.
#[derive(Clone, Default)]
pub struct Sheet {
    title: String,
    subtitle: String,
    footer: String,
    rows: Vec<Vec<Arc<dyn Figure>>>,
}

impl Sheet {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub fn subtitle(self, subtitle: impl Into<String>) -> Self {
        Self { subtitle: subtitle.into(), ..self }
    }

    /// Small text at the bottom.
    pub fn footer(self, footer: impl Into<String>) -> Self {
        Self { footer: footer.into(), ..self }
    }

    /// Adds a figure to the last row.
    pub fn with(mut self, figure: impl Figure + 'static) -> Self {
        match self.rows.last_mut() {
            Some(row) => row.push(Arc::new(figure)),
            None => self.rows.push(vec![Arc::new(figure)]),
        }
        self
    }

    /// Starts a row with these figures, to which [`Sheet::with`] can add.
    pub fn row(mut self, figures: impl IntoIterator<Item: Figure + 'static>) -> Self {
        self.rows.push(figures.into_iter().map(|figure| Arc::new(figure) as Arc<dyn Figure>).collect());
        self
    }
}

impl Figure for Sheet {
    fn draw(&self, width: f32, font: &Font) -> Drawing {
        let mut drawing = Drawing::new(width, font);
        drawing.heading(&self.title, &self.subtitle);
        let mut resolutions = Vec::new();
        for row in &self.rows {
            let (top, pitch) = (drawing.size.y + 14.0, (width + GAP) / row.len() as f32);
            for (column, figure) in row.iter().enumerate() {
                let cell = figure.draw(pitch - GAP, font);
                resolutions.push(cell.resolution);
                drawing.place(vec2(column as f32 * pitch, top), cell);
            }
        }
        if let Some(&resolution) = resolutions.first().filter(|&first| resolutions.iter().all(|other| other == first)) {
            drawing.resolution = resolution;
        }
        let mut footer = Drawing::new(width, font);
        footer.paragraph(&self.footer, TextStyle::SMALL);
        drawing.append(12.0, footer);
        drawing
    }

    fn width(&self) -> f32 {
        self.rows.iter().map(Vec::len).fold(2, usize::max) as f32 * (CELL_WIDTH + GAP) - GAP
    }

    fn drawing(&self, font: &Font) -> Drawing {
        self.draw(self.width(), font).padded(20.0).sharp(0.95, 2.0)
    }
}

impl Drawing {
    /// Adds a sheet's title and the line under it.
    pub fn heading(&mut self, title: &str, subtitle: &str) {
        self.paragraph(title, TextStyle::TITLE);
        self.paragraph(subtitle, TextStyle { size: 16.0, color: Color::MUTED, ..TextStyle::BODY });
    }
}
