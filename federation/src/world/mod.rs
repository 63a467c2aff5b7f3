//! The world: objects with owned attributes, interactions, and the federates that publish and subscribe to them.
//!
//! A [`World`] has no sockets and no clock. Federates [join](World::join) it and change it; each change goes into a
//! journal, which every federate [reads](World::read) through its own subscriptions before the turn
//! [ends](World::end_turn). A bridge is a federate like any other.
//!
//! ```
//! use simfed_federation::rpr::{attribute, class};
//! use simfed_federation::time::Time;
//! use simfed_federation::world::{NodeId, Notice, Registration, World};
//!
//! let mut world = World::new(NodeId::random());
//! let (pilot, tower) = (world.join("pilot"), world.join("tower"));
//! world.publish(pilot, class::AIRCRAFT, None)?;
//! world.subscribe(tower, class::PHYSICAL_ENTITY, None)?;
//!
//! let jet = world.register(pilot, Registration::of(class::AIRCRAFT), Time::ZERO)?;
//! world.update(pilot, jet, &[(attribute::MARKING, b"\x01VIPER 1\0\0\0\0")], Time::ZERO, Time::ZERO)?;
//!
//! let mut discovered = Vec::new();
//! world.read(tower, |_, notice| {
//!     if let Notice::Discovered(object, _) = notice {
//!         discovered.push(object.id());
//!     }
//! });
//! world.end_turn();
//! assert_eq!(discovered, [jet]);
//! # Ok::<(), simfed_federation::world::WorldError>(())
//! ```

mod area;
mod carrying;
mod changes;
mod copies;
mod dates;
mod delivery;
mod derived;
mod directory;
mod dis;
mod editing;
mod envelope;
mod filtering;
mod guard;
mod ids;
mod journal;
mod member;
mod names;
mod notice;
mod object;
mod ownership;
mod persistence;
mod prefetch;
mod reader;
mod remote;
mod review;
mod store;
mod tenures;
mod tree;
mod vacancies;
mod voices;

pub use area::{Area, Centre};
pub use changes::{LONGEST_NAME, MOST_VALUE_BYTES, Registration};
pub(crate) use changes::{attributes_in, borrowed};
pub use copies::Touch;
pub(crate) use dates::DATES;
#[cfg(feature = "store")]
pub(crate) use dates::Dates;
pub use derived::Timeouts;
pub use dis::{Heard, Relayed};
pub use envelope::{Envelope, LONGEST_TAG};
pub use ids::{DisKey, FederateId, NodeId, ObjectId, Owner, RequestId, Tenure};
pub(crate) use journal::{Change, Rank, What};
pub use member::Member;
pub use notice::{Content, DisPdus, Interaction, Notice, Obstacle, Update, ValueList};
pub use object::Object;
pub use ownership::{Move, Negotiation, Outcome, OwnedValues, OwnershipNotice, OwnershipTotals, Terms};
pub use persistence::MOST_DELETIONS;
pub(crate) use remote::{Origin, Unmerged, tenures_in};
pub use simfed_pdus::native::{Removal, Succession};
pub use store::Limits;
pub use tenures::Tenures;
pub use tree::DEEPEST_TREE;
pub(crate) use vacancies::{has_died, vacated};
pub use voices::{Voice, Voices};

use crate::schema::{AttributeId, ClassId, MergeError, Module, Schema, ValueError};
use crate::time::Time;

/// Why the world refused a change. A refused change leaves no trace.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WorldError {
    #[error("no class has the id {:#018x}", .0.0)]
    UnknownClass(ClassId),
    #[error("{class} has no attribute or parameter with the id {:#018x}", attribute.0)]
    UnknownAttribute { class: String, attribute: AttributeId },
    #[error("{0} is not an object class")]
    NotAnObjectClass(String),
    #[error("{0} is not an interaction class")]
    NotAnInteractionClass(String),
    #[error("{0} must be published first")]
    NotPublished(String),
    #[error("no object has the id {0}")]
    UnknownObject(ObjectId),
    #[error("{attribute} is owned by {owner}")]
    NotOwner { attribute: String, owner: Owner },
    #[error("an object named {0:?} exists")]
    NameInUse(String),
    #[error("an object with the id {0} exists")]
    IdInUse(ObjectId),
    #[error("the world is full: it holds at most {0} objects")]
    TooManyObjects(usize),
    #[error("the world is full: it holds at most {0} bytes of values")]
    TooManyBytes(usize),
    #[error("{what} can be at most {most} long")]
    TooLarge { what: &'static str, most: usize },
    #[error("at most {0} requests can be open at once")]
    TooManyRequests(usize),
    #[error("{parent} cannot be the parent of {child}, since it is that object or below it")]
    Cycle { child: ObjectId, parent: ObjectId },
    /// The world itself reads this value, so it must decode.
    #[error(transparent)]
    Malformed(ValueError),
    /// The rights that apply do not allow it.
    #[error("{0}")]
    Forbidden(String),
}

