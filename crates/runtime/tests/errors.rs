//! The calls that do not compile, and how that reads. `TRYBUILD=overwrite` updates the expected messages.

#[test]
fn misused_calls() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
