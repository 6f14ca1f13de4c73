//! The Arrow C Data Interface, with what comes in validated and what goes out at offset 0.

use std::ffi::CStr;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi::{FFI_ArrowArray as ArrowArray, FFI_ArrowSchema as ArrowSchema};
use arrow_array::ffi_stream::FFI_ArrowArrayStream as ArrowArrayStream;
use arrow_array::{
    ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchOptions, RecordBatchReader, make_array,
};
use arrow_data::ArrayData;
use arrow_data::transform::MutableArrayData;
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef};

use crate::error::{Error, ErrorKind, Result, catch};

fn released(what: &str) -> Error {
    Error::argument(format!("the Arrow {what} is already released"))
}

/// The library asserts on malformed structs, so each import runs under this.
fn importing<T>(import: impl FnOnce() -> Result<T, ArrowError>) -> Result<T> {
    let imported = catch(ErrorKind::InvalidData, || Ok(import()?));
    imported.map_err(|error| Error::argument(format!("invalid Arrow data: {error}")))
}

pub fn import_schema(schema: &ArrowSchema) -> Result<SchemaRef> {
    schema.release().ok_or_else(|| released("schema"))?;
    importing(|| Schema::try_from(schema)).map(Arc::new)
}

pub fn import_array(array: ArrowArray, schema: &ArrowSchema) -> Result<ArrayRef> {
    schema.release().ok_or_else(|| released("schema"))?;
    import_as(array, importing(|| DataType::try_from(schema))?)
}

fn import_as(array: ArrowArray, data_type: DataType) -> Result<ArrayRef> {
    array.release().ok_or_else(|| released("array"))?;
    if i64::try_from(array.len().saturating_add(array.offset())).is_err() {
        return Err(Error::argument("invalid Arrow data: a negative length or offset"));
    }
    importing(|| {
        // SAFETY: the caller vouches that the buffers are as long as the struct says. All else is checked next.
        let mut data = unsafe { arrow_array::ffi::from_ffi_and_data_type(array, data_type) }?;
        data.align_buffers();
        data.validate_full()?;
        Ok(make_array(data))
    })
}

pub fn import_batch(array: ArrowArray, schema: &SchemaRef) -> Result<RecordBatch> {
    let rows = import_as(array, DataType::Struct(schema.fields().clone()))?;
    if rows.null_count() > 0 {
        return Err(Error::argument("invalid Arrow data: a batch has null rows"));
    }
    let count = RecordBatchOptions::new().with_row_count(Some(rows.len()));
    importing(|| {
        RecordBatch::try_new_with_options(
            schema.clone(),
            rows.as_struct().columns().to_vec(),
            &count,
        )
    })
}

pub fn import_stream(
    mut stream: ArrowArrayStream,
) -> Result<impl RecordBatchReader + Send + 'static> {
    stream.release().ok_or_else(|| released("stream"))?;
    let (Some(get_schema), Some(get_next)) = (stream.get_schema(), stream.get_next()) else {
        return Err(Error::argument("invalid Arrow data: the stream lacks a function"));
    };
    let mut schema = ArrowSchema::empty();
    // SAFETY: the stream is live, and `schema` is a place for the result.
    let code = unsafe { get_schema(&mut stream, &mut schema) };
    check(&mut stream, code)?;
    let schema = import_schema(&schema)?;
    let for_batches = schema.clone();
    let mut next = move || {
        let mut array = ArrowArray::empty();
        // SAFETY: the stream is live, and `array` is a place for the result.
        let code = unsafe { get_next(&mut stream, &mut array) };
        check(&mut stream, code)?;
        (!array.is_released()).then(|| import_batch(array, &for_batches)).transpose()
    };
    let batches = std::iter::from_fn(move || {
        next().map_err(|error| ArrowError::ExternalError(error.into())).transpose()
    });
    Ok(RecordBatchIterator::new(batches.fuse(), schema))
}

fn check(stream: &mut ArrowArrayStream, code: i32) -> Result<()> {
    if code == 0 {
        return Ok(());
    }
    // SAFETY: the last call failed, which is when the interface allows this one.
    let text =
        stream.get_last_error().map(|get| unsafe { get(stream) }).filter(|text| !text.is_null());
    // SAFETY: it is a C string that lives until the next call on the stream.
    let text = text.map(|text| unsafe { CStr::from_ptr(text) }.to_string_lossy());
    Err(Error::new(
        ErrorKind::Callback,
        format!("the caller's stream failed with code {code}: {}", text.unwrap_or_default()),
    ))
}

pub fn export_schema(schema: &Schema) -> Result<ArrowSchema> {
    catch(ErrorKind::InvalidData, || Ok(ArrowSchema::try_from(schema)?))
}

pub fn export_array(data: ArrayData) -> Result<ArrowArray> {
    Ok(ArrowArray::new(&at_offset_zero(data)?))
}

/// Many C readers forget the offset. Only sliced booleans and run-end arrays have one, and are copied.
fn at_offset_zero(data: ArrayData) -> Result<ArrayData> {
    fn has_offset(data: &ArrayData) -> bool {
        data.offset() != 0 || data.child_data().iter().any(has_offset)
    }
    if !has_offset(&data) {
        return Ok(data);
    }
    if data.offset() != 0 {
        let mut copy = MutableArrayData::new(vec![&data], false, data.len());
        copy.try_extend(0, 0, data.len())?;
        return Ok(copy.freeze());
    }
    let children = data.child_data().iter().cloned().map(at_offset_zero).collect::<Result<_>>()?;
    // SAFETY: each child has the same values as before.
    Ok(unsafe { data.into_builder().child_data(children).build_unchecked() })
}
