//! Records that ignore line ends: the objects of one array, or objects one after another.

use crate::dataset::format::lines::{Framing, Record};
use crate::error::{Error, Result};

#[derive(Default)]
pub(super) struct Values {
    line: u64,
    in_array: bool,
    /// Of brackets, inside the current record.
    depth: usize,
    in_string: bool,
    is_escaped: bool,
    first_line: u64,
}

impl Framing for Values {
    fn scan(
        &mut self,
        data: &[u8],
        from: usize,
        is_last: bool,
        records: &mut Vec<Record>,
    ) -> Result<usize> {
        let (mut start, mut at) = (0, from);
        while let Some(&byte) = data.get(at) {
            at += 1;
            self.line += u64::from(byte == b'\n');
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' if self.in_string => self.is_escaped = true,
                b'"' if self.depth > 0 => self.in_string = !self.in_string,
                _ if self.in_string => {
                    at +=
                        memchr::memchr3(b'"', b'\\', b'\n', &data[at..]).unwrap_or(data.len() - at)
                }
                b'{' if self.depth == 0 => {
                    (start, self.first_line, self.depth) = (at - 1, self.line, 1)
                }
                b'{' | b'[' if self.depth > 0 => self.depth += 1,
                b'}' | b']' if self.depth > 0 => {
                    self.depth -= 1;
                    if self.depth == 0 {
                        records.push(Record { span: start..at, line: self.first_line });
                    }
                }
                _ if self.depth > 0 || byte.is_ascii_whitespace() => {}
                b'[' if !self.in_array => self.in_array = true,
                b']' if self.in_array => self.in_array = false,
                b',' if self.in_array => {}
                _ => {
                    return Err(Error::data(format!(
                        "line {}: each row must be a JSON object",
                        self.line + 1
                    )));
                }
            }
        }
        if is_last && (self.in_array || self.depth > 0) {
            return Err(Error::data(format!(
                "line {}: the JSON ends early; the file is truncated",
                self.line + 1
            )));
        }
        Ok(if self.depth > 0 { start } else { data.len() })
    }
}
