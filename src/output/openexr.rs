//! Named float channels in one OpenEXR part.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use exr::block::UncompressedBlock;
use exr::block::writer::ChunksWriter;
use exr::meta::BlockDescription;
use exr::meta::header::Header;
use exr::prelude::{
    AttributeValue, ChannelDescription, Compression, IntegerBounds, LineOrder, MetaData, ReadChannels, ReadLayers,
    SampleType, Text,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::file::write_sized;

/// Raised only when a channel changes its meaning; new channels and attributes do not need it.
pub const FORMAT_VERSION: i32 = 1;
const VERSION_ATTRIBUTE: &str = "mistraceVersion";
const SOURCE_ATTRIBUTE: &str = "mistraceSource";
/// Larger files are refused before memory is set aside for them.
const MAX_VALUES: u128 = 1 << 32;

/// One channel to be written.
pub struct Channel<'a> {
    pub(super) name: String,
    fill: Box<Fill<'a>>,
}

/// Stores the values from some pixel on.
type Fill<'a> = dyn Fn(usize, &mut [[u8; 4]]) + Sync + 'a;

impl<'a> Channel<'a> {
    /// A channel such as `albedo.R`, whose value is asked for by pixel index, top row first.
    pub fn new(name: impl Into<String>, value: impl Fn(usize) -> f32 + Sync + 'a) -> Self {
        let fill = move |first: usize, row: &mut [[u8; 4]]| {
            row.iter_mut().zip(first..).for_each(|(bytes, pixel)| *bytes = value(pixel).to_ne_bytes());
        };
        Self { name: name.into(), fill: Box::new(fill) }
    }
}

/// Some rows, as the file holds them.
pub(super) struct Rows(Vec<Vec<u8>>);

impl Rows {
    pub fn new(mut channels: Vec<&Channel>, pixels: Range<usize>, width: usize) -> Self {
        channels.sort_by_key(|channel| &channel.name);
        let row = |first: usize| {
            let mut values = vec![[0; 4]; width * channels.len()];
            channels.iter().zip(values.chunks_mut(width)).for_each(|(channel, row)| (channel.fill)(first, row));
            values.into_flattened()
        };
        Self(pixels.step_by(width).map(row).collect())
    }
}

/// Where a cropped render lies in the whole frame: OpenEXR's data window inside its display window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crop {
    pub corner: [u32; 2],
    pub frame: [u32; 2],
}

/// What a render's noise depends on, so that two files can be told to be independent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    pub strategy: String,
    pub sampler: String,
    pub seed: u64,
}

/// Writes 32-bit floats without compression, which would take longer than the rest of the output and gains little on
/// noise.
pub fn write_exr(
    path: &Path,
    size: [u32; 2],
    crop: Option<Crop>,
    source: &Source,
    channels: Vec<&Channel>,
) -> Result<()> {
    let header = header(size, crop, source, &channels)?;
    write_bands(path, header, |pixels| (Rows::new(channels.clone(), pixels, size[0] as usize), ()), drop)
}

pub(super) fn header(size: [u32; 2], crop: Option<Crop>, source: &Source, channels: &[&Channel]) -> Result<Header> {
    let mut names: Vec<_> = channels.iter().map(|channel| &channel.name).collect();
    names.sort();
    let text = |text: &str| Text::from_slice_unchecked(text.as_bytes());
    let pair = |[x, y]: [u32; 2]| (x as usize, y as usize);
    let descriptions = names.into_iter().map(|name| ChannelDescription::named(text(name), SampleType::F32));
    let mut header = Header::new(text(""), pair(size), descriptions.collect()).with_encoding(
        Compression::Uncompressed,
        BlockDescription::ScanLines,
        LineOrder::Increasing,
    );
    header.own_attributes.layer_name = None;
    if let Some(Crop { corner, frame }) = crop {
        header.own_attributes.layer_position = (corner[0] as i32, corner[1] as i32).into();
        header.shared_attributes.display_window = IntegerBounds::from_dimensions(pair(frame));
    }
    // One attribute in each hash map keeps their order, and so the file's bytes, the same from run to run.
    header.shared_attributes.other.insert(text(VERSION_ATTRIBUTE), AttributeValue::I32(FORMAT_VERSION));
    let source = AttributeValue::Text(text(&serde_json::to_string(source)?));
    header.own_attributes.other.insert(text(SOURCE_ATTRIBUTE), source);
    Ok(header)
}

