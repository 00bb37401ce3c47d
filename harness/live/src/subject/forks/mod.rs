//! Forked starts. A zygote is a Python or a Node that has imported what the subject will, and forks for
//! each case.

mod node;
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
        [$(($name, include_str!(concat!("../../../zygote/", $name)))),*]
    };
}

const FILES: [(&str, &str); 14] = zygote_files!(
    "failshut_zygote/__init__.py",
    "failshut_zygote/head_start.py",
    "failshut_zygote/handshakes.py",
    "failshut_zygote/huge_pages.py",
    "failshut_zygote/learner.py",
    "failshut_zygote/server.py",
    "failshut_zygote/subject.py",
    "node/fresh.mjs",
    "node/head_start.mjs",
    "node/import_list.mjs",
    "node/import_log.mjs",
    "node/learner.mjs",
    "node/main.mjs",
    "node/server.mjs"
);
/// Python runs a folder that has this file, whatever its options say of the module path.
const MAIN: &str = "import failshut_zygote\nfailshut_zygote.main()\n";
const NODE_OPTIONS: &str = "NODE_OPTIONS";
const IMPORT_LIST: &str = "imports.json";
/// The number after those of a case's servers.
const GREETING_SERVER: u16 = 4;

enum Runtime {
    Python(Python),
    Node,
}

pub struct Forks {
    pub config: Config,
    runtime: Runtime,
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
        let runtime = match Python::of(&config.command, &config.folder) {
            Some(python) => Runtime::Python(python),
            None if !node::runs_node(&config.command, &config.folder) => {
                return Err(
                    "the command is not known to run only a script of Python or Node".into()
                );
            }
            // Outside it, Node has an io_uring, which forks would share.
            None if config.sandbox.is_off => return Err("forks of Node need the sandbox".into()),
            None => Runtime::Node,
        };
        let write = || {
            let folder = tempfile::tempdir_in(&shared.folder)?;
            write_program(folder.path())?;
            let shown = shared.shown(folder.path());
            io::Result::Ok(Self { config: config.clone(), runtime, folder, shown })
        };
        write().map_err(|error| format!("a scratch file cannot be written ({error})"))
    }

    fn import_list_file(&self) -> PathBuf {
        self.folder.path().join(IMPORT_LIST)
    }

    /// The subject's config, with the zygote's program in this mode in front of it.
    fn config_for(&self, mode: &str, detail: &str) -> Config {
        let mut config = self.config.clone();
        match &self.runtime {
            Runtime::Python(Python { interpreter, target }) => {
                let list = self.shown.join(IMPORT_LIST);
                let own: [OsString; 4] =
                    [self.shown.clone().into(), mode.into(), list.into(), detail.into()];
                config.command = [&interpreter[..], &own, target].concat();
            }
            Runtime::Node => {
                let given = config.env.iter().rfind(|(name, _)| name == NODE_OPTIONS);
                let given = given.map(|it| it.1.clone()).or(std::env::var(NODE_OPTIONS).ok());
                let main = self.shown.join("node/main.mjs");
                let own = format!("--import=file://{}?{mode}={detail}", main.display());
                // The zygote compiles under other flags, and would replace what cold starts have stored.
                config
                    .env
                    .extend((mode == "serve").then(|| ("NODE_COMPILE_CACHE".into(), "".into())));
                config.env.push((NODE_OPTIONS.into(), own + " " + &given.unwrap_or_default()));
            }
        }
        config
    }

    /// Runs the subject once, and writes down what it imports.
    pub fn learning_config(&self) -> Config {
        self.config_for("learn", &environment::changing_names(&self.config).join(","))
    }

    /// It is the preloaded library that forks Node.
    pub fn need_library(&self) -> bool {
        matches!(self.runtime, Runtime::Node)
    }

    /// Node's functions are watched by rewriting a file as it is read, which for a package is too late.
    pub fn can_watch(&self, watch: &Watch) -> bool {
        !matches!(self.runtime, Runtime::Node) || !watch.may_be_of_packages()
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
        let config = self.config_for("serve", &listener.local_addr()?.port().to_string());
        let [gate, tool, model, probes] = [0, 1, 2, 3].map(|server| machine.port_of(server));
        let ports = Ports { gate, tool, model, probes };
        let values = Placeholders { ports, scratch: self.shown.clone(), ..Placeholders::default() };
        let mut variables = environment::variables(&config, &values);
        variables.extend(preload);
        Watch::default().add_variables(machine.shared(), &mut variables);
        let process =
            Process::start(machine, &config.command, &config.folder, &variables, shared_clock)?;
        Ok(Zygote { process, listener })
    }
}

fn write_program(folder: &Path) -> io::Result<()> {
    ["failshut_zygote", "node"].iter().try_for_each(|it| std::fs::create_dir(folder.join(it)))?;
    FILES.iter().try_for_each(|(name, text)| std::fs::write(folder.join(name), text))?;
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
