//! Loop's (1987) subdivision surfaces, with Warren's weights.

use glam::Vec3;
use rayon::prelude::*;

use crate::description::Mesh;

/// Splits every triangle in four, `levels` times, and moves the vertices onto the limit surface.
pub fn subdivide(Mesh { mut positions, mut triangles, .. }: Mesh, levels: u32) -> Mesh {
    for _ in 0..levels {
        let sides = sorted_sides(&triangles);
        let mut next = smoothed(&positions, &sides, 1.0 / 8.0, beta);
        let mut middles = vec![[0; 3]; triangles.len()];
        for edge in edges(&sides) {
            let ends: Vec3 = edge[0].ends.iter().map(|&end| positions[end as usize]).sum();
            let facing = |side: &Side| positions[triangles[side.triangle as usize][(side.corner + 2) % 3] as usize];
            edge.iter().for_each(|side| middles[side.triangle as usize][side.corner] = next.len() as u32);
            next.push(if let [a, b] = edge { (3.0 * ends + facing(a) + facing(b)) / 8.0 } else { 0.5 * ends });
        }
        let quarters =
            |([a, b, c], [ab, bc, ca]): ([u32; 3], [u32; 3])| [[a, ab, ca], [ab, b, bc], [ca, bc, c], [ab, bc, ca]];
        (positions, triangles) = (next, triangles.into_iter().zip(middles).flat_map(quarters).collect());
    }
    let limit = |neighbours| 1.0 / (neighbours + 3.0 / (8.0 * beta(neighbours)));
    Mesh { positions: smoothed(&positions, &sorted_sides(&triangles), 1.0 / 5.0, limit), triangles, ..Mesh::default() }
}

fn beta(neighbours: f32) -> f32 {
    if neighbours == 3.0 { 3.0 / 16.0 } else { 3.0 / (8.0 * neighbours) }
}

/// The side of a triangle that starts at one of its corners.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Side {
    ends: [u32; 2],
    triangle: u32,
    corner: usize,
}

fn sorted_sides(triangles: &[[u32; 3]]) -> Vec<Side> {
    let sides = triangles.iter().zip(0..).flat_map(|(corners, triangle)| {
        (0..3).map(move |corner| {
            let (a, b) = (corners[corner], corners[(corner + 1) % 3]);
            Side { ends: [a.min(b), a.max(b)], triangle, corner }
        })
    });
    let mut sides: Vec<_> = sides.collect();
    sides.par_sort_unstable();
    sides
}

/// The sides that coincide. An edge with other than two is a border.
fn edges(sides: &[Side]) -> impl Iterator<Item = &[Side]> {
    sides.chunk_by(|a, b| a.ends == b.ends)
}

/// Moves each vertex towards its neighbours, by a weight for each. One on a border heeds the border alone.
fn smoothed(positions: &[Vec3], sides: &[Side], border_weight: f32, weight: impl Fn(f32) -> f32) -> Vec<Vec3> {
    // The summed offsets of the neighbours and their number, within the surface and along borders.
    let mut pulls = vec![[(Vec3::ZERO, 0.0); 2]; positions.len()];
    for edge in edges(sides) {
        let [a, b] = edge[0].ends.map(|end| end as usize);
        for (from, to) in [(a, b), (b, a)] {
            let (offset, count) = &mut pulls[from][usize::from(edge.len() != 2)];
            *offset += positions[to] - positions[from];
            *count += 1.0;
        }
    }
    let moved = positions.iter().zip(pulls).map(|(&position, pull)| match pull {
        [(offset, count), (_, 0.0)] if count > 0.0 => position + weight(count) * offset,
        [_, (offset, 2.0)] => position + border_weight * offset,
        _ => position,
    });
    moved.collect()
}
