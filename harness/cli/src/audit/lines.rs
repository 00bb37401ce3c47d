//! Reads JSON Lines from a file or standard input, one bounded line at a time.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use failshut_core::InputError;
use failshut_kernel::input::as_utf8;

const LINE_BYTES_MAX: u64 = 4 << 20;
const BATCH_BYTES: usize = 1 << 19;

pub struct Lines<'a> {
    name: String,
    reader: BufReader<Box<dyn Read + Send + 'a>>,
    line: Vec<u8>,
    number: u64,
    has_text: bool,
}

impl<'a> Lines<'a> {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self, InputError> {
        if path == Path::new("-") {
            return Ok(Self::new("standard input".into(), std::io::stdin()));
        }
        let name = path.display().to_string();
        let cannot = |error| InputError::new(format!("cannot read {name}: {error}"));
        let file = std::fs::File::open(path).map_err(cannot)?;
        Ok(Self::new(name, file))
    }

    pub fn new(name: String, source: impl Read + Send + 'a) -> Self {
        let reader = BufReader::with_capacity(1 << 16, Box::new(as_utf8(source)) as _);
        Self { name, reader, line: Vec::new(), number: 0, has_text: false }
    }

    /// The next line that is not blank, with its number. Only 0x0A ends a line: strings hold
    /// U+2028 and its like as they are.
    pub fn next(&mut self) -> Result<Option<(u64, &[u8])>, InputError> {
        while self.read_line()? {
            if !self.text().is_empty() {
                self.check_shape()?;
                return Ok(Some((self.number, self.text())));
            }
        }
        Ok(None)
    }

    /// The next lines, each with its number. It is empty at the end.
    pub fn batch(&mut self) -> Result<Vec<(u64, Vec<u8>)>, InputError> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < BATCH_BYTES
            && let Some((number, line)) = self.next()?
        {
            // A short line costs its place too.
            bytes += line.len().max(512);
            batch.push((number, line.to_vec()));
        }
        Ok(batch)
    }

    fn read_line(&mut self) -> Result<bool, InputError> {
        self.line.clear();
        let read = (&mut self.reader).take(LINE_BYTES_MAX + 1).read_until(b'\n', &mut self.line);
        let length =
            read.map_err(|error| InputError::new(format!("cannot read {}: {error}", self.name)))?;
        self.number += u64::from(length > 0);
        Ok(length > 0)
    }

    /// Logs that were joined end to end may each begin with a byte order mark.
    fn text(&self) -> &[u8] {
        self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line).trim_ascii()
    }

    fn check_shape(&mut self) -> Result<(), InputError> {
        let is_first = !std::mem::replace(&mut self.has_text, true);
        let why = match self.text() {
            [b'[', ..] if is_first => {
                "this is one JSON array, not one JSON object a line: convert it with `jq -c '.[]'`"
                    .into()
            }
            b"{" if is_first => {
                "this JSON is spread over lines, not one object a line: convert it with `jq -c .`"
                    .into()
            }
            _ if self.line.len() as u64 > LINE_BYTES_MAX => {
                format!("the line is over the limit of {} MiB", LINE_BYTES_MAX >> 20)
            }
            _ => return Ok(()),
        };
        Err(self.refuse(&why))
    }

    pub fn refuse(&self, why: &str) -> InputError {
        self.refuse_line(self.number, why)
    }

    pub fn refuse_line(&self, number: u64, why: &str) -> InputError {
        InputError::new(format!("{}:{number}: {why}", self.name))
    }
}
