//! The one mapping between DIS and the built-in classes, which have RPR FOM 2.0's names and encodings.
//!
//! An entity's attributes are read from and written into the bytes of an Entity State, so a world need keep nothing else.
//! Every other mapping decodes its PDU, and is stated once for both directions.
//!
//! ```
//! use simfed_federation::rpr::{self, DamageStatus, attribute, typed};
//! use simfed_pdus::dis::EntityStateView;
//!
//! let mut state = rpr::blank_entity_state();
//! rpr::write_attribute(&mut state, attribute::ENTITY_TYPE, &typed::ENTITY_TYPE.encode(&"1.2.225.1.3.3.0".parse()?))?;
//! rpr::write_attribute(&mut state, attribute::DAMAGE_STATE, &typed::DAMAGE_STATE.encode(&DamageStatus::Destroyed))?;
//!
//! let view = EntityStateView::new(&state).unwrap();
//! assert_eq!(view.appearance().damage(), 3);
//! assert_eq!(rpr::entity_class(view.entity_type()), rpr::class::AIRCRAFT);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod aggregate;
mod appearance;
pub mod class;
mod datums;
mod emissions;
mod encoding;
mod entity;
mod iff;
mod interaction;
mod key;
mod management;
mod mapper;
pub(crate) mod names;
mod object;
mod radio;
mod values;

use simfed_pdus::dis::DecodeError;
use simfed_pdus::dis::patch::PatchError;

pub use class::{entity_class, interaction_class, pdu_class};
pub use emissions::add_beam;
pub(crate) use encoding::{Counted, records};
pub use encoding::{Encoding, Typed};
pub use entity::{
    blank_entity_state, carried_attributes, changed_attributes, is_carried, read_attribute, write_attribute,
};
pub use interaction::{read_parameters, write_interaction};
pub use key::{Directory, Key, Kind};
pub use names::{attribute, typed};
pub use object::{Reading, State, last_pdu, read_objects, write_object};
pub use values::*;

use crate::schema::ValueError;

/// Why a value or a PDU could not be mapped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MappingError {
    /// An attribute or parameter is malformed, or holds what DIS cannot say.
    #[error(transparent)]
    Value(#[from] ValueError),
    /// The PDU is malformed.
    #[error(transparent)]
    Pdu(#[from] DecodeError),
    /// The bytes are not an Entity State, or it would grow too long.
    #[error(transparent)]
    EntityState(#[from] PatchError),
}
