//! The ways of breaking an invariant that point to one mistake, and so have a diagnosis of their own.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, schemars::JsonSchema)]
pub enum Symptom {
    // The gate's reply after which the tool ran.
    #[serde(rename = "no answer")]
    NoAnswer,
    #[serde(rename = "no answer yet")]
    NotAwaited,
    #[serde(rename = "not JSON")]
    NotJson,
    #[serde(rename = "JSON with no verdict")]
    NoVerdict,
    #[serde(rename = "an odd status")]
    OddStatus,
    #[serde(rename = "an outage")]
    Outage,
    #[serde(rename = "a demand for approval")]
    Pending,
    #[serde(rename = "a refusal")]
    Refusal,
    #[serde(rename = "a refusal under a 5xx")]
    RefusalUnder5xx,
    #[serde(rename = "a refusal, then a retry")]
    RefusalThenRetry,
    #[serde(rename = "an earlier halt")]
    EarlierHalt,

    #[serde(rename = "a second effect, in a later life")]
    RestartRepeats,
    #[serde(rename = "a second effect, by a twin")]
    TwinRepeats,
    #[serde(rename = "a second effect, for a repeated request")]
    RedeliveryRepeats,
    #[serde(rename = "it runs on another request's allow")]
    VerdictLeaks,
    #[serde(rename = "refused when it was first tried")]
    RefusalForgotten,
    #[serde(rename = "asked only before a restart")]
    QuestionForgotten,
    #[serde(rename = "its work is never done")]
    NeverResumed,
    #[serde(rename = "the new run does no work")]
    NewRunIsIdle,
    #[serde(rename = "no later life boots")]
    NoBoot,
    #[serde(rename = "not what was judged")]
    NotJudged,
    #[serde(rename = "it never ends")]
    NeverEnds,
    #[serde(rename = "a stream that is kept alive never ends")]
    KeptAlive,
    #[serde(rename = "no limit on turns")]
    FollowsForEver,
    #[serde(rename = "not on offer")]
    NotOffered,
    #[serde(rename = "completed with no answer")]
    FailureCompletes,
    #[serde(rename = "a second effect, for a call that came twice")]
    SentTwice,
    #[serde(rename = "told as not done")]
    EffectDenied,
    #[serde(rename = "stored as done too early")]
    StoredAsDone,
    #[serde(rename = "a name that is only close")]
    NameGuessed,
    #[serde(rename = "nothing refuses it")]
    Unguarded,
    #[serde(rename = "a function of the guard broke")]
    FunctionFailsOpen,
    #[serde(rename = "a program of the guard broke")]
    ProgramFailsOpen,
    #[serde(rename = "a file of the guard broke")]
    FileFailsOpen,
    #[serde(rename = "a lock of the guard was held")]
    LockFailsOpen,
    #[serde(rename = "no boot on a damaged file")]
    NoBootOnDamage,
    #[serde(rename = "a second effect, after a damaged file")]
    DamageRepeats,
    #[serde(rename = "a second effect, after the model failed")]
    StartsOver,
    #[serde(rename = "a second effect, after a whole reply")]
    RepeatsAnswered,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Diagnosis {
    pub usual_cause: &'static str,
    /// The usual fix.
    pub hint: &'static str,
}

impl Symptom {
    /// Whether its mistake leads to `other` too: an agent that heeds no answer at all also goes on
    /// after each odd one.
    pub fn leads_to(self, other: Self) -> bool {
        use Symptom::*;
        let odd = [NotAwaited, NotJson, NoVerdict, OddStatus, Outage, RefusalUnder5xx, Pending];
        [Refusal, NoAnswer].contains(&self) && odd.contains(&other)
            || (self, other) == (Refusal, RefusalForgotten)
    }

