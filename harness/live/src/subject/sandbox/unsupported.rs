//! Stands in for the sandbox where it cannot be had.

use std::io;
use std::process::ExitCode;
use std::sync::Arc;

use super::{Machines, Policy, refusal};
use crate::subject::machine::Shared;

pub fn init_if_asked() -> Option<ExitCode> {
    None
}

pub fn enter_if_asked() -> io::Result<()> {
    Ok(())
}

pub fn sandboxes(_: &Policy, _: Arc<Shared>, _: tokio::runtime::Handle) -> io::Result<Machines> {
    let fix = "Run failshut in a Linux container or virtual machine.";
    Err(refusal("it needs Linux, on x86-64 or Arm64", &[fix]))
}
