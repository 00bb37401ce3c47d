//! OpenAPI descriptions, HAR files and cassettes: each is refused, or all its replies can be made.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| failshut::fuzzing::replies(bytes));
