//! NumPy's `.npy`: a row for each index of the first axis, in one column. A block is a run of rows.

use std::sync::{Arc, OnceLock};

use arrow_array::cast::AsArray;
use arrow_array::types::Float32Type;
use arrow_array::{ArrayRef, BooleanArray, RecordBatch, make_array};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Schema, SchemaRef};

use super::Config;
use crate::dataset::expr::rows_alone;
use crate::dataset::matrix;
use crate::dataset::reader::{Block, Chunk, Chunks, Reader, Visit};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::Buffers;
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
        let header = Header::parse(&self.file.head(LONGEST_HEADER)?)?;
        header.check_size(self.file.size).map(|()| self.header.get_or_init(|| header))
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
        let damaged = || Error::data("not a .npy file, or its header is damaged");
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
        if after("fortran_order")?.starts_with("True")
            && sizes.iter().filter(|size| **size > 1).count() > 1
        {
            return Err(unsupported(
                "it is in Fortran order (save numpy.ascontiguousarray of it)".into(),
            ));
        }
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
            row_bytes,
        })
    }

    fn decode(&self, mut bytes: bytes::Bytes, buffers: &Buffers) -> Result<RecordBatch> {
        let width = self.item.primitive_width().unwrap_or(1);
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
pub(crate) fn floats(bytes: bytes::Bytes) -> Result<(Vec<f32>, Vec<u64>)> {
    let header = Header::parse(&bytes[..bytes.len().min(LONGEST_HEADER as usize)])?;
    let batch = header
        .check_size(bytes.len() as u64)
        .and_then(|()| header.decode(bytes.slice(header.len as usize..), &Buffers::new(0)))?;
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
        self.header().map(|header| !header.is_big_endian)
    }

    fn read(&self, block: &Block, visit: &Visit) -> Result<Chunks> {
        let (header, end) = (Arc::new(self.header()?.clone()), block.start + block.bytes);
        let (file, request) = (visit.file().clone(), visit.request.clone());
        let step = ((request.batch_bytes as u64).min(block.bytes) / header.row_bytes).max(1)
            * header.row_bytes;
        Ok(Box::new((block.start..end).step_by(step as usize).map(move |start| {
            let (header, file, request, stored) =
                (header.clone(), file.clone(), request.clone(), step.min(end - start));
            let rows = stored / header.row_bytes;
            let decode = move || match request.schema.fields().is_empty() {
                true => Ok(rows_alone(rows as usize).into()),
                false => Ok(header
                    .decode(file.read(start..start + stored, &request.buffers)?, &request.buffers)?
                    .into()),
            };
            Ok(Chunk { rows, memory: stored as usize, stored, decode: Box::new(decode) })
        })))
    }
}
