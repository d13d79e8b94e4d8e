use glam::{Affine3A, Vec3};

/// The camera looks along its `-z`, with `+x` to the right of the picture and `+y` up. Pixels are square.
#[derive(Clone, Debug, Default)]
pub struct Camera {
    /// May mirror the picture. Any scale is ignored by a perspective camera and widens an orthographic one.
    pub to_world: Affine3A,
    pub projection: Projection,
    /// The side of the picture that the projection's size is measured along.
    pub axis: FovAxis,
    /// The radius of the lens; 0 is a pinhole.
    pub aperture_radius: f32,
    /// The distance of the plane in focus, along the viewing direction.
    pub focus_distance: f32,
    /// Surfaces nearer than this along the viewing direction are not seen directly.
    pub near_clip: f32,
    /// The medium around the camera, an index into [`super::Description::media`].
    pub medium: Option<usize>,
}

impl Camera {
    /// Moves the camera, and keeps the picture mirrored if it was.
    pub fn place(&mut self, to_world: Affine3A) {
        self.to_world =
            to_world * Affine3A::from_scale(Vec3::new(self.to_world.matrix3.determinant().signum(), 1.0, 1.0));
    }

    /// The axis that is nearest to up in the picture. A tilted camera's own up would tilt the horizon once it moved.
    pub fn upright(&self) -> Vec3 {
        let axis = self.to_world.y_axis.abs().max_position();
        Vec3::AXES[axis] * self.to_world.y_axis[axis].signum()
    }
}

/// The placement at `from` whose `-z` points at `at` and whose `+y` is nearest to `up`, as a camera's is. There is none
/// if the two points are one, or `up` lies along the view.
pub fn look_at(from: Vec3, at: Vec3, up: Vec3) -> Option<Affine3A> {
    let back = (from - at).try_normalize()?;
    let right = up.cross(back).try_normalize()?;
    Some(Affine3A::from_cols(right.into(), back.cross(right).into(), back.into(), from.into()))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Projection {
    /// The full angle of view, in degrees.
    Perspective { fov: f32 },
    /// The full extent of the view, in scene units.
    Orthographic { extent: f32 },
}

impl Default for Projection {
    fn default() -> Self {
        Self::Perspective { fov: 40.0 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FovAxis {
    #[default]
    Width,
    Height,
    Diagonal,
    Smaller,
    Larger,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Film {
    pub width: u32,
    pub height: u32,
    pub filter: Filter,
}

impl Default for Film {
    fn default() -> Self {
        Self { width: 768, height: 576, filter: Filter::Box }
    }
}

/// The weight of a sample against its distance from the pixel's centre, in pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Filter {
    Box,
    Tent {
        radius: f32,
    },
    /// Cut off at four standard deviations.
    Gaussian {
        sigma: f32,
    },
}
