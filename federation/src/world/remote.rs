//! What other nodes have said, merged into this world. The rules give the same result in any order of arrival.

mod whole;

use simfed_pdus::dis::PduView;
use simfed_pdus::native::{self, Values};

pub(crate) use self::whole::tenures_in;
use super::dis::Heard;
use super::ids::{DisKey, FederateId, NodeId, ObjectId, Owner};
use super::journal::{Payload, Rank, What};
use super::member::Member;
use super::notice::DisPdus;
use super::object::Object;
use super::{Relayed, World, WorldError};
use crate::rpr::attribute::SPATIAL;
use crate::schema::{AttributeId, ClassId};
use crate::time::Time;

/// Far more than any class has. It bounds the work that one record can cause.
const MOST_ATTRIBUTES: usize = 4096;
/// The same bytes any later than this are a simulator's next heartbeat, which another gateway has heard.
const SAME_HEARING: std::time::Duration = std::time::Duration::from_secs(1);

/// Where a record came from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    /// The replica's own seat.
    pub through: Member,
    pub node: NodeId,
    /// The record's time, by our clock.
    pub time: Time,
    pub now: Time,
}

impl Origin {
    /// Two gateways number their DIS datagrams alike, and their PDUs must not be bundled together for it.
    #[inline]
    fn pdus(self, bytes: &[u8], datagram: u32, padding: u8) -> DisPdus<'_> {
        let datagram = if datagram == 0 { 0 } else { (datagram ^ self.node.0 as u32).max(1) };
        DisPdus { bytes, datagram, padding }
    }
}

/// Why a record was not applied.
#[derive(Debug)]
pub(crate) enum Unmerged {
    /// It cannot be judged without the whole object.
    Incomplete,
    /// It would pass a limit.
    Refused,
    /// The object is protected, and the record lacks a signature that it needs.
    Forbidden,
}

impl From<WorldError> for Unmerged {
    fn from(error: WorldError) -> Self {
        if matches!(error, WorldError::Forbidden(_)) { Self::Forbidden } else { Self::Refused }
    }
}

#[inline]
fn typed(values: Values<'_>) -> impl Iterator<Item = (AttributeId, &[u8])> + Clone {
    values.iter().map(|(id, value)| (AttributeId(id), value))
}

impl World {
    #[inline]
    pub(crate) fn merge_update(
        &mut self,
        origin: Origin,
        record: &native::Update<'_>,
        is_event: bool,
    ) -> Result<(), Unmerged> {
        let slot = self.slot_for_record(record.object).ok_or(Unmerged::Incomplete)?;
        let (object, values) = (self.store.at(slot), typed(record.values));
        let (mut count, mut fresh, mut growth, mut is_owned, mut by) = (0, 0, 0, true, object.updated_by);
        for (attribute, value) in values.clone() {
            count += 1;
            match object.owner(attribute) {
                Owner::Federate(owner) if self.voices.of(owner.node) == origin.node => by = owner,
                _ => is_owned = false,
            }
            let old = object.stored(attribute);
            fresh += usize::from(old.is_none_or(|old| old.stamp < record.version));
            growth += value.len().saturating_sub(old.map_or(0, |old| old.bytes.len()));
            if old.is_none() && count + object.given_values().count() > MOST_ATTRIBUTES {
                return Err(WorldError::TooLarge { what: "an object's attributes", most: MOST_ATTRIBUTES }.into());
            }
        }
        is_owned &= count > 0 || object.nodes().any(|node| self.voices.of(node) == origin.node);
        self.store.has_room_for(growth)?;
        let is_applied = is_owned && (fresh > 0 || count == 0);
        let newer: Option<Vec<_>> = (is_applied && fresh < count).then(|| {
            values
                .clone()
                .filter(|(attribute, _)| object.stored(*attribute).is_none_or(|old| old.stamp < record.version))
                .collect()
        });
        let apply = |object: &mut Object| match &newer {
            Some(newer) => object.apply(newer.iter().copied(), record.version, by, origin.time, origin.now),
            None => object.apply(values.clone(), record.version, by, origin.time, origin.now),
        };
        if self.is_protected(object.id) {
            self.admit_update(object, values.clone(), is_applied.then_some(apply), origin.node)?;
        }
        let previous = self.journal.keep_state(object);
        if is_applied {
            self.store.edit(slot, apply);
        }
        // An event is delivered as it was sent, even when it no longer changes anything.
        if is_applied || is_event {
            let payload = match newer.filter(|_| !is_event) {
                Some(newer) => self.journal.keep_values(newer.into_iter()),
                None => self.journal.keep_values(values),
            };
            let rank = if !is_applied {
                Rank::Superseded
            } else if is_event {
                Rank::Event
            } else {
                Rank::State
            };
            self.record(origin.through, origin.time, What::Update { slot, rank, previous }, payload);
        }
        if is_owned { Ok(()) } else { Err(Unmerged::Incomplete) }
    }

