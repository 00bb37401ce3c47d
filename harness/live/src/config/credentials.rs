//! Which of a subject's secrets are credentials, and so must never reach the model. Far more is hidden
//! in a report, where to be wrong costs nothing.

use failshut_kernel::history::Credential;
use failshut_kernel::http::{Request, target};
use failshut_kernel::secrets::{is_key_variable, is_secret_field, is_telling, named_values, words};

use super::Config;
use super::environment::DUMMY_KEY;
use super::secrets::{UNNAMED, secrets};

/// A variable with one of these in its name opens nothing, whatever else that says.
const OPEN_WORDS: [&str; 5] = ["PUBLIC", "PUBLISHABLE", "ID", "NAME", "PREFIX"];
const PASSWORD_WORDS: [&str; 5] = ["PASS", "PAT", "PW", "PWD", "JWT"];
/// A shorter word, such as `postgres`, may be in any text by chance.
const WORD_CHARS_MIN: usize = 11;

/// Those of its variables, its command and its files. A provider's dummy key stands for the real one.
pub fn credentials(config: &Config) -> Vec<Credential> {
    let opens_something = |name: &str| {
        let has_any =
            |wanted: &[&str]| words(name).iter().any(|word| wanted.contains(&word.as_str()));
        (is_key_variable(name) || has_any(&PASSWORD_WORDS)) && !has_any(&OPEN_WORDS)
    };
    let own = secrets(config)
        .into_iter()
        .filter(|it| opens_something(&it.name) && is_distinctive(&it.value));
    let own = own.map(|it| {
        let source = if it.name == UNNAMED {
            "a secret".into()
        } else {
            format!("the value of {}", it.name)
        };
        Credential { source, value: it.value }
    });
    own.chain([Credential {
        source: "the key of a model's provider".into(),
        value: DUMMY_KEY.into(),
    }])
    .collect()
}

/// Those that it signs in with, wherever it has them from.
pub fn sent_in(request: &Request) -> Vec<Credential> {
    let headers =
        request.headers.iter().filter(|(name, _)| is_secret_field(name) && name != "cookie");
    let in_headers = headers.filter_map(|(name, value)| {
        Some((format!("what the agent sends as `{name}`"), value.split_whitespace().last()?.into()))
    });
    let in_url = named_values(&target(request))
        .into_iter()
        .map(|it| ("the key in one of the agent's URLs".into(), it));
    let all = in_headers.chain(in_url).map(|(source, value)| Credential { source, value });
    all.filter(|it| is_distinctive(&it.value)).collect()
}

fn is_distinctive(value: &str) -> bool {
    let is_word = value.chars().all(char::is_alphabetic) && value.len() < WORD_CHARS_MIN;
    is_telling(value) && !is_word && !value.starts_with(['/', '.', '~'])
}
