//! Messages between failshut and its processes in a sandbox. Each is a line of JSON, which may bring
//! open files with it. The two ends take turns.

use std::io::{self, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

const FILES_SPACE: usize = rustix::cmsg_space!(ScmRights(32));

/// The second means nothing on a Unix socket, so no other program gives both.
pub const KEEPERS_FLAGS: SendFlags = SendFlags::NOSIGNAL.union(SendFlags::DONTROUTE);

pub struct Channel(UnixStream);

/// A message, and the files that came with it.
pub type Parcel<T> = (T, Vec<OwnedFd>);

impl Channel {
    /// The second is to be the other process's standard input.
    pub fn pair() -> io::Result<(Self, OwnedFd)> {
        UnixStream::pair().map(|(ours, theirs)| (Self(ours), theirs.into()))
    }

    pub fn on_standard_input() -> io::Result<Self> {
        Ok(Self(io::stdin().as_fd().try_clone_to_owned()?.into()))
    }

    pub fn close(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }

    pub fn ask<T: DeserializeOwned>(&mut self, request: &impl Serialize) -> io::Result<Parcel<T>> {
        self.send(request, &[])?;
        self.receive_answer()
    }

    pub fn answer<T: Serialize>(&mut self, outcome: io::Result<Parcel<T>>) -> io::Result<()> {
        match outcome {
            Ok((answer, files)) => self.send(&Ok::<T, String>(answer), &files),
            Err(error) => self.send(&Err::<T, String>(error.to_string()), &[]),
        }
    }

    pub fn receive_answer<T: DeserializeOwned>(&mut self) -> io::Result<Parcel<T>> {
        let (answer, files): Parcel<Result<T, String>> = self.receive()?;
        Ok((answer.map_err(io::Error::other)?, files))
    }

    fn send(&mut self, message: &impl Serialize, files: &[OwnedFd]) -> io::Result<()> {
        let line = serde_json::to_string(message)? + "\n";
        let files: Vec<_> = files.iter().map(AsFd::as_fd).collect();
        let mut space = [MaybeUninit::uninit(); FILES_SPACE];
        let mut extra = SendAncillaryBuffer::new(&mut space);
        assert!(extra.push(SendAncillaryMessage::ScmRights(&files)), "too many files");
        let whole = [IoSlice::new(line.as_bytes())];
        let sent = sendmsg(&self.0, &whole, &mut extra, KEEPERS_FLAGS)?;
        self.0.write_all(&line.as_bytes()[sent..])
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<Parcel<T>> {
        let (mut line, mut files) = (Vec::new(), Vec::new());
        while !line.ends_with(b"\n") {
            let (mut bytes, mut space) = ([0; 4096], [MaybeUninit::uninit(); FILES_SPACE]);
            let mut extra = RecvAncillaryBuffer::new(&mut space);
            let received = rustix::io::retry_on_intr(|| {
                let into = &mut [IoSliceMut::new(&mut bytes)];
                recvmsg(&self.0, into, &mut extra, RecvFlags::CMSG_CLOEXEC)
            })?;
            if received.bytes == 0 {
                return Err(io::Error::other("a process of the sandbox was killed"));
            }
            line.extend(&bytes[..received.bytes]);
            for message in extra.drain() {
                if let RecvAncillaryMessage::ScmRights(more) = message {
                    files.extend(more);
                }
            }
        }
        Ok((serde_json::from_slice(&line)?, files))
    }
}
