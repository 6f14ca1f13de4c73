//! NumPy's `.npy`: a row for each index of the first axis, in one column. A block is a run of rows.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::cast::AsArray;
use arrow_array::types::Float32Type;
use arrow_array::{ArrayRef, BooleanArray, RecordBatch, make_array};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Schema, SchemaRef};
use bytes::Bytes;

use super::config::Config;
use super::matrix;
use super::reader::{Block, Chunk, Chunks, Reader, Request, Visit};
use super::row_filter::RowFilter;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::Buffers;
use crate::sql::rows_alone;
use crate::storage::File;

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
const LONGEST_HEADER: u64 = 16 << 10;

pub(super) struct Npy {
    file: File,
    config: Arc<Config>,
    header: OnceLock<Header>,
}

#[derive(Clone)]
struct Header {
    len: u64,
    rows: u64,
    /// The shape of one row.
    shape: Vec<u64>,
    item: DataType,
    is_big_endian: bool,
    /// Whether the first axis varies fastest, so that a row's numbers lie apart.
    is_fortran: bool,
    row_bytes: u64,
}

impl Npy {
    pub fn new(file: File, config: Arc<Config>) -> Self {
        Self { file, config, header: OnceLock::new() }
    }

    fn header(&self) -> Result<&Header> {
        if let Some(header) = self.header.get() {
            return Ok(header);
        }
        let mut header = Header::parse(&self.file.head(LONGEST_HEADER)?)?;
        header.check_size(self.file.size)?;
        if header.shape.is_empty() && self.is_vector_wanted()? {
            header.row_bytes *= matrix::row_len(&[header.rows])? as u64;
            header.shape = vec![header.rows];
            header.rows = 1;
        }
        Ok(self.header.get_or_init(|| header))
    }

    /// Whether the option `schema` asks for a file of one axis as one row.
    fn is_vector_wanted(&self) -> Result<bool> {
        let Some(given) = &self.config.options.schema else { return Ok(false) };
        let has = |name| given.fields().find(name).is_some();
        Ok(has(matrix::VECTOR) && !has(matrix::VALUE))
    }
}

impl Header {
    fn check_size(&self, size: u64) -> Result<()> {
        match self.rows.checked_mul(self.row_bytes).and_then(|bytes| bytes.checked_add(self.len))
            == Some(size)
        {
            true => Ok(()),
            false => Err(Error::data(
                "its size does not fit its shape: it is truncated, or holds several arrays",
            )),
        }
    }

    fn parse(head: &[u8]) -> Result<Self> {
        let damaged = || {
            Error::data(
                "not a .npy file, or its header is damaged (bare token ids need format=tokens)",
            )
        };
        let (start, len) = match head.strip_prefix(MAGIC).ok_or_else(damaged)? {
            [1, _, a, b, ..] => (10, u16::from_le_bytes([*a, *b]).into()),
            [2 | 3, _, a, b, c, d, ..] => (12, u32::from_le_bytes([*a, *b, *c, *d]) as usize),
            _ => return Err(damaged()),
        };
        let text = String::from_utf8_lossy(head.get(start..start + len).ok_or_else(damaged)?)
            .replace('"', "'")
            .replace(' ', "");
        let after = |key: &str| {
            text.split_once(&format!("'{key}':")).map(|found| found.1).ok_or_else(damaged)
        };
        let sizes = after("shape")?
            .strip_prefix('(')
            .and_then(|rest| rest.split_once(')'))
            .ok_or_else(damaged)?
            .0;
        let sizes = sizes
            .split_terminator(',')
            .map(|size| size.trim_end_matches('L').parse().ok())
            .collect::<Option<Vec<u64>>>()
            .ok_or_else(damaged)?;
        let unsupported = |message: String| Error::new(ErrorKind::Unsupported, message);
        let (&rows, shape) = sizes
            .split_first()
            .ok_or_else(|| unsupported("it holds one value, not rows".into()))?;
        let is_fortran = after("fortran_order")?.starts_with("True")
            && sizes.iter().filter(|size| **size > 1).count() > 1;
        let code = after("descr")?
            .strip_prefix('\'')
            .and_then(|rest| rest.split('\'').next())
            .unwrap_or("a record");
        let item = item_type(code.trim_start_matches(['<', '>', '|', '=']));
        let item = item.ok_or_else(|| {
            unsupported(format!("its dtype is {code}; only numbers and booleans can be read"))
        })?;
        let row_bytes = matrix::row_len(shape)? as u64 * item.primitive_width().unwrap_or(1) as u64;
        Ok(Self {
            len: (start + len) as u64,
            rows,
            shape: shape.into(),
            item,
            is_big_endian: code.starts_with('>'),
            is_fortran,
            row_bytes,
        })
    }

