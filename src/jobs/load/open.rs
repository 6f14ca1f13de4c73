//! Opens the loader's datasets, and checks that they can be mixed.

use std::sync::Arc;

use super::cache::Cache;
use super::data::Data;
use super::table::Table;
use super::tokens::Tokens;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::options::Settings;
use crate::runtime::Context;

pub(super) fn open_data(
    datasets: &[Dataset],
    settings: &Settings,
    context: &Context,
) -> Result<Vec<Arc<dyn Data>>> {
    let cache = settings
        .text("cache")
        .map(|folder| Cache::new(folder, settings.number("cache_size").unwrap_or(0)))
        .transpose()?;
    let mut hashes =
        datasets.iter().filter_map(|dataset| dataset.shards()?.tokenizer_hash.as_ref());
    if hashes.next().is_some_and(|first| hashes.any(|other| other != first)) {
        return Err(Error::argument(
            "the packs were made with unlike tokenizers, so their ids cannot be mixed",
        ));
    }
    let for_tokens = ["seq_len", "stride", "token_type", "boundaries", "bos", "eos"]
        .into_iter()
        .find(|name| settings.is_given(name));
    let open = |dataset: &Dataset| -> Result<Arc<dyn Data>> {
        Ok(match (dataset.shards(), for_tokens) {
            (Some(set), _) => Arc::new(Tokens::new(dataset, set, settings, cache.clone())?),
            (None, Some(name)) => {
                return Err(Error::argument(format!(
                    "option {name} applies to token shards (make them with pack)"
                )));
            }
            (None, None) => Arc::new(
                dataset
                    .with_all_files()?
                    .adapting(context, |dataset, _| Table::new(dataset, cache.clone(), context))?,
            ),
        })
    };
    let data = datasets.iter().map(open).collect::<Result<Vec<_>>>()?;
    let columns = |number: usize| {
        Vec::from_iter(
            data[number]
                .schema()
                .fields()
                .iter()
                .map(|field| format!("{} {}", field.name(), field.data_type())),
        )
    };
    match (1..data.len()).find(|&other| {
        columns(other) != columns(0)
            || datasets[other].shards().is_some() != datasets[0].shards().is_some()
    }) {
        Some(other) => Err(Error::argument(format!(
            "dataset 0 has the columns {:?}, but dataset {other} has {:?} (make them alike with columns)",
            columns(0),
            columns(other)
        ))),
        None => Ok(data),
    }
}
