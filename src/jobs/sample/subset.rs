//! One subset's file, which takes rows until the next would pass its limit.

use serde::Serialize;

use super::records::Coding;
use crate::error::Result;
use crate::output::write::{Encoder, OutputFolder, TableFile};
use crate::storage::{Location, NewFile};

pub(super) struct Subset<'a> {
    name: String,
    file_name: String,
    file: TableFile<NewFile>,
    encoder: &'a Encoder,
    coding: &'a Coding,
    pub limit: u64,
    size: u64,
    is_full: bool,
    /// Rows that wait to be encoded or compressed together, and where each ends.
    pending: (Vec<u8>, Vec<usize>),
}

#[derive(Serialize)]
pub(super) struct Summary {
    pub name: String,
    path: String,
    pub rows: u64,
    /// In the unit of `by`.
    pub size: u64,
    bytes: u64,
}

impl<'a> Subset<'a> {
    pub fn new(
        name: &str,
        file_name: &str,
        output: &mut OutputFolder,
        encoder: &'a Encoder,
        coding: &'a Coding,
    ) -> Result<Self> {
        Ok(Self {
            name: name.into(),
            file_name: file_name.into(),
            file: output.create(file_name, encoder)?,
            encoder,
            coding,
            limit: u64::MAX,
            size: 0,
            is_full: false,
            pending: Default::default(),
        })
    }

    /// False once it is full.
    pub fn offer(&mut self, size: u64, row: &[u8]) -> Result<bool> {
        self.is_full |= size > self.limit - self.size;
        if self.is_full {
            return Ok(false);
        }
        self.size += size;
        if self.encoder.is_plain_text() {
            return self.file.append_line(row).map(|()| true);
        }
        self.pending.0.extend_from_slice(row);
        self.pending.1.push(self.pending.0.len());
        if self.pending.0.len() >= self.encoder.group_bytes() {
            self.flush()?;
        }
        Ok(true)
    }

    fn flush(&mut self) -> Result<()> {
        let (bytes, ends) = std::mem::take(&mut self.pending);
        if ends.is_empty() {
            Ok(())
        } else {
            self.file.append(self.coding.encode(bytes, &ends, self.encoder)?)
        }
    }

    pub fn finish(mut self, output: &mut OutputFolder, folder: &Location) -> Result<Summary> {
        self.flush()?;
        let written = output.commit(&self.file_name, self.file)?;
        Ok(Summary {
            name: self.name,
            path: folder.join(&self.file_name).to_string(),
            rows: written.rows,
            size: self.size,
            bytes: written.bytes,
        })
    }
}
