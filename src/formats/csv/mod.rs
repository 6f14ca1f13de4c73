//! CSV and TSV. A file is one block: it is cut into records in order, and those are parsed on any thread.

mod dialect;
mod header;
mod quotes;
mod sample;
mod split;

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Read;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::{
    Array, ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, StringViewArray,
};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use dialect::Dialect;
use quotes::{Likeness, Quoting};
use split::Cell;

use super::config::Config;
use super::lines::{self, Cutter, Record, Records};
use super::reader::{Block, Chunks, Decoded, Reader, Request, Visit};
use super::row_filter::RowFilter;
use super::sequential::{self, Consumed};
use super::views::Views;
use crate::error::{At, Error, Result};
use crate::runtime::{Buffers, Cancel};
use crate::schema;
use crate::schema::shape::{Guess, Shape, kinds};
use crate::schema::spelled::{self, lists};
use crate::storage::{File, Ranges};

const HEAD_BYTES: u64 = 32 << 10;
const LONGEST_FIRST_ROW: u64 = 1 << 20;

#[derive(Clone)]
pub(super) struct Csv(Arc<Source>);

struct Source {
    file: File,
    config: Arc<Config>,
    usual_delimiter: u8,
    dialect: OnceLock<Dialect>,
}

impl Csv {
    pub fn new(file: File, config: Arc<Config>, usual_delimiter: u8) -> Self {
        Self(Arc::new(Source { file, config, usual_delimiter, dialect: OnceLock::new() }))
    }

    fn dialect(&self) -> Result<&Dialect> {
        let Source { file, config, usual_delimiter, dialect } = &*self.0;
        if let Some(dialect) = dialect.get() {
            return Ok(dialect);
        }
        let (mut text, _) = sequential::open(file.open()?.stream(0))?;
        let mut head = Vec::new();
        for len in [HEAD_BYTES, LONGEST_FIRST_ROW] {
            text.by_ref().take(len - head.len() as u64).read_to_end(&mut head)?;
            let is_whole = (head.len() as u64) < len;
            let Some(found) = Dialect::of(&head, is_whole, *usual_delimiter, &config.options)
            else {
                continue;
            };
            return Ok(dialect.get_or_init(|| {
                for warning in &found.warnings {
                    config.context.monitor.warn(&format!("{file}: {warning}"));
                }
                found
            }));
        }
        Err(Error::data("its first row is longer than 1 MiB (is this CSV?)"))
    }

    /// The records after the header.
    fn records(
        &self,
        file: &Ranges,
        chunk_bytes: usize,
        buffers: Buffers,
    ) -> Result<(impl Iterator<Item = Result<Records>> + use<>, Consumed)> {
        let dialect = self.dialect()?;
        let syntax = dialect.syntax;
        let (text, consumed) = sequential::open(file.stream(0))?;
        let framing = Box::new(split::Rows::new(syntax, dialect.skipped_lines));
        let cutter =
            Cutter::new(text, framing, chunk_bytes, buffers).limited(&self.0.config.record_limit);
        let mut has_header = dialect.has_header;
        let after_header = cutter.map(move |records| {
            let mut records = records?;
            if has_header {
                has_header = false;
                let header = records.records.remove(0);
                syntax.split(&records.data[header.span], &mut Vec::new()).at("the header")?;
            }
            Ok(records)
        });
        Ok((after_header, consumed))
    }

