//! Decodes PNG, JPEG, Radiance HDR, TGA, BMP, OpenEXR and PFM images.

use std::error::Error;
use std::io::Cursor;
use std::path::Path;

use image::codecs::hdr::HdrDecoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

use super::Result;
use super::files::extension;
use crate::description::{Image, SceneError, Texels, limits};

type Decoded<T> = std::result::Result<T, Box<dyn Error>>;

/// Decodes an image by its content. `path` names it in messages.
pub fn decode(path: &Path, bytes: &[u8]) -> Result<Image> {
    let decoded = match bytes {
        [0x76, 0x2f, 0x31, 0x01, ..] => open_exr(bytes),
        [b'P', b'F' | b'f', ..] => pfm(bytes),
        // Strictly it is `#?RADIANCE`, but Mitsuba and OpenCV write `#?RGBE`.
        [b'#', b'?', ..] => radiance(bytes),
        [0xff, 0xd8, ..] if !jpeg_ends(bytes) => Err("the file ends early".into()),
        _ => common(path, bytes),
    };
    decoded
        .and_then(finite)
        .map_err(|error| SceneError::new(format!("cannot read the image {}: {error}", path.display())))
}

fn finite(image: Image) -> Decoded<Image> {
    if let Texels::Floats(texels) = &image.texels
        && let Some(index) = texels.iter().position(|&texel| !glam::Vec4::from(texel).is_finite())
    {
        let (x, y) = (index % image.width as usize, index / image.width as usize);
        return Err(format!("the pixel at {x},{y} is not finite").into());
    }
    Ok(image)
}

/// The most pixels that a byte holds, in a format that deflates and in one that only counts runs.
const DEFLATED: u64 = 10_000;
const RUN_LENGTH: u64 = 128;

/// Refuses a size before memory is set aside for it.
fn plausible(width: usize, height: usize, file: &[u8], pixels_per_byte: u64) -> Decoded<(u32, u32)> {
    match (width as u64).saturating_mul(height as u64) {
        pixels if pixels == 0 || pixels > limits::IMAGE_PIXELS => {
            Err(format!("it is {width}x{height}, but must have from 1 to {} pixels", limits::IMAGE_PIXELS).into())
        }
        pixels if pixels > (1 << 22) + pixels_per_byte * file.len() as u64 => {
            Err(format!("the file is too short for {width}x{height} pixels").into())
        }
        _ => Ok((width as u32, height as u32)),
    }
}

fn common(path: &Path, bytes: &[u8]) -> Decoded<Image> {
    // TGA has no signature.
    let format = image::guess_format(bytes).ok().or_else(|| ImageFormat::from_extension(extension(path)));
    let format = format.filter(ImageFormat::reading_enabled).ok_or("it is not PNG, JPEG, HDR, TGA, BMP, EXR or PFM")?;
    let decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    texels(decoder, bytes, if matches!(format, ImageFormat::Png | ImageFormat::Jpeg) { DEFLATED } else { RUN_LENGTH })
}

fn radiance(bytes: &[u8]) -> Decoded<Image> {
    texels(HdrDecoder::new_nonstrict(bytes)?, bytes, RUN_LENGTH)
}

