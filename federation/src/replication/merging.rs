//! Deciding which of another node's records go into the world, and what they oblige us to say or ask.

use simfed_pdus::dis::EntityStateView;
use simfed_pdus::native::{self, Gone, Record, Stream};

use super::succession::{Tombstone, can_end};
use super::{Rejection, Replica, records};
use crate::rpr::attribute::PRIVILEGE_TO_DELETE;
use crate::schema::AttributeId;
use crate::time::Time;
use crate::world::{
    Negotiation, NodeId, Object, ObjectId, Origin, Owner, Removal, Tenure, Tenures, Unmerged, World, has_died,
    tenures_in, vacated,
};

impl Replica {
    /// Applies one record. False means that it could not be judged without the whole object.
    #[inline]
    pub(super) fn merge(
        &mut self,
        world: &mut World,
        node: NodeId,
        offset: i64,
        stream: Stream,
        record: Record<'_>,
        now: Time,
    ) -> bool {
        world.with_tag(records::tag_of(&record), |world| self.merge_untagged(world, node, offset, stream, record, now))
    }

    #[inline]
    fn merge_untagged(
        &mut self,
        world: &mut World,
        node: NodeId,
        offset: i64,
        stream: Stream,
        record: Record<'_>,
        now: Time,
    ) -> bool {
        self.counters.records_received += 1;
        if !record.has_sound_pdus() {
            self.counters.reject(Rejection::Malformed);
            return true;
        }
        let through = self.member;
        let origin = |time: i64| Origin { through, node, time: Time::from_nanos(time.saturating_add(offset)), now };
        let (merged, object, version) = match record {
            Record::Update(update) => {
                (world.merge_update(origin(update.time), &update, update.is_event), update.object, update.version)
            }
            Record::Entity(entity) => {
                (self.merge_entity(world, origin(entity.time), stream, &entity), entity.object, entity.version)
            }
            Record::Object(object) => {
                (self.merge_object(world, origin(object.time), stream, &object), object.object, object.version)
            }
            other => {
                match other {
                    Record::Interaction(interaction) => world.merge_interaction(origin(interaction.time), &interaction),
                    Record::Dis(dis) => world.merge_dis(origin(dis.time), &dis),
                    Record::Gone(gone) => self.merge_gone(world, node, &gone, now),
                    Record::Negotiation(negotiation) if !self.settings.passive => {
                        world.merge_negotiation(through, owned(negotiation), now)
                    }
                    Record::Proxy(proxy) => self.hear_proxy(world, node, &proxy, true, now),
                    Record::Module(module) => self.merge_classes(world, node, &module),
                    _ => {}
                }
                return true;
            }
        };
        match merged {
            Ok(()) => {}
            Err(Unmerged::Refused) => self.counters.reject(Rejection::NoRoom),
            Err(Unmerged::Forbidden) => self.refuse(world, node, object, now),
            Err(Unmerged::Incomplete) if version <= self.estate.last_word(object, node) => {}
            Err(Unmerged::Incomplete) if stream != Stream::EVENTS => return self.settings.passive,
            Err(Unmerged::Incomplete) => {
                // Events come for objects in every cell, so one that we lack may simply be far away.
                let is_waiting = self.peers[&node].states.values().any(|state| state.missing.first().is_some());
                if self.groups.is_none() || is_waiting || world.object(object).is_some() {
                    self.want(node, object, version, now);
                } else if self.estate.tombstone(object).is_none() {
                    // If it is just entering one of our cells, this has us confirm what we get.
                    self.estate.bury(object, Tombstone::unheld(node, 0), now);
                }
            }
        }
        true
    }

    /// Turns down a record about a protected object. We may only have missed new rules or a grant, so we ask again.
    fn refuse(&mut self, world: &World, source: NodeId, id: ObjectId, now: Time) {
        self.counters.reject(Rejection::Forbidden);
        for node in world.object(id).into_iter().flat_map(|object| object.nodes()).chain([source]) {
            self.confirm_later(node, id, now);
        }
    }

