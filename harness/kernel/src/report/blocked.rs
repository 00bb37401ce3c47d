//! What a report says of the sandbox.

use serde::{Deserialize, Serialize};

use crate::text::{NAMES_MAX, excerpt};

#[derive(Clone, Copy, Debug, Hash, PartialEq, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Sandboxing {
    On,
    Off,
}

/// `None` if nothing was blocked.
pub fn blocked_problem(blocked: &[String]) -> Option<String> {
    let mut names: Vec<_> = blocked.iter().take(NAMES_MAX).map(|it| excerpt(it, 80)).collect();
    names.extend((blocked.len() > NAMES_MAX).then(|| "and more".into()));
    (!names.is_empty()).then(|| {
        format!(
            "the sandbox blocked a connection to {}, so an effect may have gone unjudged. failshut \
             answers only HTTP. To let the agent reach a real server that \
             may take made-up data, such as a test database, name it under `pass` in [sandbox] of failshut.toml",
            names.join(", ")
        )
    })
}
