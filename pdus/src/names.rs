//! Names for enumerated values and entity types, from SISO-REF-010.
//!
//! The built-in table is derived from version 35. Reprinted with permission from SISO Inc.
//!
//! ```
//! use simfed_pdus::dis::Force;
//! use simfed_pdus::names::Names;
//!
//! let names = Names::builtin();
//! assert_eq!(names.value(Force::UID, 2), Some("Opposing"));
//!
//! let name = names.entity_type("1.2.225.1.3.3.99".parse()?);
//! assert_eq!((name.to_string().as_str(), name.is_exact()), ("F-16C", false));
//! assert_eq!(name.nearest().to_string(), "1.2.225.1.3.3.0");
//! # Ok::<(), simfed_pdus::dis::ParseIdError>(())
//! ```
//!
//! To move to a newer edition, run `cargo run -p simfed-pdus --example names_table -- SISO-REF-010.xml` and put its
//! output in `pdus/src/names/siso.bin`.

mod applicability;
mod json;
mod table;
mod types;
mod walk;
mod xml;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock};

use applicability::Applicability;
pub use json::JsonNames;
use table::{Key, Section, Table};
pub use types::{TypeName, pack};
pub use xml::XmlError;

/// The UIDs of the tables that name the parts of a type.
pub mod uid {
    pub const KIND: u16 = 7;
    pub const PLATFORM_DOMAIN: u16 = 8;
    pub const MUNITION_DOMAIN: u16 = 14;
    pub const COUNTRY: u16 = 29;
    pub const ENTITY_TYPES: u16 = 30;
    pub const AGGREGATE_KIND: u16 = 206;
    pub const AGGREGATE_TYPES: u16 = 207;
    pub const AGGREGATE_SUBCATEGORY: u16 = 208;
    pub const AGGREGATE_SPECIFIC: u16 = 209;
}

static BUILTIN_TABLE: LazyLock<Table> = LazyLock::new(|| Table::packed(include_bytes!("names/siso.bin")));

/// A source of names. Every name is one line, with no control characters. Clones share their memory.
#[derive(Clone)]
pub struct Names {
    overlay: Option<Arc<Table>>,
    applicability: OnceLock<Arc<[Applicability]>>,
}

impl Names {
    /// The built-in names. Nothing is unpacked until it is asked for, and then only its neighbourhood.
    pub fn builtin() -> &'static Self {
        static BUILTIN: Names = Names { overlay: None, applicability: OnceLock::new() };
        &BUILTIN
    }

    /// The built-in names with an XML file in SISO-REF-010's format laid over them: a newer edition, or a few private
    /// additions. Where both name something, the file wins.
    pub fn with_xml(xml: &[u8]) -> Result<Self, XmlError> {
        Ok(Self { overlay: Some(Arc::new(Table::new(xml::read(xml)?))), applicability: OnceLock::new() })
    }

    /// The name of a value in the enumeration with this UID, or else of the narrowest range that holds it.
    pub fn value(&self, uid: u16, value: u32) -> Option<&str> {
        self.tables().find_map(|table| {
            table.get(Key::value(uid, value)).or_else(|| {
                let ranges = table.section(Section::Range, uid..=uid).map(|(key, name)| (key.as_range(), name));
                let holding = ranges.filter(|(range, _)| range.contains(&value));
                holding.min_by_key(|(range, _)| range.end() - range.start()).map(|(_, name)| name)
            })
        })
    }

    /// The values of an enumeration that have names of their own, in rising order.
    pub fn values(&self, uid: u16) -> Vec<(u32, &str)> {
        let rows = self.tables().flat_map(|table| table.section(Section::Value, uid..=uid));
        let values: BTreeSet<_> = rows.map(|(key, _)| key.number() as u32).collect();
        // A range in the overlay renames the built-in values that it holds.
        values.into_iter().filter_map(|value| Some((value, self.value(uid, value)?))).collect()
    }

    /// The overlay, if any, and then the built-in table.
    fn tables(&self) -> impl Iterator<Item = &Table> {
        self.overlay.as_deref().into_iter().chain([&*BUILTIN_TABLE])
    }
}

impl Default for Names {
    fn default() -> Self {
        Self::builtin().clone()
    }
}

impl fmt::Debug for Names {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Names").field("has_overlay", &self.overlay.is_some()).finish_non_exhaustive()
    }
}

/// Turns SISO-REF-010's XML into the form in which the built-in table is kept.
pub fn generate_table(xml: &[u8]) -> Result<Vec<u8>, XmlError> {
    xml::read(xml).map(table::pack)
}
