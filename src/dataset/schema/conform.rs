//! Casts a file's batch to the dataset's schema. A value that does not fit is an error.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    BinaryType, ByteArrayType, ByteViewType, Float64Type, LargeBinaryType, LargeUtf8Type, Utf8Type,
};
use arrow_array::{
    Array, ArrayRef, GenericByteArray, GenericByteViewArray, GenericListArray, OffsetSizeTrait,
    RecordBatch, RecordBatchOptions, StructArray, new_null_array,
};
use arrow_buffer::{ArrowNativeType, OffsetBuffer};
use arrow_cast::display::FormatOptions;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, FieldRef, SchemaRef};

use crate::error::{At, Error, Result};
use crate::runtime::Buffers;

const STRICT: CastOptions = CastOptions { safe: false, format_options: FormatOptions::new() };

/// Picks the schema's columns by name. One that the batch lacks is null.
pub(crate) fn conform(
    batch: &RecordBatch,
    schema: &SchemaRef,
    buffers: &Buffers,
) -> Result<RecordBatch> {
    let own = batch.schema_ref().fields();
    let columns = schema.fields().iter().enumerate().map(|(i, field)| {
        // By place first, since names can repeat.
        let same_place =
            own.get(i).filter(|own| own.name() == field.name()).map(|_| batch.column(i));
        match same_place.or_else(|| batch.column_by_name(field.name())) {
            Some(column) => cast(column, field.data_type(), buffers)
                .at(format_args!("column {:?}", field.name())),
            None => Ok(new_null_array(field.data_type(), batch.num_rows())),
        }
    });
    let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns.collect::<Result<_>>()?, &rows)?)
}

pub(in crate::dataset) fn cast(
    array: &ArrayRef,
    to: &DataType,
    buffers: &Buffers,
) -> Result<ArrayRef> {
    use DataType::*;
    Ok(match (array.data_type(), to) {
        (from, to) if from == to => array.clone(),
        (Null, _) => new_null_array(to, array.len()),
        (Utf8View, Utf8) => Arc::new(flatten::<_, Utf8Type>(array.as_string_view(), buffers)?),
        (Utf8View, LargeUtf8) => {
            Arc::new(flatten::<_, LargeUtf8Type>(array.as_string_view(), buffers)?)
        }
        (BinaryView, Binary) => {
            Arc::new(flatten::<_, BinaryType>(array.as_binary_view(), buffers)?)
        }
        (BinaryView, LargeBinary) => {
            Arc::new(flatten::<_, LargeBinaryType>(array.as_binary_view(), buffers)?)
        }
        (Struct(_), Struct(fields)) => {
            let array = array.as_struct();
            let children = fields.iter().map(|field| match array.column_by_name(field.name()) {
                Some(child) => cast(child, field.data_type(), buffers),
                None => Ok(new_null_array(field.data_type(), array.len())),
            });
            Arc::new(StructArray::try_new_with_length(
                fields.clone(),
                children.collect::<Result<_>>()?,
                array.nulls().cloned(),
                array.len(),
            )?)
        }
        (List(_), List(item) | LargeList(item)) => {
            cast_with_options(&cast_items::<i32>(array, item, buffers)?, to, &STRICT)?
        }
        (LargeList(_), List(item) | LargeList(item)) => {
            cast_with_options(&cast_items::<i64>(array, item, buffers)?, to, &STRICT)?
        }
        // Arrow would cut the fraction off.
        (from, _) if (from.is_floating() || from.is_decimal()) && to.is_integer() => {
            let whole = cast_with_options(array, to, &STRICT)?;
            let floats = arrow_cast::cast(array, &Float64)?;
            if floats
                .as_primitive::<Float64Type>()
                .iter()
                .flatten()
                .any(|value| value.fract() != 0.0)
            {
                return Err(Error::data(format!("a value has a fraction, which {to} cannot hold")));
            }
            whole
        }
        _ => cast_with_options(array, to, &STRICT)?,
    })
}

fn cast_items<O: OffsetSizeTrait>(
    array: &ArrayRef,
    item: &FieldRef,
    buffers: &Buffers,
) -> Result<GenericListArray<O>> {
    let lists = array.as_list::<O>();
    let items = cast(lists.values(), item.data_type(), buffers)?;
    Ok(GenericListArray::try_new(
        item.clone(),
        lists.offsets().clone(),
        items,
        lists.nulls().cloned(),
    )?)
}

/// Views to plain strings, in reused memory and without checking the text again.
fn flatten<V: ByteViewType, T: ByteArrayType<Native = V::Native>>(
    views: &GenericByteViewArray<V>,
    buffers: &Buffers,
) -> Result<GenericByteArray<T>> {
    let values = || {
        views
            .bytes_iter()
            .enumerate()
            .map(|(row, bytes)| if views.is_valid(row) { bytes } else { &[] })
    };
    let total: usize = values().map(<[u8]>::len).sum();
    if T::Offset::from_usize(total).is_none() {
        return Err(Error::data(format!(
            "{total} bytes of text do not fit in one batch (lower batch_bytes)"
        )));
    }
    let (mut data, mut end) = (buffers.take(total)?, 0);
    let offsets = OffsetBuffer::from_lengths(values().map(|bytes| {
        data[end..end + bytes.len()].copy_from_slice(bytes);
        end += bytes.len();
        bytes.len()
    }));
    // SAFETY: the offsets cut `data` into whole values of `views`, which has the same native type.
    Ok(unsafe {
        GenericByteArray::new_unchecked(offsets, data.freeze().into(), views.nulls().cloned())
    })
}
