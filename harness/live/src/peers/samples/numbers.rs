//! Makes up a number within a schema's bounds.

use serde_json::{Value, json};

use super::Seed;

/// A narrower range than this many steps has too few values for each call to have its own.
const STEPS_MIN: f64 = 8.0;

pub fn number(keywords: &Value, is_whole: bool, seed: Seed) -> Value {
    let bound = |key: &str| keywords[key].as_f64();
    let (above, below) = (bound("exclusiveMinimum"), bound("exclusiveMaximum"));
    let low = bound("minimum").into_iter().chain(above).fold(f64::MIN, f64::max);
    let high = bound("maximum").into_iter().chain(below).fold(f64::MAX, f64::min);
    if low == high {
        return tidy(low);
    }
    let step = step(bound("multipleOf"), is_whole, high - low);
    let least = if above == Some(low) { (low / step).floor() + 1.0 } else { (low / step).ceil() };
    let most = if below == Some(high) { (high / step).ceil() - 1.0 } else { (high / step).floor() };
    let offset = (seed.call + seed.turn) as f64 % (most - least + 1.0).max(1.0);
    let steps = match seed.serial as f64 {
        serial if serial > most => most - offset,
        serial if serial < least => least + offset,
        serial => serial,
    };
    // With a fraction, rounding it after the gate shows.
    let has_room = !is_whole && bound("multipleOf").is_none() && step == 1.0 && steps > least;
    tidy(steps * step - if has_room { 0.25 } else { 0.0 })
}

fn step(multiple_of: Option<f64>, is_whole: bool, range: f64) -> f64 {
    match multiple_of.filter(|step| *step > 0.0) {
        Some(step) if is_whole => {
            let mut multiples = (1..=1000).map(|times| rounded(step * f64::from(times)));
            multiples.find(|multiple| multiple.fract() == 0.0).unwrap_or(1.0)
        }
        Some(step) => step,
        None if is_whole || !(0.0..STEPS_MIN).contains(&range) => 1.0,
        None => 10f64.powf((range / STEPS_MIN).log10().floor()),
    }
}

/// Without the error that multiplying by a tenth brings in.
fn rounded(number: f64) -> f64 {
    format!("{number:.14e}").parse().unwrap_or(number)
}

fn tidy(number: f64) -> Value {
    let number = if number.fract() == 0.0 { number } else { rounded(number) };
    if number as i64 as f64 == number { json!(number as i64) } else { json!(number) }
}
