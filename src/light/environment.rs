use std::f32::consts::PI;
use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use glam::{Affine2, Mat3A, Vec2};
use rayon::prelude::*;

use super::regions::{self, Division, edge_height};
use super::{LightNumbers, LightSample};
use crate::description::{Bitmap, Channel, Image, Wrap};
use crate::math::lanes::{LANES, angle_in_turns, vectors};
use crate::math::{Rgb, Vector, Wave, luminance, safe_sqrt, sin_cos_turns};
use crate::sampling::table::Table;

/// A cell with this share of the power, as in a sun, is cut into [`DETAIL`] by [`DETAIL`] tiles.
const HOT: f32 = 1e-3;
const DETAIL: usize = 8;

/// Marks such a cell in the grid.
const DETAILED: u32 = 1 << 31;

/// Light from all around. A region picks one of its tiles by power, and a direction in it uniformly.
pub struct Environment {
    map: Option<Bitmap>,
    scale: Rgb,
    to_world: Mat3A,
    to_local: Mat3A,
    /// For each cell of a grid twice as wide as high, the index of its tile, or of its first.
    grid: Vec<u32>,
    rows: usize,
    tiles: Vec<Tile>,
    regions: Vec<Region>,
    mean_brightness: f32,
    /// The group of the first region, among all lights' groups.
    pub first_group: usize,
}

struct Tile {
    /// The corner and size, in turns of azimuth and in `cos θ`.
    corner: Vec2,
    size: Vec2,
    region: u32,
    /// Given the region.
    pdf: f32,
}

struct Region {
    first_tile: usize,
    totals: Vec<f32>,
    power: f32,
    solid_angle: f32,
}

impl Environment {
    /// `None` if it is black.
    pub fn new(image: Option<Arc<Image>>, scale: Rgb, to_world: Mat3A) -> Option<Self> {
        let height = image.as_ref().map_or(1, |image| image.height.max(image.width / 2)) as usize;
        let map = image.map(|image| {
            let (channel, wrap) = (Channel::Color, [Wrap::Repeat, Wrap::Clamp]);
            Bitmap { image, srgb: true, channel, to_uv: Affine2::IDENTITY, wrap, nearest: false }
        });
        let rows = height.next_power_of_two().clamp(32, 256);
        let Division { tiles, mut starts } =
            regions::divide(&brightness(&map, scale, rows, 0..rows, 0..2 * rows, height), rows);
        let mean_brightness = tiles.iter().map(|tile| tile.power).sum::<f64>() as f32 / (4.0 * PI);
        let mut environment = Self {
            map,
            scale,
            to_world,
            to_local: to_world.inverse(),
            grid: vec![0; 2 * rows * rows],
            rows,
            tiles: Vec::new(),
            regions: Vec::new(),
            mean_brightness,
            first_group: 0,
        };
        starts.push(tiles.len());
        starts.array_windows().for_each(|&[start, end]| environment.add_region(&tiles[start..end], height));
        (mean_brightness > 0.0).then_some(environment)
    }

    fn add_region(&mut self, tiles: &[regions::Tile], texel_rows: usize) {
        let (first_tile, mut powers) = (self.tiles.len(), Vec::new());
        for regions::Tile { columns, rows, solid_angle, power } in tiles {
            let is_hot = columns.len() * rows.len() == 1 && *power as f32 > HOT * 4.0 * PI * self.mean_brightness;
            for row in rows.clone() {
                self.grid[row * 2 * self.rows..][columns.clone()]
                    .fill(self.tiles.len() as u32 | if is_hot { DETAILED } else { 0 });
            }
            // The floors keep light that the grid has missed within reach.
            let mean = (power / solid_angle) as f32;
            if is_hot {
                let [columns, rows] = [columns, rows].map(|cell| cell.start * DETAIL..cell.end * DETAIL);
                let details =
                    brightness(&self.map, self.scale, self.rows * DETAIL, rows.clone(), columns.clone(), texel_rows);
                for (i, detail) in details.into_iter().enumerate() {
                    let (column, row) = (columns.start + i % DETAIL, rows.start + i / DETAIL);
                    powers.push(
                        (detail + 1e-2 * mean) * self.add_tile(column..column + 1, row..row + 1, self.rows * DETAIL),
                    );
                }
            } else {
                powers.push(
                    (mean + 1e-4 * self.mean_brightness) * self.add_tile(columns.clone(), rows.clone(), self.rows),
                );
            }
        }
        let totals: Vec<f32> = Table::totals(powers.iter().copied()).collect();
        self.tiles[first_tile..].iter_mut().enumerate().for_each(|(i, tile)| tile.pdf *= Table(&totals).probability(i));
        let solid_angle = tiles.iter().map(|tile| tile.solid_angle as f32).sum();
        self.regions.push(Region { first_tile, totals, power: powers.iter().sum(), solid_angle });
    }

