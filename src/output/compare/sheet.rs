//! The figure for a slide: a column for each strategy.

use super::{Layout, Report};
use crate::compare::telling_insets;
use crate::film::Window;
use crate::output::draw::{Color, Grid, Panel, Row, number};

const INSET_COLORS: [Color; 5] = [Color::ORANGE, Color::SKY, Color::GREEN, Color::PINK, Color::YELLOW];

impl Report<'_> {
    pub(super) fn insets(&self, layout: &Layout) -> Vec<Window> {
        let pictures: Vec<_> = self.images.iter().map(|panel| panel.picture.pixels.as_slice()).collect();
        layout.insets.clone().unwrap_or_else(|| telling_insets(&pictures, self.comparison.size(), 3))
    }

    pub(super) fn sheet(&self, insets: &[Window], variance: &[Panel], ess: &[Panel]) -> Grid {
        let insets = || insets.iter().copied().zip(INSET_COLORS.into_iter().cycle());
        let framed = |image: &Panel| insets().fold(image.clone(), |image, (inset, color)| image.frame(inset, color));
        let mut grid = Grid::new(self.title, self.basis(), self.labels()).row("Image", self.images.iter().map(framed));
        if insets().next().is_some() {
            let zoomed = |image: &Panel, (inset, color): (Window, Color)| {
                Panel::new("", image.picture.crop(inset)).frame(Window { x: 0, y: 0, ..inset }, color)
            };
            let cells = self.images.iter().map(|image| insets().map(|inset| zoomed(image, inset)).collect());
            grid.rows.push(Row { name: "Details".into(), cells: cells.collect() });
        }
        let caption = |score: &super::Score| {
            let [at_least, at_most] = score.signs();
            let [spp, seconds, error, efficiency] =
                [score.spp, score.seconds.value, score.rel_mse.value, score.efficiency().value].map(number);
            let truth = score.true_rel_mse.map_or_else(String::new, |truth| format!(" (true {})", number(truth)));
            format!("relMSE {at_least}{error}{truth}\nefficiency {at_most}{efficiency}\n{spp} samples in {seconds} s")
        };
        grid.captions = self.scores.iter().map(caption).collect();
        if self.scores.iter().any(|score| score.lower_bound) {
            grid.subtitle += ". ≥ marks a lower bound, where many pixels lack hits.";
        }
        grid.row(&self.variance.title, variance.to_vec()).row(&self.ess.title, ess.to_vec())
    }
}
