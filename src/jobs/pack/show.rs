//! `show`: decodes some of a pack back to text.

use serde::Serialize;

use crate::error::{Error, Result};
use crate::options::{COMMON, Kind, Options, Settings, Spec, TOKENIZER, Table};
use crate::runtime::{Context, Report};
use crate::shards::{Pack, Packing, ShardReader};
use crate::tokenize::Tokenizer;

pub(crate) static SHOW: Table = Table {
    name: "show",
    summary: "Decode some of a pack back to text",
    own: &[
        Spec {
            help: "The pack's tokenizer. Default: the one that its manifest names",
            ..TOKENIZER
        },
        Spec::new(
            "start",
            Kind::Count,
            "The first document to show, counted from 0. For `best_fit`, the first row",
        )
        .default("0"),
        Spec::new("count", Kind::Count, "How many to show").default("5"),
        Spec::new("max_tokens", Kind::Count, "Show at most this many tokens of each")
            .default("2048"),
    ],
    common: COMMON,
};

const SCAN_TOKENS: u64 = 1 << 18;

#[derive(Serialize)]
struct Sample {
    index: u64,
    tokens: u64,
    is_cut: bool,
    text: String,
}

/// Decodes documents of a pack into the report's `samples`. `uri` is as for [`crate::verify`].
pub fn show(uri: &str, options: &Options) -> Result<Report> {
    let settings = Settings::new(&SHOW, options)?;
    let context = settings.context()?;
    let _watch = context.watch();
    let pack = Pack::open(uri, &context)?;
    let tokenizer = match settings.text("tokenizer") {
        Some(uri) => Tokenizer::open_in(uri, &context)?,
        None => Tokenizer::open_in(&pack.parts[0].tokenizer, &context).map_err(|error| {
            Error::new(
                error.kind(),
                format!("{error}; the manifest names it (give its place with tokenizer)"),
            )
        })?,
    };
    if tokenizer.hash() != pack.style().tokenizer_hash {
        context.monitor.warn(&format!("{} is not the file that made this pack", tokenizer.uri()));
    }
    let number = |name: &str| settings.number(name).unwrap_or(0);
    let mut picker = Picker {
        to_skip: number("start"),
        count: number("count"),
        max_tokens: number("max_tokens"),
        picked: Vec::new(),
        is_open: false,
    };
    match pack.style().layout.has_boundaries() {
        true => picker.by_index(&pack, &context)?,
        false => picker.by_delimiter(&pack, &context)?,
    }
    let decode = |((ids, tokens), index): ((Vec<u32>, u64), u64)| {
        Ok(Sample {
            index,
            tokens,
            is_cut: tokens > ids.len() as u64,
            text: tokenizer.decode_ids(&ids)?,
        })
    };
    let samples =
        picker.picked.into_iter().zip(number("start")..).map(decode).collect::<Result<Vec<_>>>()?;
    if samples.is_empty() && picker.count > 0 && number("start") > 0 {
        return Err(Error::argument(format!(
            "option start: the pack ends before number {}",
            number("start")
        )));
    }
    Ok(Report::new("show")
        .with("documents", samples.len())
        .with("samples", samples)
        .timed(&context))
}

struct Picker {
    to_skip: u64,
    count: u64,
    max_tokens: u64,
    /// The first ids of each, and its length.
    picked: Vec<(Vec<u32>, u64)>,
    /// Whether a document has begun and not ended.
    is_open: bool,
}

impl Picker {
    fn is_full(&self) -> bool {
        self.picked.len() as u64 >= self.count
    }

    fn by_index(&mut self, pack: &Pack, context: &Context) -> Result<()> {
        let row_len =
            pack.style().seq_len.filter(|len| *len > 0 && pack.style().packing == Packing::BestFit);
        for shard in pack.shards() {
            context.monitor.cancel.check()?;
            let held = row_len.map_or(shard.documents, |len| shard.tokens / len);
            if self.is_full() || held <= self.to_skip {
                self.to_skip = self.to_skip.saturating_sub(held);
                continue;
            }
            let reader = ShardReader::open(&pack.folder, pack.style(), shard)?;
            let ends = row_len.map_or_else(
                || reader.ends(),
                |len| Ok((1..=held).map(|row| row * len).collect()),
            )?;
            let spans = std::iter::once(&0)
                .chain(&ends)
                .zip(&ends)
                .skip(std::mem::take(&mut self.to_skip) as usize);
            for (&start, &end) in spans.take((self.count - self.picked.len() as u64) as usize) {
                self.picked.push((
                    reader.ids(start..start + self.max_tokens.min(end - start))?,
                    end - start,
                ));
            }
        }
        Ok(())
    }

    /// Without delimiters, each task's tokens are one document.
    fn by_delimiter(&mut self, pack: &Pack, context: &Context) -> Result<()> {
        let style = pack.style();
        for part in &pack.parts {
            self.is_open = false;
            let mut is_skipped = false;
            let mut len = 0;
            for shard in &part.shards {
                let reader = ShardReader::open(&pack.folder, style, shard)?;
                let tokens = shard.tokens - shard.padding_tokens;
                for start in (0..tokens).step_by(SCAN_TOKENS as usize) {
                    context.monitor.cancel.check()?;
                    for id in reader.ids(start..tokens.min(start + SCAN_TOKENS))? {
                        if !self.is_open || (style.eos.is_none() && style.bos == Some(id)) {
                            if self.is_full() {
                                return Ok(());
                            }
                            is_skipped = self.to_skip > 0;
                            len = 0;
                            self.to_skip = self.to_skip.saturating_sub(1);
                            if !is_skipped {
                                self.picked.push(Default::default());
                            }
                        }
                        len += 1;
                        // BOS and EOS may be one token.
                        self.is_open = style.eos != Some(id) || (len == 1 && style.bos.is_some());
                        if let Some((ids, tokens)) = self.picked.last_mut().filter(|_| !is_skipped)
                        {
                            if len <= self.max_tokens {
                                ids.push(id);
                            }
                            *tokens = len;
                        }
                    }
                }
            }
        }
        Ok(())
    }
}
