//! Scripts, FOM modules and models: bytes that are named by their hash, and fetched from whoever has them.
//!
//! [`Resources`] is a federate like any other. It speaks in interactions, so it reaches as far as the world does.
//! `docs/resources.md` is the manual.
//!
//! ```
//! use simfed_federation::resources::{Bytes, Resources};
//! use simfed_federation::time::Time;
//! use simfed_federation::world::{NodeId, World};
//! use std::task::Poll;
//!
//! let mut world = World::new(NodeId::random());
//! let [mut holder, mut seeker] = [(); 2].map(|()| Resources::new(&mut world, Resources::ROOM));
//! let id = holder.add(Bytes::from("a model"))?;
//!
//! assert!(seeker.fetch(id).is_pending());
//! for _ in 0..3 {
//!     seeker.deliver(&mut world, Time::ZERO);
//!     holder.deliver(&mut world, Time::ZERO);
//! }
//! assert_eq!(seeker.fetch(id), Poll::Ready(Ok(Bytes::from("a model"))));
//! # Ok::<(), simfed_federation::resources::ResourceError>(())
//! ```

mod fetch;
mod shelf;

use std::collections::BTreeMap;
use std::fmt;
use std::task::Poll;
use std::time::Duration;

pub use bytes::Bytes;

use self::fetch::{CHUNK, Fetch, Step};
use self::shelf::Shelf;
use crate::rpr::{Encoding, Typed};
use crate::schema::{AttributeId, ClassId};
use crate::time::Time;
use crate::vocabulary::{class, typed};
use crate::world::{Content, FederateId, Member, Notice, ValueList, World};

/// The most bytes in one resource.
pub const LARGEST_RESOURCE: usize = 64 << 20;
/// Fetches beyond this many wait their turn, which bounds the memory of what is half fetched.
const ACTIVE_FETCHES: usize = 4;
const MOST_WANTED: usize = 4096;
/// Long enough for all who wait for a fetch to learn how it ended.
const OUTCOME_LIFE: Duration = Duration::from_secs(2);

/// The BLAKE3 hash of a resource. As text it is 64 hexadecimal digits, as `b3sum` prints.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceId(pub [u8; 32]);

impl ResourceId {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }
}

impl fmt::Display for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ResourceId({self})")
    }
}

impl std::str::FromStr for ResourceId {
    type Err = ResourceError;

    fn from_str(text: &str) -> Result<Self, ResourceError> {
        hex::FromHex::from_hex(text).map(Self).map_err(|_| ResourceError::NotAnId)
    }
}

/// Bytes with their id. Making one hashes them, which is worth doing away from the world's thread.
#[derive(Clone, Debug)]
pub struct Resource {
    id: ResourceId,
    bytes: Bytes,
}

impl Resource {
    pub fn new(bytes: Bytes) -> Self {
        Self { id: ResourceId::of(&bytes), bytes }
    }

    pub fn id(&self) -> ResourceId {
        self.id
    }
}

impl From<Bytes> for Resource {
    fn from(bytes: Bytes) -> Self {
        Self::new(bytes)
    }
}

/// Why a resource could not be had or kept.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ResourceError {
    #[error("a resource id is 64 hexadecimal digits")]
    NotAnId,
    #[error("a resource can be at most {LARGEST_RESOURCE} bytes, and this one is {0}")]
    TooLarge(u64),
    #[error("there is no room: this node keeps at most {0} bytes of resources")]
    Full(usize),
    #[error("at most {MOST_WANTED} resources can be awaited at once")]
    TooMany,
    #[error("no node has the resource")]
    NotFound,
    #[error("what {0} sent does not have the resource's hash, and no other node has it")]
    Corrupt(FederateId),
    #[error("{0} stopped sending the resource, and no other node has it")]
    Stalled(FederateId),
}

/// Totals since the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ResourceTotals {
    pub fetched: u64,
    pub failed: u64,
    /// Copies that were thrown away for having the wrong hash.
    pub corrupt: u64,
    pub bytes_received: u64,
    pub bytes_served: u64,
}

/// One node's resources, and its fetches.
#[derive(Debug)]
pub struct Resources {
    member: Member,
    shelf: Shelf,
    fetches: BTreeMap<ResourceId, Fetch>,
    /// How fetches ended that left nothing on the shelf, and until when that stands.
    outcomes: BTreeMap<ResourceId, (Result<Bytes, ResourceError>, Time)>,
    changes: u64,
    deadline: Time,
    totals: ResourceTotals,
}

