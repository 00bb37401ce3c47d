//! Where a subject's secrets come from: its variables, its command, its files and its requests.

mod command;
mod files;

pub use command::in_command;
use failshut_kernel::http::{Request, target};
use failshut_kernel::secrets::{
    hide_from_now, is_secret_field, is_secret_variable, is_telling, named_values,
};
use percent_encoding::percent_decode_str;

use crate::config::{Config, has_placeholder};

/// The name of a secret that is only a part of some value.
pub const UNNAMED: &str = "SECRET";

/// A value that must not appear in any output.
pub struct Secret {
    /// That of a variable which has it, or could be given it.
    pub name: String,
    pub value: String,
}

impl Secret {
    /// What comes before and after it in a word of a command. A short one counts only as a whole value.
    pub fn around<'a>(&self, word: &'a str) -> Option<(&'a str, &'a str)> {
        if is_telling(&self.value) {
            return word.split_once(&self.value);
        }
        let before = word.strip_suffix(&self.value)?;
        (before.is_empty() || before.ends_with('=')).then_some((before, ""))
    }
}

pub fn inherited() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

/// Longest value first.
pub fn secrets(config: &Config) -> Vec<Secret> {
    let variables = inherited().chain(config.env.iter().cloned());
    let mut all: Vec<Secret> =
        variables.flat_map(|(name, value)| in_variable(&name, &value)).collect();
    all.extend(files::around(config));
    let headers = config.service.iter().flat_map(|service| &service.headers);
    all.extend(
        headers
            .filter(|(name, _)| is_secret_field(name))
            .flat_map(|(name, it)| in_secret(name, it)),
    );
    all.retain(|secret| is_telling(&secret.value));
    all.extend(in_command(&config.command));
    all.sort_by_key(|secret| std::cmp::Reverse(secret.value.len()));
    all
}

/// What a subject sends under a secret's name is hidden wherever else it shows, as in a traceback.
pub fn learn_from(request: &Request, with_body: bool) {
    let headers = request.headers.iter().filter(|(name, _)| is_secret_field(name));
    hide_from_now(headers.map(|(_, value)| value.as_str()));
    let body = String::from_utf8_lossy(if with_body { &request.body } else { &[] });
    let named = [target(request), body].map(|text| named_values(&text));
    hide_from_now(named.iter().flatten().map(String::as_str));
}

fn in_variable(name: &str, value: &str) -> Vec<Secret> {
    let has_scheme = value.starts_with("Bearer ");
    let is_secret = is_secret_variable(name) || password_in(value).is_some() || has_scheme;
    match files::named_by(name, value) {
        Some(content) => in_secret(UNNAMED, &content),
        None if is_secret => in_secret(name, value),
        None => parts_of(value),
    }
}

/// The value itself, or of a template what may be a key in its path, and its parts.
fn in_secret(name: &str, value: &str) -> Vec<Secret> {
    let is_key =
        |part: &&str| !has_placeholder(part) && part.contains(|c: char| c.is_ascii_digit());
    let (name, own) = match has_placeholder(value) {
        true => (UNNAMED, value.split('/').filter(is_key).collect()),
        false => (name, vec![value]),
    };
    let own = own.into_iter().map(|value| Secret { name: name.into(), value: value.into() });
    own.chain(parts_of(value)).collect()
}

/// The secrets inside a URL, JSON or a connection string.
fn parts_of(value: &str) -> Vec<Secret> {
    let passwords = password_in(value).into_iter();
    let passwords =
        passwords.flat_map(|it| [it.into(), percent_decode_str(it).decode_utf8_lossy().into()]);
    let passwords = passwords.map(|value| Secret { name: "PASSWORD".into(), value });
    let named = named_values(value).into_iter().map(|value| Secret { name: UNNAMED.into(), value });
    passwords.chain(named).collect()
}

/// As in `postgres://user:password@host/db`.
fn password_in(url: &str) -> Option<&str> {
    let authority = url.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}
