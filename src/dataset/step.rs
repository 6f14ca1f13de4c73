//! What a step of a chain implements. The steps themselves are in `crate::steps`.
//!
//! A step works out only the columns that it makes and the rows that it drops. Carrying the other
//! columns through, keeping each row's place and counting are done for it.

use std::collections::BTreeMap;

use arrow_array::ArrayRef;
use arrow_schema::{FieldRef, SchemaRef};
use bytes::Bytes;
use roaring::RoaringTreemap;
use serde::{Deserialize, Serialize};

use super::handle::Dataset;
use super::rows::Rows;
use crate::error::Result;
use crate::runtime::{Context, Report};

pub(crate) trait Step: Send + Sync {
    /// The columns that come out.
    fn schema(&self) -> SchemaRef;

    fn manner(&self) -> Manner;

    /// Whether it works this column out, rather than passing on the input's of that name.
    fn makes(&self, _column: &str) -> bool {
        false
    }

    /// The input columns that [`Self::apply`] reads to meet a demand. `_rowid` asks for row ids.
    fn needs(&self, _demand: &Demand) -> Vec<String> {
        Vec::new()
    }

    /// Changes when the content of a model or tokenizer that it uses does.
    fn checksum(&self) -> String {
        String::new()
    }

    /// For a step that must see all rows first. It reads all of `input` at least once.
    fn prepare(&self, _input: &Dataset, _context: &Context) -> Result<Findings> {
        Ok(Findings::default())
    }

    /// Runs on the workers. `notes` are those of its [`Findings`].
    fn apply(&self, _rows: &Rows, _demand: &Demand, _notes: &[u8]) -> Result<Applied> {
        Ok(Applied::default())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Manner {
    /// It works a batch at a time, and keeps every row.
    Maps,
    /// It works a batch at a time, and may drop rows.
    Filters,
    /// It sees all rows first, and keeps every one.
    Annotates,
    /// It sees all rows first, and then knows which to drop for this reason.
    Selects(&'static str),
}

/// What a reading wants of a step.
#[derive(Clone, Default)]
pub(crate) struct Demand {
    /// Some of those that it makes.
    pub columns: Vec<FieldRef>,
    /// False where the rows that it would drop are gone already.
    pub verdicts: bool,
}

#[derive(Default)]
pub(crate) struct Applied {
    /// The demanded columns, for the rows that stay.
    pub columns: Vec<ArrayRef>,
    /// The batch's rows that go, in order, each with its reason.
    pub dropped: Vec<(usize, &'static str)>,
}

/// What a step found by seeing all rows.
#[derive(Default)]
pub(crate) struct Findings {
    /// The ids of the rows that go.
    pub dropped: RoaringTreemap,
    /// What `apply` needs for making columns, in a layout of the step's own.
    pub notes: Bytes,
    pub report: Report,
}

/// A step as data. Outputs, caches and loader states hold it, to tell one chain from another.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Description {
    pub name: String,
    /// Those that decide its rows and columns, where they are not the defaults.
    pub options: BTreeMap<String, Vec<String>>,
    /// The options that name a model or tokenizer. Only the checksum says which it is.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub checksum: String,
}

impl Description {
    pub fn of(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// The same wherever its files lie.
    pub fn portable(&self) -> Self {
        Self { files: BTreeMap::new(), ..self.clone() }
    }
}
