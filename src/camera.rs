//! Turns a pixel and random numbers into a ray.

use std::f32::consts::TAU;

use glam::{Affine3A, IVec2, Mat3A, Vec2};

use crate::description::{self, Film, Filter, FovAxis, Projection};
use crate::math::{BELOW_ONE, Ray, Vector, sin_cos_turns};
use crate::sampling::warp;

#[derive(Clone, Debug)]
pub struct Camera {
    to_world: Affine3A,
    to_local: Affine3A,
    is_perspective: bool,
    /// The picture's centre, in pixels.
    center: Vec2,
    /// A pixel's step in camera space, at unit depth for a perspective camera.
    step: Vec2,
    aperture_radius: f32,
    focus_distance: f32,
    near_clip: f32,
    filter: Filter,
}

impl Camera {
    pub fn new(camera: &description::Camera, film: &Film) -> Self {
        let size = Vec2::new(film.width as f32, film.height as f32);
        let pixels = match camera.axis {
            FovAxis::Width => size.x,
            FovAxis::Height => size.y,
            FovAxis::Diagonal => size.length(),
            FovAxis::Smaller => size.min_element(),
            FovAxis::Larger => size.max_element(),
        };
        let mut to_world = camera.to_world;
        let Mat3A { x_axis, y_axis, z_axis } = to_world.matrix3;
        let extent = match camera.projection {
            Projection::Perspective { fov } => {
                to_world.matrix3 = Mat3A::from_cols(x_axis.normalize(), y_axis.normalize(), z_axis);
                2.0 * (fov.to_radians() / 2.0).tan()
            }
            Projection::Orthographic { extent } => extent,
        };
        to_world.matrix3.z_axis = z_axis.normalize();
        Self {
            to_world,
            to_local: to_world.inverse(),
            is_perspective: matches!(camera.projection, Projection::Perspective { .. }),
            center: size / 2.0,
            step: Vec2::new(1.0, -1.0) * extent / pixels,
            aperture_radius: camera.aperture_radius,
            focus_distance: camera.focus_distance,
            near_clip: camera.near_clip,
            filter: film.filter,
        }
    }

    /// A ray for a pixel. Its offset is drawn in proportion to the filter, so that every sample belongs to one pixel
    /// with weight 1 and pixels stay independent (Ernst, Stamminger and Greiner 2006).
    #[inline]
    pub fn ray(&self, pixel: [u32; 2], on_film: Vec2, on_lens: Vec2) -> Ray {
        let place = Vec2::new(pixel[0] as f32, pixel[1] as f32) + 0.5 - self.center + offset(self.filter, on_film);
        self.ray_through(place * self.step, self.lens_point(on_lens))
    }

    #[inline]
    fn lens_point(&self, u: Vec2) -> Vec2 {
        if self.aperture_radius > 0.0 { self.aperture_radius * warp::disk(u) } else { Vec2::ZERO }
    }

    /// How much a point of the lens tilts the rays through it.
    #[inline]
    fn tilt(&self, on_lens: Vec2) -> Vec2 {
        if self.aperture_radius > 0.0 { -on_lens / self.focus_distance } else { Vec2::ZERO }
    }

    #[inline]
    fn ray_through(&self, place: Vec2, on_lens: Vec2) -> Ray {
        let (start, slope) = if self.is_perspective { (Vec2::ZERO, place) } else { (place, Vec2::ZERO) };
        let (start, slope) = (start + on_lens, slope + self.tilt(on_lens));
        let direction = Vector::new(slope.x, slope.y, -1.0);
        let origin = Vector::new(start.x, start.y, 0.0) + self.near_clip * direction;
        Ray {
            origin: self.to_world.transform_point3a(origin),
            direction: (self.to_world.matrix3 * direction).normalize(),
        }
    }

    /// The reverse of [`Self::ray`]: a ray to a point in view, and a pixel that it could belong to. The pixel is drawn
    /// in proportion to the filter, whose sum over all pixels comes with it.
    #[inline]
    pub fn aim_at(&self, point: Vector, in_filter: Vec2, on_lens: Vec2) -> Option<(IVec2, f32, Ray)> {
        let (local, on_lens) = (self.local(point), self.lens_point(on_lens));
        let across = local.truncate() - on_lens + local.z * self.tilt(on_lens);
        let place = if self.is_perspective { across / -local.z } else { across };
        let in_pixels = place / self.step;
        if !(-local.z > self.near_clip && (in_pixels.abs() - self.center).max_element() < radius(self.filter)) {
            return None;
        }
        let (pixel, weight) = pixel_near(self.filter, in_pixels + self.center - 0.5, in_filter)?;
        Some((pixel, weight, self.ray_through(place, on_lens)))
    }

    /// The area that a pixel covers at a point, across a ray in this direction.
    #[inline]
    pub fn footprint(&self, point: Vector, direction: Vector) -> f32 {
        let (Mat3A { x_axis, y_axis, .. }, depth) = (self.to_world.matrix3, self.local(point).z);
        (self.step.x * if self.is_perspective { depth } else { 1.0 }).powi(2)
            * x_axis.cross(y_axis).dot(direction).abs()
    }

    #[inline]
    fn local(&self, point: Vector) -> Vector {
        self.to_local.matrix3 * (point - self.to_world.translation)
    }