    /// The stored bytes of these rows: one range, or in Fortran order one for each place in a row.
    fn ranges(&self, rows: &Range<u64>) -> Vec<Range<u64>> {
        if !self.is_fortran {
            let start_of = |row: u64| self.len + row * self.row_bytes;
            return Vec::from_iter(Some(start_of(rows.start)..start_of(rows.end)));
        }
        let width = self.width() as u64;
        let start_of = |place: u64, row: u64| self.len + (place * self.rows + row) * width;
        let range = |place| start_of(place, rows.start)..start_of(place, rows.end);
        (0..self.row_bytes / width).map(range).collect()
    }

    /// These rows, of which `read` gives the stored bytes.
    fn rows(
        &self,
        rows: &Range<u64>,
        read: impl Fn(Range<u64>) -> Result<Bytes>,
        buffers: &Buffers,
    ) -> Result<RecordBatch> {
        let ranges = self.ranges(rows);
        if !self.is_fortran {
            return self.decode(read(ranges[0].clone())?, buffers);
        }
        let width = self.width();
        let row_bytes = self.row_bytes as usize;
        let mut all = buffers.take((rows.end - rows.start) as usize * row_bytes)?;
        for (range, place) in ranges.into_iter().zip(0..) {
            let at = self.in_c_order(place) as usize * width;
            let numbers = read(range)?;
            for (row, number) in all.chunks_exact_mut(row_bytes).zip(numbers.chunks_exact(width)) {
                row[at..at + width].copy_from_slice(number);
            }
        }
        self.decode(all.freeze(), buffers)
    }

    /// From a place in a row, counted in Fortran order.
    fn in_c_order(&self, mut place: u64) -> u64 {
        let mut own = 0;
        for size in &self.shape {
            own = own * size + place % size;
            place /= size;
        }
        own
    }

    /// A block is placed and sized as if the file were in C order.
    fn rows_of(&self, block: &Block) -> Range<u64> {
        let first = block.start.saturating_sub(self.len) / self.row_bytes;
        first..first + block.bytes / self.row_bytes
    }

    fn width(&self) -> usize {
        self.item.primitive_width().unwrap_or(1)
    }

    fn decode(&self, mut bytes: Bytes, buffers: &Buffers) -> Result<RecordBatch> {
        let width = self.width();
        if self.is_big_endian {
            let mut swapped = buffers.take(bytes.len())?;
            swapped.copy_from_slice(&bytes);
            swapped.chunks_exact_mut(width).for_each(<[u8]>::reverse);
            bytes = swapped.freeze();
        }
        let values: ArrayRef = match self.item {
            DataType::Boolean => {
                Arc::new(BooleanArray::new(bytes.iter().map(|byte| *byte != 0).collect(), None))
            }
            _ => make_array(
                ArrayData::builder(self.item.clone())
                    .len(bytes.len() / width)
                    .add_buffer(bytes.into())
                    .align_buffers(true)
                    .build()?,
            ),
        };
        matrix::batch(values, &self.shape)
    }
}

