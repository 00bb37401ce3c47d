//! The placeholders in a command, a variable or a file, such as `{gate}`, and their values in one case.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::clock::STATE_FOLDER;

const LOOPBACK: &str = "127.0.0.1";

type Fill = fn(&Placeholders) -> String;

const TEMPLATES: [(&str, Fill); 13] = [
    ("gate", |values| url(values.ports.gate)),
    ("gate_host", |_| LOOPBACK.into()),
    ("gate_port", |values| values.ports.gate.to_string()),
    ("tool", |values| url(values.ports.tool)),
    ("tool_host", |_| LOOPBACK.into()),
    ("tool_port", |values| values.ports.tool.to_string()),
    ("model", |values| url(values.ports.model)),
    ("world", |values| url(values.ports.probes)),
    ("port", |values| values.own_port.to_string()),
    ("tmp", |values| values.tmp().display().to_string()),
    ("state", |values| values.state().display().to_string()),
    ("run", |values| values.run.clone()),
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
pub struct Placeholders {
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

impl Placeholders {
    pub fn for_another_run(&self) -> Self {
        Self { run: new_run_id(), watches_files: false, ..self.clone() }
    }

    pub fn tmp(&self) -> PathBuf {
        self.scratch.join("tmp")
    }

    pub fn state(&self) -> PathBuf {
        self.scratch.join(STATE_FOLDER)
    }

    /// The template that gives this path in each case.
    pub fn template_of(&self, path: &Path) -> String {
        let text = path.display().to_string();
        let own =
            [(self.state(), "{state}"), (self.tmp(), "{tmp}"), (self.run.clone().into(), "{run}")];
        own.iter().fold(text, |text, (value, name)| text.replace(&*value.to_string_lossy(), name))
    }

    pub fn fill(&self, template: &str) -> String {
        TEMPLATES.iter().fold(template.into(), |text, (name, value)| {
            let placeholder = format!("{{{name}}}");
            let is_there = text.contains(&placeholder);
            if is_there { text.replace(&placeholder, &value(self)) } else { text }
        })
    }

    pub fn fill_command(&self, command: &[OsString]) -> Vec<OsString> {
        let fill = |word: &OsString| word.to_str().map_or(word.clone(), |it| self.fill(it).into());
        command.iter().map(fill).collect()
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
    let Some(word) = words.find(|word| !names.contains(word)) else { return Ok(()) };
    Err(format!("unknown placeholder {{{word}}}: expected one of {}", names.join(", ")))
}

fn url(port: u16) -> String {
    format!("http://{LOOPBACK}:{port}")
}

/// A subject may keep its state in a database that all cases share, so no two runs have one id.
pub fn new_run_id() -> String {
    format!("run-{:016x}", fastrand::u64(..))
}
