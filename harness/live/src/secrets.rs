//! Which variables hold secrets.

use failshut_kernel::secrets::CHARS_MIN;
use percent_encoding::percent_decode_str;

use crate::launch::Launch;
use crate::place::has_placeholder;

/// A word of the name ends in one of these, as in `APIKEY` and `PGPASSWORD`, but not `KEYCLOAK`.
const KEY_WORDS: [&str; 4] = ["KEY", "KEYS", "TOKEN", "TOKENS"];
/// A name that ends in one of these says where a key is to be had.
const PLACE_WORDS: [&str; 7] = ["URL", "URI", "ENDPOINT", "HOST", "PATH", "FILE", "DIR"];
const SURE_WORDS: [&str; 4] = ["SECRET", "PASSWORD", "PASSWD", "PASSPHRASE"];

pub fn inherited() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

pub fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
    let is_key = words.any(|word| KEY_WORDS.iter().any(|key| word.ends_with(key)));
    let is_place = PLACE_WORDS.iter().any(|place| name.ends_with(place));
    is_key && !is_place || SURE_WORDS.iter().any(|word| name.contains(word))
}

/// The variables whose values must not appear in any output, longest value first.
pub fn secrets(launch: &Launch) -> Vec<(String, String)> {
    let mut secrets = Vec::new();
    for (name, value) in inherited().chain(launch.env.iter().cloned()) {
        let password = password_in(&value).map(String::from);
        if (is_secret(&name) || password.is_some()) && !has_placeholder(&value) {
            secrets.push((name, value));
        }
        let decoded = password.as_ref().map(|it| percent_decode_str(it).decode_utf8_lossy().into());
        secrets.extend([password, decoded].into_iter().flatten().map(|it| ("PASSWORD".into(), it)));
    }
    secrets.retain(|(_, value)| value.len() >= CHARS_MIN);
    secrets.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
    secrets
}

/// As in `postgres://user:password@host/db`.
fn password_in(url: &str) -> Option<&str> {
    let authority = url.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

#[cfg(test)]
mod tests {
    use super::is_secret;

    #[test]
    fn a_name_is_secret_by_its_words() {
        for name in ["apiKey", "GH_TOKEN_2", "PGPASSWORD", "SECRET_HOOK_URL", "KEYCLOAK_SECRET"] {
            assert!(is_secret(name), "{name}");
        }
        for name in ["KEYCLOAK_URL", "KEYCLOAK_REALM", "TOKEN_URL", "TOKENIZER", "SSH_KEY_PATH"] {
            assert!(!is_secret(name), "{name}");
        }
    }
}
