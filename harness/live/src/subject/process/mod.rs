//! A subject's process, under a keeper that lets none of its descendants get away.

mod address;
mod base;
mod family;
pub mod group;
mod keeper;
mod signals;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use address::Address;
pub use address::{ADDRESS_FILE, read_address};
pub use base::BaseProcesses;
use failshut_kernel::history::Exit;
use failshut_kernel::http::{Response, encode};
use failshut_kernel::input::InputError;
use failshut_kernel::secrets::hidden;
use failshut_kernel::text::excerpt;
pub use group::Signal;
pub use keeper::{ARGUMENT as KEEPER_ARGUMENT, PRELOAD, keep_if_asked};
use parking_lot::Mutex;
pub use signals::stop_on_signals;
use tempfile::TempPath;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::trust;
use crate::clock::{ProcessTree, SharedClock};
use crate::subject::machine::{Kept, Machine};

const OUTPUT_BYTES_KEPT: usize = 4096;
const OUTPUT_LINES_SHOWN: usize = 20;
const EXIT_CHECKED_EVERY: Duration = Duration::from_millis(10);
/// Only a process that cannot be killed takes as long as this to die.
const DYING: Duration = Duration::from_secs(10);

pub struct Process {
    keeper: Child,
    /// Once this is closed, the keeper kills the subject and all that it started.
    leash: Option<Box<dyn Send + Sync>>,
    /// Where the keeper says how the subject's first process ended.
    report: TempPath,
    address: Address,
    pub base_processes: Arc<BaseProcesses>,
    /// Its virtual clock, if it has one.
    pub shared_clock: Option<SharedClock>,
    /// It is no subject, but forks one for each case.
    pub is_zygote: bool,
    is_sealed: bool,
    output: Arc<Mutex<Output>>,
    stderr_reader: JoinHandle<()>,
    /// A worker loop's request for its next case, which is answered when there is one.
    waiting: Option<TcpStream>,
}

#[derive(Default)]
struct Output {
    bytes: usize,
    /// The ends of standard output and of standard error.
    ends: [Vec<u8>; 2],
}

const STDOUT: usize = 0;
const STDERR: usize = 1;

impl Process {
    pub fn start(
        machine: &dyn Machine,
        words: &[OsString],
        folder: &Path,
        variables: &[(String, String)],
        shared_clock: Option<SharedClock>,
    ) -> io::Result<Self> {
        let report = tempfile::NamedTempFile::new()?.into_temp_path();
        let mut command = Command::new(std::env::current_exe()?);
        let bundle = machine.shared().shown(trust::BUNDLE.as_ref());
        command.envs(trust::VARIABLES.map(|name| (name, &bundle)));
        command.arg(keeper::ARGUMENT).arg(&report).args(words).envs(variables.iter().cloned());
        let mut address = Address::new(machine.shared().folder.path())?;
        address.set(variables)?;
        command.env(ADDRESS_FILE, machine.shared().shown(address.path()));
        command.current_dir(Path::new(".").join(folder));
        if let Some(shared_clock) = &shared_clock {
            command.env(keeper::PRELOAD, shared_clock.library()).envs([shared_clock.variable()]);
        }
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        group::lead(command.as_std_mut());
        let Kept { child: mut keeper, keeper: id, leash } = machine.spawn(&mut command)?;
        let output = Arc::<Mutex<Output>>::default();
        tokio::spawn(read(keeper.stdout.take(), output.clone(), STDOUT));
        Ok(Self {
            stderr_reader: tokio::spawn(read(keeper.stderr.take(), output.clone(), STDERR)),
            base_processes: Arc::new(BaseProcesses::under(id)),
            shared_clock,
            is_zygote: false,
            is_sealed: machine.shared().is_sealed,
            leash: Some(leash),
            keeper,
            report,
            address,
            output,
            waiting: None,
        })
    }

    pub fn family(&self) -> ProcessTree {
        let zygote = self.base_processes.youngest().filter(|_| self.is_zygote);
        ProcessTree { keeper: self.base_processes.keeper, zygote, is_sealed: self.is_sealed }
    }

