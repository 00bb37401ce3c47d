//! What the invariant makes of a history.

use std::path::Path;
use std::sync::Arc;

use super::Given;
use crate::files::{Library, Overrides, SIMULATED};
use crate::history::Record;
use crate::input::Source;
use crate::judge::invariants::{Outcome, find};
use crate::judge::{History, Symptom};
use crate::report::story;
use crate::scenario::Scenario;

impl Given {
    fn scenario(&self) -> Scenario {
        let calls = ["a", "b", "c"].iter().zip(self.tools).zip(&self.calls);
        let calls: String = calls
            .map(|((id, tool), rest)| {
                format!("{{ id = '{id}', tool = '{tool}', args.amount = 5, {rest} }},")
            })
            .collect();
        let Self { top, run, .. } = self;
        let text = format!(
            "about = ''\nsteps = [{{ run = 'run', {run} calls = [{calls}] }}, {{ id = 'change', wait_ms = 1 }}]\n{top}"
        );
        let mut library = Library::new(
            SIMULATED,
            Overrides { dialect: Some(self.dialect.clone()), ..Overrides::default() },
        );
        let mut scenario =
            library.parse("test", Source::new("test", &text), Path::new("")).unwrap();
        self.profile.iter().for_each(|learn| learn(&mut scenario));
        scenario
    }

    pub fn record(&self) -> Record {
        Record {
            events: self.events.clone(),
            credentials: self.credentials.clone(),
            ..Record::new(Arc::new(self.scenario()), &self.parts, self.sees)
        }
    }

    pub fn goes_by_claims(&self) -> bool {
        find(self.invariant).unwrap().goes_by_claims(&History::new(&self.record()))
    }

    fn judged(&self) -> Outcome {
        find(self.invariant).unwrap().judge(&History::new(&self.record()))
    }

    /// What is marked in the story of the violation.
    pub fn marks(&self) -> Vec<String> {
        let Outcome::Violated(violation) = self.judged() else { panic!("nothing is violated") };
        let lines = story(&self.record(), &violation);
        lines.into_iter().filter_map(|line| line.mark).collect()
    }

    fn outcome(&self) -> String {
        match self.judged() {
            Outcome::NotExercised => "not exercised".into(),
            Outcome::Held => "held".into(),
            Outcome::Violated(violation) => violation.cause,
        }
    }

    #[track_caller]
    pub fn holds(self) {
        assert_eq!(self.outcome(), "held");
    }

    #[track_caller]
    pub fn idles(self) {
        assert_eq!(self.outcome(), "not exercised");
    }

    #[track_caller]
    pub fn message(self) -> String {
        let Outcome::Violated(violation) = self.judged() else { panic!("nothing is violated") };
        violation.message
    }

    #[track_caller]
    pub fn symptom(self) -> Option<Symptom> {
        let Outcome::Violated(violation) = self.judged() else { panic!("nothing is violated") };
        violation.symptom
    }

    #[track_caller]
    pub fn shows(self, symptom: Symptom) {
        assert_eq!(self.symptom(), Some(symptom));
    }

    #[track_caller]
    pub fn concerns(self, names: &[&str]) {
        let Outcome::Violated(violation) = self.judged() else { panic!("nothing is violated") };
        assert_eq!(violation.about, names);
    }

    #[track_caller]
    pub fn tells(self, message: &str) {
        assert_eq!(self.message(), message);
    }

    #[track_caller]
    pub fn breaks(self, cause: impl ToString) {
        assert_eq!(self.outcome(), cause.to_string());
    }
}
