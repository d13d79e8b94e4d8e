//! Meshes: from a file, from lists, or from a formula.

use std::path::PathBuf;
use std::sync::Arc;

use glam::{Vec2, Vec3};

use super::Reader;
use super::formula::Formula;
use super::table::{Table, Value};
use crate::description::{Mesh, Shape};
use crate::import::Result;
use crate::import::files::Files;
use crate::import::mesh::{MeshFormat, MeshOptions, Polygons, Shading, shade};

fn shading(table: &Table) -> Result<Shading> {
    Ok(match table.optional("smooth", Value::flag)? {
        None => Shading::AsGiven,
        Some(true) => Shading::Smooth,
        Some(false) => Shading::Faceted,
    })
}

/// The mesh file that an object names, and how to read it.
pub fn file(table: &Table, files: &Files) -> Result<Option<(PathBuf, MeshOptions)>> {
    let Some(name) = table.get("file") else { return Ok(None) };
    let path = files.find(&name.text()?, &name.place())?;
    let format = match MeshFormat::of(&path) {
        Some(MeshFormat::Serialized(_)) => MeshFormat::Serialized(table.or("part", |part| part.whole(0), 0)?),
        Some(format) => format,
        None => return Err(name.expected("an .obj, .ply or .serialized file; use `model` for a whole scene")),
    };
    let flip_v = table.flag("flip_v", !matches!(format, MeshFormat::Serialized(_)))?;
    Ok(Some((path, MeshOptions { format, shading: shading(table)?, flip_v })))
}

impl Reader<'_> {
    pub(super) fn mesh(&mut self, table: &Table, kind: &str) -> Result<Shape> {
        // A copy that reuses the first one's mesh reads none of its keys.
        let keys: &[_] = match kind {
            "surface" => &["point", "steps", "smooth"],
            _ if table.get("file").is_some() => &["part", "flip_v", "smooth"],
            _ => &["vertices", "faces", "normals", "uvs", "colors", "smooth"],
        };
        keys.iter().for_each(|key| _ = table.get(key));
        self.once(
            table.value,
            |this| &mut this.reused_meshes,
            |this| {
                if kind == "mesh"
                    && let Some((path, options)) = file(table, &this.loader.files)?
                {
                    let place = table.require("file")?.place();
                    let loaded = this.loader.files.mesh(&path, options).map_err(|error| error.or_at(&place))?;
                    loaded.warnings.iter().for_each(|warning| this.scene.warn(warning));
                    return Ok(Shape::Mesh(loaded.mesh));
                }
                let mut mesh =
                    if kind == "surface" { surface(table, &mut this.surface_points)? } else { listed(table)? };
                shade(&mut mesh, shading(table)?);
                Ok(Shape::Mesh(Arc::new(mesh)))
            },
        )
    }
}

fn listed(table: &Table) -> Result<Mesh> {
    let positions = table.require("vertices")?.items().map(Value::vector).collect::<Result<Vec<_>>>()?;
    fn attribute<'a, T>(
        table: &Table<'a>,
        key: &'static str,
        count: usize,
        read: fn(Value<'a>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let Some(list) = table.get(key) else { return Ok(Vec::new()) };
        let values = list.items().map(read).collect::<Result<Vec<_>>>()?;
        if values.len() == count { Ok(values) } else { Err(list.expected("as long as `vertices`")) }
    }
    let mut polygons = Polygons::with_capacity(0);
    for face in table.require("faces")?.items() {
        let corners = face.wholes(0)?;
        if corners.len() < 3 || corners.iter().any(|&corner| corner as usize >= positions.len()) {
            return Err(face.error(format!(
                "a face is a list of three or more of the {} vertices, numbered from 0",
                positions.len()
            )));
        }
        polygons.push(&corners);
    }
    let color = |value: Value| {
        value.numbers(false).map(glam::Vec4::from).or_else(|_| Ok(super::texture::color(value)?.extend(1.0)))
    };
    Ok(Mesh {
        triangles: polygons.finish(|corner| positions[corner as usize]),
        normals: attribute(table, "normals", positions.len(), Value::vector)?,
        uvs: attribute(table, "uvs", positions.len(), Value::pair)?,
        colors: attribute(table, "colors", positions.len(), color)?,
        positions,
    })
}

/// The surface that `point` sweeps as `u` and `v` run from 0 to 1. `made` counts the points of all surfaces.
fn surface(table: &Table, made: &mut u64) -> Result<Mesh> {
    const MOST_POINTS: u64 = 1 << 22;
    let point = table.require("point")?;
    let steps = table.or("steps", |steps| steps.wholes(1), vec![64])?;
    let (&[across, down] | &[across @ down]) = &steps[..] else {
        return Err(table.require("steps")?.expected("1 or 2 numbers"));
    };
    *made = made.saturating_add((u64::from(across) + 3).saturating_mul(u64::from(down) + 3));
    if *made > MOST_POINTS {
        return Err(point.error(format!("the file's surfaces have more than {MOST_POINTS} points")));
    }
    let (text, mut variables) = (point.text()?, point.scope.variables.borrow().clone());
    let outer = variables.len();
    // Only a formula that can be evaluated without the entry's variables is the same for every copy.
    variables.extend([("u".into(), 0.0), ("v".into(), 0.0)]);
    point.scope.varied.update(|varied| {
        varied || text.contains("random") || Formula::new(&text, &variables[outer..], 0).evaluate().is_err()
    });
    let mut at = |x: i64, y: i64| {
        (variables[outer].1, variables[outer + 1].1) = (x as f64 / f64::from(across), y as f64 / f64::from(down));
        match Formula::new(&text, &variables, point.seed).evaluate().map_err(|message| point.error(message))?[..] {
            [x, y, z] => Ok(glam::DVec3::new(x, y, z).as_vec3()),
            _ => Err(point.expected("a formula for three numbers")),
        }
    };

    // A ring of points beyond the edges makes the normals agree where the surface closes.
    let (columns, rows) = (i64::from(across), i64::from(down));
    let mut grid = Vec::new();
    for (x, y) in (-1..=rows + 1).flat_map(|y| (-1..=columns + 1).map(move |x| (x, y))) {
        grid.push(at(x, y).or_else(|_| at(x.clamp(0, columns), y.clamp(0, rows)))?);
    }
    let grid = |x: i64, y: i64| -> Vec3 { grid[((y + 1) * (columns + 3) + x + 1) as usize] };
    let mut mesh = Mesh::default();
    for (x, y) in (0..=rows).flat_map(|y| (0..=columns).map(move |x| (x, y))) {
        let (here, below) = (mesh.positions.len() as u32, mesh.positions.len() as u32 + across + 1);
        mesh.positions.push(grid(x, y));
        mesh.uvs.push(Vec2::new(x as f32 / across as f32, y as f32 / down as f32));
        mesh.normals.push((grid(x + 1, y) - grid(x - 1, y)).cross(grid(x, y + 1) - grid(x, y - 1)).normalize_or_zero());
        if x < columns && y < rows {
            mesh.triangles.extend([[here, here + 1, below + 1], [here, below + 1, below]]);
        }
    }
    Ok(mesh)
}
