//! Checks that a receipt log is whole, and with its events, that it tells the truth.
//!
//! It streams: of a sound chain it keeps a few hashes, and with events a few words an action.

mod chain;
mod lines;
mod truth;

use std::borrow::Cow;
use std::path::Path;

use chain::Chain;
use failshut_core::{InputError, Verdict};
use failshut_kernel::canonical::{self, NotCanonical};
use lines::Lines;
use serde::{Deserialize, Deserializer, Serialize};
use truth::Truth;

pub use chain::Link;

const SCHEMA: &str = "ctrlrun.receipt/";
const UNCHAINED: [&str; 2] = ["ctrlrun.receipt/v1", "ctrlrun.receipt/v2"];
const FINDINGS_KEPT: usize = 1000;

#[derive(Serialize)]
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
type Recorded = Option<Option<String>>;

fn recorded<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Recorded, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Receipt<'a> {
    #[serde(borrow)]
    schema: Cow<'a, str>,
    seq: Option<u64>,
    prev_hash: Option<String>,
    action_id: Option<String>,
    effect_key: Option<String>,
    decision: Option<String>,
    result: Option<String>,
    #[serde(deserialize_with = "recorded")]
    task: Recorded,
    #[serde(deserialize_with = "recorded")]
    hop: Recorded,
}

impl Findings {
    fn add(&mut self, invariant: &'static str, place: Place, message: String) {
        self.findings_in_all += 1;
        if self.findings.len() < FINDINGS_KEPT {
            self.findings.push(Finding { invariant, place, message });
        }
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
    receipts: &Path,
    events: Option<&Path>,
    head: Option<&str>,
    after: Option<Link>,
) -> Result<Audit, InputError> {
    let mut audit = Audit { chained: 0, unchained: 0, head: None, found: Findings::default() };
    let found = &mut audit.found;
    let mut lines = Lines::open(receipts)?;
    let mut truth = events.map(|path| Truth::read(path, found)).transpose()?;
    let mut chain = Chain::new(after);
    let (mut has_text, mut has_receipt) = (false, false);
    while let Some((line, bytes)) = lines.next()? {
        let mut place = Place { file: File::Receipts, line, seq: None };
        has_text = true;
        has_receipt =
            has_receipt || String::from_utf8_lossy(bytes).contains(SCHEMA.trim_end_matches('/'));
        let Ok(text) = str::from_utf8(bytes) else {
            found.broken(place, "the line is not UTF-8".into());
            continue;
        };
        let hash = canonical::hash(text);
        let receipt = serde_json::from_str::<Receipt>(text).map_err(|error| error.to_string());
        place.seq = receipt.as_ref().ok().and_then(|receipt| receipt.seq);
        match (receipt, hash) {
            (_, Err(error @ NotCanonical::TooDeep)) => return Err(lines.refuse(&error.to_string())),
            (Ok(receipt), _) if UNCHAINED.contains(&&*receipt.schema) && receipt.seq.is_none() => {
                audit.unchained += 1;
                truth.iter_mut().for_each(|truth| truth.check(&receipt, place, found));
            }
            (Ok(receipt), hash) if receipt.schema.starts_with(SCHEMA) => {
                truth.iter_mut().for_each(|truth| truth.check(&receipt, place, found));
                let hash = hash.inspect_err(|why| {
                    found.broken(place, format!("the receipt has no hash: {why}"))
                });
                match (receipt.seq, receipt.prev_hash) {
                    (Some(seq), Some(prev_hash)) if (1..u64::MAX).contains(&seq) => {
                        chain.add(seq, place, prev_hash, hash.ok(), found)
                    }
                    _ => found.broken(
                        place,
                        "the receipt lacks a `seq` from 1 up, or a `prev_hash`".into(),
                    ),
                }
                audit.chained += 1;
            }
            (_, Err(why)) => found.broken(place, format!("the line is no receipt: {why}")),
            (Err(why), _) => found.broken(place, format!("the line is no receipt: {why}")),
            (Ok(_), _) => {
                found.broken(place, "the line is no receipt: it has no receipt's `schema`".into())
            }
        }
    }
    if has_text && !has_receipt {
        return Err(
            lines.refuse(&format!("this is no receipt log: no line has a `{SCHEMA}…` schema"))
        );
    }
    let is_pruned = chain.is_pruned();
    audit.head = chain.finish(head, found);
    truth.into_iter().for_each(|truth| truth.finish(is_pruned, found));
    found.findings.sort_by_key(|finding| (finding.place.file, finding.place.line));
    Ok(audit)
}
