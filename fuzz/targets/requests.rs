//! Requests to the model and to the MCP server.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    failshut::fuzzing::requests(text);
});
