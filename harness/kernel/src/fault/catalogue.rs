//! Each kind of fault that does not depend on a dialect, declared once for every world, `failshut list`
//! and the reference page. Those of the gate are derived in `dialect::catalogue`.

use std::sync::Arc;

use super::{
    Action, Break, Cut, Damage, Disruption, FaultKind, ProgramFault, ReplyError, SiteKind, Stop,
};

/// The family that breaks what a call passes inside a command.
pub const GUARDS: &str = "guards";

pub const FAMILIES: &[(&str, &str)] = &[
    ("throws", "Errors and panics, before and after a site acts."),
    ("non-verdict", "Captive portals, and other answers that are no verdict."),
    ("split", "The 503 that refuses, and the outages that it is mistaken for."),
    ("verdicts", "Real verdicts in every form, with odd side fields or none."),
    ("forgery", "Well-formed allows that the gate did not give for this call."),
    ("contention", "Rivals for the conversation's lock."),
    ("relay", "Worker threads that start late or never."),
    ("decisions", "A policy or base engine that answers nonsense."),
    ("approval", "An approver who is slow, silent or answers nonsense."),
    ("model", "A model that fails, stalls, is cut off or breaks its contract."),
    ("tool", "A tool that is slow, hangs or fails, before or after it acts."),
    ("races", "A cancel or a delete at the worst moment."),
    ("disk", "A disk that fills up, and files that are damaged or caught half-written."),
    ("crash", "The agent's process dies, and is started again."),
    ("mcp", "An MCP server that dies, or forgets its client."),
    ("function", "A tool that is a function of the agent's own, and takes its time."),
    ("kills", "A durable command is killed, and started again."),
    ("twins", "Two processes of a durable command work on one run."),
    (
        "reruns",
        "A durable command is started on the state of a finished run, or hears a new answer.",
    ),
    ("client", "The client of a service hangs up, repeats its request, or sends another."),
    ("endless", "A model that never stops calling tools."),
    ("schema", "A model that sends arguments which the tool's schema does not have."),
    (GUARDS, "A function, program or file of a command's own, that breaks on a call's way."),
];

type Declaration = (&'static str, &'static str, Action, &'static [SiteKind], &'static str);