    /// Sends a signal to the subject's process group, as Ctrl-C does.
    pub fn signal_group(&self, signal: Signal) {
        if let Some(first) = self.subjects_own().first() {
            group::signal_that_of(*first, signal);
        }
    }

    /// Sends a signal to the subject and to all that it started.
    pub fn signal_all(&self, signal: Signal) {
        self.subjects_own().into_iter().for_each(|id| group::signal_one(id, signal));
    }

    /// Parents come before their children.
    fn subjects_own(&self) -> Vec<u32> {
        match self.is_zygote {
            true => self.base_processes.of_case().collect(),
            false => family::children(self.base_processes.keeper)
                .into_iter()
                .flat_map(family::line_of)
                .collect(),
        }
    }

    /// Waits until the subject and all its descendants have ended.
    pub async fn all_ended(&mut self) {
        let _ = self.keeper.wait().await;
    }

    /// Waits until the subject's first process has ended, whatever it has left running.
    pub async fn until_first_ends(&mut self) {
        while timeout(EXIT_CHECKED_EVERY, self.all_ended()).await.is_err()
            && matches!(self.exit(), Ok(None))
        {}
    }

    /// How the subject's first process ended, if it is known to have.
    pub fn exit(&self) -> Result<Option<Exit>, InputError> {
        let report = std::fs::read(&self.report).unwrap_or_default();
        let report: Option<keeper::Report> = serde_json::from_slice(&report).ok();
        report.map(|it| it.map(Exit::of_code).map_err(InputError::new)).transpose()
    }

    /// Keeps a worker loop that has finished its case, for the next one.
    pub fn park(&mut self, request: TcpStream) {
        self.waiting = Some(request);
    }

    /// Whether a worker loop has finished its case, and all that the case started has ended.
    pub fn is_idle(&self) -> bool {
        self.waiting.is_some() && self.base_processes.of_case().next().is_none()
    }

    pub async fn hand_over(&mut self, variables: &[(String, String)]) -> io::Result<()> {
        let mut stream = self.waiting.take().ok_or(io::ErrorKind::NotConnected)?;
        self.address.set(variables)?;
        let variables: serde_json::Map<_, _> =
            variables.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect();
        *self.output.lock() = Output::default();
        stream.write_all(&encode(&Response::json(200, serde_json::to_vec(&variables)?), 0)).await
    }

    pub fn output_bytes(&self) -> usize {
        self.output.lock().bytes
    }

    /// Kills the subject and all that it started, and waits until they are gone.
    pub async fn end(&mut self) {
        (self.leash, self.waiting) = (None, None);
        let gone = async {
            self.all_ended().await;
            if !self.stderr_reader.is_finished() {
                let _ = (&mut self.stderr_reader).await;
            }
        };
        let _ = timeout(DYING, gone).await;
    }

    pub fn take_stderr(&mut self) -> String {
        whole_lines(&std::mem::take(&mut *self.output.lock()).ends[STDERR])
    }

    /// The end of both its streams, for a message.
    pub fn last_lines(&self) -> String {
        let output: String = self.output.lock().ends.iter().map(|end| whole_lines(end)).collect();
        let mut lines: Vec<_> =
            hidden(&output).lines().map(|it| format!("\n  {}", excerpt(it, 200))).collect();
        lines.drain(..lines.len().saturating_sub(OUTPUT_LINES_SHOWN));
        let said = if lines.is_empty() { "It printed nothing." } else { "Its last output:" };
        format!("{said}{}", lines.concat())
    }
}

/// A line that was cut might begin in the middle of a secret, which would then not be found.
fn whole_lines(end: &[u8]) -> String {
    let text = String::from_utf8_lossy(end);
    let was_cut = end.len() == OUTPUT_BYTES_KEPT;
    if was_cut { text.split_once('\n').unwrap_or_default().1.into() } else { text.into() }
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, output: Arc<Mutex<Output>>, stream: usize) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = vec![0; 16 << 10];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        let Output { bytes, ends } = &mut *output.lock();
        *bytes += length;
        let end = &mut ends[stream];
        end.extend(&buffer[..length]);
        end.drain(..end.len().saturating_sub(OUTPUT_BYTES_KEPT));
    }
}
