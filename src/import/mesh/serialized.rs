//! Mitsuba's `.serialized` files: zlib streams of one mesh each, then a table of where they start.

use std::path::Path;

use glam::{Vec2, Vec3};

use crate::description::{Mesh, SceneError};
use crate::import::files::unpack;

const NORMALS: u64 = 0x1;
const UVS: u64 = 0x2;
const COLORS: u64 = 0x8;
const FACETED: u64 = 0x10;
const DOUBLES: u64 = 0x2000;

/// The mesh of this number, and whether it asks to be faceted.
pub fn parse(path: &Path, bytes: &[u8], number: u32) -> Result<(Mesh, bool), SceneError> {
    read(bytes, number.into()).map_err(|why| SceneError::new(format!("cannot read {}: {why}", path.display())))
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, count: u64) -> Result<&'a [u8], &'static str> {
        self.0.split_off(..usize::try_from(count).unwrap_or(usize::MAX)).ok_or("it ends early")
    }

    fn integer(&mut self, size: u64) -> Result<u64, &'static str> {
        Ok(self.take(size)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    fn vectors<T>(
        &mut self,
        count: u64,
        width: u64,
        flags: u64,
        make: fn(&[f32]) -> T,
    ) -> Result<Vec<T>, &'static str> {
        let floats: Vec<_> = if flags & DOUBLES == 0 {
            self.take(count.saturating_mul(4 * width))?.as_chunks().0.iter().map(|&x| f32::from_le_bytes(x)).collect()
        } else {
            self.take(count.saturating_mul(8 * width))?
                .as_chunks()
                .0
                .iter()
                .map(|&x| f64::from_le_bytes(x) as f32)
                .collect()
        };
        match floats.iter().all(|x| x.is_finite()) {
            true => Ok(floats.chunks_exact(width as usize).map(make).collect()),
            false => Err("it holds a number that is not finite"),
        }
    }
}

fn read(bytes: &[u8], number: u64) -> Result<(Mesh, bool), Box<dyn std::error::Error>> {
    let [0x1c, 0x04, version @ (3 | 4), 0, ..] = *bytes else {
        return Err("it is not a serialized mesh of version 3 or 4".into());
    };
    let from_end = |distance: u64, size| {
        let mut table = Reader(bytes);
        table.take((bytes.len() as u64).checked_sub(distance).ok_or("it ends early")?)?;
        table.integer(size)
    };
    let (count, entry) = (from_end(4, 4)?, if version == 4 { 8 } else { 4 });
    let mut packed = Reader(bytes);
    packed.take(match number {
        0 => 4,
        _ if number < count => from_end(4 + entry * (count - number), entry)?.saturating_add(4),
        _ => return Err(format!("there is no mesh {number}: it has {count}, numbered from 0").into()),
    })?;

    let unpacked = unpack(flate2::bufread::ZlibDecoder::new(packed.0), packed.0.len())?;
    let mut data = Reader(&unpacked);
    let flags = data.integer(4)?;
    while version == 4 && data.integer(1)? != 0 {} // The name.
    let (vertices, triangles) = (data.integer(8)?, data.integer(8)?);
    let count = |flag| if flags & flag == 0 { 0 } else { vertices };
    let positions = data.vectors(vertices, 3, flags, Vec3::from_slice)?;
    let normals = data.vectors(count(NORMALS), 3, flags, Vec3::from_slice)?;
    let uvs = data.vectors(count(UVS), 2, flags, Vec2::from_slice)?;
    let colors = data.vectors(count(COLORS), 3, flags, |rgb| Vec3::from_slice(rgb).extend(1.0))?;
    let indices: &[[[u8; 4]; 3]] = data.take(triangles.saturating_mul(12))?.as_chunks().0.as_chunks().0;
    let triangles: Vec<_> = indices.iter().map(|triangle| triangle.map(u32::from_le_bytes)).collect();
    if let Some(index) = triangles.as_flattened().iter().find(|&&index| u64::from(index) >= vertices) {
        return Err(format!("a triangle uses vertex {index}, but there are {vertices}").into());
    }
    Ok((Mesh { positions, triangles, normals, uvs, colors }, flags & FACETED != 0))
}
