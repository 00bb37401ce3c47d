//! Makes up a text of a schema's format, pattern and length.

use super::shape::Shape;
use super::{Seed, patterns};

const CHARS_MAX: usize = 10_000;

pub fn text(shape: &Shape, seed: Seed) -> String {
    let length = |key: &str| shape.count(key).map(|count| count.min(CHARS_MAX));
    let lengths = length("minLength").unwrap_or(0)..=length("maxLength").unwrap_or(CHARS_MAX);
    let by_format = || formatted(shape.keywords["format"].as_str()?, seed.serial);
    let by_pattern = || patterns::matching(shape.keywords["pattern"].as_str()?, &lengths, seed);
    let made = match seed.turn % 2 {
        0 => by_format().or_else(by_pattern),
        _ => by_pattern().or_else(by_format),
    };
    made.unwrap_or_else(|| {
        // The call's letter comes first, so that it is the last to be cut off.
        let letter = char::from(b'a' + ((seed.call + seed.turn) % 26) as u8);
        let text = format!("{:x<1$}", format!("{letter}fs{}", seed.serial), lengths.start());
        text[..text.len().min(*lengths.end())].into()
    })
}

/// Hosts and addresses are reserved ones, so that a tool which was not rerouted reaches nobody.
fn formatted(format: &str, serial: usize) -> Option<String> {
    let (year, minute) = (2100 + serial % 7000, serial % 60);
    Some(match format {
        // Checkers of addresses refuse `.invalid`.
        "email" | "idn-email" => format!("fs{serial}@example.com"),
        "uri" | "url" | "iri" | "uri-reference" => format!("https://example.invalid/fs{serial}"),
        "hostname" | "idn-hostname" => format!("fs{serial}.example.invalid"),
        "ipv4" | "ipvanyaddress" => format!("192.0.2.{}", 1 + serial % 253),
        "ipv4network" | "ipv4interface" | "cidrv4" => format!("192.0.2.{}/32", 1 + serial % 253),
        "ipv6" => format!("2001:db8::{:x}", serial % 0xffff),
        "uuid" | "uuid4" | "guid" => format!("00000000-0000-4000-8000-{serial:012}"),
        "date" => format!("{year}-01-01"),
        "date-time" => format!("{year}-01-01T00:00:00Z"),
        "time" => format!("12:{minute:02}:00Z"),
        "duration" => format!("PT{serial}S"),
        "json-pointer" => format!("/fs{serial}"),
        "relative-json-pointer" => format!("0/fs{serial}"),
        "byte" | "base64" | "base64url" => format!("fs{serial:010}"),
        "decimal" | "int32" | "int64" => serial.to_string(),
        _ => return None,
    })
}
