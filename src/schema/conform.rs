//! Casts a file's batch to the dataset's schema. A value that does not fit is an error.

use std::cell::LazyCell;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    BinaryType, ByteArrayType, ByteViewType, Float64Type, LargeBinaryType, LargeUtf8Type, Utf8Type,
};
use arrow_array::{
    Array, ArrayRef, GenericByteArray, GenericByteViewArray, GenericListArray, OffsetSizeTrait,
    RecordBatch, RecordBatchOptions, StringViewArray, StructArray, new_null_array,
};
use arrow_buffer::{ArrowNativeType, OffsetBuffer};
use arrow_cast::display::FormatOptions;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field, FieldRef, Fields, SchemaRef};

use super::columns::Names;
use super::spelled::lists;
use super::text::spell;
use super::{json_text, mixed};
use crate::error::{At, Error, Result};
use crate::runtime::{Buffers, Isa};

const STRICT: CastOptions = CastOptions { safe: false, format_options: FormatOptions::new() };

/// Picks the schema's columns by name. One that the batch lacks is null.
pub(crate) fn conform(
    batch: &RecordBatch,
    schema: &SchemaRef,
    buffers: &Buffers,
) -> Result<RecordBatch> {
    let own = batch.schema_ref().fields();
    let columns = pick(own, batch.columns(), schema.fields(), batch.num_rows(), buffers)?;
    let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &rows)?)
}

fn pick(
    own: &Fields,
    arrays: &[ArrayRef],
    wanted: &Fields,
    rows: usize,
    buffers: &Buffers,
) -> Result<Vec<ArrayRef>> {
    let column = |(field, place): (&FieldRef, Option<usize>)| match place {
        Some(place) => cast_field(&arrays[place], &own[place], field, buffers)
            .at(format_args!("column {:?}", field.name())),
        None => Ok(new_null_array(field.data_type(), rows)),
    };
    wanted.iter().zip(places(own, wanted)).map(column).collect()
}

/// Where each wanted field is among one's own.
fn places<'a>(own: &'a Fields, wanted: &'a Fields) -> impl Iterator<Item = Option<usize>> + 'a {
    let names = LazyCell::new(|| Names::new(own));
    // By place first, since names can repeat.
    wanted.iter().enumerate().map(move |(place, field)| match own.get(place) {
        Some(own) if own.name() == field.name() => Some(place),
        _ => names.exact(field.name()),
    })
}

/// As [`cast`], and also into or out of a mixed column.
pub(crate) fn cast_field(
    array: &ArrayRef,
    from: &FieldRef,
    to: &Field,
    buffers: &Buffers,
) -> Result<ArrayRef> {
    // Whoever asks for JSON of a string column says that it holds JSON.
    let is_declared_json = array.data_type().is_string() && !mixed::has_strings(to);
    let array = match (mixed::is_mixed(from), mixed::is_mixed(to)) {
        (true, false) => &mixed::as_text(array)?,
        (false, true) if !is_declared_json && !array.data_type().is_null() => {
            &as_mixed(array, from)?
        }
        _ => array,
    };
    cast(array, to.data_type(), buffers)
}

/// A column of one type, as cells of a mixed one.
fn as_mixed(array: &ArrayRef, field: &FieldRef) -> Result<ArrayRef> {
    let is_text = match array.data_type() {
        DataType::Dictionary(_, values) => values.is_string(),
        other => other.is_string(),
    };
    if is_text {
        return mixed::map_cells(array, |string| Some(mixed::cell_of(string)));
    }
    let options = json_text::options(Isa::choose()?);
    let mut encoder = arrow_json::writer::make_encoder(field, array, &options)?;
    let nulls = array.logical_nulls();
    let cells = (0..array.len()).map(|row| {
        nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then(|| {
            let mut cell = Vec::new();
            encoder.encode(row, &mut cell);
            String::from_utf8_lossy(&cell).into_owned()
        })
    });
    Ok(Arc::new(cells.collect::<StringViewArray>()))
}

/// A batch's column as a job that wants text sees it.
pub(crate) fn plain_text(batch: &RecordBatch, column: usize) -> Result<ArrayRef> {
    match mixed::is_mixed(batch.schema_ref().field(column)) {
        true => mixed::as_text(batch.column(column)),
        false => Ok(batch.column(column).clone()),
    }
}

/// Refuses an integer that would lose digits because other files hold floats in its column.
pub(crate) fn check_digits(batch: &RecordBatch, schema: &SchemaRef) -> Result<()> {
    check_fields(batch.schema_ref().fields(), batch.columns(), schema.fields())
}

fn check_fields(own: &Fields, arrays: &[ArrayRef], wanted: &Fields) -> Result<()> {
    for (field, place) in wanted.iter().zip(places(own, wanted)) {
        if let Some(place) = place {
            check_values(&arrays[place], field.data_type())
                .at(format_args!("column {:?}", field.name()))?;
        }
    }
    Ok(())
}

fn check_values(array: &ArrayRef, to: &DataType) -> Result<()> {
    use DataType::*;
    match (array.data_type(), to) {
        (Struct(own), Struct(wanted)) => check_fields(own, array.as_struct().columns(), wanted),
        (List(_), List(item) | LargeList(item)) => {
            check_values(array.as_list::<i32>().values(), item.data_type())
        }
        (LargeList(_), LargeList(item)) => {
            check_values(array.as_list::<i64>().values(), item.data_type())
        }
        (Int64 | UInt64, Float64) => {
            let back = arrow_cast::cast(&arrow_cast::cast(array, to)?, array.data_type())?;
            match *back == **array {
                true => Ok(()),
                false => Err(Error::data(
                    "other files make it float64, which cannot hold all digits of an integer here (choose a type with schema)",
                )),
            }
        }
        _ => Ok(()),
    }
}

pub(crate) fn cast(array: &ArrayRef, to: &DataType, buffers: &Buffers) -> Result<ArrayRef> {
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
        (Struct(own), Struct(fields)) => {
            let children = pick(own, array.as_struct().columns(), fields, array.len(), buffers)?;
            let nulls = array.nulls().cloned();
            Arc::new(StructArray::try_new_with_length(
                fields.clone(),
                children,
                nulls,
                array.len(),
            )?)
        }
        (List(own), List(item) | LargeList(item)) => {
            cast_with_options(&cast_items::<i32>(array, own, item, buffers)?, to, &STRICT)?
        }
        (LargeList(own), List(item) | LargeList(item)) => {
            cast_with_options(&cast_items::<i64>(array, own, item, buffers)?, to, &STRICT)?
        }
        (from, _) if from.is_string() && lists::can_parse(to) => lists::parse(array, to)?,
        // Arrow would cut the fraction off.
        (from, _) if (from.is_floating() || from.is_decimal()) && to.is_integer() => {
            let whole = cast_with_options(array, to, &STRICT)?;
            let floats = arrow_cast::cast(array, &Float64)?;
            let mut values = floats.as_primitive::<Float64Type>().iter().flatten();
            if values.any(|value| value.fract() != 0.0) {
                let to = spell(to);
                return Err(Error::data(format!("a value has a fraction, which {to} cannot hold")));
            }
            whole
        }
        _ => cast_with_options(array, to, &STRICT)?,
    })
}

fn cast_items<O: OffsetSizeTrait>(
    array: &ArrayRef,
    own: &FieldRef,
    item: &FieldRef,
    buffers: &Buffers,
) -> Result<GenericListArray<O>> {
    let lists = array.as_list::<O>();
    let items = cast_field(lists.values(), own, item, buffers)?;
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
    let mut data = buffers.take(total)?;
    let mut end = 0;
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
