//! Input that can be read only once. What was looked at is kept in a temporary file.

use std::fs;
use std::io::ErrorKind::{Interrupted, WouldBlock};
use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex};

use crate::error::{At, Error, Result};
use crate::runtime::{Cancel, lock};

const CANCEL_POLL_MILLISECONDS: i32 = 50;

pub(super) struct Pipe(Mutex<State>);

struct State {
    source: fs::File,
    copy: Arc<fs::File>,
    /// The copy holds the first this many bytes.
    kept: u64,
    consumed: u64,
    keeps_all: bool,
    has_ended: bool,
}

impl Pipe {
    pub fn new(source: fs::File, copy: fs::File) -> Self {
        Self(Mutex::new(State {
            source,
            copy: Arc::new(copy),
            kept: 0,
            consumed: 0,
            keeps_all: false,
            has_ended: false,
        }))
    }

    pub fn keep_all(&self) {
        lock(&self.0).keeps_all = true;
    }

    /// With `is_last`, the bytes are not needed again.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64, is_last: bool) -> Result<usize> {
        let state = &mut *lock(&self.0);
        if offset < state.kept {
            return Ok(state.copy.read_at(buffer, offset)?);
        }
        if offset != state.consumed {
            return Err(Error::argument("it was read before; a pipe serves one job"));
        }
        if state.has_ended || buffer.is_empty() {
            return Ok(0);
        }
        let len = read(&mut state.source, buffer)?;
        if state.kept == offset && (state.keeps_all || !is_last) {
            state.copy.write_all_at(&buffer[..len], offset).at("its copy in temp_dir")?;
            state.kept += len as u64;
        }
        state.consumed += len as u64;
        state.has_ended = len == 0;
        Ok(len)
    }

    /// The whole content, and its size.
    pub fn drain(&self) -> Result<(Arc<fs::File>, u64)> {
        let mut buffer = vec![0; 1 << 20];
        let mut size = 0;
        while let len @ 1.. = self.read_at(&mut buffer, size, false)? {
            size += len as u64;
        }
        Ok((lock(&self.0).copy.clone(), size))
    }
}

/// A silent writer must not hold up a cancel.
fn read(source: &mut fs::File, buffer: &mut [u8]) -> Result<usize> {
    loop {
        Cancel::check_watched()?;
        let mut wanted = libc::pollfd { fd: source.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: `wanted` is one valid entry.
        let ready = unsafe { libc::poll(&mut wanted, 1, CANCEL_POLL_MILLISECONDS) };
        if ready <= 0 {
            continue;
        }
        match source.read(buffer) {
            Err(error) if matches!(error.kind(), Interrupted | WouldBlock) => {}
            read => return Ok(read?),
        }
    }
}
