//! From one link's stream to the world, and the heartbeats that a thinned link leaves out.

use std::time::Duration;

use foldhash::HashSet;
use simfed_federation::deadlines::Deadlines;
use simfed_federation::motion::{Thresholds, retime_entity_state};
use simfed_federation::replication::{Delegate, Merging, records};
use simfed_federation::rpr::attribute::PRIVILEGE_TO_DELETE;
use simfed_federation::time::Time;
use simfed_federation::world::{DisPdus, NodeId, Object, ObjectId, Removal, World};
use simfed_pdus::native::{Ask, Bytes, Entity, Gone, Record};

use super::items;

/// A little more than a DIS timestamp's unit.
const TIMESTAMP_STEP: Duration = Duration::from_micros(5);

/// What one session has brought.
#[derive(Debug)]
pub(super) struct Incoming {
    far: NodeId,
    /// The objects that the far site has a part in, and keeps us told of.
    pub held: HashSet<ObjectId>,
    /// Those that it last said it had a part in, which a higher tenure that we know of may contradict.
    claimed: HashSet<ObjectId>,
    /// Items for the far site, until there is a stream to it.
    pub replies: Vec<u8>,
    pub has_whole_world: bool,
    is_thinned: bool,
    heartbeats: Deadlines,
    pdus: Vec<u8>,
}

impl Incoming {
    pub fn new(far: NodeId) -> Self {
        let (held, claimed, replies, heartbeats, pdus) = Default::default();
        Self { far, held, claimed, replies, has_whole_world: false, is_thinned: false, heartbeats, pdus }
    }

    pub fn set_thinned(&mut self, world: &World, is_thinned: bool) {
        self.is_thinned = is_thinned;
        for object in self.held.iter().filter_map(|&id| world.object(id)) {
            self.heartbeats.set(object.slot(), object.heard_at() + first_heartbeat(object));
        }
    }

    /// Follows an object's removal. A site that claims a part of it may never have had the claim that it ended under.
    #[inline]
    pub fn forget(&mut self, world: &World, object: &Object, cause: Removal) {
        let (was_held, was_claimed) = (self.held.remove(&object.id()), self.claimed.remove(&object.id()));
        if (was_held || was_claimed) && cause == Removal::Deleted && !object.is_simulated() {
            items::put_record(&mut self.replies, &Record::Gone(records::gone(object, cause, &[])));
        } else if was_claimed && !object.nodes().any(|node| world.voices().of(node) == self.far) {
            items::put_record(&mut self.replies, &Record::Ask(Ask { of: self.far, object: object.id() }));
        }
    }

    /// Applies a record whose times are `offset` nanoseconds behind ours.
    #[inline]
    pub fn take(
        &mut self,
        world: &mut World,
        delegate: &mut Delegate,
        record: Record<'_>,
        offset: i64,
        now: Time,
    ) -> Merging {
        let (id, is_claim, is_proof) = match &record {
            Record::Entity(it) => (it.object, false, true),
            Record::Object(it) => {
                let mut tenures = it.tenures.iter().map(|(_, tenure)| tenure).chain([&it.tenure]);
                let is_theirs = |node| world.voices().of(node) == self.far;
                let is_claim = tenures.any(|tenure| is_theirs(tenure.owner.node(it.speaker.node)));
                // A site that does not know that it has been granted the object does not keep it.
                let right = it.tenures.iter().find(|(id, _)| *id == PRIVILEGE_TO_DELETE.0).map_or(it.tenure, |it| it.1);
                let is_unaware = |ours: &Object| is_theirs(ours.keeper()) && right < ours.tenure(PRIVILEGE_TO_DELETE);
                (it.object, is_claim, is_claim && !world.object(it.object).is_some_and(is_unaware))
            }
            Record::Gone(it) => {
                self.held.remove(&it.object);
                self.claimed.remove(&it.object);
                return delegate.merge(world, self.far, offset, record, now);
            }
            _ => return delegate.merge(world, self.far, offset, record, now),
        };
        let record = match (record, world.object(id).filter(|_| self.is_thinned)) {
            // Our last heartbeat has overtaken it, and simulators discard a state that is older than the one they have.
            (Record::Entity(it), Some(object)) if it.time.saturating_add(offset) < object.valid_at().as_nanos() => {
                let time = object.valid_at() + TIMESTAMP_STEP;
                it.pdus.0.clone_into(&mut self.pdus);
                retime_entity_state(&mut self.pdus, time.since(Time::from_nanos(it.time.saturating_add(offset))));
                Record::Entity(Entity { time: time.as_nanos().saturating_sub(offset), pdus: Bytes(&self.pdus), ..it })
            }
            (record, _) => record,
        };
        let merging = delegate.merge(world, self.far, offset, record, now);
        if let Merging::Ended(gone, tag) = &merging {
            items::put_record(&mut self.replies, &Record::Gone(Gone { tag: Bytes(tag), ..*gone }));
        }
        if is_claim && world.object(id).is_some() {
            self.claimed.insert(id);
        } else if !self.claimed.is_empty() {
            self.claimed.remove(&id);
        }
        let has_part = |object: &&Object| object.nodes().any(|node| world.voices().of(node) == self.far);
        match world.object(id).filter(has_part).filter(|_| is_proof) {
            Some(object) => {
                self.held.insert(id);
                if self.is_thinned {
                    self.heartbeats.set(object.slot(), now + first_heartbeat(object));
                }
            }
            None => _ = self.held.remove(&id),
        }
        merging
    }

    /// Repeats the far simulators' entities as those would have, dead-reckoned to what could have arrived by now.
    pub fn beat(&mut self, world: &mut World, delegate: &mut Delegate, delay: Duration, now: Time) {
        while self.is_thinned && self.heartbeats.next() <= now {
            for slot in self.heartbeats.take_due(now) {
                let is_ours = |it: &&Object| {
                    it.is_simulated()
                        && self.held.contains(&it.id())
                        && world.voices().of(it.updated_by().node) == self.far
                };
                let Some(object) = world.object_at(slot).filter(is_ours) else { continue };
                let time = (now - delay).max(object.valid_at());
                object.pdus().clone_into(&mut self.pdus);
                retime_entity_state(&mut self.pdus, time.since(object.valid_at()));
                let record =
                    records::entity(object, DisPdus { bytes: &self.pdus, datagram: 0, padding: 0 }, time, self.far);
                delegate.merge(world, self.far, 0, Record::Entity(record), now);
                self.heartbeats.set(slot, now + Thresholds::default().heartbeat);
            }
        }
    }
}

/// Entities that arrive together would beat together ever after, so each gets a phase of its own.
fn first_heartbeat(object: &Object) -> Duration {
    Thresholds::default().heartbeat.mul_f64(1.0 - (object.slot() % 64) as f64 / 256.0)
}
