//! The geometry of Wavefront OBJ files, parsed in parallel.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use glam::{Vec2, Vec3, Vec4};
use rayon::prelude::*;

use super::Polygons;
use super::scanner::Scanner;
use crate::description::{Mesh, SceneError};
use crate::import::Result;
use crate::math::srgb_to_linear;

/// The numbers of a position, a texture coordinate and a normal, from 1; 0 is none.
pub type Corner = [u32; 3];

#[derive(Default)]
pub struct ObjFile {
    positions: Vec<Vec3>,
    uvs: Vec<Vec2>,
    normals: Vec<Vec3>,
    /// Empty, or one for each position.
    colors: Vec<Vec4>,
    pub triangles: Vec<[Corner; 3]>,
    /// Each with the number of triangles before it.
    pub statements: Vec<(usize, Statement)>,
}

pub enum Statement {
    /// `mtllib`, with the rest of its line.
    Library(String),
    /// `usemtl`.
    Material(String),
    /// `s`.
    Smooth(bool),
}

/// What one run of lines holds.
struct Chunk {
    file: ObjFile,
    polygons: Polygons<Corner>,
    ignored: BTreeSet<String>,
}

pub fn parse(path: &Path, bytes: &[u8], warnings: &mut Vec<String>) -> Result<ObjFile> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    parse_in_chunks(path, text.as_bytes(), 1 << 18, warnings)
}

fn parse_in_chunks(path: &Path, bytes: &[u8], size: usize, warnings: &mut Vec<String>) -> Result<ObjFile> {
    // Counting first lets every chunk resolve and check its own indices.
    let spans = split(bytes, size);
    let scanner = |span: &Range<usize>| Scanner { path, bytes: &bytes[..span.end], at: span.start };
    let counts: Vec<_> = spans.par_iter().map(|span| count(scanner(span))).collect();
    let mut starts = vec![[0; 4]];
    for (index, count) in counts.iter().enumerate() {
        starts.push(std::array::from_fn(|kind| starts[index][kind] + count[kind]));
    }
    let totals = starts[counts.len()];
    let parse = |(index, span)| parse_chunk(scanner(span), starts[index], counts[index], totals);
    let chunks: Vec<_> = spans.par_iter().enumerate().map(parse).collect();
    let mut chunks = chunks.into_iter().collect::<Result<Vec<_>>>()?;

    let mut file = ObjFile::default();
    file.positions.reserve_exact(totals[0]);
    file.uvs.reserve_exact(totals[1]);
    file.normals.reserve_exact(totals[2]);
    let coloured = chunks.iter().any(|chunk| !chunk.file.colors.is_empty());
    for Chunk { file: part, .. } in &mut chunks {
        file.positions.extend(std::mem::take(&mut part.positions));
        file.uvs.extend(std::mem::take(&mut part.uvs));
        file.normals.extend(std::mem::take(&mut part.normals));
        if coloured {
            file.colors.append(&mut part.colors);
            file.colors.resize(file.positions.len(), Vec4::ONE);
        }
    }
    file.triangles.reserve_exact(chunks.iter().map(|chunk| chunk.polygons.triangle_count()).sum());
    let mut ignored = BTreeSet::new();
    for chunk in chunks {
        let before = file.triangles.len();
        file.statements.extend(chunk.file.statements.into_iter().map(|(at, statement)| (before + at, statement)));
        file.triangles.extend(chunk.polygons.finish(|corner| file.positions[corner[0] as usize - 1]));
        ignored.extend(chunk.ignored);
    }
    warnings.extend(ignored.iter().map(|keyword| match keyword.as_str() {
        "l" | "p" => "lines and points in OBJ files are not drawn".to_owned(),
        _ => format!("the OBJ statement `{keyword}` is ignored"),
    }));
    match file.triangles.is_empty() && ignored.is_empty() {
        true => Err(SceneError::new(format!("{} has no faces", path.display()))),
        false => Ok(file),
    }
}

