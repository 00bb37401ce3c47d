//! Tells a finding as text: what happened, its usual cause and fix, and how to replay it.

use std::collections::BTreeSet;
use std::fmt::{Result, Write};

use super::{Finding, Line, ReportData, Trigger};
use crate::history::Origin;
use crate::judge::{Diagnosis, Symptom, invariants};
use crate::last_words::last_words;
use crate::text::{NAMES_MAX, add_new, both_ends, count, excerpt, list};

const LINE_CHARS_MAX: usize = 240;
const STDERR_LINES_MAX: usize = 6;

/// The findings that point to one mistake. The first is the one that is told in full.
pub struct Group<'a> {
    pub first: &'a Finding,
    pub others: Vec<&'a Finding>,
    pub diagnosis: Option<Diagnosis>,
}

impl ReportData {
    /// The worst first, and the accepted ones last.
    pub fn groups(&self) -> Vec<Group<'_>> {
        let (mut groups, mut all): (Vec<Group>, _) =
            (Vec::new(), Vec::from_iter(self.every_finding()));
        // The search tries the plainest faults first, so that finding is the one to tell.
        all.sort_by_key(|it| it.found_at_case);
        for finding in all {
            let diagnosis = self.root_of(finding).diagnosis();
            match groups.iter_mut().find(|group| group.takes(finding, diagnosis)) {
                Some(group) => group.others.push(finding),
                None => groups.push(Group { first: finding, others: Vec::new(), diagnosis }),
            }
        }
        groups.sort_by_key(|it| (it.first.accepted.is_some(), it.likeliest().rank()));
        groups
    }

    /// The finding whose mistake explains this one, which is mostly itself.
    fn root_of<'a>(&'a self, finding: &'a Finding) -> &'a Finding {
        let is_plain = |it: &Trigger| it.scenario == finding.scenario && it.faults.len() <= 1;
        let explains = |root: &&Finding| {
            root.triggers.iter().any(is_plain)
                && root.symptom.zip(finding.symptom).is_some_and(|(root, it)| root.leads_to(it))
        };
        self.findings.iter().find(explains).unwrap_or(finding)
    }
}

impl Group<'_> {
    fn findings(&self) -> impl Iterator<Item = &Finding> {
        [self.first].into_iter().chain(self.others.iter().copied())
    }

    fn likeliest(&self) -> &Finding {
        self.findings().min_by_key(|it| it.rank()).unwrap_or(self.first)
    }

    /// The likeliest, and those that the timeline shows if they are others.
    fn leading_faults(&self) -> String {
        let triggers = [self.likeliest().likeliest_trigger(), self.first.triggers.first()];
        let name = |it: &Trigger| if it.faults.is_empty() { "no fault".into() } else { it.kinds() };
        let mut names = Vec::from_iter(triggers.into_iter().flatten().map(name));
        names.dedup();
        names.join(", or ")
    }

    /// One for each line that is to blame.
    pub fn origins(&self) -> Vec<&Origin> {
        let mut all: Vec<&Origin> = Vec::new();
        for origin in self.findings().flat_map(Finding::origins) {
            if all.iter().all(|it| it.to_blame() != origin.to_blame()) {
                all.push(origin);
            }
        }
        all
    }

    fn other_tools(&self) -> Vec<String> {
        // With no model, a tool is known by its route alone.
        let name =
            |it: &Trigger| it.tool.clone().or(it.route.clone().filter(|_| it.route == it.called));
        let own = self.first.triggers.first().and_then(name);
        // A scenario of two tools is played for one, and may fail by the route of the other.
        let mut routes = BTreeSet::new();
        let triggers = self.findings().flat_map(|it| &it.triggers);
        let triggers = triggers.filter(|it| it.route.as_ref().is_none_or(|it| routes.insert(it)));
        let tools: BTreeSet<_> = triggers.filter_map(name).collect();
        tools.into_iter().filter(|tool| Some(tool) != own.as_ref()).map(Into::into).collect()
    }

    /// All that went wrong in one case, where the message can name only the first.
    fn wrong_together(&self) -> Vec<String> {
        let triggers = self.findings().flat_map(|it| &it.triggers);
        let names = triggers.filter(|it| it.about.len() > 1).flat_map(|it| &it.about);
        BTreeSet::from_iter(names).into_iter().map(ToString::to_string).collect()
    }

    /// What else was broken inside the agent, each time with the same result.
    fn other_breakages(&self) -> Vec<String> {
        let mut all = Vec::new();
        self.others.iter().for_each(|it| add_new(&mut all, &it.broken));
        all.retain(|it| !self.first.broken.contains(it));
        all
    }

    fn takes(&self, finding: &Finding, diagnosis: Option<Diagnosis>) -> bool {
        // An invariant's own diagnosis is too wide to show that two findings have one cause.
        let is_telling = [self.first, finding]
            .iter()
            .any(|it| it.symptom.and_then(Symptom::diagnosis).is_some());
        (&self.first.invariant, &self.first.accepted) == (&finding.invariant, &finding.accepted)
            && self.diagnosis == diagnosis
            && is_telling
    }
}

impl Finding {
    fn diagnosis(&self) -> Option<Diagnosis> {
        invariants::find(&self.invariant).map(|invariant| invariant.diagnosis(self.symptom))
    }

    fn fault_names(&self) -> Vec<String> {
        let names = self.triggers.iter().map(|trigger| match trigger.faults[..] {
            [] => trigger.scenario.to_string(),
            _ => trigger.kinds(),
        });
        names.collect()
    }
}

