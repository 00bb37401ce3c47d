//! Looks a request up in `known_hosts.toml`.

use std::sync::LazyLock;

use failshut_kernel::attribution::Arguments;
use failshut_kernel::ids::matches;
use failshut_kernel::input::Source;
use failshut_kernel::scenario::Key;
use serde::Deserialize;

use crate::transport::Target;

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    Source::new("known_hosts.toml", include_str!("known_hosts.toml")).parse().expect("it is valid")
});

#[derive(Deserialize)]
struct Table {
    api: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    hosts: Vec<String>,
    paths: Option<Vec<String>>,
    kind: Option<Kind>,
    key: Option<KeyPlace>,
    account: Option<String>,
    #[serde(default)]
    reply: Arguments,
    #[serde(rename = "docs")]
    _docs: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum KeyPlace {
    Header(String),
    Argument(String),
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Model,
    Read,
    Effect,
    Background,
    Download,
    Idempotent,
}

/// The entries for one request. The first to say a thing has the last word on it.
#[derive(Default)]
pub struct Known(Vec<&'static Entry>);

impl Known {
    /// With no target, only the path counts.
    pub fn of(target: Option<&Target>, path: &str) -> Self {
        let names =
            target.map_or([String::new(), String::new()], |it| [it.host.clone(), it.to_string()]);
        let fits = |entry: &&Entry| {
            entry.hosts.iter().any(|host| names.iter().any(|name| matches(host, name)))
                && entry.paths.as_ref().is_none_or(|all| all.iter().any(|it| matches(it, path)))
        };
        Self(TABLE.api.iter().filter(fits).collect())
    }

    pub fn kind(&self) -> Option<Kind> {
        self.0.iter().find_map(|entry| entry.kind)
    }

    pub fn key(&self) -> Option<Key> {
        Some(match self.0.iter().find_map(|entry| entry.key.as_ref())? {
            KeyPlace::Header(name) => Key::Header(name.clone()),
            KeyPlace::Argument(name) => Key::Argument(name.clone()),
        })
    }

    /// The header that names the account within which a key counts.
    pub fn account_header(&self) -> Option<&'static str> {
        self.0.iter().find_map(|entry| entry.account.as_deref())
    }

    pub fn fields(&self) -> Arguments {
        self.0.iter().rev().flat_map(|entry| entry.reply.clone()).collect()
    }
}
