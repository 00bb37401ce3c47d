//! Records what the subject says of itself: the places that it passes, and what it has stored.

use serde_json::{Value, json};

use super::{RUN, Recorder};
use crate::attribution::Payload;
use crate::attribution::log::Receipt;
use crate::dialect::Fields;
use crate::fault::SiteKind;
use crate::history::{Actor, GRANTS, RECEIPTS, RUNS, Status, What};
use crate::ids::{Name, Scope};

impl Recorder {
    /// Says whether the plan throws at this site of the subject's own naming.
    pub fn point(&mut self, named: Option<usize>, site: &str) -> bool {
        self.stage.visit(site, SiteKind::Point, named.map_or(RUN, Scope::Call), |_| true).is_some()
    }

    pub fn report_status(&mut self, status: Status) {
        self.report_row(RUN, RUNS, self.scenario.id(RUN), &json!({"status": status}).to_string());
    }

    pub fn report_receipt(&mut self, named: Option<usize>, text: &str) {
        let json: Value = serde_json::from_str(text).unwrap_or_default();
        let shown = Payload::to_gate("", text.as_bytes(), &Fields::default());
        // A later life may report its whole chain again.
        let mut older = self.log.receipts[..self.receipts_before_life].iter();
        if json.get("seq").is_some() && older.any(|receipt| receipt.shown == shown) {
            return;
        }
        let (call, from) = (named.unwrap_or_default(), self.here());
        let number = (self.log.receipts.len() + 1).to_string();
        self.report_row(Scope::Call(call), RECEIPTS, number.into(), text);
        self.log.receipts.push(Receipt {
            refs: self.refs(from, call, named),
            shown,
            result: json["result"].as_str().unwrap_or_default().into(),
        });
    }

    /// The scenario's `hop` was created by `creator`, and the subject's receipts call it `own_id`.
    pub fn report_hop(&mut self, creator: Option<usize>, hop: &str, own_id: Option<String>) {
        self.log.hop_names.extend(own_id.map(|id| (id, hop.into())));
        let row = json!({"action_id": creator.map(|call| &self.scenario.call(call).id)});
        self.report_row(creator.map_or(RUN, Scope::Call), GRANTS, hop.into(), &row.to_string());
    }

    fn report_row(&mut self, scope: Scope, table: &str, key: Name, text: &str) {
        let (from, table, text) = (self.here(), table.into(), Some(text.into()));
        self.stage.note(scope, What::Row { table, key, text, by: Actor::Subject, replaced: false });
        self.stage.mark_reported(from);
    }
}
