use std::path::Path;
use std::sync::{Arc, LazyLock};

use ab_glyph::{Font as _, FontArc, Glyph, PxScale, point};
use anyhow::{Context, Result};

use super::TextStyle;

static DEJAVU: LazyLock<[FontArc; 2]> = LazyLock::new(|| {
    let faces = [dejavu::sans::regular(), dejavu::sans::bold()];
    faces.map(|bytes| FontArc::try_from_slice(bytes).expect("the built-in font is valid"))
});

/// The font of a figure's labels: DejaVu Sans, or a user's font with DejaVu Sans for the characters that it lacks.
#[derive(Clone, Debug, Default)]
pub struct Font {
    chosen: Option<Arc<FontArc>>,
}

impl Font {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || anyhow::Ok(FontArc::try_from_vec(std::fs::read(path)?)?);
        let face = open().with_context(|| format!("cannot read {} as a TrueType or OpenType font", path.display()))?;
        Ok(Self { chosen: Some(Arc::new(face)) })
    }

    /// The file of the user's font.
    pub(super) fn file(&self) -> Option<&[u8]> {
        self.chosen.as_ref().map(|face| face.font_data())
    }

    fn face(&self, character: char, bold: bool) -> Option<&FontArc> {
        let mut faces = self.chosen.as_deref().into_iter().chain([&DEJAVU[usize::from(bold)], &DEJAVU[0]]);
        faces.find(|face| face.glyph_id(character).0 != 0)
    }

    /// Why a text would come out wrong in a PNG file, if it would.
    pub fn trouble_with(&self, text: &str) -> Option<&'static str> {
        // From Hebrew and Arabic through the scripts of India to Burmese, and Khmer.
        if text.contains(|character| matches!(character, '\u{590}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')) {
            return Some(
                "PNG figures set letters one by one from the left; the SVG files and the page shape this script",
            );
        }
        let lacks = |character: char| !character.is_control() && self.face(character, false).is_none();
        text.contains(lacks).then_some("the font lacks some of these characters; give one that has them with --font")
    }

    /// Sets one line from the origin, and gives its width.
    pub(super) fn set<'a>(&'a self, text: &str, size: f32, bold: bool, mut put: impl FnMut(&'a FontArc, Glyph)) -> f32 {
        let mut x = 0.0;
        for character in text.chars().map(|character| if character.is_control() { ' ' } else { character }) {
            let face = self.face(character, bold).unwrap_or(&DEJAVU[0]);
            let (id, unit) = (face.glyph_id(character), size / face.units_per_em().unwrap_or(1000.0));
            put(face, id.with_scale_and_position(PxScale::from(unit * face.height_unscaled()), point(x, 0.0)));
            x += unit * face.h_advance_unscaled(id);
        }
        x
    }

    pub fn width(&self, text: &str, style: TextStyle) -> f32 {
        self.set(text, style.size, style.bold, |_, _| ())
    }

    /// Breaks text into lines no wider than `width`: at spaces, or anywhere in a word that is too long.
    pub fn wrap<'a>(&self, text: &'a str, style: TextStyle, width: f32) -> Vec<&'a str> {
        let mut lines = Vec::new();
        for mut rest in text.lines() {
            loop {
                let mut used = 0.0;
                let overflow = rest.char_indices().find(|&(at, character)| {
                    used += self.width(character.encode_utf8(&mut [0; 4]), style);
                    at > 0 && used > width && character != ' '
                });
                let Some((overflow, _)) = overflow else { break };
                let (line, next) = rest.split_at(rest[..overflow].rfind(' ').map_or(overflow, |space| space + 1));
                lines.push(line.trim_end());
                rest = next;
            }
            lines.push(rest);
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn wrapped_lines_fit_and_keep_the_text(text in "[a-zW é日]{0,80}", width in 20f32..300.0) {
            let font = Font::default();
            let lines = font.wrap(&text, TextStyle::BODY, width);
            assert!(lines.iter().all(|line| font.width(line.trim(), TextStyle::BODY) <= width + 1e-3));
            assert_eq!(lines.concat().replace(' ', ""), text.replace(' ', ""));
        }
    }
}