    /// Returns the entity's slot if the record was applied.
    #[inline]
    pub(crate) fn merge_entity(
        &mut self,
        origin: Origin,
        record: &native::Entity<'_>,
    ) -> Result<Option<usize>, Unmerged> {
        let Ok(pdu) = PduView::new(record.pdus.0) else { return Ok(None) };
        let bridge = FederateId { node: record.on_behalf.or(origin.node), number: record.bridge };
        let mut is_judged = false;
        if let Some(slot) = self.slot_for_record(record.object) {
            let object = self.store.at(slot);
            let tenure = object.tenure(SPATIAL);
            if record.epoch > tenure.epoch {
                return Err(Unmerged::Incomplete);
            }
            is_judged = self.voices.of(object.updated_by.node) == origin.node;
            if record.epoch < tenure.epoch
                || !tenure.owner.is_simulator()
                || (is_judged && record.version <= object.stamp)
            {
                return Ok(None);
            }
            // Two gateways heard the same PDU. Every node picks the same one to speak for the entity.
            if !is_judged && object.image == record.pdus.0 && origin.time.since(object.valid_at) < SAME_HEARING {
                let is_senior = bridge.node > object.updated_by.node;
                if is_senior {
                    self.store.edit(slot, |object| {
                        (object.updated_by, object.stamp, object.heard_at) = (bridge, record.version, origin.now)
                    });
                }
                return Ok(is_senior.then_some(slot));
            }
        } else {
            let key = pdu.entity_state().map(|state| DisKey { exercise: pdu.exercise(), entity: state.entity_id() });
            if record.epoch > 0 || key.map(ObjectId::from) != Some(record.object) {
                return Err(Unmerged::Incomplete);
            }
        }
        let pdus = origin.pdus(record.pdus.0, record.datagram, record.padding);
        let heard = Heard { pdu, pdus, exercise: pdu.exercise(), time: origin.time, arrival: origin.now };
        match self.relay_for(origin.through, bridge, heard, record.version, is_judged) {
            Relayed::Created { slot } | Relayed::Updated { slot } => Ok(Some(slot)),
            Relayed::Refused(full) => Err(full.into()),
            _ => Ok(None),
        }
    }

    pub(crate) fn merge_interaction(&mut self, origin: Origin, record: &native::Interaction<'_>) {
        let (class, from) =
            (ClassId(record.class), FederateId { node: record.on_behalf.or(origin.node), number: record.from });
        let payload = self.journal.keep_values(typed(record.values));
        self.record(
            origin.through,
            origin.time,
            What::Interaction { class, exercise: record.exercise, from, to: record.to },
            payload,
        );
    }

    pub(crate) fn merge_dis(&mut self, origin: Origin, record: &native::Dis<'_>) {
        let Ok(pdu) = PduView::new(record.pdus.0) else { return };
        let payload = self.journal.keep_pdus(origin.pdus(record.pdus.0, record.datagram, record.padding));
        let what = What::of_pdu(pdu, FederateId { node: record.on_behalf.or(origin.node), number: record.bridge });
        self.record(origin.through, origin.time, what, payload);
        self.overhear(pdu, origin.time, origin.now);
    }

    /// Acts on another node's move in a request, and keeps it for whoever passes it on to or from another site.
    pub(crate) fn merge_negotiation(&mut self, through: Member, negotiation: super::Negotiation, now: Time) {
        self.record(through, now, What::Negotiation(self.journal.negotiations.len()), Payload::EMPTY);
        self.journal.negotiations.push(negotiation.clone());
        self.hear_negotiation(negotiation, now);
    }
}
