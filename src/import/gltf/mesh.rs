use std::sync::Arc;

use glam::{Affine3A, Mat3A, Mat4, Vec3};

use super::Importer;
use super::data::Accessor;
use super::json::Json;
use crate::description::{Mesh, Object, Shape, limits};
use crate::import::Result;
use crate::import::mesh::{Shading, shade};

const TRIANGLES: usize = 4;
const STRIP: usize = 5;
const FAN: usize = 6;

impl Importer<'_> {
    /// An object for each primitive of a mesh, in the pose that `weights` give its morph targets and `joints` its skin.
    pub(super) fn objects(&mut self, mesh: Json, weights: Json, joints: &[Affine3A]) -> Result<Vec<Object>> {
        let weights =
            weights.present().unwrap_or(mesh.get("weights")).items()?.map(Json::number).collect::<Result<Vec<_>>>()?;
        let mut objects = Vec::new();
        for primitive in mesh.get("primitives").items()? {
            if primitive.get("mode").whole_or(TRIANGLES)? < TRIANGLES {
                self.scene.warn("points and lines are not drawn");
            } else if primitive.get("attributes").get("POSITION").present().is_some() {
                let colored = primitive.get("attributes").get("COLOR_0").present().is_some();
                let surface = self.surface(primitive.get("material"), colored)?;
                let shape = Shape::Mesh(Arc::new(self.primitive(primitive, &weights, joints, surface.uv_set)?));
                objects.push(Object {
                    name: mesh.get("name").string_or("")?.to_owned(),
                    emission: surface.emission,
                    media: surface.media,
                    place: self.keep(mesh),
                    ..Object::new(shape, surface.material)
                });
            }
        }
        Ok(objects)
    }

    fn primitive(
        &mut self,
        primitive: Json,
        weights: &[f32],
        joints: &[Affine3A],
        uv_set: Option<usize>,
    ) -> Result<Mesh> {
        let attributes = primitive.get("attributes");
        let count = self.buffers.accessor(attributes.get("POSITION"), &[3])?.count;
        let indices = primitive.get("indices").present().map(|index| self.buffers.accessor(index, &[1])).transpose()?;
        let mut triangles = triangles(primitive, indices.as_ref(), count)?;
        self.triangles += triangles.len();
        if let Some(bad) = triangles.as_flattened().iter().max().filter(|&&index| index as usize >= count) {
            return Err(primitive.error(format!("there is no vertex number {bad}: the primitive has {count}")));
        } else if self.triangles > limits::TRIANGLES {
            return Err(primitive.error(format!("the scene has more than {} triangles", limits::TRIANGLES)));
        }
        // Primitives may each use a few of one long list of vertices.
        let kept = (triangles.len() < count / 4).then(|| compact(&mut triangles));
        let vertices = Vertices { importer: self, count, kept };

        let mut mesh = Mesh {
            positions: vertices.read(attributes.get("POSITION"), &[3])?,
            normals: vertices.read(attributes.get("NORMAL"), &[3])?,
            uvs: uv_set
                .map_or(Ok(Vec::new()), |set| vertices.read(attributes.get(&format!("TEXCOORD_{set}")), &[2]))?,
            colors: vertices.read(attributes.get("COLOR_0"), &[3, 4])?,
            triangles,
        };
        for (target, &weight) in primitive.get("targets").items()?.zip(weights).filter(|(_, weight)| **weight != 0.0) {
            for (values, name) in [(&mut mesh.positions, "POSITION"), (&mut mesh.normals, "NORMAL")] {
                let moves: Vec<Vec3> = vertices.read(target.get(name), &[3])?;
                values.iter_mut().zip(moves).for_each(|(value, by)| *value += weight * by);
            }
        }
        if !joints.is_empty() {
            vertices.skin(&mut mesh, attributes, joints)?;
        }
        // Exporters write NaN for the normals of degenerate triangles.
        mesh.normals.iter_mut().filter(|normal| !normal.is_finite()).for_each(|normal| *normal = Vec3::ZERO);
        shade(&mut mesh, Shading::AsGiven);
        Ok(mesh)
    }
}

