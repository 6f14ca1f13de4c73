//! One file of a format: its head, the encoded groups, and its foot.

use std::io::{self, Write};

use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use parquet::file::writer::SerializedFileWriter;

use super::encode::{Content, Encoded, Encoder};
use super::row_groups::parquet_file;
use super::style::Format;
use crate::error::{Result, from_parquet};

pub(crate) struct TableFile<W: Write + Send> {
    writer: Writer<W>,
    pub rows: u64,
}

enum Writer<W: Write + Send> {
    Text(Counted<W>),
    Parquet(SerializedFileWriter<W>),
    Arrow(FileWriter<Counted<W>>),
    ArrowStream(StreamWriter<Counted<W>>),
}

struct Counted<W>(W, u64);

impl<W: Write> Write for Counted<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|len| self.1 += *len as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<W: Write + Send> TableFile<W> {
    pub fn new(encoder: &Encoder, sink: W) -> Result<Self> {
        let codec = [("zstd", CompressionType::ZSTD), ("lz4", CompressionType::LZ4_FRAME)]
            .into_iter()
            .find(|(name, _)| *name == encoder.style.compression);
        let options =
            IpcWriteOptions::default().try_with_compression(codec.map(|(_, codec)| codec))?;
        let writer = match encoder.style.format {
            Format::Parquet => {
                Writer::Parquet(parquet_file(sink, &encoder.schema, &encoder.style)?)
            }
            Format::Arrow => Writer::Arrow(FileWriter::try_new_with_options(
                Counted(sink, 0),
                &encoder.schema,
                options,
            )?),
            Format::ArrowStream => Writer::ArrowStream(StreamWriter::try_new_with_options(
                Counted(sink, 0),
                &encoder.schema,
                options,
            )?),
            _ => Writer::Text(Counted(sink, 0)),
        };
        let mut file = Self { writer, rows: 0 };
        if encoder.style.format.is_text() {
            file.append(encoder.header()?)?;
        }
        Ok(file)
    }

    pub fn bytes(&self) -> u64 {
        match &self.writer {
            Writer::Text(sink) => sink.1,
            Writer::Parquet(file) => file.bytes_written() as u64,
            Writer::Arrow(file) => file.get_ref().1,
            Writer::ArrowStream(file) => file.get_ref().1,
        }
    }

    pub fn append(&mut self, Encoded { rows, content }: Encoded) -> Result<()> {
        self.rows += rows;
        match (&mut self.writer, content) {
            (Writer::Text(sink), Content::Text(text)) => sink.write_all(&text)?,
            (Writer::Parquet(file), Content::RowGroup(chunks)) => {
                let mut group = file.next_row_group().map_err(from_parquet)?;
                chunks
                    .into_iter()
                    .try_for_each(|chunk| chunk.append_to_row_group(&mut group))
                    .and_then(|()| group.close())
                    .map_err(from_parquet)?;
            }
            (Writer::Arrow(file), Content::Batches(batches)) => {
                batches.iter().try_for_each(|batch| file.write(batch))?
            }
            (Writer::ArrowStream(file), Content::Batches(batches)) => {
                batches.iter().try_for_each(|batch| file.write(batch))?
            }
            _ => unreachable!("a file takes only what its own encoder made"),
        }
        Ok(())
    }

    /// One row, where [`Encoder::is_plain_text`].
    pub fn append_line(&mut self, line: &[u8]) -> Result<()> {
        let Writer::Text(sink) = &mut self.writer else { unreachable!("only text has lines") };
        self.rows += 1;
        Ok(sink.write_all(line)?)
    }

    pub fn finish(self) -> Result<W> {
        Ok(match self.writer {
            Writer::Text(sink) => sink.0,
            Writer::Parquet(file) => file.into_inner().map_err(from_parquet)?,
            Writer::Arrow(file) => file.into_inner()?.0,
            Writer::ArrowStream(file) => file.into_inner()?.0,
        })
    }
}
