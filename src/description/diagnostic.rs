use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// A text file, or a part of one, that messages can quote.
pub struct SourceText {
    pub path: PathBuf,
    pub text: String,
    /// The number of the line that `text` starts on, from 1.
    pub first_line: usize,
}

impl SourceText {
    /// A whole file.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { path: path.into(), text: text.into(), first_line: 1 })
    }

    pub fn place(self: &Arc<Self>, span: Range<usize>) -> Place {
        Place { source: Arc::clone(self), span }
    }
}

impl fmt::Debug for SourceText {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.path.fmt(f)
    }
}

/// Where something was written.
#[derive(Clone, Debug)]
pub struct Place {
    pub source: Arc<SourceText>,
    /// Bytes of the decoded text.
    pub span: Range<usize>,
}

/// How many bytes of a line, or of a message, are shown on either side.
const SHOWN: usize = 400;

impl Place {
    /// A place in a file too large to keep: only its line is copied.
    pub fn excerpt(path: &Path, bytes: &[u8], span: Range<usize>) -> Self {
        let start = span.start.min(bytes.len());
        let from = start.saturating_sub(SHOWN);
        let end = span.end.clamp(start, bytes.len().min(start + SHOWN));
        let [before, within, after] = [from..start, start..end, end..bytes.len().min(end + SHOWN)]
            .map(|part| String::from_utf8_lossy(&bytes[part]));
        let first_line = 1 + memchr::memchr_iter(b'\n', &bytes[..from]).count();
        let source = SourceText { path: path.into(), text: format!("{before}{within}{after}"), first_line };
        Arc::new(source).place(before.len()..before.len() + within.len())
    }

    pub fn error(&self, message: impl Into<String>) -> SceneError {
        SceneError::new(message).or_at(self)
    }

    /// The line's number, from 1.
    pub fn line(&self) -> usize {
        let text = self.source.text.as_bytes();
        self.source.first_line + memchr::memchr_iter(b'\n', &text[..self.span.start.min(text.len())]).count()
    }

    /// The first line of the span, with the span underlined.
    fn quote(&self) -> String {
        let text = &self.source.text;
        let at = text.floor_char_boundary(self.span.start);
        let from = text[..at].rfind(['\n', '\r']).map_or(0, |end| end + 1);
        let from = from.max(text.floor_char_boundary(at.saturating_sub(SHOWN)));
        let to = text[at..].find(['\n', '\r']).map_or(text.len(), |length| at + length);
        let to = to.min(text.floor_char_boundary(at + SHOWN));
        let end = text.floor_char_boundary(self.span.end).clamp(at, to);
        let snippet = Snippet::source(&text[from..to])
            .line_start(self.line())
            .path(self.source.path.to_string_lossy())
            .annotation(AnnotationKind::Primary.span(at - from..end - from));
        let quoted = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        // Text that is pasted from slides or a web page looks right, and is not.
        let is_pasted = text[from..to].contains(['\u{a0}', '\u{200b}', '“', '”', '−']);
        let note = "\nnote: the line holds a special space, curly quote or long minus; type it again";
        quoted.trim_end().to_owned() + if is_pasted { note } else { "" }
    }
}

/// The file's name and the line, as in `scene.xml:12`.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.source.path.file_name().unwrap_or_default().display(), self.line())
    }
}

/// Why a scene cannot be rendered. It displays as the message, then the quoted line.
#[derive(Clone, Debug, thiserror::Error)]
pub struct SceneError {
    pub message: String,
    pub place: Option<Place>,
    /// The file that was not found, if that is the cause and `import` has yet to suggest another.
    pub(crate) missing: Option<Box<Path>>,
}

impl SceneError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), place: None, missing: None }
    }

    pub fn at(place: &Option<Place>, message: impl Into<String>) -> Self {
        Self { place: place.clone(), ..Self::new(message) }
    }

    /// Points at `place`, unless the error has a place already.
    pub fn or_at(self, place: &Place) -> Self {
        Self { place: self.place.or_else(|| Some(place.clone())), ..self }
    }

    /// Names this file, unless the error has a place.
    pub fn or_in(self, file: &Path) -> Self {
        if self.place.is_some() {
            self
        } else {
            Self { message: format!("{}: {}", file.display(), self.message), ..self }
        }
    }
}

impl fmt::Display for SceneError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&printable(&self.message))?;
        self.place.iter().try_for_each(|place| write!(f, "\n{}", place.quote()))
    }
}

/// One line of bounded length without control characters, since messages repeat what files hold.
pub(super) fn printable(message: &str) -> String {
    let shortened = if message.len() > 3 * SHOWN {
        let tail = message.floor_char_boundary(message.len() - SHOWN);
        format!("{}...{}", &message[..message.floor_char_boundary(SHOWN)], &message[tail..])
    } else {
        message.to_owned()
    };
    shortened.replace(char::is_control, " ")
}

/// `; did you mean ...?` with the known name that is nearest to `name`, or nothing if none is near.
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let name = name[..name.floor_char_boundary(SHOWN)].to_lowercase();
    let likeness = |known: &str| strsim::normalized_damerau_levenshtein(&name, &known.to_lowercase());
    let near = known.into_iter().map(|known| (likeness(known), known)).filter(|(likeness, _)| *likeness >= 0.5);
    near.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)))
        .map_or_else(String::new, |(_, nearest)| format!("; did you mean `{nearest}`?"))
}

/// The message for a name that is none of the `known` ones: it gives the nearest, or else lists them.
pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let mut known: Vec<_> = known.into_iter().collect();
    known.sort_unstable();
    known.dedup();
    let hint = match suggestion(name, known.iter().copied()) {
        none if none.is_empty() && (1..=30).contains(&known.len()) => format!("; expected one of {}", known.join(", ")),
        hint => hint,
    };
    format!("unknown {what} `{name}`{hint}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_error_quotes_its_line() {
        let text = "first\r\nradius = big\r\nlast";
        let whole = SourceText::new("a.toml", text).place(16..19);
        for place in [whole, Place::excerpt(Path::new("a.toml"), text.as_bytes(), 16..19)] {
            let shown = place.error("not a number").to_string();
            assert!(shown.starts_with("not a number\n") && shown.contains("a.toml:2:10"), "{shown}");
            assert!(shown.contains("2 | radius = big") && shown.ends_with(" ^^^"), "{shown}");
        }
    }

    #[test]
    fn the_nearest_name_is_suggested() {
        assert_eq!(unknown("shape", "spehre", ["cube", "sphere"]), "unknown shape `spehre`; did you mean `sphere`?");
        assert_eq!(unknown("shape", "torus", ["disk", "cube"]), "unknown shape `torus`; expected one of cube, disk");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn any_span_fits_one_screen(text in "[a é\t\r\n界\u{1b}]{0,40}x{0,2000}", start in 0..2100usize, end in 0..2100usize) {
            let shown = SourceText::new("a", text.clone()).place(start..end).error(text).to_string();
            let escapes = shown.contains('\u{1b}');
            prop_assert!(shown.lines().count() < 8 && shown.len() < 3000 && !escapes);
        }
    }
}