    fn split<'a>(&self, data: &'a [u8], record: &Record, cells: &mut Vec<Cell<'a>>) -> Result<()> {
        let dialect = self.dialect()?;
        let bytes = &data[record.span.clone()];
        dialect.syntax.split(bytes, cells)?;
        if cells.iter().any(|cell| cell.is_quoted) {
            self.check_stray_quotes(bytes, record.line, cells.len())?;
        }
        if dialect.has_last_delimiter && cells.last().is_some_and(Cell::is_null) {
            cells.pop();
        }
        let found = cells.len();
        let wanted = dialect.names.len();
        if found == wanted {
            return Ok(());
        }
        let delimiter = char::from(dialect.syntax.delimiter);
        let options = match cells.iter().any(|cell| cell.is_quoted) {
            true => "delimiter, skip_lines or quoted=false",
            false => "delimiter or skip_lines",
        };
        let usual = format!("quote fields that hold {delimiter:?}, or set {options}");
        let cure = dialect.syntax.cure(bytes, &usual);
        Err(Error::data(format!("{found} fields where the first row has {wanted} ({cure})")))
    }

    /// Many TSV files quote nothing, so that the rows between two stray quotes would become one field.
    fn check_stray_quotes(&self, record: &[u8], line: u64, width: usize) -> Result<()> {
        const CURE: &str = "if they are, set quoted=false; if not, escape='\"'";
        let Source { file, config, .. } = &*self.0;
        let delimiter = self.dialect()?.syntax.delimiter;
        let has_tabs = delimiter == b'\t';
        if config.options.escape.is_some() || (width == 1 && !has_tabs) {
            return Ok(());
        }
        match quotes::likeness_to_rows(record, delimiter, width) {
            Some(Likeness::ByTypes { lines: lines @ 3.. }) if has_tabs => Err(Error::data(
                format!("a quoted field joins {lines} lines that look like rows ({CURE})"),
            )),
            Some(likeness) if has_tabs || likeness != Likeness::ByWidth => {
                let line = line + 1;
                let message =
                    format!("line {line}: a quoted field joins lines that may be rows ({CURE})");
                config.warn_once(file, "stray quotes", &message);
                Ok(())
            }
            _ => Ok(()),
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

    fn infer(&self, mut bytes: u64) -> Result<Guess> {
        let dialect = self.dialect()?;
        let names = &dialect.names;
        let mut shapes = vec![Shape::default(); names.len()];
        let mut has_cells = vec![false; names.len()];
        let mut quoting = Quoting::new(names.len(), dialect.has_needless_quotes);
        let chunk_bytes = bytes.min(1 << 20) as usize;
        let (all, _) = self.records(&self.0.file.open()?, chunk_bytes, Buffers::new(4 << 20))?;
        for records in all {
            Cancel::check_watched()?;
            // Bad rows are for the reading to report.
            let Records { data, records } = match records {
                Err(error) if error.is_bad_input() && !names.is_empty() => break,
                records => records?,
            };
            let mut cells = Vec::new();
            for record in &records {
                if self.split(&data, record, &mut cells).is_err() {
                    continue;
                }
                quoting.add(&cells);
                for (column, cell) in cells.iter().enumerate() {
                    has_cells[column] |= !cell.is_null();
                    let text = self.tidy(&cell.text);
                    if !text.is_empty() && !shapes[column].is_text() {
                        shapes[column].add(spelled::kinds_of(&text));
                    }
                }
            }
            bytes = bytes.saturating_sub(data.len() as u64);
            if bytes == 0 {
                break;
            }
        }
        let mut guess = Guess { is_partial: bytes == 0, ..Guess::default() };
        for (column, mut shape) in shapes.into_iter().enumerate() {
            let name = &names[column];
            shape.add(kinds::SPELLED);
            let seeming = shape.field(name).data_type().clone();
            // Text holds blank cells, and whatever comes later.
            if (seeming.is_null() && (has_cells[column] || guess.is_partial))
                || self.is_quoted_text(&quoting, column, name, &seeming)
            {
                shape.add(kinds::STRING);
            }
            *guess.columns.add_key(name) = shape;
        }
        Ok(guess)
    }

    fn is_quoted_text(
        &self,
        quoting: &Quoting,
        column: usize,
        name: &str,
        seeming: &DataType,
    ) -> bool {
        let is_text = quoting.marks_text(column, seeming);
        if is_text && quoting.is_doubtful(seeming) {
            let message = format!(
                "column {name:?} is read as text, since its values are in quotes (schema gives it another type)"
            );
            self.0.config.warn_once(&self.0.file, "quoted values", &message);
        }
        is_text
    }

    fn decode(&self, Records { data, records }: Records, request: &Request) -> Result<Decoded> {
        let names = &self.dialect()?.names;
        let wanted: HashMap<_, _> =
            request.schema.fields().iter().map(|field| (field.name(), field)).collect();
        let mut columns = Vec::new();
        for (place, name) in names.iter().enumerate() {
            let Some(&field) = wanted.get(name) else { continue };
            columns.push((field, place, Views::new(&data, records.len())));
        }
        let mut cells = Vec::new();
        let mut errors = vec![None; records.len()];
        for (record, error) in records.iter().zip(&mut errors) {
            *error = self.split(&data, record, &mut cells).err();
            for (field, place, texts) in &mut columns {
                match cells.get_mut(*place).filter(|cell| error.is_none() && !cell.is_null()) {
                    None => texts.push_null(),
                    Some(cell)
                        if field.data_type().is_string() || field.data_type().is_binary() =>
                    {
                        texts.push(std::mem::take(&mut cell.text))
                    }
                    Some(cell) => match self.tidy(&cell.text) {
                        text if text.is_empty() => texts.push_null(),
                        text => texts.push(text),
                    },
                }
            }
        }
        let mut fields = Vec::new();
        let mut arrays = Vec::new();
        for (field, _, texts) in columns {
            let array = self.typed(texts.finish(), field, &mut errors)?;
            fields.push(Field::new(field.name(), array.data_type().clone(), true));
            arrays.push(array);
        }
        let rows = RecordBatchOptions::new().with_row_count(Some(records.len()));
        let batch =
            RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &rows)?;

        let is_good: BooleanArray = errors.iter().map(|error| Some(error.is_none())).collect();
        let at_line = |(row, error): (u32, Option<Error>)| {
            Some((row, error?.at(format_args!("line {}", records[row as usize].line + 1))))
        };
        let bad: Vec<(u32, Error)> = (0..).zip(errors).filter_map(at_line).collect();
        let stopping = bad.iter().find(|(_, error)| !(request.skip_errors && error.is_bad_input()));
        match stopping {
            Some((_, error)) => Err(error.clone()),
            None if bad.is_empty() => Ok(batch.into()),
            None => {
                let kept = Some(is_good.values().set_indices_u32().collect());
                let good = arrow_select::filter::filter_record_batch(&batch, &is_good)?;
                Ok(Decoded { kept, bad, ..good.into() })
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
        let to = field.data_type();
        let is_guessed = self.0.config.options.schema.is_none();
        if to.is_string() {
            return Ok(Arc::new(texts));
        }
        let typed = if to.is_null() {
            arrow_array::new_null_array(to, texts.len())
        } else if lists::can_parse(to) {
            lists::parse_or_null(&texts, to)?
        } else {
            arrow_cast::cast(&texts, to)?
        };
        let parsed = typed.logical_nulls();
        for (row, text) in texts.iter().enumerate().filter_map(|(row, text)| Some((row, text?))) {
            let is_parsed = parsed.as_ref().is_none_or(|parsed| parsed.is_valid(row));
            if !is_parsed || (is_guessed && !spelled::fits(text, to)) {
                let start = &text[..text.floor_char_boundary(60)];
                let problem = format!(
                    "column {:?} is {}, but holds {start:?}",
                    field.name(),
                    schema::spell_type(field)
                );
                errors[row].get_or_insert(match is_guessed {
                    true => Error::data(problem).of_late_row(),
                    false => Error::data(format!("{problem} (change schema)")),
                });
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
        Ok(self.infer(self.0.config.infer_bytes)?.columns.schema())
    }

    fn glance(&self) -> Result<SchemaRef> {
        Ok(self.infer(HEAD_BYTES)?.columns.schema())
    }

    fn guess(&self) -> Result<Option<Guess>> {
        self.infer(self.0.config.infer_bytes).map(Some)
    }

    fn survey(&self, _: &Block) -> Result<Guess> {
        self.infer(u64::MAX)
    }

    fn wanted(&self, _: &Block, _: &Request, _: &RowFilter) -> Vec<Range<u64>> {
        Vec::from_iter(Some(0..self.0.file.size))
    }

    fn read(&self, _: &Block, visit: &Visit) -> Result<Chunks> {
        let reader = self.clone();
        let request = visit.request.clone();
        let (records, consumed) =
            self.records(visit.file(), request.chunk_bytes(), request.buffers.clone())?;
        let decode = move |records| reader.decode(records, &request);
        Ok(lines::chunks(records, consumed, &visit.request, decode))
    }
}
