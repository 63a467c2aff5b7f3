//! Applies a filter to a stream of PDUs.

use simfed_federation::filter::{Filter, Subject};
use simfed_federation::time::Time;
use simfed_pdus::dis::{Coupling, EntityStateView, FrameError, PduView, frames};

use crate::states::{Key, States};

/// What a [`Selector`] remembers beyond what its filter needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Memory {
    Nothing,
    Entities,
    EntitiesAndEquipment,
}

/// The latest PDU that was judged on its own.
#[derive(Clone, Copy, Debug, Default)]
struct Previous {
    coupling: Coupling,
    is_accepted: bool,
    key: Option<Key>,
}

/// Keeps the PDUs for which a filter is true. Show it every PDU, in order: it judges one that is not an Entity State
/// by the last state of its subject, and a coupled Attribute PDU as the PDU before it.
#[derive(Debug)]
pub struct Selector {
    filter: Option<Filter>,
    memory: Memory,
    pub(crate) states: States,
    previous: Previous,
}

impl Selector {
    /// With no filter, everything is kept.
    pub fn new(filter: Option<Filter>) -> Self {
        Self::remembering(filter, Memory::Nothing)
    }

    pub(crate) fn remembering(filter: Option<Filter>, memory: Memory) -> Self {
        Self { filter, memory, states: States::default(), previous: Previous::default() }
    }

    /// Whether there is a filter. If so, bytes that are no whole PDU are not kept, since it cannot be true of them.
    pub fn is_filtering(&self) -> bool {
        self.filter.is_some()
    }

    /// Whether to keep the next PDU.
    #[inline]
    pub fn accepts(&mut self, pdu: PduView<'_>, time: Time) -> bool {
        if self.filter.is_none() && self.memory == Memory::Nothing {
            return true;
        }
        let equipment = self.memory == Memory::EntitiesAndEquipment;
        if self.previous.coupling.takes(pdu) {
            if let Some(key) = self.previous.key.take().filter(|_| equipment) {
                self.states.couple(key, pdu);
            }
        } else {
            let key = self.states.update(pdu, time, equipment);
            self.previous = Previous { coupling: Coupling::of(pdu), is_accepted: self.is_true_of(pdu), key };
        }
        self.previous.is_accepted
    }

    /// Takes in a datagram whose PDUs are not wanted, for what they say about later ones.
    pub fn learn(&mut self, payload: &[u8], time: Time) {
        for pdu in frames(payload).flatten() {
            self.accepts(pdu, time);
        }
    }

    /// The datagram cut down to the PDUs to keep, unless there are none. `buffer` holds it if there is a filter.
    pub fn trim<'a>(&mut self, payload: &'a [u8], time: Time, buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        if !self.is_filtering() {
            return Some(payload);
        }
        copy_pdus(payload, buffer, |pdu, _| self.accepts(pdu, time));
        (!buffer.is_empty()).then_some(buffer)
    }

    /// How many PDUs carried a state for which there was no room. Other PDUs were judged without it.
    pub fn untracked(&self) -> u64 {
        self.states.untracked
    }

    #[inline]
    pub(crate) fn is_true_of(&self, pdu: PduView<'_>) -> bool {
        self.filter
            .as_ref()
            .is_none_or(|filter| filter.evaluate(&Subject::of_pdu(pdu, self.state_of(pdu))) == Some(true))
    }

    /// The PDU itself if it is an Entity State, or else the last one of its subject.
    #[inline]
    pub(crate) fn state_of<'a>(&'a self, pdu: PduView<'a>) -> Option<EntityStateView<'a>> {
        pdu.entity_state().or_else(|| self.states.subject_of(pdu))
    }

    /// The state that the latest PDU brought up to date, if it carried one.
    pub(crate) fn updated(&self) -> Option<Key> {
        self.previous.key
    }
}

/// Fills `out` with the whole PDUs that `keep` accepts, each with the padding that followed it. `keep` may patch the copy.
pub(crate) fn copy_pdus(
    payload: &[u8],
    out: &mut Vec<u8>,
    mut keep: impl FnMut(PduView<'_>, &mut [u8]) -> bool,
) -> Option<FrameError> {
    out.clear();
    let mut pdus = frames(payload).peekable();
    while let Some(pdu) = pdus.next() {
        let pdu = match pdu {
            Ok(pdu) => pdu,
            Err(error) => return Some(error),
        };
        let end = pdus
            .peek()
            .map_or(payload.len(), |next| next.as_ref().map_or_else(FrameError::offset, |next| next.offset()));
        let start = out.len();
        out.extend_from_slice(&payload[pdu.offset()..end]);
        if !keep(pdu, &mut out[start..start + pdu.bytes().len()]) {
            out.truncate(start);
        }
    }
    None
}