/// Whether a JPEG has its end mark. The decoder would fill in what is missing with grey.
fn jpeg_ends(bytes: &[u8]) -> bool {
    // The segments before the scan are skipped, since a thumbnail among them has an end of its own.
    let mut rest = &bytes[2..];
    while let &[0xff, 0xc0..=0xd9 | 0xdb..=0xfe, high, low, ..] = rest {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    memchr::memmem::rfind(rest, &[0xff, 0xd9]).is_some()
}

fn texels(decoder: impl ImageDecoder, bytes: &[u8], packing: u64) -> Decoded<Image> {
    let (width, height) = decoder.dimensions();
    plausible(width as usize, height as usize, bytes, packing)?;
    let color = decoder.color_type();
    let depth = color.bytes_per_pixel() / color.channel_count();
    check_memory(decoder.total_bytes() + 4 * u64::from(depth) * u64::from(width) * u64::from(height))?;
    let texels = match (DynamicImage::from_decoder(decoder)?, depth) {
        (DynamicImage::ImageRgb8(rgb), _) => {
            Texels::Bytes(rgb.as_chunks().0.iter().map(|&[r, g, b]| [r, g, b, 255]).collect())
        }
        (DynamicImage::ImageRgb32F(rgb), _) => {
            Texels::Floats(rgb.as_chunks().0.iter().map(|&[r, g, b]| [r, g, b, 1.0]).collect())
        }
        (other, 1) => Texels::Bytes(quadruples(other.into_rgba8().into_raw())),
        (other, _) => Texels::Words(quadruples(other.into_rgba16().into_raw())),
    };
    Ok(Image { width, height, texels })
}

/// The same memory, four numbers at a time.
fn quadruples<T: bytemuck::Pod>(numbers: Vec<T>) -> Vec<[T; 4]> {
    bytemuck::cast_slice_box(numbers.into_boxed_slice()).into_vec()
}

/// A few kilobytes can unpack to gigabytes.
fn check_memory(bytes: u64) -> Decoded<()> {
    match limits::fits_in_memory(bytes) {
        true => Ok(()),
        false => Err(format!("there is no room for its {} MiB in memory", bytes >> 20).into()),
    }
}

fn open_exr(bytes: &[u8]) -> Decoded<Image> {
    use exr::prelude::*;

    let metadata = MetaData::read_from_buffered(bytes, false)?;
    let header = metadata.headers.first().ok_or("it has no layer")?;
    for layer in &metadata.headers {
        let (width, height) = plausible(layer.layer_size.0, layer.layer_size.1, bytes, DEFLATED)?;
        // The decoder trusts a block's stated length up to this, before it has seen the data.
        if layer.max_block_byte_size() > (1 << 27) + 1000 * bytes.len() {
            return Err(format!("the file is too short for the blocks of its {width}x{height} pixels").into());
        }
    }
    check_memory(16 * header.layer_size.area() as u64)?;
    let names: Vec<_> = header.channels.list.iter().map(|channel| channel.name.to_string()).collect();
    let has = |wanted: &str| names.iter().any(|name| name == wanted);
    let prefixes = names.iter().filter_map(|name| name.strip_suffix('R'));
    let colour = [""].into_iter().chain(prefixes).map(|prefix| ["R", "G", "B"].map(|name| format!("{prefix}{name}")));
    let colour = colour.into_iter().find(|channels| channels.iter().all(|name| has(name)));
    let grey = colour.is_none();
    let [red, green, blue] = match (colour, &names[..]) {
        (Some(channels), _) => channels,
        (None, [only]) if only != "A" => [only.clone(), "-1".into(), "-2".into()],
        (None, _) if has("Y") => ["Y".into(), "-1".into(), "-2".into()],
        _ => return Err(format!("it has neither R, G and B nor Y among its channels ({})", names.join(", ")).into()),
    };
    let [red, green, blue] =
        [red, green, blue].map(|name| Text::new_or_none(name).ok_or("a channel's name is not Latin-1"));
    let image = read()
        .no_deep_data()
        .largest_resolution_level()
        .specific_channels()
        .required(red?)
        .optional(green?, 0.0)
        .optional(blue?, 0.0)
        .optional("A", 1.0)
        .collect_pixels(
            |size, _| (size, vec![[0.0; 4]; size.area()]),
            move |(size, texels), at, (r, g, b, a): (f32, f32, f32, f32)| {
                texels[at.y() * size.width() + at.x()] = if grey { [r, r, r, a] } else { [r, g, b, a] };
            },
        )
        .first_valid_layer()
        .all_attributes()
        .from_buffered(Cursor::new(bytes))?;
    let (size, texels) = image.layer_data.channel_data.pixels;
    Ok(crate::description::Image {
        width: size.width() as u32,
        height: size.height() as u32,
        texels: Texels::Floats(texels),
    })
}

/// A text header of kind, width, height and a scale whose sign gives the byte order; then floats, bottom row first.
fn pfm(bytes: &[u8]) -> Decoded<Image> {
    let mut words = bytes.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).skip(1);
    let mut word = || std::str::from_utf8(words.next().unwrap_or_default());
    let (width, height) = plausible(word()?.parse()?, word()?.parse()?, bytes, 1)?;
    let scale: f32 = word()?.parse()?;
    let channels = if bytes[1] == b'F' { 3 } else { 1 };
    let row = 4 * channels * width as usize;
    let start =
        bytes.len().checked_sub(row * height as usize).filter(|&start| start >= 9).ok_or("the file ends early")?;
    let float = |bytes| scale.abs() * if scale < 0.0 { f32::from_le_bytes(bytes) } else { f32::from_be_bytes(bytes) };
    let pixels = bytes[start..].chunks_exact(row).rev().flat_map(|row| row.as_chunks().0.chunks_exact(channels));
    let texels = pixels.map(|pixel| [float(pixel[0]), float(pixel[1 % channels]), float(pixel[2 % channels]), 1.0]);
    Ok(Image { width, height, texels: Texels::Floats(texels.collect()) })
}
