//! Finds a host for each case: one where a zygote waits, or else an empty one.

use std::io;
use std::sync::Arc;

use futures_util::future::join_all;
use parking_lot::Mutex;

use super::host::{Host, StartMode};
use super::machine::{Carry, Found, Shared};
use super::sandbox::{Machines, machines};
use crate::config::Policy;

pub struct Pool {
    /// Those that have no case.
    hosts: Mutex<Vec<Host>>,
    open_machine: Machines,
    pub shared: Arc<Shared>,
}

fn is_warm(host: &Host) -> bool {
    !host.waiting.is_empty() || host.importing.is_some()
}

impl Pool {
    /// It opens the first machine, so that a system that allows no sandbox says so at once.
    pub fn new(policy: &Policy, runtime: tokio::runtime::Handle) -> io::Result<Self> {
        let (open_machine, shared) = machines(policy, runtime)?;
        Ok(Self { hosts: vec![Host::new(open_machine()?)].into(), open_machine, shared })
    }

    pub async fn host(&self, mode: &StartMode, may_be_warm: bool) -> io::Result<Host> {
        if may_be_warm && let Ok(Some(warm)) = self.warm_host(mode).await {
            return Ok(warm);
        }
        self.empty_host(StartMode { clock: mode.clock, forks: None }).await
    }

    pub async fn empty_host(&self, mode: StartMode) -> io::Result<Host> {
        let host = self.take(None).await.map(Ok);
        let mut host = host.unwrap_or_else(|| (self.open_machine)().map(Host::new))?;
        host.mode = mode;
        Ok(host)
    }

    /// Has `count` zygotes begin their imports, and waits for one. The error says why there can be none.
    pub async fn start_zygotes(&self, mode: &StartMode, count: usize) -> Result<(), String> {
        for _ in 0..count {
            let host = self.host_with_zygote(mode).await?;
            self.hosts.lock().push(host);
        }
        self.warm_host(mode).await.map(|ready| self.hosts.lock().extend(ready))
    }

    pub async fn give_back(&self, mut host: Host) {
        if !matches!(host.machine.renew(Carry::Bytecode), Ok(Found::Fit)) {
            return host.end_processes().await;
        }
        // What a zygote's imports wrote stays, so its host is no place for a cold start.
        if is_warm(&host) || host.mode.forks.is_none() {
            self.hosts.lock().push(host);
        }
    }

    /// Ends every process that waits.
    pub async fn close(&mut self) {
        join_all(self.hosts.get_mut().iter_mut().map(Host::end_processes)).await;
    }

    /// The latest to be given back that is up to date: warm for this mode, or with none cold.
    async fn take(&self, mode: Option<&StartMode>) -> Option<Host> {
        let id = |mode: &StartMode| (mode.clock, mode.forks.as_ref().map(Arc::as_ptr));
        loop {
            let mut host = {
                let mut all = self.hosts.lock();
                let at = all.iter().rposition(|host| is_warm(host) == mode.is_some())?;
                all.remove(at)
            };
            if !host.machine.is_outdated() && mode.is_none_or(|mode| id(mode) == id(&host.mode)) {
                return Some(host);
            }
            host.end_processes().await;
        }
    }

    /// `None` if nothing waits, and nothing is forked. The error says why a zygote failed.
    async fn warm_host(&self, mode: &StartMode) -> Result<Option<Host>, String> {
        loop {
            let mut host = match self.take(Some(mode)).await {
                Some(host) => host,
                None if mode.forks.is_some() => self.host_with_zygote(mode).await?,
                None => return Ok(None),
            };
            host.await_imports().await?;
            if host.has_one_waiting().await {
                return Ok(Some(host));
            }
        }
    }

    async fn host_with_zygote(&self, mode: &StartMode) -> Result<Host, String> {
        let cannot = |error| format!("a process did not start ({error})");
        let mut host = self.empty_host(mode.clone()).await.map_err(cannot)?;
        host.importing = host.start_zygote().map_err(cannot)?;
        Ok(host)
    }
}
