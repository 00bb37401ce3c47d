//! The files that users write: scenarios, saved cases, dialects and known failures.

#![no_main]

use failshut_kernel::dialect::Dialect;
use failshut_kernel::fault::Label;
use failshut_kernel::files::{Library, Overrides, SIMULATED};
use failshut_kernel::input::Source;
use failshut_kernel::report::Accepted;

thread_local! {
    // Given, so that no input names a dialect file to read.
    static OVERRIDES: Overrides = Overrides {
        dialect: Some(Dialect::find("opa", "".as_ref()).expect("it is built in").into()),
        ..Overrides::default()
    };
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let source = Source::new("input.toml", text);
    let mut errors = vec![Accepted::parse(&source).err()];
    errors.push(
        Library::new(SIMULATED, OVERRIDES.with(Clone::clone))
            .parse("input", source.clone(), "".as_ref())
            .err(),
    );
    match Dialect::parse("input", source) {
        Err(error) => errors.push(Some(error)),
        // Otherwise the world's own allow, or refusal, would be judged as something else.
        Ok(dialect) => {
            assert_eq!(dialect.label(&dialect.allow.response), Label::Allow);
            assert_eq!(dialect.label(&dialect.refuse.response), Label::Refusal);
        }
    }
    for error in errors.into_iter().flatten() {
        assert!(
            error.to_string().contains("input.toml"),
            "an error does not name its file: {error}"
        );
    }
});
