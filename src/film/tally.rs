use crate::math::Rgb;
use crate::path::{Contribution, LIGHT, Recorder, Technique, Vertex};

/// Radiance by the technique that found it, with MIS weights applied.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shares {
    /// Emission that the camera sees directly.
    pub camera: Rgb,
    pub light: Rgb,
    pub bsdf: Rgb,
}

/// What a film needs to know of one sample besides its value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub shares: Shares,
    pub has_scattered: bool,
    /// The control variate of [`super::optimal`].
    pub(super) control: f32,
}

impl Tally {
    /// Counts what light paths have brought as light sampling.
    #[inline]
    pub fn carry(&mut self, light: Rgb) {
        self.shares.light += light;
        self.has_scattered |= light != Rgb::ZERO;
    }
}

impl Recorder for Tally {
    #[inline]
    fn vertex(&mut self, _: &Vertex) {
        self.has_scattered = true;
    }

    #[inline]
    fn correction(&mut self, technique: usize, value: Rgb) {
        *if technique == LIGHT { &mut self.shares.light } else { &mut self.shares.bsdf } += value;
    }

    #[inline]
    fn contribution(&mut self, contribution: &Contribution) {
        let (share, sign) = match contribution.technique {
            Technique::Camera => (&mut self.shares.camera, 0.0),
            Technique::Light => (&mut self.shares.light, 1.0),
            Technique::Bsdf => (&mut self.shares.bsdf, -1.0),
        };
        *share += contribution.value();
        if contribution.depth == 2 {
            self.control += sign * (1.0 - contribution.weight);
        }
    }
}