/// Runs of whole statements, of about `size` bytes each.
fn split(bytes: &[u8], size: usize) -> Vec<Range<usize>> {
    let (mut spans, mut start) = (Vec::new(), 0);
    while start < bytes.len() {
        let from = bytes.len().min(start + size);
        let mut ends = memchr::memchr_iter(b'\n', &bytes[from..]).map(|length| from + length + 1);
        let end = ends.find(|&end| !bytes[..end].ends_with(b"\\\n") && !bytes[..end].ends_with(b"\\\r\n"));
        spans.push(start..end.unwrap_or(bytes.len()));
        start = end.unwrap_or(bytes.len());
    }
    spans
}

/// The numbers of positions, texture coordinates, normals and faces.
fn count(mut text: Scanner) -> [usize; 4] {
    let mut counts = [0; 4];
    while !text.rest().is_empty() {
        match text.word() {
            b"v" => counts[0] += 1,
            b"vt" => counts[1] += 1,
            b"vn" => counts[2] += 1,
            b"f" => counts[3] += 1,
            _ => {}
        }
        text.finish_line();
    }
    counts
}

fn parse_chunk(mut text: Scanner, before: [usize; 4], counts: [usize; 4], totals: [usize; 4]) -> Result<Chunk> {
    let mut file = ObjFile::default();
    file.positions.reserve_exact(counts[0]);
    file.uvs.reserve_exact(counts[1]);
    file.normals.reserve_exact(counts[2]);
    let (mut polygons, mut ignored, mut corners) = (Polygons::with_capacity(counts[3]), BTreeSet::new(), Vec::new());
    let vector = |text: &mut Scanner| Ok::<_, SceneError>(Vec3::new(text.number()?, text.number()?, text.number()?));
    while !text.rest().is_empty() {
        let keyword = text.word();
        match keyword {
            b"v" => {
                file.positions.push(vector(&mut text)?);
                if let Some(color) = color(&mut text)? {
                    file.colors.resize(file.positions.len() - 1, Vec4::ONE);
                    file.colors.push(color);
                }
            }
            b"vt" => file.uvs.push(Vec2::new(text.number()?, if text.has_word() { text.number()? } else { 0.0 })),
            b"vn" => file.normals.push(vector(&mut text)?),
            b"f" => {
                let so_far =
                    [before[0] + file.positions.len(), before[1] + file.uvs.len(), before[2] + file.normals.len()];
                corners.clear();
                while text.has_word() {
                    corners.push(corner(&mut text, so_far, totals)?);
                }
                if corners.len() < 3 {
                    return Err(text.error(text.at..text.at, "a face needs at least three corners"));
                }
                polygons.push(&corners);
            }
            b"mtllib" | b"usemtl" | b"s" => {
                let rest = String::from_utf8_lossy(&text.bytes[text.finish_line()]);
                let rest = rest.split(" #").next().unwrap_or_default().trim().to_owned();
                let statement = match keyword {
                    b"mtllib" => Statement::Library(rest),
                    b"usemtl" => Statement::Material(rest),
                    _ => Statement::Smooth(rest != "off" && rest != "0"),
                };
                file.statements.push((polygons.triangle_count(), statement));
                continue;
            }
            b"" | b"o" | b"g" | b"\x1a" => {}
            [first, ..]
                if first.is_ascii_lowercase()
                    && keyword.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_') =>
            {
                ignored.insert(String::from_utf8_lossy(keyword).into_owned());
                // Its continuation lines go with it.
                while !text.word().is_empty() {}
            }
            _ => return Err(text.error(text.at - keyword.len()..text.at, "this is not an OBJ statement")),
        }
        text.finish_line();
    }
    // Only a statement that hides on a continuation line can be counted and not read.
    if [file.positions.len(), file.uvs.len(), file.normals.len()] != counts[..3] {
        return Err(SceneError::new(format!("{}: a backslash joins two statements", text.path.display())));
    }
    Ok(Chunk { file, polygons, ignored })
}

/// The sRGB colour that may follow a position. A single number there is a weight, which only curves use.
fn color(text: &mut Scanner) -> Result<Option<Vec4>> {
    let (mut numbers, mut count) = ([0.0; 3], 0);
    while count < 3 && text.has_word() {
        numbers[count] = text.number()?;
        count += 1;
    }
    Ok((count == 3).then(|| {
        let color = Vec3::from(numbers).max(Vec3::ZERO);
        let color = if color.max_element() > 1.0 { (color / 255.0).min(Vec3::ONE) } else { color };
        color.map(srgb_to_linear).extend(1.0)
    }))
}

