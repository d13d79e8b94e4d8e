//! What paths meet at the ends of their rays.

use super::fog::FogPoint;
use super::vertex::Scatterer;
use super::{Path, RAY_WORK, Vertex, Walk};
use crate::bsdf::Bsdf;
use crate::math::{Ray, Rgb, WAVE, Wave, all, mask, places};
use crate::scene::Surface;

impl<'a> Walk<'a, '_> {
    /// Finds the surface, if any, that each path meets.
    #[inline(always)]
    pub(super) fn follow(
        &mut self,
        paths: &[Path],
        rays: &mut Vec<Ray>,
        surfaces: &mut Vec<Wave<Option<Surface<'a>>>>,
    ) {
        rays.clear();
        rays.extend(paths.iter().map(|path| path.ray));
        while surfaces.len() * WAVE < rays.len() {
            surfaces.push(Wave::new());
        }
        for (rays, surfaces) in rays.chunks(WAVE).zip(surfaces) {
            surfaces.clear();
            self.tracer.scene.intersect_all(rays, surfaces);
        }
    }

    /// Adds the emission of the surfaces, or that of the sky and the sun where there is none. Takes paths through the
    /// media on their way first.
    #[inline(always)]
    pub(super) fn add_emitted(
        &mut self,
        paths: &mut [Path<'a>],
        surfaces: &mut [Wave<Option<Surface<'a>>>],
        in_fog: &mut Vec<FogPoint<'a>>,
    ) {
        for (paths, surfaces) in paths.chunks_mut(WAVE).zip(&mut *surfaces) {
            let mut plain = 0;
            for (place, (path, surface)) in paths.iter().zip(&*surfaces).enumerate() {
                self.accounts[path.sample as usize].spend(1, RAY_WORK);
                self.tell(|recorder| {
                    recorder.ray(path, surface.as_ref().map_or(f32::INFINITY, |surface| surface.distance))
                });
                let is_plain = surface
                    .as_ref()
                    .is_none_or(|it| it.part.emission.is_none() & !it.is_passed(&path.ray, path.depth == 1));
                plain |= u64::from(is_plain & path.medium.is_none()) << place;
            }
            for place in places(all(paths.len()) & !plain) {
                self.cross_media(&mut paths[place], &mut surfaces[place], in_fog);
                if let Some(surface) = &surfaces[place] {
                    self.add_lamp(&paths[place], surface);
                }
            }
        }
        if self.tracer.scene.lights.has_far() {
            for (paths, surfaces) in paths.chunks(WAVE).zip(surfaces) {
                self.add_sky(paths, mask(surfaces, Option::is_none));
            }
        }
    }

    /// Looks up the materials, and makes a vertex wherever a surface scatters.
    #[inline(always)]
    pub(super) fn shade<'w>(
        &self,
        paths: &'w [Path<'a>],
        surfaces: &'w [Wave<Option<Surface<'a>>>],
        bsdfs: &'w mut Vec<Bsdf<'a>>,
    ) -> Vec<Vertex<'a, 'w>> {
        bsdfs.resize_with(bsdfs.len().max(paths.len()), Bsdf::black);
        let (mut vertices, mut bsdfs) = (Vec::with_capacity(paths.len()), bsdfs.iter_mut());
        for (paths, surfaces) in paths.chunks(WAVE).zip(surfaces) {
            fetch_textures_ahead(surfaces);
            for (path, surface) in paths.iter().zip(surfaces) {
                let Some(surface) = surface.as_ref().filter(|_| path.depth < self.tracer.max_depth) else { continue };
                let (material, wo) = (&surface.part.material, -path.ray.direction);
                let mut add = |scatterer, albedo, normal, transmits| {
                    if albedo != Rgb::ZERO {
                        let vertex = vertices.push_mut(self.vertex(path, &surface.point, scatterer));
                        (vertex.surface, vertex.albedo, vertex.normal) = (Some(surface), albedo, normal);
                        vertex.lit_side = surface.lit_side(transmits, wo);
                    }
                };
                if let Some((reflectance, normal)) = material.lambert(&surface.shading, wo) {
                    add(Scatterer::Lambert, reflectance, normal, false);
                } else if let Some(bsdf) = bsdfs.next() {
                    material.shade(&surface.shading, wo, bsdf);
                    add(Scatterer::Surface(bsdf), bsdf.albedo(), bsdf.normal(), bsdf.transmits());
                }
            }
        }
        vertices
    }
}

#[inline(always)]
pub(super) fn fetch_textures_ahead(surfaces: &[Option<Surface>]) {
    let is_textured =
        |surface: &Option<Surface>| surface.as_ref().is_some_and(|it| !it.part.material.bitmaps.is_empty());
    for place in places(mask(surfaces, is_textured)) {
        let Some(Surface { part, shading, .. }) = &surfaces[place] else { continue };
        for bitmap in &part.material.bitmaps {
            bitmap.fetch_ahead(shading.texture.uv);
        }
    }
}
