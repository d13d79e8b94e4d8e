use std::fmt;

/// An sRGB colour with its opacity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Color {
    pub rgb: [u8; 3],
    pub alpha: u8,
}

impl Color {
    pub const WHITE: Self = Self::rgb(255, 255, 255);
    pub const BLACK: Self = Self::rgb(0, 0, 0);
    /// For text and theory.
    pub const INK: Self = Self::rgb(28, 32, 38);
    /// For text that matters less.
    pub const MUTED: Self = Self::rgb(84, 92, 104);
    /// For what is unknown.
    pub const GREY: Self = Self::rgb(168, 170, 174);
    /// For grid lines and what is left blank.
    pub const FAINT: Self = Self::rgb(229, 232, 236);

    // Okabe and Ito's colours, which colour-blind readers can tell apart.
    pub const BLUE: Self = Self::rgb(0, 114, 178);
    pub const ORANGE: Self = Self::rgb(230, 159, 0);
    pub const GREEN: Self = Self::rgb(0, 158, 115);
    pub const RED: Self = Self::rgb(213, 94, 0);
    pub const PINK: Self = Self::rgb(204, 121, 167);
    pub const SKY: Self = Self::rgb(86, 180, 233);
    pub const YELLOW: Self = Self::rgb(240, 228, 66);

    pub const fn rgb(red: u8, green: u8, blue: u8) -> Self {
        Self { rgb: [red, green, blue], alpha: 255 }
    }

    /// The colour of the series with this number. After the first seven come darker shades of them.
    pub fn series(index: usize) -> Self {
        let hues = [Self::BLUE, Self::ORANGE, Self::GREEN, Self::PINK, Self::SKY, Self::RED, Self::YELLOW];
        hues[index % hues.len()].mix(Self::BLACK, 0.5 * (index / hues.len() % 2) as f32)
    }

    pub fn opacity(self, opacity: f32) -> Self {
        Self { alpha: (255.0 * opacity).round() as u8, ..self }
    }

    /// This colour moved a share of the way to another.
    pub fn mix(self, other: Self, share: f32) -> Self {
        let mix = |axis: usize| f32::from(self.rgb[axis]) * (1.0 - share) + f32::from(other.rgb[axis]) * share;
        Self { rgb: [0, 1, 2].map(|axis| (mix(axis) + 0.5) as u8), ..self }
    }
}

/// As CSS writes it, without the opacity.
impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "#{:02x}{:02x}{:02x}", self.rgb[0], self.rgb[1], self.rgb[2])
    }
}

/// A perceptually even run of colours that colour-blind readers can follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Palette {
    /// Dark violet to pale yellow, for what is bad when high. It stops short of black, which marks exact pixels.
    Magma,
    /// Violet through green to yellow, for what is good when high.
    Viridis,
    /// Blue through white to red, for ratios and differences.
    Diverging,
    /// Blue to orange, for a share between two things.
    TwoColor,
}

impl Palette {
    /// The colour at a position from 0 to 1.
    pub fn at(self, position: f64) -> Color {
        let color = match self {
            Self::Magma => colorous::MAGMA.eval_continuous(0.12 + 0.88 * position),
            Self::Viridis => colorous::VIRIDIS.eval_continuous(position),
            Self::Diverging => colorous::RED_BLUE.eval_continuous(1.0 - position),
            Self::TwoColor => {
                let end = if position < 0.5 { Color::BLUE } else { Color::ORANGE };
                return Color::rgb(240, 240, 240).mix(end, (2.0 * position - 1.0).abs() as f32);
            }
        };
        Color::rgb(color.r, color.g, color.b)
    }
}
