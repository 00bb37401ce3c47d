mod candidates;
mod own_guard;
mod reads;
mod signs;

use crate::subject::watchers::{Body, Step};
use crate::world::local::{Inside, Sign, Visit};

/// From a line such as `db.delete(name)` or `closed = name`, where `name` is a parameter.
fn step(line: &str) -> Step {
    let text = line.split(['(', '=']).next().unwrap();
    let call = line.contains('(').then(|| text.rsplit('.').next().unwrap().into());
    Step { call, text: text.into(), uses_values: line.contains("name") }
}

fn body(lines: &[&str]) -> Body {
    let steps: Vec<Step> = lines.iter().map(|it| step(it)).collect();
    let calls: Vec<String> = steps.iter().filter_map(|it| it.call.clone()).collect();
    let stores = calls.len() < steps.len();
    let methods_outside = calls.clone();
    Body { stores, calls, stores_outside: stores, methods_outside, is_hinted_read: false, steps }
}

impl Visit {
    /// It has this body, and takes these of its steps.
    fn running(self, lines: &[&str], taken: &[usize]) -> Self {
        Self { body: body(lines), steps: taken.into(), ..self }
    }
}

/// What is taken for the effect, in words.
fn told(sign: &Sign) -> String {
    match sign {
        Sign::Unknown => "unknown".into(),
        Sign::Read => "nothing".into(),
        Sign::Entry => "entry".into(),
        Sign::Inside(Inside { ignored_acts, step, is_outcome_telling }) => {
            let ignored = ignored_acts.iter().map(|it| format!(" that never {it}"));
            let step = step.map(|it| format!(", step {it}")).unwrap_or_default();
            let outcome = if *is_outcome_telling { ", outcome" } else { "" };
            format!("act{}{step}{outcome}", ignored.collect::<String>())
        }
    }
}
