//! Files of names in SISO-REF-010's format. An input is a file.

use simfed_pdus::names::{Names, uid};

use crate::check_message;

const PRIVATE: &str = include_str!("linked/private.xml");
/// The types that the seed names, or that its enumerations apply to.
const TYPES: [&str; 4] = ["1.2.225.1.200.12.1", "1.2.225.240.7.1.0", "1.3.1.240.9.0.0", "0.0.0.0.0.0.0"];

pub fn seeds() -> Vec<Vec<u8>> {
    let short: String = PRIVATE.lines().map(str::trim).collect();
    vec![format!("\u{feff}{short}").encode_utf16().flat_map(u16::to_le_bytes).collect(), short.into()]
}

pub fn check(input: &[u8]) -> usize {
    let Ok(names) = Names::with_xml(input).inspect_err(check_message) else { return 0 };
    let check_name = |name: &str| assert!(!name.contains(char::is_control), "{name:?}");
    for uid in [6, uid::KIND, 9000] {
        for (value, name) in names.values(uid) {
            assert_eq!(names.value(uid, value), Some(name));
            check_name(name);
        }
        names.value(uid, 115).into_iter().for_each(check_name);
    }
    for entity_type in TYPES {
        check_name(&names.entity_type(entity_type.parse().unwrap()).to_string());
    }
    1
}
