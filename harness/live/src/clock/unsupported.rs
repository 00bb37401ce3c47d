//! Stands in for the virtual clock where it cannot be had.

use std::io;
use std::sync::Arc;

use super::{CaseClock, Shelf};

pub enum Library {}

#[derive(Clone)]
pub enum Dial {}

impl Library {
    pub fn load(_: Option<Shelf>) -> Result<Self, String> {
        Err("the virtual clock needs Linux with glibc, on x86-64 or Arm64".into())
    }

    pub fn path(&self) -> String {
        match *self {}
    }

    pub fn new_dial(&self) -> io::Result<Dial> {
        match *self {}
    }
}

impl Dial {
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
