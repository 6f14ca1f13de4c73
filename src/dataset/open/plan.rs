//! A plan: what opening a dataset found out, saved so that other processes need not find it again.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::saved_chain::{self, SavedChain};
use crate::dataset::discover::{Discovery, Listed, partition};
use crate::dataset::handle::Dataset;
use crate::dataset::inventory::{FOR_DISCOVERY, Opened, Part, Query};
use crate::error::{At, Error, Result};
use crate::formats::lance::{self, Lance};
use crate::formats::{Block, Format};
use crate::options::Settings;
use crate::runtime::{Context, Skip};
use crate::schema;
use crate::storage::{File, Location, NewFile, Stored, Stores};

#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    name: String,
    inputs: Vec<String>,
    options: Query,
    /// Of the stored columns, as an Arrow IPC message in base64.
    schema: String,
    ignored_files: u64,
    skipped: Vec<Skip>,
    /// The partition keys whose values are strings, however they are spelled.
    #[serde(default)]
    text_keys: Vec<String>,
    /// Shows that none was cut out. Plans of release 0.1 lack it.
    file_count: Option<usize>,
    files: Vec<PlannedFile>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    chain: Option<SavedChain>,
}

impl Stored for Plan {
    const FORMAT: &str = "stook-plan";
    const VERSION: u64 = 2;

    fn version(&self) -> u64 {
        if self.chain.is_some() { 2 } else { 1 }
    }
}

#[derive(Serialize, Deserialize)]
struct PlannedFile {
    path: String,
    size: u64,
    version: String,
    format: String,
    partition: Vec<(String, Option<String>)>,
    /// As [`Plan::file_count`].
    block_count: Option<usize>,
    /// Empty for a file that the filter rules out by its path.
    blocks: Vec<PlannedBlock>,
}

/// The counts are missing only beyond the limit.
#[derive(Serialize, Deserialize)]
struct PlannedBlock {
    start: u64,
    bytes: u64,
    rows: Option<u64>,
    /// The rows after the filter.
    passed: Option<u64>,
}

impl Dataset {
    /// Refuses, before any work, what a plan cannot hold.
    pub(crate) fn check_plan(&self, output: &Location, context: &Context) -> Result<()> {
        self.need_parts("output")?;
        if !self.transforms.is_empty() || self.has_transform_step() {
            return Err(Error::argument(
                "a plan cannot hold a transform (plan the dataset without it)",
            ));
        }
        if !output.name().to_lowercase().ends_with(".json") {
            return Err(Error::argument(format!("{output}: a plan's name ends in .json")));
        }
        output.parent().create_folder()?;
        NewFile::check_free(output, context)
    }

    /// Records the counts that are known by now. A chain must be settled.
    pub(crate) fn save_plan(&self, output: &Location, context: &Context) -> Result<()> {
        let mut plan = self.plan_of_source()?;
        if self.has_steps() {
            let (chain, beside) = SavedChain::new(self)?;
            plan.chain = Some(chain);
            // The plan was free, so whatever lies beside it is a killed run's.
            let context = Context { overwrite: true, ..context.clone() };
            NewFile::write_alone(&saved_chain::file_beside(output), &beside, &context)?;
        }
        NewFile::write_alone(output, &plan.to_bytes(), context)
    }