/// Writes the rows that `band` makes, on all threads, of each band's pixels. What else it makes goes to `keep`, in order.
pub(super) fn write_bands<T: Send>(
    path: &Path,
    header: Header,
    band: impl Fn(Range<usize>) -> (Rows, T) + Sync,
    mut keep: impl FnMut(T) + Send,
) -> Result<()> {
    let bands = super::bands::split([header.layer_size.0 as u32, header.layer_size.1 as u32]);
    write_sized(path, file_bytes(&header)?, |file| {
        Ok(exr::block::write(file, [header].into_iter().collect(), true, |meta, writer| {
            let blocks: Vec<_> = meta.enumerate_ordered_header_block_indices().collect();
            let mut blocks = blocks.into_iter();
            let mut store = |(Rows(rows), rest): (Rows, T)| {
                keep(rest);
                rows.into_iter().zip(&mut blocks).try_for_each(|(data, (row, index))| {
                    writer.write_chunk(row, UncompressedBlock { index, data }.compress_to_chunk(&meta.headers)?)
                })
            };
            // One group of bands is stored while the next is made.
            let mut made = Vec::new();
            for group in bands.chunks(4 * rayon::current_num_threads().min(8)).chain([&[][..]]) {
                let (stored, next) = rayon::join(
                    || made.into_iter().try_for_each(&mut store),
                    || group.par_iter().cloned().map(&band).collect(),
                );
                made = stored.map(|()| next)?;
            }
            Ok(())
        })?)
    })
}

/// Eight bytes open the file, and sixteen say where each row is and how long.
fn file_bytes(header: &Header) -> Result<u64> {
    let (mut text, (width, height)) = (Vec::new(), header.layer_size.into());
    header.write(&mut text)?;
    Ok((8 + text.len()) as u64 + height as u64 * (16 + width * header.channels.bytes_per_pixel) as u64)
}

/// The first part of an OpenEXR file, ours or another program's.
#[derive(Clone, Debug)]
pub struct ExrFile {
    pub width: u32,
    pub height: u32,
    pub crop: Option<Crop>,
    /// Present in the files that mistrace wrote.
    pub source: Option<Source>,
    pub channels: BTreeMap<String, Vec<f32>>,
}

impl ExrFile {
    pub fn read(path: &Path) -> Result<Self> {
        Self::decode(path).with_context(|| format!("cannot read {}", path.display()))
    }

    fn decode(path: &Path) -> Result<Self> {
        for header in &MetaData::read_from_file(path, false)?.headers {
            let (width, height) = header.layer_size.into();
            let values = width as u128 * height as u128 * header.channels.list.len() as u128;
            ensure!(values <= MAX_VALUES, "{width}x{height} pixels hold more than the limit of {MAX_VALUES} values");
        }
        let reader = exr::prelude::read().no_deep_data().largest_resolution_level().all_channels();
        let image = reader.first_valid_layer().all_attributes().from_file(path)?;
        let layer = image.layer_data;
        let attribute = |name: &str| layer.attributes.other.get(name.as_bytes());
        if let Some(&AttributeValue::I32(version)) = attribute(VERSION_ATTRIBUTE) {
            ensure!(version <= FORMAT_VERSION, "it has format version {version}, which needs a newer mistrace");
        }
        let source = match attribute(SOURCE_ATTRIBUTE) {
            Some(AttributeValue::Text(json)) => Some(serde_json::from_slice(json.bytes())?),
            _ => None,
        };
        let (frame, corner) = (image.attributes.display_window.size, layer.attributes.layer_position);
        let crop = (frame != layer.size).then(|| Crop {
            corner: [corner.0, corner.1].map(|at| at.max(0) as u32),
            frame: [frame.0 as u32, frame.1 as u32],
        });
        let channels = layer.channel_data.list.into_iter().map(|channel| {
            let values = match channel.sample_data {
                exr::image::FlatSamples::F32(values) => values,
                other => other.values_as_f32().collect(),
            };
            (channel.name.to_string(), values)
        });
        Ok(Self { width: layer.size.0 as u32, height: layer.size.1 as u32, crop, source, channels: channels.collect() })
    }

    /// The channel of this name, or an error that lists those there are.
    pub fn channel(&self, name: &str) -> Result<&[f32]> {
        let names = || self.channels.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        self.channels.get(name).map(Vec::as_slice).with_context(|| format!("no channel {name}, only {}", names()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_fills_exactly_the_room_that_was_claimed() {
        let folder = tempfile::tempdir().unwrap();
        let (path, size, source) = (folder.path().join("a.exr"), [5, 3], Source::default());
        let channel = Channel::new("Y", |at| at as f32);
        write_exr(&path, size, None, &source, vec![&channel]).unwrap();
        let bytes = std::fs::read(path).unwrap();
        assert_eq!(bytes.len() as u64, file_bytes(&header(size, None, &source, &[&channel]).unwrap()).unwrap());
        assert!(bytes.ends_with(&14_f32.to_le_bytes()));
    }
}
