//! Parsing of option values.

use super::table::Kind;
use super::task::Task;
use crate::error::quoted;

/// Checks a value against its kind. The error says what the kind takes.
pub(super) fn check(kind: Kind, text: &str) -> Result<(), String> {
    let (valid, takes) = match kind {
        Kind::Bool => (parse_bool(text).is_some(), "true or false".into()),
        Kind::Count => (parse_count(text).is_some(), "a whole number, like 2049 or 100M".into()),
        Kind::Bytes => (parse_bytes(text).is_some(), "a size, like 64MiB".into()),
        Kind::Fraction => (parse_fraction(text).is_some(), "a number from 0 to 1".into()),
        Kind::Numbers => (text.trim().parse().is_ok_and(f64::is_finite), "numbers".into()),
        Kind::Choice(words) => (words.contains(&text), format!("one of {}", quoted(words))),
        Kind::Task => {
            (Task::parse(text).is_some(), format!("i/n with 0 <= i < n <= {}", Task::MOST))
        }
        Kind::Text | Kind::Token | Kind::List => (!text.is_empty(), "a value".into()),
    };
    if valid { Ok(()) } else { Err(takes) }
}

pub(crate) fn parse_bool(text: &str) -> Option<bool> {
    text.to_ascii_lowercase().parse().ok()
}

pub(super) fn parse_fraction(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number| (0.0..=1.0).contains(number))
}

pub(crate) fn parse_count(text: &str) -> Option<u64> {
    scaled(text, |unit| match unit {
        "k" => Some(1_000),
        "m" => Some(1_000_000),
        "b" | "g" => Some(1_000_000_000),
        "t" => Some(1_000_000_000_000),
        _ => None,
    })
}

pub(crate) fn parse_bytes(text: &str) -> Option<u64> {
    scaled(text, |unit| {
        let unit = unit.strip_suffix('b').unwrap_or(unit);
        let (letter, base) = unit.strip_suffix('i').map_or((unit, 1000u64), |rest| (rest, 1024));
        let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == letter)?;
        Some(base.pow(power as u32))
    })
}

fn scaled(text: &str, scale_of: impl Fn(&str) -> Option<u64>) -> Option<u64> {
    let text = text.trim().replace('_', "").to_ascii_lowercase();
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = &text[number.len()..];
    let scale = if unit.is_empty() { 1 } else { scale_of(unit)? };
    if let Ok(whole) = number.trim().parse::<u64>() {
        return whole.checked_mul(scale);
    }
    let value = number.trim().parse::<f64>().ok()? * scale as f64;
    let is_whole = scale > 1 || value.fract() == 0.0;
    (is_whole && (0.0..u64::MAX as f64).contains(&value)).then_some(value.round() as u64)
}

/// One spelling for each value, so that `.5` and `0.50` describe the same step.
pub(crate) fn canonical(kind: Kind, text: &str) -> String {
    let spelled = match kind {
        Kind::Bool => parse_bool(text).map(|value| value.to_string()),
        Kind::Count => parse_count(text).map(|value| value.to_string()),
        Kind::Bytes => parse_bytes(text).map(|value| value.to_string()),
        Kind::Fraction | Kind::Numbers => {
            text.trim().parse().ok().map(|value: f64| value.to_string())
        }
        _ => None,
    };
    spelled.unwrap_or_else(|| text.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_take_units() {
        assert_eq!(parse_count("1B"), Some(1_000_000_000));
        assert_eq!(parse_count("1.5k"), Some(1500));
        assert_eq!(parse_count("1e9"), Some(1_000_000_000));
        assert_eq!(parse_count("18446744073709551615"), Some(u64::MAX));
        assert_eq!(parse_bytes("64MiB"), Some(64 << 20));
        assert_eq!(parse_bytes("2 GB"), Some(2_000_000_000));
        assert_eq!(parse_bytes("1B"), Some(1));
        for bad in ["", "-1", "1.5", "nan", "inf", "12x", "99999999999T"] {
            assert_eq!(parse_count(bad), None, "{bad}");
        }
    }
}
