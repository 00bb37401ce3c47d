//! Lists a server's tools from a second failshut process, which is started as a subject is. So the
//! server is in the sandbox too.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use tempfile::NamedTempFile;

use super::Listing;
use crate::subject::machine::Machine;
use crate::subject::process::Process;

/// The first argument of that process. The file for its result follows, and then the server's command.
const ARGUMENT: &str = "--list-mcp-tools";

pub fn list_if_asked() -> Option<ExitCode> {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let [first, result, server @ ..] = &arguments[..] else { return None };
    let list = || std::fs::write(result, serde_json::to_vec(&Listing::read(server))?);
    (first == ARGUMENT).then(|| if list().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Listing {
    /// The error ends with the server's last output.
    pub async fn read_on(
        machine: &dyn Machine,
        server: &[OsString],
        folder: &Path,
    ) -> Result<Self, String> {
        let start = || {
            let result = NamedTempFile::new_in(&machine.shared().folder)?;
            let own = [
                std::env::current_exe()?.into(),
                ARGUMENT.into(),
                machine.shared().shown(result.path()).into(),
            ];
            let process = Process::start(machine, &[&own, server].concat(), folder, &[], None)?;
            io::Result::Ok((result, process))
        };
        let (result, mut process) =
            start().map_err(|error| format!("cannot start the MCP server: {error}"))?;
        process.until_first_ends().await;
        process.end().await;
        let lost = || Err("the process that asked the MCP server for its tools was lost".into());
        let listed: Result<Self, String> =
            serde_json::from_reader(io::BufReader::new(&result)).unwrap_or_else(|_| lost());
        listed.map_err(|why| format!("{why}. {}", process.last_lines()))
    }
}
