//! `report.html`.

use anyhow::Result;

use super::Report;
use super::why::Topic;
use crate::output::Page;
use crate::output::draw::{Figure, Panel, Plot};

/// The pictures outside the viewer are shrunk to this many pixels, to keep the file light.
const PICTURE_SIDE: u32 = 480;

impl Report<'_> {
    pub(super) fn page(&self, topics: &[Topic], plots: &[(&str, Plot); 2]) -> Result<Page> {
        let ([width, height], labels) = (self.comparison.size(), self.labels());
        let mut page = Page::new(self.title);
        page.text(&format!("{}, at {width}×{height} pixels.", self.basis())).html(&self.viewer()?);
        page.text(
            "The image is the mean of each pixel's N samples, whose luminances are Y. V is the estimated variance of \
             that mean. The effective sample size is how many equally bright samples would do as well: it is small \
             where a few samples carry all the light.",
        );
        page.formula("V = Σ(Y − mean)^{2} / (N (N − 1))  for independent samples\nESS = (ΣY)^{2} / ΣY^{2}");

        page.section("Error and efficiency").table(&self.table());
        page.text(&format!(
            "Each ± or ×/÷ is a 95% interval. The last ratio is how many times as long a strategy needs to reach the error of \
             {}. The errors are estimated from the variances, against the image that all the \
             renders together give, so they need no reference. A ≥ marks a lower bound: \
             many pixels have too few hits or a heavy tail, and the interval covers only the noise that was seen.",
            labels[self.winner()]
        ));
        page.formula("relMSE = mean of V / (image^{2} + 0.01)\nefficiency = 1 / (relMSE × seconds)");
        page.figure(
            &[&plots[0].1, &plots[1].1],
            "With independent samples the error falls as 1/N, so strategies run parallel and their distance is a constant \
             factor; Sobol points can fall faster. Bands are 95% intervals. A curve that starts flat or jumps is still \
             finding its rare bright samples.",
        );

        for topic in topics {
            page.section(topic.heading).text(&topic.text).formula(topic.formula);
            for (panels, caption) in &topic.figures {
                let panels: Vec<Panel> = panels.iter().map(|panel| panel.shrunk(PICTURE_SIDE)).collect();
                page.figure(&panels.iter().map(|panel| panel as &dyn Figure).collect::<Vec<_>>(), caption);
            }
        }
        if !self.warnings.is_empty() {
            page.section("Warnings");
            for warning in &self.warnings {
                page.text(warning);
            }
        }
        let mut files = ["sheet.png", "sheet.svg", "results.csv", "summary.json"].map(String::from).to_vec();
        files.extend(topics.iter().map(|topic| topic.file.to_owned()));
        files.extend(plots.iter().flat_map(|(name, _)| [format!("{name}.svg"), format!("{name}.csv")]));
        page.section("Files beside this page").links(&files.iter().map(|file| (file, file)).collect::<Vec<_>>());
        Ok(page)
    }
}
