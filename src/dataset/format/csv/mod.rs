//! CSV and TSV. A file is one block: it is cut into records in order, and those are parsed on any thread.

mod dialect;
mod split;

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::builder::StringViewBuilder;
use arrow_array::{
    Array, ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, StringViewArray,
};
use arrow_schema::{DataType, Field, Fields, Schema, SchemaRef};
use dialect::Dialect;

use super::Config;
use super::lines::{Cutter, Record, Records};
use super::sequential::{self, Consumed};
use crate::dataset::reader::{Block, Chunk, Chunks, Decoded, Reader, Request, Visit};
use crate::dataset::schema::{self, spelled};
use crate::dataset::sieve::Sieve;
use crate::error::{Error, Result};
use crate::runtime::Buffers;
use crate::storage::{File, Ranges};

const HEAD_BYTES: [u64; 2] = [32 << 10, 1 << 20];

#[derive(Clone)]
pub(super) struct Csv(Arc<Source>);

struct Source {
    file: File,
    config: Arc<Config>,
    usual_delimiter: u8,
    dialect: OnceLock<Dialect>,
}

type Cells<'a> = Vec<Option<Cow<'a, str>>>;

impl Csv {
    pub fn new(file: File, config: Arc<Config>, usual_delimiter: u8) -> Self {
        Self(Arc::new(Source { file, config, usual_delimiter, dialect: OnceLock::new() }))
    }

    fn dialect(&self) -> Result<&Dialect> {
        let Source { file, config, usual_delimiter, dialect } = &*self.0;
        if let Some(dialect) = dialect.get() {
            return Ok(dialect);
        }
        let (mut text, mut head) = (sequential::open(file.open()?.stream(0))?.0, Vec::new());
        let mut look = |len: u64| {
            text.by_ref().take(len - head.len() as u64).read_to_end(&mut head)?;
            Dialect::of(&head, (head.len() as u64) < len, *usual_delimiter, &config.query)
        };
        let found = look(HEAD_BYTES[0]).or_else(|error| {
            if error.to_string().contains("first row") { look(HEAD_BYTES[1]) } else { Err(error) }
        })?;
        Ok(dialect.get_or_init(|| {
            if let Some(title) = &found.title {
                config.monitor.warn(&format!("{file}: {title:?} is taken for a title, and passed over (skip_lines=0 makes it the header)"));
            }
            found
        }))
    }

    /// The records after the header.
    fn records(
        &self,
        file: &Ranges,
        chunk_bytes: usize,
        buffers: Buffers,
    ) -> Result<(impl Iterator<Item = Result<Records>> + use<>, Consumed)> {
        let (dialect, (text, consumed)) = (self.dialect()?, sequential::open(file.stream(0))?);
        let cutter = Cutter::new(
            text,
            Box::new(split::Rows::new(dialect.syntax, dialect.skipped_lines)),
            chunk_bytes,
            buffers,
        );
        let (syntax, mut has_header) = (dialect.syntax, dialect.has_header);
        let after_header = cutter.map(move |records| {
            let mut records = records?;
            if std::mem::take(&mut has_header) {
                let header = records.records.remove(0);
                syntax
                    .split(&records.data[header.span], &mut Vec::new())
                    .map_err(|error| error.at("the header"))?;
            }
            Ok(records)
        });
        Ok((after_header, consumed))
    }

