//! What reaches the terminal: text, progress and quoted words.

use std::ffi::OsStr;
use std::io::{ErrorKind, Write};
use std::sync::OnceLock;

use failshut_core::InputError;
use failshut_kernel::report::Phase;
use failshut_kernel::search::Progress;
use failshut_kernel::secrets::hidden;
use failshut_kernel::text::count;
use indicatif::{ProgressBar, ProgressStyle};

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

/// A bar, which shows only on a terminal.
pub struct Meter {
    bar: ProgressBar,
    is_soaking: bool,
}

impl Meter {
    pub fn new() -> Self {
        let style =
            ProgressStyle::with_template("{prefix:22} {bar:28} {human_pos}/{human_len}  {msg}");
        Self {
            bar: ProgressBar::no_length().with_style(style.expect("the template is valid")),
            is_soaking: false,
        }
    }

    pub fn show(&mut self, Progress { phase, done, total, findings }: Progress) {
        let name = match phase {
            Phase::Controls => "controls",
            Phase::Saved => "saved cases",
            Phase::Singles => "single faults",
            Phase::Opened => "sites that faults open",
            Phase::Pairs => "pairs of faults",
            Phase::Seeded => "swarm cases",
        };
        if total.is_none() && !std::mem::replace(&mut self.is_soaking, true) {
            self.bar.suspend(|| {
                tell("The swarm goes on until the time is up. Ctrl-C writes the report so far.")
            });
        }
        self.bar.set_prefix(name);
        self.bar.set_length(total.unwrap_or(done));
        self.bar.set_position(done);
        self.bar.set_message(count(findings, "finding"));
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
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
