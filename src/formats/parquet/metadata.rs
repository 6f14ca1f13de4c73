//! A footer's content. Decoded, it takes several times its size, so a large one is decoded a row group at a time.

use std::ops::Deref;
use std::sync::Arc;

use bytes::Bytes;
use parquet::file::metadata::{
    FileMetaData, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, RowGroupMetaData,
};

use super::quirks;
use crate::error::{Error, Result, from_parquet};
use crate::storage::thrift::Outline;

const MOST_DECODED_BYTES: usize = 4 << 20;

pub(super) struct Metadata {
    /// Without its row groups, if they are `stored`.
    decoded: Arc<ParquetMetaData>,
    stored: Option<Outline>,
}

/// One row group's part of it.
#[derive(Clone)]
pub(super) struct GroupMetadata {
    /// It holds this row group, and perhaps no other.
    pub holder: Arc<ParquetMetaData>,
    place: usize,
}

impl Metadata {
    /// `end` is where the footer starts in the file.
    pub fn decode(footer: Bytes, end: u64) -> Result<Self> {
        if footer.len() > MOST_DECODED_BYTES
            && let Some(metadata) = Self::outlined(&footer)
        {
            return Ok(metadata);
        }
        let decoded = quirks::decode_metadata(&footer, end).map_err(from_parquet)?;
        Ok(Self { decoded: Arc::new(decoded), stored: None })
    }

    /// `None` for a footer that is damaged, or that must be mended as a whole.
    fn outlined(footer: &Bytes) -> Option<Self> {
        let outline = Outline::of(footer.clone())?;
        let decoded = ParquetMetaDataReader::decode_metadata(&outline.without_groups()).ok()?;
        let metadata = Self { decoded: Arc::new(decoded), stored: Some(outline) };
        let is_usual =
            !quirks::has_short_chunks(metadata.file_metadata()) && metadata.row_group(0).is_ok();
        is_usual.then_some(metadata)
    }

    pub fn file_metadata(&self) -> &FileMetaData {
        self.decoded.file_metadata()
    }

    pub fn num_row_groups(&self) -> usize {
        self.stored.as_ref().map_or(self.decoded.num_row_groups(), Outline::group_count)
    }

    pub fn memory_size(&self) -> usize {
        self.decoded.memory_size() + self.stored.as_ref().map_or(0, Outline::memory_size)
    }

    pub fn row_group(&self, index: usize) -> Result<GroupMetadata> {
        if index >= self.num_row_groups() {
            return Err(Error::data(format!("it has no row group {index}")));
        }
        let group = match &self.stored {
            None => GroupMetadata { holder: self.decoded.clone(), place: index },
            Some(outline) => {
                let schema = self.file_metadata().schema_descr_ptr();
                let options = ParquetMetaDataOptions::new().with_schema(schema);
                let footer = outline.with_only_group(index);
                let holder =
                    ParquetMetaDataReader::decode_metadata_with_options(&footer, Some(&options));
                GroupMetadata { holder: Arc::new(holder.map_err(from_parquet)?), place: 0 }
            }
        };
        if group.num_rows() < 0 {
            return Err(Error::data("its footer is damaged"));
        }
        Ok(group)
    }
}

impl Deref for GroupMetadata {
    type Target = RowGroupMetaData;

    fn deref(&self) -> &RowGroupMetaData {
        self.holder.row_group(self.place)
    }
}
