//! Stanford PLY files, as text or binary of either byte order.

use std::ops::Range;
use std::path::Path;

use glam::{Vec2, Vec3, Vec4};

use super::Polygons;
use super::scanner::Scanner;
use crate::description::{Mesh, SceneError, unknown};
use crate::import::Result;
use crate::math::srgb_to_linear;

#[derive(Clone, Copy, PartialEq)]
enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    F32,
    F64,
}

const SCALARS: [(&str, &str, Scalar); 8] = [
    ("char", "int8", Scalar::I8),
    ("uchar", "uint8", Scalar::U8),
    ("short", "int16", Scalar::I16),
    ("ushort", "uint16", Scalar::U16),
    ("int", "int32", Scalar::I32),
    ("uint", "uint32", Scalar::U32),
    ("float", "float32", Scalar::F32),
    ("double", "float64", Scalar::F64),
];

struct Property {
    name: String,
    scalar: Scalar,
    /// The type of the length, if this is a list.
    list: Option<Scalar>,
}

struct Element {
    name: String,
    count: usize,
    properties: Vec<Property>,
    /// Where the header declares it.
    span: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Text,
    LittleEndian,
    BigEndian,
}

pub fn parse(path: &Path, bytes: &[u8], warnings: &mut Vec<String>) -> Result<Mesh> {
    // Only a text file can start with a byte order mark.
    let decoded = encoding_rs::Encoding::for_bom(bytes).map(|_| encoding_rs::UTF_8.decode(bytes).0);
    let mut text = Scanner { path, bytes: decoded.as_ref().map_or(bytes, |text| text.as_bytes()), at: 0 };
    let (encoding, elements) = header(&mut text)?;
    let mut body = Body { text, encoding, element: 0..0 };
    let vertex_count = elements.iter().find(|element| element.name == "vertex").map_or(0, |element| element.count);
    let (mut mesh, mut polygons) = (None, None);
    for element in &elements {
        body.element = element.span.clone();
        if element.count.saturating_mul(element.properties.len()) > body.text.rest().len() {
            let message = format!("the file is too short to hold {} of `{}`", element.count, element.name);
            return Err(body.text.error(element.span.clone(), message));
        }
        match element.name.as_str() {
            "vertex" if mesh.is_none() => mesh = Some(body.vertices(element)?),
            "face" | "tristrips" if polygons.is_none() && element.count > 0 => {
                let paint = element.properties.iter().filter(|each| matches!(&*each.name, "red" | "texcoord"));
                warnings.extend(paint.map(|_| "colours and textures of a PLY's faces are not drawn".to_owned()));
                polygons = Some(body.faces(element, vertex_count)?)
            }
            _ if element.count == 0 || element.properties.is_empty() => {}
            name => {
                warnings.push(format!("the PLY element `{name}` is ignored"));
                (0..element.count).try_for_each(|_| element.properties.iter().try_for_each(|each| body.skip(each)))?;
            }
        }
    }
    let (Some(mut mesh), Some(polygons)) = (mesh, polygons) else {
        return Err(SceneError::new(format!("{} has no faces, and points alone cannot be drawn", path.display())));
    };
    if body.text.rest().trim_ascii().len() > 1 {
        warnings.push(format!("{} goes on after what its header declares; the rest is ignored", path.display()));
    }
    mesh.triangles = polygons.finish(|corner| mesh.positions[corner as usize]);
    Ok(mesh)
}