    /// Whether a record about an object that we lack is to be passed over, because the object's cell is not ours.
    fn is_far(&mut self, origin: Origin, stream: Stream, id: ObjectId, version: u64, home: Stream) -> bool {
        let is_far = !self.hears(home) || home >= Stream::EVENTS;
        // It has just left one of our cells, so its creation may yet come late.
        if is_far && stream != Stream::EVENTS {
            self.estate.bury(id, Tombstone::unheld(origin.node, version), origin.now);
        }
        is_far
    }

    #[inline]
    fn merge_entity(
        &mut self,
        world: &mut World,
        origin: Origin,
        stream: Stream,
        record: &native::Entity<'_>,
    ) -> Result<(), Unmerged> {
        let (id, version) = (record.object, record.version);
        let is_last = EntityStateView::new(record.pdus.0).is_some_and(|state| state.appearance().is_deactivated());
        if world.object(id).is_none() {
            let is_late = version <= self.estate.last_word(id, origin.node);
            if is_late || self.is_far(origin, stream, id, version, record.home) {
                if is_last {
                    self.estate.bury(id, Tombstone::unheld(origin.node, version), origin.now);
                }
                return Ok(());
            }
        }
        let end = Tombstone { node: origin.node, version, tenure: None, cause: Removal::Deleted };
        if is_last && stream == Stream::EVENTS && self.end_earlier_life(world, id, end, origin.now) {
            return Ok(());
        }
        let was_ours = is_last && world.object(id).is_some_and(|object| self.voice_of(object.keeper()) == self.node);
        let merged = world.merge_entity(origin, record)?;
        // Others may have heard our later states of it, and take only our word for its end.
        if was_ours && world.object(id).is_none() {
            self.publisher.send_gone(id, None, Removal::Deleted, origin.now);
        }
        match merged {
            Some(slot) => self.rehome(world, slot, record.home, version, origin),
            None if is_last || world.object(id).is_none() => {
                self.estate.bury(id, Tombstone::unheld(origin.node, version), origin.now);
            }
            None => {}
        }
        Ok(())
    }

    /// A DIS entity can end and return, and a state of its new life overtake the end. What federates had attached to
    /// it ended all the same, so it is removed and fetched anew. Says whether that is the case.
    fn end_earlier_life(&mut self, world: &mut World, id: ObjectId, end: Tombstone, now: Time) -> bool {
        let Tombstone { node, version, cause, .. } = end;
        let is_theirs = |it: &&Object| it.is_simulated() && !it.is_plain() && self.voice_of(it.keeper()) == node;
        let Some(object) = world.object(id).filter(is_theirs) else { return false };
        let (slot, newest) = (object.slot(), world.keepers_stamp(object));
        if version >= newest || !world.admits_ending(object, node) {
            return false;
        }
        world.remove(self.member, slot, cause, now);
        self.estate.bury(id, end, now);
        self.want(node, id, newest, now);
        true
    }

    fn merge_object(
        &mut self,
        world: &mut World,
        origin: Origin,
        stream: Stream,
        record: &native::Object<'_>,
    ) -> Result<(), Unmerged> {
        let (id, now) = (record.object, origin.now);
        self.wants.satisfy(origin.node, id, record.version);
        let is_new = world.object(id).is_none();
        let informed = if is_new { self.with_remembered_tenures(world, record) } else { None };
        let record = informed.as_ref().unwrap_or(record);
        if is_new
            && (self.announce_deletion(id, world.deletions.proof_against(record), now)
                || !self.may_create(world, origin, stream, record))
        {
            return Ok(());
        }
        let is_alive = Self::liveness(self.node, &self.peers, world.voices());
        let right = tenures_in(record).of(PRIVILEGE_TO_DELETE);
        let outlived = world
            .object(id)
            .filter(|it| right > it.tenure(PRIVILEGE_TO_DELETE) && has_died(record.succession, right, &is_alive));
        if let Some(slot) =
            outlived.filter(|it| !world.is_protected(id) && !world.is_persistent(it)).map(|object| object.slot())
        {
            drop(is_alive);
            self.remove_on_hearsay(world, slot, Removal::OwnerLost, now);
            self.estate.bury_with_owner(id, right, now);
            return Ok(());
        }
        let merged = world.merge_object(origin, record, &is_alive)?;
        drop(is_alive);
        for node in merged.awaited {
            let node = self.voice_of(node);
            let held = world
                .object(id)
                .filter(|object| self.voice_of(object.keeper()) == node)
                .map_or(0, |object| world.keepers_stamp(object));
            self.want(node, id, self.estate.last_word(id, node).max(held), now);
        }
        merged.last_words.into_iter().for_each(|(node, version)| self.want(node, id, version, now));
        // We may have passed over newer word of it, which said that it is in a cell that we do not hear.
        let keeper = self.voice_of(world.changed_object(merged.slot).keeper());
        if is_new && self.groups.is_some() && (keeper != origin.node || self.estate.tombstone(id).is_some()) {
            self.confirm_later(keeper, id, now);
        }
        if merged.is_behind {
            self.correct(id, now);
        }
        self.notice_vacancies(world, merged.slot, now);
        if merged.is_news {
            self.rehome(world, merged.slot, record.home, record.version, origin);
        }
        Ok(())
    }

