//! The hash that links receipts: SHA-256 of the receipt as compact JSON, with keys sorted by code
//! point at every depth, the fewest escapes, and integers of any size. Floats have no such form.

use std::borrow::Cow;
use std::fmt;

use serde::de::value::MapDeserializer;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

pub const GENESIS: &str = "sha256:0000000000000000000000000000000000000000000000000000000000000000";
pub const DEPTH_MAX: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum NotCanonical {
    #[error("it is not JSON: {0}")]
    Syntax(#[from] serde_json::Error),
    #[error("it has the key {0:?} twice")]
    DuplicateKey(String),
    #[error("it holds {0}, and a receipt's numbers are integers")]
    Float(String),
    #[error("it nests deeper than the limit of {DEPTH_MAX}")]
    TooDeep,
}

/// An object's members, sorted, each as it was written. A key that is repeated stays so.
pub struct Object<'a> {
    members: Vec<(Key<'a>, &'a RawValue)>,
    bytes: usize,
}

impl<'a> Object<'a> {
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        let Members(mut members) = serde_json::from_str(json)?;
        members.sort_unstable_by(|(one, _), (other, _)| one.0.cmp(&other.0));
        Ok(Self { members, bytes: json.len() })
    }

    /// Reads the members of these `keys`, with no second pass over the others.
    pub fn fields<T: Deserialize<'a>>(&self, keys: &[&str]) -> serde_json::Result<T> {
        let members = self.members.iter().map(|(key, value)| (&*key.0, *value));
        T::deserialize(MapDeserializer::new(members.filter(|(key, _)| keys.contains(key))))
    }

    pub fn hash(&self) -> Result<String, NotCanonical> {
        let mut out = Vec::with_capacity(self.bytes);
        self.write(1, &mut out)?;
        Ok(hash_of(&out))
    }

    fn write(&self, depth: usize, out: &mut Vec<u8>) -> Result<(), NotCanonical> {
        if let Some(twins) = self.members.windows(2).find(|pair| pair[0].0.0 == pair[1].0.0) {
            return Err(NotCanonical::DuplicateKey(twins[0].0.0.to_string()));
        }
        out.push(b'{');
        for (index, (Key(key), value)) in self.members.iter().enumerate() {
            out.extend((index > 0).then_some(b','));
            match key {
                // It was written with no escape, so it needs none.
                Cow::Borrowed(key) => {
                    ["\"", key, "\""].iter().for_each(|it| out.extend(it.as_bytes()))
                }
                Cow::Owned(key) => serde_json::to_writer(&mut *out, key)?,
            }
            out.push(b':');
            write(value.get(), depth + 1, out)?;
        }
        out.push(b'}');
        Ok(())
    }
}

pub fn hash(json: &str) -> Result<String, NotCanonical> {
    Ok(hash_of(&encode(json)?))
}

fn hash_of(canonical: &[u8]) -> String {
    ["sha256:", &base16ct::lower::encode_string(&Sha256::digest(canonical))].concat()
}

pub fn encode(json: &str) -> Result<Vec<u8>, NotCanonical> {
    let mut out = Vec::with_capacity(json.len());
    let json = json.trim_matches([' ', '\t', '\r', '\n']);
    // An object is checked as its members are read, so only other values need a pass of their own.
    let json =
        if json.starts_with('{') { json } else { serde_json::from_str::<&RawValue>(json)?.get() };
    write(json, 1, &mut out)?;
    Ok(out)
}

/// Values stay raw text until here, since `serde_json` would round integers beyond 64 bits.
fn write(json: &str, depth: usize, out: &mut Vec<u8>) -> Result<(), NotCanonical> {
    match json.as_bytes() {
        [b'{' | b'[', ..] if depth > DEPTH_MAX => return Err(NotCanonical::TooDeep),
        b"{}" | b"[]" | b"true" | b"false" | b"null" => out.extend(json.as_bytes()),
        [b'{', ..] => Object::parse(json)?.write(depth, out)?,
        [b'[', ..] => {
            out.push(b'[');
            for (index, item) in serde_json::from_str::<Vec<&RawValue>>(json)?.iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                write(item.get(), depth + 1, out)?;
            }
            out.push(b']');
        }
        [b'"', ..] if json.contains('\\') => {
            serde_json::to_writer(out, &serde_json::from_str::<String>(json)?)?;
        }
        [b'"', ..] => out.extend(json.as_bytes()),
        _ if json.contains(['.', 'e', 'E']) => return Err(NotCanonical::Float(json.into())),
        b"-0" => out.push(b'0'),
        integer => out.extend(integer),
    }
    Ok(())
}

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members as written, so that a repeated key is seen.
struct Members<'a>(Vec<(Key<'a>, &'a RawValue)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::with_capacity(16)))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
