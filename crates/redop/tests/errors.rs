//! What the macros refuse, and how it reads. `TRYBUILD=overwrite` updates the expected messages.

#[test]
fn refusals() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
