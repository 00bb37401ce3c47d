//! Forked starts. A zygote is a Python that has imported what the subject will, and forks for each
//! case. Once it is ready, it is treated as a worker loop.

mod python;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use python::Python;
use serde_json::Value;
use tempfile::TempDir;
use tokio::time::timeout;

use crate::clock::{SharedClock, until};
use crate::config::{Config, Placeholders, Ports, START_UP_MIN, environment};
use crate::subject::machine::{Machine, Shared};
use crate::subject::process::Process;
use crate::subject::watchers::Watch;
use crate::transport::{Listener, read_own_request};

macro_rules! zygote_files {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../zygote/failshut_zygote/", $name)))),*]
    };
}

const PACKAGE: [(&str, &str); 7] = zygote_files!(
    "__init__.py",
    "head_start.py",
    "handshakes.py",
    "huge_pages.py",
    "learner.py",
    "server.py",
    "subject.py"
);
/// Python runs a folder that has this file, whatever its options say of the module path.
const MAIN: &str = "import failshut_zygote\nfailshut_zygote.main()\n";
const IMPORT_LIST: &str = "imports.json";
/// The number after those of a case's servers.
const GREETING_SERVER: u16 = 4;

pub struct Forks {
    pub config: Config,
    python: Python,
    /// Holds the zygote's program, and what was learned for it.
    folder: TempDir,
    /// That folder's path for the subject.
    shown: PathBuf,
}

/// One that may still be importing.
pub struct Zygote {
    pub process: Process,
    /// Where it says that it is ready.
    listener: Listener,
}

impl Forks {
    pub fn new(config: &Config, shared: &Shared) -> Result<Self, String> {
        if cfg!(not(target_os = "linux")) {
            return Err("forked starts need Linux".into());
        }
        let python = Python::of(&config.command, &config.folder).ok_or(
            "the command is neither `python SCRIPT`, `python -m MODULE` nor an installed script",
        )?;
        let write = || {
            let folder = tempfile::tempdir_in(&shared.folder)?;
            write_program(folder.path())?;
            let shown = shared.shown(folder.path());
            io::Result::Ok(Self { config: config.clone(), python, folder, shown })
        };
        write().map_err(|error| format!("a scratch file cannot be written ({error})"))
    }

    fn import_list_file(&self) -> PathBuf {
        self.folder.path().join(IMPORT_LIST)
    }

    fn command(&self, mode: &str, detail: String) -> Vec<OsString> {
        let own = [
            self.shown.clone().into(),
            mode.into(),
            self.shown.join(IMPORT_LIST).into(),
            detail.into(),
        ];
        [&self.python.interpreter[..], &own, &self.python.target].concat()
    }

    /// Runs the subject once, and writes down what it imports.
    pub fn learning_config(&self) -> Config {
        let command = self.command("learn", environment::changing_names(&self.config).join(","));
        Config { command, ..self.config.clone() }
    }

    /// If the imports have been learned: why some are left to each case, if any are.
    pub fn import_list(&self) -> Option<Option<String>> {
        let list: Value =
            serde_json::from_slice(&std::fs::read(self.import_list_file()).ok()?).ok()?;
        Some(list["cut_short"].as_str().map(Into::into))
    }

    /// Why some fork did not do what a cold start would have, if one has said so.
    pub fn complaint(&self) -> Option<String> {
        std::fs::read_to_string(self.import_list_file().with_extension("json.spoilt")).ok()
    }

    pub fn start_zygote(
        &self,
        machine: &dyn Machine,
        shared_clock: Option<SharedClock>,
        preload: Option<(String, String)>,
    ) -> io::Result<Zygote> {
        let listener = Listener::on(machine.bind(GREETING_SERVER)?)?;
        let command = self.command("serve", listener.local_addr()?.port().to_string());
        let [gate, tool, model, probes] = [0, 1, 2, 3].map(|server| machine.port_of(server));
        let ports = Ports { gate, tool, model, probes };
        let values = Placeholders { ports, scratch: self.shown.clone(), ..Placeholders::default() };
        let mut variables = environment::variables(&self.config, &values);
        variables.extend(preload);
        Watch::default().add_variables(machine.shared(), &mut variables);
        let mut process =
            Process::start(machine, &command, &self.config.folder, &variables, shared_clock)?;
        process.is_zygote = true;
        Ok(Zygote { process, listener })
    }
}

fn write_program(folder: &Path) -> io::Result<()> {
    let package = folder.join("failshut_zygote");
    std::fs::create_dir(&package)?;
    PACKAGE.iter().try_for_each(|(name, text)| std::fs::write(package.join(name), text))?;
    std::fs::write(folder.join("__main__.py"), MAIN)
}

impl Zygote {
    /// Waits for its imports. The error says why it cannot fork.
    pub async fn ready(mut self) -> Result<Process, String> {
        let greeting = async {
            let (mut stream, _) = self.listener.accept().await.ok()?;
            let request = read_own_request(&mut stream).await?;
            let body: Value = serde_json::from_slice(&request.body).ok()?;
            Some((body["refusal"].as_str()?.to_string(), stream))
        };
        let why = match timeout(START_UP_MIN, until(self.process.all_ended(), greeting)).await {
            Ok(Some(Some((refusal, stream)))) if refusal.is_empty() => {
                self.process.base_processes.note();
                self.process.park(stream);
                return Ok(self.process);
            }
            Ok(Some(Some((refusal, _)))) => refusal,
            _ => "its imports do not finish by themselves".into(),
        };
        self.process.end().await;
        Err(why)
    }
}
