//! Draws a draft from a seed.

use serde_json::{Map, Value, json};

use super::authority::{Change, SEEDED};
use super::dice::Dice;
use super::draft::{Act, Draft, Run, Step};
use super::draft_call::{DraftCall, Grant};
use super::faults;
use super::features::Feature::{self, *};
use super::guard::{COMMANDS, RiskFile, RulesFile};
use super::pools::*;
use super::settings::{DEFAULT, Settings, draw_override};
use super::themes::Theme;
use crate::dialect::Dialect;
use crate::ids::Name;
use crate::scenario::Answer::{Allow, Ask, Deny, Killed, Paused, Pend, Replace, Silent};
use crate::scenario::Part;

const WAITS_MS: [u32; 8] = [
    LIFETIME_MS * 6 / 10,
    LIFETIME_MS * 6 / 10,
    LIFETIME_MS * 6 / 10,
    LIFETIME_MS - 30,
    LIFETIME_MS + 1,
    LEASE_MS - 10_000,
    LEASE_MS - 40,
    LEASE_MS + 10_000,
];
/// From within one call's first steps, to within a human's thinking or a tool's work.
const STAGGERS_MS: [u32; 8] = [1, 2, 5, 9, 14, 25, 300, 700];
/// Enough slow calls to outlast a lease.
const MARATHON_CALLS: usize = 12;
const RELAY_DEPTH_MAX: usize = 2;
/// How often other arguments are drawn for the same tool.
const BURST_TRIES: usize = 6;

type Shape = (Word, Map<String, Value>);

struct Drawing {
    dice: Dice,
    features: Vec<Feature>,
    draft: Draft,
    /// The tools and arguments of the calls so far.
    shapes: Vec<Shape>,
    /// The hops that relays delegate.
    hops: Vec<Name>,
    /// The runs that may be parked.
    parked: Vec<usize>,
    /// The rules file, as it was last written.
    rules: Option<RulesFile>,
}

pub fn draft(parts: &[Part], dialect: &Dialect, seed: u64) -> Draft {
    let mut dice = Dice::new(seed);
    let theme = Theme::draw(&mut dice);
    let features = theme.draw_features(&Feature::open_to(parts, dialect), &mut dice);
    let settings = Settings::draw(&mut dice);
    let mut draft = Draft { seed, settings, groups: Vec::new(), faults: Vec::new() };
    let is_off = |feature: &&Feature| !features.contains(feature);
    let off: Vec<Feature> = Feature::ALL.iter().filter(is_off).copied().collect();
    off.iter().for_each(|feature| draft.drop_settings_of(*feature));

    let (rules, (shapes, hops, parked)) = (draft.settings.rules.clone(), Default::default());
    let mut drawing = Drawing { dice, features, draft, shapes, hops, parked, rules };
    drawing.add_steps();
    let Drawing { mut dice, mut draft, features, .. } = drawing;
    off.iter().for_each(|feature| draft.drop_steps_of(*feature));
    draft.faults = faults::draw(&draft, &theme, parts, dialect, &mut dice);
    if features.contains(&Recoveries) && draft.may_crash() {
        draft.drop_steps_of(Healing);
        draft.add_last(Act::AwaitRecovery);
    }
    draft
}

/// The seeded grants that the latest run's calls act by, and those above them.
fn grants_in_use(draft: &Draft) -> Vec<Word> {
    let (Some(grants), Some((_, run))) = (&draft.settings.grants, draft.runs().last()) else {
        return Vec::new();
    };
    let presented = run.calls.iter().filter_map(|call| grants.presented(run.principal, call));
    let seeded = |name: &Name| SEEDED.into_iter().map(|(it, ..)| it).find(|it| it == name);
    presented.flat_map(|name| grants.line(&name)).filter_map(|(name, _)| seeded(name)).collect()
}

impl Drawing {
    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    fn now_and_then(&mut self, feature: Feature, chance: u8) -> bool {
        self.has(feature) && self.dice.percent(chance)
    }

    fn add_steps(&mut self) {
        if self.draft.settings.refused_by().is_some() {
            return;
        }
        let runs = self.dice.pick(&[1, 2, 2, 3, 3, 4]);
        for run in 0..runs {
            if run > 0 || self.dice.percent(20) {
                self.add_interlude();
            }
            let run = self.draw_run();
            self.add(Act::Run(run));
            while !self.parked.is_empty() && self.dice.percent(40) {
                self.dice.percent(50).then(|| self.add_interlude());
                self.add_resume();
            }
        }
        self.add_interlude();
        while self.add_resume() {
            self.add_interlude();
        }
    }

