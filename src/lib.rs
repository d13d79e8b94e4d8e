//! A physically based path tracer that shows its own statistics.
//!
//! ```
//! use mistrace::render::{Budget, Render, Settings};
//! use mistrace::{import, scene::Scene};
//!
//! let mut description = import::load("cornell-box".as_ref(), &import::Options::default())?;
//! (description.film.width, description.film.height) = (32, 32);
//! let scene = Scene::new(&description)?;
//! let mut render = Render::new(&scene, Settings { strategy: "power".parse()?, ..Settings::of(&scene) });
//! render.run(&Budget::samples(64));
//!
//! let pixel = render.layers().pixels[16 * 32 + 16];
//! assert!(pixel.variance > 0.0 && pixel.ess <= 64.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Most programs need five modules: [`import`] or [`description`] for a scene, [`render`] to sample it, [`film`] for
//! each pixel's statistics, and [`output`] for the files. `examples/maps.rs` builds a scene in code. [`stats`] holds the
//! estimators, and needs no scene.
//!
//! # Conventions
//!
//! - Space is right-handed. Colours are linear Rec. 709, and `Y` is their luminance.
//! - `wo` points towards the camera and `wi` towards the light; both point away from the surface.
//! - Pdfs are per solid angle, and a light's includes the chance of choosing it.
//! - A BSDF's value includes the cosine.
//! - Depth counts path segments: 1 shows emitters only, 2 adds direct light.
//! - Texture coordinates start at an image's top left corner, and `v` grows downwards.

pub mod accel;
pub mod aov;
pub mod bsdf;
pub mod camera;
pub mod cli;
pub mod compare;
pub mod description;
pub mod film;
pub mod import;
pub mod job;
pub mod learn;
pub mod lesson;
pub mod light;
pub mod math;
pub mod medium;
pub mod output;
pub mod path;
pub mod probe;
pub mod render;
pub mod sampling;
pub mod scene;
pub mod shape;
pub mod sky;
pub mod stats;
pub mod texture;

/// The vectors and transforms that scenes are described with.
pub use glam;
