//! `checkpoint.bin`: all that is needed to continue a render or to merge it with others.
//!
//! Version 1 holds, in order: the line `mistrace checkpoint 1`; a line of JSON, the [`Header`]; the renderer's own
//! progress; each tile's pixels, then each tile's regressions, then what a clamp has removed from each tile, as they
//! lie in memory; and the XXH3 hash of all that.
//! A change to those types needs a new version and a reader for the old one. A new field of the header needs only a
//! default.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::file::write_sized;
use super::{LONG_SECONDS, Record};
use crate::film::{Extras, Film, Pixel};

pub const FILE_NAME: &str = "checkpoint.bin";
const SIGNATURE: &str = "mistrace checkpoint ";
const VERSION: u32 = 1;
const PIXEL_BYTES: usize = 168;
const REGRESSION_BYTES: usize = 128;
const _: () = assert!(size_of::<Pixel>() == PIXEL_BYTES, "stored checkpoints depend on the layout of a pixel");

/// No header is longer, even with a hundred thousand files in the scene.
const MAX_HEADER_BYTES: u64 = 1 << 26;

#[derive(Serialize, Deserialize)]
struct Header {
    record: Record,
    progress_bytes: usize,
    has_pixels: bool,
    has_regressions: bool,
}

/// What a checkpoint holds besides its [`Record`].
#[derive(Clone, Copy, Default)]
pub struct Contents<'a> {
    /// Left out if rendering it again gives the same bits in next to no time.
    pub film: Option<&'a Film>,
    pub progress: &'a [u8],
}

/// An open checkpoint whose record has been read.
pub struct Checkpoint {
    header: Header,
    path: PathBuf,
    file: BufReader<File>,
    hasher: Xxh3,
}

impl Checkpoint {
    /// Replaces the folder's checkpoint in one step. For a long render it waits until the file is on the disk, so that it
    /// also survives a power cut.
    pub fn write(folder: &Path, record: &Record, contents: Contents) -> Result<()> {
        let tiles = contents.film.map_or(&[][..], |film| &film.tiles);
        let header = Header {
            record: record.clone(),
            progress_bytes: contents.progress.len(),
            has_pixels: contents.film.is_some(),
            has_regressions: tiles.first().is_some_and(|tile| !tile.regressions.is_empty()),
        };
        let removed = tiles.iter().map(|tile| bytemuck::cast_slice(&tile.removed));
        let text = format!("{SIGNATURE}{VERSION}\n{}\n", serde_json::to_string(&header)?);
        let pixels = tiles.iter().map(|tile| bytemuck::cast_slice(&tile.pixels));
        let regressions = tiles.iter().map(|tile| bytemuck::cast_slice(&tile.regressions));
        let parts: Vec<&[u8]> =
            [text.as_bytes(), contents.progress].into_iter().chain(pixels).chain(regressions).chain(removed).collect();
        let length = parts.iter().map(|bytes| bytes.len()).sum::<usize>() + size_of::<u64>();
        write_sized(&folder.join(FILE_NAME), length as u64, |file| {
            let mut hasher = Xxh3::new();
            let (written, ()) = rayon::join(
                || parts.iter().try_for_each(|bytes| file.write_all(bytes)),
                || parts.iter().for_each(|bytes| hasher.update(bytes)),
            );
            written?;
            // In the pixels' byte order, so that a machine with the other order refuses the file.
            file.write_all(&hasher.digest().to_ne_bytes())?;
            if record.seconds >= LONG_SECONDS {
                file.flush()?;
                file.get_ref().sync_all()?;
            }
            Ok(())
        })
    }

