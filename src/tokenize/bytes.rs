//! The `bytes` tokenizer: an id for each byte, and one for the end of text.

use std::sync::Arc;

use super::added::{Added, Matcher, Segment};
use super::model::{AnyWidth, Encoder, Id, Model, Recipe};
use crate::error::Result;
use crate::runtime::{Cancel, Isa};

pub(super) struct Bytes([Added; 1]);

impl Bytes {
    pub fn new() -> Self {
        Self([Added {
            id: 256,
            content: "<|endoftext|>".into(),
            special: true,
            ..Added::default()
        }])
    }
}

impl Model for Bytes {
    fn code_path(&self, _: Isa) -> String {
        "bytes".into()
    }

    fn size(&self) -> u32 {
        257
    }

    fn added(&self) -> &[Added] {
        &self.0
    }

    fn id_of(&self, token: &str) -> Option<u32> {
        (token.len() == 1).then(|| token.as_bytes()[0].into())
    }

    fn decode(&self, ids: &[u32]) -> Result<String> {
        let mut bytes = Vec::new();
        for &id in ids {
            match u8::try_from(id) {
                Ok(byte) => bytes.push(byte),
                Err(_) => bytes.extend(self.0[0].content.bytes()),
            }
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn recipe(self: Arc<Self>, added: Vec<Added>, _: Isa) -> Result<Arc<dyn Recipe>> {
        Ok(Arc::new(BytesRecipe(Matcher::new(added.into_iter())?)))
    }
}

struct BytesRecipe(Matcher);

impl AnyWidth for BytesRecipe {
    fn encoder<T: Id>(self: Arc<Self>, _: usize) -> Box<dyn Encoder<T>> {
        Box::new(move |text: &str, out: &mut Vec<T>, _: &Cancel| {
            self.0.split(text, |segment| {
                match segment {
                    Segment::Text(text) => {
                        out.extend(text.bytes().map(|byte| T::narrow(byte.into())))
                    }
                    Segment::Token(id) => out.push(T::narrow(id)),
                }
                Ok(())
            })
        })
    }
}
