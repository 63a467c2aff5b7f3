//! From a datagram to the world.

use simfed_federation::filter::Subject;
use simfed_federation::motion::Kinematics;
use simfed_federation::time::Time;
use simfed_federation::world::{DisKey, DisPdus, Heard, Relayed, Removal, World};
use simfed_pdus::dis::{EntityStateView, PduType, PduView, Unit, patch, units};

use super::absences::Cause;
use super::check::{Place, Step};
use super::senders::SenderId;
use super::{Arrival, Networks, TIDY_EVERY};
use crate::counters::DropReason;

/// Where and when a PDU came in.
#[derive(Clone, Copy, Debug)]
pub(super) struct Source {
    pub bridge: usize,
    pub sender: SenderId,
    frame: u64,
    pub arrival: Time,
}

impl Networks {
    /// Takes a datagram that arrived on a bridge. [`Self::deliver`] then passes it on.
    pub fn receive(&mut self, world: &mut World, bridge: usize, arrival: Arrival<'_>) {
        if self.is_own(arrival.source) {
            self.bridges[bridge].counters.count_dropped_pdus(DropReason::Echo, arrival.payload);
        } else if !self.bridges[bridge].sets_aside(arrival) {
            self.receive_addressed(world, bridge, arrival);
        }
    }

    /// The same for a datagram from another program to this gateway alone, which it takes even while it stands by.
    pub fn receive_addressed(&mut self, world: &mut World, bridge: usize, arrival: Arrival<'_>) {
        let counters = &mut self.bridges[bridge].counters;
        counters.received.count_datagram(arrival.payload.len());
        let frame = arrival.frame.unwrap_or(counters.received.datagrams);
        let sender = self.senders.identify(bridge, arrival.source, arrival.time);
        let source = Source { bridge, sender, frame, arrival: arrival.time };
        self.senders[sender].bytes += arrival.payload.len() as u64;
        self.senders[sender].last_heard = arrival.time;
        self.tidy_at = self.tidy_at.min(arrival.time + TIDY_EVERY);
        self.datagrams = self.datagrams.wrapping_add(1).max(1);

        for unit in units(arrival.payload) {
            match unit {
                Ok(unit) => {
                    if let Err(reason) = self.take(world, source, unit) {
                        self.bridges[bridge].counters.count_dropped_pdus(reason, unit.bytes);
                    }
                }
                Err(error) => {
                    self.bridges[bridge].counters.count_drops(DropReason::Malformed, 1);
                    self.senders[sender].malformed += 1;
                    let place = place(&self.bridges, &self.senders, source);
                    self.checker.malformed(place, arrival.payload, &error);
                }
            }
        }
    }

    #[inline]
    fn take(&mut self, world: &mut World, source: Source, unit: Unit<'_>) -> Result<(), DropReason> {
        let pdu = unit.pdu;
        let (bridge, sender) = (&mut self.bridges[source.bridge], &mut self.senders[source.sender]);
        for pdu in std::iter::once(pdu).chain(unit.coupled()) {
            bridge.counters.received.count_pdu(pdu.pdu_type());
            sender.pdus += 1;
        }
        (sender.exercise, sender.version) = (pdu.exercise(), pdu.version());
        self.checker.header(place(&self.bridges, &self.senders, source), pdu);

        let bridge = &self.bridges[source.bridge];
        let Some(exercise) = bridge.settings.exercise_in(pdu.exercise()) else {
            self.note_absence(source, pdu.exercise(), pdu, Cause::OtherExercise);
            return Err(DropReason::Exercise);
        };
        let (id, relays) = (source.sender, self.senders[source.sender].relays);
        if self.loops.is_loop(pdu, exercise, id, relays, source.arrival) {
            self.senders[id].relays = true;
            self.checker.looped(place(&self.bridges, &self.senders, source), pdu);
            return Err(DropReason::Loop);
        }
        // Another gateway may send these back on their own.
        for coupled in unit.coupled() {
            self.loops.is_loop(coupled, exercise, id, false, source.arrival);
        }
        let (is_centripetal, is_choosy) = (bridge.settings.centripetal, bridge.settings.accept.is_some());
        if !self.screen(world, source, exercise, unit)? {
            return Ok(());
        }
        if is_choosy && !self.accept(world, source, exercise, pdu) {
            return Err(DropReason::Accept);
        }

        match pdu.entity_state().filter(|_| is_centripetal) {
            None => self.relay(world, source, exercise, unit),
            Some(state) => {
                let mut bytes = std::mem::take(&mut self.scratch);
                unit.bytes.clone_into(&mut bytes);
                super::outlet::rewrite_acceleration(state, Kinematics::without_centripetal, &mut bytes);
                let pdu = PduView::new(&bytes).expect("only the acceleration changed");
                self.relay(world, source, exercise, Unit { pdu, bytes: &bytes, ..unit });
                self.scratch = bytes;
            }
        }
        Ok(())
    }

    /// Applies the `accept` filter. An Entity State Update is judged by the state that it would lead to.
    fn accept(&mut self, world: &mut World, source: Source, exercise: u8, pdu: PduView<'_>) -> bool {
        let Some(filter) = &self.bridges[source.bridge].settings.accept else { return true };
        let mut merged = std::mem::take(&mut self.scratch);
        let (passes, whole) = match updated_state(world, exercise, pdu, &mut merged) {
            None => (world.admits(filter, exercise, pdu), Some(pdu)),
            Some(state) => {
                let subject = Subject::of_pdu(pdu, Some(state));
                let subject = Subject { exercise: Some(exercise), schema: Some(world.schema()), ..subject };
                // A filter on PDU types may stop the update and still want the entity.
                let has_left = !world.admits(filter, exercise, state.pdu());
                (filter.evaluate(&subject) == Some(true), has_left.then(|| state.pdu()))
            }
        };
        if let Some(whole) = whole.filter(|_| !passes) {
            self.reject(world, source, exercise, whole);
        }
        self.scratch = merged;
        passes
    }

