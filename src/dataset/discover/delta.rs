//! Delta tables, whose log says which Parquet files hold the live rows.
//!
//! The log is a numbered JSON file of actions for each version. A checkpoint holds the sum of all
//! actions up to its version, as Parquet.

use std::collections::BTreeMap;

use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::description::Description;
use super::partition;
use super::tree::{DELTA_LOG, Site, Tree, is_in_hidden_folder};
use crate::error::{At, Error, ErrorKind, Result, catch, from_parquet};
use crate::storage::{Location, thrift};

/// Features that change nothing in a plain reading of the files, or whose use is refused where it shows.
const HARMLESS_FEATURES: &[&str] = &[
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "vacuumProtocolCheck",
    "variantType",
];
/// What [`Action`] needs of a checkpoint.
const CHECKPOINT_COLUMNS: [&str; 7] = [
    "add.path",
    "add.deletionVector.storageType",
    "metaData.schemaString",
    "metaData.partitionColumns",
    "metaData.configuration",
    "protocol.minReaderVersion",
    "protocol.readerFeatures",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Action {
    add: Option<DataFile>,
    remove: Option<DataFile>,
    meta_data: Option<Metadata>,
    protocol: Option<Protocol>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DataFile {
    path: String,
    deletion_vector: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Metadata {
    schema_string: String,
    partition_columns: Vec<String>,
    configuration: BTreeMap<String, Option<String>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Protocol {
    min_reader_version: u32,
    reader_features: Option<Vec<String>>,
}

/// The table after some of its log.
#[derive(Default)]
struct Snapshot {
    /// Each live file's path, and whether some of its rows are deleted.
    files: BTreeMap<String, bool>,
    metadata: Metadata,
    protocol: Protocol,
}

pub(super) fn keep_live_files(
    tree: &mut Tree,
    site: &Site,
    description: &mut Description,
) -> Result<()> {
    if !site.has(DELTA_LOG) {
        return Ok(());
    }
    let table = format!("the Delta table {}", site.location);
    let snapshot = Snapshot::latest(&site.location.join(DELTA_LOG)).at(&table)?;
    snapshot.check_readable().at(&table)?;
    if let Some(path) = snapshot.files.keys().find(|path| tree.lacks(site, path)) {
        return Err(Error::data(format!("{table}: {path} is missing, though its log lists it")));
    }
    for path in tree.paths_below(site) {
        if !snapshot.files.contains_key(&path) && !is_in_hidden_folder(&path) {
            description.left_out.extend(tree.remove(site, &path));
        }
    }
    description.text_keys.extend(snapshot.text_keys());
    Ok(())
}

impl Snapshot {
    fn latest(log: &Location) -> Result<Self> {
        let names = log.names()?;
        let (mut next_version, checkpoint) = match last_checkpoint(&names) {
            Some((version, parts)) => (version.saturating_add(1), parts),
            None => (0, Vec::new()),
        };
        let read =
            |name: &str| Ok::<_, Error>(log.join(name).read_if_present()?.unwrap_or_default());
        let mut snapshot = Self::default();
        for name in checkpoint {
            let bytes = read(name)?;
            let actions = catch(ErrorKind::InvalidData, || as_json_lines(bytes)).at(name)?;
            snapshot.apply(&actions).at(name)?;
        }
        let first_version = next_version;
        for name in &names {
            let Some((version, "json")) = split_version(name) else { continue };
            if version < first_version {
                continue;
            }
            if version != next_version {
                return Err(unsupported(&format!("its log lacks version {next_version}")));
            }
            snapshot.apply(&read(name)?).at(name)?;
            next_version = version.saturating_add(1);
        }
        if next_version == 0 {
            return Err(unsupported("its log has no version"));
        }
        Ok(snapshot)
    }

    /// The actions of one version have no order, and may remove a file and add it again.
    fn apply(&mut self, json_lines: &[u8]) -> Result<()> {
        let decoded = |path: &str| percent_decode_str(path).decode_utf8_lossy().into_owned();
        let mut added = Vec::new();
        for action in serde_json::Deserializer::from_slice(json_lines).into_iter::<Action>() {
            let action = action.map_err(|error| Error::data(error.to_string()))?;
            added.extend(action.add);
            if let Some(file) = action.remove {
                self.files.remove(&decoded(&file.path));
            }
            if let Some(metadata) = action.meta_data {
                self.metadata = metadata;
            }
            if let Some(protocol) = action.protocol {
                self.protocol = protocol;
            }
        }
        for file in added {
            self.files.insert(decoded(&file.path), file.deletion_vector.is_some());
        }
        Ok(())
    }

    /// Whether the live files, with the partitions in their paths, are all there is to the rows.
    fn check_readable(&self) -> Result<()> {
        let version = self.protocol.min_reader_version;
        if version > 3 {
            return Err(unsupported(&format!("it needs a reader of version {version}")));
        }
        let mut features = self.protocol.reader_features.iter().flatten();
        if let Some(feature) = features.find(|name| !HARMLESS_FEATURES.contains(&name.as_str())) {
            return Err(unsupported(&format!("it needs the feature {feature}")));
        }
        let mapping = self.metadata.configuration.get("delta.columnMapping.mode");
        if mapping.and_then(Option::as_deref).is_some_and(|mode| mode != "none") {
            return Err(unsupported("it maps its columns to other names"));
        }
        for (path, &has_deleted_rows) in &self.files {
            if has_deleted_rows {
                return Err(unsupported(&format!("a deletion vector hides rows of {path}")));
            }
            if path.starts_with('/') || path.contains(":/") {
                return Err(unsupported("it names files outside its folder"));
            }
            let in_path = partition::parse(path.rsplit_once('/').map_or("", |split| split.0), &[]);
            let is_in_path = |column: &String| in_path.iter().any(|(key, _)| key.name == *column);
            if !self.metadata.partition_columns.iter().all(is_in_path) {
                return Err(unsupported(&format!("the path {path} does not tell its partition")));
            }
        }
        Ok(())
    }

    fn text_keys(&self) -> Vec<String> {
        let schema: serde_json::Value =
            serde_json::from_str(&self.metadata.schema_string).unwrap_or_default();
        let fields = schema["fields"].as_array().map_or(&[][..], Vec::as_slice);
        let is_text = |column: &&String| {
            fields.iter().any(|field| field["name"] == **column && field["type"] == "string")
        };
        self.metadata.partition_columns.iter().filter(is_text).cloned().collect()
    }
}

/// The version that starts a name in the log, and what follows its dot.
fn split_version(name: &str) -> Option<(u64, &str)> {
    let (digits, rest) = name.split_once('.')?;
    Some((digits.parse().ok()?, rest))
}

/// The version and the files of the last checkpoint that is whole.
fn last_checkpoint(names: &[String]) -> Option<(u64, Vec<&String>)> {
    let mut checkpoints = BTreeMap::<(u64, usize), Vec<&String>>::new();
    for name in names {
        let Some((version, rest)) = split_version(name) else { continue };
        let part_count = match rest.split('.').collect::<Vec<_>>()[..] {
            ["checkpoint", "parquet"] => Some(1),
            ["checkpoint", _, count, "parquet"] => count.parse().ok(),
            _ => None,
        };
        if let Some(count) = part_count {
            checkpoints.entry((version, count)).or_default().push(name);
        }
    }
    let mut whole = checkpoints.into_iter().filter(|((_, count), parts)| parts.len() == *count);
    whole.next_back().map(|((version, _), parts)| (version, parts))
}

fn footer_of(file: &[u8]) -> Option<&[u8]> {
    let (body, len) = file.strip_suffix(b"PAR1")?.split_last_chunk::<4>()?;
    body.get(body.len().checked_sub(u32::from_le_bytes(*len) as usize)?..)
}

fn as_json_lines(checkpoint: Bytes) -> Result<Vec<u8>> {
    thrift::check_depth(footer_of(&checkpoint).unwrap_or_default())?;
    let builder = ParquetRecordBatchReaderBuilder::try_new(checkpoint).map_err(from_parquet)?;
    let columns = ProjectionMask::columns(builder.parquet_schema(), CHECKPOINT_COLUMNS);
    // Without a column to read, there would be as many rows as the footer claims.
    if !(0..builder.parquet_schema().num_columns()).any(|leaf| columns.leaf_included(leaf)) {
        return Err(unsupported("it has none of a checkpoint's columns"));
    }
    let mut writer = arrow_json::LineDelimitedWriter::new(Vec::new());
    for batch in builder.with_projection(columns).build().map_err(from_parquet)? {
        writer.write(&batch?)?;
    }
    writer.finish()?;
    Ok(writer.into_inner())
}

fn unsupported(reason: &str) -> Error {
    let message =
        format!("{reason} (export it to Parquet, or hand its rows over as an Arrow stream)");
    Error::new(ErrorKind::Unsupported, message)
}
