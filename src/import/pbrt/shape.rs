use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use glam::{Affine3A, Vec2, Vec3};

use super::quadric::{self, Quadric};
use super::statement::{Parameter, Statement};
use super::{Importer, subdivision};
use crate::description::{Emission, Material, Mesh, Object, Scattering, Shape, Texture, unknown};
use crate::import::Result;
use crate::import::mesh::{self, MeshFormat, MeshOptions, Shading};

pub const PLY: MeshOptions = MeshOptions { format: MeshFormat::Ply, shading: Shading::AsGiven, flip_v: false };

const MESHES: [&str; 4] = ["trianglemesh", "bilinearmesh", "loopsubdiv", "plymesh"];
const NOT_DRAWN: [&str; 3] = ["curve", "nurbs", "heightfield"];

impl Importer<'_> {
    pub(super) fn shape(&mut self, s: &Statement) -> Result<()> {
        s.accept(&["faceIndices", "S", "edgelength", "discarddegenerateUVs"]);
        let material = self.masked_material(s)?;
        let radiance = self.state.lamp.iter().map(|lamp| &lamp.emission.radiance);
        let textured = self.scene.materials[material].textures().into_iter().chain(radiance).any(Texture::needs_uv);
        let (shape, local) = match s.name() {
            "plymesh" => (self.ply(s.require("filename")?)?, Affine3A::IDENTITY),
            kind if MESHES.contains(&kind) => (self.mesh(s)?, Affine3A::IDENTITY),
            kind if quadric::KINDS.contains(&kind) => self.quadric(s, textured)?,
            kind if NOT_DRAWN.contains(&kind) => {
                self.inexact(s, "is not drawn");
                return Ok(());
            }
            kind => {
                return Err(s.place.error(unknown("shape", kind, [&MESHES[..], &quadric::KINDS, &NOT_DRAWN].concat())));
            }
        };
        let shape = match shape {
            Shape::Mesh(mesh) if textured && mesh.uvs.is_empty() => {
                let map = || Shape::Mesh(Arc::new(with_default_uvs(&mesh)));
                self.mapped.entry(Arc::as_ptr(&mesh)).or_insert_with(map).clone()
            }
            shape => shape,
        };
        let to_world = self.state.transform * local;
        let emission = self.state.lamp.as_ref().map(|lamp| {
            let scale = Texture::grey(lamp.power.map_or(1.0, |power| power / piece_area(&shape, &to_world)));
            Emission { radiance: lamp.emission.radiance.clone().times(scale), ..lamp.emission }
        });
        let object = Object {
            name: s.string("filename", "")?.to_owned(),
            to_world,
            flip_normals: self.state.reversed,
            emission,
            media: self.state.media.filter(|media| media.inside != media.outside),
            place: self.keep(&s.place),
            ..Object::new(shape, material)
        };
        self.state.group.map_or(&mut self.scene.objects, |group| &mut self.scene.groups[group]).push(object);
        Ok(())
    }

    /// The current material, with the shape's `alpha` as its mask.
    fn masked_material(&mut self, s: &Statement) -> Result<usize> {
        let (plain, mask) = (self.state.material, self.scalar(s, "alpha", 1.0)?);
        let Some(alpha) = s.get("alpha").filter(|_| !mask.is_white()) else { return Ok(plain) };
        if mask.is_black() && self.state.lamp.is_some() && !self.v3 {
            self.warn(&alpha.place, "a lamp with `alpha` 0 shines and casts no shadow, but is still seen".into());
            return Ok(self.scene.add_material(Material::new(Scattering::Invisible)));
        }
        let key = (plain, alpha.string().map_or_else(|_| mask.mean().to_string(), str::to_owned));
        // Version 3 cuts away only what is quite clear.
        let mask = if self.v3 { Texture::Step { value: mask.into(), edge: f32::MIN_POSITIVE } } else { mask };
        Ok(*self.masked.entry(key).or_insert_with(|| {
            let plain = self.scene.materials[plain].clone();
            let opacity = Some(mask.times(plain.opacity.unwrap_or(Texture::grey(1.0))));
            self.scene.add_material(Material { opacity, ..plain })
        }))
    }

    fn quadric(&mut self, s: &Statement, textured: bool) -> Result<(Shape, Affine3A)> {
        let revolution = match quadric::read(s, textured)? {
            Quadric::Exact(shape, transform) => return Ok((shape, transform)),
            Quadric::Revolved(revolution) => revolution,
        };
        let key = format!("{revolution:?}");
        if !self.quadrics.contains_key(&key) {
            let mesh = revolution.mesh();
            self.generate(s, mesh.triangles.len() as u64)?;
            self.quadrics.insert(key.clone(), Shape::Mesh(Arc::new(mesh)));
        }
        Ok((self.quadrics[&key].clone(), Affine3A::IDENTITY))
    }

    /// Keeps a short file from making a huge scene.
    fn generate(&mut self, s: &Statement, triangles: u64) -> Result<()> {
        const MOST: u64 = 1 << 24;
        self.generated = self.generated.saturating_add(triangles);
        match self.generated {
            ..=MOST => Ok(()),
            _ => Err(s.place.error(format!("subdivision and partial quadrics make more than {MOST} triangles"))),
        }
    }

    fn ply(&mut self, name: &Parameter) -> Result<Shape> {
        let loaded = self.files.mesh(&self.path(name)?, PLY).map_err(|error| error.or_at(&name.place))?;
        loaded.warnings.iter().for_each(|warning| self.scene.warn(warning));
        Ok(Shape::Mesh(loaded.mesh))
    }

    fn mesh(&mut self, s: &Statement) -> Result<Shape> {
        let points = s.require("P")?;
        if let Some(shape) = self.meshes.get(&std::ptr::from_ref(points)) {
            return Ok(shape.clone());
        }
        let positions: Vec<_> = points.tuples()?.iter().copied().map(Vec3::from).collect();
        let normals = per_vertex(s.get("N"), positions.len())?;
        let uvs = per_vertex(s.any(&["uv", "st"]), positions.len())?;
        let mut mesh = Mesh { positions, normals, uvs, ..Mesh::default() };
        match s.name() {
            "bilinearmesh" => self.add_patches(s, &mut mesh)?,
            _ => mesh.triangles = faces(s, mesh.positions.len())?,
        }
        if s.name() == "loopsubdiv" {
            let levels = s.count("levels", s.count("nlevels", 3)?)?;
            self.generate(s, (mesh.triangles.len() as u64).saturating_mul(4u64.saturating_pow(levels)))?;
            mesh = subdivision::subdivide(mesh, levels.min(12));
            // pbrt goes round each vertex backwards for its normal, so the front is where the corners run clockwise.
            mesh.triangles.iter_mut().for_each(|corners| corners.reverse());
        }
        mesh::shade(&mut mesh, if s.name() == "loopsubdiv" { Shading::Smooth } else { Shading::AsGiven });
        let shape = Shape::Mesh(Arc::new(mesh));
        self.meshes.insert(points, shape.clone());
        Ok(shape)
    }

    /// Two triangles for each bilinear patch.
    fn add_patches(&mut self, s: &Statement, mesh: &mut Mesh) -> Result<()> {
        let mut patches = faces::<4>(s, mesh.positions.len())?;
        let bent = |patch: &[u32; 4]| {
            let [a, b, c, d] = patch.map(|corner| mesh.positions[corner as usize]);
            (b - a).cross(c - a).normalize_or_zero().dot((d - a).normalize_or_zero()).abs() > 1e-3
        };
        if patches.iter().any(bent) {
            self.warn(&s.place, "a bent bilinear patch is drawn as two triangles".into());
        }
        // Without coordinates, each patch spans the whole texture and so needs corners of its own.
        if mesh.uvs.is_empty() {
            *mesh = unshared(mesh, &mut patches, [Vec2::ZERO, Vec2::X, Vec2::Y, Vec2::ONE]);
        }
        mesh.triangles = patches.into_iter().flat_map(|[a, b, c, d]| [[a, b, d], [a, d, c]]).collect();
        Ok(())
    }
}