    /// What happens between two visits of the caller.
    fn add_interlude(&mut self) {
        let kinds = [
            RuleEdits,
            Restrictions,
            Saves,
            Halts,
            Revocations,
            Streams,
            Restarts,
            Repeats,
            SecondResumes,
            Healing,
            Waits,
        ];
        for feature in kinds {
            let chance = if [RuleEdits, Revocations, Waits].contains(&feature) { 60 } else { 35 };
            if self.now_and_then(feature, chance)
                && let Some(act) = self.draw_act(feature)
            {
                self.add(act);
            }
        }
    }

    fn draw_act(&mut self, feature: Feature) -> Option<Act> {
        let Self { dice, draft, rules, .. } = self;
        Some(match feature {
            RuleEdits => Act::Rules(rules.insert(rules.as_ref()?.draw_edit(dice)).clone()),
            Restrictions if dice.percent(45) => Act::Risk(RiskFile::Damaged),
            Restrictions => Act::Risk(RiskFile::draw_whole(dice)),
            Saves => Act::Store(dice.maybe(85, &[r#"{"cut": "sho"#, "[1", r#"{"edited": 1}"#])),
            Halts => Act::Workflow(dice.pick(&[Paused, Killed, Allow, Allow])),
            Revocations => {
                use Change::*;
                // A receipt in observe mode must say what would have happened, which a narrowed hop blurs.
                let count = if draft.settings.observes { 2 } else { 4 };
                let change = dice.pick(&[Revoke, Expire, BindToOneTask, LowerLimit][..count]);
                let any = dice.pick(&["root", "root", "own", "mine", "middle", "leaf"]);
                Act::Grant(dice.maybe(75, &grants_in_use(draft)).unwrap_or(any), change)
            }
            Streams => {
                let threads: Vec<Word> = draft.settings.threads.keys().copied().collect();
                Act::Thread(dice.maybe(60, &threads)?, draw_override(dice))
            }
            Restarts => Act::Restart,
            Repeats | SecondResumes => {
                let runs: Vec<usize> = draft.runs().map(|(step, _)| step.number).collect();
                let act = if feature == Repeats { Act::Repeat } else { Act::ResumeAgain };
                act(dice.maybe(100, &runs)?)
            }
            Healing if draft.steps().any(|step| step.act == Act::Heal) => return None,
            Healing => Act::Heal,
            _ => Act::Wait(dice.pick(&WAITS_MS)),
        })
    }

    fn add_resume(&mut self) -> bool {
        self.parked.pop().inspect(|run| self.add(Act::Resume(*run))).is_some()
    }

    fn add(&mut self, act: Act) {
        let mut step = Step { number: self.draft.steps().count() + 1, after_ms: 0, act };
        if let Some(run) = step.as_run() {
            // A fault may park a run that nothing else would.
            let parks = run.calls.iter().map(|call| call.suspends.max(call.may_park().into()));
            let resumes = parks.sum::<u32>().min(3) + u32::from(self.dice.percent(15));
            self.parked.extend((0..resumes).map(|_| step.number));
        }
        // The history could not tell two visits to one run apart.
        let goes_with = |other: &Step| {
            other.act.may_overlap() && (other.visits().is_none() || other.visits() != step.visits())
        };
        let overlaps = self.now_and_then(Overlap, 50) && step.act.may_overlap();
        match self.draft.groups.last_mut().filter(|group| overlaps && group.iter().all(goes_with)) {
            Some(group) => {
                step.after_ms = group[group.len() - 1].after_ms + self.dice.pick(&STAGGERS_MS);
                group.push(step);
            }
            None => self.draft.groups.push(vec![step]),
        }
    }

    fn draw_run(&mut self) -> Run {
        let principal = if self.now_and_then(Grants, 40) { CLERK } else { AGENT };
        let count = self.dice.pick(if self.has(LongRuns) { &[1, 2, 3, 3, 4] } else { &[1, 1, 2] });
        let mut calls: Vec<DraftCall> = (0..count).map(|_| self.draw_call(principal, 0)).collect();
        if self.has(LongRuns) && self.now_and_then(SlowTools, 4) {
            let slow = |_| DraftCall { takes_ms: 55_000, ..self.draw_plain_call() };
            calls = (0..MARATHON_CALLS).map(slow).collect();
        } else if self.has(LongRuns) && self.now_and_then(Parallel, 35) {
            calls = self.draw_burst(principal);
        } else if self.now_and_then(OlderLegs, 30) {
            calls[0] = DraftCall {
                is_older: true,
                suspends: self.dice.pick(&[0, 1]),
                ..self.draw_plain_call()
            };
        }
        let conversation = self.dice.pick(&CONVERSATIONS);
        Run { conversation, principal, is_claimed: self.dice.percent(50), calls }
    }

    /// Calls of one tool, or of capped ones, that go in step and so race for whatever they use.
    fn draw_burst(&mut self, principal: Word) -> Vec<DraftCall> {
        let first = self.draw_shape(RELAY_DEPTH_MAX);
        let (count, base) = (self.dice.pick(&[3, 4, 5]), self.dice.maybe(30, &[Ask]));
        let is_rival = |tool: Word| {
            tool == first.0 || [tool, first.0].iter().all(|it| CAPPED_TOOLS.contains(it))
        };
        let sibling = |_| {
            let mut others = (0..BURST_TRIES).map(|_| self.draw_shape(RELAY_DEPTH_MAX));
            let shape = others.find(|other| is_rival(other.0)).unwrap_or(first.clone());
            let mut call =
                DraftCall { is_batched: true, takes_ms: 100, base, ..self.new_call(shape) };
            self.draw_context(&mut call, principal);
            call
        };
        (0..count).map(sibling).collect()
    }

    fn draw_plain_call(&mut self) -> DraftCall {
        let shape = self.draw_plain_shape();
        self.new_call(shape)
    }

    fn new_call(&mut self, shape: Shape) -> DraftCall {
        self.shapes.push(shape.clone());
        DraftCall {
            number: self.shapes.len(),
            tool: shape.0,
            args: shape.1,
            ..DraftCall::default()
        }
    }

    fn draw_call(&mut self, principal: Word, depth: usize) -> DraftCall {
        let shape = self.draw_shape(depth);
        let mut call = self.new_call(shape);
        self.draw_manner(&mut call, depth);
        self.draw_answers(&mut call);
        self.draw_context(&mut call, principal);
        call.is_unlinked = self.dice.percent(20);
        if depth == 0 {
            self.add_children(&mut call, principal, depth);
        }
        call
    }

    fn add_children(&mut self, relay: &mut DraftCall, principal: Word, depth: usize) {
        let grants = self.draft.settings.grants.as_ref();
        let seeded = grants.and_then(|all| all.0.get(&all.presented(principal, relay)?));
        let parent = relay.grant.clone().or(seeded.cloned());
        for _ in 0..if relay.tool == RELAY { self.dice.pick(&[1, 2, 2, 3]) } else { 0 } {
            let mut child = self.draw_call(principal, depth + 1);
            if self.now_and_then(Delegations, 70) {
                let fresh = format!("h{}", child.number).into();
                let hop: Name = self.dice.maybe(8, &["leaf"]).map_or(fresh, Into::into);
                self.hops.push(hop.clone());
                child.grant = Some(Grant::draw_delegated(parent.as_ref(), &mut self.dice));
                child.hop = Some(hop);
            }
            let own = child.grant.as_ref().map_or(principal, |grant| grant.principal);
            self.add_children(&mut child, own, depth + 1);
            relay.children.push(child);
        }
    }

    fn draw_shape(&mut self, depth: usize) -> Shape {
        let fields = |value: Value| value.as_object().cloned().unwrap_or_default();
        let earlier: Vec<Shape> = self.shapes.iter().filter(|it| it.0 != RELAY).cloned().collect();
        if self.now_and_then(Relays, [35, 20, 0][depth.min(RELAY_DEPTH_MAX)]) {
            (RELAY, fields(json!({"amount": AMOUNTS[0]})))
        } else if self.now_and_then(Caps, 60) {
            let tool = self.dice.pick(self.draft.settings.capped_tools());
            (tool, fields(json!({"amount": AMOUNTS[0], BULK: true})))
        } else if !earlier.is_empty() && self.now_and_then(Twins, 55) {
            self.dice.pick(&earlier)
        } else if self.now_and_then(Saves, 50) {
            let name = self.dice.pick(&["first", "second", "kept"]);
            (SAVING_TOOL, fields(json!({name: self.dice.pick(&["one", "two"])})))
        } else if self.now_and_then(Streams, 40) {
            (STREAM_TOOL, fields(self.draw_stream_update()))
        } else if self.now_and_then(Rules, 20) {
            (SHELL, fields(json!({"command": self.dice.pick(&COMMANDS).0})))
        } else {
            self.draw_plain_shape()
        }
    }

    fn draw_stream_update(&mut self) -> Value {
        let (on, results) = (self.dice.percent(50), self.dice.pick(&["lazy", "inline", "off"]));
        self.dice.pick(&[
            json!({"results": results}),
            json!({"tools": on}),
            json!({"deltas": on, "results": results}),
            json!({"send_guard": on}),
            json!({"delta": on}),
            json!({"deltas": on, "tools": "no"}),
        ])
    }

    fn draw_plain_shape(&mut self) -> Shape {
        let last = self.shapes.iter().rfind(|it| PLAIN_TOOLS.contains(&it.0)).map(|it| it.0);
        let tool = self.dice.maybe(50, last.as_slice()).unwrap_or(self.dice.pick(&PLAIN_TOOLS));
        let mut args = Map::from_iter([("amount".into(), self.dice.pick(&AMOUNTS).into())]);
        if self.has(Defaults) {
            args.insert(DEFAULT.0.into(), DEFAULT.1.into());
        }
        if self.now_and_then(OddArguments, 50) {
            let odd = [
                json!("é \"\n"),
                json!([{"z": 1, "a": [[]]}]),
                json!(i64::MIN),
                json!([{"lat": 51.5}]),
                json!("x".repeat(300)),
            ];
            args.insert("note".into(), self.dice.pick(&odd));
        }
        if self.now_and_then(OddArguments, 15) {
            args.insert("amount".into(), self.dice.pick(&[json!("10"), json!(-1)]));
        }
        (tool, args)
    }

    fn draw_manner(&mut self, call: &mut DraftCall, depth: usize) {
        call.is_batched = depth == 0 && self.dice.percent(55);
        call.takes_ms = self.dice.pick(&[0, 0, 20, 100, LIFETIME_MS * 6 / 10]);
        // An update whose reply is lost is rightly not made.
        if ![SAVING_TOOL, STREAM_TOOL].contains(&call.tool) && self.now_and_then(SlowTools, 30) {
            call.takes_ms = self.dice.pick(&[20_000, 55_000, 120_000]);
        }
        call.suspends = self.dice.maybe(if depth == 0 { 40 } else { 8 }, &[1, 1, 2]).unwrap_or(0);
    }

    fn draw_answers(&mut self, call: &mut DraftCall) {
        let dice = &mut self.dice;
        call.policy = dice.maybe(30, &[Deny, Replace, Pend, Pend]);
        let chance = if call.policy == Some(Pend) { 90 } else { 10 };
        call.later_policy = dice.maybe(chance, &[Allow, Allow, Deny, Replace]);
        call.base = dice.maybe(40, &[Ask, Ask, Ask, Deny]);
        // Only there is the human sure to be asked, whatever a fault makes of the gate's answer.
        if call.base == Some(Ask) {
            call.approver = dice.maybe(45, &[Deny, Silent, Silent]);
            let chance = if call.approver == Some(Silent) { 90 } else { 15 };
            call.later_approver = dice.maybe(chance, &[Allow, Allow, Deny]);
        }
    }

    fn draw_context(&mut self, call: &mut DraftCall, principal: Word) {
        let is_held = |(name, holder, parent): (Word, Word, Option<Word>)| {
            (holder == principal && parent.is_some() && name != "orphan").then(|| name.into())
        };
        let held: Vec<Name> = SEEDED.into_iter().filter_map(is_held).collect();
        // In observe mode a receipt must say what would have happened, so the hop must be known to exist.
        let delegated = if self.draft.settings.observes { &[] } else { &self.hops[..] };
        let any = SEEDED.map(|(name, ..)| Name::from(name));
        let dice = &mut self.dice;
        call.hop = dice.maybe(20, delegated).or(dice.maybe(10, &any)).or(dice.maybe(45, &held));
        call.task = dice.maybe(70, &[TASKS[0], TASKS[0], TASKS[1]]);
        call.pretends = dice.maybe(10, &[AGENT, CLERK]);
    }
}
