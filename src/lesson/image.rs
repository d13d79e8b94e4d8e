//! A rendered picture, and what lessons measure on it.

use crate::math::{Rgb, luminance};
use crate::output::Style;
use crate::output::draw::{Map, Panel, Picture, number};
use crate::stats::Estimate;

/// Linear colours, top row first.
#[derive(Clone)]
pub struct Image {
    pub size: [u32; 2],
    pub colors: Vec<Rgb>,
}

pub fn brightness(color: Rgb) -> f64 {
    luminance(color).into()
}

impl Image {
    pub fn at(&self, [x, y]: [u32; 2]) -> Rgb {
        self.colors[(y * self.size[0] + x) as usize]
    }

    pub fn mean(&self) -> f64 {
        self.colors.iter().copied().map(brightness).sum::<f64>() / self.colors.len() as f64
    }

    /// Each pixel's luminance less the other image's.
    pub fn minus(&self, other: &Self) -> impl Iterator<Item = f64> {
        self.colors.iter().zip(&other.colors).map(|(&own, &other)| brightness(own - other))
    }

    /// The mean luminance as a share of the reference's. Pixels are independent, so their scatter gives the error.
    pub fn share_of(&self, reference: &Self) -> Estimate {
        let mean = reference.mean();
        Estimate::mean_of(self.minus(reference).map(|difference| 1.0 + difference / mean))
    }

    /// The mean squared difference in luminance.
    pub fn squared_error(&self, reference: &Self) -> Estimate {
        Estimate::mean_of(self.minus(reference).map(|difference| difference * difference))
    }

    pub fn lower_half(&self) -> Self {
        let [width, height] = self.size;
        Self { size: [width, height - height / 2], colors: self.colors[(height / 2 * width) as usize..].to_vec() }
    }

    /// A map of a value for each pixel.
    pub fn map(&self, value: impl Fn(usize) -> f64 + Sync) -> Map {
        Map::from_fn(self.size[0], self.size[1], |index| value(index) as f32)
    }

    pub fn panel(&self, title: impl Into<String>) -> Panel {
        let develop = Style::default().develop();
        Panel::new(title, Picture::from_fn(self.size[0], self.size[1], |index| develop(self.colors[index].into())))
    }

    /// The picture, with its mean and its error under it.
    pub fn against(&self, reference: &Self, title: impl Into<String>) -> Panel {
        let (share, error) = (self.share_of(reference), self.squared_error(reference).value.sqrt());
        let (percent, margin) = (100.0 * share.value, 100.0 * (share.interval()[1] - share.value));
        self.panel(title)
            .caption(format!("mean {percent:.1} ± {margin:.1}% of the reference, RMS error {}", number(error)))
    }
}
