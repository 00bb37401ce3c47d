//! Stands in for the sandbox where it cannot be had.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use socket2::{Domain, Socket, Type};
use tokio::process::{Child, Command};

use super::{Carry, Found, Policy, refusal};

pub enum Sandboxes {}

pub enum Sandbox {}

pub fn init_if_asked() -> Option<ExitCode> {
    None
}

pub fn enter_if_asked() -> io::Result<()> {
    Ok(())
}

impl Sandboxes {
    pub fn new(_: &Policy, _: &Path, _: tokio::runtime::Handle) -> io::Result<Self> {
        let fix = "Run failshut in a Linux container or virtual machine.";
        Err(refusal("it needs Linux, on x86-64 or Arm64", &[fix]))
    }

    pub fn open(&self) -> io::Result<Sandbox> {
        match *self {}
    }
}

impl Sandbox {
    pub fn spawn(&self, _: &mut Command) -> io::Result<(Child, u32, Box<dyn Send + Sync>)> {
        match *self {}
    }

    pub fn socket(&self, _: Domain, _: Type) -> io::Result<Socket> {
        match *self {}
    }

    pub fn expect(&self, _: u16) {}

    pub fn reach(&self, _: &Path) -> PathBuf {
        match *self {}
    }

    pub fn renew(&self, _: Carry) -> io::Result<Found> {
        match *self {}
    }

    pub fn take_blocked(&self) -> Vec<String> {
        match *self {}
    }

    pub fn is_outdated(&self) -> bool {
        match *self {}
    }

    pub fn has_failed_a_write(&self) -> bool {
        match *self {}
    }
}
