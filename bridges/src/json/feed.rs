//! What waits for one client: events in a bounded queue, and a mark on each object whose state has changed.

use std::collections::VecDeque;
use std::task::Waker;
use std::time::Duration;

use fixedbitset::FixedBitSet;
use serde::Deserialize;
use serde_json::Value;
use simfed_federation::filter::Filter;
use simfed_federation::schema::{ClassId, Schema};
use simfed_federation::time::Time;
use simfed_federation::world::{FederateId, NodeId, Object, ObjectId, OwnedValues, OwnershipNotice, Removal, World};

use super::{JsonCounts, Refusal};

/// The most events that wait for one client. Replies and ownership may take as much room again.
pub const MOST_EVENTS: usize = 65_536;
const MOST_BYTES: usize = 16 << 20;
/// How much is copied out of the world at a time, which forwarding waits for.
const BATCH_ITEMS: usize = 256;
const BATCH_BYTES: usize = 256 << 10;
const HELD_BACK_PAUSE: Duration = Duration::from_millis(10);

/// How objects are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Form {
    #[default]
    Full,
    Brief,
    Pdu,
}

#[derive(Debug)]
pub(super) struct Subscription {
    pub classes: Vec<ClassId>,
    pub filter: Option<Filter>,
    /// The least time between two states of one object.
    pub period: Duration,
    pub form: Form,
}

/// What is large is boxed, so that a full queue is not one block of many megabytes.
#[derive(Debug)]
pub(super) enum Item {
    State(Box<Object>),
    /// Every object follows. What the client knows and is not among them has gone.
    SnapshotStart(Form),
    SnapshotEnd,
    Reliable(Box<ReliableUpdate>),
    /// With no cause it lives on, out of scope.
    Gone(ObjectId, Option<Removal>),
    Interaction(Box<Event>),
    /// With the object's classes, which name the attributes.
    Ownership(Box<OwnershipNotice>, Vec<ClassId>),
    Missed(u64),
    Reply(Box<Reply>),
}

#[derive(Debug)]
pub(super) struct ReliableUpdate {
    pub object: ObjectId,
    pub classes: Vec<ClassId>,
    pub time: Time,
    pub values: OwnedValues,
}

#[derive(Debug)]
pub(super) struct Event {
    pub class: ClassId,
    pub exercise: u8,
    pub from: FederateId,
    pub time: Time,
    pub pdu: Option<Vec<u8>>,
    pub parameters: Option<OwnedValues>,
}

#[derive(Debug)]
pub(super) struct Reply {
    pub reference: Option<Value>,
    /// Whether the command was a request to other federates, which has an outcome.
    pub is_request: bool,
    /// Whether it acknowledges a change that must outlast the gateway.
    pub is_durable: bool,
    pub result: Result<Option<ObjectId>, Refusal>,
}

impl Item {
    fn bytes(&self) -> usize {
        let total = |values: &OwnedValues| values.iter().map(|value| size_of_val(value) + value.1.len()).sum::<usize>();
        match self {
            Self::State(it) => {
                size_of::<Object>() + it.pdus().len() + it.given_values().map(|(_, value)| value.len()).sum::<usize>()
            }
            Self::Reliable(it) => total(&it.values),
            Self::Interaction(it) => it.pdu.as_ref().map_or(0, Vec::len) + it.parameters.as_ref().map_or(0, total),
            Self::Ownership(notice, _) => match &**notice {
                OwnershipNotice::ReleaseRequested(it)
                | OwnershipNotice::ChangeRequested(it)
                | OwnershipNotice::Offered(it) => total(&it.values) + it.tag.len(),
                _ => 0,
            },
            Self::Reply(reply) => reply.result.as_ref().err().map_or(0, |refusal| refusal.message.len()),
            _ => 0,
        }
    }
}

/// A piece of what a client is to be sent, copied out of the world.
#[derive(Debug)]
pub struct Batch {
    pub(super) schema: Schema,
    pub(super) time: Time,
    pub(super) items: Vec<Item>,
    /// The nodes whose sites are cut off.
    pub(super) stale: Vec<NodeId>,
    /// How long to wait for the bell before collecting again, or with none for as long as it takes.
    pub pause: Option<Duration>,
}

impl Batch {
    /// Whether it acknowledges a change to a persistent object.
    pub fn needs_durability(&self) -> bool {
        self.items.iter().any(|item| matches!(item, Item::Reply(reply) if reply.is_durable))
    }
}

/// What the client's side must be woken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sleep {
    Awake,
    UntilAnEvent,
    UntilAnything,
}

#[derive(Debug)]
pub(super) struct Feed {
    pub form: Form,
    pub period: Duration,
    /// The snapshot waits until the world has settled the scope.
    pub is_held_back: bool,
    events: VecDeque<Item>,
    bytes: usize,
    /// Once an event has been dropped all later ones are, until the client has caught up, so there is one gap.
    missed: u64,
    marked: FixedBitSet,
    /// The next slot of the round through the marks, if one is under way.
    round: Option<usize>,
    next_round: Time,
    is_snapshot: bool,
    stale: Vec<NodeId>,
    bell: Waker,
    sleep: Sleep,
}

