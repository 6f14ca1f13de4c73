//! The options of `pack`, and the defaults that depend on the layout and the tokenizer.

use crate::error::{Error, Result};
use crate::options::{
    COLUMN, COMMON, HOLDOUT, Kind, OUTPUT, Settings, Spec, TASK, TOKENIZER, Table,
};
use crate::output::REPORT;
use crate::shards::{Dtype, Layout, Names, Packing, Split, Style, Tail};
use crate::tokenize::{Role, SPECIAL_TOKENS, Tokenizer};

pub(crate) static OPTIONS: Table = Table {
    name: "pack",
    summary: "Tokenize documents into shards",
    own: &[
        TOKENIZER.aliases(&["tokenizer_path"]),
        COLUMN,
        OUTPUT.aliases(&["destination_path"]),
        Spec::new("layout", Kind::Choice(Layout::NAMES), "The shards' file format").default("megatron"),
        Spec::new("prefix", Kind::Text, "Starts each file's name. Packs with different prefixes can share a folder").default("tokens"),
        Spec::new("shard_tokens", Kind::Count, "Tokens in a shard. Default: 1024 rows of `seq_len` or 2049 for `litgpt`, 100M for `llmc`, else 2^28")
            .aliases(&["chunk_size"]),
        Spec::new("dtype", Kind::Choice(&["auto", "u16", "u32", "i32"]), "The width of an id. `u32` and `i32` both mean the layout's 32-bit type")
            .default("auto"),
        Spec::new("bos", Kind::Token, "Start each document with this token. Default: `false`, but the end-of-text token for `llmc`"),
        Spec::new("eos", Kind::Token, "End each document with this token. Default: `true`, but `false` for `llmc`"),
        SPECIAL_TOKENS,
        Spec::new("tail", Kind::Choice(&["drop", "pad"]), "What `litgpt` does with a last chunk that is not full").default("drop"),
        Spec::new("seq_len", Kind::Count, "Tokens in a training row"),
        Spec::new("packing", Kind::Choice(&["concat", "best_fit"]), "`best_fit` fills rows of `seq_len` without cutting documents that fit in one")
            .default("concat"),
        HOLDOUT,
        Spec::new("resume", Kind::Bool, "Go on from the last finished shard").default("false"),
        TASK,
        REPORT,
    ],
    common: COMMON,
};

/// Below this size of vocabulary, the original tools write 16-bit ids.
const NARROW_VOCABULARY: u32 = 65_500;
/// Leaves room for the rest of a file's name.
const LONGEST_PREFIX: usize = 200;

pub(super) fn names(settings: &Settings) -> Result<Names> {
    let prefix = settings.required("prefix")?;
    let has_holdout = settings.fraction("holdout") > Some(0.0);
    let matches_others = "manifest.".starts_with(prefix)
        || (has_holdout && format!("val_{prefix}").starts_with(prefix));
    let problem = if prefix.starts_with(['_', '.'])
        || prefix.contains(['/', '\\', '\0'])
        || prefix.len() > LONGEST_PREFIX
    {
        "must be a file name of at most 200 bytes that starts with neither _ nor a dot"
    } else if Names::of_manifest(&format!("manifest.{prefix}.json")) != Some((prefix, None)) {
        "ends like the name of a task's part"
    } else if settings.text("layout") == Some("litgpt") && matches_others {
        "also starts the names of other files, which LitGPT would read as chunks"
    } else {
        return Ok(Names { prefix: prefix.into(), split: Split::Train, task: settings.task() });
    };
    Err(Error::argument(format!("option prefix: {prefix:?} {problem}")))
}

