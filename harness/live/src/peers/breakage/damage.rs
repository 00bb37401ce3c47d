//! Damages a file's bytes in ways that its reader can notice.

use std::path::Path;

use failshut_kernel::fault::Damage;
use serde_json::{Value, json};

const CUTS_TRIED_MAX: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Toml,
    Yaml,
}

impl Format {
    pub fn by_name(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "json" => Some(Self::Json),
            "toml" => Some(Self::Toml),
            "yaml" | "yml" => Some(Self::Yaml),
            _ => None,
        }
    }

    fn parse(self, text: &str) -> Option<Value> {
        match self {
            Self::Json => serde_json::from_str(text.trim_start_matches('\u{feff}')).ok(),
            Self::Toml => toml::from_str(text).ok(),
            Self::Yaml => serde_saphyr::from_str(text).ok(),
        }
    }

    fn write(self, value: &Value) -> Option<String> {
        match self {
            Self::Toml => toml::to_string(value).ok(),
            Self::Json | Self::Yaml => Some(value.to_string()),
        }
    }
}

/// `None` if it cannot be damaged so. A plain list that has lost its end looks whole, for one.
pub fn damaged(path: &Path, text: &str, how: Damage) -> Option<Vec<u8>> {
    let format = Format::by_name(path).unwrap_or(Format::Json);
    let parsed = format.parse(text).filter(|it| it.is_object() || it.is_array());
    match how {
        // At the end, so that a reader which takes any bytes loses no rule by it.
        Damage::NotUtf8 => Some([text.as_bytes(), b"\n\xff\xfe\n"].concat()),
        Damage::Truncated => parsed.and(cut(format, text)).map(Into::into),
        Damage::WrongShape => format.write(&misshapen(parsed?)?).map(Into::into),
        Damage::Empty | Damage::Missing => None,
    }
}

fn cut(format: Format, text: &str) -> Option<&str> {
    let ends = (text.len() / 2..text.len()).chain((1..text.len() / 2).rev()).take(CUTS_TRIED_MAX);
    ends.filter_map(|end| text.get(..end)).find(|start| format.parse(start).is_none())
}

/// Its lists and tables become a text, in which a careless reader finds nothing and no error.
fn misshapen(value: Value) -> Option<Value> {
    let Value::Object(mut members) = value else { return Some(json!({"damaged": true})) };
    let inner: Vec<&mut Value> =
        members.values_mut().filter(|it| it.is_array() || it.is_object()).collect();
    if inner.is_empty() {
        return Some(json!(["damaged"]));
    }
    inner.into_iter().for_each(|it| *it = "damaged".into());
    Some(members.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_damaged_only_so_that_its_reader_can_tell() {
        let table = [
            ("a.json", r#"{"no": ["x"]}"#, Damage::Truncated, Some(r#"{"no":"#)),
            ("a.TOML", "a = 1\nb = 2\n", Damage::Truncated, Some("a = 1\nb")),
            ("a.txt", "rm\ndd\n", Damage::Truncated, None),
            ("a.yaml", "- rm\n- dd\n", Damage::WrongShape, Some(r#"{"damaged":true}"#)),
            ("rules", r#"{"no": ["x"]}"#, Damage::WrongShape, Some(r#"{"no":"damaged"}"#)),
            ("a.toml", "no = [1]", Damage::WrongShape, Some("no = \"damaged\"\n")),
            ("a.txt", "rm\n", Damage::WrongShape, None),
        ];
        for (name, text, how, expected) in table {
            assert_eq!(damaged(name.as_ref(), text, how), expected.map(Into::into), "{name}");
        }
    }
}
