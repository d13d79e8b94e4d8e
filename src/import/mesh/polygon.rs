//! Cuts polygons into triangles.

use std::ops::Range;

use glam::Vec3;

/// Triangles from polygons. Each starts as a fan, since the positions may not be known yet.
pub struct Polygons<Corner> {
    triangles: Vec<[Corner; 3]>,
    /// The triangles of each polygon with more than three corners.
    fans: Vec<Range<usize>>,
}

impl<Corner: Copy> Polygons<Corner> {
    pub fn with_capacity(triangles: usize) -> Self {
        Self { triangles: Vec::with_capacity(triangles), fans: Vec::new() }
    }

    pub fn triangle_count(&self) -> usize {
        self.triangles.len()
    }

    /// Adds a polygon; one with fewer than three corners has no area and adds nothing.
    #[inline]
    pub fn push(&mut self, corners: &[Corner]) {
        match *corners {
            [a, b, c] => self.triangles.push([a, b, c]),
            [first, _, _, _, ..] => {
                let start = self.triangles.len();
                self.triangles.extend(corners[1..].windows(2).map(|edge| [first, edge[0], edge[1]]));
                self.fans.push(start..self.triangles.len());
            }
            _ => {}
        }
    }

    /// The triangles, with every fan that folds over itself cut anew.
    pub fn finish(mut self, position: impl Fn(Corner) -> Vec3) -> Vec<[Corner; 3]> {
        /// Clipping takes quadratic time.
        const MOST_CORNERS: usize = 4096;
        let normal_of = |triangle: &[Corner; 3]| {
            let [a, b, c] = triangle.map(&position);
            (b - a).cross(c - a)
        };
        for fan in self.fans {
            let fan = &mut self.triangles[fan];
            let normal: Vec3 = fan.iter().map(normal_of).sum();
            if fan.len() + 2 <= MOST_CORNERS && fan.iter().any(|triangle| normal_of(triangle).dot(normal) < 0.0) {
                clip_ears(fan, normal.normalize_or_zero(), &position);
            }
        }
        self.triangles
    }
}

/// Meisters' ear clipping. A polygon that crosses itself runs out of ears, and its remainder is cut anywhere.
fn clip_ears<Corner: Copy>(fan: &mut [[Corner; 3]], normal: Vec3, position: impl Fn(Corner) -> Vec3) {
    let corners = fan[0][..2].iter().copied().chain(fan.iter().map(|triangle| triangle[2]));
    let mut ring: Vec<_> = corners.map(|corner| (corner, position(corner))).collect();
    let turn = |a: Vec3, b: Vec3, c: Vec3| (b - a).cross(c - a).dot(normal);
    let (mut at, mut tries_left) = (0, 32 * ring.len());
    for triangle in fan {
        loop {
            at %= ring.len();
            let ear = [0, 1, 2].map(|step| ring[(at + step) % ring.len()]);
            let [a, b, c] = ear.map(|(_, point)| point);
            let covers =
                |p| turn(a, b, p) >= 0.0 && turn(b, c, p) >= 0.0 && turn(c, a, p) >= 0.0 && ![a, b, c].contains(&p);
            if tries_left == 0 || turn(a, b, c) > 0.0 && !ring.iter().any(|&(_, point)| covers(point)) {
                *triangle = ear.map(|(corner, _)| corner);
                ring.remove((at + 1) % ring.len());
                at += ring.len() - 1;
                break;
            }
            at += 1;
            tries_left -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_concave_polygon_keeps_its_area_from_any_first_corner() {
        let comb = [[0, 0], [5, 0], [5, 3], [4, 3], [4, 1], [3, 1], [3, 3], [2, 3], [2, 1], [1, 1], [1, 3], [0, 3]];
        let mut corners = comb.map(|[x, y]| Vec3::new(x as f32, 7.0, y as f32));
        for _ in 0..corners.len() {
            corners.rotate_left(1);
            let mut polygons = Polygons::with_capacity(0);
            polygons.push(&corners);
            let triangles = polygons.finish(|corner| corner);
            assert_eq!(triangles.iter().map(|&[a, b, c]| (b - a).cross(c - a).length() / 2.0).sum::<f32>(), 11.0);
        }
    }
}
