//! Deciding what is written, and when. Changes merge until the disk is ready for them, so however fast an object
//! changes it costs one mark.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use foldhash::{HashMap, HashSet};

use super::entry::{Entry, decode};
use super::error::Fault;
use super::holdings::{Held, Holdings};
use super::restoring::{Restoring, reinstate};
use crate::replication::additions;
use crate::resources::{ResourceId, Resources};
use crate::schema::{Module, Schema};
use crate::time::Time;
use crate::world::{Content, Member, Object, ObjectId, Removal, What, World};

/// How long a change waits for others to share its commit, unless someone waits for it.
const GATHER_FOR: Duration = Duration::from_millis(200);
/// A batch is made in one turn, while forwarding waits, and ends at whichever comes first.
const BATCH_OBJECTS: usize = 128;
const BATCH_BYTES: usize = 1 << 20;

/// All that a store holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Contents {
    /// What was added to the classes that the world started with.
    pub classes: Option<Module>,
    /// Each as a native Object record.
    pub objects: BTreeMap<ObjectId, Bytes>,
    /// Oldest first, each with the signature of whoever deleted a protected object.
    pub deletions: Vec<(ObjectId, Bytes)>,
    pub resources: BTreeMap<ResourceId, Held>,
}

/// Changes to the [`Contents`]. An object or resource with no bytes is to be removed.
#[derive(Debug, Default)]
pub struct Batch {
    pub classes: Option<Module>,
    pub objects: Vec<(ObjectId, Option<Bytes>)>,
    pub deletions: Vec<(ObjectId, Bytes)>,
    pub resources: Vec<(ResourceId, Option<Held>)>,
    /// The last pass that is complete with this batch.
    pub(super) through: u64,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.classes.is_none() && self.objects.is_empty() && self.deletions.is_empty() && self.resources.is_empty()
    }
}

/// What a keeper holds and has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub objects: usize,
    pub resources: usize,
    /// Resources that stored objects name, and that no node has given yet.
    pub missing_resources: usize,
    /// Objects whose changes have yet to go into a batch.
    pub waiting: usize,
    /// Objects that the world lacked and was given.
    pub restored: u64,
    /// Times that an object had older values than the store, and was given the store's.
    pub corrected: u64,
    /// Times that the world would not take an object or its values. The store keeps them.
    pub refused: u64,
}

/// The federate that keeps a world's persistent part. It owns nothing.
#[derive(Debug)]
pub struct Keeper {
    pub(super) member: Member,
    pub(super) entries: HashMap<ObjectId, Entry>,
    pub(super) restoring: Restoring,
    /// The pass after which the world has had all that the store knows better.
    pub(super) loaded_through: Option<u64>,
    pub(super) totals: Totals,
    holdings: Holdings,
    /// The classes that come from elsewhere at each start.
    base: Schema,
    schema_changes: u64,
    deletions_seen: u64,
    changed: HashSet<ObjectId>,
    /// Objects that came before their classes, and so may name resources unnoticed.
    unclassed: HashSet<ObjectId>,
    /// Objects that have left this node's world without ending.
    forgotten: Vec<ObjectId>,
    /// A *pass* writes all that had changed when it began. This is what is left of the present one.
    passing: Vec<ObjectId>,
    passes: u64,
    /// When the next pass begins.
    due: Time,
}