impl Feed {
    pub fn new(bell: Waker) -> Self {
        let (form, period, events, marked) = Default::default();
        let (next_round, sleep) = (Time::ZERO, Sleep::UntilAnything);
        Self {
            form,
            period,
            events,
            bytes: 0,
            missed: 0,
            marked,
            round: None,
            next_round,
            is_snapshot: false,
            stale: Vec::new(),
            is_held_back: false,
            bell,
            sleep,
        }
    }

    #[inline]
    pub fn mark(&mut self, slot: usize) {
        self.marked.grow_and_insert(slot);
        if self.sleep == Sleep::UntilAnything {
            self.ring();
        }
    }

    fn ring(&mut self) {
        if std::mem::replace(&mut self.sleep, Sleep::Awake) != Sleep::Awake {
            self.bell.wake_by_ref();
        }
    }

    /// Queues an event, which is made only if there is room.
    pub fn push(&mut self, counts: &mut JsonCounts, item: impl FnOnce() -> Item) {
        self.push_if(self.missed == 0 && self.has_room(1), counts, item);
    }

    /// Queues what no snapshot would make up for.
    pub fn push_vital(&mut self, counts: &mut JsonCounts, item: Item) {
        self.push_if(self.has_room(2), counts, || item);
    }

    /// An arrival is an event, so that a short life is seen. One of very many at once comes with the next states.
    pub fn push_arrival(&mut self, counts: &mut JsonCounts, object: &Object) {
        if self.events.len() < MOST_EVENTS / 2 && self.bytes < MOST_BYTES / 2 {
            self.push(counts, || Item::State(object.clone().into()));
            if self.marked.contains(object.slot()) && !self.is_snapshot {
                self.marked.remove(object.slot());
            }
        } else {
            self.mark(object.slot());
        }
    }

    fn has_room(&self, shares: usize) -> bool {
        self.events.len() < shares * MOST_EVENTS && self.bytes < shares * MOST_BYTES
    }

    fn push_if(&mut self, has_room: bool, counts: &mut JsonCounts, item: impl FnOnce() -> Item) {
        if has_room {
            let item = item();
            self.bytes += item.bytes();
            self.events.push_back(item);
        } else {
            self.missed += 1;
            counts.dropped += 1;
        }
        self.ring();
    }

    pub fn start_snapshot(&mut self, world: &World, counts: &mut JsonCounts) {
        self.push_vital(counts, Item::SnapshotStart(self.form));
        self.mark_all(world);
        (self.round, self.is_snapshot) = (Some(0), true);
    }

    fn mark_all(&mut self, world: &World) {
        self.marked.grow(world.slots());
        self.marked.insert_range(..);
    }

    /// Events go first, so that no state is followed by an older value.
    pub fn collect(
        &mut self,
        world: &World,
        is_shown: impl Fn(&Object) -> bool,
        now: Time,
        counts: &mut JsonCounts,
    ) -> Batch {
        let (mut items, mut bytes) = (Vec::new(), 0);
        let has_room = |items: &Vec<Item>, bytes| items.len() < BATCH_ITEMS && bytes < BATCH_BYTES;
        while has_room(&items, bytes)
            && let Some(item) = self.events.pop_front()
        {
            bytes += item.bytes();
            items.push(item);
        }
        self.bytes -= bytes;
        counts.events += items.len() as u64;
        if self.events.is_empty() {
            self.events.shrink_to(4 * BATCH_ITEMS);
        }
        if self.events.is_empty() && self.missed > 0 {
            items.push(Item::Missed(std::mem::take(&mut self.missed)));
            self.start_snapshot(world, counts);
        }
        let stale: Vec<_> = world.voices().iter().filter(|(_, voice)| voice.is_stale).map(|(node, _)| node).collect();
        if self.stale != stale {
            self.stale.clone_from(&stale);
            self.mark_all(world);
        }
        if self.round.is_none() && now >= self.next_round && !self.marked.is_clear() {
            (self.round, self.next_round) = (Some(0), now + self.period);
        }
        if let Some(start) = self.round.filter(|_| self.events.is_empty() && !self.is_held_back) {
            // Slots that show nothing take time too.
            let end = self.marked.len().min(start + 256 * BATCH_ITEMS);
            let (mut slot, mut looks) = (start, 0);
            while slot < end && looks < 16 * BATCH_ITEMS && has_room(&items, bytes) {
                if self.marked.contains(slot) {
                    self.marked.remove(slot);
                    looks += 1;
                    if let Some(object) = world.object_at(slot).filter(|object| is_shown(object)) {
                        let item = Item::State(object.clone().into());
                        bytes += item.bytes();
                        items.push(item);
                        counts.states += 1;
                    }
                }
                slot += 1;
            }
            self.round = Some(slot).filter(|&slot| slot < self.marked.len());
            if self.round.is_none() && std::mem::take(&mut self.is_snapshot) {
                items.push(Item::SnapshotEnd);
                self.next_round = now + self.period;
            }
        }
        let pause;
        (self.sleep, pause) = match self.round.is_some() || !self.events.is_empty() {
            true if self.is_held_back && self.events.is_empty() => (Sleep::UntilAnEvent, Some(HELD_BACK_PAUSE)),
            true => (Sleep::Awake, Some(Duration::ZERO)),
            false if self.marked.is_clear() => (Sleep::UntilAnything, None),
            false => (Sleep::UntilAnEvent, Some(self.next_round.since(now))),
        };
        Batch { schema: world.schema().clone(), time: now, items, stale, pause }
    }
}
