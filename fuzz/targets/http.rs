//! The transport: whatever comes on a connection, that ends, and the history can be judged.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| failshut::fuzzing::connection(bytes));