fn triangles(primitive: Json, indices: Option<&Accessor>, vertices: usize) -> Result<Vec<[u32; 3]>> {
    let count = indices.map_or(vertices, |indices| indices.count);
    let corners = |corners: [usize; 3]| corners.map(|i| indices.map_or(i as u32, |indices| indices.index(i)));
    let connected = 0..count.saturating_sub(2);
    Ok(match primitive.get("mode").whole_or(TRIANGLES)? {
        TRIANGLES => (0..count / 3).map(|i| corners([3 * i, 3 * i + 1, 3 * i + 2])).collect(),
        STRIP => connected.map(|i| corners([i, i + 1 + i % 2, i + 2 - i % 2])).collect(),
        FAN => connected.map(|i| corners([i + 1, i + 2, 0])).collect(),
        other => return Err(primitive.error(format!("unknown mode {other}"))),
    })
}

/// Numbers the vertices anew, and returns the old numbers of those in use.
fn compact(triangles: &mut [[u32; 3]]) -> Vec<u32> {
    let mut kept = triangles.as_flattened().to_vec();
    kept.sort_unstable();
    kept.dedup();
    triangles.as_flattened_mut().iter_mut().for_each(|index| *index = kept.partition_point(|old| old < index) as u32);
    kept
}

struct Vertices<'a> {
    importer: &'a Importer<'a>,
    count: usize,
    kept: Option<Vec<u32>>,
}

impl Vertices<'_> {
    /// Moves each vertex by the weighted mean of its joints' transforms.
    fn skin(&self, mesh: &mut Mesh, attributes: Json, joints: &[Affine3A]) -> Result<()> {
        let mut sums = vec![Mat4::ZERO; mesh.positions.len()];
        for set in (0..).take_while(|set| attributes.get(&format!("JOINTS_{set}")).present().is_some()) {
            let read = |name| self.read::<4, [f32; 4]>(attributes.get(&format!("{name}_{set}")), &[4]);
            for ((sum, indices), weights) in sums.iter_mut().zip(read("JOINTS")?).zip(read("WEIGHTS")?) {
                for (index, weight) in indices.into_iter().zip(weights).filter(|(_, weight)| *weight > 0.0) {
                    let missing = || attributes.error(format!("the skin has no joint number {index}"));
                    *sum += Mat4::from(*joints.get(index as usize).ok_or_else(missing)?) * weight;
                }
            }
        }
        // The last entry is the sum of the weights.
        for (i, sum) in sums.into_iter().enumerate().filter(|(_, sum)| sum.w_axis.w > 0.0) {
            let mean = Affine3A::from_mat4(sum / sum.w_axis.w);
            mesh.positions[i] = mean.transform_point3(mesh.positions[i]);
            if let Some(normal) = mesh.normals.get_mut(i) {
                let Mat3A { x_axis: x, y_axis: y, z_axis: z } = mean.matrix3;
                let cofactors = Mat3A::from_cols(y.cross(z), z.cross(x), x.cross(y));
                *normal = (cofactors * *normal).normalize_or_zero() * mean.matrix3.determinant().signum();
            }
        }
        Ok(())
    }

    /// Nothing, if the attribute is absent.
    fn read<const N: usize, T: From<[f32; N]>>(&self, attribute: Json, widths: &[usize]) -> Result<Vec<T>> {
        let Some(index) = attribute.present() else { return Ok(Vec::new()) };
        let accessor = self.importer.buffers.accessor(index, widths)?;
        match &self.kept {
            _ if accessor.count != self.count => Err(attribute.expected("as long as `POSITION`")),
            Some(kept) => Ok(kept.iter().map(|&i| accessor.numbers(i as usize).into()).collect()),
            None => Ok((0..self.count).map(|i| accessor.numbers(i).into()).collect()),
        }
    }
}
