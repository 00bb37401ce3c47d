//! Compares a control that was started cold with the same control, forked.

use std::collections::BTreeSet;

use failshut_kernel::history::{ClientStep, Ending, Record, What};

/// What a run did, in no order, since threads may race.
pub struct Fingerprint {
    actions: Vec<String>,
    /// The words and numbers in what it sent.
    words: BTreeSet<String>,
}

impl Fingerprint {
    pub fn of(record: &Record) -> Self {
        let all = || record.events.iter().map(|event| &event.what);
        let mut actions: Vec<String> = all().filter_map(action).collect();
        actions.sort_unstable();
        let sent = all().map(sent).collect::<Vec<_>>().join(" ");
        Self {
            actions,
            words: sent.split(|c: char| !c.is_alphanumeric()).map(Into::into).collect(),
        }
    }

    /// An id or a time may differ from run to run. But a value that every fork has, and this run
    /// lacks, was made as the zygote imported.
    pub fn is_like(&self, forked: &[Self]) -> bool {
        let is_in_all = |word: &String| forked.iter().all(|fork| fork.words.contains(word));
        let mut theirs = forked.iter().flat_map(|fork| fork.words.difference(&self.words));
        forked.iter().all(|fork| fork.actions == self.actions) && !theirs.any(is_in_all)
    }
}

fn action(what: &What) -> Option<String> {
    Some(match what {
        // Such as heartbeats, whose number says nothing.
        What::Aside { .. } | What::GateAside { .. } | What::Attempt(_) | What::FileTouched(_) => {
            return None;
        }
        What::Request { checkpoint, .. } => format!("question {checkpoint}"),
        What::Effect { tool, .. } => format!("effect {tool}"),
        What::Client { step: ClientStep::Gets(reply), .. } => {
            format!("reply {:?}", reply.as_ref().map(|it| it.status))
        }
        What::Ended(Ending::Exited(exit)) => exit.to_string(),
        other => format!("{:?}", std::mem::discriminant(other)),
    })
}

fn sent(what: &What) -> String {
    match what {
        What::Request { body, .. } => String::from_utf8_lossy(body).into(),
        What::Effect { arguments, headers, .. } => format!("{arguments} {}", headers.join(" ")),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests;
