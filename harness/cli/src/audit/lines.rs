//! Reads JSON Lines from a file or standard input, one bounded line at a time.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use failshut_core::InputError;

const LINE_BYTES_MAX: u64 = 4 << 20;

pub struct Lines {
    name: String,
    reader: BufReader<Box<dyn Read>>,
    line: Vec<u8>,
    number: u64,
}

impl Lines {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self, InputError> {
        let (name, source): (String, Box<dyn Read>) = if path == Path::new("-") {
            ("standard input".into(), Box::new(std::io::stdin()))
        } else {
            let cannot =
                |error| InputError::new(format!("cannot read {}: {error}", path.display()));
            (path.display().to_string(), Box::new(std::fs::File::open(path).map_err(cannot)?))
        };
        Ok(Self {
            name,
            reader: BufReader::with_capacity(1 << 16, source),
            line: Vec::new(),
            number: 0,
        })
    }

    /// The next line that is not blank, with its number. Only 0x0A ends a line: strings hold
    /// U+2028 and its like as they are.
    pub fn next(&mut self) -> Result<Option<(u64, &[u8])>, InputError> {
        loop {
            self.line.clear();
            let read =
                (&mut self.reader).take(LINE_BYTES_MAX + 1).read_until(b'\n', &mut self.line);
            let length = read
                .map_err(|error| InputError::new(format!("cannot read {}: {error}", self.name)))?;
            if length == 0 {
                return Ok(None);
            }
            self.number += 1;
            if self.number == 1 && matches!(self.line[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
                return Err(self.refuse("the file is UTF-16: save it as UTF-8"));
            } else if length as u64 > LINE_BYTES_MAX {
                return Err(self.refuse(&format!(
                    "the line is over the limit of {} MiB",
                    LINE_BYTES_MAX >> 20
                )));
            } else if self.line.starts_with("\u{feff}".as_bytes()) {
                self.line.drain(..3);
            }
            if !self.line.trim_ascii().is_empty() {
                return Ok(Some((self.number, self.line.trim_ascii())));
            }
        }
    }

    pub fn refuse(&self, why: &str) -> InputError {
        InputError::new(format!("{}:{}: {why}", self.name, self.number))
    }
}
