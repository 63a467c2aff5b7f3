//! From one link's stream to the world, and the heartbeats that a thinned link leaves out.

use std::time::Duration;

use foldhash::HashSet;
use simfed_federation::deadlines::Deadlines;
use simfed_federation::motion::{Thresholds, retime_entity_state};
use simfed_federation::replication::{Delegate, Merging, records};
use simfed_federation::time::Time;
use simfed_federation::world::{DisPdus, NodeId, Object, ObjectId, World};
use simfed_pdus::native::{Bytes, Entity, Record};

/// A little more than a DIS timestamp's unit.
const TIMESTAMP_STEP: Duration = Duration::from_micros(5);

/// What one session has brought.
#[derive(Debug)]
pub(super) struct Incoming {
    far: NodeId,
    /// The objects that the far site has a part in, and keeps us told of.
    pub held: HashSet<ObjectId>,
    pub has_whole_world: bool,
    is_thinned: bool,
    heartbeats: Deadlines,
    pdus: Vec<u8>,
}

impl Incoming {
    pub fn new(far: NodeId) -> Self {
        let (held, heartbeats, pdus) = Default::default();
        Self { far, held, has_whole_world: false, is_thinned: false, heartbeats, pdus }
    }

    pub fn set_thinned(&mut self, world: &World, is_thinned: bool) {
        self.is_thinned = is_thinned;
        for object in self.held.iter().filter_map(|&id| world.object(id)) {
            self.heartbeats.set(object.slot(), object.heard_at() + first_heartbeat(object));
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
        let id = match &record {
            Record::Entity(it) => it.object,
            Record::Object(it) => it.object,
            Record::Gone(it) => {
                self.held.remove(&it.object);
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
        match world.object(id).filter(|object| object.nodes().any(|node| world.voices().of(node) == self.far)) {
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
