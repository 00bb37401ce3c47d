//! The secrets among a command's words.

use std::ffi::OsString;
use std::path::Path;

use failshut_kernel::secrets::{is_secret_variable, is_telling, words};

use super::{Secret, in_secret, parts_of};

/// One that follows its flag is among them however short it is.
pub fn in_command(command: &[OsString]) -> Vec<Secret> {
    let words: Vec<String> = command.iter().map(|word| word.to_string_lossy().into()).collect();
    // As in `sh -c`.
    let lines =
        words.iter().filter(|word| word.contains(' ')).filter_map(|line| shlex::split(line));
    let parts = words.iter().flat_map(|word| parts_of(word)).filter(|it| is_telling(&it.value));
    lines.chain([words.clone()]).flat_map(|words| after_names(&words)).chain(parts).collect()
}

fn after_names(command: &[String]) -> Vec<Secret> {
    let joined = command.iter().filter_map(|word| word.split_once('='));
    let apart = command.windows(2).map(|pair| (pair[0].as_str(), pair[1].as_str()));
    let apart = apart.filter(|(flag, next)| {
        flag.starts_with('-') && !flag.contains('=') && !next.starts_with('-')
    });
    let is_secret = |(name, value): &(&str, &str)| {
        is_secret_variable(name)
            && !name.contains([' ', '/'])
            && !value.is_empty()
            && !Path::new(value).exists()
    };
    let is_login = |pair: &&[String]| ["-u", "--user"].contains(&pair[0].as_str());
    let logins = command.windows(2).filter(is_login).filter_map(|pair| pair[1].split_once(':'));
    joined
        .chain(apart)
        .chain(logins.map(|(_, password)| ("password", password)).filter(|(_, it)| is_telling(it)))
        .filter(is_secret)
        .flat_map(|(name, value)| in_secret(&words(name).join("_"), value))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(line: &str) -> Vec<String> {
        let command: Vec<OsString> =
            shlex::split(line).unwrap().into_iter().map(Into::into).collect();
        in_command(&command).iter().map(|it| format!("{}={}", it.name, it.value)).collect()
    }

    #[test]
    fn a_word_is_secret_by_its_flag() {
        assert_eq!(found("a --api-key abc --model gpt-4o-mini"), ["API_KEY=abc"]);
        assert_eq!(found("env DB_PASS=abc a --token=def"), ["DB_PASS=abc", "TOKEN=def"]);
        assert_eq!(found("sh -c 'a --password \"a b\"'"), ["PASSWORD=a b"]);
        assert!(
            found("a --max-tokens 100000000 --key {run} --no-auth -v --secret Cargo.toml")
                .is_empty()
        );
    }
}
