//! What reaches the terminal: progress, the summary and the commands that replay a finding.

use std::ffi::OsStr;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use failshut_core::{InputError, Verdict};
use failshut_kernel::report::{Data, Finding, Phase};
use failshut_kernel::search::Progress;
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
    let _ = writeln!(std::io::stderr(), "{line}");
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
    if word.chars().any(char::is_control) {
        // Quotes alone would pass a control character on to the terminal.
        let bytes = word.bytes().map(|byte| match byte {
            b' ' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).to_string(),
            _ => format!("\\x{byte:02x}"),
        });
        return format!("$'{}'", bytes.collect::<String>());
    }
    shlex::try_quote(&word).map_or_else(|_| word.to_string(), Into::into)
}

/// Where a report goes, and how its findings are replayed.
pub struct Publisher<'a> {
    pub folder: &'a Path,
    /// The arguments of `replay` that name the subject.
    pub subject: String,
    /// The files that were given to this run, which it must not remove.
    pub inputs: &'a [PathBuf],
}

impl Publisher<'_> {
    /// Fails before the search, not after it, if the report could not be written.
    pub fn prepare(&self) -> Result<(), InputError> {
        let writable =
            std::fs::create_dir_all(self.folder).and_then(|()| tempfile::tempfile_in(self.folder));
        writable.map(drop).map_err(|error| {
            InputError::new(format!("cannot write to {}: {error}", self.folder.display()))
        })
    }

    pub fn replay_command(&self, finding: &Finding) -> String {
        // `cargo xtask` sets this, since its users have no `failshut` on their path.
        let program = std::env::var("FAILSHUT_INVOKED_AS").unwrap_or("failshut".into());
        let case = self.folder.join(&finding.case);
        let case =
            if case.to_string_lossy().starts_with('-') { Path::new(".").join(case) } else { case };
        format!("{program} replay {}{}", quoted(case), self.subject)
    }

    pub fn publish(&self, report: &Data) -> Result<Verdict, InputError> {
        // Printed first, so that a full disk loses no finding.
        print(&report.summary(&|finding| self.replay_command(finding)));
        self.write(report)
    }

    pub fn write(&self, report: &Data) -> Result<Verdict, InputError> {
        report.write(self.folder, self.inputs)?;
        crate::pages::write(report, self.folder, &|finding| self.replay_command(finding))?;
        Ok(report.verdict)
    }
}

/// The arguments that name a built-in subject.
pub fn built_in_subject(name: &str) -> String {
    if name == "reference" { String::new() } else { format!(" --subject {}", quoted(name)) }
}
