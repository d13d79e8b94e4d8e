//! Learns where one group of lights should send its light paths, from the beams along which camera paths found it.

use std::hint::select_unpredictable;

use glam::{Mat3A, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use crate::math::{BELOW_ONE, Frame, Vector};

/// Fewer beams span no box.
const FEWEST: usize = 3;

/// A box is halved while it has this many beams, down to this depth.
const DIVISIBLE: usize = 24;
const MAX_DEPTH: u32 = 8;

/// Few points fall short of the edges of their region, so a box grows by this many of their spacings.
const MARGIN: f32 = 8.0;

/// A far light's beams are left to camera paths if they meet the aim's plane at a smaller cosine.
const GRAZING: f32 = 0.1;

/// A line along which light arrives at a surface.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Beam {
    pub landing: Vec3,
    /// Towards the light.
    pub direction: Vec3,
}

/// A density over what a light leaves open: a lamp's direction, or the place that a far light's ray passes through.
/// It is even within each box of a k-d tree, and zero between them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aim {
    chart: Chart,
    /// The root comes first.
    nodes: Vec<Node>,
}

/// Gives beams two coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Chart {
    /// Around the beams' mean direction.
    frame: Frame,
    /// For a far light, the coordinates are where a beam crosses the plane through this point. For a lamp they are the
    /// direction, in Lambert's equal-area projection.
    pivot: Option<Vector>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Node {
    /// The first half follows this node, and has this chance.
    Halves {
        axis: u8,
        cut: f32,
        chance: f32,
        second: u32,
    },
    Box {
        corner: Vec2,
        size: Vec2,
    },
}

impl Aim {
    /// Fits weighted beams, unless they are too few.
    pub(super) fn fit(beams: &[(Beam, f32)], is_far: bool) -> Option<Self> {
        let mean: Vector = beams.iter().map(|(beam, weight)| weight * Vector::from(beam.direction)).sum();
        let chart = Chart { frame: Frame::around(mean.try_normalize()?), pivot: is_far.then(|| focus(beams)) };
        let mut points: Vec<_> =
            beams.iter().filter_map(|(beam, weight)| Some((chart.place(beam)?.0, *weight))).collect();
        (points.len() >= FEWEST).then(|| {
            let mut nodes = Vec::new();
            divide(&mut points, [Vec2::NEG_INFINITY, Vec2::INFINITY], 0, &mut nodes);
            Self { chart, nodes }
        })
    }

    /// Per solid angle for a lamp, and per area across the beam for a far light.
    #[inline]
    pub fn density(&self, beam: &Beam) -> f32 {
        let Some((place, mut density)) = self.chart.place(beam) else { return 0.0 };
        let mut index = 0;
        loop {
            match self.nodes[index] {
                Node::Halves { axis, cut, chance, second } => {
                    let is_first = place[usize::from(axis & 1)] < cut;
                    density *= (f32::from(!is_first) - chance).abs();
                    index = select_unpredictable(is_first, index + 1, second as usize);
                }
                Node::Box { corner, size } => {
                    let is_inside = (place.cmpge(corner) & place.cmplt(corner + size)).all();
                    return if is_inside { density / size.element_product() } else { 0.0 };
                }
            }
        }
    }

    /// For a lamp: a direction towards it, and its [`Self::density`].
    pub fn direction(&self, u: Vec2) -> Option<(Vector, f32)> {
        let (place, density) = self.draw(u)?;
        let z = 1.0 - 0.5 * place.length_squared();
        (z > -1.0).then(|| (self.chart.frame.to_world((place * (0.5 + 0.5 * z).sqrt()).extend(z).into()), density))
    }

    /// For a far light in this direction: a point on the beam, and its [`Self::density`].
    pub fn point(&self, direction: Vector, u: Vec2) -> Option<(Vector, f32)> {
        let ((place, density), cosine) = (self.draw(u)?, self.chart.frame.z.dot(direction));
        let point = self.chart.pivot? + self.chart.frame.to_world(place.extend(0.0).into());
        (cosine > GRAZING).then_some((point, density / cosine))
    }

    fn draw(&self, mut u: Vec2) -> Option<(Vec2, f32)> {
        let (mut index, mut probability) = (0, 1.0);
        loop {
            match self.nodes[index] {
                Node::Halves { axis, chance, second, .. } => {
                    let u = &mut u[usize::from(axis & 1)];
                    let is_second = f32::from(*u >= chance);
                    let (start, share) = (is_second * chance, (is_second - chance).abs());
                    index = select_unpredictable(*u < chance, index + 1, second as usize);
                    (*u, probability) = (((*u - start) / share).min(BELOW_ONE), probability * share);
                }
                Node::Box { corner, size } => {
                    let density = probability / size.element_product();
                    return density.is_finite().then_some((corner + u * size, density));
                }
            }
        }
    }
}

impl Chart {
    /// A beam's coordinates, and the factor that turns their density into the beam's.
    #[inline]
    fn place(&self, beam: &Beam) -> Option<(Vec2, f32)> {
        let direction = self.frame.to_local(beam.direction.into());
        let Some(pivot) = self.pivot else {
            return (direction.z > -0.9999).then(|| (direction.truncate() / (0.5 + 0.5 * direction.z).sqrt(), 1.0));
        };
        let offset = self.frame.to_local(Vector::from(beam.landing) - pivot);
        (direction.z > GRAZING).then(|| ((offset - offset.z / direction.z * direction).truncate(), 1.0 / direction.z))
    }
}

