//! The options of `sample`, and the subsets that they ask for.

use crate::dataset::write::{COMPRESSION, OUTPUT_FORMAT};
use crate::error::{Error, Result};
use crate::options::{
    COLUMN, COMMON, HOLDOUT, Kind, OUTPUT, Settings, Spec, TOKENIZER, Table, parse_bytes,
    parse_count,
};
use crate::tokenize::SPECIAL_TOKENS;

pub(crate) static OPTIONS: Table = Table {
    name: "sample",
    summary: "Cut nested subsets of a dataset",
    own: &[
        Spec::new("ratios", Kind::Numbers, "Each subset's share of the whole, above 0 and up to 1"),
        Spec::new(
            "sizes",
            Kind::List,
            "Or each subset's size outright, such as `10GB` of bytes or `1B` of tokens",
        ),
        Spec::new("names", Kind::List, "A name for each subset. Default: `{ratio}_subsample`"),
        COLUMN,
        Spec::new(
            "by",
            Kind::Choice(&["bytes", "rows", "tokens"]),
            "What a size counts: the text's UTF-8 bytes, rows, or tokens as `pack` counts them",
        )
        .default("bytes"),
        TOKENIZER,
        Spec::new("bos", Kind::Token, "Count this token before each document. Default: `false`"),
        Spec::new("eos", Kind::Token, "Count this token after each document. Default: `true`"),
        SPECIAL_TOKENS,
        Spec::new("shuffle", Kind::Bool, "Take the rows in one uniform, seeded order")
            .default("false")
            .aliases(&["pre_shuffle"]),
        Spec { help: "The share of rows to set apart first, as the subset `val`", ..HOLDOUT },
        Spec::new(
            "balance_by",
            Kind::Text,
            "Draw evenly from the groups of this column, and take small ones whole",
        ),
        OUTPUT.default("."),
        Spec { help: "The subsets' format", ..OUTPUT_FORMAT }.default("jsonl"),
        Spec {
            help: "How to compress the subsets. Default: `snappy` for Parquet, else `none`",
            ..COMPRESSION
        },
    ],
    common: COMMON,
};

pub(super) const VAL: &str = "val";

pub(super) struct Wanted {
    pub name: String,
    pub limit: Limit,
}

#[derive(Clone, Copy)]
pub(super) enum Limit {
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
            // By its decimal digits: 0.29 × 100 is 28.999… in binary.
            Self::Ratio(ratio) => {
                let digits = ratio.to_string().into_bytes();
                digits[2..].iter().rev().fold(0, |carry, digit| {
                    (carry + u128::from(total) * u128::from(digit - b'0')) / 10
                }) as u64
            }
        }
    }
}

pub(super) fn subsets(settings: &Settings) -> Result<Vec<Wanted>> {
    let (ratios, sizes, names) =
        (settings.list("ratios"), settings.list("sizes"), settings.list("names"));
    if ratios.is_empty() == sizes.is_empty() {
        return Err(Error::argument("sample needs either the option ratios or the option sizes"));
    }
    let ratio = |text: &String| match text.trim().parse::<f64>() {
        Ok(ratio) if ratio > 0.0 && ratio <= 1.0 => {
            Ok(Wanted { name: format!("{ratio:?}_subsample"), limit: Limit::Ratio(ratio) })
        }
        _ => Err(Error::argument(format!(
            "option ratios takes numbers above 0 and up to 1, not {text}"
        ))),
    };
    let size = |text: &String| match if settings.text("by") == Some("bytes") {
        parse_bytes(text)
    } else {
        parse_count(text)
    } {
        Some(size @ 1..) => Ok(Wanted {
            name: format!("{}_subsample", text.replace(' ', "")),
            limit: Limit::Size(size),
        }),
        _ => Err(Error::argument(format!(
            "option sizes takes sizes above 0, like 10GB of bytes or 1B of tokens, not {text:?}"
        ))),
    };
    let mut subsets =
        ratios.iter().map(ratio).chain(sizes.iter().map(size)).collect::<Result<Vec<_>>>()?;
    if !names.is_empty() && names.len() != subsets.len() {
        return Err(Error::argument(format!(
            "option names has {} names for {} subsets",
            names.len(),
            subsets.len()
        )));
    }
    subsets.iter_mut().zip(names).for_each(|(subset, name)| subset.name = name.clone());

    // In lower case, since some file systems tell no cases apart.
    let mut taken =
        Vec::from_iter((settings.fraction("holdout") > Some(0.0)).then(|| VAL.to_owned()));
    for Wanted { name, .. } in &subsets {
        if name.contains(['/', '\\']) || name.contains(char::is_control) || name.len() > 100 {
            return Err(Error::argument(format!(
                "option names: {name:?} must be part of a file name, of at most 100 bytes"
            )));
        }
        if taken.contains(&name.to_lowercase()) {
            return Err(Error::argument(format!(
                "two subsets would be named {name:?} (give each its own with names)"
            )));
        }
        taken.push(name.to_lowercase());
    }
    Ok(subsets)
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
