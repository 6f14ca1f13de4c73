//! A plan: what opening a dataset found out, saved so that other processes need not find it again.

use serde::{Deserialize, Serialize};

use super::discover::{Discovery, Listed};
use super::format::Format;
use super::lance::{self, Lance};
use super::opened::Opened;
use super::options::FOR_DISCOVERY;
use super::part::Part;
use super::query::Query;
use super::reader::Block;
use super::{Dataset, partition, schema};
use crate::error::{At, Error, Result};
use crate::options::Settings;
use crate::runtime::{Context, Skip};
use crate::storage::{File, Identity, Location, Stored, Stores};

#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    name: String,
    inputs: Vec<String>,
    options: Query,
    /// Of the stored columns, as an Arrow IPC message in base64.
    schema: String,
    ignored_files: u64,
    skipped: Vec<Skip>,
    files: Vec<PlannedFile>,
}

impl Stored for Plan {
    const FORMAT: &str = "stook-plan";
    const VERSION: u64 = 1;
}

#[derive(Serialize, Deserialize)]
struct PlannedFile {
    path: String,
    size: u64,
    version: String,
    format: String,
    partition: partition::Values,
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
    /// Records the counts that are known by now.
    pub(crate) fn plan(&self) -> Result<Vec<u8>> {
        let opened = &self.opened;
        if !self.transforms.is_empty() {
            return Err(Error::argument(
                "a plan cannot hold a transform (plan the dataset without it)",
            ));
        }
        let file = |part: &Part| {
            if let Some(lance) = &opened.lance {
                let Identity { path, size, version } = lance.identity();
                let (path, format) =
                    (lance.location.absolute().unwrap_or(path), lance::FORMAT.into());
                return Ok(PlannedFile {
                    path,
                    size,
                    version,
                    format,
                    partition: Vec::new(),
                    blocks: Vec::new(),
                });
            }
            let file = part.file.as_ref().filter(|file| file.is_at_location());
            let (file, format) = file.zip(part.format).ok_or_else(|| {
                Error::argument(format!(
                    "a plan needs files that can be read in ranges, and cannot hold {}",
                    part.name
                ))
            })?;
            let path = file.location.absolute().ok_or_else(|| {
                Error::argument(format!("{file}: its URL holds a secret, which a plan must not"))
            })?;
            let (size, version, partition) =
                (file.size, file.version.clone(), part.partition.clone());
            Ok(PlannedFile {
                path,
                size,
                version,
                format: format.name().into(),
                partition,
                blocks: Vec::new(),
            })
        };
        let mut files = opened.parts.iter().map(file).collect::<Result<Vec<_>>>()?;
        for (index, block) in opened.blocks.iter().enumerate() {
            let planned = PlannedBlock {
                start: block.start,
                bytes: block.bytes,
                rows: block.rows.get().copied(),
                passed: self.known_passed(index),
            };
            files[block.part].blocks.push(planned);
        }
        let plan = Plan {
            name: opened.stem.clone(),
            inputs: opened.roots.iter().filter_map(Location::absolute).collect(),
            options: opened.query.clone(),
            schema: schema::encode(self.stored_schema()?),
            ignored_files: opened.ignored_files,
            skipped: opened.skipped.clone(),
            files,
        };
        Ok(plan.to_bytes())
    }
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

    /// `more` may add columns, a filter, a limit or row ids, where the plan has none.
    pub fn open(self, more: Query, settings: &Settings, context: Context) -> Result<Opened> {
        let (mut options, keeps_counts) =
            (self.options.to_json(), more.filter.is_none() || more.filter == self.options.filter);
        let fixed = |name: &str| {
            Error::argument(format!("option {name}: the plan has settled it (make another plan)"))
        };
        if let Some(name) = FOR_DISCOVERY.iter().find(|name| settings.is_given(name)) {
            return Err(fixed(name));
        }
        for (name, value) in more
            .to_json()
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, value)| self.options.to_json()[name] != **value)
        {
            // A filter would come before the plan's limit, and so let other rows in.
            let may_add = ["columns", "limit", "with_row_id"].contains(&&**name)
                || (name == "filter" && self.options.limit.is_none());
            if !may_add || !options[name].is_null() {
                return Err(fixed(name));
            }
            options[name] = value.clone();
        }
        let query: Query =
            serde_json::from_value(options).map_err(|error| Error::data(error.to_string()))?;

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
            Ok(Listed { file, format, partition: planned.partition.clone() })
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
        (opened.skipped, opened.is_planned) = (self.skipped, true);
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
