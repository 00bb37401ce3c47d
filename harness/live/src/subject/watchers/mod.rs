//! Gets the watchers of tools' functions into the subject. They are in `live/watchers`.
//!
//! Python finds its own as `sitecustomize`, and rewrites the function in memory. Node is given a rewritten
//! copy of the function's file, by `preload/sources.c`.

mod body;
mod script;

use std::path::Path;
use std::{fs, io};

pub use script::{Wanted, is_in_loop, with_watched_functions};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::machine::Shared;

const FOLDER: &str = "watchers";

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../watchers/", $name)))),*] };
}

const FILES: [(&str, &str); 13] = files!(
    "sitecustomize.py",
    "stacks.cjs",
    "watcher.cjs",
    "failshut_watcher/__init__.py",
    "failshut_watcher/body.py",
    "failshut_watcher/line.py",
    "failshut_watcher/orders.py",
    "failshut_watcher/search.py",
    "failshut_watcher/stacks.py",
    "failshut_watcher/starters.py",
    "failshut_watcher/values.py",
    "failshut_watcher/visits.py",
    "failshut_watcher/wrapping.py"
);

pub use body::{Body, Place, Step};

/// What the watchers are to do in one case.
#[derive(Default, Serialize)]
pub struct Watch {
    pub places: Vec<Place>,
    pub search: Option<Search>,
    /// A Python that is started on a call's way is watched from its first line.
    pub follows_hooks: bool,
    /// Each request and each watched function first says from where it comes.
    pub tells_stacks: bool,
}

/// By what the function of one tool is known.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Search {
    pub names: Vec<String>,
    /// Those of the call's arguments.
    pub keys: Vec<String>,
    pub values: Vec<Value>,
    /// Each of the user's own functions is wanted, and no package's.
    pub is_for_all: bool,
}

pub fn write_files(shared: &Path) -> io::Result<()> {
    let folder = shared.join(FOLDER);
    fs::create_dir_all(folder.join("failshut_watcher"))?;
    FILES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
}

impl Watch {
    pub fn needs_node_watcher(&self) -> bool {
        self.tells_stacks || !self.scripts().is_empty()
    }

    pub fn may_be_of_packages(&self) -> bool {
        self.search.as_ref().is_some_and(|it| !it.is_for_all)
            || self.places.iter().any(|it| it.file.contains("/node_modules/"))
    }

    fn scripts(&self) -> String {
        let files = self.places.iter().map(|it| it.file.as_str()).filter(|it| !it.ends_with(".py"));
        if self.search.is_some() { "*".into() } else { files.collect::<Vec<_>>().join(":") }
    }

    /// Adds to the subject's variables. Each is set even if empty, as a zygote keeps the last case's.
    pub fn add_variables(&self, shared: &Shared, variables: &mut Vec<(String, String)>) {
        let is_idle = self.places.is_empty() && self.search.is_none() && !self.tells_stacks;
        let orders = serde_json::to_string(self).ok().filter(|_| !is_idle).unwrap_or_default();
        variables.push(("FAILSHUT_FUNCTIONS".into(), orders));
        variables.push(("FAILSHUT_SCRIPTS".into(), self.scripts()));
        let folder = shared.shown(FOLDER.as_ref());
        join(variables, "PYTHONPATH", folder.display().to_string(), ":");
        if self.needs_node_watcher() {
            join(
                variables,
                "NODE_OPTIONS",
                format!("--require={:?}", folder.join("watcher.cjs")),
                " ",
            );
        }
    }
}

/// Puts `own` before what the subject would have had. `preload/children.c` does so for its children.
fn join(variables: &mut Vec<(String, String)>, name: &str, own: String, between: &str) {
    let given = variables.iter().rfind(|(it, _)| it == name).map(|(_, value)| value.clone());
    let given = given.or_else(|| std::env::var(name).ok()).filter(|it| !it.is_empty());
    let both: Vec<String> = [own.clone()].into_iter().chain(given).collect();
    variables.extend([(name.into(), both.join(between)), (format!("FAILSHUT_{name}"), own)]);
}
