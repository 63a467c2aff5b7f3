//! The fuzzers' checks, on their seeds and on the inputs with which they have found faults.

use std::fs;
use std::path::Path;

use simfed_fuzz_checks::{TARGETS, Target};

#[test]
fn seeds_pass_and_get_past_the_first_checks() {
    for target in TARGETS {
        let seeds = (target.seeds)();
        let accepted = seeds.iter().filter(|seed| target.run(seed) > 0).count();
        assert!(accepted > seeds.len() / 2, "{}: only {accepted} of {} seeds are of use", target.name, seeds.len());
    }
}

#[test]
fn faults_that_were_found_stay_fixed() {
    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    for folder in entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../regressions")) {
        let target = Target::named(folder.file_name().unwrap().to_str().unwrap());
        for file in entries(&folder) {
            println!("{}", file.display());
            target.run(&fs::read(file).unwrap());
        }
    }
}

#[test]
fn a_long_name_in_a_subtree_file_is_a_fault_with_a_short_message() {
    let file = format!(r#"{{"simfed_subtree": 1, "{}": 0}}"#, "é".repeat(10_000));
    assert_eq!(Target::named("stored").run(file.as_bytes()), 0);
}
