//! Turns spectra into colours. Wavelengths are in nanometres.

use glam::{Mat3A, Vec4, Vec4Swizzles};

use crate::math::Rgb;

/// The CIE 1931 matching functions x, y and z, and illuminant D65, every 10 nm from 380 nm.
#[rustfmt::skip]
const CIE: [[f32; 4]; 41] = [
    [0.001368, 0.0, 0.00645, 0.4998], [0.004243, 0.00012, 0.02005, 0.5465], [0.01431, 0.000396, 0.06785, 0.8275],
    [0.04351, 0.00121, 0.2074, 0.9149], [0.1344, 0.004, 0.6456, 0.9343], [0.2839, 0.0116, 1.386, 0.8668],
    [0.3483, 0.023, 1.747, 1.049], [0.3362, 0.038, 1.772, 1.17], [0.2908, 0.06, 1.669, 1.178],
    [0.1954, 0.09098, 1.288, 1.149], [0.09564, 0.139, 0.813, 1.159], [0.03201, 0.208, 0.4652, 1.088],
    [0.0049, 0.323, 0.272, 1.094], [0.0093, 0.503, 0.1582, 1.078], [0.06327, 0.71, 0.07825, 1.048],
    [0.1655, 0.862, 0.04216, 1.077], [0.2904, 0.954, 0.0203, 1.044], [0.4334, 0.995, 0.00875, 1.04],
    [0.5945, 0.995, 0.0039, 1.0], [0.7621, 0.952, 0.0021, 0.9633], [0.9163, 0.87, 0.00165, 0.9579],
    [1.026, 0.757, 0.0011, 0.8869], [1.062, 0.631, 0.0008, 0.9001], [1.003, 0.503, 0.00034, 0.896],
    [0.8544, 0.381, 0.00019, 0.877], [0.6424, 0.265, 0.0, 0.8329], [0.4479, 0.175, 0.0, 0.837],
    [0.2835, 0.107, 0.0, 0.8003], [0.1649, 0.061, 0.0, 0.8021], [0.0874, 0.032, 0.0, 0.8228],
    [0.04677, 0.017, 0.0, 0.7828], [0.0227, 0.00821, 0.0, 0.6972], [0.01136, 0.004102, 0.0, 0.7161],
    [0.00579, 0.002091, 0.0, 0.7435], [0.002899, 0.001047, 0.0, 0.616], [0.00144, 0.00052, 0.0, 0.6989],
    [0.0006901, 0.0002492, 0.0, 0.7509], [0.0003323, 0.00012, 0.0, 0.6359], [0.0001662, 0.0, 0.0, 0.4642],
    [0.0, 0.0, 0.0, 0.6681], [0.0, 0.0, 0.0, 0.6338],
];

/// Linear Rec. 709 from CIE XYZ.
pub fn xyz_to_rgb(xyz: glam::Vec3A) -> Rgb {
    const ROWS: [f32; 9] =
        [3.240_479, -1.537_15, -0.498_535, -0.969_256, 1.875_991, 0.041_556, 0.055_648, -0.204_043, 1.057_311];
    Mat3A::from_cols_array(&ROWS).transpose() * xyz
}

/// The XYZ of `spectrum`, which is given a wavelength and D65's value there.
fn tristimulus(spectrum: impl Fn(f32, f32) -> f32) -> glam::Vec3A {
    let at = |step: usize| {
        let row = Vec4::from(CIE[step / 10]).lerp(CIE[step / 10 + 1].into(), (step % 10) as f32 / 10.0);
        glam::Vec3A::from(row.xyz()) * spectrum(380.0 + step as f32, row.w)
    };
    (0..400).map(at).sum()
}

/// The colour of a light with this spectrum. A constant 1 has luminance 1, and is slightly pink.
pub fn emission(spectrum: impl Fn(f32) -> f32) -> Rgb {
    xyz_to_rgb(tristimulus(|wavelength, _| spectrum(wavelength)) / tristimulus(|_, _| 1.0).y).max(Rgb::ZERO)
}

/// The colour of a surface with this spectrum in daylight. A constant 1 is white.
pub fn reflectance(spectrum: impl Fn(f32) -> f32) -> Rgb {
    let lit = xyz_to_rgb(tristimulus(|wavelength, daylight| spectrum(wavelength) * daylight));
    (lit / xyz_to_rgb(tristimulus(|_, daylight| daylight))).max(Rgb::ZERO)
}

/// The spectrum that is linear between `(wavelength, value)` samples in rising order, and 0 outside them.
pub fn sampled(samples: &[(f32, f32)]) -> impl Fn(f32) -> f32 {
    move |wavelength| {
        let above = samples.partition_point(|sample| sample.0 <= wavelength);
        match (samples[..above].last(), samples.get(above)) {
            (Some(a), Some(b)) => a.1 + (b.1 - a.1) * (wavelength - a.0) / (b.0 - a.0),
            _ => 0.0,
        }
    }
}

/// Planck's law, in W / (m² sr nm).
pub fn blackbody(kelvin: f32) -> impl Fn(f32) -> f32 {
    move |wavelength| {
        let wavelength = f64::from(wavelength);
        (1.191_043e20 / wavelength.powi(5) / (1.438_777e7 / (wavelength * f64::from(kelvin))).exp_m1()) as f32
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::luminance;

    #[test]
    fn colours_match_known_values() {
        assert!(reflectance(|_| 0.5).abs_diff_eq(Rgb::splat(0.5), 1e-5));
        // Illuminant E, and a ramp as Mitsuba 3.9 converts it.
        assert!(emission(|_| 1.0).abs_diff_eq(Rgb::new(1.2048, 0.9483, 0.9089), 2e-3));
        let ramp = [(400.0, 0.1), (500.0, 0.2), (600.0, 0.9), (700.0, 0.5)];
        assert!(emission(sampled(&ramp)).abs_diff_eq(Rgb::new(1.1193, 0.4777, 0.0829), 4e-3));
        assert!(reflectance(sampled(&ramp)).abs_diff_eq(Rgb::new(0.9774, 0.4950, 0.0999), 4e-3));
        // The sun's surface peaks at 26 kW / (m² sr nm), and 6500 K is nearly white.
        assert!((blackbody(5778.0)(500.0) / 26_376.0 - 1.0).abs() < 1e-3);
        let white = emission(blackbody(6500.0));
        assert!((white / luminance(white)).abs_diff_eq(Rgb::ONE, 0.05));
    }
}
