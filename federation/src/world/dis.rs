//! DIS PDUs as changes to the world, and interactions as DIS PDUs.

use simfed_pdus::dis::{Body, EntityStateView, Pdu, PduType, PduView, SimulationAddress, Timestamp, frames, patch};

use super::directory::Directory;
use super::ids::{DisKey, FederateId, ObjectId, Owner, default_entity_id};
use super::journal::{Rank, What};
use super::member::Member;
use super::notice::{Content, DisPdus, Interaction};
use super::object::Object;
use super::{Removal, World, WorldError};
use crate::rpr;
use crate::schema::{AttributeId, ClassId};
use crate::time::Time;

/// An update this far behind the one before was overtaken on the way. Further behind, its sender has restarted.
const REORDERING_NANOS: i64 = 2_000_000_000;

/// A PDU that a bridge has heard and let in.
#[derive(Clone, Copy, Debug)]
pub struct Heard<'a> {
    /// The first of `pdus`.
    pub pdu: PduView<'a>,
    pub pdus: DisPdus<'a>,
    /// The world's number for the PDU's exercise.
    pub exercise: u8,
    /// When it was true.
    pub time: Time,
    pub arrival: Time,
}

/// What a PDU did to the world. In every case it goes on to the subscribers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Relayed {
    Created {
        slot: usize,
    },
    Updated {
        slot: usize,
    },
    Deactivated,
    /// It is older than the entity's state.
    Superseded,
    /// It is an event, or about nothing that the world holds.
    Passed,
    /// The entity belongs to a federate.
    OwnedElsewhere(Owner),
    /// The world has no room for the entity.
    Refused(WorldError),
}

struct Report<'a> {
    heard: Heard<'a>,
    bridge: FederateId,
    stamp: u64,
    is_judged: bool,
}

impl World {
    /// Applies a PDU on behalf of the DIS simulator that sent it.
    #[inline]
    pub fn relay(&mut self, member: Member, heard: Heard<'_>) -> Relayed {
        let bridge = self.federate_id(member);
        if heard.pdu.exercise() == heard.exercise {
            return self.relay_for(member, bridge, heard, 0, false);
        }
        let mut bytes = std::mem::take(&mut self.renumbered);
        heard.pdus.bytes.clone_into(&mut bytes);
        for pdu in frames(heard.pdus.bytes).flatten() {
            patch::set_exercise(&mut bytes[pdu.offset()..], heard.exercise);
        }
        let pdu = PduView::new(&bytes).expect("only the exercise changed");
        let relayed = self.relay_for(
            member,
            bridge,
            Heard { pdu, pdus: DisPdus { bytes: &bytes, ..heard.pdus }, ..heard },
            0,
            false,
        );
        self.renumbered = bytes;
        relayed
    }

    /// `is_judged` says that the bridge's own node has found the PDU to be the newest.
    #[inline]
    pub(super) fn relay_for(
        &mut self,
        through: Member,
        bridge: FederateId,
        heard: Heard<'_>,
        stamp: u64,
        is_judged: bool,
    ) -> Relayed {
        let report = Report { heard, bridge, stamp, is_judged };
        let (relayed, what) = match heard.pdu.entity_state() {
            Some(state) => self.relay_state(&report, state, heard.pdus.bytes),
            None => self.relay_partial_state(&report).unwrap_or((Relayed::Passed, None)),
        };
        let payload = self.journal.keep_pdus(heard.pdus);
        self.record(through, heard.time, what.unwrap_or_else(|| What::of_pdu(heard.pdu, bridge)), payload);
        if what.is_none() {
            self.overhear(heard.pdu, heard.time, heard.arrival);
        }
        relayed
    }

    /// Removes an entity for which the bridge has spoken, because it fell silent or is no longer let in.
    pub fn withdraw(&mut self, member: Member, id: ObjectId, cause: Removal, now: Time) -> Result<(), WorldError> {
        let object = self.existing(id)?;
        if !object.is_simulated() {
            return Err(self.not_owner(object, rpr::attribute::SPATIAL));
        }
        match cause {
            Removal::TimedOut => self.time_out(member, object.slot(), now),
            _ => self.remove(member, object.slot(), cause, now),
        }
        Ok(())
    }

    fn relay_partial_state(&mut self, report: &Report<'_>) -> Option<(Relayed, Option<What>)> {
        let Heard { pdu, exercise, .. } = report.heard;
        if pdu.pdu_type() != PduType::ENTITY_STATE_UPDATE {
            return None;
        }
        let known = EntityStateView::new(&self.store.by_dis_key(DisKey { exercise, entity: pdu.subject()? })?.image)?;
        let mut merged = std::mem::take(&mut self.merged);
        known.bytes().clone_into(&mut merged);
        patch::set_coupled(&mut merged, false);
        let whole = patch::merge_update(&mut merged, pdu).ok().and_then(|()| EntityStateView::new(&merged));
        let result = whole.map(|state| self.relay_state(report, state, &merged));
        self.merged = merged;
        result
    }

