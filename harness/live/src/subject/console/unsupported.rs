//! Where failshut cannot see that a program waits for input, the input is empty.

use std::io;
use std::path::Path;
use std::process::{Child, Command};

use super::Input;
use crate::subject::machine::Machine;
use crate::subject::output::Output;

pub enum Console {}

impl Console {
    pub fn open(_: &dyn Machine, _: Input, _: &Path, _: usize) -> io::Result<Option<Self>> {
        Ok(None)
    }

    pub fn path(&self) -> &str {
        match *self {}
    }

    pub fn show_on(&self, _: &Output) {}

    pub fn type_line(&self, _: &str) {}

    pub fn end(&mut self) {}
}

pub fn start_at(command: &mut Command) -> io::Result<Child> {
    command.spawn()
}
