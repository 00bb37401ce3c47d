//! What the gate and its client agree on about signed verdicts.

use failshut_core::Failure;
use sha2::{Digest, Sha256};

pub const SIGNATURE_HEADER: &str = "x-verdict-signature";

/// What the gate signs: the digest of the request, with its nonce, then the verdict.
pub fn signed_message(request: &[u8], verdict: &[u8]) -> Vec<u8> {
    [&Sha256::digest(request)[..], verdict].concat()
}

pub fn key_bytes(hex: &str) -> Result<[u8; 32], Failure> {
    let bytes = base16ct::mixed::decode_vec(hex).ok().and_then(|bytes| bytes.try_into().ok());
    bytes.ok_or_else(|| Failure::new("a key is 64 hex digits"))
}
