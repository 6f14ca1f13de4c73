//! What the Parquet files of one dataset share.

use super::footer::Footers;
use crate::formats::record_limit::RecordLimit;
use crate::runtime::Context;

pub(in crate::formats) struct Shared {
    pub(super) footers: Footers,
    pub(super) record_limit: RecordLimit,
    pub(super) context: Context,
}

impl Shared {
    pub fn new(record_limit: RecordLimit, context: Context) -> Self {
        Self { footers: Footers::default(), record_limit, context }
    }
}