    fn plan_of_source(&self) -> Result<Plan> {
        let opened = &self.opened;
        let files = opened.parts.iter().map(|part| PlannedFile::new(part, opened.lance.as_deref()));
        let mut files = files.collect::<Result<Vec<_>>>()?;
        for (index, block) in opened.blocks.iter().enumerate() {
            let planned = PlannedBlock {
                start: block.start,
                bytes: block.bytes,
                rows: block.rows.get().copied(),
                passed: self.known_passed(index),
            };
            files[block.part].blocks.push(planned);
        }
        for file in &mut files {
            file.block_count = Some(file.blocks.len());
        }
        let keys = opened.parts.iter().flat_map(|part| &part.partition).map(|(key, _)| key);
        let text_keys: BTreeSet<&String> =
            keys.filter(|key| key.is_text).map(|key| &key.name).collect();
        Ok(Plan {
            name: opened.stem.clone(),
            inputs: opened.roots.iter().filter_map(Location::absolute).collect(),
            options: opened.query.clone(),
            schema: schema::encode(self.stored_schema()?),
            ignored_files: opened.ignored_files,
            skipped: opened.skipped.clone(),
            text_keys: text_keys.into_iter().cloned().collect(),
            file_count: Some(files.len()),
            files,
            chain: None,
        })
    }
}

impl PlannedFile {
    /// Without its blocks.
    fn new(part: &Part, lance: Option<&Lance>) -> Result<Self> {
        let (identity, path, format) = match (lance, part.file.as_ref(), part.format) {
            (Some(lance), ..) => (lance.identity(), lance.location.absolute(), lance::FORMAT),
            (None, Some(file), Some(format)) if file.is_at_location() => {
                let path = file.location.absolute().ok_or_else(|| {
                    Error::argument(format!(
                        "{file}: its URL holds a secret, which a plan must not"
                    ))
                })?;
                (file.identity(), Some(path), format.name())
            }
            _ => {
                return Err(Error::argument(format!(
                    "a plan needs files that can be read in ranges, and cannot hold {}",
                    part.name
                )));
            }
        };
        let partition = part.partition.iter().map(|(key, value)| (key.name.clone(), value.clone()));
        Ok(Self {
            path: path.unwrap_or(identity.path),
            size: identity.size,
            version: identity.version,
            format: format.into(),
            partition: partition.collect(),
            block_count: None,
            blocks: Vec::new(),
        })
    }

    fn check_blocks(&self, part: &Part) -> Result<()> {
        let count = match (self.block_count, part.format) {
            (Some(count), _) => count,
            (None, _) if part.is_pruned => return Ok(()),
            // A gap may be rightful, as for an empty row group. Only the file can tell.
            (None, Some(Format::Parquet)) if self.skips_row_groups() => part.blocks()?.len(),
            (None, Some(Format::Arrow | Format::Npy)) if self.blocks.is_empty() => {
                part.blocks()?.len()
            }
            (None, None | Some(Format::Parquet | Format::Arrow | Format::Npy)) => return Ok(()),
            (None, Some(_)) => return self.check_bytes(),
        };
        if self.blocks.len() != count {
            return Err(damaged(format!(
                "{} of the {count} blocks of {}",
                self.blocks.len(),
                self.path
            )));
        }
        Ok(())
    }

    fn skips_row_groups(&self) -> bool {
        self.blocks.is_empty()
            || (0..).zip(&self.blocks).any(|(number, block)| block.start != number)
    }

    /// For a format whose blocks cover the whole file.
    fn check_bytes(&self) -> Result<()> {
        let covered = self.blocks.iter().map(|block| block.bytes).fold(0, u64::saturating_add);
        if covered < self.size {
            return Err(damaged(format!(
                "blocks for {covered} of the {} bytes of {}",
                self.size, self.path
            )));
        }
        Ok(())
    }
}

fn settled(option: &str) -> Error {
    Error::argument(format!("option {option}: the plan has settled it (make another plan)"))
}

fn damaged(held: String) -> Error {
    Error::data(format!(
        "the plan is damaged or has parts missing: it holds {held} (make another plan)"
    ))
}

impl Plan {
    /// The plan, if that is what the caller named.
    pub fn among(found: &Discovery) -> Result<Option<Self>> {
        let named = found.files.iter().filter(|listed| {
            listed.format == Format::Json
                && found.roots.iter().any(|root| root.as_str() == listed.file.location.as_str())
        });
        for Listed { file, .. } in named.take(2) {
            if Self::starts(&file.head(64).at(file)?) {
                return match found.files.len() {
                    1 => Self::from_bytes(&file.read_all()?).at(file).map(Some),
                    _ => Err(Error::argument(format!("{file}: a plan must be the only input"))),
                };
            }
        }
        Ok(None)
    }

