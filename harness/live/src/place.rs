//! Where one run of the subject takes place, and the templates that stand for that.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::clock::STATE_FOLDER;
use crate::launch::Launch;
use crate::subject::Machine;

const LOOPBACK: &str = "127.0.0.1";

type Fill = fn(&Place) -> String;

const TEMPLATES: [(&str, Fill); 13] = [
    ("gate", |place| url(place.ports.gate)),
    ("gate_host", |_| LOOPBACK.into()),
    ("gate_port", |place| place.ports.gate.to_string()),
    ("tool", |place| url(place.ports.tool)),
    ("tool_host", |_| LOOPBACK.into()),
    ("tool_port", |place| place.ports.tool.to_string()),
    ("model", |place| url(place.ports.model)),
    ("world", |place| url(place.ports.probes)),
    ("port", |place| place.own_port.to_string()),
    ("tmp", |place| place.tmp().display().to_string()),
    ("state", |place| place.state().display().to_string()),
    ("run", |place| place.run.clone()),
    ("failshut", |_| std::env::current_exe().unwrap_or_default().display().to_string()),
];

/// The loopback ports of one case.
#[derive(Clone, Copy, Default)]
pub struct Ports {
    pub gate: u16,
    pub tool: u16,
    pub model: u16,
    pub probes: u16,
}

#[derive(Clone, Default)]
pub struct Place {
    pub ports: Ports,
    /// The one on which a service is to listen.
    pub own_port: u16,
    pub scratch: PathBuf,
    pub run: String,
    /// Whether the preloaded library is to ask before it changes a file of the state.
    pub watches_files: bool,
}

impl Ports {
    pub fn all(self) -> [u16; 4] {
        [self.gate, self.tool, self.model, self.probes]
    }
}

impl Place {
    /// Its folders last as long as the second.
    pub fn new(
        machine: &Machine,
        ports: Ports,
        watches_files: bool,
    ) -> io::Result<(Self, TempDir)> {
        // The library knows a file by the path that the system gives for it.
        let temporary = std::env::temp_dir().canonicalize()?;
        let folder = tempfile::tempdir_in(machine.reach(&temporary))?;
        let scratch = temporary.join(folder.path().file_name().unwrap_or_default());
        let place = Self { ports, own_port: 0, scratch, run: new_run_id(), watches_files };
        [place.tmp(), place.state()]
            .iter()
            .try_for_each(|it| std::fs::create_dir(machine.reach(it)))?;
        Ok((place, folder))
    }

    pub fn for_another_run(&self) -> Self {
        Self { run: new_run_id(), watches_files: false, ..self.clone() }
    }

    fn tmp(&self) -> PathBuf {
        self.scratch.join("tmp")
    }

    pub fn state(&self) -> PathBuf {
        self.scratch.join(STATE_FOLDER)
    }

    pub fn fill(&self, template: &str) -> String {
        TEMPLATES.iter().fold(template.into(), |text, (name, value)| {
            let placeholder = format!("{{{name}}}");
            if text.contains(&placeholder) {
                text.replace(&placeholder, &value(self))
            } else {
                text
            }
        })
    }

    pub fn fill_command(&self, launch: &Launch, command: &[OsString]) -> Vec<OsString> {
        let fill = |word: &OsString| {
            let template = word.to_str().filter(|_| launch.has_templates);
            template.map_or(word.clone(), |it| self.fill(it).into())
        };
        command.iter().map(fill).collect()
    }

    pub fn write_files(&self, machine: &Machine, launch: &Launch) -> io::Result<()> {
        for (name, template) in &launch.files {
            let path = machine.reach(&self.tmp().join(name));
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            // An earlier life may have left a link here, which would lead out of the sandbox.
            let _ = std::fs::remove_file(&path);
            std::fs::write(path, self.fill(template))?;
        }
        Ok(())
    }
}

/// Other braces, as in JSON, are left alone; a mistyped URL could send the subject to a real host.
pub fn has_placeholder(text: &str) -> bool {
    TEMPLATES.iter().any(|(name, _)| text.contains(&format!("{{{name}}}")))
}

pub fn check_template(template: &str) -> Result<(), String> {
    let names = TEMPLATES.map(|(name, _)| name);
    let braced = template.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    let mut words = braced.filter(|word| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
    });
    match words.find(|word| !names.contains(word)) {
        Some(word) => {
            Err(format!("unknown placeholder {{{word}}}: expected one of {}", names.join(", ")))
        }
        None => Ok(()),
    }
}

fn url(port: u16) -> String {
    format!("http://{LOOPBACK}:{port}")
}

/// A subject may keep its state in a database that all cases share, so no two runs have one id.
fn new_run_id() -> String {
    format!("run-{:016x}", fastrand::u64(..))
}