fn header(text: &mut Scanner) -> Result<(Encoding, Vec<Element>)> {
    let (mut encoding, mut elements, mut started) = (None, Vec::<Element>::new(), false);
    loop {
        let span = text.finish_line();
        let line = String::from_utf8_lossy(&text.bytes[span.clone()]).to_lowercase();
        let fail = |message: &str| text.error(span.clone(), message);
        let scalar = |word: &str| match SCALARS.iter().find(|(old, new, _)| word == *old || word == *new) {
            Some(&(.., scalar)) => Ok(scalar),
            None => Err(fail(&unknown("type", word, SCALARS.map(|(name, ..)| name)))),
        };
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["end_header"] if started => {
                // Binary data may start with what looks like the second half of a CRLF.
                if !text.bytes[..span.start].ends_with(b"\r\n") {
                    text.at = text.at.min(span.end + 1);
                }
                return Ok((encoding.ok_or_else(|| text.error(span, "the header has no format"))?, elements));
            }
            _ if text.rest().is_empty() => return Err(fail("the file ends before `end_header`")),
            [] => {}
            ["ply"] => started = true,
            _ if !started => return Err(fail("a PLY file starts with `ply`")),
            ["comment" | "obj_info", ..] => {}
            ["format", "ascii", _] => encoding = Some(Encoding::Text),
            ["format", "binary_little_endian", _] => encoding = Some(Encoding::LittleEndian),
            ["format", "binary_big_endian", _] => encoding = Some(Encoding::BigEndian),
            ["element", name, count] => {
                let count: u32 = count.parse().map_err(|_| fail("the count must be a whole number below 2^32"))?;
                elements.push(Element { name: name.into(), count: count as usize, properties: Vec::new(), span });
            }
            ["property", ref kind @ .., name] => {
                let (list, scalar) = match *kind {
                    ["list", length, item] => (Some(scalar(length)?), scalar(item)?),
                    [only] => (None, scalar(only)?),
                    _ => return Err(fail("expected `property TYPE NAME` or `property list TYPE TYPE NAME`")),
                };
                let element = elements.last_mut().ok_or_else(|| fail("a property must follow an element"))?;
                element.properties.push(Property { name: name.into(), scalar, list });
            }
            _ => return Err(fail("this is not a line of a PLY header")),
        }
    }
}

struct Body<'a> {
    text: Scanner<'a>,
    encoding: Encoding,
    /// The header's line for the element being read, which errors in binary data point at.
    element: Range<usize>,
}