    pub fn take_chain(&mut self) -> Option<SavedChain> {
        self.chain.take()
    }

    fn check_files(&self) -> Result<()> {
        let held = self.files.len();
        match self.file_count {
            Some(count) if count != held => Err(damaged(format!("{held} of its {count} files"))),
            None if held == 0 && self.skipped.is_empty() => Err(damaged("no files".into())),
            _ => Ok(()),
        }
    }

    /// `more` may add columns, a filter, a limit or row ids, where the plan has none.
    fn query_with(&self, more: &Query) -> Result<Query> {
        let planned = self.options.to_json();
        let mut options = planned.clone();
        for (name, value) in more.to_json().as_object().into_iter().flatten() {
            if planned[name] == *value {
                continue;
            }
            // A filter would come before the plan's limit, and so let other rows in.
            let may_add = ["columns", "limit", "with_row_id"].contains(&name.as_str())
                || (name == "filter" && self.options.limit.is_none());
            if !may_add || !planned[name].is_null() {
                return Err(settled(name));
            }
            options[name] = value.clone();
        }
        serde_json::from_value(options).map_err(|error| Error::data(error.to_string()))
    }

    pub fn open(self, more: Query, settings: &Settings, context: Context) -> Result<Opened> {
        self.check_files()?;
        if let Some(name) = FOR_DISCOVERY.iter().find(|name| settings.is_given(name)) {
            return Err(settled(name));
        }
        let query = self.query_with(&more)?;
        let keeps_counts = more.filter.is_none() || more.filter == self.options.filter;

        let stores = Stores::new(&context);
        let listed = |planned: &PlannedFile| {
            let format = Format::named(&planned.format).ok_or_else(|| {
                Error::data(format!("the plan names an unknown format {:?}", planned.format))
            })?;
            if planned.blocks.iter().any(|block| block.start > planned.size) {
                return Err(Error::data(format!(
                    "{}: the plan has a block beyond its end (make another plan)",
                    planned.path
                )));
            }
            let file =
                File::known(stores.locate(&planned.path)?, planned.size, planned.version.clone());
            let partition = planned.partition.iter().map(|(name, value)| {
                (partition::Key::new(name.clone(), &self.text_keys), value.clone())
            });
            Ok(Listed { file, format, partition: partition.collect() })
        };
        let (lance, files) = match &self.files[..] {
            [only] if only.format == lance::FORMAT => (
                Some(Lance::reopen(&stores.locate(&only.path)?, &only.version, &context)?),
                &[][..],
            ),
            files => (None, files),
        };
        let found = Discovery {
            stem: self.name.replace('/', "_"),
            roots: self.inputs.iter().map(|uri| stores.locate(uri)).collect::<Result<_>>()?,
            files: files.iter().map(listed).collect::<Result<_>>()?,
            ignored: self.ignored_files,
            lance,
            ..Discovery::default()
        };
        let mut opened = Opened::uninspected(found, query, context)?;
        for (planned, part) in self.files.iter().zip(&opened.parts) {
            planned.check_blocks(part)?;
        }
        opened.skipped = self.skipped;
        opened.is_planned = true;
        opened.stored_schema = schema::decode(&self.schema).at("the plan's schema")?.into();
        let block = |planned: &PlannedBlock| {
            let passed =
                planned.passed.filter(|_| keeps_counts).map_or_else(Default::default, Into::into);
            Block {
                passed,
                is_declared: false,
                ..Block::new(planned.start, planned.bytes, planned.rows)
            }
        };
        opened.inspect(|file| Some(self.files[file].blocks.iter().map(block).collect()))?;
        Ok(opened)
    }
}