/// `v`, `v/vt`, `v//vn` or `v/vt/vn`. Negative numbers count back from the last one read.
#[inline]
fn corner(text: &mut Scanner, so_far: [usize; 3], totals: [usize; 4]) -> Result<Corner> {
    let (start, mut corner) = (text.at, [0; 3]);
    for kind in 0..3 {
        // Some exporters refer to texture coordinates or normals without writing any.
        if let Some(written) = text.integer().filter(|_| kind == 0 || totals[kind] > 0) {
            let number = if written < 0 { so_far[kind] as i64 + 1 + written } else { written };
            if number < 1 || number > totals[kind] as i64 {
                let (what, total) = (["vertex", "texture coordinate", "normal"][kind], totals[kind]);
                let message = format!("there is no {what} {written}: the file has {total}, numbered from 1");
                return Err(text.error(start..text.at, message));
            }
            corner[kind] = number as u32;
        }
        if text.peek() != b'/' {
            break;
        }
        text.at += 1;
    }
    if corner[0] == 0 || !text.ends_word(text.at) {
        text.at = start;
        return Err(text.word_error(|word| format!("`{word}` is not a corner such as 1, 1/2, 1//3 or 1/2/3")));
    }
    Ok(corner)
}

impl ObjFile {
    /// The mesh of these runs of triangles, with one vertex for each distinct corner. A missing normal is zero.
    pub fn mesh(&self, runs: &[Range<usize>]) -> Mesh {
        // The vertices that share a position form a list, numbered from 1.
        let mut first = vec![0_u32; self.positions.len() + 1];
        let mut vertices: Vec<(Corner, u32)> = Vec::new();
        let mut vertex = |corner: Corner| {
            let head = &mut first[corner[0] as usize];
            let mut number = *head;
            // The search is bounded, so that the hub of a huge faceted fan does not take quadratic time.
            for _ in 0..32 {
                match vertices.get((number as usize).wrapping_sub(1)) {
                    Some(&(known, _)) if known == corner => return number - 1,
                    Some(&(_, next)) => number = next,
                    None => break,
                }
            }
            vertices.push((corner, *head));
            *head = vertices.len() as u32;
            *head - 1
        };
        let mut triangles = Vec::with_capacity(runs.iter().map(Range::len).sum());
        for run in runs {
            triangles.extend(self.triangles[run.clone()].iter().map(|&[a, b, c]| [vertex(a), vertex(b), vertex(c)]));
        }

        fn gather<T: Copy + Default>(vertices: &[(Corner, u32)], kind: usize, pool: &[T]) -> Vec<T> {
            if pool.is_empty() || vertices.iter().all(|(corner, _)| corner[kind] == 0) {
                return Vec::new();
            }
            let entry = |number: u32| pool.get((number as usize).wrapping_sub(1)).copied().unwrap_or_default();
            vertices.iter().map(|(corner, _)| entry(corner[kind])).collect()
        }
        Mesh {
            positions: gather(&vertices, 0, &self.positions),
            triangles,
            normals: gather(&vertices, 2, &self.normals),
            uvs: gather(&vertices, 1, &self.uvs),
            colors: gather(&vertices, 0, &self.colors),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_of_any_size_give_the_same_triangles() {
        let text =
            "v 0 0 0\nv 1 0 0\nvn 0 0 1\nv 1 1 0\nf -3 -2 -1\nusemtl a b\nv 0 \\\n 1 0\nf 1//1 2//1 \\\r\n3//-1 -1//1";
        for size in 1..text.len() {
            let file = parse_in_chunks(Path::new("a.obj"), text.as_bytes(), size, &mut Vec::new()).unwrap();
            let expected = [
                [[1, 0, 0], [2, 0, 0], [3, 0, 0]],
                [[1, 0, 1], [2, 0, 1], [3, 0, 1]],
                [[1, 0, 1], [3, 0, 1], [4, 0, 1]],
            ];
            assert_eq!(file.triangles, expected);
            assert!(matches!(&file.statements[..], [(1, Statement::Material(name))] if name == "a b"));
            assert_eq!(file.mesh(&[1..2, 2..3]).positions, [Vec3::ZERO, Vec3::X, Vec3::X + Vec3::Y, Vec3::Y]);
        }
    }
}
