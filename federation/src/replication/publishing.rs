//! From this node's changes to records.

use std::collections::{BTreeSet, VecDeque};

use simfed_pdus::native::{self, Bytes, Gone, Record, Stream};

use super::happening::{Happening, Turn};
use super::homes::Homes;
use super::restating::Restating;
use super::succession::{Estate, Tombstone};
use super::transmitter::Transmitter;
use super::{Settings, records};
use crate::time::Time;
use crate::world::{Change, Content, NodeId, Object, ObjectId, Removal, Tenure, Update, Voices, World};

#[derive(Debug)]
pub(super) struct Publisher {
    pub node: NodeId,
    pool: u16,
    /// The version of the last record about an object.
    pub version: u64,
    pub homes: Homes,
    pub transmitter: Transmitter,
    /// By stream.
    pub restating: Vec<Restating>,
    /// The streams that have something to restate, in turn.
    pub busy: VecDeque<Stream>,
    pub turn: Turn,
    /// Who speaks in this federation for each node of another site.
    pub voices: Voices,
    /// The objects in which we have a part and so has another node.
    pub shared: BTreeSet<ObjectId>,
    pub restate_shared_at: Time,
    values: Vec<u8>,
    /// The user tag of the change that is being published.
    pub tag: Vec<u8>,
}

/// Voice that is late is of no use, so signals are not repaired. Every other PDU or interaction is an event.
fn send_once(transmitter: &mut Transmitter, record: &Record<'_>, is_signal: bool, now: Time) {
    match is_signal {
        false => transmitter.push_event(record, now),
        true if transmitter.is_congested() => transmitter.counters.merged += 1,
        true => _ = transmitter.push_state(Stream::BASE, record, now),
    }
}

impl Publisher {
    pub fn new(node: NodeId, settings: &Settings, now: Time) -> Self {
        Self {
            node,
            pool: settings.pool,
            version: 0,
            homes: Homes::default(),
            transmitter: Transmitter::new(node, settings, now),
            restating: (0..=settings.pool).map(|_| Restating::new(settings.pool)).collect(),
            busy: Default::default(),
            turn: Turn::default(),
            voices: Voices::default(),
            shared: BTreeSet::new(),
            restate_shared_at: now,
            values: Vec::new(),
            tag: Vec::new(),
        }
    }

    /// Whether `node` is this one, or one of another site that this one speaks for.
    #[inline]
    pub fn answers_for(&self, node: NodeId) -> bool {
        self.voices.of(node) == self.node
    }

    #[inline]
    pub fn refresh_home(&mut self, object: &Object) -> Stream {
        self.homes.refresh(object, self.pool > 0 && self.answers_for(object.keeper()), self.pool)
    }

    #[inline]
    fn next_version(&mut self) -> u64 {
        self.version += 1;
        self.version
    }

    #[inline]
    pub fn publish(&mut self, world: &World, change: &Change, content: Content<'_>, estate: &mut Estate, now: Time) {
        let Some(happening) = self.turn.happening(world, change, content) else { return };
        let tag = world.tag_of(change);
        self.tag.extend_from_slice(tag);
        match happening {
            Happening::Updated(object, update) => self.send_update(object, update, now),
            Happening::Described(object) => self.send_object(Stream::EVENTS, object, now),
            Happening::Removed(object, cause, update) => {
                let tenure = records::gone(object, cause, tag).tenure;
                match content {
                    Content::Dis(_) => self.send_update(object, update, now),
                    Content::Values(_) => self.send_gone(object.id(), tenure, cause, now),
                }
                estate.bury(object.id(), Tombstone { node: self.node, version: self.version, tenure, cause }, now);
            }
            Happening::Interaction(interaction) => {
                let record = records::interaction(interaction, self.node, tag, &mut self.values);
                send_once(&mut self.transmitter, &record, records::is_signal(world, interaction), now);
            }
            Happening::Negotiation(negotiation) => {
                let record = Record::Negotiation(records::negotiation(negotiation, tag, &mut self.values));
                self.transmitter.push_event(&record, now);
            }
        }
        self.tag.clear();
    }

    #[inline]
    fn send_update(&mut self, object: &Object, Update { content, is_event, time, .. }: Update<'_>, now: Time) {
        let is_values = matches!(content, Content::Values(_));
        let (old_home, home) = (self.homes.of(object), self.refresh_home(object));
        // Both cells get the whole object: one to let it go, and one to meet it. A creation reaches everyone anyway.
        let has_moved = home != old_home && (is_values || !is_event);
        if has_moved && is_values {
            self.cross(object, old_home, home, now);
        }
        if !is_event && self.transmitter.is_congested() {
            self.transmitter.counters.merged += 1;
            self.queue(home, object.slot());
        } else {
            let version = self.next_version();
            let record = match content {
                Content::Values(values) => {
                    let update = records::update(object, values.iter(), is_event, time, &self.tag, &mut self.values);
                    Record::Update(native::Update { version, ..update })
                }
                Content::Dis(pdus) => {
                    Record::Entity(native::Entity { version, home, ..records::entity(object, pdus, time, self.node) })
                }
            };
            if is_event {
                self.transmitter.open_stream(home);
                self.transmitter.push_event(&record, now);
            } else if let Some(sequence) = self.transmitter.push_state(home, &record, now) {
                self.restating[usize::from(home.0)].remember(sequence, object.slot());
            }
        }
        if has_moved && !is_values {
            self.cross(object, old_home, home, now);
        }
    }

    fn cross(&mut self, object: &Object, from: Stream, to: Stream, now: Time) {
        for stream in [from, to].into_iter().filter(|stream| stream.0 <= self.pool).collect::<Vec<_>>() {
            if self.transmitter.is_congested() {
                self.queue(stream, object.slot());
            } else {
                self.send_object(stream, object, now);
            }
        }
    }

    /// Sends all that is known of an object.
    pub fn send_object(&mut self, stream: Stream, object: &Object, now: Time) {
        let is_ours = stream == Stream::EVENTS;
        let home = if is_ours { self.refresh_home(object) } else { self.homes.of(object) };
        if home.0 <= self.pool && self.answers_for(object.keeper()) {
            self.transmitter.open_stream(home);
        }
        if self.has_a_share(object) {
            self.shared.insert(object.id());
        }
        let version = self.next_version();
        let record =
            Record::Object(native::Object { version, home, ..records::object(object, &self.tag, &mut self.values) });
        if stream == Stream::EVENTS {
            self.transmitter.push_event(&record, now);
        } else if let Some(sequence) = self.transmitter.push_state(stream, &record, now) {
            self.restating[usize::from(stream.0)].remember(sequence, object.slot());
        }
    }

    pub fn send_gone(&mut self, object: ObjectId, tenure: Option<Tenure>, cause: Removal, now: Time) {
        let version = self.next_version();
        self.transmitter.push_event(&Record::Gone(Gone { object, version, tenure, cause, tag: Bytes(&self.tag) }), now);
    }
}