    /// An entity that leaves the filter leaves the world, and so is deactivated on the other networks.
    fn reject(&mut self, world: &mut World, source: Source, exercise: u8, pdu: PduView<'_>) {
        self.note_absence(source, exercise, pdu, Cause::Rejected);
        let member = self.bridges[source.bridge].member;
        let known = pdu.entity_state().and_then(|state| world.entity(DisKey { exercise, entity: state.entity_id() }));
        if let Some(object) = known.filter(|object| object.updated_by() == world.federate_id(member)) {
            let slot = object.slot();
            if world.withdraw(member, object.id(), Removal::Rejected, source.arrival).is_ok() {
                self.timeouts.clear(slot);
            }
        }
    }

    #[inline]
    pub(super) fn relay(&mut self, world: &mut World, source: Source, exercise: u8, unit: Unit<'_>) {
        let (pdu, arrival) = (unit.pdu, source.arrival);
        let (time, reading) = self.senders.place(source.sender, pdu, arrival);
        let here = place(&self.bridges, &self.senders, source);
        self.checker.timestamp(here, pdu, reading);

        // An Entity State with a reserved id has no subject, and still makes an entity.
        let entity = pdu.entity_state().map(|state| state.entity_id()).or_else(|| pdu.subject());
        let key = entity.map(|entity| DisKey { exercise, entity });
        let known = key.and_then(|key| world.entity(key));
        let known_slot = known.map(|object| object.slot());
        // What another gateway passed on says nothing about how often the simulator sends.
        let is_inherited =
            known.is_some_and(|object| object.is_simulated() && object.updated_by().node != world.node());
        let state = pdu.entity_state().map(|state| (state, Kinematics::from(state)));
        let mut error = None;
        if let Some((state, motion)) = &state {
            let step = known.filter(|_| !is_inherited).and_then(|object| Step::between(object, pdu, motion, time));
            error = step.as_ref().map(Step::error);
            self.checker.entity_state(here, *state, motion, step.as_ref());
        } else {
            let ever_heard = known.is_some() || key.is_some_and(|key| self.absences.get(source.bridge, key).is_some());
            self.checker.other_pdu(here, pdu, key.filter(|_| !ever_heard));
        }
        unit.coupled().for_each(|coupled| self.checker.other_pdu(here, coupled, None));

        let pdus = DisPdus { bytes: unit.bytes, datagram: self.datagrams, padding: unit.padding };
        let relayed = world.relay(self.bridges[source.bridge].member, Heard { pdu, pdus, exercise, time, arrival });
        match relayed {
            Relayed::Created { slot } | Relayed::Updated { slot } => {
                let is_new_here = is_inherited || matches!(relayed, Relayed::Created { .. });
                if let (true, Some(key), Some((state, _))) = (is_new_here, key, &state) {
                    self.absences.forget(source.bridge, key);
                    self.checker.discovered(here, slot, key, *state);
                }
                let bridge = &mut self.bridges[source.bridge];
                if let Some(error) = error {
                    bridge.counters.reckoning_error.observe(error);
                }
                let merged = || world.object_at(slot)?.entity_state().map(Kinematics::from);
                if let Some(motion) = state.map(|(_, motion)| motion).or_else(merged) {
                    self.timeouts.set(slot, arrival + bridge.settings.timeout(&motion));
                }
            }
            Relayed::Deactivated => {
                known_slot.into_iter().for_each(|slot| self.timeouts.clear(slot));
                self.note_absence(source, exercise, pdu, Cause::Deactivated);
            }
            Relayed::Superseded => self.checker.superseded(here, pdu),
            Relayed::OwnedElsewhere(_) if key.is_some_and(|key| self.welcome_back(world, source, key, unit)) => {}
            Relayed::OwnedElsewhere(owner) => {
                let here = place(&self.bridges, &self.senders, source);
                self.checker.owned_elsewhere(here, pdu, owner);
                self.note_absence(source, exercise, pdu, Cause::OwnedElsewhere);
            }
            Relayed::Refused(_) => {
                self.bridges[source.bridge].counters.untracked += 1;
                self.note_absence(source, exercise, pdu, Cause::NoRoom);
            }
            Relayed::Passed => {}
        }
    }

    fn note_absence(&mut self, source: Source, exercise: u8, pdu: PduView<'_>, cause: Cause) {
        if let Some(state) = EntityStateView::new(pdu.bytes()) {
            let (key, sender) = (DisKey { exercise, entity: state.entity_id() }, self.senders[source.sender].address);
            self.absences.note(source.bridge, key, cause, state, Some(sender), source.arrival);
        }
    }
}

/// If `pdu` is an Entity State Update of a known entity, that entity's state with the update laid over it.
fn updated_state<'a>(
    world: &World,
    exercise: u8,
    pdu: PduView<'_>,
    buffer: &'a mut Vec<u8>,
) -> Option<EntityStateView<'a>> {
    let entity = (pdu.pdu_type() == PduType::ENTITY_STATE_UPDATE).then(|| pdu.subject())??;
    world.entity(DisKey { exercise, entity })?.entity_state()?.bytes().clone_into(buffer);
    patch::merge_update(buffer, pdu).ok()?;
    EntityStateView::new(buffer)
}

#[inline]
fn place<'a>(bridges: &'a [super::Bridge], senders: &'a super::senders::Senders, source: Source) -> Place<'a> {
    let Source { bridge, sender, frame, arrival } = source;
    Place { settings: &bridges[bridge].settings, senders, sender, frame, time: arrival }
}
