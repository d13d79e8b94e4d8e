use glam::{Affine3A, Vec3};

use super::*;
use crate::description::{Description, Material, Medium, Object, Scattering, Shape, Texture};
use crate::math::Rgb;
use crate::sampling::chi_square::{SIGNIFICANCE, assert_fits, p_value};

/// Tests the directions of each vertex that it hears of, and counts those.
struct Fits(u32);

impl Recorder for Fits {
    fn vertex(&mut self, vertex: &Vertex) {
        let sample = |choice, u| vertex.sample(choice, u).filter(|it| it.pdf.is_finite()).map(|it| it.direction);
        assert_fits("a vertex", sample, |wi| vertex.eval(wi).pdf);
        assert!(p_value(sample, |wi| 1.05 * vertex.eval(wi).pdf) < SIGNIFICANCE, "a wrong scale would show");
        self.0 += 1;
    }
}

#[test]
fn uniform_and_cosine_proposals_follow_their_density() {
    let grey = || Texture::grey(0.4);
    let coated =
        Scattering::Plastic { reflectance: grey(), specular_tint: grey(), ior: 2.0, nonlinear: false, roughness: None };
    let paper = Scattering::Translucent { reflectance: grey(), transmittance: grey() };
    let coated_paper = Scattering::Sum(Box::new(coated.clone()), Box::new(paper));
    for scattering in [coated, coated_paper, Scattering::Invisible] {
        let mut description = Description::default();
        if matches!(scattering, Scattering::Invisible) {
            description.media.push(Medium { absorption: Rgb::ZERO, scattering: Rgb::ONE, anisotropy: 0.5 });
            description.camera.medium = Some(0);
        }
        description.camera.to_world = Affine3A::from_translation(Vec3::Z);
        description.objects.push(Object::new(Shape::Rectangle, 0));
        description.add_material(Material::new(scattering));
        let scene = Scene::new(&description).unwrap();
        for estimator in [Estimator::Uniform, Estimator::Cosine] {
            let (tracer, mut fits) = (Tracer::new(&scene, &scene.film, Strategy::new(estimator), Some(2)), Fits(0));
            tracer.trace([300, 200], Numbers::Independent { seed: 0 }, &mut fits);
            assert_eq!(fits.0, 1);
        }
    }
}
