//! From the columns that a job wants to those that must be read.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};

use super::Dataset;
use super::expr::Expr;
use super::format::{Format, LINE};
use super::schema::{Names, ROW_ID};
use crate::error::{Error, Result};

#[derive(Clone)]
pub(crate) struct Columns {
    /// What the job gets.
    pub schema: SchemaRef,
    /// What the first transform gets, if transforms are to run.
    pub(super) before_transforms: Option<SchemaRef>,
    /// Without it, columns are taken by name.
    pub(super) projection: Option<Vec<Expr>>,
    pub(super) filter: Option<Expr>,
    /// The stored columns to read.
    pub(super) stored: SchemaRef,
    /// The places of the partition keys that are needed.
    pub(super) keys: Vec<usize>,
    pub(super) needs_row_id: bool,
    /// Whether a stored column that the schema lacks would be lost, rather than left out on purpose.
    pub(super) whole_rows: bool,
    /// The parts that are to be skipped because they lack these columns.
    pub(super) rejected: HashMap<usize, Error>,
}

impl Columns {
    /// Stored columns as they are, for a dataset whose options need no schema.
    pub(super) fn plain(fields: Vec<Field>) -> Self {
        let schema = Arc::new(Schema::new(fields));
        Self {
            stored: schema.clone(),
            schema,
            before_transforms: None,
            projection: None,
            filter: None,
            keys: Vec::new(),
            needs_row_id: false,
            whole_rows: false,
            rejected: HashMap::new(),
        }
    }

    /// Adds a last column, with each row's line as the file has it. See [`Dataset::has_lines`].
    pub fn with_lines(self) -> Self {
        let line = Arc::new(Field::new(LINE, DataType::BinaryView, false));
        let extended = |schema: &Schema| {
            Arc::new(Schema::new(
                schema.fields().iter().cloned().chain([line.clone()]).collect::<Fields>(),
            ))
        };
        Self { schema: extended(&self.schema), stored: extended(&self.stored), ..self }
    }

    /// Hands strings over as views, which saves a copy.
    pub fn with_views(self) -> Self {
        Self {
            schema: Arc::new(Schema::new(super::schema::as_views(self.schema.fields()))),
            ..self
        }
    }
}

impl Dataset {
    /// Whether each row is just what a line of JSON holds.
    pub(crate) fn has_lines(&self) -> bool {
        let (opened, query) = (&self.opened, &self.opened.query);
        let is_unchanged = query.columns.is_none()
            && query.schema.is_none()
            && query.with_row_id.is_none()
            && self.transforms.is_empty();
        is_unchanged
            && opened.partition_keys.is_empty()
            && opened
                .parts
                .iter()
                .all(|part| matches!(part.format, Some(Format::JsonLines | Format::Json)))
    }

    pub(crate) fn all_columns(&self) -> Result<Columns> {
        Ok(Columns { whole_rows: self.has_whole_rows(), ..self.columns(self.schema()?)? })
    }

    /// Whether it has every stored column, whichever there are.
    fn has_whole_rows(&self) -> bool {
        let query = &self.opened.query;
        query.schema.is_none()
            && query.columns.as_ref().is_none_or(|items| items.iter().any(|item| item == "*"))
    }

    /// The same columns, by a reading that also finds out whether all the others were guessed right.
    pub(crate) fn checking(&self, columns: Columns) -> Result<Columns> {
        if !self.is_guessed() {
            return Ok(columns);
        }
        let all = self.without_transforms().all_columns()?;
        Ok(Columns { stored: all.stored, whole_rows: all.whole_rows, ..columns })
    }

    /// Columns of the dataset's schema, by name, in the types wanted.
    pub(crate) fn columns(&self, wanted: SchemaRef) -> Result<Columns> {
        match self.transforms.is_empty() {
            true => self.untransformed(wanted),
            false => {
                let all = self.bound()?.schema.clone();
                Ok(Columns {
                    schema: wanted,
                    before_transforms: Some(all.clone()),
                    whole_rows: self.has_whole_rows(),
                    ..self.untransformed(all)?
                })
            }
        }
    }

    /// No columns, but as many rows as a job gets.
    pub(crate) fn rows_alone(&self) -> Result<Columns> {
        if self.transforms.is_empty() {
            self.no_columns()
        } else {
            self.columns(Arc::new(Schema::empty()))
        }
    }

    /// Enough to count the rows that pass the filter.
    pub(super) fn no_columns(&self) -> Result<Columns> {
        match self.opened.query.filter {
            Some(_) => self.untransformed(Arc::new(Schema::empty())),
            None => Ok(Columns::plain(Vec::new())),
        }
    }

    fn untransformed(&self, wanted: SchemaRef) -> Result<Columns> {
        let (bound, stored) = (self.bound()?, self.stored_schema()?);
        let places = Names::new(bound.schema.fields());
        let place = |field: &FieldRef| {
            places.exact(field.name()).expect("jobs want only columns that there are")
        };
        let projection = bound.projection.as_ref().map(|all| {
            wanted.fields().iter().map(|field| all[place(field)].clone()).collect::<Vec<_>>()
        });
        let by_name =
            wanted.fields().iter().filter(|_| projection.is_none()).map(|field| field.name());
        let exprs = projection.iter().flatten().chain(&bound.filter);
        let by_exprs = exprs.flat_map(Expr::paths).map(|path| &path[0]);
        let needed: std::collections::HashSet<&String> = by_name.chain(by_exprs).collect();
        let keys = &self.opened.partition_keys;
        Ok(Columns {
            stored: Arc::new(Schema::new(
                stored
                    .fields()
                    .iter()
                    .filter(|field| needed.contains(field.name()))
                    .cloned()
                    .collect::<Fields>(),
            )),
            keys: (0..keys.len()).filter(|&key| needed.contains(keys[key].name())).collect(),
            needs_row_id: bound.makes_row_id && needed.contains(&ROW_ID.to_owned()),
            filter: bound.filter.clone(),
            projection,
            schema: wanted.clone(),
            ..Columns::plain(Vec::new())
        })
    }
}
