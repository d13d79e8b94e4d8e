//! Binary data: the GLB container, buffers, views into them and accessors.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use super::json::Json;
use crate::description::SceneError;
use crate::import::Result;
use crate::import::files::Files;

/// The JSON and the binary chunk of a GLB file. Any other file is all JSON.
pub fn split<'a>(path: &Path, file: &'a [u8]) -> Result<(&'a [u8], &'a [u8])> {
    let Some(rest) = file.strip_prefix(b"glTF") else { return Ok((file, &[])) };
    let fail = |why: &str| SceneError::new(format!("cannot read {}: {why}", path.display()));
    let word = |at: usize| Some(u32::from_le_bytes(*rest.get(at..)?.first_chunk()?) as usize);
    let chunk =
        |at: usize| word(at).and_then(|length| rest.get(at + 8..)?.get(..length)).ok_or_else(|| fail("it ends early"));
    if word(0).is_some_and(|version| version != 2) {
        return Err(fail("it is not version 2 of glTF"));
    }
    let json = chunk(8)?;
    let after = 16 + json.len();
    Ok((json, if rest.get(after + 4..after + 8) == Some(b"BIN\0") { chunk(after)? } else { &[] }))
}

/// What a `uri` holds or points at, and a name for it.
pub fn fetch(uri: Json, files: &Files) -> Result<(PathBuf, Vec<u8>)> {
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let (text, place) = (uri.string_or("")?, uri.place());
    if let Some(data) = text.strip_prefix("data:") {
        let bytes = data.split_once(";base64,").and_then(|(_, encoded)| BASE64.decode(encoded).ok());
        return Ok((
            place.source.path.clone(),
            bytes.ok_or_else(|| uri.error("the embedded data is not valid base64"))?,
        ));
    } else if text.is_empty() || text.contains("://") {
        return Err(uri.expected("embedded data or a path to a file; nothing is downloaded"));
    }
    // Some exporters forget to escape a percent sign.
    let decoded = percent_encoding::percent_decode_str(text).decode_utf8_lossy();
    let path = files.find(&decoded, &place).or_else(|error| files.find(text, &place).or(Err(error)))?;
    let bytes = files.bytes(&path).map_err(|error| error.or_at(&place))?;
    Ok((path, bytes))
}

pub struct Buffers<'a>(Vec<Cow<'a, [u8]>>);

impl<'a> Buffers<'a> {
    pub fn load(root: Json, binary_chunk: &'a [u8], files: &Files) -> Result<Self> {
        let load = |buffer: Json| match buffer.get("uri").present() {
            Some(uri) => Ok(Cow::Owned(fetch(uri, files)?.1)),
            None => Ok(Cow::Borrowed(binary_chunk)),
        };
        root.get("buffers").items()?.map(load).collect::<Result<_>>().map(Self)
    }

    /// The bytes from `holder`'s offset to the end of its buffer view, and the view's stride, which may be 0.
    pub fn view(&self, holder: Json) -> Result<(&[u8], usize)> {
        let view = holder.get("bufferView").follow("bufferViews")?;
        let buffer = &self.0[view.get("buffer").follow("buffers")?.owner()];
        let (offset, length) = (view.get("byteOffset").whole_or(0)?, view.get("byteLength").whole()?);
        let bytes = buffer.get(offset..).and_then(|rest| rest.get(..length));
        let bytes = bytes.ok_or_else(|| {
            view.error(format!("it goes past the end of its buffer, which has {} bytes", buffer.len()))
        })?;
        Ok((
            bytes.get(holder.get("byteOffset").whole_or(0)?..).unwrap_or_default(),
            view.get("byteStride").whole_or(0)?,
        ))
    }

