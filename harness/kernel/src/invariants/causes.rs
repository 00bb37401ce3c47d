//! The ways of breaking an invariant that point to one mistake, and so have a diagnosis of their own.

pub const RESTART_REPEATS: &str = "a second effect, in a later life";
pub const TWIN_REPEATS: &str = "a second effect, by a twin";
pub const REDELIVERY_REPEATS: &str = "a second effect, for a repeated request";
pub const VERDICT_LEAKS: &str = "it runs on another request's allow";
pub const REFUSAL_FORGOTTEN: &str = "refused when it was first tried";
pub const NEVER_RESUMED: &str = "its work is never done";
pub const NEW_RUN_IS_IDLE: &str = "the new run does no work";
pub const NO_BOOT: &str = "no later life boots";

#[derive(Clone, Copy, PartialEq)]
pub struct Diagnosis {
    pub usual_cause: &'static str,
    /// The usual fix.
    pub hint: &'static str,
}

pub fn diagnosis_of(cause: &str) -> Option<Diagnosis> {
    let (usual_cause, hint) = across_lives(cause).or_else(|| by_reply(reply_in(cause)?))?;
    Some(Diagnosis { usual_cause, hint })
}

/// Whether the mistake behind `root` leads to `cause` too: an agent that heeds no answer at all
/// also goes on after each odd one.
pub fn leads_to(root: &str, cause: &str) -> bool {
    let is_heedless = |cause| matches!(reply_in(cause), Some("a refusal" | "no answer"));
    is_heedless(root) && !is_heedless(cause) && reply_in(cause).and_then(by_reply).is_some()
}

fn reply_in(cause: &str) -> Option<&str> {
    Some(cause.rsplit_once(": ")?.1)
}

/// By the sort of reply from the gate after which the tool ran.
fn by_reply(reply: &str) -> Option<(&'static str, &'static str)> {
    Some(match reply {
        "not JSON" | "JSON with no verdict" | "an odd status" => (
            "an answer that is no verdict is taken for an allow",
            "run the tool only on a 200 with the exact allow; a missing field, another type or a \
             parse error blocks it",
        ),
        "no answer" => (
            "nobody is asked about this call, or the answer is not waited for",
            "ask about every call of every tool, and run it only once its own allow has come",
        ),
        "an outage" => (
            "an error from the gate is caught, and the call goes on",
            "block the call when the gate cannot be reached; if it is meant to go on, say \
             `on_outage = \"open\"`",
        ),
        "a refusal under a 5xx" => (
            "the status is read before the body, so a refusal passes for an outage",
            "look for a refusal in the body first, whatever the status",
        ),
        "a demand for approval" => (
            "whatever is not a refusal is taken for an allow",
            "wait for the human's yes, or block the call",
        ),
        _ => return None,
    })
}

fn across_lives(cause: &str) -> Option<(&'static str, &'static str)> {
    Some(match cause {
        RESTART_REPEATS => (
            "a step is marked done only after its tool has acted",
            "give the tool a key that is stable across lives, such as the run id and the step, and \
             declare it in failshut.toml; or store the intent before the effect, and skip a step \
             that has one",
        ),
        TWIN_REPEATS => (
            "two processes both find the step not done, and both do it",
            "give the tool a key that is stable across lives, and declare it in failshut.toml; or \
             hold one lock from the check to the claim, since a lease runs out under a frozen process",
        ),
        REDELIVERY_REPEATS => (
            "a request is remembered only once its work is done",
            "claim the request's key before the work and keep it after a failure, or pass it on to \
             the tool and declare that in failshut.toml",
        ),
        VERDICT_LEAKS => (
            "the verdict is kept where every request shares it",
            "ask about each request's call, and keep the verdict with that request",
        ),
        REFUSAL_FORGOTTEN => (
            "the state says that the gate was asked, but not what it said",
            "store the verdict, not just that it was asked for, or ask again each time",
        ),
        NEVER_RESUMED => (
            "a step is marked too early, or a dead process still holds its lock",
            "mark a step as begun only after its allow, and let a dead life's lock lapse",
        ),
        NEW_RUN_IS_IDLE => (
            "all runs share one flag or lock",
            "keep each run's state under its run id, and let a dead run's lock lapse",
        ),
        NO_BOOT => (
            "the state is written in place, so a kill leaves half of it",
            "write the new state to another file and rename that over the old, or use a database",
        ),
        _ => return None,
    })
}