    fn split<'a>(&self, data: &'a [u8], record: &Record, cells: &mut Cells<'a>) -> Result<()> {
        let dialect = self.dialect()?;
        dialect.syntax.split(&data[record.span.clone()], cells)?;
        cells.pop_if(|last| dialect.has_last_delimiter && last.is_none());
        match (cells.len(), dialect.names.len()) {
            (found, wanted) if found == wanted => Ok(()),
            (found, wanted) => Err(Error::data(format!(
                "{found} fields where the first row has {wanted} (quote fields that hold {:?}, or set delimiter or skip_lines)",
                char::from(dialect.syntax.delimiter)
            ))),
        }
    }

    /// A cell of a column that is no text. Where semicolons separate the fields, `1,5` is a number.
    fn tidy<'a>(&self, cell: &'a str) -> Cow<'a, str> {
        let cell = cell.trim_ascii();
        let is_digits =
            |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let has_comma =
            self.0.dialect.get().is_some_and(|dialect| dialect.syntax.delimiter == b';')
                && cell.split_once(',').is_some_and(|(whole, fraction)| {
                    is_digits(whole.trim_start_matches('-')) && is_digits(fraction)
                });
        if has_comma { cell.replace(',', ".").into() } else { cell.into() }
    }

    fn infer(&self, mut bytes: u64) -> Result<SchemaRef> {
        let names = &self.dialect()?.names;
        let (mut types, mut has_cells) =
            (vec![DataType::Null; names.len()], vec![false; names.len()]);
        for records in self
            .records(&self.0.file.open()?, bytes.min(1 << 20) as usize, Buffers::new(4 << 20))?
            .0
        {
            // Bad rows are for the reading to report.
            let Records { data, records } = match records {
                Err(error) if error.is_bad_input() && !names.is_empty() => break,
                records => records?,
            };
            let mut cells = Vec::new();
            for record in &records {
                let is_good = self.split(&data, record, &mut cells).is_ok();
                for ((known, has_cells), cell) in
                    types.iter_mut().zip(&mut has_cells).zip(&cells).filter(|_| is_good)
                {
                    *has_cells |= cell.is_some();
                    if let Some(cell) =
                        cell.as_deref().map(|cell| self.tidy(cell)).filter(|cell| !cell.is_empty())
                    {
                        *known = spelled::extend(known.clone(), &cell);
                    }
                }
            }
            bytes = bytes.saturating_sub(data.len() as u64);
            if bytes == 0 {
                break;
            }
        }
        // Text holds blank cells, and whatever comes later.
        let types = types.into_iter().zip(has_cells).map(|(own, has_cells)| {
            if own.is_null() && (has_cells || bytes == 0) { DataType::Utf8 } else { own }
        });
        let field = |(name, own): (&String, DataType)| Field::new(name, own, true);
        Ok(Arc::new(Schema::new(names.iter().zip(types).map(field).collect::<Fields>())))
    }

    fn decode(&self, Records { data, records }: Records, request: &Request) -> Result<Decoded> {
        let names = &self.dialect()?.names;
        let wanted =
            request.schema.fields().iter().filter_map(|field| {
                Some((field, names.iter().position(|name| name == field.name())?))
            });
        let mut columns: Vec<_> = wanted
            .map(|(field, place)| (field, place, StringViewBuilder::with_capacity(records.len())))
            .collect();
        let (mut cells, mut errors) = (Vec::new(), vec![None; records.len()]);
        for (record, error) in records.iter().zip(&mut errors) {
            *error = self.split(&data, record, &mut cells).err();
            for (field, place, builder) in &mut columns {
                match cells.get(*place).and_then(Option::as_deref).filter(|_| error.is_none()) {
                    Some(cell)
                        if field.data_type().is_string() || field.data_type().is_binary() =>
                    {
                        builder.append_value(cell)
                    }
                    cell => builder.append_option(
                        cell.map(|cell| self.tidy(cell)).filter(|cell| !cell.is_empty()),
                    ),
                }
            }
        }
        let typed = columns.iter_mut().map(|(field, _, builder)| {
            let array = self.typed(builder.finish(), field, &mut errors)?;
            Ok((Field::new(field.name(), array.data_type().clone(), true), array))
        });
        let (fields, arrays): (Vec<_>, Vec<_>) = typed.collect::<Result<_>>()?;
        let rows = RecordBatchOptions::new().with_row_count(Some(records.len()));
        let batch =
            RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &rows)?;

        let is_good: BooleanArray = errors.iter().map(|error| Some(error.is_none())).collect();
        let at_line = |(row, error): (u32, Option<Error>)| {
            Some((row, error?.at(format_args!("line {}", records[row as usize].line + 1))))
        };
        let bad: Vec<(u32, Error)> = (0..).zip(errors).filter_map(at_line).collect();
        match bad.first() {
            None => Ok(batch.into()),
            Some((_, error)) if !request.skip_errors => Err(error.clone()),
            Some(_) => {
                let kept = Some(is_good.values().set_indices_u32().collect());
                Ok(Decoded {
                    kept,
                    bad,
                    ..arrow_select::filter::filter_record_batch(&batch, &is_good)?.into()
                })
            }
        }
    }

    /// Notes an error for each row whose text is not of the column's type.
    fn typed(
        &self,
        texts: StringViewArray,
        field: &Field,
        errors: &mut [Option<Error>],
    ) -> Result<ArrayRef> {
        let (to, is_guessed) = (field.data_type(), self.0.config.query.schema.is_none());
        if to.is_string() {
            return Ok(Arc::new(texts));
        }
        let typed = if to.is_null() {
            arrow_array::new_null_array(to, texts.len())
        } else {
            arrow_cast::cast(&texts, to)?
        };
        let parsed = typed.logical_nulls();
        for (row, text) in texts.iter().enumerate().filter_map(|(row, text)| Some((row, text?))) {
            let is_alike =
                || schema::widen(&spelled::extend(to.clone(), text), to).as_ref() == Some(to);
            if parsed.as_ref().is_some_and(|parsed| parsed.is_null(row))
                || (is_guessed && !is_alike())
            {
                let (name, start) = (field.name(), &text[..text.floor_char_boundary(60)]);
                let cure =
                    if is_guessed { "raise infer_bytes, or give schema" } else { "change schema" };
                errors[row].get_or_insert(Error::data(format!(
                    "column {name:?} is {to}, but holds {start:?} ({cure})"
                )));
            }
        }
        Ok(typed)
    }
}

impl Reader for Csv {
    fn blocks(&self) -> Result<Vec<Block>> {
        Ok(vec![Block::new(0, self.0.file.size, None)])
    }

    fn schema(&self) -> Result<SchemaRef> {
        self.infer(self.0.config.infer_bytes)
    }

    fn glance(&self) -> Result<SchemaRef> {
        self.infer(HEAD_BYTES[0])
    }

    fn wanted(&self, _: &Block, _: &Request, _: &Sieve) -> Vec<Range<u64>> {
        Vec::from_iter(Some(0..self.0.file.size))
    }

    fn read(&self, _: &Block, visit: &Visit) -> Result<Chunks> {
        let (reader, request) = (self.clone(), visit.request.clone());
        let (records, consumed) =
            self.records(visit.file(), request.chunk_bytes(), request.buffers.clone())?;
        Ok(Box::new(records.map(move |records| {
            let (records, reader, request) = (records?, reader.clone(), request.clone());
            let (rows, memory) = (records.records.len() as u64, records.data.len());
            Ok(Chunk {
                rows,
                memory,
                stored: consumed.take(),
                decode: Box::new(move || reader.decode(records, &request)),
            })
        })))
    }
}
