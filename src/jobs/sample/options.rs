//! The options of `sample`, and the subsets that they ask for.

use crate::error::{Error, Result};
use crate::options::{COLUMN, COMMON, HOLDOUT, Kind, OUTPUT, Settings, Spec, TOKENIZER, Table};
use crate::output::write::{COMPRESSION, ESCAPE_FORMULAS, OUTPUT_FORMAT};
use crate::steps::sample::limit::{self, Limit};
use crate::steps::sample::{BALANCE_BY, BOS, BY, EOS, RATIOS, SHUFFLE, SIZES};
use crate::tokenize::SPECIAL_TOKENS;

pub(crate) static OPTIONS: Table = Table {
    name: "sample",
    summary: "Cut nested subsets of a dataset",
    own: &[
        Spec { help: "Each subset's share of the whole, above 0 and up to 1", ..RATIOS },
        Spec {
            help: "Or each subset's size outright, such as `10GB` of bytes or `1B` of tokens",
            ..SIZES
        },
        Spec::new("names", Kind::List, "A name for each subset. Default: `{ratio}_subsample`"),
        COLUMN,
        BY,
        TOKENIZER,
        BOS,
        EOS,
        SPECIAL_TOKENS,
        Spec { help: "Take the rows in one uniform, seeded order", ..SHUFFLE }
            .aliases(&["pre_shuffle"]),
        Spec { help: "The share of rows to set apart first, as the subset `val`", ..HOLDOUT },
        BALANCE_BY,
        OUTPUT.default("."),
        Spec { help: "The subsets' format", ..OUTPUT_FORMAT }.default("jsonl"),
        Spec {
            help: "How to compress the subsets. Default: `snappy` for Parquet, else `none`",
            ..COMPRESSION
        },
        ESCAPE_FORMULAS,
    ],
    common: COMMON,
};

pub(super) const VAL: &str = "val";

pub(super) struct Wanted {
    pub name: String,
    pub limit: Limit,
}

pub(super) fn subsets(settings: &Settings) -> Result<Vec<Wanted>> {
    let names = settings.list("names");
    let wanted = |(spelling, limit)| Wanted { name: format!("{spelling}_subsample"), limit };
    let mut subsets: Vec<Wanted> = limit::parse(settings)?.into_iter().map(wanted).collect();
    if !names.is_empty() && names.len() != subsets.len() {
        return Err(Error::argument(format!(
            "option names has {} names for {} subsets",
            names.len(),
            subsets.len()
        )));
    }
    for (subset, name) in subsets.iter_mut().zip(names) {
        subset.name = name.clone();
    }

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
