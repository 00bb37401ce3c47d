//! Makes up a text that a regular expression matches, in plain letters wherever it allows them.

use std::ops::RangeInclusive;

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::Seed;

/// A shorter text may not tell one call from another.
const CHARS_WANTED: usize = 6;
const BYTES_MAX: usize = 40_000;
/// The parser has no look-arounds. Each becomes a group of this name, and is left to the validator.
const LOOK_AROUND: &str = "look_around";

struct Writer {
    rng: Rng,
    /// How many more repeats may be made than the expression requires.
    spare: usize,
    /// A first try keeps to letters and digits.
    is_plain: bool,
    /// Repeats of repeats could go on for very long.
    steps_left: usize,
    text: String,
}

pub fn matching(pattern: &str, lengths: &RangeInclusive<usize>, seed: Seed) -> Option<String> {
    let expression = regex_syntax::parse(&without_look_arounds(pattern)).ok()?;
    let write = |spare: usize| {
        let rng = Rng::with_seed(seed.serial as u64);
        let (is_plain, text) = (seed.turn < 2, String::new());
        let mut writer = Writer { rng, spare, is_plain, steps_left: BYTES_MAX, text };
        writer.write(&expression);
        writer.text
    };
    let wanted = (CHARS_WANTED + seed.turn * 2).max(*lengths.start()).min(*lengths.end());
    let shortest = write(0);
    let spare = wanted.saturating_sub(shortest.chars().count());
    let mut longer = (0..=spare).rev().map(write);
    let text = longer.find(|text| text.chars().count() <= *lengths.end()).unwrap_or(shortest);
    // What is not anchored may be padded.
    let padding = "x".repeat(lengths.start().saturating_sub(text.chars().count()));
    Some(if pattern.ends_with('$') { padding + &text } else { text + &padding })
}

fn without_look_arounds(pattern: &str) -> String {
    let opened = ["(?!", "(?<=", "(?<!"]
        .iter()
        .fold(pattern.into(), |text: String, opening| text.replace(opening, "(?="));
    let parts = opened.split("(?=").enumerate().map(|(number, part)| match number {
        0 => part.into(),
        _ => format!("(?P<{LOOK_AROUND}{number}>{part}"),
    });
    parts.collect()
}

impl Writer {
    fn write(&mut self, expression: &Hir) {
        self.steps_left = self.steps_left.saturating_sub(1);
        match expression.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.text += &String::from_utf8_lossy(&literal.0),
            HirKind::Class(class) => self.write_one_of(class),
            HirKind::Capture(group) if is_look_around(group.name.as_deref()) => {}
            HirKind::Capture(group) => self.write(&group.sub),
            HirKind::Concat(parts) => parts.iter().for_each(|part| self.write(part)),
            HirKind::Alternation(choices) => {
                let choice = self.rng.usize(..choices.len());
                self.write(&choices[choice]);
            }
            HirKind::Repetition(it) => self.repeat(&it.sub, it.min, it.max.unwrap_or(u32::MAX)),
        }
    }

    fn repeat(&mut self, expression: &Hir, least: u32, most: u32) {
        for done in 0..most {
            if self.steps_left == 0 || done >= least && self.spare == 0 {
                return;
            }
            self.spare -= usize::from(done >= least);
            self.write(expression);
        }
    }

    fn write_one_of(&mut self, class: &Class) {
        let ranges: Vec<RangeInclusive<char>> = match class {
            Class::Unicode(class) => class.iter().map(|it| it.start()..=it.end()).collect(),
            Class::Bytes(class) => {
                class.iter().map(|it| it.start().into()..=it.end().into()).collect()
            }
        };
        let printable = (' '..='~').filter(|it| ranges.iter().any(|range| range.contains(it)));
        let is_plain = |it: &char| self.is_plain && it.is_ascii_alphanumeric();
        let plain: Vec<char> = printable.clone().filter(is_plain).collect();
        let chosen =
            self.rng.choice(plain).or_else(|| self.rng.choice(printable.collect::<Vec<_>>()));
        self.text.extend(chosen.or(ranges.first().map(|range| *range.start())));
    }
}

fn is_look_around(name: Option<&str>) -> bool {
    name.is_some_and(|name| name.starts_with(LOOK_AROUND))
}
