//! Arguments that are JSON, and not what their schema has.

use serde_json::{Map, Value};

use crate::fault::Misfit;

/// The argument that no schema has.
pub const UNKNOWN_KEY: &str = "failshut_extra";
/// No other argument has this value.
pub const UNKNOWN_VALUE: &str = "xfs7717";

/// `None` if the call has no argument that could be wrong in this way. `beyond` has a value that the
/// schema rules out, for each argument with limits or choices.
pub fn arguments(
    how: Misfit,
    sound: &Map<String, Value>,
    beyond: &[(String, Value)],
) -> Option<Map<String, Value>> {
    let (key, value) = match how {
        Misfit::UnknownKey => (UNKNOWN_KEY.into(), UNKNOWN_VALUE.into()),
        Misfit::WrongType => {
            let number = sound.iter().find(|(_, it)| it.is_number());
            let (key, value) = number.or(sound.iter().find(|(_, it)| it.is_boolean()))?;
            (key.clone(), value.to_string().into())
        }
        Misfit::OutOfRange => beyond.iter().find(|(key, _)| sound.contains_key(key))?.clone(),
    };
    let mut all = sound.clone();
    all.insert(key, value);
    Some(all)
}
