//! Keeps secrets out of what is printed and written. A history has them as they were sent, so that
//! no route and no verdict depends on what is hidden.
//!
//! A secret is found by its value if that is `known`, by the name in front of it, or by its shape.

mod known;
mod named;
mod names;
mod shapes;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use known::{hide_from_now, is_telling, show_from_now};
pub use named::named_values;
pub use names::{is_key_variable, is_secret_field, is_secret_variable, words};

pub const IN_ITS_PLACE: &str = "[secret]";

pub fn hidden(text: &str) -> String {
    without(text, [known::places(text), named::places(text), shapes::places(text)].concat())
}

pub fn hide(text: &mut String) {
    *text = hidden(text);
}

/// Leaves what only looks like a secret.
pub fn without_known(text: &str) -> String {
    without(text, known::places(text))
}

/// One secret may be part of another, of which nothing is to be left.
fn without(text: &str, mut places: Vec<Range<usize>>) -> String {
    places.sort_unstable_by_key(|place| place.start);
    let (mut shown, mut done) = (String::new(), 0);
    for place in places {
        if place.start >= done {
            shown.extend([&text[done..place.start], IN_ITS_PLACE]);
        }
        done = done.max(place.end);
    }
    shown + &text[done..]
}
