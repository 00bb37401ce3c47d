//! Reads a receipt log, line by line, into its chain.

use std::borrow::Cow;
use std::error::Error;

use failshut_core::InputError;
use failshut_kernel::ids::Name;
use failshut_kernel::judge::canonical::{NotCanonical, Object};
use rayon::prelude::*;
use serde::Deserialize;

use super::attempt::{Account, Context, Ending};
use super::chain::{Chain, Link};
use super::lines::Lines;
use super::pairing::Row;
use super::{Audit, File, Place, Recorded, recorded};

const SCHEMA: &str = "ctrlrun.receipt/";
const UNCHAINED: [&str; 2] = ["ctrlrun.receipt/v1", "ctrlrun.receipt/v2"];
/// The log's own keeper writes this receipt, with no execution.
const PRUNING: &str = "ctrlrun.retention.prune";

#[rustfmt::skip]
const KEYS: [&str; 11] = [
    "schema", "seq", "prev_hash", "action", "action_id", "effect_key", "decision", "result", "execution", "task", "hop",
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Receipt<'a> {
    #[serde(borrow)]
    schema: Cow<'a, str>,
    seq: Option<u64>,
    prev_hash: Option<String>,
    action: Option<Name>,
    action_id: Option<Name>,
    effect_key: Option<Name>,
    decision: Option<Name>,
    result: Option<Name>,
    /// The real result, in observe mode.
    execution: Option<Name>,
    #[serde(deserialize_with = "recorded")]
    task: Recorded,
    #[serde(deserialize_with = "recorded")]
    hop: Recorded,
}

pub struct Log {
    pub chain: Chain,
    pub audit: Audit,
    /// Kept only if there are events to hold them against.
    pub rows: Option<Vec<Row>>,
}

impl Log {
    pub fn new(after: Option<Link>, keeps_rows: bool) -> Self {
        Self { chain: Chain::new(after), audit: Audit::default(), rows: keeps_rows.then(Vec::new) }
    }

    pub fn read(&mut self, mut lines: Lines) -> Result<(), InputError> {
        let (mut has_text, mut has_receipt) = (false, false);
        let names_schema = |(_, line): &(_, Vec<u8>)| {
            String::from_utf8_lossy(line).contains(SCHEMA.trim_end_matches('/'))
        };
        while let batch @ [_, ..] = &lines.batch()?[..] {
            (has_text, has_receipt) = (true, has_receipt || batch.iter().any(names_schema));
            let parsed: Vec<_> =
                batch.par_iter().map(|(line, bytes)| (*line, parse(bytes))).collect();
            for (line, parsed) in parsed {
                let added = self.add(Place { file: File::Receipts, line, seq: None }, parsed);
                added.map_err(|limit| lines.refuse_line(line, &limit.to_string()))?;
            }
        }
        if has_text && !has_receipt {
            return Err(
                lines.refuse(&format!("this is no receipt log: no line has a `{SCHEMA}…` schema"))
            );
        }
        Ok(())
    }

    /// The error is a limit that the line is past.
    fn add(&mut self, place: Place, parsed: Parsed) -> Result<(), NotCanonical> {
        let why = match parsed {
            Ok((_, Err(limit @ NotCanonical::TooDeep))) => return Err(limit),
            Ok((receipt, hash)) if receipt.schema.starts_with(SCHEMA) => {
                self.add_receipt(Place { seq: receipt.seq, ..place }, receipt, hash);
                return Ok(());
            }
            Ok(_) => "it has no receipt's `schema`".into(),
            Err(why) => why.to_string(),
        };
        self.audit.found.broken(place, format!("the line is no receipt: {why}"));
        Ok(())
    }

    fn add_receipt(&mut self, place: Place, receipt: Receipt, hash: Result<String, NotCanonical>) {
        if let Some(rows) = &mut self.rows {
            rows.extend(receipt.row(place));
        }
        let Audit { chained, unchained, found, .. } = &mut self.audit;
        if UNCHAINED.contains(&&*receipt.schema) && receipt.seq.is_none() {
            return *unchained += 1;
        }
        *chained += 1;
        let hash =
            hash.inspect_err(|why| found.broken(place, format!("the receipt has no hash: {why}")));
        match (receipt.seq, receipt.prev_hash) {
            (Some(seq), Some(prev_hash)) if (1..u64::MAX).contains(&seq) => {
                self.chain.add(seq, place, prev_hash, hash.ok(), found);
            }
            _ => {
                found.broken(place, "the receipt lacks a `seq` from 1 up, or a `prev_hash`".into())
            }
        }
    }
}

/// A receipt with its hash, or why the line is none.
type Parsed<'a> = Result<(Receipt<'a>, Result<String, NotCanonical>), Box<dyn Error + Send + Sync>>;

fn parse(bytes: &[u8]) -> Parsed<'_> {
    let object = Object::parse(str::from_utf8(bytes)?)?;
    Ok((object.fields(&KEYS)?, object.hash()))
}

impl Receipt<'_> {
    fn row(&self, place: Place) -> Option<Row> {
        let is_observed = self.result.as_deref() == Some("observed");
        let result = match is_observed {
            true => self.execution.as_deref().or(Some("committed")),
            false => self.result.as_deref(),
        };
        let account = Account {
            ending: result.and_then(Ending::named),
            is_denied: self.decision.as_deref() == Some("deny"),
            is_observed,
            context: Context { hop: self.hop.clone(), task: self.task.clone() },
        };
        let (action, effect_key) =
            (self.action_id.clone().unwrap_or_default(), self.effect_key.clone());
        (self.action.as_deref() != Some(PRUNING) || effect_key.is_some()).then_some(Row {
            place,
            action,
            effect_key,
            account,
        })
    }
}
