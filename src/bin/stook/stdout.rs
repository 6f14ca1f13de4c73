//! Standard output. A reader that closes the pipe ends the job quietly.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use stook::{Error, ErrorKind, Result};

/// Clones share whether it was found closed.
#[derive(Clone, Default)]
pub struct Stdout(Arc<AtomicBool>);

impl Stdout {
    pub fn is_closed(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    fn failed(&self, error: io::Error) -> io::Error {
        self.0.store(error.kind() == io::ErrorKind::BrokenPipe, Ordering::Relaxed);
        io::Error::other(Error::new(ErrorKind::Io, format!("standard output: {error}")))
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write_all(bytes).map(|()| bytes.len()).map_err(|error| self.failed(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush().map_err(|error| self.failed(error))
    }
}

pub fn print(text: &str) -> Result<()> {
    let mut stdout = Stdout::default();
    let printed = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
    if stdout.is_closed() { Ok(()) } else { Ok(printed?) }
}
