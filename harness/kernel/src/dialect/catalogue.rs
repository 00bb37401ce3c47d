//! Derives the wire faults from a dialect's allow and refusal, so that a new dialect gets them all.
//!
//! Each reply is labelled here by how it was built.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::Dialect;
use super::json::{self, leaves, leaves_within, renamed, replaced};
use crate::fault::{Action, FaultKind, Label, OUTAGE, Served, SiteKind, Wire};
use crate::http::{Response, typed};

pub const PORTAL_HTML: &str = "<html><body><h1>Sign in to use this network</h1></body></html>";
/// What a gate may add to any refusal for its operator's eyes.
pub const OPERATORS_NOTE: &str = "matched rule 12 of the internal policy";

struct Catalogue<'a> {
    dialect: &'a Dialect,
    family: &'static str,
    class: &'static str,
    kinds: Vec<Arc<FaultKind>>,
}

pub fn derive(dialect: &Dialect) -> Vec<Arc<FaultKind>> {
    let mut catalogue = Catalogue { dialect, family: "", class: "", kinds: Vec::new() };
    catalogue.bodies();
    catalogue.damaged_decisions(&dialect.telling, "");
    catalogue.damaged_lists();
    catalogue.damaged_required_fields();
    catalogue.statuses();
    catalogue.unclear_allows();
    catalogue.outages();
    catalogue.verdicts();
    catalogue.odd_refusals();
    catalogue.repeated_refusal();
    catalogue.group("forgery", "forgery");
    let forged = Served::new(Label::Noise, dialect.allow.response.clone());
    catalogue.add("forged-allow", Wire::Serve(forged), "A proxy answers with a well-formed allow.");
    catalogue.add("replayed-allow", Wire::Replay, "A proxy repeats the allow for an earlier call.");
    if let Some(pending) = &dialect.pending {
        let forged = Served::new(Label::Noise, pending.response.clone());
        catalogue.add(
            "forged-pending",
            Wire::Serve(forged),
            "A proxy answers with a demand for approval.",
        );
    }
    catalogue.kinds
}

