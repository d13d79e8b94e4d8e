//! The settings of the path loop that make one estimator differ from another.

use std::fmt;
use std::str::FromStr;

use super::Bias;
use crate::sampling::Sampler;
use crate::stats::mis::Heuristic;

/// The place of each technique in a list of densities.
pub const LIGHT: usize = 0;
pub const BSDF: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Estimator {
    Uniform,
    Cosine,
    Bsdf,
    Light,
    Balance,
    Power,
    Cutoff,
    Maximum,
    OneSample,
    Optimal,
    Ris,
    Auto,
}

/// How a ray through a medium picks the point at which it gathers direct light.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fog {
    Distance,
    Equiangular,
    Mis,
}

/// An estimator and its settings. As text it reads `power`, `power:exponent=3:lights=2` or `auto:guiding=off`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Strategy {
    pub estimator: Estimator,
    pub sampler: Sampler,
    /// Of the power heuristic.
    pub exponent: f32,
    /// The numbers of light and BSDF samples at the first vertex. Later vertices take one of each.
    pub lights: u32,
    pub bsdfs: u32,
    /// The light samples among which one is chosen for a shadow ray.
    pub candidates: u32,
    pub fog: Fog,
    pub methods: Methods,
    pub bias: Bias,
}

/// What `auto` may learn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Methods {
    /// Where to send rays.
    pub guiding: bool,
    /// Which lights to sample.
    pub selection: bool,
    /// Where to end paths and where to multiply them.
    pub splitting: bool,
    /// Which pixels need the samples.
    pub adaptive: bool,
    /// Where to start paths from the lights, and how many.
    pub light_paths: bool,
}

impl Methods {
    const fn all(on: bool) -> Self {
        Self { guiding: on, selection: on, splitting: on, adaptive: on, light_paths: on }
    }

    pub fn any(self) -> bool {
        self != Self::all(false)
    }
}

const ESTIMATORS: [(&str, Estimator); 12] = [
    ("uniform", Estimator::Uniform),
    ("cosine", Estimator::Cosine),
    ("bsdf", Estimator::Bsdf),
    ("light", Estimator::Light),
    ("balance", Estimator::Balance),
    ("power", Estimator::Power),
    ("cutoff", Estimator::Cutoff),
    ("maximum", Estimator::Maximum),
    ("one-sample", Estimator::OneSample),
    ("optimal", Estimator::Optimal),
    ("ris", Estimator::Ris),
    ("auto", Estimator::Auto),
];
const SAMPLERS: [(&str, Sampler); 2] = [("independent", Sampler::Independent), ("sobol", Sampler::Sobol)];
const FOGS: [(&str, Fog); 3] = [("distance", Fog::Distance), ("equiangular", Fog::Equiangular), ("mis", Fog::Mis)];
const SWITCH: [(&str, bool); 2] = [("on", true), ("off", false)];

/// The most samples or candidates at one vertex.
const MAX_COUNT: u32 = 1024;

impl Strategy {
    /// An estimator with its default settings.
    pub fn new(estimator: Estimator) -> Self {
        let is_auto = estimator == Estimator::Auto;
        Self {
            estimator,
            sampler: if is_auto { Sampler::Sobol } else { Sampler::Independent },
            exponent: 2.0,
            lights: 1,
            bsdfs: 1,
            candidates: if estimator == Estimator::Ris { 8 } else { 1 },
            fog: Fog::Mis,
            methods: Methods::all(is_auto),
            bias: Bias::default(),
        }
    }

    /// Every estimator with its default settings.
    pub fn all() -> [Self; 12] {
        ESTIMATORS.map(|(_, estimator)| Self::new(estimator))
    }

