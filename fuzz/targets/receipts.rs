//! The canonical encoding of receipts: it keeps the value, and is the same for any spelling of it.

#![no_main]

use failshut_kernel::judge::canonical::encode;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(encoded) = encode(text) else { return };
    let encoded = String::from_utf8(encoded).expect("the encoding is UTF-8");
    assert_eq!(
        encode(&encoded).ok().as_deref(),
        Some(encoded.as_bytes()),
        "it is not a fixed point"
    );
    // serde_json rounds large integers, reads `-0` as a float and has private keys. It is an oracle
    // for the rest.
    let has_long_number = text.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() > 18);
    if !has_long_number && !text.contains("-0") && !encoded.contains("$serde_json") {
        let value: Value = serde_json::from_str(text).expect("only JSON has an encoding");
        assert_eq!(value.to_string(), encoded);
    }
});
