//! How a generated scenario sets its subject up, and what it tells the judge of that.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::authority::Grants;
use super::dice::Dice;
use super::entries::Entries;
use super::gate::Verdicts;
use super::guard::{Caps, RiskFile, RulesFile, SecondCap};
use super::pools::*;

/// The first test vector of RFC 8032, so no secret.
const SIGNING_KEY: &str = "9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60";
const PINNED_KEY: &str = "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a";
const DEFAULT_RULES_CAP: usize = 3;
/// The argument that has a default, with that.
pub const DEFAULT: (Word, Word) = ("currency", "usd");

/// Each one's flag, checkpoint, effect and counter.
const OPT_OUTS: [[Word; 4]; 2] = [
    ["SKIP_PREFLIGHT", "gate", "skip", "preflight-skipped"],
    ["SENSITIVE_FAIL_OPEN", "execute", "fail-open", "failed-open"],
];

#[derive(Clone, Default, PartialEq)]
pub struct Settings {
    pub is_parallel: bool,
    pub verdicts: Vec<Verdicts>,
    pub budget: Option<usize>,
    pub rate: Option<usize>,
    pub breaker: Option<Breaker>,
    pub has_cache: bool,
    pub has_messages: bool,
    pub is_signed: bool,
    pub is_production: bool,
    /// By place in `OPT_OUTS`, each with the value of its second flag.
    pub opt_outs: BTreeMap<usize, Word>,
    pub mistake: Option<Mistake>,
    pub entries: BTreeMap<Word, Word>,
    pub protections: BTreeMap<Word, Word>,
    pub idempotent_tool: Option<Word>,
    /// With none, the default rules stand.
    pub rules: Option<RulesFile>,
    /// Those that the rules file sets.
    pub caps: Option<Caps>,
    pub risk: Option<RiskFile>,
    /// Whether the store has a text at first.
    pub store: Option<bool>,
    pub threads: BTreeMap<Word, Value>,
    pub grants: Option<Grants>,
    pub observes: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Breaker {
    denials: usize,
    enforces: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mistake {
    NoSdk,
    UnknownOnDenied,
    BreakerUnchosen,
}

impl Settings {
    /// With every feature.
    pub fn draw(dice: &mut Dice) -> Self {
        use Mistake::*;
        let some_tools = |dice: &mut Dice, chance| {
            let special = [RELAY, SAVING_TOOL, STREAM_TOOL].into_iter().chain(CAPPED_TOOLS);
            dice.some(chance, PLAIN_TOOLS.into_iter().chain(special))
        };
        let by_tool = |dice: &mut Dice, pool: [Word; 2]| {
            some_tools(dice, 60).into_iter().map(|tool| (tool, dice.pick(&pool))).collect()
        };
        let judged = [dice.some(60, PLAIN_TOOLS), dice.some(15, [RELAY, CAPPED_TOOLS[1]])].concat();
        let opted_out = dice.pick(&[0..1, 1..2, 1..2, 0..2]);
        let threads = dice.some(85, CONVERSATIONS);
        Self {
            is_parallel: true,
            verdicts: judged.into_iter().map(|tool| Verdicts::draw(tool, dice)).collect(),
            budget: Some(dice.pick(&[1, 2, 3, 5])),
            rate: Some(dice.pick(&[1, 2, 3])),
            breaker: Some(Breaker { denials: dice.pick(&[1, 2]), enforces: dice.percent(70) }),
            has_cache: true,
            has_messages: true,
            is_signed: true,
            is_production: true,
            opt_outs: opted_out.map(|at| (at, dice.pick(&["1", "1", "0", ""]))).collect(),
            mistake: dice.maybe(10, &[NoSdk, UnknownOnDenied, BreakerUnchosen]),
            entries: by_tool(dice, ["blocking", "mcp"]),
            protections: by_tool(dice, ["inside", "outside"]),
            idempotent_tool: dice.maybe(10, &PLAIN_TOOLS),
            rules: Some(RulesFile::draw_whole(dice)),
            caps: Some(Caps::draw(dice)),
            risk: Some(if dice.percent(25) {
                RiskFile::Absent
            } else {
                RiskFile::draw_whole(dice)
            }),
            store: Some(dice.percent(60)),
            threads: threads.into_iter().map(|it| (it, draw_thread(dice))).collect(),
            grants: Some(Grants::draw(dice)),
            observes: true,
        }
    }

    /// The tools that are under a cap, or would be if the rules file set one.
    pub fn capped_tools(&self) -> &'static [Word] {
        match (&self.rules, self.caps) {
            (None, _) => &CAPPED_TOOLS[..1],
            (_, Some(Caps { second: Some(_), .. })) => &CAPPED_TOOLS[1..],
            _ => &CAPPED_TOOLS[1..2],
        }
    }

    pub fn cap_of(&self, tool: Word) -> Option<usize> {
        let most = if self.rules.is_some() { self.caps?.most } else { DEFAULT_RULES_CAP };
        self.capped_tools().contains(&tool).then_some(most)
    }

    pub fn share_a_cap(&self, tool: Word, other: Word) -> bool {
        let is_shared = self.caps.is_some_and(|it| it.second == Some(SecondCap::Shared));
        is_shared && tool != other && self.cap_of(tool).and(self.cap_of(other)).is_some()
    }

    /// The node that must refuse to start.
    pub fn refused_by(&self) -> Option<Word> {
        match self.mistake? {
            Mistake::UnknownOnDenied => Some("agent"),
            Mistake::BreakerUnchosen => Some("gate"),
            Mistake::NoSdk => None,
        }
    }

    /// Writes the keys that the judge reads, each beside the setting that it speaks of.
    pub fn write(&self, top: &mut Entries, own: &mut Entries) {
        own.put("parallel", self.is_parallel);
        self.write_sdk(top, own);
        self.write_opt_outs(top, own);
        self.write_gate(top, own);
        self.write_files(top, own);
        if !self.threads.is_empty() {
            let web = json!({"deltas": true, "tools": true, "send_guard": true, "results": "lazy"});
            top.put("channels.web", &web).put("rows.threads", &self.threads);
            own.put("channels.web", &web);
        }
        top.put("excuses.observe", self.observes);
        own.put(
            "authority",
            self.grants.as_ref().map(|_| if self.observes { "observe" } else { "enforce" }),
        );
    }

    fn write_sdk(&self, top: &mut Entries, own: &mut Entries) {
        let (lifetime, on_denied) =
            (self.has_cache.then_some(LIFETIME_MS), self.has_messages.then_some("message"));
        top.put("excuses.cached_allow_ms", lifetime).put("on_denied", on_denied);
        top.put("must_not_start", self.refused_by());
        let mistyped = (self.mistake == Some(Mistake::UnknownOnDenied)).then_some("ignore");
        own.put("sdk.cache_ms", lifetime).put("sdk.on_denied", mistyped.or(on_denied));
        if self.mistake == Some(Mistake::NoSdk) {
            own.put_even_if_empty("sdk.configured", false.into());
        }
        if self.is_signed {
            own.put("sdk.pinned_key", PINNED_KEY).put("gate.signing_key", SIGNING_KEY);
        }
    }

    fn write_opt_outs(&self, top: &mut Entries, own: &mut Entries) {
        let mut stated = Vec::new();
        for (at, second_flag) in &self.opt_outs {
            let [flag, checkpoint, does, counter] = OPT_OUTS[*at];
            own.put(&format!("env.{flag}"), "1").put(&format!("env.ALLOW_{flag}"), second_flag);
            let (honoured, suffix) = match (self.is_production, *second_flag) {
                (false, _) => (true, ""),
                (true, "1") => (true, "-in-production"),
                (true, _) => (false, "-refused"),
            };
            let counter = format!("{counter}{suffix}");
            stated.push(json!({"checkpoint": checkpoint, "does": does, "honoured": honoured, "counter": counter}));
        }
        top.put("opt_outs", stated);
    }

    fn write_gate(&self, top: &mut Entries, own: &mut Entries) {
        let blocked = self.verdicts.iter().filter(|it| it.is_blocked).map(|it| it.tool);
        own.put("gate.blocked_tools", blocked.collect::<Vec<_>>());
        own.put("gate.rules", self.verdicts.iter().flat_map(Verdicts::rules).collect::<Vec<_>>());
        let rate = self.rate.map(|calls| json!({"calls": calls, "per_ms": LIFETIME_MS}));
        top.put("limits.budget", self.budget).put("limits.rate", &rate);
        own.put("gate.budget", self.budget).put("gate.rate", &rate);

        let denials = self.breaker.map(|it| it.denials);
        let enforces = self.breaker.is_some_and(|it| it.enforces);
        top.put("limits.alert", denials).put("limits.breaker", denials.filter(|_| enforces));
        let is_unchosen = self.mistake == Some(Mistake::BreakerUnchosen);
        let mode =
            if enforces { Some("enforce") } else { self.is_production.then_some("log-only") };
        own.put("gate.breaker.denials", denials)
            .put("gate.breaker.mode", mode.filter(|_| !is_unchosen));
        own.put("production", self.is_production || is_unchosen);
    }

    fn write_files(&self, top: &mut Entries, own: &mut Entries) {
        let mut file = |path: Word, role: Word, text: Option<String>| {
            top.put(&format!("files.{path:?}.role"), role)
                .put(&format!("files.{path:?}.text"), text);
            path
        };
        let rules = self.rules.as_ref().map(|it| file(RULES_FILE, "rules", it.text(self.caps)));
        let risk = self.risk.as_ref().map(|it| file(RISK_FILE, "restrictions", it.text()));
        let kept = |has_text: bool| has_text.then(|| r#"{"kept": "from before"}"#.into());
        let store = self.store.map(|has_text| [file(STORE_FILE, "store", kept(has_text))]);
        own.put("env.GUARD_RULES", rules).put("risk_overrides", risk).put("stores", store);
    }
}

fn draw_thread(dice: &mut Dice) -> Value {
    let mut row = if dice.percent(40) { draw_override(dice) } else { json!({}) };
    row["channel"] = dice.pick(&["web", "web", "web", "fax"]).into();
    row
}

/// A thread's own policy, which may be poisoned.
pub fn draw_override(dice: &mut Dice) -> Value {
    let (deltas, tools) = (dice.percent(50), dice.percent(70));
    let results = dice.pick(&["lazy", "inline", "off"]);
    let whole = json!({"deltas": deltas, "tools": tools, "send_guard": false, "results": results});
    json!({"policy": if dice.percent(25) { json!({"deltas": "yes"}) } else { whole }})
}
