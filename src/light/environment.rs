use std::f32::consts::PI;
use std::sync::Arc;

use glam::{Affine2, Mat3A, Vec2};
use rayon::prelude::*;

use super::regions::{self, Division, edge_height};
use super::{LightNumbers, LightSample};
use crate::description::{Bitmap, Channel, Image, Texture, Wrap};
use crate::math::{Rgb, Vector, angle_in_turns, luminance, safe_sqrt, sin_cos_turns};
use crate::sampling::table::Table;
use crate::texture::TexturePoint;

/// Light from all around. A region picks one of its tiles by power, and a direction in it uniformly.
pub struct Environment {
    map: Texture,
    scale: Rgb,
    to_world: Mat3A,
    to_local: Mat3A,
    /// For each cell of a grid twice as wide as high, the index of its tile.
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
        let map = image.map_or(Texture::grey(1.0), |image| {
            let (channel, wrap) = (Channel::Color, [Wrap::Repeat, Wrap::Clamp]);
            Texture::Bitmap(Bitmap { image, srgb: true, channel, to_uv: Affine2::IDENTITY, wrap, nearest: false })
        });
        let rows = height.next_power_of_two().clamp(32, 512);
        let Division { tiles, mut starts } = regions::divide(&brightness(&map, scale, rows, height), rows);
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
        starts.array_windows().for_each(|&[start, end]| environment.add_region(&tiles[start..end]));
        (mean_brightness > 0.0).then_some(environment)
    }

    fn add_region(&mut self, tiles: &[regions::Tile]) {
        // The floor keeps light that the grid has missed within reach.
        let power = |tile: &regions::Tile| tile.power as f32 + 1e-4 * self.mean_brightness * tile.solid_angle as f32;
        let region = Region {
            first_tile: self.tiles.len(),
            totals: Table::totals(tiles.iter().map(power)).collect(),
            power: tiles.iter().map(power).sum(),
            solid_angle: tiles.iter().map(|tile| tile.solid_angle as f32).sum(),
        };
        for (index, tile) in tiles.iter().enumerate() {
            for row in tile.rows.clone() {
                self.grid[row * 2 * self.rows..][tile.columns.clone()].fill(self.tiles.len() as u32);
            }
            let at =
                |column, row| Vec2::new(column as f32 / (2 * self.rows) as f32, edge_height(row, self.rows) as f32);
            let corner = at(tile.columns.start, tile.rows.start);
            let size = at(tile.columns.end, tile.rows.end) - corner;
            let pdf = Table(&region.totals).probability(index) / (-2.0 * PI * size.x * size.y);
            self.tiles.push(Tile { corner, size, region: self.regions.len() as u32, pdf });
        }
        self.regions.push(region);
    }

    pub fn region_count(&self) -> usize {
        self.regions.len()
    }

    /// A region's power less `compensation` times what it would have at the mean brightness, down to a floor.
    pub fn power(&self, region: usize, compensation: f32) -> f32 {
        let Region { power, solid_angle, .. } = self.regions[region];
        (power - compensation * self.mean_brightness * solid_angle).max((1.0 - compensation) * power)
    }

    /// Where a direction lies on the map.
    #[inline]
    fn place(&self, direction: Vector) -> Vec2 {
        let local = self.to_local * direction;
        Vec2::new(angle_in_turns(local.x, -local.z), 2.0 * angle_in_turns(local.with_y(0.0).length(), local.y))
    }

    #[inline]
    fn radiance_at(&self, place: Vec2) -> Rgb {
        self.scale * self.map.color(&TexturePoint::at(place)).max(Rgb::ZERO)
    }

    pub fn radiance(&self, direction: Vector) -> Rgb {
        self.radiance_at(self.place(direction))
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

    /// The radiance from a direction, its region, and its density given that region.
    #[inline]
    pub fn look_up(&self, direction: Vector) -> (Rgb, usize, f32) {
        let place = self.place(direction);
        let cell = |share: f32, count: usize| ((share * count as f32) as i32 as usize).min(count - 1);
        let tile =
            &self.tiles[self.grid[cell(place.y, self.rows) * 2 * self.rows + cell(place.x, 2 * self.rows)] as usize];
        (self.radiance_at(place), tile.region as usize, tile.pdf)
    }
}

/// The mean luminance in each cell of the grid, from look-ups at least as dense as the texels. They fall on the
/// cells' edges, so that they catch what interpolation spreads from the next cell.
fn brightness(map: &Texture, scale: Rgb, rows: usize, texel_rows: usize) -> Vec<f32> {
    let (steps, columns) = (texel_rows.div_ceil(rows).min(32), 2 * rows);
    let spacing = 1.0 / (steps as f32 * Vec2::new(columns as f32, rows as f32));
    let line = |y: usize| -> Vec<f32> {
        let at = |x: usize| TexturePoint::at(Vec2::new(x as f32, y as f32) * spacing);
        let values: Vec<f32> =
            (0..=columns * steps).map(|x| luminance(scale * map.color(&at(x)).max(Rgb::ZERO))).collect();
        values.windows(steps + 1).step_by(steps).map(|cell| cell.iter().sum()).collect()
    };
    let lines: Vec<Vec<f32>> = (0..rows * steps + 1).into_par_iter().with_min_len(16).map(line).collect();
    let mean = |lines: &[Vec<f32>], x: usize| lines.iter().map(|line| line[x]).sum::<f32>() / (steps + 1).pow(2) as f32;
    lines.windows(steps + 1).step_by(steps).flat_map(|lines| (0..columns).map(move |x| mean(lines, x))).collect()
}
