//! The arguments that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use glam::Vec3;

use super::console::Console;
use crate::description::{Description, Film, limits};
use crate::film::{Pixel, Window};
use crate::import;
use crate::path::{Bias, Strategy};
use crate::render::{MAX_SAMPLES, Settings};
use crate::sampling::Sampler;
use crate::scene::Scene;

/// The samples per pixel when neither the scene nor the user says.
const DEFAULT_SAMPLES: u32 = 64;

/// A scene, and changes to it.
#[derive(Args, Clone, Debug)]
pub struct SceneArguments {
    /// A .toml, .xml, .pbrt, .gltf, .glb, .obj or .ply file, or a built-in scene such as veach-mis or cornell-box
    pub scene: PathBuf,

    /// The picture's size in pixels
    #[arg(long, value_name = "WxH", value_parser = parse_size, help_heading = "Scene")]
    pub size: Option<[u32; 2]>,

    /// The most segments in a path: 1 shows emitters only, 2 adds direct light, and -1 is no limit
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "Scene")]
    #[arg(value_parser = clap::value_parser!(i32).range(-1..))]
    pub max_depth: Option<i32>,

    /// Set a parameter of the scene file
    #[arg(short = 'D', long = "define", value_name = "NAME=VALUE", value_parser = parse_define, help_heading = "Scene")]
    pub defines: Vec<(String, String)>,

    /// Put the camera here
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_vector, allow_hyphen_values = true, help_heading = "Scene")]
    pub look_from: Option<Vec3>,

    /// Turn the camera towards this point
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_vector, allow_hyphen_values = true, help_heading = "Scene")]
    pub look_at: Option<Vec3>,

    /// The direction that is up in the picture
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_vector, allow_hyphen_values = true, help_heading = "Scene")]
    pub up: Option<Vec3>,

    /// The angle of view
    #[arg(long, value_name = "DEGREES", help_heading = "Scene")]
    pub fov: Option<f32>,

    /// Light the scene with this latitude-longitude image, in place of its own environment
    #[arg(long, value_name = "FILE", help_heading = "Scene")]
    pub environment: Option<PathBuf>,
}

impl SceneArguments {
    /// Reads the scene and applies the changes.
    pub fn describe(&self) -> Result<Description> {
        let Self { defines, look_from, look_at, up, fov, environment, .. } = self.clone();
        let mut description =
            import::load(&self.scene, &import::Options { defines, look_from, look_at, up, fov, environment })?;
        if let Some([width, height]) = self.size {
            description.film = Film { width, height, ..description.film };
        }
        if let Some(depth) = self.max_depth {
            description.max_depth = u32::try_from(depth).ok();
        }
        Ok(description)
    }

    /// Reads and builds the scene, and prints its warnings.
    pub fn load(&self, console: &Console) -> Result<(Description, Scene)> {
        let description = self.describe()?;
        console.warn(&description.warnings);
        let scene = Scene::new(&description)?;
        Ok((description, scene))
    }
}

/// How many samples to take, and from which random numbers.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Sampling")]
pub struct SamplingArguments {
    /// Samples per pixel, on average [default: the scene's, or 64]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_SAMPLES)))]
    pub spp: Option<u32>,

    /// A wall-clock budget such as 500ms, 10s, 5m or 2h, loading and writing included
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub time: Option<Duration>,

    /// Where the random numbers come from [default: sobol with auto, independent with the others]
    #[arg(long, value_name = "independent|sobol", value_parser = parse_sampler)]
    pub sampler: Option<Sampler>,

    /// Different seeds give independent renders
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,

    /// BIASED: scale each sample down to this luminance at most, and map the light that is lost
    #[arg(long, value_name = "LUMINANCE", value_parser = Bias::parse_clamp, allow_negative_numbers = true)]
    pub clamp: Option<f32>,

    /// BIASED: Pareto smooth each pixel's brightest samples, and map the light that is lost
    #[arg(long)]
    pub psis: bool,
}

impl SamplingArguments {
    /// The limit on samples per pixel: the user's, or else the scene's unless there is a time budget.
    pub fn samples(&self, description: &Description) -> Option<u32> {
        self.spp.or(self.time.is_none().then(|| description.samples.unwrap_or(DEFAULT_SAMPLES)))
    }