    /// The accessor with this index, whose elements must have one of `widths` components.
    pub fn accessor(&self, index: Json, widths: &[usize]) -> Result<Accessor<'_>> {
        let json = index.follow("accessors")?;
        let (kind, count) = (json.get("type").string_or("")?, json.get("count").whole()?);
        let kinds = [("SCALAR", 1), ("VEC2", 2), ("VEC3", 3), ("VEC4", 4), ("MAT4", 16)];
        let width = kinds.iter().find(|(known, width)| *known == kind && widths.contains(width)).map(|known| known.1);
        let width = width.ok_or_else(|| json.error(format!("the type `{kind}` does not suit its use")))?;
        let component = Component::of(json)?;
        let size = width * component.size();
        let mut accessor = match json.get("bufferView").present() {
            Some(_) => self.elements(json, component, width, count)?,
            // All zeros. A real mesh has other data for so many elements.
            None if count <= self.0.iter().map(|buffer| buffer.len()).sum::<usize>().max(1 << 16) => {
                Accessor { bytes: vec![0; size].into(), stride: 0, component, width, count, normalized: false }
            }
            None => return Err(json.error(format!("the file is too short for {count} elements"))),
        };
        if let Some(sparse) = json.get("sparse").present() {
            let changes = sparse.get("count").whole()?;
            let places = self.elements(sparse.get("indices"), Component::of(sparse.get("indices"))?, 1, changes)?;
            let values = self.elements(sparse.get("values"), component, width, changes)?;
            let mut bytes: Vec<u8> = (0..count).flat_map(|i| accessor.element(i)).copied().collect();
            for i in 0..changes {
                let slot = bytes.chunks_exact_mut(size).nth(places.index(i) as usize);
                slot.ok_or_else(|| json.error("a sparse index is past the end"))?.copy_from_slice(values.element(i));
            }
            (accessor.bytes, accessor.stride) = (bytes.into(), size);
        }
        Ok(Accessor { normalized: json.get("normalized").flag()?, ..accessor })
    }

    fn elements(&self, holder: Json, component: Component, width: usize, count: usize) -> Result<Accessor<'_>> {
        let ((bytes, stride), size) = (self.view(holder)?, width * component.size());
        let stride = stride.max(size);
        if count > 0 && (count - 1).saturating_mul(stride).saturating_add(size) > bytes.len() {
            return Err(holder.error(format!("its buffer view is too short for {count} elements")));
        }
        Ok(Accessor { bytes: bytes.into(), stride, component, width, count, normalized: false })
    }
}

#[derive(Clone, Copy)]
enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    fn of(holder: Json) -> Result<Self> {
        Ok(match holder.get("componentType").whole()? {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            5125 => Self::U32,
            5126 => Self::F32,
            other => return Err(holder.error(format!("unknown component type {other}"))),
        })
    }

    fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }
}

/// `count` elements, all of which lie within the bytes.
pub struct Accessor<'a> {
    bytes: Cow<'a, [u8]>,
    stride: usize,
    component: Component,
    width: usize,
    normalized: bool,
    pub count: usize,
}

impl Accessor<'_> {
    #[inline]
    fn element(&self, i: usize) -> &[u8] {
        &self.bytes[i * self.stride..][..self.width * self.component.size()]
    }

    /// An element as an unsigned integer.
    #[inline]
    pub fn index(&self, i: usize) -> u32 {
        match *self.element(i) {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]),
            [a, b] => u16::from_le_bytes([a, b]).into(),
            ref byte => byte[0].into(),
        }
    }

    /// An element as numbers, filled up with ones.
    #[inline]
    pub fn numbers<const N: usize>(&self, i: usize) -> [f32; N] {
        let element = self.element(i);
        let scaled = |value: f32, largest: f32| if self.normalized { (value / largest).max(-1.0) } else { value };
        let (pairs, quads) = (element.as_chunks().0, element.as_chunks().0);
        std::array::from_fn(|c| match self.component {
            _ if c >= self.width => 1.0,
            Component::F32 => f32::from_le_bytes(quads[c]),
            Component::U32 => u32::from_le_bytes(quads[c]) as f32,
            Component::I16 => scaled(i16::from_le_bytes(pairs[c]).into(), 32767.0),
            Component::U16 => scaled(u16::from_le_bytes(pairs[c]).into(), 65535.0),
            Component::I8 => scaled(element[c].cast_signed().into(), 127.0),
            Component::U8 => scaled(element[c].into(), 255.0),
        })
    }
}