enum Heard {
    Query,
    Offer { size: u64 },
    Request { offset: u64 },
    Chunk { offset: u64, data: Vec<u8> },
}

impl Resources {
    /// The bytes that a node keeps unless it is told otherwise.
    pub const ROOM: usize = 512 << 20;

    /// Joins the world, with room for so many bytes.
    pub fn new(world: &mut World, room: usize) -> Self {
        let member = world.join("resources");
        for class in [class::RESOURCE_QUERY, class::RESOURCE_OFFER, class::RESOURCE_REQUEST, class::RESOURCE_CHUNK] {
            world.publish(member, class, None).and(world.subscribe(member, class, None)).expect("they are built in");
        }
        let (fetches, outcomes, changes, totals) = Default::default();
        Self { member, shelf: Shelf::new(room), fetches, outcomes, changes, deadline: Time::NEVER, totals }
    }

    /// Keeps a resource, and serves it, until it is [removed](Self::remove).
    pub fn add(&mut self, resource: impl Into<Resource>) -> Result<ResourceId, ResourceError> {
        let Resource { id, bytes } = resource.into();
        self.shelf.put(id, bytes, true)?;
        self.fetches.remove(&id);
        self.changes += 1;
        Ok(id)
    }

    /// Keeps a resource that was fetched as if it had been added, and returns it.
    pub fn pin(&mut self, id: ResourceId) -> Option<Bytes> {
        self.get(id).filter(|bytes| self.shelf.put(id, bytes.clone(), true).is_ok())
    }

    /// Lets a resource make room for others, as a fetched one does.
    pub fn unpin(&mut self, id: ResourceId) {
        self.shelf.unpin(id);
    }

    /// Lets go of this node's copy, and says whether it had one.
    pub fn remove(&mut self, id: ResourceId) -> bool {
        self.shelf.remove(id)
    }

    /// The resource, if this node has it.
    pub fn get(&self, id: ResourceId) -> Option<Bytes> {
        self.shelf.get(id)
    }

    /// Each resource that this node has, with its size and whether it was added here and not merely fetched.
    pub fn held(&self) -> impl Iterator<Item = (ResourceId, usize, bool)> {
        self.shelf.list()
    }

    pub fn held_bytes(&self) -> usize {
        self.shelf.bytes()
    }

    pub fn totals(&self) -> ResourceTotals {
        self.totals
    }

    /// The resource, or why it is not to be had. The first call starts a fetch, and a failure stands for 2 s.
    pub fn fetch(&mut self, id: ResourceId) -> Poll<Result<Bytes, ResourceError>> {
        if let Some(outcome) = self.get(id).map(Ok).or_else(|| self.outcomes.get(&id).map(|(it, _)| it.clone())) {
            return Poll::Ready(outcome);
        }
        if !self.fetches.contains_key(&id) {
            if self.fetches.len() + self.outcomes.len() >= MOST_WANTED {
                return Poll::Ready(Err(ResourceError::TooMany));
            }
            self.fetches.insert(id, Fetch::default());
            self.deadline = Time::ZERO;
        }
        Poll::Pending
    }

    /// Rises whenever a resource is added or a fetch ends, which is when a pending [`Self::fetch`] is worth repeating.
    #[inline]
    pub fn changes(&self) -> u64 {
        self.changes
    }

    /// When [`Self::deliver`] has something to do even if nothing is heard.
    #[inline]
    pub fn next_deadline(&self) -> Time {
        self.deadline
    }

    /// Reads the turn's changes, answers other nodes, and moves the fetches on.
    #[inline]
    pub fn deliver(&mut self, world: &mut World, now: Time) {
        if now >= self.deadline || world.has_interactions_for(self.member) {
            self.work(world, now);
        }
    }

