//! The federation's own traffic: read record by record, or merged into the worlds that it describes.

mod census;
mod decoder;
mod fragments;
mod judge;
mod lines;
mod mirror;
mod numbering;

pub(crate) use census::Census;
pub use census::{NativeReport, NodeReport, ObjectReport, StreamReport};
pub use judge::NativeSelector;
pub(crate) use judge::is_true_of_interaction;
pub(crate) use lines::{describe, describe_fault};
pub use mirror::Mirror;
pub(crate) use mirror::Mirrors;
use simfed_federation::schema::{Module, Schema};
use simfed_pdus::native::{self, Stream};

/// Worlds beyond this many in one capture are read with the built-in classes, and without their objects.
const MOST_WORLDS: usize = 16;

/// Finds the classes that a capture's nodes announce.
#[derive(Debug, Default)]
pub struct Announcements(decoder::Decoder);

impl Announcements {
    /// Takes a datagram of any protocol.
    pub fn add(&mut self, payload: &[u8]) {
        if let Ok(datagram) = native::Datagram::new(payload) {
            self.0.decode(&datagram, |_| {});
        }
    }

    /// The schema of each world that has added to the built-in one.
    pub fn schemas(&self) -> impl Iterator<Item = &Schema> {
        self.0.schemas()
    }
}

/// `control`, `events`, `base`, or the number of a group in the pool.
fn stream_name(stream: Stream) -> String {
    match stream {
        Stream::CONTROL => "control".into(),
        Stream::EVENTS => "events".into(),
        Stream::BASE => "base".into(),
        Stream(group) => group.to_string(),
    }
}

/// The class's full name, or its id in hexadecimal if it has not been announced.
fn class_name(schema: &Schema, class: u64) -> String {
    let known = schema.class(simfed_federation::schema::ClassId(class));
    known.map_or_else(|| format!("{class:016x}"), |class| class.name.clone())
}

fn parse_module(record: &native::Module<'_>) -> Option<Module> {
    serde_json::from_str(record.json).ok()
}