    /// `image` is `state`, and what is coupled to it.
    #[inline]
    fn relay_state(
        &mut self,
        report: &Report<'_>,
        state: EntityStateView<'_>,
        image: &[u8],
    ) -> (Relayed, Option<What>) {
        let heard = &report.heard;
        let key = DisKey { exercise: heard.exercise, entity: state.entity_id() };
        let deactivated = state.appearance().is_deactivated();
        let take = |object: &mut Object| {
            object.replace_image(image, report.bridge, heard.time, heard.arrival);
            object.stamp = report.stamp;
        };
        let Some(object) = self.store.by_dis_key(key) else {
            if deactivated {
                return (Relayed::Passed, None);
            }
            let (class, simulator) = (rpr::entity_class(state.entity_type()), Owner::Simulator(key.entity.address()));
            let mut object = Object::new(key.into(), class, key.exercise, simulator, report.bridge, heard.arrival);
            take(&mut object);
            object.stamped_as_of = self.revoicings.count;
            return match self.store.insert(object) {
                Ok(slot) => (Relayed::Created { slot }, Some(What::Update { slot, rank: Rank::Event, previous: None })),
                Err(full) => (Relayed::Refused(full), None),
            };
        };
        let slot = object.slot();
        if !object.is_simulated() {
            return (Relayed::OwnedElsewhere(object.owner(rpr::attribute::SPATIAL)), None);
        }
        if !report.is_judged && is_overtaken(heard, object) {
            return (Relayed::Superseded, Some(What::Update { slot, rank: Rank::Superseded, previous: None }));
        }
        if let Err(full) = self.store.has_room_for(image.len().saturating_sub(object.image.len())) {
            return (Relayed::Refused(full), None);
        }
        let previous = self.journal.keep_state(object);
        self.store.edit(slot, take);
        if deactivated {
            self.note_removal(slot, Removal::Deleted);
            self.discard(slot);
            return (Relayed::Deactivated, Some(What::Removal { slot, cause: Removal::Deleted, previous }));
        }
        (Relayed::Updated { slot }, Some(What::Update { slot, rank: Rank::State, previous }))
    }

    /// An interaction as DIS has it: the bytes that came, or else a version 7 PDU made in `buffer`.
    ///
    /// None if DIS has no PDU for its class, or its parameters do not decode.
    pub fn as_pdus<'a>(&self, interaction: Interaction<'a>, buffer: &'a mut Vec<u8>) -> Option<DisPdus<'a>> {
        let values = match interaction.content {
            Content::Dis(pdus) => return Some(pdus),
            Content::Values(values) => values,
        };
        buffer.clear();
        if interaction.class == rpr::class::DIS_PDU {
            buffer.extend_from_slice(PduView::new(values.iter().next()?.1).ok()?.bytes());
        } else {
            let issuer = default_entity_id(ObjectId { node: interaction.from.node.0, serial: 0 }).address();
            let parameters: Vec<_> = values.iter().collect();
            let body = self.pdu_body(interaction.class, interaction.exercise, &parameters, issuer)?;
            Pdu::new(7, interaction.exercise, interaction.time.into(), body).encode(buffer).ok()?;
        }
        Some(DisPdus { bytes: buffer, datagram: 0, padding: 0 })
    }

    /// Whether DIS has a PDU for the interactions of a class.
    pub fn has_pdu_for(&self, class: ClassId) -> bool {
        self.schema.is_a(class, rpr::class::DIS_PDU) || self.pdu_body(class, 1, &[], Default::default()).is_some()
    }

    /// The body of the PDU for an interaction, if DIS has one and the parameters decode.
    pub fn pdu_body(
        &self,
        class: ClassId,
        exercise: u8,
        parameters: &[(AttributeId, &[u8])],
        issuer: SimulationAddress,
    ) -> Option<Body> {
        // A subclass, such as NETN adds, is sent as the nearest class that DIS has a PDU for.
        let lineage = std::iter::successors(Some(class), |&class| self.schema.class(class)?.parent);
        let mut bodies =
            lineage.map(|class| rpr::write_interaction(class, parameters, &Directory(self, exercise), issuer));
        bodies.find_map(Result::transpose)?.ok()
    }

    /// An interaction's parameters in their HLA encoding. One that came as a PDU which does not decode has none.
    pub fn parameters(&self, interaction: Interaction<'_>) -> Vec<(AttributeId, Vec<u8>)> {
        match interaction.content {
            Content::Values(values) => values.iter().map(|(id, value)| (id, value.to_vec())).collect(),
            Content::Dis(pdus) => {
                let directory = Directory(self, interaction.exercise);
                let pdu = PduView::new(pdus.bytes).ok();
                pdu.and_then(|pdu| rpr::read_parameters(pdu, &directory).ok()).unwrap_or_default()
            }
        }
    }
}

#[inline]
fn is_overtaken(heard: &Heard<'_>, object: &Object) -> bool {
    let Some(held) = object.entity_state() else { return false };
    let ahead = heard.pdu.timestamp().nanos_since(held.pdu().timestamp());
    (-REORDERING_NANOS..0).contains(&ahead) && heard.arrival.nanos_since(object.heard_at) < REORDERING_NANOS
}

/// A relative timestamp: it does not claim that our clock is set to UTC.
impl From<Time> for Timestamp {
    fn from(time: Time) -> Self {
        Self::from_nanos_past_hour(time.nanos_past_hour(), false)
    }
}
