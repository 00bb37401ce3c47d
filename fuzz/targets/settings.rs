//! The settings file.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    failshut::fuzzing::settings(text, env!("CARGO_MANIFEST_DIR").as_ref());
});
