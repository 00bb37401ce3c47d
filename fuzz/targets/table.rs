//! Tables of mutants.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    failshut::fuzzing::table(text, env!("CARGO_MANIFEST_DIR").as_ref());
});
