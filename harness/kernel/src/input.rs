//! Reads the files that users write, and words what is wrong with them.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

const FILE_BYTES_MAX: u64 = 1 << 20;

/// Bad input. Its text names the cause and, for a file, the place.
#[derive(Clone, thiserror::Error)]
#[error("error: {0}")]
pub struct InputError(String);

impl InputError {
    #[doc(hidden)]
    pub fn new(message: impl std::fmt::Display) -> Self {
        Self(message.to_string())
    }

    /// What it says, to be quoted in another message.
    #[doc(hidden)]
    pub fn message(&self) -> &str {
        &self.0
    }

    /// A name that is none of `known`.
    #[doc(hidden)]
    pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        Self::new(format!("unknown {what} `{}`: {}", name.escape_debug(), suggest(name, known)))
    }
}

// `unwrap` in a user's test prints this form, and should show the snippet as it is.
impl std::fmt::Debug for InputError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\n{self}")
    }
}

/// The text of one file, with the name to show in errors.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn new(name: impl Into<String>, text: &str) -> Self {
        Self { name: name.into(), text: text.replace("\r\n", "\n") }
    }

    pub fn read(path: &Path) -> Result<Self, InputError> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| as_utf8(file).take(FILE_BYTES_MAX + 1).read_to_end(&mut bytes))
            .map_err(|error| InputError::new(format!("cannot read {name}: {error}")))?;
        if bytes.len() as u64 > FILE_BYTES_MAX {
            return Err(InputError::new(format!("{name} is over the limit of 1 MiB")));
        }
        let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let good = text.split('\0').next().unwrap_or_default();
        if good.len() < bytes.len() {
            let line = good.matches('\n').count() + 1;
            return Err(InputError::new(format!(
                "{name}:{line} is not UTF-8 text: save the file as UTF-8"
            )));
        }
        Ok(Self::new(name, text))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, InputError> {
        let mut root = DeTable::parse(&self.text).map_err(|error| self.toml_error(&error))?;
        // A subject's own settings are handed on as TOML, dates and all.
        let values = root.get_mut().iter_mut().filter(|(key, _)| key.get_ref() != "settings");
        values.for_each(|(_, value)| self.dates_to_text(value));
        T::deserialize(toml::Deserializer::from(root)).map_err(|error| self.toml_error(&error))
    }

    /// JSON has no dates, so one stands for its text as it was typed.
    fn dates_to_text<'a>(&'a self, value: &mut Spanned<DeValue<'a>>) {
        let typed = self.text.get(value.span()).unwrap_or_default();
        match value.get_mut() {
            date @ DeValue::Datetime(_) => *date = DeValue::String(typed.into()),
            DeValue::Array(items) => items.iter_mut().for_each(|it| self.dates_to_text(it)),
            DeValue::Table(table) => table.iter_mut().for_each(|(_, it)| self.dates_to_text(it)),
            _ => {}
        }
    }

    pub(crate) fn toml_error(&self, error: &toml::de::Error) -> InputError {
        let message = error.message();
        for (prefix, what) in [("unknown field", "key"), ("unknown variant", "value")] {
            let mut quoted = message.split('`').skip(1).step_by(2);
            if let (true, Some(name)) = (message.starts_with(prefix), quoted.next()) {
                let span = error.span().or_else(|| self.find(name));
                return self.render(
                    &format!("unknown {what} `{name}`"),
                    span,
                    &suggest(name, quoted),
                );
            }
        }
        let message = message.replacen("missing field", "missing key", 1);
        self.render(&message, error.span().filter(|span| span.end > 0), "")
    }

    /// An error that points at the first use of `word` in the file.
    pub fn error_at(&self, word: &str, message: &str) -> InputError {
        self.render(message, self.find(word), "")
    }

    /// An error that points at these bytes of the file.
    pub fn error_in(&self, span: Range<usize>, message: &str) -> InputError {
        self.render(message, Some(span), "")
    }

    pub fn unknown<'a>(
        &self,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> InputError {
        self.render(&format!("unknown {what} `{name}`"), self.find(name), &suggest(name, known))
    }

    pub fn require_known<'a>(
        &self,
        what: &str,
        name: &str,
        known: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<(), InputError> {
        if known.clone().any(|other| other == name) {
            return Ok(());
        }
        Err(self.unknown(what, name, known))
    }

    /// Refuses a file from a later failshut, whose meaning this one cannot know.
    pub fn require_format(&self, format: u32) -> Result<(), InputError> {
        if format == 1 {
            return Ok(());
        }
        Err(self.error_at("format", &format!("this failshut reads format 1, not {format}")))
    }

    fn find(&self, word: &str) -> Option<Range<usize>> {
        let start = (self.text.find(&format!("\"{word}\"")).map(|quote| quote + 1))
            .or_else(|| self.text.find(&format!("{word} =")))
            .or_else(|| self.text.find(word))?;
        Some(start..start + word.len())
    }

    fn render(&self, title: &str, span: Option<Range<usize>>, cure: &str) -> InputError {
        let Some(span) = span.filter(|span| self.text.get(span.clone()).is_some()) else {
            let colon = if cure.is_empty() { "" } else { ": " };
            return InputError::new(format!("{}: {title}{colon}{cure}", self.name));
        };
        let snippet = Snippet::source(&self.text)
            .path(&self.name)
            .annotation(AnnotationKind::Primary.span(span).label(cure));
        let title = Level::ERROR.no_name().primary_title(title);
        InputError(Renderer::plain().render(&[title.element(snippet)]))
    }
}

/// Takes UTF-8, or UTF-16 behind a byte order mark, as PowerShell writes it.
pub fn as_utf8(source: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source)
}

fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let distances = known.iter().map(|other| (strsim::damerau_levenshtein(name, other), other));
    match distances.min() {
        None => "none is defined".into(),
        Some((edits, nearest)) if edits <= name.len().div_ceil(3) => {
            format!("did you mean `{nearest}`?")
        }
        Some(_) if known.len() > 40 => "see `failshut list`".into(),
        Some(_) => format!("expected one of {}", known.join(", ")),
    }
}

/// The format of a file that states none.
pub(crate) fn first_format() -> u32 {
    1
}

/// The default of a key that is on unless a file turns it off.
pub(crate) fn yes() -> bool {
    true
}
