//! Colours from the ways that pbrt has of writing them.

use super::Importer;
use super::statement::{Parameter, Statement, Values};
use crate::import::number::parse_number;
use crate::import::{Result, optics, spectrum};
use crate::math::{Rgb, luminance};

/// Indices of refraction at 588 nm.
const GLASSES: [(&str, f32); 7] = [
    ("glass-BK7", 1.5168),
    ("glass-BAF10", 1.67),
    ("glass-FK51A", 1.4866),
    ("glass-LASF9", 1.8503),
    ("glass-F5", 1.6727),
    ("glass-F10", 1.7283),
    ("glass-F11", 1.7847),
];

/// The correlated colour temperatures of the CIE's fluorescent lamps F1 to F12.
const FLUORESCENT: [f32; 12] = [6430., 4230., 3450., 2940., 6350., 4150., 6500., 5000., 4150., 5000., 4000., 3000.];

impl Importer<'_> {
    /// A reflectance or a coefficient.
    pub(super) fn color(&mut self, s: &Statement, name: &str, default: Rgb) -> Result<Rgb> {
        s.get(name).map_or(Ok(default), |parameter| self.spectrum(parameter, false))
    }

    /// A light's colour, with its `scale` and the film's.
    pub(super) fn strength(&mut self, s: &Statement, name: &str) -> Result<Rgb> {
        let color = s.get(name).map_or(Ok(Rgb::ONE), |parameter| self.spectrum(parameter, true))?;
        Ok(color * self.color(s, "scale", Rgb::ONE)? * self.exposure)
    }

    pub(super) fn spectrum(&mut self, parameter: &Parameter, emits: bool) -> Result<Rgb> {
        // Version 3 sees every spectrum as a light's. Version 4 gives a light's spectrum a luminance of 1.
        let as_light = emits || self.v3;
        let measured = |samples: &[[f32; 2]]| {
            let mut samples: Vec<_> = samples.iter().map(|&[wavelength, value]| (wavelength, value)).collect();
            samples.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (Some(&first), Some(&last)) = (samples.first(), samples.last()) else {
                return parameter.expected("pairs of wavelength and value");
            };
            let curve = spectrum::sampled(&samples);
            let curve = |nm: f32| match self.v3 {
                true if nm <= first.0 => first.1,
                true if nm >= last.0 => last.1,
                _ => curve(nm),
            };
            Ok(if as_light { spectrum::emission(curve) } else { spectrum::reflectance(curve) })
        };
        let color = match (parameter.kind, &parameter.values) {
            ("rgb" | "color", _) => return Ok(Rgb::from(parameter.array()?).max(Rgb::ZERO)),
            ("float" | "integer", _) => return parameter.number().map(Rgb::splat),
            ("xyz", _) => spectrum::xyz_to_rgb(parameter.array()?.into()),
            ("blackbody", Values::Numbers(numbers)) => match numbers[..] {
                [kelvin] if kelvin > 0.0 => blackbody(kelvin),
                [kelvin, scale] if kelvin > 0.0 => scale * blackbody(kelvin),
                _ => return parameter.expected("a temperature in kelvin"),
            },
            ("spectrum", Values::Numbers(_)) => measured(parameter.tuples()?)?,
            ("spectrum", _) if let Some(color) = named(parameter.string()?) => color,
            ("spectrum", _) => measured(self.spectrum_file(parameter)?.as_chunks().0)?,
            _ => return parameter.expected("a colour: rgb, spectrum or blackbody"),
        };
        let unit = if emits && !self.v3 { luminance(color).max(f32::MIN_POSITIVE) } else { 1.0 };
        Ok(color.max(Rgb::ZERO) / unit)
    }

    fn spectrum_file(&self, parameter: &Parameter) -> Result<Vec<f32>> {
        let source = self.files.text(&self.path(parameter)?)?;
        let words = source.text.lines().flat_map(|line| line.split('#').next().unwrap_or_default().split_whitespace());
        let number = |word: &str| {
            let at = word.as_ptr().addr() - source.text.as_ptr().addr();
            parse_number(word).map_err(|message| source.place(at..at + word.len()).error(message))
        };
        words.map(number).collect()
    }
}

/// Scaled to a peak of 1, which Wien's law locates.
fn blackbody(kelvin: f32) -> Rgb {
    let planck = spectrum::blackbody(kelvin);
    spectrum::emission(|nm| planck(nm) / planck(2.897_772e6 / kelvin))
}

fn named(name: &str) -> Option<Rgb> {
    if let Some((metal, part)) = name.strip_prefix("metal-").and_then(|rest| rest.rsplit_once('-')) {
        let (eta, k) = optics::conductor(metal).ok()?;
        return [("eta", eta), ("k", k)].into_iter().find_map(|(known, color)| (known == part).then_some(color));
    }
    match name {
        "stdillum-D65" => Some(Rgb::ONE),
        "stdillum-A" => Some(blackbody(2856.0)),
        "stdillum-D50" => Some(spectrum::xyz_to_rgb(Rgb::new(0.9642, 1.0, 0.8251))),
        "illum-acesD60" => Some(spectrum::xyz_to_rgb(Rgb::new(0.9526, 1.0, 1.0088))),
        _ if let Some(number) = name.strip_prefix("stdillum-F") => {
            FLUORESCENT.get(number.parse::<usize>().ok()?.checked_sub(1)?).copied().map(blackbody)
        }
        _ => GLASSES.iter().find(|(known, _)| *known == name).map(|&(_, index)| Rgb::splat(index)),
    }
}
