//! Records that ignore line ends: the objects of an array, or objects one after another.

use crate::error::{Error, Result};
use crate::formats::lines::{Framing, Record};

/// A longer key is not the one that is looked for.
const LONGEST_KEY: usize = 4096;

/// Follows strings and brackets, a byte at a time.
#[derive(Default)]
struct Syntax {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Syntax {
    fn take(&mut self, byte: u8) {
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'\\' if self.in_string => self.is_escaped = true,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => {}
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }

    /// How many of these bytes cannot matter.
    fn plain_bytes(&self, rest: &[u8]) -> usize {
        match self.in_string && !self.is_escaped {
            true => memchr::memchr3(b'"', b'\\', b'\n', rest).unwrap_or(rest.len()),
            false => 0,
        }
    }
}

#[derive(Default)]
pub(super) struct Values {
    line: u64,
    /// The line where the array of rows began, while it is open.
    array_line: Option<u64>,
    had_one_line_array: bool,
    /// Of the current record.
    record: Syntax,
    first_line: u64,
    wrapper: Option<Wrapper>,
}

impl Values {
    /// With `field`, the rows are in that list of each document.
    pub fn new(field: Option<&str>) -> Self {
        let wrapper = field.map(|field| Wrapper { field: field.into(), ..Wrapper::default() });
        Self { wrapper, ..Self::default() }
    }

    /// A byte that is in no record. True if it starts one.
    fn take_outside(&mut self, byte: u8) -> Result<bool> {
        if let (None, Some(wrapper)) = (self.array_line, &mut self.wrapper) {
            self.array_line = wrapper.opens_rows(byte)?.then_some(self.line);
            return Ok(false);
        }
        match (byte, self.array_line) {
            (b'{', _) => return Ok(true),
            (b'[', None) if self.had_one_line_array => {
                return Err(Error::data(
                    "each line is an array, and the first is too long to be taken for a row (put each in an object)",
                ));
            }
            (b'[', None) => self.array_line = Some(self.line),
            (b']', Some(first)) => {
                self.array_line = None;
                self.had_one_line_array = first == 0 && self.line == 0;
            }
            (b',', Some(_)) => {}
            _ if byte.is_ascii_whitespace() => {}
            _ => return Err(Error::data("each row must be a JSON object")),
        }
        Ok(false)
    }

    fn is_inside(&self) -> bool {
        let in_wrapper = self.wrapper.as_ref().is_some_and(|wrapper| wrapper.syntax.depth > 0);
        self.array_line.is_some() || self.record.depth > 0 || in_wrapper
    }
}

impl Framing for Values {
    fn scan(
        &mut self,
        data: &[u8],
        from: usize,
        is_last: bool,
        records: &mut Vec<Record>,
    ) -> Result<usize> {
        let mut start = 0;
        let mut at = from;
        while let Some(&byte) = data.get(at) {
            at += 1;
            self.line += u64::from(byte == b'\n');
            if self.record.depth > 0 {
                self.record.take(byte);
                at += self.record.plain_bytes(&data[at..]);
                if self.record.depth == 0 {
                    records.push(Record { span: start..at, line: self.first_line });
                }
                continue;
            }
            let line = self.line + 1;
            if self.take_outside(byte).map_err(|error| error.at(format_args!("line {line}")))? {
                start = at - 1;
                self.first_line = self.line;
                self.record.take(byte);
            }
        }
        if is_last && self.is_inside() {
            return Err(Error::data(format!(
                "line {}: the JSON ends early; the file is truncated",
                self.line + 1
            )));
        }
        Ok(if self.record.depth > 0 { start } else { data.len() })
    }
}

/// Finds the list that the option `field` names, in the document around it.
#[derive(Default)]
struct Wrapper {
    field: String,
    syntax: Syntax,
    /// The last string, with its quotes.
    string: Vec<u8>,
    /// The current key at each depth. An array has none.
    keys: Vec<Option<String>>,
    is_at_field: bool,
    has_found: bool,
}

impl Wrapper {
    fn opens_rows(&mut self, byte: u8) -> Result<bool> {
        if self.syntax.in_string {
            self.string.extend((self.string.len() < LONGEST_KEY).then_some(byte));
            self.syntax.take(byte);
            return Ok(false);
        }
        match byte {
            _ if byte.is_ascii_whitespace() => return Ok(false),
            b'[' if self.is_at_field => {
                self.is_at_field = false;
                self.has_found = true;
                return Ok(true);
            }
            _ if self.is_at_field => return Err(self.problem("holds no list")),
            b'{' | b'[' => self.keys.push(None),
            _ if self.keys.is_empty() => return Err(self.problem("is in no JSON object")),
            b'}' | b']' => {
                self.keys.pop();
                if self.keys.is_empty() && !std::mem::take(&mut self.has_found) {
                    return Err(self.problem("is not in the document"));
                }
            }
            b'"' => self.string = vec![byte],
            b':' => self.take_key(),
            _ => {}
        }
        self.syntax.take(byte);
        Ok(false)
    }

    fn take_key(&mut self) {
        self.keys.pop();
        self.keys.push(serde_json::from_slice(&self.string).ok());
        let is_shallow = self.keys.len() <= self.field.len();
        let path = || self.keys.iter().map(Option::as_deref).collect::<Option<Vec<_>>>();
        self.is_at_field = is_shallow && path().is_some_and(|path| path.join(".") == self.field);
    }

    fn problem(&self, problem: &str) -> Error {
        Error::data(format!("option field: {:?} {problem}", self.field))
    }
}
