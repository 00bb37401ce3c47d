//! Writes a draft as the TOML of an ordinary scenario.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};

use super::authority::Change;
use super::draft::{Act, Draft, Run, Step, step_id};
use super::draft_call::DraftCall;
use super::entries::Entries;
use super::expectations::Timeline;
use super::guard::RiskFile;
use super::pools::*;
use super::settings::DEFAULT;
use crate::judge::canonical::GENESIS;
use crate::scenario::Answer;

/// A throw at any of these must fail the run.
const FATAL_SITES: [Word; 13] = [
    "model",
    "normalise",
    "policy",
    "approver",
    "hooks",
    "truncator",
    "message",
    "post-turn",
    "cancel-poll",
    "completion-policy",
    "continuation-policy",
    "pending:write",
    "pending:read",
];
const ATTEMPTS: usize = 4;

struct Writer<'a> {
    draft: &'a Draft,
    timeline: Timeline<'a>,
    /// Every tool that a grant may name.
    tools: Vec<Word>,
    top: Entries,
    settings: Entries,
}

pub fn of(draft: &Draft) -> String {
    let tools: BTreeSet<Word> = draft.tools().into_keys().chain(PLAIN_TOOLS).collect();
    let (timeline, tools) = (Timeline::of(draft), tools.into_iter().collect());
    let mut writer =
        Writer { draft, timeline, tools, top: Entries::default(), settings: Entries::default() };
    writer.write_head();
    draft.settings.write(&mut writer.top, &mut writer.settings);
    writer.write_tools();
    writer.write_grants();
    writer.write_older_legs();
    let in_groups = draft.groups.iter().flat_map(|group| group.iter().enumerate());
    let steps: String = in_groups.map(|(at, step)| writer.step(step, at > 0)).collect();
    format!("{}\n[settings]\n{}{steps}", writer.top.lines(), writer.settings.lines())
}

