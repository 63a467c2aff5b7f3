//! Checking a PDU against its layout without keeping its fields.

use super::wire::{Input, Purpose, Read, Reading, finish};
use super::*;

/// What [`PduView::validate`] learns of a PDU that would decode.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Validated {
    /// Its variable datums have [`VariableDatum::length_counts_header`] set.
    pub datum_length_counts_header: bool,
    /// Of an Entity State Update, a Fire or a Detonation.
    pub motion: Option<Motion>,
}

/// Where something is and how it moves, as a PDU has it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Motion {
    pub location: [f64; 3],
    pub velocity: [f32; 3],
    /// Zero for a Fire or a Detonation.
    pub orientation: [f32; 3],
}

impl PduView<'_> {
    /// Succeeds and fails exactly as [`decode`](Self::decode) does, but allocates only for an error, an Is Group Of or
    /// a Minefield Data.
    pub fn validate(&self) -> Result<Validated, DecodeError> {
        fn moving<T: Read>(input: Input<'_>, motion: impl FnOnce(T) -> Motion) -> Option<Validated> {
            let (body, _) = finish(T::read(input)).ok()?;
            Some(Validated { datum_length_counts_header: false, motion: Some(motion(body)) })
        }
        // The lengths of a Minefield Data's last lists are the items of earlier ones.
        let purpose = if self.pdu_type() == PduType::MINEFIELD_DATA { Purpose::Decode } else { Purpose::Validate };
        let reading = Reading::new(*self, purpose);
        let input = reading.body();
        let event = |location, velocity| Motion { location, velocity, orientation: [0.0; 3] };
        let validated = match self.pdu_type() {
            PduType::ENTITY_STATE_UPDATE => {
                moving(input, |EntityStateUpdate { location, velocity, orientation, .. }| Motion {
                    location,
                    velocity,
                    orientation,
                })
            }
            PduType::FIRE => moving(input, |fire: Fire| event(fire.location, fire.velocity)),
            PduType::DETONATION => moving(input, |blast: Detonation| event(blast.location, blast.velocity)),
            _ => Body::skim(input).ok().map(|()| Validated {
                datum_length_counts_header: reading.datum_length_counts_header.get(),
                motion: None,
            }),
        };
        validated.ok_or_else(|| explain(*self))
    }
}

/// Reads again a PDU that has failed, this time gathering the cause.
#[cold]
pub(super) fn explain(pdu: PduView<'_>) -> DecodeError {
    let fault =
        Body::skim(Reading::new(pdu, Purpose::Explain).body()).expect_err("every reading accepts the same PDUs");
    DecodeError(fault.of(pdu.pdu_type()))
}
