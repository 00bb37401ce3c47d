//! A file that holds the address of the current case's tools, for a process that was given no variables.

use std::io::{self, Seek, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::environment::TOOL_URL;

/// The variable that names the file.
pub const ADDRESS_FILE: &str = "FAILSHUT_ADDRESS_FILE";

pub struct Address(NamedTempFile);

impl Address {
    pub fn new() -> io::Result<Self> {
        NamedTempFile::new().map(Self)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// It is padded and written over, since a file that is truncated goes to the disk at once.
    pub fn set(&mut self, variables: &[(String, String)]) -> io::Result<()> {
        let url = variables.iter().find(|(name, _)| name == TOOL_URL).map_or("", |(_, url)| url);
        self.0.rewind()?;
        self.0.write_all(format!("{:32}", url.trim_start_matches("http://")).as_bytes())
    }
}