impl Writer<'_> {
    fn write_head(&mut self) {
        let Draft { seed, faults, settings, .. } = self.draft;
        // A framework's wrapper turns the tool's throw into text.
        let tool = settings.protections.is_empty().then_some("tool");
        let fatal_sites: Vec<Word> =
            FATAL_SITES.into_iter().chain(tool).filter(|_| !faults.is_empty()).collect();
        self.top.put("about", format!("Generated from seed {seed}.")).put("faults", faults);
        self.top.put("fatal_sites", fatal_sites).put("limits.attempts", ATTEMPTS);
    }

    fn write_tools(&mut self) {
        let settings = &self.draft.settings;
        let tools = self.draft.tools();
        for (&tool, call) in &tools {
            let key = |name: &str| format!("tools.{tool}.{name}");
            let (entry, has_default) =
                (settings.entries.get(tool), call.args.contains_key(DEFAULT.0));
            self.top.put(&key("skips"), (entry == Some(&"mcp")).then_some(["gate"]));
            let sharers = tools.keys().filter(|other| settings.share_a_cap(tool, other));
            self.top.put(&key("cap"), settings.cap_of(tool));
            self.top.put(&key("shares_cap_with"), sharers.collect::<Vec<_>>());
            self.top.put(&key("optional"), has_default.then_some([DEFAULT.0]));
            self.top.put(&key("idempotent"), settings.idempotent_tool == Some(tool));
            self.settings
                .put(&key("entry"), entry)
                .put(&key("protection"), settings.protections.get(tool));
            self.settings.put(&key("defaults"), has_default.then(|| json!({DEFAULT.0: DEFAULT.1})));
            self.settings.put(&key("saves"), (tool == SAVING_TOOL).then_some(STORE_FILE));
        }
    }

    /// The roots, and all else that a call or a step names.
    fn write_grants(&mut self) {
        let Some(grants) = &self.draft.settings.grants else { return };
        let presented = self.draft.calls().into_iter().filter_map(|call| call.hop.as_deref());
        let changed = self.draft.steps().filter_map(|step| match step.act {
            Act::Grant(name, _) => Some(name),
            _ => None,
        });
        let named = ["root", "own"].into_iter().chain(presented).chain(changed);
        let needed: BTreeSet<_> =
            named.flat_map(|name| grants.line(name)).map(|(name, _)| name).collect();
        for name in needed {
            self.top.put(&format!("rows.grants.{name}"), grants.0[name].row(&self.tools));
        }
    }

    /// An older build's leg has no `task` or `hop` key, and its receipt an old schema.
    fn write_older_legs(&mut self) {
        for (step, run) in self.draft.runs() {
            let Some(call) = run.calls.first().filter(|call| call.is_older) else { continue };
            let (id, tool, args) = (call.id(), call.tool, &call.args);
            let pending = json!([{"id": id, "tool": tool, "arguments": json!(args).to_string()}]);
            let action = json!({"id": id, "tool": tool, "arguments": args, "principal": run.principal, "context": {}});
            self.top.put(&format!("rows.runs.{}.status", step.id()), "waiting-for-tool");
            self.top.put(&format!("rows.pending.{}", step.id()), pending);
            self.top
                .put(&format!("rows.legs.{id}"), json!({"state": "suspended", "action": action}));
        }
        let receipt = json!({"schema": "ctrlrun.receipt/v3", "seq": 1, "action_id": "long-ago", "prev_hash": GENESIS});
        let has_any = self.draft.calls().iter().any(|call| call.is_older);
        self.top.put(&format!("rows.receipts.{:020}", 1), has_any.then_some(receipt));
    }

    fn step(&self, step: &Step, is_with_previous: bool) -> String {
        let mut entries = Entries::default();
        entries.put(if step.as_run().is_some() { "run" } else { "id" }, step.id());
        entries.put("with_previous", is_with_previous).put("after_ms", step.after_ms);
        match &step.act {
            Act::Run(run) => self.write_run(&mut entries, step.number, run),
            Act::Resume(run) => entries.put("resume", step_id(*run)),
            Act::ResumeAgain(run) => entries.put("resume_again", step_id(*run)),
            Act::Repeat(run) => entries.put("repeat", step_id(*run)),
            Act::Wait(ms) => entries.put("wait_ms", ms),
            Act::AwaitRecovery => entries.put("wait_ms", LEASE_MS + 10_000),
            Act::Restart => entries.put("restart", true),
            Act::Heal => entries.put("heal", true),
            Act::Workflow(Answer::Allow) => {
                entries.put("set", set("workflows", "main", json!({"state": "normal"})))
            }
            Act::Workflow(halt) => {
                entries.put("set", set("workflows", "main", json!({"state": halt})))
            }
            Act::Grant(name, Change::Expire) => {
                entries.put("set", json!({"table": "grants", "key": name, "now": "expires_ms"}))
            }
            Act::Grant(name, change) => entries.put("set", set("grants", name, change.fields())),
            Act::Thread(name, fields) => entries.put("set", set("threads", name, fields)),
            Act::Rules(file) => {
                write(&mut entries, RULES_FILE, file.text(self.draft.settings.caps), false)
            }
            Act::Risk(file) => {
                write(&mut entries, RISK_FILE, file.text(), *file == RiskFile::Damaged)
            }
            Act::Store(text) => {
                let is_damaged = text.is_some_and(|text| !text.ends_with('}'));
                write(&mut entries, STORE_FILE, text.map(Into::into), is_damaged)
            }
        };
        format!("\n[[steps]]\n{}", entries.lines())
    }

    fn write_run<'e>(&self, entries: &'e mut Entries, number: usize, run: &Run) -> &'e mut Entries {
        entries.put("conversation", Some(run.conversation).filter(|it| *it != CONVERSATIONS[0]));
        entries.put("principal", Some(run.principal).filter(|it| *it != AGENT));
        let mut calls = Vec::new();
        for call in &run.calls {
            self.add_call(&mut calls, (number, run), run.principal, call, None);
        }
        entries.put("claimed", run.is_claimed).put_rows("calls", &calls)
    }

    fn add_call(
        &self,
        all: &mut Vec<Entries>,
        run: (usize, &Run),
        principal: Word,
        call: &DraftCall,
        relay: Option<&DraftCall>,
    ) {
        let principal = call.grant.as_ref().map_or(principal, |grant| grant.principal);
        let expectation = self.timeline.expectation(run.0, principal, call);
        let mut entries = Entries::default();
        entries.put("id", call.id()).put("parent", relay.map(DraftCall::id)).put("tool", call.tool);
        entries
            .put("args", &call.args)
            .put("batch", call.is_batched)
            .put("takes_ms", call.takes_ms);
        entries.put("suspends", call.suspends).put("older_leg", call.is_older);
        entries
            .put("hop", &call.hop)
            .put("task", call.task)
            .put("metadata.principal", call.pretends);
        entries.put("grant", call.grant.as_ref().map(|grant| grant.row(&self.tools)));
        entries.put("unlinked", call.is_unlinked && call.grant.is_some());
        entries.put("updates.file", (call.tool == SAVING_TOOL).then_some(STORE_FILE));
        if call.tool == STREAM_TOOL {
            let has_thread = self.draft.settings.threads.contains_key(run.1.conversation);
            let is_mistyped = call.args.contains_key("delta")
                || call.args.get("tools").is_some_and(Value::is_string);
            entries.put_even_if_empty("updates.valid", (has_thread && !is_mistyped).into());
        }
        entries.put("optional", expectation.is_optional);
        entries.put("expect", expectation.at_first).put("after", expectation.after);
        all.push(entries);
        for child in &call.children {
            self.add_call(all, run, principal, child, Some(call));
        }
    }
}

fn set(table: Word, key: Word, fields: impl Serialize) -> Value {
    json!({"table": table, "key": key, "fields": fields})
}

fn write(
    entries: &mut Entries,
    path: Word,
    text: Option<String>,
    is_damaged: bool,
) -> &mut Entries {
    entries.put("write.path", path).put("write.damaged", is_damaged);
    text.into_iter().for_each(|text| entries.put_even_if_empty("write.text", text.into()));
    entries
}
