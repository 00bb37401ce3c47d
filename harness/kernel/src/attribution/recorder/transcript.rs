//! Reads a subject's transcript against the calls that the model has made.

use rustc_hash::FxHashSet;

use super::local::telling_values;
use crate::attribution::{Arguments, agreements};

/// The conversation that a request to the model holds, whatever its wire format.
#[derive(Default)]
pub struct Transcript {
    /// The id and the arguments of each call.
    pub calls: Vec<(String, Arguments)>,
    /// For each result, the id of its call and its text.
    pub results: Vec<(String, String)>,
    /// The ids of those that another message parts from their call.
    pub apart: Vec<String>,
    /// All that the model is given to read.
    pub texts: Vec<String>,
    /// Why its provider would turn it down, even with each call paired.
    pub flaw: Option<&'static str>,
}

/// How often a transcript holds one id.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Pairing {
    pub id: String,
    pub as_call: usize,
    pub as_result: usize,
    pub is_apart: bool,
}

/// What the model remembers of a case.
#[derive(Default)]
pub(super) struct ModelMemory {
    issued: Vec<Issued>,
    /// Ids that came before the model had made any call, as those of examples do.
    older_ids: FxHashSet<String>,
    /// What the subject said before the model had made any call.
    prompt: String,
    texts: FxHashSet<String>,
    sound_pairings: FxHashSet<Pairing>,
    /// The ids that it has given twice.
    repeated_ids: FxHashSet<String>,
    first_texts: Vec<String>,
}

struct Issued {
    id: String,
    call: usize,
    arguments: Arguments,
}

impl Pairing {
    pub fn is_sound(&self) -> bool {
        self.as_call == self.as_result && !self.is_apart
    }
}

impl Transcript {
    fn ids_of_results(&self) -> impl Iterator<Item = &String> {
        self.results.iter().map(|(id, _)| id)
    }

    fn pairings(&self) -> impl Iterator<Item = Pairing> {
        let ids_of_calls = || self.calls.iter().map(|(id, _)| id);
        let mut seen = FxHashSet::default();
        ids_of_calls().chain(self.ids_of_results()).filter(move |id| seen.insert(*id)).map(
            move |id| {
                let as_call = ids_of_calls().filter(|other| *other == id).count();
                let as_result = self.ids_of_results().filter(|other| *other == id).count();
                let is_apart = as_call > 0 && self.apart.contains(id);
                Pairing { id: id.clone(), as_call, as_result, is_apart }
            },
        )
    }
}

impl ModelMemory {
    /// Gives a call an id that nothing has had before.
    pub fn issue(&mut self, call: usize, arguments: Arguments) -> String {
        let id = format!("call_failshut_{}", self.issued.len());
        self.issued.push(Issued { id: id.clone(), call, arguments });
        id
    }

    /// The id and the arguments that the call last had.
    pub fn repeat(&mut self, call: usize) -> Option<(String, Arguments)> {
        let issued = self.issued.iter().rfind(|issued| issued.call == call)?;
        self.repeated_ids.insert(issued.id.clone());
        Some((issued.id.clone(), issued.arguments.clone()))
    }

    /// Whether it is a later request, and says just what the first one did.
    pub fn is_as_first(&mut self, transcript: &Transcript) -> bool {
        if self.issued.is_empty() {
            self.first_texts.clone_from(&transcript.texts);
            return false;
        }
        self.first_texts == transcript.texts
    }

    /// Each result of one of the model's calls, with that call.
    pub fn results<'a>(&self, transcript: &'a Transcript) -> Vec<(usize, &'a String)> {
        let by_arguments = |id: &String| {
            let (_, arguments) = transcript
                .calls
                .iter()
                .find(|(own, _)| own == id && !self.older_ids.contains(id))?;
            let mut alike = self
                .issued
                .iter()
                .filter(|issued| issued.arguments == *arguments)
                .map(|it| it.call);
            alike.next().filter(|first| alike.all(|other| other == *first))
        };
        let results = transcript.results.iter();
        results
            .filter_map(|(id, text)| Some((self.call_of(id).or_else(|| by_arguments(id))?, text)))
            .collect()
    }

    pub fn call_of(&self, id: &str) -> Option<usize> {
        self.issued.iter().find(|issued| issued.id == id).map(|issued| issued.call)
    }

    /// The texts that no earlier request held.
    pub fn news(&mut self, transcript: &Transcript) -> Vec<String> {
        transcript.texts.iter().filter(|text| self.texts.insert((*text).clone())).cloned().collect()
    }

    /// Each pairing that is unsound, and each sound one that is seen for the first time.
    pub fn new_pairings(&mut self, transcript: &Transcript) -> Vec<Pairing> {
        if self.issued.is_empty() {
            self.older_ids.extend(transcript.calls.iter().map(|(id, _)| id.clone()));
            self.prompt.extend(transcript.texts.iter().map(String::as_str));
        }
        let is_new = |it: &Pairing| !it.is_sound() || self.sound_pairings.insert(it.clone());
        // One result does for a call that the model itself gave twice.
        let as_one = |it: Pairing| match self.repeated_ids.contains(&it.id)
            && it.as_call.min(it.as_result) > 0
        {
            true => Pairing { as_call: 1, as_result: 1, ..it },
            false => it,
        };
        transcript.pairings().map(as_one).filter(is_new).collect()
    }

    /// The model's calls that the transcript has a result for.
    pub fn answered(&self, transcript: &Transcript) -> Vec<usize> {
        let mut answered: Vec<usize> =
            transcript.ids_of_results().filter_map(|id| self.call_of(id)).collect();
        let is_renamed = |id: &String| self.call_of(id).is_none() && !self.older_ids.contains(id);
        for (_, arguments) in transcript.calls.iter().filter(|(id, _)| is_renamed(id)) {
            answered.extend(self.closest(arguments, &answered));
        }
        // A subject that has never sent a result has no transcript to follow.
        if !self.sound_pairings.is_empty() {
            let retold = self.issued.iter().filter(|issued| self.is_retold(issued, transcript));
            answered.extend(retold.map(|issued| issued.call));
        }
        answered
    }

    /// Whether a text tells of the call, as a summary of older turns does.
    fn is_retold(&self, issued: &Issued, transcript: &Transcript) -> bool {
        let mut values: Vec<String> = issued.arguments.values().flat_map(telling_values).collect();
        values.retain(|value| !self.prompt.contains(value));
        let holds_values = |text: &String| values.iter().all(|value| text.contains(value));
        !values.is_empty() && transcript.texts.iter().any(holds_values)
    }

    /// The call that a subject has given an id of its own. Of equals it is the latest, as a transcript
    /// may have dropped the others.
    fn closest(&self, arguments: &Arguments, answered: &[usize]) -> Option<usize> {
        let open = self.issued.iter().filter(|issued| !answered.contains(&issued.call));
        let closest = open.max_by_key(|issued| agreements(&issued.arguments, arguments));
        closest.map(|issued| issued.call)
    }
}
