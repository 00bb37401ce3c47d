//! The causes that have a fix of their own, which says more than their invariant's hint.

pub const RESTART_REPEATS: &str = "a second effect, in a later life";
pub const TWIN_REPEATS: &str = "a second effect, by a twin";
pub const REDELIVERY_REPEATS: &str = "a second effect, for a repeated request";
pub const VERDICT_LEAKS: &str = "it runs on another request's allow";
pub const REFUSAL_FORGOTTEN: &str = "refused when it was first tried";
pub const NEVER_RESUMED: &str = "its work is never done";
pub const NEW_RUN_IS_IDLE: &str = "the new run does no work";
pub const NO_BOOT: &str = "no later life boots";

pub(super) fn fix_for(cause: &str) -> Option<&'static str> {
    Some(match cause {
        RESTART_REPEATS => {
            "give the tool a key that is stable across lives, such as the run id and the step, and \
             declare it in failshut.toml; or store the intent before the effect, and skip a step \
             that has one"
        }
        TWIN_REPEATS => {
            "give the tool a key that is stable across lives, and declare it in failshut.toml; or \
             hold one lock from the check to the claim, since a lease runs out under a frozen process"
        }
        REDELIVERY_REPEATS => {
            "claim the request's key before the work and keep it after a failure, or pass it on to \
             the tool and declare that in failshut.toml"
        }
        VERDICT_LEAKS => "ask about each request's call, and keep the verdict with that request",
        REFUSAL_FORGOTTEN => {
            "store the verdict, not just that it was asked for, or ask again each time"
        }
        NEVER_RESUMED => {
            "mark a step as begun only after its allow, and let a dead life's lock lapse"
        }
        NEW_RUN_IS_IDLE => {
            "keep each run's state under its run id, and let a dead run's lock lapse"
        }
        NO_BOOT => {
            "write the new state to another file and rename that over the old, or use a database"
        }
        _ => return None,
    })
}