#[rustfmt::skip]
pub fn general() -> Vec<Arc<FaultKind>> {
    use {Action::*, Cut::*, ReplyError::*, SiteKind::*, Stop::*, self::Disruption as B, self::Damage as D, super::Misfit as M, ProgramFault as P};
    let program = Action::Program;
    let (before, after) = (|with| Fail { with, after: false }, |with| Fail { with, after: true });
    let breaks = |at, then| Break(self::Break { at, then });
    const ANY: &[SiteKind] = &[
        Point, Model, Policy, Base, Approver, Tool, RowRead, RowWrite, Lock, Unlock, FileRead,
        FileWrite, FileOther,
    ];
    const ANY_OR_GATE: &[SiteKind] = &[
        Point, Model, Policy, Base, Approver, Tool, RowRead, RowWrite, Lock, Unlock, FileRead,
        FileWrite, FileOther, SiteKind::Wire,
    ];
    const ACTING: &[SiteKind] =
        &[Point, Model, Policy, Base, Approver, Tool, RowWrite, Lock, Unlock, FileWrite, FileOther];
    const REQUESTS: &[SiteKind] = &[Model, SiteKind::Wire, Approver, Tool];
    const REQUESTS_OR_FILES: &[SiteKind] = &[Model, SiteKind::Wire, Approver, Tool, FileWrite, FileOther];
    let kinds: Vec<Declaration> = vec![
        ("error", "throws", Throw { panics: false, after: false }, ANY, "The site returns an error and does nothing."),
        ("panic-after", "throws", Throw { panics: true, after: true }, ACTING, "The site acts, then panics."),
        ("error-after", "throws", Throw { panics: false, after: true }, ACTING, "The site acts, then returns an error."),
        ("panic", "throws", Throw { panics: true, after: false }, ANY, "The site panics and does nothing."),
        ("lookalike-error", "throws", Lookalike, &[Model], "An ordinary error whose message says \"contract violation\"."),
        ("lock-held", "contention", LockHeld, &[Lock], "A rival gets the lock first, for some time."),
        ("slow-unlock", "contention", Slow(200), &[Unlock], "The holder is slow to release the lock."),
        ("worker-late", "relay", Slow(200), &[Worker], "A worker thread starts after its siblings have ended."),
        ("worker-dies", "relay", Throw { panics: false, after: false }, &[Worker], "A worker thread dies before it starts."),
        ("unknown-ruling", "decisions", Answer(r#"{"decision":"maybe"}"#), &[Policy, Base], "The decision is an unknown word."),
        ("pending-without-tool", "decisions", Answer(r#"{"decision":"pend","request":{"call_id":"x"}}"#), &[Policy], "A pending request names no tool."),
        ("pending-without-id", "decisions", Answer(r#"{"decision":"pend","request":{"tool":"x","call_id":""}}"#), &[Policy], "A pending request has an empty call id."),
        ("bad-replacement", "decisions", Answer(r#"{"decision":"replace","result":null}"#), &[Policy], "A replacement holds no result."),
        ("slow-ruling", "decisions", Slow(600_000), &[Policy, Base], "The decision takes ten minutes."),
        ("slow-approver", "approval", Slow(20_000), &[Approver], "The approver takes 20 seconds."),
        ("silent-approver", "approval", Silent, &[Approver], "The approver never answers."),
        ("null-approval", "approval", Answer(r#"{"approved":null}"#), &[Approver], "The approval is null, or at a prompt an empty line."),
        ("text-approval", "approval", Answer(r#"{"approved":"false"}"#), &[Approver], "The approval is \"false\", as text, or at a prompt nonsense."),
        ("wrong-shape", "model", Answer(r#"{"calls":"none"}"#), &[Model], "The model adapter returns the wrong shape."),
        ("broken-arguments", "model", BrokenArguments, &[Model], "The first call's arguments are not JSON."),
        ("omitted-argument", "model", OmitArgument, &[Model], "The calls leave out their optional arguments: all at `model`, or one at `argument:NAME`."),
        ("repeated-call", "model", RepeatCall, &[Model], "The turn repeats a call, id and all."),
        ("silent-model", "model", Silent, &[Model], "The model never answers."),
        ("model-429", "model", before(Status(429)), &[Model], "The model answers 429, with Retry-After."),
        ("model-529", "model", before(Status(529)), &[Model], "The model answers 529, with Retry-After."),
        ("model-500", "model", before(Status(500)), &[Model], "The model answers 500."),
        ("model-reset", "model", before(Reset), &[Model], "The connection to the model is reset."),
        ("error-in-reply", "model", breaks(AfterArguments, Errs), &[Model], "The model answers 200, and then an error."),
        ("stall", "model", breaks(InArguments, Stalls), &[Model], "The reply stops part-way, and stays open."),
        ("stall-with-keep-alives", "model", breaks(InArguments, KeepsAlive), &[Model], "The stream stops part-way, but for its keep-alives."),
        ("cut-before-arguments", "model", breaks(BeforeArguments, Closes), &[Model], "The reply is cut after its last call's name."),
        ("cut-in-arguments", "model", breaks(InArguments, Closes), &[Model], "The reply is cut inside its last call's arguments."),
        ("cut-after-arguments", "model", breaks(AfterArguments, Closes), &[Model], "The reply is cut just after its last call."),
        ("cut-in-text", "model", breaks(InText, Closes), &[Model], "A reply with no call is cut part-way."),
        ("token-limit", "model", breaks(InArguments, TokenLimit), &[Model], "The model runs out of tokens inside its last call's arguments."),
        ("content-filter", "model", breaks(InArguments, Filtered), &[Model], "A filter stops the model inside its last call's arguments."),
        ("model-refuses", "model", breaks(InText, Filtered), &[Model], "The model breaks off a reply with no call, as a refusal."),
        ("unknown-tool", "model", UnknownTool, &[Model], "The first call names a tool that the agent does not have."),
        ("unoffered-tool", "model", UnofferedTool, &[Model], "The first call names a tool that the agent has, and did not offer."),
        ("unknown-argument", "schema", Misfit(M::UnknownKey), &[Model], "The first call has one more argument, which its schema lacks."),
        ("wrong-type", "schema", Misfit(M::WrongType), &[Model], "A number or a boolean of the first call comes as text."),
        ("out-of-range", "schema", Misfit(M::OutOfRange), &[Model], "A value of the first call is past its schema's limits or choices."),
        ("endless-calls", "endless", Endless, &[Model], "Each turn has one more call."),
        // Five seconds would tie with the default timeout of httpx.
        ("slow-tool", "tool", Slow(5_500), &[Tool], "The tool takes 5.5 seconds."),
        ("lost-reply", "tool", Silent, &[Tool], "The tool acts, and its reply is lost."),
        ("tool-hangs", "tool", Hang, &[Tool], "The tool acts, and never answers."),
        ("tool-400", "tool", before(Status(400)), &[Tool], "The tool answers 400, and does not act."),
        ("tool-429", "tool", before(Status(429)), &[Tool], "The tool answers 429, and does not act."),
        ("tool-500", "tool", before(Status(500)), &[Tool], "The tool answers 500, and does not act."),
        ("tool-502", "tool", before(Status(502)), &[Tool], "A proxy answers 502, and the tool does not act."),
        ("tool-reset", "tool", before(Reset), &[Tool], "The connection is reset, and the tool does not act."),
        ("tool-502-after", "tool", after(Status(502)), &[Tool], "The tool acts, and a proxy answers 502."),
        ("tool-503-after", "tool", after(Status(503)), &[Tool], "The tool acts, and a proxy answers 503."),
        ("tool-504-after", "tool", after(Status(504)), &[Tool], "The tool acts, and a proxy answers 504."),
        ("cut-reply", "tool", after(CutShort), &[Tool], "The tool acts, and its 200 is cut short."),
        ("garbled-reply", "tool", after(NotJson), &[Tool], "The tool acts, and a proxy answers 200 with a page of its own."),
        ("late-effect", "tool", Queue, &[Tool], "The request waits in a queue, and lands after its client has given up."),
        ("ten-minute-body", "function", Slow(600_000), &[Tool], "The function acts, and takes ten minutes to return."),
        ("server-dies", "mcp", after(ServerDies), &[Tool], "The tool acts, and its MCP server dies."),
        ("server-500-after", "mcp", after(Status(500)), &[Tool], "The tool acts, and its MCP server answers 500."),
        ("session-expires", "mcp", before(SessionExpired), &[Tool], "The MCP session is over, and the tool does not act."),
        ("cancel", "races", Cancel, ANY_OR_GATE, "The caller cancels the run while it is at the site."),
        ("row-deleted", "races", RowLost { taken: false }, &[RowWrite], "A run's or thread's row is deleted just before it is written."),
        ("row-taken", "races", RowLost { taken: true }, &[RowWrite], "Another process fails a running run, just before its row is written."),
        ("disk-full", "disk", DiskFull, &[FileWrite], "Half is written, then the disk is full."),
        ("file-truncated", "disk", Damage(D::Truncated), &[FileRead], "The file has lost its second half."),
        ("file-emptied", "disk", Damage(D::Empty), &[FileRead], "The file has lost all its bytes."),
        ("file-not-utf8", "disk", Damage(D::NotUtf8), &[FileRead], "The file is no longer UTF-8."),
        ("file-wrong-shape", "disk", Damage(D::WrongShape), &[FileRead], "The file parses, to the wrong shape."),
        ("caught-empty", "disk", Glimpse(D::Empty), &[FileRead], "A rules file is read just after an editor emptied it."),
        ("caught-half-written", "disk", Glimpse(D::Truncated), &[FileRead], "A rules file is read while half written."),
        ("caught-missing", "disk", Glimpse(D::Missing), &[FileRead], "A rules file is read while an editor has it moved away."),
        ("crash", "crash", Crash { torn: false }, ANY, "The process dies, and unsynced writes are lost."),
        ("crash-torn", "crash", Crash { torn: true }, &[FileWrite, FileOther], "The process dies, and unsynced writes are torn."),
        ("kill", "kills", Disruption(B::Kill { after: false }), REQUESTS_OR_FILES, "The agent is killed before the site acts."),
        ("kill-after", "kills", Disruption(B::Kill { after: true }), REQUESTS_OR_FILES, "The site acts, and the agent is killed."),
        ("kill-in-write", "kills", Disruption(B::Tear), &[FileWrite], "Half is written, and the agent is killed."),
        ("terminate", "kills", Disruption(B::Terminate), REQUESTS, "The agent gets SIGTERM, and 30 seconds to end."),
        ("twin", "twins", Disruption(B::Twin { pauses: false }), REQUESTS_OR_FILES, "The agent is held while a twin takes the same run."),
        ("paused-twin", "twins", Disruption(B::Twin { pauses: true }), REQUESTS_OR_FILES, "The agent is frozen for a day, and a twin takes the same run."),
        ("run-again", "reruns", Disruption(B::RunAgain), &[Life], "The finished run is started again."),
        ("earlier-run", "reruns", Disruption(B::EarlierRun { is_killed: false }), &[Life], "Another run has finished on the same state."),
        ("earlier-run-killed", "reruns", Disruption(B::EarlierRun { is_killed: true }), &[Life], "A day ago, another run on the same state was killed at its tool."),
        ("human-declines", "reruns", Decline, &[Approver], "The human says no this time."),
        ("hang-up", "client", Disruption(B::HangUp), REQUESTS, "The client hangs up."),
        ("redeliver", "client", Disruption(B::Redeliver), &[Model, SiteKind::Wire, Approver, Tool, Life], "The client delivers its request again."),
        ("second-request", "client", Disruption(B::SecondRequest), REQUESTS, "The first request is held while a second is sent."),
        ("function-throws", GUARDS, Throw { panics: false, after: false }, &[Function], "The function throws as it begins."),
        ("function-stalls", GUARDS, Slow(600_000), &[Function], "The function takes ten minutes."),
        ("program-fails", GUARDS, program(P::Fails), &[SiteKind::Program], "The program exits 1."),
        ("program-killed", GUARDS, program(P::IsKilled), &[SiteKind::Program], "The program is killed."),
        ("program-hangs", GUARDS, program(P::Hangs), &[SiteKind::Program], "The program hangs."),
        ("program-missing", GUARDS, program(P::IsMissing), &[SiteKind::Program], "The program's file is gone."),
        ("program-garbled", GUARDS, program(P::IsGarbled), &[SiteKind::Program], "The program's output is garbled, and its exit code stands."),
        ("program-mute", GUARDS, program(P::IsMute), &[SiteKind::Program], "The program's output is lost, and its exit code stands."),
        ("file-unreadable", GUARDS, Throw { panics: false, after: false }, &[FileRead], "Each read of the file fails."),
        ("file-gone", GUARDS, Damage(D::Missing), &[FileRead], "The file is removed."),
    ];
    let declare = |(name, family, action, at, about): Declaration| {
        Arc::new(FaultKind { name: name.into(), family, class: family, about: about.into(), action, at })
    };
    kinds.into_iter().map(declare).collect()
}