pub(super) fn style(
    settings: &Settings,
    tokenizer: &Tokenizer,
    column: &str,
    input_fingerprint: String,
) -> Result<Style> {
    let layout = settings.text("layout").and_then(Layout::named).unwrap_or(Layout::Megatron);
    let packing = if settings.text("packing") == Some("best_fit") {
        Packing::BestFit
    } else {
        Packing::Concat
    };
    let tail = (layout == Layout::Litgpt)
        .then(|| if settings.text("tail") == Some("pad") { Tail::Pad } else { Tail::Drop });
    let seq_len = settings.positive("seq_len")?;
    if tail.is_none() && settings.is_given("tail") {
        settings
            .monitor
            .warn(&format!("tail has no effect: the {} layout keeps every token", layout.name()));
    }
    if packing == Packing::Concat && tail.is_none() && seq_len.is_some() {
        settings.monitor.warn("seq_len has no effect without packing=best_fit");
    }

    let (usual_bos, usual_eos) =
        if layout == Layout::Llmc { (Some(Role::Eos), None) } else { (None, Some(Role::Eos)) };
    let bos = tokenizer.delimiter(settings, Role::Bos, usual_bos)?;
    let eos = tokenizer.delimiter(settings, Role::Eos, usual_eos)?;
    let any_eos = eos.or(tokenizer.own_token(Role::Eos));
    let no_padding = || {
        Error::argument("the tokenizer has no token to pad with (set eos to a token's text or id)")
    };
    let padding = match (packing, tail) {
        (Packing::BestFit, _) => Some(any_eos.ok_or_else(no_padding)?),
        (_, Some(Tail::Pad)) => {
            Some(bos.or(tokenizer.own_token(Role::Bos)).or(any_eos).ok_or_else(no_padding)?)
        }
        _ => None,
    };
    let mut special_tokens = settings.list("special_tokens").to_vec();
    special_tokens.sort();
    special_tokens.dedup();
    tokenizer.check_special_tokens(&special_tokens)?;

    let holdout = settings.holdout()?;
    Ok(Style {
        layout,
        dtype: dtype(settings, layout, tokenizer.vocab_size())?,
        shard_tokens: shard_tokens(settings, layout, packing, seq_len)?,
        bos,
        eos,
        padding,
        special_tokens,
        tail,
        packing,
        seq_len: seq_len.filter(|_| packing == Packing::BestFit),
        holdout,
        seed: settings.number("seed").filter(|_| holdout > 0.0),
        column: column.into(),
        tokenizer_hash: tokenizer.hash().into(),
        vocab_size: tokenizer.vocab_size(),
        input_fingerprint,
    })
}

fn dtype(settings: &Settings, layout: Layout, vocabulary: u32) -> Result<Dtype> {
    match settings.text("dtype") {
        Some("u16") if vocabulary > 1 << 16 => Err(Error::argument(format!(
            "option dtype: ids go up to {}, and u16 ends at 65535 (use auto or u32)",
            vocabulary - 1
        ))),
        Some("u16") => Ok(Dtype::U16),
        Some("auto") if vocabulary < NARROW_VOCABULARY => Ok(Dtype::U16),
        _ => Ok(layout.wide_dtype()),
    }
}

fn shard_tokens(
    settings: &Settings,
    layout: Layout,
    packing: Packing,
    seq_len: Option<u64>,
) -> Result<u64> {
    const MOST: u64 = i32::MAX as u64;
    if seq_len > Some(MOST) {
        return Err(Error::argument(format!("option seq_len is at most {MOST}")));
    }
    let tokens = settings.positive("shard_tokens")?.unwrap_or(match layout {
        Layout::Litgpt => seq_len.unwrap_or(2049) * 1024,
        Layout::Llmc => 100_000_000,
        Layout::Megatron | Layout::Raw => 1 << 28,
    });
    match (packing, seq_len) {
        (Packing::BestFit, _) if !layout.has_boundaries() => {
            Err(Error::argument("packing=best_fit needs the layout megatron or raw"))
        }
        (Packing::BestFit, None) => {
            Err(Error::argument("packing=best_fit needs the option seq_len"))
        }
        (Packing::BestFit, Some(row)) => Ok((tokens / row).max(1) * row),
        _ if layout == Layout::Llmc && tokens > MOST => {
            Err(Error::argument(format!("option shard_tokens is at most {MOST} for llmc")))
        }
        _ => Ok(tokens),
    }
}
