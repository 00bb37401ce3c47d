//! The durable store and the conversation lock. Both outlive a crash of the agent.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use failshut_kernel::fault::{Action, SiteKind};
use failshut_kernel::history::{Actor, RUNS, Status, THREADS, What, status_in};
use failshut_kernel::ids::{Name, Scope};
use serde_json::{Map, Value};

use super::durable::Store;
use super::sim::State;
use super::{Injected, Sim, Visit, World, site};

const TAKES_MS: u32 = 1;
const RIVAL_HOLDS: Duration = Duration::from_millis(5);

impl Store {
    fn get(&self, table: &str, key: &str) -> Option<&Arc<str>> {
        self.tables.get(table)?.get(key)
    }

    fn fields(&self, table: &str, key: &str) -> Map<String, Value> {
        self.get(table, key).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    pub fn is_running(&self, run: &str) -> bool {
        let row = self.get(RUNS, run);
        row.and_then(|text| status_in(text)) == Some(Status::Running)
    }
}

impl Sim {
    fn write_row(
        &self,
        state: &mut State,
        scope: Scope,
        by: Actor,
        row: (&str, &str),
        text: Option<Arc<str>>,
    ) {
        let (table, key) = (Name::from(row.0), Name::from(row.1));
        let rows = state.store.tables.entry(table.clone()).or_default();
        let replaced = match &text {
            Some(text) => rows.insert(key.clone(), text.clone()).is_some(),
            None => rows.remove(&key).is_some(),
        };
        self.note(state, scope, What::Row { table, key, text, by, replaced });
    }

    pub(super) fn seed_rows(&self) {
        let mut state = self.state.lock();
        for (table, key, text) in &self.scenario.workload.rows {
            self.write_row(
                &mut state,
                Scope::Process,
                Actor::World,
                (table, key),
                Some(text.clone()),
            );
        }
    }

    pub(super) fn set_fields(
        &self,
        scope: Scope,
        table: &str,
        key: &str,
        fields: Map<String, Value>,
    ) {
        let mut state = self.state.lock();
        let mut row = state.store.fields(table, key);
        row.extend(fields);
        let text = Value::Object(row).to_string().into();
        self.write_row(&mut state, scope, Actor::World, (table, key), Some(text));
    }

    pub(super) fn cancel(&self, run: usize) {
        self.tell(Scope::Run(run), What::Cancelled);
        let fields = Map::from_iter([("status".into(), "cancelled".into())]);
        self.set_fields(Scope::Run(run), RUNS, &self.scenario.workload.runs[run].id, fields);
    }
}

/// One table of the store: text by key. Its sites are `TABLE:read` and `TABLE:write`.
pub struct Table<'a> {
    world: &'a World,
    name: &'a str,
}

/// What came of [`Table::swap`].
#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub enum Swap {
    /// The row was as expected, and is written.
    Written,
    /// Nothing was written, since the row holds this.
    Conflict(Option<Arc<str>>),
}

impl Table<'_> {
    /// The row under `key`.
    pub async fn get(&self, key: &str) -> Result<Option<Arc<str>>, Injected> {
        self.read(|rows| rows.get(key).cloned()).await
    }

    /// The row whose key sorts last.
    pub async fn last(&self) -> Result<Option<Arc<str>>, Injected> {
        self.read(|rows| rows.values().next_back().cloned()).await
    }

    /// Every row with its key, in the order of the keys.
    pub async fn all(&self) -> Result<Vec<(String, Arc<str>)>, Injected> {
        self.read(|rows| rows.iter().map(|(key, row)| (key.to_string(), row.clone())).collect())
            .await
    }

    /// Writes the row, whatever was there.
    pub async fn put(&self, key: &str, text: &str) -> Result<(), Injected> {
        let visit = self.visit_to_write(key).await?;
        self.write(key, text);
        visit.finish(())
    }

    /// Writes the row only if it still holds `expected`, in one step.
    pub async fn swap(
        &self,
        key: &str,
        expected: Option<&str>,
        text: &str,
    ) -> Result<Swap, Injected> {
        let visit = self.visit_to_write(key).await?;
        let found = self.world.sim.state.lock().store.get(self.name, key).cloned();
        if found.as_deref() != expected {
            return visit.finish(Swap::Conflict(found));
        }
        self.write(key, text);
        visit.finish(Swap::Written)
    }

    async fn read<T>(
        &self,
        look: impl FnOnce(&BTreeMap<Name, Arc<str>>) -> T,
    ) -> Result<T, Injected> {
        let site = site(self.name, "read");
        self.world.visit(site, SiteKind::RowRead, TAKES_MS, &|_, _| true).await?;
        let state = self.world.sim.state.lock();
        Ok(look(state.store.tables.get(self.name).unwrap_or(&BTreeMap::new())))
    }

    async fn visit_to_write(&self, key: &str) -> Result<Visit, Injected> {
        let Self { world, name } = *self;
        let applies = |state: &State, action: &Action| match action {
            Action::RowLost { taken: true } => name == RUNS && state.store.is_running(key),
            Action::RowLost { taken: false } => {
                [RUNS, THREADS].contains(&name) && state.store.get(name, key).is_some()
            }
            _ => true,
        };
        let visit =
            world.visit(site(name, "write"), SiteKind::RowWrite, TAKES_MS, &applies).await?;
        if let Some(Action::RowLost { taken }) = visit.action() {
            let row = taken.then(|| r#"{"status":"failed"}"#.into());
            let World { sim, scope, .. } = world;
            sim.write_row(&mut sim.state.lock(), *scope, Actor::World, (name, key), row);
        }
        Ok(visit)
    }

    fn write(&self, key: &str, text: &str) {
        let World { sim, scope, .. } = self.world;
        sim.write_row(
            &mut sim.state.lock(),
            *scope,
            Actor::Subject,
            (self.name, key),
            Some(text.into()),
        );
    }
}

impl World {
    /// A table of the durable store.
    pub fn table<'a>(&'a self, name: &'a str) -> Table<'a> {
        Table { world: self, name }
    }

    /// Tries to take the conversation's lock, for the run that this handle is on. It lapses after
    /// `lease`. The site is `lock`.
    pub async fn lock(&self, conversation: &str, lease: Duration) -> Result<bool, Injected> {
        let visit = self.visit("lock".into(), SiteKind::Lock, TAKES_MS, &|_, _| true).await?;
        let now = self.now();
        let granted = {
            let locks = &mut self.sim.state.lock().store.locks;
            let free = locks.get(conversation).is_none_or(|(_, until)| *until <= now);
            let rival = matches!(visit.action(), Some(Action::LockHeld));
            if free {
                let hold = if rival {
                    (Scope::Process, now + RIVAL_HOLDS)
                } else {
                    (self.scope, now + lease)
                };
                locks.insert(conversation.into(), hold);
            }
            free && !rival
        };
        self.note(What::Lock { granted });
        visit.finish(granted)
    }

    /// Releases the lock, if this run holds it. The site is `unlock`.
    pub async fn unlock(&self, conversation: &str) -> Result<(), Injected> {
        let visit = self.visit("unlock".into(), SiteKind::Unlock, TAKES_MS, &|_, _| true).await?;
        let now = self.now();
        let held = {
            let locks = &mut self.sim.state.lock().store.locks;
            let ours = |(holder, until): &(Scope, Duration)| *holder == self.scope && now < *until;
            locks.get(conversation).is_some_and(ours) && locks.remove(conversation).is_some()
        };
        self.note(What::Unlock { held });
        visit.finish(())
    }
}
