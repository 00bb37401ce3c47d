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
use std::time::Duration;

use address::Address;
pub use address::{ADDRESS_FILE, read_address};
use base::BaseProcesses;
use failshut_kernel::history::Exit;
use failshut_kernel::http::{Response, encode};
use failshut_kernel::input::InputError;
pub use group::Signal;
pub use keeper::{ARGUMENT as KEEPER_ARGUMENT, PRELOAD, keep_if_asked};
pub use signals::stop_on_signals;
use tempfile::TempPath;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::output::Output;
use super::trust;
use crate::clock::{ProcessTree, SharedClock};
use crate::subject::machine::{Kept, Machine};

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
    keeper_id: u32,
    /// Its virtual clock, if it has one.
    pub shared_clock: Option<SharedClock>,
    /// Only a zygote that is ready has them. It is no subject, but forks one for each case.
    base_processes: Option<BaseProcesses>,
    is_sealed: bool,
    pub output: Output,
    stderr_reader: JoinHandle<()>,
    /// A zygote's request for its next case, which is answered when there is one.
    waiting: Option<TcpStream>,
}

impl Process {
    pub fn start(
        machine: &dyn Machine,
        words: &[OsString],
        folder: &Path,
        variables: &[(String, String)],
        shared_clock: Option<SharedClock>,
    ) -> io::Result<Self> {
        let report =
            tempfile::NamedTempFile::new_in(machine.shared().scratch.path())?.into_temp_path();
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
        let Kept { child: mut keeper, keeper: keeper_id, leash } = machine.spawn(&mut command)?;
        let output = Output::default();
        output.add_stdout(keeper.stdout.take());
        Ok(Self {
            stderr_reader: output.add_stderr(keeper.stderr.take()),
            keeper_id,
            shared_clock,
            base_processes: None,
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
        let zygote = self.base_processes.as_ref().and_then(BaseProcesses::oldest_and_youngest);
        ProcessTree { keeper: self.keeper_id, zygote, is_sealed: self.is_sealed }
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
        match &self.base_processes {
            Some(base) => base.of_case().collect(),
            None => {
                family::children(self.keeper_id).into_iter().flat_map(family::line_of).collect()
            }
        }
    }

    pub fn kill_subjects_own(&self) {
        self.subjects_own().into_iter().for_each(family::kill);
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

    pub fn is_zygote(&self) -> bool {
        self.base_processes.is_some()
    }

    /// Keeps a zygote that is ready, or whose fork has ended, for the next life.
    pub fn park(&mut self, request: TcpStream) {
        self.base_processes.get_or_insert_with(|| BaseProcesses::under(self.keeper_id));
        self.waiting = Some(request);
    }

    /// Whether it is a zygote whose fork has ended, with all that this started.
    pub fn is_idle(&self) -> bool {
        self.waiting.is_some() && self.subjects_own().is_empty()
    }

    pub async fn hand_over(&mut self, variables: &[(String, String)]) -> io::Result<()> {
        let mut stream = self.waiting.take().ok_or(io::ErrorKind::NotConnected)?;
        self.address.set(variables)?;
        let variables: serde_json::Map<_, _> =
            variables.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect();
        self.output.clear();
        stream.write_all(&encode(&Response::json(200, serde_json::to_vec(&variables)?), 0)).await
    }

    pub fn output_bytes(&self) -> usize {
        self.output.bytes()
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
        self.output.take_stderr()
    }

    /// The end of both its streams, for a message.
    pub fn last_lines(&self) -> String {
        self.output.last_lines()
    }
}
