//! Values that Mitsuba 3.9.1 gives for the same materials.

use super::*;

/// The cosines of `wo` and `wi`.
const PAIRS: [(f32, f32); 5] = [(0.9, 0.8), (0.2, 0.35), (0.6, -0.8), (-0.8, 0.6), (-0.6, -0.5)];

#[test]
fn values_match() {
    // Red, green and blue are summed.
    let cases: &[(Material, &[f32])] = &[
        (material(gold(rough(Ggx, 0.2, 0.4))), &[1.384, 2.579, 0.0]),
        (material(gold(rough(Beckmann, 0.5, 0.3))), &[1.175, 0.7975, 0.0]),
        (material(glass(1.5, rough(Ggx, 0.3, 0.3))), &[0.09226, 0.2666, 4.208, 7.1, 2.166]),
        (material(glass(1.5, rough(Beckmann, 0.5, 0.5))), &[0.04306, 0.4797, 6.05, 10.21, 1.461]),
        (material(plastic(0.6, 1.5, false, None)), &[0.4634, 0.122, 0.0]),
        (material(plastic(0.6, 1.5, true, None)), &[0.2911, 0.07665, 0.0]),
        (material(plastic(0.6, 1.5, true, rough(Ggx, 0.1, 0.1))), &[0.4668, 0.1675, 0.0]),
        (material(plastic(0.6, 1.5, false, rough(Ggx, 0.5, 0.5))), &[0.2826, 0.2597, 0.0]),
        (material(plastic(0.6, 1.5, false, rough(Beckmann, 0.2, 0.2))), &[0.623, 0.214, 0.0]),
        (material(blend(diffuse(0.6), gold(rough(Ggx, 0.3, 0.3)), 0.3)), &[0.7839, 0.4285, 0.0]),
        (material(principled(0.5, 1.5, 0.0)), &[0.7908, 0.3639, 0.0, 0.0, 0.5511]),
        (material(principled(0.5, 1.5, 0.6)), &[0.6509, 0.2967, 0.7577, 0.9631, 0.7998]),
        (with_relief(diffuse(0.6), normal_map()), &[0.5425, 0.0, 0.0]),
        (with_relief(diffuse(0.6), bump_map()), &[0.4733, 0.2306, 0.0]),
    ];
    for (case, (material, expected)) in cases.iter().enumerate() {
        for (&(cos_o, cos_i), expected) in PAIRS.iter().zip(*expected) {
            let value = material.bsdf(&POINT, direction(cos_o, 0.3)).eval(direction(cos_i, 3.2)).value.element_sum();
            assert!(
                (value - expected).abs() <= 0.003 * expected,
                "case {case} at {cos_o}, {cos_i}: {value} for {expected}"
            );
        }
    }
}
