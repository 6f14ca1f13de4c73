//! The types of a dataset's columns: given, planned, declared by its files, or guessed from rows.

use std::sync::{Arc, OnceLock};

use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};

use super::handle::Dataset;
use super::inventory::{Bound, Opened, Part};
use super::state::Typing;
use crate::error::Result;
use crate::formats::Block;
use crate::runtime::Context;
use crate::schema::shape::{Guess, Members};
use crate::schema::{self, Names};

/// Blocks whose shapes are held at once.
const SURVEYED_AT_ONCE: usize = 1024;

impl Dataset {
    /// The caller's schema, or else the files' columns joined by name.
    pub(super) fn stored_schema(&self) -> Result<&SchemaRef> {
        if let Some(schema) = self.typing.stored.get() {
            return Ok(schema);
        }
        let schema = match self.opened.query.given_schema()? {
            Some(given) => checked_spelling(given, &typed_parts(&self.opened))?,
            None => joined_schema(&self.opened, &self.opened.context)?,
        };
        Ok(self.typing.stored.get_or_init(|| schema))
    }

    pub(crate) fn bound(&self) -> Result<&Bound> {
        if let Some(bound) = self.typing.bound.get() {
            return Ok(bound);
        }
        let bound = self.opened.query.bind(self.stored_schema()?, &self.opened.partition_keys)?;
        Ok(self.typing.bound.get_or_init(|| bound))
    }

    /// Whether some of its columns are guessed from rows.
    pub(crate) fn is_guessed(&self) -> bool {
        self.opened.query.schema.is_none() && self.opened.parts.iter().any(Part::is_guessed)
    }

    /// The types that hold every row of the files up to that of the block before `end`.
    pub(super) fn surveyed(&self, end: usize, context: &Context) -> Result<Typing> {
        let opened = &self.opened;
        let end = (end..).find(|&block| opened.is_first_of_part(block)).unwrap_or(end);
        survey(opened, &opened.blocks[..end], context)?;
        let stored = with_texts(&*joined_schema(opened, context)?, &self.typing.text_columns);
        Ok(Typing {
            stored: stored.into(),
            bound: OnceLock::new(),
            surveyed_blocks: end,
            text_columns: self.typing.text_columns.clone(),
        })
    }

    pub(super) fn typing_with_text(&self, column: &str) -> Result<Typing> {
        let mut text_columns = self.typing.text_columns.clone();
        text_columns.push(column.into());
        Ok(Typing {
            stored: with_texts(self.stored_schema()?, &text_columns).into(),
            bound: OnceLock::new(),
            surveyed_blocks: self.typing.surveyed_blocks,
            text_columns,
        })
    }
}

/// The parts that have a say in the columns.
fn typed_parts(opened: &Opened) -> Vec<&Part> {
    let mut parts: Vec<&Part> = opened.parts.iter().filter(|part| !part.is_pruned).collect();
    // With every part pruned, the columns must still come from somewhere.
    if parts.is_empty() {
        parts.extend(opened.parts.first());
    }
    parts
}

fn checked_spelling(given: SchemaRef, parts: &[&Part]) -> Result<SchemaRef> {
    if let Some(first) = parts.first()
        && let Ok(own) = first.glance()
    {
        schema::check_spelling(&given, &own).map_err(|error| error.at(&first.name))?;
    }
    Ok(given)
}

/// Guessed columns get their types from all their files together, as if those were one.
fn joined_schema(opened: &Opened, context: &Context) -> Result<SchemaRef> {
    let parts = typed_parts(opened);
    let context = opened.for_requests(&opened.for_reading(context));
    let looked_at = context.map(&parts, |part| {
        let look =
            part.guess().and_then(|guess| guess.is_none().then(|| part.schema()).transpose());
        context.tolerate(look)
    })?;
    // One that may be skipped is left out here, and reported when it is read.
    let readable: Vec<(&Part, Option<SchemaRef>)> = parts
        .into_iter()
        .zip(looked_at)
        .filter_map(|(part, look)| Some((part, look.ok()?)))
        .collect();

    // CSV and JSON have rules of their own for values that clash.
    let mut shapes = [Members::default(), Members::default()];
    for (part, _) in &readable {
        if let Some(guess) = part.guess()? {
            shapes[usize::from(part.is_spelled())].join(&guess.columns);
        }
    }
    let guessed = shapes.map(|shape| shape.fields());
    let names = guessed.each_ref().map(Names::new);
    let mut schemas = Vec::new();
    for (part, declared) in readable {
        let group = usize::from(part.is_spelled());
        let own_names = part.guess()?.into_iter().flat_map(|guess| guess.columns.names());
        let own =
            own_names.filter_map(|name| Some(guessed[group][names[group].exact(name)?].clone()));
        let schema = declared.unwrap_or_else(|| Arc::new(Schema::new(own.collect::<Fields>())));
        schemas.push((&*part.name, schema));
    }
    schema::union(schemas.iter().map(|(name, schema)| (*name, schema)))
}

/// Reads all rows of the parts whose guesses are partial. `blocks` ends where a part does.
fn survey(opened: &Opened, blocks: &[Block], context: &Context) -> Result<()> {
    let is_open =
        |part: &Part| part.guess().is_ok_and(|guess| guess.is_some_and(|own| own.is_partial));
    let open_parts = opened.for_requests(context).map(&opened.parts, |part| Ok(is_open(part)))?;
    let blocks: Vec<&Block> = blocks.iter().filter(|block| open_parts[block.part]).collect();
    let meter =
        context.monitor.meter("infer", "bytes", Some(blocks.iter().map(|own| own.bytes).sum()));
    let of_block = |block: &&Block| {
        let part = &opened.parts[block.part];
        let guess = part.guard(|| part.reader.survey(block));
        meter.advance(block.bytes);
        // Damage is for the reading to report.
        guess.or_else(|error| if error.is_bad_input() { Ok(Guess::default()) } else { Err(error) })
    };
    let mut columns = Members::default();
    let mut surveyed = 0;
    for some in blocks.chunks(SURVEYED_AT_ONCE) {
        for (block, guess) in some.iter().zip(opened.for_blocks(context).map(some, of_block)?) {
            columns.join(&guess.columns);
            surveyed += 1;
            let ends_part = blocks.get(surveyed).is_none_or(|next| next.part != block.part);
            if ends_part {
                let whole = Guess { columns: std::mem::take(&mut columns), is_partial: false };
                opened.parts[block.part].survey.get_or_init(|| whole);
            }
        }
    }
    meter.finish();
    Ok(())
}

fn with_texts(schema: &Schema, texts: &[String]) -> SchemaRef {
    let retyped = |field: &FieldRef| match texts.contains(field.name()) {
        true => Arc::new(Field::new(field.name(), DataType::Utf8, true)),
        false => field.clone(),
    };
    let fields: Fields = schema.fields().iter().map(retyped).collect();
    Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()))
}
