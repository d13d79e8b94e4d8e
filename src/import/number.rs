//! Numbers as text.

/// A finite number, or why `word` is not one.
pub fn parse_number(word: &str) -> Result<f32, String> {
    match fast_float2::parse::<f32, _>(word) {
        Ok(number) if number.is_finite() => Ok(number),
        _ => Err(not_a_number(word)),
    }
}

/// Why `word` is not a finite number.
pub fn not_a_number(word: &str) -> String {
    if word.is_empty() {
        "a number is missing".to_owned()
    } else if word.parse::<f64>().is_ok() {
        format!("`{word}` is not a finite number")
    } else if word.replacen(',', ".", 1).parse::<f64>().is_ok() {
        format!("`{word}` has a decimal comma; write a point instead")
    } else {
        format!("`{word}` is not a number")
    }
}

/// Numbers separated by blanks or commas, as many as one of `counts`.
pub fn parse_numbers(text: &str, counts: &[usize]) -> Result<Vec<f32>, String> {
    let words = text.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty());
    let numbers = words.map(parse_number).collect::<Result<Vec<_>, _>>()?;
    if counts.contains(&numbers.len()) {
        return Ok(numbers);
    }
    let mut words = text.split_whitespace().map(|word| word.trim_matches(','));
    Err(match words.find(|word| word.contains(',') && word.replacen(',', ".", 1).parse::<f32>().is_ok()) {
        Some(word) => not_a_number(word),
        None => {
            let counts: Vec<_> = counts.iter().map(usize::to_string).collect();
            format!("expected {} numbers, found {}", counts.join(" or "), numbers.len())
        }
    })
}

/// A linear colour from sRGB written as `#rrggbb`.
pub fn parse_hex_color(text: &str) -> Option<crate::math::Rgb> {
    let digits = text.strip_prefix('#').filter(|digits| digits.len() == 6)?;
    let [_, channels @ ..] = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
    Some(channels.map(|channel| crate::math::srgb_to_linear(f32::from(channel) / 255.0)).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_take_any_separator_but_no_decimal_comma() {
        for text in ["1 0.001 3", "1,1E-3,3", " 1.0,\t+.001 ,\r\n3 "] {
            assert_eq!(parse_numbers(text, &[1, 3]).unwrap(), [1.0, 0.001, 3.0]);
        }
        for text in ["0,5", "0,5 1 0,25", "0,5, 0,5, 0,5"] {
            assert!(parse_numbers(text, &[1, 3]).unwrap_err().contains("decimal comma"), "{text}");
        }
        assert!(parse_numbers("1 nan", &[2]).unwrap_err().contains("not a finite"));
        assert!(parse_numbers("1e99", &[1]).unwrap_err().contains("not a finite"));
    }
}
