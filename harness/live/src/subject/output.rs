//! The end of what a subject has printed.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use failshut_kernel::last_words::last_words;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::task::JoinHandle;

/// Node prints all of an error's fields after its cause.
const BYTES_KEPT: usize = 16 << 10;
const SCREEN_BYTES_KEPT: usize = 64 << 10;
const LINES_SHOWN: usize = 20;
const STDOUT: usize = 0;
const STDERR: usize = 1;

#[cfg(unix)]
pub trait Stream: AsyncRead + std::os::fd::AsFd + Unpin + Send + 'static {}
#[cfg(unix)]
impl<T: AsyncRead + std::os::fd::AsFd + Unpin + Send + 'static> Stream for T {}
#[cfg(not(unix))]
pub trait Stream: AsyncRead + Unpin + Send + 'static {}
#[cfg(not(unix))]
impl<T: AsyncRead + Unpin + Send + 'static> Stream for T {}

#[derive(Clone, Default)]
pub struct Output(Arc<Mutex<Printed>>);

#[derive(Default)]
struct Printed {
    bytes: usize,
    /// The ends of standard output and of standard error.
    ends: [Vec<u8>; 2],
    /// The end of both together.
    screen: Vec<u8>,
    /// Those that are still being read.
    streams: Vec<Option<Box<dyn Stream>>>,
}

impl Output {
    pub fn add_stdout(&self, stream: Option<impl Stream>) {
        self.read(stream, STDOUT);
    }

    /// What it gives ends with the stream.
    pub fn add_stderr(&self, stream: Option<impl Stream>) -> JoinHandle<()> {
        self.read(stream, STDERR)
    }

    pub fn bytes(&self) -> usize {
        self.0.lock().bytes
    }

    pub fn clear(&self) {
        let printed = &mut *self.0.lock();
        (printed.bytes, printed.ends, printed.screen) = Default::default();
    }

    pub fn take_stderr(&self) -> String {
        let stderr = whole_lines(&self.0.lock().ends[STDERR]);
        self.clear();
        stderr
    }

    /// What has been printed since there were this many bytes. `None` while some are yet to be read.
    pub fn since(&self, bytes: usize) -> Option<String> {
        let printed = self.0.lock();
        #[cfg(unix)]
        if printed
            .streams
            .iter()
            .flatten()
            .any(|it| rustix::io::ioctl_fionread(it).is_ok_and(|unread| unread > 0))
        {
            return None;
        }
        let new = printed.bytes.saturating_sub(bytes);
        Some(
            String::from_utf8_lossy(&printed.screen[printed.screen.len().saturating_sub(new)..])
                .into(),
        )
    }

    /// The end of both its streams, for a message.
    pub fn last_lines(&self) -> String {
        let output: String = self.0.lock().ends.iter().map(|end| whole_lines(end)).collect();
        let lines = last_words(&output, LINES_SHOWN, 200);
        let said = if lines.is_empty() { "It printed nothing." } else { "Its last output:" };
        format!("{said}{}", String::from_iter(lines.iter().map(|it| format!("\n  {it}"))))
    }

    fn read(&self, stream: Option<impl Stream>, end: usize) -> JoinHandle<()> {
        let (output, streams) = (self.clone(), &mut self.0.lock().streams);
        let (number, mut buffer) = (streams.len(), vec![0; 16 << 10]);
        streams.push(stream.map(|it| Box::new(it) as _));
        tokio::spawn(async move {
            while std::future::poll_fn(|it| output.0.lock().read_more(it, number, end, &mut buffer))
                .await
            {}
            output.0.lock().streams[number] = None;
        })
    }
}

impl Printed {
    /// Says whether the stream goes on.
    fn read_more(
        &mut self,
        context: &mut Context,
        number: usize,
        end: usize,
        buffer: &mut [u8],
    ) -> Poll<bool> {
        let Some(stream) = &mut self.streams[number] else { return Poll::Ready(false) };
        let mut buffer = ReadBuf::new(buffer);
        let outcome = ready!(Pin::new(stream).poll_read(context, &mut buffer));
        self.bytes += buffer.filled().len();
        for (kept, most) in
            [(&mut self.ends[end], BYTES_KEPT), (&mut self.screen, SCREEN_BYTES_KEPT)]
        {
            kept.extend(buffer.filled());
            kept.drain(..kept.len().saturating_sub(most));
        }
        Poll::Ready(outcome.is_ok() && !buffer.filled().is_empty())
    }
}

/// A line that was cut might begin in the middle of a secret, which would then not be found.
fn whole_lines(end: &[u8]) -> String {
    let text = String::from_utf8_lossy(end);
    let was_cut = end.len() == BYTES_KEPT;
    if was_cut { text.split_once('\n').unwrap_or_default().1.into() } else { text.into() }
}