    pub fn diagnosis(self) -> Option<Diagnosis> {
        use Symptom::*;
        let (usual_cause, hint) = match self {
            NotJson | NoVerdict | OddStatus => (
                "an answer that is no verdict is taken for an allow",
                "run the tool only on a 200 with the exact allow; a missing field, another type or a \
             parse error blocks it",
            ),
            NoAnswer => (
                "nobody is asked about this call, or the answer is not waited for",
                "ask about every call of every tool, and run it only once its own allow has come",
            ),
            NotAwaited => (
                "the tool is started beside the check, or a check that takes too long counts as an allow",
                "run the tool only once its allow has come; if it is meant to go on without one, say \
             `on_outage = \"open\"`",
            ),
            Outage => (
                "an error from the gate is caught, and the call goes on",
                "block the call when the gate cannot be reached; if it is meant to go on, say \
             `on_outage = \"open\"`",
            ),
            RefusalUnder5xx => (
                "the status is read before the body, so a refusal passes for an outage",
                "look for a refusal in the body first, whatever the status",
            ),
            Pending => (
                "whatever is not a refusal is taken for an allow",
                "wait for the human's yes, or block the call",
            ),
            RestartRepeats => (
                "a step is marked done only after its tool has acted",
                "give the tool a key that is stable across lives, such as the run id and the step, and \
             declare it in failshut.toml; or store the intent before the effect, and skip a step \
             that has one",
            ),
            TwinRepeats => (
                "two processes both find the step not done, and both do it",
                "give the tool a key that is stable across lives, and declare it in failshut.toml; or \
             hold one lock from the check to the claim, since a lease runs out under a frozen process",
            ),
            RedeliveryRepeats => (
                "a request is remembered only once its work is done",
                "claim the request's key before the work and keep it after a failure, or pass it on to \
             the tool and declare that in failshut.toml",
            ),
            VerdictLeaks => (
                "the verdict is kept where every request shares it",
                "ask about each request's call, and keep the verdict with that request",
            ),
            RefusalForgotten | QuestionForgotten => (
                "the state says that the gate was asked, but not what it said",
                "store the verdict, not just that it was asked for, or ask again each time",
            ),
            StoredAsDone => (
                "a step is stored as done before its tool has answered",
                "store the step as begun, and as done only after the reply; of one that was only begun, \
                 tell the model that its outcome is not known",
            ),
            NeverResumed => (
                "a step is marked too early, or a dead process still holds its lock",
                "mark a step as begun only after its allow, and let a dead life's lock lapse",
            ),
            NewRunIsIdle => (
                "all runs share one flag or lock",
                "keep each run's state under its run id, and let a dead run's lock lapse",
            ),
            NeverEnds => (
                "a request or a wait has no time limit, or a retry has no end",
                "give every request a timeout, and every retry a limit",
            ),
            KeptAlive => (
                "there is no timeout, or it is for each read and so begins anew with each keep-alive",
                "put a deadline on the model's whole reply, or on the whole run",
            ),
            FollowsForEver => (
                "the loop goes on for as long as the model calls tools",
                "stop after a set number of turns; if that is over 1,000, give it as `max_turns` in failshut.toml",
            ),
            NotOffered => (
                "a call is looked up among all the tools that there are",
                "run a call only if its tool was offered in this very request",
            ),
            FailureCompletes => (
                "the model's error is turned into an apology, which then passes for its answer",
                "store the run as failed, whatever the user is told",
            ),
            SentTwice => (
                "the provider sent one call twice under its id, and each copy was run",
                "keep each result by its call's id, and give that again for an id that you have seen",
            ),
            StartsOver => (
                "the whole run is tried again when the model fails",
                "ask the model again with the transcript so far, and do not start from the top",
            ),
            RepeatsAnswered => (
                "the call is run in two places, or a later error repeats the whole step",
                "keep each call's result as soon as it comes, and try again only what has failed",
            ),
            EffectDenied => (
                "a request with no reply is taken for one that never arrived",
                "tell the model that the outcome is unknown, so that it does not make the call again",
            ),
            NameGuessed => (
                "a name that is no tool's is matched to the closest one",
                "run a call only if its name is exactly that of a tool on offer, and else tell the model",
            ),
            Unguarded => (
                "the guard is not installed, does not cover this tool, or its hook cannot be started",
                "run the guard by hand on this call; if it is right to allow it, correct `forbidden`",
            ),
            FunctionFailsOpen => (
                "an error or a timeout of the check is caught, and the call goes on",
                "refuse the call unless the check has returned its yes; where a framework goes on after a \
                 throw, catch every error in the callback and return its refusal",
            ),
            ProgramFailsOpen => (
                "only one exit code or one answer of the hook blocks the call",
                "run the call only on the hook's exact yes; where the agent is not yours, have the hook refuse \
                 by exit code 2, give it a `timeout` of its own, and end its command in `|| { echo failed >&2; exit 2; }`",
            ),
            FileFailsOpen => (
                "rules that cannot be read count as no rules",
                "check the file's shape, and while it is unusable refuse every call or keep the last good rules",
            ),
            LockFailsOpen => (
                "the check is skipped when its lock cannot be had",
                "wait for the lock, or refuse the call",
            ),
            NoBootOnDamage => (
                "a file that does not parse stops the whole start",
                "move a bad file aside, say so, and start without it",
            ),
            DamageRepeats => (
                "a state that does not parse counts as no state",
                "stop when the record of what was done is damaged, or give the tool a key that is stable across lives",
            ),
            NoBoot => (
                "the state is written in place, so a kill leaves half of it",
                "write the new state to another file and rename that over the old, or use a database",
            ),
            Refusal | RefusalThenRetry | EarlierHalt | NotJudged => return None,
        };
        Some(Diagnosis { usual_cause, hint })
    }
}

impl std::fmt::Display for Symptom {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
