//! Stands in for the virtual clock where it cannot be had.

use std::io;
use std::sync::Arc;

use super::{CaseClock, ClockFolder};

pub fn awaits_input(_: &super::ProcessTree) -> bool {
    false
}

pub enum Preload {}

#[derive(Clone)]
pub enum SharedClock {}

impl Preload {
    pub fn load(_: Option<ClockFolder>) -> Result<Self, String> {
        Err("the virtual clock needs Linux with glibc, on x86-64 or Arm64".into())
    }

    pub fn path(&self) -> String {
        match *self {}
    }

    pub fn new_clock(&self) -> io::Result<SharedClock> {
        match *self {}
    }
}

impl SharedClock {
    pub fn library(&self) -> &str {
        match *self {}
    }

    pub fn variable(&self) -> (String, String) {
        match *self {}
    }

    pub fn rewind(&self) {}

    pub fn begin_case(&self) -> io::Result<Arc<dyn CaseClock>> {
        match *self {}
    }
}
