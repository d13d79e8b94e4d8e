use bytemuck::{Pod, Zeroable};
use glam::{DVec3, DVec4};

use crate::math::Rgb;

/// How many of a pixel's brightest samples are kept for the fit of their tail.
pub const TAIL_LENGTH: usize = 32;

const LUMINANCE: DVec3 = DVec3::new(0.2126, 0.7152, 0.0722);

/// Weighted sums over a pixel's samples. The even and the odd samples form two independent halves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Pixel {
    /// `Σ w x` for red, green and blue, and `Σ w x²` for those and luminance.
    sum: [f64; 3],
    squares: [f64; 4],
    /// `Σ w` and `Σ w²`.
    weight: f64,
    weight_squares: f64,
    /// `Σ w` and `Σ w Y` over the even samples.
    even_weight: f64,
    even_sum: f64,
    samples: u32,
    hits: u32,
    /// The samples that met anything which scatters.
    scattered: u32,
    /// The samples whose value was not finite; they count as 0.
    faults: u32,
    /// The largest values of `w Y`, in descending order, as [`pack`] stores them.
    tail: [i16; TAIL_LENGTH],
}

/// Keeps ten binary digits of a number between 2^-32 and 2^32 in a form that sorts as it does.
#[inline]
fn pack(value: f32) -> i16 {
    (((value.to_bits() as i32) >> 14).max(0) - TAIL_OFFSET).clamp(0, i16::MAX.into()) as i16
}

fn unpack(code: i16) -> f64 {
    if code == 0 { 0.0 } else { f32::from_bits(((i32::from(code) + TAIL_OFFSET) << 14) as u32).into() }
}

const TAIL_OFFSET: i32 = (127 - 32) << 9;

impl Pixel {
    #[inline]
    pub fn add(&mut self, radiance: Rgb, weight: f32, has_scattered: bool) {
        let is_finite = radiance.is_finite();
        let (color, weight) = (if is_finite { radiance.as_dvec3() } else { DVec3::ZERO }, f64::from(weight));
        let values = color.extend(color.dot(LUMINANCE));
        self.sum = (DVec3::from(self.sum) + weight * color).into();
        self.squares = (DVec4::from(self.squares) + weight * values * values).into();
        self.weight += weight;
        self.weight_squares += weight * weight;
        if self.samples.is_multiple_of(2) {
            self.even_weight += weight;
            self.even_sum += weight * values.w;
        }
        self.samples += 1;
        self.hits += u32::from(values.w != 0.0);
        self.scattered += u32::from(has_scattered);
        self.faults += u32::from(!is_finite);
        self.insert(pack((weight * values.w) as f32));
    }

    #[inline]
    fn insert(&mut self, code: i16) {
        if code > self.tail[TAIL_LENGTH - 1] {
            let mut before = [i16::MAX; TAIL_LENGTH];
            before[1..].copy_from_slice(&self.tail[..TAIL_LENGTH - 1]);
            self.tail = std::array::from_fn(|i| self.tail[i].max(before[i].min(code)));
        }
    }

    /// Adds the samples of an independent render of the same pixel.
    pub fn merge(&mut self, other: &Self) {
        self.sum = (DVec3::from(self.sum) + DVec3::from(other.sum)).into();
        self.squares = (DVec4::from(self.squares) + DVec4::from(other.squares)).into();
        // After an odd count the other's odd half joins the even one, which keeps the halves equally large.
        let (even_weight, even_sum) = match self.samples % 2 {
            0 => (other.even_weight, other.even_sum),
            _ => (other.weight - other.even_weight, other.luminance_sum() - other.even_sum),
        };
        self.even_weight += even_weight;
        self.even_sum += even_sum;
        self.weight += other.weight;
        self.weight_squares += other.weight_squares;
        self.samples = self.samples.saturating_add(other.samples);
        self.hits = self.hits.saturating_add(other.hits);
        self.scattered = self.scattered.saturating_add(other.scattered);
        self.faults = self.faults.saturating_add(other.faults);
        other.tail.into_iter().for_each(|code| self.insert(code));
    }

    pub fn samples(&self) -> u32 {
        self.samples
    }

    /// The samples that carried light.
    pub fn hits(&self) -> u32 {
        self.hits
    }

    /// The samples whose value was not finite.
    pub fn faults(&self) -> u32 {
        self.faults
    }

    pub fn has_scattered(&self) -> bool {
        self.scattered > 0
    }

