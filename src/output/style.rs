//! The choices that change how a render is drawn, and never its numbers.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::LazyLock;

use clap::{Args, ValueEnum};
use glam::Vec3;

use super::draw::{Color, Font};
use crate::math::linear_to_srgb;

/// How pictures and maps are drawn.
#[derive(Args, Clone, Debug, Default, PartialEq)]
#[command(next_help_heading = "Pictures and maps", about = None, long_about = None)]
pub struct Style {
    /// Brighten the picture by this many stops; the EXR file is not changed
    #[arg(long, value_name = "STOPS", default_value_t = 0.0, allow_negative_numbers = true)]
    #[arg(value_parser = Style::parse_exposure)]
    pub exposure: f32,
    /// How the picture shows values above 1
    #[arg(long, value_enum, value_name = "CURVE", default_value_t)]
    pub tone_map: ToneMap,
    /// What the variance map shows [default: absolute]
    #[arg(long, value_enum, value_name = "KIND")]
    pub variance: Option<VarianceKind>,
    /// What the map of effective sample size shows [default: count]
    #[arg(long, value_enum, value_name = "KIND")]
    pub ess: Option<EssKind>,
    /// The ends of the variance map's logarithmic scale, such as 1e-6,1e-2 [default: fitted]
    #[arg(long, value_name = "LOW,HIGH", value_parser = positive_range)]
    pub variance_range: Option<Range>,
    /// The ends of the ESS map's scale [default: from 0 to the sample count]
    #[arg(long, value_name = "LOW,HIGH")]
    pub ess_range: Option<Range>,
    /// A TrueType or OpenType font for the labels; DejaVu Sans supplies what it lacks
    #[arg(long, value_name = "FILE")]
    pub font: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum ToneMap {
    /// Plain sRGB: values above 1 are white
    #[default]
    Clip,
    /// x / (1 + x), which never reaches white
    Reinhard,
    /// An S-shaped curve with soft highlights (Narkowicz's fit to ACES)
    Filmic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum VarianceKind {
    /// The variance V of the pixel's estimate
    #[default]
    Absolute,
    /// V / (luminance² + 0.01), as in relMSE
    Relative,
    /// N × V, which does not fall with the sample count N
    PerSample,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum EssKind {
    /// The effective sample size
    #[default]
    Count,
    /// ESS / N, from 0 to 1
    Share,
}

/// The two ends of a colour scale, typed as `LOW,HIGH`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range(pub f64, pub f64);

impl FromStr for Range {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let end = |text: &str| text.trim().parse::<f64>().ok().filter(|end| end.is_finite());
        let range = text.split_once(',').and_then(|(low, high)| Some(Self(end(low)?, end(high)?)));
        range.filter(|range| range.0 < range.1).ok_or("expected two numbers with a comma between, the lower first")
    }
}

fn positive_range(text: &str) -> Result<Range, &'static str> {
    let range: Range = text.parse()?;
    if range.0 > 0.0 { Ok(range) } else { Err("the scale is logarithmic, so it must start above 0") }
}

impl Style {
    /// Stops, as they are typed.
    pub fn parse_exposure(text: &str) -> Result<f32, &'static str> {
        text.parse().ok().filter(|stops: &f32| stops.abs() <= 100.0).ok_or("expected a number from -100 to 100")
    }

    /// Opens the chosen font. Call it before a long render too, so that a bad path fails early.
    pub fn load_font(&self) -> anyhow::Result<Font> {
        self.font.as_deref().map_or_else(|| Ok(Font::default()), Font::open)
    }

    /// The function that turns linear radiance into the colour shown.
    pub fn develop(&self) -> impl Fn(Vec3) -> Color + Sync + use<> {
        const STEPS: usize = 8192;
        static ENCODED: LazyLock<[u8; STEPS + 1]> = LazyLock::new(|| {
            std::array::from_fn(|step| (255.0 * linear_to_srgb(step as f32 / STEPS as f32)).round() as u8)
        });
        let (gain, curve, encoded) = (self.exposure.exp2(), self.tone_map, &*ENCODED);
        move |radiance| {
            let x = (radiance * gain).clamp(Vec3::ZERO, Vec3::splat(1e9));
            let shown = match curve {
                ToneMap::Clip => x,
                ToneMap::Reinhard => x / (1.0 + x),
                ToneMap::Filmic => x * (0.9036 * x + 0.018) / (x * (0.8748 * x + 0.354) + 0.14),
            };
            let [r, g, b] = shown.to_array().map(|x| encoded[((x * STEPS as f32 + 0.5) as usize).min(STEPS)]);
            Color::rgb(r, g, b)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_is_plain_srgb() {
        assert_eq!(Style::default().develop()(Vec3::new(0.5, -1.0, 40.0)), Color::rgb(188, 0, 255));
        let brighter = Style { exposure: 2.0, ..Style::default() };
        assert_eq!(brighter.develop()(Vec3::splat(0.125)), Color::rgb(188, 188, 188));
    }

    #[test]
    fn ranges_must_rise() {
        assert_eq!("1e-6, 2".parse(), Ok(Range(1e-6, 2.0)));
        for bad in ["2,1", "1,1", "1", "nan,1", "0,inf", ""] {
            assert!(bad.parse::<Range>().is_err(), "{bad}");
        }
        assert!(positive_range("0,1").is_err());
    }
}