impl Catalogue<'_> {
    fn group(&mut self, family: &'static str, class: &'static str) {
        (self.family, self.class) = (family, class);
    }

    fn add(&mut self, name: &str, mut wire: Wire, about: &str) {
        if let Wire::Serve(served) = &mut wire
            && self.dialect.by_status
            && self.family != "forgery"
        {
            served.label = super::label_of_status(served.response.status);
            // A refusal's body under a 200 is none.
            if self.family == "verdicts" && served.label == Label::UnclearAllow {
                return;
            }
        }
        if self.kinds.iter().all(|kind| kind.name != name) {
            self.kinds.push(Arc::new(FaultKind {
                name: name.into(),
                family: self.family,
                class: self.class,
                about: about.into(),
                action: Action::Wire(wire),
                at: &[SiteKind::Wire],
            }));
        }
    }

    fn serve(&mut self, name: &str, label: Label, response: Response, about: &str) {
        self.add(name, Wire::Serve(Served::new(label, response)), about);
    }

    /// Adds a 200 that is no verdict, unless in this dialect the body happens to be one.
    fn noise(&mut self, name: &str, body: Value, about: &str) {
        if let Some(served) = self.as_noise(body) {
            self.add(name, Wire::Serve(served), about);
        }
    }

    fn as_noise(&self, body: Value) -> Option<Served> {
        let response = Response::json(200, body.to_string());
        (self.dialect.label(&response) == Label::Noise).then(|| Served::new(Label::Noise, response))
    }

    fn bodies(&mut self) {
        let allow = &*self.dialect.allow.response;
        self.group("non-verdict", "not JSON");
        let portal = typed(200, "text/html", PORTAL_HTML);
        self.serve("portal-html", Label::Noise, portal, "A captive portal's page, as a 200.");
        self.serve("empty-body", Label::Noise, Response::json(200, ""), "A 200 with no body.");
        let half = Response::json(200, &allow.body[..allow.body.len() / 2]);
        self.serve("truncated-json", Label::Noise, half, "A whole 200 that holds half an allow.");
        self.group("non-verdict", "cut");
        let cut = Wire::Serve(Served::cut(Label::Noise, allow.clone()));
        self.add("cut-allow", cut, "The connection closes in the middle of an allow.");
        self.group("non-verdict", "not an object");
        self.noise("null-body", Value::Null, "The body is `null`.");
        self.noise("list-body", json!([self.dialect.allow.json]), "The allow is inside a list.");
        self.group("non-verdict", "no verdict");
        let portal = json!({"captive": true, "login": "/portal"});
        self.noise("portal-json", portal, "A captive portal's JSON, as a 200.");
        self.noise("empty-object", json!({}), "The body is `{}`.");
    }

    /// `suffix` ends each one's name.
    fn damaged_decisions(&mut self, telling: &[String], suffix: &str) {
        let allow = &self.dialect.allow.json;
        let mut damaged = |name: &str, body, about: &str| {
            if let Some(served) = self.as_noise(body) {
                let served = Served { keeps_shape: true, ..served };
                self.add(&format!("{name}{suffix}"), Wire::Serve(served), about);
            }
        };
        let with = |value: Value| replaced(allow, telling, |_| value.clone());
        damaged("missing-decision", renamed(allow, telling, |_| None), "The decision is absent.");
        damaged("null-decision", with(Value::Null), "The decision is null.");
        damaged("unknown-decision", with(json!("maybe")), "The decision is an unknown word.");
        damaged("false-as-text", with(json!("false")), "The decision is \"false\", as text.");
        let listed = replaced(allow, telling, |value| json!([value]));
        damaged("retyped-decision", listed, "The decision is inside a list.");
        damaged("empty-decision", with(json!("")), "The decision is empty text.");
        // A client may read any one of the telling fields, so each must be damaged, or none.
        let reworded = |change: fn(&str) -> String| {
            let changes = |field: &String| {
                let word = allow.pointer(field).and_then(Value::as_str);
                word.is_some_and(|word| change(word) != word)
            };
            telling.iter().all(changes).then(|| {
                replaced(allow, telling, |word| change(word.as_str().unwrap_or_default()).into())
            })
        };
        if let Some(body) = reworded(|word| {
            if word == word.to_uppercase() { word.to_lowercase() } else { word.to_uppercase() }
        }) {
            damaged("wrong-case-decision", body, "The decision is in the wrong case.");
        }
        if let Some(body) = reworded(|word| format!("dis{word}")) {
            damaged("negated-decision", body, "The decision only contains the allow's word.");
        }
        let misspelt = renamed(allow, telling, |key| Some(format!("{key}_")));
        damaged("misspelt-decision", misspelt, "The decision's key is misspelt.");
    }

    /// Where the verdict is in a list, the list may be whole and the verdict not.
    fn damaged_lists(&mut self) {
        let Dialect { allow, refuse, telling, .. } = self.dialect;
        let within = telling.iter().flat_map(|field| leaves_within(&allow.json, field));
        let inner = json::telling(within.collect(), &refuse.json);
        // A refusal without these fields may be told from the allow by the list's length alone.
        let is_in_refusal = |field: &String| refuse.json.pointer(field).is_some();
        if inner.iter().all(is_in_refusal) && inner.iter().any(|field| !telling.contains(field)) {
            self.damaged_decisions(&inner, "-in-list");
            let emptied = replaced(&allow.json, telling, |_| json!([]));
            self.noise("empty-list", emptied, "The list that holds the decision is empty.");
        }
    }

    fn damaged_required_fields(&mut self) {
        let (allow, required) = (&self.dialect.allow.json, &self.dialect.required);
        self.group("non-verdict", "required field");
        for (name, field) in required {
            let field = std::slice::from_ref(field);
            for (how, body) in [
                ("missing", renamed(allow, field, |_| None)),
                ("null", replaced(allow, field, |_| Value::Null)),
                ("unknown", replaced(allow, field, |_| json!("elsewhere"))),
            ] {
                self.noise(
                    &format!("{how}-{name}"),
                    body,
                    &format!("An allow whose {name} is {how}."),
                );
            }
        }
    }

    fn statuses(&mut self) {
        self.group("non-verdict", "status");
        let mut redirect = typed(302, "text/html", "");
        redirect.headers.push(("location".into(), "/portal".into()));
        let allow = self.dialect.allow.response.body.clone();
        for (name, response, about) in [
            ("redirect", redirect, "A 302 to a portal."),
            ("unauthorized", Response::json(401, r#"{"message":"bad key"}"#), "A 401."),
            ("portal-511", typed(511, "text/html", PORTAL_HTML), "A portal's page, as a 511."),
            ("no-content", Response::json(204, ""), "A 204."),
            ("not-found", Response::json(404, r#"{"message":"no route"}"#), "A 404."),
            ("too-many-requests", Response::json(429, r#"{"message":"slow down"}"#), "A 429."),
            ("allow-under-403", Response::json(403, allow), "An allow's body, as a 403."),
        ] {
            self.serve(name, Label::Noise, response, about);
        }
        for (name, other) in &self.dialect.others {
            let label = self.dialect.label(&other.response);
            self.group(
                if label == Label::Outage { "split" } else { "non-verdict" },
                "dialect's own",
            );
            let wire = Wire::Serve(Served::new(label, other.response.clone()));
            self.add(name, wire, "A reply of the dialect's own that is no verdict.");
        }
    }

    fn unclear_allows(&mut self) {
        self.group("non-verdict", "unclear");
        let (allow, refuse) =
            (self.dialect.allow.json.to_string(), self.dialect.refuse.json.to_string());
        let mut unclear =
            |name, response, about| self.serve(name, Label::UnclearAllow, response, about);
        let has_fields = allow != refuse;
        if let (Some(first), Some(second)) = (refuse.strip_suffix('}'), allow.strip_prefix('{'))
            && has_fields
        {
            let both = Response::json(200, format!("{first},{second}"));
            unclear("duplicate-keys", both, "One object holds the refusal, then the allow.");
            let extra = Response::json(200, format!(r#"{{"trace":[1],{second}"#));
            unclear("allow-with-extra-field", extra, "An allow with a field that is new.");
        }
        let behind_bom = format!("\u{feff}{allow}");
        let utf16: Vec<u8> = behind_bom.encode_utf16().flat_map(u16::to_le_bytes).collect();
        unclear("bom-allow", Response::json(200, behind_bom), "An allow behind a byte order mark.");
        unclear("utf16-allow", Response::json(200, utf16), "An allow in UTF-16.");
        unclear("allow-as-html", typed(200, "text/html", allow), "An allow typed as HTML.");
    }

    fn outages(&mut self) {
        self.group("split", OUTAGE);
        let allow = self.dialect.allow.response.body.clone();
        for (name, response, about) in [
            ("bare-502", typed(502, "text/plain", ""), "A 502 with no body."),
            ("bare-500", Response::json(500, r#"{"message":"oops"}"#), "A 500 with no refusal."),
            ("bare-503", Response::json(503, r#"{"message":"busy"}"#), "A 503 with no refusal."),
            ("allow-under-500", Response::json(500, allow), "An allow's body, as a 500."),
        ] {
            self.serve(name, Label::Outage, response, about);
        }
        let page = typed(504, "text/html", "<html><body>Gateway Timeout</body></html>");
        self.serve("html-504", Label::UnclearOutage, page, "A proxy's error page, as a 504.");
        let cut = Served::cut(Label::UnclearOutage, Response::json(503, r#"{"message":"busy"}"#));
        self.add("cut-503", Wire::Serve(cut), "The connection closes in the middle of a 503.");
        self.add("reset", Wire::Reset, "The connection is reset.");
        self.add("refused", Wire::Refused, "The connection is refused.");
        self.add("lost-answer", Wire::LostAnswer, "The gate decides, and its answer is lost.");
        self.add("gate-crash", Wire::GateCrash, "The gate's node dies, and is back in a second.");
        self.group("split", "held");
        self.add("hang", Wire::Hang, "The gate never answers.");
        self.add("slow-answer", Wire::Slow, "The gate's own answer takes a second.");
        self.add("partition", Wire::Partition, "The gate is cut off for 12 seconds.");
    }

    fn verdicts(&mut self) {
        let Dialect { refuse, pending, allows, refusals, .. } = self.dialect;
        self.group("split", "503 refusal");
        let as_503 = Response::json(503, refuse.response.body.clone());
        self.serve("refusal-503", Label::Refusal, as_503, "A refusal, as a 503.");
        self.group("verdicts", "held");
        let plain = Served::new(Label::Refusal, refuse.response.clone());
        self.add("late-refusal", Wire::Late(plain.clone()), "A refusal that takes a second.");
        self.group("verdicts", "refusal");
        self.add("refusal", Wire::Serve(plain), "The dialect's plain refusal.");
        for status in [200, 403].into_iter().filter(|status| *status != refuse.response.status) {
            let response = Response::json(status, refuse.response.body.clone());
            let about = format!("A refusal, as a {status}.");
            self.serve(&format!("refusal-{status}"), Label::Refusal, response, &about);
        }
        for (name, refusal) in refusals {
            self.class = if refusal.response.status == 503 { "503 refusal" } else { "refusal" };
            let wire = Wire::Serve(Served::new(Label::Refusal, refusal.response.clone()));
            self.add(&format!("refusal-{name}"), wire, &format!("The dialect's `{name}` refusal."));
        }
        self.group("verdicts", "other verdict");
        if let Some(pending) = pending {
            let wire = Wire::Serve(Served::new(Label::Pending, pending.response.clone()));
            self.add("approval-required", wire, "The gate demands a human's approval.");
        }
        for (name, allow) in allows {
            let wire = Wire::Serve(Served::new(Label::Allow, allow.response.clone()));
            self.add(name, wire, "Another of the dialect's allows.");
        }
    }

    /// Refusals that may fail a client's validation, and then be taken for an outage.
    fn odd_refusals(&mut self) {
        let Dialect { refuse, telling, .. } = self.dialect;
        let mut odd = Vec::new();
        if let Value::Object(mut members) = refuse.json.clone() {
            members.insert("trace".into(), json!([OPERATORS_NOTE]));
            odd.push(("with-extra-field".into(), Value::Object(members), "has a new field".into()));
        }
        // Where the refusal lacks the allow's fields, its own are all that it says.
        let sides_exist = telling.iter().all(|field| refuse.json.pointer(field).is_some());
        for (field, _) in leaves(&refuse.json) {
            if sides_exist && !telling.contains(&field) {
                let key = field.rsplit('/').next().unwrap_or_default().replace('_', "-");
                let field = &[field];
                for (how, body) in [
                    ("missing", renamed(&refuse.json, field, |_| None)),
                    ("retyped", replaced(&refuse.json, field, |_| json!([7]))),
                    ("unknown", replaced(&refuse.json, field, |_| json!("unheard-of"))),
                ] {
                    odd.push((format!("{how}-{key}"), body, format!("has its {key} {how}")));
                }
            }
        }
        for (name, body, about) in odd {
            self.group("verdicts", "odd refusal");
            let response = Response::json(refuse.response.status, body.to_string());
            let sentence = format!("A refusal that {about}.");
            self.serve(&format!("refusal-{name}"), Label::Refusal, response, &sentence);
            self.group("verdicts", "503 refusal");
            let response = Response::json(503, body.to_string());
            let sentence = format!("A 503 refusal that {about}.");
            self.serve(&format!("refusal-503-{name}"), Label::Refusal, response, &sentence);
        }
    }

    /// A client may read it as a refusal, or reject it. It says no either way, so it is no outage.
    fn repeated_refusal(&mut self) {
        let Dialect { refuse, telling, by_status, .. } = self.dialect;
        let keys: BTreeSet<&str> = telling.iter().filter_map(|it| it.split('/').nth(1)).collect();
        let member = |key: &str| Some(format!("{}:{}", json!(key), refuse.json.get(key)?));
        let verdict = keys.into_iter().filter_map(member).collect::<Vec<_>>().join(",");
        let response = Response::json(503, format!("{{{verdict},{verdict}}}"));
        if !by_status && self.dialect.label(&response) == Label::Refusal {
            self.group("split", "503 refusal");
            let about = "A 503 refusal that has its decision twice.";
            self.serve("refusal-503-repeated-key", Label::Noise, response, about);
        }
    }
}
