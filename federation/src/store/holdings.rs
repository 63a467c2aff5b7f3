//! Which resources are stored: those that were uploaded to this node, and those that stored objects name.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;

use super::entry::decode;
use super::error::Fault;
use crate::resources::{Resource, ResourceId, Resources};
use crate::schema::{Attribute, AttributeId, ClassId, Schema};
use crate::time::Time;
use crate::world::ObjectId;

/// How often to look whether a missing resource has come.
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// Those that nobody has are asked for ever less often.
const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(120);

/// A resource as it is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Held {
    pub bytes: Bytes,
    /// It stays even if no object names it.
    pub is_upload: bool,
}

#[derive(Debug, Default)]
pub(super) struct Holdings {
    /// Whether each is an upload.
    stored: BTreeMap<ResourceId, bool>,
    /// How often stored objects name each.
    named: BTreeMap<ResourceId, usize>,
    /// What each object was counted as naming. Its record may read otherwise once more classes are known.
    counted: BTreeMap<ObjectId, Vec<ResourceId>>,
    /// Named and not stored, with when to fetch each and how long to wait after that.
    missing: BTreeMap<ResourceId, (Time, Duration)>,
    unnamed: BTreeSet<ResourceId>,
    unwritten: BTreeMap<ResourceId, Option<Held>>,
    look_at: Time,
}

impl Attribute {
    pub(super) fn names_resource(&self) -> bool {
        self.data_type == "SimfedResourceId"
    }
}

/// The resources that a stored object names.
fn named_in(schema: &Schema, record: &[u8]) -> Vec<ResourceId> {
    let Some(record) = decode(record) else { return Vec::new() };
    let classes = std::iter::once(&record.class).chain(&record.sets).filter_map(|&id| schema.class(ClassId(id)));
    let names_one = |id| classes.clone().filter_map(|it| it.attribute_by_id(id)).any(|it| it.names_resource());
    let hashes = record.values.iter().filter_map(|(id, value)| Some((AttributeId(id), value.try_into().ok()?)));
    hashes.filter(|(id, _)| names_one(*id)).map(|(_, hash)| ResourceId(hash)).collect()
}

impl Holdings {
    /// Gives the node its stored resources.
    pub fn new(stored: BTreeMap<ResourceId, Held>, resources: &mut Resources) -> Result<Self, Fault> {
        let mut holdings = Self::default();
        for (id, Held { bytes, is_upload }) in stored {
            match resources.add(Resource::new(bytes)) {
                Ok(hash) if hash == id => holdings.stored.insert(id, is_upload),
                Ok(_) => return Err(Fault::Damaged(format!("resource {id} does not have that hash"))),
                Err(error) => return Err(Fault::Io(format!("its resources cannot be loaded: {error}"))),
            };
        }
        Ok(holdings)
    }

    /// How many are stored, and how many more should be.
    pub fn counts(&self) -> (usize, usize) {
        (self.stored.len(), self.missing.len())
    }

    pub fn set_upload(&mut self, id: ResourceId, bytes: Option<Bytes>) {
        let Some(bytes) = bytes else {
            self.unwritten.extend(self.stored.remove(&id).map(|_| (id, None)));
            return self.missing.extend(self.named.get(&id).map(|_| (id, (Time::ZERO, FIRST_RETRY))));
        };
        self.missing.remove(&id);
        if self.stored.insert(id, true) != Some(true) {
            self.unwritten.insert(id, Some(Held { bytes, is_upload: true }));
        }
    }

    /// Takes note of an object's present record. One that is empty names nothing.
    pub fn follow(&mut self, schema: &Schema, object: ObjectId, record: &[u8]) {
        let named = named_in(schema, record);
        let before =
            if named.is_empty() { self.counted.remove(&object) } else { self.counted.insert(object, named.clone()) };
        for id in named {
            *self.named.entry(id).or_default() += 1;
            if !self.stored.contains_key(&id) {
                self.missing.entry(id).or_insert((Time::ZERO, FIRST_RETRY));
                self.look_at = Time::ZERO;
            }
        }
        for id in before.unwrap_or_default() {
            self.named.entry(id).and_modify(|count| *count -= 1);
            if self.named.get(&id) == Some(&0) {
                self.named.remove(&id);
                self.missing.remove(&id);
                self.unnamed.extend(self.stored.get(&id).map(|_| id));
            }
        }
    }

    pub fn next_deadline(&self) -> Time {
        if self.missing.is_empty() { Time::NEVER } else { self.look_at }
    }

    /// Takes the missing resources that have come, and fetches the others.
    pub fn look(&mut self, resources: &mut Resources, now: Time) {
        if now < self.next_deadline() {
            return;
        }
        self.look_at = now + LOOK_EVERY;
        self.missing.retain(|&id, (fetch_at, wait)| {
            if let Some(bytes) = resources.pin(id) {
                self.stored.insert(id, false);
                self.unwritten.insert(id, Some(Held { bytes, is_upload: false }));
                return false;
            }
            if now >= *fetch_at {
                _ = resources.fetch(id);
                (*fetch_at, *wait) = (now + *wait, (*wait * 2).min(LONGEST_RETRY));
            }
            true
        });
    }

    /// What has to be written. Resources are dropped only at the `is_end` of a pass, when all that name them are known.
    pub fn take_changes(&mut self, is_end: bool) -> Vec<(ResourceId, Option<Held>)> {
        while is_end && let Some(id) = self.unnamed.pop_first() {
            if !self.named.contains_key(&id) && self.stored.get(&id) == Some(&false) {
                self.stored.remove(&id);
                self.unwritten.insert(id, None);
            }
        }
        std::mem::take(&mut self.unwritten).into_iter().collect()
    }
}