    /// A strategy with the settings that these flags give it.
    pub fn strategy(&self, strategy: Strategy) -> Strategy {
        let bias = Bias { clamp: strategy.bias.clamp.or(self.clamp), psis: strategy.bias.psis || self.psis };
        Strategy { sampler: self.sampler.unwrap_or(strategy.sampler), bias, ..strategy }
    }

    pub fn settings(&self, scene: &Scene, strategy: Strategy) -> Settings {
        Settings { strategy: self.strategy(strategy), seed: self.seed, ..Settings::of(scene) }
    }
}

/// Refuses a picture whose film cannot be had, with the `more` bytes a pixel that the command keeps beside it.
pub fn check_memory([width, height]: [u32; 2], more: usize) -> Result<()> {
    let bytes = (u64::from(width) * u64::from(height)).saturating_mul((size_of::<Pixel>() + more) as u64);
    ensure!(
        limits::fits_in_memory(bytes),
        "{width}x{height} pixels need {} MiB, which is more memory than there is; choose a smaller --size",
        bytes >> 20
    );
    Ok(())
}

/// Exactly `N` numbers between separators.
pub fn parse_list<T: std::str::FromStr, const N: usize>(text: &str, separators: &[char]) -> Option<[T; N]> {
    let numbers: Option<Vec<T>> = text.split(separators).map(|number| number.trim().parse().ok()).collect();
    numbers?.try_into().ok()
}

fn parse_size(text: &str) -> Result<[u32; 2], String> {
    let size @ [width, height] = parse_list(text, &['x', 'X', '×']).ok_or("write a size as in 1280x720")?;
    Film { width, height, ..Film::default() }.check()?;
    Ok(size)
}

/// A rectangle of pixels: its top left one, and its size or the side of a square.
pub fn parse_window(text: &str) -> Result<Window, &'static str> {
    let square = || parse_list(text, &[',']).map(|[x, y, side]| [x, y, side, side]);
    let numbers = parse_list(text, &[',', 'x', 'X', '×']).or_else(square);
    let window = numbers.map(|[x, y, width, height]| Window { x, y, width, height });
    window.filter(|window| window.area() > 0).ok_or("write the top left pixel and the size, as in 100,50,64x48")
}

/// Refuses a flag's rectangle unless it lies within a picture of this size.
pub fn check_window(flag: &str, Window { x, y, width, height }: Window, [across, down]: [u32; 2]) -> Result<()> {
    let fits = x.saturating_add(width) <= across && y.saturating_add(height) <= down;
    ensure!(fits, "{flag} {x},{y},{width}x{height} does not lie within the picture's {across}x{down} pixels");
    Ok(())
}

/// A percentage or a fraction. A bare number from 1 up is refused, since `2` could mean 2% or 200%.
pub fn parse_share(text: &str) -> Result<f64, &'static str> {
    let number = |text: &str| text.trim().parse::<f64>().ok();
    let share = match text.trim().strip_suffix('%') {
        Some(percent) => number(percent).map(|percent| percent / 100.0),
        None => number(text).filter(|&share| share < 1.0),
    };
    share.filter(|&share| share > 0.0 && share <= 1.0).ok_or("write a share above 0 and up to 100%, as in 2% or 0.02")
}

fn parse_vector(text: &str) -> Result<Vec3, String> {
    let vector = parse_list(text, &[',']).map(Vec3::from_array).filter(|vector| vector.is_finite());
    Ok(vector.ok_or("write three numbers as in 0,1.5,-4")?)
}

pub fn parse_define(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write a parameter as name=value")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

pub fn parse_sampler(text: &str) -> Result<Sampler, String> {
    let mut strategy = Strategy::default();
    strategy.set("sampler", text)?;
    Ok(strategy.sampler)
}

pub fn parse_duration(text: &str) -> Result<Duration, String> {
    const YEAR: f64 = 365.0 * 86_400.0;
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = match text[number.len()..].to_ascii_lowercase().as_str() {
        "ms" => 1e-3,
        "" | "s" | "sec" => 1.0,
        "m" | "min" => 60.0,
        "h" => 3600.0,
        "d" => 86_400.0,
        _ => f64::NAN,
    };
    let seconds = number.trim().parse().map_or(f64::NAN, |number: f64| number * unit);
    let is_sound = seconds > 0.0 && seconds <= YEAR;
    Ok(is_sound
        .then(|| Duration::from_secs_f64(seconds))
        .ok_or("write a time up to a year as in 500ms, 10s, 1.5m or 2h")?)
}
