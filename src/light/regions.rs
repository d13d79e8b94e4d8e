//! Divides a latitude-longitude map into boxes of nearly even brightness, and gathers those into regions.

use std::f64::consts::PI;
use std::ops::Range;

/// A box is kept whole if sampling it evenly adds less than this share of the map's power to the deviation.
const TOLERANCE: f64 = 2e-5;

/// A region is divided until its shares of the sphere and of the power add up to less than this.
const REGION_SHARE: f64 = 1.0 / 24.0;

/// No region is divided below this share of the sphere, so that a sun stays in one piece or a few.
const SMALLEST_REGION: f64 = 1.0 / 2048.0;

/// A box of grid cells.
pub struct Tile {
    pub columns: Range<usize>,
    pub rows: Range<usize>,
    pub solid_angle: f64,
    /// Brightness times solid angle.
    pub power: f64,
}

pub struct Division {
    /// In the order of a space-filling curve, so that a stratified number picks well-spread tiles.
    pub tiles: Vec<Tile>,
    /// The first tile of each region.
    pub starts: Vec<usize>,
}

/// `cos θ` along the top edge of a row.
pub fn edge_height(row: usize, rows: usize) -> f64 {
    (PI * row as f64 / rows as f64).cos()
}

/// Divides a grid that is twice as wide as high, and whose height is a power of two.
pub fn divide(brightness: &[f32], rows: usize) -> Division {
    let cell_angle = |row| (edge_height(row, rows) - edge_height(row + 1, rows)) * PI / rows as f64;
    let cell_angles: Vec<f64> = (0..rows).map(cell_angle).collect();
    let row_power = |(row, angle): (&[f32], &f64)| row.iter().map(|&value| f64::from(value)).sum::<f64>() * angle;
    let power = brightness.chunks(2 * rows).zip(&cell_angles).map(row_power).sum::<f64>().max(f64::MIN_POSITIVE);
    let mut division = Division { tiles: Vec::new(), starts: vec![0] };
    Grid { brightness, cell_angles, power }.divide(0..2 * rows, 0..rows, &mut division);
    division
}

struct Grid<'a> {
    brightness: &'a [f32],
    cell_angles: Vec<f64>,
    power: f64,
}

impl Grid<'_> {
    /// Appends the tiles of a box, and returns its solid angle and its first two moments.
    fn divide(&self, columns: Range<usize>, rows: Range<usize>, division: &mut Division) -> [f64; 3] {
        let (first_tile, first_region) = (division.tiles.len(), division.starts.len());
        let halves = |range: &Range<usize>| {
            [range.start..range.start + range.len() / 2, range.start + range.len() / 2..range.end]
        };
        let [solid_angle, power, squares] = if columns.len() * rows.len() == 1 {
            let value = f64::from(self.brightness[rows.start * 2 * self.cell_angles.len() + columns.start]);
            [1.0, value, value * value].map(|moment| moment * self.cell_angles[rows.start])
        } else {
            let [first, second] = if columns.len() > rows.len() {
                halves(&columns).map(|columns| (columns, rows.clone()))
            } else {
                halves(&rows).map(|rows| (columns.clone(), rows))
            };
            let first = self.divide(first.0, first.1, division);
            division.starts.push(division.tiles.len());
            let second = self.divide(second.0, second.1, division);
            std::array::from_fn(|i| first[i] + second[i])
        };
        let share = solid_angle / (4.0 * PI);
        let is_small = share < SMALLEST_REGION || share + power / self.power < REGION_SHARE;
        let is_even = (solid_angle * squares).sqrt() - power < TOLERANCE * self.power;
        if is_small {
            division.starts.truncate(first_region);
        }
        if columns.len() * rows.len() == 1 || (is_small && is_even) {
            division.tiles.truncate(first_tile);
            division.tiles.push(Tile { columns, rows, solid_angle, power });
        }
        [solid_angle, power, squares]
    }
}
