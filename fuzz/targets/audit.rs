//! Receipt and event logs.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    failshut::fuzzing::audit(bytes);
});