    /// A late record about an object that we let go may name us for what we have since given up.
    fn with_remembered_tenures<'a>(&self, world: &World, record: &native::Object<'a>) -> Option<native::Object<'a>> {
        let is_alive = Self::liveness(self.node, &self.peers, world.voices());
        let are_living = |it: &&Tenures| vacated(it, &is_alive) == **it && !it.has_vacancy();
        let tenures = self.estate.last_tenures(record.object).filter(are_living)?.merged(&tenures_in(record));
        let exceptions = tenures.exceptions().iter().map(|(attribute, tenure)| (attribute.0, *tenure)).collect();
        Some(native::Object { tenure: tenures.rest(), tenures: exceptions, ..record.clone() })
    }

    /// Removes an object on another node's word. Others may not have had that word, and take ours if we kept it.
    fn remove_on_hearsay(&mut self, world: &mut World, slot: usize, cause: Removal, now: Time) {
        let object = world.changed_object(slot);
        if self.voice_of(object.keeper()) == self.node && !self.settings.passive {
            self.publisher.send_gone(object.id(), None, cause, now);
        }
        world.remove(self.member, slot, cause, now);
    }

    fn may_create(&mut self, world: &World, origin: Origin, stream: Stream, record: &native::Object<'_>) -> bool {
        let (id, right) = (record.object, tenures_in(record).of(PRIVILEGE_TO_DELETE));
        let keeper = right.owner.node(record.speaker.node);
        let is_late = record.version <= self.estate.last_word(id, origin.node);
        if let Some(tombstone) = self.estate.tombstone(id).filter(|_| is_late) {
            // The newer word may have named this very cell, before we listened to it.
            if tombstone.cause == Removal::OutOfRange && stream == record.home && stream != Stream::BASE {
                self.confirm_later(origin.node, id, origin.now);
            }
            return false;
        }
        let has_ended = self.estate.ending(id, right, record.succession).is_some();
        // Any other object that is said to be ours was granted to us while we thought its owner dead.
        if has_ended || (self.voice_of(keeper) == self.node && right.owner.is_simulator()) {
            self.announce_gone(id, origin.now);
            return false;
        }
        let is_alive = Self::liveness(self.node, &self.peers, world.voices());
        if has_died(record.succession, right, &is_alive) {
            self.estate.bury_with_owner(id, right, origin.now);
            return false;
        }
        let is_dead = right.owner.is_simulator() && !is_alive(keeper);
        drop(is_alive);
        let is_ours = |tenure: Tenure| matches!(tenure.owner, Owner::Federate(owner) if owner.node == self.node);
        !is_dead
            && (tenures_in(record).iter().any(is_ours) || !self.is_far(origin, stream, id, record.version, record.home))
    }

    /// Notes an object's stream, and lets the object go if its keeper says that we no longer hear it.
    #[inline]
    fn rehome(&mut self, world: &mut World, slot: usize, home: Stream, version: u64, origin: Origin) {
        let Some(object) = world.object_at(slot) else { return };
        // The record may be from before another node took a part in it.
        let home = if object.is_shared() { Stream::BASE } else { home };
        // A late record can bring an object that had ended or moved by the time of our snapshot.
        if self.peers[&origin.node].states.get(&home).is_some_and(|state| version <= state.snapshot_version) {
            self.want(origin.node, object.id(), version, origin.now);
        }
        if self.settings.pool > 0 {
            self.publisher.homes.set(object, home);
        }
        if !self.hears(home) && self.voice_of(object.keeper()) == origin.node {
            self.evict(world, slot, version.saturating_sub(1), origin.now);
        }
    }

    pub(super) fn evict_all(&mut self, world: &mut World, now: Time) {
        if self.groups.is_some() {
            self.publisher
                .homes
                .slots_where(|home| !self.hears(home))
                .into_iter()
                .for_each(|slot| self.evict(world, slot, 0, now));
        }
    }

    /// Lets go of an object in a cell that we do not hear, unless we have or want a part in it. Its keeper's records up
    /// to `outdated` put it in another cell.
    fn evict(&mut self, world: &mut World, slot: usize, outdated: u64, now: Time) {
        let Some(object) = world.object_at(slot).filter(|object| !self.hears(self.publisher.homes.of(object))) else {
            return;
        };
        if object.nodes().all(|node| node != self.node)
            && !world.has_open_requests(object.id())
            && !world.is_focus(object.id())
        {
            self.estate.let_go(object, self.voice_of(object.keeper()), outdated, now);
            world.remove(self.member, slot, Removal::OutOfRange, now);
        }
    }

    fn merge_gone(&mut self, world: &mut World, node: NodeId, gone: &Gone<'_>, now: Time) {
        let Gone { object: id, version, tenure, cause, .. } = *gone;
        self.wants.satisfy(node, id, version);
        let end = Tombstone { node, version, tenure, cause };
        if tenure.is_some() && self.end_earlier_life(world, id, end, now) {
            return;
        }
        if let Some(object) = world.object(id) {
            if !ends(world, object, node, gone) {
                // It should know what we do: that the object lives on under a higher tenure, or that it has a part in it.
                let is_ours = self.voice_of(object.keeper()) == self.node;
                if object.nodes().any(|it| self.voice_of(it) == node) || (is_ours && tenure.is_some()) {
                    self.correct(id, now);
                }
                return;
            }
            if !world.admits_ending(object, node) {
                return self.refuse(world, node, id, now);
            }
            self.remove_on_hearsay(world, object.slot(), cause, now);
            // It waited behind a lost event until its source died, and others may have taken custody meanwhile.
            if self.peers.get(&node).is_some_and(|peer| now.since(peer.heard_at) > self.settings.timeout) {
                self.correct(id, now);
            }
        }
        self.estate.bury(id, end, now);
    }

    /// Answers a peer that asks about an object.
    pub(super) fn answer(&mut self, world: &World, id: ObjectId, now: Time) {
        match world.object(id) {
            Some(object) => self.publisher.queue(Stream::BASE, object.slot()),
            None if self.announce_deletion(id, world.deletions.proof(id), now) => {}
            None => self.announce_gone(id, now),
        }
    }

    fn announce_gone(&mut self, id: ObjectId, now: Time) {
        let (tenure, cause) = self.estate.tombstone(id).map_or((None, Removal::Deleted), |it| (it.tenure, it.cause));
        if !self.settings.passive {
            self.publisher.send_gone(id, tenure, if tenure.is_some() { cause } else { Removal::Deleted }, now);
        }
    }
}

/// Whether a Gone ends an object: it is the keeper's newest word, or its tenure is high enough.
pub(super) fn ends(world: &World, object: &Object, source: NodeId, gone: &Gone<'_>) -> bool {
    let right = object.tenure(PRIVILEGE_TO_DELETE);
    (world.voices().of(object.keeper()) == source && gone.version > world.keepers_stamp(object))
        || (gone.tenure.is_some_and(|it| it >= right && (it > right || !right.owner.is_simulator()))
            && can_end(gone.cause, object.succession()))
}

pub(super) fn owned(record: native::Negotiation<'_>) -> Negotiation {
    let native::Negotiation { object, request, step, attributes, party, outcome, values, tag } = record;
    let attributes = attributes.into_iter().map(AttributeId).collect();
    let values = values.iter().map(|(id, value)| (AttributeId(id), value.to_vec())).collect();
    Negotiation { object, request, step, attributes, party, outcome, values, tag: tag.0.to_vec() }
}
