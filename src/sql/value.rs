//! What an expression gives for a batch: a value for each row, or one for all.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, Datum, UInt32Array};
use arrow_schema::DataType;
use arrow_select::take::take;

use crate::error::Result;

#[derive(Clone)]
pub(super) enum Value {
    Rows(ArrayRef),
    /// The same for every row.
    Constant(ArrayRef),
}

impl Datum for Value {
    fn get(&self) -> (&dyn Array, bool) {
        (self.array().as_ref(), matches!(self, Self::Constant(_)))
    }
}

impl Value {
    pub fn array(&self) -> &ArrayRef {
        let (Self::Rows(array) | Self::Constant(array)) = self;
        array
    }

    pub fn rows(&self, count: usize) -> Result<ArrayRef> {
        match self {
            Self::Rows(array) => Ok(array.clone()),
            Self::Constant(value) => repeat(value, count),
        }
    }

    /// Arrow orders floats by their bits. In SQL the two zeros are equal, and so are all NaNs.
    pub fn comparable(self) -> Self {
        let array: ArrayRef = match self.array().data_type() {
            DataType::Float32 => Arc::new(
                self.array()
                    .as_primitive::<Float32Type>()
                    .unary::<_, Float32Type>(|x| if x.is_nan() { f32::NAN } else { x + 0.0 }),
            ),
            DataType::Float64 => Arc::new(
                self.array()
                    .as_primitive::<Float64Type>()
                    .unary::<_, Float64Type>(|x| if x.is_nan() { f64::NAN } else { x + 0.0 }),
            ),
            _ => return self,
        };
        if let Self::Rows(_) = self { Self::Rows(array) } else { Self::Constant(array) }
    }
}

pub(crate) fn repeat(value: &ArrayRef, count: usize) -> Result<ArrayRef> {
    Ok(take(value, &UInt32Array::from_value(0, count), None)?)
}