impl Keeper {
    /// Joins the world, and gives it the stored classes and deletions, and the node its resources. Do this
    /// before the world meets other nodes.
    pub fn new(world: &mut World, resources: &mut Resources, contents: Contents) -> Result<Self, Fault> {
        let is_sound = |(id, record): &(&ObjectId, &Bytes)| decode(record).is_some_and(|it| it.object == **id);
        if let Some((id, _)) = contents.objects.iter().find(|row| !is_sound(row)) {
            return Err(Fault::Damaged(format!("the record of object {id} cannot be read")));
        }
        let base = world.schema().clone();
        if let Some(classes) = contents.classes {
            world.merge_modules([Module { name: "the store".into(), ..classes }])?;
        }
        // An object that is stored was made again after its deletion.
        let deletions = contents.deletions.into_iter().filter(|(id, _)| !contents.objects.contains_key(id));
        deletions.for_each(|(id, proof)| world.deletions.note(id, proof));
        let mut holdings = Holdings::new(contents.resources, resources)?;
        contents.objects.iter().for_each(|(&id, record)| holdings.follow(world.schema(), id, record));
        let inherited = |record| Entry { record, written: Vec::new(), is_inherited: true };
        Ok(Self {
            member: world.join("store"),
            restoring: Restoring::of(contents.objects.keys().copied()),
            loaded_through: contents.objects.is_empty().then_some(0),
            entries: contents.objects.into_iter().map(|(id, record)| (id, inherited(record))).collect(),
            totals: Totals::default(),
            holdings,
            base,
            schema_changes: world.schema_changes(),
            deletions_seen: world.deletions.total(),
            changed: HashSet::default(),
            unclassed: HashSet::default(),
            forgotten: Vec::new(),
            passing: Vec::new(),
            passes: 0,
            due: Time::NEVER,
        })
    }

    /// Whether the world has all that was stored.
    pub fn is_loaded(&self) -> bool {
        self.loaded_through.is_some_and(|pass| self.complete_passes() >= pass)
    }

    pub fn totals(&self) -> Totals {
        let ((resources, missing_resources), waiting) =
            (self.holdings.counts(), self.changed.len() + self.passing.len());
        Totals { objects: self.entries.len(), resources, missing_resources, waiting, ..self.totals }
    }

    /// Stores a resource whether or not any object names it, or with no bytes drops it.
    pub fn set_upload(&mut self, id: ResourceId, bytes: Option<Bytes>, now: Time) {
        self.holdings.set_upload(id, bytes);
        self.due = self.due.min(now);
    }

    /// Whether the object is stored or about to be, or its deletion is.
    pub(super) fn knows(&self, world: &World, id: ObjectId) -> bool {
        self.entries.contains_key(&id) || world.deletions.contains(id)
    }

    /// Notes what has changed in this turn.
    #[inline]
    pub fn deliver(&mut self, world: &mut World, now: Time) {
        let mut deleted = Vec::new();
        world.read_changes(self.member, |world, change, content| match change.what {
            _ if change.through == self.member => {}
            What::Update { slot, .. } | What::Description { slot } => {
                if let Some(object) = world.object_at(slot).filter(|object| self.concerns(world, object)) {
                    self.note_change(world, object, content);
                }
            }
            What::Removal { slot, cause, .. } => {
                let object = world.changed_object(slot);
                deleted.extend(self.note_removal(world, object, cause, now).then(|| object.id()));
            }
            _ => {}
        });
        deleted.into_iter().for_each(|id| world.deletions.note(id, Bytes::new()));
        let has_news = !self.changed.is_empty()
            || !self.forgotten.is_empty()
            || world.schema_changes() != self.schema_changes
            || world.deletions.total() != self.deletions_seen;
        if has_news {
            self.due = self.due.min(now + GATHER_FOR);
        }
    }

    #[inline]
    fn concerns(&self, world: &World, object: &Object) -> bool {
        // A codelet that has moved to another host may be persistent no more.
        world.is_persistent(object) || (!object.is_entity() && self.entries.contains_key(&object.id()))
    }

    fn note_change(&mut self, world: &World, object: &Object, content: Content<'_>) {
        self.changed.insert(object.id());
        let entry = self.entries.entry(object.id()).or_default();
        if let Content::Values(values) = content {
            for (attribute, _) in values.iter() {
                if !entry.written.contains(&attribute) {
                    entry.written.push(attribute);
                }
            }
        }
        if entry.record.is_empty() || entry.is_inherited {
            // Its codelets may have come before it, or before its set.
            for child in world.children_of(object.id()).filter(|child| world.is_persistent(child)) {
                self.entries.entry(child.id()).or_default();
                self.changed.insert(child.id());
            }
        }
    }

