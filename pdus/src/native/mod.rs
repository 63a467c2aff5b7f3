//! The federation's own PDUs. `docs/native-protocol.md` specifies them.
//!
//! A datagram is a [`Header`], any number of [`Record`]s and, if it is authenticated, a tag. Records borrow from the
//! datagram, so the frequent ones are read without allocating.
//!
//! ```
//! use simfed_pdus::native::{Datagram, Header, NodeId, Record, Stream, Tail};
//!
//! let mut bytes = Vec::new();
//! Header { source: NodeId(7), stream: Stream::CONTROL, ..Header::default() }.encode(&mut bytes);
//! Record::Tail(Tail { stream: Stream::EVENTS, last: 12 }).encode(&mut bytes);
//!
//! let datagram = Datagram::new(&bytes)?;
//! assert_eq!(datagram.header.source, NodeId(7));
//! assert!(matches!(datagram.records().next(), Some(Ok(Record::Tail(Tail { last: 12, .. })))));
//! # Ok::<(), simfed_pdus::native::Malformed>(())
//! ```

mod datagram;
mod field;
mod ids;
mod records;

pub use datagram::{
    Datagram, Header, Malformed, Records, Stream, TAG_LENGTH, VERSION, looks_like_native, records, updated_objects,
};
pub use field::{Bytes, OnBehalf, Values};
pub use ids::{FederateId, NodeId, ObjectId, Owner, RequestId, Tenure};
pub use records::*;
