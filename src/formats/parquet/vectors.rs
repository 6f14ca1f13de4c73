//! Fixed-size lists of numbers without nulls, taken straight from their pages.
//!
//! The general decoder spends most of its time on their repetition levels, which say nothing here.

use std::sync::Arc;

use arrow_array::{ArrayRef, FixedSizeListArray, make_array};
use arrow_buffer::BooleanBuffer;
use arrow_data::ArrayData;
use arrow_schema::{DataType, FieldRef};
use bytemuck::Pod;
use bytes::{Buf, Bytes};
use parquet::basic::{Encoding, Type};
use parquet::column::page::{Page, PageReader};
use parquet::schema::types::ColumnDescPtr;

use super::errors::restore_parquet_error;
use super::hybrid::{self, Run, damaged};
use super::row_group::RowGroup;
use crate::error::{Error, Result};
use crate::runtime::Buffers;

pub(super) struct Vectors {
    pub field: FieldRef,
    item: FieldRef,
    len: usize,
    /// The bytes of one number.
    width: usize,
    column: ColumnDescPtr,
    pages: Box<dyn PageReader>,
    dictionary: Bytes,
    /// What is left of the current page's numbers.
    values: Bytes,
    /// The runs of rows still to read, the next one last.
    runs: Vec<(usize, usize)>,
    next_row: usize,
    buffers: Buffers,
}

impl Vectors {
    /// `None` unless the leaf is such a column.
    pub fn new(
        group: &RowGroup,
        leaf: usize,
        mask: Option<&BooleanBuffer>,
    ) -> Result<Option<Self>> {
        let chunk = group.metadata().column(leaf);
        let descriptor = group.metadata().schema_descr();
        let field = &group.footer.schema.fields()[descriptor.get_column_root_idx(leaf)];
        let DataType::FixedSizeList(item, len @ 1..) = field.data_type() else { return Ok(None) };
        let width = match (chunk.column_type(), item.data_type()) {
            (Type::FIXED_LEN_BYTE_ARRAY, DataType::Float16) => 2,
            (Type::FLOAT, DataType::Float32)
            | (Type::INT32, DataType::Int32 | DataType::UInt32) => 4,
            (Type::DOUBLE, DataType::Float64)
            | (Type::INT64, DataType::Int64 | DataType::UInt64) => 8,
            _ => return Ok(None),
        };
        let is_plain = |encoding| {
            matches!(
                encoding,
                Encoding::PLAIN
                    | Encoding::PLAIN_DICTIONARY
                    | Encoding::RLE_DICTIONARY
                    | Encoding::RLE
            )
        };
        let has_no_nulls = chunk.statistics().and_then(|known| known.null_count_opt()) == Some(0);
        if !has_no_nulls
            || !chunk.encodings().all(is_plain)
            || (group.rows() as i64).checked_mul((*len).into()) != Some(chunk.num_values())
        {
            return Ok(None);
        }
        let mut runs =
            mask.map_or_else(|| vec![(0, group.rows())], |mask| mask.set_slices().collect());
        runs.reverse();
        Ok(Some(Self {
            field: field.clone(),
            item: item.clone(),
            len: *len as usize,
            width,
            column: chunk.column_descr_ptr(),
            pages: group.pages(leaf).map_err(restore_parquet_error)?,
            dictionary: Bytes::new(),
            values: Bytes::new(),
            runs,
            next_row: 0,
            buffers: group.buffers().clone(),
        }))
    }

    pub fn next(&mut self, rows: usize) -> Result<ArrayRef> {
        let row_bytes = self.len * self.width;
        let mut buffer = self.buffers.take(rows * row_bytes)?;
        let mut unfilled = &mut buffer[..];
        while !unfilled.is_empty() {
            let (start, end) = self.runs.pop().ok_or_else(damaged)?;
            self.skip(start - self.next_row)?;
            self.next_row = end.min(start + unfilled.len() / row_bytes);
            self.runs.extend((self.next_row < end).then_some((self.next_row, end)));
            self.copy(
                unfilled
                    .split_off_mut(..(self.next_row - start) * row_bytes)
                    .ok_or_else(damaged)?,
            )?;
        }
        let numbers = ArrayData::builder(self.item.data_type().clone())
            .len(rows * self.len)
            .add_buffer(buffer.freeze().into());
        Ok(Arc::new(FixedSizeListArray::try_new(
            self.item.clone(),
            self.len as i32,
            make_array(numbers.build()?),
            None,
        )?))
    }

