//! The keys of the common lines, as a table that is used where it lies. A plan holds it.
//!
//! It opens with a version (u32) and the number of homes (u64), both little-endian. The keys follow
//! in rising order, none before its home, which is in proportion to its value. A gap is filled
//! with the next key. So a search starts at the home, and nearly always ends in that cache line.

use std::io::{BufWriter, Write};

use bytes::Bytes;

use super::line::Key;
use crate::error::{Error, Result};
use crate::runtime::Context;
use crate::runtime::random::scaled;
use crate::storage::Sorter;

const VERSION: u32 = 1;

pub(super) struct Common<'a> {
    homes: u64,
    keys: &'a [Key],
}

impl<'a> Common<'a> {
    pub fn of(notes: &'a [u8]) -> Result<Self> {
        Self::parse(notes).ok_or_else(|| {
            Error::data("its table of lines is damaged, or of a later release (make another plan)")
        })
    }

    fn parse(notes: &'a [u8]) -> Option<Self> {
        let (homes, keys) = notes.strip_prefix(&VERSION.to_le_bytes())?.split_first_chunk()?;
        Some(Self { homes: u64::from_le_bytes(*homes), keys: bytemuck::try_cast_slice(keys).ok()? })
    }

    pub fn contains(&self, key: Key) -> bool {
        let from_home = self.keys.get(home(key, self.homes) as usize..).unwrap_or_default();
        let not_lower = from_home.iter().skip_while(|own| own.high() < key.high());
        not_lower.take_while(|own| own.high() == key.high()).any(|own| *own == key)
    }
}

fn home(key: Key, homes: u64) -> u64 {
    scaled(key.high(), homes)
}

/// Makes the table of keys that come in any order.
pub(super) struct Collector {
    sorter: Sorter,
    count: u64,
    context: Context,
}

impl Collector {
    pub fn new(context: &Context) -> Self {
        let sorter = Sorter::within(context.memory / 8, context);
        Self { sorter, count: 0, context: context.clone() }
    }

    pub fn add(&mut self, key: Key) -> Result<()> {
        self.count += 1;
        self.sorter.push(key.high(), 0, &key.0)
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// A large table lies in a mapped file.
    pub fn into_notes(self) -> Result<Bytes> {
        let context = self.context.clone();
        if self.homes() as usize * size_of::<Key>() <= context.memory / 8 {
            let mut notes = Vec::new();
            self.write(&mut notes)?;
            return Ok(notes.into());
        }
        let file = context.temporary_file()?;
        self.write(BufWriter::new(&file))?;
        // SAFETY: the file has no name, so nothing else can change it.
        let mapped = unsafe { memmap2::Mmap::map(&file) };
        Ok(Bytes::from_owner(mapped.map_err(|error| context.temp_dir_error(&error))?))
    }

    fn homes(&self) -> u64 {
        self.count + self.count / 2
    }

    fn write(self, mut out: impl Write) -> Result<()> {
        let homes = self.homes();
        let failed = |error: std::io::Error| self.context.temp_dir_error(&error);
        out.write_all(&VERSION.to_le_bytes()).map_err(failed)?;
        out.write_all(&homes.to_le_bytes()).map_err(failed)?;
        let mut written = 0;
        let mut sorted = self.sorter.sorted()?;
        while let Some(entry) = sorted.next()? {
            let key: Key = bytemuck::pod_read_unaligned(entry.bytes);
            let place = home(key, homes).max(written);
            for _ in written..=place {
                out.write_all(&key.0).map_err(failed)?;
            }
            written = place + 1;
        }
        out.flush().map_err(failed)
    }
}

#[cfg(test)]
mod tests {
    use super::super::line::lines;
    use super::*;

    fn key(number: usize) -> Key {
        lines(&number.to_string()).next().unwrap().key()
    }

    #[test]
    fn it_holds_just_its_keys_in_memory_or_in_a_file() {
        for (count, memory) in [(0, 1 << 20), (1, 1 << 20), (5000, 1 << 20), (5000, 1 << 10)] {
            let mut collector = Collector::new(&Context { memory, ..Context::for_test(1) });
            (0..count).try_for_each(|number| collector.add(key(number))).unwrap();
            let notes = collector.into_notes().unwrap();
            let common = Common::of(&notes).unwrap();
            assert!((0..9000).all(|number| common.contains(key(number)) == (number < count)));
        }
    }

    #[test]
    fn another_version_and_a_cut_table_are_refused() {
        let mut collector = Collector::new(&Context::for_test(1));
        collector.add(key(0)).unwrap();
        let mut notes = collector.into_notes().unwrap().to_vec();
        assert!(Common::of(&notes[..5]).is_err() && Common::of(&notes[..20]).is_err());
        notes[0] = 2;
        assert!(Common::of(&notes).is_err());
    }
}
