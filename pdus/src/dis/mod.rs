//! The PDUs of IEEE 1278.1, protocol versions 4 to 7.
//!
//! There are two ways to look at a PDU. [`frames`] splits a datagram into [`PduView`]s, which read single fields in
//! place and never allocate; [`patch`] changes fields in place likewise. [`PduView::decode`] gives an owned [`Pdu`] with
//! every field, which encodes to the very bytes that it came from, through JSON too.
//!
//! ```
//! use simfed_pdus::dis::{EntityState, Marking, Pdu, Timestamp, frames};
//!
//! let state = EntityState { entity_id: "1:2:3".parse()?, marking: Marking::new("VIPER 1"), ..Default::default() };
//! let mut datagram = Vec::new();
//! Pdu::new(7, 1, Timestamp(0), state).encode(&mut datagram)?;
//!
//! for pdu in frames(&datagram) {
//!     assert_eq!(pdu?.entity_state().unwrap().marking().text(), "VIPER 1");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Showing names for enumerations
//!
//! A field that SISO-REF-010 enumerates is a newtype that keeps any number and has the table's number as its `UID`
//! constant. It serialises through [`serialize_newtype_struct`](serde::Serializer::serialize_newtype_struct), which
//! JSON ignores, under a name that [`siso_uid`] turns back into the UID. An [`EntityType`] does the same around its
//! text. So a serializer that wraps another can put a name beside every such value without knowing any layout.

mod convert;
mod coupling;
mod datums;
mod enumerations;
mod error;
mod families;
mod frame;
mod ids;
mod marking;
mod parameters;
pub mod patch;
mod pdu;
mod pdu_type;
mod records;
mod timestamp;
mod units;
mod validate;
mod view;
mod wire;

pub use convert::{ConvertError, convert_version};
pub use coupling::Coupling;
pub use datums::*;
pub use enumerations::*;
pub use error::{DecodeError, EncodeError, Problem};
pub use families::*;
pub use frame::{FrameError, Frames, frames, looks_like_dis};
pub use ids::*;
pub use marking::*;
pub use parameters::*;
pub use pdu::{Header, Pdu};
pub use pdu_type::PduType;
pub use records::*;
pub use timestamp::Timestamp;
pub use units::{Unit, Units, units};
pub use validate::{Motion, Validated};
pub use view::{EntityStateView, PduView};
pub use wire::{Fill, Padding};
