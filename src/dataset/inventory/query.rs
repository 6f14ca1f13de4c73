//! The options that decide a dataset's rows and columns, and their compiled form.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use serde::{Deserialize, Serialize};

use crate::error::{At, Error, Result};
use crate::formats::ReadOptions;
use crate::options::Settings;
use crate::schema::ROW_ID;
use crate::sql::{self, Expr};
use crate::storage::hub::Dialect;

/// Plans store it and fingerprints hash it, so what is not set is left out.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Query {
    pub columns: Option<Vec<String>>,
    pub filter: Option<String>,
    pub limit: Option<u64>,
    pub with_row_id: Option<bool>,
    pub schema: Option<Vec<String>>,
    pub infer_bytes: Option<u64>,
    pub delimiter: Option<u8>,
    pub header: Option<bool>,
    pub quoted: Option<bool>,
    pub skip_lines: Option<u64>,
    pub field: Option<String>,
    pub escape: Option<u8>,
}

pub(crate) struct Bound {
    pub filter: Option<Expr>,
    /// One for each column of `schema`. Without it, those are taken by name.
    pub projection: Option<Vec<Expr>>,
    pub schema: SchemaRef,
    /// Whether `_rowid` is made by us, and not a stored column.
    pub makes_row_id: bool,
}

impl Query {
    pub fn new(settings: &Settings) -> Result<Self> {
        let list = |name| settings.is_given(name).then(|| settings.list(name).to_vec());
        let changed =
            |name, default: bool| Some(settings.flag(name)).filter(|value| *value != default);
        let delimiter = settings.text("delimiter").map(|text| match text.as_bytes() {
            b"\\t" | b"tab" => Ok(b'\t'),
            &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
            _ => Err(Error::argument(format!(
                "option delimiter takes one ASCII character or `tab`, not {text:?}"
            ))),
        });
        let escape = settings.text("escape").map(|text| match text.as_bytes() {
            &[byte] if !b"\r\n".contains(&byte) => Ok(byte),
            _ => Err(Error::argument(format!(
                "option escape takes one ASCII character, not {text:?}"
            ))),
        });
        Ok(Self {
            columns: list("columns"),
            filter: settings.text("filter").map(Into::into),
            limit: settings.number("limit"),
            with_row_id: changed("with_row_id", false),
            schema: list("schema"),
            infer_bytes: settings.positive("infer_bytes")?,
            delimiter: delimiter.transpose()?,
            header: settings.is_given("header").then(|| settings.flag("header")),
            quoted: changed("quoted", true),
            skip_lines: settings.number("skip_lines"),
            field: settings.text("field").map(Into::into),
            escape: escape.transpose()?,
        })
    }

    /// For rows that come from a step, not from files.
    pub fn of_step(filter: Option<&str>, columns: &[String], input: &SchemaRef) -> Result<Bound> {
        let columns = (!columns.is_empty()).then(|| columns.to_vec());
        Self { filter: filter.map(Into::into), columns, ..Self::default() }
            .bind(input, &Fields::empty())
    }

    /// Removes the options that choose rows and columns, and gives them.
    pub fn take_choices(&mut self) -> Self {
        Self {
            columns: self.columns.take(),
            filter: self.filter.take(),
            limit: self.limit.take(),
            with_row_id: self.with_row_id.take(),
            ..Self::default()
        }
    }

    /// Takes from a hub's card what the caller has left open.
    pub fn or_as_in(self, card: &Dialect) -> Self {
        let field = self.field.or(card.field.clone());
        Self { field, delimiter: self.delimiter.or(card.delimiter), ..self }
    }

    /// As release 0.1 had it, which did not note `header=true`.
    pub fn for_fingerprint(&self) -> serde_json::Value {
        Self { header: self.header.filter(|has_header| !has_header), ..self.clone() }.to_json()
    }

    pub fn to_json(&self) -> serde_json::Value {
        let mut options = serde_json::to_value(self).unwrap_or_default();
        if let Some(options) = options.as_object_mut() {
            options.retain(|_, value| !value.is_null());
        }
        options
    }

    /// If not, a job that wants one column need not work the others out.
    pub fn needs_schema(&self) -> bool {
        self.columns.is_some() || self.filter.is_some() || self.schema.is_some()
    }

    pub(super) fn for_readers(&self) -> Result<ReadOptions> {
        Ok(ReadOptions {
            schema: self.given_schema()?,
            infer_bytes: self.infer_bytes,
            field: self.field.clone(),
            delimiter: self.delimiter,
            header: self.header,
            quoted: self.quoted,
            escape: self.escape,
            skip_lines: self.skip_lines,
        })
    }

    pub fn given_schema(&self) -> Result<Option<SchemaRef>> {
        self.schema.as_deref().map(super::schema_option::parse).transpose().at("option schema")
    }

    pub fn bind(&self, stored: &SchemaRef, partition_keys: &Fields) -> Result<Bound> {
        // The path's value wins over a stored column of that name.
        let own = |field: &FieldRef| {
            partition_keys.find(field.name()).map_or(field, |found| found.1).clone()
        };
        let new_keys =
            partition_keys.iter().filter(|key| stored.fields().find(key.name()).is_none());
        let visible: Vec<FieldRef> =
            stored.fields().iter().map(own).chain(new_keys.cloned()).collect();
        let with_row_id = self.with_row_id == Some(true);
        let makes_row_id = visible.iter().all(|field| field.name() != ROW_ID);
        if with_row_id && !makes_row_id {
            return Err(Error::argument(format!(
                "option with_row_id: the data has a column {ROW_ID} already"
            )));
        }
        let row_id = Arc::new(Field::new(ROW_ID, DataType::UInt64, false));
        let input: Fields =
            visible.iter().cloned().chain(makes_row_id.then(|| row_id.clone())).collect();
        let filter = match &self.filter {
            Some(text) => {
                let expr = sql::compile(text, &input).at("option filter")?;
                Some(expr.condition().at("option filter")?)
            }
            None => None,
        };
        let (mut fields, mut projection) = match &self.columns {
            Some(items) => {
                let (fields, exprs) = sql::choose(items, &input).at("option columns")?;
                (fields, Some(exprs))
            }
            None => (visible, None),
        };
        if with_row_id && fields.iter().all(|field| field.name() != ROW_ID) {
            if let Some(exprs) = &mut projection {
                exprs.push(Expr::column(&row_id));
            }
            fields.push(row_id);
        }
        let schema = Arc::new(Schema::new_with_metadata(fields, stored.metadata().clone()));
        Ok(Bound { filter, projection, schema, makes_row_id })
    }
}
