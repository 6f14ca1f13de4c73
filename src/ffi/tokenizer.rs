//! Tokenizers.

use std::mem::MaybeUninit;

use arrow_array::ArrayRef;
use arrow_array::ffi::{FFI_ArrowArray as ArrowArray, FFI_ArrowSchema as ArrowSchema};

use super::arrow::{export_array, import_array};
use super::boundary::{BorrowedText, create, free, guard, required};
use super::options::{options_of, stook_options};
use super::status::{stook_error, stook_status};
use crate::Tokenizer;
use crate::error::{Error, ErrorKind, Result};

/// Text to ids, and back.
pub struct stook_tokenizer(pub(super) Tokenizer);

/// Opens a tokenizer.json, a SentencePiece .model, a tekken.json, a rank file, a folder or hf://owner/name
/// that holds one, or "bytes".
#[unsafe(no_mangle)]
pub extern "C" fn stook_tokenizer_open(
    uri: BorrowedText,
    options: Option<&stook_options>,
    out: Option<&mut MaybeUninit<Option<Box<stook_tokenizer>>>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    create(out, error, || {
        Tokenizer::open(uri.get("uri")?, &options_of(options)).map(stook_tokenizer)
    })
}

/// One more than the highest id, added tokens included. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn stook_tokenizer_vocab_size(tokenizer: Option<&stook_tokenizer>) -> u32 {
    tokenizer.map_or(0, |tokenizer| tokenizer.0.vocab_size())
}

/// The id of the token with this text, or STOOK_NOT_FOUND.
#[unsafe(no_mangle)]
pub extern "C" fn stook_tokenizer_token_id(
    tokenizer: Option<&stook_tokenizer>,
    token: BorrowedText,
    out: Option<&mut MaybeUninit<u32>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || {
        let token = token.get("token")?;
        let id = required(tokenizer, "tokenizer")?.0.token_id(token);
        required(out, "out")?.write(
            id.ok_or_else(|| Error::new(ErrorKind::NotFound, format!("no token {token:?}")))?,
        );
        Ok(())
    })
}

/// Turns strings into a large list of uint32 ids. A null stays null.
/// `texts` is moved, even on failure. `out_schema` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn stook_tokenizer_encode(
    tokenizer: Option<&stook_tokenizer>,
    texts: Option<&mut ArrowArray>,
    schema: Option<&ArrowSchema>,
    options: Option<&stook_options>,
    out: Option<&mut MaybeUninit<ArrowArray>>,
    out_schema: Option<&mut MaybeUninit<ArrowSchema>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    let encode = |texts: ArrayRef| {
        Ok(required(tokenizer, "tokenizer")?.0.encode(&texts, &options_of(options))?.into())
    };
    guard(error, || convert(texts, schema, out, out_schema, encode))
}

/// Turns lists of ids, of any integer type, into large strings. Special tokens are spelled out.
/// `ids` is moved, even on failure. `out_schema` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn stook_tokenizer_decode(
    tokenizer: Option<&stook_tokenizer>,
    ids: Option<&mut ArrowArray>,
    schema: Option<&ArrowSchema>,
    out: Option<&mut MaybeUninit<ArrowArray>>,
    out_schema: Option<&mut MaybeUninit<ArrowSchema>>,
    error: Option<&mut MaybeUninit<Option<Box<stook_error>>>>,
) -> stook_status {
    guard(error, || {
        convert(ids, schema, out, out_schema, |ids| {
            Ok(required(tokenizer, "tokenizer")?.0.decode(&ids)?.into())
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn stook_tokenizer_free(tokenizer: Option<Box<stook_tokenizer>>) {
    free(tokenizer);
}

fn convert(
    array: Option<&mut ArrowArray>,
    schema: Option<&ArrowSchema>,
    out: Option<&mut MaybeUninit<ArrowArray>>,
    out_schema: Option<&mut MaybeUninit<ArrowSchema>>,
    convert: impl FnOnce(ArrayRef) -> Result<arrow_data::ArrayData>,
) -> Result<()> {
    let array = array.map(|array| std::mem::replace(array, ArrowArray::empty()));
    let out_schema = out_schema.map(|schema| schema.write(ArrowSchema::empty()));
    let out = required(out, "out")?.write(ArrowArray::empty());
    let result = convert(import_array(required(array, "array")?, required(schema, "schema")?)?)?;
    if let Some(out_schema) = out_schema {
        *out_schema =
            ArrowSchema::try_from(arrow_schema::Field::new("", result.data_type().clone(), true))?;
    }
    *out = export_array(result)?;
    Ok(())
}