    /// Says whether it was the deletion of a stored object.
    fn note_removal(&mut self, world: &World, object: &Object, cause: Removal, now: Time) -> bool {
        let id = object.id();
        let Some(entry) = self.entries.get(&id) else { return false };
        self.changed.remove(&id);
        match cause {
            Removal::OwnerLost | Removal::TimedOut if !entry.record.is_empty() => {
                self.restoring.again(object, now + GATHER_FOR);
            }
            _ => self.forget(world, id),
        }
        cause == Removal::Deleted
    }

    fn forget(&mut self, world: &World, id: ObjectId) {
        self.unclassed.remove(&id);
        if self.entries.remove(&id).is_some_and(|entry| !entry.record.is_empty()) {
            self.holdings.follow(world.schema(), id, &[]);
            self.forgotten.push(id);
        }
    }

    fn complete_passes(&self) -> u64 {
        self.passes - u64::from(!self.passing.is_empty())
    }

    /// Makes what has been delivered due at once, and returns the pass that will have written it.
    pub(super) fn hurry(&mut self, now: Time) -> u64 {
        if self.due == Time::NEVER {
            return self.passes;
        }
        self.due = self.due.min(now);
        self.passes + 1
    }

    /// When [`Self::take_batch`] next has one.
    pub fn batch_deadline(&self) -> Time {
        if self.passing.is_empty() { self.due.min(self.holdings.next_deadline()) } else { Time::ZERO }
    }

    /// The next changes to write, if any are due. Objects that turn out to have older values than the store are
    /// corrected.
    pub fn take_batch(&mut self, world: &mut World, resources: &mut Resources, now: Time) -> Option<Batch> {
        self.deliver(world, now);
        if now < self.batch_deadline() {
            return None;
        }
        if self.passing.is_empty() {
            self.passing.extend(self.changed.drain());
            (self.passes, self.due) = (self.passes + 1, Time::NEVER);
        }
        let mut batch = Batch::default();
        if std::mem::replace(&mut self.schema_changes, world.schema_changes()) != self.schema_changes {
            batch.classes = additions(world.schema(), &self.base);
            self.passing.extend(self.unclassed.drain());
        }
        batch.deletions = world.deletions.since(&mut self.deletions_seen);
        batch
            .deletions
            .iter()
            .filter(|(id, _)| world.object(*id).is_none())
            .for_each(|(id, _)| self.forget(world, *id));
        batch.objects.extend(self.forgotten.drain(..).map(|id| (id, None)));

        let (mut count, mut bytes) = (0, 0);
        while count < BATCH_OBJECTS
            && bytes < BATCH_BYTES
            && let Some(id) = self.passing.pop()
        {
            (count, bytes) = (count + 1, bytes + self.capture(world, id, &mut batch, now));
        }
        batch.objects.extend(self.forgotten.drain(..).map(|id| (id, None)));
        self.holdings.look(resources, now);
        batch.resources = self.holdings.take_changes(self.passing.is_empty());
        batch.resources.iter().filter(|(_, held)| held.is_none()).for_each(|(id, _)| resources.unpin(*id));
        batch.through = self.complete_passes();
        Some(batch)
    }

    /// Adds an object to the batch if it differs from what is stored, and returns its size.
    fn capture(&mut self, world: &mut World, id: ObjectId, batch: &mut Batch, now: Time) -> usize {
        let (Some(object), Some(entry)) = (world.object(id), self.entries.get_mut(&id)) else { return 0 };
        if !world.is_persistent(object) {
            self.forget(world, id);
            return 0;
        }
        if object.classes().any(|class| world.schema().class(class).is_none()) {
            self.unclassed.insert(id);
        }
        let before = entry.record.clone();
        let Some(lack) = entry.capture(world, object, now) else {
            self.totals.refused += 1;
            return before.len();
        };
        world.deletions.forget(id);
        self.holdings.follow(world.schema(), id, &entry.record);
        if entry.record != before {
            batch.objects.push((id, Some(entry.record.clone())));
        }
        if let Some(record) = (lack.sets || !lack.values.is_empty()).then(|| decode(&entry.record)).flatten() {
            match reinstate(world, self.member, record, &lack, now) {
                true => self.totals.corrected += 1,
                false => self.totals.refused += 1,
            }
        }
        entry.record.len()
    }
}
