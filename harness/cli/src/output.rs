//! What reaches the terminal: text and quoted words.

use std::ffi::OsStr;
use std::io::{ErrorKind, Write};
use std::sync::OnceLock;

use failshut_core::InputError;
use failshut_kernel::secrets::hidden;

/// Writes to standard output. A reader that has gone, as `head` does, is no error.
pub fn print(text: &str) {
    let mut out = std::io::stdout();
    let written = out.write_all(text.as_bytes()).and_then(|()| out.flush());
    if let Some(error) = written.err().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
        LOST_OUTPUT.get_or_init(|| error);
    }
}

static LOST_OUTPUT: OnceLock<std::io::Error> = OnceLock::new();

/// Fails if anything could not be printed. It is asked last, so that the report is still written.
pub fn all_printed() -> Result<(), InputError> {
    let lost = |error| Err(InputError::new(format!("cannot write to standard output: {error}")));
    LOST_OUTPUT.get().map_or(Ok(()), lost)
}

/// Writes one line to standard error.
pub fn tell(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", hidden(line));
}

/// One word of a shell command, whatever it holds.
pub fn quoted(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    if word.chars().any(|c| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}')) {
        // Quotes alone would pass such a character on to the terminal, and into XML.
        let bytes = word.bytes().map(|byte| match byte {
            b' ' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).to_string(),
            _ => format!("\\x{byte:02x}"),
        });
        return format!("$'{}'", bytes.collect::<String>());
    }
    shlex::try_quote(&word).map_or_else(|_| word.to_string(), Into::into)
}
