//! The shared simulation world: schema, objects, motion, interest and the UDP transport.

pub mod cells;
pub mod coastlines;
#[cfg(feature = "codelets")]
pub mod codelets;
pub mod deadlines;
pub mod federate;
pub mod filter;
pub mod geodesy;
pub mod link;
pub mod motion;
pub mod net;
pub mod replication;
pub mod resources;
pub mod rights;
pub mod rpr;
pub mod schema;
pub mod sender_clock;
#[cfg(feature = "store")]
pub mod store;
pub mod tables;
pub mod text;
pub mod time;
pub mod vocabulary;
pub mod world;