    /// Where a point appears, in pixels from the top left corner, and its depth, which is negative behind the camera.
    pub fn project(&self, point: Vector) -> (Vec2, f32) {
        let local = self.local(point);
        let place = if self.is_perspective { local.truncate() / -local.z } else { local.truncate() };
        (place / self.step + self.center, -local.z)
    }
}

/// A Gaussian filter ends at this many deviations, within which lies `1 - exp(-8)` of it.
const CUTOFF: f32 = 4.0;
const WITHIN_CUTOFF: f32 = 0.999_664_54;

#[inline]
fn radius(filter: Filter) -> f32 {
    match filter {
        Filter::Box => 0.5,
        Filter::Tent { radius } => radius,
        Filter::Gaussian { sigma } => CUTOFF * sigma,
    }
}

/// Draws a pixel in proportion to the density of [`offset`] from its centre to `place`, and gives those densities' sum.
#[inline]
fn pixel_near(filter: Filter, place: Vec2, u: Vec2) -> Option<(IVec2, f32)> {
    let radius = radius(filter);
    let density = |distance: f32| match filter {
        Filter::Box => 1.0,
        Filter::Tent { .. } => (1.0 - distance.abs() / radius) / radius,
        Filter::Gaussian { sigma } => {
            (-0.5 * (distance / sigma).powi(2)).exp() / (sigma * (TAU * WITHIN_CUTOFF).sqrt())
        }
    };
    // One sweep keeps each pixel with its share of the sum so far, and stretches the number for the next.
    let draw = |place: f32, mut u: f32| {
        let (mut kept, mut sum) = (0, 0.0);
        for pixel in (place - radius).floor() as i32 + 1..=(place + radius).floor() as i32 {
            let density = density(place - pixel as f32).max(f32::MIN_POSITIVE);
            sum += density;
            let chance = density / sum;
            (kept, u) =
                if u < chance { (pixel, (u / chance).min(BELOW_ONE)) } else { (kept, (u - chance) / (1.0 - chance)) };
        }
        (kept, sum)
    };
    let ((x, x_sum), (y, y_sum)) = (draw(place.x, u.x), draw(place.y, u.y));
    let is_cut_off = matches!(filter, Filter::Gaussian { .. }) && place.distance(IVec2::new(x, y).as_vec2()) > radius;
    (x_sum * y_sum > 0.0 && !is_cut_off).then_some((IVec2::new(x, y), x_sum * y_sum))
}

#[inline]
fn offset(filter: Filter, u: Vec2) -> Vec2 {
    match filter {
        Filter::Box => u - 0.5,
        Filter::Tent { radius } => (2.0 * u - 1.0).map(|v| (radius * (1.0 - (1.0 - v.abs()).sqrt())).copysign(v)),
        Filter::Gaussian { sigma } => {
            sigma * (-2.0 * (1.0 - u.x * WITHIN_CUTOFF).ln()).sqrt() * Vec2::from(sin_cos_turns(u.y))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filters_have_their_mean_and_variance() {
        let grid = (0..250_000).map(|i| (Vec2::new((i % 500) as f32, (i / 500) as f32) + 0.5) / 500.0);
        let filters = [Filter::Box, Filter::Tent { radius: 2.0 }, Filter::Gaussian { sigma: 0.5 }];
        for (filter, variance) in filters.into_iter().zip([1.0 / 12.0, 4.0 / 6.0, 0.25]) {
            let offsets = grid.clone().map(|u| offset(filter, u).as_dvec2());
            assert!((offsets.clone().sum::<glam::DVec2>() / 250_000.0).length() < 1e-4);
            let measured = offsets.map(|offset| offset * offset).sum::<glam::DVec2>() / 250_000.0;
            assert!((measured / variance - 1.0).length() < 0.01, "{filter:?} {measured}");
        }
    }

    #[test]
    fn the_field_of_view_spans_its_axis_and_pixels_stay_square() {
        let film = Film { width: 64, height: 32, filter: Filter::Box };
        for (axis, width) in [(FovAxis::Width, 2.0), (FovAxis::Height, 4.0), (FovAxis::Smaller, 4.0)] {
            let projection = Projection::Perspective { fov: 90.0 };
            let camera = Camera::new(&description::Camera { projection, axis, ..Default::default() }, &film);
            let corner = camera.ray([0, 0], Vec2::ZERO, Vec2::ZERO).direction;
            assert!((corner / -corner.z).abs_diff_eq(Vector::new(-width / 2.0, width / 4.0, -1.0), 1e-5));
            assert!(camera.project(corner).0.length() < 1e-3);
        }
    }

    #[test]
    fn a_lens_focuses_on_its_plane() {
        let lens = description::Camera { aperture_radius: 0.3, focus_distance: 5.0, ..Default::default() };
        let camera = Camera::new(&lens, &Film::default());
        let [a, b] = [0.1, 0.8].map(|u| camera.ray([9, 70], Vec2::ZERO, Vec2::splat(u)));
        assert!(a.origin.distance(b.origin) > 0.3);
        assert!(a.at(-5.0 / a.direction.z).distance(b.at(-5.0 / b.direction.z)) < 1e-5);
    }
}