impl Body<'_> {
    /// An error about the value just read.
    #[cold]
    fn error(&self, message: impl Into<String>) -> SceneError {
        let last = self.text.at.saturating_sub(1)..self.text.at;
        self.text.error(if self.encoding == Encoding::Text { last } else { self.element.clone() }, message)
    }

    /// The next bytes, in little-endian order.
    #[inline(always)]
    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let Some(mut bytes) = self.text.rest().first_chunk().copied() else {
            return Err(self.error("the file ends early"));
        };
        self.text.at += N;
        if self.encoding == Encoding::BigEndian {
            bytes.reverse();
        }
        Ok(bytes)
    }

    fn written_value(&mut self) -> Result<f64> {
        while !self.text.has_word() {
            if self.text.rest().is_empty() {
                return Err(self.error("the file ends early"));
            }
            self.text.finish_line();
        }
        let start = self.text.at;
        if let Some(whole) =
            self.text.integer().filter(|whole| whole.abs() <= 1 << 32 && self.text.ends_word(self.text.at))
        {
            return Ok(whole as f64);
        }
        self.text.at = start;
        self.text.number().map(f64::from)
    }

    #[inline(always)]
    fn value(&mut self, scalar: Scalar) -> Result<f64> {
        Ok(match scalar {
            _ if self.encoding == Encoding::Text => self.written_value()?,
            Scalar::I8 => i8::from_le_bytes(self.take()?).into(),
            Scalar::U8 => u8::from_le_bytes(self.take()?).into(),
            Scalar::I16 => i16::from_le_bytes(self.take()?).into(),
            Scalar::U16 => u16::from_le_bytes(self.take()?).into(),
            Scalar::I32 => i32::from_le_bytes(self.take()?).into(),
            Scalar::U32 => u32::from_le_bytes(self.take()?).into(),
            Scalar::F32 => f32::from_le_bytes(self.take()?).into(),
            Scalar::F64 => f64::from_le_bytes(self.take()?),
        })
    }

    /// How many values the property has here.
    #[inline(always)]
    fn length(&mut self, property: &Property) -> Result<usize> {
        property.list.map_or(Ok(1), |scalar| Ok(self.value(scalar)? as usize))
    }

    /// A count or a property that the header has wrong would otherwise shift every later number in silence.
    #[inline(always)]
    fn end_row(&mut self) -> Result<()> {
        match self.encoding == Encoding::Text && self.text.has_word() {
            true => Err(self.text.word_error(|_| "the rows up to here do not match the header".into())),
            false => Ok(()),
        }
    }

    fn skip(&mut self, property: &Property) -> Result<()> {
        (0..self.length(property)?).try_for_each(|_| self.value(property.scalar).map(drop))
    }

    fn vertices(&mut self, element: &Element) -> Result<Mesh> {
        const SLOTS: [&[&str]; 12] = [
            &["x"],
            &["y"],
            &["z"],
            &["nx"],
            &["ny"],
            &["nz"],
            &["u", "s", "texture_u", "texture_s"],
            &["v", "t", "texture_v", "texture_t"],
            &["red", "r", "diffuse_red"],
            &["green", "g", "diffuse_green"],
            &["blue", "b", "diffuse_blue"],
            &["alpha", "a"],
        ];
        let slot =
            |each: &Property| SLOTS.iter().position(|names| each.list.is_none() && names.contains(&each.name.as_str()));
        let layout: Vec<_> = element.properties.iter().map(|each| (slot(each), each)).collect();
        let scalar = |wanted| layout.iter().find(|(slot, _)| *slot == Some(wanted)).map(|(_, each)| each.scalar);
        let [positions, normals, uvs, colors] =
            [0..3, 3..6, 6..8, 8..11].map(|mut slots| slots.all(|slot| scalar(slot).is_some()));
        if !positions {
            return Err(self.text.error(element.span.clone(), "a vertex needs the properties x, y and z"));
        }
        // Whole-number colours are sRGB-encoded, and floating-point ones are linear.
        let white = |slot| match scalar(slot) {
            Some(Scalar::F32 | Scalar::F64) | None => 1.0,
            Some(Scalar::U16) => 65535.0,
            Some(_) => 255.0,
        };
        let white = Vec4::from([8, 9, 10, 11].map(white));

        let (mut mesh, mut values) = (Mesh::default(), [1.0; SLOTS.len()]);
        mesh.positions.reserve_exact(element.count);
        for number in 0..element.count {
            for &(slot, property) in &layout {
                let Some(slot) = slot else {
                    self.skip(property)?;
                    continue;
                };
                values[slot] = self.value(property.scalar)? as f32;
                if !values[slot].is_finite() {
                    return Err(self.error(format!("`{}` of vertex {number} is not a finite number", property.name)));
                }
            }
            self.end_row()?;
            mesh.positions.push(Vec3::from_slice(&values));
            if normals {
                mesh.normals.push(Vec3::from_slice(&values[3..]));
            }
            if uvs {
                mesh.uvs.push(Vec2::from_slice(&values[6..]));
            }
            if colors {
                let color = (Vec4::from_slice(&values[8..]) / white).max(Vec4::ZERO);
                mesh.colors.push(if white.x > 1.0 {
                    color.truncate().map(srgb_to_linear).extend(color.w)
                } else {
                    color
                });
            }
        }
        Ok(mesh)
    }

    fn faces(&mut self, element: &Element, vertex_count: usize) -> Result<Polygons<u32>> {
        let is_corners =
            |each: &Property| each.list.is_some() && matches!(&*each.name, "vertex_indices" | "vertex_index");
        let Some(wanted) = element.properties.iter().position(is_corners) else {
            return Err(self.text.error(element.span.clone(), "a face needs the list property `vertex_indices`"));
        };
        let strips = element.name == "tristrips";
        let (mut polygons, mut corners) = (Polygons::with_capacity(element.count), Vec::new());
        for face in 0..element.count {
            for (position, property) in element.properties.iter().enumerate() {
                if position != wanted {
                    self.skip(property)?;
                    continue;
                }
                corners.clear();
                for _ in 0..self.length(property)? {
                    let index = self.value(property.scalar)?;
                    if f64::from(index as u32) == index && (index as usize) < vertex_count {
                        corners.push(index as u32);
                    } else if strips && index == -1.0 {
                        corners.clear();
                    } else {
                        let message = format!(
                            "face {face} uses vertex {index}, but the file has {vertex_count}, numbered from 0"
                        );
                        return Err(self.error(message));
                    }
                    if strips && let [.., a, b, c] = corners[..] {
                        polygons.push(&if corners.len() % 2 == 1 { [a, b, c] } else { [b, a, c] });
                    }
                }
                if !strips {
                    polygons.push(&corners);
                }
            }
            self.end_row()?;
        }
        Ok(polygons)
    }
}
