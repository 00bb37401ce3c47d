//! Shows how a search goes: a bar on a terminal, and if asked, lines for whoever reads a log.

use std::time::{Duration, Instant};

use failshut_kernel::report::{Finding, Phase};
use failshut_kernel::search::Progress;
use failshut_kernel::text::{count, excerpt, spoken};
use indicatif::{ProgressBar, ProgressStyle};

use crate::output::tell;

const LINE_EVERY: Duration = Duration::from_secs(15);
/// Fewer say little of the pace.
const CASES_TIMED_MIN: u64 = 10;
/// Later findings wait for the report.
const FINDINGS_TOLD_MAX: usize = 10;

pub struct Meter {
    bar: ProgressBar,
    tells_lines: bool,
    is_soaking: bool,
    began: Instant,
    last_line: Instant,
    /// The latest phase, and how many of its cases are done.
    latest: (Phase, u64),
    /// The time until that was so.
    taken: Duration,
    /// Those of the phases before it.
    earlier_cases: u64,
    findings_told: usize,
}

impl Meter {
    pub fn new(tells_lines: bool) -> Self {
        let style =
            ProgressStyle::with_template("{prefix:22} {bar:28} {human_pos}/{human_len}  {msg}");
        Self {
            bar: ProgressBar::no_length().with_style(style.expect("the template is valid")),
            tells_lines,
            is_soaking: false,
            began: Instant::now(),
            last_line: Instant::now(),
            latest: (Phase::Controls, 0),
            taken: Duration::ZERO,
            earlier_cases: 0,
            findings_told: 0,
        }
    }

    pub fn show(&mut self, progress: Progress) {
        let Progress { phase, done, total, findings, .. } = progress;
        if phase != self.latest.0 {
            self.earlier_cases += self.latest.1;
        }
        // One case that is slow says nothing of the pace of the others.
        if self.latest != (phase, done) {
            (self.latest, self.taken) = ((phase, done), self.began.elapsed());
        }
        if total.is_none() && !std::mem::replace(&mut self.is_soaking, true) {
            self.tell("The swarm goes on until the time is up. Ctrl-C writes the report so far.");
        }
        let open: Vec<&Finding> = findings.iter().filter(|it| it.accepted.is_none()).collect();
        let left = time_left(&progress, self.earlier_cases + done, self.taken);
        let left = left.map(|it| format!(", about {} left", spoken(it))).unwrap_or_default();
        let (name, total) = (name_of(phase), total.unwrap_or(done));
        let message = count(open.len(), "finding") + &left;
        if self.tells_lines {
            self.tell_new(&open);
            self.tell_now_and_then(&format!("{name}: {done} of {total}, {message}"));
        }
        self.bar.set_prefix(name);
        self.bar.set_length(total);
        self.bar.set_position(done);
        self.bar.set_message(message);
    }

    fn tell_new(&mut self, findings: &[&Finding]) {
        let confirmed = findings.iter().filter(|it| it.reproduced != Some(false));
        for finding in confirmed.take(FINDINGS_TOLD_MAX).skip(self.findings_told) {
            let Finding { invariant, message, .. } = finding;
            self.tell(&format!("found: {invariant}: {}", excerpt(message, 160)));
            self.findings_told += 1;
        }
    }

    fn tell_now_and_then(&mut self, line: &str) {
        if self.bar.is_hidden() && self.last_line.elapsed() > LINE_EVERY {
            self.last_line = Instant::now();
            tell(line);
        }
    }

    fn tell(&self, line: &str) {
        self.bar.suspend(|| tell(line));
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn name_of(phase: Phase) -> &'static str {
    match phase {
        Phase::Controls => "controls",
        Phase::Saved => "saved cases",
        Phase::Singles => "single faults",
        Phase::Opened => "faults on error paths",
        Phase::Pairs => "pairs of faults",
        Phase::Seeded => "swarm cases",
    }
}

/// At the pace of the `timed` cases so far. Until the controls are over, the faults are not known.
fn time_left(progress: &Progress, timed: u64, taken: Duration) -> Option<Duration> {
    let cases_left = progress.total?.saturating_sub(progress.done).saturating_add(progress.later);
    let seconds = taken.as_secs_f64() * cases_left as f64 / timed as f64;
    let is_known = timed >= CASES_TIMED_MIN && progress.phase != Phase::Controls;
    is_known.then(|| Duration::from_secs(seconds.ceil() as u64))
}

#[test]
fn the_time_left_counts_the_later_phases() {
    let left = |phase, total, timed| {
        let progress = Progress { phase, done: 30, total, later: 60, findings: &[] };
        time_left(&progress, timed, Duration::from_secs(5)).map(|it| it.as_secs())
    };
    assert_eq!(left(Phase::Singles, Some(70), 50), Some(10));
    assert_eq!(left(Phase::Singles, Some(70), 2), None);
    assert_eq!(left(Phase::Controls, Some(70), 50), None);
    assert_eq!(left(Phase::Seeded, None, 50), None);
}
