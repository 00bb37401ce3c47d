//! Finds who made a retry, from the stacks of two attempts.

use super::Frame;

/// The frame that made both attempts, as it stands at the second.
pub(super) fn retrier<'a>(
    first: &[Frame],
    second: &'a [Frame],
    is_looping: impl Fn(&Frame) -> bool,
) -> Option<&'a Frame> {
    if second.first()?.id.is_some() {
        let shared = second.iter().position(|it| first.iter().any(|other| other.id == it.id))?;
        return callback_within(&second[..=shared], first).or(second.get(shared));
    }
    let mut inner = second.iter().take_while(|it| !it.is_own());
    if let Some(plugin) = inner.find(|it| first.iter().all(|other| other.package() != it.package()))
    {
        return Some(plugin);
    }
    // Node loses the outer frames of a call that has waited, so only the inner ones can be compared.
    for (earlier, frame) in first.iter().zip(second) {
        if earlier != frame {
            let is_inside_package = !frame.is_own()
                && second.iter().take_while(|it| *it != frame).all(|it| !it.is_own());
            let is_other_line = frame.is_own() && earlier.file == frame.file;
            return (is_inside_package || is_other_line).then_some(frame);
        }
        if frame.is_own() && is_looping(frame) {
            return Some(frame);
        }
    }
    None
}

/// A package may hand an error to a function of the user's, which then makes the call again.
fn callback_within<'a>(inner: &'a [Frame], first: &[Frame]) -> Option<&'a Frame> {
    let shared = inner.last().filter(|it| !it.is_own())?;
    let own_at_first = first.iter().take_while(|it| it.id != shared.id).filter(|it| it.is_own());
    inner.iter().filter(|it| it.is_own()).skip(own_at_first.count()).last()
}

#[test]
fn a_retry_is_given_to_whoever_made_both_attempts_or_to_nobody() {
    // Each frame is `FILE:LINE`. `*` marks a line in a loop, and `#` gives the id that Python has.
    let check = |first: &str, second: &str, expected: Option<&str>| {
        let frame = |word: &str| {
            let (word, id) =
                word.split_once('#').map_or((word, None), |(it, id)| (it, Some(id.into())));
            let (file, line) = word.split_once(':').unwrap();
            let file =
                if file == "own" { file.into() } else { format!("/node_modules/{file}/a.js") };
            let column = usize::from(line.ends_with('*'));
            Frame { file, line: line.trim_end_matches('*').parse().unwrap(), column, id }
        };
        let [one, other] = [first, second].map(|it| Vec::from_iter(it.split(' ').map(frame)));
        let found = retrier(&one, &other, |it| it.column == 1);
        assert_eq!(found, expected.map(frame).as_ref(), "{first}, then {second}");
    };
    check("own:1 own:5* ai:9", "own:1 own:5* ai:7", Some("own:5*"));
    check("own:1 own:5", "own:1 own:7", Some("own:7"));
    check("sdk:1 sdk:2 own:5*", "sdk:1 sdk:3 own:5*", Some("sdk:3"));
    check("sdk:1 own:5*", "sdk:1 own:5*", Some("own:5*"));
    check("sdk:1 sdk:2 own:5", "sdk:1 sdk:3 plugin:4 own:5", Some("plugin:4"));
    check("own:1 own:5", "own:1 ai:7", None);
    check("sdk:1 own:5", "sdk:1 own:5", None);
    check("own:1#a sdk:2#b own:9#c", "own:1#d sdk:3#b own:9#c", Some("sdk:3#b"));
    check("own:1#a sdk:2#b own:9#c", "own:1#d own:6#e sdk:3#b own:9#c", Some("own:6#e"));
    check("own:1#a own:8#b", "own:1#d own:6#e own:9#b", Some("own:9#b"));
    check("own:1#a sdk:2#b", "own:1#c sdk:2#d", None);
}