    /// Adds a box of a grid with this many rows, with the pdf that it would have alone, and returns its solid angle.
    fn add_tile(&mut self, columns: Range<usize>, rows: Range<usize>, all_rows: usize) -> f32 {
        let at = |column, row| Vec2::new(column as f32 / (2 * all_rows) as f32, edge_height(row, all_rows) as f32);
        let corner = at(columns.start, rows.start);
        let size = at(columns.end, rows.end) - corner;
        let solid_angle = -2.0 * PI * size.x * size.y;
        self.tiles.push(Tile { corner, size, region: self.regions.len() as u32, pdf: 1.0 / solid_angle });
        solid_angle
    }

    pub fn region_count(&self) -> usize {
        self.regions.len()
    }

    /// A region's power less `compensation` times what it would have at the mean brightness, down to a floor.
    pub fn power(&self, region: usize, compensation: f32) -> f32 {
        let Region { power, solid_angle, .. } = self.regions[region];
        (power - compensation * self.mean_brightness * solid_angle).max((1.0 - compensation) * power)
    }

    /// Finds where a wave of directions lie on the map, and starts to read it there.
    #[inline(always)]
    pub fn locate(&self, directions: &[Vector], spots: &mut Wave<Vec2>) {
        dispatch!(Level::new(), simd => locate(simd, &self.to_local, directions, spots));
        if let Some(map) = &self.map {
            for &spot in &*spots {
                map.fetch_ahead(spot);
            }
        }
    }

    #[inline(always)]
    pub fn radiance(&self, spot: Vec2) -> Rgb {
        match &self.map {
            Some(map) => self.scale * map.color(spot).max(Rgb::ZERO),
            None => self.scale,
        }
    }

    #[inline(always)]
    pub fn sample(&self, region: usize, choice: f64, numbers: LightNumbers) -> LightSample {
        let region = &self.regions[region];
        let index = Table(&region.totals).choose(choice);
        let (tile, u) =
            (&self.tiles[region.first_tile + index], numbers.point(Table(&region.totals).rest(index, choice)));
        let Vec2 { x: azimuth, y } = tile.corner + u * tile.size;
        let (radius, (sin, cos)) = (safe_sqrt((1.0 - y) * (1.0 + y)), sin_cos_turns(azimuth));
        let direction = self.to_world * Vector::new(radius * sin, y, -radius * cos);
        LightSample::far(direction, Rgb::splat(tile.pdf * region.power), tile.pdf)
    }

    /// The region of a spot, and its direction's density given that region.
    #[inline(always)]
    pub fn density(&self, spot: Vec2) -> (usize, f32) {
        let cell = |share: f32, count: usize| ((share * count as f32) as i32 as usize).min(count - 1);
        let (x, y) = (cell(spot.x, 2 * self.rows * DETAIL), cell(spot.y, self.rows * DETAIL));
        let entry = self.grid[y / DETAIL * 2 * self.rows + x / DETAIL];
        let within = if entry >= DETAILED { y % DETAIL * DETAIL + x % DETAIL } else { 0 };
        let tile = &self.tiles[(entry & !DETAILED) as usize + within];
        (tile.region as usize, tile.pdf)
    }
}

#[simd]
fn locate<S: Simd>(simd: S, to_local: &Mat3A, directions: &[Vector], spots: &mut Wave<Vec2>) {
    for directions in directions.chunks(LANES) {
        let [x, y, z] = vectors(simd, |lane| to_local * directions[lane.min(directions.len() - 1)]);
        let (u, v) = (angle_in_turns(x, -z), angle_in_turns(x.mul_add(x, z * z).sqrt(), y) * 2.0);
        for lane in 0..directions.len() {
            spots.push(Vec2::new(u[lane], v[lane]));
        }
    }
}

/// The mean luminance in some cells of a grid with `all_rows`, from look-ups at least as dense as the texels. They fall
/// on the cells' edges, so that they catch what interpolation spreads from the next cell.
fn brightness(
    map: &Option<Bitmap>,
    scale: Rgb,
    all_rows: usize,
    rows: Range<usize>,
    columns: Range<usize>,
    texel_rows: usize,
) -> Vec<f32> {
    let steps = texel_rows.div_ceil(all_rows).min(64);
    let spacing = 1.0 / ((steps * all_rows) as f32 * Vec2::new(2.0, 1.0));
    let line = |y: usize| -> Vec<f32> {
        let color = |x: usize| map.as_ref().map_or(Rgb::ONE, |map| map.color(Vec2::new(x as f32, y as f32) * spacing));
        let luminance = |x| luminance(scale * color(x).max(Rgb::ZERO));
        let values: Vec<f32> = (columns.start * steps..=columns.end * steps).map(luminance).collect();
        values.windows(steps + 1).step_by(steps).map(|cell| cell.iter().sum()).collect()
    };
    let lines: Vec<Vec<f32>> =
        (rows.start * steps..rows.end * steps + 1).into_par_iter().with_min_len(16).map(line).collect();
    let mean = |lines: &[Vec<f32>], x: usize| lines.iter().map(|line| line[x]).sum::<f32>() / (steps + 1).pow(2) as f32;
    let width = columns.len();
    lines.windows(steps + 1).step_by(steps).flat_map(|lines| (0..width).map(move |x| mean(lines, x))).collect()
}