/// Vertices for each face alone, with these texture coordinates. The faces are numbered anew.
fn unshared<const N: usize>(mesh: &Mesh, faces: &mut [[u32; N]], uvs: [Vec2; N]) -> Mesh {
    let spread = |all: &[Vec3]| faces.iter().flatten().filter_map(|&i| all.get(i as usize).copied()).collect();
    let (positions, normals) = (spread(&mesh.positions), spread(&mesh.normals));
    faces.as_flattened_mut().iter_mut().zip(0..).for_each(|(corner, index)| *corner = index);
    Mesh { positions, normals, uvs: uvs.repeat(faces.len()), ..Mesh::default() }
}

/// pbrt puts a triangle's third corner at (1, 1), where ours is at (0, 1).
fn with_default_uvs(mesh: &Mesh) -> Mesh {
    let mut triangles = mesh.triangles.clone();
    let vertices = unshared(mesh, &mut triangles, [Vec2::ZERO, Vec2::X, Vec2::ONE]);
    Mesh { triangles, ..vertices }
}

/// A single face needs no indices.
fn faces<const N: usize>(s: &Statement, vertices: usize) -> Result<Vec<[u32; N]>> {
    match s.get("indices") {
        None if vertices == N => Ok(vec![std::array::from_fn(|i| i as u32)]),
        _ => s.require("indices")?.indices(vertices),
    }
}

fn per_vertex<const N: usize, T: From<[f32; N]>>(parameter: Option<&Parameter>, vertices: usize) -> Result<Vec<T>> {
    let Some(parameter) = parameter else { return Ok(Vec::new()) };
    match parameter.tuples()?.get(..vertices) {
        Some(values) => Ok(values.iter().copied().map(T::from).collect()),
        None => parameter.expected(&format!("{N} numbers for each of the {vertices} vertices")),
    }
}

/// The area that pbrt spreads a lamp's power over. To pbrt, each triangle of a mesh is a lamp.
fn piece_area(shape: &Shape, to_world: &Affine3A) -> f32 {
    let [x, y, z] = [to_world.x_axis, to_world.y_axis, to_world.z_axis].map(|axis| axis.length());
    match shape {
        Shape::Mesh(mesh) => {
            let areas = mesh.triangles.iter().map(|triangle| {
                let [a, b, c] = triangle.map(|corner| to_world.transform_point3(mesh.positions[corner as usize]));
                0.5 * f64::from((b - a).cross(c - a).length())
            });
            (areas.sum::<f64>() as f32).max(f32::MIN_POSITIVE) / mesh.triangles.len().max(1) as f32
        }
        Shape::Sphere => 4.0 * PI * x * y,
        Shape::Cylinder => TAU * x * z,
        _ => PI * x * y,
    }
}
