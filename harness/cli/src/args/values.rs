//! Reads the values of flags, which a settings file spells the same way.

use std::time::Duration;

use failshut_kernel::dialect::Posture;
use failshut_kernel::fault::ClockKind;
use failshut_kernel::report::{Sandboxing, Shard};
use failshut_live::Start;

use crate::audit::Link;

pub fn posture(text: &str) -> Result<Posture, &'static str> {
    match text.trim().to_lowercase().as_str() {
        "closed" => Ok(Posture::Closed),
        "open" => Ok(Posture::Open),
        _ => Err("expected `closed` or `open`"),
    }
}

pub fn clock(text: &str) -> Result<ClockKind, &'static str> {
    match text.trim().to_lowercase().as_str() {
        "virtual" => Ok(ClockKind::Virtual),
        "real" => Ok(ClockKind::Real),
        _ => Err("expected `virtual` or `real`"),
    }
}

pub fn start(text: &str) -> Result<Start, &'static str> {
    match text.trim().to_lowercase().as_str() {
        "fork" => Ok(Start::Fork),
        "cold" => Ok(Start::Cold),
        _ => Err("expected `fork` or `cold`"),
    }
}

pub fn sandbox(text: &str) -> Result<Sandboxing, &'static str> {
    match text.trim().to_lowercase().as_str() {
        "on" => Ok(Sandboxing::On),
        "off" => Ok(Sandboxing::Off),
        _ => Err("expected `on` or `off`"),
    }
}

pub fn duration(text: &str) -> Result<Duration, String> {
    const YEAR: Duration = Duration::from_secs(365 * 86_400);
    if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
        let (minutes, months) = (text.replace('M', "m"), text.replace('M', "month"));
        return Err(format!("`M` is ambiguous: write `{minutes}` for minutes, or `{months}`"));
    }
    match humantime::parse_duration(&text.to_lowercase()).map_err(|error| error.to_string())? {
        Duration::ZERO => Err("it must be more than zero".into()),
        time if time > YEAR => Err("it must be at most a year".into()),
        time => Ok(time),
    }
}

pub fn shard(text: &str) -> Result<Shard, &'static str> {
    let numbers = text
        .split_once('/')
        .and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
    match numbers {
        Some((_, count)) if count > 1024 => Err("there are at most 1024 shards"),
        Some((index, count)) if index < count => Ok(Shard { index, count }),
        _ => Err("expected K/N, with K from 0 to N - 1"),
    }
}

pub fn hash(text: &str) -> Result<String, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    match text.strip_prefix("sha256:").unwrap_or(&text) {
        hex if hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            Ok(format!("sha256:{hex}"))
        }
        _ => Err("expected `sha256:` and 64 hex digits"),
    }
}

pub fn link(text: &str) -> Result<Link, &'static str> {
    let parts = text.split_once(':').and_then(|(seq, rest)| {
        Some((seq.parse::<u64>().ok().filter(|seq| *seq < u64::MAX)?, rest))
    });
    let (seq, rest) = parts.ok_or("expected SEQ:HASH, such as 3:sha256:15ae…")?;
    Ok(Link { seq, hash: hash(rest)? })
}