    /// Opens the folder's checkpoint, if it has one.
    pub fn open(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(FILE_NAME);
        match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            file => {
                let checkpoint = file.map_err(Into::into).and_then(|file| Self::read_header(&path, file));
                checkpoint.map(Some).with_context(|| format!("cannot read {}", path.display()))
            }
        }
    }

    fn read_header(path: &Path, file: File) -> Result<Self> {
        let length = file.metadata()?.len();
        let mut file = BufReader::with_capacity(1 << 16, file);
        let (mut first, mut second) = (Vec::new(), Vec::new());
        file.by_ref().take(64).read_until(b'\n', &mut first)?;
        let version = str::from_utf8(&first).ok().and_then(|line| line.strip_prefix(SIGNATURE)?.trim().parse().ok());
        let version: u32 = version.context("it is not a checkpoint")?;
        ensure!(version == VERSION, "it has format version {version}, which needs a newer mistrace");
        file.by_ref().take(MAX_HEADER_BYTES).read_until(b'\n', &mut second)?;
        let header: Header = serde_json::from_slice(&second).context("it is damaged")?;

        // Checked before any memory is set aside on the header's word.
        let window = header.record.recipe.window();
        let each = usize::from(header.has_pixels) * PIXEL_BYTES
            + usize::from(header.has_regressions) * REGRESSION_BYTES
            + usize::from(header.has_pixels && header.record.recipe.bias().clamp.is_some()) * size_of::<f64>();
        let expected = (first.len() + second.len() + size_of::<u64>()) as u128
            + header.progress_bytes as u128
            + window.area() as u128 * each as u128;
        ensure!(expected == length.into(), "it is damaged: it has {length} bytes instead of {expected}");
        let fits = window.x.checked_add(window.width).and(window.y.checked_add(window.height)).is_some();
        ensure!(fits && window.area() > 0 && !header.record.parts.is_empty(), "it is damaged");
        let mut hasher = Xxh3::new();
        hasher.update(&[first, second].concat());
        Ok(Self { header, path: path.to_owned(), file, hasher })
    }

    pub fn record(&self) -> &Record {
        &self.header.record
    }

    pub fn has_film(&self) -> bool {
        self.header.has_pixels
    }

    /// The film and the renderer's progress.
    pub fn load(self) -> Result<(Film, Vec<u8>)> {
        let extras =
            Extras { optimal: self.header.has_regressions, bias: self.record().recipe.bias(), ..Extras::default() };
        let mut film = Film::new(self.record().recipe.window(), extras);
        let progress = self.read_into(&mut film, |pixel, stored| *pixel = *stored)?;
        Ok((film, progress))
    }

    /// Pools the stored samples with those of a film of the same recipe, without holding a second film in memory.
    pub fn add_to(self, film: &mut Film) -> Result<()> {
        let pool = |pixel: &mut Pixel, stored: &Pixel| {
            if pixel.samples() == 0 { *pixel = *stored } else { pixel.merge(stored) }
        };
        self.read_into(film, pool).map(drop)
    }

    fn read_into(mut self, film: &mut Film, combine: impl Fn(&mut Pixel, &Pixel)) -> Result<Vec<u8>> {
        let path = std::mem::take(&mut self.path);
        let mut attempt = || {
            ensure!(self.has_film() && film.window == self.record().recipe.window(), "it does not hold this film");
            let (mut progress, mut pixels) = (vec![0; self.header.progress_bytes], Vec::new());
            self.read(&mut progress)?;
            for tile in &mut film.tiles {
                pixels.resize(tile.pixels.len(), Pixel::default());
                self.read(bytemuck::cast_slice_mut(&mut pixels))?;
                tile.pixels.iter_mut().zip(&pixels).for_each(|(pixel, stored)| combine(pixel, stored));
            }
            for tile in &mut film.tiles {
                match (self.header.has_regressions, tile.regressions.is_empty()) {
                    (true, true) => self.read(&mut vec![0; tile.pixels.len() * REGRESSION_BYTES])?,
                    (true, false) => self.read(bytemuck::cast_slice_mut(&mut tile.regressions))?,
                    (false, _) => break,
                }
            }
            for tile in &mut film.tiles {
                let mut removed = vec![0.0; tile.removed.len()];
                self.read(bytemuck::cast_slice_mut(&mut removed))?;
                tile.add_removed(&removed);
            }
            let mut digest = [0; size_of::<u64>()];
            self.file.read_exact(&mut digest)?;
            ensure!(digest == self.hasher.digest().to_ne_bytes(), "it is damaged: its checksum is wrong");
            Ok(progress)
        };
        attempt().with_context(|| format!("cannot read {}", path.display()))
    }

    fn read(&mut self, bytes: &mut [u8]) -> std::io::Result<()> {
        self.file.read_exact(bytes).map(|()| self.hasher.update(bytes))
    }
}
