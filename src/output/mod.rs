//! Writes images, maps, figures and pages, and reads saved renders back.

mod aov;
mod bands;
mod bias;
mod checkpoint;
mod compare;
mod describe;
mod diff;
pub mod draw;
mod file;
mod folder;
mod learned;
pub mod maps;
mod openexr;
mod owner;
mod page;
pub mod probe;
mod record;
mod render;
mod style;
mod summary;
mod table;

pub use checkpoint::{Checkpoint, Contents};
pub use compare::{Layout, Origin, Saved, write_comparison};
pub use diff::DiffReport;
pub use file::{check_writable, write_file, write_json, write_with};
pub use folder::{Folder, LONG_SECONDS};
pub use learned::{remove_learned, write_learned};
pub use openexr::{Channel, Crop, ExrFile, Source, write_exr};
pub use owner::Owner;
pub use page::Page;
pub use record::Record;
pub use render::{Extras, read_render, write_render, write_render_with};
pub use style::{EssKind, Range, Style, ToneMap, VarianceKind};
pub use summary::Summary;
pub use table::Table;
