//! A file that holds the address of the current case's tools and then its clock, for a process that was
//! given no variables.

use std::io::{self, Seek, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::clock::PAGE_VARIABLE;
use crate::config::environment::TOOL_URL;

/// The variable that names the file.
pub const ADDRESS_FILE: &str = "FAILSHUT_ADDRESS_FILE";

pub struct Address(NamedTempFile);

impl Address {
    pub fn new(folder: &Path) -> io::Result<Self> {
        NamedTempFile::new_in(folder).map(Self)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// It is padded and written over, since a file that is truncated goes to the disk at once.
    pub fn set(&mut self, variables: &[(String, String)]) -> io::Result<()> {
        let value =
            |wanted| variables.iter().find(|(name, _)| name == wanted).map_or("", |(_, it)| it);
        let text =
            format!("{} {}", value(TOOL_URL).trim_start_matches("http://"), value(PAGE_VARIABLE));
        self.0.rewind()?;
        self.0.write_all(format!("{text:80}").as_bytes())
    }
}

/// The tools' address and the clock's page, which may be empty.
pub fn read_address(file: &Path) -> io::Result<(String, String)> {
    let text = std::fs::read_to_string(file)?;
    let (address, page) = text.split_once(' ').unwrap_or_default();
    Ok((address.into(), page.trim().into()))
}