    pub fn weight(&self) -> f64 {
        self.weight
    }

    fn luminance_sum(&self) -> f64 {
        DVec3::from(self.sum).dot(LUMINANCE)
    }

    /// The mean's red, green, blue and luminance.
    pub fn mean(&self) -> DVec4 {
        DVec3::from(self.sum).extend(self.luminance_sum()) / self.weight.max(f64::MIN_POSITIVE)
    }

    /// The number of equally weighted samples that would be as good as these.
    fn equivalent_samples(&self) -> f64 {
        self.weight * self.weight / self.weight_squares.max(f64::MIN_POSITIVE)
    }

    /// `Σ w (x - mean)² / Σ w`, with what is only rounding taken for 0.
    fn spread(&self) -> DVec4 {
        let squared_mean = self.mean() * self.mean();
        let spread = DVec4::from(self.squares) / self.weight.max(f64::MIN_POSITIVE) - squared_mean;
        let rounding = squared_mean * f64::EPSILON * (f64::from(self.samples) + 16.0);
        DVec4::select(spread.cmpgt(rounding), spread, DVec4::ZERO)
    }

    /// `s² / N`: the variance of [`Self::mean`] if the samples are independent. It is 0 for a single sample.
    pub fn independent_variance(&self) -> DVec4 {
        self.spread() / (self.equivalent_samples() - 1.0).max(1e-9)
    }

    /// An estimate of the variance of the mean's luminance from the difference between the halves. It is unbiased under
    /// any sampler, but has only one degree of freedom.
    pub fn variance_between_halves(&self) -> f64 {
        let odd_weight = self.weight - self.even_weight;
        let excess = self.even_sum - self.mean().w * self.even_weight;
        if self.samples < 2 { 0.0 } else { excess * excess / (self.even_weight * odd_weight) }
    }

    /// Kish's effective sample size, `(Σ Y)² / Σ Y²`.
    pub fn ess(&self) -> f64 {
        let squared_mean = self.mean().w.powi(2);
        (self.equivalent_samples() * squared_mean / (squared_mean + self.spread().w)).max(0.0).min(self.hits.into())
    }

    /// The largest weighted luminances in descending order, to three digits, with 0 for those that are missing.
    pub fn tail(&self) -> [f64; TAIL_LENGTH] {
        self.tail.map(unpack)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pixel_of(values: impl IntoIterator<Item = f32>) -> Pixel {
        let mut pixel = Pixel::default();
        values.into_iter().for_each(|value| pixel.add(Rgb::splat(value), 1.0, true));
        pixel
    }

    #[test]
    fn statistics_of_four_samples() {
        let pixel = pixel_of([0.0, 0.0, 1.0, 3.0]);
        let measured = [pixel.mean().w, pixel.independent_variance().w, pixel.ess(), pixel.variance_between_halves()];
        assert!(DVec4::from(measured).abs_diff_eq(DVec4::new(1.0, 0.5, 1.6, 0.25), 1e-12), "{measured:?}");
        assert_eq!((pixel.hits(), &pixel.tail()[..3]), (2, &[3.0, 1.0, 0.0][..]));
    }

    #[test]
    fn a_hundred_million_equal_samples_have_their_mean_and_no_variance() {
        let pixel = pixel_of(std::iter::repeat_n(0.1, 100_000_000));
        assert!((pixel.mean().w - 0.1).abs() < 1e-8);
        assert_eq!(pixel.independent_variance(), DVec4::ZERO);
    }

    #[test]
    fn merging_equals_adding() {
        for cut in [16, 17] {
            let values = || (0..64).map(|i| (i * 37 % 64) as f32);
            let (mut merged, whole) = (pixel_of(values().take(cut)), pixel_of(values()));
            merged.merge(&pixel_of(values().skip(cut)));
            assert!(merged.independent_variance().abs_diff_eq(whole.independent_variance(), 1e-9));
            assert!((merged.variance_between_halves() - whole.variance_between_halves()).abs() < 1e-9);
            assert_eq!((merged.samples(), merged.tail()), (64, whole.tail()));
        }
    }

    #[test]
    fn a_fault_is_counted_and_spoils_nothing() {
        let pixel = pixel_of([f32::NAN, 2.0, f32::INFINITY, 2.0]);
        assert_eq!((pixel.faults(), pixel.mean().x), (2, 1.0));
    }
}