/// The point that is nearest to all beams, by least squares: a window, if they came through one.
fn focus(beams: &[(Beam, f32)]) -> Vector {
    let total: f32 = beams.iter().map(|beam| beam.1).sum();
    let middle: Vector = beams.iter().map(|(beam, weight)| weight / total * Vector::from(beam.landing)).sum();
    // The small term keeps the point near the landings if the beams are parallel.
    let (mut matrix, mut pull) = (Mat3A::IDENTITY * 1e-3, Vector::ZERO);
    for &(Beam { landing, direction }, weight) in beams {
        let along = Vector::from(direction);
        let across =
            (Mat3A::IDENTITY - Mat3A::from_cols(along * along.x, along * along.y, along * along.z)) * weight / total;
        (matrix, pull) = (matrix + across, pull + across * (Vector::from(landing) - middle));
    }
    middle + matrix.inverse() * pull
}

/// Appends the tree over weighted points that lie within `limits`.
fn divide(points: &mut [(Vec2, f32)], limits: [Vec2; 2], depth: u32, nodes: &mut Vec<Node>) {
    let corners = [Vec2::INFINITY, Vec2::NEG_INFINITY];
    let [low, high] = points.iter().fold(corners, |[low, high], point| [low.min(point.0), high.max(point.0)]);
    let (count, axis) = (points.len(), (high - low).max_position());
    if count < DIVISIBLE || depth == MAX_DEPTH {
        let margin = (high - low) * MARGIN / (count as f32).max(MARGIN);
        let corner = (low - margin).max(limits[0]);
        return nodes.push(Node::Box { corner, size: (high + margin).min(limits[1]) - corner });
    }

    points.select_nth_unstable_by(count / 2, |a, b| a.0[axis].total_cmp(&b.0[axis]));
    let (first, second) = points.split_at_mut(count / 2);
    let [first_weight, second_weight] = [&first, &second].map(|half| half.iter().map(|point| point.1).sum::<f32>());
    // The few points deep in the tree say little, so the chance is drawn towards a half.
    let share = first_weight / (first_weight + second_weight);
    let (chance, cut) = (0.5 + (share - 0.5) * count as f32 / (count + 2 * DIVISIBLE) as f32, second[0].0[axis]);
    let (index, mut first_limits, mut second_limits) = (nodes.len(), limits, limits);
    (first_limits[1][axis], second_limits[0][axis]) = (cut, cut);
    nodes.push(Node::Box { corner: low, size: Vec2::ZERO });
    divide(first, first_limits, depth + 1, nodes);
    nodes[index] = Node::Halves { axis: axis as u8, cut, chance, second: nodes.len() as u32 };
    divide(second, second_limits, depth + 1, nodes);
}

#[cfg(test)]
mod tests {
    use std::f32::consts::{PI, TAU};

    use super::*;
    use crate::sampling::chi_square::random_numbers;
    use crate::sampling::warp;

    const COUNT: usize = 40_000;

    /// Draws beams, checks their densities, and measures those that `is_inside` takes, with the standard error.
    fn measure(aim: &Aim, draw: impl Fn(Vec2) -> Option<(Beam, f32)>, is_inside: impl Fn(&Beam) -> bool) -> (f32, f32) {
        let beams: Vec<_> = random_numbers(COUNT).filter_map(|(_, u)| draw(u)).collect();
        let lost = beams.iter().filter(|(beam, density)| (aim.density(beam) / density - 1.0).abs() > 1e-3).count();
        assert!(lost < COUNT / 1000, "rounding carries only a few over an edge, not {lost}");
        let weights = beams.iter().filter(|(beam, _)| is_inside(beam)).map(|(_, density)| 1.0 / density);
        (weights.clone().sum::<f32>() / COUNT as f32, weights.map(|w| w * w).sum::<f32>().sqrt() / COUNT as f32)
    }

    #[test]
    fn a_lamp_covers_the_cone_that_it_was_seen_in() {
        let beam = |direction: Vector| Beam { landing: Vec3::ZERO, direction: direction.into() };
        let seen: Vec<_> = random_numbers(2000).map(|(w, u)| (beam(warp::spherical_cap(u, 1.2)), w + u.x)).collect();
        let aim = Aim::fit(&seen, false).unwrap();
        let draw = |u| aim.direction(u).map(|(direction, density)| (beam(direction), density));
        let (solid_angle, error) = measure(&aim, draw, |beam| beam.direction.z > 0.3);
        assert!((solid_angle - 0.7 * TAU).abs() < 4.0 * error && error < 0.05, "{solid_angle} ± {error}");
        assert_eq!(aim.density(&beam(Vector::new(0.1, 0.0, -1.0).normalize())), 0.0);
    }

    #[test]
    fn a_far_light_finds_the_window_that_it_came_through() {
        let window = Vector::new(3.0, 1.0, 5.0);
        let through = |(i, (turn, u)): (usize, (f32, Vec2))| {
            let direction = warp::below_pole(0.1 * (i % 7) as f32 / 6.0, turn);
            let landing = window + Vector::from(warp::disk(u).extend(0.0)) - 9.0 * direction;
            (Beam { landing: landing.into(), direction: direction.into() }, 1.0)
        };
        let aim = Aim::fit(&random_numbers(2000).enumerate().map(through).collect::<Vec<_>>(), true).unwrap();
        let direction = Vector::new(0.6, 0.0, 0.8);
        let draw = |u| {
            aim.point(direction, u)
                .map(|(at, density)| (Beam { landing: at.into(), direction: direction.into() }, density))
        };
        let from_middle = |beam: &Beam| {
            let offset = Vector::from(beam.landing) - window;
            (offset - offset.z / direction.z * direction).length()
        };
        let (area, error) = measure(&aim, draw, |beam| from_middle(beam) < 0.5);
        assert!((area - 0.25 * PI * 0.8).abs() < 4.0 * error && error < 0.01, "{area} ± {error}");
        assert_eq!(measure(&aim, draw, |beam| from_middle(beam) > 2.0).0, 0.0);
    }
}