    fn copy(&mut self, mut out: &mut [u8]) -> Result<()> {
        while !out.is_empty() {
            if self.values.is_empty() {
                self.load_page()?;
            }
            self.values.copy_to_slice(
                out.split_off_mut(..out.len().min(self.values.len())).ok_or_else(damaged)?,
            );
        }
        Ok(())
    }

    fn skip(&mut self, rows: usize) -> Result<()> {
        let mut bytes = rows * self.len * self.width;
        while bytes > self.values.len() {
            bytes -= self.values.len();
            self.values = Bytes::new();
            let next = self
                .pages
                .peek_next_page()
                .map_err(restore_parquet_error)?
                .filter(|page| !page.is_dict);
            let count =
                next.and_then(|page| page.num_levels.or(page.num_rows.map(|rows| rows * self.len)));
            match count.map(|count| count * self.width) {
                Some(whole) if whole <= bytes => {
                    self.pages.skip_next_page().map_err(restore_parquet_error)?;
                    bytes -= whole;
                }
                _ => self.load_page()?,
            }
        }
        self.values.advance(bytes);
        Ok(())
    }

    fn load_page(&mut self) -> Result<()> {
        let page =
            self.pages.get_next_page().map_err(restore_parquet_error)?.ok_or_else(damaged)?;
        if let Page::DictionaryPage { buf, .. } = &page {
            let mut aligned = self.buffers.take(buf.len())?;
            aligned.copy_from_slice(buf);
            self.dictionary = aligned.freeze();
            return Ok(());
        }
        let count = page.num_values() as usize;
        let encoding = page.encoding();
        let (levels, bytes) = hybrid::split_page(&page, &self.column)?;
        self.check_all_present(&levels, count)?;
        self.values = match (encoding, self.width) {
            (Encoding::PLAIN, _) => bytes
                .get(..count * self.width)
                .map(|values| bytes.slice_ref(values))
                .ok_or_else(damaged)?,
            (Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY, 2) => {
                self.look_up::<u16>(&bytes, count)?
            }
            (Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY, 4) => {
                self.look_up::<u32>(&bytes, count)?
            }
            (Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY, _) => {
                self.look_up::<u64>(&bytes, count)?
            }
            _ => return Err(damaged()),
        };
        Ok(())
    }

    /// The statistics promised it, and the levels are mostly one run.
    fn check_all_present(&self, levels: &[u8], count: usize) -> Result<()> {
        let present = self.column.max_def_level() as u32;
        let width = (u32::BITS - present.leading_zeros()) as usize;
        hybrid::runs(levels, width, count, |run| match run {
            Run::Repeated { value, .. } if value == present => Ok(()),
            Run::Packed { bytes, count }
                if (0..count).all(|index| hybrid::unpack(bytes, width, index) == present) =>
            {
                Ok(())
            }
            _ => Err(Error::data(format!(
                "column {:?} has nulls, though its statistics say that it has none",
                self.field.name()
            ))),
        })
    }

    fn look_up<T: Pod>(&self, page: &[u8], count: usize) -> Result<Bytes> {
        let (&width, indices) = page.split_first().ok_or_else(damaged)?;
        let dictionary: &[T] = bytemuck::try_cast_slice(&self.dictionary).map_err(|_| damaged())?;
        let mut buffer = self.buffers.take(count * size_of::<T>())?;
        let width = usize::from(width);
        let mut unfilled: &mut [T] = bytemuck::cast_slice_mut(&mut buffer);
        let entry = |index: u32| dictionary.get(index as usize).copied().ok_or_else(damaged);
        hybrid::runs(indices, width, count, |run| {
            let (Run::Repeated { count, .. } | Run::Packed { count, .. }) = run;
            let out = unfilled.split_off_mut(..count).ok_or_else(damaged)?;
            match run {
                Run::Repeated { value, .. } => out.fill(entry(value)?),
                Run::Packed { bytes, .. } => {
                    for (index, out) in out.iter_mut().enumerate() {
                        *out = entry(hybrid::unpack(bytes, width, index))?;
                    }
                }
            }
            Ok(())
        })?;
        Ok(buffer.freeze())
    }
}