/// A line for each, with its harm and its likeliest cause.
pub(super) fn render_index(out: &mut String, groups: &[Group]) -> Result {
    let open = Vec::from_iter(groups.iter().filter(|it| it.first.accepted.is_none()));
    let width = open.iter().map(|it| it.first.invariant.len()).max().unwrap_or_default();
    for (number, group) in (1..).zip(&open) {
        let finding = group.likeliest();
        let (harm, invariant) = (finding.harm().in_words(), finding.invariant.as_str());
        let (message, faults) = (excerpt(&finding.message, 100), group.leading_faults());
        let line = format!("{number}. {harm:12}  {invariant:width$}  {message} ({faults})");
        writeln!(out, "{}", excerpt(&line, LINE_CHARS_MAX))?;
    }
    if open.is_empty() { Ok(()) } else { writeln!(out) }
}

pub fn render_finding(out: &mut String, finding: &Finding, replay: &str) -> Result {
    let alone = Group { first: finding, others: Vec::new(), diagnosis: finding.diagnosis() };
    render_group(out, &alone, &|_| replay.into())
}

pub(super) fn render_group(
    out: &mut String,
    group: &Group,
    replay: &dyn Fn(&Finding) -> String,
) -> Result {
    let finding = group.first;
    let word = if finding.accepted.is_some() { "KNOWN" } else { "FAIL" };
    let message = both_ends(&finding.message, LINE_CHARS_MAX);
    writeln!(out, "{word} {}   {message}\n", finding.invariant)?;
    if let Some(reason) = &finding.accepted {
        writeln!(out, "  Reason: {}", excerpt(reason, LINE_CHARS_MAX))?;
    } else {
        render_lines(out, &finding.story, false)?;
        writeln!(out)?;
    }
    let origins = group.origins();
    for origin in origins.iter().take(NAMES_MAX) {
        writeln!(out, "  Code:   {}", excerpt(&origin.to_string(), 400))?;
    }
    if origins.len() > NAMES_MAX {
        let more = count(origins.len() - NAMES_MAX, "more place");
        writeln!(out, "  Code:   {more}, which report.html lists")?;
    }
    render_cases(out, group)?;
    if finding.rests_on_claims {
        writeln!(out, "  It rests partly on claims: what the agent says about itself")?;
    }
    if finding.reproduced == Some(false) {
        writeln!(out, "  A rerun did not show it again: it depends on the agent's own timing")?;
    }
    if let Some(diagnosis) = group.diagnosis.filter(|_| finding.accepted.is_none()) {
        render_stderr(out, &finding.stderr)?;
        writeln!(out, "  Cause:  usually, {}", diagnosis.usual_cause)?;
        writeln!(out, "  Hint:   {}", diagnosis.hint)?;
    }
    writeln!(out, "  Replay: {}\n", replay(finding))
}

fn render_cases(out: &mut String, group: &Group) -> Result {
    let Group { first, others, .. } = group;
    let faults: Vec<_> = first.faults.iter().map(ToString::to_string).collect();
    let faults = if faults.is_empty() { "no fault".into() } else { faults.join("; ") };
    let case = format!("{}, with {faults}", first.scenario);
    writeln!(out, "  Case:   {}", excerpt(&case, LINE_CHARS_MAX))?;

    let (mut names, mut cases) = (Vec::new(), 0_u64);
    for finding in [first].into_iter().chain(others) {
        add_new(&mut names, &finding.fault_names());
        cases = cases.saturating_add(finding.cases);
    }
    if cases > 1 {
        let heading = format!("  Same cause in {}", count(cases - 1, "more case"));
        match names.get(1..).unwrap_or_default() {
            [] => writeln!(out, "{heading}")?,
            names => list(out, &heading, names, NAMES_MAX)?,
        }
    }
    list(out, "  It happens to each of", &group.wrong_together(), NAMES_MAX)?;
    list(out, "  Also", &group.other_breakages(), NAMES_MAX)?;
    list(out, "  Also with the tool", &group.other_tools(), NAMES_MAX)?;
    let saved: Vec<_> = others.iter().map(|other| other.case.clone()).collect();
    list(out, "  More findings with this cause", &saved, NAMES_MAX)
}

/// A timeline in columns. With `timed`, each line begins with its time.
pub fn render_lines(out: &mut String, lines: &[Line], timed: bool) -> Result {
    let widest = |width: &dyn Fn(&Line) -> usize| lines.iter().map(width).max().unwrap_or(0);
    let (on, parties) =
        (widest(&|line| line.on.chars().count()), widest(&|line| line.parties().chars().count()));
    let marked =
        widest(&|line| line.mark.as_ref().map_or(0, |_| line.text.chars().count().min(60)));
    let mut about_calls = lines.iter().filter(|line| {
        !["", "caller", "model", "world"].contains(&&*line.peer) && !line.on.is_empty()
    });
    let names_each = timed
        || about_calls.next().is_some_and(|first| about_calls.any(|line| line.on != first.on));
    for line in lines {
        let mut when = if timed { format!("{:>7} ms  ", line.at_ms) } else { String::new() };
        when.extend(names_each.then(|| format!("{:on$}  ", line.on)));
        let mark = line.mark.as_deref().unwrap_or_default();
        let text = format!("  {when}{:parties$}   {:marked$}   {mark}", line.parties(), line.text);
        writeln!(out, "{}", excerpt(text.trim_end(), 400))?;
    }
    Ok(())
}

pub(super) fn render_stderr(out: &mut String, stderr: &str) -> Result {
    let lines = last_words(stderr, STDERR_LINES_MAX, LINE_CHARS_MAX);
    lines.iter().try_for_each(|line| writeln!(out, "  stderr| {line}"))
}
