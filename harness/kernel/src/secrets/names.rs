//! Which names stand for secrets.

const SURE: [&str; 4] = ["SECRET", "PASSWORD", "PASSWD", "PASSPHRASE"];
/// A name that ends in one of these words holds a secret.
const LAST_WORDS: [&str; 16] = [
    "APIKEY",
    "AUTH",
    "AUTHORIZATION",
    "BEARER",
    "COOKIE",
    "CREDENTIAL",
    "CREDENTIALS",
    "CREDS",
    "DSN",
    "JWT",
    "PASS",
    "PAT",
    "PW",
    "PWD",
    "SALT",
    "WEBHOOK",
];
/// So does a variable that has one of these anywhere, such as `SLACK_WEBHOOK_URL`.
const ANY_WORDS: [&str; 5] = ["CREDENTIALS", "DSN", "PASS", "PAT", "WEBHOOK"];
/// A word of the name ends in one of these, as in `APIKEY`, but not `KEYCLOAK`.
const KEY_WORDS: [&str; 4] = ["KEY", "KEYS", "TOKEN", "TOKENS"];
/// A name that ends in one of these says where a key is to be had.
const PLACE_WORDS: [&str; 7] = ["URL", "URI", "ENDPOINT", "HOST", "PATH", "FILE", "DIR"];
/// A key or a token after one of these opens nothing.
const PLAIN_KINDS: [&str; 14] = [
    "CACHE",
    "CONTINUATION",
    "DEDUP",
    "DEDUPE",
    "IDEMPOTENCY",
    "ISSUE",
    "MAX",
    "NEXT",
    "PAGE",
    "PARTITION",
    "PRIMARY",
    "PROJECT",
    "SORT",
    "SYNC",
];
/// Among a request's fields most keys are plain, and one after these is not.
const SECRET_KINDS: [&str; 15] = [
    "ACCESS",
    "ACCOUNT",
    "ADMIN",
    "API",
    "APP",
    "AUTH",
    "CLIENT",
    "CONSUMER",
    "ENCRYPTION",
    "LICENSE",
    "MASTER",
    "PRIVATE",
    "SECRET",
    "SIGNING",
    "SUBSCRIPTION",
];
/// The shell's own, and the first word of a passing run's last line.
const NO_SECRETS: [&str; 2] = ["PWD", "PASS"];

/// In capitals, whether the name was `snake_case`, `kebab-case` or `camelCase`.
pub fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut before) = (String::new(), ' ');
    for c in name.chars() {
        spaced.extend((before.is_lowercase() && c.is_uppercase()).then_some(' '));
        spaced.push(if c.is_ascii_alphabetic() { c.to_ascii_uppercase() } else { ' ' });
        before = c;
    }
    spaced.split_whitespace().map(Into::into).collect()
}

/// A variable that holds a key or a password itself, so that a dummy can take its place.
pub fn is_key_variable(name: &str) -> bool {
    let (words, name) = (words(name), name.to_ascii_uppercase());
    let is_key = words.iter().any(|word| KEY_WORDS.iter().any(|key| word.ends_with(key)));
    let is_place = PLACE_WORDS.iter().any(|place| name.ends_with(place));
    let is_plain = matches!(&words[..], [.., kind, _] if PLAIN_KINDS.contains(&kind.as_str()));
    is_key && !is_place && !is_plain || SURE.iter().any(|word| name.contains(word))
}

/// A variable, or a flag of a command.
pub fn is_secret_variable(name: &str) -> bool {
    let has_word = words(name).iter().any(|word| ANY_WORDS.contains(&word.as_str()));
    is_key_variable(name) || is_secret_field(name) || has_word
}

/// An argument, a header, or a key in a file.
pub fn is_secret_field(name: &str) -> bool {
    let words = words(name);
    let (kind, last) = match &words[..] {
        [] => return false,
        [last] => ("", last.as_str()),
        [.., kind, last] => (kind.as_str(), last.as_str()),
    };
    match last {
        _ if NO_SECRETS.contains(&name) => false,
        "KEY" if name.contains(char::is_lowercase) || kind.is_empty() => {
            SECRET_KINDS.contains(&kind)
        }
        "KEY" | "TOKEN" => !PLAIN_KINDS.contains(&kind),
        "STRING" => kind == "CONNECTION",
        "URL" => kind == "WEBHOOK",
        _ => {
            LAST_WORDS.contains(&last)
                || SURE.iter().chain(&["TOKEN"]).any(|word| last.ends_with(word))
        }
    }
}