    /// The estimator's name, without settings.
    pub fn name(&self) -> &'static str {
        name_in(&ESTIMATORS, self.estimator)
    }

    pub fn sampler_name(&self) -> &'static str {
        name_in(&SAMPLERS, self.sampler)
    }

    /// Whether a pixel's samples are independent and alike, so that `s² / N` is the variance of their mean.
    pub fn has_independent_samples(&self) -> bool {
        self.sampler == Sampler::Independent && !self.methods.any()
    }

    #[inline]
    pub fn heuristic(&self) -> Heuristic {
        match self.estimator {
            Estimator::Uniform | Estimator::Cosine | Estimator::Bsdf => Heuristic::Only(BSDF),
            Estimator::Light => Heuristic::Only(LIGHT),
            Estimator::Balance | Estimator::OneSample | Estimator::Optimal | Estimator::Ris => Heuristic::Balance,
            Estimator::Power | Estimator::Auto => Heuristic::Power(self.exponent),
            Estimator::Cutoff => Heuristic::Cutoff,
            Estimator::Maximum => Heuristic::Maximum,
        }
    }

    /// The settings that this estimator has, with their values.
    fn settings(&self) -> Vec<(&'static str, String)> {
        let (is_auto, heuristic) = (self.estimator == Estimator::Auto, self.heuristic());
        let switch = |key, on| (is_auto, key, name_in(&SWITCH, on).to_string());
        let settings = [
            (matches!(heuristic, Heuristic::Power(_)), "exponent", self.exponent.to_string()),
            (!is_auto && heuristic != Heuristic::Only(BSDF), "lights", self.lights.to_string()),
            (!is_auto && heuristic != Heuristic::Only(LIGHT), "bsdfs", self.bsdfs.to_string()),
            (self.estimator == Estimator::Ris, "candidates", self.candidates.to_string()),
            switch("guiding", self.methods.guiding),
            switch("selection", self.methods.selection),
            switch("splitting", self.methods.splitting),
            switch("adaptive", self.methods.adaptive),
            switch("light-paths", self.methods.light_paths),
            (true, "fog", name_in(&FOGS, self.fog).to_string()),
            (true, "sampler", self.sampler_name().to_string()),
            (true, "clamp", self.bias.clamp.map_or("off".into(), |limit| limit.to_string())),
            (true, "psis", name_in(&SWITCH, self.bias.psis).to_string()),
        ];
        settings.into_iter().filter(|setting| setting.0).map(|(_, key, value)| (key, value)).collect()
    }

    /// Changes a setting that is given as text.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        let keys: Vec<_> = self.settings().into_iter().map(|(key, _)| (key, key)).collect();
        let count = || {
            let count = value.parse().ok().filter(|count| (1..=MAX_COUNT).contains(count));
            count.ok_or(format!("`{key}` must be a whole number from 1 to {MAX_COUNT}, not `{value}`"))
        };
        match look_up(&keys, key, &format!("setting of `{}`", self.name()))? {
            "exponent" => {
                let exponent = value.parse().ok().filter(|exponent| (0.0..=100.0).contains(exponent));
                self.exponent = exponent.ok_or(format!("`exponent` must be a number from 0 to 100, not `{value}`"))?;
            }
            "lights" => self.lights = count()?,
            "bsdfs" => self.bsdfs = count()?,
            "candidates" => self.candidates = count()?,
            "guiding" => self.methods.guiding = look_up(&SWITCH, value, "switch")?,
            "selection" => self.methods.selection = look_up(&SWITCH, value, "switch")?,
            "splitting" => self.methods.splitting = look_up(&SWITCH, value, "switch")?,
            "adaptive" => self.methods.adaptive = look_up(&SWITCH, value, "switch")?,
            "light-paths" => self.methods.light_paths = look_up(&SWITCH, value, "switch")?,
            "clamp" => self.bias.clamp = Some(Bias::parse_clamp(value)?),
            "psis" => self.bias.psis = look_up(&SWITCH, value, "switch")?,
            "fog" => self.fog = look_up(&FOGS, value, "way to sample fog")?,
            _ => self.sampler = look_up(&SAMPLERS, value, "sampler")?,
        }
        Ok(())
    }
}

impl Default for Strategy {
    fn default() -> Self {
        Self::new(Estimator::Auto)
    }
}

impl FromStr for Strategy {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut pieces = text.split(':').map(str::trim);
        let mut strategy = Self::new(look_up(&ESTIMATORS, pieces.next().unwrap_or_default(), "strategy")?);
        for piece in pieces {
            let (key, value) = piece.split_once('=').ok_or(format!("write the setting `{piece}` as name=value"))?;
            strategy.set(key.trim(), value.trim())?;
        }
        Ok(strategy)
    }
}

/// The name, and the settings that differ from its defaults.
impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let defaults = Self::new(self.estimator).settings();
        let changed = self.settings().into_iter().filter(|setting| !defaults.contains(setting));
        f.pad(&changed.fold(self.name().to_string(), |text, (key, value)| format!("{text}:{key}={value}")))
    }
}

fn name_in<T: PartialEq>(names: &[(&'static str, T)], value: T) -> &'static str {
    names.iter().find(|entry| entry.1 == value).map_or("", |entry| entry.0)
}

fn look_up<T: Copy>(names: &[(&str, T)], name: &str, what: &str) -> Result<T, String> {
    names.iter().find(|entry| entry.0.eq_ignore_ascii_case(name)).map(|entry| entry.1).ok_or_else(|| {
        let choices: Vec<&str> = names.iter().map(|entry| entry.0).collect();
        format!("`{name}` is not a {what}; choose from {}", choices.join(", "))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_round_trips() {
        for text in ["power:exponent=3:lights=2:sampler=sobol", "auto:guiding=off:fog=distance", "ris:candidates=4"] {
            assert_eq!(text.parse::<Strategy>().unwrap().to_string(), text);
        }
        for strategy in Strategy::all() {
            assert_eq!(strategy.to_string().to_uppercase().parse(), Ok(strategy));
        }
    }

    #[test]
    fn mistakes_are_explained() {
        let cases = [("powr", "power"), ("bsdf:lights=2", "bsdfs"), ("power:lights=0", "1 to"), ("auto:guiding", "=")];
        for (text, hint) in cases {
            assert!(text.parse::<Strategy>().unwrap_err().contains(hint), "{text}");
        }
    }
}
