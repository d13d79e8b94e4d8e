//! How much light crosses a clear coat. For a rough one this is tabulated, when first needed, for all materials at once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use glam::{FloatExt, Vec2};

use super::microfacet::Microfacets;
use super::{MIN_COSINE, fresnel};
use crate::description::{Distribution, Scattering};
use crate::math::{Vector, safe_sqrt};

/// Cosines from 0 to 1 in a row.
const COSINES: usize = 64;
/// Row `i` is for `√α = i / ROWS_PER_UNIT`.
const ROWS_PER_UNIT: f32 = 32.0;
const ROWS: usize = 64;
/// A Fibonacci lattice: the number of points and the step between them.
const LATTICE: (usize, usize) = (144, 89);

/// The tables of a rough coat, for every roughness.
#[derive(Clone, Debug)]
pub struct Coat {
    distribution: Distribution,
    ior: f32,
    rows: Arc<[OnceLock<Box<Row>>; ROWS]>,
}

#[derive(Debug)]
pub struct Row {
    transmittance: [f32; COSINES],
    internal_reflectance: f32,
}

impl Coat {
    /// The tables that a scattering needs, if any.
    pub fn of(scattering: &Scattering) -> Option<Self> {
        static SHARED: Mutex<BTreeMap<(u8, u32), Coat>> = Mutex::new(BTreeMap::new());
        let Scattering::Plastic { ior, roughness: Some(roughness), .. } = scattering else { return None };
        let (distribution, ior) = (roughness.distribution, *ior);
        let empty = || Self { distribution, ior, rows: Arc::new([const { OnceLock::new() }; ROWS]) };
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        Some(shared.entry((distribution as u8, ior.to_bits())).or_insert_with(empty).clone())
    }

    #[inline]
    fn row(&self, index: usize) -> &Row {
        self.rows[index].get_or_init(|| Box::new(self.tabulate((index as f32 / ROWS_PER_UNIT).powi(2))))
    }

    fn tabulate(&self, alpha: f32) -> Row {
        let facets: [Microfacets; COSINES] = std::array::from_fn(|i| {
            let cosine = (i as f32 / (COSINES - 1) as f32).max(MIN_COSINE);
            let wo = Vector::new(safe_sqrt(1.0 - cosine * cosine), 0.0, cosine);
            Microfacets::new(self.distribution, Vec2::splat(alpha), wo)
        });
        let transmitted = |facets: Microfacets| {
            mean_over_normals(&facets, |normal| {
                let (wi, _) = facets.refract(normal, self.ior)?;
                Some((1.0 - fresnel::dielectric(normal.dot(facets.wo), self.ior)) * facets.unshadowed(wi))
            })
        };
        let reflected_within = |facets: &Microfacets| {
            mean_over_normals(facets, |normal| {
                let (wi, _) = facets.reflect(normal)?;
                Some(fresnel::dielectric(normal.dot(facets.wo), 1.0 / self.ior) * facets.unshadowed(wi))
            })
        };
        let weighted: f32 = facets.iter().map(|facets| 2.0 * facets.wo.z * reflected_within(facets)).sum();
        Row { transmittance: facets.map(transmitted), internal_reflectance: (weighted / COSINES as f32).min(0.999) }
    }
}

/// Integrates over the visible normals. The lattice is drawn towards its edges, where the rare, steep facets are.
fn mean_over_normals(facets: &Microfacets, integrand: impl Fn(Vector) -> Option<f32>) -> f32 {
    let (count, step) = LATTICE;
    let sums: Vec2 = (0..count)
        .map(|i| {
            let t = (Vec2::new(i as f32, (i * step % count) as f32) + 0.5) / count as f32;
            let normal = facets.sample_normal(t * t * (3.0 - 2.0 * t));
            (t * (1.0 - t)).element_product() * Vec2::new(integrand(normal).unwrap_or(0.0), 1.0)
        })
        .sum();
    sums.x / sums.y
}

/// One coat at one roughness.
pub enum Transmittance<'a> {
    Smooth { ior: f32 },
    Rough { rows: [&'a Row; 2], between: f32 },
}

impl<'a> Transmittance<'a> {
    #[inline]
    pub fn new(coats: &'a [Coat], ior: f32, facets: Option<&Microfacets>) -> Self {
        let rough = facets.and_then(|facets| {
            let coat = coats.iter().find(|coat| coat.ior == ior && coat.distribution == facets.distribution)?;
            let (row, between) = cell(facets.mean_alpha().sqrt() * ROWS_PER_UNIT, ROWS);
            Some(Self::Rough { rows: [coat.row(row), coat.row(row + 1)], between })
        });
        rough.unwrap_or(Self::Smooth { ior })
    }

    /// The share of light from outside, at this cosine, that gets through.
    #[inline]
    pub fn at(&self, cosine: f32) -> f32 {
        match self {
            Self::Smooth { ior } => 1.0 - fresnel::dielectric(cosine, *ior),
            Self::Rough { rows, between } => {
                let (i, along) = cell(cosine * (COSINES - 1) as f32, COSINES);
                let of = |row: &Row| row.transmittance[i].lerp(row.transmittance[i + 1], along);
                of(rows[0]).lerp(of(rows[1]), *between)
            }
        }
    }

    /// The share of diffuse light from within that is sent back.
    #[inline]
    pub fn internal_reflectance(&self) -> f32 {
        match self {
            Self::Smooth { ior } => fresnel::diffuse(1.0 / ior),
            Self::Rough { rows: [low, high], between } => {
                low.internal_reflectance.lerp(high.internal_reflectance, *between)
            }
        }
    }
}

/// The entry of a table that precedes a position, and how far on the position is.
#[inline]
fn cell(position: f32, entries: usize) -> (usize, f32) {
    let index = (position as u32).min(entries as u32 - 2);
    (index as usize, (position - index as f32).min(1.0))
}
