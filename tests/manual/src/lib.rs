//! Has rustdoc compile the programs in the manual. The other checks are in `tests/`.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guide/native-federate.md")]
struct NativeFederate;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guide/test-with-a-capture.md")]
struct TestWithACapture;
