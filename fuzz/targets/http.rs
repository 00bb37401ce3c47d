//! The request parser: a request means the same however it is split into packets.

#![no_main]

use failshut_kernel::http::parse_request;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let read = |bytes| parse_request(bytes).map(|request| request.map(|it| (it.path, it.body)));
    let whole = read(bytes);
    let early = (0..bytes.len().min(512)).find_map(|length| read(&bytes[..length]).ok()?);
    if let Some(early) = early {
        assert_eq!(whole, Ok(Some(early)), "a request was taken as complete too soon");
    }
});
