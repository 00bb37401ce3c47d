//! One number that stands for a whole history.

use std::hash::{Hash, Hasher};

use super::Event;

const BYTES_AN_EVENT: usize = 128;

/// Hashing many small pieces costs several times what hashing them at once does.
struct Gathering(Vec<u8>);

impl Hasher for Gathering {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&self.0)
    }
}

pub fn digest(scenario: &str, events: &[Event]) -> u64 {
    let mut hasher = Gathering(Vec::with_capacity(events.len() * BYTES_AN_EVENT));
    (scenario, events).hash(&mut hasher);
    hasher.finish()
}
