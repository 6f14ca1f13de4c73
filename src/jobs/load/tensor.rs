//! A column as dense numbers with a shape.

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{Buffer, ScalarBuffer};
use arrow_schema::{DataType, Field};
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::schema::spell;

/// Numbers in C order. It keeps its memory alive.
pub struct Tensor {
    pub(super) buffer: Buffer,
    pub(super) item: DataType,
    pub(super) shape: Vec<i64>,
    /// Whether others can see the memory, so that it must not be written to.
    pub(crate) is_shared: bool,
}

/// The metadata of `arrow.fixed_shape_tensor`.
#[derive(Deserialize)]
struct Shaped {
    shape: Vec<i64>,
    permutation: Option<Vec<usize>>,
}

impl Tensor {
    /// The numbers. A boolean takes one byte.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer
    }

    /// The type of one number.
    pub fn item_type(&self) -> &DataType {
        &self.item
    }

    /// The first axis is the rows.
    pub fn shape(&self) -> &[i64] {
        &self.shape
    }

    pub(crate) fn shared(values: &ScalarBuffer<f32>, shape: &[usize]) -> Self {
        let shape = shape.iter().map(|size| *size as i64).collect();
        Self { buffer: values.inner().clone(), item: DataType::Float32, shape, is_shared: true }
    }

    pub(super) fn of(column: &ArrayRef, field: Option<&Field>, keeps_uint64: bool) -> Result<Self> {
        let refused = |problem: String| {
            Error::argument(format!("{problem}, and so is no tensor (read it as Arrow)"))
        };
        let mut values = column;
        let mut shape = vec![column.len() as i64];
        loop {
            if values.logical_null_count() > 0 {
                return Err(refused("it has nulls".into()));
            }
            let Some(lists) = values.as_fixed_size_list_opt() else { break };
            shape.push(lists.value_length().into());
            values = lists.values();
        }
        if let Some(field) =
            field.filter(|field| field.extension_type_name() == Some("arrow.fixed_shape_tensor"))
        {
            let shaped =
                serde_json::from_str::<Shaped>(field.extension_type_metadata().unwrap_or_default())
                    .ok();
            let fits = |own: &Shaped| {
                own.shape
                    .iter()
                    .try_fold(1i64, |all, size| all.checked_mul(*size).filter(|_| *size >= 0))
                    == shape.get(1).copied()
            };
            let shaped = shaped.filter(|own| {
                fits(own) && own.permutation.as_ref().is_none_or(|axes| axes.is_sorted())
            });
            let Some(shaped) = shaped else {
                return Err(refused("its axes are permuted, or its shape is damaged".into()));
            };
            shape.truncate(1);
            shape.extend(shaped.shape);
        }
        let (buffer, item) = match values.data_type() {
            DataType::Boolean => (
                Buffer::from_iter(values.as_boolean().values().iter().map(u8::from)),
                DataType::Boolean,
            ),
            DataType::UInt64 if !keeps_uint64 => {
                let numbers = values.as_primitive::<UInt64Type>().values();
                if numbers.iter().fold(0, |all, number| all | number) > i64::MAX as u64 {
                    return Err(Error::data("a value is too large for int64 (set keep_uint64)"));
                }
                (numbers.inner().clone(), DataType::Int64)
            }
            // A typed array's buffer holds just its own values, even if it is a slice.
            number if number.is_integer() || number.is_floating() => {
                (values.to_data().buffers()[0].clone(), number.clone())
            }
            _ => return Err(refused(format!("it is {}", spell(column.data_type())))),
        };
        Ok(Self { is_shared: field.is_some() && item != DataType::Boolean, buffer, item, shape })
    }
}
