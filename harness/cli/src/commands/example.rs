//! `failshut init` with no command: writes an example to start from, and overwrites nothing.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use failshut_core::{InputError, Verdict};

use crate::output::print;

const FILES: [(&str, &str); 3] = [
    ("agent.py", include_str!("../../templates/agent.py")),
    ("failshut-scenarios/payment.toml", include_str!("../../templates/payment.toml")),
    (".github/workflows/failshut.yml", include_str!("../../templates/workflow.yml")),
];

pub fn run() -> Result<Verdict, InputError> {
    let mut has_own_agent = false;
    for (name, text) in FILES {
        let path = Path::new(name);
        let cannot = |error| InputError::new(format!("cannot write {name}: {error}"));
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(cannot)?;
        if write_new(path, text).map_err(cannot)? {
            print(&format!("wrote  {name}\n"));
        } else {
            print(&format!("kept   {name}, which is already there\n"));
            has_own_agent |=
                name == FILES[0].0 && fs::read(path).is_ok_and(|own| own != text.as_bytes());
        }
    }
    if has_own_agent {
        print(
            "\nThat agent is your own. Before you run it, route its tool to \
             $FAILSHUT_TOOL_URL/<name>, and its gate to $FAILSHUT_GATE_URL.\n",
        );
    }
    print("\nThe workflow installs failshut's wheel from the folder `wheels`: commit it there.\n");
    print("\nNext: failshut run -- python3 agent.py\n");
    Ok(Verdict::Pass)
}

/// Says whether it wrote the file.
pub fn write_new(path: &Path, text: &str) -> io::Result<bool> {
    match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        // Half a file would be kept as the user's own by the next `init`.
        file => file?
            .write_all(text.as_bytes())
            .map(|()| true)
            .inspect_err(|_| drop(fs::remove_file(path))),
    }
}
