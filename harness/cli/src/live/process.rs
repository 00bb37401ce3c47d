//! A subject's process, in a group of its own so that all of it can be ended.

use std::ffi::OsString;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use failshut_core::internal::http::encode;
use failshut_core::{InputError, Response};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::server::until;
use super::world::World;
use crate::group;

pub const OUTPUT_BYTES_MAX: usize = 64 << 20;
const STDERR_BYTES_KEPT: usize = 4096;

pub struct Process {
    child: Child,
    group: Option<u32>,
    output: Arc<Mutex<Output>>,
    stderr_reader: JoinHandle<()>,
    /// A worker loop's request for its next case, which is answered when there is one.
    waiting: Option<TcpStream>,
}

#[derive(Default)]
struct Output {
    bytes: usize,
    stderr_end: Vec<u8>,
}

impl Process {
    pub fn start(words: &[OsString], variables: &[(String, String)]) -> Result<Self, InputError> {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).envs(variables.iter().cloned()).kill_on_drop(true);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        group::lead(command.as_std_mut());
        let cannot =
            |error| InputError::new(format!("cannot start `{}`: {error}", words[0].display()));
        let mut child = command.spawn().map_err(cannot)?;
        let output = Arc::<Mutex<Output>>::default();
        tokio::spawn(read(child.stdout.take(), output.clone(), false));
        let stderr_reader = tokio::spawn(read(child.stderr.take(), output.clone(), true));
        Ok(Self { group: child.id(), child, output, stderr_reader, waiting: None })
    }

    /// How the case ended, if it does in `time`: by an exit, or by a worker loop asking for the next.
    pub async fn ended_within(&mut self, time: Duration, world: &World) -> Option<String> {
        let mut exit = None;
        let exits = async { exit = Some(self.child.wait().await) };
        if let Some((how, stream)) = timeout(time, until(exits, world.worker_done())).await.ok()? {
            self.waiting = Some(stream);
            return Some(how);
        }
        Some(match exit? {
            Ok(status) => format!("the subject ends with {status}"),
            Err(error) => format!("the subject is lost: {error}"),
        })
    }

    pub async fn hand_over(&mut self, variables: &[(String, String)]) -> std::io::Result<()> {
        let gone = || std::io::Error::from(std::io::ErrorKind::NotConnected);
        let mut stream = self
            .waiting
            .take()
            .filter(|_| matches!(self.child.try_wait(), Ok(None)))
            .ok_or_else(gone)?;
        let variables: serde_json::Map<_, _> =
            variables.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect();
        *self.output.lock() = Output::default();
        stream.write_all(&encode(&Response::json(200, serde_json::to_vec(&variables)?), 0)).await
    }

    pub fn is_waiting(&self) -> bool {
        self.waiting.is_some()
    }

    pub fn output_bytes(&self) -> usize {
        self.output.lock().bytes
    }

    pub fn has_left_children(&self) -> bool {
        !self.is_waiting() && self.group.is_some_and(group::exists)
    }

    pub fn kill_unless_waiting(&mut self) {
        if !self.is_waiting() {
            self.kill();
        }
    }

    pub async fn take_stderr(&mut self) -> String {
        if !self.is_waiting() {
            // Bounded, since a process that has left the group may hold the pipe open.
            let _ = timeout(Duration::from_millis(200), &mut self.stderr_reader).await;
        }
        let Output { bytes, stderr_end } = std::mem::take(&mut *self.output.lock());
        let text = String::from_utf8_lossy(&stderr_end);
        // A line that was cut might begin in the middle of a secret, which would then not be found.
        let was_cut = bytes > STDERR_BYTES_KEPT && stderr_end.len() == STDERR_BYTES_KEPT;
        if was_cut { text.split_once('\n').unwrap_or_default().1.into() } else { text.into() }
    }

    fn kill(&mut self) {
        self.group.take().into_iter().for_each(group::kill);
        let _ = self.child.start_kill();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, output: Arc<Mutex<Output>>, keeps: bool) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = vec![0; 16 << 10];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        let Output { bytes, stderr_end } = &mut *output.lock();
        *bytes += length;
        if keeps {
            stderr_end.extend(&buffer[..length]);
            stderr_end.drain(..stderr_end.len().saturating_sub(STDERR_BYTES_KEPT));
        }
    }
}
