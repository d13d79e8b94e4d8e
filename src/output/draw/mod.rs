//! Figures: one drawing model that is saved as PNG or SVG, and the plots, panels and sheets that are drawn with it.
//!
//! ```no_run
//! use mistrace::output::draw::{Axis, Figure, Map, Panel, Plot, Sheet};
//!
//! let error = Plot::new("Error")
//!     .x(Axis::log("samples"))
//!     .y(Axis::log("variance"))
//!     .points("measured", [(1.0, 1.1), (10.0, 0.09), (100.0, 0.011)])
//!     .dashed("1/N", [(1.0, 1.0), (100.0, 0.01)]);
//! error.table().save("error.csv".as_ref())?;
//! let ramp = Map::from_fn(64, 64, |pixel| (pixel % 64) as f32);
//! Sheet::new("A lesson").with(error).with(Panel::linear("Ramp", "column", &ramp)).save("sheet.png".as_ref())?;
//! # anyhow::Ok(())
//! ```

mod color;
mod drawing;
mod font;
mod grid;
mod key;
mod map;
mod panel;
mod picture;
mod plot;
mod plot_layout;
mod raster;
mod scale;
mod sheet;
mod svg;

pub use color::{Color, Palette};
pub use drawing::{Align, Drawing, Figure, Pen, TextStyle};
pub use font::Font;
pub use grid::{Grid, Row};
pub use key::{Key, Swatch};
pub(crate) use map::MARKS;
pub use map::{Cell, ColorScale, Map};
pub use panel::Panel;
pub use picture::Picture;
pub use plot::{Axis, Plot};
pub use scale::{Scale, number, percent};
pub use sheet::Sheet;
pub use svg::escape;
