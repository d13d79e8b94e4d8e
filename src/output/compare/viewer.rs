//! The page's viewer, and the numbers that `viewer.js` draws it from.
//!
//! A number is stored as a 16-bit code, `ONE + STEPS × log₂(value)`, so exposure is an offset and every colour is a
//! look-up in a table that is worked out here. Code 0 is zero, and the next few are a map's marks.

use std::io::Write;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use glam::Vec3;
use rayon::prelude::*;
use serde_json::json;

use super::Report;
use crate::compare::Lattice;
use crate::output::draw::{Cell, Font, Key, MARKS, Map, escape};
use crate::output::maps::{MapSet, TAIL_CLASSES, tail_class};

/// Codes for each doubling, which keeps numbers to half a percent.
const STEPS: f32 = 64.0;
const CODES: u16 = 8192;
const ONE: f32 = 5120.0;
/// The most pixels that the page holds, of one render and of all together.
const PIXELS: [usize; 2] = [540_000, 2_200_000];

fn code(value: f32) -> u16 {
    let least = MARKS.len() as u16 + 1;
    if value > 0.0 { ((ONE + STEPS * value.log2() + 0.5) as u16).clamp(least, CODES - 1) } else { 0 }
}

fn value(code: u16) -> f32 {
    if code == 0 { 0.0 } else { ((f32::from(code) - ONE) / STEPS).exp2() }
}

fn cell_code(cell: Cell) -> u16 {
    match cell {
        Cell::Value(value) => code(value),
        mark => MARKS.iter().position(|entry| entry.0 == mark).map_or(0, |index| index as u16 + 1),
    }
}

fn code_cell(code: u16) -> Cell {
    MARKS.get(usize::from(code).wrapping_sub(1)).map_or(Cell::Value(value(code)), |mark| mark.0)
}

/// Planes of codes, each as the low and then the high bytes of the steps from pixel to pixel, deflated.
fn pack(planes: &[Vec<u16>]) -> Result<String> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    for plane in planes {
        let before = std::iter::once(&0).chain(plane);
        // Small steps of either sign have a high byte of 0.
        let steps: Vec<u16> =
            plane.iter().zip(before).map(|(code, before)| code.wrapping_sub(*before).wrapping_add(128)).collect();
        for byte in 0..2 {
            encoder.write_all(&steps.iter().map(|step| step.to_le_bytes()[byte]).collect::<Vec<_>>())?;
        }
    }
    Ok(BASE64_STANDARD.encode(encoder.finish()?))
}

impl Report<'_> {
    pub(super) fn viewer(&self) -> Result<String> {
        let contenders = &self.comparison.contenders;
        let lattice = Lattice::within(self.comparison.size(), PIXELS[0].min(PIXELS[1] / contenders.len()));
        let sets = [&self.variance, &self.ess];
        let planes = |index: usize| {
            let pixels = lattice.pick(&contenders[index].layers.pixels);
            let color = |axis: usize| pixels.iter().map(move |pixel| code(pixel.color[axis]));
            let green: Vec<u16> = color(1).collect();
            let beyond_green =
                |axis: usize| color(axis).zip(&green).map(|(code, green)| code.wrapping_sub(*green)).collect();
            let (red, blue) = (beyond_green(0), beyond_green(2));
            let [variance, ess] =
                sets.map(|set| lattice.pick(&set.maps[index].cells).into_iter().map(cell_code).collect());
            let classes = pixels.iter().map(|pixel| tail_class(pixel) as u16).collect();
            Ok(format!("<script type=\"text/plain\">{}</script>\n", pack(&[red, green, blue, variance, ess, classes])?))
        };
        let planes = (0..contenders.len()).into_par_iter().map(planes).collect::<Result<String>>()?;

        let develop = self.style.develop();
        let tones: Vec<u8> = (0..CODES).map(|code| develop(Vec3::splat(value(code))).rgb[0]).collect();
        let map = |set: &MapSet| {
            let colors = Map::from_fn(CODES.into(), 1, |code| code_cell(code as u16)).picture(&set.colors);
            json!({ "title": set.title, "colors": BASE64_STANDARD.encode(colors.pixels.as_flattened()) })
        };
        let settings = json!({
            "size": lattice.size(),
            "stride": lattice.stride,
            "steps": STEPS,
            "one": ONE,
            "labels": self.labels(),
            "winner": self.winner(),
            "tones": BASE64_STANDARD.encode(tones),
            "maps": sets.map(map),
            "marks": MARKS.map(|mark| mark.2),
            "classes": TAIL_CLASSES.map(|class| class.1),
        });
        let key = |set: &MapSet| {
            let keys: Vec<Key> = set.maps.iter().map(|map| Key { bar: None, legend: map.legend() }).collect();
            let key = Key { bar: Some(set.colors.clone()), ..Key::legend_of(&keys) };
            format!("<div class=\"key\" hidden>{}</div>", key.draw(380.0, &Font::default()).svg())
        };
        Ok(format!(
            "<style>\n{}</style>\n<section id=\"viewer\" data-settings=\"{}\">\n{}{planes}</section>\n\
             <script type=\"module\">\n{}</script>",
            include_str!("viewer.css"),
            escape(&settings.to_string()),
            include_str!("viewer.html").replace("<!-- keys -->", &sets.map(key).concat()),
            include_str!("viewer.js")
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_keep_numbers_and_marks() {
        for number in [1e-20, 0.003, 1.0, 4096.0, 1e12] {
            assert!((value(code(number)) / number - 1.0).abs() < 0.0055, "{number}");
        }
        for cell in [Cell::Value(0.0), Cell::TooFew, Cell::NoHits, Cell::Exact, Cell::Blank] {
            assert_eq!(code_cell(cell_code(cell)), cell);
        }
        assert!(matches!(code_cell(code(1e-40)), Cell::Value(_)));
    }
}
