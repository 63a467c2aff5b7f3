//! Bridges between the simfed world and foreign protocols.
//!
//! A bridge is a federate of a [`World`](simfed_federation::world::World). It has no sockets and no clock: it is
//! handed datagrams and the time, and leaves what it wants sent in an outbox.

pub mod counters;
pub mod dis;
#[cfg(feature = "hla")]
pub mod hla;
pub mod json;
#[cfg(feature = "sites")]
pub mod sites;