/// One node's copy of the shared world.
#[derive(Debug)]
pub struct World {
    node: NodeId,
    schema: Schema,
    schema_changes: u64,
    /// No class means anything to it, even one with a built-in name.
    is_plain: bool,
    store: store::Store,
    journal: journal::Journal,
    seats: Vec<Option<member::Seat>>,
    /// The member of each federate, by its number.
    by_number: foldhash::HashMap<u32, Member>,
    /// The members that are no guests.
    readers: Vec<Member>,
    reviews: review::Reviews,
    joined: u32,
    registered: u64,
    reserved_names: foldhash::HashMap<Box<str>, Member>,
    desk: ownership::Desk,
    derived: derived::Derived,
    voices: Voices,
    revoicings: voices::Revoicings,
    tree: tree::Tree,
    pub(crate) deletions: persistence::Deletions,
    carrying: carrying::Carrying,
    /// The latest time given to `on_time`.
    now: Time,
    /// Reused buffers, for a PDU in the world's exercise and for an Entity State with an update laid over it.
    renumbered: Vec<u8>,
    merged: Vec<u8>,
}

impl World {
    /// An empty world that knows the built-in classes.
    pub fn new(node: NodeId) -> Self {
        Self::with_limits(node, Limits::default())
    }

    pub fn with_limits(node: NodeId, limits: Limits) -> Self {
        Self {
            node,
            schema: Schema::builtin(),
            schema_changes: 0,
            is_plain: false,
            store: store::Store::new(limits),
            journal: journal::Journal::default(),
            seats: Vec::new(),
            by_number: Default::default(),
            readers: Vec::new(),
            reviews: Default::default(),
            joined: 0,
            registered: 0,
            reserved_names: Default::default(),
            desk: ownership::Desk::default(),
            derived: derived::Derived::default(),
            voices: Voices::default(),
            revoicings: Default::default(),
            tree: tree::Tree::default(),
            deletions: Default::default(),
            carrying: carrying::Carrying::default(),
            now: Time::ZERO,
            renumbered: Vec::new(),
            merged: Vec::new(),
        }
    }

    /// An empty world without the built-in classes, whose names its modules may use as they like.
    pub fn plain(node: NodeId, limits: Limits) -> Self {
        Self { schema: Schema::predefined(), is_plain: true, ..Self::with_limits(node, limits) }
    }

    pub fn node(&self) -> NodeId {
        self.node
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Adds classes and data types, all or nothing. This may happen at any time.
    pub fn merge_modules(&mut self, modules: impl IntoIterator<Item = Module>) -> Result<(), MergeError> {
        self.schema.merge_all(modules)?;
        self.schema_changes += 1;
        self.review_all();
        self.index_all();
        Ok(())
    }

    /// How many times modules have been merged, which tells cheaply that the schema may differ.
    pub fn schema_changes(&self) -> u64 {
        self.schema_changes
    }

    /// When [`Self::on_time`], followed by each federate's [`Self::read`], next has something to do.
    #[inline]
    pub fn next_deadline(&self) -> Time {
        self.desk
            .deadline
            .min(self.reviews.deadline)
            .min(self.next_crossing())
            .min(self.derived.next_deadline())
            .min(self.carrying.next_deadline())
    }

    /// Ends the requests that have timed out, repeats those that wait, lets dead reckoning move entities into and
    /// out of areas, and moves children with their parents. It is cheap to call in every turn.
    pub fn on_time(&mut self, now: Time) {
        self.now = self.now.max(now);
        self.reviews = Default::default();
        self.tend_requests(now);
        self.expire_derived(now);
        self.carry(now);
    }

    pub fn object_count(&self) -> usize {
        self.store.len()
    }

    /// How many objects are entities with a position.
    pub fn entity_count(&self) -> usize {
        self.store.entities()
    }

    pub fn object(&self, id: ObjectId) -> Option<&Object> {
        self.store.by_id(id)
    }

    /// The object with this [name](Object::name).
    pub fn object_named(&self, name: &str) -> Option<&Object> {
        self.store.by_name(name).or_else(|| self.object(name.parse().ok()?))
    }

    /// The object that DIS knows by `key`, whoever made it.
    #[inline]
    pub fn entity(&self, key: DisKey) -> Option<&Object> {
        self.store.by_dis_key(key)
    }

    /// The entities that federates have made with the site and application of `key`.
    pub fn entities_made_beside(&self, key: DisKey) -> impl Iterator<Item = &Object> {
        let numbered = |entity| DisKey { entity: simfed_pdus::dis::EntityId { entity, ..key.entity }, ..key };
        self.store.made_between(numbered(0), numbered(u16::MAX))
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.objects_in(0..self.slots())
    }

    /// One more than the highest [slot](Object::slot) in use.
    pub fn slots(&self) -> usize {
        self.store.slots()
    }

    #[inline]
    pub fn object_at(&self, slot: usize) -> Option<&Object> {
        self.objects_in(slot..slot + 1).next()
    }

    /// The objects in a range of slots, so that a long scan can be done a piece at a time.
    pub fn objects_in(&self, slots: std::ops::Range<usize>) -> impl Iterator<Item = &Object> {
        (slots.start..slots.end.min(self.slots())).map(|slot| self.store.at(slot)).filter(|object| !object.removed)
    }
}
