//! Exact decimal numbers in the Kubernetes quantity grammar, such as `500m`, `.5Gi` or `1e3`.

use std::borrow::Cow;
use std::cmp::Ordering;

/// `mantissa` times ten to the power of `exponent`. The mantissa has no trailing zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quantity {
    mantissa: i128,
    exponent: i32,
}

const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// From 10^-9 to 10^18.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const NANOS_PER_UNIT: u128 = 1_000_000_000;

impl Quantity {
    fn new(mut mantissa: i128, mut exponent: i32) -> Option<Self> {
        if mantissa == 0 {
            return Some(Quantity::default());
        }
        while mantissa % 10 == 0 {
            (mantissa, exponent) = (mantissa / 10, exponent.checked_add(1)?);
        }
        Some(Quantity { mantissa, exponent })
    }

    /// `None` if `text` is not a quantity, or has more than 38 significant digits. Every JSON number is a quantity.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let number_length = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at_checked(number_length)?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits = if fraction.is_empty() { Cow::Borrowed(whole) } else { [whole, fraction].concat().into() };
        if digits.is_empty() {
            return None;
        }
        let significant = digits.trim_end_matches('0');
        let magnitude: i128 = if significant.is_empty() { 0 } else { significant.parse().ok()? };
        let exponent = i32::try_from(significant.len()).ok().map(|length| whole.len() as i32 - length)?;
        let sign = if text.starts_with('-') { -1 } else { 1 };
        Quantity::new(sign * magnitude, exponent)?.checked_mul(Self::parse_suffix(suffix)?)
    }

    fn parse_suffix(suffix: &str) -> Option<Self> {
        if let Some(index) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
            return Quantity::new(1 << (10 * (index + 1)), 0);
        }
        match DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
            Some(index) => Quantity::new(1, 3 * index as i32 - 9),
            None => Quantity::new(1, suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
        }
    }

    pub fn is_zero(self) -> bool {
        self.mantissa == 0
    }

    pub fn negate(self) -> Self {
        Quantity { mantissa: self.mantissa.saturating_neg(), ..self }
    }

    pub fn checked_mul(self, other: Self) -> Option<Self> {
        Quantity::new(self.mantissa.checked_mul(other.mantissa)?, self.exponent.checked_add(other.exponent)?)
    }

    pub fn checked_add(self, other: Self) -> Option<Self> {
        let exponent = self.exponent.min(other.exponent);
        Quantity::new(self.scale_mantissa(exponent)?.checked_add(other.scale_mantissa(exponent)?)?, exponent)
    }

    /// The text with a decimal suffix, such as `1500m`.
    pub(super) fn to_decimal_text(self) -> Option<String> {
        canonicalize_quantity(&format!("{}n", self.scale_mantissa(self.exponent.min(-9))?))
    }

    /// The mantissa for a lower `exponent`, unless it overflows.
    fn scale_mantissa(self, exponent: i32) -> Option<i128> {
        if self.is_zero() {
            return Some(0);
        }
        self.mantissa.checked_mul(10_i128.checked_pow(self.exponent.abs_diff(exponent))?)
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        let exponent = self.exponent.min(other.exponent);
        // A mantissa that overflows has the greater magnitude, so its sign decides.
        match (self.scale_mantissa(exponent), other.scale_mantissa(exponent)) {
            (Some(a), Some(b)) => a.cmp(&b),
            (None, _) => self.mantissa.cmp(&0),
            (_, None) => 0.cmp(&other.mantissa),
        }
    }
}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The form in which Go serializes a quantity: `0.5` is `500m`, and `1.5Gi` is `1536Mi`.
///
/// Returns `None` for an invalid quantity, and for one whose number of billionths exceeds 128 bits.
pub fn canonicalize_quantity(text: &str) -> Option<String> {
    let text = text.trim();
    let (sign, unsigned) =
        text.strip_prefix('-').map_or(("", text.strip_prefix('+').unwrap_or(text)), |rest| ("-", rest));
    let (number, suffix) = unsigned
        .split_at_checked(unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len()))?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;

    let binary_index = BINARY_SUFFIXES.iter().position(|known| *known == suffix);
    let decimal_index = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix);
    let (mantissa, exponent) = match (binary_index, decimal_index) {
        (Some(index), _) => (digits.checked_mul(1 << (10 * (index + 1)))?, 0),
        (_, Some(index)) => (digits, 3 * index as i64 - 9),
        _ => (digits, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into()),
    };
    let shift = exponent + 9 - fraction.len() as i64;
    let scale = 10u128.checked_pow(shift.unsigned_abs().try_into().ok()?)?;
    let nanos = if shift < 0 { mantissa.div_ceil(scale) } else { mantissa.checked_mul(scale)? };
    if nanos == 0 {
        return Some("0".to_owned());
    }
    // The API server keeps the text if its digits need no rescaling, as in `1.500` and `2.`.
    let has_whole_part = whole.bytes().any(|digit| digit != b'0');
    if binary_index.is_none() && has_whole_part && shift >= 0 && shift % 3 == 0 && !digits.is_multiple_of(1000) {
        return Some(text.to_owned());
    }

    if binary_index.is_some() && nanos.is_multiple_of(NANOS_PER_UNIT) && nanos >= 1024 * NANOS_PER_UNIT {
        let (value, count) = remove_factors(nanos / NANOS_PER_UNIT, 1024, BINARY_SUFFIXES.len());
        return Some(format!(
            "{sign}{value}{}",
            count.checked_sub(1).and_then(|index| BINARY_SUFFIXES.get(index)).unwrap_or(&"")
        ));
    }
    let (value, count) = remove_factors(nanos, 1000, DECIMAL_SUFFIXES.len() - 1);
    Some(match 3 * count as i64 - 9 {
        exponent if exponent != 0 && binary_index.or(decimal_index).is_none() => format!("{sign}{value}e{exponent}"),
        _ => format!("{sign}{value}{}", DECIMAL_SUFFIXES.get(count)?),
    })
}

