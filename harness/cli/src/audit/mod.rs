//! Checks that a receipt log is whole, and with its events, that it tells the truth.
//!
//! It streams: of a sound chain it keeps a few hashes, and with events a few words an action.

mod attempt;
mod chain;
mod events;
mod lines;
mod pairing;
mod receipts;

pub use chain::Link;
use events::Events;
use failshut_core::{InputError, Verdict};
use failshut_kernel::ids::Name;
use failshut_kernel::secrets::hidden;
pub use lines::Lines;
use receipts::Log;
use serde::{Deserialize, Deserializer, Serialize};

const FINDINGS_KEPT: usize = 1000;

#[derive(Default, Serialize)]
pub struct Audit {
    pub chained: u64,
    /// Rows that predate the chain, of which nothing can be verified.
    pub unchained: u64,
    pub head: Option<Link>,
    #[serde(flatten)]
    pub found: Findings,
}

#[derive(Default, Serialize)]
pub struct Findings {
    pub findings: Vec<Finding>,
    pub findings_in_all: u64,
}

#[derive(Serialize)]
pub struct Finding {
    pub invariant: &'static str,
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
}

#[derive(Clone, Copy, Serialize)]
pub struct Place {
    pub file: File,
    pub line: u64,
    pub seq: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum File {
    Receipts,
    Events,
}

/// A key that may be absent, as in an older schema, or null, or set.
type Recorded = Option<Option<Name>>;

fn recorded<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Recorded, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

impl Place {
    fn in_events(line: u64) -> Self {
        Self { file: File::Events, line, seq: None }
    }
}

impl Findings {
    fn add(&mut self, invariant: &'static str, place: Place, message: String) {
        self.findings_in_all += 1;
        if !self.is_full() {
            self.findings.push(Finding { invariant, place, message: hidden(&message) });
        }
    }

    fn is_full(&self) -> bool {
        self.findings.len() >= FINDINGS_KEPT
    }

    fn append(&mut self, more: Self) {
        self.findings_in_all += more.findings_in_all;
        self.findings.extend(more.findings);
        self.findings.truncate(FINDINGS_KEPT);
    }

    fn broken(&mut self, place: Place, message: String) {
        self.add("chain-intact", place, message);
    }
}

impl Audit {
    pub fn verdict(&self) -> Verdict {
        match self.found.findings_in_all {
            1.. => Verdict::Fail,
            _ if self.unchained > 0 || self.chained == 0 => Verdict::Inconclusive,
            _ => Verdict::Pass,
        }
    }
}

pub fn audit(
    receipts: Lines,
    events: Option<Lines>,
    head: Option<&str>,
    after: Option<Link>,
) -> Result<Audit, InputError> {
    let mut log = Log::new(after, events.is_some());
    let (read, events) = std::thread::scope(|scope| {
        let events = events.map(|lines| scope.spawn(|| Events::read(lines)));
        let read = log.read(receipts);
        (read, events.map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))))
    });
    let events = events.transpose()?;
    read?;
    let Log { chain, mut audit, rows } = log;
    let (is_pruned, found) = (chain.is_pruned(), &mut audit.found);
    audit.head = chain.finish(head, found);
    if let Some(mut events) = events {
        found.append(std::mem::take(&mut events.found));
        pairing::check(&events, &rows.unwrap_or_default(), is_pruned, found)?;
    }
    found.findings.sort_by_key(|finding| (finding.place.file, finding.place.line));
    Ok(audit)
}