/// A whole file's numbers, and its shape.
pub(crate) fn floats(bytes: Bytes) -> Result<(Vec<f32>, Vec<u64>)> {
    let header = Header::parse(&bytes[..bytes.len().min(LONGEST_HEADER as usize)])?;
    header.check_size(bytes.len() as u64)?;
    let read = |range: Range<u64>| Ok(bytes.slice(range.start as usize..range.end as usize));
    let batch = header.rows(&(0..header.rows), read, &Buffers::new(0))?;
    let values =
        batch.column(0).as_fixed_size_list_opt().map_or(batch.column(0), |lists| lists.values());
    let floats = arrow_cast::cast(values, &DataType::Float32)?;
    Ok((
        floats.as_primitive::<Float32Type>().values().to_vec(),
        [vec![header.rows], header.shape].concat(),
    ))
}

/// A whole file.
pub(crate) fn of_floats(values: &[f32], shape: &[usize]) -> Vec<u8> {
    let sizes: String = shape.iter().map(|size| format!("{size},")).collect();
    // The numbers start at byte 128.
    let header = format!(
        "{:117}\n",
        format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({sizes})}}")
    );
    [MAGIC, &[1, 0, header.len() as u8, 0], header.as_bytes(), bytemuck::cast_slice(values)]
        .concat()
}

fn item_type(code: &str) -> Option<DataType> {
    use DataType::*;
    let codes = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"];
    let types = [
        Boolean, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, Float32,
        Float64,
    ];
    codes.into_iter().zip(types).find_map(|(own, data_type)| (own == code).then_some(data_type))
}

impl Reader for Npy {
    fn blocks(&self) -> Result<Vec<Block>> {
        let Header { len, rows, row_bytes, .. } = *self.header()?;
        let step = (self.config.block_bytes / row_bytes).max(1);
        let block = |first: u64| {
            Block::new(
                len + first * row_bytes,
                step.min(rows - first) * row_bytes,
                Some(step.min(rows - first)),
            )
        };
        Ok((0..rows).step_by(step as usize).map(block).collect())
    }

    fn schema(&self) -> Result<SchemaRef> {
        let header = self.header()?;
        Ok(Arc::new(Schema::new(vec![matrix::field(&header.item, &header.shape)?])))
    }

    fn is_in_place(&self) -> Result<bool> {
        self.header().map(|header| !header.is_big_endian && !header.is_fortran)
    }

    fn wanted(&self, block: &Block, _: &Request, _: &RowFilter) -> Vec<Range<u64>> {
        match self.header.get() {
            Some(header) if header.is_fortran => header.ranges(&header.rows_of(block)),
            _ => Vec::from_iter(Some(block.start..block.start.saturating_add(block.bytes))),
        }
    }

    fn read(&self, block: &Block, visit: &Visit) -> Result<Chunks> {
        let header = Arc::new(self.header()?.clone());
        let file = visit.file().clone();
        let request = visit.request.clone();
        let all = header.rows_of(block);
        if all.end > header.rows {
            return Err(Error::data(format!("it has no row {}", all.end - 1)));
        }
        let row_bytes = request.fixed_row_bytes().max(header.row_bytes as usize);
        let step = (request.batch_bytes / row_bytes).max(1);
        Ok(Box::new(all.clone().step_by(step).map(move |first| {
            let rows = first..all.end.min(first + step as u64);
            let count = rows.end - rows.start;
            let stored = count * header.row_bytes;
            let header = header.clone();
            let file = file.clone();
            let request = request.clone();
            let decode = move || {
                if request.schema.fields().is_empty() {
                    return Ok(rows_alone(count as usize).into());
                }
                let read = |range| file.read(range, &request.buffers);
                Ok(header.rows(&rows, read, &request.buffers)?.into())
            };
            let memory = count as usize * row_bytes;
            Ok(Chunk { rows: count, memory, stored, decode: Box::new(decode) })
        })))
    }
}