    fn work(&mut self, world: &mut World, now: Time) {
        let mut heard = Vec::new();
        world.read(self.member, |_, notice| {
            if let Notice::Interaction(interaction) = notice
                && let Content::Values(values) = interaction.content
            {
                heard.extend(read(interaction.class, values).map(|(id, what)| (interaction.from, id, what)));
            }
        });
        for (from, id, what) in heard {
            self.hear(world, from, id, what, now);
        }
        let mut active = self.fetches.values().filter(|fetch| fetch.is_receiving()).count();
        for id in self.fetches.keys().copied().collect::<Vec<_>>() {
            let fetch = self.fetches.get_mut(&id).expect("it was just listed");
            let was_receiving = fetch.is_receiving();
            let step = fetch.step(id, was_receiving || active < ACTIVE_FETCHES, &mut self.totals, now);
            active = active + usize::from(fetch.is_receiving()) - usize::from(was_receiving);
            match step {
                Step::Wait => {}
                Step::Query => self.send(world, class::RESOURCE_QUERY, id, &[], None, now),
                Step::Request(holder, offsets) => {
                    for offset in offsets {
                        let offset = (typed::RESOURCE_OFFSET.id, &offset.to_be_bytes()[..]);
                        self.send(world, class::RESOURCE_REQUEST, id, &[offset], Some(holder), now);
                    }
                }
                Step::End(result) => self.finish(id, result, now),
            }
        }
        let has_room = active < ACTIVE_FETCHES;
        self.outcomes.retain(|_, (_, until)| now < *until);
        let deadlines = self.fetches.values().map(|fetch| fetch.deadline(has_room));
        self.deadline = deadlines.chain(self.outcomes.values().map(|(_, until)| *until)).min().unwrap_or(Time::NEVER);
    }

    fn hear(&mut self, world: &mut World, from: FederateId, id: ResourceId, what: Heard, now: Time) {
        match (what, self.fetches.get_mut(&id), self.shelf.get(id)) {
            (Heard::Query, _, Some(bytes)) => {
                let size = (typed::RESOURCE_SIZE.id, &(bytes.len() as u64).to_be_bytes()[..]);
                self.send(world, class::RESOURCE_OFFER, id, &[size], Some(from), now);
            }
            (Heard::Request { offset }, _, Some(bytes)) if offset < bytes.len() as u64 => {
                let data = &bytes[offset as usize..bytes.len().min(offset as usize + CHUNK)];
                self.totals.bytes_served += data.len() as u64;
                let values = [(typed::RESOURCE_OFFSET.id, &offset.to_be_bytes()[..]), (typed::RESOURCE_DATA.id, data)];
                self.send(world, class::RESOURCE_CHUNK, id, &values, Some(from), now);
            }
            (Heard::Offer { size }, Some(fetch), _) => fetch.hear_offer(from, size),
            (Heard::Chunk { offset, data }, Some(fetch), _) => {
                self.totals.bytes_received += data.len() as u64;
                fetch.hear_chunk(from, offset, &data, now);
            }
            _ => {}
        }
    }

    fn finish(&mut self, id: ResourceId, outcome: Result<Bytes, ResourceError>, now: Time) {
        self.fetches.remove(&id);
        self.changes += 1;
        *if outcome.is_ok() { &mut self.totals.fetched } else { &mut self.totals.failed } += 1;
        if outcome.clone().and_then(|bytes| self.shelf.put(id, bytes, false)).is_err() {
            self.outcomes.insert(id, (outcome, now + OUTCOME_LIFE));
        }
    }

    fn send(
        &self,
        world: &mut World,
        class: ClassId,
        id: ResourceId,
        more: &[(AttributeId, &[u8])],
        to: Option<FederateId>,
        now: Time,
    ) {
        let values = [&[(typed::RESOURCE_ID.id, &id.0[..])], more].concat();
        world.interact(self.member, class, 1, &values, to, now).expect("the class is published, and a chunk is small");
    }
}

fn read(class: ClassId, values: ValueList<'_>) -> Option<(ResourceId, Heard)> {
    fn get<T: Encoding>(values: ValueList<'_>, parameter: Typed<T>) -> Option<T> {
        parameter.decode(values.get(parameter.id)?).ok()
    }
    let what = match class {
        class::RESOURCE_QUERY => Heard::Query,
        class::RESOURCE_OFFER => Heard::Offer { size: get(values, typed::RESOURCE_SIZE)? },
        class::RESOURCE_REQUEST => Heard::Request { offset: get(values, typed::RESOURCE_OFFSET)? },
        class::RESOURCE_CHUNK => Heard::Chunk {
            offset: get(values, typed::RESOURCE_OFFSET)?,
            data: values.get(typed::RESOURCE_DATA.id)?.to_vec(),
        },
        _ => return None,
    };
    Some((get(values, typed::RESOURCE_ID)??, what))
}
