//! DIS and simfed's native protocol data units: bytes to values and back, with no I/O and no clock.
//!
//! - [`dis`] has the PDUs of IEEE 1278.1, as views of the bytes and as owned values.
//! - [`names`] has SISO's names for their enumerations and entity types.
//! - [`native`] has the records that the nodes of a federation exchange.
//!
//! ```
//! use simfed_pdus::dis::{EntityState, Pdu, Timestamp, frames};
//! use simfed_pdus::names::Names;
//!
//! let state = EntityState { entity_type: "1.2.225.1.3.3.0".parse()?, ..Default::default() };
//! let datagram = Pdu::new(7, 1, Timestamp(0), state).to_bytes()?;
//!
//! for pdu in frames(&datagram) {
//!     let pdu = pdu?;
//!     // A view reads one field in place. Decoding gives them all.
//!     let entity_type = pdu.entity_state().unwrap().entity_type();
//!     assert_eq!(Names::builtin().entity_type(entity_type).to_string(), "F-16C");
//!     assert_eq!(pdu.decode()?.to_bytes()?, datagram);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod dis;
pub mod names;
pub mod native;
