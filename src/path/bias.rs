//! The two ways to trade light for calm. Both are off unless asked for, and act on the film, never on a path.

use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bias {
    /// A brighter sample is scaled down to this luminance.
    pub clamp: Option<f32>,
    /// Whether each pixel's brightest samples are Pareto smoothed.
    pub psis: bool,
}

impl Bias {
    pub fn any(self) -> bool {
        self != Self::default()
    }

    /// Reads the luminance of a clamp.
    pub fn parse_clamp(text: &str) -> Result<f32, String> {
        let limit = text.trim().parse().ok().filter(|limit: &f32| limit.is_finite() && *limit > 0.0);
        limit.ok_or(format!("a clamp must be a luminance above 0, such as 10, not `{text}`"))
    }
}

/// What was done, as in "clamping at 10".
impl fmt::Display for Bias {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let clamp = self.clamp.map(|limit| format!("clamping at {limit}"));
        f.pad(&Vec::from_iter(clamp.into_iter().chain(self.psis.then(|| "Pareto smoothing".into()))).join(" and "))
    }
}
