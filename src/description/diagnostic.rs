use std::ops::Range;
use std::sync::Arc;

/// A text file that messages can quote.
#[derive(Debug)]
pub struct SourceText {
    pub name: String,
    pub text: String,
}

/// Where something was written.
#[derive(Clone, Debug)]
pub struct Place {
    pub source: Arc<SourceText>,
    /// Bytes of the decoded text.
    pub span: Range<usize>,
}

/// Why a scene cannot be rendered.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct SceneError {
    pub message: String,
    pub place: Option<Place>,
}
