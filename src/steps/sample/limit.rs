//! How much a subset may hold.

use crate::error::{Error, Result};
use crate::options::{Settings, parse_bytes, parse_count};

#[derive(Clone, Copy)]
pub(crate) enum Limit {
    Ratio(f64),
    Size(u64),
}

impl Limit {
    pub fn needs_total(self) -> bool {
        matches!(self, Self::Ratio(ratio) if ratio < 1.0)
    }

    /// The most that the subset may hold.
    pub fn of(self, total: u64) -> u64 {
        match self {
            Self::Size(size) => size,
            Self::Ratio(1.0..) => u64::MAX,
            Self::Ratio(ratio) => share_of(total, ratio),
        }
    }
}

/// Long multiplication by the decimal digits of a ratio below 1, since 0.29 × 100 is 28.999… in binary.
fn share_of(total: u64, ratio: f64) -> u64 {
    let spelled = ratio.to_string();
    let mut carry = 0;
    for digit in spelled["0.".len()..].bytes().rev() {
        carry = (carry + u128::from(total) * u128::from(digit - b'0')) / 10;
    }
    carry as u64
}

/// The limits that the options `ratios` or `sizes` give, each as it is spelled in a name.
pub(crate) fn parse(settings: &Settings) -> Result<Vec<(String, Limit)>> {
    let ratios = settings.list("ratios");
    let sizes = settings.list("sizes");
    if ratios.is_empty() == sizes.is_empty() {
        return Err(Error::argument("sample needs either the option ratios or the option sizes"));
    }
    let ratio = |text: &String| match text.trim().parse::<f64>() {
        Ok(ratio) if ratio > 0.0 && ratio <= 1.0 => Ok((format!("{ratio:?}"), Limit::Ratio(ratio))),
        _ => Err(Error::argument(format!(
            "option ratios takes numbers above 0 and up to 1, not {text}"
        ))),
    };
    let parse_size = if settings.text("by") == Some("bytes") { parse_bytes } else { parse_count };
    let size = |text: &String| match parse_size(text) {
        Some(size @ 1..) => Ok((text.replace(' ', ""), Limit::Size(size))),
        _ => Err(Error::argument(format!(
            "option sizes takes sizes above 0, like 10GB of bytes or 1B of tokens, not {text:?}"
        ))),
    };
    ratios.iter().map(ratio).chain(sizes.iter().map(size)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratio_is_the_decimal_that_was_typed() {
        for (ratio, total, limit) in [
            (0.29, 100, 29),
            (0.6, 10, 6),
            (0.1, 9, 0),
            (1e-7, 30_000_000, 3),
            (0.5, u64::MAX, u64::MAX / 2),
        ] {
            assert_eq!(Limit::Ratio(ratio).of(total), limit);
        }
    }
}
