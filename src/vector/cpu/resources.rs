//! What every piece of work on the processor needs.

use crate::runtime::{Buffers, Cancel, Isa};

#[derive(Clone)]
pub(super) struct Resources {
    pub isa: Isa,
    pub buffers: Buffers,
    pub cancel: Cancel,
}
