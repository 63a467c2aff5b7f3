//! What every fuzzer does.

use std::fs;
use std::path::Path;

pub use simfed_fuzz_checks::Target;

/// Makes a program the fuzzer of the target that it is named after.
#[macro_export]
macro_rules! fuzzer {
    () => {
        libfuzzer_sys::fuzz_target!(init: $crate::sow(env!("CARGO_BIN_NAME")), |input: &[u8]| {
            $crate::Target::named(env!("CARGO_BIN_NAME")).run_within(std::time::Duration::from_secs(1), input)
        });
    };
}

/// Puts a target's seeds where cargo-fuzz keeps its corpus, unless an earlier run has.
pub fn sow(target: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    if !folder.join("seed-0").exists() {
        fs::create_dir_all(&folder).unwrap();
        for (index, seed) in (Target::named(target).seeds)().iter().enumerate() {
            fs::write(folder.join(format!("seed-{index}")), seed).unwrap();
        }
    }
}
