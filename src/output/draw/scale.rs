//! Linear and logarithmic scales, their ticks, and numbers as people read them.

/// Takes values to positions from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    pub low: f64,
    pub high: f64,
    pub log: bool,
}

impl Scale {
    pub fn linear(low: f64, high: f64) -> Self {
        Self { low, high, log: false }
    }

    pub fn log(low: f64, high: f64) -> Self {
        Self { low, high, log: true }
    }

    /// A value outside the scale falls outside 0 to 1; on a logarithmic scale 0 and less lie at minus infinity.
    pub fn position(self, value: f64) -> f64 {
        (self.warp(value) - self.warp(self.low)) / (self.warp(self.high) - self.warp(self.low))
    }

    /// The inverse of [`Scale::position`].
    pub fn value(self, position: f64) -> f64 {
        let warped = self.warp(self.low) * (1.0 - position) + self.warp(self.high) * position;
        if self.log { 10f64.powf(warped) } else { warped }
    }

    fn warp(self, value: f64) -> f64 {
        if !self.log {
            value
        } else if value <= 0.0 {
            f64::NEG_INFINITY
        } else {
            value.log10()
        }
    }

    /// Round values on the scale with their labels, at most `most` of them.
    pub fn ticks(self, most: usize) -> Vec<(f64, String)> {
        let most = most.max(3);
        let multiples = |low: f64, high: f64, step: f64| {
            let whole = (low / step - 1e-6).ceil() as i64..=(high / step + 1e-6).floor() as i64;
            whole.take(most + 1).map(move |count| count as f64 * step)
        };
        let (low, high) = (self.warp(self.low), self.warp(self.high));
        if self.log && high - low > 0.6 {
            let in_each_decade = |factors: &[f64]| -> Vec<f64> {
                let values =
                    multiples(low.floor(), high, 1.0).flat_map(|e| factors.iter().map(move |f| f * 10f64.powf(e)));
                values.filter(|&value| (-1e-6..=1.000_001).contains(&self.position(value))).collect()
            };
            let between = [in_each_decade(&[1.0, 2.0, 5.0]), in_each_decade(&[1.0, 3.0])];
            if let Some(values) = between.iter().find(|values| high - low < 2.0 && values.len() <= most) {
                return values.iter().map(|&value| (value, number(value))).collect();
            }
            let step = (1..1000).map(f64::from).find(|&step| multiples(low, high, step).count() <= most);
            let plain = low > -2.5 && high < 3.5;
            let label =
                |exponent: f64| if plain { number(10f64.powf(exponent)) } else { power_of_ten(exponent as i32) };
            return multiples(low, high, step.unwrap_or(1.0)).map(|e| (10f64.powf(e), label(e))).collect();
        }
        let decade = 10f64.powf(((self.high - self.low) / most as f64).log10().floor());
        let fits = |step: &f64| multiples(self.low, self.high, *step).count() <= most;
        let step = [1.0, 2.0, 5.0, 10.0].map(|factor| factor * decade).into_iter().find(fits).unwrap_or(20.0 * decade);
        let digits = (self.low.abs().max(self.high.abs()) / step).log10().clamp(1.0, 13.0) as usize + 2;
        multiples(self.low, self.high, step).map(|value| (value, significant(value, digits))).collect()
    }
}

/// A number to three significant digits, such as `0.0123`, `4096` or `1.5×10⁻⁶`.
pub fn number(value: f64) -> String {
    significant(value, 3)
}

/// A share as a percentage to two significant digits.
pub fn percent(share: f64) -> String {
    significant(100.0 * share, 2) + "%"
}

fn significant(value: f64, digits: usize) -> String {
    let sign = if value < 0.0 { "−" } else { "" };
    let scientific = format!("{:.*e}", digits - 1, value.abs());
    let Some((mantissa, Ok(exponent))) = scientific.split_once('e').map(|(m, e)| (m, e.parse::<i32>())) else {
        return if value.is_nan() { "n/a".into() } else { format!("{sign}∞") };
    };
    let trim = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    let magnitude = match trim(mantissa) {
        _ if (-3..6).contains(&exponent) => {
            trim(&format!("{:.*}", (digits as i32 - 1 - exponent).max(0) as usize, value.abs()))
        }
        one if one == "1" => power_of_ten(exponent),
        mantissa => format!("{mantissa}×{}", power_of_ten(exponent)),
    };
    format!("{sign}{magnitude}")
}

fn power_of_ten(exponent: i32) -> String {
    let raise =
        |digit: char| digit.to_digit(10).and_then(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit as usize)).unwrap_or('⁻');
    if matches!(exponent, 0 | 1) {
        ["1", "10"][exponent as usize].into()
    } else {
        "10".chars().chain(exponent.to_string().chars().map(raise)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well() {
        let values = [0.0, 4096.0, 0.012345, -1.5e-6, 1e9, 0.99999, f64::INFINITY];
        assert_eq!(values.map(number), ["0", "4096", "0.0123", "−1.5×10⁻⁶", "10⁹", "1", "∞"]);
        assert_eq!([0.4567, 1.0, 0.00123].map(percent), ["46%", "100%", "0.12%"]);
    }

    #[test]
    fn ticks_are_round() {
        let labels = |scale: Scale| scale.ticks(6).into_iter().map(|tick| tick.1).collect::<Vec<_>>().join(" ");
        assert_eq!(labels(Scale::linear(0.0, 1.0)), "0 0.2 0.4 0.6 0.8 1");
        assert_eq!(labels(Scale::linear(0.9995, 1.0005)), "0.9996 0.9998 1 1.0002 1.0004");
        assert_eq!(labels(Scale::log(1e-8, 1.0)), "10⁻⁸ 10⁻⁶ 10⁻⁴ 10⁻² 1");
        assert_eq!(labels(Scale::log(0.25, 4.0)), "0.5 1 2");
    }

    proptest::proptest! {
        #[test]
        fn ticks_are_few_distinct_and_on_the_scale(start in -30f64..30.0, span in -6f64..2.0, log: bool, most in 3usize..9) {
            let scale = Scale { low: 10f64.powf(start), high: 10f64.powf(start + 10f64.powf(span)), log };
            let ticks = scale.ticks(most);
            assert!((1..=most).contains(&ticks.len()), "{ticks:?}");
            assert!(ticks.iter().all(|tick| (-1e-3..1.001).contains(&scale.position(tick.0))));
            assert!(ticks.windows(2).all(|pair| pair[0].1 != pair[1].1), "{ticks:?}");
        }
    }
}