/// Divides `value` by `base` while that is exact, at most `max_count` times, and returns it with the count.
fn remove_factors(mut value: u128, base: u128, max_count: usize) -> (u128, usize) {
    let mut count = 0;
    while count < max_count && value.is_multiple_of(base) {
        (value, count) = (value / base, count + 1);
    }
    (value, count)
}

#[cfg(test)]
mod tests {
    use super::Quantity;

    fn parse(text: &str) -> Quantity {
        Quantity::parse(text).expect(text)
    }

    #[test]
    fn parses_equal_amounts_in_every_form() {
        for forms in [
            &["500m", ".5", "+0.50", "5e-1", "500000u"][..],
            &["1.", "1", "1000m", "001", "1E0"],
            &[".5Gi", "512Mi", "536870912"],
            &["1k", "1e3", "1E+3"],
            &["1E", "1e18"],
            &["0", "-0", "0.0Gi", "0e99"],
        ] {
            assert!(forms.iter().all(|form| parse(form) == parse(forms[0])), "{forms:?}");
        }
    }

    #[test]
    fn orders_exactly() {
        let ascending =
            ["-1e999", "-1", "0", "1e-999", "1n", "1G", "1Gi", "9007199254740992", "9007199254740993", "1e999"];
        for (index, a) in ascending.iter().enumerate() {
            for (other_index, b) in ascending.iter().enumerate() {
                assert_eq!(parse(a).cmp(&parse(b)), index.cmp(&other_index), "{a} and {b}");
            }
        }
        assert_eq!(parse("0.1").checked_add(parse("200m")), Some(parse("0.3")));
    }

    #[test]
    fn rejects_other_text() {
        for text in
            ["", ".", "-", "Gi", "1gi", "1K", "1 ", " 1", "1.2.3", "1e", "1e1.5", "--1", "0x10", "1e99999999999"]
        {
            assert_eq!(Quantity::parse(text), None, "{text:?}");
        }
    }
}
